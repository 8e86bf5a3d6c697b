"""Sets of nodes as the bits of an int, on which a union or a test is one operation."""

from collections.abc import Iterator

import numpy as np

from bnlab.core.arrays import Matrix


def as_bits(matrix: Matrix) -> list[int]:
    """Each row as a set."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(matrix, 1, "little")]


def members(bits: int) -> Iterator[int]:
    """The nodes in a set."""
    while bits:
        yield (highest := bits.bit_length() - 1)
        bits ^= 1 << highest
