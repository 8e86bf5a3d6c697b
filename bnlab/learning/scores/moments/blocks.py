"""Scoring where a variable is a block of columns: `additive`, and `gaussian_bic` with states.

The columns on which a child is regressed form a stack, with a row of the Cholesky factor for each.
So a column can be tried, and taken off again, with no work on those below it.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined
from bnlab.learning.scores.moments.lines import FLOOR


class BlockScorer(NamedTuple):
    """A score on `Moments`."""

    matrix: Floats
    starts: Ints
    n_lines: Ints
    n_cases: int
    softening: float  # the share of a child's variance that is never explained
    costs: Floats  # [child]: of each column that it is regressed on
    arc_costs: Floats  # [child, parent]: beside those of its columns
    curve_cost: float  # of having a curve at all
    roughness: Floats  # [wave]
    empty: Floats  # [child]: `_log_rest` with no parents
    columns: Ints  # scratch: the stack
    factor: Floats  # scratch: [depth, depth], with one over each pivot's root on the diagonal
    shares: Floats  # scratch: [line of the child, depth], its rows of the factor
    rest: Floats  # scratch: [line, line]
    straight: Ints  # scratch: the parents that have no curve yet
    wide: (
        Floats  # scratch for `_estimate`: [depth + 2, column]. With no rows, all scores are exact.
    )
    scores: Floats
    blank: int


def on_blocks(s: BlockScorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras`. A family that would leave no case to measure its error scores -inf.

    With room in `wide`, a further parent that is far from breaking even gets only an estimate.
    """
    room, n_lines, spent = max(s.n_cases - 1 - s.n_lines[child], 0), 0, 0.0
    for parent in parents:
        n_lines += s.n_lines[parent]
        spent += s.arc_costs[child, parent]
    depth = 0
    for parent in parents[: len(parents) if n_lines <= room else 0]:
        depth = _push_lines(s, child, parent, depth)
    own, is_estimated = 0.0, False
    for extra in extras[::-1]:  # so that the blank, if it is there, comes first
        allow_interrupt()
        if n_lines + s.n_lines[extra] > room:
            s.scores[extra] = -np.inf
            continue
        if is_estimated and s.n_lines[extra] == 1:
            least, most = _estimate(s, child, extra)
            cost = s.costs[child] + s.arc_costs[child, extra]
            if most < cost / 2 or least > 2 * cost:
                s.scores[extra] = own + least - cost
                continue
        for i, parent in enumerate(parents):
            s.straight[i] = parent
        s.straight[len(parents)] = extra
        top = _push_lines(s, child, extra, depth)
        fit, top = _bend(s, child, len(parents) + 1, top, room)
        s.scores[extra] = fit - spent - s.arc_costs[child, extra]
        if extra == s.blank and len(extras) > 1 and s.n_lines[child] == 1:
            own, is_estimated = s.scores[extra], top + 2 <= len(s.wide)
            if is_estimated:
                _regress_all(s, child, top)


@inlined
def _regress_all(s: BlockScorer, child: int, depth: int) -> None:
    """Put in `wide[0]` the share of the child's error that each column would explain on its own."""
    shares, variances, source = s.wide[0], s.wide[1], s.matrix[s.starts[child]]
    for column in range(len(shares)):
        shares[column], variances[column] = source[column], 1.0
    for i in range(depth):
        row, source = s.wide[i + 2], s.matrix[s.columns[i]]
        for column in range(len(row)):
            row[column] = source[column]
        for j in range(i):
            earlier, weight = s.wide[j + 2], s.factor[i, j]
            for column in range(len(row)):
                row[column] -= weight * earlier[column]
        scale, weight = s.factor[i, i], s.shares[0, i]
        for column in range(len(row)):
            row[column] = value = row[column] * scale
            variances[column] -= value * value
            shares[column] -= value * weight
    rest = s.softening + (1 - s.softening) * variances[s.starts[child]]
    for column in range(len(shares)):
        shares[column] = shares[column] ** 2 / (max(variances[column], FLOOR) * rest)


