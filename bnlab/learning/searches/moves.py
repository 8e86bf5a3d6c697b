"""What each move on a DAG would gain, kept up to date as moves are made."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats
from bnlab.core.compiling import always_inlined, inlined
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.scores.seam import Scorer
from bnlab.learning.searches.dag import Dag, reaches, toggle
from bnlab.learning.searches.neighbours import Neighbours, make_neighbours, row_of

TOGGLE, REVERSE, STOP = range(3)


class Moves(NamedTuple):
    """What each move would score. After a move only the changed child's row is scored again."""

    score: Floats  # [child]
    toggled: Floats  # [child, other]: with that arc added or deleted; -inf where that is barred
    best_deletion: Floats  # [child], a gain
    best_addition: Floats  # [child], a gain, cycles or not
    legal_bound: Floats  # [child]: no legal addition gains more
    is_stale: NDArray[np.bool_]  # [child]: its parents have changed since its row was scored
    near: Neighbours


def make_moves(knowledge: Knowledge, slots_per_child: int = 0) -> Moves:
    """Room for the moves on a DAG, and for as many remembered rows."""
    n = len(knowledge.allowed)
    score, deletion, addition, bound = np.empty((4, n))
    near = make_neighbours(knowledge, slots_per_child)
    return Moves(score, np.empty((n, n)), deletion, addition, bound, np.empty(n, dtype=bool), near)


@inlined
def move(d: Dag, m: Moves, parent: int, child: int) -> None:
    """Toggle an arc. `rescore` must then bring the child's moves up to date."""
    if d.arcs[child, parent]:  # a deletion can unblock additions at the nodes above it
        for node in range(len(d.order)):
            if reaches(d, node, parent):
                m.legal_bound[node] = m.best_addition[node]
    m.is_stale[child] = True
    toggle(d, parent, child)


@always_inlined
def rescore(s: Scorer, d: Dag, m: Moves, child: int) -> None:
    """Bring a stale child's score and moves up to date."""
    parents, toggled, arcs = d.parents[child, : d.n_parents[child]], m.toggled[child], d.arcs[child]
    row = row_of(s, m.near, child, parents)
    addition = deletion = -np.inf
    for other in range(len(toggled)):
        toggled[other] = row[other]
        addition = max(addition, -np.inf if arcs[other] else row[other])
    for parent in parents:
        deletion = max(deletion, row[parent])
    m.score[child] = row[s.blank]
    m.best_deletion[child] = deletion - m.score[child]
    m.best_addition[child] = m.legal_bound[child] = addition - m.score[child]
    m.is_stale[child] = False


@inlined
def reversal_gain(m: Moves, parent: int, child: int) -> float:
    """What turning an arc round would gain."""
    # Summed in this order, a gain in counts that is above zero is never mere rounding.
    after = m.toggled[child, parent] + m.toggled[parent, child]
    return after - (m.score[child] + m.score[parent])
