import itertools
import math

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, SCORES, declared, dependent_data, reference_table, seeds
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.counter import BLOCK_WORDS
from bnlab.learning.scores.seam import encode, make_scorer, score_additions


@pytest.mark.parametrize("score", SCORES)
def test_scores_equal_weka_and_bnlearn(score):
    families = pd.read_csv(REFERENCE / "family_scores.csv", keep_default_na=False)
    for name, rows in families.groupby("table"):
        data = reference_table(name)
        ours = [
            bnlab.local_score(data, row.child, row.parents.split(), score=score)
            for row in rows.itertuples()
        ]
        np.testing.assert_allclose(ours, rows[score], rtol=0, atol=1e-8)


@settings(max_examples=400)
@given(
    seeds,
    st.sampled_from([1, 2, 7, 63, 64, 65, 128, 129, 300]),
    st.lists(st.sampled_from([1, 2, 3, 4, 16, 17, 300]), min_size=1, max_size=5),
    st.sampled_from(SCORES),
)
def test_bit_sets_and_sorting_agree_with_the_formulas(seed, n_cases, n_states, score):
    while math.prod(n_states) > 50_000:  # the twin's regret takes a step per cell
        n_states = n_states[:-1]
    data = dependent_data(seed, n_cases, n_states)
    expected = naive.scorer(data, score)(0, range(1, len(n_states)))
    found = bnlab.local_score(data, "X0", data.columns[1:], score=score)
    assert found == pytest.approx(expected, rel=1e-10, abs=1e-8)


@pytest.mark.parametrize("score", ["bayes", "bdeu", "bdeu_2005", "mdl", "k2"])
def test_counts_past_the_tables_agree_with_the_formulas(score):
    data = dependent_data(0, 30_000, [2, 3, 2])
    found = bnlab.local_score(data, "X2", ["X0", "X1"], score=score)
    assert found == pytest.approx(naive.scorer(data, score)(2, [0, 1]), abs=1e-8)


@pytest.mark.parametrize("score", ["bayes", "bdeu", "k2", "qnml", "fnml"])
def test_the_probabilities_of_all_data_sets_sum_to_one(score):
    tables = (declared(np.c_[list(c)], [3]) for c in itertools.product(range(3), repeat=4))
    total = sum(math.exp(bnlab.local_score(data, "X0", [], score=score)) for data in tables)
    assert total == pytest.approx(1)


def test_equivalent_sample_size():
    data = dependent_data(1, 50, [3, 2, 4])
    found = bnlab.local_score(data, "X2", ["X0"], equivalent_sample_size=7.5)
    assert found == pytest.approx(naive.scorer(data, "bdeu", 7.5)(2, [0]))


def test_the_2005_defect_is_a_bonus_that_ignores_the_data():
    data = dependent_data(2, 40, [3] * 4)
    for k, bonus in enumerate([3.65, 18.41, 75.39, 285.66]):
        parents = data.columns[1 : 1 + k]
        old, new = (bnlab.local_score(data, "X0", parents, score=s) for s in ("bdeu_2005", "bdeu"))
        assert old - new == pytest.approx(bonus, abs=0.005)


@pytest.mark.parametrize("score", ["bdeu", "bic", "aic", "qnml"])
def test_equivalent_graphs_tie_even_on_many_cases(score):
    data = dependent_data(3, 500_000, [3, 4])
    one, other = (bnlab.Graph(data, [arc]) for arc in [("X0", "X1"), ("X1", "X0")])
    assert bnlab.graph_score(data, one, score=score) == bnlab.graph_score(data, other, score=score)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: bnlab.local_score(d, "X0", [], score="bdue"), "did you mean 'bdeu'"),
        (lambda d: bnlab.local_score(d, "X0", ["x1"]), "unknown column 'x1'; did you mean 'X1'"),
        (lambda d: bnlab.local_score(d, "X0", ["X0"]), "duplicate child or parent"),
        (lambda d: bnlab.local_score(d, "X0", [], equivalent_sample_size=0), "equivalent_sample"),
        (lambda d: bnlab.graph_score(d, bnlab.Graph(["X0"])), "only in the data: 'X1'"),
        (lambda d: bnlab.graph_score(d, bnlab.Graph(d, (), [("X0", "X1")])), "no direction"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(dependent_data(0, 5, [2, 2]))


def test_a_family_too_vast_to_score_is_refused():
    data = declared(np.zeros((2, 90), dtype=int), [1000] * 90)
    with pytest.raises(ValueError, match="parents of 'X0' have too many configurations"):
        bnlab.local_score(data, "X0", data.columns[1:])


def test_long_tables_that_are_counted_in_blocks_match_the_naive_twin():
    data = dependent_data(0, 64 * BLOCK_WORDS + 65, [3, 2, 4, 20, 3])
    scorer, local = make_scorer(encode(Cases(data), "k2"), 1.0, 1.0, 2), naive.scorer(data, "k2")
    score_additions(scorer, 0, np.array([1]), np.array([2, 3, 4, scorer.blank]))
    expected = [local(0, (1, extra)) for extra in (2, 3, 4)]
    assert scorer.scores[2:].tolist() == pytest.approx([*expected, local(0, (1,))], rel=1e-11)
