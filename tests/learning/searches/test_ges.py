import itertools
import math
import signal
import time

import naive
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.graph import to_matrix
from bnlab.graph.equivalence import extend

N = 6
NAMES = [f"X{i}" for i in range(N)]


def members(parents):
    """The equivalent DAGs, which turning covered arcs connects (Chickering, 1995)."""
    found, todo = {tuple(parents)}, [tuple(parents)]
    while todo:
        dag = todo.pop()
        for child, parent in itertools.permutations(range(len(dag)), 2):
            if parent in dag[child] and dag[child] - {parent} == dag[parent]:
                turned = edited(dag, {child: dag[parent], parent: dag[parent] | {child}})
                if turned not in found:
                    found.add(turned)
                    todo.append(turned)
    return found


def edited(dag, move):
    return tuple(move.get(child, old) for child, old in enumerate(dag))


def one_move_from(dags, max_parents):
    return [edited(dag, move) for dag in dags for move in naive.moves(dag, max_parents, True)]


def members_of(graph):
    matrix = extend(to_matrix(graph))
    return members([frozenset(np.flatnonzero(column).tolist()) for column in matrix.T])


def union(dags):
    """The graph whose undirected edges are those on which the DAGs differ."""
    return bnlab.Graph(NAMES, set().union(*map(naive.arcs, dags)))


def total_score(data, score):
    local = naive.scorer(data, score)
    return lambda dag: math.fsum(itertools.starmap(local, enumerate(dag)))


def naive_ges(total, max_parents):
    """Of the moves from any member that gain: the best deletion, else turn, else insertion."""
    dag = (frozenset(),) * N
    while better := [
        other
        for other in one_move_from(members(dag), max_parents)
        if total(other) > total(dag) + 1e-7
    ]:
        dag = max(better, key=lambda other: (-sum(map(len, other)), total(other)))
    return union(members(dag))


def sample(seed):
    return bnlab.simulate("random", 400, n_variables=N, n_states=2, seed=seed)[0]


@pytest.mark.parametrize(("score", "max_parents"), [("bdeu", 3), ("mdl", 1), ("aic", 5)])
def test_it_ends_where_a_search_through_every_member_of_each_class_does(score, max_parents):
    for data in map(sample, range(15)):
        graph = bnlab.learn(data, "ges", score=score, max_parents=max_parents)
        assert graph == naive_ges(total_score(data, score), max_parents)


@pytest.mark.parametrize("score", ["k2", "bayes", "fnml", "bdeu_2005"])
def test_where_members_score_differently_one_of_them_has_no_move_that_gains(score):
    for data in map(sample, range(10)):
        graph, total = bnlab.learn(data, "ges", score=score), total_score(data, score)
        assert graph == union(members_of(graph))
        assert any(
            max(map(total, one_move_from([dag], 3))) < total(dag) + 1e-7
            for dag in members_of(graph)
        )


@pytest.mark.parametrize("seed", range(40))
def test_with_knowledge_it_is_the_union_of_the_allowed_members_and_no_move_from_them_gains(seed):
    data, rng = sample(seed), np.random.default_rng(seed)
    order = rng.permutation(NAMES).tolist()
    required = {pair for pair in itertools.combinations(order[:4], 2) if rng.random() < 0.2}
    forbidden = {pair for pair in itertools.permutations(order, 2) if rng.random() < 0.15}
    forbidden -= required
    tiers = [order[:1], order[-1:]]
    known = {"required": required, "forbidden": forbidden, "tiers": tiers}
    graph = bnlab.learn(data, "ges", score="bdeu", max_parents=3, **known)
    barred, total = forbidden | {(order[-1], order[0])}, total_score(data, "bdeu")

    def allowed(dags):
        return [dag for dag in dags if required <= naive.arcs(dag) and not barred & naive.arcs(dag)]

    dags = allowed(members_of(graph))
    assert graph == union(dags)
    assert max(map(total, allowed(one_move_from(dags, 3)))) < total(dags[0]) + 1e-7


def test_knowledge_directs_an_edge_that_only_meeks_fourth_rule_does():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 5000))
    c = c + 0.8 * a
    d = d + 0.5 * a + 0.7 * c
    data = pd.DataFrame({"a": a, "b": b + 0.9 * a + 0.4 * d, "c": c, "d": d})
    known = [("c", "d"), ("d", "b")]
    graph = bnlab.learn(data, "ges", score="gaussian_bic", required=known)
    assert graph == bnlab.Graph("abcd", [*known, ("a", "b")], [("a", "c"), ("a", "d")])


@pytest.mark.parametrize("score", ["gaussian_bic", "bge"])
def test_plenty_of_linear_data_gives_the_true_class_which_is_that_of_exact(score):
    for seed in range(5):
        data, truth = bnlab.simulate("sem", 50_000, n_variables=8, seed=seed)
        options = {"score": score, "max_parents": None}
        assert bnlab.learn(data, "ges", **options) == truth.cpdag()
        assert bnlab.learn(data, "exact", **options).cpdag() == truth.cpdag()


@pytest.mark.parametrize("discrete", [0.0, 0.5])
def test_on_curves_it_is_nearer_the_true_class_than_a_climb_is(discrete):
    distances = {"ges": 0, "hill_climb": 0}
    for seed, method in itertools.product(range(10), distances):
        options = {"n_variables": 15, "mechanism": "additive", "discrete": discrete}
        data, truth = bnlab.simulate("sem", 1000, seed=seed, **options)
        distances[method] += bnlab.compare(truth, bnlab.learn(data, method, seed=0)).cpdag_shd
    assert distances["ges"] <= distances["hill_climb"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("score", ["gaussian_bic", "bge", "additive"])
def test_copies_are_joined_and_a_constant_is_left_alone(score):
    columns = np.random.default_rng(0).normal(size=(500, 2))
    data = pd.DataFrame(np.repeat(columns, 4, axis=1)).assign(same=1.0)
    graph = bnlab.learn(data, "ges", score=score, max_parents=None)
    assert graph == graph.cpdag()
    parts = nx.weakly_connected_components(graph.to_networkx())
    assert list(parts) == [{0, 1, 2, 3}, {4, 5, 6, 7}, {"same"}]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_family_has_as_many_parents_as_would_fit_its_few_cases_exactly():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 20)))
    graph = bnlab.learn(data, "ges", score="gaussian_bic", max_parents=None)
    assert 0 < extend(to_matrix(graph)).sum(axis=0).max() <= 3


def one_hidden_cause(n_variables):
    """Data on which every pair is dependent, whatever else is given."""
    noise = np.random.default_rng(0).normal(size=(20_000, n_variables + 1))
    return pd.DataFrame(noise[:, 1:] + noise[:, :1])


def test_a_class_with_too_many_cliques_to_try_is_still_found():
    graph = bnlab.learn(one_hidden_cause(13), "ges", score="gaussian_bic", max_parents=None)
    assert len(graph.undirected) == math.comb(13, 2)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_ctrl_c_ends_a_search_that_never_pauses(monkeypatch):
    data, options = one_hidden_cause(60), {"score": "gaussian_bic", "max_parents": None}
    bnlab.learn(data.iloc[:, :3], "ges", **options)
    monkeypatch.setattr("bnlab.learning.searches.ges.stride", lambda _: 10**12)
    before, started = (
        signal.signal(signal.SIGVTALRM, signal.default_int_handler),
        time.thread_time(),
    )
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            bnlab.learn(data, "ges", **options)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.thread_time() - started < 1
