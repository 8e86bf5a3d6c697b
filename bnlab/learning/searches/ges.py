"""Greedy equivalence search (Chickering, 2002).

Where equivalent DAGs score differently, going to another member has a gain or a cost of its own. So
an operator is worth what it does to the whole DAG's score. That only rises, and so the search ends.
"""

from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, always_inlined, copy_into, inlined, inner, kernel
from bnlab.core.options import takes
from bnlab.core.progress import Progress
from bnlab.core.targets import group_targets
from bnlab.graph import Graph, from_matrix
from bnlab.graph.equivalence import with_forced_arcs
from bnlab.learning.scores.seam import TIE, Scorer, stride
from bnlab.learning.searches.classes import (
    APART,
    CHILD,
    DELETE,
    NONE,
    TURN,
    Clique,
    Flags,
    Marks,
    Member,
    around,
    classify,
    family,
    kind_of,
    make_clique,
    make_member,
    mark_below,
    next_clique,
    play,
    take_back,
)
from bnlab.learning.searches.problem import Neighbours, Problem, make_neighbours, row_of

_STALE = DELETE + 1  # in place of a kind: the child has to be weighed again


class Offers(NamedTuple):
    """Each child's best operator, as it was when last weighed."""

    kinds: Ints  # [child], as are the next four
    gains: Floats
    others: Ints
    scores: Floats  # in the present DAG
    tried: Floats  # in the DAG on trial
    clique: Flags  # that of the child which was weighed last
    is_final: Flags  # one flag: no move has been made since all the children went stale
    promised: Floats  # scratch: [other], the gain in the child's family alone
    spare: Floats  # scratch


def make_offers(n: int) -> Offers:
    """No offers yet."""
    kinds, others = np.zeros((2, n), dtype=np.int64)
    gains, scores, tried, *scratch = np.zeros((5, n))
    clique, is_final = np.zeros(n, dtype=bool), np.zeros(1, dtype=bool)
    return Offers(kinds, gains, others, scores, tried, clique, is_final, *scratch)


@kernel
def advance(s: Scorer, near: Neighbours, m: Member, c: Clique, o: Offers, steps: int) -> bool:
    """Go on for so many `steps`, each of which weighs a child. Return whether at the top.

    A distant move can close a path or open one. So the best offer is weighed again before it is
    taken, and when none is left all the children are.
    """
    weighed = -1
    while True:
        allow_interrupt()
        child = _best_child(o)
        if child < 0 and o.is_final[0]:
            return True
        if child >= 0 and child != weighed:
            if not steps:
                return False
            _weigh(s, near, m, c, o, child)
            weighed, steps = child, steps - 1
        else:
            if child >= 0:
                _take(m, c, o, child)
            _score_trial(s, near, m, c, o)
            o.is_final[0], weighed = child < 0, -1
            _keep(m, o)


@inlined
def _beats(kind: int, gain: float, best_kind: int, best_gain: float) -> bool:
    return gain > TIE and (kind > best_kind or (kind == best_kind and gain > best_gain + TIE))


@inner
def _best_child(o: Offers) -> int:
    """The first that is stale, or else the one with the best offer, or else -1."""
    best, kind, gain = -1, NONE, 0.0
    for child in range(len(o.kinds)):
        if o.kinds[child] == _STALE:
            return child
        if _beats(o.kinds[child], o.gains[child], kind, gain):
            best, kind, gain = child, o.kinds[child], o.gains[child]
    return best


@always_inlined
def _weigh(s: Scorer, near: Neighbours, m: Member, c: Clique, o: Offers, child: int) -> None:
    """Find the child's best operator, by a trial of each that promises to be."""
    o.kinds[child], o.gains[child], size, n_seen = NONE, 0.0, 0, 0
    for node in range(len(c.has)):
        c.has[node] = node == child
    while size >= 0:
        _score(s, near, child, c.parents[: family(m, c, child, False)], o.promised)
        mark_below(m, c, child)
        newcomer = _best_newcomer(m.marks[child], c.is_below, o.promised)
        for i in range(m.degrees[child] + (newcomer >= 0)):
            other = m.adjacent[child, i] if i < m.degrees[child] else newcomer
            kind, gain = kind_of(m, c, child, other), o.promised[other]
            if kind == TURN and gain > -np.inf:
                _score(s, near, other, c.parents[: family(m, c, other, False)], o.spare)
                gain += o.spare[child]
            if kind == NONE or not _beats(kind, gain, o.kinds[child], o.gains[child]):
                continue
            gain = _score_trial(s, near, m, c, o) if play(m, c, kind, child, other) else 0.0
            take_back(m, kind, child, other)
            if _beats(kind, gain, o.kinds[child], o.gains[child]):
                o.kinds[child], o.gains[child], o.others[child] = kind, gain, other
                copy_into(c.has, o.clique)
        n_seen += 1
        size = next_clique(m, c, child, size, n_seen)


