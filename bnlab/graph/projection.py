"""A DAG with hidden variables: its maximal and partial ancestral graphs (MAG and PAG)."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL, Ends, Matrix, has_marks, matrix_of
from bnlab.graph.equivalence import extend
from bnlab.graph.paths import ancestry, any_apart, as_bits, as_set, members, reachable

IsCollider = Callable[[int, int, int], bool | None]
NewMarks = Iterator[tuple[int, int, int]]  # a node, its neighbour, and the edge mark at the node


def complete(ends: Ends, is_collider: IsCollider) -> Ends:
    """A copy of `ends`, whose unshielded colliders are set, with every circle that they decide.

    `is_collider(first, middle, last)` is asked about the node that a path from `first` to `last`
    discriminates. Those two are not adjacent, and `middle` is next to `last`. None decides nothing.

    The rules are those of Zhang (2008). We assume no selection, so R5 to R7 are not needed and a
    tail always has a head opposite. Each round finds all its edge marks before it sets any, so the
    order of the nodes changes nothing. Where a sample's edge marks contradict each other a head
    wins, since it claims no cause.
    """
    graph = _Marks(np.where((ends == CIRCLE) & (ends.T == TAIL), np.int8(HEAD), ends))
    stirred = (1 << len(ends)) - 1
    while stirred:
        stirred = (
            graph.put(_by_neighbours(graph, stirred))
            or graph.put(_by_discriminating_paths(graph, is_collider))
            or graph.put(_by_uncovered_paths(graph))
        )
    return graph.ends


class _Marks:
    """`ends`, and for each node the sets of its neighbours by their kind of edge."""

    def __init__(self, ends: Ends) -> None:
        self.ends = ends
        heads = ends == HEAD
        arcs = heads & (ends.T == TAIL)
        self.near = as_bits(ends != NONE)
        self.open = as_bits(ends.T == CIRCLE)  # with a circle at the node's own end
        self.into, self.out = as_bits(heads.T), as_bits(heads)  # with a head at its end, or theirs
        self.parents, self.children = as_bits(arcs.T), as_bits(arcs)

    def put(self, found: NewMarks) -> int:
        """Set edge marks in place of circles. Return the nodes whose circles that may decide."""
        marks = list(found)
        heads = [(node, other) if mark == HEAD else (other, node) for node, other, mark in marks]
        stirred = 0
        for node, other in heads:
            if self.open[node] & (1 << other):
                self.into[node] |= 1 << other
                self.out[other] |= 1 << node
                stirred |= self._close(node, other, HEAD)
        for node, other, mark in marks:
            if mark == TAIL and self.open[node] & (1 << other):
                self.children[node] |= 1 << other
                self.parents[other] |= 1 << node
                stirred |= self._close(node, other, TAIL)
        return stirred

    def _close(self, node: int, other: int, mark: int) -> int:
        self.ends[other, node] = mark
        self.open[node] ^= 1 << other
        return (1 << node) | (1 << other) | (self.near[node] & self.near[other])

    def any_apart(self, nodes: int) -> bool:
        """Whether some two of these nodes are not adjacent."""
        if nodes.bit_count() < 2:  # as mostly, and a generator costs more than a rule does
            return False
        return any_apart(nodes, nodes, self.near)


def _by_neighbours(g: _Marks, nodes: int) -> NewMarks:
    """R1, R2, R3 and R8, for the circles at these nodes."""
    for node in members(nodes):
        into, parents, children = g.into[node], g.parents[node], g.children[node]
        if not (into or children):
            continue
        for other in members(g.open[node]):
            closes_cycle = g.children[other] & into or g.out[other] & parents  # R2
            if closes_cycle or g.any_apart(into & g.open[other]):  # R3
                yield node, other, HEAD
            elif into & ~g.near[other] or children & g.parents[other]:  # R1, R8
                yield node, other, TAIL


def _by_discriminating_paths(g: _Marks, is_collider: IsCollider) -> NewMarks:
    """R4, by the shortest paths that give one answer. R2 then sets the rule's other heads."""
    for middle, circles in enumerate(g.open):
        if not g.out[middle]:
            continue
        for last in members(circles):
            colliders = g.out[middle] & g.parents[last]
            seen = colliders | (1 << middle) | (1 << last)
            while colliders:
                before = spouses = 0
                for node in members(colliders):
                    before |= g.into[node] & ~seen
                    spouses |= g.into[node] & g.out[node] & ~seen
                firsts = before & ~g.near[last]
                answers = {is_collider(first, middle, last) for first in members(firsts)} - {None}
                if len(answers) == 1:
                    yield middle, last, HEAD if answers.pop() else TAIL
                    break
                colliders = spouses & g.parents[last]
                seen |= firsts | colliders


def _by_uncovered_paths(g: _Marks) -> NewMarks:
    """R9 and R10, which share their reason.

    Of two neighbours that are apart and do not collide at a node, one is its child. An uncovered
    path that may be directed, and starts at a child, is directed. So if both start such a path to
    c, or to a parent of c, the node is a cause of c, and its edge `o->` c is an arc.
    """
    undecided = [circles & out for circles, out in zip(g.open, g.out, strict=True)]
    leads_to = _uncovered_reach(g, undecided)
    for node, ends in enumerate(undecided):
        if not ends:
            continue
        steps = list(members(g.open[node] | g.children[node]))
        for end in members(ends):
            starts = as_set(step for step in steps if leads_to.get((node, step), 0) & (1 << end))
            if g.any_apart(starts):
                yield node, end, TAIL


def _uncovered_reach(g: _Marks, undecided: list[int]) -> dict[tuple[int, int], int]:
    """For each first step, the heads of `o->` edges to which such a path leads."""
    wanted = 0
    for ends in undecided:
        wanted |= ends
    # The neighbours from which a step to the node may be an arc.
    behind = [near & ~out for near, out in zip(g.near, g.out, strict=True)]
    leads_to = {}
    for node, children in enumerate(g.children):
        if ends := (children | (1 << node)) & wanted:
            leads_to.update({(other, node): ends for other in members(behind[node])})
    waiting = deque(leads_to)
    while waiting:
        node, onward = step = waiting.popleft()
        ends = leads_to[step]
        for other in members(behind[node] & ~g.near[onward] & ~(1 << onward)):
            known = leads_to.get((other, node), 0)
            if ends & ~known:
                leads_to[other, node] = known | ends
                waiting.append((other, node))
    return leads_to


def through_hidden(dag: Matrix, n_visible: int) -> Matrix:
    """`[any, visible]`: where a directed path runs through hidden variables only.

    Here and in `mag`, `dag[parent, child]` has the `n_visible` variables before the hidden ones.
    """
    through = dag.copy()
    for hidden in range(n_visible, len(dag)):
        through[through[:, hidden]] |= through[hidden]
    return through[:, :n_visible]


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
        if reachable(points_at[a], spouses, ancestors[a] | ancestors[b]) & points_at[b]:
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
