"""Labels and arcs that keep to their layout on axes of any size.

The axes' data are the layout's points. Text and lines shrink by as much as the axes squeeze those,
as measured at each drawing, since a figure can be resized or laid out after the call.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.bezier import split_path_inout
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from bnlab.core.arrays import Floats

PAD, _ROUNDING = 0.3, 0.5  # of a label's box, in font sizes
_OUTLINE, _HEAD = 0.8, 10  # in points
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
        style = {"bbox": _BOX | {"lw": _OUTLINE}} | style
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
    """An edge along `route`, cut where it meets the boxes of the labels at its `ends`."""

    def __init__(self, route: Floats, ends: tuple[Label, Label], pen: Pen, head: bool) -> None:
        self._route, self._ends, self._scaled_by = route, ends, 1.0
        along: Any = self._cut
        super().__init__(
            tuple(route[0]),
            tuple(route[-1]),
            arrowstyle="-|>,head_length=0.5,head_width=0.2" if head else "-",
            connectionstyle=along,
            mutation_scale=_HEAD,
            color=pen.colour,
            linestyle=pen.dashes,
            linewidth=pen.width,
        )
        self.set(clip_on=False, in_layout=False)

    def _cut(self, *_: Any, shrinkA: float, **__: Any) -> Path:
        """The route in pixels. matplotlib's own cutting, by the boxes' outlines, is far slower."""
        point = shrinkA / 2  # which is two points by default, and arrives in pixels
        points = self.get_transform().transform(self._route)
        for label in self._ends:
            points = _leaving(points, label, point)[::-1]
        return _curves(points)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        scale = _scale(self) ** 0.75  # lines thin more slowly than text, so that they still print
        self.set_mutation_scale(self.get_mutation_scale() * scale / self._scaled_by)
        self.set_linewidth(self.get_linewidth() * scale / self._scaled_by)
        self._scaled_by = scale
        super().draw(renderer)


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
