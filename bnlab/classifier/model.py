"""The PyMC model of the Bayes classifier, and the check on its sampler."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from sklearn.exceptions import ConvergenceWarning

from bnlab.core.arrays import Floats


def build_model(
    classes: list[Floats],
    coords: dict[str, list[Any]],
    units: tuple[Floats, Floats],
    *,
    exponential: bool,
    full: bool,
) -> pm.Model:
    """One normal for each class's scaled rows. `mean` and `sd` are in the features' own units.

    The priors on the covariance, and the exponential one on the mean, are those of Yap (2021).
    """
    (centre, scale), n_features = units, classes[0].shape[1]
    dims = ("class", "feature")
    with pm.Model(coords=coords) as model:
        if exponential:
            mean = pm.Exponential("mean", 1, dims=dims)
        else:
            mean = pm.Normal("scaled_mean", 0, 5, dims=dims)
            pm.Deterministic("mean", centre + scale * mean, dims=dims)
        if full:
            factors = []
            for k, rows in enumerate(classes):
                packed = pm.LKJCholeskyCov(
                    f"cholesky_{k}",
                    n=n_features,
                    eta=2,
                    sd_dist=pm.HalfCauchy.dist(2.5),
                    compute_corr=False,
                )
                factors.append(pm.math.expand_packed_triangular(n_features, packed))
                pm.MvNormal(f"cases_{k}", mean[k], chol=factors[k], observed=rows)
            sd = pt.sqrt((pt.stack(factors) ** 2).sum(axis=-1))
        else:
            sd = pm.HalfCauchy("scaled_sd", 2.5, dims=dims)
            for k, rows in enumerate(classes):
                pm.Normal(f"cases_{k}", mean[k], sd[k], observed=rows)
        pm.Deterministic("sd", scale * sd, dims=dims)
    return model


def run_nuts(model: pm.Model, start: dict[str, Floats], draws: int, chains: int, seed: int) -> Any:
    """Sample quietly, and warn if the draws are not to be trusted."""
    with _quiet():
        idata = pm.sample(
            draws,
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
