"""A fitted family as a `Conditional`: the distribution around what `models.family` predicts."""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr, ndtri, softmax, stdtrit

from bnlab.core.arrays import Floats
from bnlab.core.frames import MOST_ORDINAL, Column
from bnlab.core.names import listed
from bnlab.models.basis import RANKED, RAW, Scale, covariances, make_basis
from bnlab.models.conditionals import Conditional, Values, nearest
from bnlab.models.family import Model, fit_first, make_model
from bnlab.models.likelihood import THETA
from bnlab.models.terms import COLUMNS

# An error's standard deviation as a share of its variable's. Below this the basis rounds it, and
# at zero a variable that its parents fix exactly would have an infinite density.
_LEAST_SPREAD = 1e-6
_SINGLE = 1e-7  # the relative error of a float32


def fit_regression(
    child: Column,
    parents: Sequence[Column],
    ordinal: Mapping[int, Floats] | None = None,
    copies: int = 1,
) -> "_Fitted":
    """Choose and fit the model that `additive` scores, for a family of complete columns.

    `ordinal` has, by place in `[child, *parents]`, the number that each state of an ordinal column
    stands for. The rows are `copies` imputations of the same cases, one after another.
    """
    family, numbers = [child, *parents], dict(ordinal or {})
    if 0 in numbers:
        scale = Scale(Column(numbers[0][child.values], 0))
        if len(scale.values) > MOST_ORDINAL or scale.levels() is None:
            del numbers[0]  # or its states would not each get a probability
    read = [Column(numbers[i][c.values], 0) if i in numbers else c for i, c in enumerate(family)]
    fit = _fit(read, copies)
    if copies > 1 and fit.is_shaped:  # which repeated rows can feign, so ask one imputation
        first = [column.of_rows(slice(len(child.values) // copies)) for column in read]
        fit = fit._replace(is_shaped=_fit(first, 1).is_shaped)
    form = _States if child.n_states else _Tied if fit.model.basis.n_levels[0] else _Smooth
    return form(fit, numbers, family)


def fit_with_hurdle(
    child: Column, parents: Sequence[Column], ordinal: Mapping[int, Floats], copies: int
) -> Conditional:
    """`fit_regression` or, for a child with large ties, a hurdle model if that scores better.

    One probit has the same predictor decide whether a child is zero, say, and how large it is.
    """
    whole = fit_regression(child, parents, ordinal, copies)
    if not parents or len(whole.cuts) <= 3:  # it is no probit, or has just two levels
        return whole
    values, counts = np.unique(child.values, return_counts=True)
    tie = values[counts.argmax()]
    is_other = child.values != tie
    with contextlib.suppress(ValueError):  # too few cases have other values
        own, *others = (column.of_rows(is_other) for column in [child, *parents])
        rest = fit_regression(own, others, ordinal, copies)
        of_parents = {i: numbers for i, numbers in ordinal.items() if i}
        hurdle = fit_regression(Column(1 * is_other, 2), parents, of_parents, copies)
        if hurdle.gain + rest.gain > whole.gain:
            seen = values[values != tie]
            reach = min(_SINGLE * abs(tie), abs(seen - tie).min() / 2)
            return _Hurdle(tie, reach, None if child.n_states else seen, hurdle, rest)
    return whole


class _Fit(NamedTuple):
    """What the kernel leaves of a family."""

    scales: list[Scale]  # the child's, and then the parents'
    model: Model
    line: int  # of a continuous child: `RANKED` or `RAW`
    gain: float  # the score, less that with no parents
    is_shaped: bool  # whether the errors are not normal


def _fit(family: Sequence[Column], copies: int) -> _Fit:
    scales, cases = list(map(Scale, family)), np.arange(len(family[0].values))
    basis = make_basis(scales, [cases] * len(scales))
    matrix = covariances(basis.rows, cases)
    model = make_model(basis, cases, matrix, len(cases) / copies, 1.0, len(family) - 1)
    fit = _Fit(scales, model, *fit_first(model, np.arange(1, len(family))))
    if fit.line < 0:
        raise ValueError(f"its parents need more cases than its {len(cases) // copies:,}")
    return fit


class _Fitted(Conditional):
    """What the forms share: linear predictors, on arrays that are broadcast only as they meet.

    A logit has one for each state that was seen, and any other form just one. In a probit, the
    child has the level in whose `cuts` the predictor plus a standard normal falls.
    """

    _name: str

    def __init__(self, fit: _Fit, numbers: Mapping[int, Floats]) -> None:
        m, d, self.gain = fit.model, fit.model.design, fit.gain
        self._scales, self._numbers, self._n_cases = fit.scales, numbers, d.n_cases
        self._owners = np.repeat(range(len(fit.scales)), [scale.width for scale in fit.scales])
        chosen, n_levels = np.flatnonzero(d.is_chosen[: d.sizes[COLUMNS]]), m.basis.n_levels[0]
        theta, slopes, intercepts = m.vectors[THETA], d.swept[None, 0, chosen], np.zeros(1)
        self.cuts = np.array([-np.inf, np.inf])
        if fit.scales[0].is_nominal:
            slopes = theta[: n_levels * len(chosen)].reshape(n_levels, -1)
            intercepts = theta[slopes.size :][:n_levels]
        elif n_levels > 1:
            slopes = theta[None, : len(chosen)]
            self.cuts = np.r_[-np.inf, m.levels[0, 1:n_levels], np.inf]
        # [term, 2]: a column among those of all the scales, and another or else -1
        self._sources = m.sources[chosen]
        first, second = self._sources.T
        means = np.where(second < 0, 0, m.covariances[first, second])
        self._slopes, self._intercepts = slopes.copy(), intercepts - slopes @ means

    def describe(self, parents: Sequence[str]) -> str:
        """The form, and how each parent enters it."""
        terms, names = {}, ["", *parents]
        for column, other in self._sources.tolist():
            owner = self._owners[column]
            if other >= 0:
                terms[owner, self._owners[other]] = f"{names[owner]} × {names[self._owners[other]]}"
            else:
                is_curve = column - self._owners.searchsorted(owner) > RAW
                is_curve &= not self._scales[owner].is_nominal
                terms[owner, -1] = f"{names[owner]} (nonlinear)" if is_curve else names[owner]
        return f"{self._name}, on {listed(terms.values(), most=12)}" if terms else self._name

    def content(self) -> bytes:
        """The coefficients, and the samples that give the variables their scales."""
        arrays = [self._sources, self._slopes, self._intercepts, *self._numbers.values()]
        arrays += [part for scale in self._scales for part in (scale.values, scale.places)]
        return self._name.encode() + b"".join(one.tobytes() for one in arrays)

    def _predictors(self, parents: Sequence[Values]) -> Floats:
        """`[..., predictor]`."""
        columns: dict[int, Floats] = {}
        for i, (scale, own) in enumerate(zip(self._scales[1:], parents, strict=True), start=1):
            values = self._numbers[i][own] if i in self._numbers else own
            first = int(self._owners.searchsorted(i))
            is_wave = (self._sources > first + RAW) & (self._sources < first + scale.width)
            block = scale.expand(values.ravel(), has_curve=bool(is_wave.any()))
            columns |= dict(enumerate(block.reshape(-1, *values.shape, 1), first))
        total = self._intercepts[None]
        for slopes, (one, other) in zip(self._slopes.T, self._sources, strict=True):
            total = total + slopes * (columns[one] if other < 0 else columns[one] * columns[other])
        return total


class _States(_Fitted):
    """A discrete child. One more case of each state, seen or not, keeps every state possible."""

    def __init__(self, fit: _Fit, numbers: Mapping[int, Floats], family: list[Column]) -> None:
        super().__init__(fit, numbers)
        self._seen, self._n_states = np.unique(family[0].values), family[0].n_states
        probit = "Ordered probit" if len(self._seen) > 2 else "Probit"
        self._name = "Multinomial logit" if fit.scales[0].is_nominal else probit

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        is_own = values[..., None] == np.arange(self._n_states)
        return np.log((self._chances(parents) * is_own).sum(axis=-1))

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        steps = self._chances(parents).cumsum(axis=-1)[..., :-1]
        return (ndtr(noise)[..., None] >= steps).sum(axis=-1)

    def _chances(self, parents: Sequence[Values]) -> Floats:
        predictors = self._predictors(parents)
        counts = np.ones((*predictors.shape[:-1], self._n_states))
        if self._scales[0].is_nominal:
            counts[..., self._seen] += self._n_cases * softmax(predictors, axis=-1)
        else:
            counts[..., self._seen] += self._n_cases * np.diff(ndtr(self.cuts - predictors))
        return counts / (self._n_cases + self._n_states)


class _Tied(_Fitted):
    """Numbers with large ties, such as counts or many zeros. Only values that were seen are drawn.

    The parents decide the level. Within a level of several values the density is taken as flat.
    The density, unlike the draws, mixes in one case that ignores the parents, since a small sample
    can be separated perfectly and would then rule new cases out.
    """

    _name = "Ordered probit"

    def __init__(self, fit: _Fit, numbers: Mapping[int, Floats], family: list[Column]) -> None:
        super().__init__(fit, numbers)
        values, self._shares = fit.scales[0].values, fit.scales[0].shares.cumsum()
        levels: Any = fit.scales[0].levels()
        lasts = np.flatnonzero(np.diff(levels))  # the last value of each level but the last
        self._bounds = (values[lasts] + values[lasts + 1]) / 2
        widths = np.diff([values[0], *self._bounds, values[-1]])
        self._log_widths = np.log(np.where((np.bincount(levels) > 1) & (len(lasts) > 0), widths, 1))
        self._below = np.array([0, *self._shares[lasts], 1])
        self._spread = math.hypot(1, self._predictors([one.values for one in family[1:]]).std())

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        level, predictor = self._bounds.searchsorted(values), self._predictors(parents)[..., 0]
        low, high = self.cuts[level] - predictor, self.cuts[level + 1] - predictor
        chance = self._n_cases * (ndtr(high) - ndtr(low)) + np.diff(self._below)[level]
        return np.log(chance / (self._n_cases + 1)) - self._log_widths[level]

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        latent = self._predictors(parents)[..., 0] + noise
        cuts = ndtr(self.cuts / self._spread)
        share = np.interp(ndtr(latent / self._spread), cuts, self._below)
        return self._scales[0].values[self._shares[:-1].searchsorted(share)]


class _Smooth(_Fitted):
    """A continuous child. On its raw scale or in normal scores, it is its predictor plus an error.

    A normal error is widened to a Student's t, as in a prediction interval of average leverage, to
    allow for the error of the estimates, which rules a small sample.
    """

    def __init__(self, fit: _Fit, numbers: Mapping[int, Floats], family: list[Column]) -> None:
        super().__init__(fit, numbers)
        scale, (child, *parents) = fit.scales[0], (one.values for one in family)
        n_cases = self._n_cases
        self._line: _Warp | _Line
        if fit.line == RANKED:
            self._line = _Warp(scale, n_cases, scale.centres[RANKED], scale.spreads[RANKED])
            self._name = "Regression on normal scores"
        else:
            self._line = _Line(scale.values @ scale.shares, math.exp(scale.log_spread()))
            self._name = f"Regression with {'non-normal' if fit.is_shaped else 'normal'} errors"
        errors = self._line.forward(child)[0] - self._predictors(parents)[..., 0]
        self._shape = _Warp(Scale(Column(errors, 0)), n_cases) if fit.is_shaped else None
        n_terms = len(self._sources) + 1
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


class _Hurdle(NamedTuple):
    """One model for whether a child has its commonest value, and one for the others (Cragg, 1971).

    As with one probit, only numbers that were seen are drawn.
    """

    tie: float
    reach: float  # a value this near is the tie, as 0.1 is where the table had it as a float32
    others: Floats | None  # those of a continuous child, ascending
    hurdle: Conditional  # its state 1 stands for any other value
    rest: Conditional

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        chance = self._chance(parents)
        found = np.log(chance) + self.rest.log_density(values, parents)
        # A discrete rest keeps a little for every state, the tie too.
        at_tie = np.logaddexp(np.log1p(-chance), found if self.others is None else -np.inf)
        return np.where(abs(values - self.tie) <= self.reach, at_tie, found)

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        share = ndtr(-noise) / self._chance(parents)
        drawn = self.rest.draw(-ndtri(share.clip(1e-300, 1 - 1e-16)), parents)
        drawn = drawn if self.others is None else nearest(self.others, drawn)
        return np.where(share < 1, drawn, self.tie)

    def describe(self, parents: Sequence[str]) -> str:
        first, second = self.hurdle.describe(parents), self.rest.describe(parents)
        return f"Hurdle. Its commonest value: {first}. The others: {second}"

    def content(self) -> bytes:
        return repr(self.tie).encode() + self.hurdle.content() + self.rest.content()

    def _chance(self, parents: Sequence[Values]) -> Floats:
        return np.exp(self.hurdle.log_density(np.array([1]), parents))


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
