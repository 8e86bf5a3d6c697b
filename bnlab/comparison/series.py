"""Bringing a truth and an estimate to the same nodes, where either has past ones."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.core.names import require_same_names
from bnlab.core.series import lagged_names, lags_of, present_names, series_of
from bnlab.graph import Graph, from_ends, to_ends


class Aligned(NamedTuple):
    """Two graphs and any scores, with the same nodes in the same order."""

    truth: Graph
    estimate: Graph
    scores: Floats | None
    is_summary: bool


def align(truth: Graph, estimate: Graph, scores: Floats | None) -> Aligned:
    """Give both the lags of either or, if the truth has none, summarise the estimate.

    `scores` are in the order of the estimate's nodes. A pair of series has its highest.
    """
    series, own = present_names(truth.nodes), present_names(estimate.nodes)
    require_same_names(series, own, ("the truth", "the estimate"))
    table = None if scores is None else pd.DataFrame(scores)
    places = series_of(estimate.nodes)
    series_of(truth.nodes)  # which refuses the past of a series that is not there
    if is_summary := lags_of(estimate.nodes).any() and not lags_of(truth.nodes).any():
        nodes, estimate = series, estimate.summary()
        if table is not None:
            table = table.groupby(places).max().T.groupby(places).max().T
    else:
        nodes = lagged_names(series, int(lags_of([*truth.nodes, *estimate.nodes]).max()))
    if table is not None:
        order = _places(estimate, nodes)
        scores = table.reindex(index=order, columns=order).to_numpy()
    return Aligned(on_nodes(truth, nodes), on_nodes(estimate, nodes), scores, bool(is_summary))


def _places(graph: Graph, nodes: Sequence[Hashable]) -> list[int]:
    """Where a graph has each of some nodes, or -1."""
    position = {node: i for i, node in enumerate(graph.nodes)}
    return [position.get(node, -1) for node in nodes]


def on_nodes(graph: Graph, nodes: Sequence[Hashable]) -> Graph:
    """A graph's edges among some nodes, of which it may lack some."""
    order = _places(graph, nodes)
    return from_ends(nodes, np.pad(to_ends(graph), (0, 1))[np.ix_(order, order)])
