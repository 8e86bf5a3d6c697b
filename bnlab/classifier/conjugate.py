"""The closed-form classifier: a Normal-inverse-Wishart posterior for each class.

In scaled units, with d features and prior strength s, a class has a flat prior on its mean and
InverseWishart(s I, d + 1 + s), whose mean is I, on its covariance. After n cases with scatter S:

    covariance ~ InverseWishart(s I + S, d + s + n)
    mean | covariance ~ Normal(average, covariance / n)

S is held as singular values and vectors, so no d x d matrix is formed when d is above n.
With missing values there is no closed form, and EM finds the expectations of the average and S.
"""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln
from sklearn.exceptions import ConvergenceWarning

from bnlab.classifier.base import Mask, NormalClassifier, count, root_mean_square
from bnlab.core.arrays import Floats, Ints

_STRENGTHS = np.logspace(0, 6, 25)
_WILD = 30  # typical deviations; for normal data, about 35 standard deviations
_SETTLED = 1e-4  # the greatest change in a mean or covariance at which EM stops, in scaled units
_MOST_STEPS = 1000
_TUNING_STEPS = 30  # then the strength is held, or it could hop between two of the grid for ever


def expect(Z: Floats, mean: Floats, covariance: Floats) -> tuple[Floats, Floats, Floats]:
    """EM's expectation step, under one normal.

    It gives the rows with each missing value's expectation; what their variance adds to the scatter
    matrix; and one draw of their errors, from the same random numbers every time. Given the rest of
    their row, missing values have their own block of the precision as theirs.
    """
    precision, is_missing = np.linalg.inv(covariance), np.isnan(Z)
    offsets, extra_scatter = np.nan_to_num(Z - mean), np.zeros_like(covariance)
    pulls, n_missing = offsets @ precision, is_missing.sum(axis=1)
    errors = np.random.default_rng(0).standard_normal(Z.shape) * is_missing
    # Rows with equally many missing values have blocks of one size, which are inverted together.
    for size in np.unique(n_missing[n_missing > 0]):
        rows = np.flatnonzero(n_missing == size)
        columns = np.nonzero(is_missing[rows])[1].reshape(-1, size)
        cells, blocks = (rows[:, None], columns), (columns[:, :, None], columns[:, None, :])
        conditional = np.linalg.inv(precision[blocks])
        offsets[cells] = -np.einsum("rij,rj->ri", conditional, pulls[cells])
        np.add.at(extra_scatter, blocks, conditional)
        errors[cells] = np.einsum("rij,rj->ri", np.linalg.cholesky(conditional), errors[cells])
    return mean + offsets, extra_scatter, errors


class _Posterior(NamedTuple):
    """One class's data, as far as its posterior needs them for any prior strength."""

    n: int
    mean: Floats
    axes: Floats  # [rank, feature], orthonormal
    scatter: Floats  # [rank]: S along each axis

    def marginal(self, seen: Mask) -> "_Posterior":
        """Over the `seen` features. It has the same form, with their number for d."""
        root = np.sqrt(self.scatter)[:, None] * self.axes[:, seen]
        _, singular, axes = np.linalg.svd(root, full_matrices=False)
        return _Posterior(self.n, self.mean[seen], axes, singular**2)

    def covariance(self, strength: float) -> Floats:
        """The posterior mean of the covariance."""
        scale = strength * np.eye(len(self.mean)) + self.axes.T * self.scatter @ self.axes
        return scale / (strength + self.n - 1)

    def log_growth(self, strength: float) -> float:
        """The log determinant of the posterior's scale matrix over the prior's."""
        return np.log1p(self.scatter / strength).sum()

    def log_evidence(self, strength: float) -> float:
        """The log marginal likelihood, without the terms that ignore `strength`."""
        d, contrasts = len(self.mean), self.n - 1
        halves = (strength + 2 + np.arange(d)) / 2
        volume = (gammaln(halves + contrasts / 2) - gammaln(halves)).sum()
        growth = (d + strength + self.n) * self.log_growth(strength)
        return volume - (contrasts * d * np.log(strength) + growth) / 2

    def distance(self, Z: Floats, strength: float) -> Floats:
        """The squared distance of each row from the mean, in the scale matrix's metric."""
        offset = Z - self.mean
        along = offset @ self.axes.T
        across = ((offset - along @ self.axes) ** 2).sum(axis=1)
        return along**2 @ (1 / (strength + self.scatter)) + across / strength


