from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.models.network import discrete_network


def test_one_seed_fixes_graph_and_data_and_zero_is_a_seed():
    (a, first), (b, second), (c, _) = (
        bnlab.simulate("random", 30, n_variables=8, seed=seed) for seed in (0, 0, 1)
    )
    assert first == second
    assert a.equals(b)
    assert not a.equals(c)


def test_samples_declare_all_their_states():
    data = bnlab.random_network(3, n_states=5, seed=0).sample(1, seed=0)
    assert all(list(data[name].cat.categories) == [0, 1, 2, 3, 4] for name in data)


def test_graphs_follow_the_stated_distribution():
    rng = np.random.default_rng(0)
    graphs = [bnlab.random_network(3, max_parents=2, seed=rng).graph for _ in range(3000)]
    assert all(nx.is_directed_acyclic_graph(graph.to_networkx()) for graph in graphs)
    # The second variable has 0 or 1 parents, and the third 0, 1 or 2, each equally often.
    sizes = np.bincount([len(graph.arcs) for graph in graphs])
    assert stats.chisquare(sizes, 3000 * np.array([1, 2, 2, 1]) / 6).pvalue > 0.001
    # Names tell nothing: all six arcs are equally likely.
    arcs = Counter(arc for graph in graphs for arc in graph.arcs)
    assert len(arcs) == 6
    assert stats.chisquare(list(arcs.values())).pvalue > 0.001


@pytest.mark.parametrize("concentration", [0.5, 1.0, 5.0])
def test_table_rows_are_dirichlet(concentration):
    network = bnlab.random_network(300, max_parents=0, concentration=concentration, seed=1)
    shares = (network.sample(5000, seed=1) == 0).mean()
    assert stats.kstest(shares, stats.beta(concentration, 2 * concentration).cdf).pvalue > 0.001


def test_samples_follow_the_joint_distribution():
    a, b = np.array([[0.3, 0.7]]), np.array([[0.2, 0.5, 0.3]])
    c = np.random.default_rng(0).dirichlet([2, 2], size=6)
    graph = bnlab.Graph("cab", [("a", "c"), ("b", "c")])
    data = discrete_network(graph, [(0, 1), (0, 1), (0, 1, 2)], [c, a, b]).sample(50_000, seed=0)
    joint = np.einsum("a,b,abc->abc", a[0], b[0], c.reshape(2, 3, 2))
    seen = data.groupby(["a", "b", "c"], observed=False).size()
    assert stats.chisquare(seen, 50_000 * joint.ravel()).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_variables": 0}, "n_variables: should be greater than or equal to 1"),
        ({"n_cases": 0}, "n_cases: should be greater than or equal to 1"),
        ({"n_cases": 10**9}, "cases is past the limit"),
        ({"n_cases": 10**7, "n_variables": 100}, "cells"),
        ({"n_variables": 10**9}, "variables .* is past the limit of 2,000"),
        ({"n_states": 1}, "n_states: "),
        ({"n_states": 5000}, "states .*is past the limit"),
        ({"n_variables": 50, "max_parents": 40}, "probabilities in one network"),
        ({"concentration": float("nan")}, "concentration: "),
        ({"states": 3}, "did you mean 'n_states'"),
    ],
)
def test_bad_sizes_are_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.simulate("random", **{"n_cases": 5, "n_variables": 4} | options)


def test_a_users_source_gets_an_int_seed_and_must_keep_the_contract():
    def source(n_cases, *, seed, truth):
        return pd.DataFrame({"a": [type(seed).__name__] * n_cases}), truth

    assert bnlab.simulate(source, 2, truth=bnlab.Graph("a"))[0]["a"].tolist() == ["int", "int"]
    with pytest.raises(ValueError, match="only in the data: 'a'"):
        bnlab.simulate(source, 2, truth=bnlab.Graph("b"))


@pytest.mark.parametrize("kind", ["random", "genes"])
def test_one_seed_for_source_and_learner_does_not_give_the_order_away(kind):
    data, truth = bnlab.simulate(kind, 300, n_variables=40, seed=1)
    assert bnlab.compare(truth, bnlab.learn(data, "k2", seed=1)).flip > 0


def test_the_uniform_source_keeps_its_draws():
    """Published seeds must give the same data in every release."""
    data, truth = bnlab.simulate("random", 3, n_variables=5, seed=0)
    assert (truth.arcs, data.to_numpy().tolist()) == (
        (("X0", "X4"), ("X1", "X4"), ("X3", "X1"), ("X3", "X2"), ("X3", "X4")),
        [[2, 0, 0, 0, 0], [2, 2, 1, 2, 0], [2, 1, 0, 1, 0]],
    )
