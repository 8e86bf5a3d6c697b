import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn import datasets
from sklearn.metrics import log_loss

from bnlab import ConjugateClassifier
from bnlab.classifier.conjugate import expect

X, Y = datasets.load_iris(return_X_y=True)


def with_missing(values, share):
    return np.where(np.random.default_rng(0).random(values.shape) < share, np.nan, values)


def conditional(row, mean, covariance):
    """The mean and covariance of a row's missing values given the rest, as in the textbook."""
    lost = np.isnan(row)
    slope = covariance[lost][:, ~lost] @ np.linalg.inv(covariance[~lost][:, ~lost])
    spread = covariance[lost][:, lost] - slope @ covariance[~lost][:, lost]
    return mean[lost] + slope @ (row - mean)[~lost], spread


def prior_scale(model, rows, labels):
    by_class = pd.DataFrame(rows).groupby(labels)
    freedom = by_class.count() - 1
    return model.prior_strength_ * np.diag((by_class.var() * freedom).sum() / freedom.sum())


def test_missing_values_are_expected_as_the_textbook_says():
    rows, mean, covariance = with_missing(X, 0.4), X.mean(axis=0), np.cov(X.T)
    imputed, scatter = rows.copy(), np.zeros((4, 4))
    for row in imputed:
        lost = np.isnan(row)
        row[lost], spread = conditional(row, mean, covariance)
        scatter[np.ix_(lost, lost)] += spread
    found = expect(rows, mean, covariance)
    np.testing.assert_allclose(found[0], imputed)
    np.testing.assert_allclose(found[1], scatter)


def test_a_row_with_missing_values_gets_the_marginal_of_students_t():
    model, new = ConjugateClassifier().fit(X, Y), with_missing(X, 0.4)
    new = new[~np.isnan(new).all(axis=1)]
    df, densities = model.prior_strength_ + 51, []
    for k in range(3):
        shape = (prior_scale(model, X, Y) + 49 * np.cov(X[k == Y].T)) * 51 / (50 * df)
        mean = X[k == Y].mean(axis=0)
        densities.append(
            [
                stats.multivariate_t.logpdf(row[seen], mean[seen], shape[seen][:, seen], df)
                for row, seen in zip(new, ~np.isnan(new), strict=True)
            ]
        )
    np.testing.assert_allclose(model.predict_proba(new), softmax(densities, axis=0).T, atol=1e-10)


def test_votes_on_one_feature_match_draws_of_its_mean_and_variance():
    rows, labels = X[50::8], Y[50::8]
    model = ConjugateClassifier(draws=20_000, random_state=0).fit(rows, labels)
    rng, votes = np.random.default_rng(0), []
    for k in (1, 2):
        own = rows[labels == k]
        scale = prior_scale(model, rows, labels) + (len(own) - 1) * np.cov(own.T)
        wishart = stats.invwishart(4 + model.prior_strength_ + len(own), scale)
        sd = np.sqrt(wishart.rvs(20_000, random_state=rng)[:, 0, 0])
        mean = rng.normal(own[:, 0].mean(), sd / np.sqrt(len(own)))
        votes.append(np.log(len(own)) + stats.norm.logpdf(rows[:, :1], mean, sd))
    found = model.vote_shares(rows * [1, np.nan, np.nan, np.nan])[:, 1]
    np.testing.assert_allclose(found, (votes[1] > votes[0]).mean(axis=1), atol=0.02)


def test_planted_parameters_are_recovered_where_the_seen_values_are_biased():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 10_000)
    covariance = [[1, 0.8], [0.8, 1]]
    rows = rng.multivariate_normal([0, 0], covariance, len(labels)) + labels[:, None]
    rows[rows[:, 0] > 0.5, 1] = np.nan
    assert np.nanmean(rows[labels == 1, 1]) < 0.2
    made, made_labels = ConjugateClassifier().fit(rows, labels).sample(200_000, random_state=0)
    for k in (0, 1):
        np.testing.assert_allclose(made[made_labels == k].mean(axis=0), k, atol=0.1)
        np.testing.assert_allclose(np.cov(made[made_labels == k].T), covariance, atol=0.1)


def impute(rows, mean, covariance, rng):
    """Draw `[chain, row, feature]` given the values that are seen, by Matheron's rule.

    That moves a free draw by its regression on the errors that it makes in those values.
    """
    seen, noise = ~np.isnan(rows), rng.standard_normal((len(mean), *rows.shape))
    free = mean[:, None] + noise @ np.linalg.cholesky(covariance).mT
    both_seen = seen[:, :, None] & seen[:, None, :]
    blocks = np.where(both_seen, covariance[:, None], np.eye(rows.shape[1]))
    errors = np.where(seen, rows - free, 0)
    return free + np.linalg.solve(blocks, errors[..., None])[..., 0] @ covariance


