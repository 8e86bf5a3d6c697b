"""The scores on moments: `gaussian_bic` and `bge`.

Regressing every variable on a family's parents at once, by a Cholesky factor that is as wide as the
table, leaves all that is needed to score each further parent. Both scores have the form

    constants[k] - powers[k] ln(the child's residual variance) - volume ln det(the k parents)
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined
from bnlab.learning.scores.moments import FLOOR, RIDGE, Moments

_SMALL = 0.1  # a share explained, below which the series in `_log_of_rest` is exact


class LineScorer(NamedTuple):
    """A score on a matrix of correlations."""

    matrix: Floats
    constants: Floats  # [number of parents]
    powers: Floats
    volume: float
    factor: Floats  # scratch: [parent, variable]
    left: Floats  # scratch: variances and covariances with the child given the parents; a vector
    scores: Floats
    blank: int


def on_lines(s: LineScorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras`, for all variables, since that is quicker than picking some out."""
    allow_interrupt()
    k, variances, covariances, scores = len(parents), s.left[0], s.left[1], s.scores
    log_volume = _regress(s, child, parents)
    rest = max(variances[child], FLOOR)
    log_rest, constant, power = math.log(rest), s.constants[k + 1], s.powers[k + 1]
    start = constant - power * log_rest - s.volume * log_volume
    most = 1 - FLOOR / rest
    for other in range(len(variances)):
        share = min(covariances[other] ** 2 / (max(variances[other], RIDGE) * rest), most)
        covariances[other] = share
        scores[other] = start - power * _log_of_rest(share)
    for other in range(len(variances)):
        if covariances[other] > _SMALL:
            scores[other] = start - power * math.log(1 - covariances[other])
    if s.volume:
        for other in range(len(variances)):
            scores[other] -= s.volume * math.log(max(variances[other], RIDGE))
    scores[s.blank] = s.constants[k] - s.powers[k] * log_rest - s.volume * log_volume
    for gone in range(k):
        precision, slope = _coefficient(s, child, parents, gone)
        without = max(variances[child] + slope**2 / precision, FLOOR)
        scores[parents[gone]] = s.constants[k - 1] - s.powers[k - 1] * math.log(without)
        if s.volume:
            scores[parents[gone]] -= s.volume * (log_volume + math.log(precision))


@inlined
def _regress(s: LineScorer, child: int, parents: Ints) -> float:
    """Fill `factor` and `left`. Return the parents' log determinant, if the score needs it."""
    variances, covariances, own, log_volume = s.left[0], s.left[1], s.matrix[child], 0.0
    for other in range(len(own)):
        variances[other], covariances[other] = 1.0, own[other]
    for i, parent in enumerate(parents):
        row, source = s.factor[i], s.matrix[parent]
        for other in range(len(row)):
            row[other] = source[other]
        for j in range(i):
            earlier, weight = s.factor[j], s.factor[j, parent]
            for other in range(len(row)):
                row[other] -= weight * earlier[other]
        pivot = max(variances[parent], RIDGE)
        scale = 1 / math.sqrt(pivot)
        weight = row[child] * scale
        for other in range(len(row)):
            value = row[other] * scale
            row[other] = value
            variances[other] -= value * value
            covariances[other] -= value * weight
        s.left[3, i] = scale
        if s.volume:
            log_volume += math.log(pivot)
    return log_volume


@inlined
def _coefficient(s: LineScorer, child: int, parents: Ints, which: int) -> tuple[float, float]:
    """One over a parent's variance given the other parents, and the child's slope on it."""
    inverse, precision, slope = s.left[2], 0.0, 0.0  # a column of the factor's inverse
    for i in range(which, len(parents)):
        value = 1.0 if i == which else 0.0
        for j in range(which, i):
            value -= s.factor[j, parents[i]] * inverse[j]
        inverse[i] = value = value * s.left[3, i]
        precision, slope = precision + value * value, slope + value * s.factor[i, child]
    return precision, slope


@inlined
def _log_of_rest(share: float) -> float:
    """ln(1 - share) by the series of atanh, which unlike `log` can be done on many at once."""
    z = share / (2 - share)
    y = z * z
    return -2 * z * (1 + y * (1 / 3 + y * (1 / 5 + y * (1 / 7 + y * (1 / 9 + y / 11)))))


# `gaussian_bic` with states, where a variable is a block of columns.
#
# The columns on which a child is regressed form a stack, with a row of the Cholesky factor for
# each. So a column can be tried, and taken off again, with no work on those below it.


class BlockScorer(NamedTuple):
    """A score on `Moments`."""

    matrix: Floats
    starts: Ints
    n_lines: Ints
    n_cases: int
    costs: Floats  # [child]: of each column that it is regressed on
    empty: Floats  # [child]: the log determinant of its columns
    columns: Ints  # scratch: the stack
    factor: Floats  # scratch: [depth, depth], with one over each pivot's root on the diagonal
    shares: Floats  # scratch: [line of the child, depth], its rows of the factor
    rest: Floats  # scratch: [line, line]
    scores: Floats
    blank: int


