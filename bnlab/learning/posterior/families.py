"""Every parent set with its score and prior, and their exact sum over all orders."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import kernel
from bnlab.core.progress import tracked
from bnlab.graph.paths import ancestry
from bnlab.learning.scores.seam import Scorer, score_extras, score_family


class Families(NamedTuple):
    """Parent sets of one child. The first has only the required parents, and the rest add to it."""

    members: NDArray[np.uint8]  # [family, slot]; unused slots hold the number of variables
    sizes: NDArray[np.uint8]
    scores: Floats  # less the best of them
    leads: NDArray[np.float32]  # log posterior odds against its best subset, for `thin`


def prior_weights(n: int, max_parents: int) -> Floats:
    """`[m, k]`: the chance that a variable with m predecessors has one given set of k parents."""
    weights = np.zeros((n, max_parents + 1))
    for m in range(n):
        most = min(m, max_parents)
        weights[m, : most + 1] = [1 / ((most + 1) * math.comb(m, k)) for k in range(most + 1)]
    return weights


def score_families(
    scorer: Scorer, variables: Ints, max_parents: int, required: Matrix, allowed: Matrix
) -> Iterator[Families]:
    """For each of `variables`, the families with all its required parents and only allowed ones.

    Their members, and the rows and columns of the two matrices, are positions in `variables`.
    """
    n = len(variables)
    subsets = list(_subsets(n - 1, max_parents))
    optional = allowed & ~required & ~ancestry(required).T  # an arc back would close a cycle
    weights = prior_weights(n, max_parents)
    for child in tracked(range(n), "posterior: scoring", "variables"):
        must, free = np.flatnonzero(required[:, child]), np.flatnonzero(optional[:, child])
        n_possible = len(must) + len(free)
        largest = min(max_parents, n_possible)
        # A family's prior depends on its child's place in the order, which is not yet known. Large
        # families are likeliest in early places, so a place a quarter of the way along errs towards
        # keeping them. The way is that of the possible parents, since knowledge that leaves few can
        # hold a child early. Thinning has no bias whatever the place: a poor one adds variance.
        prior = np.log(weights[max((n_possible + 1) // 4, largest), : largest + 1])
        sets = [np.empty((1, 0), dtype=np.int64)]
        scores = [np.array([score_family(scorer, variables[child], variables[must])])]
        best, leads = scores[0] + prior[len(must)], [np.array([np.inf])]
        for k in range(1, largest - len(must) + 1):
            count, weight = math.comb(len(free), k), prior[len(must) + k]
            rows, smaller = subsets[k]
            sets.append(rows[:count])
            scores.append(np.empty(count))
            parents = np.append(variables[free[: k - 1]], variables[must])
            _score_rows(scorer, variables[child], sets[-1], variables[free], parents, scores[-1])
            best = best[smaller[:, :count]].max(axis=0)
            leads.append(scores[-1] + weight - best)
            best = np.maximum(best, scores[-1] + weight)
        members, sizes = _list_members(sets, free, must, n, max(max_parents, 3))
        found = np.concatenate(scores)
        yield Families(members, sizes, found - found.max(), np.concatenate(leads, dtype=np.float32))


def thin(own: Families, odds: float, rng: np.random.Generator) -> Families:
    """Keep a random few of the families that trail their best subset by more than `odds`.

    Those few take on the weight of the rest, so every sum keeps its expected value. Simply
    dropping them would not do, since their number can make up for their weight.
    """
    shortfall = np.maximum(math.log(odds) - own.leads, 0)
    kept = np.flatnonzero(shortfall <= rng.standard_exponential(len(shortfall)))
    scores = own.scores[kept] + shortfall[kept]
    leads = own.leads[kept] + shortfall[kept]
    return Families(own.members[kept], own.sizes[kept], scores - scores.max(), leads)


def _subsets(n: int, largest: int) -> Iterator[tuple[Ints, Ints]]:
    """For each size, all `[set, member]` with the first member changing fastest.

    Each comes with `[left out, set]`: the rows of its subsets among the sets one smaller. The sets
    of the first m members come before all others, so one listing serves every m up to n.
    """
    choose = np.array([[math.comb(i, k) for k in range(largest + 1)] for i in range(n + 1)])
    sets = np.empty((1, 0), dtype=np.int64)
    yield sets, sets.T
    for k in range(1, largest + 1):
        counts = choose[:n, k - 1]
        rest = np.concatenate([sets[:count] for count in counts])
        sets = np.column_stack([rest, np.repeat(np.arange(n), counts)])
        rows = [choose[np.delete(sets, gone, axis=1), np.arange(1, k)] for gone in range(k)]
        yield sets, np.sum(rows, axis=2)


def _list_members(
    sets: list[Ints], free: Ints, must: Ints, n: int, n_slots: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """`members` and `sizes`, for the families that add to `must` each of `sets[k]` of `free`."""
    counts = [len(rows) for rows in sets]
    members = np.full((sum(counts), n_slots), n, dtype=np.uint8)
    for k, block in enumerate(np.split(members, np.cumsum(counts)[:-1])):
        block[:, :k] = free.astype(np.uint8)[sets[k]]
        block[:, k : k + len(must)] = must
    return members, np.repeat(np.arange(len(sets), dtype=np.uint8) + len(must), counts)


@kernel
def _score_rows(s: Scorer, child: int, rows: Ints, free: Ints, parents: Ints, out: Floats) -> None:
    """Score each row of positions in `free`, together with the required parents.

    Neighbouring rows differ only in their first member, so they share one split of the cases.
    `parents` has room for a row's other members, and ends with the required parents.
    """
    start = 0
    while start < len(rows):
        length = 1
        while start + length < len(rows) and rows[start + length, 0] != 0:
            length += 1
        for slot in range(1, rows.shape[1]):
            parents[slot - 1] = free[rows[start, slot]]
        score_extras(s, child, parents, free[:length])
        for i in range(length):
            out[start + i] = s.scores[free[i]]
        start += length


# The exact posterior, by summing over all orders (Koivisto and Sood, 2004).
#
# Sets of variables are the bits of an index, and every sum is a logarithm. A parent set's prior
# weight depends on the number of predecessors, so the sums over subsets are kept apart by size.


def sum_orders(families: list[Families], max_parents: int) -> Floats:
    """The probability of every arc, as `[parent, child]`."""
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
    return arcs[:n]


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
        heads[sets] = np.logaddexp.reduce(heads[smaller] + placed[child, smaller])
        sets = np.flatnonzero(sizes == n - size)
        tails[sets] = np.logaddexp.reduce(tails[sets ^ (1 << child)] + placed[child, sets])
    return heads, tails
