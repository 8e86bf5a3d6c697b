"""The edges and the colliders of the stable PC algorithm (Colombo and Maathuis, 2014)."""

import itertools

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.graph.node_sets import as_bits, members
from bnlab.learning.constraints.separations import Separations

Triple = tuple[int, int, int]


def stable_skeleton(tests: Separations, allowed: Matrix) -> Matrix:
    """Test each edge given ever more of the neighbours that either end had when the size began."""
    for size in range(1, tests.most_given + 1):
        near = tests.joined() & allowed
        if near.sum(axis=1).max() <= size:
            break
        tests.search(near, near, size)
    return tests.joined() & allowed


def colliders(tests: Separations, near: Matrix) -> list[Triple]:
    """Each a -> b <- c, with a and c apart and b not in their set, the best separated first.

    That set is the one of greatest p-value (Ramsey, 2016), among the neighbours of either and up to
    one larger than the first that separates. A pair that nothing separates gives no collider.
    """
    sets, unshielded = as_bits(near), []
    for middle, around in enumerate(sets):
        for a, c in itertools.combinations(members(around), 2):
            if not sets[a] & (1 << c):
                unshielded.append((a, middle, c))
    if not unshielded:
        return []
    first, _, last = np.transpose(unshielded)
    pairs = np.zeros_like(near)
    pairs[first, last] = pairs[last, first] = True
    for size in range(1, tests.most_given + 1):
        is_open = tests.log_p[first, last] < tests.log_alpha
        is_open |= tests.n_given(first, last) >= size - 1
        if not is_open.any():
            break
        first, last = first[is_open], last[is_open]
        pairs[:] = False
        pairs[first, last] = pairs[last, first] = True
        tests.search(pairs, near, size, is_thorough=True)
    found = [triple for triple in unshielded if tests.is_collider(*triple)]
    return sorted(found, key=lambda triple: -tests.log_p[triple[0], triple[2]])
