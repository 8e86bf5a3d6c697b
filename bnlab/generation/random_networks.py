"""Random networks, and the `random` source that samples one."""

import math
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from bnlab.core import limits
from bnlab.core.names import unknown
from bnlab.core.options import Count, Natural, Positive, Seed, check_options
from bnlab.generation.experiments import Design
from bnlab.generation.network import Network
from bnlab.generation.random_graphs import (
    Degree,
    capped_dag,
    check_degree,
    dag_of_degree,
    parent_counts,
)
from bnlab.generation.streams import source_stream
from bnlab.graph import Graph, from_matrix

_SHAPES = ("uniform", "erdos_renyi", "scale_free")
_MARGIN = 20  # the limit on probabilities, over the most that a network may expect to have
_USUAL_CAP = 3  # on parents, where no degree is given


def _check_shape(shape: Any) -> str:
    if shape not in _SHAPES:
        raise unknown("shape", shape, _SHAPES)
    return shape


Shape = Annotated[str, BeforeValidator(_check_shape)]


def random_network(
    n_variables: Count,
    *,
    max_parents: Natural | None = None,
    n_states: Annotated[Count, Field(ge=2)] = 3,
    concentration: Positive = 1.0,
    shape: Shape = "uniform",
    max_states: Count | None = None,
    degree: Degree | None = None,
    seed: Seed = None,
) -> Network:
    """Draw a network on the variables `X0`, `X1`, ..., each with the states 0, 1, ...

    The causal order is uniform, so names and column order tell nothing about it.

    Parameters
    ----------
    n_variables : int
        How many.
    max_parents : int, optional
        The most that a variable may have, which is 3 by default. It cannot be given with `degree`.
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
    degree : float, optional
        The expected number of neighbours of a variable, with no cap on its parents. Each pair is
        then joined with one probability, unless `shape` is `scale_free`.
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
    if max_parents is None and degree is None:
        max_parents = _USUAL_CAP
    given = {
        "n_variables": n_variables,
        "max_parents": max_parents,
        "n_states": n_states,
        "concentration": concentration,
        "shape": shape,
        "max_states": max_states,
        "degree": degree,
    }
    options = check_options(random_network, given)
    check_size(**options)
    return _draw(source_stream(seed), **options)


def random_source(
    design: Design,
    *,
    seed: int,
    n_variables: Count,
    max_parents: Natural | None = _USUAL_CAP,
    n_states: Annotated[Count, Field(ge=2)] = 3,
    concentration: Positive = 1.0,
    shape: Shape = "uniform",
    max_states: Count | None = None,
    degree: Degree | None = None,
) -> tuple[pd.DataFrame, Graph]:
    """Cases from a new random network, and its graph."""
    rng = source_stream(seed)
    network = _draw(
        rng, n_variables, max_parents, n_states, concentration, shape, max_states, degree
    )
    return network._sample(design, rng), network.graph


def check_size(
    n_variables: int,
    max_parents: int | None,
    n_states: int,
    shape: str,
    max_states: int | None,
    degree: float | None,
    **_: Any,
) -> None:
    """Refuse options whose networks are past the limits, whatever the seed."""
    limits.require_within(n_variables, limits.VARIABLES, "variables (n_variables)")
    if max_states is not None and max_states < n_states:
        raise ValueError(f"max_states={max_states} is below n_states={n_states}")
    limits.require_within(max_states or n_states, limits.STATES, "states for one variable")
    if degree is not None:
        if max_parents is not None:
            raise ValueError("give degree or max_parents, not both: degree puts no cap on parents")
        _check_usual_size(n_variables, degree, shape, (n_states + (max_states or n_states)) / 2)
    elif max_parents is not None:
        _check_largest_size(n_variables, max_parents, max_states or n_states)
    else:
        raise ValueError("max_parents=None needs a degree, to say how many arcs there are")


def _check_largest_size(n_variables: int, max_parents: int, n_states: int) -> None:
    largest = sum(n_states ** (min(max_parents, i) + 1) for i in range(n_variables))
    if largest > limits.PROBABILITIES:
        raise ValueError(
            f"n_variables={n_variables}, max_parents={max_parents} and {n_states} states can "
            f"need more than the limit of {limits.PROBABILITIES:,} probabilities in one network"
        )


def _check_usual_size(n_variables: int, degree: float, shape: str, n_states: float) -> None:
    """With no cap, the largest network is always too large. So hold the mean well below the limit.

    Otherwise a study would lose its densest networks, and be pooled over the easier rest.
    """
    check_degree(n_variables, degree)
    sure, tries, chance = parent_counts(n_variables, degree, shape)
    logs = (sure + 1) * np.log(n_states) + tries * np.log1p(chance * (n_states - 1))
    if np.logaddexp.reduce(logs) > np.log(limits.PROBABILITIES / _MARGIN):
        raise ValueError(
            f"n_variables={n_variables}, degree={degree:g} and {n_states:g} states are too likely "
            f"to need more than the limit of {limits.PROBABILITIES:,} probabilities in one "
            "network: lower degree or n_states, or use the source 'sem' with discrete=1"
        )


def _draw(
    rng: np.random.Generator,
    n_variables: int,
    max_parents: int | None,
    n_states: int,
    concentration: float,
    shape: str,
    max_states: int | None,
    degree: float | None,
) -> Network:
    if degree is None:
        matrix = capped_dag(rng, n_variables, min(max_parents or 0, n_variables), shape)
    else:
        matrix, _ = dag_of_degree(rng, n_variables, degree, shape)
    sizes = np.full(n_variables, n_states)
    if max_states not in (None, n_states):
        sizes = rng.integers(n_states, max_states, n_variables, endpoint=True)
    if degree is not None:
        families = matrix.T | np.eye(n_variables, dtype=bool)
        needed = sum(math.prod(sizes[family].tolist()) for family in families)
        limits.require_within(needed, limits.PROBABILITIES, "probabilities (lower degree)")
    tables = [
        rng.dirichlet(np.full(size, concentration), size=sizes[parents].prod())
        for size, parents in zip(sizes, matrix.T, strict=True)
    ]
    graph = from_matrix([f"X{i}" for i in range(n_variables)], matrix)
    return Network(graph, [tuple(range(size)) for size in sizes], tables)
