"""The one graph type that truths and estimates share. Users' pickles know it by this module."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.core.names import require_names, require_unique
from bnlab.core.plugins import plain
from bnlab.graph import equivalence

if TYPE_CHECKING:
    import networkx as nx

Pair = tuple[Hashable, Hashable]


class Graph:
    """An immutable graph on named nodes. Equality is by names, whatever their order.

    Cycles are allowed, because some learners return them; self-loops are not.

    Parameters
    ----------
    nodes : iterable
        The names. A DataFrame stands for its columns.
    arcs : iterable of (parent, child)
        Two opposite arcs become one undirected edge.
    undirected : iterable of pairs
        The edges that have no direction.

    Examples
    --------
    >>> import bnlab
    >>> chain = bnlab.Graph("abc", [("a", "b"), ("b", "c")])
    >>> chain.cpdag().undirected
    (('a', 'b'), ('b', 'c'))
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
        from bnlab.drawing import display

        return display.framed(display.graph_html(self._nodes, self._matrix))

    def __repr__(self) -> str:
        loose = f", undirected={list(self.undirected)}" if self.undirected else ""
        return f"Graph({list(self.nodes)}, arcs={list(self.arcs)}{loose})"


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


def mark_pairs(nodes: Sequence[Hashable], pairs: Iterable[Pair]) -> Matrix:
    """The `matrix[first, second]` of some checked pairs of nodes."""
    position = {node: i for i, node in enumerate(nodes)}
    matrix = np.zeros((len(nodes), len(nodes)), dtype=bool)
    for pair in pairs:
        is_sequence = isinstance(pair, tuple | list | np.ndarray)
        require_names(pair if is_sequence else (), "node")
        if not is_sequence or len(pair) != 2:
            raise ValueError(f"an edge is a pair of nodes, not {pair!r}")
        for node in pair:
            if node not in position:
                raise ValueError(f"the edge {tuple(pair)!r} names {node!r}, which is not a node")
        if pair[0] == pair[1]:
            raise ValueError(f"self-loop on node {pair[0]!r}")
        matrix[position[pair[0]], position[pair[1]]] = True
    return matrix


@plain.register(Graph)
def _plain(graph: Graph, name: str) -> dict[str, Any]:
    parts = {"nodes": graph.nodes, "arcs": graph.arcs, "undirected": graph.undirected}
    return {key: sorted(plain(part, name), key=repr) for key, part in parts.items()}
