"""The sampled classifier: PyMC's draws of each class's normal, and predictions from them."""

import warnings
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bnlab.classifier.base import Mask, NormalClassifier, root_mean_square
from bnlab.core.arrays import Floats, Ints
from bnlab.core.options import Count, check

_SLOW_FEATURES = 15
_MeanPrior = Literal["normal", "exponential", "hierarchical"]


class Normals:
    """Normals with `means[draw, feature]`, up to a constant that all of one dimension share.

    `factors[draw]` is a Cholesky factor's lower triangle, row by row, or else just its diagonal.
    A log density is a quadratic in the row, so all draws together are one matrix product.
    """

    def __init__(self, means: Floats, factors: Floats) -> None:
        d = means.shape[1]
        full = factors.shape[1] > d
        self._means, self._factors = means, factors
        self._i, self._j = np.tril_indices(d) if full else np.diag_indices(d)
        # Expanding about the class's own centre keeps the terms from cancelling.
        self._origin = means.mean(axis=0)
        offsets, on_diagonal = means - self._origin, self._i == self._j
        if full:
            inverse = np.linalg.inv(self._lower())
            precision = inverse.mT @ inverse
            linear = np.einsum("sij,sj->si", precision, offsets)
            quadratic = precision[:, self._i, self._j] * np.where(on_diagonal, -0.5, -1.0)
        else:
            linear, quadratic = offsets / factors**2, -0.5 / factors**2
        constant = -np.log(factors[:, on_diagonal]).sum(axis=1) - (linear * offsets).sum(axis=1) / 2
        self.weights = np.vstack([quadratic.T, linear.T, constant])

    def _lower(self) -> Floats:
        n_draws, d = self._means.shape
        lower = np.zeros((n_draws, d, d))
        lower[:, self._i, self._j] = self._factors
        return lower

    def marginal(self, seen: Mask) -> "Normals":
        """The same normals over the `seen` features, the others summed out."""
        if self._factors.shape == self._means.shape:
            return Normals(self._means[:, seen], self._factors[:, seen])
        rows = self._lower()[:, seen]
        lower = np.linalg.cholesky(rows @ rows.mT)
        return Normals(self._means[:, seen], lower[:, *np.tril_indices(seen.sum())])

    def log_density(self, Z: Floats) -> Floats:
        """`[row, draw]`."""
        offset = Z - self._origin
        products = offset[:, self._i] * offset[:, self._j]
        return np.column_stack([products, offset, np.ones(len(Z))]) @ self.weights

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """`n` rows, each from a draw picked at random."""
        draw = rng.integers(len(self._means), size=n)
        rows = self._means[draw]
        noise = rng.standard_normal(rows.shape)
        for at, (i, j) in enumerate(zip(self._i, self._j, strict=True)):
            rows[:, i] += self._factors[draw, at] * noise[:, j]
        return rows


