"""The edges and the colliders of the stable PC algorithm (Colombo and Maathuis, 2014)."""

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.learning.constraints.separations import Separations

Triple = list[int]
_THOROUGH = 3  # larger sets are slow to test and gave no better colliders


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

    That set is the one of greatest p-value (Ramsey, 2016). A pair that none separates gives none.
    """
    middles, ends = near.nonzero()
    edges, c = (near[middles] & ~near[ends]).nonzero()
    triples = np.stack([ends[edges], middles[edges], c])[:, ends[edges] < c]
    pairs = np.zeros_like(near)
    pairs[triples[0], triples[2]] = pairs[triples[2], triples[0]] = True
    for size in range(1, tests.most_given + 1):
        if size <= _THOROUGH or (pairs := pairs & tests.joined()).any():
            tests.search(pairs, near, size, is_thorough=size <= _THOROUGH)
    a, middle, c = triples
    log_p = tests.log_p[a, c]
    is_found = (log_p >= tests.log_alpha) & (tests.sets[a, c] != middle[:, None]).all(axis=1)
    return triples.T[is_found][np.argsort(-log_p[is_found], kind="stable")].tolist()
