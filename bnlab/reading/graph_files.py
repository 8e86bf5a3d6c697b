"""Graphs that other tools wrote: matrices, edge lists, and the languages of those tools."""

import itertools
import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyparsing as pp

from bnlab.core import limits
from bnlab.core.names import from_csv, listed, require_unique
from bnlab.generation.network_files import FORMATS, load_network
from bnlab.graph import MARKS, Graph, Marked
from bnlab.graph.conversions import as_graph, edge_between, from_edges, networkx_edges
from bnlab.reading import grid, values

Rows = dict[int, list[str]]  # the cells of each line that is not empty
ARROW = re.compile(r"(?:\d+\.\s+)?(.+?)\s*((?<=\s)[-o<]?--?[-o>](?=\s)|<?-+>|<-+|→)\s*(.+?);?")
_HEADINGS = ["parent child", "from to", "source target", "cause effect", "tail head"]
_HEADINGS += ["node1 node2", "variable1 variable2", "v w e"]  # Tetrad, Bayesys and dagitty
_MARK = r"[-o@<]?-+[-o@>]?|→|(un|bi)?directed"
_MARK_OF = {"→": "-->", "directed": "-->", "undirected": "---", "bidirected": "<->"}
_DAGITTY_MARKS = ["->", "<-", "--", "<->", "@->", "<-@", "@-@", "--@", "@--"]
_FLAGS = dict.fromkeys(["false", "f", "no"], 0) | dict.fromkeys(["true", "t", "yes"], 1)
_END_OF = {"none": "-", "odot": "o"} | dict.fromkeys(["normal", "vee", "open", "empty"], ">")
# In a column with such a name, a 0 is likely to say that the pair has no edge.
_PRESENCE = r"weight|strength|prob|freq|coef|^value|presen|exist|select|includ|signif|(edge|arc)$"
_FORBIDDEN = r"forbid(den)?|prohibit(ed)?|blacklist(ed)?"


class Read(NamedTuple):
    """A graph from a file."""

    graph: Graph
    complete: bool = True  # an edge list need not name its isolated nodes
    notes: tuple[str, ...] = ()
    possible_header: tuple[str, ...] = ()  # a first edge that could as well be a header
    latent: tuple[str, ...] = ()
    is_matrix: bool = False

    def among(self, names: Iterable[Hashable]) -> Graph:
        """The graph, with any of `names` that an edge list left out as isolated nodes."""
        nodes = dict.fromkeys([*self.graph.nodes, *([] if self.complete else names)])
        return Graph(nodes, self.graph.arcs, self.graph.undirected, marked=self.graph.marked)


def matrix(rows: Rows, transpose: bool) -> Read | None:
    """A square of numbers under their names, if the rows are that. A title may come first."""
    table = list(rows.values())
    width = len(table[-1])
    for n in (width, width - 1):  # without labels on the rows, and with
        numbers = [[_number(cell) for cell in row[-n:]] for row in table]
        is_full = [
            len(row) == width and 2 * found.count(None) < n
            for row, found in zip(table, numbers, strict=True)
        ]
        if 1 < n < len(table) and all(is_full[-n:]) and not any(is_full[: -n - 1]):
            break
    else:
        return None
    names, labels = table[-n - 1][-n:], [row[0] for row in table[-n:]]
    is_listed = any(map(_ends, table[:-n])) and set(labels) != set(names)
    is_numbers = set(names) <= {"-1", "0", "1"} or (is_full[-n - 1] and len(set(names)) < n)
    is_square = n < width == len(table[-n - 1]) and None not in map(_number, table[-n - 1])
    if is_listed or is_numbers or is_square or len(names) < n:
        return None
    is_counted = any(labels == [str(i + start) for i in range(n)] for start in (0, 1))
    is_named = n < width and (set(labels) == set(names) or not is_counted)
    frame = pd.DataFrame(numbers[-n:], labels if is_named else names, names, dtype=float)
    if width == 2 and not frame.isin([-1, 0, 1]).all(axis=None):  # two edges of numbered nodes
        return None
    if len(wrong := np.argwhere(~np.isfinite(frame))):
        i, j = wrong[0]
        line, cell = list(rows)[i - n], table[i - n][j - n]
        raise ValueError(f"line {line} has {cell!r}, but a matrix is a square of numbers")
    frame = frame.T if transpose else frame
    # Weights are not whole, as codes are, and do not run both ways, as probabilities do.
    if (frame % 1).any(axis=None) and not (frame * frame.T).any(axis=None):
        note = "Every cell of the matrix that is not 0 counts as an arc."
        return Read(as_graph(frame != 0), notes=(note,), is_matrix=True)
    return Read(as_graph(frame), is_matrix=True)


