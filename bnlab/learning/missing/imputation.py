"""Multiple imputation (Rubin, 1987): a chain that draws a network, and imputes from it.

A missing value only ever gets a value that its column shows elsewhere, so every column keeps its
type.
"""

import functools
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.frames import Column, DataWarning
from bnlab.core.progress import silenced, tracked
from bnlab.learning.missing.evidence import Evidence, Recorded, Scoring, read_columns
from bnlab.learning.missing.models import Model, Variable, basis_of, draw_model
from bnlab.learning.scores.cases import Cases, ReadCases
from bnlab.learning.scores.seam import encode

IMPUTING_REVISION = (
    2  # raise it when the imputations change, and the runs that impute are made again
)
IMPUTATIONS = 15  # odd, so that a vote has no tie
_WARM_UP = 4  # rounds before the first
_SWEEPS = 2, 30  # through the missing values, on each network: the least and the most
_MEMORY = 0.2  # how much of its last parameters a round may keep
_CANDIDATES = 24  # values among which a missing value in a continuous variable is drawn
_BLOCK = 100_000  # candidates weighed at a time

Family = tuple[list[int], Model]  # the child comes first


def imputations(cases: Cases, scoring: Scoring, rng: np.random.Generator) -> Iterator[Cases]:
    """Complete versions of some cases, each of whose columns has a value somewhere."""
    order = cases.order()  # in which the chain draws, so that the table's own order is of no effect
    cases, back = cases.of_columns(order), np.argsort(order)
    recorded = Recorded(cases, scoring)
    is_missing, evidence = recorded.is_missing, Evidence(recorded)
    chain = _Chain(cases, is_missing, scoring.score, rng)
    # Parameters are fitted to the imputations too, so each sweep keeps of the last ones about the
    # share that is missing.
    n_sweeps = np.clip(math.ceil(math.log(_MEMORY, is_missing.mean(axis=1).max())), *_SWEEPS)
    for step in tracked(range(_WARM_UP + IMPUTATIONS), "imputing", "rounds"):
        with silenced(), warnings.catch_warnings(action="ignore", category=DataWarning):
            dag = evidence.draw_dag(chain.as_read(), rng)
        for _ in range(n_sweeps):
            chain.sweep(dag)
        if step >= _WARM_UP:
            yield chain.as_given().of_columns(back)


class _Chain:
    """A table whose missing values are imputed, at first from random rows of their columns."""

    def __init__(
        self, cases: Cases, is_missing: Matrix, score: str, rng: np.random.Generator
    ) -> None:
        self._cases, self._rng, self._missing = cases, rng, list(map(np.flatnonzero, is_missing))
        arrays = []
        for (_, column), rows in zip(cases.frame.items(), self._missing, strict=True):
            donors = np.arange(len(column))
            donors[rows] = rng.choice(np.delete(donors, rows), len(rows))
            arrays.append(column.array.take(donors))
        first = self._labelled(arrays)
        encode(first, score)  # which refuses what the learner would, before the work is done
        columns = read_columns(first, score)
        self._variables: list[Variable] = []
        self._given: list[Any] = []  # [variable][level], as is the next
        self._read: list[Column] = []
        for array, (values, n_states) in zip(arrays, columns, strict=True):
            distinct, rows, levels = np.unique(values, return_index=True, return_inverse=True)
            self._variables.append(Variable(levels, len(rows), not n_states))
            self._given.append(array.take(rows))
            self._read.append(Column(distinct, int(n_states)))

    def as_read(self) -> Cases:
        """The table as it is imputed now, and as the score reads it."""
        pairs = zip(self._read, self._variables, strict=True)
        columns = [Column(own.values[one.levels], own.n_states) for own, one in pairs]
        return ReadCases(columns, self._cases.targets)

    def as_given(self) -> Cases:
        """Likewise, with the user's own labels and types."""
        pairs = zip(self._given, self._variables, strict=True)
        return self._labelled([own.take(one.levels) for own, one in pairs])

    def sweep(self, dag: Matrix) -> None:
        """Draw a network's parameters, and then each missing value given the rest of its row."""
        targets, families = self._cases.targets, []
        basis = functools.cache(lambda variable: basis_of(self._variables[variable]))
        for child, is_parent in enumerate(dag.T):
            members = [child, *np.flatnonzero(is_parent).tolist()]
            rows = np.flatnonzero(~targets.is_set(child)) if targets else slice(None)
            family = [self._variables[i] for i in members]
            families.append((members, draw_model(family, map(basis, members), rows, self._rng)))
        for variable, (own, rows) in enumerate(zip(self._variables, self._missing, strict=True)):
            near = [families[i] for i in [variable, *np.flatnonzero(dag[variable]).tolist()]]
            length = _BLOCK // (_CANDIDATES if own.is_continuous else own.n_levels)
            for start in range(0, len(rows), length):
                self._redraw(variable, rows[start : start + length], near)

    def _redraw(self, variable: int, rows: Ints, near: list[Family]) -> None:
        """Choose among all the states, or among the present value and others from the column."""
        own, targets = self._variables[variable], self._cases.targets
        if own.is_continuous:
            candidates = self._rng.choice(own.levels, (len(rows), _CANDIDATES))
            candidates[:, 0] = own.levels[rows]
        else:
            candidates = np.tile(np.arange(own.n_levels), (len(rows), 1))
        logs = self._rng.gumbel(size=candidates.shape)  # so that the greatest is a draw
        for members, model in near:
            levels = [self._variables[i].levels[rows, None] for i in members]
            levels[members.index(variable)] = candidates
            found = model(levels)
            logs += found * ~targets.is_set(members[0])[rows, None] if targets else found
        own.levels[rows] = candidates[np.arange(len(rows)), logs.argmax(axis=1)]

    def _labelled(self, arrays: list[Any]) -> Cases:
        frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
        frame.index, frame.columns = self._cases.frame.index, self._cases.frame.columns
        return self._cases.with_frame(frame, self._cases.targets)
