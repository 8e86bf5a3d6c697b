"""Learners on tests that assume no hidden cause: stable PC, `three_phase` and `mmhc`.

PC is that of Spirtes and Glymour (1991), with the skeleton of Colombo and Maathuis (2014).
"""

import numpy as np

from bnlab.core.arrays import Floats, Matrix
from bnlab.core.options import takes
from bnlab.graph import Graph, from_matrix
from bnlab.graph.equivalence import direct
from bnlab.graph.paths import as_bits, as_matrix, as_set, members, reachable
from bnlab.learning.constraints.separations import Separations, Testing
from bnlab.learning.searches.hill_climb import Climber, start_arcs
from bnlab.learning.searches.problem import Problem

Triple = list[int]
_THOROUGH = 3  # larger sets are slow to test and gave no better colliders


def stable_skeleton(tests: Separations, allowed: Matrix) -> Matrix:
    """Test each edge given ever more of the neighbours that either end had when the size began."""
    for size in range(1, tests.most_given + 1):
        near = tests.joined() & allowed
        if near.sum(axis=1).max() <= size:
            break
        tests.search(near, near, size)
    return tests.joined() & allowed


def colliders(tests: Separations, near: Matrix) -> list[Triple]:
    """Each a -> b <- c, with a and c apart and b not in their set, the best separated first.

    That set is the one of greatest p-value (Ramsey, 2016). A pair that none separates gives none.
    """
    middles, ends = near.nonzero()
    edges, c = (near[middles] & ~near[ends]).nonzero()
    triples = np.stack([ends[edges], middles[edges], c])[:, ends[edges] < c]
    pairs = np.zeros_like(near)
    pairs[triples[0], triples[2]] = pairs[triples[2], triples[0]] = True
    for size in range(1, tests.most_given + 1):
        if size <= _THOROUGH or (pairs := pairs & tests.joined()).any():
            tests.search(pairs, near, size, is_thorough=size <= _THOROUGH)
    a, middle, c = triples
    log_p = tests.log_p[a, c]
    is_found = (log_p >= tests.log_alpha) & (tests.sets[a, c] != middle[:, None]).all(axis=1)
    return triples.T[is_found][np.argsort(-log_p[is_found], kind="stable")].tolist()


def without_derived(tests: Separations, near: Matrix, triples: list[Triple]) -> Matrix:
    """`near`, less each edge of which the common neighbours of both ends fix one.

    In general such a test shows nothing: given a sum and one part, the other part is fixed too.
    But a variable adds nothing to those that fix it, if they are joined to the other end as well.
    Common causes are tried first, so that it is the sum that loses the edge and not a part.
    """
    causes, left = [0] * len(near), as_bits(near)
    for a, middle, c in triples:
        causes[middle] |= (1 << a) | (1 << c)
    for pools in (causes, left):
        for a, b in np.argwhere(np.triu(near & tests.joined())).tolist():
            given = list(members(pools[a] & pools[b]))
            if 1 < len(given) <= tests.most_given and np.isnan(tests.log_p_given(a, b, given)):
                tests.separate(a, b, given)
                left[a], left[b] = left[a] & ~(1 << b), left[b] & ~(1 << a)
    return near & tests.joined()


@takes(Testing)
def pc(testing: Testing, *, seed: int) -> Graph:
    """An equivalence class, from tests of independence at the level `alpha`."""
    with Separations("pc", testing) as t:
        return as_class(t, stable_skeleton(t, t.allowed))


def as_class(tests: Separations, near: Matrix) -> Graph:
    """Direct what can be directed of a skeleton."""
    triples = colliders(tests, near)
    if ((left := without_derived(tests, near, triples)) != near).any():
        triples = colliders(tests, left)
    pattern = direct(left, triples, tests.required, tests.forbidden)
    return from_matrix(tests.names, tests.in_columns(pattern))


# Drafting, thickening and thinning (Cheng, Bell and Liu, 1997), on our tests of independence.


