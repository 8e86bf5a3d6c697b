"""What each column of a table is taken for, and its values as states or bins."""

import itertools
import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.frames import MOST_ORDINAL, as_numbers, as_text, column_type
from bnlab.core.names import name_list, unknown
from bnlab.core.options import Count, check

STATES, CONTINUOUS, BINNED = "used as it is", "used as continuous", "binned"
CONTEXT, TARGETS, ASKED = "taken out as context", "says what was set", "set aside: as asked"
CLOCK = "tells the time"

_FEW_TEXTS = 20
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d?:\d\d:\d\d"
    r"|(?:19|20)\d\d-[01]\d|\d\d?:[0-5]\d"
    rf"|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[T ,]+\d\d?:\d\d.*)?"
)
_ID = re.compile(r"(?i:(?:^|[\W_])id$|^id[\W_]|^(?:index|row|unnamed: 0)$)|[a-z]I[Dd]$")
_AMOUNT = re.compile(r"[-<>$€£]?\s?[\d.,]+\s?[%$€£]?")


def uses_of(table: pd.DataFrame, asked: Mapping[str, tuple[str, Any]]) -> dict[Hashable, str]:
    """Each column's use. `asked` has, for each option, its use and the columns that it names."""
    options: dict[Hashable, str] = {}
    for option, (use, names) in asked.items():
        for name in names:
            if asked[options.setdefault(name, option)][0] != use:
                raise ValueError(f"{name!r} is in both {options[name]} and {option}")
    return {
        name: asked[options[name]][0] if name in options else _use(name, column)
        for name, column in table.items()
    }


def columns_in(table: pd.DataFrame, names: Any) -> list[Hashable]:
    """None, one or several of its columns, as a list."""
    listed = [] if names is None else name_list(names, "column")
    for name in listed:
        if name not in table.columns:
            raise unknown("column", name, map(str, table.columns))
    return listed


def _use(name: Hashable, column: pd.Series) -> str:
    """`column_type` says what a variable is. All else here is about columns that are none."""
    n_values, n_distinct = column.count(), _count_distinct(column)
    if n_distinct < 2:
        return "set aside: one value" if n_values else "set aside: empty"
    is_named = n_distinct > MOST_ORDINAL and _ID.search(str(name))
    kind = column_type(column)
    if kind == "continuous":
        numbers = pd.Series(as_numbers(column))
        # Some rows may have been taken out since they were numbered.
        numbers_the_rows = n_distinct == n_values and numbers.max() - numbers.min() < 1.5 * n_values
        is_identifier = _is_whole(column) and (numbers_the_rows or is_named)
        return "set aside: an identifier" if is_identifier else CONTINUOUS
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_many = len(column.cat.categories) > limits.ADVICE_STATES
        if not is_many and n_distinct <= max(MOST_ORDINAL, n_values / 2):
            return STATES
        return _use(name, column.astype(object))
    return (
        STATES if kind == "ordinal" else _use_of_text(column.dropna().astype(str), bool(is_named))
    )


def _use_of_text(values: pd.Series, is_named: bool) -> str:
    n, distinct = len(values), values.unique()
    sample = pd.Series(distinct[:200], dtype=object)
    if sample.str.fullmatch(_DATE).mean() > 0.8:
        return "set aside: dates or times"
    if len(distinct) > MOST_ORDINAL and sample.str.fullmatch(_AMOUNT).mean() > 0.8:
        odd = next((text for text in distinct if not re.fullmatch(r"[-\d.,]+", text)), None)
        if odd is not None:
            return f"set aside: numbers mixed with text, such as {odd[:20]!r}"
    most = min(max(_FEW_TEXTS, n / 10), max(n / 2, 5), limits.ADVICE_STATES)
    is_states = len(distinct) <= most and not is_named
    return STATES if is_states else "set aside: an identifier or free text"


def _count_distinct(column: pd.Series) -> int:
    """A column of objects may hold lists, which only their text tells apart."""
    return (as_text(column) if column.dtype == object else column).nunique()


def _is_whole(column: pd.Series) -> bool:
    return not (pd.Series(as_numbers(column)).dropna() % 1).any()


USUAL_BINS = 3
Bins = int | Mapping[Hashable, Any] | None


def as_states(column: pd.Series) -> pd.Categorical:
    """Its values, in their declared order if they have one. Missing ones stay missing."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values = column.infer_objects()
        if column_type(values) == "ordinal":
            values = as_floats(None, values)
        column = (
            values.convert_dtypes() if pd.api.types.is_numeric_dtype(values) else as_text(values)
        )
    return pd.Categorical(column)


def as_floats(name: Hashable, column: pd.Series) -> pd.Series:
    """A continuous variable as floats. It may be text or a categorical, if the user says so."""
    if (numbers := as_numbers(column)) is not None:
        return pd.Series(numbers, column.index)
    try:
        return column.astype(float)
    except (ValueError, TypeError):
        raise ValueError(f"column {name!r} is not all numbers, so it is not continuous") from None


def with_missing_state(states: pd.Categorical) -> pd.Categorical:
    """With any missing values as one more state."""
    if not states.isna().any():
        return states
    label = "missing"
    while label in states.categories:
        label += " value"
    return pd.Categorical.from_codes(
        states.codes % (len(states.categories) + 1), [*states.categories, label]
    )


def cut_points(name: Hashable, values: pd.Series, bins: Bins) -> Floats:
    """Those that `bins` gives for this column, or else quantiles.

    Ties can leave fewer bins than were asked for, but never one where there are two values.
    """
    own: Any = bins.get(name) if isinstance(bins, Mapping) else bins
    if isinstance(bins, Mapping) and pd.api.types.is_list_like(own):
        cuts = np.array(check(f"bins of {name!r}", list(own), list[float]))
        if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(f"bins of {name!r}: cut points must be finite and rise, not {own}")
        return cuts
    seen, count = np.sort(values.dropna()), check_count(USUAL_BINS if own is None else own)
    cuts = np.quantile(seen, np.arange(1, count) / count, method="inverted_cdf")
    return np.unique(np.minimum(cuts, seen[seen < seen[-1]][-1]))


def check_count(bins: Any) -> int:
    """A number of bins."""
    if not 2 <= (count := check("bins", bins, Count)) <= limits.ADVICE_STATES:
        raise ValueError(
            f"bins: should be from 2 to {limits.ADVICE_STATES}, or a column's cut points, "
            f"not {count}"
        )
    return int(count)


def binned(values: pd.Series, cuts: Floats) -> pd.Categorical:
    """A value that equals a cut point goes below it."""
    ends = [f"{cut:.6g}" for cut in cuts]
    ends = ends if len(set(ends)) == len(ends) else list(map(str, cuts))
    between = [f"over {low} to {high}" for low, high in itertools.pairwise(ends)]
    codes = np.where(values.isna(), -1, cuts.searchsorted(values))
    labels = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
    return pd.Categorical.from_codes(codes, labels)
