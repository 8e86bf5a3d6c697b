import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import datasets
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from bnlab import ConjugateClassifier

IRIS = datasets.load_iris(return_X_y=True)
FOLDS = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)


def two_classes(n_features, sizes=(7, 12)):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], sizes)
    return rng.normal(size=(len(y), n_features)) @ rng.normal(size=(n_features,) * 2) + y[
        :, None
    ], y


def textbook_posteriors(X, y, strength):
    """Per class: cases, average, scale matrix and degrees of freedom, as in docs/classifier.md."""
    classes = [X[y == k] for k in np.unique(y)]
    scatters = [(len(rows) - 1) * np.cov(rows.T) for rows in classes]
    prior = strength * np.diag(np.diag(sum(scatters)) / (len(X) - len(classes)))
    return [
        (len(rows), rows.mean(axis=0), prior + scatter, X.shape[1] + strength + len(rows))
        for rows, scatter in zip(classes, scatters, strict=True)
    ]


@parametrize_with_checks([ConjugateClassifier()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("d", [3, 25])
def test_probabilities_are_those_of_students_t(d):
    X, y = two_classes(d)
    model = ConjugateClassifier().fit(X, y)
    new, columns = X + 0.7, []
    for n, mean, scale, freedom in textbook_posteriors(X, y, model.prior_strength_):
        df = freedom - d + 1
        t = stats.multivariate_t(mean, scale * (n + 1) / (n * df), df)
        columns.append(t.logpdf(new) + np.log(n))
    np.testing.assert_allclose(model.predict_proba(new), softmax(columns, axis=0).T, atol=1e-10)


def test_vote_shares_match_draws_of_whole_matrices():
    X, y = two_classes(3)
    model = ConjugateClassifier(draws=20_000, random_state=0).fit(X, y)
    rng, votes = np.random.default_rng(0), []
    for n, mean, scale, freedom in textbook_posteriors(X, y, model.prior_strength_):
        covariances = stats.invwishart(freedom, scale).rvs(20_000, random_state=rng)
        noise = rng.normal(size=(20_000, 3, 1))
        offsets = X.T - mean[:, None] - np.linalg.cholesky(covariances / n) @ noise
        distances = (offsets * np.linalg.solve(covariances, offsets)).sum(axis=1)
        votes.append(np.log(n) - (distances + np.linalg.slogdet(covariances)[1][:, None]) / 2)
    expected = (votes[1] > votes[0]).mean(axis=0)
    assert ((expected > 0.1) & (expected < 0.9)).any()
    np.testing.assert_allclose(model.vote_shares(X)[:, 1], expected, atol=0.02)


def test_samples_have_the_predictive_moments():
    X, y = two_classes(3)
    model = ConjugateClassifier().fit(pd.DataFrame(X, columns=list("abc")).assign(d=7.0), y)
    made, labels = model.sample(200_000, random_state=0)
    n, mean, scale, freedom = textbook_posteriors(X, y, model.prior_strength_)[1]
    assert (made["d"] == 7).all()
    assert labels.mean() == pytest.approx(12 / 19, abs=0.005)
    rows = made.loc[labels == 1, list("abc")]
    np.testing.assert_allclose(rows.mean(), mean, atol=0.03)
    np.testing.assert_allclose(
        rows.cov(), scale * (n + 1) / n / (freedom - 4), rtol=0.03, atol=0.03
    )


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer"])
def test_it_beats_naive_bayes_in_cross_validation(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    ours, naive = (
        cross_validate(model, X, y, cv=FOLDS, scoring=["accuracy", "neg_log_loss"])
        for model in (ConjugateClassifier(), GaussianNB())
    )
    assert ours["test_accuracy"].mean() >= naive["test_accuracy"].mean()
    assert ours["test_neg_log_loss"].mean() > naive["test_neg_log_loss"].mean()


def test_it_is_useful_with_more_features_than_cases():
    y = np.repeat([0, 1], [12, 28])
    X = np.random.default_rng(0).normal(size=(40, 500))
    X[:, :40] += y[:, None]
    assert cross_val_score(ConjugateClassifier(), X, y, cv=FOLDS).mean() > 0.8


def test_it_is_useful_with_constant_and_collinear_features():
    X, y = IRIS
    X = np.c_[X, X[:, 0] + X[:, 1], X[:, 2], np.full(150, 0.1)]
    assert cross_val_score(ConjugateClassifier(), X, y, cv=FOLDS).mean() > 0.95
    assert ConjugateClassifier().fit(np.c_[X, y / 10], y).score(np.c_[X, y / 10], y) == 1


def test_a_far_outlier_gets_probabilities_and_spoils_no_fit():
    X, y = IRIS
    model = ConjugateClassifier().fit(X, y)
    for method in (model.predict_proba, model.vote_shares):
        np.testing.assert_allclose(method([[1e308, 0, -1e200, 1], [1e6] * 4]).sum(axis=1), 1)
    with pytest.warns(UserWarning, match="4 training value"):
        model.fit(np.r_[X, [[1e9] * 4]], np.r_[y, 1])
    assert model.score(X, y) > 0.9


def test_units_do_not_matter():
    X, y = IRIS
    moved = (X - 50) * [1e-200, 1e200, -1, 3]
    np.testing.assert_allclose(
        ConjugateClassifier().fit(moved, y).predict_proba(moved),
        ConjugateClassifier().fit(X, y).predict_proba(X),
        atol=1e-9,
    )


def test_decide_minimises_expected_loss():
    X, y = two_classes(3)
    model = ConjugateClassifier().fit(X, np.array(["no", "yes"])[y])
    yes = model.predict_proba(X)[:, 1]
    assert (model.decide(X, [[0, 1], [4, 0]]) == np.where(yes > 0.2, "yes", "no")).all()
    loss = pd.DataFrame({"treat": [0, 1], "wait": [1, 0], "test": 0.3}, index=["yes", "no"])
    expected = np.select([yes > 0.7, yes < 0.3], ["treat", "wait"], "test")
    assert (model.decide(X, loss) == expected).all()
    with pytest.raises(ValueError, match="loss must be 2 by 2"):
        model.decide(X, np.eye(3))
    with pytest.raises(ValueError, match="rows of loss"):
        model.decide(X, loss.reset_index(drop=True))


def test_memory_does_not_grow_with_rows_times_draws():
    model = ConjugateClassifier().fit(*IRIS)
    tracemalloc.start()
    model.vote_shares(np.tile(IRIS[0], (40, 1)))  # 576 MB if held at once
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
