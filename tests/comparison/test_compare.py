import math
import pickle

import naive
import pytest
from helpers import random_graph, seeds
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab import Graph


def test_every_count_and_metric_on_a_worked_example():
    truth = Graph("abcde", [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")])
    estimate = Graph("edcba", [("a", "b"), ("c", "b"), ("a", "e"), ("b", "e")], [("c", "d")])
    c = bnlab.compare(truth, estimate)
    assert (c.tp, c.flip, c.unoriented, c.fp, c.fn, c.tn, c.shd) == (1, 1, 1, 2, 1, 4, 5)
    assert (c.forward_paths, c.true_paths, c.learned_paths) == (4, 10, 5)
    assert (c.directed_sensitivity, c.undirected_sensitivity) == (1 / 4, 3 / 4)
    assert (c.directed_precision, c.undirected_precision) == (1 / 5, 3 / 5)
    assert (c.false_positive_rate, c.direction_ratio, c.undirected_f1) == (2 / 6, 1 / 2, 6 / 9)
    assert (c.path_sensitivity, c.path_precision) == (4 / 10, 4 / 5)


@given(seeds, st.sampled_from([1, 2, 6, 63, 64, 65]), st.sampled_from([0, 0.5, 1.5, 4]))
def test_counts_match_the_reference_implementation(seed, n, degree):
    truth = bnlab.random_network(n, seed=seed).graph
    estimate = random_graph(seed, n, degree / n)
    expected = naive.counts(truth, estimate)
    shuffled = Graph(estimate.nodes[::-1], estimate.arcs, estimate.undirected)
    found = bnlab.compare(truth, shuffled)
    assert {name: getattr(found, name) for name in expected} == expected


def test_zero_over_zero_is_nan():
    c = bnlab.compare(Graph("ab"), Graph("ab"))
    assert math.isnan(c.undirected_sensitivity)
    assert math.isnan(c.undirected_precision)
    assert c.false_positive_rate == 0


def test_a_cycle_is_scored_in_an_estimate_and_refused_in_a_truth():
    cycle = Graph("abc", [("a", "b"), ("b", "c"), ("c", "a")])
    c = bnlab.compare(Graph("abc", [("a", "b")]), cycle)
    assert (c.cyclic, c.learned_paths) == (True, 6)
    with pytest.raises(ValueError, match="cycle 'a' -> 'b' -> 'c' -> 'a'"):
        bnlab.compare(cycle, cycle)


def test_different_names_are_refused_with_the_difference():
    with pytest.raises(ValueError, match="only in the truth: 'b'; only in the estimate: 'c'"):
        bnlab.compare(Graph("ab"), Graph("ac"))


def test_comparisons_are_equal_when_their_values_are_even_if_some_are_nan():
    truth, estimate = Graph("abc", [("a", "b"), ("b", "c")]), Graph("abc", [("b", "a")])
    found = bnlab.compare(truth, estimate)
    assert math.isnan(found.auroc)
    assert len({found, bnlab.compare(truth, estimate), pickle.loads(pickle.dumps(found))}) == 1
    assert found != bnlab.compare(truth, truth)
