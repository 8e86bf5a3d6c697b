"""The names of the kinds of array that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Matrix = NDArray[np.bool_]  # a graph, as [parent, child] with both cells set for an undirected edge
