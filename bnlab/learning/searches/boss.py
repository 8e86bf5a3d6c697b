"""Best order score search (Andrews and others, 2023).

The first order, the parents kept from one order to the next, and the restarts are ideas of FLOP
(Wienöbst, Henckel and Weichwald, 2025).
"""

import functools
import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from bnlab.core import limits
from bnlab.core.arrays import Ints
from bnlab.core.options import Natural, takes
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.graph.orders import nearest_order
from bnlab.learning.scores.seam import TIE, stride
from bnlab.learning.searches.neighbours import make_neighbours
from bnlab.learning.searches.placing import NOW, PARENT, Ordering, improve, make_ordering
from bnlab.learning.searches.problem import Problem

_SLOTS_PER_CHILD = 500
_ROWS_PER_MOVE = 100  # roughly
_RESTART_WORK = 400_000_000  # values looked at, which take a second or so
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
    o, steps = make_ordering(knowledge), max(1, stride(data) // _ROWS_PER_MOVE)
    change = functools.partial(improve, scorer, make_neighbours(knowledge, _SLOTS_PER_CHILD), o)
    _first_order(o, change, problem.cases.order()[rng.permutation(n)])
    best_score = _search(o, change, steps)
    order, marks = o.order.copy(), o.marks[NOW].copy()
    if restarts is None:  # small tables need few, and large ones would take long
        restarts = min(n * n // 4, _RESTART_WORK // (n * n * (data.effort + 100)))
    for _ in tracked(range(restarts), "boss", "restarts"):
        swapped = order.copy()
        for pair in rng.integers(n, size=(math.ceil(math.log(n)), 2)):
            swapped[pair] = swapped[pair[::-1]]
        o.order[:], o.marks[NOW] = nearest_order(knowledge.before, swapped), marks
        o.ranks[o.order] = 2 * np.arange(n)
        change(o.order, False)
        if (reached := _search(o, change, steps)) > best_score - TIE:
            best_score, order, marks = max(reached, best_score), o.order.copy(), o.marks[NOW].copy()
    return from_matrix(data.names, marks.T == PARENT)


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


def _search(o: Ordering, change: Improve, steps: int) -> float:
    """Pass through the variables, so many `steps` at a time, and return the score reached."""
    best, n_idle = math.fsum(o.scores[NOW]), 0
    while n_idle < _IDLE_PASSES:
        movers = o.order.copy()
        for first in tracked(range(0, len(movers), steps), "boss: one pass", "steps"):
            change(movers[first : first + steps], True)
        total = math.fsum(o.scores[NOW])
        best, n_idle = (total, 0) if total > best + TIE else (best, n_idle + 1)
    return total
