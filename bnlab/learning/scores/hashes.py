"""Hashes: of sets of arcs, to remember them by, and of columns, to put them in order."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined
from bnlab.core.frames import ColumnType, to_floats

_ROW_BITS = 24  # so that sums over all the rows are exact in floats


def _mix(bits: Any) -> Any:
    """SplitMix64's mixing of a `uint64` or an array of them. It is the same on every machine."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


_mix_one = inlined(_mix)


@inlined
def arc_hash(parent: int, child: int) -> np.uint64:
    """The XOR of these names a set of arcs."""
    return _mix_one(np.uint64((parent << 32) | child))


@inlined
def family_hash(child: int, parents: Ints) -> np.uint64:
    """That of a child and its parents, in any order."""
    family = arc_hash(child, child)
    for parent in parents:
        family ^= arc_hash(parent, child)
    return family


def canonical_order(frame: pd.DataFrame) -> Ints:
    """Hash each row by its cells, and each column by the rows in which its values fall.

    Whatever draws its random choices in this order gives the same result however the columns are
    arranged or named. Nor does the order go by that of the rows, the names of states, or units, and
    it tells nothing of what causes what.

    Columns tie if they repeat each other, or in a symmetric table such as a factorial design. Then
    the order of the rows decides after all, and next the spelling of each column's values.
    """
    described = [_describe(*column) for column in to_floats(frame)]
    rows = np.zeros(len(frame), dtype=np.uint64)
    for levels, hashes in described:
        rows += hashes[levels]
    weights, keys = _mix(rows) % (1 << _ROW_BITS), []
    for levels, hashes in described:
        sums = np.bincount(levels, weights).astype(np.uint64)
        keys.append(int(_mix(sums + hashes).sum()))

    def key(place: int) -> tuple[Any, ...]:
        if keys.count(keys[place]) == 1:
            return (keys[place],)
        spelling = str(frame.iloc[:100, place].tolist())
        return keys[place], pd.factorize(described[place][0])[0].tobytes(), spelling

    return np.array(sorted(range(len(keys)), key=key))


def _describe(values: Floats, kind: ColumnType) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """Each case's level; and a hash of each level's count, or of its distance from the median."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    distances = np.abs(2 * counts.cumsum() - counts - len(levels))
    sizes = distances if kind == "continuous" else counts
    return levels.astype(np.int32), _mix(sizes.astype(np.uint64))
