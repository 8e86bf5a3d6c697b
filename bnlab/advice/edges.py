"""The network to report: the likely edges, which of them are firm, and what directs them."""

import numpy as np
import pandas as pd

from bnlab.advice.weighing import Posteriors, Question
from bnlab.core.arrays import Floats, Matrix
from bnlab.graph.directing import direct
from bnlab.graph.equivalence import cpdag, extend, to_dag
from bnlab.graph.orders import add_arcs

FIRM = 0.9  # the probability that a firm edge has, both in full and coarsened
WEAKEST = 0.05  # the strength of a firm edge; less, and the other variables explain it away
DECIDED = 0.8  # the share of the drawn graphs with an edge whose class must direct it one way


def likely_edges(
    q: Question, found: Posteriors, free: Posteriors, unrelated: Matrix
) -> tuple[pd.DataFrame, Matrix]:
    """The edges above 0.5, surest first, and a DAG with each from `parent` to `child`.

    A graph whose class leaves an edge undirected gives half a vote to each direction. So no
    direction comes from the prior's mere preference among equivalent graphs. `free` was weighed
    without what the user knows.
    """
    edges, shares = found.full.edges, direction_shares(q, found, q.apart | q.told)
    is_directed = (shares >= DECIDED) | q.told
    votes = 0.5 + (shares - shares.T) / 2
    dag = one_dag((edges > 0.5) & ~is_directed.T, edges * votes, q.knowledge.allowed)
    by_data = (free.full.edges > 0.5) & (direction_shares(q, free, q.apart) >= DECIDED)
    is_required = q.knowledge.required | q.knowledge.required.T  # which is no evidence for them
    is_firm = np.where(is_required, free.least_edges, found.least_edges) >= FIRM
    if q.needs_coarsening:
        # Two causes of one effect get an edge when their arcs are mistakenly turned round.
        is_firm &= ~unrelated | is_directed | is_directed.T

    a, b = np.nonzero(dag)
    order = np.lexsort((np.maximum(a, b), np.minimum(a, b), -edges[a, b].round(9)))
    a, b, names = a[order], b[order], q.cases[0].names
    table = {
        "parent": pd.Series([names[i] for i in a], dtype=None if len(a) else object),
        "child": pd.Series([names[i] for i in b], dtype=None if len(b) else object),
        "probability": edges[a, b],
        "direction_probability": (edges * votes)[a, b],
        "directed": is_directed[a, b],
        "directed_by": np.select([~is_directed, by_data], ["", "data"], "knowledge")[a, b],
        "firm": is_firm[a, b],
    }
    return pd.DataFrame(table), dag


def firm_first(edges: pd.DataFrame) -> pd.DataFrame:
    """Edges that have their `strength`, of which too little leaves one faint."""
    edges = edges.assign(firm=edges["firm"] & (edges["strength"] >= WEAKEST))
    return edges.sort_values("firm", ascending=False, kind="stable", ignore_index=True)


def direction_shares(q: Question, found: Posteriors, is_fixed: Matrix) -> Floats:
    """`compelled_shares`, in whichever posterior that has a say is the less sure."""
    shares = compelled_shares(found.full.graphs, is_fixed)
    if not q.needs_coarsening:
        return shares
    doubted = np.minimum(shares, compelled_shares(found.coarse.graphs, is_fixed))
    return np.where(is_fixed | is_fixed.T, shares, doubted)


def compelled_shares(graphs: Matrix, is_fixed: Matrix) -> Floats:
    """`[a, b]`: of the graphs that join the two, the share whose class has the arc from a to b."""
    classes = _classes(graphs, is_fixed)
    turned = classes.transpose(0, 2, 1)
    return (classes & ~turned).sum(axis=0) / np.maximum((classes | turned).sum(axis=0), 1)


def any_members(graphs: Matrix, is_fixed: Matrix) -> Matrix:
    """In place of each graph, a random DAG of its class.

    Otherwise a slight preference of the prior or the score would pass for a known direction.
    """
    rng, members = np.random.default_rng(0), np.empty_like(graphs)
    for member, pattern in zip(members, _classes(graphs, is_fixed), strict=True):
        order = rng.permutation(len(pattern))
        member[np.ix_(order, order)] = to_dag(pattern[np.ix_(order, order)])
    return members


def _classes(graphs: Matrix, is_fixed: Matrix) -> Matrix:
    """An arc that `is_fixed` keeps its direction in the class, and so do those that follow."""
    distinct, which = np.unique(graphs, axis=0, return_inverse=True)
    classes = np.array([cpdag(graph) for graph in distinct])
    if is_fixed.any():
        known, none = classes & ~classes.transpose(0, 2, 1) | distinct & is_fixed, is_fixed & False
        pairs = zip(distinct, known, strict=True)
        classes = np.array([direct(graph | graph.T, (), arcs, none) for graph, arcs in pairs])
    return classes[which.ravel()]


def one_dag(pattern: Matrix, arcs: Floats, allowed: Matrix) -> Matrix:
    """A DAG for a network file, which cannot leave a direction open.

    It is an extension of `pattern` if there is one. Otherwise the arcs and then the other edges go
    in surest first, their likelier way or else the other, for as long as there is no cycle.
    """
    if (dag := extend(pattern)) is not None:
        return dag
    ways = np.argwhere((pattern | pattern.T) & allowed).tolist()
    ways.sort(key=lambda way: (allowed[way[1], way[0]], pattern[way[1], way[0]], -arcs[*way]))
    return add_arcs(len(pattern), ways)
