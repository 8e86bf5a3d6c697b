"""Sortability, against a count of the paths and an enumeration of the orders."""

import itertools

import networkx as nx
import numpy as np
import pytest

from bnlab.comparison.metrics import audit


def random_dag(seed, n, density):
    rng = np.random.default_rng(seed)
    order = rng.permutation(n)
    return np.triu(rng.random((n, n)) < density, 1)[np.ix_(order, order)]


@pytest.mark.parametrize(("n", "density"), [(7, 0.6), (12, 0.3), (110, 0.02)])
def test_a_pair_counts_once_for_each_length_of_path_and_a_tie_counts_half(n, density):
    dag, rank = random_dag(n, n, density), np.random.default_rng(0).integers(4, size=n)
    graph = nx.DiGraph(dag)
    paths = (path for a in graph for path in nx.all_simple_paths(graph, a, set(graph) - {a}))
    pairs = {(path[0], path[-1], len(path)) for path in paths}
    found = audit(dag, {"r2": rank})
    right = [(rank[a] < rank[b]) + (rank[a] == rank[b]) / 2 for a, b, _ in pairs]
    assert found["sortability_r2"] == pytest.approx(np.mean(right))
    assert found["sortability_columns"] == pytest.approx(np.mean([a < b for a, b, _ in pairs]))
    assert found["true_max_parents"] == max(degree for _, degree in graph.in_degree)


@pytest.mark.parametrize("seed", range(3))
def test_the_spread_by_chance_is_that_over_all_orders(seed):
    dag = random_dag(seed, 5, 0.6)
    orders = map(np.array, itertools.permutations(range(5)))
    values = [audit(dag, {"r2": rank})["sortability_r2"] for rank in orders]
    assert np.mean(values) == pytest.approx(0.5)
    assert np.std(values) == pytest.approx(audit(dag, {})["sortability_sd"])


def test_a_graph_with_no_arcs_has_no_sortability():
    assert audit(np.zeros((3, 3), dtype=bool), {}) == {"true_max_parents": 0}
