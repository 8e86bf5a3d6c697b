"""Everything that is counted of one estimate: the basic counts, and the costly ones on request."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from bnlab.comparison.counts import Counts, count
from bnlab.comparison.interventions import sid
from bnlab.comparison.truth import Truth
from bnlab.core.arrays import Matrix
from bnlab.graph.equivalence import cpdag, extend

COUNTING_REVISION = 1  # raise it when a count changes, and stored rows are counted again
COUNTS = [*Counts._fields, "confounded"]
Measured = dict[str, float]


def measure(
    truth: Truth, estimate: Matrix, given: Matrix | None, extras: Iterable[str]
) -> Measured:
    """The counts and `cyclic`. The pairs of the arcs `given` count as `given` and nowhere else."""
    open_pairs = np.ones_like(estimate) if given is None else ~(given | given.T)
    counts, cyclic = count(truth.matrix, estimate, open_pairs)
    found: Measured = {**counts._asdict(), "cyclic": cyclic, "confounded": 0}
    if truth.n_hidden:
        found["confounded"] = sum(truth.inseparable(*pair) for pair in _false(truth, estimate))
    for name in extras:
        found |= EXTRAS[name][1](truth, estimate, open_pairs)
    return found


def extra_counts(extras: Iterable[str]) -> list[str]:
    """The columns that some extra metrics add to a row."""
    return [column for name in extras for column in EXTRAS[name][0]]


def _false(truth: Truth, estimate: Matrix) -> list[list[int]]:
    return np.argwhere(np.triu((estimate | estimate.T) & ~(truth.matrix | truth.matrix.T))).tolist()


def _cpdag_shd(truth: Truth, estimate: Matrix, open_pairs: Matrix) -> Measured:
    pattern = cpdag(estimate)
    differs = truth.cpdag != (estimate if pattern is None else pattern)
    return {"cpdag_shd": int(np.triu((differs | differs.T) & open_pairs).sum())}


def _sid(truth: Truth, estimate: Matrix, open_pairs: Matrix) -> Measured:
    is_dag = not (estimate & estimate.T).any() and extend(estimate) is not None
    return {"sid": sid(truth.matrix, estimate) if is_dag and open_pairs.all() else math.nan}


def _near_misses(truth: Truth, estimate: Matrix, _: Matrix) -> Measured:
    joined = truth.matrix | truth.matrix.T
    return {
        "near_misses": sum(bool((joined[a] & joined[b]).any()) for a, b in _false(truth, estimate))
    }


def _compelled(truth: Truth, estimate: Matrix, open_pairs: Matrix) -> Measured:
    compelled, arcs = truth.cpdag & ~truth.cpdag.T & open_pairs, estimate & ~estimate.T
    return {
        "compelled_tp": int((compelled & arcs).sum()),
        "compelled_flip": int((compelled & arcs.T).sum()),
    }


EXTRAS: dict[str, tuple[list[str], Callable[[Truth, Matrix, Matrix], Measured]]] = {
    "cpdag_shd": (["cpdag_shd"], _cpdag_shd),
    "sid": (["sid"], _sid),
    "near_misses": (["near_misses"], _near_misses),
    "compelled_direction_ratio": (["compelled_tp", "compelled_flip"], _compelled),
}
