"""Best order score search (Andrews and others, 2023)."""

import functools
import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import allow_interrupt, copy_into, inlined, inner, kernel
from bnlab.core.options import Natural, takes
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.graph.paths import nearest_order
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.scores.seam import TIE, Scorer, stride
from bnlab.learning.searches.problem import (
    Neighbours,
    Problem,
    make_neighbours,
    row_of,
    toggle_parent,
)

Marks = NDArray[np.uint8]
WANTED, PARENT = 1, 2  # a variable that would be a gain if it came earlier; and one that does
NOW, TRIED = 0, 1
# A variable that passes its causes or effects makes arcs that stand in for the true ones. Those
# families are the slowest to fit, and past so many the move hardly ever comes to gain.
_MOST_STAND_INS = 6
_SLOW = 500_000  # the effort of a family, past which half as many are tried


class Ordering(NamedTuple):
    """An order and its DAG. A family changes only when one of its marked variables passes it."""

    order: Ints
    ranks: Ints  # [variable]: twice its place, which leaves room to try one between two others
    marks: Marks  # [NOW or TRIED, child, other]
    scores: Floats  # [NOW or TRIED, child]
    before: Matrix
    best_marks: Marks  # scratch
    parents: Ints  # scratch
    most_stand_ins: int


def make_ordering(knowledge: Knowledge, effort: int = 0) -> Ordering:
    """Variables that have no place yet, and only their required parents."""
    n = len(knowledge.before)
    marks = np.zeros((2, n, n), dtype=np.uint8)
    marks[NOW] = PARENT * knowledge.required.T
    scratch = np.empty(n, dtype=np.uint8), np.empty((2, n + 1), dtype=np.int64)
    most = _MOST_STAND_INS // 2 if effort > _SLOW else _MOST_STAND_INS
    return Ordering(
        np.arange(n), np.full(n, 2 * n), marks, np.zeros((2, n)), knowledge.before, *scratch, most
    )


@kernel
def improve(s: Scorer, near: Neighbours, o: Ordering, variables: Ints, are_moving: bool) -> None:
    """Move each of `variables` to its best place or, if not `are_moving`, fit it where it is."""
    for variable in variables:
        allow_interrupt()
        if not are_moving:
            o.scores[NOW, variable] = _fit(s, near, o, variable, o.marks[NOW, variable])[0]
        else:
            _place(s, near, o, variable)


@inlined
def _place(s: Scorer, near: Neighbours, o: Ordering, mover: int) -> None:
    """Try `mover` past one variable after another, each way. Only those two can change.

    Of places that tie it takes the farthest, so that the search wanders among equivalent orders.
    """
    n, now = len(o.order), o.ranks[mover] // 2
    best_gain, best_place, best_score = 0.0, now, 0.0
    for step in (-1, 1):
        own = o.marks[TRIED, mover]
        copy_into(o.marks[NOW, mover], own)
        score, others_gain, n_more = o.scores[NOW, mover], 0.0, 0
        for place in range(now + step, n if step > 0 else -1, step):
            other = o.order[place]
            if o.before[mover, other] if step > 0 else o.before[other, mover]:
                break
            o.ranks[mover] = 2 * place + step
            if o.marks[NOW, other, mover]:
                copy_into(o.marks[NOW, other], o.marks[TRIED, other])
                o.scores[TRIED, other], more = _fit(s, near, o, other, o.marks[TRIED, other])
                others_gain += o.scores[TRIED, other] - o.scores[NOW, other]
                n_more += more
            if own[other]:
                score, more = _fit(s, near, o, mover, own)
                n_more += more
            gain = others_gain + (score - o.scores[NOW, mover])
            is_farther = abs(place - now) > abs(best_place - now)
            if gain > best_gain + (-TIE if is_farther else TIE):
                best_gain, best_place, best_score = max(gain, best_gain), place, score
                copy_into(own, o.best_marks)
            elif gain < 0 and n_more > o.most_stand_ins:
                break
    step = 1 if best_place > now else -1
    for place in range(now, best_place, step):
        other = o.order[place] = o.order[place + step]
        o.ranks[other] = 2 * place
        if o.marks[NOW, other, mover]:
            copy_into(o.marks[TRIED, other], o.marks[NOW, other])
            o.scores[NOW, other] = o.scores[TRIED, other]
    o.order[best_place], o.ranks[mover] = mover, 2 * best_place
    if best_place != now:
        copy_into(o.best_marks, o.marks[NOW, mover])
        o.scores[NOW, mover] = best_score


