"""The PyMC model of the Bayes classifier, its priors, and the check on its sampler."""

import contextlib
import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from sklearn.exceptions import ConvergenceWarning

from bnlab.core.arrays import Floats, Ints

DIMS = ("class", "feature")

_main_lock = threading.Lock()


def _data(values: Any) -> Any:
    """Compiled code is cached with its constants. As inputs, other data of one shape reuse it."""
    return pytensor.shared(values, shape=values.shape)


def lkj_factor(name: str, n_features: int) -> Any:
    """The Cholesky factor of a covariance with the prior of Yap (2021)."""
    packed = pm.LKJCholeskyCov(
        name, n=n_features, eta=2, sd_dist=pm.HalfCauchy.dist(2.5), compute_corr=False
    )
    return pm.math.expand_packed_triangular(n_features, packed)


def population(classes: list[Floats], *, full: bool) -> tuple[Any, Any, Any]:
    """Each class's means, standard deviations and, if `full`, Cholesky factor.

    For each standardised feature, the means are Normal(centre, between) and the standard
    deviations LogNormal(log typical, sd_variation). All classes have the same correlations.
    """
    n_features = classes[0].shape[1]
    if full:
        shared = lkj_factor("typical_cholesky", n_features)
        typical = pm.Deterministic("typical", pt.sqrt((shared**2).sum(axis=1)), dims="feature")
    else:
        typical = pm.HalfCauchy("typical", 2.5, dims="feature")
    centre = pm.Normal("centre", 0, 5, dims="feature")
    between = pm.HalfCauchy("between", 2.5, dims="feature")
    variation = pm.HalfNormal("sd_variation", 1, dims="feature")

    frames, floor = [pd.DataFrame(rows) for rows in classes], _rounding(np.vstack(classes))
    n = np.array([frame.count() for frame in frames])
    averages = np.nan_to_num([frame.mean() for frame in frames])
    spreads = np.hypot(np.nan_to_num([frame.std() for frame in frames]), floor)
    # The log of the standard deviation of n cases has a variance of about 1 / (2 (n - 1)).
    precision = _data(2.0 * (n - 1).clip(0))
    log_sd = _members("sd_step", pt.log(typical), variation, np.log(spreads), precision)
    sd = pm.Deterministic("scaled_sd", pt.sqrt(pt.exp(2 * log_sd) + _data(floor**2)), dims=DIMS)
    mean = _members("mean_step", centre, between, averages, _data(n) / sd**2)
    mean = pm.Deterministic("scaled_mean", mean, dims=DIMS)
    if not full:
        return mean, sd, None
    factors = (sd / typical)[:, :, None] * shared
    pm.Deterministic("cholesky", factors[:, *np.tril_indices(n_features)])
    return mean, sd, factors


def _members(name: str, centre: Any, spread: Any, estimate: Floats, precision: Any) -> Any:
    """Values `[class, feature]` whose prior is exactly Normal(centre, spread).

    NUTS diverges on the centred form where classes are alike, and on the non-centred form where
    they are far apart. So it samples each value's step from its rough posterior, which is about a
    standard normal in both cases. The data's `estimate` and `precision` change only that geometry.
    """
    width = (spread**-2 + precision) ** -0.5
    shift = width**2 * precision * (_data(estimate) - centre)
    step = pm.Normal(name, -shift / width, spread / width, dims=DIMS)
    return centre + shift + width * step


def _rounding(Z: Floats) -> Floats:
    """By feature, the standard deviation of rounding to the least step between its values.

    No class's may be less. A few rounded values often tie, and the likelihood would have no bound.
    """
    return np.array([np.nanmin(np.diff(np.unique(column))) for column in Z.T]) / np.sqrt(12)


def build_model(
    classes: list[Floats],
    coords: dict[str, list[Any]],
    units: tuple[Floats, Floats],
    *,
    mean_prior: str,
    full: bool,
) -> pm.Model:
    """One normal for each class's scaled rows. `mean` and `sd` are in the features' own units.

    The priors on the covariance, and the exponential one on the mean, are those of Yap (2021).
    """
    (centre, scale), rows = map(_data, units), np.vstack(classes)
    labels = np.repeat(np.arange(len(classes)), [len(own) for own in classes])
    with pm.Model(coords=coords) as model:
        if mean_prior == "hierarchical":
            mean, sd, factors = population(classes, full=full)
            if full:
                _observe_rows("cases", rows, labels, mean, factors)
        else:
            if mean_prior == "exponential":
                mean = pm.Exponential("mean", 1, dims=DIMS)
            else:
                mean = pm.Normal("scaled_mean", 0, 5, dims=DIMS)
            sd = _full(classes, mean) if full else pm.HalfCauchy("scaled_sd", 2.5, dims=DIMS)
        if not full:
            _observe_cells(rows, labels, mean, sd)
        if mean_prior != "exponential":
            pm.Deterministic("mean", centre + scale * mean, dims=DIMS)
        pm.Deterministic("sd", scale * sd, dims=DIMS)
        if mean_prior == "hierarchical":
            pm.Deterministic("population_mean", centre + scale * model["centre"], dims="feature")
            pm.Deterministic("between_sd", scale * model["between"], dims="feature")
            pm.Deterministic("typical_sd", scale * model["typical"], dims="feature")
    return model


