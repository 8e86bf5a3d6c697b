"""The table of sources, and `simulate`, which runs any of them."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from bnlab import limits
from bnlab.generation import random_networks
from bnlab.graph import Graph, as_graph, dag_matrix, require_same_names
from bnlab.options import Count, Seed, Share, check
from bnlab.plugins import Builtin, Plugin, bind, whole_seed

Hidden = Annotated[Share, Field(lt=1)]
SOURCES = {
    "random": Builtin(random_networks.random_source, random_networks.check_size),
}


def simulate(
    kind: str | Callable[..., Any],
    n_cases: int,
    *,
    seed: Seed = None,
    hidden: float = 0.0,
    **options: Any,
) -> tuple[pd.DataFrame, Graph]:
    """Draw `n_cases` cases from a source, and return them with the true graph.

    `kind="random"` takes the options of `random_network`, of which `n_variables` is required.
    `hidden` is the share of the variables to withhold from the data; the truth keeps them all.
    """
    source = bind_source(kind, options)
    return draw(source, check_cases(source, n_cases), seed, check("hidden", hidden, Hidden))


def bind_source(kind: Any, options: Mapping[str, Any]) -> Plugin:
    """The source that `kind` names, with checked options."""
    return bind(kind, options, SOURCES, "kind")


def check_cases(source: Plugin, n_cases: Any) -> int:
    """`n_cases` as a number that `source` can be asked for."""
    checked: int = check("n_cases", n_cases, Count)
    limits.require_table_size(checked, source.options["n_variables"] if source.builtin else 1)
    return checked


def draw(source: Plugin, n_cases: int, seed: Seed, hidden: float) -> tuple[pd.DataFrame, Graph]:
    """Run a source, then hide variables. A larger share hides those of a smaller one too."""
    seed = whole_seed(seed)
    data, truth = _run(source, n_cases, seed)
    if hidden:
        n = data.shape[1]
        shuffled = np.random.default_rng([seed, 1]).permutation(n)
        data = data.iloc[:, np.sort(shuffled[min(round(hidden * n), n - 1) :])]
    return data, truth


def _run(source: Plugin, n_cases: int, seed: int) -> tuple[pd.DataFrame, Graph]:
    """Run a source, and hold one of the user's own to the contract."""
    result = source(n_cases, seed)
    if source.builtin:
        return result
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], pd.DataFrame)):
        raise ValueError(f"the source {source.name} must return a DataFrame and its true graph")
    data, truth = result[0], as_graph(result[1])
    if len(data) != n_cases:
        raise ValueError(f"the source {source.name} gave {len(data)} cases, not {n_cases}")
    visible = [node for node in truth.nodes if node in data.columns]
    require_same_names(data.columns.tolist(), visible, ("the data", "the truth"))
    dag_matrix(truth, "the truth")
    return data, truth
