"""Sets of nodes as the bits of an int, on which a union or a test is one operation."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bnlab.core.arrays import Matrix


def as_bits(matrix: Matrix) -> list[int]:
    """Each row as a set."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(matrix, 1, "little")]


def as_matrix(sets: Sequence[int], n: int | None = None) -> Matrix:
    """A row for each set of `n` nodes. By default the matrix is square."""
    n = len(sets) if n is None else n
    packed = b"".join(one.to_bytes(-(-n // 8), "little") for one in sets)
    rows = np.frombuffer(packed, dtype=np.uint8).reshape(len(sets), -(-n // 8))
    return np.unpackbits(rows, 1, n, "little").view(bool)


def as_set(nodes: Iterable[int]) -> int:
    """The set of some distinct nodes."""
    return sum(1 << node for node in nodes)


def any_apart(some: int, others: int, near: Sequence[int]) -> bool:
    """Whether one of `some` is not adjacent to a different node among `others`."""
    return any(others & ~near[node] & ~(1 << node) for node in members(some))


def members(bits: int) -> Iterator[int]:
    """The nodes in a set."""
    while bits:
        yield (highest := bits.bit_length() - 1)
        bits ^= 1 << highest
