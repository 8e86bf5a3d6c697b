"""PC and FCI in each peer, at the level 0.01 and with up to five variables given.

States get Pearson's test, and measurements Fisher's z. `uv sync --group peers`.
"""

import time

import andrey
import numpy as np
import pandas as pd
from tetrad_port import TetradPort

import bnlab
from bnlab.graph import from_ends
from peers.climbers import Timed, in_r
from peers.ges import has_states


def ours(data: pd.DataFrame, method: str) -> Timed:
    """bnlab, whose time includes checking and summarising the frame."""
    test = "chi_squared" if has_states(data) else "fisher_z"
    started = time.process_time()
    graph = bnlab.learn(data, method, test=test)
    return graph, time.process_time() - started


def andrey_core(data: pd.DataFrame, method: str) -> Timed:
    table = data.apply(lambda c: c.cat.codes) if has_states(data) else data
    test = "chisq" if has_states(data) else "fisherz"
    started = time.process_time()
    found = getattr(andrey, method)(table, alpha=0.01, indep_test=test, max_depth=5)
    seconds = time.process_time() - started
    marks = found.structure.to_pcalg()
    if method == "pc":
        return bnlab.as_graph(pd.DataFrame(marks.T > 0, data.columns, data.columns)), seconds
    return from_ends(data.columns, np.where((marks == 1) & (marks.T == 3), 3, marks)), seconds


def tetrad_port(data: pd.DataFrame, method: str) -> Timed:
    """It takes measurements only."""
    run, options = getattr(TetradPort(), f"run_{method}"), {"alpha": 0.01, "depth": 5}
    options |= {"initial_algorithm": "pc"} if method == "fci" else {}
    started = time.process_time()
    found, _ = run(data, verbose=False, **options)
    seconds = time.process_time() - started
    edges = [edge.split()[:3] for edge in found["edges"]]
    arcs, loose = ([(a, b) for a, mark, b in edges if mark == own] for own in ("-->", "---"))
    marked = [edge for edge in edges if edge[1] in ("o->", "<-o", "<->", "o-o")]
    return bnlab.Graph(data.columns, arcs, loose, marked=marked), seconds


def bnlearn(data: pd.DataFrame, method: str) -> Timed:
    test = "x2-adf" if has_states(data) else "zf"
    table = data.apply(lambda c: c.cat.codes) if has_states(data) else data
    return in_r(
        table, f"pc.stable(data, test = '{test}', alpha = 0.01, max.sx = min(5, ncol(data) - 2))"
    )
