"""The scores on moments: `gaussian_bic`, `bge` and `additive`.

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
from bnlab.learning.scores.moments import ROUGHNESS, Moments

RIDGE = 1e-12  # added to every variance, so that a parent which repeats others explains nothing
FLOOR = 1e-9  # a smaller share of a variance is rounding noise, which no parent can explain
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


# Scoring where a variable is a block of columns: `additive`, and `gaussian_bic` with states.
#
# The columns on which a child is regressed form a stack, with a row of the Cholesky factor for
# each. So a column can be tried, and taken off again, with no work on those below it.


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


# The three scores, as the numbers that a scorer needs.
#
# A scorer gives what a family gains over no parents, and `baseline` the rest. The units of the data
# are then in no number that a search compares.

MOMENT_SCORES = ("gaussian_bic", "bge", "additive")
_BGE_SCALE = 0.5  # t, of bnlearn's prior: alpha_mu is 1, and alpha_w the number of variables plus 2
# No real effect is exactly a curve of ours, and the likelihood that other parents can glean from
# the misfit grows with the cases. An arc costs this times their root, which a true arc outgrows.
_ARC_COST = 0.1
_CURVE_COST = 3.0  # nats: a curve is taken to be a twentieth as likely as a line


def moment_scorer(
    m: Moments, score: str, penalty: float, max_parents: int, has_blocks: bool, n_columns: int
) -> LineScorer | BlockScorer:
    """A scorer for families of up to `max_parents`. A variable of several columns is a block."""
    k, cost = np.arange(max_parents + 2, dtype=float), penalty * math.log(m.n_cases) / 2
    if score == "bge":
        shrunk = _BGE_SCALE / (m.n_cases - 1 + _BGE_SCALE)
        constants = _bge_constants(m.n_cases, k)
        return _lines(m, shrunk, constants - constants[0], (m.n_cases + 3 + k) / 2, 0.5)
    if score == "gaussian_bic" and not has_blocks:
        constants = np.where(k <= max(m.n_cases - 2, 0), -cost * k, -np.inf)
        return _lines(m, RIDGE, constants, np.full(len(k), m.n_cases / 2), 0.0)
    if score == "gaussian_bic":
        return _blocks(m, max_parents, 0.0, cost, np.zeros(m.overstatement.shape))
    # In a wide table the pairs to choose from are so many that some always look related. The second
    # cost holds the false arcs among unrelated columns to about one, as in Chen and Chen (2008).
    by_width = math.log(max(n_columns - 1, 1) ** 2 / m.n_cases)
    arc_cost = penalty * max(_ARC_COST * math.sqrt(m.n_cases), by_width)
    # A gain that is overstated by some factor has to pass a cost that is higher by that factor.
    in_all = arc_cost + cost * np.outer(m.n_lines, m.n_lines)
    arc_costs = arc_cost + (m.overstatement - 1) * in_all
    return _blocks(m, max_parents, 1 / (m.n_cases + 1), cost, arc_costs)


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


def _blocks(
    m: Moments, max_parents: int, softening: float, cost: float, arc_costs: Floats
) -> BlockScorer:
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
        softening,
        cost * m.n_lines.astype(float),
        np.pad(arc_costs, [(0, 0), (0, 1)]),
        _CURVE_COST,
        ROUGHNESS,
        empty,
        np.empty(depth, dtype=np.int64),
        np.empty((depth, depth)),
        np.empty((widest, depth)),
        np.empty((widest, widest)),
        np.empty(n + 1, dtype=np.int64),
        np.empty((0, len(m.correlations))),
        np.empty(n + 1),
        n,
    )
