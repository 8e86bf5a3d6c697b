"""What every built-in learner promises."""

from collections import Counter

import numpy as np
import pytest
from helpers import dependent_data

import bnlab
from bnlab.learning.methods import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def data():
    return bnlab.simulate("random", 150, n_variables=7, seed=3)[0]


def test_a_seed_gives_one_graph_whatever_the_names(method, data):
    graph = bnlab.learn(data, method, seed=0)
    names = dict(zip(data, "zyxwvut", strict=True))
    renamed = bnlab.learn(data.rename(columns=names), method, seed=0)
    assert graph.arcs or graph.undirected
    assert renamed.arcs == tuple((names[a], names[b]) for a, b in graph.arcs)
    assert renamed.undirected == tuple((names[a], names[b]) for a, b in graph.undirected)


def test_equal_generators_give_one_graph(method, data):
    first, second = (bnlab.learn(data, method, seed=np.random.default_rng(5)) for _ in range(2))
    assert first == second


def test_max_parents_is_respected(method, data):
    graph = bnlab.learn(data, method, score="bdeu_2005", max_parents=2, seed=0)
    assert max(Counter(child for _, child in graph.arcs).values()) == 2


@pytest.mark.parametrize(("n_cases", "n_variables"), [(5, 6), (1, 3), (9, 1)])
def test_tiny_tables_give_a_graph_on_all_columns(method, n_cases, n_variables):
    data = dependent_data(0, n_cases, [3] * n_variables)
    assert bnlab.learn(data, method, seed=0).nodes == tuple(data.columns)


def test_a_constant_column_is_isolated(method, data):
    graph = bnlab.learn(data.assign(same="x"), method, seed=0)
    assert graph.to_networkx().degree("same") == 0
