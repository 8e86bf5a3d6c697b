"""Orders of the variables, each with parents from its predecessors, and the move between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import allow_interrupt, inlined, inner, kernel
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.scores.seam import TIE, Scorer
from bnlab.learning.searches.neighbours import Neighbours, row_of, toggle_parent

Marks = NDArray[np.uint8]
WANTED, PARENT = 1, 2  # a variable that would be a gain if it came earlier; and one that does
NOW, TRIED = 0, 1


class Ordering(NamedTuple):
    """An order and its DAG. A family changes only when one of its marked variables passes it."""

    order: Ints
    ranks: Ints  # [variable]: twice its place, which leaves room to try one between two others
    marks: Marks  # [NOW or TRIED, child, other]
    scores: Floats  # [NOW or TRIED, child]
    is_unsure: NDArray[np.bool_]  # [variable]: some other place may suit it better
    before: Matrix
    best_marks: Marks  # scratch
    parents: Ints  # scratch
    tune: Floats


def make_ordering(knowledge: Knowledge, order: Ints, tune) -> Ordering:
    """An order whose variables have only their required parents, until they are fitted."""
    n = len(order)
    marks = np.zeros((2, n, n), dtype=np.uint8)
    marks[NOW] = PARENT * knowledge.required.T
    return Ordering(
        order,
        2 * np.argsort(order),
        marks,
        np.zeros((2, n)),
        np.ones(n, dtype=bool),
        knowledge.before,
        np.empty(n, dtype=np.uint8),
        np.empty((2, n + 1), dtype=np.int64),
        tune,
    )


@kernel
def improve(s: Scorer, near: Neighbours, o: Ordering, variables: Ints, are_moving: bool) -> None:
    """Move each of `variables` to its best place or, if not `are_moving`, fit it where it is."""
    for variable in variables:
        allow_interrupt()
        if not are_moving:
            o.scores[NOW, variable] = _fit(s, near, o, variable, o.marks[NOW, variable])
        elif o.is_unsure[variable]:
            _place(s, near, o, variable)


@inlined
def _place(s: Scorer, near: Neighbours, o: Ordering, mover: int) -> None:
    """Try `mover` past one variable after another, each way. Only those two can change."""
    n, now = len(o.order), o.ranks[mover] // 2
    best_gain, best_place, best_score = TIE, now, 0.0
    for step in (-1, 1):
        _copy(o.marks[NOW, mover], o.marks[TRIED, mover])
        score, others_gain = o.scores[NOW, mover], 0.0
        extra = 0
        for place in range(now + step, n if step > 0 else -1, step):
            other = o.order[place]
            if o.before[mover, other] if step > 0 else o.before[other, mover]:
                break
            o.ranks[mover] = 2 * place + step
            is_changed = False
            if o.marks[NOW, other, mover]:
                _copy(o.marks[NOW, other], o.marks[TRIED, other])
                o.scores[TRIED, other] = _fit(s, near, o, other, o.marks[TRIED, other])
                others_gain += o.scores[TRIED, other] - o.scores[NOW, other]
                extra += _count(o.marks[TRIED, other]) - _count(o.marks[NOW, other])
            if o.marks[TRIED, mover, other]:
                extra -= _count(o.marks[TRIED, mover])
                score = _fit(s, near, o, mover, o.marks[TRIED, mover])
                extra += _count(o.marks[TRIED, mover])
            gain = others_gain + (score - o.scores[NOW, mover])
            if gain > best_gain + TIE:
                best_gain, best_place, best_score = gain, place, score
                _copy(o.marks[TRIED, mover], o.best_marks)
            if extra > o.tune[0] and gain < 0:
                break
    step = 1 if best_place > now else -1
    for place in range(now, best_place, step):
        other = o.order[place] = o.order[place + step]
        o.ranks[other] = 2 * place
        if o.marks[NOW, other, mover]:
            _adopt(o, other, o.marks[TRIED, other], o.scores[TRIED, other])
    o.order[best_place], o.ranks[mover] = mover, 2 * best_place
    if best_place != now:
        _adopt(o, mover, o.best_marks, best_score)
    o.is_unsure[mover] = False


@inlined
def _count(marks):
    t = 0
    for m in marks:
        t += m >> 1
    return t


@inlined
def _adopt(o: Ordering, child: int, marks: Marks, score: float) -> None:
    old = o.marks[NOW, child]
    if score != o.scores[NOW, child]:
        for other in range(len(marks)):
            o.is_unsure[other] |= (old[other] | marks[other]) >= PARENT
        o.is_unsure[child] = True
    _copy(marks, old)
    o.scores[NOW, child] = score


@inner
def _fit(s: Scorer, near: Neighbours, o: Ordering, child: int, marks: Marks) -> float:
    """Improve the parents in `marks` that precede `child` by single changes. Return their score.

    A change is an addition or a deletion or, for a child at `max_parents`, an exchange.
    """
    parents, fewer, ranks, rank, k = o.parents[0], o.parents[1], o.ranks, o.ranks[child], 0
    for other in range(len(marks)):
        if marks[other] == PARENT and ranks[other] < rank:
            parents[k] = other
            k += 1
    score = -np.inf
    while True:
        last, top, chosen, dropped = score, 0.0, -1, -1
        for other in range(len(marks)):
            marks[other] = 0
        for gone in range(-1, k if k == near.max_parents else 0):
            if gone >= 0 and (chosen >= 0 > dropped or near.required[child, parents[gone]]):
                continue
            for i in range(k - (gone >= 0)):
                fewer[i] = parents[i + (i >= gone >= 0)]
            row = row_of(s, near, child, fewer[: k - (gone >= 0)])
            if gone < 0:
                score = row[s.blank]
                top = score + TIE
            enough = score + TIE
            for other in range(len(marks)):
                if row[other] > enough:
                    marks[other] = WANTED
                    if row[other] > top and ranks[other] < rank:
                        top, chosen, dropped = row[other], other, gone
        if chosen < 0 or score <= last:  # the gain that was promised can be mere rounding
            break
        if dropped >= 0:
            k = toggle_parent(parents, k, parents[dropped])
        k = toggle_parent(parents, k, chosen)
    for parent in parents[:k]:
        marks[parent] = PARENT
    return score


@inlined
def _copy(source: Marks, target: Marks) -> None:
    for i in range(len(source)):
        target[i] = source[i]
