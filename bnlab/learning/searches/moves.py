"""What each move on a DAG would gain, kept up to date as moves are made."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined, pasted
from bnlab.learning.scores.seam import Scorer, score_extras
from bnlab.learning.searches.dag import Dag, reaches, toggle

TOGGLE, REVERSE, STOP = range(3)
_SLOTS_PER_CHILD = 20  # more would outgrow the processor's cache, and save little
_MOST_REMEMBERED = 2_000_000  # scores
_UNKNOWN, _BASE = 0, limits.VARIABLES + 1


class Moves(NamedTuple):
    """What each move would score. After a move only the changed child's row is scored again."""

    score: Floats  # [child]
    toggled: Floats  # [child, other]: with that arc added or deleted; -inf where that is barred
    best_deletion: Floats  # [child], a gain
    best_addition: Floats  # [child], a gain, cycles or not
    legal_bound: Floats  # [child]: no legal addition gains more
    is_stale: NDArray[np.bool_]  # [child]: its parents have changed since its row was scored
    families: Ints  # [slot]: the `_number` of the family whose row is remembered there
    rows: Floats  # [slot, other], from `_score_row`
    nodes: Ints  # scratch


def make_moves(dag: Dag, *, remembering: bool = False) -> Moves:
    """Room for the moves on `dag`. Remembering rows pays where a search meets parent sets again."""
    n = len(dag.order)
    score, deletion, addition, bound = np.empty((4, n))
    n_slots = min(_SLOTS_PER_CHILD * n, _MOST_REMEMBERED // n) | 1 if remembering else 1
    return Moves(
        score,
        np.empty((n, n)),
        deletion,
        addition,
        bound,
        np.empty(n, dtype=bool),
        np.full(n_slots, _UNKNOWN, dtype=np.int64),
        np.empty((n_slots, n + 1)),
        np.empty((2, n + 1), dtype=np.int64),
    )


@inlined
def move(d: Dag, m: Moves, parent: int, child: int) -> None:
    """Toggle an arc. `rescore` must then bring the child's moves up to date."""
    if d.arcs[child, parent]:  # a deletion can unblock additions at the nodes above it
        for node in range(len(d.order)):
            if reaches(d, node, parent):
                m.legal_bound[node] = m.best_addition[node]
    m.is_stale[child] = True
    toggle(d, parent, child)


@pasted
def rescore(s: Scorer, d: Dag, m: Moves, child: int) -> None:
    """Bring a stale child's score and moves up to date."""
    parents, toggled = d.parents[child, : d.n_parents[child]], m.toggled[child]
    family = _number(child, parents)
    slot = np.uint64(family) % np.uint64(len(m.families))
    row = m.rows[slot]
    if m.families[slot] != family or family == _UNKNOWN:
        m.families[slot] = family
        _score_row(s, d, child, row, m.nodes)
    for other in range(len(toggled)):
        toggled[other] = row[other]
    m.score[child] = row[s.blank]
    toggled[child] = best = -np.inf
    for parent in parents:
        best = max(best, row[parent])
    m.best_deletion[child] = best - m.score[child]
    m.best_addition[child] = m.legal_bound[child] = row[child] - m.score[child]
    m.is_stale[child] = False


@pasted
def _score_row(s: Scorer, d: Dag, child: int, row: Floats, scratch: Ints) -> None:
    """A row of `toggled`, with the best addition at `child` and the present score at the blank."""
    parents, extras, n_parents = scratch[0], scratch[1], d.n_parents[child]
    allowed, arcs = d.allowed[child], d.arcs[child]
    for other in range(len(row)):
        s.scores[other] = -np.inf
    for gone in range(n_parents + 1):  # each parent is left out in turn, and then none
        is_whole, n_extras = gone == n_parents, 0
        if not is_whole and d.required[child, d.parents[child, gone]]:
            continue
        for i in range(n_parents - (not is_whole)):
            parents[i] = d.parents[child, i + (i >= gone)]
        if is_whole and n_parents < d.max_parents:
            for other in range(len(allowed)):
                extras[np.uint64(n_extras)] = other
                n_extras += allowed[other] > arcs[other]
        extras[n_extras] = s.blank
        score_extras(s, child, parents[: n_parents - (not is_whole)], extras[: n_extras + 1])
        if not is_whole:
            s.scores[d.parents[child, gone]] = s.scores[s.blank]
    best = -np.inf
    for other in range(len(arcs)):
        row[other] = s.scores[other]
        best = max(best, -np.inf if arcs[other] else row[other])
    row[child], row[s.blank] = best, s.scores[s.blank]


@inlined
def _number(child: int, parents: Ints) -> int:
    """A family as the digits of one number, if it has so few parents that they fit in 63 bits."""
    if len(parents) > 4:
        return _UNKNOWN
    number = child + 1
    for parent in parents:
        number = number * _BASE + parent + 1
    return number


@inlined
def reversal_gain(m: Moves, parent: int, child: int) -> float:
    """What turning an arc round would gain."""
    # Summed in this order a gain above zero is never mere rounding, so a climb always ends.
    after = m.toggled[child, parent] + m.toggled[parent, child]
    return after - (m.score[child] + m.score[parent])
