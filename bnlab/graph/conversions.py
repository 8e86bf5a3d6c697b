"""Other libraries' graphs as ours."""

from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.names import require_same_names, require_unique
from bnlab.graph import Graph


def as_graph(obj: Any) -> Graph:
    """Convert another library's graph. Every function that takes a graph does this too.

    Parameters
    ----------
    obj : Graph, networkx or pgmpy graph, or DataFrame
        A frame is labelled with the nodes, and has a 1 for each arc from row to column.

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

    if isinstance(obj, nx.DiGraph):  # pgmpy's DAGs, PDAGs and networks are these
        return Graph(obj.nodes(), arcs=obj.edges())
    if isinstance(obj, nx.Graph):
        return Graph(obj.nodes(), undirected=obj.edges())
    raise ValueError(
        f"cannot make a graph from {type(obj).__name__}: give a bnlab.Graph, "
        "a networkx or pgmpy graph, or a 0/1 DataFrame labelled with the nodes"
    )


def _from_frame(frame: pd.DataFrame) -> Graph:
    nodes = frame.columns.tolist()
    require_unique(nodes, "column")
    require_unique(frame.index.tolist(), "row")
    require_same_names(frame.index.tolist(), nodes, ("the matrix's rows", "its columns"))
    frame = frame.reindex(index=frame.columns)
    for i, j in np.argwhere(~frame.isin([0, 1]).to_numpy(dtype=bool)):
        raise ValueError(
            f"an adjacency matrix holds 0 and 1, but row {nodes[i]!r}, "
            f"column {nodes[j]!r} has {frame.iat[i, j]}"
        )
    return Graph(nodes, [(nodes[i], nodes[j]) for i, j in np.argwhere(frame.to_numpy(dtype=bool))])
