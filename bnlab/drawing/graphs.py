"""Drawing a graph, an estimate against its truth, and advice."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL, Ends, Floats, Matrix, ends_of, matrix_of
from bnlab.core.limits import DRAWN_NODES, require_within
from bnlab.core.series import counted_pairs, lags_of, split_name
from bnlab.drawing import theme
from bnlab.drawing.artists import PAD, Arc, Label, MarksInLegend, Pen
from bnlab.drawing.layout import Edge, lagged_layout, layout, numbered_layout, pairs
from bnlab.drawing.theme import with_fallbacks

Nodes = Sequence[Hashable]

_SIZE = 10  # of a name, in points
_LINE = 14  # characters, past which a name takes another line if it has a break between words
_NARROWEST = 3.8  # inches, which a legend needs
_LARGEST = 16  # inches, either way
_PLAIN = Pen("#444444", "-", 1.0)
_SURE, _UNSURE = _PLAIN._replace(width=1.5), _PLAIN._replace(dashes=(0, (4, 2)))
_PENS = {
    "false": Pen(theme.RED, "-", 0.7),
    "missed": Pen(theme.GREY, (0, (1, 1.6)), 1.3),
    "unoriented": Pen(theme.PINK, (0, (5, 1, 1, 1)), 1.7),
    **dict.fromkeys(["flipped", "with other marks"], Pen(theme.BLUE, (0, (4, 1.2)), 1.7)),
    "right": Pen(theme.GREEN, "-", 1.9),
}
_MEANINGS = {
    (TAIL, HEAD): "a cause",
    (HEAD, HEAD): "a hidden cause of both",
    (CIRCLE, HEAD): "either of those",
    (CIRCLE, CIRCLE): "any kind of edge",
}


class Drawing:
    """Each of `strokes` is a matrix and its pen. The nodes' places depend on `placed_by` alone.

    With `texts`, each edge shows its `[parent, child]`. `key` has the legend's pens by label.
    With `marks`, each edge has those edge marks at its ends, and the legend says what they mean.
    With `two_way`, opposite arcs are drawn apart. Past nodes stand in a column for each lag.
    """

    def __init__(
        self,
        nodes: Nodes,
        placed_by: Matrix,
        strokes: list[tuple[Matrix, Pen]],
        texts: NDArray[np.str_] | None = None,
        key: dict[str, Pen] | None = None,
        marks: Ends | None = None,
        two_way: bool = False,
    ) -> None:
        require_within(len(nodes), DRAWN_NODES, "nodes in a drawing")
        self._strokes, self._texts, self._key = strokes, texts, key or {}
        self._marks = marks
        self._names = [_wrapped(str(node)) for node in nodes]
        font = FontProperties(family=with_fallbacks(mpl.rcParams["font.family"]), size=_SIZE)
        boxes = np.reshape([_box(name, font) for name in self._names], (-1, 2))
        drawn = np.any([matrix for matrix, _ in strokes], axis=0)
        if (lags := lags_of(nodes)).any():
            series = pd.factorize(np.array([split_name(node)[0] for node in nodes]))[0]
            self._layout, placed_by = lagged_layout(series, lags, drawn, boxes), drawn
        elif texts is None:
            self._layout = layout(placed_by, drawn, boxes)
        else:
            self._layout = numbered_layout(drawn, boxes, two_way=two_way)
        # Edges that had no say in the layout need room between the nodes, most of all in height.
        crowding = (drawn & ~(placed_by | placed_by.T)).sum() / max(len(nodes), 1)
        self._stretch = 1 + np.array([0.1, 0.3]) * min(crowding, 3)

    @property
    def inches(self) -> tuple[float, float]:
        """The size of the axes on which names have their full size, within reason."""
        size = self._stretch * self._layout.frame.size / 72
        width, height = size * min(1, _LARGEST / size.max())
        return max(width, _NARROWEST), height

    @property
    def below(self) -> float:
        """The inches that the legend needs under the axes."""
        if self._marks is not None:
            return 0.8 if self._key else 0.5
        return 0.5 if self._key else 0

    def draw(self, ax: Axes | None = None) -> Axes:
        """Draw on `ax`, or on a new figure."""
        width, height = self.inches
        size = width + 0.1, max(height, 0.5) + max(self.below - 0.05, 0.1)
        with theme.plotting(ax, size) as ax:
            self._draw(ax)
        return ax

    def _draw(self, ax: Axes) -> None:
        labels = [
            Label(place, theme.literal(name), _SIZE)
            for name, place in zip(self._names, self._layout.places, strict=True)
        ]
        arcs = [
            Arc(self._layout.route(a, b), (labels[a], labels[b]), pen, self._ends(matrix, a, b))
            for matrix, pen in self._strokes
            for a, b in _edges(matrix)
        ]
        for artist in [*labels, *arcs, *self._numbers()]:
            ax.add_artist(artist)
        if self.below:
            _legend(ax, self._key, self._marks is not None)
        # A narrow graph is stretched towards the least width, but only so far.
        (left, bottom), (right, top) = self._layout.frame.get_points()
        spare = max(_NARROWEST * 72 / 1.5 - (right - left), 0) / 2
        ax.set(xlim=(left - spare, right + spare), ylim=(bottom, top), aspect="auto")
        ax.set_axis_off()

    def _ends(self, matrix: Matrix, a: int, b: int) -> tuple[int, int]:
        if self._marks is None:
            return TAIL, TAIL if matrix[b, a] else HEAD
        return int(self._marks[b, a]), int(self._marks[a, b])

    def _numbers(self) -> list[Label]:
        if self._texts is None:
            return []
        spots, labels = self._layout.spots, []
        box = {"boxstyle": "round,pad=0.1", "fc": "white", "lw": 0}
        for a, b in (edge for matrix, _ in self._strokes for edge in _edges(matrix)):
            spot = spots[(a, b) if (a, b) in spots else (b, a)]
            labels.append(Label(spot, self._texts[a, b], 0.8 * _SIZE, bbox=box))
        return labels


def graph_drawing(
    nodes: Nodes, matrix: Matrix, probabilities: Floats | None = None, marks: Ends | None = None
) -> Drawing:
    """A graph. Each edge shows any `probabilities[parent, child]`, and is dashed below 0.9.

    Without those, the edges are those of any `marks`, and `matrix` only places the nodes.
    """
    if probabilities is None:
        edges = matrix if marks is None else matrix_of(marks)
        return Drawing(nodes, matrix, [(edges, _PLAIN)], marks=marks)
    sure = probabilities >= 0.9
    sure = np.where(matrix & np.tril(matrix.T), sure.T, sure)  # an undirected edge has one number
    texts = np.where(probabilities >= 0.995, ">0.99", np.char.mod("%.2f", probabilities))
    return Drawing(
        nodes, matrix, [(matrix & sure, _SURE), (matrix & ~sure, _UNSURE)], texts, marks=marks
    )


def summary_drawing(nodes: Nodes, lags: NDArray[np.str_]) -> Drawing:
    """Some series, with `lags[parent, child]` on each arc."""
    arcs = lags != ""
    strokes = [(np.triu(arcs), _PLAIN), (np.tril(arcs), _PLAIN)]
    return Drawing(nodes, arcs, strokes, lags, two_way=True)


def comparison_drawing(
    nodes: Nodes, true: Matrix, learned: Matrix, pags: tuple[Ends, Ends] | None
) -> Drawing:
    """An estimate's edges, and those that it missed, on the layout of its truth.

    With `pags`, those of the truth and of the estimate are set against each other instead.
    """
    wanted, found = (
        ends * counted_pairs(nodes) for ends in pags or (ends_of(true), ends_of(learned))
    )
    marks = np.where(found == NONE, wanted, found)
    same = (wanted == found) & (wanted == found).T
    differ = (wanted != NONE) & (found != NONE) & ~same
    is_loose = (found == TAIL) & (found == TAIL).T
    kinds = {"right": same}
    if pags:
        kinds["with other marks"] = differ
    else:
        kinds["flipped"] = differ & ~is_loose
    if not pags and (differ & is_loose).any():
        kinds["unoriented"] = differ & is_loose
    kinds |= {"false": wanted == NONE, "missed": found == NONE}
    edges = {kind: matrix_of(marks) & cells for kind, cells in kinds.items()}
    key = {f"{len(_edges(edges[kind]))} {kind}": _PENS[kind] for kind in kinds}
    # False edges can be many, so they lie lowest.
    strokes = [(edges[kind], pen) for kind, pen in _PENS.items() if kind in kinds]
    placed_by = true if pags else true & counted_pairs(nodes)
    return Drawing(nodes, placed_by, strokes, key=key, marks=marks if pags else None)


def _edges(matrix: Matrix) -> list[Edge]:
    """Each arc, and each undirected edge once."""
    return pairs(matrix & ~np.tril(matrix.T))


def _legend(ax: Axes, key: dict[str, Pen], has_marks: bool) -> None:
    lines = [
        Line2D([], [], color=pen.colour, ls=pen.dashes, lw=pen.width, label=label)
        for label, pen in key.items()
    ]
    meanings: dict[Any, Any] = {
        Line2D([], [], label=words): MarksInLegend(_PLAIN, marks)
        for marks, words in _MEANINGS.items()
        if has_marks
    }
    most, length = (2, 2.2) if has_marks else (4 if len(key) == 4 else 3, 1.6)
    theme.legend_under(ax, [*lines, *meanings], most, handler_map=meanings, handlelength=length)


def _wrapped(name: str) -> str:
    """A name in lines, which end only at a space or after an underscore.

    A very long name loses its middle, since names often share a start.
    """
    name = name if len(name) <= 48 else f"{name[:23]}…{name[-23:]}"
    lines = [""]
    for word in re.split(r"(?<=[ _])(?=[^ _])", re.sub(r"\s", " ", name)):
        if len(lines[-1]) > 3 and len(word) > 3 and len(lines[-1] + word.rstrip()) > _LINE:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def _box(name: str, font: FontProperties) -> tuple[float, float]:
    """The room for a label. Text fitted to a screen's pixels can be wider than it measures."""
    lines = name.split("\n")
    width = max(text_to_path.get_text_width_height_descent(one, font, False)[0] for one in lines)
    return 1.06 * width + 2 * PAD * _SIZE + 2, (1.25 * len(lines) + 2 * PAD) * _SIZE


