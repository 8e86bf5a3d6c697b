"""Where to put the nodes of a graph, with no Graphviz."""

import functools

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from bnlab.core.arrays import Matrix

_MOST_ON_A_CIRCLE = 12


def layout(matrix: Matrix) -> NDArray[np.float64]:
    """Positions `[node, xy]` in the unit disc. Neighbours lie close, and no two nodes overlap."""
    return _layout(matrix.tobytes(), len(matrix)).copy()


def keep_apart(places: NDArray[np.float64], boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Nudge labels of the sizes `boxes[node, xy]` up and down until they no longer overlap."""
    places, room = places.copy(), (boxes[:, None] + boxes) / 2
    beside = (abs(places[:, None, 0] - places[:, 0]) < room[..., 0]) & ~np.eye(
        len(boxes), dtype=bool
    )
    ranks = places[:, 1].argsort().argsort()
    above = np.sign(ranks[:, None] - ranks) * beside
    for _ in range(50):
        overlap = np.maximum(room[..., 1] - above * (places[:, None, 1] - places[:, 1]), 0)
        places[:, 1] += 0.3 * (above * overlap).sum(axis=1) / np.maximum(beside.sum(axis=1) / 3, 1)
    return places


@functools.lru_cache(maxsize=8)  # a truth and its estimates share one
def _layout(cells: bytes, n: int) -> NDArray[np.float64]:
    matrix = np.frombuffer(cells, dtype=bool).reshape(n, n)
    if n <= _MOST_ON_A_CIRCLE:  # there no edge can pass through a third node
        angle = np.pi / 2 - 2 * np.pi * np.arange(n) / max(n, 1)
        return np.column_stack([np.cos(angle), np.sin(angle)])
    # The seeds of a sunflower: evenly spread, and seldom three in a line.
    seat = np.arange(n) + 0.5
    radius, angle = np.sqrt(seat / n), seat * np.pi * (3 - np.sqrt(5))
    seats = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    steps = shortest_path(matrix.astype(float), directed=False)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    wished = nx.kamada_kawai_layout(
        nx.empty_graph(n),
        dist={i: dict(enumerate(row)) for i, row in enumerate(steps)},
        pos=dict(enumerate(seats)),
    )
    distance = cdist([wished[i] for i in range(n)], seats, "sqeuclidean")
    return seats[linear_sum_assignment(distance)[1]]
