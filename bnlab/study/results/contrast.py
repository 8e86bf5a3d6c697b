"""The paired difference between two learners of a study."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.comparison.intervals import Index, Units, difference, make_units
from bnlab.comparison.metrics import Metric
from bnlab.core.names import unknown
from bnlab.study.results.summary import GROUP, By, cells, counted, require_metric


def contrast(
    runs: pd.DataFrame, streams: Index, a: str, b: str, metric: str, by: By
) -> pd.DataFrame:
    """`a` minus `b` in each cell of `by`, on the data sets where both succeeded."""
    ratio = require_metric(runs, metric)
    for name in (a, b):
        if not isinstance(name, str) or not (runs["learner"] == name).any():
            raise unknown("learner", name, runs["learner"].unique())
    by = GROUP if by is None else by
    cell, labels = cells(runs, by, GROUP)
    for column in labels:
        if column.startswith(("learner", "method", "score", "status", "message", "seconds")):
            raise ValueError(f"a contrast goes by columns of the data sets, not by {column!r}")
    value, low, high, n_pairs = pairing(runs, streams, ratio, cell, len(labels))(a, b, 0.95)
    return labels.assign(
        n_pairs=n_pairs, difference=value, difference_low=low, difference_high=high
    )


def pairing(
    runs: pd.DataFrame, streams: Index, metric: Metric, cell: Index, n_cells: int
) -> Callable[[str, str, float], tuple[Any, ...]]:
    """A function of two learners and a level: their difference, its ends, and the pairs' number."""
    usable = (runs["status"] == "ok") & runs[[*metric.top.keys() & {*runs}]].notna().all(axis=1)
    data_set = runs.groupby([*GROUP, "replicate", cell], sort=False).ngroup().to_numpy()
    places = runs.groupby(runs["learner"].where(usable)).indices
    counts, replicates = runs[counted(runs)], runs["replicate"].to_numpy()

    @functools.lru_cache(maxsize=128)  # without failures, a learner has the same runs in every pair
    def units(rows: bytes) -> Units:
        at = np.frombuffer(rows, dtype=np.intp)
        return make_units(counts.take(at), cell[at], streams[at], replicates[at], n_cells)

    def compare(a: str, b: str, level: float) -> tuple[Any, ...]:
        first, second = (places.get(name, np.arange(0)) for name in (a, b))
        _, i, j = np.intersect1d(data_set[first], data_set[second], return_indices=True)
        found = difference(units(first[i].tobytes()), units(second[j].tobytes()), metric, level)
        return *found, np.bincount(cell[first[i]], minlength=n_cells)

    return compare
