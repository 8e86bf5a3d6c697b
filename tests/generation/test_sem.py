import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import bnlab
from bnlab.generation.sem import random_net, random_nonlinear
from bnlab.graph import to_matrix

MECHANISMS = ["linear", "additive", "neural"]


def sem(n_cases, n_variables, seed=0, **options):
    return bnlab.simulate("sem", n_cases, n_variables=n_variables, seed=seed, **options)


def parents_in(truth, child):
    return [a for a, b in truth.arcs if b == child]


def linear_share(x, y):
    return stats.linregress(x, y).rvalue ** 2


def test_unscaled_it_is_the_usual_benchmark():
    data, truth = sem(20_000, 20, degree=4, scale="none")
    slopes = []
    for child in data:
        others = data[parents_in(truth, child)].assign(one=1.0)
        found, squares, *_ = np.linalg.lstsq(others, data[child])
        assert squares[0] / len(data) == pytest.approx(1, abs=0.04)
        assert found[-1] == pytest.approx(0, abs=0.03)
        slopes += found[:-1].tolist()
    assert 0.47 < min(np.abs(slopes)) < max(np.abs(slopes)) < 2.03
    assert stats.kstest(np.abs(slopes), stats.uniform(0.5, 1.5).cdf).pvalue > 0.01
    assert 0.25 < np.mean(np.array(slopes) > 0) < 0.75


def test_the_zeros_of_the_precision_matrix_are_those_of_the_moral_graph():
    data, truth = sem(50_000, 10, degree=3)
    arcs = to_matrix(truth, data.columns).astype(int) + np.eye(10, dtype=int)
    precision = np.linalg.inv(data.corr())
    partial = abs(precision) / np.sqrt(np.outer(*[np.diag(precision)] * 2))
    assert partial[arcs @ arcs.T == 0].max() < 0.02 < np.median(partial[arcs > 0])


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_internal_scaling_standardises_every_continuous_variable(mechanism):
    data, _ = sem(5_000, 20, degree=6, mechanism=mechanism, discrete=0.25)
    continuous = data.select_dtypes(float)
    assert continuous.shape[1] == 15
    assert continuous.mean().abs().max() < 0.08
    assert (continuous.std() - 1).abs().max() < 0.08


def test_only_unscaled_variances_give_the_order_away_and_columns_never_do():
    def rising(scale):
        data, truth = sem(500, 200, degree=4, scale=scale)
        place, variance = data.columns.get_loc, data.var()
        return np.mean([(variance[a] < variance[b], place(a) < place(b)) for a, b in truth.arcs], 0)

    assert rising("none")[0] > 0.9
    assert rising("internal") == pytest.approx([0.5, 0.5], abs=0.1)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_no_case_affects_another(mechanism):
    (few, first), (many, second) = (sem(n, 8, mechanism=mechanism, discrete=0.4) for n in (1, 50))
    pd.testing.assert_frame_equal(few, many.head(1))
    assert first == second


@pytest.mark.parametrize(
    ("errors", "law"),
    [
        ("gaussian", stats.norm()),
        ("uniform", stats.uniform(-(3**0.5), 12**0.5)),
        ("exponential", stats.expon(-1)),
        ("gumbel", stats.gumbel_r(-0.4501, 0.7797)),
        ("laplace", stats.laplace(0, 0.5**0.5)),
    ],
)
def test_errors_have_their_law_with_mean_0_and_variance_1(errors, law):
    data, _ = sem(5_000, 1, errors=errors, scale="none")
    assert stats.kstest(data["X0"], law.cdf).pvalue > 0.01


def test_curves_are_far_from_lines_and_most_both_rise_and_fall():
    rng = np.random.default_rng(0)
    pilot, middle = rng.normal(5, 3, 3_000), np.linspace(0, 10, 50)
    functions = [random_nonlinear(rng, pilot) for _ in range(100)]
    assert max(linear_share(pilot, f(pilot)) for f in functions) < 0.7
    assert [f(pilot).var() for f in functions] == pytest.approx([1] * 100)
    assert sum(np.ptp(np.sign(np.diff(f(middle)))) > 0 for f in functions) > 80


def test_a_nets_inputs_interact():
    rng = np.random.default_rng(0)
    a, b, c, d = rng.standard_normal((4, 2_000))
    nets = [random_net(rng, [a, b], 1) for _ in range(20)]
    # For an additive function this contrast is zero. Its variance is four times the interaction's.
    shares = [(f([a, b]) - f([a, d]) - f([c, b]) + f([c, d])).var() / f([a, b]).var() for f in nets]
    assert np.median(shares) / 4 > 0.05


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_state_is_a_real_cause_that_separates_its_neighbours(mechanism, seed):
    data, truth = sem(20_000, 8, seed, mechanism=mechanism, discrete=1, shape="scale_free")
    assert all(
        stats.chi2_contingency(pd.crosstab(data[a], data[b])).pvalue < 1e-6 for a, b in truth.arcs
    )
    chains = [(a, b, c) for a, b in truth.arcs for c in data if parents_in(truth, c) == [b]]
    assert chains
    for a, b, c in chains:
        for _, cases in data.groupby(b, observed=True):
            assert stats.chi2_contingency(pd.crosstab(cases[a], cases[c])).pvalue > 1e-4


