"""Labels of points that keep clear of each other, however the axes are laid out later."""

from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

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
