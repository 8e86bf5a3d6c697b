"""Hill climbing: take the legal move of greatest gain until none gains."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import PlainValidator

from bnlab.compiled import inlined, inner, kernel
from bnlab.graph import Graph, as_graph, dag_matrix, from_matrix, require_same_names
from bnlab.learning.counting import Encoded, Ints, encode
from bnlab.learning.dag import (
    Dag,
    can_add,
    can_reverse,
    clear,
    make_dag,
    reaches,
    toggle,
)
from bnlab.learning.knowledge import Arcs, Knowledge, Tiers, compile_knowledge
from bnlab.learning.scorer import (
    CONFIGURATIONS,
    TIE,
    Scorer,
    configurations,
    make_scorer,
    score_extras,
    score_family,
)
from bnlab.learning.scores import Score
from bnlab.options import Natural, Positive, unknown

Floats = NDArray[np.float64]
TOGGLE, REVERSE, STOP = range(3)


def _check_start(start: Any) -> str | Graph:
    if not isinstance(start, str):
        return as_graph(start)
    if start not in ("empty", "naive_bayes"):
        raise unknown("start", start, ["empty", "naive_bayes"])
    return start


Start = Annotated[Any, PlainValidator(_check_start)]


class Moves(NamedTuple):
    """What each move would score. After a move only the changed child's row is scored again."""

    score: Floats  # [child]
    toggled: Floats  # [child, other]: with that arc added or deleted; -inf where that is barred
    best_deletion: Floats  # [child], a gain
    best_addition: Floats  # [child], a gain, cycles or not
    legal_bound: Floats  # [child]: no legal addition gains more
    nodes: Ints  # scratch


def hill_climb(
    data: pd.DataFrame | Encoded,
    *,
    seed: int,
    score: Score = "bdeu",
    equivalent_sample_size: Positive = 1.0,
    max_parents: Natural | None = 3,
    start: Start = "empty",
    reversal: bool = True,
    required: Arcs = None,
    forbidden: Arcs = None,
    tiers: Tiers = None,
) -> Graph:
    """One climb from `start`. It makes no random choice, so `seed` has no effect."""
    data = encode(data)
    scorer = make_scorer(data, score, equivalent_sample_size)
    knowledge = compile_knowledge(data, max_parents, required, forbidden, tiers)
    dag = make_dag(knowledge)
    climb(scorer, dag, make_moves(dag), start_arcs(data, start, knowledge), reversal)
    return from_matrix(data.names, dag.arcs.T)


def make_moves(dag: Dag) -> Moves:
    """Room for the moves on `dag`."""
    n = len(dag.order)
    score, deletion, addition, bound = np.empty((4, n))
    return Moves(score, np.empty((n, n)), deletion, addition, bound, np.empty(n, dtype=np.int64))


def start_arcs(data: Encoded, start: str | Graph, knowledge: Knowledge) -> Ints:
    """The required arcs and then those of `start`, each as `parent * n + child`."""
    names, n = data.names, len(data.names)
    if not isinstance(start, Graph):
        star = (n - 1) * n + np.arange(n - 1 if start == "naive_bayes" else 0, dtype=np.int64)
        return np.concatenate([np.flatnonzero(knowledge.required), star])
    require_same_names(names, start.nodes, ("the data", "the start graph"))
    matrix = dag_matrix(start, "the start graph", names) | knowledge.required
    dag_matrix(from_matrix(names, matrix), "the start graph, with the required arcs,")
    for a, b in np.argwhere(matrix & knowledge.forbidden):
        raise ValueError(f"the start graph has the forbidden arc {names[a]!r} -> {names[b]!r}")
    for child in np.flatnonzero(matrix.sum(axis=0) > knowledge.max_parents):
        raise ValueError(
            f"the start graph gives {names[child]!r} more parents than "
            f"max_parents={knowledge.max_parents}"
        )
    return np.flatnonzero(matrix)


@kernel
def climb(s: Scorer, d: Dag, m: Moves, arcs: Ints, reversal: bool) -> None:
    """Set `d` to those of `arcs` that are legal in turn, and climb to the top."""
    n = len(d.order)
    clear(d)
    for arc in arcs:
        parent, child = divmod(arc, n)
        if can_add(d, parent, child):
            q = (
                configurations(s, d.parents[child, : d.n_parents[child]])
                * s.counter.n_states[parent]
            )
            if q <= CONFIGURATIONS:
                toggle(d, parent, child)
    for child in range(n):
        m.score[child] = score_family(s, child, d.parents[child, : d.n_parents[child]])
        _rescore(s, d, m, child)
    while True:
        kind, parent, child = _choose(d, m, reversal)
        if kind == STOP:
            return
        move(s, d, m, parent, child)
        if kind == REVERSE:
            move(s, d, m, child, parent)


@inner
def move(s: Scorer, d: Dag, m: Moves, parent: int, child: int) -> None:
    """Toggle an arc, and bring the moves up to date."""
    if d.arcs[child, parent]:  # a deletion can unblock additions at the nodes above it
        for node in range(len(d.order)):
            if reaches(d, node, parent):
                m.legal_bound[node] = m.best_addition[node]
    m.score[child] = m.toggled[child, parent]
    toggle(d, parent, child)
    _rescore(s, d, m, child)


@inner
def _rescore(s: Scorer, d: Dag, m: Moves, child: int) -> None:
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