@inner
def _fit(s: Scorer, near: Neighbours, o: Ordering, child: int, marks: Marks) -> tuple[float, int]:
    """Improve by single changes those parents in `marks` that precede `child`, or are required.

    A change is an addition or a deletion or, for a child at `max_parents`, an exchange. Return the
    score, and by how many the parents have grown.
    """
    parents, kept, ranks, rank = o.parents[0], o.parents[1], o.ranks, o.ranks[child]
    k, n_before = 0, 0
    for other in range(len(marks)):
        if marks[other] == PARENT:
            parents[k] = other
            k, n_before = k + (ranks[other] < rank or near.required[child, other]), n_before + 1
    score, changed = -np.inf, (-1, -1)
    while True:
        last, top, toggled, dropped = score, 0.0, -1, -1
        for other in range(len(marks)):
            marks[other] = 0
        for gone in range(-1, k if k == near.max_parents else 0):  # none, and then each in turn
            if gone >= 0 and near.required[child, parents[gone]]:
                continue
            for i in range(k - (gone >= 0)):
                kept[i] = parents[i + (0 <= gone <= i)]
            row = row_of(s, near, child, kept[: k - (gone >= 0)])
            if gone < 0:
                score = row[s.blank]
                top = score
            for other in range(len(marks)):
                if row[other] > score + TIE:
                    marks[other] = WANTED
                    # Of changes that tie, that of the earliest variable in the order wins.
                    is_earlier = toggled >= 0 and ranks[other] < ranks[toggled]
                    if row[other] > top + (-TIE if is_earlier else TIE) and ranks[other] < rank:
                        top, toggled, dropped = row[other], other, gone
        is_undone = score <= last  # a gain that was promised can prove a poor estimate, or rounding
        if not is_undone:
            changed = parents[dropped] if dropped >= 0 else -1, toggled
        for other in (changed[1], changed[0]) if is_undone else changed:  # the deletion first
            if other >= 0:
                k = toggle_parent(parents, k, other)
        if is_undone or toggled < 0:
            score = max(score, last)
            break
    for parent in parents[:k]:
        marks[parent] = PARENT
    return score, k - n_before


# The first order, the parents kept from one order to the next, and the restarts are ideas of FLOP
# (Wienöbst, Henckel and Weichwald, 2025).

_SLOTS_PER_CHILD = 500
_ROWS_PER_MOVE = 100  # roughly
_RESTART_WORK = 600_000_000  # values looked at, which take a second or so
_WIDE = 75  # variables, past which a few swaps mend too little of an order to be worth as much work
_IDLE_PASSES = 2  # a pass that gains nothing can still have led to an order from which one does

Improve = Callable[[Ints, bool], None]


@takes(Problem)
def boss(
    problem: Problem,
    *,
    seed: int,
    restarts: Annotated[Natural, Field(le=limits.RESTARTS)] | None = None,
) -> Graph:
    """Move each variable to its best place in an order until none gains, and return its DAG.

    Each restart swaps about ln(n) random pairs in the best order so far, and searches from there.
    No choice goes by the position of a column.
    """
    data, scorer, knowledge = problem.data, problem.scorer(estimates=True), problem.knowledge
    n, rng = len(data.names), np.random.default_rng(seed)
    o, steps = make_ordering(knowledge, data.effort), max(1, stride(data) // _ROWS_PER_MOVE)
    change = functools.partial(improve, scorer, make_neighbours(knowledge, _SLOTS_PER_CHILD), o)
    _first_order(o, change, problem.cases.order()[rng.permutation(n)])
    best_score = _search(o, change, steps, rng)
    order, marks = o.order.copy(), o.marks[NOW].copy()
    if restarts is None:
        effort = data.effort_on((marks == PARENT).sum(axis=1))
        n_children = int(knowledge.allowed.any(axis=0).sum())  # a series' past has no parents
        restarts = min(n_children**2 // 4, _affordable_restarts(n, effort)) // problem.cases.n_alike
    for _ in tracked(range(restarts), "boss", "restarts"):
        swapped = order.copy()
        for pair in rng.integers(n, size=(math.ceil(math.log(n)), 2)):
            swapped[pair] = swapped[pair[::-1]]
        o.order[:], o.marks[NOW] = nearest_order(knowledge.before, swapped), marks
        o.ranks[o.order] = 2 * np.arange(n)
        change(o.order, False)
        if (reached := _search(o, change, steps, rng)) > best_score - TIE:
            best_score, order, marks = max(reached, best_score), o.order.copy(), o.marks[NOW].copy()
    return from_matrix(data.names, marks.T == PARENT)


def _affordable_restarts(n: int, effort: float) -> int:
    """So many as take about a second."""
    work = _RESTART_WORK * min(1, (_WIDE / n) ** 2)
    return int(work / (n * n * (effort + 100)))


def _first_order(o: Ordering, change: Improve, left: Ints) -> None:
    """Take next the variable that those placed explain best, or of equals the first in `left`.

    In a random order, the parts of a long chain would point different ways, and stay so.
    """
    waiting = o.before.sum(axis=0)
    change(left, False)
    alone = o.scores[NOW].copy()
    for place in tracked(range(len(left)), "boss: a first order", "variables"):
        gains = np.where(waiting, -np.inf, o.scores[NOW] - alone)[left]
        new = left[np.argmax(gains >= gains.max() - TIE)]
        o.order[place], o.ranks[new], left = new, 2 * place, left[left != new]
        waiting -= o.before[new]
        change(left[o.marks[NOW, left, new] > 0], False)


def _search(o: Ordering, change: Improve, steps: int, rng: np.random.Generator) -> float:
    """Pass through the variables, so many `steps` at a time, and return the score reached.

    They move in a random order. In their own, the moves among tied places can repeat in a cycle
    that never reaches a collider.
    """
    best, n_idle = math.fsum(o.scores[NOW]), 0
    while n_idle < _IDLE_PASSES:
        movers = rng.permutation(o.order)
        for first in tracked(range(0, len(movers), steps), "boss: one pass", "steps"):
            change(movers[first : first + steps], True)
        total = math.fsum(o.scores[NOW])
        best, n_idle = (total, 0) if total > best + TIE else (best, n_idle + 1)
    return total