@inner
def _best_newcomer(marks: Marks, is_below: Flags, gains: Floats) -> int:
    """The node whose insertion gains most and makes no cycle, or -1."""
    best, top = -1, 0.0
    for other in range(len(gains)):
        if gains[other] > top + TIE and marks[other] == APART and not is_below[other]:
            best, top = other, gains[other]
    return best


@always_inlined
def _take(m: Member, c: Clique, o: Offers, child: int) -> None:
    other = o.others[child]
    copy_into(o.clique, c.has)
    play(m, c, o.kinds[child], child, other)
    m.marks[child, other] = m.marks[other, child] = APART  # `classify` marks only what is there
    m.is_remarked[child] = m.is_remarked[other] = True


@always_inlined
def _keep(m: Member, o: Offers) -> None:
    """Keep the trial. A node that has changed goes stale, with those that could turn its arcs."""
    for node in range(len(o.kinds)):
        o.scores[node] = o.tried[node]
        m.is_remarked[node] |= m.is_edited[node] | o.is_final[0]
    classify(m)
    for node in range(len(o.kinds)):
        if m.is_remarked[node]:
            m.is_remarked[node], o.kinds[node] = False, _STALE
            for other in around(m, node):
                if m.marks[other, node] >= CHILD:
                    o.kinds[other] = _STALE


@always_inlined
def _score_trial(s: Scorer, near: Neighbours, m: Member, c: Clique, o: Offers) -> float:
    """What the trial gains. A DAG's sum is always the same number, so rounding cannot go round."""
    before = after = 0.0
    for node in range(len(o.scores)):
        o.tried[node] = o.scores[node]
        if m.is_edited[node]:
            o.tried[node] = _score(s, near, node, c.parents[: family(m, c, node, True)], o.spare)
        before, after = before + o.scores[node], after + o.tried[node]
    return after - before


@inner
def _score(s: Scorer, near: Neighbours, child: int, parents: Ints, gains: Floats) -> float:
    """A family's score. `gains[other]` is set to what adding or deleting that parent gains."""
    row = row_of(s, near, child, parents)
    score = row[s.blank]
    for other in range(len(gains)):
        gains[other] = row[other] - score
    return score


# Deleting and turning edges before inserting any is the order of XGES (Nazaret and Blei, 2024).

_SLOTS_PER_CHILD = 500
_ROWS_PER_STEP = 4  # roughly


@takes(Problem)
def ges(problem: Problem, *, seed: int) -> Graph:
    """An equivalence class, by deleting, turning and inserting edges while the score rises.

    It makes no random choice, so `seed` has no effect.
    """
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    n, steps = len(data.names), max(1, stride(data) // _ROWS_PER_STEP)
    near, member = make_neighbours(knowledge, _SLOTS_PER_CHILD), make_member(knowledge)
    clique, offers = make_clique(n), make_offers(n)
    with Progress("ges", "steps") as progress:
        while not advance(scorer, near, member, clique, offers, steps):
            progress.advance(steps)
    # With interventions the class is the one in which the edges that they direct cannot turn.
    if targets := problem.cases.targets:
        groups = group_targets(targets.interventions)
        member.unpinned[(groups[:, None] != groups) & member.arcs.T] = False
    pattern = member.marks >= CHILD
    if (is_barred := pattern & ~member.arcs.T & ~member.unpinned.T).any():
        pattern = with_forced_arcs(pattern & ~is_barred)
    return from_matrix(data.names, pattern)
