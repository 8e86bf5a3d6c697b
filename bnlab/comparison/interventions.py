"""The structural intervention distance (Peters and Buehlmann, 2015).

gadjid has it too, but its threads do not survive a fork, after which a call never returns. We
follow its criterion (Henckel, Wuertzen and Weichwald, 2024), and the tests hold us to its values.
"""

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.graph.equivalence import causal_order
from bnlab.graph.node_sets import as_bits


def sid(truth: Matrix, estimate: Matrix) -> int:
    """The ordered pairs whose effect comes out wrong by adjusting for the cause's parents.

    The parents are those of the DAG `estimate`. Adjusting fails if, in `truth`, it blocks a
    directed walk from the cause to the outcome, or leaves another kind of walk open. All causes are
    followed at once: each list holds, for a node, the set of those whose walks reach it that way.
    """
    n, adjusted = len(truth), as_bits(estimate)  # the causes for which a node is adjusted for
    directed = as_bits(truth.T)  # by a directed walk that is open
    blocked = [0] * n  # by one that has passed an adjusted node
    down, up = [0] * n, as_bits(truth)  # by another open walk, last along an arc or against one
    parents, children = ([np.flatnonzero(row).tolist() for row in one] for one in (truth.T, truth))
    order = causal_order(truth) or []

    def reach(walks: list[int], nodes: list[int], causes: int) -> None:
        for node in nodes if causes else ():
            walks[node] |= causes & ~(1 << node)  # no walk returns to its cause

    before = None
    while before != up:  # each round takes the walks down as far as they go, and then up
        before = up.copy()
        for node in order:
            held = adjusted[node]
            reach(directed, children[node], directed[node] & ~held)
            reach(blocked, children[node], (directed[node] & held) | blocked[node])
            reach(down, children[node], (down[node] | up[node]) & ~held)
        for node in reversed(order):
            held = adjusted[node]
            reach(up, parents[node], ((directed[node] | down[node]) & held) | (up[node] & ~held))

    mistakes = 0
    for node, held in enumerate(adjusted):
        denied = (directed[node] | blocked[node]) & held  # a parent is taken to feel no effect
        biased = (blocked[node] | down[node] | up[node]) & ~held
        mistakes += (denied | biased).bit_count()
    return mistakes
