"""Likelihoods that need the rows: ordered probit, multinomial logit, and errors of any shape."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined, inner, vectorised
from bnlab.models.basis import Rows

# The slopes have Zellner's prior: the variance of a linear predictor costs half of this, in nats.
_RIDGE = 0.05
_TOLERANCE = 0.005  # nats that a further step would gain
_MOST_STEPS = 60
MEMORY = 8  # steps that L-BFGS remembers

_FAR, _FINE = 30, 64  # the reach of the tables below, and their points to a unit
_GRID = np.arange(-_FAR * _FINE, _FAR * _FINE + 1) / _FINE
_NORMAL = np.column_stack([ndtr(_GRID), np.exp(-(_GRID**2) / 2) / math.sqrt(2 * math.pi)])
_SHARES = np.linspace(0, 1, 2001)
_QUANTILES = ndtri(_SHARES.clip(1e-4, 1 - 1e-4))

THETA, GRADIENT, STEP, TRIED, TRIED_GRADIENT, _PAST = range(6)
N_VECTORS = _PAST + 2 * MEMORY


class Regression(NamedTuple):
    """A discrete child on some columns of mean 0.

    Its parameters are the slopes of each linear predictor in turn, and then one for each level.
    The logit has a predictor for each level, and those are its intercepts. The probit has one. Its
    first is not used, the cut below the `anchor` level is itself, and the others are the logs of
    the gaps between cuts, outward from there.
    """

    rows: Rows  # [column, case]
    columns: Ints  # those that are used
    inverse: Floats  # [column, column]: minus the inverse of their covariances
    levels: NDArray[np.uint16]  # [case]
    counts: Floats  # [level]
    n_predictors: int
    anchor: int
    residuals: Floats  # [predictor, case]: the slope of the log-likelihood on the predictor
    cuts: Floats  # [2, level + 1]: the probit's, and the slopes of the log-likelihood on them
    vectors: Floats  # [N_VECTORS, parameter]


@vectorised
def dot(a: NDArray[np.floating], b: NDArray[np.floating], n: int) -> float:
    """The sum of the first `n` products."""
    total = 0.0
    for i in range(n):
        total += np.float64(a[i]) * b[i]
    return total


@vectorised
def add_multiple(
    target: NDArray[np.floating], weight: float, a: NDArray[np.floating], n: int
) -> None:
    """Add to the first `n` of `target`."""
    for i in range(n):
        target[i] += weight * a[i]


@inner
def maximise(r: Regression, spread: float) -> float:
    """The mean log-likelihood over the margin's, by L-BFGS from the slopes in `vectors[THETA]`.

    A probit's predictor and error together have a standard deviation of about `spread`.
    """
    v, n, n_slopes = r.vectors, len(r.levels), r.n_predictors * len(r.columns)
    size, theta, step = n_slopes + len(r.counts), v[THETA], v[STEP]
    margin = _start(r, theta[n_slopes:], spread)
    value, n_known, scale = _evaluate(r, theta, v[GRADIENT]), 0, 1.0
    for _ in range(_MOST_STEPS):
        allow_interrupt()
        _direction(r, n_known, scale, size)
        promise, length = dot(step, v[GRADIENT], size), 1.0
        if promise < 2 * _TOLERANCE:
            break
        while True:
            for i in range(size):
                v[TRIED, i] = theta[i] + length * step[i]
            tried = _evaluate(r, v[TRIED], v[TRIED_GRADIENT])
            if tried >= value + 1e-4 * length * promise or length < 1e-9:
                break
            length /= 3
        moved, turned = v[_PAST + n_known % MEMORY], v[_PAST + MEMORY + n_known % MEMORY]
        for i in range(size):
            moved[i], turned[i] = length * step[i], v[GRADIENT, i] - v[TRIED_GRADIENT, i]
            theta[i], v[GRADIENT, i] = v[TRIED, i], v[TRIED_GRADIENT, i]
        value, curvature = tried, dot(moved, turned, size)
        if curvature > 0:
            _precondition(r, turned, step)
            n_known, scale = n_known + 1, curvature / dot(step, turned, size)
        else:
            n_known = 0
    return (value - margin) / n


@inner
def _start(r: Regression, own: Floats, spread: float) -> float:
    """Set the levels' parameters from their counts, and return the log-likelihood of those."""
    n, margin, below = len(r.levels), 0.0, 0.0
    for level, count in enumerate(r.counts):
        place = below / n * (len(_SHARES) - 1)
        low, high = _QUANTILES[int(place)], _QUANTILES[int(place) + 1]
        r.cuts[0, level] = spread * (low + (high - low) * (place - int(place)))
        own[level] = math.log(count / n)
        margin, below = margin + count * own[level], below + count
    if r.n_predictors == 1:
        for level in range(1, len(r.counts)):
            inward = level + (level < r.anchor) - (level > r.anchor)
            own[level] = math.log(max(abs(r.cuts[0, level] - r.cuts[0, inward]), 1e-3))
        own[r.anchor] = r.cuts[0, r.anchor]
    return margin


