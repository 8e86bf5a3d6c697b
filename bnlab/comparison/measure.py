"""Everything that is counted of one estimate against its truth."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnlab.comparison.interventions import ancestor_aid, is_chain_graph, sid, sid_bounds
from bnlab.comparison.metrics import areas, directed_areas
from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL, Bits, Ends, Floats, Ints, Matrix, ends_of
from bnlab.core.compiling import inner, kernel, popcount
from bnlab.core.series import counted_pairs, lags_of
from bnlab.graph import Graph, marks_of, projection, to_matrix
from bnlab.graph.equivalence import class_in_time, cpdag, directed_by_time, interventional_class
from bnlab.graph.projection import pag_of


@dataclass(eq=False)
class Estimate:
    """`matrix` is the paper's view. `marks` has all the edge marks, if any edge is marked.

    `scores[a, b]` is higher where the learner finds a -> b likelier, if it says. Where those are
    scores of pairs, the arcs may have their own in `arc_scores`.
    """

    matrix: Matrix
    marks: Ends | None = None
    scores: Floats | None = None
    arc_scores: Floats | None = None

    @classmethod
    def of(cls, graph: Graph, nodes: Sequence[Hashable], *scores: Floats | None) -> Self:
        """A graph, in the order of `nodes`, which any scores already have."""
        return cls(to_matrix(graph, nodes), marks_of(graph, nodes), *scores)

    @property
    def is_class(self) -> bool:
        """Whether it shows itself to stand for many graphs, by undirected or marked edges."""
        return self.marks is not None or bool((self.matrix & self.matrix.T).any())

    @functools.cached_property
    def cpdag(self) -> Matrix | None:
        """The equivalence class of `matrix`, if it has one."""
        return cpdag(self.matrix)


class Truth:
    """`full[parent, child]` has the `n_visible` variables first, and then the hidden ones.

    `target_groups` is that of the data set's interventions, if it has any. The names of the
    visible `nodes` show which are past. In the summary of some series, time has directed the arcs,
    there may be cycles, and an undirected edge is two series that act on each other.
    """

    def __init__(
        self,
        full: Matrix,
        n_visible: int,
        target_groups: Ints | None = None,
        nodes: Sequence[Hashable] = (),
        *,
        is_summary: bool = False,
    ) -> None:
        self.full, self.n_visible, self.target_groups = full, n_visible, target_groups
        self.n_hidden = len(full) - n_visible
        self.matrix: Matrix = projection.through_hidden(full, n_visible)[:n_visible]
        """A -> B wherever a directed path runs through hidden variables only."""
        self.is_summary, self.is_past = is_summary, lags_of(nodes or range(n_visible)) > 0
        self.counted = counted_pairs(nodes or range(n_visible))

    @functools.cached_property
    def cpdag(self) -> Matrix:
        """The equivalence class of `matrix`, under the interventions."""
        found = self.class_of(Estimate(self.matrix))
        assert found is not None  # a DAG extends itself
        return found

    def class_of(self, estimate: Estimate) -> Matrix | None:
        """An estimate's equivalence class under the same interventions, if it has one."""
        if self.is_summary:
            return estimate.matrix
        groups = self.target_groups
        apart = np.zeros_like(self.matrix) if groups is None else groups[:, None] != groups
        if self.is_past.any():
            return class_in_time(estimate.matrix, self.is_past, apart)
        return estimate.cpdag if groups is None else interventional_class(estimate.matrix, apart)

    @functools.cached_property
    def mag(self) -> Ends:
        """Its edges join the pairs that no set of visible variables d-separates."""
        return projection.mag(self.full, self.n_visible)

    @functools.cached_property
    def pag(self) -> Ends:
        """The equivalence class of `mag`."""
        found = projection.pag(self.mag)
        if not self.is_past.any():
            return found
        heads = self.mag == HEAD
        onward = directed_by_time(found, self.is_past)
        return projection.complete(onward, lambda _, middle, last: bool(heads[last, middle]))


