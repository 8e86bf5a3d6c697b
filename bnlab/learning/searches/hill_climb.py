"""Hill climbing: take the legal move of greatest gain until none gains, from one start or many."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator

from bnlab.core import limits
from bnlab.core.arrays import Ints
from bnlab.core.compiling import inner, kernel
from bnlab.core.names import require_same_names, unknown
from bnlab.core.options import Count, takes
from bnlab.core.progress import Progress, tracked
from bnlab.graph import Graph, dag_matrix, from_matrix
from bnlab.graph.conversions import as_graph
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.scores.seam import TIE, Encoded, Scorer, stride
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


@takes(Problem)
def hill_climb(
    problem: Problem,
    *,
    seed: int,
    start: Start = "empty",
    reversal: bool = True,
) -> Graph:
    """One climb from `start`. It makes no random choice, so `seed` has no effect."""
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    dag, arcs = make_dag(knowledge), start_arcs(data, start, knowledge)
    climb(scorer, dag, make_moves(knowledge), arcs, reversal, stride(data))
    return from_matrix(data.names, dag.arcs.T)


def start_arcs(data: Encoded, start: str | Graph, knowledge: Knowledge) -> Ints:
    """The required arcs and then those of `start`, each as `parent * n + child`."""
    names, n = data.names, len(data.names)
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
    return np.flatnonzero(matrix)


def climb(scorer: Scorer, dag: Dag, moves: Moves, arcs: Ints, reversal: bool, steps: int) -> None:
    """Set `dag` to those of `arcs` that are legal in turn, and climb, so many `steps` at a time."""
    with Progress("hill_climb", "steps") as progress:
        is_new = True
        while not _climb(scorer, dag, moves, arcs, is_new, reversal, steps):
            is_new = False
            progress.advance(steps)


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
    restarts: Annotated[Count, Field(le=limits.RESTARTS)] = 10,
) -> Graph:
    """The first best of `restarts` climbs; the plain climb from `start` is not one of them.

    As in WEKA, each begins at `start` plus A attempts to add a uniformly random arc, with A
    uniform on 0 to n^2 - 1 and illegal attempts skipped.
    """
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    n = len(data.names)
    dag = make_dag(knowledge)
    moves, fixed = make_moves(knowledge, _SLOTS_PER_CHILD), start_arcs(data, start, knowledge)
    rng = np.random.default_rng(seed)
    best_score, steps = -np.inf, stride(data)
    for _ in tracked(range(restarts), "repeated_hill_climb", "climbs"):
        attempts = rng.integers(n * n, size=rng.integers(n * n))
        climb(scorer, dag, moves, np.concatenate([fixed, attempts]), reversal, steps)
        reached = math.fsum(moves.score.tolist())
        if reached > best_score + TIE:
            best_score, best = reached, from_matrix(data.names, dag.arcs.T)
    return best
