"""The one graph type that truths and estimates share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import equivalence
from bnlab.equivalence import Matrix

if TYPE_CHECKING:
    import networkx as nx

Pair = tuple[Hashable, Hashable]


class Graph:
    """An immutable graph on named nodes, with arcs `(parent, child)` and undirected edges.

    Two opposite arcs become one undirected edge. Cycles are allowed, because some learners
    return them; self-loops are not. Equality is by names, whatever their order.
    """

    __slots__ = ("_matrix", "_nodes")
    _nodes: tuple[Hashable, ...]
    _matrix: Matrix

    def __init__(
        self, nodes: Iterable[Hashable], arcs: Iterable[Pair] = (), undirected: Iterable[Pair] = ()
    ) -> None:
        if isinstance(nodes, set | frozenset):  # a set's order changes between processes
            nodes = sorted(nodes, key=repr)
        self._nodes = tuple(nodes)
        require_unique(self._nodes, "node")
        directed, loose = mark_pairs(self._nodes, arcs), mark_pairs(self._nodes, undirected)
        loose |= loose.T
        for i, j in np.argwhere(directed & ~directed.T & loose):
            a, b = self._nodes[i], self._nodes[j]
            raise ValueError(f"{a!r} and {b!r} are joined by both an arc and an undirected edge")
        self._matrix = directed | loose
        self._matrix.flags.writeable = False

    @property
    def nodes(self) -> tuple[Hashable, ...]:
        """The names, in the order given."""
        return self._nodes

    @property
    def arcs(self) -> tuple[Pair, ...]:
        """The `(parent, child)` pairs, in the order of the nodes."""
        return self._pairs(self._matrix & ~self._matrix.T)

    @property
    def undirected(self) -> tuple[Pair, ...]:
        """Each undirected edge once, the earlier node first."""
        return self._pairs(np.triu(self._matrix & self._matrix.T))

    def cpdag(self) -> Graph:
        """The equivalence class: only the arcs that all equivalent DAGs share stay directed.

        A graph with undirected edges stands for the DAGs that direct them with no new collider.
        """
        pattern = equivalence.cpdag(self._matrix)
        if pattern is None:
            raise ValueError(
                "this graph has no equivalence class: it has a cycle, or its undirected edges "
                "cannot be directed without a cycle or a new collider"
            )
        return from_matrix(self._nodes, pattern)

    def to_networkx(self) -> nx.DiGraph:
        """A `DiGraph` with every node, in which an undirected edge is two opposite arcs."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self._nodes)
        graph.add_edges_from(self._pairs(self._matrix))
        return graph

    def _pairs(self, marked: Matrix) -> tuple[Pair, ...]:
        return tuple((self._nodes[i], self._nodes[j]) for i, j in np.argwhere(marked).tolist())

    def _identity(self) -> tuple[frozenset[Hashable], frozenset[Pair]]:
        return frozenset(self._nodes), frozenset(self._pairs(self._matrix))

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, Graph) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.nodes, self.arcs, self.undirected)

    def _repr_html_(self) -> str:
        from bnlab.reporting import display

        return display.framed(display.graph_html(self))

    def __repr__(self) -> str:
        loose = f", undirected={list(self.undirected)}" if self.undirected else ""
        return f"Graph({list(self.nodes)}, arcs={list(self.arcs)}{loose})"


def as_graph(obj: Any) -> Graph:
    """Convert a Graph, a networkx or pgmpy graph, or a labelled 0/1 frame (row -> column)."""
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


def from_matrix(nodes: Sequence[Hashable], matrix: Matrix) -> Graph:
    """Wrap a trusted `matrix[parent, child]` without checks. Both cells set: undirected."""
    graph = Graph.__new__(Graph)
    graph._nodes = tuple(nodes)
    graph._matrix = np.array(matrix, dtype=bool, order="C")
    graph._matrix.flags.writeable = False
    return graph


def to_matrix(graph: Graph, nodes: Sequence[Hashable] | None = None) -> Matrix:
    """The read-only `matrix[parent, child]`, in the order of `nodes`: the graph's own names."""
    if nodes is None or tuple(nodes) == graph.nodes:
        return graph._matrix
    position = {node: i for i, node in enumerate(graph.nodes)}
    order = [position[node] for node in nodes]
    return graph._matrix[np.ix_(order, order)]


def dag_matrix(graph: Graph, what: str, nodes: Sequence[Hashable] | None = None) -> Matrix:
    """`to_matrix` for a graph that must be a DAG. `what` names it in the error."""
    import networkx as nx

    if graph.undirected:
        a, b = graph.undirected[0]
        raise ValueError(f"{what} must be a DAG, but the edge {a!r} - {b!r} has no direction")
    digraph = graph.to_networkx()
    if not nx.is_directed_acyclic_graph(digraph):
        cycle = [repr(parent) for parent, _ in nx.find_cycle(digraph)]
        raise ValueError(
            f"{what} must be a DAG, but has the cycle {' -> '.join(cycle + cycle[:1])}"
        )
    return to_matrix(graph, nodes)


def require_unique(names: Sequence[Hashable], what: str) -> None:
    """Refuse a name that occurs twice."""
    if len(set(names)) < len(names):
        raise ValueError(f"duplicate {what} name {Counter(names).most_common(1)[0][0]!r}")


def require_same_names(
    first: Sequence[Hashable], second: Sequence[Hashable], titles: tuple[str, str]
) -> None:
    """Refuse two different sets of names, and say how they differ."""
    if set(first) == set(second):
        return
    differences = []
    for title, own, other in zip(titles, (first, second), (set(second), set(first)), strict=True):
        if extra := [repr(name) for name in own if name not in other]:
            more = f" and {len(extra) - 8} more" if len(extra) > 8 else ""
            differences.append(f"only in {title}: {', '.join(extra[:8])}{more}")
    raise ValueError(f"the variables differ ({'; '.join(differences)})")


def mark_pairs(nodes: Sequence[Hashable], pairs: Iterable[Pair]) -> Matrix:
    """The `matrix[first, second]` of some checked pairs of nodes."""
    position = {node: i for i, node in enumerate(nodes)}
    matrix = np.zeros((len(nodes), len(nodes)), dtype=bool)
    for pair in pairs:
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"an edge is a pair of nodes, not {pair!r}")
        for node in pair:
            if node not in position:
                raise ValueError(f"the edge {tuple(pair)!r} names {node!r}, which is not a node")
        if pair[0] == pair[1]:
            raise ValueError(f"self-loop on node {pair[0]!r}")
        matrix[position[pair[0]], position[pair[1]]] = True
    return matrix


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