@inlined
def _estimate(s: BlockScorer, child: int, extra: int) -> tuple[float, float]:
    """After `_regress_all`: what a parent's line adds before its cost, and at most with a curve."""
    shares = s.wide[0, s.starts[extra] : s.starts[extra + 1]]
    line = -s.n_cases / 2 * math.log1p(-min(shares[0], 1 - FLOOR))
    curve, best = -s.curve_cost, 0.0
    for share in shares[1:]:
        curve += s.n_cases / 2 * share / max(1 - share, FLOOR) - s.costs[child]
        best = max(best, curve)
    return line, line + best


@inlined
def _push_lines(s: BlockScorer, child: int, parent: int, depth: int) -> int:
    for line in range(s.n_lines[parent]):
        _push(s, child, s.starts[parent] + line, depth + line, 1.0)
    return depth + s.n_lines[parent]


@inlined
def _bend(s: BlockScorer, child: int, n_straight: int, depth: int, room: int) -> tuple[float, int]:
    """The score and depth, once the parent whose curve gains most has it, until none gains.

    A curve has as many of its columns, in their order, as score best. The child's own comes last.
    """
    score, spent = _fit(s, child, depth), 0.0
    while True:
        chosen, length = -1, 0
        spent += s.curve_cost
        for i in range(n_straight):
            parent = s.straight[i]
            first = s.starts[parent] + s.n_lines[parent]
            for j in range(min(s.starts[parent + 1] - first, room // 2 - depth)):
                _push(s, child, first + j, depth + j, 1.0)
                bent = _fit(s, child, depth + j + 1) - spent
                if bent > score:
                    score, chosen, length = bent, i, j + 1
        if chosen < 0:
            rescaled, top = _rescale(s, child, depth, room)
            return (rescaled - spent, top) if rescaled - spent > score else (score, depth)
        parent, n_straight = s.straight[chosen], n_straight - 1
        s.straight[chosen] = s.straight[n_straight]
        for j in range(length):
            _push(s, child, s.starts[parent] + s.n_lines[parent] + j, depth + j, 1.0)
        depth += length


@inlined
def _rescale(s: BlockScorer, child: int, depth: int, room: int) -> tuple[float, int]:
    """The best score with the child bent too, since effects need not add on its normal scores.

    To second order, the Jacobian of that change of scale is a ridge on the child's own waves.
    """
    first, rest, score, top = s.starts[child] + s.n_lines[child], 1.0, -np.inf, depth
    for j in range(depth):
        rest -= (1 - s.softening) * s.shares[0, j] ** 2
    for j in range(min(s.starts[child + 1] - first, room // 2 - depth)):
        _push(s, child, first + j, depth + j, 1 + rest * s.roughness[j])
        bent = _fit(s, child, depth + j + 1)
        if bent > score:
            score, top = bent, depth + j + 1
    return score, top


@inlined
def _push(s: BlockScorer, child: int, column: int, depth: int, pivot: float) -> None:
    """Put at `depth` a column of variance `pivot`. One that repeats others explains nothing."""
    row, source = s.factor[depth], s.matrix[column]
    for i in range(depth):
        value, lower = source[np.uint64(s.columns[i])], s.factor[i]
        for j in range(i):
            value -= lower[j] * row[j]
        row[i] = value = value * lower[i]
        pivot -= value * value
    s.columns[depth], row[depth] = column, 1 / math.sqrt(pivot) if pivot > FLOOR else 0.0
    for line in range(s.n_lines[child]):
        value, shares = source[s.starts[child] + line], s.shares[line]
        for j in range(depth):
            value -= shares[j] * row[j]
        shares[depth] = value * row[depth]


@inlined
def _fit(s: BlockScorer, child: int, depth: int) -> float:
    """What the stack gains over no parents: the log-likelihood ratio, less its columns' cost."""
    first, log_rest = s.starts[child], 0.0
    for a in range(s.n_lines[child]):  # the log determinant of what is left, again by Cholesky
        for b in range(a + 1):
            value = 0.0
            for j in range(depth):
                value += s.shares[a, j] * s.shares[b, j]
            value = s.matrix[first + a, first + b] - (1 - s.softening) * value
            for j in range(b):
                value -= s.rest[a, j] * s.rest[b, j] / s.rest[j, j]
            s.rest[a, b] = max(value, FLOOR) if a == b else value
        log_rest += math.log(s.rest[a, a])
    return s.n_cases / 2 * (s.empty[child] - log_rest) - s.costs[child] * depth
