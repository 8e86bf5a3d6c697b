"""What each column is taken for, whether others give it, and its values as states or bins."""

import itertools
import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.frames import MOST_ORDINAL, as_numbers, as_text, column_type
from bnlab.core.names import listed
from bnlab.core.options import Count, check
from bnlab.learning.copies import find_copies
from bnlab.learning.scores.cases import Cases

STATES, CONTINUOUS, BINNED = "used as it is", "used as continuous", "binned"
CONTEXT, TARGETS, ASKED = "taken out as context", "says what was set", "set aside: as asked"
CLOCK = "tells the time"
USUAL_BINS = 3
Bins = int | Mapping[Hashable, Any] | None

_FEW_TEXTS = 20
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d?:\d\d:\d\d"
    r"|(?:19|20)\d\d-[01]\d|\d\d?:[0-5]\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[T ,]+\d\d?:\d\d.*)?"
)
_ID = re.compile(r"(?i:(?:^|[\W_])id$|^id[\W_]|^(?:index|row|unnamed: 0)$)|[a-z]I[Dd]$")
_AMOUNT = re.compile(r"[-<>$€£]?\s?[\d.,]+\s?[%$€£]?")
_CODE = re.compile(r"0|-1|-?9+(\.9+)?")
_END = 7  # values at one end of a column, of which the first may be a code
_BY_CHANCE = 10  # rows that two indicators would share if they were unrelated, and yet share none
_ROWS, _ROWS_PER_TERM = 1_000, 4
# In standard deviations: an error that is none, and the coarsest rounding that may excuse one.
_EXACT, _FINE = 1e-6, 0.03
_FITTED = 0.75  # the share of the rows that a formula must fit. Others may have been corrected.
_LOG_RANGE = 20  # the widest of a logarithm. That of an income plus 1 is about 14.
_FINER = 1.5  # times as many different values
_FEW_TERMS = 4  # more could give a close fit by chance


def use_of(column: pd.Series) -> str:
    """`column_type` says what a variable is. All else here is about columns that are none."""
    n_values, n_distinct, kind = column.count(), column.nunique(), column_type(column)
    if n_distinct < 2:
        return "set aside: one value" if n_values else "set aside: empty"
    is_named = n_distinct > MOST_ORDINAL and _ID.search(str(column.name))
    if kind == "continuous":
        numbers = as_floats(column.name, column).dropna()
        # Some rows may have been taken out since they were numbered.
        numbers_the_rows = n_distinct == n_values and np.ptp(numbers) < 1.5 * n_values
        is_identifier = not (numbers % 1).any() and (numbers_the_rows or is_named)
        return "set aside: an identifier" if is_identifier else CONTINUOUS
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_many = len(column.cat.categories) > limits.ADVICE_STATES
        if is_many or n_distinct > max(MOST_ORDINAL, n_values / 2):
            return use_of(column.astype(object))
        return STATES
    if kind == "ordinal":
        return STATES
    texts = pd.Series(column.dropna().astype(str).unique(), dtype=object)
    if texts[:200].str.fullmatch(_DATE).mean() > 0.8:
        return "set aside: dates or times"
    is_amount = n_distinct > MOST_ORDINAL and texts[:200].str.fullmatch(_AMOUNT).mean() > 0.8
    if is_amount and len(odd := texts[~texts.str.fullmatch(r"[-\d.,]+")]):
        return f"set aside: numbers mixed with text, such as {odd.iloc[0][:20]!r}"
    most = min(max(_FEW_TEXTS, n_values / 10), max(n_values / 2, 5), limits.ADVICE_STATES)
    is_states = n_distinct <= most and not is_named
    return STATES if is_states else "set aside: an identifier or free text"


def missing_codes(table: pd.DataFrame) -> list[str]:
    """A warning of any 0, -1 or nines that recur at one end of a column, and stand apart.

    The gap must be wider than the next few values span. The zeros of a count or of rainfall have
    none, since the other values start next to them.
    """
    found = []
    for name, column in table.items():
        if (numbers := as_numbers(column)) is None:
            continue
        values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
        for run, count in ((values, counts[:1].sum()), (values[::-1], counts[-1:].sum())):
            if count < 2 or len(run) <= (MOST_ORDINAL if run[0] == 0 else 2):
                continue
            code, is_apart = f"{run[0] + 0:.10g}", abs(run[0] - run[1]) > np.ptp(run[1:_END])
            if is_apart and _CODE.fullmatch(code):
                found.append(f"{name}={code} ({count:,} rows)")
    if not found:
        return []
    return [
        "Take care: some values stand apart from the rest, as codes for a missing value do. They "
        f"were used as real: {listed(found, 10)}. If they are codes, give them in the option "
        "missing of read_table, or as --missing-in COLUMN=CODE."
    ]


