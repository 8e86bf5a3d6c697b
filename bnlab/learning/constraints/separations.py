"""Looking for sets that separate pairs of variables. It is the one kernel of all these learners."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import allow_interrupt, holds, inlined, kernel
from bnlab.core.options import Natural
from bnlab.core.progress import Progress
from bnlab.core.series import lags_of
from bnlab.graph.paths import as_set
from bnlab.learning.independence import (
    Level,
    Test,
    Tester,
    encode_for,
    log_p_value,
    make_tester,
    test_others,
)
from bnlab.learning.knowledge import Arcs, Tiers, compile_knowledge, tier_ranks
from bnlab.learning.scores.cases import Cases

_JOBS_PER_CALL = 256


@dataclass(frozen=True)
class Testing:
    """Some cases, with the options of every learner on tests. `learn` describes them."""

    cases: Cases
    test: Test | None = None
    alpha: Level = 0.01
    max_conditioning: Natural = 5
    required: Arcs = None
    forbidden: Arcs = None
    tiers: Tiers = None


class Nearest(NamedTuple):
    """For each pair, in both its cells, the test that came nearest to separating it."""

    log_p: Floats
    sets: NDArray[np.int16]
    columns: Ints  # [variable]: its place in the table
    tiers: Floats  # [place in the table], infinite for a variable in no tier
    scratch: Ints


class Separations(Progress):
    """The tests that one learner has made so far, starting with those of all pairs given nothing.

    Variables are numbered here from the most dependent on the others to the least. So where the
    order of the tests matters, it is the data that decide, and not the order of the columns.
    """

    def __init__(self, method: str, testing: Testing) -> None:
        super().__init__(method, "variables")
        data = encode_for(testing.cases, testing.test)
        known = compile_knowledge(data, None, testing.required, testing.forbidden, testing.tiers)
        n, tiers = len(data.names), tier_ranks(data.names, testing.tiers)
        self.names, self.log_alpha = data.names, math.log(testing.alpha)
        self.has_tiers = bool(testing.tiers)
        self.most_given = min(testing.max_conditioning, max(n - 2, 0))
        self._tester = make_tester(data, self.most_given)
        sets, scratch = np.full((n, n, 5), -1, dtype=np.int16), np.empty((5, n + 1), dtype=np.int64)
        self._nearest = Nearest(
            np.full((n, n), -np.inf), sets, np.arange(n), np.nan_to_num(tiers, nan=np.inf), scratch
        )
        self.search(np.tri(n, k=-1, dtype=bool), np.zeros((n, n), dtype=bool), 0)
        np.fill_diagonal(self.log_p, 0)
        columns = np.argsort(self.log_p.sum(axis=0).astype(np.float32), kind="stable")
        own, back = np.ix_(columns, columns), np.argsort(columns)
        self._nearest = self._nearest._replace(log_p=self.log_p[own], columns=columns)
        self.required, self.forbidden = known.required[own], known.forbidden[own]
        self.allowed = ~(self.forbidden & self.forbidden.T)  # in some direction
        self.lags = lags_of(data.names)[columns]
        self._back = np.ix_(back, back)

    @property
    def log_p(self) -> Floats:
        """`[a, b]`: the greatest so far."""
        return self._nearest.log_p

    @property
    def sets(self) -> NDArray[np.int16]:
        """`[a, b]`: those given in that test, and then -1."""
        return self._nearest.sets

    def joined(self) -> Matrix:
        """The pairs that no test has separated, and those that are required."""
        return (self.log_p < self.log_alpha) | self.required | self.required.T

    def given(self, a: int, b: int) -> int:
        """The set behind `log_p[a, b]`."""
        return as_set(one for one in self.sets[a, b].tolist() if one >= 0)

    def log_p_given(self, a: int, b: int, given: list[int]) -> float:
        """The log p-value of one test, which is not recorded."""
        columns = self._nearest.columns
        return log_p_value(self._tester, int(columns[a]), int(columns[b]), columns[given])

    def separate(self, a: int, b: int, given: list[int]) -> None:
        """Record that a pair is surely independent, given some others."""
        self._make_room(len(given))
        self.log_p[[a, b], [b, a]], self.sets[[a, b], [b, a]] = 0, -1
        self.sets[[a, b], [b, a], : len(given)] = given

    def is_collider(self, a: int, middle: int, b: int) -> bool | None:
        """Whether the set that separates a and b leaves `middle` out. None if no set does."""
        if self.log_p[a, b] < self.log_alpha:
            return None
        return middle not in self.sets[a, b].tolist()

    def too_late(self, a: int, b: int) -> int:
        """The set of those in a later tier than both."""
        tiers = self._nearest.tiers[self._nearest.columns]
        return as_set(np.flatnonzero(np.isfinite(tiers) & (tiers > tiers[[a, b]].max())).tolist())

    def in_columns(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """A matrix on these variables, in the order of the table."""
        return matrix[self._back]

    def search(
        self,
        targets: Matrix,
        pools: Matrix,
        size: int,
        *,
        roots: Ints | None = None,
        is_thorough: bool = False,
    ) -> None:
        """For each row: test its root against its targets, given each `size` of its pool.

        The roots are by default all the variables. Unless the search `is_thorough`, it leaves a
        pair once that is separated. No test is given a variable of a later tier than both ends:
        that causes neither, so no separating set needs it, and it can make a true edge cancel out.
        """
        self._make_room(size)
        roots = np.arange(len(targets)) if roots is None else roots
        enough = math.inf if is_thorough else self.log_alpha
        for first in range(0, len(roots), _JOBS_PER_CALL):
            these = slice(first, first + _JOBS_PER_CALL)
            rows: Any = map(np.ascontiguousarray, (roots[these], targets[these], pools[these]))
            _search(self._tester, self._nearest, size, enough, *rows)
            self.advance(len(roots[these]))

    def _make_room(self, size: int) -> None:
        if size > self.sets.shape[2]:
            sets = np.pad(self.sets, [(0, 0), (0, 0), (0, size)], constant_values=-1)
            self._nearest = self._nearest._replace(sets=sets)


@kernel
def _search(
    t: Tester, f: Nearest, size: int, enough: float, roots: Ints, targets: Matrix, pools: Matrix
) -> None:
    pool, places, given, waiting, others = (
        f.scratch[0],
        f.scratch[1, :size],
        f.scratch[2, :size],
        f.scratch[3],
        f.scratch[4],
    )
    for row, root in enumerate(roots):
        n_pool, n_waiting, best = 0, 0, f.log_p[root]
        for other in range(len(best)):
            pool[n_pool] = waiting[n_waiting] = other
            n_pool += pools[row, other]
            n_waiting += targets[row, other] and best[other] < enough
        for i in range(size):
            places[i] = i
        while n_waiting and size <= n_pool:
            allow_interrupt()
            latest = -np.inf
            for i in range(size):
                given[i] = f.columns[pool[places[i]]]
                if f.tiers[given[i]] < np.inf:
                    latest = max(latest, f.tiers[given[i]])
            n_others = 0
            for other in waiting[:n_waiting]:
                column = f.columns[other]
                others[n_others], t.log_p[column] = column, best[other]
                is_too_late = latest > max(f.tiers[f.columns[root]], f.tiers[column])
                n_others += not (is_too_late or holds(given, column))
            if n_others:
                test_others(t, f.columns[root], given, others[:n_others])
            n_kept = 0
            for other in waiting[:n_waiting]:
                log_p = t.log_p[f.columns[other]]
                if log_p > best[other]:
                    best[other] = f.log_p[other, root] = log_p
                    for i in range(f.sets.shape[2]):
                        one = pool[places[i]] if i < size else -1
                        f.sets[root, other, i] = f.sets[other, root, i] = one
                waiting[n_kept] = other
                n_kept += best[other] < enough
            n_waiting = n_kept if _advance(places, n_pool) else 0


@inlined
def _advance(places: Ints, n: int) -> bool:
    """Go on to the next ascending choice from 0 to n - 1, if there is one. Low ones come first."""
    for i in range(len(places)):
        if places[i] + 1 < (places[i + 1] if i + 1 < len(places) else n):
            places[i] += 1
            return True
        places[i] = i
    return False
