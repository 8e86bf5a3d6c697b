"""The chi-squared distribution's tail, and the test `chi_squared`, which is Pearson's."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined
from bnlab.learning.scores.counter import (
    BIT_CELLS,
    BIT_STATES,
    BLOCK_WORDS,
    Counter,
    count_bits,
    count_blocks,
    split_bits,
    split_sorted,
    with_room,
)

_NEGLIGIBLE = 1e-15
_FAR = 500  # past this erfc underflows, and the rest gives the log to a millionth of itself


@inlined
def log_tail(statistic: float, freedom: int) -> float:
    """The log of the chance that a chi-squared variable passes `statistic`. It never underflows.

    With no degrees of freedom there is no evidence of dependence, so that chance is 1.
    """
    x, shape = statistic / 2, freedom / 2
    if freedom <= 0 or x <= 0:
        return 0.0
    if freedom == 1 and x < _FAR:
        return math.log(math.erfc(math.sqrt(x)))
    log_first, term, total = (shape - 1) * math.log(x) - x - math.lgamma(shape), 1.0, 1.0
    if x < shape:  # the lower tail is the sum of Poisson's terms from here up
        while term > _NEGLIGIBLE * total:
            shape += 1
            term *= x / shape
            total += term
        return math.log1p(-math.exp(log_first) * total * statistic / freedom)
    # The upper tail is that of the terms below, with a normal tail if `freedom` is odd.
    while shape > 1.5 and term > _NEGLIGIBLE * total:
        shape -= 1
        term *= shape / x
        total += term
    if shape == 1.5 and x < _FAR:
        total += math.erfc(math.sqrt(x)) * math.exp(-log_first)
    return log_first + math.log(total)


_MORE_BIT_CELLS = 4096
_MOST_BIAS = 0.25  # standard deviations
_RARE = 10  # a state is rare if at most one case in so many has it
_FEW = 3  # cases in a cell; more than these are seldom chance by either measure


class CountTester(NamedTuple):
    """A test on counts. A "row" of the counter is a stratum, and a "cell" a state of the root."""

    counter: Counter
    bit_cells: int  # in the largest table that is counted on bit sets
    log_p: Floats


def count_tester(c: Counter) -> CountTester:
    """Tests condition on more variables than scores have parents, so they get more bit sets."""
    cells = BIT_CELLS if c.bits.shape[1] > BLOCK_WORDS else _MORE_BIT_CELLS
    return CountTester(with_room(c, cells), cells, np.empty(len(c.codes)))


def on_counts(t: CountTester, root: int, given: Ints, others: Ints) -> None:
    """`test_others`, on bit sets while the tables are small and else by sorting."""
    c = t.counter
    widest, size = c.n_states[root], float(c.n_states[root])
    for one in given:
        widest, size = max(widest, c.n_states[one]), size * c.n_states[one]
    bit_states = min(BIT_STATES, t.bit_cells / size) if widest <= BIT_STATES else 0.0
    for on_bits in (True, False):
        n_cells = 0
        for other in others:
            if (c.n_states[other] <= bit_states) != on_bits:
                continue
            if on_bits:
                if not n_cells and c.bits.shape[1] > BLOCK_WORDS:
                    n_cells = count_blocks(c, root, given, others, bit_states)
                n_cells = n_cells or split_bits(c, root, given, 0)
                count_bits(c, n_cells, other)
            else:
                n_cells = n_cells or split_sorted(c, root, given)
            log_p = _pearson(c, n_cells, other, on_bits)
            # A function of one variable, such as a coarser coding, is taken to add nothing to it.
            t.log_p[other] = 0.0 if np.isnan(log_p) and len(given) < 2 else log_p


@inlined
def _pearson(c: Counter, n_cells: int, other: int, is_counted: bool) -> float:
    """In a stratum of N cases, the statistic is N times: the sum of O² / (row x column), less 1.

    Its mean under independence is N / (N - 1) times its freedom. Over many small strata that excess
    would reject every true null, so all but a harmless part of it is taken off. The result is NaN
    if one of the two variables varies in no stratum.
    """
    statistic, bias, freedom, first, start = 0.0, 0.0, 0, 0, 0
    root_varies = other_varies = False
    while first < n_cells:
        last, n_cases, n_seen = first, 0, 0
        while last < n_cells and c.cell_row[last] == c.cell_row[first]:
            n_cases, n_seen = n_cases + c.cell_size[last], n_seen + (c.cell_size[last] > 0)
            last += 1
        if n_seen > 1 or (n_cases > 1 and not other_varies):
            if is_counted:
                total, n_columns = _from_counts(c, first, last, other, n_cases)
            else:
                total, n_columns = _from_cases(c, first, last, other, start, n_cases)
            root_varies, other_varies = root_varies or n_seen > 1, other_varies or n_columns > 1
            statistic += n_cases * (total - 1) if n_seen > 1 else 0.0
            freedom += (n_seen - 1) * (n_columns - 1)
            bias += (n_seen - 1) * (n_columns - 1) / (n_cases - 1)
        first, start = last, start + n_cases
    if not (root_varies and other_varies):
        return np.nan
    return log_tail(statistic - max(bias - _MOST_BIAS * math.sqrt(2 * freedom), 0), freedom)


@inlined
def _from_counts(c: Counter, first: int, last: int, other: int, n_cases: int) -> tuple[float, int]:
    """That sum over some cells, and the states of `other` that they show, after `count_bits`."""
    n_states, total, n_columns = c.n_states[other], 0.0, 0
    for state in range(n_states):
        column = c.row_counts[c.cell_row[first] * n_states + state]
        n_columns += column > 0
        for cell in range(first, last):
            count = c.cell_counts[cell * n_states + state]
            total += _term(count, c.cell_size[cell], column, n_cases)
    return total, n_columns


@inlined
def _from_cases(
    c: Counter, first: int, last: int, other: int, start: int, n_cases: int
) -> tuple[float, int]:
    """The same after `split_sorted`, where the cells' cases begin at `start`."""
    codes, in_cell, in_row, seen = c.codes[other], c.tally[0], c.tally[1], c.tally[2]
    total, n_columns = 0.0, 0
    for case in c.order[0, start : start + n_cases]:
        seen[n_columns] = state = codes[case]
        n_columns += in_row[state] == 0
        in_row[state] += 1
    for cell in range(first, last):
        for case in c.order[0, start : start + c.cell_size[cell]]:
            in_cell[codes[case]] += 1
        start += c.cell_size[cell]
        for state in seen[:n_columns]:
            total += _term(in_cell[state], c.cell_size[cell], in_row[state], n_cases)
            in_cell[state] = 0
    for i in range(n_columns + 1):
        in_row[seen[i]] = seen[i] = 0
    return total, n_columns


