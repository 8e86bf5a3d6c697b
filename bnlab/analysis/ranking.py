"""Which differences between learners are real."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.comparison.metrics import LOWER_IS_BETTER, METRICS
from bnlab.core import limits
from bnlab.core.arrays import Ints
from bnlab.study.results import Results, checked, streams_of
from bnlab.study.summary import Standings, pairing, sampling_note, standings


def ranking(results: Results, *, metric: str = "undirected_f1") -> pd.DataFrame:
    """Rank a study's learners, and show which differences are real.

    Learners are compared on the data sets where all have a value. One that lacks a value on over a
    tenth of them is left out of that, and comes last with no rank and no metrics. Past 100 learners
    none is ranked.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.

    Returns
    -------
    DataFrame
        The summary by learner on those `n_data_sets`, best first. `rank` is the span that a learner
        may hold, as in `1 to 3`, with the ends `best_rank` and `worst_rank`. They hold for all
        learners at once, with 95% confidence: a learner is placed below only those that beat it in
        a paired test, with Bonferroni's correction. `attrs["note"]` says what was left out.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8}
    >>> study = {"replicates": 10, "n_cases": 500, "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["naive_bayes", "tabu"]}, workers=1)
    >>> bnlab.report.ranking(results)[["rank", "learner", "n_data_sets"]]
      rank      learner  n_data_sets
    0    1         tabu           10
    1    2  naive_bayes           10
    """
    found = standings(checked(results).runs, streams_of(results), metric)
    table, names = found.table, found.table["learner"]
    n = found.n_ranked if found.n_ranked <= limits.RANKED else 0
    beats, wins = judge(results, found, metric), np.zeros((n, n), dtype=int)
    for a in range(n - 1):
        wins[a, a + 1 :] = beats(names[a], names[a + 1 : n])
    won = wins - wins.T > 0
    best, worst = 1 + won.sum(axis=0), n - won.sum(axis=1)
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in zip(best, worst, strict=True)]
    table.insert(0, "rank", spans + [""] * (len(table) - n))
    table = table.assign(best_rank=pd.Series(best), worst_rank=pd.Series(worst))
    note = " ".join(filter(None, [found.note, sampling_note(results.runs)]))
    table.attrs = {"note": note} if note else {}
    return table


def judge(results: Results, found: Standings, metric: str) -> Callable[[str, Any], Ints]:
    """Tests of one ranked learner against others: 1 if better, -1 if worse, 0 if unsure."""
    runs, streams = results.runs[found.is_used], streams_of(results)[found.is_used]
    compare = pairing(runs, streams, METRICS[metric], np.zeros(len(runs), np.intp), 1)
    level = 1 - 0.05 / max(math.comb(found.n_ranked, 2), 1)

    def beats(name: str, rivals: Any) -> Ints:
        _, low, high, _ = compare(name, rivals, level)
        sign = (low > 0).astype(int) - (high < 0)
        return -sign if metric in LOWER_IS_BETTER else sign

    return beats