def test_the_gibbs_sampler_imputes_as_the_textbook_says():
    row, mean, covariance = X[0] * [1, np.nan, 1, np.nan], X.mean(axis=0), np.cov(X.T)
    rng = np.random.default_rng(0)
    (drawn,) = impute(np.tile(row, (50_000, 1)), mean[None], covariance[None], rng)
    centre, spread = conditional(row, mean, covariance)
    np.testing.assert_allclose(drawn[:, ::2] - row[::2], 0, atol=1e-12)
    np.testing.assert_allclose(drawn[:, 1::2].mean(axis=0), centre, atol=0.01)
    np.testing.assert_allclose(np.cov(drawn[:, 1::2].T), spread, atol=0.003)


def gibbs_log_predictive(rows, prior, strength, new, rng, n_chains=40):
    """One class's exact predictive, by drawing its missing values and its parameters in turn."""
    rows = rows[~np.isnan(rows).all(axis=1)]
    (n, d), df, densities = rows.shape, strength + len(rows) + 1, []
    imputed = np.tile(np.where(np.isnan(rows), np.nanmean(rows, 0), rows), (n_chains, 1, 1))
    # Each chain's own scale matrix is applied to these, through its Cholesky factor.
    student = stats.multivariate_t(shape=np.eye(d), df=df)
    wishart = stats.invwishart(d + strength + n, np.eye(d))
    for step in range(300):
        average = imputed.mean(axis=1)
        offsets = imputed - average[:, None]
        root = np.linalg.cholesky(prior + offsets.mT @ offsets)
        if step >= 100:
            spread = root * np.sqrt((n + 1) / (n * df))
            standard = (new - average[:, None]) @ np.linalg.inv(spread).mT
            densities.extend(student.logpdf(standard) - np.linalg.slogdet(spread)[1][:, None])
        covariance = root @ wishart.rvs(n_chains, random_state=rng) @ root.mT
        error = np.linalg.cholesky(covariance / n) @ rng.standard_normal((n_chains, d, 1))
        imputed = impute(rows, average + error[:, :, 0], covariance, rng)
    return logsumexp(densities, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_em_is_close_to_the_exact_posterior(share):
    """Run with -s for the figures in docs/classifier.md."""
    rows, labels, rng = with_missing(X[::2], share), Y[::2], np.random.default_rng(0)
    model = ConjugateClassifier().fit(rows, labels)
    prior = prior_scale(model, rows, labels), model.prior_strength_
    exact = [gibbs_log_predictive(rows[labels == k], *prior, X[1::2], rng) for k in range(3)]
    exact, found = softmax(exact, axis=0).T, model.predict_proba(X[1::2])
    losses = log_loss(Y[1::2], found), log_loss(Y[1::2], exact)
    print(share, np.round([*losses, abs(found - exact).max()], 3))
    assert abs(found - exact).max() < 0.05


def test_an_empty_row_gets_the_classes_shares():
    model, empty = ConjugateClassifier().fit(X[30:], Y[30:]), np.full((1, 4), np.nan)
    np.testing.assert_allclose(model.predict_proba(empty), [[2 / 12, 5 / 12, 5 / 12]])
    assert model.vote_shares(empty).tolist() == [[0, 1, 0]]


def test_empty_training_rows_change_only_the_classes_shares():
    padded = ConjugateClassifier().fit(np.r_[X, np.full((50, 4), np.nan)], np.r_[Y, [1] * 50])
    odds = ConjugateClassifier().fit(X, Y).predict_proba(X) * [1, 2, 1]
    np.testing.assert_allclose(padded.predict_proba(X), odds / odds.sum(axis=1, keepdims=True))


def test_a_feature_that_a_class_lacks_is_left_out_until_the_next_fit():
    table = pd.DataFrame(X, columns=["a b", "$x$", "class", "é/ü"])
    lacking = table.assign(**{"$x$": table["$x$"].mask(Y == 2)})
    with pytest.warns(UserWarning, match=r"class 2 has no value of \['\$x\$'\]"):
        model = ConjugateClassifier().fit(lacking, Y)
    rest = table.drop(columns="$x$")
    expected = ConjugateClassifier().fit(rest, Y).predict_proba(rest)
    np.testing.assert_allclose(model.predict_proba(table), expected)
    assert model.sample(5)[0]["$x$"].isna().all()
    expected = ConjugateClassifier().fit(table, Y).predict_proba(table)
    np.testing.assert_array_equal(model.fit(table, Y).predict_proba(table), expected)


def test_units_and_nullable_types_do_not_matter():
    rows = with_missing(X, 0.2)
    moved = pd.DataFrame((rows - 50) * [1e-200, 1e200, 1, 3]).astype("Float64")
    np.testing.assert_allclose(
        ConjugateClassifier().fit(moved, Y).predict_proba(moved),
        ConjugateClassifier().fit(rows, Y).predict_proba(rows),
        atol=1e-6,
    )


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X, [None, *"ab" * 74, "a"], "leave out the 1 unlabelled"),
        (X * np.nan, Y, "every feature is constant or missing"),
        (np.where(Y[:, None] == 1, np.nan, X), Y, "leaves no feature that every class has"),
        (X * [1, 1, 1, np.inf], Y, "infinity"),
    ],
)
def test_what_cannot_be_summed_out_is_refused(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        ConjugateClassifier().fit(rows, labels)
