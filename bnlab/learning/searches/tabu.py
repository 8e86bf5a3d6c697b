"""Tabu search: climb, then keep taking the best move to a graph not lately visited."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import inlined, inner, kernel
from bnlab.core.options import Count, takes
from bnlab.core.progress import Progress
from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.hashes import arc_hash
from bnlab.learning.scores.seam import TIE, Scorer, stride
from bnlab.learning.searches.hill_climb import Start, climb, start_arcs
from bnlab.learning.searches.moves import (
    REVERSE,
    STOP,
    TOGGLE,
    Dag,
    Moves,
    can_add,
    can_reverse,
    make_dag,
    make_moves,
    move,
    rescore,
    reversal_gain,
)
from bnlab.learning.searches.problem import Problem

Hashes = NDArray[np.uint64]
Steps = Annotated[Count, Field(le=limits.RESTARTS)]
_MADE, _IDLE = range(2)


class Walk(NamedTuple):
    """Where a search has been. A graph is known by the XOR of the hashes of the arcs in which it
    differs from the first.
    """

    recent: Hashes  # a ring, with the present graph at the number of moves made
    counters: Ints  # the moves made, and those since the best graph
    best: Matrix  # [child, parent]
    best_scores: Floats


@takes(Problem)
def tabu(
    problem: Problem,
    *,
    seed: int,
    start: Start = "empty",
    tabu_length: Steps = 50,
    patience: Steps = 50,
) -> Graph:
    """The best graph met, stopping after `patience` moves that do not better it.

    The last `tabu_length` graphs are barred. It makes no random choice.
    """
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    dag = make_dag(knowledge)
    moves = make_moves(knowledge)
    steps = stride(data)
    climb(scorer, dag, moves, start_arcs(data, start, knowledge), True, steps)
    recent, counters = np.zeros(tabu_length, dtype=np.uint64), np.zeros(2, dtype=np.int64)
    walk = Walk(recent, counters, dag.arcs.copy(), moves.score.copy())
    with Progress("tabu", "moves") as progress:
        while not _wander(scorer, dag, moves, walk, patience, steps):
            progress.advance(steps)
    return from_matrix(data.names, walk.best.T)


@kernel
def _wander(s: Scorer, d: Dag, m: Moves, w: Walk, patience: int, steps: int) -> bool:
    """Make up to `steps` moves, and return whether the walk is over."""
    n = len(d.order)
    for _ in range(steps):
        here = w.recent[w.counters[_MADE] % len(w.recent)]
        kind, parent, child = _best_move(d, m, here, w.recent)
        if kind == STOP or w.counters[_IDLE] == patience:
            return True
        move(d, m, parent, child)
        here ^= arc_hash(parent, child)
        if kind == REVERSE:
            move(d, m, child, parent)
            here ^= arc_hash(child, parent)
        for node in (child, parent):
            if m.is_stale[node]:
                rescore(s, d, m, node)
        w.counters[_MADE] += 1
        w.counters[_IDLE] += 1
        w.recent[w.counters[_MADE] % len(w.recent)] = here
        lead, size = 0.0, 0.0
        for node in range(n):
            change = m.score[node] - w.best_scores[node]
            lead, size = lead + change, size + abs(change)
        if lead > TIE + 1e-14 * size:  # more than rounding, even on vast scores
            w.counters[_IDLE] = 0
            for node in range(n):
                w.best_scores[node] = m.score[node]
                for other in range(n):
                    w.best[node, other] = d.arcs[node, other]
    return False


@inner
def _best_move(d: Dag, m: Moves, here: np.uint64, recent: Hashes) -> tuple[int, int, int]:
    top, chosen = -np.inf, (STOP, 0, 0)
    for child in range(len(d.order)):
        for parent in range(len(d.order)):
            present = d.arcs[child, parent]
            gain = m.toggled[child, parent] - m.score[child]
            better = gain > top + TIE and (present or can_add(d, parent, child))
            if better and not _is_recent(here ^ arc_hash(parent, child), recent):
                top, chosen = gain, (TOGGLE, parent, child)
            if present:
                gain = reversal_gain(m, parent, child)
                there = here ^ arc_hash(parent, child) ^ arc_hash(child, parent)
                if (
                    gain > top + TIE
                    and can_reverse(d, parent, child)
                    and not _is_recent(there, recent)
                ):
                    top, chosen = gain, (REVERSE, parent, child)
    return chosen


@inlined
def _is_recent(graph: np.uint64, recent: Hashes) -> bool:
    found = False
    for other in recent:
        found |= other == graph
    return found
