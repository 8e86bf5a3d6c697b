"""Distances that count the causal effects which an estimate would get wrong.

They are the structural intervention distance (Peters and Buehlmann, 2015) and the adjustment
identification distances (Henckel, Wuertzen and Weichwald, 2024). gadjid has them too, but its
threads do not survive a fork, after which a call never returns. The tests hold us to its values.

All causes are followed at once: each list holds, for a node, a set of causes.
"""

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.graph.equivalence import causal_order, extend
from bnlab.graph.node_sets import as_bits, members


def sid(truth: Matrix, estimate: Matrix) -> int:
    """The ordered pairs whose effect comes out wrong by adjusting for the cause's parents.

    Both graphs are DAGs, or both CPDAGs, for which it is known as the parent AID.
    """
    parents = as_bits(estimate & ~estimate.T)
    return _mistakes(truth, estimate, adjusted=parents, denied=parents)


def ancestor_aid(truth: Matrix, estimate: Matrix) -> int:
    """As `sid`, by adjusting for all ancestors. Only what may be a descendant feels an effect."""
    arcs = estimate & ~estimate.T
    possible = _onward(estimate, estimate)
    denied = [~(causes | (1 << node)) for node, causes in enumerate(possible)]
    return _mistakes(truth, estimate, adjusted=_onward(arcs.T, arcs.T), denied=denied)


def is_chain_graph(pattern: Matrix) -> bool:
    """Whether no arc of a pattern joins the ends of an undirected path, as the distances assume.

    That holds for a CPDAG and for an interventional essential graph. It can fail for an estimate
    that directs only some of the edges which the interventions decide.
    """
    loose = pattern & pattern.T
    joined, parents = _onward(loose, loose), as_bits(pattern.T & ~pattern)
    return not any(one & other for one, other in zip(joined, parents, strict=True))


def _mistakes(truth: Matrix, estimate: Matrix, adjusted: list[int], denied: list[int]) -> int:
    """`adjusted` has the causes for which a node is adjusted for, and `denied` those that the
    estimate says have no effect on it.

    No adjustment finds an effect that may start along an undirected edge, and the estimate is right
    if it says so too. For any other effect, all the DAGs of a CPDAG accept the same adjustments.
    """
    dag = extend(truth)
    assert dag is not None  # an equivalence class has members
    possible, biased = _onward(truth, truth), _biased(dag, adjusted)
    unknown, said_unknown = (_onward(one & one.T, one) for one in (truth, estimate))
    mistakes = 0
    for node, no_effect in enumerate(denied):
        wrong = (unknown[node] ^ said_unknown[node]) | (biased[node] & ~unknown[node])
        mistakes += ((possible[node] & no_effect) | (wrong & ~no_effect)).bit_count()
    return mistakes


def _onward(first: Matrix, later: Matrix) -> list[int]:
    """The causes that reach each node by a step of `first`, and then any steps of `later`."""
    reached, steps = as_bits(first.T), as_bits(later)
    waiting = {node for node, causes in enumerate(reached) if causes}
    while waiting:
        node = waiting.pop()
        for other in members(steps[node]):
            if new := reached[node] & ~reached[other] & ~(1 << other):  # none returns to its cause
                reached[other] |= new
                waiting.add(other)
    return reached


def _biased(truth: Matrix, adjusted: list[int]) -> list[int]:
    """The causes whose effect on each node comes out wrong, in the DAG `truth`.

    Adjusting fails if it blocks a directed walk from the cause to the outcome, or leaves another
    kind of walk open. Each list holds the causes whose walks reach a node in one way.
    """
    n = len(truth)
    directed = as_bits(truth.T)  # by a directed walk that is open
    blocked = [0] * n  # by one that has passed an adjusted node
    down, up = [0] * n, as_bits(truth)  # by another open walk, last along an arc or against one
    parents, children = ([np.flatnonzero(row).tolist() for row in one] for one in (truth.T, truth))
    order = causal_order(truth) or []

    def reach(walks: list[int], nodes: list[int], causes: int) -> None:
        if not causes:
            return
        for node in nodes:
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
    return [blocked[node] | down[node] | up[node] for node in range(n)]
