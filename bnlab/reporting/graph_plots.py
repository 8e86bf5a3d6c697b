"""Drawing a graph, and an estimate against its truth."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from bnlab.comparison.compare import compare
from bnlab.graph import Graph, Matrix, as_graph, to_matrix
from bnlab.limits import DRAWN_NODES, require_within
from bnlab.reporting import theme
from bnlab.reporting.layout import layout


class Pen(NamedTuple):
    """How one kind of edge is drawn. Width and dashes differ too, for readers without colour."""

    colour: str
    dashes: Any
    width: float


_PLAIN = Pen("#444444", "-", 1.2)
_PENS = {
    "right": Pen(theme.GREEN, "-", 2.2),
    "flipped": Pen(theme.BLUE, (0, (4, 1.2)), 2.0),
    "unoriented": Pen(theme.PINK, (0, (5, 1, 1, 1)), 2.0),
    "false": Pen(theme.RED, "-", 0.8),
    "missed": Pen(theme.GREY, (0, (1, 1.6)), 1.5),
}


def graph(graph: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a graph. An undirected edge has no arrowhead."""
    graph = as_graph(graph)
    return _draw(graph, [(to_matrix(graph), _PLAIN)], ax)


def comparison(truth: Any, estimate: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the estimate's edges as right, flipped or false, and the truth's that it missed.

    The nodes are where `plot.graph(truth)` puts them, so the two can stand side by side.
    """
    truth, estimate = as_graph(truth), as_graph(estimate)
    counts = compare(truth, estimate)
    true, learned = to_matrix(truth), to_matrix(estimate, truth.nodes)
    arcs, adjacent = learned & ~learned.T, true | true.T
    kinds = {
        "right": (arcs & true, counts.tp),
        "flipped": (arcs & true.T, counts.flip),
        "unoriented": (learned & learned.T & adjacent, counts.unoriented),
        "false": (learned & ~adjacent, counts.fp),
        "missed": (true & ~(learned | learned.T), counts.fn),
    }
    ax = _draw(truth, [(kinds[kind][0], _PENS[kind]) for kind in reversed(kinds)], ax)
    handles = [
        Line2D(
            [], [], color=pen.colour, ls=pen.dashes, lw=pen.width, label=f"{kinds[kind][1]} {kind}"
        )
        for kind, pen in _PENS.items()
        if kinds[kind][1] or kind != "unoriented"
    ]
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=4 if len(handles) == 4 else 3,
        frameon=False,
        fontsize=9,
        columnspacing=0.9,
        handletextpad=0.4,
    )
    return ax


def _draw(placed_by: Graph, layers: list[tuple[Matrix, Pen]], ax: Axes | None) -> Axes:
    n = len(placed_by.nodes)
    require_within(n, DRAWN_NODES, "nodes in a drawing")
    side = min(12, max(4.5, math.sqrt(n)))
    ax = theme.axes_for(ax, (side, side))
    place = layout(to_matrix(placed_by))
    scale = min(1.0, max(0.5, (16 / max(n, 1)) ** 0.3))
    box = {
        "boxstyle": "round,pad=0.25,rounding_size=0.6",
        "fc": "white",
        "ec": "#666666",
        "lw": 0.8,
    }
    labels = [
        ax.text(x, y, theme.literal(node), ha="center", va="center", size=10 * scale, bbox=box)
        for node, (x, y) in zip(placed_by.nodes, place, strict=True)
    ]
    for matrix, pen in layers:
        for a, b in np.argwhere(matrix):
            if matrix[b, a] and a > b:
                continue
            arrow = FancyArrowPatch(
                tuple(place[a]),
                tuple(place[b]),
                arrowstyle="-" if matrix[b, a] else "-|>",
                patchA=labels[a].get_bbox_patch(),
                patchB=labels[b].get_bbox_patch(),
                mutation_scale=13 * scale,
                color=pen.colour,
                linestyle=pen.dashes,
                linewidth=pen.width * scale,
                zorder=4,  # after the labels, whose boxes get their size as they are drawn
            )
            arrow.set_in_layout(False)
            ax.add_artist(arrow)
    ax.set(xlim=(-1.15, 1.15), ylim=(-1.1, 1.1), aspect="equal")
    ax.set_axis_off()
    return ax
