"""`learn(table)`, with no options."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import bnlab

SEARCHES = ["hill_climb", "repeated_hill_climb", "k2", "tabu", "boss", "exact", "ges", "mmhc"]


def skeleton(graph):
    return {frozenset([edge[0], edge[-1]]) for edge in graph.arcs + graph.undirected + graph.marked}


def test_sparse_qnml_is_qnml_less_a_prior_on_the_whole_tables_parents():
    data, truth = bnlab.simulate("random", 200, n_variables=9, seed=0)
    expected = bnlab.graph_score(data, truth, score="qnml") - len(truth.arcs) * math.log(8)
    assert bnlab.graph_score(data, truth) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("source", [{"kind": "random"}, {"kind": "sem", "discrete": 0.6}])
def test_local_scores_add_up_to_the_graphs(source):
    data, truth = bnlab.simulate(n_cases=60, n_variables=25, seed=0, **source)
    parts = [bnlab.local_score(data, b, [a for a, to in truth.arcs if to == b]) for b in data]
    assert math.fsum(parts) == pytest.approx(bnlab.graph_score(data, truth), abs=1e-7)


@pytest.mark.parametrize("method", [*SEARCHES, "posterior"])
def test_five_parents_are_found(method):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1000, 5)), columns=list("abcde"))
    data["y"] = data.sum(axis=1) + rng.normal(size=1000)
    options = {"order": list(data)} if method == "k2" else {"tiers": [list("abcde"), ["y"]]}
    assert bnlab.learn(data, method, seed=0, **options).arcs == tuple((x, "y") for x in "abcde")


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "network", "name": "alarm"},
        {"kind": "random", "n_variables": 6, "missing": 0.1},
        {"kind": "random", "n_variables": 8, "intervened": 0.3},
        {"kind": "sem", "n_variables": 15, "discrete": 0.3},
        {"kind": "sem", "n_variables": 2, "degree": 1},
    ],
)
def test_the_graph_goes_by_neither_the_order_nor_the_names_of_the_columns(source):
    data, _ = bnlab.simulate(n_cases=200, seed=0, **source)
    graph = bnlab.learn(data)
    assert graph.arcs
    assert bnlab.learn(data.iloc[:, ::-1]) == graph
    assert bnlab.learn(data.sample(frac=1, axis=1, random_state=0)) == graph
    if "intervened" not in source:
        new = dict(zip(data, sorted(data, reverse=True), strict=True))
        renamed = bnlab.learn(data.rename(columns=new))
        assert {*renamed.arcs} == {(new[a], new[b]) for a, b in graph.arcs}
    if "missing" not in source:
        assert bnlab.learn(data.sort_values(data.columns[0])) == graph


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "n_cases", "most"),
    [
        ({"kind": "network", "name": "alarm"}, 200, 25),
        ({"kind": "network", "name": "alarm"}, 5000, 4),
        ({"kind": "network", "name": "insurance"}, 5000, 22),
        ({"kind": "sem", "n_variables": 20, "degree": 4}, 2000, 3),
    ],
)
def test_the_mean_class_shd_is_within_its_target(source, n_cases, most):
    drawn = [bnlab.simulate(n_cases=n_cases, seed=seed, **source) for seed in range(6)]
    assert np.mean([bnlab.compare(t, bnlab.learn(d)).class_shd for d, t in drawn]) <= most


@pytest.mark.slow
@pytest.mark.parametrize("n_cases", [200, 5000])
def test_the_prior_does_better_within_the_search_than_applied_after_it(n_cases):
    """On win95pts one data set's class SHD varies by 10, so the two are paired."""

    def pruned(data):
        found = bnlab.learn(data, score="qnml", restarts=10)
        others = set(itertools.permutations(data, 2)) - set(found.arcs)
        return bnlab.learn(data, "hill_climb", start=found, forbidden=others)

    drawn = [bnlab.simulate("network", n_cases, name="win95pts", seed=seed) for seed in range(6)]
    ours, after = (
        sum(bnlab.compare(truth, learn(data)).class_shd for data, truth in drawn)
        for learn in (bnlab.learn, pruned)
    )
    assert ours <= after


@pytest.mark.parametrize("values", ["flags", "counts", "amounts"])
def test_columns_that_are_nearly_all_zero_make_no_more_edges_than_the_level_allows(values):
    rng, shape = np.random.default_rng(0), (10, 400, 20)
    sizes = {
        "flags": 1,
        "counts": rng.integers(1, 5, shape),
        "amounts": rng.exponential(size=shape),
    }
    tables = list(map(pd.DataFrame, (rng.random(shape) < 0.01) * sizes[values]))
    assert np.mean([len(bnlab.learn(one).arcs) for one in tables]) < 1
    assert np.mean([len(skeleton(bnlab.learn(one, "pc"))) for one in tables]) < 0.01 * 190


