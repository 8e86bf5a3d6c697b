"""An order of a table's columns that only their values decide.

Whatever draws its random choices in this order gives the same result however the columns are
arranged or named. Nor does the order go by that of the rows, the names of states, or units. It is
that of a hash, so it tells nothing of what causes what.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import Ints
from bnlab.core.frames import Column

_ROW_BITS = 24  # so that sums over all the rows are exact in floats


def canonical_order(columns: Sequence[Column], spelling: Callable[[int], str]) -> Ints:
    """Hash each row by its cells, and each column by the rows in which its values fall.

    Columns tie if they repeat each other, or in a symmetric table such as a factorial design. Then
    the order of the rows decides after all, and next the `spelling` of each column's values.
    """
    described = list(map(_describe, columns))
    rows = np.zeros(len(columns[0].values), dtype=np.uint64)
    for levels, hashes in described:
        rows += hashes[levels]
    weights, keys = _hash(rows) % (1 << _ROW_BITS), []
    for levels, hashes in described:
        sums = np.bincount(levels, weights).astype(np.uint64)
        keys.append(int(_hash(sums + hashes)[sums > 0].sum()))

    def key(place: int) -> tuple[Any, ...]:
        if keys.count(keys[place]) == 1:
            return (keys[place],)
        return keys[place], pd.factorize(described[place][0])[0].tobytes(), spelling(place)

    return np.array(sorted(range(len(columns)), key=key))


def _describe(column: Column) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """Each case's level; and a hash of each level's count, or of its distance from the median."""
    if column.n_states:
        return column.values, _hash(np.bincount(column.values))
    _, levels, counts = np.unique(column.values, return_inverse=True, return_counts=True)
    return levels.astype(np.int32), _hash(np.abs(2 * counts.cumsum() - counts - len(levels)))


def _hash(values: NDArray[Any]) -> NDArray[np.uint64]:
    """SplitMix64's mixing, which is the same on every machine."""
    bits: Any = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
