import numpy as np
import pandas as pd
import pytest
from helpers import as_results, made_up
from scipy import stats

from bnlab import report


def a_minus_b(shd):
    return pd.DataFrame({"difference": [shd["a"] - shd["b"]]})


def test_a_bootstrap_of_paired_means_gives_students_interval():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 500, 60) + rng.poisson(30, (2, 60))
    results = as_results(made_up(b={"fp": b}, a={"fp": a}))
    found = report.bootstrap(results, a_minus_b, metric="shd", by="learner").iloc[0]
    low, high = stats.ttest_rel(a, b).confidence_interval()
    assert found["difference"] == pytest.approx(np.mean(a - b))
    assert found.tolist()[1:] == pytest.approx([low, high], abs=0.05 * (high - low))


def test_few_replicates_give_no_interval_and_a_failed_run_counts_in_nothing():
    failed = {"fp": [2, 2, 2, 2, 99], "status": ["ok"] * 4 + ["error"]}
    results = as_results(made_up(a={"fp": [1, 2, 3, 4, 5]}, b=failed))
    table = report.bootstrap(results, a_minus_b, metric="shd", by="learner")
    assert report.with_intervals(table).tolist() == ["+1.00"]
    assert report.verdicts(table, above="a", below="b", unclear="?").tolist() == ["?"]


def test_words_follow_the_interval():
    rows = [[2, 1, np.inf], [-2, -3, -1], [1, 0, 2], [np.nan] * 3]
    table = pd.DataFrame(rows, columns=["x", "x_low", "x_high"])
    assert "".join(report.verdicts(table, "x", above="+", below="-", unclear="?")) == "+-??"
    texts = report.with_intervals(table, "x", spec=".0f")
    assert texts.tolist() == ["2 (1 to ∞)", "-2 (-3 to -1)", "1 (0 to 2)", "undefined"]


def test_bad_input_is_refused_with_the_cause():
    results = as_results(made_up(a={"fp": [1, 2]}))
    with pytest.raises(ValueError, match="results of run_study or load_results, not DataFrame"):
        report.bootstrap(results.runs, a_minus_b, metric="shd", by="learner")
    with pytest.raises(ValueError, match="must return a DataFrame, not Series"):
        report.bootstrap(results, abs, metric="shd", by="learner")
    with pytest.raises(ValueError, match="needs a column in `by`"):
        report.bootstrap(results, a_minus_b, metric="shd", by=[])
    with pytest.raises(ValueError, match="'fp_low'"):
        report.with_intervals(results.runs, "fp")
