import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bnlab

N = 2000
A, B, E, F = np.random.default_rng(0).standard_normal((4, N))


def gain(child, parents, data=None, **columns):
    data = pd.DataFrame(columns) if data is None else data
    return bnlab.local_score(data, child, parents) - bnlab.local_score(data, child, [])


def cost(n_parents, n_columns, freedom=1, n=N):
    bic = freedom * n_columns * np.log(n) / 2 * n / (n - 1 - n_columns)
    return bic + n_parents * 0.1 * n**0.5


def edges(graph):
    return set(map(frozenset, graph.arcs + graph.undirected))


def test_a_normal_child_gains_what_least_squares_does():
    fit = sm.OLS(A + B + E, sm.add_constant(np.c_[A, B])).fit()
    expected = -N / 2 * np.log(1 - fit.rsquared) - cost(2, 2)
    assert gain("y", ["a", "b"], y=A + B + E, a=A, b=B) == pytest.approx(expected, abs=1e-3)


def test_a_product_costs_a_column_and_three_nats():
    y = A + B + A * B / 4 + E
    fit = sm.OLS(y, sm.add_constant(np.c_[A, B, A * B])).fit()
    data = pd.DataFrame({"y": y, "a": A, "b": B})
    expected = fit.llf - np.log(N) - cost(2, 3) - 3
    assert bnlab.local_score(data, "y", ["a", "b"]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("cuts", [[0.5], [-2, -0.5, 0, 1.5]])
def test_an_ordered_child_gains_what_an_ordered_probit_does(cuts):
    y, scores = (
        np.digitize(A - B / 2 + E, cuts),
        stats.norm.ppf(stats.rankdata([A, B], axis=1) / (N + 1)),
    )
    fit = OrderedModel(y, scores.T).fit(method="bfgs", disp=False)
    found = gain("y", ["a", "b"], y=y, a=scores[0], b=scores[1])
    assert found == pytest.approx(fit.llf - fit.llnull - cost(2, 2), abs=0.1)


def test_a_child_with_states_gains_what_a_multinomial_logit_does():
    a, b = stats.norm.ppf(stats.rankdata([A, B], axis=1) / (N + 1))
    y = (np.c_[a, b, a - b, 0 * a] + np.random.default_rng(1).gumbel(size=(N, 4))).argmax(axis=1)
    fit = sm.MNLogit(y, sm.add_constant(np.c_[a, b])).fit(disp=False)
    found = gain("y", ["a", "b"], y=pd.Categorical(y), a=a, b=b)
    assert found == pytest.approx(fit.llf - fit.llnull - cost(2, 2, freedom=3), abs=0.2)


@pytest.mark.parametrize("error", [stats.uniform(), stats.laplace(), stats.gumbel_r()])
def test_errors_of_any_shape_are_scored_by_their_entropy(error):
    n, rng = 50_000, np.random.default_rng(0)
    a = rng.standard_normal(n)
    data = pd.DataFrame({"a": a, "y": a + error.rvs(n, random_state=rng)})
    found = -bnlab.local_score(data, "y", ["a"]) / n
    assert found == pytest.approx(error.entropy(), abs=0.025)


def test_skewed_scales_and_an_outlier_leave_the_gain_of_the_normal_scores():
    y, a = np.exp(3 * (A + E)), np.exp(3 * A)
    a[a.argmax()] = 1e300
    r = np.corrcoef(stats.norm.ppf(stats.rankdata([y, a], axis=1) / (N + 1)))[0, 1]
    expected = -N / 2 * np.log(1 - r**2) - cost(1, 1)
    assert gain("y", ["a"], y=y, a=a) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_errors_leave_open_what_the_equivalence_class_does(seed):
    a, e, f = np.random.default_rng(seed).standard_normal((3, 1000))
    data = pd.DataFrame({"a": a, "b": a + e, "c": 2 * a + e + f})
    complete = [
        bnlab.graph_score(data, bnlab.Graph(data, itertools.combinations(order, 2)))
        for order in itertools.permutations(data)
    ]
    assert np.ptp(complete) < 1e-4


@pytest.mark.parametrize("n_cases", [300, 10_000])
@pytest.mark.parametrize("kind", ["yes or no", "mostly zero"])
def test_a_collider_that_is_not_continuous_joins_no_false_pair(kind, n_cases):
    a, b, e, f = np.random.default_rng(0).standard_normal((4, n_cases))
    c = a + b + e > 0 if kind == "yes or no" else np.maximum(a + b + e - 1.46, 0)
    data = pd.DataFrame({"a": a, "b": b, "c": c, "d": c / c.std() + f})
    true = {("a", "c"), ("b", "c"), ("c", "d")}
    assert set(bnlab.learn(data).arcs) == true
    arcs = bnlab.edge_probabilities(data).stack()
    assert arcs[list(true)].min() > 0.9 > 0.1 > arcs.drop(list(true)).max()


@pytest.mark.parametrize("method", ["boss", "exact", "posterior", "pc"])
def test_two_effects_of_an_interaction_are_not_joined(method):
    data = pd.DataFrame({"a": A, "b": B, "x": A + B + A * B + E, "y": A + B + A * B + F})
    assert edges(bnlab.learn(data, method)) == set(map(frozenset, ["ax", "ay", "bx", "by"]))


def test_exponential_errors_give_the_directions():
    n_right, n_arcs = 0, 0
    for seed in range(10):
        data, truth = bnlab.simulate("sem", 300, n_variables=7, errors="exponential", seed=seed)
        n_right += len({*bnlab.learn(data).arcs} & {*truth.arcs})
        n_arcs += len(truth.arcs)
    assert n_right / n_arcs > 0.95


@pytest.mark.parametrize("step", [0.01, 0.05, 0.2])
def test_rounding_is_not_taken_for_the_shape_of_the_errors(step):
    values = np.random.default_rng(0).standard_normal((20_000, 6))
    assert not bnlab.learn(pd.DataFrame((values / step).round() * step)).arcs


@pytest.mark.slow
def test_estimates_lead_to_the_best_score():
    data, _ = bnlab.simulate("sem", 1000, n_variables=14, discrete=0.3, seed=0)
    best = bnlab.graph_score(data, bnlab.learn(data, "exact", max_parents=5))
    assert bnlab.graph_score(data, bnlab.learn(data)) == pytest.approx(best)


def test_a_child_with_states_is_scored_on_the_rows_in_which_it_was_not_set():
    state = pd.Categorical(np.digitize(A + E, [-1, 0, 1]))
    data = pd.DataFrame({"y": state, "a": A > 0, "b": pd.Categorical(np.digitize(B, [-1, 1]))})
    is_set = (F > 0.5) | (state == 0)
    found = bnlab.local_score(
        data, "y", ["a", "b"], score="additive", targets=np.where(is_set, "y", None)
    )
    own = bnlab.local_score(data[~is_set], "y", ["a", "b"], score="additive")
    assert found == pytest.approx(own, abs=0.05)


@pytest.mark.parametrize("n_cases", [3, 4, 6, 8, 15])
def test_few_cases_of_unrelated_columns_give_under_one_false_arc(n_cases):
    tables = np.random.default_rng(0).standard_normal((40, n_cases, 6))
    assert np.mean([len(bnlab.learn(pd.DataFrame(one)).arcs) for one in tables]) < 1


def test_few_cases_still_show_a_strong_effect():
    data = pd.DataFrame({"a": A, "y": A + E / 4, "b": B, "f": F})[:8]
    assert frozenset("ay") in edges(bnlab.learn(data))


def test_more_parents_than_there_is_room_for_are_refused():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((200, 54)))
    arcs = [(parent, 53) for parent in range(53)]
    with pytest.raises(ValueError, match=r"required parents of 53 are too many .* room for 40"):
        bnlab.learn(data, required=arcs)
    with pytest.raises(ValueError, match="start graph's parents of 53 are too many"):
        bnlab.learn(data, "hill_climb", start=bnlab.Graph(data, arcs))
    assert np.isfinite(bnlab.local_score(data, 53, list(range(52))))
