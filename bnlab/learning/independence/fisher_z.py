"""The test `fisher_z`: of partial correlation, between blocks of columns.

The columns that are regressed on form a stack, with a row of the Cholesky factor for each. One
that repeats those below it counts for nothing, so degrees of freedom go by rank.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined, inner
from bnlab.learning.independence.chi_squared import log_tail
from bnlab.learning.scores.moments import FLOOR, Moments

Span = tuple[int, int]  # of columns


class MomentTester(NamedTuple):
    """A test on a matrix of correlations."""

    matrix: Floats
    is_live: NDArray[np.bool_]
    starts: Ints  # [variable], with the end of the last
    n_cases: int
    columns: Ints  # scratch: the stack
    factor: Floats  # scratch, with one over each pivot's root on the diagonal
    log_p: Floats


def moment_tester(m: Moments, most_given: int) -> MomentTester:
    """Room for tests on so many variables."""
    depth = np.sort(m.n_lines)[::-1][: most_given + 2].sum()
    scratch = np.empty(depth, dtype=np.int64), np.empty((depth, depth))
    log_p = np.full(len(m.n_lines), -np.inf)
    return MomentTester(m.correlations, m.is_live, m.starts, m.n_cases, *scratch, log_p)


def on_moments(t: MomentTester, root: int, given: Ints, others: Ints) -> None:
    """`test_others`."""
    depth = 0
    for one in given:
        depth = _stack(t, (t.starts[one], t.starts[one + 1]), depth)[0]
    lines = t.starts[root], t.starts[root + 1]
    top = _stack(t, lines, depth)[0]
    for other in others:
        own = t.starts[other], t.starts[other + 1]
        if lines[1] - lines[0] == 1 == own[1] - own[0]:
            log_p = _fisher(t, other, depth) if top > depth else np.nan
            t.log_p[other] = 0.0 if np.isnan(log_p) and not depth else log_p  # of a constant
        else:
            t.log_p[other] = log_tail(*wilks(t, lines, own, depth, 0))
            _stack(t, lines, depth)


@inlined
def _fisher(t: MomentTester, other: int, depth: int) -> float:
    """Fisher's z, for a variable and the column at `depth`, given those below."""
    left = _push(t, t.starts[other], depth + 1)
    shared = t.factor[depth + 1, depth] ** 2
    if left + shared <= FLOOR:
        return np.nan
    squared, weight = shared / (max(left, FLOOR**2) + shared), t.n_cases - depth - 3
    # atanh(r) is at least r + r³/3, and the log of the tail past z at most -z²/2.
    bound = -weight * squared * (1 + squared / 3) ** 2 / 2
    if bound < t.log_p[other]:
        return bound
    return log_tail(weight * math.atanh(min(math.sqrt(squared), 1 - FLOOR)) ** 2, 1)


@inner
def wilks(t: MomentTester, first: Span, second: Span, depth: int, spent: int) -> tuple[float, int]:
    """Wilks's lambda for two spans given the stack, as Bartlett's chi-squared and its freedom."""
    top, log_alone = _stack(t, second, depth)
    n_second, n_first = top - depth, _stack(t, first, depth)[0] - depth
    spare = t.n_cases - 1 - depth - spent
    if spare <= n_first + n_second:
        return 0.0, 0
    log_beside = _stack(t, second, depth + n_first)[1]
    return (spare - (n_first + n_second + 1) / 2) * (log_alone - log_beside), n_first * n_second


@inner
def _stack(t: MomentTester, span: Span, depth: int) -> tuple[int, float]:
    """Add the columns that bring something new. Return the depth, and their log determinant."""
    log_volume = 0.0
    for column in range(span[0], span[1]):
        pivot = _push(t, column, depth)
        log_volume += math.log(max(pivot, FLOOR))
        if pivot > FLOOR:
            t.columns[depth], t.factor[depth, depth] = column, 1 / math.sqrt(pivot)
            depth += 1
    return depth, log_volume


@inlined
def _push(t: MomentTester, column: int, depth: int) -> float:
    """Write a column's row of the factor at `depth`, and return the variance left to it."""
    row, source, pivot = t.factor[depth], t.matrix[column], 1.0 * t.is_live[column]
    for i in range(depth):
        value, lower = source[np.uint64(t.columns[i])], t.factor[i]
        for j in range(i):
            value -= lower[j] * row[j]
        row[i] = value = value * lower[i]
        pivot -= value * value
    return pivot
