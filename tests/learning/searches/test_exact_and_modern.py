import itertools

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import SCORES, dependent_data, seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import bnlab
from bnlab.models.network import discrete_network


def total(local, parents):
    return sum(local(child, some) for child, some in enumerate(parents))


@settings(max_examples=60)
@given(seeds, st.sampled_from(SCORES), st.sampled_from([0, 1, 2, None]), st.booleans())
def test_exact_equals_the_best_of_all_dags(seed, score, max_parents, informed):
    data = dependent_data(seed, 1 + seed % 90, [2, 3, 3, 4])
    informed &= max_parents != 0
    knowledge = (
        {"required": [("X3", "X0")], "forbidden": [("X0", "X1"), ("X2", "X1")]} if informed else {}
    )
    local = naive.scorer(data, score)
    best = max(
        total(local, dag)
        for dag in naive.all_dags(4)
        if max(map(len, dag)) <= (3 if max_parents is None else max_parents)
        and not (informed and (3 not in dag[0] or dag[1] & {0, 2}))
    )
    graph = bnlab.learn(data, "exact", score=score, max_parents=max_parents, **knowledge)
    assert bnlab.graph_score(data, graph, score=score) == pytest.approx(best, abs=1e-8)


def test_no_search_beats_exact_on_twenty_variables():
    data, truth = bnlab.simulate("random", 300, n_variables=20, seed=0)
    rivals = [truth, *(bnlab.learn(data, m, max_parents=3) for m in ("hill_climb", "tabu", "boss"))]
    best = bnlab.graph_score(data, bnlab.learn(data, "exact", max_parents=3))
    assert all(bnlab.graph_score(data, graph) <= best + 1e-8 for graph in rivals)


@pytest.mark.parametrize(
    ("n_variables", "max_parents", "message"),
    [
        (26, 1, "26 variables for the exact search is past the limit of 25"),
        (22, None, "parent sets"),
    ],
)
def test_exact_refuses_too_much_beforehand(n_variables, max_parents, message, study):
    with pytest.raises(ValueError, match=message):
        bnlab.learn(dependent_data(0, 5, [2] * n_variables), "exact", max_parents=max_parents)
    study["sources"] = {"kind": "random", "n_variables": n_variables}
    with pytest.raises(ValueError, match=message):
        bnlab.run_study(study | {"learners": {"method": "exact", "max_parents": max_parents}})


@settings(max_examples=60)
@given(seeds, st.sampled_from(["bayes", "k2", "fnml"]), st.integers(1, 8))
def test_tabu_matches_its_twin(seed, score, length):
    """On scores that seldom tie, since the twin meets the moves in another order."""
    data, _ = bnlab.simulate("random", 200, n_variables=6, seed=seed)
    local = naive.scorer(data, score)
    best = here = naive.hill_climb(local, naive.build(6, [], 2), 2, True)
    path, idle = [here], 0
    while idle < 12:
        near = ([m.get(c, old) for c, old in enumerate(here)] for m in naive.moves(here, 2, True))
        here = max((g for g in near if g not in path[-length:]), key=lambda g: total(local, g))
        path.append(here)
        best, idle = (
            (here, 0) if total(local, here) > total(local, best) + 1e-9 else (best, idle + 1)
        )
    graph = bnlab.learn(data, "tabu", score=score, max_parents=2, tabu_length=length, patience=12)
    assert set(graph.arcs) == naive.arcs(best)


@settings(max_examples=30)
@given(seeds, st.sampled_from(["bayes", "k2", "fnml", "bdeu"]))
def test_no_single_change_improves_a_family_of_boss(seed, score):
    data, _ = bnlab.simulate("random", 200, n_variables=6, seed=seed)
    local = naive.scorer(data, score)
    graph = bnlab.learn(data, "boss", score=score, seed=seed).to_networkx()
    for child, name in enumerate(data):
        parents = {int(one[1:]) for one in graph.predecessors(name)}
        for other in (int(one[1:]) for one in nx.ancestors(graph, name)):
            if len(changed := parents ^ {other}) <= 3:
                assert local(child, changed) <= local(child, parents) + 1e-8


def test_boss_mostly_reaches_the_best_score_and_restarts_never_lose():
    gaps = []
    for seed in range(20):
        data, _ = bnlab.simulate("random", 500, n_variables=10, seed=seed)
        runs = [("exact", {}), ("boss", {}), ("boss", {"restarts": 30}), ("hill_climb", {})]
        best, *others = (
            bnlab.graph_score(data, bnlab.learn(data, method, seed=seed, **options))
            for method, options in runs
        )
        gaps.append(best - np.array(others))
    once, restarted, climbed = np.transpose(gaps)
    assert (restarted <= once + 1e-8).all()
    assert (restarted < 1e-6).mean() >= 0.9
    assert once.mean() < climbed.mean() / 2


def test_one_search_of_boss_finds_most_of_many_separate_colliders():
    rng, columns, arcs = np.random.default_rng(0), {}, []
    for i in range(30):
        a, b, c, d = (f"{letter}{i}" for letter in "abcd")
        columns[a], columns[b], first, second = rng.normal(size=(4, 2000))
        columns[c] = columns[a] + columns[b] + first
        columns[d] = columns[c] + second
        arcs += [(a, c), (b, c), (c, d)]
    found = bnlab.learn(pd.DataFrame(columns), score="gaussian_bic", penalty=2, restarts=0)
    assert len(set(arcs) & set(found.arcs)) >= 0.8 * len(arcs)


@pytest.mark.parametrize("method", ["pc", "ges"])
def test_plenty_of_data_gives_the_true_class(method):
    truth = bnlab.Graph("abcde", [("a", "b"), ("b", "d"), ("c", "d"), ("d", "e")])
    coin, copy = np.array([[0.5, 0.5]]), np.array([[0.85, 0.15], [0.15, 0.85]])
    either = np.array([[0.9, 0.1], [0.4, 0.6], [0.4, 0.6], [0.1, 0.9]])
    data = discrete_network(truth, [(0, 1)] * 5, [coin, copy, coin, either, copy]).sample(
        5000, seed=0
    )
    estimate = bnlab.learn(data, method)
    assert estimate == bnlab.Graph("abcde", truth.arcs[1:], [("a", "b")])
    found = bnlab.compare(truth, estimate)
    assert (found.tp, found.unoriented, found.cpdag_shd) == (3, 1, 0)


def test_chow_liu_is_the_tree_of_greatest_mutual_information():
    data = dependent_data(1, 200, [3] * 6)
    complete = nx.Graph()
    for a, b in itertools.combinations(data, 2):
        complete.add_edge(a, b, weight=mutual_info_score(data[a], data[b]))
    tree = bnlab.learn(data, "chow_liu").to_networkx()
    assert nx.is_arborescence(tree)
    assert set(map(frozenset, tree.edges)) == set(
        map(frozenset, nx.maximum_spanning_tree(complete).edges)
    )
