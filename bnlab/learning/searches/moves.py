"""The DAG that a climb edits, and what each move on it would gain.

It keeps every node's ancestors, so a check for a cycle is one bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import always_inlined, inlined, inner
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.scores.seam import Scorer
from bnlab.learning.searches.problem import Neighbours, make_neighbours, row_of, toggle_parent


class Dag(NamedTuple):
    """A mutable DAG on the nodes 0 to n - 1."""

    max_parents: int
    sizes: Floats  # as in `Encoded`, as is the next
    room: Floats
    allowed: Matrix  # [child, parent], as is the next
    arcs: Matrix
    parents: Ints  # [child, :n_parents[child]], ascending
    n_parents: Ints
    ancestors: NDArray[np.uint64]  # [node, word]; a node is its own ancestor
    order: Ints  # topological
    moved: Ints  # scratch


def make_dag(knowledge: Knowledge) -> Dag:
    """Room for a DAG, with the rules for editing it. `clear` makes it ready."""
    n, max_parents = len(knowledge.allowed), knowledge.max_parents
    return Dag(
        max_parents,
        knowledge.sizes,
        knowledge.room,
        knowledge.allowed.T.copy(),
        np.empty((n, n), dtype=bool),
        np.empty((n, max_parents), dtype=np.int64),
        np.empty(n, dtype=np.int64),
        np.empty((n, -(-n // 64)), dtype=np.uint64),
        np.empty(n, dtype=np.int64),
        np.empty(n, dtype=np.int64),
    )


@inner
def clear(d: Dag) -> None:
    """Remove every arc."""
    for node in range(len(d.order)):
        d.order[node], d.n_parents[node] = node, 0
        for other in range(len(d.order)):
            d.arcs[node, other] = False
        _trace(d, node)


@inlined
def reaches(d: Dag, start: int, end: int) -> bool:
    """Whether a directed path, perhaps of no arcs, leads from `start` to `end`."""
    return bool(
        (d.ancestors[np.uint64(end), np.uint64(start >> 6)] >> np.uint64(start & 63)) & np.uint64(1)
    )


@inlined
def can_add(d: Dag, parent: int, child: int) -> bool:
    """Whether the arc is new and allowed, and keeps within `max_parents` and acyclicity."""
    has_room = d.n_parents[child] < d.max_parents
    return (
        has_room
        and d.allowed[child, parent]
        and not d.arcs[child, parent]
        and not reaches(d, child, parent)
    )


@inlined
def can_score(d: Dag, parent: int, child: int) -> bool:
    """Whether `child` would have a finite score with one more parent."""
    size = d.sizes[parent]
    for other in d.parents[child, : d.n_parents[child]]:
        size += d.sizes[other]
    return size <= d.room[child]


@inlined
def can_reverse(d: Dag, parent: int, child: int) -> bool:
    """Whether an existing arc may be turned round."""
    for other in d.parents[child, : d.n_parents[child]]:
        if other != parent and reaches(d, parent, other):
            return False
    return d.n_parents[parent] < d.max_parents


@inner
def toggle(d: Dag, parent: int, child: int) -> None:
    """Delete the arc if it is there. Otherwise add it, which must be legal."""
    d.arcs[child, parent] = not d.arcs[child, parent]
    d.n_parents[child] = toggle_parent(d.parents[child], d.n_parents[child], parent)
    # Only the child and its descendants get other ancestors. Moving them to the end keeps the
    # order topological, whichever way the arc was toggled.
    n_kept, n_moved = 0, 0
    for i in range(len(d.order)):
        node = d.order[i]
        below = reaches(d, child, node)
        d.moved[np.uint64(n_moved)], d.order[np.uint64(n_kept)] = node, node
        n_moved, n_kept = n_moved + below, n_kept + (not below)
    for i in range(n_moved):
        d.order[n_kept + i] = d.moved[i]
        _trace(d, d.moved[i])


@inlined
def _trace(d: Dag, node: int) -> None:
    for word in range(d.ancestors.shape[1]):
        found = np.uint64(word == (node >> 6)) << np.uint64(node & 63)
        for i in range(d.n_parents[node]):
            found |= d.ancestors[d.parents[node, i], word]
        d.ancestors[node, word] = found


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
