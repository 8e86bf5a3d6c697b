"""Drawing a graph, and an estimate against its truth."""

import functools
import math
import textwrap
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Text
from scipy.spatial.distance import cdist

from bnlab.core.arrays import Floats, Matrix
from bnlab.core.limits import DRAWN_NODES, require_within
from bnlab.drawing import theme
from bnlab.drawing.layout import keep_apart, layout

Nodes = Sequence[Hashable]


class Pen(NamedTuple):
    """How one kind of edge is drawn. Width and dashes differ too, for readers without colour."""

    colour: str
    dashes: Any
    width: float


# An arc that only passes a node shows faintly through its label.
_BOX = {"boxstyle": "round,pad=0.25,rounding_size=0.6", "fc": "#FFFFFFDD", "ec": "#666", "lw": 0.8}
_PLAIN = Pen("#444444", "-", 1.2)
_SURE, _UNSURE = _PLAIN._replace(width=1.8), _PLAIN._replace(dashes=(0, (4, 2)))
_PENS = {
    "right": Pen(theme.GREEN, "-", 2.2),
    "flipped": Pen(theme.BLUE, (0, (4, 1.2)), 2.0),
    "unoriented": Pen(theme.PINK, (0, (5, 1, 1, 1)), 2.0),
    "false": Pen(theme.RED, "-", 0.8),
    "missed": Pen(theme.GREY, (0, (1, 1.6)), 1.5),
}


def draw_graph(
    nodes: Nodes, matrix: Matrix, chances: Floats | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a graph. With `chances`, each edge shows its `[parent, child]`."""
    if chances is None:
        return _draw(nodes, matrix, [(matrix, _PLAIN)], ax)
    sure = chances >= 0.9
    ax = _draw(nodes, matrix, [(matrix & sure, _SURE), (matrix & ~sure, _UNSURE)], ax)
    _write_on_edges(ax, matrix, chances)
    return ax


def _write_on_edges(ax: Axes, matrix: Matrix, chances: np.ndarray) -> None:
    """Put each number where its edge is furthest from the labels that are already there."""
    nodes = ax.texts[-len(matrix) :]
    taken = [np.array(label.get_position()) for label in nodes]
    style: dict[str, Any] = {"ha": "center", "va": "center", "color": theme.BLUE}
    style |= {"size": 0.8 * float(nodes[0].get_fontsize()), "bbox": _BOX | {"lw": 0}}
    for a, b in np.argwhere(matrix & ~np.tril(matrix.T)):
        spots = taken[a] + np.array([[0.5], [0.4], [0.6], [0.3], [0.7]]) * (taken[b] - taken[a])
        room = cdist(spots / [1.8, 1], np.divide(taken, [1.8, 1])).min(axis=1)
        x, y = spots[np.minimum(room, 0.12).argmax()]
        taken.append(np.array([x, y]))
        ax.text(x, y, f"{chances[a, b]:.2f}" if chances[a, b] < 0.995 else ">0.99", **style)


def draw_comparison(nodes: Nodes, true: Matrix, learned: Matrix, ax: Axes | None = None) -> Axes:
    """Draw an estimate's edges, and those that it missed, on the layout of its truth."""
    arcs, adjacent = learned & ~learned.T, true | true.T
    kinds = {
        "right": arcs & true,
        "flipped": arcs & true.T,
        "unoriented": learned & learned.T & adjacent,
        "false": learned & ~adjacent,
        "missed": true & ~(learned | learned.T),
    }
    ax = _draw(nodes, true, [(kinds[kind], _PENS[kind]) for kind in reversed(kinds)], ax)
    counts = {kind: np.triu(edges | edges.T).sum() for kind, edges in kinds.items()}
    handles = [
        Line2D(
            [], [], color=pen.colour, ls=pen.dashes, lw=pen.width, label=f"{counts[kind]} {kind}"
        )
        for kind, pen in _PENS.items()
        if counts[kind] or kind != "unoriented"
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


def side(nodes: Nodes) -> float:
    """The width in inches at which a graph is legible."""
    wordy = 1.2 if any(len(str(node)) > 6 for node in nodes) else 1
    return min(12, wordy * max(4.5, math.sqrt(len(nodes))))


def _draw(
    nodes: Nodes, placed_by: Matrix, layers: list[tuple[Matrix, Pen]], ax: Axes | None
) -> Axes:
    """Draw each matrix with its pen, on the layout of `placed_by`."""
    n = len(nodes)
    require_within(n, DRAWN_NODES, "nodes in a drawing")
    ax = theme.axes_for(ax, (side(nodes), side(nodes)))
    scale = min(1.0, max(0.5, (16 / max(n, 1)) ** 0.3))
    names = [_wrapped(str(node)) for node in nodes]
    unit = 10 * scale / 72 * 2.4 / side(nodes)  # the font's size, in the layout's units
    sizes = [(0.65 * max(map(len, name)) + 1.5, 1.2 * len(name) + 1) for name in names]
    boxes = unit * np.reshape(sizes, (n, 2))
    place = keep_apart(layout(placed_by), boxes)
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": 10 * scale, "bbox": _BOX}
    labels = [
        ax.text(x, y, theme.literal("\n".join(name)), **style)
        for name, (x, y) in zip(names, place, strict=True)
    ]
    for matrix, pen in layers:
        for a, b in np.argwhere(matrix):
            if matrix[b, a] and a > b:
                continue
            line: Any = functools.partial(_between, labels[a], labels[b])
            arrow = FancyArrowPatch(
                tuple(place[a]),
                tuple(place[b]),
                arrowstyle="-" if matrix[b, a] else "-|>",
                connectionstyle=line,
                mutation_scale=13 * scale,
                color=pen.colour,
                linestyle=pen.dashes,
                linewidth=pen.width * scale,
            )
            arrow.set_in_layout(False)
            ax.add_artist(arrow)
    width, height = (abs(place) + boxes / 2).max(axis=0, initial=1.1)
    ax.set(xlim=(-width, width), ylim=(-height, height), aspect="equal")
    ax.set_axis_off()
    return ax


def _wrapped(name: str) -> list[str]:
    """The lines of a label. A very long name loses its middle, since names often share a start."""
    name = name if len(name) <= 48 else f"{name[:23]}…{name[-23:]}"
    return textwrap.wrap(name, 16) or [name]


def _between(first: Text, second: Text, start: Any, end: Any, shrinkA: float, **_: Any) -> Path:
    """The line between two labels' boxes, in pixels. matplotlib's own clipping takes far longer."""
    step, cuts = np.subtract(end, start), []
    for label in (first, second):
        reach = np.divide(label.get_window_extent().size, 2) + 1.7 * shrinkA  # which is two points
        cuts.append(1 / max((abs(step) / reach).max(), 2.1))
    return Path([start + cuts[0] * step, end - cuts[1] * step], [Path.MOVETO, Path.LINETO])
