"""The table of sources, and `simulate`, which runs any of them."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bnlab.core import limits
from bnlab.core.frames import has_measurements, to_columns, to_table
from bnlab.core.names import require_same_names
from bnlab.core.options import Count, Seed, check
from bnlab.core.plugins import Builtin, Plugin, bind, whole_seed
from bnlab.generation import random_networks
from bnlab.generation.fixed_networks import network_source
from bnlab.generation.recording import Recording, check_recording, record
from bnlab.generation.simulators.genes import genes_source
from bnlab.generation.simulators.sem import check_density, sem_source
from bnlab.generation.simulators.traffic import traffic_source
from bnlab.graph import Graph, dag_matrix
from bnlab.graph.conversions import as_graph

SOURCES = {
    "random": Builtin(random_networks.random_source, revision=1, check=random_networks.check_size),
    "network": Builtin(network_source, revision=1),
    "genes": Builtin(genes_source, revision=1),
    "traffic": Builtin(traffic_source, revision=1),
    "sem": Builtin(sem_source, revision=1, check=check_density),
}


def simulate(
    kind: str | Callable[..., Any],
    n_cases: int,
    *,
    seed: Seed = None,
    hidden: float = 0.0,
    noise: float = 0.0,
    **options: Any,
) -> tuple[pd.DataFrame, Graph]:
    """Draw cases from a source whose true graph is known.

    Parameters
    ----------
    kind : str or function
        `random`, `sem`, `network`, `genes` or `traffic`; or your own `f(n_cases, *, seed, ...)`.
    n_cases : int
        The number of rows.
    seed : int, Generator or None
        Fixes every random choice.
    hidden : float
        The share of the variables to withhold from the data. The truth keeps them.
    noise : float
        The chance that a value is replaced by another state. On a measurement, the standard
        deviation of an added normal error, as a share of the column's.
    **options
        For `random`, those of `random_network`, with `n_variables`. For `network`, `name`, which is
        anything that `load_network` takes. For `genes`, `n_variables`. For `traffic`, `n_routers=5`
        and `n_flows=5`. Those two give their values uncut with `continuous=True`.

        `sem`, a structural equation model, takes `n_variables` and these, with the default first:

        - `degree`: 2, the expected number of neighbours. Papers' "ER-2" is `degree=4`.
        - `shape`: `erdos_renyi` or `scale_free`.
        - `mechanism`: `linear`, `additive` (a sum of curves) or `neural`.
        - `errors`: `gaussian`, `uniform` or `exponential`.
        - `discrete`: 0, the share of the variables that have states.
        - `scale`: `internal` standardises each variable as it is made. `none` is the usual
          benchmark, whose variances give the causal order away.

    Returns
    -------
    data : DataFrame
        A column for each visible variable: categorical for states, and floats for a measurement.
    truth : Graph
        The DAG that made them.

    Examples
    --------
    >>> import bnlab
    >>> data, truth = bnlab.simulate("random", 200, n_variables=10, hidden=0.2, seed=1)
    >>> data.shape, len(truth.nodes)
    ((200, 8), 10)
    >>> data, truth = bnlab.simulate("sem", 200, n_variables=10, degree=4, discrete=0.3, seed=1)
    >>> data.select_dtypes(float).shape
    (200, 7)
    """
    source = bind_source(kind, options, "seed")
    return draw(source, check_cases(source, n_cases), seed, check_recording(hidden, noise))


def bind_source(kind: Any, options: Mapping[str, Any], *kept: str) -> Plugin:
    """The source that `kind` names, with checked options."""
    source = bind(kind, options, SOURCES, "kind", ["hidden", "noise", *kept])
    if source.builtin is SOURCES["random"] and source.settings["degree"] is not None:
        # Results list every setting, and must not show a cap that was not applied.
        return dataclasses.replace(source, defaults=source.defaults | {"max_parents": None})
    return source


def check_cases(source: Plugin, n_cases: Any) -> int:
    """`n_cases` as a number that `source` can be asked for."""
    checked: int = check("n_cases", n_cases, Count)
    limits.require_table_size(
        checked, source.options.get("n_variables", 1) if source.builtin else 1
    )
    return checked


def draw(
    source: Plugin, n_cases: int, seed: Seed, recording: Recording
) -> tuple[pd.DataFrame, Graph]:
    """Run a source, and record its data."""
    seed = whole_seed(seed)
    data, truth = _run(source, n_cases, seed)
    return record(data, recording, seed), truth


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
    (to_columns if has_measurements(data) else to_table)(data)  # before noise can hide a fault
    return data, truth
