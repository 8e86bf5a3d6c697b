"""Graphs with past nodes, on cases that are small enough to count by hand."""

import math

import pandas as pd
import pytest

from bnlab import Graph, compare

NODES = ["a[t-1]", "b[t-1]", "c[t-1]", "a", "b", "c"]
TRUTH = Graph(NODES, [("a[t-1]", "a"), ("a[t-1]", "b"), ("b", "c")])


def counts(found):
    return found.tp, found.flip, found.unoriented, found.fp, found.fn, found.tn


def test_only_pairs_of_two_series_with_a_present_end_count():
    arcs = [("b[t-1]", "b"), ("a[t-1]", "b[t-1]"), ("a[t-1]", "b"), ("c[t-1]", "a")]
    found = compare(TRUTH, Graph(NODES, arcs))
    assert counts(found) == (1, 0, 0, 1, 1, 6)  # 3 pairs at one time, and 6 a step apart
    assert (found.adjacency_fp, found.class_shd, found.near_misses) == (1, 2, 0)


def test_time_directs_edges_in_the_equivalence_class():
    assert TRUTH.cpdag() == TRUTH  # b -> c, or there would be a new collider at b
    loose = Graph(NODES, undirected=TRUTH.arcs)
    assert (compare(TRUTH, loose).shd, compare(TRUTH, loose).class_shd) == (2, 0)
    collider = Graph(NODES, [("a[t-1]", "b"), ("c", "b")])
    assert compare(TRUTH, collider).class_shd == 1
    pag = Graph(NODES, [("b", "c")], marked=[("a[t-1]", "o->", "b")])
    assert compare(TRUTH, pag).class_shd == 0


def test_a_lag_that_one_graph_lacks_has_no_edges_there():
    assert counts(compare(TRUTH, Graph("abc", [("a", "b"), ("b", "c")]))) == (1, 0, 0, 1, 1, 6)
    deeper = Graph([*NODES, "a[t-2]"], [*TRUTH.arcs, ("a[t-2]", "b")])
    assert counts(compare(TRUTH, deeper)) == (2, 0, 0, 1, 0, 12)


def test_a_summary_has_an_arc_for_any_lag_and_both_ways_for_feedback():
    assert TRUTH.summary() == Graph("abc", [("a", "b"), ("b", "c")])
    graph = Graph(NODES, [*TRUTH.arcs, ("b[t-1]", "a")], marked=[("c[t-1]", "<->", "a")])
    assert graph.summary() == Graph("abc", [("b", "c")], [("a", "b")], marked=[("a", "<->", "c")])
    assert Graph([0, 1, "0[t-1]"], [("0[t-1]", 1)]).summary() == Graph([0, 1], [(0, 1)])


def test_a_truth_with_no_past_is_compared_with_the_summary_and_may_have_cycles():
    ring = Graph("abc", [("a", "b"), ("b", "c"), ("c", "a")])
    found = compare(ring, TRUTH)
    assert (counts(found), found.class_shd) == ((2, 0, 0, 0, 1, 0), 1)
    assert math.isnan(found.sid)
    feedback = Graph("abc", [("a", "b"), ("b", "a")])
    assert counts(compare(feedback, TRUTH)) == (0, 1, 0, 1, 0, 1)
    both = Graph(NODES, [("a[t-1]", "b"), ("b[t-1]", "a")])
    assert counts(compare(feedback, both)) == (1, 0, 0, 0, 0, 2)


def test_scores_go_by_the_pairs_that_count():
    scores = pd.DataFrame(0.0, NODES, NODES)
    scores.loc["a[t-1]", "b"], scores.loc["b", "c"], scores.loc["c[t-1]", "c"] = 0.5, 0.4, 1
    assert compare(TRUTH, TRUTH, scores=scores).auroc == 1
    assert compare(TRUTH.summary(), TRUTH, scores=scores).auroc == 1


def test_hidden_nodes_and_a_past_with_no_present_are_refused():
    with pytest.raises(ValueError, match="hidden nodes"):
        compare(TRUTH, TRUTH, hidden=["c"])
    with pytest.raises(ValueError, match="is the past of 'd'"):
        Graph(["a", "d[t-1]"]).summary()