@pytest.mark.parametrize("method", ["boss", "pc"])
@pytest.mark.parametrize("is_continuous", [False, True])
def test_rare_values_that_keep_falling_together_make_an_edge(method, is_continuous):
    rng, rows = np.random.default_rng(0), np.arange(400)
    data = pd.DataFrame({"a": rows < 5, "b": (rows > 0) & (rows < 6), "c": rows % 2})
    data = data * rng.uniform(1, 2, data.shape) if is_continuous else data
    assert skeleton(bnlab.learn(data, method)) == {frozenset("ab")}


def test_a_wide_table_of_noise_has_few_edges():
    tables = np.random.default_rng(0).normal(size=(3, 40, 100))
    assert np.mean([len(bnlab.learn(pd.DataFrame(one)).arcs) for one in tables]) < 3


@pytest.mark.parametrize("method", ["pc", "fci", "three_phase", "mmhc", "boss"])
@pytest.mark.parametrize("kind", ["random", "sem"])
def test_a_copy_is_attached_and_costs_no_edge(method, kind):
    data, _ = bnlab.simulate(kind, 500, n_variables=6, seed=1)
    plain = bnlab.learn(data, method)
    hub = max(data, key=lambda name: sum(name in edge for edge in skeleton(plain)))
    recoded = "state " + data[hub].astype(str) if kind == "random" else np.exp(-data[hub])
    # Which of two recodings `boss` keeps goes by their values, and not by their places.
    graph = bnlab.learn(data.assign(copy=data[hub] if method == "boss" else recoded), method)
    assert skeleton(graph) == skeleton(plain) | {frozenset([hub, "copy"])}
    assert graph.notes == (f"copy repeats {hub}, which has the edges of both.",)


def test_an_attached_copy_keeps_to_the_class_and_to_the_knowledge():
    a, b, error = np.random.default_rng(0).normal(size=(3, 500))
    data = pd.DataFrame({"a": a, "b": b, "c": a + b + error, "a2": a, "c2": a + b + error})
    truth = bnlab.Graph(data, [("a", "c"), ("b", "c"), ("a", "a2"), ("c", "c2")])
    assert bnlab.learn(data, "pc") == truth.cpdag()
    assert bnlab.learn(data, "fci") == truth.pag()
    told = bnlab.learn(data, "pc", tiers=[["a2"], ["a"]], forbidden=[("c", "c2")])
    assert told == bnlab.Graph(data, [("a2", "a"), ("a2", "c2"), ("b", "c2"), ("c2", "c")])
    derived = bnlab.learn(data, "pc", required=[("a", "a2"), ("c", "c2")])
    assert derived == truth
    assert ("b", "c2") in bnlab.learn(data, "pc", required=[("b", "c2")]).arcs


@pytest.mark.parametrize("method", ["pc", "boss"])
@pytest.mark.parametrize("how", ["one missing", "a fifth missing", "rounded", "halved", "text"])
def test_an_imperfect_copy_gives_way_to_the_column_that_tells_more(method, how):
    a, *errors = np.random.default_rng(0).normal(size=(3, 500))
    b = a + errors[0]
    b = b.round().clip(-2, 2).astype(int) if how in ("halved", "text") else b
    b = pd.Series(b)
    copy = {
        "one missing": b[1:],
        "a fifth missing": b[100:],
        "rounded": (b * 2.54).round(2),
        "halved": b / 2,
        "text": b.astype(str),
    }[how]
    data = pd.DataFrame({"a": a, "b": b, "c": b + errors[1]})
    graph = bnlab.learn(data.assign(copy=copy).iloc[:, ::-1], method)
    # Halved, it tells as much, so either may stand for both.
    kept = "copy" if how == "halved" and {"a", "copy"} in skeleton(graph) else "b"
    assert skeleton(graph) == set(map(frozenset, [("a", kept), (kept, "c"), ("b", "copy")]))


@pytest.mark.parametrize("method", ["boss", "pc"])
def test_an_identifier_is_refused_and_is_no_copy_of_a_column_without_ties(method):
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((50, 2)), columns=["x", "y"])
    with pytest.raises(ValueError, match="'name' looks like an identifier"):
        bnlab.learn(data.assign(name=[f"p{i}" for i in range(50)]), method)