class ConjugateClassifier(NormalClassifier):
    """A Bayes classifier with one multivariate normal per class, fitted in closed form.

    Each class's covariance is drawn toward the diagonal of the pooled within-class variances, as
    strongly as the marginal likelihood asks (`prior_strength_`, in cases). That keeps it useful
    with more features than cases, and with collinear ones. Its predictive is a Student's t.
    NaN is a missing value: exactly summed out in prediction, and by EM in a fit.

    Parameters
    ----------
    draws : int, default 4000
        From the posterior, for `vote_shares` only.
    random_state : int or None
        The seed of those draws.

    Examples
    --------
    >>> import bnlab
    >>> X, y = [[1.0], [1.2], [0.9], [1.1], [3.0], [3.3], [2.8], [3.1]], list("aaaabbbb")
    >>> bnlab.ConjugateClassifier().fit(X, y).predict([[1.0], [3.0]]).tolist()
    ['a', 'b']
    """

    def __init__(self, *, draws: int = 4000, random_state: Any = None) -> None:
        self.draws = draws
        self.random_state = random_state

    def _units(self, X: Floats, labels: Ints) -> tuple[Floats, Floats]:
        classes = _tame([X[labels == k] for k in range(len(self.classes_))])
        residuals = np.vstack([rows - np.nanmean(rows, axis=0) for rows in classes])
        n = count(X)
        within = root_mean_square(residuals) * np.sqrt(n / np.maximum(n - len(classes), 1))
        # A feature that is constant within every class still needs a scale.
        varies = np.any([_range(rows) > 0 for rows in classes], axis=0)
        return np.nanmedian(X, axis=0), np.where(varies, within, 1e-3 * _range(X))

    def _fit(self, classes: list[Floats], seed: int) -> None:
        tamed = _tame(classes)
        if n_wild := np.count_nonzero(np.abs(np.vstack(tamed) - np.vstack(classes)) > 0):
            warnings.warn(
                f"{n_wild} training value(s) lay more than {_WILD} typical deviations from their "
                "class's median, and were moved in to that distance",
                stacklevel=3,
            )
        self._seed = seed
        if any(np.isnan(Z).any() for Z in tamed):
            self._posteriors, self.prior_strength_ = _em(tamed)
        else:
            self._posteriors = [_summarise(Z) for Z in tamed]
            self.prior_strength_ = _best_strength(self._posteriors)

    def _floats_per_row(self) -> int:
        return max(len(self._centre), len(self.classes_) * int(self.draws) // 16)

    def _log_predictive(self, marginals: list[_Posterior], Z: Floats) -> Floats:
        s, d, columns = self.prior_strength_, Z.shape[1], []
        for p in marginals:
            freedom, shrink = s + p.n + 1, p.n / (p.n + 1)
            height = gammaln((freedom + d) / 2) - gammaln(freedom / 2)
            height += (d * np.log(shrink) - p.log_growth(s)) / 2
            columns.append(height - (freedom + d) / 2 * np.log1p(shrink * p.distance(Z, s)))
        return np.column_stack(columns)

    def _log_densities(self, marginals: list[_Posterior], Z: Floats) -> Floats:
        # A Wishart matrix looks the same from every direction. So take the row's offset as the
        # first axis of Bartlett's decomposition: its density under a draw then needs only its
        # distance and a few scalars, and has exactly the distribution that whole matrices give.
        s, d, layers = self.prior_strength_, Z.shape[1], []
        for k, p in enumerate(marginals):
            stretch, slip, height = _scalars(self._seed + k, int(self.draws), d, s, p.n)
            along = np.sqrt(p.distance(Z, s))[:, None] * stretch - slip
            layers.append(height - (along**2 + p.log_growth(s)) / 2)
        return np.stack(layers)

    def _sample(self, k: int, n: int, rng: np.random.Generator) -> Floats:
        p, s = self._posteriors[k], self.prior_strength_
        normal = np.sqrt(s) * rng.standard_normal((n, len(p.mean)))
        normal += (np.sqrt(p.scatter) * rng.standard_normal((n, len(p.scatter)))) @ p.axes
        return p.mean + normal * np.sqrt((1 + 1 / p.n) / rng.chisquare(s + p.n + 1, (n, 1)))


def _summarise(Z: Floats) -> _Posterior:
    _, singular, axes = np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)
    return _Posterior(len(Z), Z.mean(axis=0), axes, singular**2)


