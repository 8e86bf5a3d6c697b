"""The spanning tree of greatest score, after Chow and Liu (1968)."""

import numpy as np

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.options import Positive
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import TIE, Score, check_score, encode, make_scorer, score_additions


def chow_liu(
    cases: Cases, *, seed: int, score: Score | None = None, penalty: Positive = 1.0
) -> Graph:
    """A tree on the columns that vary, directed away from the first of them.

    An edge weighs what an arc gains in `score`, averaged over its two directions. If all variables
    have as many states, a penalised likelihood thus gives the tree of greatest mutual information.
    """
    data = encode(cases.observed_for("chow_liu"), score)
    check_score(data.score, 1.0, penalty)
    names, varying = data.names, np.flatnonzero(data.does_vary())
    if len(varying) < 2:
        return Graph(names)
    scorer, gains = make_scorer(data, 1.0, penalty, 1), np.zeros((len(names),) * 2)
    for child in tracked(varying.tolist(), "chow_liu", "variables"):
        others = varying[varying != child]
        score_additions(scorer, child, others[:0], np.append(others, scorer.blank))
        gains[child, others] = scorer.scores[others] - scorer.scores[scorer.blank]
    return from_matrix(names, _heaviest_tree((gains + gains.T) / 2, varying))


def _heaviest_tree(weights: Floats, nodes: Ints) -> Matrix:
    """Prim's method, from the first of `nodes`. Of weights that tie, the earliest wins."""
    tree, left = np.zeros(weights.shape, dtype=bool), nodes[1:]
    nearest = np.full(len(weights), nodes[0])
    while len(left):
        offered = weights[nearest[left], left]
        new = left[np.argmax(offered >= offered.max() - TIE)]
        tree[nearest[new], new] = True
        nearest[left[weights[new, left] > offered + TIE]] = new
        left = left[left != new]
    return tree