def one_hot_sets(table: pd.DataFrame, kept: Collection[Hashable]) -> Iterator[pd.Series]:
    """A variable for each run of indicators of its states. Its `attrs` name those `columns`."""
    run: list[Hashable] = []
    for name, column in table.items():
        is_indicator = name not in kept and _is_indicator(column)
        if run and not (is_indicator and table[[*run, name]].sum(axis=1).max() == 1):
            yield from _merged(table[run].astype(float), table.columns)
            run = []
        if is_indicator:
            run.append(name)
    if run:
        yield from _merged(table[run].astype(float), table.columns)


def _is_indicator(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and set(column.dropna().unique()) == {0, 1}


def _merged(run: pd.DataFrame, taken: pd.Index) -> Iterator[pd.Series]:
    """If some rows have none of the states, two indicators also need to share a name."""
    names, counts = list(map(str, run)), run.sum()
    words = re.findall(r".*?[\W_]", names[0])  # each with what parts it from the next
    stems = itertools.accumulate(words, initial="")
    stem = max((one for one in stems if all(name.startswith(one) for name in names)), key=len)
    is_whole = (run.dropna().sum(axis=1) == 1).all() and len(names) > 2
    n_expected = (counts.sum() ** 2 - (counts**2).sum()) / 2 / len(run)
    name = re.sub(r"[\W_]+$", "", stem) or "/".join(names)
    if (is_whole or ((stem or len(names) > 2) and n_expected > _BY_CHANCE)) and name not in taken:
        states = np.array([one.removeprefix(stem) for one in names], dtype=object)
        values = np.where(
            run.any(axis=1), states[run.fillna(0).to_numpy().argmax(axis=1)], "(none)"
        )
        is_known = run.any(axis=1) | run.notna().all(axis=1)
        merged = pd.Series(values, run.index, name=name).where(is_known)
        merged.attrs["columns"] = list(run)
        yield merged


def derived_columns(
    table: pd.DataFrame, kept: Collection[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """Those to do without, each with the columns that give it. Two columns always stay.

    Left in, a column that was computed from others hides real edges and reverses their signs.
    """
    found: dict[Hashable, list[Hashable]] = {}
    names = table.columns.tolist()
    copies = find_copies(Cases(table.reset_index(drop=True), [None] * len(table)), ranked=False)
    for a, b in np.argwhere(np.triu(copies)).tolist():
        first, second = sorted((names[a], names[b]), key=lambda name: name not in kept)
        if second not in kept and first not in found:
            found.setdefault(second, [first])
    numbers = {name: as_numbers(table[name]) for name in names if name not in found}
    rest = pd.DataFrame({name: one for name, one in numbers.items() if one is not None})
    rest = rest[np.isfinite(rest).all(axis=1)]
    rest = rest.iloc[:: len(rest) // _ROWS + 1]
    rest = rest.loc[:, rest.nunique() > 1]
    while formula := next(_formulas(rest, rest.columns), None):
        # Any of its columns may be solved for. The result is the last, or a much finer one.
        sizes = rest[formula].nunique()
        finer = sizes.index[sizes > _FINER * sizes.iloc[0]]
        result, *terms = next(_formulas(rest, finer), formula)
        rest = rest.drop(columns=[result])
        if result not in kept:
            found[result] = terms
    return dict(list(found.items())[: len(names) - 2])


def _formulas(table: pd.DataFrame, results: pd.Index) -> Iterator[list[Hashable]]:
    """The result and terms of each sum or product that holds but for the rounding of that result.

    A precise measurement is no such formula. A term of a sum may have been stored as its logarithm.
    """
    values = table.to_numpy(float).T
    if len(values) < 2 or len(table) < _ROWS_PER_TERM * len(values):
        return
    steps = np.array(list(map(_last_digit, values)))
    everyone, is_positive = np.arange(len(values)), values.min(axis=1) > 0
    is_log = (np.ptp(values, axis=1) < _LOG_RANGE) & (steps < 0.1)
    powers = np.exp(values[is_log] - values[is_log].mean(axis=1, keepdims=True))
    logs = np.log(values[is_positive])
    forms = [
        (everyone, values, steps),
        (everyone[is_positive], logs, steps[is_positive] / np.exp(logs.mean(axis=1))),
        (
            np.append(everyone, everyone[is_log]),
            np.vstack([values, powers]),
            np.append(steps, steps[is_log]),
        ),
    ]
    for owners, terms, units in forms:
        if not 2 <= len(terms) <= len(table) / _ROWS_PER_TERM:
            continue
        spreads = terms.std(axis=1)
        z = (terms - terms.mean(axis=1, keepdims=True)) / spreads[:, None]
        left = 1 / np.linalg.inv(np.corrcoef(z) + 1e-9 * np.eye(len(z))).diagonal()
        is_tried = (left < 0.05) & table.columns.isin(results)[owners]
        for target in np.flatnonzero(is_tried[: len(values)])[::-1]:
            others = np.flatnonzero(owners != owners[target]).tolist()
            if used := _exact_terms(z, units[target] / spreads[target], target, others):
                yield table.columns[[owners[target], *np.unique(owners[used])]].tolist()


def _last_digit(values: Floats) -> float:
    """The unit to which they were rounded, or 0."""
    for digits in range(7):
        if np.allclose(values, values.round(digits), rtol=1e-12, atol=0):
            return 10.0**-digits
    return 0.0


def _exact_terms(z: Floats, unit: float, target: int, others: list[int]) -> list[int]:
    """The fewest that give the target, if any do."""

    def error(terms: list[int]) -> float:
        x, rows = np.column_stack([np.ones(z.shape[1]), *z[terms]]), np.arange(z.shape[1])
        for _ in range(4):  # each time on the rows that fit best
            errors = np.abs(
                z[target] - x @ np.linalg.lstsq(x[rows], z[target, rows], rcond=None)[0]
            )
            rows = np.argsort(errors)[: int(_FITTED * len(errors))]
        return float(errors[rows].max())

    most = max(unit, _EXACT) if unit < _FINE else _EXACT
    if error(others) > most:
        return []
    for term in others[::-1]:
        if error(fewer := [one for one in others if one != term]) < most:
            others = fewer
    return others if len(others) <= _FEW_TERMS or error(others) < _EXACT else []


def as_states(column: pd.Series, *, ordered: bool) -> pd.Categorical:
    """Its values, in their declared order if they have one. Missing ones stay missing."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values = column.infer_objects()
        if column_type(values) == "ordinal":
            values = as_floats(None, values)
        is_number = pd.api.types.is_numeric_dtype(values)
        column = values.convert_dtypes() if is_number else as_text(values)
    return pd.Categorical(column, ordered=ordered)


def as_floats(name: Hashable, column: pd.Series) -> pd.Series:
    """A continuous variable as floats. It may be text or a categorical, if the user says so."""
    if (numbers := as_numbers(column)) is not None:
        return pd.Series(numbers, column.index)
    try:
        return column.astype(float)
    except (ValueError, TypeError):
        raise ValueError(f"column {name!r} is not all numbers, so it is not continuous") from None


def with_missing_state(states: pd.Categorical) -> pd.Categorical:
    """With its missing values as one more state."""
    label = "missing"
    while label in states.categories:
        label += " value"
    return pd.Categorical.from_codes(
        states.codes % (len(states.categories) + 1), [*states.categories, label]
    )


def check_count(bins: Any) -> int:
    """A number of bins."""
    if not 2 <= (count := check("bins", bins, Count)) <= limits.ADVICE_STATES:
        raise ValueError(
            f"bins: should be from 2 to {limits.ADVICE_STATES}, or a column's cut points, "
            f"not {count}"
        )
    return int(count)


def binned(name: Hashable, values: pd.Series, bins: Bins) -> pd.Categorical:
    """At the cut points that `bins` gives for this column, or else at quantiles.

    A value that equals a cut point goes below it. Ties can leave fewer bins than were asked for,
    but never one where there are two values.
    """
    own: Any = bins.get(name) if isinstance(bins, Mapping) else bins
    if pd.api.types.is_list_like(own):
        cuts = np.array(check(f"bins of {name!r}", list(own), list[float]))
        if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(f"bins of {name!r}: cut points must be finite and rise, not {own}")
    else:
        seen, count = np.sort(values.dropna()), check_count(USUAL_BINS if own is None else own)
        cuts = np.quantile(seen, np.arange(1, count) / count, method="inverted_cdf")
        cuts = np.unique(np.minimum(cuts, seen[seen < seen[-1]][-1]))
    ends = [f"{cut:.6g}" for cut in cuts]
    ends = ends if len(set(ends)) == len(ends) else list(map(str, cuts))
    between = [f"over {low} to {high}" for low, high in itertools.pairwise(ends)]
    codes = np.where(values.isna(), -1, cuts.searchsorted(values))
    labels = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
    return pd.Categorical.from_codes(codes, labels, ordered=True)