@inlined
def _term(count: int, row: int, column: int, n_cases: int) -> float:
    """A cell's O² / (row x column), or Poisson's deviance where two rare states share a few cases.

    There Pearson's (O - E)² / E takes a single case for proof of dependence.
    """
    term = count * count / max(row * column, 1)
    if _RARE * max(row, column) <= n_cases and row * column / n_cases < count <= _FEW:
        expected = row * column / n_cases
        deviance = 2 * (count * math.log(count / expected) - count + expected)
        term -= ((count - expected) ** 2 / expected - deviance) / n_cases
    return term


def log_p_by_deviance(c: Counter, a: int, b: int, given: Ints) -> float:
    """The likelihood-ratio (G) test of one pair, on the same degrees of freedom as Pearson's."""
    strata = np.zeros(c.codes.shape[1], dtype=np.int64)
    for one in given:
        strata = strata * c.n_states[one] + c.codes[one]
        if strata.max() > len(strata):  # numbered anew, so as never to overflow
            strata = np.unique(strata, return_inverse=True)[1]

    def tally(*variables: int) -> tuple[float, Ints]:
        """The sum of N ln N over the cells that occur, and how many each stratum has."""
        cells, size = strata, 1
        for one in variables:
            cells, size = cells * c.n_states[one] + c.codes[one], size * c.n_states[one]
        seen, counts = np.unique(cells, return_counts=True)
        return float(counts @ np.log(counts)), np.unique(seen // size, return_counts=True)[1]

    (of_rows, n_rows), (of_columns, n_columns) = tally(a), tally(b)
    deviance = 2 * (tally(a, b)[0] + tally()[0] - of_rows - of_columns)
    with np.errstate(divide="ignore"):
        return float(np.log(chdtrc((n_rows - 1) @ (n_columns - 1), max(deviance, 0))))
