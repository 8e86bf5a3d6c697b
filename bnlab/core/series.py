"""Time series: the names of past values, and the table that has them beside the present ones.

A name such as "x[t-1]" is all that marks a column or a node as past, for every part of bnlab.
"""

import itertools
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import MOST_ORDINAL, as_numbers, column_names, column_type, warn
from bnlab.core.names import name_list, unknown
from bnlab.core.options import Natural, check

_PAST = re.compile(r"(.*)\[t-([1-9][0-9]*)\]", re.DOTALL)
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?")
_CLOCKS = {"t", "time", "date", "year", "quarter", "month", "week", "day", "step", "period", "wave"}
_BREAK = 1.5  # usual steps. Months differ in length by less, and one that is left out makes two.
_REGULAR = 0.5  # the share of a counter's steps that must be alike, and its smallest
_DAY = 86_400  # seconds
_FEWEST_ROWS = 3


def lagged_names(names: Sequence[Hashable], lags: int) -> list[Hashable]:
    """The nodes of some series: their oldest past first, and the series themselves last."""
    return [*(f"{name}[t-{lag}]" for lag in range(lags, 0, -1) for name in names), *names]


def split_name(name: Hashable) -> tuple[str, int]:
    """The series, as text, and the lag. That of a present node is 0."""
    found = _PAST.fullmatch(name) if isinstance(name, str) else None
    return (found[1], int(found[2])) if found else (str(name), 0)


def lags_of(names: Sequence[Hashable]) -> Ints:
    """The lag of each name."""
    return np.array([split_name(name)[1] for name in names], dtype=np.int64)


def present_names(names: Sequence[Hashable]) -> list[Hashable]:
    """Those that are not past."""
    return [name for name in names if not split_name(name)[1]]


def series_of(names: Sequence[Hashable]) -> Ints:
    """For each name, the place of its series among the `present_names`."""
    places = {str(name): i for i, name in enumerate(present_names(names))}
    for name in names:
        if (series := split_name(name)[0]) not in places:
            raise ValueError(f"{name!r} is the past of {series!r}, which is not a node")
    return np.array([places[split_name(name)[0]] for name in names], dtype=np.int64)


def counted_pairs(names: Sequence[Hashable]) -> Matrix:
    """`[a, b]`: all but the pairs of two past nodes, and those of a series and its own past."""
    if not (is_past := lags_of(names) > 0).any():
        return np.ones((len(names),) * 2, dtype=bool)
    series = np.array([split_name(name)[0] for name in names])
    is_counted = (series[:, None] != series) & ~np.outer(is_past, is_past)
    return is_counted | np.eye(len(names), dtype=bool)


class Lagged(NamedTuple):
    """A table with `n_variables` columns as in `lagged_names`, and then any context."""

    frame: pd.DataFrame
    n_variables: int
    rows: Ints  # where the present of each row was in the user's table
    notes: list[str]


def lagged(data: pd.DataFrame, lags: int, *, context: Any = None) -> pd.DataFrame:
    """The table that `learn` makes of a time series: each row, beside the rows before it.

    Parameters
    ----------
    data : DataFrame
        A column for each series. Dates, in a column or the index, set the order of the rows and
        are no variable. With none, the rows are taken to be in time order.
    lags : int
        How many steps back to look. A row that lacks one of those steps is left out.
    context : column or list of columns, optional
        The subject, firm or site of each row. No lag crosses from one of these to another.

    Returns
    -------
    DataFrame
        Columns such as "x[t-1]", then the present ones, and then the context.

    Examples
    --------
    >>> import bnlab, pandas
    >>> bnlab.lagged(pandas.DataFrame({"x": [5, 6, 8, 7]}), 1).to_dict("list")
    {'x[t-1]': [5, 6, 8], 'x': [6, 8, 7]}
    """
    return lag_table(data, lags, context).frame


def lag_table(data: pd.DataFrame, lags: int, context: Any = None) -> Lagged:
    """As `lagged`, with what was done. With no lags, it only moves the context to the end."""
    names, lags = column_names(data), check("lags", lags, Natural)
    if lags and (past := [name for name in names if split_name(name)[1]]):
        raise ValueError(f"the column {past[0]!r} is already named as a lag, so leave out `lags`")
    levels = {name: data.index.get_level_values(i) for i, name in enumerate(data.index.names)}
    columns = {name: pd.Series(one.array) for name, one in (levels | dict(data.items())).items()}
    asked = [] if context is None else name_list(context, "column")
    given = {name: _context(name, columns) for name in asked}
    clock, rows, notes = list[Hashable](), np.arange(len(data))[None], list[str]()
    if lags:
        clock, rows, notes = _windows(columns, given, lags)
    series = [name for name in names if name not in given and name not in clock]
    if not series:
        raise ValueError("no column is left, once the context and the dates are set aside")
    nodes = lagged_names(series, lags)
    limits.require_table_size(rows.shape[1], len(nodes))
    parts = [columns[name].array.take(step) for step in rows for name in series]
    parts += [column.array.take(rows[-1]) for column in given.values()]
    frame = pd.DataFrame(dict(enumerate(parts)), data.index[rows[-1]], copy=False)
    frame.columns = pd.Index([*nodes, *given], tupleize_cols=False)
    return Lagged(frame, len(nodes), rows[-1], notes)


def is_label(column: pd.Series) -> bool:
    """Whether a context's values name groups, as do whole numbers or dates that recur."""
    n_distinct = column.nunique()
    if column_type(column) != "continuous" or n_distinct <= MOST_ORDINAL:
        return True
    values: Any = as_numbers(column.dropna())
    return bool((values == values.round()).all()) and n_distinct <= len(values) / 2


