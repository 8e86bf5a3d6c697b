"""Graphs that other tools wrote: opening a file, and telling which form it has."""

import re
from pathlib import Path

import pandas as pd

from bnlab.core.escaping import from_csv
from bnlab.generation.network_files import FORMATS, load_network
from bnlab.reading import grid
from bnlab.reading.graph_forms import (
    ARROW,
    Read,
    bare_list,
    dot,
    headed_list,
    matrix,
    model_string,
    tetrad,
)

_DOT = r'(?im)^[ \t]*(strict\s+)?(di)?graph\b\s*("[^"]*"|[\w.]+)?\s*\{'
_MODEL_STRING = r'\s*"?(\[[^][]+\]\s*)+"?\s*'
# Comments, a code fence, Excel's hint, R's printed row numbers, and networkx's empty attributes.
_ASIDES = r"(?m)^ *(#.*|```.*|sep=.$|\[\d+,?\] )| \{\}$"
_KNOWLEDGE = ("/knowledge", "addtemporal", "forbiddirect", "requiredirect")  # Tetrad's headings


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
    text = re.sub(_ASIDES, "", text)
    if re.fullmatch(_MODEL_STRING, text):
        return model_string(text)
    if "Graph Edges:" in text:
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
    if any(len(cells) == 1 and cells[0].lower() in _KNOWLEDGE for cells in rows.values()):
        raise ValueError(
            "it is a Tetrad knowledge file, which lists tiers and forbidden or required arcs, "
            "and is no graph"
        )
    return matrix(rows, transpose) or headed_list(rows) or bare_list(rows)
