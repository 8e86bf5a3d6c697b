"""Random DAGs, random networks on them, and the `random` source that samples one."""

import math
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.options import Count, Natural, Positive, Seed, _not_a_flag, check_options
from bnlab.generation.sampling import SamplingDesign, sample_network, source_stream
from bnlab.graph import Graph, from_matrix
from bnlab.models.network import Network, discrete_network

Degree = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
Shape = Literal["uniform", "erdos_renyi", "scale_free"]

_MARGIN = 20  # the limit on probabilities, over the most that a network may expect to have
_USUAL_CAP = 3  # on parents, where no degree is given


def capped_dag(rng: np.random.Generator, n: int, max_parents: int, shape: str) -> Matrix:
    """A `matrix[parent, child]` in which no variable has more than `max_parents`."""
    order, room = rng.permutation(n), np.minimum(np.arange(n), max_parents)
    if shape == "erdos_renyi":  # as many arcs as the others expect, until the cap takes some
        n_parents = np.minimum(rng.binomial(np.arange(n), room.sum() / max(n * (n - 1), 1)), room)
    else:
        n_parents = rng.integers(room + 1)
    return _wire(rng, order, n_parents, shape)


def dag_of_degree(
    rng: np.random.Generator, n: int, degree: float, shape: str
) -> tuple[Matrix, Ints]:
    """A `matrix[parent, child]` that expects `n * degree / 2` arcs, and its causal order."""
    order = rng.permutation(n)
    sure, tries, chance = parent_counts(n, degree, shape)
    return _wire(rng, order, sure + rng.binomial(tries, chance), shape), order


def parent_counts(n: int, degree: float, shape: str) -> tuple[Ints, Ints, Floats]:
    """By place in the order, the law of the number of parents: `sure + Binomial(tries, chance)`."""
    places = np.arange(n)
    if shape != "scale_free":
        return np.zeros_like(places), places, np.full(n, degree / max(n - 1, 1))
    # Each takes as many parents, as in Barabási and Albert's model. That is a little over half the
    # degree, to make up for the first few, which have too few predecessors.
    n_arcs = places * n - places * (places + 1) / 2  # if each took 0, 1, 2, ...
    expected = np.minimum(places, np.interp(n * degree / 2, n_arcs, places))
    return expected.astype(np.int64), np.ones_like(places), expected % 1


def check_degree(n_variables: int, degree: float) -> None:
    """Refuse an average degree above the number of other variables."""
    if degree > n_variables - 1:
        raise ValueError(
            f"degree={degree:g} is impossible with n_variables={n_variables}: it is the average "
            f"degree, and a variable can be in at most {n_variables - 1} edges"
        )


def _wire(rng: np.random.Generator, order: Ints, n_parents: Ints, shape: str) -> Matrix:
    matrix = np.zeros((len(order), len(order)), dtype=bool)
    appeal = np.ones(len(order))  # by place in the order: one more than its children so far
    for place, child in enumerate(order):
        if shape == "scale_free" and place:
            chances = appeal[:place] / appeal[:place].sum()
            chosen = rng.choice(place, n_parents[place], replace=False, p=chances)
            appeal[chosen] += 1
            matrix[order[chosen], child] = True
        else:
            matrix[rng.permutation(order[:place])[: n_parents[place]], child] = True
    return matrix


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
        How many, up to 2,000.
    max_parents : int, optional
        The most that a variable may have, which is 3 by default. It cannot be given with `degree`.
    n_states : int, default 3
        The number of states of each variable or, with `max_states`, the least. It is from 2 to
        1,000, and the network's tables can hold 50 million probabilities in all.
    concentration : float, default 1
        Each row of each table is drawn from a symmetric Dirichlet with this parameter. A smaller
        one makes the dependences stronger.
    shape : str, default "uniform"
        `uniform`: a uniform number of parents, chosen uniformly among the predecessors.
        `scale_free`: as many, chosen by their children so far, which makes hubs. `erdos_renyi`:
        each pair is joined with one probability.
    max_states : int, optional
        Makes each variable's number of states uniform from `n_states` to this.
    degree : float, optional
        The expected average degree, with no cap on a variable's parents. Each pair is
        then joined with one probability, unless `shape` is `scale_free`. Papers' "ER-2" is
        `degree=4`. With three states and 100 variables, the tables allow at most about 6.
    seed : int, Generator or None
        Fixes every random choice.

    Returns
    -------
    Network
        With `graph`, `sample`, `predict`, `query` and `to_pgmpy`.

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
    design: SamplingDesign,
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
    return sample_network(network, design, rng), network.graph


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
    most = max_states or n_states
    limits.require_within(most, limits.STATES, "states for one variable")
    if degree is not None:
        if max_parents is not None:
            raise ValueError("give degree or max_parents, not both: degree puts no cap on parents")
        _check_usual_size(n_variables, degree, shape, (n_states + most) / 2)
    elif max_parents is None:
        raise ValueError("max_parents=None needs a degree, to say how many arcs there are")
    elif sum(most ** (min(max_parents, i) + 1) for i in range(n_variables)) > limits.PROBABILITIES:
        raise ValueError(
            f"n_variables={n_variables}, max_parents={max_parents} and {most} states can "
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
    return discrete_network(graph, [tuple(range(size)) for size in sizes], tables)
