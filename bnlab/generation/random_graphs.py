"""Random DAGs, with a cap on the parents or with an expected number of neighbours."""

from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.options import _not_a_flag

Degree = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]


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
    """Refuse more neighbours than there are other variables."""
    if degree > n_variables - 1:
        raise ValueError(
            f"degree={degree:g} is impossible with n_variables={n_variables}: it is the expected "
            f"number of neighbours, and a variable can have at most {n_variables - 1}"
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
