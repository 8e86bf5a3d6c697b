"""The learner that bins, for the study `continuous`. Users' copies of its file name this module."""

import pandas as pd

from bnlab.graph import Graph
from bnlab.learning.methods import learn


def binned(data: pd.DataFrame, *, seed: int, bins: int = 3) -> Graph:
    """Cut each column of floats into bins of equal counts, and run `boss` with BDeu and no cap."""
    cut = data.copy()
    for name in data.select_dtypes("floating"):
        codes = pd.qcut(data[name], bins, labels=False, duplicates="drop")
        cut[name] = pd.Categorical(codes.fillna(0))  # a constant falls in no bin
    return learn(cut, "boss", seed=seed, score="bdeu", max_parents=None)
