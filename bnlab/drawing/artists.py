"""Labels and arcs that keep their places on axes of any size.

The axes' data are the layout's points. Text and lines shrink by as much as the axes squeeze those,
as measured at each drawing, since a figure can be resized or laid out after the call.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.bezier import BezierSegment, split_path_inout
from matplotlib.legend_handler import HandlerBase
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox, IdentityTransform

from bnlab.core.arrays import CIRCLE, HEAD, Floats
from bnlab.drawing.theme import INK

PAD, _ROUNDING = 0.3, 0.5  # of a label's box, in font sizes
_OUTLINE, _HEAD = 0.8, 10  # in points
_RING = 0.27  # the radius of a circle at the end of an edge, as a share of `_HEAD`
_BOX = {"boxstyle": f"round,pad={PAD},rounding_size={_ROUNDING}", "fc": "white", "ec": "#555555"}


class Pen(NamedTuple):
    """How one kind of edge is drawn. Width and dashes differ too, for readers without colour."""

    colour: str
    dashes: Any
    width: float


class Label(Text):
    """Centred text in a box. A size that a user gives it afterwards stays as it is."""

    def __init__(self, place: Floats, text: str, size: float, **style: Any) -> None:
        x, y = place
        style = {"bbox": _BOX | {"lw": _OUTLINE}, "color": INK} | style
        super().__init__(x, y, text, size=size, ha="center", va="center", **style)
        self._full_size = self._fitted_size = size
        self.set(clip_on=False, in_layout=False)

    def _fit(self) -> None:
        if self.get_fontsize() != self._fitted_size:
            return
        before = float(self._fitted_size)
        self.set_fontsize(max(self._full_size * _scale(self), 1))  # the least that FreeType takes
        self._fitted_size = float(self.get_fontsize())
        if box := self.get_bbox_patch():
            box.set_linewidth(box.get_linewidth() * self._fitted_size / before)

    def get_window_extent(self, *args: Any, **options: Any) -> Bbox:
        self._fit()
        return super().get_window_extent(*args, **options)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        self._fit()
        super().draw(renderer)


class Arc(FancyArrowPatch):
    """An edge along `route`, with one of `marks` at its start and the other at its end.

    It is cut where it meets the boxes of any labels at its `ends`.
    """

    def __init__(
        self, route: Floats, ends: tuple[Label, ...], pen: Pen, marks: tuple[int, int]
    ) -> None:
        self._route, self._ends, self._marks, self._scaled_by = route, ends, marks, 1.0
        heads = ("<|-" if marks[0] == HEAD else "-") + ("|>" if marks[1] == HEAD else "")
        super().__init__(
            tuple(route[0]),
            tuple(route[-1]),
            arrowstyle=f"{heads},head_length=0.5,head_width=0.2" if HEAD in marks else "-",
            mutation_scale=_HEAD,
            color=pen.colour,
            linestyle=pen.dashes,
            linewidth=pen.width,
        )
        self.set(connectionstyle=self._cut, clip_on=False, in_layout=False)

    def _cut(self, *_: Any, shrinkA: float, **__: Any) -> Path:
        """The route in pixels. matplotlib's own cutting, by the boxes' outlines, is far slower."""
        point = shrinkA / 2  # which is two points by default, and arrives in pixels
        self._drawn = self.get_transform().transform(self._route)
        for label in self._ends:
            self._drawn = _leaving(self._drawn, label, point)[::-1]
        return _curves(self._drawn)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        # Lines thin more slowly than text, so that they still print.
        scale = _scale(self) ** 0.75 if self._ends else 1
        self.set_mutation_scale(self.get_mutation_scale() * scale / self._scaled_by)
        self.set_linewidth(self.get_linewidth() * scale / self._scaled_by)
        self._scaled_by = scale
        super().draw(renderer)
        if CIRCLE not in self._marks or not self.get_visible():
            return
        curves = (self._drawn[i : i + 4] for i in range(0, len(self._drawn) - 1, 3))
        points = np.vstack([BezierSegment(curve)(np.linspace(0, 1, 30)) for curve in curves])
        radius = renderer.points_to_pixels(_RING * self.get_mutation_scale())
        for mark, inward in zip(self._marks, (points, points[::-1]), strict=True):
            if mark == CIRCLE:
                step = inward[np.argmax(np.hypot(*(inward - inward[0]).T) >= radius)] - inward[0]
                centre = inward[0] + step * radius / max(np.hypot(*step), radius)
                width = min(self.get_linewidth(), self.get_mutation_scale() / 8)
                style: dict[str, Any] = {"fc": "white", "ec": self.get_edgecolor(), "lw": width}
                Circle(tuple(centre), radius, transform=IdentityTransform(), **style).draw(renderer)


class MarksInLegend(HandlerBase):
    """Draws a legend's entry as an edge with some marks."""

    def __init__(self, pen: Pen, marks: tuple[int, int]) -> None:
        super().__init__()
        self._pen, self._marks = pen, marks

    def create_artists(self, *given: Any) -> list[Artist]:
        _, _, left, below, width, height, _, transform = given
        route = np.linspace([0, 0], [width, 0], 4) + np.array([-left, (height - below) / 2])
        entry = Arc(route, (), self._pen, self._marks)
        entry.set_transform(transform)
        return [entry]


