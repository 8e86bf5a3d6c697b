"""The one graph type that truths and estimates share. Users' pickles know it by this module."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlab.core.arrays import (
    CIRCLE,
    HEAD,
    NONE,
    TAIL,
    Ends,
    Ints,
    Matrix,
    ends_of,
    has_marks,
    matrix_of,
)
from bnlab.core.names import name_list, require_names, require_unique
from bnlab.core.plugins import plain
from bnlab.core.series import lags_of, present_names, series_of
from bnlab.graph import equivalence, projection

if TYPE_CHECKING:
    import networkx as nx

    from bnlab.core.files import PathLike

Pair = tuple[Hashable, Hashable]
Marked = tuple[Hashable, str, Hashable]
MARKS = {"o->": (CIRCLE, HEAD), "<->": (HEAD, HEAD), "o-o": (CIRCLE, CIRCLE), "<-o": (HEAD, CIRCLE)}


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
    marked : iterable of (a, mark, b)
        The edges of a partial ancestral graph (PAG) that are not arcs. A head says that its node
        is no cause of the other, and a circle leaves that open. So "<->" is a hidden common cause,
        "o->" is an arc or such a cause, and "o-o" is an edge of any kind.

    Examples
    --------
    >>> import bnlab
    >>> chain = bnlab.Graph("abc", [("a", "b"), ("b", "c")])
    >>> chain.cpdag().undirected
    (('a', 'b'), ('b', 'c'))
    >>> chain.pag(hidden=["b"]).marked
    (('a', 'o-o', 'c'),)
    """

    __slots__ = ("_ends", "_lags", "_matrix", "_nodes", "_notes")
    _nodes: tuple[Hashable, ...]
    _matrix: Matrix
    _ends: Ends | None  # only where there are marked edges
    _notes: tuple[str, ...]  # only where there are any
    _lags: Any  # only in a summary: the text on each of its arcs

    def __init__(
        self,
        nodes: Iterable[Hashable],
        arcs: Iterable[Pair] = (),
        undirected: Iterable[Pair] = (),
        *,
        marked: Iterable[Marked] = (),
    ) -> None:
        if isinstance(nodes, set | frozenset):  # a set's order changes between processes
            nodes = sorted(nodes, key=repr)
        self._nodes = tuple(nodes)
        require_unique(self._nodes, "node")
        directed, loose = mark_pairs(self._nodes, arcs), mark_pairs(self._nodes, undirected)
        loose |= loose.T
        if both := self._pairs(directed & ~directed.T & loose):
            a, b = both[0]
            raise ValueError(f"{a!r} and {b!r} are joined by both an arc and an undirected edge")
        self._hold(_add_marks(self._nodes, ends_of(directed | loose), marked))

    def _hold(self, ends: Ends) -> None:
        self._matrix, self._ends = matrix_of(ends), ends if has_marks(ends) else None
        self._matrix.flags.writeable = ends.flags.writeable = False

    @property
    def nodes(self) -> tuple[Hashable, ...]:
        """The names, in the order given."""
        return self._nodes

    @property
    def arcs(self) -> tuple[Pair, ...]:
        """The `(parent, child)` pairs, in the order of the nodes."""
        return self._edges(TAIL, HEAD)

    @property
    def undirected(self) -> tuple[Pair, ...]:
        """Each undirected edge once, the earlier node first."""
        return self._edges(TAIL, TAIL)

    @property
    def marked(self) -> tuple[Marked, ...]:
        """Each `(a, mark, b)` once: the "o->" edges, then "<->", then "o-o"."""
        kinds = () if self._ends is None else ("o->", "<->", "o-o")
        return tuple((a, mark, b) for mark in kinds for a, b in self._edges(*MARKS[mark]))

    @property
    def notes(self) -> tuple[str, ...]:
        """What `learn` did to its table first: how it treated missing values, and any copies."""
        return getattr(self, "_notes", ())

    def cpdag(self) -> Graph:
        """The equivalence class: only the arcs that all equivalent DAGs share stay directed.

        A graph with undirected edges stands for the DAGs that direct them with no new collider.
        Time directs every edge at a past node, such as "x[t-1]".
        """
        _refuse_marks(self, "for a CPDAG the graph must have only arcs and undirected edges")
        is_past = lags_of(self._nodes) > 0
        pattern = (
            equivalence.class_in_time(self._matrix, is_past)
            if is_past.any()
            else equivalence.cpdag(self._matrix)
        )
        if pattern is None:
            raise ValueError(
                "this graph has no equivalence class: it has a cycle, or its undirected edges "
                "cannot be directed without a cycle or a new collider"
            )
        return from_matrix(self._nodes, pattern)

    def pag(self, hidden: Iterable[Hashable] = ()) -> Graph:
        """All that independence can tell of this DAG, if causes may be hidden: its PAG.

        The result has the nodes that are not `hidden`. It is what `fci` gives on endless data.
        """
        visible, dag = hide(self, hidden, "the graph")
        return from_ends(visible, projection.pag(projection.mag(dag, len(visible))))

    def summary(self) -> Graph:
        """A node for each series, and an arc wherever one acts on another, at any lag.

        It may have cycles. Two series that act on each other have an undirected edge.
        """
        places, lags = series_of(self._nodes), lags_of(self._nodes)
        ends = to_ends(self)
        tails, circles, joined = (
            _by_series(cells, places) for cells in (ends.T == TAIL, ends == CIRCLE, ends != NONE)
        )
        # Two series with only marked edges have a head where all of those do, and else a circle.
        ends = np.select([tails | tails.T, circles, joined], [ends_of(tails), CIRCLE, HEAD], NONE)
        found = with_notes(from_ends(present_names(self._nodes), ends), self.notes)
        if lags.any() and not self.marked:
            found._lags = _lag_texts(self._matrix, places, lags)
        return found

    def to_networkx(self) -> nx.DiGraph:
        """A `DiGraph` with every node, in which an undirected edge is two opposite arcs.

        So are "<->" and "o-o", and "o->" is one arc. The arcs of these have the attribute `mark`.
        """
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self._nodes)
        graph.add_edges_from(self._pairs(self._matrix))
        for a, mark, b in self.marked:
            for arc in [(a, b)] if mark == "o->" else [(a, b), (b, a)]:
                graph.edges[arc]["mark"] = mark
        return graph

    def save(self, path: PathLike) -> None:
        """Write a .csv, .dot, .txt (Tetrad), .gml, .graphml or .dagitty file.

        Names become text, and `load_graph` reads the same graph back. A format refuses an edge
        mark or a name that it cannot hold, and lists those that can. GML and GraphML hold no PAG,
        and have an undirected edge as two opposite arcs. DoWhy takes every edge for an arc.
        """
        from bnlab.graph.saving import save

        save(self, path)

    def _pairs(self, cells: Matrix) -> tuple[Pair, ...]:
        return tuple((self._nodes[i], self._nodes[j]) for i, j in np.argwhere(cells).tolist())

    def _edges(self, first: int, second: int) -> tuple[Pair, ...]:
        ends = to_ends(self)
        cells = (ends == first).T & (ends == second)
        return self._pairs(np.triu(cells) if first == second else cells)

    def _identity(self) -> tuple[frozenset[Hashable], ...]:
        cells = [self._matrix]
        if self._ends is not None:
            cells += [self._ends == CIRCLE, self._ends == HEAD]
        return frozenset(self._nodes), *(frozenset(self._pairs(one)) for one in cells)

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, Graph) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(Graph, marked=self.marked) if self.marked else Graph
        state = (None, {"_notes": self.notes}) if self.notes else None
        return make, (self.nodes, self.arcs, self.undirected), state

    def _repr_html_(self) -> str:
        from bnlab.drawing import display

        if (lags := arc_lags(self)) is None:
            drawn = display.graph_html(self._nodes, self._matrix, marks=self._ends)
        else:
            drawn = display.summary_html(self._nodes, lags)
        return display.framed(drawn + "".join(map(display.paragraph, self.notes)))

    def __repr__(self) -> str:
        loose = f", undirected={list(self.undirected)}" if self.undirected else ""
        marked = f", marked={list(self.marked)}" if self.marked else ""
        return f"Graph({list(self.nodes)}, arcs={list(self.arcs)}{loose}{marked})"


