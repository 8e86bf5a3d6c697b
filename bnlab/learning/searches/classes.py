"""An equivalence class as one of its DAGs, and the operators that lead to its neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.compiling import always_inlined, inlined, inner
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.searches.problem import toggle_parent

Flags = NDArray[np.bool_]
Marks = NDArray[np.uint8]
APART, PARENT, CHILD, LOOSE = range(4)  # what another node is to a node; a loose edge is undirected
_GONE, _WAITING, _STUCK = range(3)


class Member(NamedTuple):
    """A DAG and its class. `arcs` can be edited on trial, until `classify` or `restore`."""

    arcs: Matrix  # [child, parent], as are the next two
    allowed: Matrix
    unpinned: Matrix  # those allowed that the trial has not ruled out
    adjacent: Ints  # [node, :degrees[node]], ascending
    degrees: Ints
    marks: Marks  # [node, other]: the CPDAG
    order: Ints  # topological
    places: Ints  # [node]: in `order`
    roots: Ints  # [node]: the first of the nodes that loose edges connect it with
    is_edited: Flags  # [node]: the trial has changed its parents
    is_remarked: Flags  # [node]: `classify` has changed its marks
    stack: Ints  # scratch
    states: Ints  # scratch


def make_member(knowledge: Knowledge) -> Member:
    """The DAG of the required arcs, yet to be classified."""
    n, required = len(knowledge.allowed), knowledge.required
    allowed, joined = (knowledge.allowed.T & ~required).copy(), required | required.T
    adjacent = np.empty((n, n), dtype=np.int64)
    for node in np.flatnonzero(joined.any(axis=1)):
        adjacent[node] = np.argsort(~joined[node], kind="stable")
    order, places, roots, stack, states = np.zeros((5, n), dtype=np.int64)
    return Member(
        required.T.copy(),
        allowed,
        allowed.copy(),
        adjacent,
        joined.sum(axis=1, dtype=np.int64),
        np.zeros((n, n), dtype=np.uint8),
        order,
        places,
        roots,
        np.ones(n, dtype=bool),
        np.zeros(n, dtype=bool),
        stack,
        states,
    )


@always_inlined
def around(m: Member, node: int) -> Ints:
    """The nodes that are adjacent to `node`."""
    return m.adjacent[node, : m.degrees[node]]


@inner
def toggle_edge(m: Member, parent: int, child: int) -> None:
    """Delete the edge between two nodes or, if there is none, add this arc."""
    degree = toggle_parent(m.adjacent[child], m.degrees[child], parent)
    m.arcs[child, parent], m.arcs[parent, child] = degree > m.degrees[child], False
    m.degrees[child], m.is_edited[child] = degree, True
    m.degrees[parent] = toggle_parent(m.adjacent[parent], m.degrees[parent], child)


@inlined
def turn(m: Member, parent: int, child: int) -> None:
    """Point an edge this way."""
    if not m.arcs[child, parent]:
        m.arcs[child, parent], m.arcs[parent, child] = True, False
        m.is_edited[child] = m.is_edited[parent] = True


@inner
def restore(m: Member) -> None:
    """Point every edge as it was before the trial."""
    for node in range(len(m.order)):
        if m.is_edited[node]:
            m.is_edited[node] = False
            for other in around(m, node):
                m.arcs[node, other] = m.places[other] < m.places[node]


@inner
def classify(m: Member) -> None:
    """Keep the DAG as it now is, and mark its class, as `equivalence.cpdag` does."""
    _sort(m)
    for child in m.order:
        last = -1
        for other in around(m, child):
            if m.arcs[child, other] and (last < 0 or m.places[other] > m.places[last]):
                last = other
        m.roots[child], m.is_edited[child] = child, False
        if last < 0:
            continue
        is_compelled = False
        for other in around(m, child):  # last -> child <- other
            is_compelled |= m.arcs[child, other] and other != last and not m.arcs[last, other]
        for other in around(m, last):  # other -> last -> child
            is_parent = m.arcs[last, other] and m.marks[last, other] == PARENT
            is_compelled |= is_parent and not m.arcs[child, other]
        if not is_compelled:
            m.roots[child] = m.roots[last]
        for other in around(m, child):
            if m.arcs[child, other]:
                is_fixed = is_compelled or (other != last and m.marks[last, other] == PARENT)
                mark, reverse = (PARENT, CHILD) if is_fixed else (LOOSE, LOOSE)
                if m.marks[child, other] != mark:
                    m.marks[child, other], m.marks[other, child] = mark, reverse
                    m.is_remarked[child] = m.is_remarked[other] = True


@inlined
def _sort(m: Member) -> None:
    n_waiting, n_placed = m.states, 0
    for node in range(len(m.order)):
        n_waiting[node] = 0
        for other in around(m, node):
            n_waiting[node] += m.arcs[node, other]
        if not n_waiting[node]:
            m.order[n_placed], n_placed = node, n_placed + 1
    for place in range(len(m.order)):
        node = m.order[place]
        m.places[node] = place
        for other in around(m, node):
            if not m.arcs[node, other]:
                n_waiting[other] -= 1
                if not n_waiting[other]:
                    m.order[n_placed], n_placed = other, n_placed + 1


@inner
def orient(m: Member, root: int) -> bool:
    """Point the loose edges of one root only in `unpinned` ways, if some member does so.

    A node can come last if its neighbours that are left are all adjacent (Dor and Tarsi, 1992).
    The latest in the present order is tried first, so that few edges turn.
    """
    n_stacked = 0
    for node in m.order:
        if m.roots[node] == root:
            m.stack[n_stacked], m.states[node], n_stacked = node, _WAITING, n_stacked + 1
    n_left = n_stacked
    while n_stacked:
        n_stacked -= 1
        node = m.stack[n_stacked]
        m.states[node] = _GONE if _can_be_last(m, node) else _STUCK
        if m.states[node] == _GONE:
            n_left -= 1
            for other in around(m, node):
                if _is_left(m, node, other):
                    turn(m, other, node)
                    if m.states[other] == _STUCK:
                        m.stack[n_stacked], m.states[other] = other, _WAITING
                        n_stacked += 1
    return n_left == 0


@inlined
def _is_left(m: Member, node: int, other: int) -> bool:
    return m.marks[node, other] == LOOSE and m.states[other] != _GONE


@inlined
def _can_be_last(m: Member, node: int) -> bool:
    others = around(m, node)
    for i, other in enumerate(others):
        if _is_left(m, node, other):
            if not m.unpinned[node, other]:
                return False
            for third in others[:i]:
                if _is_left(m, node, third) and m.marks[other, third] == APART:
                    return False
    return True


# The moves from a class to its neighbours: Insert, Delete and Turn.
#
# In the members of a class, a node's parents are those that the CPDAG gives it, and any clique of
# its loose neighbours. So every operator is a child, such a clique and one other node: go to a
# member in which the child has those parents, and there add, delete or turn the arc from the other
# node. These are the operators of Chickering (2002) and of Hauser and Bühlmann (2012).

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
