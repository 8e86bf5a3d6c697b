"""The pictures with which our objects show themselves as the last line of a cell."""

import base64
import html
from importlib import resources
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bnlab.core.arrays import HEAD, NONE, TAIL, Ends, Matrix, ends_of
from bnlab.core.limits import DRAWN_NODES
from bnlab.drawing import theme
from bnlab.drawing.graphs import (
    Drawing,
    Nodes,
    comparison_drawing,
    graph_drawing,
    signed_drawing,
    summary_drawing,
)
from bnlab.drawing.layout import MOST_EDGES
from bnlab.drawing.words import paragraph

_STYLE = " ".join((resources.files("bnlab.drawing") / "display.css").read_text("utf-8").split())
_PIXELS = 90  # on a screen, for an inch of a figure
_LIGHT = 100_000  # bytes of SVG, under which a PNG is not worth trying


def framed(markup: str) -> str:
    """Markup with our style, in which JupyterLab typesets nothing between dollar signs."""
    return f'<style>{_STYLE}</style><div class="bnlab tex2jax_ignore mathjax_ignore">{markup}</div>'


def folded(heading: str, markup: str, *, is_open: bool = False) -> str:
    """Markup that is set apart, under a heading which shows or hides it."""
    state = " open" if is_open else ""
    return f"<details{state}><summary>{html.escape(heading)}</summary>{markup}</details>"


def counts_html(counts: dict[str, int], caption: str) -> str:
    """Numbers under their names. Unlike a table, they run on to a second line if they must."""
    cells = "".join(f"<span><b>{name}</b>{n:,}</span>" for name, n in counts.items())
    return f'<figure><figcaption>{caption}</figcaption><div class="counts">{cells}</div></figure>'


def image(figure: Figure, words: str, pixels: int = _PIXELS) -> str:
    """A figure as an image within the markup: SVG, unless that is heavy and a PNG is lighter."""
    with theme.styled():
        svg = theme.saved(figure, format="svg", metadata={"Date": None})
        png = theme.saved(figure, format="png", dpi=150) if len(svg) > _LIGHT else None
    width = round(pixels * figure.get_figwidth())
    return f'<img src="{lighter(svg, png)}" alt="{html.escape(words)}" width="{width}">'


def lighter(svg: bytes, png: bytes | None) -> str:
    """One picture as a data address: in vectors, unless its pixels weigh less."""
    kind, content = ("png", png) if png and len(png) < len(svg) else ("svg+xml", svg)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def graph_html(
    nodes: Nodes, matrix: Matrix, lead: str = "A graph", marks: Ends | None = None
) -> str:
    """A drawing, under the numbers of nodes and edges."""
    ends = ends_of(matrix) if marks is None else marks
    tails = (ends == TAIL).T
    n_arcs, n_loose = (tails & (ends == HEAD)).sum(), (tails & tails.T).sum() // 2
    others = {"undirected": n_loose, "marked": (ends != NONE).sum() // 2 - n_arcs - n_loose}
    more = "".join(f" and {n:,} {kind} edges" for kind, n in others.items() if n)
    words = f"{lead} of {len(nodes):,} variables, with {n_arcs:,} arcs{more}."
    if reason := _too_large(matrix, "The graph"):
        return paragraph(words) + reason
    return paragraph(words) + _drawing_image(graph_drawing(nodes, matrix, marks=marks), words)


def summary_html(nodes: Nodes, lags: Any) -> str:
    """A drawing of some series, with `lags[parent, child]` on each arc."""
    words = (
        f"A summary of {len(nodes):,} series. Each arc shows its lags, and 0? is an edge with no "
        "lag whose direction is open."
    )
    drawn = _too_large(lags != "", "It") or _drawing_image(summary_drawing(nodes, lags), words)
    return paragraph(words) + drawn


def edges_image(nodes: Nodes, edges: pd.DataFrame) -> str:
    """The network of some advice, which is never too large."""
    words = "The network, with the strength of each edge"
    return _drawing_image(signed_drawing(nodes, edges), words)


def comparison_image(
    nodes: Nodes, true: Matrix, learned: Matrix, pags: tuple[Ends, Ends] | None = None
) -> str:
    """A truth and its estimate, or else their `pags`, on one layout; or why they are not drawn."""
    if reason := _too_large(true, "The truth") or _too_large(learned, "The estimate"):
        return reason
    truth = graph_drawing(nodes, true, marks=pags[0] if pags else None)
    estimate = comparison_drawing(nodes, true, learned, pags)
    titles = ("The true PAG", "The estimate's PAG") if pags else ("The truth", "The estimate")
    pair = zip((truth, estimate), titles, strict=True)
    panels = "".join(_drawing_image(one, words, estimate.inches, words) for one, words in pair)
    return f'<div class="panels">{panels}</div>'


def _drawing_image(
    drawing: Drawing, words: str, inches: tuple[float, float] | None = None, title: str = ""
) -> str:
    """pyplot does not know its figure, which has no layout engine, since that would draw twice."""
    (width, height), below = inches or drawing.inches, drawing.below
    whole = below + height + (0.35 if title else 0)
    with theme.styled():
        figure = Figure(figsize=(width, whole))
        figure.set_layout_engine("none")
        drawing.draw(figure.add_axes((0, below / whole, 1, height / whole))).set_title(title, y=1)
    return image(figure, words)


def _too_large(matrix: Matrix, subject: str) -> str:
    sizes = {
        "variables": (len(matrix), DRAWN_NODES),
        "edges": (int((matrix | matrix.T).sum()) // 2, MOST_EDGES),
    }
    for what, (size, limit) in sizes.items():
        if size > limit:
            return paragraph(
                f"{subject} is too large to draw: it has {size:,} {what}, and the limit is "
                f"{limit:,}."
            )
    return ""
