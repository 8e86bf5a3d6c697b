"""DAGs and orders that keep clear of cycles, on `matrix[parent, child]`."""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from bnlab.core.arrays import Ints, Matrix


def add_arcs(n: int, arcs: Iterable[Sequence[int]], max_parents: int | None = None) -> Matrix:
    """The DAG of those `arcs` that, in their turn, make no cycle and keep to `max_parents`."""
    dag, reach = np.zeros((n, n), dtype=bool), np.eye(n, dtype=bool)
    for parent, child in arcs:
        if not reach[child, parent] and dag[:, child].sum() != max_parents:
            dag[parent, child] = True
            reach[reach[:, parent]] |= reach[child]
    return dag


def random_order(before: Matrix, rng: np.random.Generator) -> Ints:
    """A random order in which a precedes b wherever `before[a, b]`, which must have no cycle."""
    return nearest_order(before, rng.permutation(len(before)))


def nearest_order(before: Matrix, shuffled: Ints) -> Ints:
    """The order `shuffled`, but with each node held back until all those `before` it are placed."""
    if not before.any():
        return shuffled
    before = before[np.ix_(shuffled, shuffled)]
    waiting = before.sum(axis=0)
    ready, order = np.flatnonzero(waiting == 0).tolist(), []
    while ready:
        order.append(heapq.heappop(ready))
        waiting -= before[order[-1]]
        for freed in np.flatnonzero(before[order[-1]] & (waiting == 0)).tolist():
            heapq.heappush(ready, freed)
    return shuffled[order]
