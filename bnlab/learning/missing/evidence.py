"""What the recorded values support: the network to impute from, and the edges of a result.

A network that is learned from its own imputations confirms itself: an arc that it has is written
into them, and one that it lacks is washed out. So the imputations only propose arcs, and each is
then weighed on the rows in which its whole family was recorded.
"""

import functools
import itertools
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from bnlab.core.arrays import NONE, Floats, Matrix
from bnlab.core.frames import Column, DataWarning
from bnlab.core.progress import silenced
from bnlab.graph import Graph, from_matrix, to_ends, to_matrix
from bnlab.graph.paths import random_order
from bnlab.learning.scores.cases import Cases, ReadCases
from bnlab.learning.scores.seam import (
    encode,
    make_scorer,
    reads_moments,
    score_additions,
    score_family,
)
from bnlab.learning.searches.boss import boss
from bnlab.learning.searches.hill_climb import hill_climb

# These take arcs more readily than the defaults do, and so find those that were partly washed out.
_ON_COUNTS: dict[str, Any] = {"score": "k2", "penalty": 1.0, "max_parents": 4}
_ON_MOMENTS: dict[str, Any] = {"score": "additive", "penalty": 0.5, "max_parents": 5}
_RUNNERS_UP = 3  # further parents that are proposed for each child
_UNSEEN = 1.5  # true arcs for each that a network has, since the weak ones are missed
_NO_SUPPORT = -1e9


class Scoring(NamedTuple):
    """A score with its options."""

    score: str
    equivalent_sample_size: float = 1.0
    penalty: float = 1.0


class Recorded:
    """The values that a table holds, as a score reads them."""

    def __init__(self, cases: Cases, scoring: Scoring) -> None:
        self.is_missing = cases.missing_cells().T  # [variable, case]
        # Gains serve as log Bayes factors here, so a score with its own prior on arcs will not do.
        self.scoring = Scoring("bdeu") if scoring.score == "sparse_qnml" else scoring
        self._targets = cases.targets
        # Any value will do in a cell that is never looked at.
        arrays = [column.array for _, column in cases.frame.items()]
        for place, is_missing in enumerate(self.is_missing):
            rows = np.where(is_missing, is_missing.argmin(), np.arange(cases.n_cases))
            arrays[place] = (
                np.zeros(cases.n_cases) if is_missing.all() else arrays[place].take(rows)
            )
        frame = pd.DataFrame(dict(enumerate(arrays))).set_axis(cases.frame.columns, axis=1)
        self.columns = read_columns(cases.with_frame(frame, None), scoring.score)

    def gains(self, child: int, groups: Sequence[Sequence[int]]) -> Floats | None:
        """What each group of parents adds to the others, on the rows in which all were recorded.

        Both scores of a difference have the same rows, so losing rows never earns a parent. It is
        None where too few rows are left.
        """
        family = [child, *itertools.chain(*groups)]
        is_used = ~self.is_missing[family].any(axis=0)
        if self._targets:
            is_used &= ~self._targets.is_set(child)
        if not is_used.any():
            return None
        own = [self.columns[i].of_rows(is_used) for i in family]
        data, places = encode(ReadCases(own), self.scoring.score), np.arange(1, len(family))
        scorer = make_scorer(data, *self.scoring[1:], len(places))
        if (whole := score_family(scorer, 0, places)) == -np.inf:
            return None
        owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        lesser = [score_family(scorer, 0, places[owners != gone]) for gone in range(len(groups))]
        return whole - np.array(lesser)


def read_columns(cases: Cases, score: str) -> list[Column]:
    """The columns of complete cases, as a score reads them."""
    if reads_moments(score):
        return cases.columns(ranked=score == "additive")
    return list(map(Column, cases.counter.codes, cases.counter.n_states.tolist()))


class Evidence:
    """Draws networks, each with a prior that the last one sets."""

    def __init__(self, recorded: Recorded) -> None:
        self._recorded, n = recorded, len(recorded.columns)
        self._last = np.zeros((n, n), dtype=bool)
        self._known: dict[tuple[int, ...], Floats] = {}

    def draw_dag(self, filled: Cases, rng: np.random.Generator, *, afresh: bool) -> Matrix:
        """Keep each proposed arc with about its posterior probability, given the child's others.

        The proposals come from a search that starts `afresh`, or a climb from the last network.
        """
        search = _ON_MOMENTS if reads_moments(self._recorded.scoring.score) else _ON_COUNTS
        if afresh:
            found = boss(filled, seed=int(rng.integers(2**31)), restarts=0, **search)
        else:
            found = hill_climb(
                filled, seed=0, start=from_matrix(filled.names, self._last), **search
            )
        dag, n_arcs = to_matrix(found).copy(), int(self._last.sum())
        # A gain passes a logistic draw with the chance that Bayes's rule gives its arc. The prior
        # odds are those of a pair in the last network, so among mere noise an arc needs more.
        odds_against = (math.comb(len(dag), 2) - n_arcs + 1) / (n_arcs + 1) / _UNSEEN
        hurdles = rng.logistic(math.log(max(odds_against, 1)), size=dag.shape)
        for child, is_parent in enumerate(dag.T):
            while is_parent.any():
                margins = self._gains(child, is_parent) - hurdles[child]
                if margins[is_parent].min() > 0:
                    break
                is_parent[np.where(is_parent, margins, np.inf).argmin()] = False
        cap, order = search["max_parents"], random_order(dag, rng)
        scorer = make_scorer(encode(filled, search["score"]), 1.0, search["penalty"], cap)
        for place, child in enumerate(order.tolist()):
            is_parent, others = dag[:, child], order[:place][~dag[order[:place], child]]
            if room := cap - is_parent.sum():
                score_additions(scorer, child, np.flatnonzero(is_parent), others)
                for other in others[np.argsort(-scorer.scores[others])[: min(_RUNNERS_UP, room)]]:
                    is_parent[other] = True
                    is_parent[other] = self._gains(child, is_parent)[other] > hurdles[child, other]
        self._last = dag
        return dag

    def _gains(self, child: int, is_parent: Matrix) -> Floats:
        """`[variable]`: what each parent adds to the others."""
        parents, gains = np.flatnonzero(is_parent), np.zeros(len(is_parent))
        if (family := (child, *parents.tolist())) not in self._known:
            found = self._recorded.gains(child, parents[:, None].tolist())
            if found is None:  # the parent that costs most rows is the first to go
                found = _NO_SUPPORT * (1 + self._recorded.is_missing[parents].mean(axis=1))
            self._known[family] = found
        gains[parents] = self._known[family]
        return gains


