"""Time series and grouped rows, for every learner; and whether a table needs either treatment.

A learner gets the table of `core/series.py`. `knowledge.py` reads from the names of its columns
that nothing acts on the past, so no knowledge has to be passed along with it.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.core.frames import MOST_ORDINAL, DataWarning, to_floats, warn
from bnlab.core.names import listed
from bnlab.core.series import lag_table, lags_of
from bnlab.graph import from_ends, to_ends, with_notes
from bnlab.graph.equivalence import directed_by_time
from bnlab.learning.answers import Answer
from bnlab.learning.missing.treatments import on_complete
from bnlab.learning.scores.cases import Cases, WithinContext, within_context

T = TypeVar("T")

_ROWS, _COLUMNS = 3_000, 40  # the most that a diagnosis looks at
_FEWEST_ROWS = 30
_PLAIN = 0.3  # the least correlation, between neighbours or within a group, that is worth a warning
_BY_CHANCE = 1e-3  # a bound on the share of tables of independent rows that pass for a series
_REACH = 5  # rows, over which a function of a sorted column is taken to be linear


class RowsWarning(DataWarning):
    """The rows of a table do not look independent."""


def lagged_cases(cases: Cases, lags: int, context: Any) -> tuple[Cases, list[str]]:
    """The cases as a learner is to see them, and notes on how their rows were ordered."""
    if not lags and context is None:
        return cases, []
    table = lag_table(cases.frame, lags, context)
    for name, column in table.frame.iloc[:, table.n_variables :].items():
        if column.dtype == "category" and column.is_unique:
            raise ValueError(
                f"the context {name!r} has another value in each of the {len(column):,} rows that "
                "can be learned from, so it would explain everything: a group needs several rows"
            )
    targets = cases.targets and cases.targets.of_rows(table.rows)
    entries = targets.entries(cases.names) if targets else [None] * len(table.rows)
    return within_context(Cases(table.frame, entries), table.n_variables), table.notes


def in_time(answer: Answer, names: Sequence[Hashable]) -> Answer:
    """An answer in which nothing acts on the past, whether or not its learner knew that."""
    if not (is_past := lags_of(names) > 0).any():
        return answer
    graph = from_ends(names, directed_by_time(to_ends(answer.graph, names), is_past))
    return answer._replace(graph=with_notes(graph, answer.graph.notes))


def on_complete_within(action: Callable[[Cases], T], cases: Cases, *options: Any) -> list[T]:
    """`on_complete`, with any context taking part in the imputations."""
    whole = cases.whole if isinstance(cases, WithinContext) else cases
    return on_complete(lambda one: action(within_context(one, len(cases.names))), whole, *options)


class Dependence(NamedTuple):
    """Why rows do not look independent. If both fields are empty, they do."""

    serial: list[Hashable]  # columns whose values are like those of the row before
    groups: list[Hashable]  # columns whose values seem to name subjects


def diagnose_rows(data: pd.DataFrame) -> Dependence:
    """Look for plain signs of a series or of groups, in the first rows of some of the columns.

    Independent rows that were sorted by a column show neither. Nor, therefore, does a smooth trend
    with independent errors, in a table that has a column which only rises.
    """
    if len(data) < _FEWEST_ROWS:
        return Dependence([], [])
    is_large = len(data) > _ROWS or data.shape[1] > _COLUMNS
    read = to_floats(data.iloc[:_ROWS, :_COLUMNS] if is_large else data)
    values = np.array([column for column, _ in read])
    is_continuous = np.array([kind == "continuous" for _, kind in read])
    z = _standardised(values)
    is_serial = _go_together(z[:, 1:], z[:, :-1])
    if is_serial.any() and (key := _sorted_column(data.iloc[:_ROWS])) is not None:
        is_serial &= _is_serial_given(values, key)
    groups = [i for i in range(len(z)) if _names_groups(values, z, i, is_continuous)]
    names = data.columns.tolist()
    return Dependence([names[i] for i in np.flatnonzero(is_serial)], [names[i] for i in groups])


def warn_of_rows(cases: Cases) -> None:
    """Say so if the rows need `lags` or `context`."""
    if lags_of(cases.names).any():
        return
    serial, groups = diagnose_rows(cases.frame)
    if groups:
        warn(
            f"the rows look grouped by {groups[0]!r}, and rows that are not independent give false "
            f"edges: give context={groups[0]!r}, and `lags` too if each group is a time series",
            RowsWarning,
        )
    elif serial and not cases.targets:  # the rows of one intervention are alike, and often adjacent
        warn(
            f"neighbouring rows are alike in {listed(map(repr, serial))}, and rows that are not "
            "independent give false edges: give lags=1 or more for a time series, `context` for "
            "groups of rows, or lags=0 if they are independent after all",
            RowsWarning,
        )


@np.errstate(all="ignore")
def _standardised(values: Floats) -> Floats:
    """`[column, row]`, with 0 for a missing value and throughout a constant."""
    is_known = np.isfinite(values)
    known = np.where(is_known, values, 0)
    centred = is_known * (known - (known.sum(axis=1) / is_known.sum(axis=1))[:, None])
    z = centred / centred.std(axis=1, keepdims=True)
    varies = np.where(is_known, values, np.inf).min(axis=1) < known.max(
        axis=1, where=is_known, initial=-np.inf
    )
    return np.where(varies[:, None] & np.isfinite(z), z, 0)


def _go_together(a: Floats, b: Floats) -> Any:
    """`[column]`. The products' own spread is the yardstick, so a few outliers prove nothing."""
    products = a * b
    total, least = products.sum(axis=1), math.sqrt(2 * math.log(len(a) / _BY_CHANCE))
    is_large = total > _PLAIN * np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return is_large & (total > least * np.sqrt((products**2).sum(axis=1)))


