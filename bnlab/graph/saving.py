"""`Graph.save`: a graph as other tools read it. A format refuses what it would not give back."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import pandas as pd

from bnlab.core.files import PathLike, write_atomically
from bnlab.core.names import listed, require_unique, to_csv
from bnlab.graph import Graph, Marked, from_ends, to_ends

_WORDS = {"-->": "directed", "---": "undirected", "<->": "bidirected"}
_SHAPES = {"-": "none", "<": "normal", ">": "normal", "o": "odot"}
_DAGITTY = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@"}


def _edges(graph: Graph) -> list[Marked]:
    """With their marks as Tetrad writes them."""
    arcs = [(a, "-->", b) for a, b in graph.arcs]
    return [*arcs, *((a, "---", b) for a, b in graph.undirected), *graph.marked]


def _csv(graph: Graph) -> str:
    rows = [(a, b, _WORDS.get(mark, mark)) for a, mark, b in _edges(graph)]
    joined = {name for row in rows for name in row[:2]}
    rows += [(node, "", "") for node in graph.nodes if node not in joined]
    table = pd.DataFrame(rows, columns=["parent", "child", "mark"])
    if not (graph.undirected or graph.marked):
        del table["mark"]
    text = io.StringIO()  # with every cell quoted, so that no name passes for a comment
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(csv.reader(io.StringIO(to_csv(table).decode())))
    return text.getvalue()


def _dot(graph: Graph) -> str:
    from pygraphviz import AGraph

    drawn = AGraph(directed=True, strict=False)
    drawn.add_nodes_from(graph.nodes)
    for a, mark, b in _edges(graph):
        ends = {"dir": "both", "arrowtail": _SHAPES[mark[0]], "arrowhead": _SHAPES[mark[2]]}
        drawn.add_edge(a, b, **({} if mark == "-->" else ends))
    return str(drawn.string())


def _tetrad(graph: Graph) -> str:
    edges = [f"{i}. {a} {mark} {b}\n" for i, (a, mark, b) in enumerate(_edges(graph), 1)]
    return f"Graph Nodes:\n{';'.join(map(str, graph.nodes))}\n\nGraph Edges:\n{''.join(edges)}"


def _gml(graph: Graph) -> str:
    return "\n".join(nx.generate_gml(graph.to_networkx())) + "\n"


def _graphml(graph: Graph) -> str:
    content = io.BytesIO()
    nx.write_graphml_xml(graph.to_networkx(), content)
    return content.getvalue().decode()


def _dagitty(graph: Graph) -> str:
    marks = {mark for _, mark, _ in _edges(graph)}
    kind = "pag" if marks & {"o->", "o-o"} else "pdag" if "---" in marks else "dag"
    quoted = {node: '"{}"'.format(str(node).replace('"', '\\"')) for node in graph.nodes}
    edges = [f"{quoted[a]} {_DAGITTY[mark]} {quoted[b]}" for a, mark, b in _edges(graph)]
    return "\n".join([f"{kind} {{", *quoted.values(), *edges, "}\n"])


class _Format(NamedTuple):
    write: Callable[[Graph], str]
    lost: str  # a pattern, found in any name that would not come back as it is
    has_marks: bool = True


_CONTROL = r"[\x00-\x1f\x7f]"
_FORMATS = {
    ".csv": _Format(_csv, rf"{_CONTROL}|^\s|\s$|^'\s*[=+@-]"),
    ".dot": _Format(_dot, rf"{_CONTROL}|\\|^[%\ufeff]"),
    ".txt": _Format(_tetrad, rf"{_CONTROL}|[\s;,{{}}]|^[(#`]|^sep="),
    # An attribute could hold a mark, but the tools that read these would take the edge for an arc.
    ".gml": _Format(_gml, r"^(\(\)|\[\])$", has_marks=False),
    ".graphml": _Format(_graphml, r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", has_marks=False),
    ".dagitty": _Format(_dagitty, rf"{_CONTROL}|\\|^graph$"),
}


def save(graph: Graph, path: PathLike) -> None:
    """Write the format that the end of the file's name gives."""
    path = Path(path).expanduser()
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise ValueError(f"{path.name}: a graph file's name ends in {', '.join(_FORMATS)}")
    names = list(map(str, graph.nodes))
    require_unique(names, "node")
    graph = from_ends(names, to_ends(graph))
    if obstacle := _obstacle(graph, _FORMATS[suffix]):
        others = listed(other for other, one in _FORMATS.items() if not _obstacle(graph, one))
        remedy = f"{others} can hold this graph" if others else "no format can hold this graph"
        raise ValueError(f"a {suffix} file cannot hold {obstacle}; {remedy}")
    write_atomically(path, _FORMATS[suffix].write(graph).encode())


def _obstacle(graph: Graph, form: _Format) -> str | None:
    if graph.marked and not form.has_marks:
        a, mark, b = graph.marked[0]
        return f"the edge {a!r} {mark} {b!r}"
    for name in graph.nodes:
        if not name or re.search(form.lost, str(name)):
            return f"the name {name!r}"
    return None
