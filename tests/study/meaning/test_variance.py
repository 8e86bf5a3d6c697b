"""Shares of variance in designs that can, and cannot, tell their factors apart."""

import pytest

import bnlab
from bnlab import report

APART = ["Score", "Search", "Cases", "Variables", "The rest"]


@pytest.fixture
def results(study):
    return bnlab.run_study(study, workers=1)


def test_a_search_with_a_score_of_its_own_shares_the_variance_with_it(results):
    confounded = results.query("(method == 'k2') == (score == 'mdl')")
    shares = report.variance_shares(confounded)
    f1 = confounded.summary().set_index("learner")["undirected_f1"]
    between_learners = f1.groupby("learner").transform("mean").var() / f1.var()
    assert shares.index.tolist() == ["Score and search", *APART[2:]]
    assert shares["Score and search"] == pytest.approx(between_learners)
    assert shares.sum() == pytest.approx(1)


def test_sizes_that_grow_together_have_one_share(results):
    shares = report.variance_shares(results.query("(n_cases == 10) == (n_variables == 4)"))
    assert shares.index.tolist() == [*APART[:2], "Cases and variables", "The rest"]


@pytest.mark.parametrize(
    "kept", ["method == 'k2'", "score == 'mdl'", "method == 'k2' or score == 'mdl'"]
)
def test_one_shared_score_or_search_is_enough_to_tell_them_apart(results, kept):
    assert report.variance_shares(results.query(kept)).index.tolist() == APART


def test_a_factor_with_one_level_has_no_share(study):
    results = bnlab.run_study(study | {"learners": ["k2", "pc"]}, workers=1)
    shares = report.variance_shares(results).dropna()
    assert shares.index.tolist() == APART[2:]
    assert shares.sum() == pytest.approx(1)


def test_learners_with_no_score_have_no_shares(study):
    results = bnlab.run_study(study | {"learners": ["naive_bayes"]}, workers=1)
    shares = report.variance_shares(results)
    assert shares.index.tolist() == APART
    assert shares.isna().all()


def test_a_default_score_that_goes_with_the_source_gets_no_share_of_its_own(study):
    study["sources"] = [{"kind": kind, "n_variables": 5} for kind in ("sem", "random")]
    results = bnlab.run_study(study | {"learners": ["hill_climb", "k2"]}, workers=1)
    assert report.variance_shares(results).index.tolist()[:2] == ["Score and source", "Search"]
