"""What each move on a DAG would gain, kept up to date as moves are made."""

from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined, inner
from bnlab.learning.scores.seam import Scorer, score_extras, score_family
from bnlab.learning.searches.dag import Dag, reaches, toggle

TOGGLE, REVERSE, STOP = range(3)


class Moves(NamedTuple):
    """What each move would score. After a move only the changed child's row is scored again."""

    score: Floats  # [child]
    toggled: Floats  # [child, other]: with that arc added or deleted; -inf where that is barred
    best_deletion: Floats  # [child], a gain
    best_addition: Floats  # [child], a gain, cycles or not
    legal_bound: Floats  # [child]: no legal addition gains more
    nodes: Ints  # scratch


def make_moves(dag: Dag) -> Moves:
    """Room for the moves on `dag`."""
    n = len(dag.order)
    score, deletion, addition, bound = np.empty((4, n))
    return Moves(score, np.empty((n, n)), deletion, addition, bound, np.empty(n, dtype=np.int64))


@inner
def move(s: Scorer, d: Dag, m: Moves, parent: int, child: int) -> None:
    """Toggle an arc, and bring the moves up to date."""
    if d.arcs[child, parent]:  # a deletion can unblock additions at the nodes above it
        for node in range(len(d.order)):
            if reaches(d, node, parent):
                m.legal_bound[node] = m.best_addition[node]
    m.score[child] = m.toggled[child, parent]
    toggle(d, parent, child)
    rescore(s, d, m, child)


@inner
def rescore(s: Scorer, d: Dag, m: Moves, child: int) -> None:
    parents, toggled = d.parents[child, : d.n_parents[child]], m.toggled[child]
    n_extras = 0
    for other in range(len(d.order)):
        toggled[other] = -np.inf
        m.nodes[n_extras] = other
        is_free = d.allowed[child, other] and not d.arcs[child, other]
        n_extras += is_free and len(parents) < d.max_parents
    score_extras(s, child, parents, m.nodes[:n_extras])
    best = -np.inf
    for other in m.nodes[:n_extras]:
        toggled[other] = s.scores[other]
        best = max(best, toggled[other])
    m.best_addition[child] = m.legal_bound[child] = best - m.score[child]
    best = -np.inf
    for gone in range(len(parents)):
        if d.required[child, parents[gone]]:
            continue
        for i in range(len(parents) - 1):
            m.nodes[i] = parents[i + (i >= gone)]
        toggled[parents[gone]] = score_family(s, child, m.nodes[: len(parents) - 1])
        best = max(best, toggled[parents[gone]])
    m.best_deletion[child] = best - m.score[child]


@inlined
def reversal_gain(m: Moves, parent: int, child: int) -> float:
    """What turning an arc round would gain."""
    # Summed in this order a gain above zero is never mere rounding, so a climb always ends.
    after = m.toggled[child, parent] + m.toggled[parent, child]
    return after - (m.score[child] + m.score[parent])
