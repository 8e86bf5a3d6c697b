"""AUROC and AUPRC of one estimate, against scikit-learn and against enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from bnlab import Graph, compare

CHAIN = Graph("abc", [("a", "b"), ("b", "c")])


def areas(truth, scores):
    found = compare(truth, truth, scores=scores)
    return [found.auroc, found.auprc, found.chance_auprc]


@pytest.mark.parametrize("n_levels", [1, 2, 5, 10**9])
def test_areas_are_scikit_learns_on_the_higher_score_of_each_pair(n_levels):
    rng, pairs = np.random.default_rng(0), list(itertools.combinations(range(9), 2))
    for _ in range(10):
        is_true = rng.permutation(36) < rng.integers(1, 36)
        arcs = [(b, a) for a, b in itertools.compress(pairs, is_true)]
        scores = rng.integers(n_levels, size=(9, 9)) - n_levels / 2
        higher = [max(scores[a, b], scores[b, a]) for a, b in pairs]
        expected = [roc_auc_score(is_true, higher), average_precision_score(is_true, higher)]
        assert areas(Graph(range(9), arcs), scores)[:2] == pytest.approx(expected)


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 2], [3] * 6])
def test_chance_is_the_mean_over_every_shuffle_of_the_scores(values):
    scores = np.zeros((4, 4))
    scores[np.triu_indices(4, 1)] = values
    # To deal out the scores is to choose which two of them the true edges get.
    choices = itertools.combinations(range(6), 2)
    each = [average_precision_score(np.isin(range(6), true), values) for true in choices]
    assert areas(Graph("abcd", CHAIN.arcs), scores)[2] == pytest.approx(np.mean(each))


def test_a_pair_with_no_score_comes_last_and_infinities_keep_their_place():
    scores = np.full((3, 3), np.nan)
    assert areas(CHAIN, scores) == pytest.approx([0.5, 2 / 3, 2 / 3])
    scores[1, 0], scores[1, 2] = np.inf, -np.inf
    assert areas(CHAIN, scores)[:2] == [1, 1]


def test_a_frame_is_aligned_by_name_on_both_sides():
    frame = pd.DataFrame([[0, 3, 1], [0, 0, 2], [0, 0, None]], [*"abc"], [*"abc"], dtype="Float64")
    assert areas(CHAIN, frame.loc[[*"cab"], [*"bca"]])[:2] == [1, 1]


def test_a_path_through_a_hidden_node_is_true_and_a_hidden_cause_is_not():
    truth = Graph("abchk", [("a", "h"), ("h", "b"), ("k", "b"), ("k", "c")])
    scores = [[0, 2, 1], [0, 0, 3], [0, 0, 0]]
    found = compare(truth, Graph("abc"), hidden=["h", "k"], scores=scores)
    assert (found.auroc, found.auprc) == (0.5, 0.5)
    assert "AUPRC" in found._repr_html_()


def test_areas_need_scores_and_both_kinds_of_pair():
    for truth in (Graph("a"), Graph("abc"), Graph("ab", [("a", "b")])):
        assert np.isnan(areas(truth, np.eye(len(truth.nodes)))).all()
    assert np.isnan(compare(CHAIN, CHAIN).auroc)
    assert "AUPRC" not in compare(CHAIN, CHAIN)._repr_html_()


@pytest.mark.parametrize(
    ("estimate", "scores", "message"),
    [
        (CHAIN, np.eye(2), r"3 x 3 array, not of shape \(2, 2\)"),
        (CHAIN, {("a", "b"): 1}, "not dict"),
        (CHAIN, [[1, 2, 3], [1], []], "differ in length"),
        (CHAIN, np.full((3, 3), "1"), "only real numbers"),
        (CHAIN, pd.DataFrame(np.eye(3)), "only in the rows of the scores: 0"),
        (Graph("cba"), np.eye(3), "different orders"),
    ],
)
def test_scores_that_cannot_be_placed_are_refused(estimate, scores, message):
    with pytest.raises(ValueError, match=message):
        compare(CHAIN, estimate, scores=scores)


@pytest.mark.parametrize("n_levels", [1, 2, 5, 10**9])
def test_directed_areas_are_scikit_learns_on_the_ordered_pairs(n_levels):
    rng, cells = np.random.default_rng(0), ~np.eye(9, dtype=bool)
    for _ in range(10):
        dag, scores = np.triu(rng.random((9, 9)) < 0.4, 1), rng.integers(n_levels, size=(9, 9))
        truth = Graph(range(9), np.argwhere(dag).tolist())
        found = compare(truth, truth, scores=scores)
        expected = [f(dag[cells], scores[cells]) for f in (roc_auc_score, average_precision_score)]
        assert [found.directed_auroc, found.directed_auprc] == pytest.approx(expected)


def test_only_the_directed_metrics_fault_a_transposed_answer():
    scores = np.array([[0, 2, 0], [0, 0, 1], [0, 0, 0]])
    right = compare(CHAIN, CHAIN, scores=scores)
    wrong = compare(CHAIN, Graph("abc", [("b", "a"), ("c", "b")]), scores=scores.T)
    assert (right.auroc, right.directed_auroc, right.directed_f1) == (1, 1, 1)
    assert (wrong.auroc, wrong.directed_auroc, wrong.directed_f1) == (1, 0.25, 0)


def test_directed_f1_is_scikit_learns_on_the_ordered_pairs():
    rng, cells = np.random.default_rng(0), ~np.eye(9, dtype=bool)
    for _ in range(10):
        order = rng.permutation(9)
        one, other = np.triu(rng.random((2, 9, 9)) < 0.4, 1)
        other = other[np.ix_(order, order)]
        found = compare(*(Graph(range(9), np.argwhere(dag).tolist()) for dag in (one, other)))
        assert found.directed_f1 == pytest.approx(f1_score(one[cells], other[cells]))


def test_an_arc_into_the_past_is_no_candidate():
    truth = Graph(["a", "b", "a[t-1]", "b[t-1]"], [("a[t-1]", "b")])
    scores = [[0, 3, 0, 0], [1, 0, 0, 0], [0, 2, 0, 0], [0, 0, 0, 0]]
    # The true arc beats b -> a and b[t-1] -> a, and loses to a -> b.
    assert compare(truth, truth, scores=scores).directed_auroc == pytest.approx(2 / 3)
