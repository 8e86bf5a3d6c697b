"""A DAG as it looks when some variables are hidden: its maximal ancestral graph (MAG), and PAG."""

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.core.marks import CIRCLE, HEAD, NONE, TAIL, Ends, has_marks, matrix_of
from bnlab.graph.ancestral import complete
from bnlab.graph.equivalence import extend
from bnlab.graph.node_sets import as_bits, members


def through_hidden(dag: Matrix, n_visible: int) -> Matrix:
    """`[any, visible]`: where a directed path runs through hidden variables only.

    Here and in `mag`, `dag[parent, child]` has the `n_visible` variables before the hidden ones.
    """
    through = dag.copy()
    for hidden in range(n_visible, len(dag)):
        through[through[:, hidden]] |= through[hidden]
    return through[:, :n_visible]


def ancestry(arcs: Matrix) -> Matrix:
    """`[a, b]`: whether a directed path leads from a to b."""
    reach = arcs.copy()
    for via in np.flatnonzero(arcs.any(axis=0) & arcs.any(axis=1)):
        reach[reach[:, via]] |= reach[via]
    return reach


def mag(dag: Matrix, n_visible: int) -> Ends:
    """Join the pairs that no visible set separates, with a tail at an end that causes the other.

    They are those with an inducing path (Richardson and Spirtes, 2002): one on which every visible
    variable is a collider, and an ancestor of one of the two.
    """
    through = through_hidden(dag, n_visible)
    arcs, effects = through[:n_visible], through[n_visible:]
    confounded = effects.T @ effects
    np.fill_diagonal(confounded, False)
    return _maximal(arcs, confounded)


def _maximal(arcs: Matrix, confounded: Matrix) -> Ends:
    causes = ancestry(arcs)
    joined = arcs | arcs.T | confounded
    spouses, ancestors, points_at = map(as_bits, (confounded, causes.T, arcs | confounded))
    # The colliders of a longer path share hidden causes, and both of its ends point at one.
    entries = np.flatnonzero(((arcs | confounded) & confounded.any(axis=0)).any(axis=1))
    for a, b in entries[np.argwhere(np.triu(~joined[np.ix_(entries, entries)], 1))].tolist():
        allowed = ancestors[a] | ancestors[b]
        reached = new = points_at[a] & allowed
        while new:
            beside = 0
            for node in members(new):
                beside |= spouses[node]
            new = beside & allowed & ~reached
            reached |= new
        if reached & points_at[b]:
            joined[a, b] = joined[b, a] = True
    return np.where(joined, np.where(causes.T, TAIL, HEAD), NONE).astype(np.int8)


def pag(ends: Ends) -> Ends:
    """The PAG of a MAG: a circle for each edge mark that some equivalent MAG does not share."""
    joined, heads = ends.astype(bool), ends == HEAD
    apart = ~joined
    np.fill_diagonal(apart, False)
    # [a, b]: the head at b meets another, from a node that is apart from a. Floats multiply fast.
    collides = heads & (apart.astype(np.float32) @ heads.astype(np.float32) > 0)
    pattern = joined * np.where(collides, np.int8(HEAD), np.int8(CIRCLE))
    return complete(pattern, lambda _, middle, last: bool(heads[last, middle]))


def pag_of(ends: Ends) -> Ends:
    """The PAG of the graphs that an estimate stands for. An undirected edge counts as `o-o`.

    A DAG, a CPDAG and a MAG have one. So has a PAG, even with edge marks from prior knowledge,
    which are then rubbed out. Any other keeps its edges, and what its colliders imply.
    """
    stated = np.where((ends == TAIL) & (ends.T == TAIL), np.int8(CIRCLE), ends)
    confounded = (ends == HEAD) & (ends.T == HEAD)
    # Taking each `o->` as an arc, and directing the rest, gives a member of a PAG (Zhang, 2008).
    arcs = extend(matrix_of(ends) & ~confounded)
    if arcs is not None:
        found = pag(_maximal(arcs, confounded))
        # Edge marks that contradict each other must not earn the estimate any that it lacks.
        adds = (found != stated) & ((found != CIRCLE) | (stated == NONE))
        if not (has_marks(ends) and adds.any()):
            return found
    return np.where(pag(stated) == stated, stated, np.int8(CIRCLE))
