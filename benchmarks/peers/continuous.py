"""Searches with Gaussian BIC, a penalty of 2 and no cap on parents. `uv sync --group peers`."""

import time
from typing import Any

import andrey
import flopsearch
import pandas as pd

import bnlab
from peers.climbers import Timed, in_r

SETTINGS = {"score": "gaussian_bic", "penalty": 2}


def ours(data: pd.DataFrame, method: str, **options: Any) -> Timed:
    """bnlab, whose time includes checking the frame and making its moments."""
    started = time.process_time()
    options = {"restarts": 0} | options if method == "boss" else options
    graph = bnlab.learn(data, method, seed=0, **SETTINGS, **options)
    return graph, time.process_time() - started


def flop(data: pd.DataFrame, restarts: int = 0) -> Timed:
    started = time.process_time()
    marks = flopsearch.flop(data.to_numpy(), 2.0, restarts=restarts)
    seconds = time.process_time() - started
    return _graph(data, marks), seconds


def andrey_climb(data: pd.DataFrame) -> Timed:
    started = time.process_time()
    found = andrey.hc(data, score_func="local_score_BIC_from_cov", lambda_value=2)
    seconds = time.process_time() - started
    return _graph(data, found.structure.to_pcalg().T), seconds


def _graph(data: pd.DataFrame, marks: Any) -> bnlab.Graph:
    return bnlab.as_graph(pd.DataFrame(marks > 0, data.columns, data.columns))


def bnlearn_climb(data: pd.DataFrame) -> Timed:
    return in_r(data, "hc(data, score = 'bic-g', k = log(nrow(data)))")
