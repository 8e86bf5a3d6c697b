"""Columns that were computed from others. Left in, they hide real edges and reverse their signs."""

import re
from collections.abc import Collection, Hashable, Iterator
from itertools import accumulate

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.core.frames import as_numbers
from bnlab.learning.copies import find_copies
from bnlab.learning.scores.cases import Cases

_BY_CHANCE = 10  # rows that two indicators would share if they were unrelated, and yet share none
_ROWS, _ROWS_PER_TERM = 1_000, 4
# In standard deviations: an error that is none, and the coarsest rounding that may excuse one.
_EXACT, _FINE = 1e-6, 0.03
_FITTED = 0.75  # the share of the rows that a formula must fit. Others may have been corrected.
_FINER = 1.5  # times as many different values
_FEW_TERMS = 4  # more could give a close fit by chance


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
    stems = re.findall(r".*?[\W_]", names[0])  # each word, with what parts it from the next
    stem = max(
        (one for one in accumulate(stems, initial="") if all(n.startswith(one) for n in names)),
        key=len,
    )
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
    """Those to do without, each with the columns that give it. Two columns always stay."""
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
    is_log = (np.ptp(values, axis=1) < 10) & (steps < 0.1)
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
