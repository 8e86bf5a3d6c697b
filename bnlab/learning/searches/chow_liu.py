"""The tree of greatest mutual information (Chow and Liu, 1968), by pgmpy."""

import math
import warnings

import numpy as np
import pandas as pd

from bnlab.core.progress import Progress
from bnlab.graph import Graph
from bnlab.learning.scores.encoded import Encoded, encode
from bnlab.learning.scores.seam import information


def chow_liu(data: pd.DataFrame | Encoded, *, seed: int) -> Graph:
    """A tree on the columns that vary, directed away from the first of them."""
    data = encode(data)
    names, varying = data.names, np.flatnonzero(data.does_vary()).tolist()
    if len(varying) < 2:
        return Graph(names)
    between = information(data)
    progress = Progress("chow_liu", "pairs", math.comb(len(varying), 2))

    def weight(first: pd.Series, second: pd.Series) -> float:
        progress.advance()
        return between(int(first.name), int(second.name)) + 1  # pgmpy takes zero for no edge

    # pgmpy warns that the search moves in its version 1.3.
    with progress, warnings.catch_warnings(action="ignore", category=FutureWarning):
        from pgmpy.estimators import TreeSearch

        search = TreeSearch(pd.DataFrame(0, [0, 1], varying), root_node=varying[0], n_jobs=1)
        tree = search.estimate(edge_weights_fn=weight, show_progress=False)
    return Graph(names, [(names[a], names[b]) for a, b in tree.edges()])