def _full(classes: list[Floats], mean: Any) -> Any:
    """Give each class its own covariance, and return the standard deviations."""
    factors, incomplete = [], []
    for k, rows in enumerate(classes):
        factors.append(lkj_factor(f"cholesky_{k}", rows.shape[1]))
        is_incomplete = np.isnan(rows).any(axis=1)
        incomplete.append(rows[is_incomplete])
        if not is_incomplete.all():
            pm.MvNormal(f"cases_{k}", mean[k], chol=factors[k], observed=rows[~is_incomplete])
    labels = np.repeat(np.arange(len(classes)), [len(rows) for rows in incomplete])
    if len(labels):
        _observe_rows("incomplete_cases", np.vstack(incomplete), labels, mean, pt.stack(factors))
    return pt.sqrt((pt.stack(factors) ** 2).sum(axis=-1))


def _observe_cells(rows: Floats, labels: Ints, mean: Any, sd: Any) -> None:
    """Independent features, where to sum a missing value out is to skip it.

    One term serves all the classes, since each term adds to the time that compiling takes.
    """
    row, feature = np.nonzero(~np.isnan(rows))
    cell = _data(labels[row] * rows.shape[1] + feature)
    pm.Normal("cases", mean.ravel()[cell], sd.ravel()[cell], observed=_data(rows[row, feature]))


def _observe_rows(name: str, rows: Floats, labels: Ints, mean: Any, factors: Any) -> None:
    """Correlated features, with each row's marginal over those that it has.

    Giving a missing value the identity's row and column in the covariance, and no offset, leaves
    just that marginal. Then one term serves every pattern of missing values, where an MvNormal for
    each would take minutes to compile. Rows of one class and pattern share a matrix.
    """
    seen = ~np.isnan(rows)
    kinds, kind = np.unique(np.column_stack([labels, seen]), axis=0, return_inverse=True)
    kind, has = kind.ravel(), kinds[:, 1:]
    covariance = (factors @ factors.mT)[kinds[:, 0]] * (has[:, :, None] * has[:, None, :])
    covariance += np.eye(rows.shape[1]) * (1 - has[:, None, :])
    lower = pt.linalg.cholesky(covariance, on_error="nan")
    offsets = (np.nan_to_num(rows) - mean[labels]) * seen
    inverse: Any = pt.linalg.inv(lower)
    whitened = (inverse[kind] * offsets[:, None, :]).sum(axis=-1)
    log_volume = pt.log(pt.diagonal(lower, axis1=1, axis2=2))[kind].sum()
    pm.Potential(name, -log_volume - (whitened**2).sum() / 2)


def run_nuts(model: pm.Model, start: dict[str, Floats], draws: int, chains: int, seed: int) -> Any:
    """Sample quietly, and warn if the draws are not to be trusted."""
    with _script_not_rerun(), _quiet():
        idata = pm.sample(
            draws,
            tune=min(max(2 * draws, 200), 1000),
            chains=chains,
            model=model,
            initvals=start,
            random_seed=seed,
            target_accept=0.9,
            progressbar=False,
            compute_convergence_checks=False,
        )
    if problems := diagnose(idata, [variable.name for variable in model.free_RVs]):
        message = f"the posterior may be wrong: {'; '.join(problems)}"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return idata


@contextlib.contextmanager
def _script_not_rerun() -> Iterator[None]:
    """Keep the chains' processes from running the user's script, of which they need nothing.

    Unless it forks, Python runs the script again in each process, and PyMC then hangs if there is
    no `__main__` guard. But it leaves alone a main module whose spec is named "__main__", as that
    of a zip application is. loky's processes are no way out: they cannot take PyMC's shared arrays.
    """
    main = sys.modules["__main__"]
    with _main_lock:  # or one thread could put the spec back before another's chains had started
        spec, main.__spec__ = main.__spec__, ModuleSpec("__main__", None)
        try:
            yield
        finally:
            main.__spec__ = spec


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            # Our matrices are too small for BLAS to matter.
            warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
            yield
    finally:
        logger.setLevel(level)


def diagnose(idata: Any, names: list[str]) -> list[str]:
    """What is wrong with the draws, by the thresholds of Vehtari and others (2021)."""

    def values(statistic: Any) -> Floats:
        return np.concatenate([statistic[name].values.ravel() for name in names])

    problems = []
    if idata.posterior.sizes["chain"] < 2:
        problems.append("r-hat needs at least 2 chains")
    elif not (r_hat := values(az.rhat(idata.posterior, var_names=names)).max()) <= 1.01:
        problems.append(f"r-hat reaches {r_hat:.3f}, above 1.01 (try more draws)")
    if not (size := values(az.ess(idata.posterior, var_names=names)).min()) >= 400:
        problems.append(
            f"the effective sample size falls to {size:.0f}, below 400 (try more draws)"
        )
    if divergences := int(idata.sample_stats["diverging"].sum()):
        problems.append(f"there were {divergences} divergences (try fewer features, or diagonal)")
    return problems
