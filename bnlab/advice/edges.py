"""The network to report: the likely edges, directed only where the data can decide."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats, Matrix
from bnlab.graph.equivalence import cpdag, extend
from bnlab.graph.orders import add_arcs

DECIDED = 0.8  # the share of the sampled graphs with an edge whose class must direct it one way


def likely_edges(names: tuple[Hashable, ...], arcs: Floats, graphs: Matrix) -> pd.DataFrame:
    """The edges above 0.5, surest first, from the posterior's `arcs` and `graphs[draw]`.

    A graph whose class leaves an edge undirected gives half a vote to each direction. So no
    direction comes from the prior's mere preference among equivalent graphs.
    """
    distinct, counts = np.unique(graphs, axis=0, return_counts=True)
    classes = np.array([cpdag(graph) for graph in distinct])
    compelled = np.tensordot(counts, classes & ~classes.transpose(0, 2, 1), 1)
    present = np.maximum(np.tensordot(counts, distinct | distinct.transpose(0, 2, 1), 1), 1)
    edges, votes = np.minimum(arcs + arcs.T, 1), 0.5 + (compelled - compelled.T) / present / 2
    pairs = np.argwhere(np.triu(edges > 0.5))
    pairs = pairs[np.argsort(-edges[*pairs.T].round(9), kind="stable")]
    a, b = np.where(votes[*pairs.T] >= 0.5, pairs.T, pairs.T[::-1])
    return pd.DataFrame(
        {
            "parent": pd.Series([names[i] for i in a], dtype=None if len(a) else object),
            "child": pd.Series([names[i] for i in b], dtype=None if len(b) else object),
            "probability": edges[a, b],
            "direction_probability": edges[a, b] * votes[a, b],
            "directed": compelled[a, b] >= DECIDED * present[a, b],
        }
    )


def one_dag(pattern: Matrix, arcs: Floats, max_parents: int) -> Matrix:
    """A DAG for a network file, which cannot leave a direction open.

    It is an extension of `pattern` if there is one. Otherwise the arcs and then the other edges go
    in surest first, their likelier way or else the other, for as long as there is no cycle.
    """
    dag = extend(pattern)
    if dag is not None and dag.sum(axis=0).max() <= max_parents:
        return dag
    ways = np.argwhere(pattern | pattern.T).tolist()
    ways.sort(key=lambda way: (pattern[way[1], way[0]], -arcs[*way]))
    return add_arcs(len(pattern), ways, max_parents)