def _scale(artist: Artist) -> float:
    """How much of its full size there is room for."""
    ax: Any = artist.axes
    points = ax.bbox.size * 72 / ax.figure.dpi
    return float(np.clip(abs(points / ax.viewLim.size).min(), 0.01, 1))


def _leaving(points: Floats, label: Label, point: float) -> Floats:
    """The part of a route that is past the rounded box of the label at its start."""
    text = label.get_window_extent()
    em = float(label.get_fontsize()) * point
    (x, y), radius = text.get_points().mean(axis=0), (_ROUNDING + 0.05) * em
    across, up = np.divide(text.size, 2) + (PAD - _ROUNDING) * em

    def inside(at: Any) -> bool:
        return max(abs(at[0] - x) - across, 0) ** 2 + max(abs(at[1] - y) - up, 0) ** 2 < radius**2

    if not inside(points[0]) or inside(points[-1]):  # the label was moved, or covers the other end
        return points
    return np.asarray(split_path_inout(_curves(points), inside, tolerance=0.1 * point)[1].vertices)


def _curves(points: Floats) -> Path:
    return Path(points, [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1))


_SPACE = 3  # points between a label and its marker, and half the size of one
_SIDES = [(1, 1), (-1, -1), (1, -1), (-1, 1), (0, 1), (0, -1), (1, 0), (-1, 0)]
_ACROSS, _UP = {1: "left", 0: "center", -1: "right"}, {1: "bottom", 0: "center", -1: "top"}


class PointLabel(Annotation):
    """Text beside a point, on the side where it covers least of the `labels` and the markers.

    `labels` holds all those of the axes, in the order in which they are added.
    """

    def __init__(
        self, text: str, place: Any, labels: list["PointLabel"], colour: Any, size: float
    ) -> None:
        super().__init__(text, place, (0, 0), textcoords="offset points", color=colour, size=size)
        self._labels = labels
        self.box = Bbox.null()  # where it was last drawn
        self.set(in_layout=False, clip_on=False)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        space = renderer.points_to_pixels(_SPACE)
        points = ax.transData.transform(np.vstack([line.get_xydata() for line in ax.lines]))
        points = points[np.isfinite(points).all(axis=1)]
        taken = [Bbox([point - space, point + space]) for point in points]
        taken += [label.box for label in self._labels[: self._labels.index(self)]]

        def clash(side: tuple[int, int]) -> float:
            box = self._move(side, renderer)
            outside = box.width * box.height - _shared(box, ax.bbox)
            return round(outside + sum(_shared(box, other) for other in taken))

        self.box = self._move(min(_SIDES, key=clash), renderer)
        super().draw(renderer)

    def _move(self, side: tuple[int, int], renderer: Any) -> Bbox:
        across, up = side
        reach = _SPACE if across and up else 1.4 * _SPACE
        self.set(position=(reach * across, reach * up), ha=_ACROSS[across], va=_UP[up])
        self.update_positions(renderer)
        return Text.get_window_extent(self, renderer)


def _shared(first: Bbox, second: Bbox) -> float:
    both = Bbox.intersection(first, second)
    return 0 if both is None else both.width * both.height
