"""Random networks, and the `random` source that samples one."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from bnlab.core import limits
from bnlab.core.names import unknown
from bnlab.core.options import Count, Natural, Positive, Seed, check_options
from bnlab.generation.network import Network
from bnlab.generation.random_graphs import capped_dag
from bnlab.generation.streams import source_stream
from bnlab.graph import Graph, from_matrix

_SHAPES = ("uniform", "erdos_renyi", "scale_free")


def _check_shape(shape: Any) -> str:
    if shape not in _SHAPES:
        raise unknown("shape", shape, _SHAPES)
    return shape


Shape = Annotated[str, BeforeValidator(_check_shape)]


def random_network(
    n_variables: Count,
    *,
    max_parents: Natural = 3,
    n_states: Annotated[Count, Field(ge=2)] = 3,
    concentration: Positive = 1.0,
    shape: Shape = "uniform",
    max_states: Count | None = None,
    seed: Seed = None,
) -> Network:
    """Draw a network on the variables `X0`, `X1`, ..., each with the states 0, 1, ...

    The causal order is uniform, so names and column order tell nothing about it.

    Parameters
    ----------
    n_variables : int
        How many.
    max_parents : int
        The most that a variable may have.
    n_states : int
        The number of states of each variable or, with `max_states`, the least.
    concentration : float
        Each row of each table is drawn from a symmetric Dirichlet with this parameter.
    shape : str
        `uniform`: a uniform number of parents, chosen uniformly among the predecessors.
        `scale_free`: as many, chosen by their children so far, which makes hubs. `erdos_renyi`:
        each pair is joined with one probability.
    max_states : int, optional
        Makes each variable's number of states uniform from `n_states` to this.
    seed : int, Generator or None
        Fixes every random choice.

    Returns
    -------
    Network
        With `graph`, `sample(n_cases, seed=)` and `to_pgmpy()`.

    Examples
    --------
    >>> import bnlab
    >>> network = bnlab.random_network(5, max_parents=2, seed=0)
    >>> network.sample(100, seed=0).shape
    (100, 5)
    """
    options: dict[str, Any] = {
        "n_variables": n_variables,
        "max_parents": max_parents,
        "n_states": n_states,
        "concentration": concentration,
        "shape": shape,
        "max_states": max_states,
    }
    options = check_options(random_network, options)
    check_size(**options)
    return _draw(source_stream(seed), **options)


def random_source(
    n_cases: int,
    *,
    seed: int,
    n_variables: Count,
    max_parents: Natural = 3,
    n_states: Annotated[Count, Field(ge=2)] = 3,
    concentration: Positive = 1.0,
    shape: Shape = "uniform",
    max_states: Count | None = None,
) -> tuple[pd.DataFrame, Graph]:
    """Cases from a new random network, and its graph."""
    rng = source_stream(seed)
    network = _draw(rng, n_variables, max_parents, n_states, concentration, shape, max_states)
    return network.sample(n_cases, seed=rng), network.graph


def check_size(
    n_variables: int, max_parents: int, n_states: int, max_states: int | None, **_: Any
) -> None:
    """Refuse options whose largest possible network is past the limits, whatever the seed."""
    limits.require_within(n_variables, limits.VARIABLES, "variables (n_variables)")
    if max_states is not None and max_states < n_states:
        raise ValueError(f"max_states={max_states} is below n_states={n_states}")
    n_states = max_states or n_states
    limits.require_within(n_states, limits.STATES, "states for one variable")
    largest = sum(n_states ** (min(max_parents, i) + 1) for i in range(n_variables))
    if largest > limits.PROBABILITIES:
        raise ValueError(
            f"n_variables={n_variables}, max_parents={max_parents} and {n_states} states can "
            f"need more than the limit of {limits.PROBABILITIES:,} probabilities in one network"
        )


def _draw(
    rng: np.random.Generator,
    n_variables: int,
    max_parents: int,
    n_states: int,
    concentration: float,
    shape: str,
    max_states: int | None,
) -> Network:
    matrix = capped_dag(rng, n_variables, min(max_parents, n_variables), shape)
    sizes = np.full(n_variables, n_states)
    if max_states not in (None, n_states):
        sizes = rng.integers(n_states, max_states, n_variables, endpoint=True)
    tables = [
        rng.dirichlet(np.full(size, concentration), size=sizes[parents].prod())
        for size, parents in zip(sizes, matrix.T, strict=True)
    ]
    graph = from_matrix([f"X{i}" for i in range(n_variables)], matrix)
    return Network(graph, [tuple(range(size)) for size in sizes], tables)
