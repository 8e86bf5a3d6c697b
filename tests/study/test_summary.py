import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.comparison.measure import COUNTS
from bnlab.study.summary import summarise


def summary_of(by=(), **columns):
    """Summarise made-up runs. Each `stream` is a group."""
    runs = pd.DataFrame(
        {**dict.fromkeys(COUNTS, 0), "tn": 9999, "status": "ok", "stream": 0, **columns}
    )
    if "replicate" not in runs:
        runs["replicate"] = np.arange(len(runs))
    return summarise(runs, runs["stream"].to_numpy(), list(by))


def interval(summary, metric):
    return summary.loc[0, [f"{metric}_low", f"{metric}_high"]].to_numpy(dtype=float)


def test_counts_are_summed_before_they_are_divided():
    assert summary_of(tp=[1, 1], fp=[0, 8]).at[0, "undirected_precision"] == 2 / 10


def test_a_large_mean_shd_has_nearly_students_interval():
    errors = [1003, 1007, 1004, 1009, 1006]
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    np.testing.assert_allclose(interval(summary_of(fp=errors), "shd"), expected, atol=0.01)


def test_the_shd_interval_covers_a_rare_error():
    errors = np.random.default_rng(0).poisson(0.03, 200_000)
    summary = summary_of(["study"], study=np.arange(len(errors)) // 100, fp=errors)
    assert ((summary["shd_low"] <= 0.03) & (summary["shd_high"] >= 0.03)).mean() > 0.93


def test_one_edge_per_data_set_gives_wilsons_interval():
    hits = np.arange(2000) < 100
    summary = summary_of(tp=hits.astype(int), fp=(~hits).astype(int))
    expected = stats.binomtest(100, 2000).proportion_ci(method="wilson")
    np.testing.assert_allclose(interval(summary, "undirected_precision"), expected, atol=2e-5)


def test_learners_on_one_data_set_are_not_independent():
    tp, fp = [3, 1, 4, 1], [2, 7, 1, 8]
    once = summary_of(tp=tp, fp=fp)
    thrice = summary_of(tp=tp * 3, fp=fp * 3, replicate=[0, 1, 2, 3] * 3)
    np.testing.assert_allclose(*(interval(s, "undirected_precision") for s in (once, thrice)))


def test_differences_between_groups_do_not_widen_an_interval():
    summary = summary_of(fp=[1, 2, 3, 101, 102, 103], stream=[0, 0, 0, 1, 1, 1])
    margin = stats.t.ppf(0.975, 4) * np.sqrt(1 / 6)
    np.testing.assert_allclose(interval(summary, "shd"), [52 - margin, 52 + margin], atol=0.02)


def test_one_replicate_has_no_interval():
    assert summary_of(tp=[3], fp=[1], tn=[4]).filter(regex="_low|_high").isna().all(axis=None)


def test_a_count_of_zero_still_has_an_interval():
    summary = summary_of(tp=[3] * 50, tn=[7] * 50)
    for metric in ("false_positive_rate", "undirected_precision", "shd"):
        low, high = interval(summary, metric)
        assert 0.03 < high - low < 0.1
        assert low <= summary.at[0, metric] <= high


def test_failed_runs_count_in_no_metric():
    summary = summary_of(tp=[1, 1, np.nan], fn=[1, 1, np.nan], status=["ok", "ok", "error"])
    assert summary.loc[0, ["n_runs", "n_failed", "undirected_sensitivity", "shd"]].tolist() == [
        3,
        1,
        0.5,
        1,
    ]


def test_intervals_cover_the_truth_95_times_in_100_on_clustered_edges():
    rng = np.random.default_rng(0)
    studies, sets = 2000, 30
    n = studies * sets
    edges = rng.integers(5, 40, n)
    tp = rng.binomial(edges, rng.beta(2, 3, n))
    summary = summary_of(["study"], study=np.arange(n) // sets, tp=tp, fn=edges - tp)
    low, high = summary["undirected_sensitivity_low"], summary["undirected_sensitivity_high"]
    assert ((low <= 0.4) & (high >= 0.4)).mean() == pytest.approx(0.95, abs=0.015)


def test_the_default_summary_has_a_row_per_group_and_learner(study):
    results = bnlab.run_study(study, workers=1)
    summary = results.summary()
    sums = results.runs.groupby(["source", "n_cases", "learner"], sort=False)[COUNTS].sum()
    np.testing.assert_array_equal(summary[COUNTS], sums)
    assert {"n_variables", "score", "source_max_parents"} <= set(summary)
    assert results.summary([]).at[0, "n_runs"] == 48
    assert results.query("score == 'mdl'").summary("score")["n_runs"].tolist() == [24]
    assert results.query("score == 'none'").summary().empty
    with pytest.raises(ValueError, match="did you mean 'learner'"):
        results.summary("lerner")
    with pytest.raises(ValueError, match="not a condition"):
        results.query("fp")
    edited = results.runs
    edited.index = edited.index[::-1]
    pd.testing.assert_frame_equal(results.summary(), summary)


def test_an_interval_stays_within_what_is_possible():
    summary = summary_of(
        fp=[5, 40], tn=[40, 5], cpdag_shd=[5, 40], sid=[9, 80], test_log_likelihood=[-0.1, -9]
    )
    ends = ["shd_high", "cpdag_shd_high", "sid_high", "test_log_likelihood_high"]
    assert summary.loc[0, ends].tolist() == [45, 45, 90, 0]  # 10 variables have 45 pairs
