"""Choosing the prior, by what it makes of a table in which no column has to do with another.

`bayes` expects uneven probabilities. Where few rows spread evenly over many states, as quantile
bins make them, it explains the evenness with parents, and so finds edges in pure noise.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.learning.posterior.edges import MOST_EXACT, edge_probabilities

_LIKELY_PER_VARIABLE, _SURE = 0.35, 2  # edges above 0.5, and above 0.9, that noise may get


class Verdict(NamedTuple):
    """The score to use, a note on the check, and a clause if that score failed it."""

    score: str
    note: str
    failure: str | None


def choose_score(
    data: pd.DataFrame, scores: Sequence[str], max_parents: int, rng: np.random.Generator
) -> Verdict:
    """The first of `scores` that passes, or else the one that comes nearest."""
    tried = {}
    for score in scores:
        tried[score] = _in_noise(data, score, max_parents, rng)
        if tried[score][0] <= 1:
            break
    score = min(tried, key=tried.__getitem__)
    excess, n_edges = tried[score]
    found = (
        f"With each column shuffled, so that no edge is real, the method finds {n_edges:.1f} "
        "edges on average"
    )
    if excess > 1:
        failure = (
            f"the table has too few rows, since its shuffled columns give {n_edges:.1f} edges (use "
            "fewer bins, states or columns)"
        )
        return Verdict(score, f"{found}.", failure)
    if len(tried) > 1:
        found += (
            f". It uses the cautious score {score}, since the usual one found "
            f"{tried[scores[0]][1]:.1f}. So it may miss more real edges than it expects to"
        )
    return Verdict(score, f"{found}.", None)


def _in_noise(
    data: pd.DataFrame, score: str, max_parents: int, rng: np.random.Generator
) -> tuple[float, float]:
    """How far shuffled tables go towards the limits, as a ratio, and their edges above 0.5."""
    n, counts = data.shape[1], []
    seen = {
        name: column.dropna().array for name, column in data.items()
    }  # which stand in for missing ones
    for _ in range(5 if n <= MOST_EXACT else 2):
        shuffled = {
            name: one.take(rng.permutation(len(data)) % len(one)) for name, one in seen.items()
        }
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            arcs = edge_probabilities(
                pd.DataFrame(shuffled), score=score, max_parents=max_parents, seed=rng
            ).to_numpy()
        counts.append([(arcs + arcs.T > level).sum() / 2 for level in (0.5, 0.9)])
    likely, sure = np.mean(counts, axis=0)
    return max(likely / (_LIKELY_PER_VARIABLE * n), sure / _SURE), likely