@takes(Testing)
def three_phase(testing: Testing, *, seed: int) -> Graph:
    """An equivalence class. A p-value stands wherever the authors have mutual information."""
    with Separations("three_phase", testing) as tests:
        fixed, marginal = tests.required | tests.required.T, tests.log_p.copy()
        pairs = np.argwhere(np.triu(tests.joined() & tests.allowed & ~fixed))
        pairs = pairs[np.argsort(marginal[*pairs.T], kind="stable")].tolist()
        # Past nodes get no edges, but earlier steps join them by paths that must be cut too.
        earlier = tests.joined() & np.outer(tests.lags > 0, tests.lags > 0)
        near = as_bits(fixed | earlier)

        def toggle(a: int, b: int) -> None:
            near[a] ^= 1 << b
            near[b] ^= 1 << a

        for a, b in pairs:  # the draft is the forest of the strongest pairs
            if not _on_paths(near, a, b):
                toggle(a, b)
        for a, b in pairs:
            if not near[a] & (1 << b) and not _separates(tests, marginal, near, a, b, False):
                toggle(a, b)
        for is_wide in (False, True):
            for a, b in reversed(pairs):
                if near[a] & (1 << b) and _separates(tests, marginal, near, a, b, is_wide):
                    toggle(a, b)
        return as_class(tests, as_matrix(near) & ~earlier)


def _on_paths(near: list[int], root: int, end: int) -> int:
    """The neighbours of `root` that some other path to `end` passes."""
    return near[root] & reachable(1 << end, near, ~(1 << root), until=near[root]) & ~(1 << end)


def _separates(
    tests: Separations, marginal: Floats, near: list[int], a: int, b: int, is_wide: bool
) -> bool:
    """Cut the paths at either end, or if `is_wide` at its neighbours' neighbours too."""
    cuts = [_on_paths(near, a, b), _on_paths(near, b, a)]
    if is_wide:
        for side, cut in enumerate(cuts):
            for node in members(cut):
                cuts[side] |= near[node] & ~(1 << a) & ~(1 << b)
    cuts = [cut & ~tests.too_late(a, b) for cut in cuts] if tests.has_tiers else cuts
    for cut in sorted(filter(None, cuts), key=int.bit_count)[: 1 if is_wide else 2]:
        strongest = sorted(members(cut), key=lambda one: max(marginal[a, one], marginal[b, one]))
        if _shrinks_to_a_set(tests, a, b, as_set(strongest[: tests.most_given])):
            return True
    return False


def _shrinks_to_a_set(tests: Separations, a: int, b: int, cut: int) -> bool:
    """Drop from `cut` whichever leaves the pair least dependent, for as long as that helps.

    A collider among those given opens a path, so dropping it weakens the dependence.
    """
    n, size = len(tests.names), cut.bit_count()
    tests.log_p[a, b] = tests.log_p[b, a] = -np.inf
    while size:
        pool = as_matrix([cut], n)
        tests.search(as_matrix([1 << b], n), pool, size, roots=np.array([a]), is_thorough=True)
        if tests.log_p[a, b] > -np.inf:  # or else those given fix an end
            cut = tests.given(a, b)
        if tests.log_p[a, b] >= tests.log_alpha or cut.bit_count() > size:
            break
        size -= 1
    return bool(tests.log_p[a, b] >= tests.log_alpha)


# Max-min hill climbing (Tsamardinos, Brown and Aliferis, 2006): tests, and then a score.


@takes(Problem, Testing)
def mmhc(problem: Problem, testing: Testing, *, seed: int) -> Graph:
    """A DAG, by one climb among the edges that the tests leave."""
    start = start_arcs(problem, "empty")
    with Separations("mmhc", testing) as t:
        skeleton = t.in_columns(max_min(t))
    return Climber(problem, skeleton).climb(start)


def max_min(tests: Separations) -> Matrix:
    """The skeleton of MMPC, for all variables at once.

    Each takes in the candidate whose weakest dependence on it is the strongest, and tests all the
    others given subsets of those that it has taken in. A pair separated at either end is gone.
    """
    taken, allowed = np.zeros_like(tests.required), tests.allowed
    while len(roots := np.flatnonzero((left := tests.joined() & allowed & ~taken).any(axis=1))):
        taken[roots, np.where(left, tests.log_p, np.inf)[roots].argmin(axis=1)] = True
        targets = (tests.joined() & allowed)[roots]
        pools = taken[roots] & targets
        for size in range(1, min(int(pools.sum(axis=1).max()), tests.most_given) + 1):
            tests.search(targets, pools, size, roots=roots)
    return tests.joined() & allowed
