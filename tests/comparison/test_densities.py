"""Held-out cases of continuous and of mixed tables."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_results, made_up
from scipy import special, stats

import bnlab
from bnlab.comparison.prediction import predict, read_columns
from bnlab.graph import to_matrix


def scores(data, n_fitted, *arcs):
    estimate = to_matrix(bnlab.Graph(data, arcs))
    return list(predict(read_columns(data), n_fitted, estimate).values())


def student(y, n, *inputs):
    """The textbook's prediction density at the mean leverage, for inputs of full rank."""
    x, y = np.column_stack([np.ones(len(y)), *inputs]), np.asarray(y)
    slopes, squares, *_ = np.linalg.lstsq(x[:n], y[:n])
    freedom, leverage = n - x.shape[1], x.shape[1] / n
    return stats.t.logpdf(
        y[n:], freedom, x[n:] @ slopes, np.sqrt(squares / freedom * (1 + leverage))
    )


def mixed(n_cases, n_states=3):
    rng = np.random.default_rng(0)
    x, state = rng.normal(50, 7, n_cases), rng.integers(n_states, size=n_cases)
    y = 0.2 * x + state + rng.standard_normal(n_cases)
    return pd.DataFrame({"x": x, "y": y, "state": pd.Categorical(state)})


def test_a_continuous_child_has_students_density_and_a_state_follows_by_bayes_rule():
    data, n = mixed(60), 25
    state, new = data["state"].to_numpy(dtype=int), np.arange(60) >= n
    joints = []
    for guess in range(3):
        tried = np.where(new, guess, state)
        prior = np.log(((state[:n] == guess).sum() + 1) / (n + 3))
        given = student(data["y"], n, data["x"], tried == 1, tried == 2)
        joints.append(prior + student(data["x"], n) + given)
    expected = [np.choose(state[n:], joints).mean(), (np.argmax(joints, 0) == state[n:]).mean()]
    assert scores(data, n, ("x", "y"), ("state", "y")) == pytest.approx(expected)


@pytest.mark.parametrize("r", [2, 3])
def test_a_child_with_states_nears_its_planted_chances(r):
    rng, n = np.random.default_rng(0), 5_000
    y = rng.standard_normal(2 * n)
    chances = special.softmax(np.outer(y, [0, 1, -1][:r]), axis=1)
    state = (rng.random((2 * n, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    expected = student(y, n).mean() + np.log(np.choose(state, chances.T))[n:].mean()
    accuracy = (chances.argmax(axis=1) == state)[n:].mean()
    data = pd.DataFrame({"y": y, "state": pd.Categorical(state)})
    assert scores(data, n, ("y", "state")) == pytest.approx([expected, accuracy], abs=0.005)


def test_a_graph_gets_credit_for_an_effect_that_no_line_follows():
    x, error = np.random.default_rng(0).standard_normal((2, 4_000))
    data = pd.DataFrame({"x": x, "y": 2 * np.cos(2 * x) + error})
    assert scores(data, 2_000, ("x", "y"))[0] == pytest.approx(-2 * stats.norm.entropy(), abs=0.07)


def test_a_small_sample_that_is_separated_rules_no_held_out_count_out():
    x = np.r_[np.linspace(-1, 1, 10), 30]
    data = pd.DataFrame({"x": x, "count": np.r_[x[:10] > 0, 0].astype(int)})
    lost = scores(data, 10)[0] - scores(data, 10, ("x", "count"))[0]
    assert lost == pytest.approx(np.log(11))  # only the extra case allows it


def test_the_true_graph_nears_the_entropy_of_the_usual_benchmark():
    data, truth = bnlab.simulate("sem", 20_000, n_variables=12, degree=8, scale="none", seed=0)
    density, accuracy = scores(data, 10_000, *truth.arcs)
    assert density == pytest.approx(-12 * stats.norm.entropy(), abs=0.08)
    assert np.isnan(accuracy)


def test_other_units_shift_every_graphs_density_alike():
    data, arcs = mixed(60), [("x", "y"), ("y", "state")]
    density, accuracy = scores(data.assign(y=1e6 + data["y"] / 1000), 30, *arcs)
    assert [density - np.log(1000), accuracy] == pytest.approx(scores(data, 30, *arcs), abs=1e-5)


@pytest.mark.parametrize("extra", ["copy", "fixed"])
def test_a_repeated_or_constant_parent_changes_nothing(extra):
    data = mixed(60).assign(copy=lambda d: 3 * d["x"] - 1, fixed=0.1)
    with_it, without = (scores(data, 30, ("x", "y"), *more)[0] for more in ([(extra, "y")], []))
    assert with_it == pytest.approx(without, abs=1e-9)


@pytest.mark.parametrize("n_fitted", [1, 2, 3, 4, 5, 30])
def test_tiny_samples_exact_ties_and_unseen_states_give_finite_scores(n_fitted):
    data = mixed(40).assign(copy=lambda d: d["x"], fixed=0.1, one="a")
    data["rare"] = pd.Categorical(["usual"] * 39 + ["odd"], ["usual", "odd", "never"])
    for names in (list(data), list(data)[::-1]):
        complete = [(a, b) for i, a in enumerate(names) for b in names[i + 1 :]]
        assert np.isfinite(scores(data, n_fitted, *complete)).all()


def test_only_a_density_has_an_interval_that_passes_zero():
    own = {"test_log_likelihood": [-0.1, -9.0, -2.0]}
    runs = made_up(
        states=own | {"has_measurements": False}, measured=own | {"has_measurements": True}
    )
    ends = as_results(runs).summary("learner")["test_log_likelihood_high"]
    values = own["test_log_likelihood"]
    assert ends.tolist() == pytest.approx(
        [0, stats.t.interval(0.95, 2, -3.7, stats.sem(values))[1]]
    )


def test_accuracy_is_pooled_over_the_runs_that_have_one():
    runs = made_up(a={"test_accuracy": [0.9, np.nan, 0.7]}, b={"test_accuracy": [0.6, np.nan, 0.5]})
    results = as_results(runs)
    assert results.summary("learner")["test_accuracy"].tolist() == pytest.approx([0.8, 0.55])
    found = results.contrast("a", "b", metric="test_accuracy").iloc[0]
    assert (found["n_pairs"], found["difference"]) == (2, pytest.approx(0.25))


@pytest.mark.slow
def test_a_study_of_continuous_data_is_run_by_workers_pooled_and_ranked(tmp_path):
    sources = [
        {"kind": "network", "name": "ecoli70", "hidden": 0.7, "noise": 0.1},
        {"kind": "traffic", "n_flows": 2, "continuous": True},
    ]
    study = {"replicates": 4, "n_cases": 200, "n_test": 50, "sources": sources}
    results = bnlab.run_study(
        study | {"learners": ["tabu", "naive_bayes"]}, out=tmp_path, workers=2
    )
    summary = results.summary()
    assert summary["n_failed"].sum() == 0
    assert summary.filter(regex="^test_accuracy").isna().all(axis=None)
    assert summary["n_with_test_accuracy"].eq(0).all()
    assert (summary["test_log_likelihood"] < summary["test_log_likelihood_high"]).all()
    assert bnlab.report.ranking(results, metric="test_log_likelihood").at[0, "learner"] == "tabu"
    assert (bnlab.report.ranking(results, metric="test_accuracy")["rank"] == "").all()
    assert results.contrast("tabu", "naive_bayes", metric="test_accuracy")["n_pairs"].sum() == 0
