"""Paths and orders, on `matrix[parent, child]` or on sets of nodes.

A set is the bits of an int, on which a union or a test is one operation.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bnlab.core.arrays import Ints, Matrix


def as_bits(matrix: Matrix) -> list[int]:
    """Each row as a set."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(matrix, 1, "little")]


def as_matrix(sets: Sequence[int], n: int | None = None) -> Matrix:
    """A row for each set of `n` nodes. By default the matrix is square."""
    n = len(sets) if n is None else n
    packed = b"".join(one.to_bytes(-(-n // 8), "little") for one in sets)
    rows = np.frombuffer(packed, dtype=np.uint8).reshape(len(sets), -(-n // 8))
    return np.unpackbits(rows, 1, n, "little").view(bool)


def as_set(nodes: Iterable[int]) -> int:
    """The set of some distinct nodes."""
    return sum(1 << node for node in nodes)


def any_apart(some: int, others: int, near: Sequence[int]) -> bool:
    """Whether one of `some` is not adjacent to a different node among `others`."""
    return any(others & ~near[node] & ~(1 << node) for node in members(some))


def members(bits: int) -> Iterator[int]:
    """The nodes in a set."""
    while bits:
        yield (highest := bits.bit_length() - 1)
        bits ^= 1 << highest


def around(nodes: int, steps: Sequence[int]) -> int:
    """The nodes that are one step from any of these."""
    found = 0
    for node in members(nodes):
        found |= steps[node]
    return found


def reachable(starts: int, steps: Sequence[int], within: int = -1, until: int = -1) -> int:
    """The nodes on paths from `starts` that stay `within` a set. It stops once `until` is whole."""
    seen = front = starts & within
    while front and until & ~seen:
        front = around(front, steps) & within & ~seen
        seen |= front
    return seen


def ancestry(arcs: Matrix) -> Matrix:
    """`[a, b]`: whether a directed path leads from a to b."""
    reach = arcs.copy()
    for via in np.flatnonzero(arcs.any(axis=0) & arcs.any(axis=1)):
        reach[reach[:, via]] |= reach[via]
    return reach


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
