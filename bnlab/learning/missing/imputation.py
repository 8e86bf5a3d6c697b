"""Multiple imputation (Rubin, 1987): a chain that draws a network, and imputes from it.

A missing value only ever gets a value that its column shows elsewhere, so every column keeps its
type.
"""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import Column, DataWarning
from bnlab.core.progress import silenced, tracked
from bnlab.learning.missing.evidence import Evidence, Recorded, Scoring, read_columns
from bnlab.learning.scores.cases import Cases, ReadCases
from bnlab.learning.scores.seam import encode, reads_moments
from bnlab.models.conditionals import Conditional, Table
from bnlab.models.regressions import fit_regression

IMPUTING_REVISION = 3  # raise it when the imputations change, so that their runs are made again
IMPUTATIONS = 15  # odd, so that a vote has no tie
_WARM_UP = 4  # rounds before the first
_FEWEST_WHOLE = 10  # complete rows for each column, from which the first network is learned
_MOST_SWEEPS = 30  # through the missing values, on each network
_MEMORY = 0.2  # how much of its last parameters a round may keep
_CANDIDATES = 24  # values among which a missing value in a continuous variable is drawn
_BLOCK = 100_000  # candidates weighed at a time
_PRIOR = 0.5  # cases in each cell of a table
_MOST_CELLS = 1_000_000  # in a table; a larger family is modelled by regression

Family = tuple[list[int], Conditional]  # the child comes first


def imputations(cases: Cases, scoring: Scoring, rng: np.random.Generator) -> Iterator[Cases]:
    """Complete versions of some cases, each of whose columns has a value somewhere."""
    order = cases.order()  # in which the chain draws, so that the table's own order is of no effect
    cases, back = cases.of_columns(order), np.argsort(order)
    recorded = Recorded(cases, scoring)
    is_missing, evidence = recorded.is_missing, Evidence(recorded)
    chain = _Chain(cases, is_missing, scoring.score, rng)
    is_slow = reads_moments(scoring.score)  # regressions cost far more than counts
    # Parameters are fitted to the imputations too, so each sweep keeps of the last ones about the
    # share that is missing.
    needed = math.ceil(math.log(_MEMORY, is_missing.mean(axis=1).max()))
    n_sweeps = np.clip(needed, 1 if is_slow else 2, _MOST_SWEEPS)
    # Where half of a column is imputed, it fits the last network so well that a climb stays there.
    may_climb = is_slow and n_sweeps <= 2
    # Random first values hide a thinly recorded column's arcs, and others then take their place.
    whole = np.flatnonzero(~is_missing.any(axis=0))
    first = whole if is_slow and len(whole) >= _FEWEST_WHOLE * len(is_missing) else None
    for step in tracked(range(_WARM_UP + IMPUTATIONS), "imputing", "rounds"):
        afresh = not may_climb or step in (0, _WARM_UP - 1)
        with silenced(), warnings.catch_warnings(action="ignore", category=DataWarning):
            dag = evidence.draw_dag(chain.as_read(first if step == 0 else None), rng, afresh=afresh)
        for _ in range(n_sweeps):
            chain.sweep(dag)
        if step >= _WARM_UP:
            version = chain.as_given().of_columns(back)
            version.n_alike = IMPUTATIONS if scoring.score == "additive" else 1
            yield version


