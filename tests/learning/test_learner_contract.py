"""What every built-in learner promises."""

import inspect

import numpy as np
import pytest
from helpers import SCORES, dependent_data

import bnlab
from bnlab.graph import to_matrix
from bnlab.graph.equivalence import extend
from bnlab.learning.methods import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module")
def data():
    return bnlab.simulate("random", 150, n_variables=7, seed=3)[0]


def test_a_seed_gives_one_graph_whatever_the_names(method, data):
    graph = bnlab.learn(data, method, seed=0)
    names = dict(zip(data, "zyxwvut", strict=True))
    renamed = bnlab.learn(data.rename(columns=names), method, seed=0)
    assert graph.arcs or graph.undirected or graph.marked
    assert renamed.marked == tuple((names[a], mark, names[b]) for a, mark, b in graph.marked)
    assert renamed.arcs == tuple((names[a], names[b]) for a, b in graph.arcs)
    assert renamed.undirected == tuple((names[a], names[b]) for a, b in graph.undirected)


def test_equal_generators_give_one_graph(method, data):
    first, second = (bnlab.learn(data, method, seed=np.random.default_rng(5)) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("score", SCORES)
def test_every_score_gives_a_dag_or_class_within_max_parents(method, data, score):
    if "score" not in inspect.signature(METHODS[method].function).parameters:
        with pytest.raises(ValueError, match="option 'score'"):
            bnlab.learn(data, method, score=score)
        return
    if method == "posterior" and score not in ("bdeu", "bayes", "k2"):
        with pytest.raises(ValueError, match="needs a Bayesian"):
            bnlab.learn(data, method, score=score)
        return
    cap = {} if method == "chow_liu" else {"max_parents": 2}
    graph = bnlab.learn(data.iloc[:, :5], method, score=score, seed=0, **cap)
    most = extend(to_matrix(graph)).sum(axis=0).max()
    is_filled = score == "bdeu_2005" and method != "mmhc"  # whose tests leave few parents to take
    assert most == cap.get("max_parents", 1) if is_filled else most <= 2


@pytest.mark.parametrize(("n_cases", "n_variables"), [(5, 6), (1, 3), (9, 1)])
def test_tiny_tables_give_a_graph_on_all_columns(method, n_cases, n_variables):
    data = dependent_data(0, n_cases, [3] * n_variables)
    assert bnlab.learn(data, method, seed=0).nodes == tuple(data.columns)


def test_a_constant_column_is_isolated(method, data):
    graph = bnlab.learn(data.assign(same="x"), method, seed=0)
    assert graph.to_networkx().degree("same") == 0