CLASS_COUNTS = [
    "class_shd",
    *(f"{part}_{count}" for part in ("adjacency", "arrowhead") for count in ("tp", "fp", "fn")),
]


def takes_pags(truth: Truth, estimate: Estimate) -> bool:
    """Whether either graph allows for hidden causes. Otherwise CPDAGs are compared."""
    return truth.n_hidden > 0 or estimate.marks is not None


def is_interventional(truth: Truth, estimate: Estimate) -> bool | None:
    """Whether the classes allow for the interventions, as PAGs do not. None if there are none."""
    return None if truth.target_groups is None else not takes_pags(truth, estimate)


def classes(truth: Truth, estimate: Estimate) -> tuple[Ends, Ends]:
    """Both equivalence classes, as PAGs or as CPDAGs. An estimate with none stands for itself."""
    if takes_pags(truth, estimate):
        ends = ends_of(estimate.matrix) if estimate.marks is None else estimate.marks
        if truth.is_summary:
            return ends_of(truth.matrix), ends
        if truth.is_past.any():  # a tail there would rest on earlier steps, which the truth lacks
            both = truth.pag, directed_by_time(ends, truth.is_past)
            true, learned = (np.where((one == TAIL) & truth.is_past, CIRCLE, one) for one in both)
            return true, learned
        return truth.pag, pag_of(ends)
    pattern = truth.class_of(estimate)
    return ends_of(truth.cpdag), ends_of(estimate.matrix if pattern is None else pattern)


