"""Scoring on up to 128 cases, where a set of cases is two words: a low one and a high one.

With so few cases, storing the counts would take longer than finding them, so each count goes
straight to its term. Many cells hold a single case, which no further parent can split. Those are
only counted, and never listed.
"""

import numpy as np

from bnlab.core.arrays import Bits, Ints
from bnlab.core.compiling import inlined, popcount
from bnlab.learning.scores.counts.counter import Counter

CELLS, ROWS = range(2)  # the sides of `masks` on which they end


@inlined
def _split_short(c: Counter, child: int, parents: Ints) -> tuple[int, int, int, int]:
    """List a family's cells and rows. Return the numbers listed, and those of the single cases."""
    side = (len(parents) + 1) % 2
    c.masks[side, 0, 0], c.masks[side, 0, 1] = c.scored[child, 0], c.scored[child, 1]
    n_cells, n_single_cells = np.uint64(1), 0
    for step in range(len(parents) + 1):
        variable = parents[step] if step < len(parents) else child
        n_rows, n_single_rows, n_cells = n_cells, n_single_cells, np.uint64(0)
        wholes, parts = c.masks[side], c.masks[1 - side]
        for plane in range(c.first_bits[variable], c.first_bits[variable + 1]):
            low, high = c.bits[plane, 0], c.bits[plane, 1]
            for row in range(n_rows):
                parts[n_cells, 0], parts[n_cells, 1] = wholes[row, 0] & low, wholes[row, 1] & high
                size = popcount(parts[n_cells, 0]) + popcount(parts[n_cells, 1])
                n_cells += np.uint64(size > 1)
                n_single_cells += size == 1
        side = 1 - side
    return int(n_cells), int(n_rows), n_single_cells, n_single_rows


@inlined
def _sum_short(c: Counter, side: int, n_listed: int, extra: int, terms: Ints) -> int:
    """The sum of `terms[count]` over the cells or rows that were listed, split by `extra`."""
    listed, planes, total = c.masks[side], c.bits[c.first_bits[extra] :], 0
    if c.n_states[extra] == 3:  # the usual number, for which one pass is much quicker than three
        for i in range(n_listed):
            for state in range(3):
                total += terms[_overlap(listed, i, planes, state)]
    else:
        for state in range(c.n_states[extra]):
            for i in range(n_listed):
                total += terms[_overlap(listed, i, planes, state)]
    return total


@inlined
def _overlap(first: Bits, i: int, second: Bits, j: int) -> np.uint64:
    return np.uint64(popcount(first[i, 0] & second[j, 0]) + popcount(first[i, 1] & second[j, 1]))
