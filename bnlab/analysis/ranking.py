"""Which differences between learners are real."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from bnlab.comparison.metrics import LOWER_IS_BETTER, METRICS
from bnlab.core import limits
from bnlab.study.results import Results, streams_of
from bnlab.study.results.contrast import pairing
from bnlab.study.results.summary import best_first, require_metric


def ranking(results: Results, *, metric: str = "undirected_f1") -> pd.DataFrame:
    """The summary by learner, best first, with the `rank` that each may hold, as in `1 to 3`.

    `best_rank` and `worst_rank` are its ends. They hold for all learners at once, with 95%
    confidence: a learner is placed below only those that beat it in a paired test, with
    Bonferroni's correction for the number of pairs. A learner with no value comes last, unranked,
    and past 100 learners none is ranked.
    """
    require_metric(results.runs, metric)
    table = best_first(results.summary("learner"), metric)
    names, n = table["learner"], table[metric].count()
    n = n if n <= limits.RANKED else 0
    beats, wins = judge(results, metric, n), np.zeros((n, n), dtype=int)
    for a, b in itertools.combinations(range(n), 2):
        wins[a, b] = beats(names[a], names[b])
    won = wins - wins.T > 0
    best, worst = 1 + won.sum(axis=0), n - won.sum(axis=1)
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in zip(best, worst, strict=True)]
    table.insert(0, "rank", spans + [""] * (len(table) - n))
    return table.assign(best_rank=pd.Series(best), worst_rank=pd.Series(worst))


def judge(results: Results, metric: str, n_learners: int) -> Callable[[str, str], int]:
    """A test of two among so many learners: 1 if the first is better, -1 if worse, 0 if unsure."""
    runs = results.runs
    compare = pairing(runs, streams_of(results), METRICS[metric], np.zeros(len(runs), np.intp), 1)
    level = 1 - 0.05 / max(math.comb(n_learners, 2), 1)

    def beats(a: str, b: str) -> int:
        _, (low,), (high,), _ = compare(a, b, level)
        sign = int(low > 0) - int(high < 0)
        return -sign if metric in LOWER_IS_BETTER else sign

    return beats
