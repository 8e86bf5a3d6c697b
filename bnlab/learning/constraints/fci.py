"""Fast causal inference (Spirtes, Glymour and Scheines, 2000), which allows for hidden causes."""

import functools

import numpy as np

from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL, Ends, Matrix
from bnlab.core.options import takes
from bnlab.graph import Graph, from_ends
from bnlab.graph.paths import ancestry, as_bits, as_matrix, members
from bnlab.graph.projection import complete
from bnlab.learning.constraints.pc import Triple, colliders, stable_skeleton, without_derived
from bnlab.learning.constraints.separations import Separations, Testing


@takes(Testing)
def fci(testing: Testing, *, seed: int) -> Graph:
    """A partial ancestral graph, or PAG. A forbidden arc can have no tail at its parent."""
    with Separations("fci", testing) as t:
        near = stable_skeleton(t, np.ones_like(t.required))
        triples = _colliders(t, near)
        without_derived(t, near, triples)
        _check_colliders(t, near, triples)
        _search_farther(t, _ends(t, near, triples), _ends(t, t.joined(), triples))
        if (t.joined() != near).any():
            near = t.joined()
            triples = _colliders(t, near)
        ends = complete(_ends(t, near, triples), functools.partial(_is_collider, t))
        ends[_contradicted(ends).T & ~t.required.T] = CIRCLE
        return from_ends(t.names, t.in_columns(ends))


def _colliders(tests: Separations, near: Matrix) -> list[Triple]:
    return [one for one in colliders(tests, near) if not _is_doubtful(tests, *one)]


def _is_collider(tests: Separations, a: int, middle: int, c: int) -> bool | None:
    found = tests.is_collider(a, middle, c)
    return None if found and _is_doubtful(tests, a, middle, c) else found


def _is_doubtful(tests: Separations, a: int, middle: int, c: int) -> bool:
    """Whether the middle of a collider is past, and a set that has it separates the ends too.

    Earlier steps join past nodes by many weak paths, so small sets often seem to separate them by
    chance. No set with a real collider does. Those tried are the pair's own set, and each end's
    strongest neighbours, with and without the present ones.
    """
    if not tests.lags[middle]:
        return False
    near, sets = tests.joined(), [list(members(tests.given(a, c)))]
    for end in (a, c):
        strongest = np.argsort(tests.log_p[end], kind="stable").tolist()
        others = [one for one in strongest if near[end, one] and one not in (a, middle, c)]
        sets += [others, [one for one in others if tests.lags[one]]]
    tried = ([middle, *others][: tests.most_given] for others in sets)
    return any(tests.log_p_given(a, c, given) >= tests.log_alpha for given in tried if given)


def _contradicted(ends: Ends) -> Matrix:
    """The arcs of paths from a node to a neighbour, against a head that says it is no cause."""
    arcs = (ends == HEAD) & (ends.T == TAIL)
    reach, found = ancestry(arcs), np.zeros_like(arcs)
    denied = np.argwhere(reach & (ends.T == HEAD))
    np.fill_diagonal(reach, True)
    for cause, effect in denied:
        found |= np.outer(reach[cause], reach[:, effect])
    return arcs & found


def _ends(tests: Separations, near: Matrix, triples: list[Triple]) -> Ends:
    """Circles, but for what is known and the heads of those colliders that `near` has whole."""
    heads, lags = tests.forbidden.T | tests.required, tests.lags
    heads &= (lags == 0) | (lags < lags[:, None])  # a past node may well cause one no earlier
    a, middle, c = np.array(triples, dtype=np.int64).reshape(-1, 3).T
    is_whole = near[a, middle] & near[c, middle]
    heads[a[is_whole], middle[is_whole]] = heads[c[is_whole], middle[is_whole]] = True
    return (near * np.select([tests.required.T, heads], [TAIL, HEAD], CIRCLE)).astype(np.int8)


def _check_colliders(tests: Separations, near: Matrix, triples: list[Triple]) -> None:
    """Test each collider's edges given the set that made it (Colombo and others, 2012).

    If both survive, the middle is no cause of either end, whatever other edges are still false.
    """
    given = [tests.given(a, c) for a, _, c in triples]
    for size in {one.bit_count() for one in given} - {0}:
        rows = [(*triple, one) for triple, one in zip(triples, given, strict=True)]
        rows = [row for row in rows if row[3].bit_count() == size]
        targets = as_matrix([(1 << a) | (1 << c) for a, _, c, _ in rows], len(near))
        pools = as_matrix([row[3] for row in rows], len(near))
        tests.search(targets, pools, size, roots=np.array([row[1] for row in rows]))


def _search_farther(tests: Separations, ends: Ends, checked: Ends) -> None:
    """Test each edge given subsets of possible-d-sep, where that could still remove it.

    A false edge that is left joins two variables of which neither causes the other. Each then has
    a separating set that lies on its collider paths, is made of their causes, and is not within its
    neighbours. So only possible causes are walked, and only the end with the smaller pool is tried.
    """
    near, into = as_bits(ends != NONE), as_bits(ends.T == HEAD)
    causes = as_bits(ancestry((checked != NONE) & (checked != HEAD)))  # no head points back
    rows = []
    for a, b in np.argwhere(np.triu(checked != NONE)).tolist():
        within = (causes[a] | causes[b]) & ~(1 << a) & ~(1 << b)
        pools = []
        for root, other in ((a, b), (b, a)):
            pool = _collider_paths(near, into, root, causes[other] & within, within)
            if not pool & ~near[root]:
                break
            pools.append((pool.bit_count(), root, 1 << other, pool))
        else:
            rows.append(min(pools))
    if rows:
        sizes, roots, targets, sets = zip(*rows, strict=True)
        matrices = as_matrix(targets, len(ends)), as_matrix(sets, len(ends))
        for size in range(1, min(max(sizes), tests.most_given) + 1):
            tests.search(*matrices, size, roots=np.array(roots))


def _collider_paths(near: list[int], into: list[int], root: int, first: int, within: int) -> int:
    """The nodes `within` on paths from `root` whose every turn is a collider or in a triangle.

    The root's neighbours all count, but a longer path must go through one of those in `first`.
    """
    steps = [(root, node) for node in members(near[root] & first)]
    left, found = dict[int, int](), near[root] & within
    while steps:
        before, node = steps.pop()
        onward = near[node] & near[before] | (into[node] if into[node] >> before & 1 else 0)
        onward &= within & ~(1 << before) & ~left.get(node, 0)
        left[node] = left.get(node, 0) | onward
        found |= onward
        steps += [(node, one) for one in members(onward)]
    return found