def on_blocks(s: BlockScorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras`. A family that would leave no case to measure its error scores -inf."""
    room, n_lines, depth = max(s.n_cases - 1 - s.n_lines[child], 0), 0, 0
    for parent in parents:
        n_lines += s.n_lines[parent]
    for parent in parents[: len(parents) if n_lines <= room else 0]:
        depth = _push_lines(s, child, parent, depth)
    for extra in extras:
        allow_interrupt()
        if n_lines + s.n_lines[extra] > room:
            s.scores[extra] = -np.inf
        else:
            s.scores[extra] = _fit(s, child, _push_lines(s, child, extra, depth))


@inlined
def _push_lines(s: BlockScorer, child: int, parent: int, depth: int) -> int:
    for line in range(s.n_lines[parent]):
        _push(s, child, s.starts[parent] + line, depth + line)
    return depth + s.n_lines[parent]


@inlined
def _push(s: BlockScorer, child: int, column: int, depth: int) -> None:
    """Put a column at `depth`. One that repeats others explains nothing."""
    row, source, pivot = s.factor[depth], s.matrix[column], 1.0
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
            value = s.matrix[first + a, first + b] - value
            for j in range(b):
                value -= s.rest[a, j] * s.rest[b, j] / s.rest[j, j]
            s.rest[a, b] = max(value, FLOOR) if a == b else value
        log_rest += math.log(s.rest[a, a])
    return s.n_cases / 2 * (s.empty[child] - log_rest) - s.costs[child] * depth


# The two scores, as the numbers that a scorer needs.
#
# A scorer gives what a family gains over no parents, and `baseline` the rest. The units of the data
# are then in no number that a search compares.

_BGE_SCALE = 0.5  # t, of bnlearn's prior: alpha_mu is 1, and alpha_w the number of variables plus 2


def moment_scorer(
    m: Moments, score: str, penalty: float, max_parents: int, has_blocks: bool
) -> LineScorer | BlockScorer:
    """A scorer for families of up to `max_parents`. A variable of several columns is a block."""
    k, cost = np.arange(max_parents + 2, dtype=float), penalty * math.log(m.n_cases) / 2
    if score == "bge":
        shrunk = _BGE_SCALE / (m.n_cases - 1 + _BGE_SCALE)
        constants = _bge_constants(m.n_cases, k)
        return _lines(m, shrunk, constants - constants[0], (m.n_cases + 3 + k) / 2, 0.5)
    if not has_blocks:
        constants = np.where(k <= max(m.n_cases - 2, 0), -cost * k, -np.inf)
        return _lines(m, RIDGE, constants, np.full(len(k), m.n_cases / 2), 0.0)
    return _blocks(m, max_parents, cost)


def baseline(m: Moments, score: str, penalty: float) -> Floats:
    """Each variable's score with no parents. That of a constant is 0, as with counts."""
    if score == "bge":
        return m.can_vary * _bge_constants(m.n_cases, np.zeros(1))
    d = m.n_lines
    fit = -m.n_cases / 2 * (d * math.log(2 * math.pi * math.e) + m.log_variances)
    return m.can_vary * (fit - penalty * d * (d + 3) / 2 * math.log(m.n_cases) / 2)


def _bge_constants(n_cases: int, k: Floats) -> Floats:
    """BGe (Kuipers, Moffa and Heckerman, 2014) for k parents, but for the determinants."""
    return (
        gammaln((n_cases + 3 + k) / 2)
        - gammaln((3 + k) / 2)
        - (math.log(n_cases + 1) + n_cases * math.log(math.pi)) / 2
        + (3 + 2 * k) / 2 * math.log(_BGE_SCALE)
        - (n_cases + 3 + 2 * k) / 2 * math.log(n_cases - 1 + _BGE_SCALE)
    )


def _lines(
    m: Moments, shrunk: float, constants: Floats, powers: Floats, volume: float
) -> LineScorer:
    n, matrix = len(m.n_lines), m.correlations * (1 - shrunk)
    np.fill_diagonal(matrix, 1)
    scratch = np.empty((len(constants), n)), np.empty((4, n))
    return LineScorer(matrix, constants, powers, volume, *scratch, np.empty(n + 1), n)


def _blocks(m: Moments, max_parents: int, cost: float) -> BlockScorer:
    n, widest = len(m.n_lines), m.n_lines.max()
    depth = min(np.sort(np.diff(m.starts))[::-1][: max_parents + 1].sum(), m.n_cases)
    empty = np.zeros(n)
    for child in np.flatnonzero(m.n_lines > 1):
        own = slice(m.starts[child], m.starts[child + 1])
        empty[child] = np.linalg.slogdet(m.correlations[own, own])[1]
    return BlockScorer(
        m.correlations,
        np.append(m.starts, m.starts[-1]),  # the blank has no columns
        np.append(m.n_lines, 0),
        m.n_cases,
        cost * m.n_lines.astype(float),
        empty,
        np.empty(depth, dtype=np.int64),
        np.empty((depth, depth)),
        np.empty((widest, depth)),
        np.empty((widest, widest)),
        np.empty(n + 1),
        n,
    )
