"""Contrasts, rankings and shares of variance, and the coverage of every kind of interval."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_results, made_up
from scipy import stats

import bnlab
from bnlab import report
from bnlab.comparison.measure import COUNTS, EXTRAS
from bnlab.comparison.metrics import AREAS, METRICS
from bnlab.study.summary import contrast, summarise


def difference(runs, metric, by=()):
    return contrast(runs, np.zeros(len(runs), dtype=int), "a", "b", metric, list(by))


def test_a_contrast_of_means_is_the_paired_t_interval():
    a, b = [-9.1, -7.2, -8.4, -6.6], [-9.3, -7.3, -8.9, -6.5]
    runs = made_up(a={"test_log_likelihood": a}, b={"test_log_likelihood": b})
    found = difference(runs, "test_log_likelihood").iloc[0]
    expected = stats.ttest_rel(a, b).confidence_interval()
    np.testing.assert_allclose(found[["difference_low", "difference_high"]], expected)


def test_a_contrast_uses_only_the_data_sets_where_both_succeeded():
    runs = made_up(a={"fp": [5, 7, 90]}, b={"fp": [1, 2, np.nan], "status": ["ok", "ok", "error"]})
    assert difference(runs, "shd").loc[0, ["n_pairs", "difference"]].tolist() == [2, 4.5]


def test_a_studys_contrast_is_the_difference_of_its_summaries(study):
    results = bnlab.run_study(study, workers=1)
    a, b = "k2(score=bayes)", "k2(score=mdl)"
    f1 = results.summary().set_index("learner")["undirected_f1"]
    found = results.contrast(a, b, metric="undirected_f1")
    np.testing.assert_allclose(found["difference"], f1[a].to_numpy() - f1[b].to_numpy())
    assert found["n_cases"].tolist() == [10, 40, 10, 40]
    same = results.contrast(a, a, metric="shd", by=[]).iloc[0]
    assert same["difference_low"] < same["difference"] == 0 < same["difference_high"]
    for arguments, message in [
        ({"b": "k2(score=mld)"}, r"did you mean 'k2\(score=mdl"),
        ({"metric": "test_accuracy"}, "see n_test"),
        ({"by": "score"}, "columns of the data sets"),
    ]:
        with pytest.raises(ValueError, match=message):
            results.contrast(**{"a": a, "b": b, "metric": "shd"} | arguments)


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.05, 0.1])
def test_a_contrast_covers_a_rare_difference(rate):
    extra = np.random.default_rng(0).poisson(rate, 100_000)
    study = np.arange(len(extra)) // 100
    runs = made_up(a={"fp": extra, "study": study}, b={"fp": 0, "study": study})
    found = difference(runs, "shd", ["study"])
    assert ((found["difference_low"] <= rate) & (rate <= found["difference_high"])).mean() > 0.91


@pytest.mark.parametrize("metric", ["test_accuracy", "test_log_likelihood"])
def test_a_contrast_covers_a_rare_difference_in_prediction(metric):
    rng, n = np.random.default_rng(0), 30_000
    base, extra = rng.uniform(0.4, 0.7, n), (rng.random(n) < 0.05) * rng.uniform(0, 0.2, n)
    study = np.arange(n) // 30
    runs = made_up(a={metric: base + extra, "study": study}, b={metric: base, "study": study})
    found = difference(runs, metric, ["study"])
    assert ((found["difference_low"] <= 0.005) & (found["difference_high"] >= 0.005)).mean() > 0.93


@pytest.mark.slow
def test_every_metrics_intervals_cover_on_real_runs():
    study = {
        "replicates": 300,
        "n_cases": 40,
        "n_test": 20,
        "extra_metrics": list(EXTRAS),
        "sources": [{"kind": "random", "n_variables": 9, "hidden": 0.2}],
        "learners": [
            {"method": "k2", "label": "a"},
            {"method": "tabu", "score": "k2", "label": "b"},
        ],
    }
    results = bnlab.run_study(study, workers=1)
    # These 300 data sets are the population, from which 1,000 studies of 30 are drawn.
    drawn = np.random.default_rng(0).integers(300, size=30_000)
    rows = results.runs.take((2 * drawn[:, None] + [0, 1]).ravel()).reset_index(drop=True)
    rows = rows.assign(replicate=rows.index // 2, study=rows.index // 60)
    streams = np.zeros(len(rows), dtype=int)
    pooled = summarise(rows, streams, ["learner", "study"]).query("learner == 'b'")
    true = results.summary("learner").set_index("learner")
    coverage = {}
    # PAGs lack the first two. Times and areas have tests of their own.
    for metric in METRICS.keys() - {
        "parent_aid",
        "ancestor_aid",
        "sid_best",
        "sid_worst",
        "seconds",
        *AREAS,
    }:
        value, gap = true.at["b", metric], true.at["a", metric] - true.at["b", metric]
        paired = difference(rows, metric, ["study"])
        for table, name, target in ((pooled, metric, value), (paired, "difference", gap)):
            covers = (table[f"{name}_low"] <= target) & (target <= table[f"{name}_high"])
            coverage[metric, name] = covers.mean()
    assert min(coverage.values()) > 0.92, coverage
    assert np.median(list(coverage.values())) == pytest.approx(0.95, abs=0.01)


def test_shares_of_variance_are_those_of_a_planted_design():
    grid = {"score": [0, 4], "method": [0, 2], "n_cases": [10, 12], "n_variables": [5]}
    runs = pd.MultiIndex.from_product(grid.values(), names=grid).to_frame(index=False)
    interaction = (runs["score"] - 2) * (runs["method"] - 1)
    runs = runs.assign(**dict.fromkeys(COUNTS, 0), status="ok", source="s", replicate=0)
    runs["learner"] = runs["score"] + runs["method"]
    runs["fp"] = runs["learner"] + runs["n_cases"] + interaction
    shares = report.variance_shares(as_results(runs), metric="shd")
    expected = {"Score": 0.4, "Search": 0.1, "Cases": 0.1, "Variables": np.nan, "The rest": 0.4}
    assert shares.to_dict() == pytest.approx(expected, nan_ok=True)


def test_a_difference_stays_within_what_is_possible():
    runs = made_up(a={"fp": [5, 40], "tn": [40, 5]}, b={"fp": [30, 0], "tn": [15, 45]})
    found = difference(runs, "shd").iloc[0]
    assert (found["difference_low"], found["difference_high"]) == (-45, 45)
