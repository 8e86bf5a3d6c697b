"""Names for sets of arcs, by which searches and scores remember them."""

import numpy as np

from bnlab.core.arrays import Ints
from bnlab.core.compiling import inlined


@inlined
def arc_hash(parent: int, child: int) -> np.uint64:
    """SplitMix64's mixing of the arc's number. The XOR of these names a set of arcs."""
    bits = np.uint64((parent << 32) | child) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def family_hash(child: int, parents: Ints) -> np.uint64:
    """That of a child and its parents, in any order."""
    family = arc_hash(child, child)
    for parent in parents:
        family ^= arc_hash(parent, child)
    return family
