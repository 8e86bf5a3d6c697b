"""Which differences between learners are real, and what accounts for them."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from bnlab import limits
from bnlab.comparison.metrics import LOWER_IS_BETTER, METRICS
from bnlab.study.contrast import pairing
from bnlab.study.results import Results, streams_of
from bnlab.study.summary import require_metric

_FACTORS = {"score": "Score", "method": "Search", "n_cases": "Cases", "n_variables": "Variables"}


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


def best_first(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The rows of a summary, in the order of a metric."""
    return table.sort_values(
        metric, ascending=metric in LOWER_IS_BETTER, kind="stable", ignore_index=True
    )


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


def variance_shares(results: Results, *, metric: str = "undirected_f1") -> pd.Series:
    """The share of a metric's variance that is due to the score, search, cases and variables.

    The variance is among the points of each group and learner that has a score. A share is the
    factor's main effect; where gaps unbalance the design, it is averaged over all orders of the
    factors (Lindeman, Merenda and Gold, 1980). The rest is interactions, other options and noise.
    """
    require_metric(results.runs, metric)
    points = results.summary().dropna(subset=[metric, "score"])
    values = (points[metric] - points[metric].mean()).to_numpy()
    columns = {name: pd.get_dummies(points[name], dtype=float) for name in _FACTORS}

    def explained(factors: frozenset[str]) -> float:
        design = np.column_stack([np.ones(len(values)), *(columns[one] for one in sorted(factors))])
        fitted = design @ np.linalg.lstsq(design, values)[0]
        return fitted @ fitted / (values @ values)

    shares = pd.Series(0.0 if points[metric].nunique() > 1 else np.nan, list(_FACTORS), name=metric)
    if shares.notna().all():
        subsets = (itertools.combinations(_FACTORS, k) for k in range(len(_FACTORS) + 1))
        fits = {some: explained(some) for some in map(frozenset, itertools.chain(*subsets))}
        for order in itertools.permutations(_FACTORS):
            gains = np.diff([fits[frozenset(order[:k])] for k in range(len(order) + 1)])
            shares[list(order)] += np.maximum(gains, 0) / math.factorial(len(order))
    shares["The rest"] = np.maximum(1 - shares.sum(skipna=False), 0)
    return shares.rename(_FACTORS)
