"""Figures of a graph, and of an estimate against its truth."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bnlab.comparison.compare import compare, graphs_of
from bnlab.core.names import require_same_names
from bnlab.drawing.graphs import draw_comparison, draw_graph
from bnlab.graph import to_matrix
from bnlab.graph.conversions import as_graph


def graph(graph: Any, *, probabilities: pd.DataFrame | None = None, ax: Axes | None = None) -> Axes:
    """Draw a graph. An undirected edge has no arrowhead.

    With `probabilities`, a frame labelled with the nodes, each edge shows its `[parent, child]`.
    """
    graph, chances = as_graph(graph), None
    if probabilities is not None:
        for names in (probabilities.index, probabilities.columns):
            require_same_names(graph.nodes, list(names), ("the graph", "the probabilities"))
        chances = probabilities.loc[list(graph.nodes), list(graph.nodes)].to_numpy()
    return draw_graph(graph.nodes, to_matrix(graph), chances, ax)


def comparison(truth: Any, estimate: Any, *, hidden: Any = (), ax: Axes | None = None) -> Axes:
    """Draw the estimate's edges as right, flipped or false, and the truth's that it missed.

    The nodes are where `plot.graph(truth)` puts them, so the two can stand side by side.
    With `hidden`, as in `compare`, the truth is that among the visible variables.
    """
    truth, estimate = graphs_of(compare(truth, estimate, hidden=hidden))
    return draw_comparison(truth.nodes, to_matrix(truth), to_matrix(estimate, truth.nodes), ax)
