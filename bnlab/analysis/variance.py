"""What accounts for the differences between a study's points."""

import itertools
import math

import numpy as np
import pandas as pd

from bnlab.study.results import Results, checked
from bnlab.study.results.summary import require_metric

_FACTORS = {"score": "Score", "method": "Search", "n_cases": "Cases", "n_variables": "Variables"}


def variance_shares(results: Results, *, metric: str = "undirected_f1") -> pd.Series:
    """The share of a metric's variance that is due to the score, search, cases and variables.

    The variance is among the points of each group and learner that has a score. A share is the
    factor's main effect; where gaps unbalance the design, it is averaged over all orders of the
    factors (Lindeman, Merenda and Gold, 1980). The rest is interactions, other options and noise.
    """
    require_metric(checked(results).runs, metric)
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