def from_matrix(nodes: Sequence[Hashable], matrix: Matrix) -> Graph:
    """Wrap a trusted `matrix[parent, child]` without checks. Both cells set: undirected."""
    graph = Graph.__new__(Graph)
    graph._nodes, graph._ends = tuple(nodes), None
    graph._matrix = np.array(matrix, dtype=bool, order="C")
    graph._matrix.flags.writeable = False
    return graph


def from_ends(nodes: Sequence[Hashable], ends: Ends) -> Graph:
    """Wrap a trusted `ends[a, b]`, the edge mark at b, in which no circle is opposite a tail."""
    graph = Graph.__new__(Graph)
    graph._nodes = tuple(nodes)
    graph._hold(np.array(ends, dtype=np.int8, order="C"))
    return graph


def with_notes(graph: Graph, notes: Iterable[str]) -> Graph:
    """The same graph, with these notes."""
    noted = from_ends(graph.nodes, to_ends(graph))
    noted._notes = tuple(notes)
    return noted


def to_matrix(graph: Graph, nodes: Sequence[Hashable] | None = None) -> Matrix:
    """The read-only `matrix[parent, child]`, in the order of `nodes`: the graph's own names.

    It has "o->" as an arc, and "<->" and "o-o" as undirected.
    """
    return _in_order(graph, graph._matrix, nodes)


def to_ends(graph: Graph, nodes: Sequence[Hashable] | None = None) -> Ends:
    """`ends[a, b]`, the edge mark at b, in the order of `nodes`. It is not to be changed."""
    return _in_order(graph, ends_of(graph._matrix) if graph._ends is None else graph._ends, nodes)


