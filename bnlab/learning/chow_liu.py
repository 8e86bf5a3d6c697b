"""The tree of greatest mutual information (Chow and Liu, 1968), by pgmpy."""

import warnings

import numpy as np
import pandas as pd

from bnlab.graph import Graph
from bnlab.learning.counting import Encoded, encode
from bnlab.learning.scorer import make_scorer, score_family


def chow_liu(data: pd.DataFrame | Encoded, *, seed: int) -> Graph:
    """A tree on the columns that vary, directed away from the first of them."""
    data = encode(data)
    names, states = data.names, data.counter.n_states
    varying = np.flatnonzero(np.ptp(data.counter.codes, axis=1)).tolist()
    if len(varying) < 2:
        return Graph(names)
    scorer = make_scorer(data, "aic", 1.0)

    def weight(first: pd.Series, second: pd.Series) -> float:
        """N times the mutual information, plus one because pgmpy takes zero for no edge."""
        a, b = int(first.name), int(second.name)
        gain = score_family(scorer, a, np.array([b])) - score_family(scorer, a, np.arange(0))
        return gain + (states[a] - 1) * (states[b] - 1) + 1

    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it moves in pgmpy 1.3
        from pgmpy.estimators import TreeSearch

        search = TreeSearch(pd.DataFrame(0, [0, 1], varying), root_node=varying[0], n_jobs=1)
        tree = search.estimate(edge_weights_fn=weight, show_progress=False)
    return Graph(names, [(names[a], names[b]) for a, b in tree.edges()])