@inner
def _direction(r: Regression, n_known: int, scale: float, size: int) -> None:
    """The two loops of L-BFGS (Nocedal, 1980), into `vectors[STEP]`."""
    v, left, step, weights = r.vectors, r.vectors[TRIED], r.vectors[STEP], r.vectors[TRIED_GRADIENT]
    for i in range(size):
        left[i] = v[GRADIENT, i]
    oldest = max(n_known - MEMORY, 0)
    for past in range(n_known - 1, oldest - 1, -1):
        moved, turned = v[_PAST + past % MEMORY], v[_PAST + MEMORY + past % MEMORY]
        weights[past % MEMORY] = dot(moved, left, size) / dot(moved, turned, size)
        add_multiple(left, -weights[past % MEMORY], turned, size)
    _precondition(r, left, step)
    for i in range(size):
        step[i] *= scale
    for past in range(oldest, n_known):
        moved, turned = v[_PAST + past % MEMORY], v[_PAST + MEMORY + past % MEMORY]
        back = dot(turned, step, size) / dot(moved, turned, size)
        add_multiple(step, weights[past % MEMORY] - back, moved, size)


@inner
def _precondition(r: Regression, gradient: Floats, step: Floats) -> None:
    """Divide by roughly the information that there would be with no effects."""
    d, n = len(r.columns), len(r.levels)
    is_probit, own = r.n_predictors == 1, r.n_predictors * d
    usual = 0.75 * n
    for count in r.counts:
        usual = min(usual, 2 * (n - count))
    for predictor in range(r.n_predictors):
        for i, column in enumerate(r.columns):
            total = 0.0
            for j, other in enumerate(r.columns):
                total -= r.inverse[column, other] * gradient[predictor * d + j]
            step[predictor * d + i] = total / (usual if is_probit else r.counts[predictor])
    for level in range(len(r.counts)):
        information = r.counts[level]
        if is_probit and level >= r.anchor:
            information = usual if level == r.anchor else r.counts[level - 1]
        step[own + level] = gradient[own + level] / information


@inner
def _evaluate(r: Regression, theta: Floats, gradient: Floats) -> float:
    """The log-likelihood less the prior's cost. Fill in its `gradient`, and the residuals."""
    d, n, value = len(r.columns), len(r.levels), 0.0
    for predictor in range(r.n_predictors):
        own = r.residuals[predictor]
        own[:n] = 0.0
        for i, column in enumerate(r.columns):
            add_multiple(own, theta[predictor * d + i], r.rows[column], n)
        value -= _RIDGE / 2 * dot(own, own, n) / n
    first = r.n_predictors * d
    if r.n_predictors == 1:
        value += _probit(r, theta[first:], gradient[first:])
    else:
        value += _logit(r, theta[first:], gradient[first:])
    for predictor in range(r.n_predictors):
        for i, column in enumerate(r.columns):
            gradient[predictor * d + i] = dot(r.residuals[predictor], r.rows[column], n)
    return value


