"""The kinds of array that pass between modules, and edge marks: `ends[a, b]` is the mark at b."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Matrix = NDArray[np.bool_]  # a graph, as [parent, child] with both cells set for an undirected edge


Ends = NDArray[np.int8]
NONE, CIRCLE, HEAD, TAIL = range(4)


def ends_of(matrix: Matrix) -> Ends:
    """The ends of arcs and undirected edges. The latter have two tails."""
    ends = (matrix | matrix.T) * np.int8(TAIL)
    ends[matrix & ~matrix.T] = HEAD
    return ends


def matrix_of(ends: Ends) -> Matrix:
    """The paper's view: an edge with one head is an arc, and any other is undirected."""
    return (ends == HEAD) | ((ends != NONE) & (ends.T != HEAD))


def has_marks(ends: Ends) -> bool:
    """Whether there is a circle or a double head, which a `Matrix` cannot hold."""
    return bool(((ends == CIRCLE) | ((ends == HEAD) & (ends.T == HEAD))).any())
