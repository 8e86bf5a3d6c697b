"""The real tables that bnlab knows by name, each with its reference graph.

Sachs is bundled. The others are downloaded once. The manual has their credits.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from bnlab.core.files import BUNDLED
from bnlab.core.targets import INDEX
from bnlab.graph import Graph, from_matrix

Table = tuple[pd.DataFrame, Graph]

_HOST = "https://raw.githubusercontent.com"
_PETSHOP = (
    "amazon-science/petshop-root-cause-analysis/1c5992dc46a02c988a027e2219036d59e8158a91"
    "/dataset/high_traffic"
)
_FILES = {  # each with its place on the host, and its SHA-256
    "light_tunnel.csv": (
        "lkania/Causal-Regularization/4bcfdaec3246dbed90f19b22012a5f274b09d3b7"
        "/experiments/chamber/data/uniform_reference.csv",
        "dabfabf99e7919941a761335c813063b243f35e0302eb53cfdf69d7c9368719f",
    ),
    "light_tunnel_graph.csv": (
        "juangamella/causal-chamber-package/9fb5d82e391bb91a89a64f2e1c9b6ae8e7aed6d6"
        "/causalchamber/ground_truth/adjacencies/adjacency_lt_standard.csv",
        "753c1376140cbab550b395c05b84dca152e7118a2b9a2587616dd12292bcee22",
    ),
    "petshop.csv": (
        f"{_PETSHOP}/noissue/metrics.csv",
        "70396bba0040e45fbfc8d2edc2053ae08939c5fbaeb04259fa50aa57b35474fd",
    ),
    "petshop_graph.csv": (
        f"{_PETSHOP}/graph.csv",
        "8d1f7c34ad22f50d4fe201149856e55509dc9e5e06215341410e71a83fc36cdc",
    ),
    "syntren.zip": (
        "kurowasan/GraN-DAG/d86ab59325730d742d67b4a1c964bde5145a9b9c/data/syntren_p20.zip",
        "ff866971370d6b6eb9648845d69eb81ec5ad9d3640cb33794f876552dc29fe51",
    ),
}
# What each reagent is usually taken to act on. ICAM-2 is a general stimulus.
_ACTS_ON = {
    "aktinhib": "akt",
    "g0076": "pkc",
    "pma": "pkc",
    "psitect": "pip2",
    "u0126": "mek",
    "ly": "pip3",
    "b2camp": "pka",
}
_TUNNEL = r"^(red|green|blue|current|(ir|vis|pol|angle|l)_\d+)$"
_MOST_MISSING = 0.1  # of a service's latencies


def fetch(file: str) -> Path:
    """The checked copy in `BNLAB_DATA`, or with no such variable one that is downloaded once."""
    place, sha256 = _FILES[file]
    url = f"{_HOST}/{place}"
    if folder := os.environ.get("BNLAB_DATA"):
        path = Path(folder).expanduser() / file
        if not path.is_file():
            raise ValueError(f"BNLAB_DATA names {folder}, which has no {file}: save {url} as that")
        if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
            raise ValueError(f"{file} in BNLAB_DATA ({folder}) is not an exact copy of {url}")
        return path
    import pooch

    try:
        return Path(pooch.retrieve(url, sha256, file, pooch.os_cache("bnlab")))
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "its hash was wrong"
        raise ValueError(
            f"{file} could not be downloaded ({cause}). Save {url} under that name in a folder, "
            "and set the environment variable BNLAB_DATA to the folder"
        ) from None


def _sachs(*, with_interventions: bool) -> Table:
    cells = pd.read_csv(BUNDLED / "data" / "sachs" / "cells.csv")
    arcs = pd.read_csv(BUNDLED / "data" / "sachs" / "graph.csv").to_numpy()
    truth = Graph(pd.unique(arcs.ravel()).tolist(), arcs.tolist())
    condition = cells.pop("condition")
    if with_interventions:
        return cells.assign(**{INDEX: condition.map(_ACTS_ON)}), truth
    return cells[condition == "cd3_cd28"], truth


def _light_tunnel() -> Table:
    rows = pd.read_csv(fetch("light_tunnel.csv")).filter(regex=_TUNNEL)
    matrix = pd.read_csv(fetch("light_tunnel_graph.csv"), index_col=0)
    names = rows.columns.tolist()
    return rows, from_matrix(names, matrix.loc[names, names].to_numpy() != 0)


def _petshop() -> Table:
    metrics = pd.read_csv(fetch("petshop.csv"), header=[0, 1, 2], index_col=0)
    latency = metrics.xs(("latency", "Average"), level=[1, 2], axis="columns")
    rows = latency.loc[:, latency.isna().mean() < _MOST_MISSING].dropna().rename_axis(columns=None)
    calls = pd.read_csv(fetch("petshop_graph.csv"), index_col=0)
    delays = nx.from_pandas_adjacency(calls.T, nx.DiGraph)  # a service delays those that call it
    for dropped in calls.columns.difference(rows.columns):
        through = [(a, b) for a in delays.predecessors(dropped) for b in delays.successors(dropped)]
        delays.add_edges_from(through)
        delays.remove_node(dropped)
    return rows, Graph(rows.columns.tolist(), list(delays.edges))


def _syntren(number: int) -> Table:
    with np.load(fetch("syntren.zip")) as arrays:
        values, matrix = arrays[f"syntren/data{number}"], arrays[f"syntren/DAG{number}"]
    names = [f"G{i}" for i in range(len(matrix))]
    return pd.DataFrame(values, columns=names), from_matrix(names, matrix != 0)


TABLES: dict[str, Callable[[], Table]] = {
    "sachs": functools.partial(_sachs, with_interventions=False),
    "sachs_experiments": functools.partial(_sachs, with_interventions=True),
    "light_tunnel": _light_tunnel,
    "petshop": _petshop,
    "syntren": functools.partial(_syntren, 1),
    **{f"syntren_{number}": functools.partial(_syntren, number) for number in range(2, 11)},
}
