"""Mean ranks, against SciPy and Demšar's table."""

import numpy as np
import pandas as pd
import pytest
from helpers import made_up
from scipy import stats

from bnlab import plot, report
from bnlab.study.results import Results


def study(errors):
    """`errors[group, learner]` false edges in each of two replicates. NaN is a failure."""
    groups = [
        made_up(
            **{
                name: {"fp": [n, n], "source": f"s{i}"}
                for name, n in zip("abcde", row, strict=False)
            }
        )
        for i, row in enumerate(errors)
    ]
    runs = pd.concat(groups, ignore_index=True)
    runs = runs.assign(status=np.where(runs["fp"].isna(), "error", "ok"), method="k2", score=None)
    return Results(None, {}, runs, pd.DataFrame({"stream": pd.factorize(runs["source"])[0]}))


def test_ranks_and_tests_are_those_of_the_literature():
    errors = np.random.default_rng(0).integers(4, size=(14, 4)) + np.array([2, 0, 1, 1])
    table = report.mean_ranks(study(errors), metric="shd")
    expected = pd.Series(stats.rankdata(errors, axis=1).mean(axis=0), [*"abcd"]).sort_values()
    assert table["learner"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(table["mean_rank"], expected)
    assert table.attrs["p_value"] == pytest.approx(stats.friedmanchisquare(*errors.T).pvalue)
    # Demšar (2006) has this for 4 classifiers on 14 data sets.
    assert table.attrs["critical_difference"] == pytest.approx(1.25, abs=0.005)


def test_one_large_group_does_not_outvote_the_others():
    results = study([[1, 2], [1, 2], [1, 2], [900, 2]])
    assert report.ranking(results, metric="shd")["learner"].tolist() == ["b", "a"]
    assert report.mean_ranks(results, metric="shd")["mean_rank"].tolist() == [1.25, 1.75]


def test_four_wins_in_a_row_ties_and_one_group_prove_nothing():
    for errors, p_value in (([[1, 2]] * 4, 1 / 8), ([[1, 1, 1]] * 9, 1), ([[1, 2]], np.nan)):
        found = report.mean_ranks(study(errors), metric="shd").attrs
        assert found["p_value"] == pytest.approx(p_value, nan_ok=True)
        assert "the learners differ" not in found["note"]


def test_what_is_left_out_is_said():
    table = report.mean_ranks(study([[2, 3, np.nan], [2, 3, 1]]), metric="shd")
    np.testing.assert_array_equal(table["mean_rank"], [1, 2, np.nan])
    assert "Not ranked" in table.attrs["note"]
    table = report.mean_ranks(study([[0, 3], [2, 3], [2, 3]]), metric="undirected_precision")
    assert "over 2 of the 3 groups" in table.attrs["note"]
    table = report.mean_ranks(study([[np.nan, np.nan]] * 2), metric="shd")
    assert table["mean_rank"].isna().all()


@pytest.mark.parametrize(
    ("name", "ours"),
    [("recall", "_sensitivity"), ("TPR", "_sensitivity"), ("fdr", "1 minus directed_precision")],
)
def test_a_metric_of_another_name_is_pointed_to(name, ours):
    with pytest.raises(ValueError, match=f"in bnlab that is .*{ours}"):
        report.mean_ranks(study([[1, 2]]), metric=name)


@pytest.mark.parametrize(
    ("n_groups", "bars"),
    [(1, [[1, 4]]), (2, [[1, 4]]), (3, [[1, 3], [2, 4]]), (6, [[1, 2], [2, 3], [3, 4]]), (24, [])],
)
def test_the_diagram_joins_the_learners_within_the_critical_difference(n_groups, bars):
    """For four learners that is 2.569 times the root of 20 / 6n: 2.71, 1.91 and 0.96."""
    ax = plot.ranks(study([[4, 3, 2, 1]] * n_groups), metric="shd")
    assert [list(line.get_xdata()) for line in ax.lines[4:]] == bars
    assert ax.get_yticklabels()[0].get_text() == "d (1.00)"


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "is_joined"),
    [(5, 0, 0, True), (6, 0, 0, False), (6, 0, 20, False), (8, 2, 0, True), (9, 1, 0, False)],
)
def test_the_diagram_parts_two_learners_just_where_the_sign_test_does(
    wins, losses, ties, is_joined
):
    """Nemenyi's test would part five wins in a row (p = 1/16), and join six among twenty ties."""
    assert is_joined == (stats.binomtest(wins, wins + losses).pvalue >= 0.05)
    results = study([[1, 2]] * wins + [[2, 1]] * losses + [[1, 1]] * ties)
    assert len(plot.ranks(results, metric="shd").lines[2:]) == is_joined
    note = report.mean_ranks(results, metric="shd").attrs["note"]
    assert ("no clear difference" in note) == is_joined