def _best_strength(posteriors: list[_Posterior]) -> float:
    evidence = [sum(p.log_evidence(s) for p in posteriors) for s in _STRENGTHS]
    return float(_STRENGTHS[np.argmax(evidence)])


def _em(classes: list[Floats]) -> tuple[list[_Posterior], float]:
    """The posteriors and the strength, by turns with the missing values' expectations.

    The strength is chosen on a draw of those values. Their expectations are smoother than any real
    data, and would push it up to naive Bayes.
    """
    means = np.array([np.nanmean(Z, axis=0) for Z in classes])
    covariances = np.array([np.eye(means.shape[1])] * len(classes))
    for step in range(_MOST_STEPS):
        expected = list(map(expect, classes, means, covariances))
        if step < _TUNING_STEPS:
            strength = _best_strength([_summarise(Z + errors) for Z, _, errors in expected])
        posteriors = [_summarise_imputed(Z, extra) for Z, extra, _ in expected]
        before = np.append(means, covariances)
        means = np.array([p.mean for p in posteriors])
        covariances = np.array([p.covariance(strength) for p in posteriors])
        if np.abs(np.append(means, covariances) - before).max() < _SETTLED:
            break
    else:
        message = f"EM had not settled in {_MOST_STEPS} steps: drop the features most often missing"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return posteriors, strength


def _summarise_imputed(Z: Floats, extra_scatter: Floats) -> _Posterior:
    offsets = Z - Z.mean(axis=0)
    scatter, axes = np.linalg.eigh(offsets.T @ offsets + extra_scatter)
    return _Posterior(len(Z), Z.mean(axis=0), axes.T, scatter.clip(min=0))


def _range(values: Floats) -> Floats:
    return np.nanmax(values, axis=0) - np.nanmin(values, axis=0)


def _tame(classes: list[Floats]) -> list[Floats]:
    """Cap wild values, of which one would otherwise set its class's whole covariance."""
    medians = [np.nanmedian(rows, axis=0) for rows in classes]
    deviations = [np.abs(rows - median) for rows, median in zip(classes, medians, strict=True)]
    pooled = _typical(np.vstack(deviations))
    reaches = [_WILD * np.maximum(_typical(own), pooled) for own in deviations]
    return [
        rows.clip(median - reach, median + reach)
        for rows, median, reach in zip(classes, medians, reaches, strict=True)
    ]


def _typical(deviations: Floats) -> Floats:
    """By column, the upper quartile of the deviations that are not zero."""
    n, n_zero = count(deviations), (deviations == 0).sum(axis=0)
    rank = np.minimum(n_zero + (n - n_zero - 1) * 3 // 4, n - 1)
    return np.sort(deviations, axis=0)[rank, np.arange(deviations.shape[1])]


@functools.lru_cache(maxsize=128)
def _scalars(seed: int, draws: int, d: int, strength: float, n: int) -> tuple[Floats, ...]:
    """Per draw: the precision's root and the mean's error on the first axis, and all the rest."""
    rng = np.random.default_rng(seed)
    first = rng.chisquare(strength + n + d, draws)
    height = np.log(first)
    for freedom in strength + n + np.arange(1, d):
        height += np.log(rng.chisquare(freedom, draws)) - rng.standard_normal(draws) ** 2 / n
    return np.sqrt(first), rng.standard_normal(draws) / np.sqrt(n), height / 2
