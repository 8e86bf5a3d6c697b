"""Drawing the edges of advice: each with its sign and strength, and the faint ones dashed."""

import numpy as np
import pandas as pd

from bnlab.drawing import theme
from bnlab.drawing.artists import Pen
from bnlab.drawing.graphs import Drawing, Nodes

_SIGNS = {
    1: ("+", "positive", theme.BLUE),
    -1: ("\N{MINUS SIGN}", "negative", theme.RED),
    0: ("", "no one sign", "#555555"),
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
