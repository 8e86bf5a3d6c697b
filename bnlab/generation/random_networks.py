"""Random networks, and the `random` source that samples one."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from bnlab import limits
from bnlab.generation.network import Network
from bnlab.graph import Graph, from_matrix
from bnlab.options import Count, Natural, Positive, Seed, check_options, generator


def random_network(
    n_variables: Count,
    *,
    max_parents: Natural = 3,
    n_states: Annotated[Count, Field(ge=2)] = 3,
    concentration: Positive = 1.0,
    seed: Seed = None,
) -> Network:
    """Draw a network on the variables `X0`, `X1`, ..., each with the states 0, 1, ...

    The causal order is uniform, so names and column order tell nothing about it. A variable's
    number of parents is uniform from 0 to min(`max_parents`, predecessors), the parents are
    uniform among its predecessors, and each table row is Dirichlet(`concentration`).
    """
    options: dict[str, Any] = {
        "n_variables": n_variables,
        "max_parents": max_parents,
        "n_states": n_states,
        "concentration": concentration,
    }
    options = check_options(random_network, options)
    check_size(**options)
    return _draw(generator(seed), **options)


def random_source(
    n_cases: int,
    *,
    seed: int,
    n_variables: Count,
    max_parents: Natural = 3,
    n_states: Annotated[Count, Field(ge=2)] = 3,
    concentration: Positive = 1.0,
) -> tuple[pd.DataFrame, Graph]:
    """Cases from a new random network, and its graph."""
    rng = generator(seed)
    network = _draw(rng, n_variables, max_parents, n_states, concentration)
    return network.sample(n_cases, seed=rng), network.graph


def check_size(n_variables: int, max_parents: int, n_states: int, **_: Any) -> None:
    """Refuse options whose largest possible network is past the limits, whatever the seed."""
    limits.require_within(n_variables, limits.VARIABLES, "variables (n_variables)")
    limits.require_within(n_states, limits.STATES, "states (n_states)")
    largest = sum(n_states ** (min(max_parents, i) + 1) for i in range(n_variables))
    if largest > limits.PROBABILITIES:
        raise ValueError(
            f"n_variables={n_variables}, max_parents={max_parents} and n_states={n_states} can "
            f"need more than the limit of {limits.PROBABILITIES:,} probabilities in one network"
        )


def _draw(
    rng: np.random.Generator,
    n_variables: int,
    max_parents: int,
    n_states: int,
    concentration: float,
) -> Network:
    order = rng.permutation(n_variables)
    n_parents = rng.integers(np.minimum(np.arange(n_variables), min(max_parents, n_variables)) + 1)
    matrix = np.zeros((n_variables, n_variables), dtype=bool)
    for place, child in enumerate(order):
        matrix[rng.permutation(order[:place])[: n_parents[place]], child] = True
    alpha = np.full(n_states, concentration)
    tables = [rng.dirichlet(alpha, size=n_states**k) for k in matrix.sum(axis=0).tolist()]
    graph = from_matrix([f"X{i}" for i in range(n_variables)], matrix)
    return Network(graph, [tuple(range(n_states))] * n_variables, tables)
