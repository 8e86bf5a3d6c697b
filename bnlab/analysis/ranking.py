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
from bnlab.study.results.contrast import pairing
from bnlab.study.results.summary import best_first, require_metric


def ranking(results: Results, *, metric: str = "undirected_f1") -> pd.DataFrame:
    """The summary by learner, best first, with the `rank` that each may hold, as in `1 to 3`.

    `best_rank` and `worst_rank` are its ends. They hold for all learners at once, with 95%
    confidence: a learner is placed below only those that beat it in a paired test, with
    Bonferroni's correction for the number of pairs. A learner with no value comes last, unranked,
    and past 100 learners none is ranked.
    """
    require_metric(checked(results).runs, metric)
    table = best_first(results.summary("learner"), metric)
    names, n = table["learner"], table[metric].count()
    n = n if n <= limits.RANKED else 0
    beats, wins = judge(results, metric, n), np.zeros((n, n), dtype=int)
    for a in range(n - 1):
        wins[a, a + 1 :] = beats(names[a], names[a + 1 : n])
    won = wins - wins.T > 0
    best, worst = 1 + won.sum(axis=0), n - won.sum(axis=1)
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in zip(best, worst, strict=True)]
    table.insert(0, "rank", spans + [""] * (len(table) - n))
    return table.assign(best_rank=pd.Series(best), worst_rank=pd.Series(worst))


def judge(results: Results, metric: str, n_learners: int) -> Callable[[str, Any], Ints]:
    """Tests of a learner against rivals, among so many: 1 if better, -1 if worse, 0 if unsure."""
    runs = results.runs
    compare = pairing(runs, streams_of(results), METRICS[metric], np.zeros(len(runs), np.intp), 1)
    level = 1 - 0.05 / max(math.comb(n_learners, 2), 1)

    def beats(name: str, rivals: Any) -> Ints:
        _, low, high, _ = compare(name, rivals, level)
        sign = (low > 0).astype(int) - (high < 0)
        return -sign if metric in LOWER_IS_BETTER else sign

    return beats
