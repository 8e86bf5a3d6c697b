"""From a skeleton and its colliders to a CPDAG, with no cycle however the tests disagree."""

from collections.abc import Iterable, Sequence

from bnlab.core.arrays import Matrix
from bnlab.graph.node_sets import any_apart, as_bits, as_matrix, members


class _Pattern:
    """Each node's sets of neighbours."""

    def __init__(self, near: Matrix) -> None:
        self.near, self.loose = as_bits(near), as_bits(near)
        self.parents, self.children = [0] * len(near), [0] * len(near)

    def leads(self, start: int, ends: int) -> bool:
        """Whether arcs lead from a node to any of some others."""
        seen = front = self.children[start]
        while front and not front & ends:
            reached = 0
            for node in members(front):
                reached |= self.children[node]
            front = reached & ~seen
            seen |= front
        return bool(front)

    def remove(self, a: int, b: int) -> None:
        """Delete a loose edge."""
        self.loose[a] &= ~(1 << b)
        self.loose[b] &= ~(1 << a)

    def settle(self, parent: int, child: int) -> None:
        """Make a loose edge an arc."""
        self.remove(parent, child)
        self.parents[child] |= 1 << parent
        self.children[parent] |= 1 << child

    def is_forced(self, a: int, b: int) -> bool:
        """Whether the four rules of Meek (1995) direct a loose edge from a to b."""
        into = self.parents[b]
        if self.parents[a] & ~self.near[b] or self.children[a] & into:  # R1, R2
            return True
        between = self.loose[a] & into
        if between and any_apart(between, between, self.near):  # R3
            return True
        apart_from_b = self.loose[a] & ~self.near[b] & ~(1 << b)
        return any(self.parents[one] & apart_from_b for one in members(self.near[a] & into))  # R4


def direct(
    near: Matrix, triples: Iterable[Sequence[int]], required: Matrix, forbidden: Matrix
) -> Matrix:
    """Set what is known, then each collider that fits with all before it, then what must follow.

    An edge that is forbidden one way, and would close a cycle the other way, is deleted.
    """
    g = _Pattern(near)
    for known in (required, near & forbidden.T & ~required):
        for a, b in zip(*(ends.tolist() for ends in known.nonzero()), strict=True):
            if g.leads(b, 1 << a):
                g.remove(a, b)
            else:
                g.settle(a, b)
    for a, middle, c in triples:
        ends = (1 << a) | (1 << c)
        if not ends & ~(g.loose[middle] | g.parents[middle]) and not g.leads(middle, ends):
            g.settle(a, middle)
            g.settle(c, middle)
    stirred = (1 << len(near)) - 1
    while stirred:
        nodes, stirred = stirred, 0
        for a in members(nodes):
            for b in members(g.loose[a]):
                if g.is_forced(a, b) and not g.leads(b, 1 << a):
                    g.settle(a, b)
                    stirred |= g.near[a] | g.near[b]
    return as_matrix(g.loose) | as_matrix(g.children)
