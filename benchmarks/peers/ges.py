"""Greedy equivalence search in each peer, with no cap on parents. `uv sync --group peers`.

States get BDeu, and measurements Gaussian BIC with a penalty of 2.
"""

import time
from typing import Any

import andrey
import pandas as pd
from tetrad_port import TetradPort

import bnlab
from peers.climbers import Timed


def has_states(data: pd.DataFrame) -> bool:
    return isinstance(data.dtypes.iloc[0], pd.CategoricalDtype)


def settings(data: pd.DataFrame) -> dict[str, Any]:
    return {"score": "bdeu"} if has_states(data) else {"score": "gaussian_bic", "penalty": 2}


def ours(data: pd.DataFrame, max_parents: int | None = None) -> Timed:
    """bnlab, whose time includes checking and summarising the frame."""
    started = time.process_time()
    graph = bnlab.learn(data, "ges", max_parents=max_parents, **settings(data))
    return graph, time.process_time() - started


def andrey_ges(data: pd.DataFrame) -> Timed:
    """Its BDeu has a prior on graphs too, which cannot be turned off."""
    if has_states(data):
        table, options = data.apply(lambda c: c.cat.codes), {"score_func": "local_score_BDeu"}
    else:
        table, options = data, {"score_func": "local_score_BIC_from_cov", "lambda_value": 2}
    started = time.process_time()
    found = andrey.ges(table, **options)
    seconds = time.process_time() - started
    marks = found.structure.to_pcalg().T
    return bnlab.as_graph(pd.DataFrame(marks > 0, data.columns, data.columns)), seconds


def tetrad_fges(data: pd.DataFrame) -> Timed:
    """It takes measurements only."""
    started = time.process_time()
    _, found = TetradPort().run_fges(data, penalty_discount=2, verbose=False)
    seconds = time.process_time() - started
    return bnlab.Graph(data.columns, found["directed_edges"], found["undirected_edges"]), seconds
