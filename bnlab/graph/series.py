"""Graphs with past nodes, on `ends[a, b]`: what time directs, and the summary of the series."""

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL, Ends, Ints, Matrix, ends_of, matrix_of
from bnlab.graph.equivalence import interventional_class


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


def by_series(cells: Matrix, series: Ints) -> Matrix:
    """`[series, other series]`: whether any of their cells is set."""
    found = np.zeros((series.max(initial=-1) + 1,) * 2, dtype=bool)
    found[*series[np.argwhere(cells).T]] = True
    np.fill_diagonal(found, False)
    return found


def lag_texts(matrix: Matrix, series: Ints, lags: Ints) -> NDArray[np.str_]:
    """`[series, other series]`: the lags of its arcs, as "0, 2". An undirected edge is "0?"."""
    found = np.full((series.max(initial=-1) + 1,) * 2, "", dtype=object)
    for a, b in sorted(np.argwhere(matrix).tolist(), key=lambda arc: lags[arc[0]]):
        text = f"{lags[a] - lags[b]}{'?' if matrix[b, a] else ''}"
        found[series[a], series[b]] = f"{found[series[a], series[b]]}, {text}".removeprefix(", ")
    np.fill_diagonal(found, "")
    return found.astype(str)


def summarise(ends: Ends, series: Ints) -> Ends:
    """Two series with only marked edges have a head where all of those do, and else a circle."""
    found = ends_of(by_series(ends.T == TAIL, series))
    marked = np.where(by_series(ends == CIRCLE, series), CIRCLE, HEAD)
    return np.where(by_series(ends != NONE, series) & (found == NONE), marked, found)
