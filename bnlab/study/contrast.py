"""The paired difference between two learners of a study."""

import numpy as np
import pandas as pd

from bnlab.comparison.intervals import Index, difference, make_units
from bnlab.options import unknown
from bnlab.study.summary import GROUP, By, cells, counted, require_metric


def contrast(
    runs: pd.DataFrame, streams: Index, a: str, b: str, metric: str, by: By, level: float = 0.95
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
    usable = (runs["status"] == "ok") & runs[[*ratio.top.keys() & {*runs}]].notna().all(axis=1)
    keys = runs[[*GROUP, "replicate"]].assign(at=np.arange(len(runs)), cell=cell)
    first, second = (keys[usable & (runs["learner"] == name)] for name in (a, b))
    pairs = first.merge(second, on=[*GROUP, "replicate", "cell"])
    at = pairs["at_x"].to_numpy()
    where = cell[at], streams[at], pairs["replicate"].to_numpy(), len(labels)
    counts = runs[counted(runs)]
    units = (make_units(counts.take(pairs[side]), *where) for side in ("at_x", "at_y"))
    value, low, high = difference(next(units), next(units), ratio, level)
    n_pairs = np.bincount(cell[at], minlength=len(labels))
    return labels.assign(
        n_pairs=n_pairs, difference=value, difference_low=low, difference_high=high
    )
