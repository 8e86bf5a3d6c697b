"""Figures of a graph, and of an estimate against its truth."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bnlab.advice.result import Advice
from bnlab.comparison.compare import compare, graphs_of, pags_of
from bnlab.core.names import require_same_names
from bnlab.drawing.graphs import comparison_drawing, graph_drawing, pag_comparison_drawing
from bnlab.drawing.signed import signed_drawing
from bnlab.graph import marks_of, to_matrix
from bnlab.graph.conversions import as_graph


def graph(graph: Any, *, probabilities: pd.DataFrame | None = None, ax: Axes | None = None) -> Axes:
    """Draw a graph in layers, from causes down to effects, with its arcs routed round the nodes.

    Parameters
    ----------
    graph : Graph or Advice
        Or anything else that `bnlab.compare` takes as a graph, of up to 300 nodes. An undirected
        edge has no arrowhead, and a marked edge has its circles and heads. Advice is drawn with
        the sign and strength of each edge, and its faint edges dashed.
    probabilities : pandas.DataFrame, optional
        Labelled with the nodes both ways. Each edge shows its `[parent, child]`, and is dashed
        where that is under 0.9.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The graph fills the axes, and its names shrink if they must. The default is
        a new figure of the size that the graph needs.

    Returns
    -------
    matplotlib.axes.Axes
        Its `texts` are the nodes' labels, in the order of the nodes, and then any probabilities.

    Examples
    --------
    >>> import bnlab
    >>> ax = bnlab.plot.graph(bnlab.Graph(["wet", "rain"], [("rain", "wet")]))
    >>> wet, rain = ax.texts
    >>> bool(rain.get_position()[1] > wet.get_position()[1])
    True
    >>> rain.get_bbox_patch().set_facecolor("lightblue")
    """
    if isinstance(graph, Advice):
        if probabilities is None:
            return signed_drawing(graph.graph.nodes, graph.edges).draw(ax)
        graph = graph.graph
    graph, values = as_graph(graph), None
    if probabilities is not None:
        for names in (probabilities.index, probabilities.columns):
            require_same_names(graph.nodes, list(names), ("the graph", "the probabilities"))
        values = probabilities.loc[list(graph.nodes), list(graph.nodes)].to_numpy()
    return graph_drawing(graph.nodes, to_matrix(graph), values, marks_of(graph)).draw(ax)


def comparison(truth: Any, estimate: Any, *, hidden: Any = (), ax: Axes | None = None) -> Axes:
    """Draw the estimate's edges as right, flipped or false, and the truth's that it missed.

    The nodes are where `plot.graph(truth)` puts them, so the two can stand side by side. An
    estimate with edge marks is drawn as a PAG against the truth's, as `class_shd` counts it.

    Parameters
    ----------
    truth, estimate : Graph
        Or anything else that `bnlab.compare` takes, of up to 300 nodes.
    hidden : iterable of names, optional
        The truth's nodes that the learner did not see. As in `bnlab.compare`, the truth is then
        that among the visible variables.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure of the size that the graph needs.

    Returns
    -------
    matplotlib.axes.Axes
        Its `texts` are the nodes' labels, and its legend counts each kind of edge.

    Examples
    --------
    >>> import bnlab
    >>> truth = bnlab.Graph("abc", [("a", "b"), ("b", "c")])
    >>> estimate = bnlab.Graph("abc", [("a", "b"), ("a", "c")])
    >>> ax = bnlab.plot.comparison(truth, estimate)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['1 right', '0 flipped', '1 false', '1 missed']
    """
    found = compare(truth, estimate, hidden=hidden)
    truth, estimate = graphs_of(found)
    true, learned = to_matrix(truth), to_matrix(estimate, truth.nodes)
    if pags := pags_of(found):
        return pag_comparison_drawing(truth.nodes, true, pags).draw(ax)
    return comparison_drawing(truth.nodes, true, learned).draw(ax)
