"""Equivalence classes (CPDAGs), on `matrix[parent, child]` with both cells set for undirected."""

import itertools

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.graph.orders import add_arcs


def cpdag(matrix: Matrix) -> Matrix | None:
    """The class of the DAGs that extend a graph, or None if no DAG does."""
    dag = extend(matrix)
    if dag is None:
        return None
    pattern = dag | dag.T
    for child, column in enumerate(dag.T):
        for a, b in itertools.combinations(np.flatnonzero(column), 2):
            if not (dag[a, b] or dag[b, a]):
                pattern[child, [a, b]] = False
    return propagate(pattern)


def extend(matrix: Matrix) -> Matrix | None:
    """Direct the undirected edges with no new collider and no cycle (Dor and Tarsi, 1992)."""
    dag, rest = matrix.copy(), matrix.copy()
    left = list(range(len(matrix)))
    while left:
        stuck = []
        for node in left:
            near = np.flatnonzero(rest[:, node])
            loose = near[rest[node, near]]
            joined = rest[np.ix_(loose, near)] | rest[np.ix_(near, loose)].T
            # It can come last if it has no child, and each loose neighbour joins all the others.
            if rest[node].sum() == len(loose) and joined.sum() == len(loose) * (len(near) - 1):
                dag[node, loose] = rest[node] = rest[:, node] = False
            else:
                stuck.append(node)
        if len(stuck) == len(left):
            return None
        left = stuck
    return dag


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


def propagate(pattern: Matrix) -> Matrix:
    """Direct every edge that the arcs force, by the first three rules of Meek (1995)."""
    graph, apart = pattern.copy(), ~(pattern | pattern.T)
    np.fill_diagonal(apart, False)
    changed = True
    while changed:
        changed = False
        for a, b in np.argwhere(graph & graph.T):
            into_a, into_b = graph[:, a] & ~graph[a], graph[:, b] & ~graph[b]
            kite = np.flatnonzero(graph[a] & graph[:, a] & into_b)
            if (
                graph[a, b]
                and graph[b, a]
                and (
                    (into_a & apart[b]).any()
                    or (graph[a] & ~graph[:, a] & into_b).any()
                    or apart[np.ix_(kite, kite)].any()
                )
            ):
                graph[b, a], changed = False, True
    return graph
