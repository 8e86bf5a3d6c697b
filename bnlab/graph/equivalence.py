"""Equivalence classes (CPDAGs), on `matrix[parent, child]` with both cells set for undirected."""

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.graph.directing import direct
from bnlab.graph.node_sets import any_apart, as_bits
from bnlab.graph.orders import add_arcs


def cpdag(matrix: Matrix) -> Matrix | None:
    """The CPDAG of the DAGs that extend a graph, or None if no DAG does (Chickering, 1995)."""
    order = causal_order(matrix)
    if order is None:
        return None
    place = np.argsort(order)
    parents = matrix.T & (place < place[:, None])  # [child, parent], as is `compelled`
    compelled = np.zeros_like(parents)
    for child in order:
        own = np.flatnonzero(parents[child])
        if len(own):
            last = own[place[own].argmax()]
            passes_on = (compelled[last] & ~parents[child]).any()  # w -> last -> child
            collides = (~parents[last, own]).sum() > 1  # last -> child <- z, besides last itself
            compelled[child] = parents[child] if passes_on or collides else compelled[last]
    return parents.T | (parents & ~compelled)


def interventional_class(matrix: Matrix, apart: Matrix) -> Matrix | None:
    """As `cpdag`, where interventions also direct any edge whose ends they tell `apart`.

    For a DAG this is the interventional essential graph (Hauser and Buehlmann, 2012). Of a graph
    with undirected edges, only the directions that all its extensions share are read.
    """
    pattern = cpdag(matrix)
    if pattern is None:
        return None
    return _with_forced_arcs(pattern & (_with_forced_arcs(matrix) | ~apart))


def _with_forced_arcs(matrix: Matrix) -> Matrix:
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
    reach = add_arcs(len(matrix), np.argwhere(matrix & ~matrix.T).tolist())
    for via in range(len(reach)):
        reach[reach[:, via]] |= reach[via]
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
