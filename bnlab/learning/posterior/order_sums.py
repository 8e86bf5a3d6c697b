"""The exact posterior, by summing over all orders (Koivisto and Sood, 2004).

Sets of variables are the bits of an index, and every sum is a logarithm. A parent set's prior
weight depends on the number of predecessors, so the sums over subsets are kept apart by size.
"""

import numpy as np
from scipy.special import logsumexp

from bnlab.core.arrays import Floats, Ints
from bnlab.learning.posterior.families import Families, Posterior, prior_weights


def sum_orders(
    families: list[Families], max_parents: int, n_orders: int, rng: np.random.Generator
) -> Posterior:
    """The probability of every arc, and `n_orders` independent orders."""
    n = len(families)
    everything, bit = np.arange(1 << n), 1 << np.arange(n)
    with np.errstate(divide="ignore"):
        prior = np.log(prior_weights(n + 1, max_parents)).T[:, np.bitwise_count(everything)]
    sets = [np.append(bit, 0)[own.members].sum(axis=1) for own in families]
    lacking = [everything[(everything & bit[child]) == 0] for child in range(n)]
    places = [np.searchsorted(*pair) for pair in zip(lacking, sets, strict=True)]

    placed = np.full((n, 1 << n), -np.inf)  # [child, predecessors]: summed over its parent sets
    for child, own in enumerate(families):
        table = np.full((max_parents + 1, 1 << (n - 1)), -np.inf)
        table[own.sizes, places[child]] = own.scores
        table = _sum_subsets(table) + prior[:, lacking[child]]
        placed[child, lacking[child]] = np.logaddexp.reduce(table)
    heads, tails = _heads_and_tails(placed)

    arcs = np.zeros((n + 1, n))
    for child, own in enumerate(families):
        before = lacking[child]
        around = heads[before] + tails[before | bit[child]] + prior[:, before]
        supersets = _sum_subsets(around[:, ::-1].copy())[:, ::-1]
        chances = np.exp(own.scores + supersets[own.sizes, places[child]] - heads[-1])
        np.add.at(arcs[:, child], own.members, chances[:, None])
    return Posterior(arcs[:n], families, _draw_orders(placed, heads, n_orders, rng), 0.0)


def _sum_subsets(table: Floats) -> Floats:
    """In place and along each row: every set gets the sum over its subsets."""
    for variable in range(table.shape[1].bit_length() - 1):
        halves = table.reshape(-1, 2, 1 << variable)
        np.logaddexp(halves[:, 1], halves[:, 0], out=halves[:, 1])
    return table


def _heads_and_tails(placed: Floats) -> tuple[Floats, Floats]:
    """For each set, the sum over the ways to order it first, and over those to order the rest."""
    n = len(placed)
    child, sizes = np.arange(n)[:, None], np.bitwise_count(np.arange(1 << n))
    heads, tails = np.zeros((2, 1 << n))
    for size in range(1, n + 1):
        # `placed` is -inf where a child is its own predecessor, which drops the wrong toggles.
        sets = np.flatnonzero(sizes == size)
        smaller = sets ^ (1 << child)
        heads[sets] = logsumexp(heads[smaller] + placed[child, smaller], axis=0)
        sets = np.flatnonzero(sizes == n - size)
        tails[sets] = logsumexp(tails[sets ^ (1 << child)] + placed[child, sets], axis=0)
    return heads, tails


def _draw_orders(placed: Floats, heads: Floats, n_orders: int, rng: np.random.Generator) -> Ints:
    """Fill the orders from the last place to the first."""
    n = len(placed)
    child, left = np.arange(n)[:, None], np.full(n_orders, (1 << n) - 1)
    orders = np.empty((n_orders, n), dtype=np.int64)
    for place in reversed(range(n)):
        smaller = left ^ (1 << child)
        chances = heads[smaller] + placed[child, smaller]
        orders[:, place] = np.argmax(chances + rng.gumbel(size=chances.shape), axis=0)
        left ^= 1 << orders[:, place]
    return orders
