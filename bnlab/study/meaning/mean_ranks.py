"""Mean ranks over a study's groups, with the tests of Demšar (2006)."""

import math

import numpy as np
import pandas as pd

from bnlab.comparison.metrics import LOWER_IS_BETTER
from bnlab.study.results import Results, checked, streams_of
from bnlab.study.summary import GROUP, sampling_note, standings, summarise

LEVEL = 0.05


def mean_ranks(results: Results, *, metric: str) -> pd.DataFrame:
    """Rank the learners within each group, and average the ranks, so that all groups count alike.

    Learners are compared on the data sets where all have a value, as in `ranking`. A group in which
    the metric is undefined for one of them is left out. Learners that tie share their ranks.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.

    Returns
    -------
    DataFrame
        `learner` and `mean_rank`, best first. A learner that is not ranked comes last, with NaN.
        `attrs` has `n_groups`; the `p_value` of Friedman's test that all learners are alike, or of
        the sign test if there are two; Nemenyi's `critical_difference` between two mean ranks, at
        the 5% level; and a `note` that says all this in words. One group gives no test.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": [6, 8, 10]}
    >>> study = {"replicates": 5, "n_cases": [200, 500], "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["naive_bayes", "tabu"]}, workers=1)
    >>> bnlab.report.mean_ranks(results, metric="shd")
           learner  mean_rank
    0         tabu        1.0
    1  naive_bayes        2.0
    """
    runs = checked(results).runs
    found = standings(runs, streams_of(results), metric, [metric])
    names = found.table["learner"]
    by_group = summarise(found.runs, found.streams, [*GROUP, "learner"], [metric])
    values = by_group.pivot(index=GROUP, columns="learner", values=metric)
    values = values.reindex(columns=names[: found.n_ranked]).dropna()
    # Equal ratios may differ in their last bits.
    ranks = values.round(12).rank(axis=1, ascending=metric in LOWER_IS_BETTER)
    table = pd.DataFrame({"learner": names, "mean_rank": names.map(ranks.mean()).astype(float)})
    table = table.sort_values("mean_rank", kind="stable", ignore_index=True)

    n, n_all = len(ranks) if found.n_ranked else 0, runs.groupby(GROUP).ngroups
    p_value, critical = _tests(ranks.to_numpy())
    said = [f"Ranks are averaged over {n:,} of the {n_all:,} groups." if n < n_all else ""]
    said += [_verdict(ranks.shape[1], n, p_value, critical), found.note, sampling_note(runs)]
    table.attrs = {"n_groups": n, "p_value": p_value, "critical_difference": critical}
    table.attrs["note"] = " ".join(filter(None, said))
    return table


def _tests(ranks: np.ndarray) -> tuple[float, float]:
    """The p-value, with allowance for ties, and the critical difference, of `[group, learner]`."""
    from scipy import stats

    n, k = ranks.shape
    if n < 2 or k < 2:
        return math.nan, math.nan
    critical = float(stats.studentized_range.isf(LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / 12 / n))
    centred = ranks - (k + 1) / 2
    if not centred.any():
        return 1.0, critical
    if k == 2:  # where chi-squared would take four wins in a row for proof
        wins, untied = (centred[:, 0] < 0).sum(), (centred[:, 0] != 0).sum()
        return float(stats.binomtest(wins, untied).pvalue), critical
    statistic = (k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(stats.chi2.sf(statistic, k - 1)), critical


def _verdict(n_learners: int, n_groups: int, p_value: float, critical: float) -> str:
    if math.isnan(p_value):
        return "There is no test, which needs two learners and two groups."
    test = "the sign test" if n_learners == 2 else "Friedman's test"
    found = f"Over {n_groups:,} groups, {test} finds"
    if p_value < LEVEL:
        found += f" that the learners differ (p = {p_value:.2g})."
        if n_learners > 2:
            found += (
                f" Two of them differ if their mean ranks are over {critical:.2f} apart "
                "(Nemenyi's test, 5% level)."
            )
    else:
        found += f" no clear difference between the learners (p = {p_value:.2g})."
    return f"{found} Each group is taken for an independent problem, even if two share a source."
