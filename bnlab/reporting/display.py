"""How our objects show themselves as the last line of a cell."""

import base64
import html
import io
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bnlab.comparison.compare import Comparison
from bnlab.generation.network import Network
from bnlab.graph import Graph, to_matrix
from bnlab.limits import DRAWN_NODES
from bnlab.reporting import graph_plots, tables
from bnlab.reporting.findings import caveats
from bnlab.reporting.ranking import best_first
from bnlab.reporting.tables import paragraph
from bnlab.study.results import Results, manifest_of

if TYPE_CHECKING:
    from bnlab.advice.advise import Advice

_MOST_ROWS = 20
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


def graph_html(graph: Graph, lead: str = "A graph") -> str:
    """A drawing, under the numbers of nodes and edges."""
    loose = f" and {len(graph.undirected):,} undirected edges" if graph.undirected else ""
    words = f"{lead} of {len(graph.nodes):,} variables, with {len(graph.arcs):,} arcs{loose}."
    if not _drawable(graph):
        return paragraph(words)
    figure = _blank(graph_plots.side(graph), graph_plots.side(graph))
    graph_plots.graph(graph, ax=figure.add_axes((0, 0, 1, 1)))
    return paragraph(words) + image(figure, words)


def network_html(network: Network) -> str:
    """Its graph, and the first variables with their states and parents."""
    graph = network.graph
    states = network.sample(1, seed=0).dtypes[:_MOST_ROWS]
    rows = [
        (str(name), _listed(dtype.categories), _listed(a for a, b in graph.arcs if b == name))
        for name, dtype in states.items()
    ]
    table = pd.DataFrame(rows, columns=["Variable", "States", "Parents"])
    return graph_html(graph, "A network") + _table(table, len(graph.nodes), "Variables")


def comparison_html(found: Comparison, truth: Graph, estimate: Graph) -> str:
    """Both graphs on one layout, the counts, and the metrics beside chance."""
    counts = {"tp": found.tp, "flip": found.flip, "unoriented": found.unoriented}
    counts |= {"fp": found.fp, "fn": found.fn, "tn": found.tn, "shd": found.shd}
    metrics = {
        "": ["This estimate", "As many random edges"],
        "undirected_precision": [found.undirected_precision, found.chance_precision],
        "undirected_sensitivity": [found.undirected_sensitivity, found.chance_sensitivity],
        "direction_ratio": [found.direction_ratio, 0.5 if found.tp + found.flip else np.nan],
    }
    caption = (
        "Precision is the share of learned edges that are true, and sensitivity the share of true "
        f"edges that are learned. Random edges do as well with probability {found.p_value:.2g}."
    )
    markup = tables.to_html(pd.DataFrame([counts]), list(counts), "Pairs of variables.")
    markup += tables.to_html(pd.DataFrame(metrics), list(metrics), caption)
    if found.cyclic:
        markup += paragraph("The estimate has a cycle.")
    if not (_drawable(truth) and _drawable(estimate)):
        return markup
    side = graph_plots.side(truth)
    beside = side <= 6  # larger ones would have to shrink past reading
    width, height = (2 * side, side + 0.8) if beside else (side, 2 * side + 1.1)
    figure = _blank(width, height)
    first, second = (
        figure.add_axes((x / width, y / height, side / width, side / height))
        for x, y in ([(0, 0.5), (side, 0.5)] if beside else [(0, side + 0.8), (0, 0.5)])
    )
    graph_plots.graph(truth, ax=first).set_title("The truth", y=1)
    graph_plots.comparison(truth, estimate, ax=second).set_title("The estimate", y=1)
    return image(figure, "The true graph and the estimate") + markup


def results_html(results: Results) -> str:
    """What was run, and the learners by F1."""
    runs, table = results.runs, best_first(results.summary("learner"), "undirected_f1")
    sizes = "; ".join(f"{n:,}" for n in runs["n_cases"].unique())
    words = (
        f"{manifest_of(results)['name']}: {len(runs):,} runs. Learners: {len(table)}. Sources: "
        f"{runs['source'].nunique()}. Cases: {sizes}."
    )
    metrics = [
        "undirected_f1",
        "undirected_precision",
        "chance_precision",
        "undirected_sensitivity",
    ]
    caption = "Counts summed over all groups, with 95% intervals"
    return "".join(map(paragraph, [words, *caveats(results)])) + _table(
        table, len(table), caption, ["learner", *metrics, "shd", "n_failed"]
    )


def advice_html(advice: "Advice") -> str:
    """The network with its probabilities, what was done to the table, and the best learners."""
    edges, changed = advice.edges, advice.columns[advice.columns["use"] != "used as it is"]
    words = (
        f"{len(edges)} edges, of which about {(1 - edges['probability']).sum():.1f} are false. "
        "They are causal only under assumptions: `bnlab advise` writes the full report."
    )
    figure = _blank(*[1.3 * graph_plots.side(advice.graph)] * 2)
    ax = figure.add_axes((0, 0, 1, 1))
    graph_plots.graph(advice.graph, probabilities=advice.probabilities, ax=ax)
    markup = "".join(map(paragraph, [words, *advice.notes])) + image(figure, words)
    if len(changed):
        markup += _table(changed, len(changed), "Columns that were changed", ["column", "use"])
    shown = ["best_for", "learner", "undirected_precision", "undirected_sensitivity"]
    return markup + _table(advice.learners.query("best_for != ''"), 3, "What to expect", shown)


def _blank(width: float, height: float) -> Figure:
    """A figure that pyplot does not know, and with no layout engine, which would draw it twice."""
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("none")
    return figure


def _drawable(graph: Graph) -> bool:
    return 0 < len(graph.nodes) <= DRAWN_NODES and int(to_matrix(graph).sum()) <= _MOST_EDGES


def _listed(names: Any) -> str:
    names = list(map(str, names))
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")


def _table(frame: pd.DataFrame, n_rows: int, caption: str, columns: Any = None) -> str:
    cut = f": the first {_MOST_ROWS} of {n_rows:,}" if n_rows > _MOST_ROWS else ""
    return tables.to_html(frame.head(_MOST_ROWS), columns or list(frame), f"{caption}{cut}.")
