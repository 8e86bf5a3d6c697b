"""Is the graph that predicts best also the one nearest the truth?"""

import pandas as pd

from bnlab.analysis.questions.wording import Answer, listed, require
from bnlab.analysis.ranking import ranking
from bnlab.comparison.metrics import METRICS, weigh
from bnlab.study.results import Results
from bnlab.study.summary import GROUP

_F1, _DATA_SET = "undirected_f1", [*GROUP, "replicate"]
_TESTS = {"test_log_likelihood": "log-likelihood", "test_accuracy": "accuracy"}
_ROUNDING = 1e-9  # equivalent graphs can predict equally well, but for this


def answer(results: Results) -> Answer:
    """The question is put to each data set, and then to each group."""
    require("test_accuracy" in results.runs, "a study with n_test")
    runs = results.runs.query("status == 'ok'")
    choices = choices_of(runs)
    groups = pd.concat(
        (_winners(results, *group) for group in runs[GROUP].drop_duplicates().to_numpy()),
        ignore_index=True,
    )
    findings = [_cost(choices, name) for name in _TESTS.values()]
    findings.append(
        f"In {(groups['Best explainer'] != groups['Best predictor']).sum()} of {len(groups)} "
        "groups, the learner with the best mean log-likelihood is not the one with the best F1. "
        f"In {groups['beaten'].sum()} its F1 is clearly beaten, by a paired test that allows for "
        "the number of tests."
    )
    return findings + _naive_bayes(results), {"choices": choices, "groups": groups}


def choices_of(runs: pd.DataFrame) -> pd.DataFrame:
    """For each data set and way of choosing a graph, the F1 `lost` and whether any is.

    Graphs that tie count in equal part, so choosing `by` lot is a tie of them all.
    """
    f1 = weigh(runs, METRICS[_F1].top) / weigh(runs, METRICS[_F1].bottom)
    runs = runs.assign(f1=f1).dropna(subset="f1")
    require(len(runs), "a source with edges")
    data_sets = runs.groupby(_DATA_SET)
    lost = data_sets["f1"].transform("max") - runs["f1"]
    runs = runs.assign(lost=lost, differs=lost > 0)
    chosen = {
        name: runs[runs[test] >= data_sets[test].transform("max") - _ROUNDING]
        for test, name in _TESTS.items()
    }
    means = {
        name: rows.groupby(_DATA_SET)[["lost", "differs"]].mean()
        for name, rows in (chosen | {"lot": runs}).items()
    }
    return pd.concat(means, names=["by"]).reset_index()


def _cost(choices: pd.DataFrame, test: str) -> str:
    own, blind = (choices[choices["by"] == way] for way in (test, "lot"))
    shares = own.groupby("n_cases")["differs"].mean()
    return (
        f"The graph with the best held-out {test} is not the best explainer on "
        f"{own['differs'].mean():.0%} of the {len(own):,} data sets. That is "
        f"{listed(f'{share:.0%} at {n_cases:,}' for n_cases, share in shares.items())} cases. "
        f"Choosing it costs {own['lost'].mean():.3f} of F1 on average, where choosing by lot costs "
        f"{blind['lost'].mean():.3f}."
    )


def _winners(results: Results, source: str, n_cases: int) -> pd.DataFrame:
    group = results.query(f"source == {source!r} and n_cases == {n_cases}")
    explainers = ranking(group).set_index("learner")
    explainer = explainers.index[0]
    predictor = ranking(group, metric="test_log_likelihood").at[0, "learner"]
    return group.contrast(explainer, predictor, metric=_F1).assign(
        **{"Best explainer": explainer, "Best predictor": predictor},
        beaten=explainers.at[predictor, "best_rank"] > 1,
    )


def _naive_bayes(results: Results) -> list[str]:
    table = ranking(results).set_index("learner")
    if "naive_bayes" not in table.index[1:]:
        return []
    naive, best = table.loc["naive_bayes"], table.iloc[0]
    others = results.runs.query("status == 'ok' and learner != 'naive_bayes'")
    lost = choices_of(others).groupby("by")["lost"].mean()
    return [
        f"Naive Bayes predicts with an accuracy of {naive['test_accuracy']:.2f} and explains with "
        f"an F1 of {naive[_F1]:.2f}. The learner with the highest F1, {best.name}, has "
        f"{best['test_accuracy']:.2f} and {best[_F1]:.2f}. Without naive Bayes, choosing by lot "
        f"costs {lost['lot']:.3f}, by accuracy {lost['accuracy']:.3f} and by log-likelihood "
        f"{lost['log-likelihood']:.3f}."
    ]
