"""The scores on measurements."""

import pickle
import warnings

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bnlab
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import encode

SCORES = ["gaussian_bic", "bge", "additive"]
DATA, TRUTH = bnlab.simulate("sem", 300, n_variables=6, seed=2)


def gain(data, child, parents, **options):
    alone = bnlab.local_score(data, child, [], **options)
    return bnlab.local_score(data, child, parents, **options) - alone


def skeleton(graph):
    return set(map(frozenset, graph.arcs + graph.undirected))


@pytest.mark.parametrize("score", ["gaussian_bic", "bge"])
def test_scores_equal_the_reference(score):
    families = pd.read_csv(REFERENCE / "gaussian_scores.csv", keep_default_na=False)
    for table, rows in families.groupby("table"):
        data = pd.read_csv(REFERENCE / f"{table}.csv")
        found = [
            bnlab.local_score(data, row.child, row.parents.split(), score=score)
            for row in rows.itertuples()
        ]
        np.testing.assert_allclose(found, rows[score], rtol=0, atol=1e-6)


@settings(max_examples=25)
@given(seeds, st.sampled_from([0, 0.5, 1]), st.sampled_from([1, 2.5]))
def test_gaussian_bic_matches_least_squares_on_indicators(seed, discrete, penalty):
    data, _ = bnlab.simulate("sem", 150, n_variables=5, discrete=discrete, seed=seed)
    data = data.apply(lambda c: c.cat.remove_unused_categories() if c.dtype == "category" else c)
    for k in range(5):
        found = bnlab.local_score(
            data, "X0", data.columns[1 : k + 1], score="gaussian_bic", penalty=penalty
        )
        assert found == pytest.approx(naive.gaussian_bic(data, penalty)(0, range(1, k + 1)))


def test_additive_gains_what_the_best_scale_for_the_child_does():
    """Two normal groups, whose mutual information is known, and which normal scores distort."""
    n, rng = 50_000, np.random.default_rng(0)
    group = rng.random(n) < 0.5
    data = pd.DataFrame({"group": group, "y": 2 * group + rng.standard_normal(n)})
    mixture = (stats.norm.pdf(data["y"]) + stats.norm.pdf(data["y"] - 2)) / 2
    information = np.mean(stats.norm.logpdf(data["y"] - 2 * group) - np.log(mixture))
    scores = data.assign(y=stats.norm.ppf(data["y"].rank() / (n + 1)))
    straight = gain(scores, "y", ["group"], score="gaussian_bic") / n
    found = gain(data, "y", ["group"], score="additive") / n
    assert abs(found - information) < abs(straight - information) / 3


@pytest.mark.parametrize("score", SCORES)
def test_units_and_offsets_change_no_gain(score):
    moved = DATA * [1e-150, 1e150, -1, 1, 1, 1] + [0, 0, 0, 1e7, -1e7, 0]
    for child in DATA:
        others = DATA.columns.drop(child)[:3]
        expected = gain(DATA, child, others, score=score)
        assert gain(moved, child, others, score=score) == pytest.approx(expected, abs=1e-5)


def test_additive_finds_a_curve_that_no_line_follows_and_its_direction():
    x, noise = np.random.default_rng(0).standard_normal((2, 300))
    data = pd.DataFrame({"y": np.abs(x) + noise / 2, "x": x})
    assert bnlab.learn(data).arcs == (("x", "y"),)
    assert not bnlab.learn(data, score="gaussian_bic").arcs


@pytest.mark.parametrize("score", SCORES)
def test_heavy_ties_make_no_edges_in_noise(score):
    rng = np.random.default_rng(0)
    columns = [rng.poisson(0.1, 500), rng.integers(2, size=500), rng.integers(3, size=500)]
    data = pd.DataFrame([*columns, rng.standard_normal(500).clip(1)]).T
    assert not bnlab.learn(data, score=score).arcs


@pytest.mark.parametrize("score", SCORES)
def test_a_constant_is_isolated_and_changes_nothing(score):
    data = DATA.assign(flat=0.1, rounded=np.resize([0.3, 0.1 + 0.2], len(DATA)))
    climbs = [bnlab.learn(one, "hill_climb", score=score) for one in (data, DATA)]
    assert climbs[0].arcs == climbs[1].arcs
    assert skeleton(bnlab.learn(data, score=score)) == skeleton(bnlab.learn(DATA, score=score))


@pytest.mark.parametrize("score", SCORES)
def test_columns_that_fix_each_other_are_named(score):
    data = DATA.assign(total=DATA["X0"] + DATA["X1"], copy=2 * DATA["X5"])
    with pytest.warns(UserWarning, match="'X0', 'X1', 'X5', 'total' and 'copy' repeat or add up"):
        graph = bnlab.learn(data, "hill_climb", score=score)
    assert {"X5", "copy"} in skeleton(graph)


@pytest.mark.filterwarnings("ignore:the columns")
@pytest.mark.parametrize("score", ["gaussian_bic", "additive"])
def test_a_repeated_parent_or_a_fixed_child_leaves_nothing_to_explain(score):
    data = DATA.assign(copy=DATA["X1"] * 3)
    once = gain(data, "X0", ["X1"], score=score)
    assert gain(data, "X0", ["X1", "copy"], score=score) < once
    assert gain(data, "copy", ["X1", "X0"], score=score) < gain(data, "copy", ["X1"], score=score)


def test_a_column_that_one_case_rules_is_named():
    data = DATA.copy()
    data.loc[7, "X3"] = 999
    with pytest.warns(UserWarning, match="one case holds most of the variance of 'X3'"):
        bnlab.learn(data, score="gaussian_bic")


def test_more_variables_than_cases_warn_under_gaussian_bic_unless_parents_are_few():
    data, _ = bnlab.simulate("sem", 12, n_variables=30, seed=0)
    with warnings.catch_warnings(action="error"):
        bnlab.learn(data, score="gaussian_bic", max_parents=3)
    with pytest.warns(UserWarning, match="30 variables can fit each other's 12 cases"):
        graph = bnlab.learn(data, score="gaussian_bic")
    assert max(degree for _, degree in graph.to_networkx().in_degree) <= 10


@pytest.mark.parametrize("score", ["gaussian_bic", "additive"])
def test_parents_that_would_fit_exactly_are_refused(score):
    data, _ = bnlab.simulate("sem", 12, n_variables=30, seed=0)
    warnings.simplefilter("ignore")
    with pytest.raises(ValueError, match="parents of 'X0' are too many for 12 cases"):
        bnlab.local_score(data, "X0", data.columns[1:12], score=score)


def test_bge_refuses_states_and_each_score_the_options_of_others():
    with pytest.raises(ValueError, match="'s' has states"):
        bnlab.learn(DATA.assign(s=DATA["X0"] > 0), score="bge")
    with pytest.raises(ValueError, match="penalty applies to"):
        bnlab.learn(DATA, score="bge", penalty=2)
    with pytest.raises(ValueError, match="not to 'additive'"):
        bnlab.learn(DATA, equivalent_sample_size=2)


def test_a_summary_does_not_grow_with_the_cases():
    tables = (bnlab.simulate("sem", n, n_variables=4, seed=0)[0] for n in (300, 30_000))
    short, long = (len(pickle.dumps(encode(Cases(data), "gaussian_bic"))) for data in tables)
    assert short == long


def test_dates_from_before_1677_are_measurements():
    days = (DATA["X0"] * 1000).round()
    dates = np.datetime64("1500-01-01") + days.to_numpy().astype("timedelta64[D]")
    assert bnlab.learn(DATA.assign(X0=dates)) == bnlab.learn(DATA.assign(X0=days))
