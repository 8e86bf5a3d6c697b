"""NUTS is slow to compile, so densities are checked without it, and two fits serve the rest."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

from bnlab import BayesClassifier
from bnlab.classifier.bayes import Normals

CENTRE, BETWEEN, TYPICAL = np.array([500, -0.02]), np.array([60, 0.01]), np.array([30, 0.01])
VARIATION, CORRELATION, N_CLASSES, PER_CLASS = 0.3, 0.6, 40, 6


def lower(packed, d):
    matrix = np.zeros((d, d))
    matrix[np.tril_indices(d)] = packed
    return matrix


def marginal_logpdf(row, mean, covariance):
    seen = ~np.isnan(row)
    return stats.multivariate_normal.logpdf(row[seen], mean[seen], covariance[seen][:, seen])


def draws(model, name):
    values = model.idata_.posterior[name].values
    return values.reshape(-1, *values.shape[2:])


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("seen", [[True, False, True], [False, True, False]])
def test_a_marginal_is_scipys(full, seen):
    rng, seen = np.random.default_rng(0), np.array(seen)
    means, factors = rng.normal(size=(5, 3)), rng.uniform(0.5, 2, (5, 6 if full else 3))
    roots = [lower(factor, 3) if full else np.diag(factor) for factor in factors]
    row = np.where(seen, rng.normal(size=3), np.nan)
    expected = [marginal_logpdf(row, m, r @ r.T) for m, r in zip(means, roots, strict=True)]
    found = Normals(means, factors).marginal(seen).log_density(row[None, seen])[0]
    np.testing.assert_allclose(found - seen.sum() * np.log(2 * np.pi) / 2, expected)


@pytest.mark.slow
@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("prior", ["normal", "hierarchical"])
def test_the_likelihood_is_that_of_each_rows_marginal(prior, full):
    from bnlab.classifier.model import build_model

    rng = np.random.default_rng(0)
    classes = list(rng.normal(size=(2, 6, 3)))
    classes[0][[0, 1, 1, 2], [0, 1, 2, 0]] = classes[1][range(6), [0, 1, 2] * 2] = np.nan
    coords = {"class": [0, 1], "feature": [0, 1, 2]}
    model = build_model(classes, coords, (np.zeros(3), np.ones(3)), mean_prior=prior, full=full)
    roots = ["cholesky"] if prior == "hierarchical" else ["cholesky_0", "cholesky_1"]
    outputs = model.replace_rvs_by_values(
        [model[n] for n in ["mean", *(roots if full else ["sd"])]]
    )
    evaluate = model.compile_fn(
        [model.datalogp, *outputs], inputs=model.value_vars, mode="FAST_COMPILE"
    )
    shapes, errors = {n: v.shape for n, v in model.initial_point().items()}, []
    for _ in range(3):
        found, means, *spreads = evaluate({n: rng.normal(0, 0.5, s) for n, s in shapes.items()})
        factors = [lower(s, 3) if full else np.diag(s) for s in np.vstack(spreads)]
        expected = sum(
            marginal_logpdf(row, mean, factor @ factor.T)
            for rows, mean, factor in zip(classes, means, factors, strict=True)
            for row in rows
        )
        errors.append(found - expected)
    assert np.ptp(errors) < 1e-8  # a constant changes no posterior


@pytest.mark.slow
def test_the_data_that_shape_the_samplers_steps_leave_the_prior_alone():
    import pymc as pm

    from bnlab.classifier.model import population

    classes = list(np.random.default_rng(0).normal(3, 0.5, size=(2, 6, 1)))
    with pm.Model(coords={"class": [0, 1], "feature": [0]}) as model:
        mean, _, _ = population(classes, full=False)
    standard = (mean - model["centre"]) / model["between"]
    values = pm.draw(standard, 4000, random_seed=0, mode="FAST_COMPILE")
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.001


@pytest.fixture(scope="module")
def planted():
    """Class 0 has no value of the second feature, and the last row has none at all."""
    rng = np.random.default_rng(0)
    means = rng.normal(CENTRE, BETWEEN, (N_CLASSES, 2))
    sds = rng.lognormal(np.log(TYPICAL), VARIATION, (N_CLASSES, 2))
    y = np.repeat(range(N_CLASSES), PER_CLASS)
    noise = rng.multivariate_normal([0, 0], [[1, CORRELATION], [CORRELATION, 1]], len(y))
    X = np.where(rng.random(noise.shape) < 0.1, np.nan, means[y] + sds[y] * noise)
    X[y == 0, 1] = X[-1] = np.nan
    return pd.DataFrame(X, columns=["mean", "$a b$/é"]), y, {"mean": means, "sd": sds}


@pytest.fixture(scope="module")
def hierarchical(planted):
    return BayesClassifier(mean_prior="hierarchical", chains=2, random_state=0).fit(*planted[:2])


@pytest.mark.slow
def test_the_planted_population_is_recovered(hierarchical):
    _, across, down = draws(hierarchical, "typical_cholesky").T
    for found, truth in [
        (draws(hierarchical, "population_mean"), CENTRE),
        (draws(hierarchical, "between_sd"), BETWEEN),
        (draws(hierarchical, "typical_sd"), TYPICAL),
        (draws(hierarchical, "sd_variation"), VARIATION),
        (across / np.hypot(across, down), CORRELATION),
    ]:
        assert (abs(found.mean(axis=0) - truth) < 3.5 * found.std(axis=0)).all()
        assert (found.std(axis=0) < abs(truth) / 2).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mean", "sd"])
def test_intervals_hold_the_classes_planted_parameters(hierarchical, planted, name):
    # The classes share any error in sd_variation, and miss independently only given its true value.
    is_near = abs(draws(hierarchical, "sd_variation") - VARIATION) < 0.06
    given = np.where(is_near[:, None], draws(hierarchical, name), np.nan)
    low, high = np.nanquantile(given, [0.05, 0.95], axis=0)
    n_held = ((low < planted[2][name]) & (planted[2][name] < high)).sum()
    assert stats.binomtest(n_held, low.size, 0.9).pvalue > 0.001


@pytest.mark.slow
def test_a_class_with_no_value_of_a_feature_gets_the_populations(hierarchical):
    found = draws(hierarchical, "mean")[:, 0, 1]
    assert found.mean() == pytest.approx(CENTRE[1], abs=BETWEEN[1] / 2)
    assert found.std() == pytest.approx(BETWEEN[1], rel=0.4)


@pytest.mark.slow
def test_predictions_with_missing_values_match_a_loop_over_draws(hierarchical, planted):
    means, sds = draws(hierarchical, "mean"), draws(hierarchical, "sd")
    _, across, down = draws(hierarchical, "typical_cholesky").T
    r = (across / np.hypot(across, down))[:, None]
    first, second = np.moveaxis(([520, -0.015] - means) / sds, 2, 0)
    alone = stats.norm.logpdf(second) - np.log(sds[..., 1])
    both = alone + stats.norm.logpdf(first, r * second, np.sqrt(1 - r**2)) - np.log(sds[..., 0])
    expected = softmax(logsumexp([both, alone, 0 * alone], axis=1), axis=1)
    new = pd.DataFrame([[520, -0.015], [np.nan, -0.015], [np.nan] * 2], columns=planted[0].columns)
    copy = pickle.loads(pickle.dumps(hierarchical))
    np.testing.assert_allclose(copy.predict_proba(new), expected, atol=1e-9)
    votes = np.bincount(alone.argmax(axis=1), minlength=N_CLASSES) / len(alone)
    np.testing.assert_allclose(copy.vote_shares(new)[1], votes)


@pytest.mark.slow
def test_a_second_fit_forgets_the_first_and_undoes_the_bias_of_missing_values(hierarchical):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 200)
    X = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], len(y)) + y[:, None]
    X[X[:, 0] > 1, 1] = np.nan
    assert np.nanmean(X[y == 1, 1]) < 0.5
    model = pickle.loads(pickle.dumps(hierarchical))
    assert "between_sd" in model.model_.named_vars
    means = draws(model.set_params(mean_prior="normal", draws=600).fit(X, y), "mean")
    assert "between_sd" not in model.model_.named_vars
    assert (abs(means.mean(axis=0) - [[0], [1]]) < 3.5 * means.std(axis=0)).all()
    assert (means.std(axis=0) < 0.15).all()


def test_collinear_features_are_refused_by_the_hierarchical_model(planted):
    X, y, _ = planted
    with pytest.raises(ValueError, match="collinear within the classes"):
        BayesClassifier(mean_prior="hierarchical").fit(X.assign(twice=2 * X["mean"]), y)
