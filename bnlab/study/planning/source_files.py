"""Reading the files that a built-in source names, from the study file's folder."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bnlab.core.names import unknown
from bnlab.core.options import check
from bnlab.generation.fixed_networks import NamedNetwork
from bnlab.generation.fixed_tables import BUNDLED_TABLES, NamedGraph, NamedTable
from bnlab.reading.graph_files import read_graph
from bnlab.reading.grid import checked_path
from bnlab.reading.table_files import read_table


def with_files(kind: Any, options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The options, in which each name of a file carries what that holds."""
    options = dict(options)
    if kind == "network" and "name" in options:
        options["name"] = NamedNetwork.load(options["name"], folder)
    if kind != "table":
        return options
    name, truth, reading = options.get("name"), options.get("truth"), options.pop("reading", {})
    if isinstance(name, str | os.PathLike) and name not in BUNDLED_TABLES:
        path = folder / Path(name).expanduser()
        if not (path.suffix or path.exists()):
            raise unknown("table", str(name), BUNDLED_TABLES)
        options["name"] = NamedTable.load(read_table(path, **_checked(reading)), str(name))
    if isinstance(truth, str | os.PathLike):
        transpose = check("transpose_truth", options.pop("transpose_truth", False), bool)
        read = read_graph(checked_path(folder / Path(truth).expanduser()), transpose)
        options["truth"] = NamedGraph(str(truth), read.graph, read.latent)
    return options


def _checked(reading: Any) -> Mapping[str, Any]:
    if not isinstance(reading, Mapping):
        raise ValueError(
            f"reading: must be options of read_table, as in {{sep: tab}}, not {reading!r}"
        )
    known = list(inspect.signature(read_table).parameters)[1:]
    for option in reading.keys() - known:
        raise unknown("reading option", option, known)
    return reading
