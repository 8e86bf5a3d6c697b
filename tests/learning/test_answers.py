"""What a user's learner may return."""

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.learning.answers import Answer, read_answer
from bnlab.learning.missing.treatments import combine

DATA = pd.DataFrame({"c": [0, 1], "a": [1, 0], "b": [0, 0]})
NAMES = list(DATA)
WEIGHTS = np.array([[0, -0.5, 0], [0, 0, 2], [0, 0, 0]])
GRAPH = bnlab.Graph("abc", [("c", "a"), ("a", "b")])
FRAME = pd.DataFrame(WEIGHTS, NAMES, NAMES).sort_index()


def learned(returned):
    return bnlab.learn(DATA, lambda data, seed: returned)


@pytest.mark.parametrize(
    "returned",
    [WEIGHTS, WEIGHTS != 0, FRAME, FRAME != 0, (FRAME != 0).astype({"a": int}), (GRAPH, {})],
)
def test_a_cell_that_is_not_zero_is_an_arc_from_row_to_column(returned):
    assert learned(returned) == GRAPH


def test_two_ones_are_an_undirected_edge():
    assert learned(np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])).undirected == (("c", "a"),)


def test_the_sizes_of_weights_are_scores_unless_others_are_given():
    np.testing.assert_array_equal(read_answer(FRAME, NAMES).scores, abs(WEIGHTS))
    np.testing.assert_array_equal(read_answer((WEIGHTS, {"scores": FRAME}), NAMES).scores, WEIGHTS)
    assert read_answer(1.0 * (WEIGHTS != 0), NAMES).scores is None


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (np.array([[0, -1, 0], [1, 0, 0], [0, 0, 0]]), "causal-learn"),
        (np.array([[0, 2.0, 0], [3, 0, 0], [0, 0, 0]]), "codes"),
        (np.array([[0, 0.9, 0], [0.01, 0, 0], [0, 0, 0]]), "from 'c' to 'a' and back"),
        (np.eye(3), "self-loop on node 'c'"),
        (np.eye(3) / 2, "self-loop on node 'c'"),
        (WEIGHTS * np.nan, "has nan in row 'c'"),
        (np.zeros((2, 2)), "3 x 3"),
        ((GRAPH, WEIGHTS), "the details are a mapping"),
        ((GRAPH, {"score": WEIGHTS}), "did you mean 'scores'"),
        *[((GRAPH, {"seconds": bad}), "finite number") for bad in (-1, np.nan, np.inf, "1", True)],
    ],
)
def test_what_could_be_misread_is_refused(returned, message):
    with pytest.raises(ValueError, match=message):
        learned(returned)


def test_over_fillings_a_pair_has_its_mean_score_and_seconds_add_up():
    answers = [read_answer((one, {"seconds": 2}), NAMES) for one in (WEIGHTS, 3 * WEIGHTS.T)]
    answers.append(read_answer((0 * WEIGHTS, {"seconds": 1}), NAMES))
    found = combine(answers, NAMES)
    np.testing.assert_allclose(found.scores, abs(WEIGHTS + WEIGHTS.T) * 4 / 3)
    np.testing.assert_allclose(found.arc_scores, abs(WEIGHTS) / 3 + abs(WEIGHTS.T))
    assert found.seconds == 5
    assert combine([Answer(GRAPH), Answer(GRAPH, seconds=1)], NAMES) == Answer(GRAPH)