class BayesClassifier(NormalClassifier):
    """A Bayes classifier with one multivariate normal per class, sampled by PyMC with NUTS.

    After `fit`, `model_` and `idata_` are there for ArviZ. Their `mean` and `sd` have the features'
    own units, as have the hierarchical model's `population_mean`, `between_sd` and `typical_sd`.
    A fit gives a `ConvergenceWarning` if r-hat passes 1.01, the effective sample size is below 400,
    or the sampler diverges. Much of a first fit is compiling.

    NaN is a missing value, which is summed out in fitting and in prediction. A feature that is
    constant within a class is refused, unless the prior is hierarchical.

    Parameters
    ----------
    mean_prior : "normal", "exponential" or "hierarchical", default "normal"
        The first is Normal(0, 5) on standardised features, and so works at any scale or sign. The
        second is the Exponential(1) of Yap (2021), on raw features whose class means are positive.
        In the third, the classes' means and spreads come from a shared population, and they share
        their correlations: it is for many classes of few cases.
    covariance : "full" or "diagonal", default "full"
        The first has LKJ(2) correlations, refuses collinear features, and can take many minutes on
        over 15 features. The second is naive Bayes. Standard deviations are HalfCauchy(2.5).
    draws : int, default 1000
        In each chain. It is first tuned for twice as many steps, but at least 200 and at most 1000.
    chains : int, default 4
        They run in parallel processes on four cores or more.
    random_state : int or None
        The sampler's seed. One seed can give other draws with a cold and a warm PyTensor cache.

    Examples
    --------
    >>> import bnlab
    >>> X, y = [[x / 10] for x in [*range(20), *range(25, 45)]], ["a"] * 20 + ["b"] * 20
    >>> model = bnlab.BayesClassifier(covariance="diagonal", random_state=0)
    >>> model.fit(X, y).predict([[1.0], [3.0]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        *,
        mean_prior: str = "normal",
        covariance: str = "full",
        draws: int = 1000,
        chains: int = 4,
        random_state: Any = None,
    ) -> None:
        self.mean_prior = mean_prior
        self.covariance = covariance
        self.draws = draws
        self.chains = chains
        self.random_state = random_state

    @property
    def model_(self) -> Any:
        """The PyMC model. It is built again after unpickling, since pickle cannot hold one."""
        check_is_fitted(self)
        return self._built()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}

    def _built(self) -> Any:
        from bnlab.classifier.model import build_model

        if getattr(self, "_model", None) is None:
            self._model = build_model(**self._recipe)
        return self._model

    def _pools_means(self) -> bool:
        return self.mean_prior == "hierarchical"

    def _units(self, X: Floats, labels: Ints) -> tuple[Floats, Floats]:
        if check("mean_prior", self.mean_prior, _MeanPrior) == "exponential":
            return np.zeros(X.shape[1]), np.ones(X.shape[1])
        centre = np.nanmean(X, axis=0)
        return centre, root_mean_square(X - centre)

    def _fit(self, classes: list[Floats], seed: int) -> None:
        chains = check("chains", self.chains, Count)
        covariance = check("covariance", self.covariance, Literal["full", "diagonal"])
        features = self._names()[self._varies].tolist()
        full = covariance == "full" and len(features) > 1
        if self._pools_means():
            if full:
                _check_rank("the classes", classes)
        else:
            for label, rows in zip(self.classes_.tolist(), classes, strict=True):
                _check_class(label, rows, features, self.mean_prior == "exponential")
                if full:
                    _check_rank(f"class {label!r}", [rows])
        if full and len(features) > _SLOW_FEATURES:
            warnings.warn(
                f"a full covariance on {len(features)} features can take many minutes to sample; "
                "covariance='diagonal' and ConjugateClassifier are much quicker",
                stacklevel=3,
            )
        from bnlab.classifier.model import run_nuts

        self._model = None
        self._recipe: dict[str, Any] = {
            "classes": classes,
            "coords": {"class": self.classes_.tolist(), "feature": features},
            "units": (self._centre, self._scale),
            "mean_prior": self.mean_prior,
            "full": full,
        }
        mean = "mean" if self.mean_prior == "exponential" else "scaled_mean"
        if self._pools_means():
            zeros = np.zeros((len(classes), len(features)))
            start = {"mean_step": zeros, "sd_step": zeros}
        else:
            averages = np.array([np.nanmean(rows, axis=0) for rows in classes])
            start = {mean: averages.clip(min=1e-6) if mean == "mean" else averages}
        self.idata_ = run_nuts(self._built(), start, int(self.draws), chains, seed)

        def flat(name: str) -> Floats:
            values = self.idata_.posterior[name].values
            return values.reshape(-1, *values.shape[2:])

        def factors(k: int) -> Floats:
            if not full:
                return flat("scaled_sd")[:, k]
            return flat("cholesky")[:, k] if self._pools_means() else flat(f"cholesky_{k}")

        self._posteriors = [Normals(flat(mean)[:, k], factors(k)) for k in range(len(classes))]

    def _floats_per_row(self) -> int:
        return max(self._posteriors[0].weights.shape)

    def _log_predictive(self, marginals: list[Normals], Z: Floats) -> Floats:
        columns = []
        for normals in marginals:
            densities = normals.log_density(Z)
            top = densities.max(axis=1, keepdims=True)
            densities -= top
            columns.append(top[:, 0] + np.log(np.exp(densities, out=densities).mean(axis=1)))
        return np.column_stack(columns)

    def _log_densities(self, marginals: list[Normals], Z: Floats) -> Floats:
        return np.stack([normals.log_density(Z) for normals in marginals])

    def _sample(self, k: int, n: int, rng: np.random.Generator) -> Floats:
        return self._posteriors[k].sample(n, rng)


def _check_class(label: Any, rows: Floats, features: list[Any], exponential: bool) -> None:
    """Refuse a class on which sampling would look healthy and be wrong, or never settle."""
    for feature, values in zip(features, rows.T, strict=True):
        column = values[~np.isnan(values)]
        if exponential and column.mean() < 0:
            raise ValueError(
                f"class {label!r} has the negative mean {column.mean():.3g} in {feature!r}, "
                "which mean_prior='exponential' rules out: use mean_prior='normal'"
            )
        if len(column) > 1 and np.ptp(column) == 0:
            raise ValueError(
                f"feature {feature!r} is constant within class {label!r}, so its variance has no "
                "posterior: drop it, or use mean_prior='hierarchical' or ConjugateClassifier"
            )


def _check_rank(whose: str, classes: list[Floats]) -> None:
    """Refuse collinear features in classes that share their correlations, by the complete rows."""
    complete = [rows[~np.isnan(rows).any(axis=1)] for rows in classes]
    contrasts = [rows[1:] - rows[0] for rows in complete if len(rows) > 1]
    if not contrasts:
        return
    stacked = np.vstack(contrasts)
    spread = root_mean_square(stacked)
    if np.linalg.matrix_rank(stacked / np.where(spread, spread, 1), rtol=1e-9) < min(stacked.shape):
        raise ValueError(
            f"the features are collinear within {whose}: drop the redundant ones, or "
            "use covariance='diagonal' or ConjugateClassifier"
        )
