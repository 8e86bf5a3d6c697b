"""The searches are those of the count scores, so each is held to its twin on one other scorer."""

import naive
import pytest
from helpers import seeds
from hypothesis import given, settings

import bnlab

BIC = {"score": "gaussian_bic"}


@settings(max_examples=15)
@given(seeds)
def test_k2_matches_its_twin(seed):
    data, _ = bnlab.simulate("sem", 100, n_variables=7, degree=3, seed=seed)
    expected = naive.k2(naive.gaussian_bic(data), range(7), 7)
    assert set(bnlab.learn(data, "k2", order=list(data), **BIC).arcs) == naive.arcs(expected)


@pytest.mark.parametrize("discrete", [0, 0.4])
@settings(max_examples=15)
@given(seeds)
def test_hill_climb_matches_its_twin(discrete, seed):
    data, _ = bnlab.simulate("sem", 200, n_variables=6, degree=3, discrete=discrete, seed=seed)
    expected = naive.hill_climb(naive.gaussian_bic(data), naive.build(6, [], 6), 6, True)
    assert set(bnlab.learn(data, "hill_climb", **BIC).arcs) == naive.arcs(expected)


@settings(max_examples=10)
@given(seeds)
def test_exact_equals_the_best_of_all_dags(seed):
    data, _ = bnlab.simulate("sem", 50, n_variables=4, seed=seed)
    local = naive.gaussian_bic(data)
    best = max(sum(map(local, range(4), dag)) for dag in naive.all_dags(4))
    assert bnlab.graph_score(data, bnlab.learn(data, "exact", **BIC), **BIC) == pytest.approx(best)


def test_boss_finds_the_class_of_a_wide_linear_model():
    data, truth = bnlab.simulate("sem", 20_000, n_variables=30, degree=3, seed=0)
    graph = bnlab.learn(data, "boss", max_parents=None, penalty=2, restarts=10, seed=0, **BIC)
    assert graph.cpdag() == truth.cpdag()


@pytest.mark.slow
@pytest.mark.parametrize("score", ["gaussian_bic", "bge", "additive"])
@pytest.mark.parametrize(
    "method", ["hill_climb", "repeated_hill_climb", "k2", "tabu", "boss", "exact"]
)
def test_every_search_honours_knowledge(method, score):
    data, truth = bnlab.simulate("sem", 300, n_variables=6, seed=2)
    banned = [truth.arcs[0], truth.arcs[0][::-1]]
    graph = bnlab.learn(
        data, method, score=score, required=[truth.arcs[1][::-1]], forbidden=banned, seed=0
    )
    assert truth.arcs[1][::-1] in graph.arcs
    assert not set(banned) & set(graph.arcs)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [{}, {"mechanism": "additive"}, {"discrete": 0.5}])
def test_the_posterior_of_additive_recovers_most_edges(kind):
    found = []
    for seed in range(300):  # for a standard error near 0.003
        data, truth = bnlab.simulate("sem", 200, n_variables=10, seed=seed, **kind)
        graph = bnlab.learn(data, "posterior", max_parents=4, seed=0)
        found.append(bnlab.compare(truth, graph).undirected_f1)
    assert sum(found) / len(found) > 0.93
