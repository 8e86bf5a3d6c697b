"""The pictures with which our objects show themselves as the last line of a cell."""

import base64
import html
import io

from matplotlib.figure import Figure

from bnlab.core.arrays import Floats, Matrix
from bnlab.core.limits import DRAWN_NODES
from bnlab.drawing.graphs import Nodes, draw_comparison, draw_graph, side
from bnlab.drawing.html_tables import paragraph

_MOST_EDGES = 1_000
_STYLE = (
    "<style>.bnlab {line-height: 1.4} .bnlab figure {margin: 0.5em 0} "
    ".bnlab figcaption {opacity: 0.75} "
    ".bnlab .scroll {overflow-x: auto} .bnlab table {border-collapse: collapse; margin: 0} "
    ".bnlab :is(th, td) {padding: 0.2em 0.7em; text-align: left; line-height: 1.3} "
    ".bnlab th {border-bottom: 1px solid #999} .bnlab img {max-width: 100%; height: auto} "
    ".bnlab pre {line-height: 1.35; padding: 0.6em; overflow-x: auto; background: #8881}</style>"
)


def framed(markup: str) -> str:
    """Markup with our style, in which JupyterLab typesets nothing between dollar signs."""
    return f'{_STYLE}<div class="bnlab tex2jax_ignore mathjax_ignore">{markup}</div>'


def image(figure: Figure, words: str) -> str:
    """A figure that is laid out already, as an image within the markup."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120, pil_kwargs={"compress_level": 3})
    source, width = base64.b64encode(png.getvalue()).decode(), round(90 * figure.get_figwidth())
    return f'<img src="data:image/png;base64,{source}" alt="{html.escape(words)}" width="{width}">'


def graph_html(nodes: Nodes, matrix: Matrix, lead: str = "A graph") -> str:
    """A drawing, under the numbers of nodes and edges."""
    n_arcs, n_loose = (matrix & ~matrix.T).sum(), (matrix & matrix.T).sum() // 2
    loose = f" and {n_loose:,} undirected edges" if n_loose else ""
    words = f"{lead} of {len(nodes):,} variables, with {n_arcs:,} arcs{loose}."
    return paragraph(words) + graph_image(nodes, matrix, None, words)


def graph_image(nodes: Nodes, matrix: Matrix, chances: Floats | None, words: str) -> str:
    """A drawing, if the graph is small enough. Numbers on its edges need more room."""
    if not _drawable(matrix):
        return ""
    inches = side(nodes) * (1 if chances is None else 1.3)
    figure = _blank(inches, inches)
    draw_graph(nodes, matrix, chances, figure.add_axes((0, 0, 1, 1)))
    return image(figure, words)


def comparison_image(nodes: Nodes, true: Matrix, learned: Matrix) -> str:
    """A truth and its estimate on one layout, if they are small enough."""
    if not (_drawable(true) and _drawable(learned)):
        return ""
    inches = side(nodes)
    beside = inches <= 6  # larger ones would have to shrink past reading
    width, height = (2 * inches, inches + 0.8) if beside else (inches, 2 * inches + 1.1)
    figure = _blank(width, height)
    first, second = (
        figure.add_axes((x / width, y / height, inches / width, inches / height))
        for x, y in ([(0, 0.5), (inches, 0.5)] if beside else [(0, inches + 0.8), (0, 0.5)])
    )
    draw_graph(nodes, true, ax=first).set_title("The truth", y=1)
    draw_comparison(nodes, true, learned, second).set_title("The estimate", y=1)
    return image(figure, "The true graph and the estimate")


def _blank(width: float, height: float) -> Figure:
    """A figure that pyplot does not know, and with no layout engine, which would draw it twice."""
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("none")
    return figure


def _drawable(matrix: Matrix) -> bool:
    return 0 < len(matrix) <= DRAWN_NODES and int(matrix.sum()) <= _MOST_EDGES