def headed_list(rows: Rows) -> Read | None:
    """The edges under a header that names their ends, if there is one."""
    for top, header in itertools.islice(rows.items(), 20):
        if ends := _ends(header):
            elsewhere = {cell for line, cells in rows.items() if line != top for cell in cells}
            if top == min(rows) or not elsewhere & {header[end] for end in ends}:
                break
    else:
        return None
    require_unique(list(filter(None, header)), "column")
    body = {line: cells for line, cells in rows.items() if line > top}
    if all(len(cells) == len(header) + 1 for cells in body.values()):  # R's row names
        body = {line: cells[1:] for line, cells in body.items()}
    if too_long := [line for line, cells in body.items() if len(cells) > len(header)]:
        raise ValueError(f"line {too_long[0]} has more cells than the header")
    padded = [cells + [""] * (len(header) - len(cells)) for cells in body.values()]
    table = pd.DataFrame(padded, list(body), header, dtype=object)
    marks, ignored = dict.fromkeys(body, "-->"), []
    for name in (name for i, name in enumerate(header) if name and i not in ends):
        column = table[name].str.lower()[table[name] != ""]
        is_mark = column.str.fullmatch(_MARK) & (column != "-")  # alone, that may be a sign
        if name.lower() in ("directed", "dependency") or is_mark.any():
            marks |= {line: _mark(cell, f"line {line} has {name}") for line, cell in column.items()}
            continue
        ignored.append(name)
        for line, cell in column.items():
            is_absent = _number(cell) == 0 and re.search(_PRESENCE, name.lower())
            if is_absent or re.fullmatch(_FORBIDDEN, cell):
                raise ValueError(
                    f"line {line} has {name} {cell}, which may mean that it is no edge: keep "
                    "only the rows that are edges, or only the columns of their two ends"
                )
    pairs = table.iloc[:, ends].to_numpy().tolist()
    edges = [(a, mark, b) for (a, b), mark in zip(pairs, marks.values(), strict=True) if a and b]
    notes = []
    if top > min(rows):
        notes.append(f"The text above the header, line {top}, was left out.")
    if ignored:
        notes.append(f"Every listed edge counts, whatever its {listed(ignored)}.")
    return _of_edges([name for pair in pairs for name in pair if name], edges, *notes)


def bare_list(rows: Rows) -> Read:
    """On each line a parent and a child, two names with a mark between them, or one name."""
    nodes: list[str] = []
    edges: list[Marked] = []
    for line, cells in rows.items():
        if len(cells) != 2 and (arrow := ARROW.fullmatch(" ".join(cells))):
            a, mark, b = arrow.groups()
            cells = [b, a] if mark[0] == "<" else [a, b]
            edges.append((a, _mark(mark, f"line {line} has"), b))
        elif len(cells) == 2 and all(cells):
            edges.append((cells[0], "-->", cells[1]))
        elif len(cells) != 1:
            raise ValueError(
                f"line {line} is not a pair of names. An edge list with weights needs the headers "
                "'parent' and 'child'; a matrix is a square of numbers under a row of names"
            )
        if any(re.search(r"^[][]$|[{}]|->|\]\[| \[\w+ ?=", name) for name in cells):
            raise ValueError(f"line {line} is not one edge; JSON cannot be read")
        nodes += cells
    pairs = [tuple(cells) for cells in rows.values() if len(cells) == 2]
    is_odd = len(pairs) > 1 and all(nodes.count(name) == 1 for name in pairs[0])
    return _of_edges(nodes, edges)._replace(possible_header=pairs[0] if is_odd else ())


