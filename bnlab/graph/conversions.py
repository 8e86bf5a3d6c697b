"""Other libraries' graphs, and learners' scores for edges, in our forms."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.core.names import require_same_names, require_unique
from bnlab.graph import MARKS, Graph, Marked

_OF_CAUSAL_LEARN = {-1: "-", 1: ">", 2: "o"}


def as_graph(obj: Any) -> Graph:
    """Convert another library's graph. Every function that takes a graph does this too.

    Parameters
    ----------
    obj : Graph, networkx, pgmpy or causal-learn graph, or DataFrame
        A frame is labelled with the nodes, and has a 1 for each arc from row to column. One with
        a -1 holds causal-learn's codes for the ends of edges. pgmpy's `PDAG`, `MAG` and `ADMG`,
        and causal-learn's `GeneralGraph` and `CausalGraph`, keep their edge marks.

    Returns
    -------
    Graph
        With every node, isolated or not.

    Examples
    --------
    >>> import bnlab, networkx
    >>> bnlab.as_graph(networkx.DiGraph([("rain", "wet")]))
    Graph(['rain', 'wet'], arcs=[('rain', 'wet')])
    """
    if isinstance(obj, Graph):
        return obj
    if isinstance(obj, pd.DataFrame):
        return _from_frame(obj)
    import networkx as nx

    if isinstance(obj, nx.Graph):  # pgmpy's graphs and networks are these
        return from_edges(obj.nodes(), networkx_edges(obj))
    general = getattr(obj, "G", obj)  # causal-learn's CausalGraph holds a GeneralGraph
    if hasattr(general, "get_node_names") and isinstance(getattr(general, "graph", 0), np.ndarray):
        nodes = general.get_node_names()
        return from_edges(nodes, _causal_learn_edges(nodes, general.graph))
    raise ValueError(
        f"cannot make a graph from {type(obj).__name__}: give a bnlab.Graph, a networkx, pgmpy or "
        "causal-learn graph, or a 0/1 DataFrame labelled with the nodes"
    )


def from_edges(nodes: Iterable[Hashable], edges: Iterable[Marked]) -> Graph:
    """A graph from `(a, mark, b)`, where a mark is as in Tetrad's text: "-->", "---", "<-o".

    A circle opposite a tail stands for selection, for which we have no mark. That edge has no
    arrowhead, so it becomes an undirected one.
    """
    arcs, undirected, marked = [], [], []
    for a, mark, b in edges:
        if mark in MARKS:
            marked.append((a, mark, b))
        elif mark in ("-->", "<--"):
            arcs.append((a, b) if mark == "-->" else (b, a))
        else:
            undirected.append((a, b))
    return Graph(nodes, arcs, undirected, marked=marked)


def edge_between(first: str, second: str) -> str:
    """An edge as Tetrad writes it, from the edge mark at each end: "-", ">" or "o"."""
    return f"{first.replace('>', '<')}-{second}"


def networkx_edges(graph: Any) -> Iterator[Marked]:
    """Edge marks are kept aside, each library in its own attribute."""
    plain = "-->" if graph.is_directed() else "---"
    has_pgmpys_marks = hasattr(graph, "SUPPORTED_EDGE_TYPES") or hasattr(graph, "valid_marks")
    for a, b, data in graph.edges(data=True):
        ours, kind = data.get("mark"), data.get("type")
        if isinstance(ours, str) and ours in MARKS and graph.is_directed():
            yield a, ours, b
        elif isinstance(kind, str) and kind == "bidirected":  # pgmpy's ADMG
            yield a, "<->", b
        elif mark := _pgmpy_mark(a, b, data):
            yield a, mark, b
        elif has_pgmpys_marks:
            raise ValueError(
                f"cannot read the edge marks between {a!r} and {b!r} in this "
                f"{type(graph).__name__}, whose edge holds {data!r}: give its edges to bnlab.Graph"
            )
        else:
            yield a, plain, b


def _pgmpy_mark(a: Hashable, b: Hashable, data: dict[Any, Any]) -> str | None:
    """The mark at each end is under that node's name, in `marks` or in the edge's data itself."""
    ends = data["marks"] if isinstance(data.get("marks"), dict) else data
    if all(isinstance(ends.get(node), str) and ends[node] in ("-", ">", "o") for node in (a, b)):
        return edge_between(ends[a], ends[b])
    return None


def _causal_learn_edges(nodes: list[str], codes: Any) -> Iterator[Marked]:
    """Its `codes[a, b]` is the mark at a."""
    for i, j in np.argwhere(np.triu((codes != 0) | (codes != 0).T)):
        first, second = (_OF_CAUSAL_LEARN.get(code) for code in (codes[i, j], codes[j, i]))
        if not (first and second):
            raise ValueError(
                f"{nodes[i]!r} and {nodes[j]!r} are not joined by one edge with a tail, a head or "
                f"a circle at each end: their codes are {codes[i, j]:g} and {codes[j, i]:g}"
            )
        yield nodes[i], edge_between(first, second), nodes[j]


def _from_frame(frame: pd.DataFrame) -> Graph:
    nodes = frame.columns.tolist()
    require_unique(nodes, "column")
    require_unique(frame.index.tolist(), "row")
    require_same_names(frame.index.tolist(), nodes, ("the matrix's rows", "its columns"))
    frame = frame.reindex(index=frame.columns)
    if frame.isin([-1]).any(axis=None) and frame.isin([-1, 0, 1, 2]).all(axis=None):
        codes = frame.to_numpy(dtype=int)
        if ((codes != 0) == (codes != 0).T).all():
            return from_edges(nodes, _causal_learn_edges(nodes, codes))
    if (is_wrong := ~frame.isin([0, 1]).to_numpy(dtype=bool)).any():
        i, j = np.argwhere(is_wrong)[0]
        raise ValueError(
            f"an adjacency matrix holds 0 and 1, but row {nodes[i]!r}, column {nodes[j]!r} has "
            f"{frame.iat[i, j]}. Put 1 for each arc or, since tools differ on their codes, give "
            "the graph as its edges"
        )
    return Graph(nodes, [(nodes[i], nodes[j]) for i, j in np.argwhere(frame.to_numpy(dtype=bool))])


def read_square(given: Any, nodes: Sequence[Hashable], what: str) -> Floats:
    """A copy of a labelled frame in the order of `nodes`, or of an array that is in that order."""
    if isinstance(given, pd.DataFrame):
        for own, side in ((given.index.tolist(), "row"), (given.columns.tolist(), "column")):
            require_unique(own, side)
            require_same_names(nodes, own, ("the variables", f"the {side}s of {what}"))
        labels = pd.Index(nodes, tupleize_cols=False)
        values = given.reindex(index=labels, columns=labels).to_numpy(dtype=object)
        given = np.where(pd.isna(values), np.nan, values).tolist()  # whatever each column's type
    n = len(nodes)
    try:
        cells = np.asarray(given)
    except ValueError:
        raise ValueError(f"the rows of {what} differ in length") from None
    if cells.shape != (n, n):
        found = f"of shape {cells.shape}" if cells.shape else type(given).__name__
        raise ValueError(f"{what} must be a labelled frame or a {n} x {n} array, not {found}")
    if cells.dtype.kind not in "biuf":
        raise ValueError(f"{what} must hold only real numbers, not values of type {cells.dtype}")
    return cells.astype(float)


def of_pairs(scores: Floats) -> Floats:
    """Symmetric: a pair has the higher of its two scores, and NaN only if it has neither.

    Unlike a sum, this means the same on any scale, such as log odds, and for half a matrix.
    """
    return np.fmax(scores, scores.T)