# How sure an edge can be where it rests mostly on imputed values.
#
# A learner takes imputed values for observations. Where they are most of what it sees of a pair, or
# of a variable that may lie between the pair, the imputation's own faults become sure edges. So
# those edges are weighed again, on recorded values alone.

_THIN = 1 / 3  # with a smaller share of rows recorded, imputation gave sure false edges
_SLIGHT = 0.05  # a probability too low to be worth weighing again


def unsupported_edges(cases: Cases, scoring: Scoring, graph: Graph, required: Matrix) -> Matrix:
    """The edges of a graph that the recorded values make less likely than not."""
    edges = (to_ends(graph, cases.names) != NONE) & ~(required | required.T)
    return _greatest_probabilities(cases, scoring, edges).min(axis=0) < 0.5


def supported_shares(cases: Cases, scoring: Scoring, arcs: Floats, required: Matrix) -> Floats:
    """`[parent, child]`: the share of each arc's probability that the recorded values allow."""
    edges = arcs + arcs.T
    pairs = (edges > _SLIGHT) & ~(required | required.T)
    alone, mediated = _greatest_probabilities(cases, scoring, pairs)
    # A pair that is plainly related stays as likely as not, unless a path takes its edge's place.
    by_path = np.array([np.minimum(own, edges).max(axis=1) for own in edges])
    most = np.minimum(alone, np.maximum(mediated, np.minimum(1 - by_path, 0.5)))
    return np.minimum(most / np.maximum(edges, _SLIGHT), 1)


def _greatest_probabilities(cases: Cases, scoring: Scoring, pairs: Matrix) -> Floats:
    """`[2, a, b]`: the most that each of `pairs` can have, alone and beside any mediators."""
    support, found = _Support(Recorded(cases, scoring)), np.ones((2, *pairs.shape))
    with silenced(), warnings.catch_warnings(action="ignore", category=DataWarning):
        for a, b in np.argwhere(np.triu(pairs)).tolist():
            found[:, a, b] = found[:, b, a] = expit([support.alone(a, b), support.mediated(a, b)])
    return found


class _Support:
    def __init__(self, recorded: Recorded) -> None:
        self._recorded, self._is_known = recorded, ~recorded.is_missing
        self._n_cases = self._is_known.any(axis=0).sum()
        self._dependence = functools.cache(self._gain_alone)

    def alone(self, a: int, b: int) -> float:
        """The log odds of an edge, if the pair is seldom recorded. Otherwise they are infinite."""
        if (self._is_known[a] & self._is_known[b]).sum() >= _THIN * self._n_cases:
            return math.inf
        return self._dependence(a, b) - math.log(len(self._is_known))  # few edges are expected

    def mediated(self, a: int, b: int) -> float:
        """The log odds of an edge against a path through what is seldom recorded, if any is."""
        together = self._is_known[a] & self._is_known[b]
        is_thin = self._is_known[:, together].sum(axis=1) < _THIN * together.sum()
        mediators = [
            other
            for other in np.flatnonzero(is_thin).tolist()
            if self._dependence(a, other) > 0 and self._dependence(b, other) > 0
        ]
        # Where no row has all three, the edge is as likely as not.
        found = [self._against(a, b, [one], default=0) for one in mediators]
        if len(mediators) > 1:  # they may each carry a part
            found.append(self._against(a, b, mediators, default=math.inf))
        return min(found, default=math.inf)

    def _against(self, a: int, b: int, mediators: list[int], default: float) -> float:
        """What the edge gains beside a path through `mediators`, or in place of a step of it."""
        both = self._recorded.gains(a, [[b], mediators]), self._recorded.gains(b, [[a], mediators])
        found = [gains[0] - min(gains[1], 0) for gains in both if gains is not None]
        return max(found, default=default)

    def _gain_alone(self, a: int, b: int) -> float:
        both = self._recorded.gains(a, [[b]]), self._recorded.gains(b, [[a]])
        return max((gains[0] for gains in both if gains is not None), default=0)