def tetrad(text: str) -> Read:
    """Its text format, in which a latent variable is listed in brackets."""
    head, _, tail = text.partition("Graph Edges:")
    listing = head.split("Nodes:", 1)[-1]
    sep = next((sep for sep in ";," if sep in listing), r"\s")
    declared = [name.strip() for name in re.split(rf"[{sep}\n]", listing) if name.strip()]
    latent = {name: name[1:-1] for name in declared if name[0] + name[-1] == "()"}
    # Only the list of nodes tells a name with spaces from one that an edge's properties follow.
    spaced = [re.escape(name) for name in [*declared, *latent.values()] if " " in name]
    end = "|".join([*sorted(spaced, key=len, reverse=True), r"\S+"])
    pattern = re.compile(rf"\s*(?:\d+\.\s+)?(?P<a>{end})\s+(?P<mark>{_MARK})\s+(?P<b>{end})(\s|$)")
    edges: list[Marked] = []
    for line, written in enumerate(tail.split("\n"), head.count("\n") + 1):
        if found := pattern.match(written):
            a, mark, b = found.group("a", "mark", "b")
            edges.append((latent.get(a, a), _mark(mark, f"line {line} has"), latent.get(b, b)))
        elif written.rstrip().endswith(":"):  # the next section
            break
        elif written.strip():
            raise ValueError(f"line {line} is not an edge")
    nodes = [latent.get(name, name) for name in declared] + [n for edge in edges for n in edge[::2]]
    return _of_edges(nodes, edges)._replace(complete=True, latent=tuple(latent.values()))


def model_string(text: str) -> Read:
    """bnlearn's `[A][B][C|A:B]`, which has each node and then its parents."""
    families = [re.split(r"\s*[|:]\s*", one) for one in re.findall(r"\[\s*([^]]*?)\s*\]", text)]
    edges = [(parent, "-->", child) for child, *parents in families for parent in parents]
    return _of_edges([family[0] for family in families], edges)._replace(complete=True)


def dot(text: str) -> Read:
    """Graphviz's language. An edge has the ends that Graphviz would draw."""
    from pygraphviz import AGraph, DotError

    try:
        drawn = AGraph(string=text)
    except DotError:
        raise ValueError("it is not valid DOT, or is cut short") from None
    attributes = {node: node.attr.to_dict() for node in drawn.nodes()}
    for node, given in attributes.items():
        # pyAgrum repeats the node's number in its label, and Graphviz has an escape for it.
        given["label"] = given.get("label", "").removeprefix(f"({node}) ").replace(r"\N", node)
    edges = [(e[0], _dot_mark(e, drawn.is_directed()), e[1]) for e in drawn.edges()]
    return _labelled(attributes, edges, numbered=r"\d+")


def markup(text: str, language: str) -> Read:
    """GML or GraphML, as networkx reads them."""
    import networkx as nx

    try:
        found = nx.parse_gml(text, label="id") if language == "GML" else nx.parse_graphml(text)
    except Exception as error:  # on a damaged file networkx raises errors of many kinds
        raise ValueError(f"it is not valid {language}, or is cut short ({error})") from None
    numbered = ".*" if language == "GML" else r"n?\d+"
    read = _labelled(dict(found.nodes(data=True)), list(networkx_edges(found)), numbered)
    return read._replace(complete=True)


def dagitty(text: str) -> Read:
    """Its model code. pgmpy's reader of that takes an undirected edge for an arc."""
    flags: dict[str, set[str]] = {}
    edges: list[Marked] = []

    def record(found: Any) -> list[str]:
        """A statement is a chain, each of whose ends is a node or all the nodes in some braces."""
        *chain, attributes = found.as_list()
        ends, marks = chain[::2], chain[1::2]
        if chain == [["graph"]]:  # the attributes of the whole
            return []
        for node in (nodes := [node for end in ends for node in end]):
            flags.setdefault(node, set()).update([] if marks else attributes)
        for first, mark, second in zip(ends, marks, ends[1:], strict=False):
            edges.extend(itertools.product(first, [_mark(mark, "it has")], second))
        return nodes

    quoted = pp.QuotedString('"', esc_quote='\\"', convert_whitespace_escapes=False)
    name = quoted | pp.Regex(r"-?[\w.]+")
    attribute = name + pp.Opt("=" + name).suppress()
    attributes = pp.Group(pp.Opt(pp.Suppress("[") + attribute[...] + pp.Suppress("]")))
    block = pp.Forward()
    end = pp.Group(name | block)
    statement = (end + (pp.one_of(_DAGITTY_MARKS) + end)[...] + attributes).set_parse_action(record)
    block <<= (
        pp.Suppress("{") + (pp.Suppress(name + "=" + name) | statement)[...] - pp.Suppress("}")
    )
    try:
        (name[1, 2] + block).ignore(pp.one_of("; ,")).parse_string(text, parse_all=True)
    except pp.ParseBaseException as error:
        raise ValueError(f"line {error.lineno} is not valid dagitty, or it is cut short") from None
    except RecursionError:
        raise ValueError("its braces are nested too deeply") from None
    latent = tuple(node for node, own in flags.items() if own & {"latent", "unobserved", "l", "u"})
    selected = listed(node for node, own in flags.items() if "selected" in own)
    notes = [f"The selection on {selected} is not taken into account."] if selected else []
    return _of_edges(flags, edges, *notes)._replace(complete=True, latent=latent)