def _sorted_column(data: pd.DataFrame) -> Floats | None:
    """The first column that only rises or only falls, or that has each state in one block."""
    for values, kind in to_floats(data):
        known = values[np.isfinite(values)]
        steps = np.diff(pd.factorize(known)[0] if kind == "nominal" else known)
        if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
            return values
    return None


def _is_serial_given(values: Floats, key: Floats) -> Any:
    """Whether neighbours depart alike from the rows around them, as no function of `key` would."""
    ranks = pd.DataFrame(values.T).rank()
    ranks = (ranks - ranks.mean()) / ranks.std()
    if len(np.unique(key)) <= max(MOST_ORDINAL, len(key) / (4 * _REACH)):  # it rises in steps
        ranks -= ranks.groupby(key, dropna=False).transform("mean")
    # The two share no row, so they are uncorrelated wherever the rows are independent.
    near = ranks - (ranks.shift(_REACH) + ranks.shift(-_REACH)) / 2
    far = ranks.shift(-1) - (ranks.shift(_REACH + 1) + ranks.shift(-_REACH - 3)) / 2
    a, b = near.fillna(0).to_numpy().T, far.fillna(0).to_numpy().T
    # A random walk leaves a sum of squares near 15, and an exact function of the key far less.
    return _go_together(a, b) & ((a * a).sum(axis=1) > 3) & (values != key).any(axis=1)


def _names_groups(values: Floats, z: Floats, place: int, is_continuous: Any) -> bool:
    """Whether a column has many labels that recur, and most continuous columns jump between them.

    Jumps are between consecutive labels, so the smooth effects of a count or an age make none.
    """
    column, others = values[place], is_continuous & (np.arange(len(z)) != place)
    if others.sum() < 2 or not (column == column.round()).all():
        return False
    _, labels, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if not MOST_ORDINAL < len(sizes) <= len(column) / 2:
        return False
    means = np.array([np.bincount(labels, one) for one in z[others]]) / sizes
    within = ((z[others] - means[:, labels]) ** 2).sum(axis=1) / (len(column) - len(sizes))
    bends = np.diff(means, 2) ** 2  # each has 6 times the variance between groups, and some noise
    noise = within[:, None] * np.convolve(1 / sizes, [1, 4, 1], "valid")
    between = np.median(bends - 3 * noise, axis=1) / 6 / 0.455  # the median of chi-squared
    n_jumping = (between > _PLAIN * (between + within)).sum()
    return bool(n_jumping >= max(2, others.sum() / 3))
