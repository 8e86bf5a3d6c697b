import itertools
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import confounded_dag

import bnlab
from bnlab import Graph
from bnlab.comparison.measure import CLASS_COUNTS
from bnlab.graph import from_ends, from_matrix
from bnlab.graph.projection import mag
from bnlab.study.results import stored_runs

ARCS = [("a", "b"), ("h", "b"), ("h", "c"), ("d", "c")]
CONFOUNDED = Graph("abcdh", ARCS)
ITS_PAG = Graph("abcd", marked=[("a", "o->", "b"), ("b", "<->", "c"), ("d", "o->", "c")])
RELEASE = Path(__file__).parents[1] / "released" / "1"


def counts(found):
    return [getattr(found, name) for name in CLASS_COUNTS]


def by_sets(true, learned):
    """The counts of two classes, from their lists of edges."""

    def ends(graph):
        edges = [(a, "-->", b) for a, b in graph.arcs] + [
            (a, "---", b) for a, b in graph.undirected
        ]
        marks = {}
        for a, mark, b in [*edges, *graph.marked]:
            marks[b, a], marks[a, b] = mark[0].replace("<", ">"), mark[2]
        return marks

    first, second = ends(true), ends(learned)
    found = [len({frozenset(pair) for pair, _ in first.items() ^ second.items()})]
    edges = [set(map(frozenset, marks)) for marks in (first, second)]
    heads = [{pair for pair in marks if marks[pair] == ">"} for marks in (first, second)]
    for a, b in (edges, heads):
        found += [len(a & b), len(b - a), len(a - b)]
    return found


def test_a_true_class_is_perfect_though_the_papers_metrics_fault_it():
    truth = bnlab.load_network("sachs").graph
    found = bnlab.compare(truth, truth.cpdag())
    assert (found.shd, found.directed_precision) == (17, 0)
    assert (found.class_shd, found.adjacency_f1, found.parent_aid, found.ancestor_aid) == (
        0,
        1,
        0,
        0,
    )
    assert math.isnan(found.arrowhead_precision)


def test_a_hidden_cause_is_an_edge_to_find():
    right = bnlab.compare(CONFOUNDED, ITS_PAG, hidden="h")
    assert (right.tp, right.fp, right.confounded) == (2, 1, 1)
    assert counts(right) == [0, 3, 0, 0, 4, 0, 0]
    assert np.isnan([right.sid, right.parent_aid, right.ancestor_aid]).all()
    # a o-o b and c o-o d, where two heads were wanted.
    dropped = bnlab.compare(CONFOUNDED, Graph("abcd", ARCS[::3]), hidden="h")
    assert counts(dropped) == [3, 2, 0, 1, 0, 0, 4]
    assert (dropped.undirected_f1, dropped.adjacency_f1) == (1, 0.8)


def test_a_pag_of_circles_and_heads_is_no_dag():
    truth = Graph("abc", [("a", "b"), ("c", "b")])
    found = bnlab.compare(truth, truth.pag())
    assert (found.shd, found.cpdag_shd, found.class_shd, found.cyclic) == (0, 0, 0, False)
    assert np.isnan([found.sid, found.parent_aid]).all()


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 400), marks=pytest.mark.slow)])
def test_any_form_of_an_estimate_is_counted_by_its_class(seeds):
    for seed in seeds:
        (full, n), rng = confounded_dag(seed), np.random.default_rng(seed)
        hidden = range(n, len(full))
        truth = from_matrix(range(len(full)), full)
        thinned = full & (rng.random(full.shape) < 0.8)
        pag, dag = (
            from_matrix(truth.nodes, thinned).pag(hidden),
            from_matrix(range(n), thinned[:n, :n]),
        )
        forms = [(pag, pag), (from_ends(range(n), mag(thinned, n)), pag)]
        for estimate, its_class in [*forms, (dag, dag.pag()), (dag.cpdag(), dag.pag())]:
            found = bnlab.compare(truth, estimate, hidden=hidden)
            assert counts(found) == by_sets(truth.pag(hidden), its_class)
        seen = from_matrix(range(n), full[:n, :n])
        assert counts(bnlab.compare(seen, dag)) == by_sets(seen.cpdag(), dag.cpdag())
        assert counts(bnlab.compare(seen, dag.pag())) == by_sets(
            *((seen.pag(), dag.pag()) if dag.arcs else (seen.cpdag(), dag))
        )


def test_a_mark_from_prior_knowledge_is_no_error():
    truth = Graph("abc", [("a", "b"), ("b", "c")])
    informed = Graph("abc", [("b", "c")], marked=[("a", "o->", "b")])
    assert bnlab.compare(truth, informed).class_shd == 0


