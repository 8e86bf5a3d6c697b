import itertools
import math
from collections import defaultdict

import naive
import networkx as nx
import pandas as pd
import pytest
from helpers import REFERENCE, assert_same_rows, seeds
from hypothesis import given, settings

import bnlab
from bnlab import Graph

EXTRAS = ["cpdag_shd", "sid", "near_misses", "compelled_direction_ratio"]


def pairs(text, mark):
    return [tuple(pair.split(mark)) for pair in text.split()]


def test_classes_and_distances_equal_bnlearns_and_gadjids():
    for row in pd.read_csv(REFERENCE / "graph_pairs.csv", keep_default_na=False).itertuples():
        nodes = [f"X{i}" for i in range(row.n_variables)]
        truth, estimate = (
            Graph(nodes, pairs(row.truth, ">")),
            Graph(nodes, pairs(row.estimate, ">")),
        )
        compelled = pairs(row.truth_cpdag_arcs, ">")
        assert truth.cpdag() == Graph(nodes, compelled, pairs(row.truth_cpdag_edges, "-"))
        found = bnlab.compare(truth, estimate)
        assert (found.cpdag_shd, found.sid) == (row.cpdag_shd, row.sid)
        assert bnlab.compare(truth, estimate.cpdag()).cpdag_shd == row.cpdag_shd
        assert found.compelled_tp == len(set(compelled) & set(estimate.arcs))
        assert found.compelled_flip == len({(b, a) for a, b in compelled} & set(estimate.arcs))


def test_a_class_directs_exactly_the_arcs_that_all_its_dags_share():
    classes = defaultdict(list)
    for dag in naive.all_dags(4):
        classes[Graph(["X0", "X1", "X2", "X3"], naive.arcs(dag)).cpdag()].append(naive.arcs(dag))
    assert len(classes) == 185  # Gillispie and Perlman (2001)
    for pattern, members in classes.items():
        assert set(pattern.arcs) == set.intersection(*members)


def test_a_chain_and_its_mirror_differ_as_dags_but_not_as_classes():
    found = bnlab.compare(
        Graph("abc", [("a", "b"), ("b", "c")]), Graph("abc", [("c", "b"), ("b", "a")])
    )
    assert (found.shd, found.cpdag_shd) == (2, 0)
    assert math.isnan(found.compelled_direction_ratio)


def test_a_graph_without_a_class_is_compared_as_it_stands_and_has_no_sid():
    ring = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
    for estimate, distance in ((Graph("abcd", ring), 4), (Graph("abcd", (), ring), 1)):
        with pytest.raises(ValueError, match="no equivalence class"):
            estimate.cpdag()
        found = bnlab.compare(Graph("abcd", ring[:3]), estimate)
        assert found.cpdag_shd == distance
        assert math.isnan(found.sid)


def test_a_near_miss_is_two_steps_from_the_truth():
    truth = Graph("abcd", [("a", "b"), ("c", "b"), ("c", "d")])
    found = bnlab.compare(truth, Graph("abcd", [("a", "c"), ("a", "d")], [("b", "d")]))
    assert (found.fp, found.near_misses) == (3, 2)


@settings(max_examples=40)
@given(seeds)
def test_hidden_variables_match_a_search_over_all_separating_sets(seed):
    truth = bnlab.random_network(8, seed=seed).graph
    digraph, hidden, visible = truth.to_networkx(), truth.nodes[:3], truth.nodes[3:]

    def causes(a, b):
        return nx.has_path(digraph.subgraph([a, b, *hidden]), a, b)

    for a, b in itertools.combinations(visible, 2):
        others = set(visible) - {a, b}
        subsets = (set(s) for k in range(4) for s in itertools.combinations(others, k))
        separable = any(nx.is_d_separator(digraph, a, b, s) for s in subsets)
        found = bnlab.compare(truth, Graph(visible, [(a, b)]), hidden=hidden)
        assert (found.tp, found.flip) == (causes(a, b), causes(b, a))
        assert found.confounded == (found.fp and not separable)


def test_hiding_withholds_columns_of_the_same_data_set():
    whole, truth = bnlab.simulate("random", 20, n_variables=10, seed=0)
    (some, same), (fewer, _) = (
        bnlab.simulate("random", 20, n_variables=10, seed=0, hidden=share) for share in (0.2, 0.5)
    )
    assert (some.shape[1], fewer.shape[1], same) == (8, 5, truth)
    assert fewer.equals(some[fewer.columns])
    assert some.equals(whole[some.columns])
    with pytest.raises(ValueError, match="hidden: should be less than 1"):
        bnlab.simulate("random", 20, n_variables=10, hidden=1)
    with pytest.raises(ValueError, match="hidden: 'Z' is not a node"):
        bnlab.compare(truth, truth, hidden=["Z"])


def test_a_study_scores_the_visible_truth_and_adds_metrics_without_learning(study, tmp_path):
    study["sources"] = {"kind": "random", "n_variables": 8, "hidden": [0, 0.25]}
    study["learners"] = {"method": "tabu", "score": "bayes", "knowledge": [None, 0.5]}
    plain = bnlab.run_study(study, out=tmp_path, workers=1)
    assert "cpdag_shd" not in plain.runs
    assert "cpdag_shd" not in plain.summary()
    added = bnlab.run_study(study | {"extra_metrics": EXTRAS}, out=tmp_path, workers=1)
    assert added.runs["seconds"].equals(plain.runs["seconds"])
    assert_same_rows(added, bnlab.run_study(study | {"extra_metrics": EXTRAS}, workers=1))
    unaided = added.runs[added.runs["learner_knowledge"].isna()]
    assert unaided["confounded"].sum() > 0
    for row in unaided[unaided["source_hidden"] > 0].itertuples():
        truth, estimate = added.graphs(row.Index)
        full = added.graphs(row.Index - len(added.runs) // 2)[0]
        found = bnlab.compare(full, estimate, hidden=set(full.nodes) - set(truth.nodes))
        assert row.n_variables == len(truth.nodes) == 6
        for name in ("tp", "fp", "fn", "confounded", *EXTRAS[:3]):
            assert getattr(row, name) == getattr(found, name)
    means = added.runs.groupby("learner", sort=False)["sid"].agg(lambda one: one.to_numpy().mean())
    assert added.summary("learner")["sid"].tolist() == pytest.approx(means.tolist(), nan_ok=True)
    assert added.runs["sid"].isna().equals(added.runs["given"] > 0)
    with pytest.raises(ValueError, match="did you mean 'cpdag_shd'"):
        bnlab.run_study(study | {"extra_metrics": "cpdag"})
