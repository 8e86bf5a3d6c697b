"""Figures of graphs, and of the data behind an edge."""

import textwrap
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator

from bnlab.advice.result import Advice
from bnlab.comparison.compare import compare, graphs_of, pags_of
from bnlab.core.names import require_names, require_same_names, unknown
from bnlab.drawing import theme
from bnlab.drawing.graphs import (
    checked_drawing,
    comparison_drawing,
    graph_drawing,
    signed_drawing,
    summary_drawing,
)
from bnlab.graph import arc_lags, mark_pairs, marks_of, to_matrix
from bnlab.graph.conversions import as_graph


def graph(graph: Any, *, probabilities: pd.DataFrame | None = None, ax: Axes | None = None) -> Axes:
    """Draw a graph in layers, from causes down to effects, with its arcs routed round the nodes.

    A long name breaks at a space or an underscore, and past 48 characters it loses its middle.
    Japanese, Chinese and Korean need a font on the machine, such as IPAex Gothic or Noto Sans CJK.
    In a graph of 100 nodes or more, some edges may run straight and pass behind nodes.

    Parameters
    ----------
    graph : Graph or Advice
        Or anything else that `bnlab.compare` takes as a graph, of up to 300 nodes. An undirected
        edge has no arrowhead, and a marked edge has its circles and heads. Advice is drawn with
        the sign and strength of each edge, and its faint edges dashed. Past nodes stand in a column
        for each lag, and a `summary()` has the lags on its arcs.
    probabilities : pandas.DataFrame, optional
        Labelled with the nodes both ways. Each edge shows its `[parent, child]`, and is dashed
        where that is under 0.9.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The graph fills the axes, and its names shrink if they must, unless you set
        their size. The default is a new figure, of up to 16 inches, on which names have 10 points.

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
    if probabilities is None and (lags := arc_lags(graph)) is not None:
        return summary_drawing(graph.nodes, lags).draw(ax)
    if probabilities is not None:
        for names in (probabilities.index, probabilities.columns):
            require_same_names(graph.nodes, list(names), ("the graph", "the probabilities"))
        values = probabilities.loc[list(graph.nodes), list(graph.nodes)].to_numpy()
    return graph_drawing(graph.nodes, to_matrix(graph), values, marks_of(graph)).draw(ax)


def checked(graph: Any, tests: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a graph, and join each pair whose independence the table rejects by a dashed line.

    Parameters
    ----------
    graph : Graph
        Or anything else that `bnlab.check` takes, of up to 300 nodes.
    tests : pandas.DataFrame
        What `bnlab.check` gave for that graph, or `advice.checked`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure of the size that the graph needs.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bnlab
    >>> data, truth = bnlab.simulate("network", 500, name="earthquake", seed=1)
    >>> len(bnlab.plot.checked(truth, bnlab.check(data, truth)).texts)
    5
    """
    graph = as_graph(graph)
    if not (isinstance(tests, pd.DataFrame) and {"a", "b", "rejected"} <= set(tests)):
        raise ValueError("tests must be the frame that bnlab.check returns")
    pairs = mark_pairs(graph.nodes, tests.loc[tests["rejected"], ["a", "b"]].to_numpy().tolist())
    return checked_drawing(graph.nodes, to_matrix(graph), pairs | pairs.T, marks_of(graph)).draw(ax)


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
        Where to draw. The default is a new figure of the size that the graph needs. To keep the
        legend on it, your figure gets constrained layout, unless you chose a layout or margins.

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
    return comparison_drawing(truth.nodes, true, learned, pags_of(found)).draw(ax)


_LARGEST_DOT = 250  # in square points
_MOST_POINTS, _MOST_TICKS = 1500, 10
_SKEWED = 3  # the skewness past which positive values get a logarithmic axis


def edge(advice: Advice, parent: Hashable, child: Hashable, *, ax: Axes | None = None) -> Axes:
    """Plot two columns of `advice.table` against each other, as they are.

    Nothing is held fixed, so the trend can differ from the edge's sign. Rows that miss either
    value are left out.

    Parameters
    ----------
    advice : Advice
        From `bnlab.advise`.
    parent, child : column
        Across, and up. Two continuous variables give points (at most 1,500, spread over the
        table), one gives boxes, and two discrete ones give the child's shares in each state of the
        parent.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bnlab
    >>> data, _ = bnlab.simulate("sem", 100, n_variables=2, seed=0)
    >>> bnlab.plot.edge(bnlab.advise(data, seed=0, workers=1), "X0", "X1").get_ylabel()
    'X1'
    """
    if not isinstance(advice, Advice):
        raise ValueError(f"advice must come from bnlab.advise, not be {type(advice).__name__}")
    require_names([parent, child], "column")
    for name in (parent, child):
        if name not in advice.table:
            raise unknown("column", name, map(str, advice.table))
    rows = advice.table[[parent, child]].dropna()
    with theme.plotting(ax, (3.2, 2.6)) as ax:
        _draw_columns(rows.iloc[:, 0], rows.iloc[:, 1], ax)
    return ax


def _draw_columns(x: pd.Series, y: pd.Series, ax: Axes) -> None:
    if _is_discrete(x) and _is_discrete(y):
        _shares(x, y, ax)
    elif _is_discrete(x) or _is_discrete(y):
        _boxes(x, y, ax)
    else:
        some = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
        alpha = np.clip(150 / len(some), 0.25, 0.8)
        points, counts = np.unique(np.column_stack([x, y])[some], axis=0, return_counts=True)
        areas = counts * min(7, _LARGEST_DOT / counts.max())  # or tied rows would hide each other
        across, up = points.T
        ax.scatter(across, up, areas.clip(min=3), theme.BLUE, alpha=alpha, lw=0, rasterized=True)
    for column, axis, set_scale in ((x, ax.xaxis, ax.set_xscale), (y, ax.yaxis, ax.set_yscale)):
        axis.set_label_text(_short(column.name, 30))
        if _is_discrete(column):
            _name_states(column, axis)
        elif column.min() > 0 and column.skew() > _SKEWED:
            set_scale("log")
        else:
            axis.set_major_locator(MaxNLocator(4))


def _is_discrete(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _boxes(x: pd.Series, y: pd.Series, ax: Axes) -> None:
    import seaborn as sns  # which is slow to import

    across, up = (one.cat.codes if _is_discrete(one) else one for one in (x, y))
    sns.boxplot(
        x=across.to_numpy(),
        y=up.to_numpy(),
        orient="x" if _is_discrete(x) else "y",
        native_scale=True,
        color=theme.SKY,
        fliersize=1.5,
        ax=ax,
    )


def _shares(x: pd.Series, y: pd.Series, ax: Axes) -> None:
    """Each column of cells adds up to 100%."""
    counts = np.zeros((len(y.cat.categories), len(x.cat.categories)))
    np.add.at(counts, (y.cat.codes, x.cat.codes), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
    ax.grid(False)
    if max(shares.shape) <= _MOST_TICKS / 2:
        for (up, across), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 else theme.INK
            ax.text(across, up, f"{share:.0%}", ha="center", va="center", size=8, color=colour)


def _name_states(column: pd.Series, axis: Axis) -> None:
    states = column.cat.categories
    step = -(-len(states) // _MOST_TICKS)
    labels = [_short(state, 18) for state in states[::step]]
    is_tight = isinstance(axis, XAxis) and max(map(len, labels)) * len(labels) > 30
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_tight else {}
    axis.set_ticks(range(0, len(states), step), labels, size=8, **slant)


def _short(text: object, width: int) -> str:
    return theme.literal(textwrap.fill(str(text), width, max_lines=2, placeholder="…"))
