"""Hill climbing: take the legal move of greatest gain until none gains, from one start or many.

Tabu search goes on from the top.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import holds, inner, kernel
from bnlab.core.names import require_same_names, unknown
from bnlab.core.options import Count, takes
from bnlab.core.progress import Progress, tracked
from bnlab.graph import Graph, dag_matrix, from_matrix
from bnlab.graph.conversions import as_graph
from bnlab.learning.scores.hashes import arc_hash
from bnlab.learning.scores.seam import TIE, Scorer, stride
from bnlab.learning.searches.moves import (
    REVERSE,
    STOP,
    TOGGLE,
    Dag,
    Moves,
    can_add,
    can_reverse,
    can_score,
    clear,
    make_dag,
    make_moves,
    move,
    rescore,
    reversal_gain,
    toggle,
)
from bnlab.learning.searches.problem import Problem


def _check_start(start: Any) -> str | Graph:
    if not isinstance(start, str):
        return as_graph(start)
    if start not in ("empty", "naive_bayes"):
        raise unknown("start", start, ["empty", "naive_bayes"])
    return start


Start = Annotated[Any, PlainValidator(_check_start)]
Steps = Annotated[Count, Field(le=limits.RESTARTS)]


@takes(Problem)
def hill_climb(
    problem: Problem, *, seed: int, start: Start = "empty", reversal: bool = True
) -> Graph:
    """One climb from `start`. It makes no random choice, so `seed` has no effect."""
    return Climber(problem).climb(start_arcs(problem, start), reversal)


def start_arcs(problem: Problem, start: str | Graph) -> Ints:
    """The required arcs and then those of `start`, each as `parent * n + child`."""
    names, n, knowledge = problem.data.names, len(problem.data.names), problem.knowledge
    if not isinstance(start, Graph):
        star = (n - 1) * n + np.arange(n - 1 if start == "naive_bayes" else 0, dtype=np.int64)
        return np.concatenate([np.flatnonzero(knowledge.required), star])
    require_same_names(names, start.nodes, ("the data", "the start graph"))
    matrix = dag_matrix(start, "the start graph", names) | knowledge.required
    dag_matrix(from_matrix(names, matrix), "the start graph, with the required arcs,")
    if (barred := matrix & knowledge.forbidden).any():
        a, b = np.argwhere(barred)[0]
        raise ValueError(f"the start graph has the forbidden arc {names[a]!r} -> {names[b]!r}")
    if (n_parents := matrix.sum(axis=0)).max() > knowledge.max_parents:
        child = n_parents.argmax()
        raise ValueError(
            f"the start graph gives {names[child]!r} more parents than "
            f"max_parents={knowledge.max_parents}"
        )
    if (is_over := problem.data.is_too_wide(matrix)).any():
        wide = int(is_over.argmax())
        cause = problem.data.excess(wide)
        raise ValueError(f"the start graph's parents of {names[wide]!r} {cause}")
    return np.flatnonzero(matrix)


class Climber:
    """A DAG with the scores of its moves. Its edges are only those `among` some pairs."""

    def __init__(self, problem: Problem, among: Matrix | bool = True, slots: int = 0) -> None:
        self.names, self.scorer = problem.data.names, problem.scorer()
        knowledge = problem.knowledge._replace(allowed=problem.knowledge.allowed & among)
        self.dag, self.moves = make_dag(knowledge), make_moves(knowledge, slots)
        self.steps = stride(problem.data)

    def climb(self, arcs: Ints, reversal: bool = True) -> Graph:
        """Start from those of `arcs` that are legal in turn, and climb to the top."""
        with Progress("hill_climb", "steps") as progress:
            is_new = True
            while not _climb(self.scorer, self.dag, self.moves, arcs, is_new, reversal, self.steps):
                is_new = False
                progress.advance(self.steps)
        return from_matrix(self.names, self.dag.arcs.T)


@kernel
def _climb(
    s: Scorer, d: Dag, m: Moves, arcs: Ints, is_new: bool, reversal: bool, steps: int
) -> bool:
    """Climb on for as many `steps`, each of which scores one child. Return whether at the top."""
    n = len(d.order)
    if is_new:
        _start(d, m, arcs)
    parent, child, before = 0, 0, -np.inf
    while True:
        for node in range(n):
            if m.is_stale[node]:
                if steps <= 0 and before == -np.inf:
                    return False
                rescore(s, d, m, node)
                steps -= 1
        # On moments, a move between equivalent graphs can seem to gain by rounding, both ways. It
        # is the best only at the top, and a family's own score is always the same number.
        if not m.score[parent] + m.score[child] > before:
            return True
        if steps <= 0:
            return False
        kind, parent, child = _choose(d, m, reversal)
        if kind == STOP:
            return True
        before = m.score[parent] + m.score[child]
        move(d, m, parent, child)
        if kind == REVERSE:
            move(d, m, child, parent)


@inner
def _start(d: Dag, m: Moves, arcs: Ints) -> None:
    n = len(d.order)
    clear(d)
    for arc in arcs:
        parent, child = divmod(arc, n)
        if can_add(d, parent, child) and can_score(d, parent, child):
            toggle(d, parent, child)
    for child in range(n):
        m.is_stale[child] = True


@inner
def _greatest_gain(d: Dag, m: Moves, reversal: bool) -> float:
    best = 0.0
    for child in range(len(d.order)):
        best = max(best, m.best_deletion[child])
    for child in range(len(d.order)):
        if m.legal_bound[child] > best:
            top = -np.inf
            for parent in range(len(d.order)):
                if m.toggled[child, parent] > top and can_add(d, parent, child):
                    top = m.toggled[child, parent]
            m.legal_bound[child] = top - m.score[child]
            best = max(best, m.legal_bound[child])
        if reversal:
            for parent in d.parents[child, : d.n_parents[child]]:
                gain = reversal_gain(m, parent, child)
                if gain > best and can_reverse(d, parent, child):
                    best = gain
    return best


@inner
def _choose(d: Dag, m: Moves, reversal: bool) -> tuple[int, int, int]:
    """The first move that ties with the best: additions, then deletions, then reversals."""
    best = _greatest_gain(d, m, reversal)
    if best <= TIE:
        return STOP, 0, 0
    enough = best - TIE
    for child in range(len(d.order)):
        if m.legal_bound[child] >= enough:
            for parent in range(len(d.order)):
                gain = m.toggled[child, parent] - m.score[child]
                if gain >= enough and can_add(d, parent, child):
                    return TOGGLE, parent, child
    for child in range(len(d.order)):
        if m.best_deletion[child] >= enough:
            for parent in d.parents[child, : d.n_parents[child]]:
                if m.toggled[child, parent] - m.score[child] >= enough:
                    return TOGGLE, parent, child
    for child in range(len(d.order)):
        for parent in d.parents[child, : d.n_parents[child]]:
            if reversal_gain(m, parent, child) >= enough and can_reverse(d, parent, child):
                return REVERSE, parent, child
    raise AssertionError("no move has the greatest gain")


_SLOTS_PER_CHILD = 20  # more would outgrow the processor's cache, and save little


@takes(Problem)
def repeated_hill_climb(
    problem: Problem,
    *,
    seed: int,
    start: Start = "empty",
    reversal: bool = True,
    restarts: Steps = 10,
) -> Graph:
    """The first best of `restarts` climbs; the plain climb from `start` is not one of them.

    As in WEKA, each begins at `start` plus A attempts to add a uniformly random arc, with A
    uniform on 0 to n^2 - 1 and illegal attempts skipped.
    """
    climber, fixed = Climber(problem, slots=_SLOTS_PER_CHILD), start_arcs(problem, start)
    n, rng, best_score = len(climber.names), np.random.default_rng(seed), -np.inf
    for _ in tracked(range(restarts), "repeated_hill_climb", "climbs"):
        attempts = rng.integers(n * n, size=rng.integers(n * n))
        graph = climber.climb(np.concatenate([fixed, attempts]), reversal)
        if (reached := math.fsum(climber.moves.score.tolist())) > best_score + TIE:
            best_score, best = reached, graph
    return best


# Tabu search: climb, then keep taking the best move to a graph not lately visited.

Hashes = NDArray[np.uint64]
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
    c = Climber(problem)
    c.climb(start_arcs(problem, start))
    recent, counters = np.zeros(tabu_length, dtype=np.uint64), np.zeros(2, dtype=np.int64)
    walk = Walk(recent, counters, c.dag.arcs.copy(), c.moves.score.copy())
    with Progress("tabu", "moves") as progress:
        while not _wander(c.scorer, c.dag, c.moves, walk, patience, c.steps):
            progress.advance(c.steps)
    return from_matrix(c.names, walk.best.T)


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
            if better and not holds(recent, here ^ arc_hash(parent, child)):
                top, chosen = gain, (TOGGLE, parent, child)
            if present:
                gain = reversal_gain(m, parent, child)
                there = here ^ arc_hash(parent, child) ^ arc_hash(child, parent)
                if gain > top + TIE and can_reverse(d, parent, child) and not holds(recent, there):
                    top, chosen = gain, (REVERSE, parent, child)
    return chosen