def _context(name: Hashable, columns: dict[Hashable, pd.Series]) -> pd.Series:
    if name is None or name not in columns:
        raise unknown("context column", name, [str(one) for one in columns if one is not None])
    if n_missing := columns[name].isna().sum():
        raise ValueError(f"the context {name!r} is missing in {n_missing:,} rows: drop those rows")
    return columns[name].astype("category") if is_label(columns[name]) else columns[name]


def _windows(
    columns: dict[Hashable, pd.Series], context: dict[Hashable, pd.Series], lags: int
) -> tuple[list[Hashable], Ints, list[str]]:
    """The clock's name, if there is one; `[step, case]`, the rows of each window; and notes."""
    clock, groups, times = _clock(columns, context)
    order = np.lexsort([times, groups])
    is_same, steps = np.diff(groups[order]) == 0, np.diff(times[order])
    is_break = is_same & (steps > _BREAK * np.median(steps[is_same] if is_same.any() else 1))
    stretch = np.append(0, np.cumsum(is_break | ~is_same))
    ends = lags + np.flatnonzero(stretch[lags:] == stretch[:-lags])
    if len(ends) < _FEWEST_ROWS:
        raise ValueError(
            f"too few rows for lags={lags}: only {len(ends)} of {len(order):,} have that many "
            "steps before them. The longest stretch with no break in the dates and no change of "
            f"context has {np.bincount(stretch).max():,}"
        )
    notes = []
    for name in clock:
        notes.append(f"The rows were put in order by {'the index' if name is None else name}.")
        if is_break.any():
            notes.append(
                f"No lag crosses a break in the dates. There are {is_break.sum():,} in all, the "
                f"first after {columns[name][order[is_break.argmax()]]}, and {len(ends):,} of "
                f"{len(order):,} rows have all their lags."
            )
    return clock, order[ends - np.arange(lags, -1, -1)[:, None]], notes


def _clock(
    columns: dict[Hashable, pd.Series], context: dict[Hashable, pd.Series]
) -> tuple[list[Hashable], Ints, Floats]:
    """The first column that tells the time, in a list; and each row's group and time.

    Dates do. So do whole numbers with a name such as "year", if most of their steps are alike.
    """
    n_rows, refusals = len(next(iter(columns.values()))), []

    def groups_without(clock: list[Hashable]) -> Ints:
        labels = [one for name, one in context.items() if name not in clock]
        codes = [one.cat.codes for one in labels if one.dtype == "category"]
        return np.unique([np.zeros(n_rows), *codes], axis=1, return_inverse=True)[1].ravel()

    def steps_of(times: Floats, groups: Ints) -> Floats:
        order = np.lexsort([times, groups])
        return np.diff(times[order])[np.diff(groups[order]) == 0]

    def is_counter(times: Floats, groups: Ints) -> bool:
        steps = steps_of(times, groups)
        is_whole = (times == times.round()).all() and len(steps) > 0 and steps.all()
        return bool(is_whole and np.mean(steps == steps.min()) > _REGULAR)

    for name, column in columns.items():
        if (times := _dates(column)) is not None:
            groups = groups_without([name])
            if steps_of(times, groups).all() and not column.hasnans:
                return [name], groups, times
            refusals.append(_refusal(name, column, times, groups))
    if refusals:
        raise refusals[0]
    named = {name: as_numbers(one) for name, one in columns.items() if str(name).lower() in _CLOCKS}
    counts = {name: times for name, times in named.items() if times is not None}
    for name, times in counts.items():
        if is_counter(times, groups := groups_without([name])):
            return [name], groups, times
    for (name, times), other in itertools.product(counts.items(), columns):
        codes, labels = pd.factorize(columns[other])
        if other not in named and len(labels) <= n_rows / 2 and is_counter(times, codes):
            warn(
                f"{name!r} runs once for each value of {other!r}, so lags in the order of the rows "
                f"may cross from one subject to another: give context={other!r} if it names them"
            )
            break
    return [], groups_without([]), np.arange(n_rows, dtype=float)


def _refusal(name: Hashable, dates: pd.Series, times: Floats, groups: Ints) -> ValueError:
    place = "the index" if name is None else f"the column {name!r}"
    if dates.hasnans:
        return ValueError(f"{place} has no date in {dates.isna().sum():,} rows: drop those rows")
    repeated = dates[pd.DataFrame({"time": times, "group": groups}).duplicated()]
    return ValueError(
        f"{place} has {repeated.iloc[0]} more than once, so it cannot set the order. If the rows "
        "are of several subjects, name the column of those as `context`"
    )


def _dates(column: pd.Series) -> Floats | None:
    """A column of dates in seconds or, if it has whole days and no weekend, in working days."""
    values = column.dropna()
    if values.empty:
        return None
    if isinstance(values.iloc[0], str) and _ISO_DATE.fullmatch(values.iloc[0]):
        column = pd.to_datetime(column.astype(object), format="ISO8601", errors="coerce", utc=True)
        if column.count() < len(values):
            return None
    elif not hasattr(values.iloc[0], "year"):
        return None
    if column.dtype == "category":
        column = column.astype(column.cat.categories.dtype)
    if (seconds := as_numbers(column)) is None or np.isnan(seconds).any():
        return seconds
    if getattr(column.dtype, "tz", None) is not None:  # whose days begin at its own midnight
        local: Any = as_numbers(column.dt.tz_localize(None))
    else:
        local = seconds
    days = (local // _DAY).astype(np.int64).astype("datetime64[D]")
    if len(np.unique(local % _DAY)) == 1 and np.is_busday(days).all():
        return np.busday_count(days.min(), days).astype(float)
    # Seconds since 1970 have no digits left for steps under a microsecond.
    return as_numbers(column - column.min()) if column.dtype.kind == "M" else seconds