class _Chain:
    """A table whose missing values are imputed, at first from random rows of their columns."""

    def __init__(
        self, cases: Cases, is_missing: Matrix, score: str, rng: np.random.Generator
    ) -> None:
        self._cases, self._rng, self._missing = cases, rng, list(map(np.flatnonzero, is_missing))
        self._is_natural = np.ones_like(is_missing)  # [variable, case]: not set by an intervention
        if cases.targets:
            self._is_natural = ~np.array([cases.targets.is_set(i) for i in range(len(is_missing))])
        arrays = []
        for (_, column), rows in zip(cases.frame.items(), self._missing, strict=True):
            donors = np.arange(len(column))
            donors[rows] = rng.choice(np.delete(donors, rows), len(rows))
            arrays.append(column.array.take(donors))
        first = self._labelled(arrays)
        encode(first, score)  # which refuses what the learner would, before the work is done
        self._levels: list[Ints] = []  # [variable][case]: the place of its value among the column's
        self._given: list[Any] = []  # [variable][level], as is the next
        self._read: list[Column] = []
        for array, (values, n_states) in zip(arrays, read_columns(first, score), strict=True):
            distinct, rows, levels = np.unique(values, return_index=True, return_inverse=True)
            self._levels.append(levels)
            self._given.append(array.take(rows))
            self._read.append(Column(distinct, int(n_states)))

    def as_read(self, rows: Ints | None = None) -> Cases:
        """The table or some of its rows, as it is imputed now and as the score reads it."""
        which, targets = slice(None) if rows is None else rows, self._cases.targets
        pairs = zip(self._read, self._levels, strict=True)
        columns = [Column(own.values[levels[which]], own.n_states) for own, levels in pairs]
        return ReadCases(columns, targets if rows is None else targets and targets.of_rows(rows))

    def as_given(self) -> Cases:
        """Likewise, with the user's own labels and types."""
        pairs = zip(self._given, self._levels, strict=True)
        return self._labelled([own.take(levels) for own, levels in pairs])

    def sweep(self, dag: Matrix) -> None:
        """Draw a network's parameters, and then each missing value given the rest of its row."""
        families: dict[int, Family] = {}
        for child, is_parent in enumerate(dag.T):
            members = [child, *np.flatnonzero(is_parent).tolist()]
            if self._cases.has_continuous and not any(len(self._missing[i]) for i in members):
                continue  # it bears on no missing value, and regressions are slow
            family = [self._column(i, self._levels[i][self._is_natural[child]]) for i in members]
            if model := draw_conditional(family, self._rng):
                families[child] = members, model
        for variable, (own, rows) in enumerate(zip(self._read, self._missing, strict=True)):
            length = _BLOCK // (len(own.values) if own.n_states else _CANDIDATES)
            for start in range(0, len(rows), length):
                self._redraw(variable, rows[start : start + length], families)

    def _redraw(self, variable: int, rows: Ints, families: dict[int, Family]) -> None:
        """Choose among all the states, or among the present value and draws given the parents."""
        own, levels = self._read[variable], self._levels[variable]
        near = {child: family for child, family in families.items() if variable in family[0]}
        if own.n_states:
            candidates = np.tile(np.arange(len(own.values)), (len(rows), 1))
        else:
            has_children = bool(near.keys() - {variable})  # with none, any one draw will do
            candidates = self._rng.choice(levels, (len(rows), _CANDIDATES if has_children else 1))
            if variable in near:
                (_, *parents), model = near.pop(variable)
                given = [self._column(i, self._levels[i][rows, None]).values for i in parents]
                drawn = model.draw(self._rng.standard_normal(candidates.shape), given)
                is_natural = self._is_natural[variable, rows, None]
                candidates = np.where(is_natural, nearest(own.values, drawn), candidates)
            if has_children:
                candidates[:, 0] = levels[rows]
        logs = self._rng.gumbel(size=candidates.shape)  # so that the greatest is a draw
        for child, (members, model) in near.items():
            values, *given = (
                self._column(i, candidates if i == variable else self._levels[i][rows, None]).values
                for i in members
            )
            found = model.log_density(values, given)
            logs += np.where(self._is_natural[child, rows, None], found, 0)
        levels[rows] = candidates[np.arange(len(rows)), logs.argmax(axis=1)]

    def _column(self, variable: int, levels: Ints) -> Column:
        """As a model reads some levels. It knows only the states that the table shows."""
        values, n_states = self._read[variable]
        return Column(levels, len(values)) if n_states else Column(values[levels], 0)

    def _labelled(self, arrays: list[Any]) -> Cases:
        frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
        frame.index, frame.columns = self._cases.frame.index, self._cases.frame.columns
        return self._cases.with_frame(frame, self._cases.targets)


def draw_conditional(family: Sequence[Column], rng: np.random.Generator) -> Conditional | None:
    """The first column given the others, with parameters that vary as much as we doubt them.

    It is None where the column's own values serve: a continuous variable with no parents, or a
    family with too few rows to fit.
    """
    sizes = [column.n_states for column in family]
    if 0 < math.prod(sizes) <= _MOST_CELLS:
        cells = np.ravel_multi_index([column.values for column in family], sizes)
        counts = np.bincount(cells, minlength=math.prod(sizes))
        drawn = rng.standard_gamma(counts + _PRIOR).reshape(sizes[0], -1)
        return Table((drawn / drawn.sum(axis=0)).T, sizes[1:])
    n_cases = len(family[0].values)
    if len(family) == 1 or n_cases < 2 * (len(family) + 1):
        return None
    # A fit to a random half varies as one to a bootstrap sample does (Wu, 1986). It takes half as
    # long, and has no repeated rows to pass for curves.
    rows = rng.permutation(n_cases)[: n_cases // 2]
    child, *parents = (Column(values[rows], n_states) for values, n_states in family)
    try:
        return fit_regression(child, parents)
    except ValueError:  # the parents have too many states for the rows
        return None


def nearest(ascending: Floats, values: Floats) -> Ints:
    """The place of the closest to each of `values`."""
    return (ascending[1:] / 2 + ascending[:-1] / 2).searchsorted(values)