def _labelled(attributes: dict[Any, dict[str, Any]], edges: list[Marked], numbered: str) -> Read:
    """Many tools number their nodes, and give each name as an attribute."""
    names = {node: str(node) for node in attributes}
    for node, given in attributes.items():
        label = str(given.get("label", "")) or str(given.get("name", ""))
        if label and re.fullmatch(numbered, str(node)):
            names[node] = label
    require_unique(list(names.values()), "node")
    latent = tuple(names[node] for node, given in attributes.items() if _is_latent(node, given))
    named = [(names[a], mark, names[b]) for a, mark, b in edges]
    return _of_edges(names.values(), named)._replace(latent=latent)


def _is_latent(node: Any, given: dict[str, Any]) -> bool:
    """Whether a node is declared hidden, by an attribute or by DoWhy's label."""
    observed, latent, label = (str(given.get(key, "")) for key in ("observed", "latent", "label"))
    if _number(observed) == 0 or _number(latent) == 1:
        return True
    return "unobserved confounders" in (str(node).lower(), label.lower())


def _dot_mark(edge: Any, is_directed: bool) -> str:
    # `attr.items()` would leave out the values that come from `edge [...]`.
    given = {key: value for key, value in edge.attr.to_dict().items() if value}
    if given.get("mark") in MARKS:  # as `Graph.to_networkx` leaves it
        return str(given["mark"])
    if "invis" in given.get("style", ""):
        raise ValueError(f"the edge {tuple(edge)} is invisible: remove it, or its style")
    # A shape for the tail is meant, even where it lacks the `dir` that would have it drawn.
    usual = "both" if "arrowtail" in given else "forward" if is_directed else "none"
    plain = "normal" if is_directed or "dir" in given else "none"
    ends = []
    for key, way in (("arrowtail", "back"), ("arrowhead", "forward")):
        shape = given.get(key, plain) if given.get("dir", usual) in (way, "both") else "none"
        if shape not in _END_OF:
            raise ValueError(f"the edge {tuple(edge)} has {key}={shape}, not normal, none or odot")
        ends.append(_END_OF[shape])
    return edge_between(*ends)


def _of_edges(nodes: Iterable[Hashable], edges: Sequence[Marked], *notes: str) -> Read:
    unique = dict.fromkeys(nodes)
    limits.require_within(len(unique), limits.VARIABLES, "variables")
    if selected := [" ".join(map(str, edge)) for edge in edges if edge[1] in ("--o", "o--")]:
        notes = (*notes, f"Taken as undirected: {', '.join(selected)}.")
    keys = pd.Series([values.spelling_key(str(node), False) for node in unique], list(unique))
    if alike := listed(map(repr, keys.index[keys.duplicated(keep=False)])):
        notes = (*notes, f"Taken as different variables, though spelt alike: {alike}.")
    return Read(from_edges(unique, edges), False, notes)


def _ends(header: list[str]) -> list[int]:
    """Where the parent and the child are, if this row is the header of an edge list."""
    words = [re.sub(r"[ ._]", "", cell.lower()) for cell in header]
    pair = next((pair for pair in map(str.split, _HEADINGS) if set(pair) <= set(words)), [])
    return [words.index(word) for word in pair[:2]]


def _number(cell: str) -> float | None:
    try:
        return float(_FLAGS.get(cell.lower(), cell.replace(",", ".").replace("−", "-")))
    except ValueError:
        return None


def _mark(cell: str, place: str) -> str:
    """As Tetrad would write it. A flag says whether the edge is directed."""
    if _number(cell) in (0, 1):
        return "-->" if _number(cell) else "---"
    if not re.fullmatch(_MARK, cell):
        raise ValueError(f"{place} {cell}, which is no kind of edge, such as ->, -- or o->")
    return _MARK_OF.get(cell, f"{cell[0]}-{cell[-1]}".replace("@", "o"))


