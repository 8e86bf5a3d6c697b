"""How sure an edge can be where it rests mostly on imputed values.

A learner takes imputed values for observations. Where they are most of what it sees of a pair, or
of a variable that may lie between the pair, the imputation's own faults become sure edges. So those
edges are weighed again, on recorded values alone.
"""

import functools
import math
import warnings

import numpy as np
from scipy.special import expit

from bnlab.core.arrays import Floats, Matrix
from bnlab.core.frames import DataWarning
from bnlab.core.marks import NONE
from bnlab.core.progress import silenced
from bnlab.graph import Graph, from_ends, to_ends
from bnlab.learning.gaps.evidence import Recorded, Scoring
from bnlab.learning.scores.cases import Cases

_THIN = 1 / 3  # with a smaller share of rows recorded, imputation gave sure false edges
_SLIGHT = 0.05  # a probability too low to be worth weighing again


def supported_edges(cases: Cases, scoring: Scoring, graph: Graph, required: Matrix) -> Graph:
    """A graph, less the edges that the recorded values make less likely than not."""
    ends = to_ends(graph, cases.names)
    most = _greatest_probabilities(cases, scoring, (ends != NONE) & ~(required | required.T))
    return from_ends(cases.names, np.where(most < 0.5, NONE, ends))


def supported_shares(cases: Cases, scoring: Scoring, arcs: Floats, required: Matrix) -> Floats:
    """`[parent, child]`: the share of each arc's probability that the recorded values allow."""
    edges = arcs + arcs.T
    most = _greatest_probabilities(cases, scoring, (edges > _SLIGHT) & ~(required | required.T))
    return np.minimum(most / np.maximum(edges, _SLIGHT), 1)


def _greatest_probabilities(cases: Cases, scoring: Scoring, pairs: Matrix) -> Floats:
    """The most that each of `pairs` can have. All others have 1."""
    support, found = _Support(Recorded(cases, scoring)), np.ones(pairs.shape)
    with silenced(), warnings.catch_warnings(action="ignore", category=DataWarning):
        for a, b in np.argwhere(np.triu(pairs)).tolist():
            found[a, b] = found[b, a] = expit(support.log_odds(a, b))
    return found


class _Support:
    def __init__(self, recorded: Recorded) -> None:
        self._recorded, self._is_known = recorded, ~recorded.is_missing
        self._n_cases = self._is_known.any(axis=0).sum()
        self._dependence = functools.cache(self._gain_alone)

    def log_odds(self, a: int, b: int) -> float:
        """Of an edge, against the best way to do without it. Infinite if imputation is no worry."""
        together, found = self._is_known[a] & self._is_known[b], [math.inf]
        if together.sum() < _THIN * self._n_cases:  # with prior odds that expect few edges
            found.append(self._dependence(a, b) - math.log(len(self._is_known)))
        is_thin = self._is_known[:, together].sum(axis=1) < _THIN * together.sum()
        mediators = [
            other
            for other in np.flatnonzero(is_thin).tolist()
            if self._dependence(a, other) > 0 and self._dependence(b, other) > 0
        ]
        # Where no row has all three, the edge is as likely as not.
        found += [self._against(a, b, [one], default=0) for one in mediators]
        if len(mediators) > 1:  # they may each carry a part
            found.append(self._against(a, b, mediators, default=math.inf))
        return min(found)

    def _against(self, a: int, b: int, mediators: list[int], default: float) -> float:
        """What the edge gains beside a path through `mediators`, or in place of a step of it."""
        both = self._recorded.gains(a, [[b], mediators]), self._recorded.gains(b, [[a], mediators])
        found = [gains[0] - min(gains[1], 0) for gains in both if gains is not None]
        return max(found, default=default)

    def _gain_alone(self, a: int, b: int) -> float:
        both = self._recorded.gains(a, [[b]]), self._recorded.gains(b, [[a]])
        return max((gains[0] for gains in both if gains is not None), default=0)
