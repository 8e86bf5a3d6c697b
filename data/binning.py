"""The learner that bins, for the study `continuous`. Copy it with continuous.yaml."""

import pandas as pd

import bnlab


def binned(data: pd.DataFrame, *, seed: int, bins: int = 3) -> bnlab.Graph:
    """Cut each column of floats into bins of equal counts, and run `boss` with BDeu and no cap."""
    cut = data.copy()
    for name in data.select_dtypes("floating"):
        codes = pd.qcut(data[name], bins, labels=False, duplicates="drop")
        cut[name] = pd.Categorical(codes.fillna(0))  # a constant falls in no bin
    return bnlab.learn(cut, "boss", seed=seed, score="bdeu", restarts=0)