_SIGNS = {
    1: ("+", "positive", theme.BLUE),
    -1: ("\N{MINUS SIGN}", "negative", theme.RED),
    0: ("", "no clear sign", "#555555"),
}
_FAINT, _STATED = (0, (3, 2)), "\N{DAGGER}"


def signed_drawing(nodes: Nodes, edges: pd.DataFrame) -> Drawing:
    """`edges` is as `Advice.edges`. The legend has only what the drawing shows."""
    places, shape = {node: i for i, node in enumerate(nodes)}, (len(nodes),) * 2
    strokes, texts = [], np.full(shape, "", dtype="U8")
    for edge in edges.iloc[::-1].to_dict("records"):  # so that the surest lie on top
        a, b = places[edge["parent"]], places[edge["child"]]
        sign, _, colour = _SIGNS[edge["sign"]]
        matrix = np.zeros(shape, dtype=bool)
        matrix[a, b], matrix[b, a] = True, not edge["directed"]
        strokes.append(
            (matrix, Pen(colour, "-" if edge["firm"] else _FAINT, 0.7 + 2.3 * edge["strength"]))
        )
        stated = _STATED if edge["directed_by"] == "knowledge" else ""
        texts[a, b] = texts[b, a] = f"{sign}{edge['strength']:.2f}{stated}"
    key = {
        words: Pen(colour, "-", 2)
        for sign, (_, words, colour) in _SIGNS.items()
        if edges["sign"].eq(sign).any()
    }
    if not edges["firm"].all():
        key["faint"] = Pen(theme.INK, _FAINT, 1)
    if edges["directed_by"].eq("knowledge").any():
        key[f"{_STATED} follows from what you stated"] = Pen(theme.INK, "none", 0)
    strokes = strokes or [(np.zeros(shape, dtype=bool), Pen(theme.INK, "-", 1))]
    return Drawing(nodes, np.any([matrix for matrix, _ in strokes], axis=0), strokes, texts, key)


def checked_drawing(nodes: Nodes, matrix: Matrix, rejected: Matrix, marks: Ends | None) -> Drawing:
    """A graph, with a line between each pair whose independence a table has `rejected`."""
    pen = Pen(theme.RED, _FAINT, 1.3)
    key = {"your graph": _SURE, "a rejected independence": pen}
    if marks is not None:
        marks = np.where(rejected, TAIL, marks)
    return Drawing(nodes, matrix, [(rejected, pen), (matrix, _SURE)], key=key, marks=marks)
