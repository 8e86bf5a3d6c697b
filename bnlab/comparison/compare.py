"""`compare`: one estimate against its truth, aligned by name."""

import math
from dataclasses import dataclass
from typing import Any

from bnlab.comparison.counts import count
from bnlab.comparison.metrics import METRICS, weigh
from bnlab.graph import as_graph, dag_matrix, require_same_names, to_matrix


@dataclass(frozen=True)
class Comparison:
    """The counts and metrics that docs/method.md defines. A metric of 0/0 is NaN."""

    tp: int
    flip: int
    unoriented: int
    fp: int
    fn: int
    tn: int
    forward_paths: int
    true_paths: int
    learned_paths: int
    cyclic: bool
    directed_sensitivity: float
    undirected_sensitivity: float
    undirected_precision: float
    false_positive_rate: float
    direction_ratio: float
    directed_precision: float
    undirected_f1: float
    path_sensitivity: float
    path_precision: float
    shd: int


def compare(truth: Any, estimate: Any) -> Comparison:
    """Score `estimate` against the DAG `truth`. Each is anything that `as_graph` takes."""
    truth, estimate = as_graph(truth), as_graph(estimate)
    require_same_names(truth.nodes, estimate.nodes, ("the truth", "the estimate"))
    counts, cyclic = count(dag_matrix(truth, "the truth"), to_matrix(estimate, truth.nodes))
    values = counts._asdict()
    for name, metric in METRICS.items():
        values[name] = weigh(values, metric.top)
        if metric.bottom is not None:
            bottom = weigh(values, metric.bottom)
            values[name] = values[name] / bottom if bottom else math.nan
    return Comparison(**values, cyclic=cyclic)
