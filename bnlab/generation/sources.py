"""The table of sources, and `simulate`, which runs any of them."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bnlab import limits
from bnlab.generation import random_networks
from bnlab.graph import Graph, as_graph, dag_matrix, require_same_names
from bnlab.options import Count, Seed, check
from bnlab.plugins import Builtin, Plugin, bind

SOURCES = {
    "random": Builtin(random_networks.random_source, random_networks.check_size),
}


def simulate(
    kind: str | Callable[..., Any], n_cases: int, *, seed: Seed = None, **options: Any
) -> tuple[pd.DataFrame, Graph]:
    """Draw `n_cases` cases from a source, and return them with the true graph.

    `kind="random"` takes the options of `random_network`, of which `n_variables` is required.
    """
    source = bind_source(kind, options)
    return draw(source, check_cases(source, n_cases), seed)


def bind_source(kind: Any, options: Mapping[str, Any]) -> Plugin:
    """The source that `kind` names, with checked options."""
    return bind(kind, options, SOURCES, "kind")


def check_cases(source: Plugin, n_cases: Any) -> int:
    """`n_cases` as a number that `source` can be asked for."""
    checked: int = check("n_cases", n_cases, Count)
    limits.require_table_size(checked, source.options["n_variables"] if source.builtin else 1)
    return checked


def draw(source: Plugin, n_cases: int, seed: Seed) -> tuple[pd.DataFrame, Graph]:
    """Run a source, and hold one of the user's own to the contract."""
    result = source(n_cases, seed)
    if source.builtin:
        return result
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], pd.DataFrame)):
        raise ValueError(f"the source {source.name} must return a DataFrame and its true graph")
    data, truth = result[0], as_graph(result[1])
    if len(data) != n_cases:
        raise ValueError(f"the source {source.name} gave {len(data)} cases, not {n_cases}")
    require_same_names(data.columns.tolist(), truth.nodes, ("the data", "the truth"))
    dag_matrix(truth, "the truth")
    return data, truth
