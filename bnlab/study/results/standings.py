"""Learners in order, judged on the same data sets.

A learner that fails on the hard data sets would otherwise be judged on the easy ones, and win.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.comparison.intervals import Index
from bnlab.comparison.metrics import LOWER_IS_BETTER
from bnlab.study.results.summary import GROUP, has_value, require_metric, summarise

_MANY = 0.1  # the share of the data sets past which a learner has left too many to be ranked


class Standings(NamedTuple):
    """`table` is the summary by learner. Its first `n_ranked` rows are in order of merit."""

    table: pd.DataFrame
    n_ranked: int
    is_used: np.ndarray  # [run]
    note: str  # on what was left out, if anything


def standings(runs: pd.DataFrame, streams: Index, metric: str) -> Standings:
    """Compare the learners on the data sets where all of them have a value of `metric`."""
    valued = has_value(runs, require_metric(runs, metric))
    learner, names = pd.factorize(runs["learner"])
    data_set = runs.groupby([*GROUP, "replicate"], sort=False).ngroup().to_numpy()
    has = np.zeros((len(names), data_set.max(initial=-1) + 1), dtype=bool)
    has[learner[valued], data_set[valued]] = True
    possible, n_valued = has.any(axis=0), has.sum(axis=1)  # a failed source is no learner's fault
    left_many = n_valued < (1 - _MANY) * possible.sum()

    # Those that are not ranked must not confine the others to the easy data sets either.
    is_compared = (n_valued > 0) & (~left_many | left_many.all())
    shared = possible & has[is_compared].all(axis=0)
    is_used = is_compared[learner] & shared[data_set]

    # Runs that are not used enter no metric, like failed ones, but only real failures are told.
    table = summarise(runs.assign(status=np.where(is_used, "ok", "")), streams, "learner")
    table["n_failed"] = np.bincount(learner[runs["status"] != "ok"], minlength=len(names))
    table["n_data_sets"] = is_compared * shared.sum()
    is_ranked = table[metric].notna() & ~left_many
    merit = table[metric] * (1 if metric in LOWER_IS_BETTER else -1)
    table = table.take(np.lexsort([merit, ~is_ranked])).reset_index(drop=True)

    unranked = [f"{names[i]} ({n_valued[i]:,})" for i in np.flatnonzero(left_many)]
    return Standings(table, int(is_ranked.sum()), is_used, _note(shared, unranked))


def _note(shared: np.ndarray, unranked: list[str]) -> str:
    said = []
    if unranked:
        more = f" and {len(unranked) - 5} more" if len(unranked) > 5 else ""
        said.append(
            f"Not ranked, for having a value on too few of the {len(shared):,} data sets: "
            f"{', '.join(unranked[:5])}{more}."
        )
    if shared.any() and (unranked or not shared.all()):
        said.append(
            f"Learners are compared on the {shared.sum():,} of {len(shared):,} data sets where all "
            "those compared have a value."
        )
    return " ".join(said)
