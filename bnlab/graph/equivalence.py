"""Equivalence classes (CPDAGs), on `matrix[parent, child]` with both cells set for undirected."""

from collections.abc import Iterable, Sequence

import numpy as np

from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL, Ends, Matrix, ends_of, matrix_of
from bnlab.graph.paths import add_arcs, ancestry, any_apart, as_bits, as_matrix, members, reachable


class _Pattern:
    """Each node's sets of neighbours."""

    def __init__(self, near: Matrix) -> None:
        self.near, self.loose = as_bits(near), as_bits(near)
        self.parents, self.children = [0] * len(near), [0] * len(near)

    def leads(self, start: int, ends: int) -> bool:
        """Whether arcs lead from a node to any of some others."""
        return bool(reachable(self.children[start], self.children, until=ends) & ends)

    def remove(self, a: int, b: int) -> None:
        """Delete a loose edge."""
        self.loose[a] &= ~(1 << b)
        self.loose[b] &= ~(1 << a)

    def settle(self, parent: int, child: int) -> None:
        """Make a loose edge an arc."""
        self.remove(parent, child)
        self.parents[child] |= 1 << parent
        self.children[parent] |= 1 << child

    def is_forced(self, a: int, b: int) -> bool:
        """Whether the four rules of Meek (1995) direct a loose edge from a to b."""
        into = self.parents[b]
        if self.parents[a] & ~self.near[b] or self.children[a] & into:  # R1, R2
            return True
        between = self.loose[a] & into
        if between and any_apart(between, between, self.near):  # R3
            return True
        apart_from_b = self.loose[a] & ~self.near[b] & ~(1 << b)
        return any(self.parents[one] & apart_from_b for one in members(self.near[a] & into))  # R4


def direct(
    near: Matrix, triples: Iterable[Sequence[int]], required: Matrix, forbidden: Matrix
) -> Matrix:
    """Set what is known, then each collider that fits with all before it, then what must follow.

    An edge that is forbidden one way, and would close a cycle the other way, is deleted.
    """
    g = _Pattern(near)
    for known in (required, near & forbidden.T & ~required):
        for a, b in zip(*(ends.tolist() for ends in known.nonzero()), strict=True):
            if g.leads(b, 1 << a):
                g.remove(a, b)
            else:
                g.settle(a, b)
    for a, middle, c in triples:
        ends = (1 << a) | (1 << c)
        if not ends & ~(g.loose[middle] | g.parents[middle]) and not g.leads(middle, ends):
            g.settle(a, middle)
            g.settle(c, middle)
    stirred = (1 << len(near)) - 1
    while stirred:
        nodes, stirred = stirred, 0
        for a in members(nodes):
            for b in members(g.loose[a]):
                if g.is_forced(a, b) and not g.leads(b, 1 << a):
                    g.settle(a, b)
                    stirred |= g.near[a] | g.near[b]
    return as_matrix(g.loose) | as_matrix(g.children)


def cpdag(matrix: Matrix) -> Matrix | None:
    """The CPDAG of the DAGs that extend a graph, or None if no DAG does (Chickering, 1995)."""
    order = causal_order(matrix)
    if order is None:
        return None
    place = np.argsort(order)
    dag = matrix & (place[:, None] < place)
    places, parents, compelled = place.tolist(), as_bits(dag.T), [0] * len(dag)
    for child in order:
        if own := parents[child]:
            last = max(members(own), key=places.__getitem__)
            passes_on = compelled[last] & ~own  # w -> last -> child
            collides = own & ~parents[last] & ~(1 << last)  # last -> child <- z
            compelled[child] = own if passes_on or collides else compelled[last]
    return dag | (dag.T & ~as_matrix(compelled))


def interventional_class(matrix: Matrix, apart: Matrix) -> Matrix | None:
    """As `cpdag`, where interventions also direct any edge whose ends they tell `apart`.

    For a DAG this is the interventional essential graph (Hauser and Buehlmann, 2012). Of a graph
    with undirected edges, only the directions that all its extensions share are read.
    """
    pattern = cpdag(matrix)
    if pattern is None:
        return None
    return with_forced_arcs(pattern & (with_forced_arcs(matrix) | ~apart))


def directed_by_time(ends: Ends, is_past: Matrix) -> Ends:
    """No edge joins two past nodes, and any from the past has its head at the present."""
    onward = (ends != NONE) & np.outer(is_past, ~is_past)
    found = np.where(np.outer(is_past, is_past), NONE, ends).astype(np.int8)
    found[(onward & (ends == TAIL)).T] = TAIL
    found[(onward & (ends == CIRCLE)).T] = CIRCLE
    found[onward] = HEAD
    return found


def class_in_time(matrix: Matrix, is_past: Matrix, apart: Matrix | bool = False) -> Matrix | None:
    """As `interventional_class`, where time also tells the past `apart` from the present."""
    onward = matrix_of(directed_by_time(ends_of(matrix), is_past))
    return interventional_class(onward, apart | (is_past[:, None] != is_past))


def with_forced_arcs(matrix: Matrix) -> Matrix:
    """Direct each edge that all extensions direct one way, by the four rules of Meek (1995)."""
    return direct(matrix | matrix.T, (), matrix & ~matrix.T, np.zeros_like(matrix))


def extend(matrix: Matrix) -> Matrix | None:
    """Direct the undirected edges with no new collider and no cycle."""
    order = causal_order(matrix)
    if order is None:
        return None
    place = np.argsort(order)
    return matrix & (place[:, None] < place)


def to_dag(matrix: Matrix) -> Matrix:
    """A DAG with the same edges: the graph's own extension, if it has one.

    Otherwise take its arcs in node order, but for any that would close a cycle, and direct all
    edges from the variable that then has fewer ancestors, or else is the earlier.
    """
    dag = extend(matrix)
    if dag is not None:
        return dag
    reach = ancestry(add_arcs(len(matrix), np.argwhere(matrix & ~matrix.T).tolist()))
    rank = reach.sum(axis=0) * len(reach) + np.arange(len(reach))
    return (matrix | matrix.T) & (rank[:, None] < rank)


def causal_order(matrix: Matrix) -> list[int] | None:
    """The order of the DAG that `extend` gives, found from its end (Dor and Tarsi, 1992)."""
    arcs = matrix & ~matrix.T
    children, loose, near = map(as_bits, (arcs, matrix & matrix.T, matrix | matrix.T))
    waiting, last_first = list(range(len(matrix))), list[int]()
    left = changed = (1 << len(matrix)) - 1  # a node can come free only when a neighbour goes
    while changed:
        stuck = []
        for node in waiting:
            bit = 1 << node
            if changed & bit:
                changed ^= bit
                around = near[node] & left
                # It can be last if it has no child, and each loose neighbour joins the others.
                if not children[node] & left and not any_apart(loose[node] & left, around, near):
                    last_first.append(node)
                    left, changed = left ^ bit, changed | around
                    continue
            stuck.append(node)
        waiting = stuck
    return None if left else last_first[::-1]
