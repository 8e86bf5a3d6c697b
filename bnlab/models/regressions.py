"""A fitted family as a `Conditional`: the distribution around what `fit_family` predicts."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtr, ndtri, softmax, stdtrit

from bnlab.core.arrays import Floats
from bnlab.core.frames import MOST_ORDINAL, Column
from bnlab.core.names import listed
from bnlab.models.basis import RANKED, RAW, Scale
from bnlab.models.conditionals import Conditional, Values
from bnlab.models.family import Fit, fit_family

# An error's standard deviation as a share of its variable's. Below this the basis rounds it, and
# at zero a variable that its parents fix exactly would have an infinite density.
_LEAST_SPREAD = 1e-6


def fit_regression(
    child: Column,
    parents: Sequence[Column],
    *,
    ordinal: Mapping[int, Floats] | None = None,
    copies: int = 1,
) -> Conditional:
    """Fit a family of complete columns.

    `ordinal` has, by place in `[child, *parents]`, the number that each state of an ordinal column
    stands for. The rows are `copies` imputations of the same cases, one after another.
    """
    family, numbers = [child, *parents], dict(ordinal or {})
    if 0 in numbers:
        scale = Scale(Column(numbers[0][child.values], 0))
        if len(scale.values) > MOST_ORDINAL or scale.levels() is None:
            del numbers[0]  # or its states would not each get a probability
    own, *others = (
        Column(numbers[i][one.values], 0) if i in numbers else one for i, one in enumerate(family)
    )
    fit = fit_family(own, others, copies)
    if copies > 1 and fit.is_shaped:  # which repeated rows can feign, so ask one imputation
        own, *others = (Column(np.split(v, copies)[0], n_states) for v, n_states in (own, *others))
        fit = fit._replace(is_shaped=fit_family(own, others).is_shaped)
    form = _States if child.n_states else _Tied if fit.form == "probit" else _Smooth
    return form(fit, numbers, family, len(child.values) / copies)


class _Fitted:
    """What the forms share: linear predictors, on arrays that are broadcast only as they meet."""

    _name: str

    def __init__(self, fit: Fit, numbers: Mapping[int, Floats]) -> None:
        self._fit, self._numbers = fit, numbers
        self._owners = np.repeat(range(len(fit.scales)), [scale.width for scale in fit.scales])

    def describe(self, parents: Sequence[str]) -> str:
        """The form, and how each parent enters it."""
        terms, names = {}, ["", *parents]
        for column, other in self._fit.sources.tolist():
            owner = self._owners[column]
            if other >= 0:
                terms[owner, self._owners[other]] = f"{names[owner]} × {names[self._owners[other]]}"
            else:
                is_curve = column - self._owners.searchsorted(owner) > RAW
                is_curve &= not self._fit.scales[owner].is_nominal
                terms[owner, -1] = f"{names[owner]} (nonlinear)" if is_curve else names[owner]
        return f"{self._name}, on {listed(terms.values(), most=12)}" if terms else self._name

    def content(self) -> bytes:
        """The coefficients, and the samples that give the variables their scales."""
        fit = self._fit
        arrays = [fit.sources, fit.slopes, fit.intercepts, fit.errors, *self._numbers.values()]
        arrays += [part for scale in fit.scales for part in (scale.values, scale.counts)]
        return self._name.encode() + b"".join(one.tobytes() for one in arrays)

    def _predictors(self, parents: Sequence[Values]) -> Floats:
        """`[..., predictor]`."""
        fit = self._fit
        columns: dict[int, Floats] = {}
        for i, (scale, own) in enumerate(zip(fit.scales[1:], parents, strict=True), start=1):
            values = self._numbers[i][own] if i in self._numbers else own
            first = int(self._owners.searchsorted(i))
            has_curve = ((fit.sources > first + RAW) & (fit.sources < first + scale.width)).any()
            block = scale.expand(values.ravel(), has_curve=bool(has_curve))
            columns |= dict(enumerate(block.reshape(-1, *values.shape, 1), first))
        total = fit.intercepts[None]
        for slopes, (one, other) in zip(fit.slopes.T, fit.sources, strict=True):
            total = total + slopes * (columns[one] if other < 0 else columns[one] * columns[other])
        return total


class _States(_Fitted):
    """A discrete child. One more case of each state, seen or not, keeps every state possible."""

    def __init__(
        self, fit: Fit, numbers: Mapping[int, Floats], family: list[Column], n_cases: float
    ) -> None:
        super().__init__(fit, numbers)
        self._seen, self._n_states = np.unique(family[0].values), family[0].n_states
        self._n_cases = n_cases
        probit = "Ordered probit" if len(self._seen) > 2 else "Probit"
        self._name = "Multinomial logit" if fit.form == "logit" else probit

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        is_own = values[..., None] == np.arange(self._n_states)
        return np.log((self._chances(parents) * is_own).sum(axis=-1))

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        steps = self._chances(parents).cumsum(axis=-1)[..., :-1]
        return (ndtr(noise)[..., None] >= steps).sum(axis=-1)

    def _chances(self, parents: Sequence[Values]) -> Floats:
        predictors = self._predictors(parents)
        counts = np.ones((*predictors.shape[:-1], self._n_states))
        if self._fit.form == "logit":
            counts[..., self._seen] += self._n_cases * softmax(predictors, axis=-1)
        else:
            counts[..., self._seen] += self._n_cases * np.diff(ndtr(self._fit.cuts - predictors))
        return counts / (self._n_cases + self._n_states)


class _Tied(_Fitted):
    """Numbers with large ties, such as counts or many zeros. Only values that were seen are drawn.

    The parents decide the level. Within a level of several values the density is taken as flat.
    The density, unlike the draws, mixes in one case that ignores the parents, since a small sample
    can be separated perfectly and would then rule new cases out.
    """

    _name = "Ordered probit"

    def __init__(
        self, fit: Fit, numbers: Mapping[int, Floats], family: list[Column], n_cases: float
    ) -> None:
        super().__init__(fit, numbers)
        values, self._shares = fit.scales[0].values, fit.scales[0].shares.cumsum()
        levels: Any = fit.levels
        lasts = np.flatnonzero(np.diff(levels))  # the last value of each level but the last
        self._bounds = (values[lasts] + values[lasts + 1]) / 2
        widths = np.diff([values[0], *self._bounds, values[-1]])
        self._log_widths = np.log(np.where((np.bincount(levels) > 1) & (len(lasts) > 0), widths, 1))
        self._n_cases = n_cases
        self._below = np.array([0, *self._shares[lasts], 1])
        self._spread = math.hypot(1, self._predictors([one.values for one in family[1:]]).std())

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        level, predictor = self._bounds.searchsorted(values), self._predictors(parents)[..., 0]
        low, high = self._fit.cuts[level] - predictor, self._fit.cuts[level + 1] - predictor
        chance = self._n_cases * (ndtr(high) - ndtr(low)) + np.diff(self._below)[level]
        return np.log(chance / (self._n_cases + 1)) - self._log_widths[level]

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        latent = self._predictors(parents)[..., 0] + noise
        cuts = ndtr(self._fit.cuts / self._spread)
        share = np.interp(ndtr(latent / self._spread), cuts, self._below)
        return self._fit.scales[0].values[self._shares[:-1].searchsorted(share)]


class _Smooth(_Fitted):
    """A continuous child. On its raw scale or in normal scores, it is its predictor plus an error.

    A normal error is widened to a Student's t, as in a prediction interval of average leverage, to
    allow for the error of the estimates, which rules a small sample.
    """

    def __init__(
        self, fit: Fit, numbers: Mapping[int, Floats], family: list[Column], n_cases: float
    ) -> None:
        super().__init__(fit, numbers)
        scale, (child, *parents) = fit.scales[0], (one.values for one in family)
        self._line: _Warp | _Line
        if fit.form == "ranked":
            self._line = _Warp(scale, n_cases, scale.centres[RANKED], scale.spreads[RANKED])
            self._name = "Regression on normal scores"
        else:
            self._line = _Line(scale.values @ scale.shares, math.exp(scale.log_spread()))
            self._name = f"Regression with {'non-normal' if fit.is_shaped else 'normal'} errors"
        errors = self._line.forward(child)[0] - self._predictors(parents)[..., 0]
        self._shape = _Warp(Scale(Column(errors, 0)), n_cases) if fit.is_shaped else None
        n_terms = len(fit.sources) + 1
        self._freedom = max(n_cases - n_terms, 1)
        variance = (errors**2).mean() * (n_cases + n_terms) / self._freedom
        self._sd = max(math.sqrt(variance), _LEAST_SPREAD)

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        line, log_slope = self._line.forward(values)
        errors, freedom = line - self._predictors(parents)[..., 0], self._freedom
        if self._shape:
            scores, log_stretch = self._shape.forward(errors)
            return log_slope + log_stretch - (scores**2 + math.log(2 * math.pi)) / 2
        peak = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - math.log(freedom * math.pi) / 2
        fall = (freedom + 1) / 2 * np.log1p((errors / self._sd) ** 2 / freedom)
        return log_slope + peak - math.log(self._sd) - fall

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        if self._shape:
            errors = self._shape.backward(noise)
        else:
            sizes, logs = _t_quantiles(self._freedom)
            own = np.expm1(np.interp(abs(noise), sizes, logs)) * np.maximum(abs(noise) / 12, 1)
            errors = self._sd * np.copysign(own, noise)
        return self._line.backward(self._predictors(parents)[..., 0] + errors)


@functools.lru_cache(maxsize=100)
def _t_quantiles(freedom: float) -> tuple[Floats, Floats]:
    """Normal quantiles, and log(1 + Student's). stdtrit is slow, and that log is smooth."""
    sizes = np.linspace(0, 12, 1_201)
    return sizes, np.log1p(-stdtrit(freedom, ndtr(-sizes)))


class _Line:
    """Standardises."""

    def __init__(self, centre: float, spread: float) -> None:
        self._centre, self._spread = centre, spread

    def forward(self, values: Floats) -> tuple[Floats, float]:
        return (values - self._centre) / self._spread, -math.log(self._spread)

    def backward(self, line: Floats) -> Floats:
        return self._centre + self._spread * line


class _Warp:
    """From a sample's values to their normal scores, straight between a few of its quantiles.

    Past the sample's range a value grows as the square of its score, which makes exponential tails.
    """

    def __init__(self, scale: Scale, n_cases: float, centre: float = 0, spread: float = 1) -> None:
        low, high = scale.scores[[0, -1]]
        scores = np.linspace(low, high, 2 + int((high - low) * n_cases**0.2 / 1.5))
        values = np.interp(scores, scale.scores, scale.values)
        # Half of a tie at either end would otherwise be drawn from the tail.
        reach, pad = -ndtri(1 / (len(scale.places) + 1)), np.median(np.diff(scale.values)) / 2
        if scale.counts[0] > 1:
            scores, values = np.r_[-reach, scores], np.r_[values[0] - pad, values]
        if scale.counts[-1] > 1:
            scores, values = np.r_[scores, reach], np.r_[values, values[-1] + pad]
        self._values = values
        self._scores = (scores - centre) / spread
        self._slopes = np.diff(self._scores) / np.diff(self._values)

    def forward(self, values: Floats) -> tuple[Floats, Floats]:
        """The scores, and the log of their slope on the values."""
        slopes = self._slopes[self._values[1:-1].searchsorted(values)]
        excess = slopes * (values - values.clip(*self._values[[0, -1]]))
        root = np.sqrt(1 + 2 * abs(excess))
        scores = np.interp(values, self._values, self._scores) + np.copysign(root - 1, excess)
        return scores, np.log(slopes / root)

    def backward(self, scores: Floats) -> Floats:
        excess = scores - scores.clip(*self._scores[[0, -1]])
        slopes = np.where(excess < 0, *self._slopes[[0, -1]])
        beyond = excess * (1 + abs(excess) / 2) / slopes
        return np.interp(scores, self._scores, self._values) + beyond