@inner
def _probit(r: Regression, own: Floats, gradient: Floats) -> float:
    """Turn the predictors into residuals, and return the log-likelihood."""
    cuts, pulls, n_levels, values = r.cuts[0], r.cuts[1], len(r.counts), r.residuals[0]
    cuts[0], cuts[r.anchor], cuts[n_levels] = -np.inf, own[r.anchor], np.inf
    for level in range(r.anchor + 1, n_levels):
        cuts[level] = cuts[level - 1] + math.exp(own[level])
    for level in range(r.anchor - 1, 0, -1):
        cuts[level] = cuts[level + 1] - math.exp(own[level])
    pulls[: n_levels + 1] = 0.0
    total, product, ridge = 0.0, 1.0, _RIDGE / len(r.levels)
    for case, own_level in enumerate(r.levels):
        low, high = cuts[own_level] - values[case], cuts[own_level + 1] - values[case]
        side = math.copysign(1.0, -(low + high))  # the lower tail keeps its digits
        (below, at_low), (above, at_high) = _normal(side * low), _normal(side * high)
        chance = max(side * (above - below), 1e-200)
        at_low, at_high = at_low / chance, at_high / chance
        pulls[own_level] -= at_low
        pulls[own_level + 1] += at_high
        values[case] = at_low - at_high - ridge * values[case]
        product *= chance
        if product < 1e-100:
            total, product = total + math.log(product), 1.0
    above, below, gradient[0] = 0.0, 0.0, 0.0
    for level in range(n_levels - 1, r.anchor, -1):
        above += pulls[level]
        gradient[level] = above * math.exp(own[level])
    for level in range(1, r.anchor):
        below += pulls[level]
        gradient[level] = -below * math.exp(own[level])
    gradient[r.anchor] = above + below + pulls[r.anchor]
    return total + math.log(product)


@inlined
def _normal(x: float) -> tuple[float, float]:
    """The normal distribution and density, by Taylor's series from a table: erfc is far slower."""
    x = min(max(x, -_FAR), _FAR)
    place = np.uint64((x + _FAR) * _FINE + 0.5)
    near = np.float64(place) / _FINE - _FAR
    h, density = x - near, _NORMAL[place, 1]
    first, second = -near * h, (near * near - 1) * h * h / 2
    area = density * h * (1 + first / 2 + second * (1 / 3))
    return _NORMAL[place, 0] + area, density * (1 + first + second)


@inner
def _logit(r: Regression, own: Floats, gradient: Floats) -> float:
    """Likewise."""
    values, odds, n_levels = r.residuals, r.cuts[0], len(r.counts)
    total, ridge = 0.0, _RIDGE / len(r.levels)
    gradient[:n_levels] = 0.0
    for case, own_level in enumerate(r.levels):
        in_all, seen = 0.0, values[own_level, case] + own[own_level]
        for level in range(n_levels):
            odds[level] = math.exp(values[level, case] + own[level] - seen)
            in_all += odds[level]
        total -= math.log(in_all)
        for level in range(n_levels):
            residual = (level == own_level) - odds[level] / in_all
            gradient[level] += residual
            values[level, case] = residual - ridge * values[level, case]
    return total


@vectorised
def negentropy(errors: Floats, n: int, bins: Floats) -> float:
    """By how much the entropy of errors of mean 0 is below that of normal ones of their variance.

    They are squeezed into (-1, 1), and each is shared between the two nearest of the `bins`. That
    is quicker than Vasicek's spacings, and smoother, so a false parent has less noise to glean.
    The errors are overwritten.
    """
    variance, size = dot(errors, errors, n) / n, 0.0
    for case in range(n):
        size += abs(errors[case])
    scale, half = 1.5 * size / n, (len(bins) - 1) / 2
    for case in range(n):
        errors[case] /= scale
    entropy, product = math.log(scale / half), 1.0
    bins[:] = 0.0
    for case in range(n):
        stretch = 1 + errors[case] ** 2
        place = (1 + errors[case] / math.sqrt(stretch + 1e-9 * stretch)) * half
        below = np.uint64(place)
        bins[below] += 1 - (place - below)
        bins[below + np.uint64(1)] += place - below
        product *= stretch
        if product > 1e200:
            entropy, product = entropy + 1.5 * math.log(product) / n, 1.0
    entropy += 1.5 * math.log(product) / n - (bins[0] + bins[-1]) / n * math.log(2)
    for count in bins:
        if count > 0:
            entropy -= count / n * math.log(count / n)
    return math.log(2 * math.pi * math.e * variance) / 2 - entropy
