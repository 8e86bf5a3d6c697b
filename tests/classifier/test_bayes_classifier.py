"""NUTS is slow to compile, so two fits serve all of these. The notebook's test makes a third."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from bnlab import BayesClassifier

MEANS = np.array([[-1300.0, 0.002], [-1200.0, -0.001]])
SDS = np.array([[100.0, 0.002], [60.0, 0.001]])
CORRELATIONS, SIZES = [0.8, -0.5], [300, 150]


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    rows = [
        mean + sd * rng.multivariate_normal([0, 0], [[1, r], [r, 1]], n)
        for mean, sd, r, n in zip(MEANS, SDS, CORRELATIONS, SIZES, strict=True)
    ]
    return pd.DataFrame(np.vstack(rows), columns=["big", "small"]), np.repeat(["a", "b"], SIZES)


@pytest.fixture(scope="module")
def full(planted):
    return BayesClassifier(draws=500, chains=2, random_state=0).fit(*planted)


@pytest.fixture(scope="module")
def diagonal(planted):
    with pytest.warns(ConvergenceWarning, match="effective sample size falls"):
        return BayesClassifier(covariance="diagonal", draws=40, chains=2, random_state=0).fit(
            *planted
        )


@pytest.fixture(params=["full", "diagonal"])
def model(request):
    return request.getfixturevalue(request.param)


def draws(model, name):
    values = model.idata_.posterior[name].values
    return values.reshape(-1, *values.shape[2:])


@pytest.mark.slow
def test_planted_parameters_are_recovered_at_any_scale_and_sign(model):
    error = SDS / np.sqrt(SIZES)[:, None]
    assert (abs(draws(model, "mean").mean(axis=0) - MEANS) < 4 * error).all()
    assert (abs(draws(model, "sd").mean(axis=0) - SDS) < 4 * error).all()
    np.testing.assert_allclose(draws(model, "mean").std(axis=0), error, rtol=0.35)


@pytest.mark.slow
def test_predictions_match_a_loop_over_draws(model, planted):
    X = planted[0].iloc[::9]
    densities = []
    for k in range(2):
        means, sds = draws(model, "mean")[:, k], draws(model, "sd")[:, k]
        r = np.zeros(len(means))
        if model.covariance == "full":
            _, across, down = draws(model, f"cholesky_{k}").T
            r = across / np.hypot(across, down)
        densities.append(
            [
                stats.multivariate_normal.logpdf((X - m) / s, cov=[[1, c], [c, 1]])
                - np.log(s).sum()
                for m, s, c in zip(means, sds, r, strict=True)
            ]
        )
    joint = np.array(densities) + np.log(SIZES)[:, None, None]
    expected = softmax(logsumexp(joint, axis=1), axis=0).T
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    np.testing.assert_allclose(model.vote_shares(X)[:, 1], (joint[1] > joint[0]).mean(axis=0))


@pytest.mark.slow
def test_a_far_outlier_gets_probabilities(model):
    far = pd.DataFrame({"big": [1e9, -1e308], "small": [0, 1e308]})
    np.testing.assert_allclose(model.predict_proba(far).sum(axis=1), 1)


@pytest.mark.slow
def test_samples_resemble_the_data(full, planted):
    made, labels = full.sample(20_000, random_state=0)
    assert (labels == "a").mean() == pytest.approx(2 / 3, abs=0.02)
    for label in "ab":
        real, new = planted[0][planted[1] == label], made[labels == label]
        np.testing.assert_allclose(new.cov(), real.cov(), rtol=0.1)
        np.testing.assert_allclose((new.mean() - real.mean()) / real.std(), 0, atol=0.05)
    assert made.equals(full.sample(20_000, random_state=0)[0])


@pytest.mark.slow
def test_a_fitted_classifier_survives_pickle(full, planted):
    copy = pickle.loads(pickle.dumps(full))
    np.testing.assert_array_equal(copy.predict_proba(planted[0]), full.predict_proba(planted[0]))
    assert set(copy.model_.named_vars) == set(full.model_.named_vars)


@pytest.mark.slow
def test_chains_that_disagree_or_diverge_are_named(full):
    from bnlab.classifier.model import diagnose

    apart = full.idata_.posterior["mean"] + xr.DataArray([0, 100], dims="chain")
    stats = {"diverging": np.array([True, True, False])}
    idata = SimpleNamespace(posterior=apart.to_dataset(name="mean"), sample_stats=stats)
    problems = "; ".join(diagnose(idata, ["mean"]))
    assert "r-hat reaches" in problems
    assert "2 divergences" in problems


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"mean_prior": "exponential"}, None, "class 'a' has the negative mean .* 'big'"),
        ({"mean_prior": "flat"}, None, "mean_prior: should be 'normal', 'exponential' or "),
        ({"covariance": "tied"}, None, "covariance: should be 'full' or 'diagonal'"),
        ({"draws": 0}, None, "draws: "),
        ({}, lambda X, y: (X.assign(big=np.inf), y), "Input X contains infinity"),
        ({}, lambda X, y: (X.assign(big="x"), y), "could not convert string to float"),
        ({}, lambda X, y: (X, ["a"] * len(y)), "only one class: 'a'"),
        ({}, lambda X, y: (X.assign(twice=2 * X["big"]), y), "collinear within class 'a'"),
        ({}, lambda X, y: (X.assign(z=y == "a"), y), "'z' is constant within class 'a'"),
    ],
)
def test_bad_input_is_refused_before_sampling(planted, options, change, message):
    with pytest.raises(ValueError, match=message):
        BayesClassifier(**options).fit(*(change(*planted) if change else planted))


@pytest.mark.slow
def test_prediction_needs_a_fit_and_its_columns(full, planted):
    with pytest.raises(NotFittedError):
        BayesClassifier().predict(planted[0])
    with pytest.raises(ValueError, match="feature names should match"):
        full.predict(planted[0][["big"]])
