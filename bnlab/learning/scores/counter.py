"""Counting a family: split the cases by its parents and child once, then by each extra parent.

Small families use bit sets, one per variable and state, and popcount. Their cost grows with the
number of cells, so large families sort the cases instead, at a cost that does not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Ints
from bnlab.core.compiling import allow_interrupt, inlined, inner, kernel, popcount
from bnlab.core.targets import Targets

BIT_CELLS = 256  # the largest family, in cells, that is counted on bit sets
BIT_STATES = 16  # variables with more states get none
SHORT_WORDS = 2  # no bit set is shorter, and those of this length have a quicker scorer
BLOCK_WORDS = 256  # longer bit sets outgrow the cache, and are counted a block at a time


class Counter(NamedTuple):
    """A data set as arrays, with the scratch space that counting needs.

    A "cell" is a (configuration, child state) that occurs, and its "row" is the configuration.
    `n_states` ends with an extra one-state variable, the blank: adding it as a parent changes
    nothing, so one routine counts a family with or without an extra parent.
    """

    codes: NDArray[np.uint16]  # [variable, case]
    n_states: Ints
    bits: NDArray[np.uint64]  # [first_bits[variable] + state, word]; the blank's has all bits set
    first_bits: Ints
    scored: NDArray[np.uint64]  # [child, word]: the cases in which it was not set, the only ones
    n_scored: Ints  # that its families count; and how many they are
    masks: NDArray[np.uint64]  # [2, cell, word]; side 0 holds the result
    order: NDArray[np.uint32]  # [2, case]; side 0 holds the cases, sorted by cell
    cell_size: Ints
    cell_row: Ints
    tally: Ints  # [3, state]; all zero between calls
    blocked: Ints  # [extra, cell * states + state], from `count_blocks`
    cell_counts: Ints  # out: N_jk
    row_counts: Ints  # out: N_j


def make_counter(codes: NDArray[np.uint16], n_states: Ints, targets: Targets | None) -> Counter:
    """Get `codes[variable, case]` ready for counting."""
    n, n_cases = codes.shape
    n_words = max(-(-n_cases // 64), SHORT_WORDS)
    n_bits = np.where(n_states <= BIT_STATES, n_states, 0)
    room = max(n_cases, BIT_CELLS) + 1
    counter = Counter(
        codes=codes,
        n_states=np.append(n_states, 1),
        bits=np.full((n_bits.sum() + 1, n_words), ~np.uint64(0)),
        first_bits=np.concatenate([[0], n_bits, [1]]).cumsum(),
        scored=np.tile(_as_bits(np.ones(n_cases, dtype=bool), n_words), (n, 1)),
        n_scored=targets.n_unset() if targets else np.full(n, n_cases),
        masks=np.empty((2, BIT_CELLS + 1, min(n_words, BLOCK_WORDS)), dtype=np.uint64),
        order=np.empty((2, n_cases), dtype=np.uint32),
        cell_size=np.empty(room, dtype=np.int64),
        cell_row=np.empty(room, dtype=np.int64),
        tally=np.zeros((3, n_states.max() + 1), dtype=np.int64),
        blocked=np.empty((n + 1, BIT_CELLS * (n_words > BLOCK_WORDS)), dtype=np.int64),
        cell_counts=np.empty(room, dtype=np.int64),
        row_counts=np.empty(room, dtype=np.int64),
    )
    _pack(counter)
    if targets:
        for variable in np.flatnonzero(counter.n_scored < n_cases).tolist():
            counter.scored[variable] = _as_bits(~targets.is_set(variable), n_words)
    return counter


def _as_bits(flags: NDArray[np.bool_], n_words: int) -> NDArray[np.uint64]:
    packed = np.packbits(flags, bitorder="little").tobytes()
    return np.frombuffer(packed.ljust(8 * n_words, b"\0"), dtype="<u8")


def with_room(c: Counter, n_cells: int) -> Counter:
    """The same data, with scratch space for so many cells on bit sets of one block."""
    counts = np.empty((4, max(len(c.cell_size), n_cells + 1)), dtype=np.int64)
    masks = np.empty((2, n_cells + 1, c.masks.shape[2]), dtype=np.uint64)
    return c._replace(
        masks=masks,
        cell_size=counts[0],
        cell_row=counts[1],
        cell_counts=counts[2],
        row_counts=counts[3],
    )


@kernel
def _pack(c: Counter) -> None:
    for variable in range(len(c.codes)):
        allow_interrupt()
        first = c.first_bits[variable]
        for word in range(c.bits.shape[1]):
            block = c.codes[variable, 64 * word : 64 * word + 64]
            for state in range(c.first_bits[variable + 1] - first):
                packed = np.uint64(0)
                for i in range(len(block)):
                    packed |= np.uint64(block[i] == state) << np.uint64(i)
                c.bits[first + state, word] = packed


@inner
def split_bits(c: Counter, child: int, parents: Ints, first: int) -> int:
    """Make a bit set for each cell of the family, and return how many there are.

    They cover one block, from the word `first`. With several blocks, empty cells are kept.
    """
    n_words, is_whole = min(c.bits.shape[1] - first, BLOCK_WORDS), c.bits.shape[1] <= BLOCK_WORDS
    side = (len(parents) + 1) % 2
    for word in range(n_words):
        c.masks[side, 0, word] = c.scored[child, first + word]
    n_cells = 1
    for step in range(len(parents) + 1):
        variable = parents[step] if step < len(parents) else child
        n_rows, n_cells = n_cells, 0
        for row in range(n_rows):
            for plane in range(c.first_bits[variable], c.first_bits[variable + 1]):
                whole, part = c.masks[side, row], c.masks[1 - side, n_cells]
                bits, size = c.bits[plane, first:], 0
                for word in range(n_words):
                    part[word] = whole[word] & bits[word]
                    size += popcount(part[word])
                c.cell_size[n_cells], c.cell_row[n_cells] = size, row
                n_cells += size > 0 or not is_whole
        side = 1 - side
    return n_cells


@inner
def count_blocks(c: Counter, child: int, parents: Ints, extras: Ints, most_states: float) -> int:
    """`split_bits` for long bit sets. It also counts all the extras, for `count_bits`."""
    sizes, n_cells = c.blocked[-1], 0
    for first in range(0, c.bits.shape[1], BLOCK_WORDS):
        allow_interrupt()
        n_cells = split_bits(c, child, parents, first)
        for cell in range(n_cells):
            sizes[cell] = c.cell_size[cell] = c.cell_size[cell] + (sizes[cell] if first else 0)
        for extra in extras:
            n_states = c.n_states[extra]
            for state in range(n_states - 1 if n_states <= most_states else 0):
                plane = c.bits[c.first_bits[extra] + state, first : first + BLOCK_WORDS]
                for cell in range(n_cells):
                    mask, count, at = c.masks[0, cell], 0, cell * n_states + state
                    for word in range(len(plane)):
                        count += popcount(mask[word] & plane[word])
                    c.blocked[extra, at] = count + (c.blocked[extra, at] if first else 0)
    return n_cells


@inlined
def count_bits(c: Counter, n_cells: int, extra: int) -> tuple[int, int]:
    """After `split_bits`: count with `extra` as a parent too. Return the lengths of the counts."""
    n_words, n_states = c.bits.shape[1], c.n_states[extra]
    planes = c.bits[c.first_bits[extra] :]
    n_rows = (c.cell_row[n_cells - 1] + 1) * n_states if n_cells else 0
    for row in range(n_rows):
        c.row_counts[row] = 0
    for cell in range(n_cells):
        row, rest = c.cell_row[cell], c.cell_size[cell]
        for state in range(n_states):
            count = rest  # the last state has the cases that are left
            if state < n_states - 1 and n_words > BLOCK_WORDS:
                count = c.blocked[extra, cell * n_states + state]
            elif state < n_states - 1:
                count = 0
                for word in range(n_words):
                    count += popcount(c.masks[0, cell, word] & planes[state, word])
            c.cell_counts[np.uint64(cell * n_states + state)] = count
            c.row_counts[np.uint64(row * n_states + state)] += count
            rest -= count
    return n_cells * n_states, n_rows


@inner
def split_sorted(c: Counter, child: int, parents: Ints) -> int:
    """Sort the cases by the cells of the family, and return how many cells there are."""
    n_cases, side = 0, (len(parents) + 1) % 2
    for case in range(c.codes.shape[1]):
        c.order[side, n_cases] = case
        n_cases += _is_scored(c, child, case)
    place = c.tally[0]
    for step in range(len(parents) + 1):  # a radix sort, the child being the lowest digit
        variable = parents[step - 1] if step else child
        allow_interrupt()
        codes = c.codes[variable]
        for case in range(len(codes)):
            place[codes[case] + 1] += _is_scored(c, child, case)
        for state in range(c.n_states[variable]):
            place[state + 1] += place[state]
        for case in c.order[side, :n_cases]:
            c.order[1 - side, place[codes[case]]] = case
            place[codes[case]] += 1
        for state in range(c.n_states[variable] + 1):
            place[state] = 0
        side = 1 - side
    cell, row = 0, 0
    c.cell_size[0], c.cell_row[0] = min(n_cases, 1), 0
    for i in range(1, n_cases):
        case, before = c.order[0, i], c.order[0, i - 1]
        new_row = False
        for parent in parents:
            new_row |= c.codes[parent, case] != c.codes[parent, before]
        if new_row or c.codes[child, case] != c.codes[child, before]:
            cell, row = cell + 1, row + new_row
            c.cell_size[cell], c.cell_row[cell] = 0, row
        c.cell_size[cell] += 1
    return cell + 1


@inlined
def _is_scored(c: Counter, child: int, case: int) -> int:
    return int((c.scored[child, np.uint64(case >> 6)] >> np.uint64(case & 63)) & np.uint64(1))


@inner
def count_sorted(c: Counter, n_cells: int, extra: int) -> tuple[int, int]:
    """After `split_sorted`: as `count_bits`, but only counts above zero are listed."""
    allow_interrupt()
    n_states = c.n_states[extra]
    in_cell, in_row, seen = c.tally[0], c.tally[1], c.tally[2]
    n_counts, n_rows, n_seen, start = 0, 0, 0, 0
    for cell in range(n_cells):
        cases = c.order[0, start : start + c.cell_size[cell]]
        start += len(cases)
        if n_states == 1:  # perhaps the blank, which has no codes
            in_cell[0] = len(cases)
        else:
            codes = c.codes[extra]
            for i in range(len(cases)):
                in_cell[codes[cases[i]]] += 1
        # Collect through the states or through the cases, whichever are fewer.
        for i in range(min(n_states, len(cases))):
            state = i if n_states <= len(cases) else np.int64(c.codes[extra, cases[i]])
            if in_cell[state]:
                if not in_row[state]:
                    seen[n_seen] = state
                    n_seen += 1
                c.cell_counts[n_counts] = in_cell[state]
                n_counts += 1
                in_row[state] += in_cell[state]
                in_cell[state] = 0
        if cell == n_cells - 1 or c.cell_row[cell + 1] != c.cell_row[cell]:
            for i in range(n_seen):
                c.row_counts[n_rows + i] = in_row[seen[i]]
                in_row[seen[i]] = 0
                seen[i] = 0
            n_rows, n_seen = n_rows + n_seen, 0
    return n_counts, n_rows