def test_marks_that_contradict_each_other_keep_their_edges_and_earn_no_head():
    truth = Graph("abcd", [("a", "b"), ("b", "c")])
    for estimate in (
        Graph("abcd", [("a", "b"), ("b", "c"), ("c", "a")], marked=[("c", "<->", "d")]),
        Graph("abcd", [("a", "b"), ("b", "c")], marked=[("a", "<->", "c"), ("d", "o->", "a")]),
        Graph("abcd", marked=[(a, "o-o", b) for a, b in itertools.pairwise("abcda")]),
    ):
        found, stated = counts(bnlab.compare(truth, estimate)), by_sets(truth.pag(), estimate)
        assert found[1:4] == stated[1:4]
        assert found[4] + found[5] <= stated[4] + stated[5]


def confounded(n_cases, *, seed):
    cells = np.random.default_rng(seed).integers(2, size=(n_cases, 4))
    return pd.DataFrame(cells, columns=list("dcba")), CONFOUNDED


def oracle(data, *, seed):
    return ITS_PAG


def test_a_study_keeps_marks_and_leads_with_classes_once_a_learner_returns_one(tmp_path):
    study = {"replicates": 3, "n_cases": 20, "n_test": 5, "sources": {"kind": confounded}}
    study["learners"] = ["naive_bayes"]
    assert "class_shd" not in bnlab.run_study(study, out=tmp_path, workers=1).runs
    study["learners"] += [{"method": oracle, "label": "oracle"}]
    bnlab.run_study(study, out=tmp_path, workers=1)
    results = bnlab.load_results(tmp_path)
    runs = results.runs
    assert results.graphs(1) == (Graph("abcd", ARCS[::3]), ITS_PAG)
    assert np.isfinite(runs["test_log_likelihood"]).all()
    for row, nodes, truth, _ in stored_runs(results, runs.index):
        assert from_ends(nodes, truth.pag) == ITS_PAG
        found = bnlab.compare(CONFOUNDED, results.graphs(row)[1], hidden="h")
        assert runs.loc[row, CLASS_COUNTS].tolist() == counts(found)
    assert bnlab.report.ranking(results, metric="class_shd")["learner"][0] == "oracle"
    assert "oracle has the best class SHD" in " ".join(bnlab.report.findings(results))
    assert "Class SHD" in results._repr_html_()


def test_given_pairs_count_in_no_class_metric():
    study = {"replicates": 3, "n_cases": 50, "extra_metrics": ["arrowhead_f1", "parent_aid"]}
    study["sources"] = {"kind": "random", "n_variables": 6, "max_parents": 2}
    study["learners"] = {"method": "k2", "knowledge": [0, 0.5]}
    results = bnlab.run_study(study, workers=1)
    runs = results.runs
    assert runs["adjacency_tp"].equals(runs["tp"] + runs["flip"])
    assert runs["parent_aid"].isna().equals(runs["given"] > 0)
    assert results.summary().at[0, "parent_aid"] == pytest.approx(runs["parent_aid"].mean())
    assert np.isnan(results.summary([]).at[0, "parent_aid"])
    pooled = bnlab.report.bootstrap(
        results, lambda one: one.to_frame("aid"), metric="parent_aid", by="source"
    )
    assert pooled["aid"].isna().all()


def test_rows_of_release_1_get_the_class_metrics_from_their_graphs(tmp_path):
    # Its first learner gave b -> a and b - c for a chain, which is the chain's class.
    found = bnlab.load_results(RELEASE / "store").runs.loc[0, CLASS_COUNTS]
    assert found.tolist() == [0, 2, 0, 0, 0, 0, 0]
    shutil.copytree(RELEASE / "built_ins", tmp_path, dirs_exist_ok=True)
    path = tmp_path / "results" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"extra_metrics": ["class_shd"]}))
    runs = bnlab.load_results(tmp_path).runs
    assert runs["adjacency_fp"].equals(runs["fp"] - runs["confounded"])


def test_an_edge_that_leaves_an_estimate_no_class_costs_nothing_elsewhere():
    chain = [(3, 4), (4, 5), (5, 6)]
    truth = bnlab.Graph(range(8), [(0, 2), (1, 2), *chain])
    estimate = bnlab.Graph(range(7), [(0, 2), (1, 2)], [*chain, (3, 6)])
    assert bnlab.compare(truth, estimate, hidden=[7]).class_shd == 1
