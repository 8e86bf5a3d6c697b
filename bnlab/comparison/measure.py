"""Everything that is counted of one estimate: the basic counts, and the costly ones on request."""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np

from bnlab.comparison.areas import areas
from bnlab.comparison.classes import CLASS_COUNTS, count_classes, takes_pags
from bnlab.comparison.counts import Counts, count
from bnlab.comparison.estimate import Estimate
from bnlab.comparison.interventions import ancestor_aid, is_chain_graph, sid
from bnlab.comparison.truth import Truth
from bnlab.core.arrays import Matrix
from bnlab.core.marks import NONE

COUNTING_REVISION = 1  # raise it when a count changes, and stored rows are counted again
COUNTS = [*Counts._fields, "confounded"]
Values = dict[str, float]


def measure(
    truth: Truth, estimate: Estimate, given: Matrix | None, extras: Iterable[str]
) -> Values:
    """The counts, `cyclic` and any areas. The pairs of the arcs `given` count only as `given`."""
    open_pairs = np.ones_like(estimate.matrix) if given is None else ~(given | given.T)
    counts, cyclic = count(truth.matrix, estimate.matrix, open_pairs)
    found: Values = {**counts._asdict(), "cyclic": cyclic, "confounded": 0}
    if truth.n_hidden:
        found["confounded"] = int((_false(truth, estimate) & (truth.mag != NONE)).sum())
    if estimate.scores is not None:
        found |= areas(truth.matrix, estimate.scores, open_pairs)
    for name in extras:
        found |= EXTRAS[name][1](truth, estimate, open_pairs)
    return found


def extra_counts(extras: Iterable[str]) -> list[str]:
    """The columns that some extra metrics add to a row."""
    return [column for name in extras for column in EXTRAS[name][0]]


def with_classes(extras: Iterable[str]) -> list[str]:
    """These extra metrics and those of equivalence classes, in the order that a row has."""
    return [name for name in EXTRAS if name in {*extras, "class_shd"}]


def _false(truth: Truth, estimate: Estimate) -> Matrix:
    return np.triu((estimate.matrix | estimate.matrix.T) & ~(truth.matrix | truth.matrix.T))


def _cpdag_shd(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> Values:
    pattern = truth.class_of(estimate)
    differs = truth.cpdag != (estimate.matrix if pattern is None else pattern)
    return {"cpdag_shd": int(np.triu((differs | differs.T) & open_pairs).sum())}


def _sid(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> Values:
    is_dag = not estimate.is_class and estimate.cpdag is not None
    return {"sid": sid(truth.matrix, estimate.matrix) if is_dag and open_pairs.all() else math.nan}


def _aid(
    name: str,
    distance: Callable[[Matrix, Matrix], int],
    truth: Truth,
    estimate: Estimate,
    open_pairs: Matrix,
) -> Values:
    pattern = None if takes_pags(truth, estimate) else truth.class_of(estimate)
    if pattern is None or not open_pairs.all() or not is_chain_graph(pattern):
        return {name: math.nan}
    return {name: distance(truth.cpdag, pattern)}


def _near_misses(truth: Truth, estimate: Estimate, _: Matrix) -> Values:
    joined, false = truth.matrix | truth.matrix.T, np.argwhere(_false(truth, estimate))
    return {"near_misses": sum(bool((joined[a] & joined[b]).any()) for a, b in false)}


def _compelled(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> Values:
    compelled = truth.cpdag & ~truth.cpdag.T & open_pairs
    arcs = estimate.matrix & ~estimate.matrix.T
    return {
        "compelled_tp": int((compelled & arcs).sum()),
        "compelled_flip": int((compelled & arcs.T).sum()),
    }


EXTRAS: dict[str, tuple[list[str], Callable[[Truth, Estimate, Matrix], Values]]] = {
    "cpdag_shd": (["cpdag_shd"], _cpdag_shd),
    "sid": (["sid"], _sid),
    "near_misses": (["near_misses"], _near_misses),
    "compelled_direction_ratio": (["compelled_tp", "compelled_flip"], _compelled),
    "class_shd": (CLASS_COUNTS, count_classes),
    "parent_aid": (["parent_aid"], functools.partial(_aid, "parent_aid", sid)),
    "ancestor_aid": (["ancestor_aid"], functools.partial(_aid, "ancestor_aid", ancestor_aid)),
}