def test_discrete_and_continuous_variables_affect_each_other_as_documented():
    kinds = set()
    for seed in range(8):
        data, truth = sem(20_000, 2, seed, discrete=0.5, scale="none")
        ((cause, effect),) = truth.arcs
        kinds.add(data[cause].dtype.name)
        if data[cause].dtype == float:  # the log odds rise in even steps over the states
            model = LogisticRegression().fit(data[[cause]], data[effect])
            slopes = model.coef_[:, 0] if len(model.coef_) > 1 else np.r_[0, model.coef_[0]]
        else:
            indicators = pd.get_dummies(data[cause])
            model = LinearRegression().fit(indicators, data[effect])
            slopes = model.coef_
            assert (data[effect] - model.predict(indicators)).std() == pytest.approx(1, abs=0.02)
        assert 0.45 < slopes.std() < 2.1
        assert np.ptp(np.diff(np.sort(slopes))) < 0.15
    assert kinds == {"float64", "category"}


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_columns_have_their_documented_values(mechanism):
    def coarse(columns):
        data, _ = sem(4_000, 8, columns=columns, mechanism=mechanism)
        return data.loc[:, data.nunique() < len(data)]

    assert [set(one) for _, one in coarse("binary").items()] == [{0, 1}] * 4
    assert [set(one) for _, one in coarse("rating").items()] == [{1, 2, 3, 4, 5}] * 4
    assert coarse("count").dtypes.tolist() == [np.int64] * 4
    assert (coarse("zero_inflated") == 0).mean().between(0.57, 0.83).tolist() == [True] * 4
    assert sorted(coarse("mixed").nunique())[:2] == [2, 5]


def test_a_count_is_poisson_with_a_log_linear_mean():
    data, truth = sem(20_000, 2, columns="count", column_share=1)
    ((cause, effect),) = truth.arcs
    expected = stats.poisson(np.e).pmf(range(6))
    assert np.bincount(data[cause])[:6] / len(data) == pytest.approx(expected, abs=0.01)
    usual = data[data[cause] <= 6]
    mean = PoissonRegressor(alpha=0).fit(usual[[cause]], usual[effect]).predict(usual[[cause]])
    assert ((usual[effect] - mean) ** 2 / mean).mean() == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("columns", ["binary", "rating", "count", "zero_inflated"])
def test_the_recorded_value_is_the_cause(columns):
    data, truth = sem(20_000, 8, columns=columns, column_share=1, shape="scale_free")
    chains = [(a, b, c) for a, b in truth.arcs for c in data if parents_in(truth, c) == [b]]
    assert chains
    for a, b, c in chains:
        alike = data[data[b] == data[b].mode()[0]]
        assert stats.spearmanr(alike[a], alike[c]).pvalue > 1e-3
        assert stats.spearmanr(data[b], data[c]).pvalue < 1e-6


@pytest.mark.parametrize("kind", ["sem", "random"])
@pytest.mark.parametrize("shape", ["erdos_renyi", "scale_free"])
@pytest.mark.parametrize("degree", [0, 1.5, 4, 7])
def test_degree_is_the_expected_average_degree(kind, shape, degree):
    options = {"n_variables": 8, "shape": shape, "degree": degree}
    arcs = [len(bnlab.simulate(kind, 1, seed=seed, **options)[1].arcs) for seed in range(40)]
    assert abs(np.mean(arcs) - 4 * degree) <= 3 * stats.sem(arcs)


def test_scale_free_graphs_have_hubs():
    def highest_degree(shape):
        arcs = to_matrix(sem(1, 300, degree=4, shape=shape)[1])
        return (arcs | arcs.T).sum(axis=0).max()

    assert highest_degree("scale_free") > 2 * highest_degree("erdos_renyi")


def test_the_default_degree_joins_all_there_is_of_one_or_two_variables():
    assert [len(sem(1, n)[1].arcs) for n in (1, 2, 3)] == [0, 1, 3]


@pytest.mark.slow
def test_a_random_network_of_some_degree_has_no_cap_and_its_results_show_none():
    network = bnlab.random_network(7, degree=6, n_states=2, seed=0)
    assert sorted(to_matrix(network.graph).sum(axis=0)) == list(range(7))
    source = {"kind": "random", "n_variables": 4, "degree": 2}
    study = {"replicates": 1, "n_cases": 5, "sources": source, "learners": "naive_bayes"}
    assert bnlab.run_study(study, workers=1).runs["source_max_parents"].isna().all()


def test_degree_with_a_cap_is_refused_even_at_the_caps_default():
    with pytest.raises(ValueError, match="degree or max_parents, not both"):
        bnlab.random_network(5, degree=2, max_parents=3)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("sem", {"degree": 4.5}, "degree=4.5 is impossible with n_variables=5"),
        ("sem", {"degree": -1}, "degree: should be greater"),
        ("sem", {"degree": float("nan")}, "degree: should be"),
        ("sem", {"degree": True}, "degree: must be a number"),
        ("sem", {"mechanism": "cubic"}, "mechanism: should be 'linear', 'additive' or 'neural'"),
        ("sem", {"n_variables": 2_001}, "n_variables: should be less"),
        ("sem", {"n_variables": 2_000, "degree": 500}, "500,000 expected arcs"),
        ("sem", {"n_variables": 100, "degree": 99, "scale": "none"}, "rounding would swamp"),
        ("random", {"degree": 5}, "degree=5 is impossible"),
        ("random", {"degree": 2, "max_parents": 3}, "not both"),
        ("random", {"max_parents": None}, "needs a degree"),
        ("random", {"n_variables": 100, "degree": 7}, "too likely to need more than the limit"),
    ],
)
def test_what_cannot_be_drawn_is_refused_by_its_cause(kind, options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.simulate(kind, 5, seed=0, **{"n_variables": 5} | options)
