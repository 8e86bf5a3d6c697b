"""The moves from a class to its neighbours: Insert, Delete and Turn.

In the members of a class, a node's parents are those that the CPDAG gives it, and any clique of its
loose neighbours. So every operator is a child, such a clique and one other node: go to a member in
which the child has those parents, and there add, delete or turn the arc from the other node. These
are the operators of Chickering (2002) and of Hauser and Bühlmann (2012).
"""

from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Ints
from bnlab.core.compiling import inlined, inner
from bnlab.learning.searches.ges.members import (
    APART,
    CHILD,
    LOOSE,
    PARENT,
    Flags,
    Member,
    around,
    orient,
    restore,
    toggle_edge,
    turn,
)

NONE, INSERT, TURN, DELETE = range(4)  # a later kind is taken first
# Nodes that are all adjacent have twice the cliques for each one more, so that a search among
# twenty would never end. This many, beside the single nodes, are all those of eight.
_MOST_CLIQUES = 256


class Clique(NamedTuple):
    """The loose neighbours that a child takes as parents."""

    has: Flags  # [node]; the child too, which is a parent of any node whose edge it would turn
    picks: Ints  # their positions among the child's adjacent nodes, ascending
    is_below: Flags  # [node]: a descendant of the child, once it has these parents
    parents: Ints  # scratch


def make_clique(n: int) -> Clique:
    """Room for a clique among `n` nodes."""
    has, is_below = np.zeros((2, n), dtype=bool)
    picks, parents = np.empty((2, n), dtype=np.int64)
    return Clique(has, picks, is_below, parents)


@inner
def next_clique(m: Member, c: Clique, child: int, size: int, n_seen: int) -> int:
    """Go on from a clique of `size` to the next, and return its size, or -1 after the last.

    The first is empty. Where there are too many, the last is the one in the present member.
    """
    others, n_more = around(m, child), _MOST_CLIQUES + m.degrees[child] - n_seen
    if n_more <= 0:
        for other in others:
            c.has[other] = m.marks[child, other] == LOOSE and m.arcs[child, other]
        return 0 if n_more == 0 else -1
    start = c.picks[size - 1] + 1 if size else 0
    while True:
        for i in range(start, len(others)):
            fits = m.marks[child, others[i]] == LOOSE and m.allowed[child, others[i]]
            for pick in c.picks[:size]:
                fits = fits and m.marks[others[pick], others[i]] != APART
            if fits:
                c.picks[size], c.has[others[i]] = i, True
                return size + 1
        if not size:
            return -1
        size -= 1
        c.has[others[c.picks[size]]], start = False, c.picks[size] + 1


@inlined
def is_parent(m: Member, c: Clique, node: int, other: int) -> bool:
    """Whether `other` is a parent of the child, or of the node whose edge it would turn."""
    return m.marks[node, other] == PARENT or (m.marks[node, other] == LOOSE and c.has[other])


@inner
def family(m: Member, c: Clique, node: int, is_on_trial: bool) -> int:
    """List in `c.parents` those that the clique, or else the trial, gives `node`. Count them."""
    k = 0
    for other in around(m, node):
        c.parents[k] = other
        k += m.arcs[node, other] if is_on_trial else is_parent(m, c, node, other)
    return k


@inner
def mark_below(m: Member, c: Clique, child: int) -> None:
    """Follow arcs and loose edges from the child, but not through the clique."""
    for node in range(len(c.has)):
        c.is_below[node] = c.has[node]
    m.stack[0], n_stacked = child, 1
    while n_stacked:
        n_stacked -= 1
        node = m.stack[n_stacked]
        for other in around(m, node):
            is_new = (m.marks[node, other] >= CHILD) & (not c.is_below[other])
            m.stack[n_stacked], n_stacked = other, n_stacked + is_new
            c.is_below[other] |= is_new


@inner
def kind_of(m: Member, c: Clique, child: int, other: int) -> int:
    """The operator on a neighbour of the child's, or on a node that is not below it."""
    if m.marks[child, other] == APART:
        return INSERT
    if is_parent(m, c, child, other):
        return DELETE
    for third in around(m, other):
        if m.marks[other, third] == PARENT and c.is_below[third] and not c.has[third]:
            return NONE
    return TURN


@inner
def play(m: Member, c: Clique, kind: int, child: int, other: int) -> bool:
    """Make a move on trial. Return False if no allowed member has the parents that it needs."""
    ends, is_possible = (child, other if kind == TURN else child), True
    for end in ends:
        for third in around(m, end):
            if m.marks[end, third] == LOOSE:
                m.unpinned[(third, end) if c.has[third] else (end, third)] = False
    for end in ends:
        is_met = True
        for third in around(m, end):
            is_met &= m.arcs[end, third] == is_parent(m, c, end, third)
        is_possible = is_possible and (is_met or orient(m, m.roots[end]))
    for end in ends:
        for third in around(m, end):
            m.unpinned[end, third] = m.allowed[end, third]
            m.unpinned[third, end] = m.allowed[third, end]
    if kind == TURN:
        turn(m, other, child)
    else:
        toggle_edge(m, other, child)
    return is_possible


@inner
def take_back(m: Member, kind: int, child: int, other: int) -> None:
    """Undo `play`, whatever it returned."""
    if kind != TURN:
        toggle_edge(m, other, child)
        m.is_edited[other] = True
    restore(m)
