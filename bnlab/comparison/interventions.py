"""Distances that count the causal effects which an estimate would get wrong.

They are the structural intervention distance (Peters and Buehlmann, 2015) and the adjustment
identification distances (Henckel, Wuertzen and Weichwald, 2024). gadjid has them too, but its
threads do not survive a fork, after which a call never returns. The tests hold us to its values.

All causes are followed at once: each list holds, for a node, a set of causes.
"""

import math
from collections.abc import Iterator

import numpy as np

from bnlab.core.arrays import Ints, Matrix
from bnlab.graph.equivalence import causal_order, extend
from bnlab.graph.paths import around, as_bits, as_matrix, members, reachable

_MOST_CHOICES = 20_000  # which is enough for 11 variables that undirected edges all join
Choice = tuple[int, int, list[int]]  # a node to come first, its parents, and the pieces then left


def sid(truth: Matrix, estimate: Matrix) -> int:
    """The ordered pairs whose effect comes out wrong by adjusting for the cause's parents.

    Both graphs are DAGs, or both CPDAGs, for which it is known as the parent AID.
    """
    parents = as_bits(estimate & ~estimate.T)
    return _mistakes(truth, estimate, adjusted=parents, denied=parents)


def sid_bounds(truth: Matrix, estimate: Matrix, pattern: Matrix) -> tuple[float, float]:
    """The least and greatest `sid` of the DAGs that extend an estimate, whose CPDAG is `pattern`.

    The distance is a sum over the causes, and each term goes by that cause's parents alone. So the
    pieces of the class are solved apart, smallest first. Both are NaN if there are too many.
    """
    wholes = list(_pieces((1 << len(truth)) - 1, as_bits(pattern & pattern.T)))
    if (choices := _choices(wholes, estimate, pattern)) is None:
        return math.nan, math.nan
    families = list({choice[:2] for some in choices.values() for choice in some})
    causes = np.array([node for node, _ in families])
    held = as_matrix([parents for _, parents in families], len(truth)).T  # [node, family]
    biased = as_matrix(_biased(truth, as_bits(held), causes), len(families))
    wrong = np.where(held, as_matrix(_onward(truth, truth))[:, causes], biased)
    cost = dict(zip(families, wrong.sum(axis=0).tolist(), strict=True))

    def least(sign: int) -> float:
        found: dict[int, float] = {}
        for piece in sorted(choices, key=int.bit_count):
            totals = [
                sign * cost[node, parents] + sum(found[one] for one in left)
                for node, parents, left in choices[piece]
            ]
            found[piece] = min(totals, default=math.inf)
        return sum(found[whole] for whole in wholes)

    return least(1), -least(-1)


def _choices(
    wholes: list[int], estimate: Matrix, pattern: Matrix
) -> dict[int, list[Choice]] | None:
    """The ways to begin each connected piece of a class's undirected edges that can be left over.

    The piece's other neighbours came earlier. Its first node must be adjacent to them all, or there
    would be a new collider, and the estimate must have no arc into that node from the piece.
    """
    loose, compelled = as_bits(pattern & pattern.T), as_bits(pattern.T & ~pattern)
    told = as_bits(estimate.T & ~estimate)
    choices: dict[int, list[Choice]] = {}
    waiting, n_choices = wholes.copy(), 0
    while waiting and n_choices <= _MOST_CHOICES:
        if (piece := waiting.pop()) in choices:
            continue
        earlier, choices[piece] = around(piece, loose) & ~piece, []
        for node in members(piece):
            if not earlier & ~loose[node] and not told[node] & piece:
                left = list(_pieces(piece ^ (1 << node), loose))
                choices[piece].append((node, earlier | compelled[node], left))
                waiting += left
                n_choices += 1
    return choices if n_choices <= _MOST_CHOICES else None


def _pieces(nodes: int, near: list[int]) -> Iterator[int]:
    """The connected components of some nodes."""
    while nodes:
        piece = reachable(nodes & -nodes, near, within=nodes, until=nodes)
        yield piece
        nodes ^= piece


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
    possible, biased = _onward(truth, truth), _biased(dag, adjusted, np.arange(len(dag)))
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


def _biased(truth: Matrix, adjusted: list[int], causes: Ints) -> list[int]:
    """The causes whose effect on each node comes out wrong, in the DAG `truth`.

    Adjusting fails if it blocks a directed walk from the cause to the outcome, or leaves another
    kind of walk open. Each list holds the causes whose walks reach a node in one way, by their
    places in `causes`, where a node may stand several times, with different adjustments.
    """
    n = len(truth)
    own = as_bits(np.arange(n)[:, None] == causes)
    directed = as_bits(truth.T[:, causes])  # by a directed walk that is open
    blocked = [0] * n  # by one that has passed an adjusted node
    down = [0] * n  # by another open walk, last along an arc
    up = as_bits(truth[:, causes])  # or against one
    parents, children = ([np.flatnonzero(row).tolist() for row in one] for one in (truth.T, truth))
    order = causal_order(truth) or []

    def reach(walks: list[int], nodes: list[int], causes: int) -> None:
        if not causes:
            return
        for node in nodes:
            walks[node] |= causes & ~own[node]  # no walk returns to its cause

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