def count_classes(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> dict[str, float]:
    """The `CLASS_COUNTS` of the open pairs. An edge has up to two arrowheads."""
    true, learned = (ends * open_pairs for ends in classes(truth, estimate))
    differs = true != learned
    counts = [
        int((differs | differs.T).sum()) // 2,
        *(n // 2 for n in _overlap(true != NONE, learned != NONE)),
        *_overlap(true == HEAD, learned == HEAD),
    ]
    return dict(zip(CLASS_COUNTS, counts, strict=True))


def _overlap(true: Matrix, learned: Matrix) -> list[int]:
    return [int(cells.sum()) for cells in (true & learned, learned & ~true, true & ~learned)]


# Each unordered pair is in exactly one of these. Paths are ordered pairs.
_PAIRS = ["tp", "flip", "unoriented", "fp", "fn", "tn", "given"]
_PATHS = ["forward_paths", "true_paths", "learned_paths"]


def count(truth: Matrix, estimate: Matrix, open_pairs: Matrix) -> dict[str, int]:
    """The counts of the pairs that are open, and whether the estimate's arcs are `cyclic`."""
    n = len(truth)
    below = np.zeros((3, n, -(-n // 64)), dtype=np.uint64)
    # One array type, whether or not a graph's own read-only matrix came in, compiles once.
    *counts, cyclic = _count(np.stack([truth, estimate, open_pairs]), below)
    return dict(zip(_PAIRS + _PATHS, counts, strict=True), cyclic=bool(cyclic))


@kernel
def _count(graphs: Matrix, below: Bits) -> tuple[int, ...]:
    truth, estimate, open_pairs = graphs[0], graphs[1], graphs[2]
    tp = flip = unoriented = fp = fn = tn = given = 0
    for a in range(len(truth)):
        for b in range(a):
            found = estimate[a, b] or estimate[b, a]
            if not open_pairs[a, b]:
                given += 1
                below[2, a, b >> 6] |= np.uint64(1) << np.uint64(b & 63)
                below[2, b, a >> 6] |= np.uint64(1) << np.uint64(a & 63)
            elif not (truth[a, b] or truth[b, a]):
                fp, tn = fp + found, tn + (not found)
            elif not found:
                fn += 1
            elif truth[a, b] and truth[b, a]:  # two series that act on each other
                both = estimate[a, b] and estimate[b, a]
                tp, flip = tp + both, flip + (not both)
            elif estimate[a, b] and estimate[b, a]:
                unoriented += 1
            elif estimate[a, b] == truth[a, b]:
                tp += 1
            else:
                flip += 1
    _close(truth, below[0])
    cyclic = _close(estimate, below[1])
    forward = true = learned = 0
    for a in range(len(truth)):
        for word in range(below.shape[2]):
            in_truth = below[0, a, word] & ~below[2, a, word]
            in_estimate = below[1, a, word] & ~below[2, a, word]
            forward += popcount(in_truth & in_estimate)
            true += popcount(in_truth)
            learned += popcount(in_estimate)
    return tp, flip, unoriented, fp, fn, tn, given, forward, true, learned, cyclic


@inner
def _close(matrix: Matrix, below: Bits) -> int:
    """Mark the other nodes that each one reaches along arcs (Warshall). Return 1 on a cycle."""
    n = len(matrix)
    for a in range(n):
        for b in range(n):
            below[a, b >> 6] |= np.uint64(matrix[a, b] and not matrix[b, a]) << np.uint64(b & 63)
    for via in range(n):
        for a in range(n):
            if (below[a, via >> 6] >> np.uint64(via & 63)) & np.uint64(1):
                for word in range(below.shape[1]):
                    below[a, word] |= below[via, word]
    cyclic = 0
    for a in range(n):
        own = below[a, a >> 6] & (np.uint64(1) << np.uint64(a & 63))
        below[a, a >> 6] ^= own
        cyclic |= own != 0
    return cyclic


COUNTING_REVISION = 1  # raise it when a count changes, and stored rows are counted again
COUNTS = [*_PAIRS, *_PATHS, "confounded"]
Values = dict[str, float]


def measure(
    truth: Truth, estimate: Estimate, given: Matrix | None, extras: Iterable[str]
) -> Values:
    """The counts, `cyclic` and any areas. The pairs of the arcs `given` count only as `given`."""
    open_pairs = truth.counted if given is None else truth.counted & ~(given | given.T)
    found: Values = {**count(truth.matrix, estimate.matrix, open_pairs), "confounded": 0}
    found["given"] -= int((~truth.counted).sum()) // 2
    if truth.n_hidden:
        found["confounded"] = int((_false(truth, estimate) & (truth.mag != NONE)).sum())
    if estimate.scores is not None:
        found |= areas(truth.matrix, estimate.scores, open_pairs)
        of_arcs = estimate.scores if estimate.arc_scores is None else estimate.arc_scores
        found |= directed_areas(truth.matrix, of_arcs, open_pairs, truth.is_past)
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
    learned = (estimate.matrix | estimate.matrix.T) & truth.counted
    return np.triu(learned & ~(truth.matrix | truth.matrix.T))


def _cpdag_shd(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> Values:
    pattern = truth.class_of(estimate)
    differs = truth.cpdag != (estimate.matrix if pattern is None else pattern)
    return {"cpdag_shd": int(np.triu((differs | differs.T) & open_pairs).sum())}


def _sid(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> Values:
    is_dag = not (estimate.is_class or truth.is_summary) and estimate.cpdag is not None
    return {"sid": sid(truth.matrix, estimate.matrix) if is_dag and open_pairs.all() else math.nan}


def _sid_bounds(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> Values:
    best = worst = math.nan
    is_judged = estimate.marks is None and not truth.is_summary and open_pairs.all()
    if not estimate.is_class:
        best = worst = _sid(truth, estimate, open_pairs)["sid"]
    elif is_judged and estimate.cpdag is not None:
        best, worst = sid_bounds(truth.matrix, estimate.matrix, estimate.cpdag)
    return {"sid_best": best, "sid_worst": worst}


def _aid(
    name: str,
    distance: Callable[[Matrix, Matrix], int],
    truth: Truth,
    estimate: Estimate,
    open_pairs: Matrix,
) -> Values:
    pattern = None if takes_pags(truth, estimate) or truth.is_summary else truth.class_of(estimate)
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
    "sid_best": (["sid_best", "sid_worst"], _sid_bounds),
}
