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

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.frames import Column, DataWarning
from bnlab.core.progress import silenced, tracked
from bnlab.learning.missing.evidence import Evidence, Recorded, Scoring, read_columns
from bnlab.learning.scores.cases import Cases, ReadCases
from bnlab.learning.scores.seam import encode, reads_moments
from bnlab.models.conditionals import Conditional, Table
from bnlab.models.imputation import IMPUTATIONS, Families, Imputer
from bnlab.models.regressions import fit_regression

IMPUTING_REVISION = 5  # raise it when the imputations change, so that their runs are made again
_WARM_UP = 4  # rounds before the first
_FEWEST_WHOLE = 10  # complete rows for each column, from which the first network is learned
_MOST_SWEEPS = 30  # through the missing values, on each network
_MEMORY = 0.2  # how much of its last parameters a round may keep
_PRIOR = 0.5  # cases in each cell of a table
_MOST_CELLS = 1_000_000  # in a table; a larger family is modelled by regression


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
        self._cases, missing, arrays = cases, list(map(np.flatnonzero, is_missing)), []
        is_natural = np.ones_like(is_missing)
        if cases.targets:
            is_natural = ~np.array([cases.targets.is_set(i) for i in range(len(is_missing))])
        for (_, column), rows in zip(cases.frame.items(), missing, strict=True):
            donors = np.arange(len(column))
            donors[rows] = rng.choice(np.delete(donors, rows), len(rows))
            arrays.append(column.array.take(donors))
        first = self._labelled(arrays)
        encode(first, score)  # which refuses what the learner would, before the work is done
        self._given: list[Any] = []  # [variable]: its distinct values, as is the next
        self._read: list[Column] = []
        columns = []  # as a model reads them, which knows only the states that the table shows
        for array, (values, n_states) in zip(arrays, read_columns(first, score), strict=True):
            distinct, rows, levels = np.unique(values, return_index=True, return_inverse=True)
            self._given.append(array.take(rows))
            self._read.append(Column(distinct, int(n_states)))
            columns.append(Column(levels, len(rows)) if n_states else Column(values.copy(), 0))
        self._imputer = Imputer(columns, missing, is_natural, rng, [c.values for c in self._read])

    def as_read(self, rows: Ints | None = None) -> Cases:
        """The table or some of its rows, as it is imputed now and as the score reads it."""
        pairs = zip(self._read, self._levels(), strict=True)
        columns = [Column(own.values[levels], own.n_states) for own, levels in pairs]
        whole = ReadCases(columns, self._cases.targets)
        return whole if rows is None else whole.of_rows(rows)

    def as_given(self) -> Cases:
        """Likewise, with the user's own labels and types."""
        pairs = zip(self._given, self._levels(), strict=True)
        return self._labelled([own.take(levels) for own, levels in pairs])

    def sweep(self, dag: Matrix) -> None:
        """Draw a network's parameters, and then the missing values."""
        columns, missing, is_natural, rng, _ = self._imputer
        families: Families = {}
        for child, is_parent in enumerate(dag.T):
            members = [child, *np.flatnonzero(is_parent).tolist()]
            if self._cases.has_continuous and not any(len(missing[i]) for i in members):
                continue  # it bears on no missing value, and regressions are slow
            family = [columns[i].of_rows(is_natural[child]) for i in members]
            if model := draw_conditional(family, rng):
                families[child] = members[1:], model
        self._imputer.sweep(families)

    def _levels(self) -> Iterator[Ints]:
        """For each variable, the place of each case's value among the distinct ones."""
        for (values, n_states), own in zip(self._imputer.columns, self._read, strict=True):
            yield values if n_states else own.values.searchsorted(values)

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
    child, *parents = (column.of_rows(rows) for column in family)
    try:
        return fit_regression(child, parents)
    except ValueError:  # the parents have too many states for the rows
        return None
