"""Every parent set of every variable with its score, and the prior that weighs those sets."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import kernel
from bnlab.core.progress import tracked
from bnlab.learning.scores.seam import Scorer, score_extras, score_family


class Families(NamedTuple):
    """Parent sets of one child, the empty one first."""

    members: NDArray[np.uint8]  # [family, slot]; unused slots hold the number of variables
    sizes: NDArray[np.uint8]
    scores: Floats  # less the best of them
    leads: NDArray[np.float32]  # log posterior odds against its best subset, for `thin`


class Posterior(NamedTuple):
    """What the data say of the graph."""

    arcs: Floats  # [parent, child]
    families: list[Families]
    orders: Ints  # [draw, place], from the posterior
    error: float  # the largest standard error of an arc's probability


def prior_weights(n: int, max_parents: int) -> Floats:
    """`[m, k]`: the chance that a variable with m predecessors has one given set of k parents."""
    weights = np.zeros((n, max_parents + 1))
    for m in range(n):
        most = min(m, max_parents)
        weights[m, : most + 1] = [1 / ((most + 1) * math.comb(m, k)) for k in range(most + 1)]
    return weights


def score_families(scorer: Scorer, variables: Ints, max_parents: int) -> Iterator[Families]:
    """The families of each of `variables`, whose members are positions in `variables`."""
    n = len(variables)
    sets, subsets = zip(*_subsets(n - 1, max_parents), strict=True)
    sizes = np.repeat(np.arange(max_parents + 1, dtype=np.uint8), list(map(len, sets)))
    padded = np.full((len(sizes), max(max_parents, 3)), n - 1, dtype=np.uint8)
    for k, rows in enumerate(sets):
        padded[sizes == k, :k] = rows
    # A family's prior depends on its child's place in the order, which is not yet known. Large
    # families are likeliest in early places, so a place a quarter of the way along errs towards
    # keeping them. Thinning has no bias whatever the place: a poor one only adds variance.
    prior = np.log(prior_weights(n, max_parents)[max(n // 4, max_parents)])
    for child in tracked(range(n), "posterior: scoring", "variables"):
        others = np.delete(variables, child)
        scores = [np.array([score_family(scorer, variables[child], others[:0])])]
        best, leads = scores[0] + prior[0], [np.array([np.inf])]
        for rows, smaller, weight in zip(sets[1:], subsets[1:], prior[1:], strict=True):
            scores.append(np.empty(len(rows)))
            _score_rows(scorer, variables[child], others[rows], others, scores[-1])
            best = best[smaller].max(axis=0)
            leads.append(scores[-1] + weight - best)
            best = np.maximum(best, scores[-1] + weight)
        members, found = padded + (padded >= child), np.concatenate(scores)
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


def draw_graphs(posterior: Posterior, rng: np.random.Generator) -> NDArray[np.bool_]:
    """`[draw, parent, child]`: a DAG from the posterior for each of its orders."""
    n_draws, n = posterior.orders.shape
    places = np.pad(posterior.orders.argsort(axis=1), ((0, 0), (0, 1)), constant_values=-1)
    prior = prior_weights(n, max(int(own.sizes.max()) for own in posterior.families))
    graphs = np.zeros((n_draws, n + 1, n), dtype=bool)
    for child, own in enumerate(posterior.families):
        own = thin(own, 0.01, rng) if len(own.sizes) > 5_000 else own
        for graph, place in zip(graphs, places, strict=True):
            fitting = np.flatnonzero((place < place[child])[own.members.T].all(axis=0))
            scores = own.scores[fitting]
            sums = (
                np.exp(scores - scores.max()) * prior[place[child], own.sizes[fitting]]
            ).cumsum()
            graph[own.members[fitting[sums.searchsorted(rng.random() * sums[-1])]], child] = True
    return graphs[:, :n]


def _subsets(n: int, largest: int) -> Iterator[tuple[Ints, Ints]]:
    """For each size, all `[set, member]` with the first member changing fastest.

    Each comes with `[left out, set]`: the rows of its subsets among the sets one smaller.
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


@kernel
def _score_rows(s: Scorer, child: int, rows: Ints, others: Ints, out: Floats) -> None:
    """Neighbouring rows differ only in their first member, so they share one split of the cases."""
    start = 0
    while start < len(rows):
        length = 1
        while start + length < len(rows) and rows[start + length, 0] != others[0]:
            length += 1
        score_extras(s, child, rows[start, 1:], others[:length])
        for i in range(length):
            out[start + i] = s.scores[others[i]]
        start += length