def marks_of(graph: Graph, nodes: Sequence[Hashable] | None = None) -> Ends | None:
    """`to_ends` of a graph that has marked edges, and None if `to_matrix` tells all."""
    return None if graph._ends is None else to_ends(graph, nodes)


def arc_lags(graph: Graph) -> Any:
    """For a graph that `summary` made, the text on each arc as `[parent, child]`. Else None."""
    return getattr(graph, "_lags", None)


def _by_series(cells: Matrix, series: Ints) -> Matrix:
    """`[series, other series]`: whether any of their cells is set."""
    found = np.zeros((series.max(initial=-1) + 1,) * 2, dtype=bool)
    found[*series[np.argwhere(cells).T]] = True
    np.fill_diagonal(found, False)
    return found


def _lag_texts(matrix: Matrix, series: Ints, lags: Ints) -> Any:
    """`[series, other series]`: the lags of its arcs, as "0, 2". An undirected edge is "0?"."""
    found = np.full((series.max(initial=-1) + 1,) * 2, "", dtype=object)
    for a, b in sorted(np.argwhere(matrix).tolist(), key=lambda arc: lags[arc[0]]):
        text = f"{lags[a] - lags[b]}{'?' if matrix[b, a] else ''}"
        found[series[a], series[b]] = f"{found[series[a], series[b]]}, {text}".removeprefix(", ")
    np.fill_diagonal(found, "")
    return found.astype(str)


def _in_order(graph: Graph, cells: Any, nodes: Sequence[Hashable] | None) -> Any:
    if nodes is None or tuple(nodes) == graph.nodes:
        return cells
    position = {node: i for i, node in enumerate(graph.nodes)}
    order = [position[node] for node in nodes]
    return cells[np.ix_(order, order)]


def hide(graph: Graph, hidden: Iterable[Hashable], what: str) -> tuple[list[Hashable], Matrix]:
    """A DAG's visible nodes, and its matrix with those first. `what` names it in an error."""
    hidden = name_list(hidden, "hidden node")
    for name in hidden:
        if name not in graph.nodes:
            raise ValueError(f"hidden: {name!r} is not a node of {what}")
    visible = [node for node in graph.nodes if node not in hidden]
    return visible, dag_matrix(graph, what, [*visible, *hidden])


def dag_matrix(graph: Graph, what: str, nodes: Sequence[Hashable] | None = None) -> Matrix:
    """`to_matrix` for a graph that must be a DAG. `what` names it in the error."""
    import networkx as nx

    _refuse_marks(graph, f"{what} must be a DAG")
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


def _refuse_marks(graph: Graph, rule: str) -> None:
    if graph.marked:
        a, mark, b = graph.marked[0]
        raise ValueError(f"{rule}, but has the marked edge {a!r} {mark} {b!r}")


def _add_marks(nodes: Sequence[Hashable], ends: Ends, marked: Iterable[Marked]) -> Ends:
    position = {node: i for i, node in enumerate(nodes)}
    for edge in marked:
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) != 3:
            raise ValueError(f"a marked edge is like ('a', 'o->', 'b'), not {edge!r}")
        a, mark, b = edge
        if not isinstance(mark, str) or mark not in MARKS:
            raise ValueError(
                f"the edge {tuple(edge)!r} has the mark {mark!r}, not 'o->', '<->' or 'o-o'. "
                "Give arcs as `arcs`, and undirected edges as `undirected`"
            )
        i, j = _places(position, (a, b))
        if ends[i, j] != NONE and (ends[j, i], ends[i, j]) != MARKS[mark]:
            raise ValueError(f"{a!r} and {b!r} are joined by both {mark!r} and another edge")
        ends[j, i], ends[i, j] = MARKS[mark]
    return ends


def mark_pairs(nodes: Sequence[Hashable], pairs: Iterable[Pair]) -> Matrix:
    """The `matrix[first, second]` of some checked pairs of nodes."""
    position = {node: i for i, node in enumerate(nodes)}
    matrix = np.zeros((len(nodes), len(nodes)), dtype=bool)
    for pair in pairs:
        matrix[_places(position, pair)] = True
    return matrix


def _places(position: dict[Hashable, int], pair: Pair) -> tuple[int, int]:
    is_sequence = isinstance(pair, tuple | list | np.ndarray)
    require_names(pair if is_sequence else (), "node")
    if not is_sequence or len(pair) != 2:
        raise ValueError(f"an edge is a pair of nodes, not {pair!r}")
    for node in pair:
        if node not in position:
            raise ValueError(f"the edge {tuple(pair)!r} names {node!r}, which is not a node")
    if pair[0] == pair[1]:
        raise ValueError(f"self-loop on node {pair[0]!r}")
    return position[pair[0]], position[pair[1]]


@plain.register(Graph)
def _plain(graph: Graph, name: str) -> dict[str, Any]:
    parts = {"nodes": graph.nodes, "arcs": graph.arcs, "undirected": graph.undirected}
    parts |= {"marked": graph.marked} if graph.marked else {}
    return {key: sorted(plain(part, name), key=repr) for key, part in parts.items()}
