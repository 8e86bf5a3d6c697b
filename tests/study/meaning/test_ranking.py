import numpy as np
import pytest
from helpers import as_results, made_up

from bnlab import report


def test_a_ranking_shows_ties_and_pairs_its_tests():
    rng = np.random.default_rng(0)
    shared = rng.integers(0, 500, 60)
    errors = {"worst": 30, "best": 0, "one": 10, "other": 10}
    runs = made_up(**{name: {"fp": shared + rng.poisson(k + 3, 60)} for name, k in errors.items()})
    table = report.ranking(as_results(runs), metric="shd").set_index("learner")
    assert table["rank"].to_dict() == {
        "best": "1",
        "one": "2 to 3",
        "other": "2 to 3",
        "worst": "4",
    }


def test_equal_learners_are_seldom_told_apart():
    rng, split = np.random.default_rng(0), 0
    for _ in range(12):  # with no correction, half of these would find a difference
        runs = made_up(**{name: {"fp": rng.poisson(20, 20)} for name in "abcdefg"})
        split += report.ranking(as_results(runs), metric="shd")["best_rank"].max() > 1
    assert split <= 2


def failing(n_failed, **own):
    """20 data sets, each harder than the one before. This learner fails on the last few."""
    status = ["ok"] * (20 - n_failed) + ["error"] * n_failed
    found = {"tp": np.arange(20, 0, -1), "fn": np.arange(20), "true_paths": 1}
    return found | {"status": status, "message": ""} | own


def test_failing_on_the_hard_data_sets_gains_nothing():
    results = as_results(made_up(quitter=failing(10), whole=failing(0)))
    table = report.ranking(results)
    assert table[["rank", "learner", "n_failed", "n_data_sets"]].to_numpy().tolist() == [
        ["1", "whole", 0, 20],
        ["", "quitter", 10, 0],
    ]
    np.testing.assert_equal(table["undirected_sensitivity"].tolist(), [210 / 400, np.nan])
    said = " ".join(report.findings(results))
    assert "too few of the 20 data sets: quitter (10)" in said
    assert "whole has undirected F1" in said
    assert "quitter has" not in said


def test_a_learner_that_left_many_is_never_first_though_it_is_better_on_the_rest():
    results = as_results(made_up(quitter=failing(3, fn=0), whole=failing(0)))
    assert report.ranking(results)["learner"].tolist() == ["whole", "quitter"]


def test_a_learner_that_left_a_few_is_ranked_on_what_all_finished():
    table = report.ranking(as_results(made_up(whole=failing(0), good=failing(2, fn=0))))
    assert table[["rank", "learner", "n_data_sets"]].to_numpy().tolist() == [
        ["1", "good", 18],
        ["2", "whole", 18],
    ]
    assert table.attrs["note"].startswith("Learners are compared on the 18 of 20 data sets")


@pytest.mark.parametrize("n_valued", [0, 2])
def test_a_learner_that_seldom_has_a_value_costs_the_others_no_data_set(n_valued):
    seldom = [0.0] * n_valued + [np.nan] * (9 - n_valued)
    runs = made_up(seldom={"sid": seldom}, a={"sid": np.arange(9)}, b={"sid": np.arange(9) + 9})
    table = report.ranking(as_results(runs), metric="sid")
    assert table[["rank", "learner", "n_data_sets"]].to_numpy().tolist() == [
        ["1", "a", 9],
        ["2", "b", 9],
        ["", "seldom", 0],
    ]
    assert f"seldom ({n_valued})" in table.attrs["note"]


def test_data_sets_on_which_all_fail_count_against_none():
    table = report.ranking(as_results(made_up(a=failing(10), b=failing(10, fn=0))))
    assert table["rank"].tolist() == ["1", "2"]


def test_with_no_success_there_is_no_rank():
    results = as_results(made_up(a=failing(20), b=failing(20)))
    assert report.ranking(results)["rank"].tolist() == ["", ""]


def test_a_learner_that_is_not_ranked_does_not_decide_who_wins():
    easy_only = failing(0, tp=np.repeat([20, 0], 10), fn=np.repeat([0, 40], 10))
    runs = made_up(easy_only=easy_only, whole=failing(0), quitter=failing(10))
    assert report.ranking(as_results(runs))["learner"].tolist() == ["whole", "easy_only", "quitter"]


def test_where_all_leave_many_they_are_shown_on_what_they_share_and_none_is_ranked():
    early = failing(0, status=["error"] * 5 + ["ok"] * 15)
    table = report.ranking(as_results(made_up(early=early, late=failing(5))))
    assert table[["rank", "n_data_sets"]].to_numpy().tolist() == [["", 10]] * 2


def test_a_lead_that_is_not_clear_says_so_in_its_first_sentence():
    runs = made_up(a={"tp": [9, 5, 7], "fn": [1, 5, 3]}, b={"tp": [5, 8, 7], "fn": [5, 2, 3]})
    answer = report.findings(as_results(runs.assign(true_paths=10)))[1].split(". ")[0]
    assert answer.startswith("a has the best undirected F1, 0.824 (")  # 42 / 51
    assert answer.endswith("but not clearly")


def test_findings_say_which_data_sets_go_with_which_figures():
    areas = dict.fromkeys(["auroc", "auprc", "chance_auprc"], 0.5)
    runs = made_up(whole=failing(0), one=failing(10, **areas), other=failing(10, **areas))
    *_, auroc, unranked, of_scores = report.findings(as_results(runs))
    assert "the best AUROC of the learners with edge scores" in auroc
    assert unranked.endswith("too few of the 20 data sets: one (10) and other (10).")
    assert of_scores.startswith("For edge scores: Learners are compared on the 10 of 20 data sets")
