"""Tests of partial correlation between blocks of columns: `fisher_z` and `additive`.

The columns that are regressed on form a stack, with a row of the Cholesky factor for each. One that
repeats those below it counts for nothing, so degrees of freedom go by rank.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined, inner
from bnlab.learning.independence.tails import log_tail
from bnlab.learning.scores.moments.curves import n_waves
from bnlab.learning.scores.moments.lines import FLOOR
from bnlab.learning.scores.moments.summary import Moments

Span = tuple[int, int]  # of columns
# Waves pick up whatever is not additive in the effects of those given, and more so with more cases.
# So their statistic is first cut by this times the root of the cases, which a true curve outgrows.
# It also leaves nearly all of the level to the test of the lines.
_MISFIT = 0.5


class MomentTester(NamedTuple):
    """A test on `Moments`."""

    matrix: Floats
    is_live: NDArray[np.bool_]
    starts: Ints  # [variable]: its lines begin here,
    curves: Ints  # the waves of its curve here,
    ends: Ints  # and those that are used end here
    n_cases: int
    overstatement: Floats
    columns: Ints  # scratch: the stack
    factor: Floats  # scratch, with one over each pivot's root on the diagonal
    log_p: Floats


def moment_tester(m: Moments, most_given: int) -> MomentTester:
    """Room for tests on so many variables."""
    starts = m.starts[:-1].copy()
    curves = starts + m.n_lines
    ends = np.minimum(curves + n_waves(m.n_cases), m.starts[1:])
    depth = np.sort(ends - starts)[::-1][: most_given + 2].sum()
    scratch = np.empty(depth, dtype=np.int64), np.empty((depth, depth))
    log_p = np.full(len(starts), -np.inf)
    return MomentTester(
        m.correlations, m.is_live, starts, curves, ends, m.n_cases, m.overstatement, *scratch, log_p
    )


def on_moments(t: MomentTester, root: int, given: Ints, others: Ints) -> None:
    """`test_others`. With curves, there is a test of the lines and one of what waves add."""
    depth = 0
    for one in given:
        depth = _stack(t, (t.starts[one], t.ends[one]), depth)[0]
    lines, waves = (t.starts[root], t.curves[root]), (t.curves[root], t.ends[root])
    top = _stack(t, lines, depth)[0]
    for other in others:
        factor = t.overstatement[root, other]
        if t.ends[root] - lines[0] == 1 == t.ends[other] - t.starts[other]:
            t.log_p[other] = _fisher(t, other, depth, factor) if top > depth else 0.0
            continue
        own, own_waves = (t.starts[other], t.curves[other]), (t.curves[other], t.ends[other])
        statistic, freedom = _wilks(t, lines, own, depth)
        straight = log_tail(statistic / factor, freedom)
        forth, n_forth = _wilks(t, own_waves, lines, _stack(t, own, depth)[0])
        back, n_back = _wilks(t, waves, own, _stack(t, lines, depth)[0])
        bent = log_tail((forth + back) / factor - _MISFIT * math.sqrt(t.n_cases), n_forth + n_back)
        t.log_p[other] = min(straight, bent)


@inlined
def _fisher(t: MomentTester, other: int, depth: int, factor: float) -> float:
    """Fisher's z, for a variable and the column at `depth`, given those below."""
    left = _push(t, t.starts[other], depth + 1)
    shared = t.factor[depth + 1, depth] ** 2
    if left + shared <= FLOOR:
        return 0.0
    squared, weight = shared / (max(left, FLOOR**2) + shared), (t.n_cases - depth - 3) / factor
    # atanh(r) is at least r + r³/3, and the log of the tail past z at most -z²/2.
    bound = -weight * squared * (1 + squared / 3) ** 2 / 2
    if bound < t.log_p[other]:
        return bound
    return log_tail(weight * math.atanh(min(math.sqrt(squared), 1 - FLOOR)) ** 2, 1)


@inner
def _wilks(t: MomentTester, first: Span, second: Span, depth: int) -> tuple[float, int]:
    """Wilks's lambda for two spans given the stack, as Bartlett's chi-squared and its freedom."""
    top, log_alone = _stack(t, second, depth)
    n_second, n_first = top - depth, _stack(t, first, depth)[0] - depth
    spare = t.n_cases - 1 - depth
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
