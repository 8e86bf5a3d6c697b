"""Where the nodes and edges of a graph go: in layers from causes to effects, by Graphviz.

Lengths are in points. Graphviz is given numbered boxes, and never a name.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from matplotlib.bezier import BezierSegment
from matplotlib.transforms import Bbox
from pygraphviz import AGraph

from bnlab.core.arrays import Floats, Ints, Matrix

Edge = tuple[int, int]
Size = tuple[float, float]

MOST_EDGES = 1_000  # that dot is given, and that a notebook draws unasked
_POINTS = 72  # in an inch, which is Graphviz's unit of sizes
_NUMBER = 26.0, 11.0  # the room for a number on an edge
_BELOW = 24  # the space between layers, in a sparse graph
_BETWEEN_LAGS = 50  # the least space between their columns
_LANE = 7  # the space between edges that pass through a layer
_SIDES = 5  # that dot keeps free to the left and right of a node, as well as a lane
_CLEARANCE = 5  # of a detour. Graphviz gives up on detours unless it is under half any space.
_ROW = 350  # a width that suits any page
_MARGIN = 4
# dot's time grows steeply with the number of places at which an edge passes through a layer.
_MOST_PASSES = 600
# The search for detours sets each edge, and each box, against every pair of boxes. Past this much
# work, which is enough for 1,000 edges among 100 nodes, edges run straight.
_MOST_DETOURING = 11_000_000


class Layout(NamedTuple):
    """`places[node]` is a centre, and a route the control points of cubic Bézier curves.

    A route runs from centre to centre. `frame` is round everything, and `spots` has the places for
    numbers on edges.
    """

    places: Floats
    routes: dict[Edge, Floats]
    frame: Bbox
    spots: dict[Edge, Floats]

    def route(self, a: int, b: int) -> Floats:
        """The route from `a` to `b`, whichever way it was laid."""
        return self.routes[a, b] if (a, b) in self.routes else self.routes[b, a][::-1]


def layout(placed_by: Matrix, others: Matrix, boxes: Floats) -> Layout:
    """Layers for `placed_by`, with nodes of the sizes `boxes[node, xy]`.

    The edges of `others` move no node, and go round those in their way.
    """
    sizes, wanted = tuple(map(tuple, boxes.tolist())), placed_by | others
    below = _BELOW + 2 * min(placed_by.sum() / max(len(sizes), 1), 4)
    laid = _layered(sizes, _downwards(placed_by), below)
    return _completed(laid, boxes, pairs(np.triu(wanted | wanted.T)))


def numbered_layout(matrix: Matrix, boxes: Floats, *, two_way: bool = False) -> Layout:
    """Layers with a spot on each edge, which is laid out as one more node.

    If `two_way`, a pair with both its cells set has a route and a spot for each.
    """
    n, edges = len(boxes), _downwards(matrix)
    back = [(a, b) for a, b in edges if two_way and matrix[a, b] and matrix[b, a]]
    keys, edges = [*edges, *((b, a) for a, b in back)], (*edges, *back)
    sizes = (*map(tuple, boxes.tolist()), *[_NUMBER] * len(edges))
    halves = tuple(half for i, (a, b) in enumerate(edges, n) for half in ((a, i), (i, b)))
    laid = _completed(_layered(sizes, halves, _BELOW / 2), np.reshape(sizes, (-1, 2)), halves)
    routes = {
        (a, b): np.vstack([laid.route(a, i), laid.route(i, b)[1:]])
        for i, (a, b) in enumerate(keys, n)
    }
    return Layout(
        laid.places[:n], routes, laid.frame, dict(zip(keys, laid.places[n:], strict=True))
    )


def lagged_layout(series: Ints, lags: Ints, matrix: Matrix, boxes: Floats) -> Layout:
    """A row for each series and a column for each lag. Edges at one time bow out to the right."""
    width, height = boxes.max(axis=0)
    step = width + _BETWEEN_LAGS + 4 * series.max()
    places = np.column_stack([-lags * step, -series * (height + _BELOW / 2)])
    routes, spots = {}, {}
    for edge in pairs(np.triu(matrix | matrix.T)):
        a, b = sorted(edge, key=lambda node: -lags[node])
        start, end, n_steps = places[a], places[b], lags[a] - lags[b]
        if n_steps:
            # To pass a column, an arc keeps to its parent's own lane, beside that row.
            aside = height / 2 + _BELOW / 4 * (n_steps - 1) / lags.max() if n_steps > 1 else 0
            lane = start[1] + (aside if end[1] > start[1] else -aside)
            bend, turn = [start[0] + width / 2, lane], [end[0] - step + width / 2, lane]
            last = [[end[0] - step / 2, lane], [end[0] - step / 2, 0.8 * end[1] + 0.2 * lane]]
            routes[a, b] = np.array([start, bend, bend, turn, *last, end])
        else:
            bow = [width / 2 + _BELOW + 0.3 * abs(start[1] - end[1]), 0]
            routes[a, b] = np.array([start, start + bow, end + bow, end])
        # A lagged arc has its spot off the middle, where it would meet any that it crosses.
        spots[a, b] = BezierSegment(routes[a, b][-4:])([0.3 if n_steps else 0.5])[0]
    corners = np.vstack([places - boxes / 2, places + boxes / 2, *spots.values()])
    frame = Bbox([corners.min(axis=0), corners.max(axis=0)]).padded(2 * _MARGIN)
    return Layout(places, routes, frame, spots)


def pairs(matrix: Matrix) -> list[Edge]:
    """The row and column of each cell that is set."""
    return [(a, b) for a, b in np.argwhere(matrix).tolist()]


def _downwards(matrix: Matrix) -> tuple[Edge, ...]:
    """Each edge, upper end first. Only an arc that closes a cycle has to point up."""
    arcs = nx.DiGraph()
    arcs.add_nodes_from(reversed(range(len(matrix))))
    arcs.add_edges_from(pairs(matrix & ~matrix.T))
    height = np.argsort(list(nx.dfs_postorder_nodes(arcs)))
    return tuple(pairs((matrix | matrix.T) & (height[:, None] > height)))


@functools.lru_cache(maxsize=8)  # a truth and its estimates share one
def _layered(sizes: tuple[Size, ...], edges: tuple[Edge, ...], below: float) -> Layout:
    """The unconnected parts of a graph, each in layers, set in rows from the largest on.

    Graphviz's own packing scatters lone nodes, or gives each a column as wide as the largest part.
    """
    whole = nx.empty_graph(len(sizes), nx.DiGraph)
    whole.add_edges_from(edges)
    boxes, parts = np.reshape(sizes, (-1, 2)), []
    for nodes in sorted(map(sorted, nx.weakly_connected_components(whole)), key=len, reverse=True):
        at = {node: i for i, node in enumerate(nodes)}
        part = _connected(boxes[nodes], [(at[a], at[b]) for a, b in whole.edges(nodes)], below)
        parts.append((nodes, part))
    extents = np.reshape([part.frame.size for _, part in parts], (-1, 2))
    places, frames = np.zeros_like(boxes), []
    routes: dict[Edge, Floats] = {}
    for (nodes, part), corner in zip(parts, _in_rows(extents), strict=True):
        shift = corner - [part.frame.x0, part.frame.y1]
        places[nodes] = part.places + shift
        routes |= {(nodes[a], nodes[b]): route + shift for (a, b), route in part.routes.items()}
        frames.append(part.frame.translated(*shift))
    return Layout(places, routes, Bbox.union(frames or [Bbox.unit()]), {})


def _in_rows(extents: Floats) -> Floats:
    """Upper left corners that set rectangles like centred words, in about a square."""
    extents = extents + _BELOW - _MARGIN
    widest = max(extents[:, 0].max(initial=0), 1.4 * math.sqrt(extents.prod(axis=1).sum()))
    rows: list[list[int]] = []
    for i, (width, _) in enumerate(extents):
        if not rows or extents[rows[-1], 0].sum() + width > widest:
            rows.append([])
        rows[-1].append(i)
    corners, top = np.zeros_like(extents), 0.0
    for row in rows:
        widths, heights = extents[row].T
        corners[row, 0], corners[row, 1] = widths.cumsum() - widths - widths.sum() / 2, top
        top -= heights.max()
    return corners


def _connected(boxes: Floats, edges: list[Edge], below: float) -> Layout:
    """All the nodes, and as many of the edges as dot has time for, the shortest first."""
    if not edges:
        return Layout(boxes / 2, {}, Bbox.from_bounds(0, 0, *boxes[0]).padded(_MARGIN), {})
    boxes = boxes + np.array([2 * _SIDES, 0])
    layer = _layers(boxes, edges)
    spans = {(a, b): layer[b] - layer[a] for a, b in edges}
    shortest = sorted(edges, key=spans.__getitem__)[:MOST_EDGES]
    passes = np.cumsum([spans[edge] - 1 for edge in shortest])
    kept = sorted(shortest[: np.searchsorted(passes, _MOST_PASSES, side="right")])
    graph = _graph(boxes, nodesep=_LANE / _POINTS, ranksep=below / _POINTS, nslimit=20)
    for a, b in kept:
        graph.add_edge(a, b, minlen=spans[a, b])
    if len(kept) < len(edges):  # a spine holds each node in its layer, whatever edges it has lost
        spine = [f"layer{depth}" for depth in range(max(layer) + 1)]
        graph.add_nodes_from(spine, width=0.01, height=0.01)
        graph.add_path(spine)
        for depth, joint in enumerate(spine):
            graph.add_subgraph([joint, *np.flatnonzero(np.equal(layer, depth))], joint, rank="same")
    graph.layout("dot")
    return _read(graph, len(boxes), kept)


def _layers(boxes: Floats, edges: list[Edge]) -> list[int]:
    """Each node's layer, from the top: dot's own, but that a very wide one is split."""
    graph = _graph(boxes, phase=1)  # which stops once the nodes have ranks
    graph.add_edges_from(edges)
    graph.layout("dot")
    ranks = np.array([int(graph.get_node(node).attr["rank"]) for node in range(len(boxes))])
    widths, heights = (boxes + np.array([_LANE, _BELOW])).T
    widest = max(_ROW, 1.7 * math.sqrt(widths @ heights))
    arcs, layer, top = nx.DiGraph(edges), [0] * len(boxes), 0
    for rank in np.unique(ranks):
        level = np.flatnonzero(ranks == rank).tolist()
        rows = min(math.ceil(widths[level].sum() / widest), len(level))
        # Nodes side by side are dealt to different rows, where they can stand under each other.
        # Those with more children than parents go lowest, which keeps the edges short.
        level = [node for row in range(rows) for node in level[row::rows]]
        level.sort(key=lambda node: arcs.out_degree[node] - arcs.in_degree[node])
        for i, node in enumerate(level):
            layer[node] = top + i * rows // len(level)
        top += rows
    return layer


def _completed(laid: Layout, boxes: Floats, edges: Iterable[Edge]) -> Layout:
    """With routes for those of `edges` that have none. The nodes stay where they are."""
    rest = [(a, b) for a, b in edges if (a, b) not in laid.routes and (b, a) not in laid.routes]
    if not rest:
        return laid
    work = (len(rest) + len(boxes)) * len(boxes) ** 2
    splines = "spline" if work <= _MOST_DETOURING else "line"
    graph = _graph(boxes, splines=splines, esep=f"+{_CLEARANCE}", notranslate="true")
    for node, (x, y) in enumerate(laid.places):
        graph.get_node(node).attr["pos"] = f"{x},{y}"
    graph.add_edges_from(rest)
    graph.layout("nop")
    more = _read(graph, len(boxes), rest)
    frame = Bbox.union([laid.frame, more.frame])
    return laid._replace(routes=laid.routes | more.routes, frame=frame)


def _graph(boxes: Floats, **attributes: Any) -> AGraph:
    graph = AGraph(directed=True)
    graph.graph_attr.update(attributes)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(dir="none", headclip="false", tailclip="false")
    for node, (width, height) in enumerate(boxes):
        graph.add_node(node, width=width / _POINTS, height=height / _POINTS)
    return graph


def _read(graph: AGraph, n: int, edges: Iterable[Edge]) -> Layout:
    places = np.vstack([_points(graph.get_node(node).attr["pos"]) for node in range(n)])
    routes = {}
    for a, b in edges:
        found = graph.get_edge(a, b).attr["pos"]
        routes[a, b] = _points(found) if found else np.linspace(places[a], places[b], 4)
    frame = Bbox(_points(graph.graph_attr["bb"]).reshape(2, 2))
    return Layout(places, routes, frame.padded(_MARGIN), {})


def _points(text: str) -> Floats:
    return np.array([point.split(",") for point in text.split()], dtype=float)