_DOT = r'(?im)^[ \t]*(strict\s+)?(di)?graph\b\s*("[^"]*"|[\w.]+)?\s*\{'
_DAGITTY = r'(?i)\s*(p?dag|[mp]ag)\b\s*("[^"]*"|[\w.]+)?\s*\{'
_MARKUP = {
    "GraphML": r"(?s)\A\s*(<[?!].*)?<graphml\b",
    "GML": r"(?m)^[ \t]*graph\s*\[(\s|directed|node)",
}
_MODEL_STRING = r'\s*"?(\[[^][]+\]\s*)+"?\s*'
# Comments, a code fence, Excel's hint, R's printed row numbers, and networkx's empty attributes.
_ASIDES = r"(?m)^ *(#.*|```.*|sep=.$|\[\d+,?\] )| \{\}$"
_KNOWLEDGE = ("/knowledge", "addtemporal", "forbiddirect", "requiredirect")  # Tetrad's headings


def load_graph(path: str | Path) -> Graph:
    """Read a graph from any file that `bnlab compare` takes, such as one that `Graph.save` wrote.

    Parameters
    ----------
    path : str or Path
        An edge list or a labelled matrix from row to column, as UTF-8 text or a workbook; DOT,
        GML, GraphML, dagitty, Tetrad's text or bnlearn's model string; or what `load_network`
        takes by name or path. Two opposite arcs are one undirected edge.

    Returns
    -------
    Graph
        Any hidden variables that the file declares are among its nodes. What was assumed in
        reading it is said in a warning.

    Examples
    --------
    >>> import bnlab
    >>> len(bnlab.load_graph("asia").arcs)
    8
    """
    read = read_graph(path)
    for note in read.notes:
        warnings.warn(f"{Path(path).name}: {note}", stacklevel=2)
    return read.graph


def read_graph(name: str | Path, transpose: bool = False) -> Read:
    """A file or a standard network. With `transpose`, it is a matrix from column to row."""
    path = Path(name).expanduser()
    if path.suffix.lower() in FORMATS or not (path.suffix or path.exists()):
        read = Read(load_network(name).graph)
    else:
        grid.checked_path(path)
        try:
            if path.suffix.lower() in grid.WORKBOOKS:
                cells, _ = grid.read_sheet(path, None, "save the graph's sheet by itself")
                read = _table(cells.loc[:, (cells != "").any()], transpose)
            else:
                read = _text(grid.read_text(path, "utf-8", "save it as that"), transpose)
        except ValueError as error:
            raise ValueError(f"{path.name}: {error}") from None
    if transpose and not read.is_matrix:
        raise ValueError(f"{path.name} is not a matrix, so it cannot be transposed")
    return read


def _text(text: str, transpose: bool) -> Read:
    if re.search(_DOT, text):
        return dot(text)
    for language, start in _MARKUP.items():
        if re.search(start, text):
            return markup(text, language)
    text = re.sub(_ASIDES, "", grid.uncommented(text, 3))  # two numbers are an edge
    if re.match(_DAGITTY, text):
        return dagitty(text)
    if re.fullmatch(_MODEL_STRING, text):
        return model_string(text)
    if re.search(r"(?m)^[ \t]*Graph Edges:", text):
        return tetrad(text)
    # An edge list's lines may differ in width, so their evenness shows nothing.
    lines = re.sub(r'"[^"\n]*"', "", text).split("\n")
    sep = max("\t;,", key=lambda sep: sum(sep in line for line in lines))
    if not any(sep in line or ARROW.fullmatch(line) for line in lines):
        sep = " "
    quote = "'" if sep == " " and '"' not in text else '"'
    return _table(grid.split(text.split("\n"), sep, quote), transpose)


def _table(written: pd.DataFrame, transpose: bool) -> Read:
    rows = {}
    for line, *cells in written.fillna("").itertuples():
        if filled := [i for i, cell in enumerate(cells) if cell]:
            rows[line] = list(map(from_csv, cells[: filled[-1] + 1]))
    if not rows:
        raise ValueError("it is empty; a graph with no edges still has the header parent,child")
    is_knowledge = any(len(one) == 1 and one[0].lower() in _KNOWLEDGE for one in rows.values())
    if is_knowledge and not _ends(rows[min(rows)]):
        raise ValueError(
            "it is a Tetrad knowledge file, which lists tiers and forbidden or required arcs, "
            "and is no graph"
        )
    return matrix(rows, transpose) or headed_list(rows) or bare_list(rows)
