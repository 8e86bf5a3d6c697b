"""Scoring where each variable is one column: `gaussian_bic` and `bge`.

Regressing every variable on a family's parents at once, by a Cholesky factor that is as wide as the
table, leaves all that is needed to score each further parent. Both scores have the form

    constants[k] - powers[k] ln(the child's residual variance) - volume ln det(the k parents)
"""

import math
from typing import NamedTuple

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined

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
