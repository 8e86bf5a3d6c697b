"""What every search starts from: its options, and the scores of families one parent apart."""

import functools
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import always_inlined, inlined
from bnlab.core.options import Natural, Positive
from bnlab.learning.knowledge import Arcs, Knowledge, Tiers, compile_knowledge
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.hashes import family_hash
from bnlab.learning.scores.seam import (
    Encoded,
    Score,
    Scorer,
    default_score,
    encode,
    make_scorer,
    score_extras,
)

Cap = Natural | Literal["auto"] | None  # `max_parents`, for a search that has to choose one


@dataclass(frozen=True)
class Problem:
    """Some cases, with the options of every search on a score. `learn` describes them."""

    cases: Cases
    score: Score | None = None
    equivalent_sample_size: Positive = 1.0
    penalty: Positive = 1.0
    max_parents: Natural | None = None
    required: Arcs = None
    forbidden: Arcs = None
    tiers: Tiers = None

    @functools.cached_property
    def data(self) -> Encoded:
        """The cases as the score reads them."""
        score = self.score or default_score(self.cases.has_continuous, self.equivalent_sample_size)
        return encode(self.cases, score)

    def scorer(self, *, estimates: bool = False) -> Scorer:
        """The score on those cases."""
        options = self.equivalent_sample_size, self.penalty, self.max_parents
        return make_scorer(self.data, *options, estimates=estimates)

    @functools.cached_property
    def knowledge(self) -> Knowledge:
        """What the search may do."""
        known = self.required, self.forbidden, self.tiers
        return compile_knowledge(self.data, self.max_parents, *known)


_MOST_REMEMBERED = 2_000_000  # scores


class Neighbours(NamedTuple):
    """The rules for changing a family, and the rows of some that were met."""

    max_parents: int
    allowed: Matrix  # [child, parent], as is the next
    required: Matrix
    families: NDArray[np.uint64]  # [slot]: the hash of the family whose row is there
    rows: Floats  # [slot, other]
    nodes: Ints  # scratch
    is_free: NDArray[np.bool_]  # scratch


def make_neighbours(knowledge: Knowledge, slots_per_child: int = 0) -> Neighbours:
    """Room for rows. Remembering them pays where a search meets parent sets again."""
    n = len(knowledge.allowed)
    n_slots = min(slots_per_child * n, _MOST_REMEMBERED // n) | 1
    return Neighbours(
        knowledge.max_parents,
        knowledge.allowed.T.copy(),
        knowledge.required.T.copy(),
        np.zeros(n_slots, dtype=np.uint64),
        np.empty((n_slots, n + 1)),
        np.empty((2, n + 1), dtype=np.int64),
        np.empty(n, dtype=bool),
    )


@always_inlined
def row_of(s: Scorer, near: Neighbours, child: int, parents: Ints) -> Floats:
    """`[other]`: the score with that parent added or deleted, or -inf where that is barred.

    The family's own score is at the blank. The row lasts until the next call.
    """
    family = family_hash(child, parents)
    slot = family % np.uint64(len(near.families))
    if near.families[slot] != family:
        near.families[slot] = family
        _score_row(s, near, child, parents, near.rows[slot])
    return near.rows[slot]


@always_inlined
def _score_row(s: Scorer, near: Neighbours, child: int, parents: Ints, row: Floats) -> None:
    k, kept, extras, is_free = len(parents), near.nodes[0], near.nodes[1], near.is_free
    allowed, has_room = near.allowed[child], k < near.max_parents
    for other in range(len(allowed)):
        is_free[other] = allowed[other] & has_room
    for parent in parents:
        is_free[parent] = False
    for gone in range(k if s.gives_row else 0, k + 1):  # each is left out, and then none
        is_whole, n_extras = gone == k, 0
        for i in range(k - (not is_whole)):
            kept[i] = parents[i + (i >= gone)]
        if is_whole and has_room and not s.gives_row:
            for other in range(len(is_free)):
                extras[np.uint64(n_extras)] = other
                n_extras += is_free[other]
        extras[n_extras] = s.blank
        score_extras(s, child, kept[: k - (not is_whole)], extras[: n_extras + 1])
        if not is_whole:
            s.scores[parents[gone]] = s.scores[s.blank]
    for parent in parents:
        is_free[parent] = not near.required[child, parent]
    for other in range(len(is_free)):
        score = s.scores[other]
        row[other] = score if is_free[other] else -np.inf
    row[s.blank] = s.scores[s.blank]


@inlined
def toggle_parent(parents: Ints, n_parents: int, other: int) -> int:
    """Add `other` to the ascending `parents[:n_parents]`, or delete it. Return their number."""
    place = 0
    while place < n_parents and parents[place] < other:
        place += 1
    if place < n_parents and parents[place] == other:
        for i in range(place, n_parents - 1):
            parents[i] = parents[i + 1]
        return n_parents - 1
    for i in range(n_parents, place, -1):
        parents[i] = parents[i - 1]
    parents[place] = other
    return n_parents + 1
