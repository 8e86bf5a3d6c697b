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
    """A score on `Moments`. It has the fields that `seam` asks of any scorer."""

    matrix: Floats
    starts: Ints
    n_lines: Ints
    n_cases: int
    softening: float  # the share of a child's variance that is never explained
    costs: Floats  # [child]: of each column that it is regressed on
    arc_cost: float  # of each parent, beside its columns
    curve_cost: float  # of having a curve at all
    roughness: Floats  # [wave]
    empty: Floats  # [child]: `_log_rest` with no parents
    columns: Ints  # scratch: the stack
    factor: Floats  # scratch: [depth, depth], with one over each pivot's root on the diagonal
    shares: Floats  # scratch: [line of the child, depth], its rows of the factor
    rest: Floats  # scratch: [line, line]
    straight: Ints  # scratch: the parents that have no curve yet
    scores: Floats
    blank: int
    gives_row: bool


def on_blocks(s: BlockScorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras`. A family that would leave no case to measure its error scores -inf."""
    room, n_lines = max(s.n_cases - 1 - s.n_lines[child], 0), 0
    for parent in parents:
        n_lines += s.n_lines[parent]
    depth = 0
    for parent in parents[: len(parents) if n_lines <= room else 0]:
        depth = _push_lines(s, child, parent, depth)
    for extra in extras:
        allow_interrupt()
        if n_lines + s.n_lines[extra] > room:
            s.scores[extra] = -np.inf
            continue
        for i, parent in enumerate(parents):
            s.straight[i] = parent
        s.straight[len(parents)] = extra
        top = _push_lines(s, child, extra, depth)
        fit = _bend(s, child, len(parents) + 1, top, room)
        s.scores[extra] = fit - s.arc_cost * (len(parents) + (extra != s.blank))


@inlined
def _push_lines(s: BlockScorer, child: int, parent: int, depth: int) -> int:
    for line in range(s.n_lines[parent]):
        _push(s, child, s.starts[parent] + line, depth + line, 1.0)
    return depth + s.n_lines[parent]


@inlined
def _bend(s: BlockScorer, child: int, n_straight: int, depth: int, room: int) -> float:
    """The score, once the parent whose curve gains most has been given it, until none gains.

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
            return max(score, _rescale(s, child, depth, room) - spent)
        parent, n_straight = s.straight[chosen], n_straight - 1
        s.straight[chosen] = s.straight[n_straight]
        for j in range(length):
            _push(s, child, s.starts[parent] + s.n_lines[parent] + j, depth + j, 1.0)
        depth += length


@inlined
def _rescale(s: BlockScorer, child: int, depth: int, room: int) -> float:
    """The best score with the child bent too, since effects need not add on its normal scores.

    To second order, the Jacobian of that change of scale is a ridge on the child's own waves.
    """
    first, rest, score = s.starts[child] + s.n_lines[child], 1.0, -np.inf
    for j in range(depth):
        rest -= (1 - s.softening) * s.shares[0, j] ** 2
    for j in range(min(s.starts[child + 1] - first, room // 2 - depth)):
        _push(s, child, first + j, depth + j, 1 + rest * s.roughness[j])
        score = max(score, _fit(s, child, depth + j + 1))
    return score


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
