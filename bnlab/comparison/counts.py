"""The counts of one estimate against one truth, on aligned matrices."""

from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Bits, Matrix
from bnlab.core.compiling import inner, kernel, popcount


class Counts(NamedTuple):
    """Each unordered pair is in exactly one of the first seven. Paths are ordered pairs."""

    tp: int
    flip: int
    unoriented: int
    fp: int
    fn: int
    tn: int
    given: int
    forward_paths: int
    true_paths: int
    learned_paths: int


def count(truth: Matrix, estimate: Matrix, open_pairs: Matrix) -> tuple[Counts, bool]:
    """The counts of the pairs that are open, and whether the estimate's arcs hold a cycle."""
    n = len(truth)
    below = np.zeros((3, n, -(-n // 64)), dtype=np.uint64)
    # One array type, whether or not a graph's own read-only matrix came in, compiles once.
    *counts, cyclic = _count(np.stack([truth, estimate, open_pairs]), below)
    return Counts(*counts), bool(cyclic)


@kernel
def _count(graphs: Matrix, below: Bits) -> tuple[int, ...]:
    truth, estimate, open_pairs = graphs[0], graphs[1], graphs[2]
    tp = flip = unoriented = fp = fn = tn = given = 0
    for a in range(len(truth)):
        for b in range(a):
            found = estimate[a, b] or estimate[b, a]
            if not open_pairs[a, b]:
                given += 1
                below[2, a, b >> 6] |= np.uint64(1) << np.uint64(b & 63)
                below[2, b, a >> 6] |= np.uint64(1) << np.uint64(a & 63)
            elif not (truth[a, b] or truth[b, a]):
                fp, tn = fp + found, tn + (not found)
            elif not found:
                fn += 1
            elif estimate[a, b] and estimate[b, a]:
                unoriented += 1
            elif estimate[a, b] == truth[a, b]:
                tp += 1
            else:
                flip += 1
    _close(truth, below[0])
    cyclic = _close(estimate, below[1])
    forward = true = learned = 0
    for a in range(len(truth)):
        for word in range(below.shape[2]):
            in_truth = below[0, a, word] & ~below[2, a, word]
            in_estimate = below[1, a, word] & ~below[2, a, word]
            forward += popcount(in_truth & in_estimate)
            true += popcount(in_truth)
            learned += popcount(in_estimate)
    return tp, flip, unoriented, fp, fn, tn, given, forward, true, learned, cyclic


@inner
def _close(matrix: Matrix, below: Bits) -> int:
    """Mark the other nodes that each one reaches along arcs (Warshall). Return 1 on a cycle."""
    n = len(matrix)
    for a in range(n):
        for b in range(n):
            below[a, b >> 6] |= np.uint64(matrix[a, b] and not matrix[b, a]) << np.uint64(b & 63)
    for via in range(n):
        for a in range(n):
            if (below[a, via >> 6] >> np.uint64(via & 63)) & np.uint64(1):
                for word in range(below.shape[1]):
                    below[a, word] |= below[via, word]
    cyclic = 0
    for a in range(n):
        own = below[a, a >> 6] & (np.uint64(1) << np.uint64(a & 63))
        below[a, a >> 6] ^= own
        cyclic |= own != 0
    return cyclic
