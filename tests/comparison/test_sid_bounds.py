"""The bounds of SID, against gadjid on every DAG of a class."""

import itertools

import gadjid
import numpy as np
import pytest

from bnlab import Graph, compare
from bnlab.graph import from_matrix, to_matrix


def colliders(dag):
    apart = ~(dag | dag.T | np.eye(len(dag), dtype=bool))
    return dag[:, None, :] & dag[None, :, :] & apart[:, :, None]


def extensions(pattern):
    """Every order's DAG that keeps the arcs and adds no collider."""
    arcs, found = pattern & ~pattern.T, {}
    for order in map(np.array, itertools.permutations(range(len(pattern)))):
        dag = pattern & (order[:, None] < order)
        if dag[arcs].all() and not (colliders(dag) & ~(arcs[:, None] & arcs)).any():
            found[dag.tobytes()] = dag
    return found.values()


@pytest.mark.parametrize("share_known", [0, 0.25, 1])
def test_the_bounds_are_the_extremes_over_the_dags_of_the_estimate(share_known):
    rng, n_wide = np.random.default_rng(0), 0
    for _ in range(25):
        truth, dag = np.triu(rng.random((2, 6, 6)) < rng.uniform(0.2, 0.9), 1)
        order = rng.permutation(6)
        dag = dag[np.ix_(order, order)]
        pattern = to_matrix(from_matrix(range(6), dag).cpdag())
        pattern = pattern & ~(dag & (rng.random((6, 6)) < share_known)).T
        each = [
            gadjid.sid(truth.astype("i1"), one.astype("i1"), edge_direction="from row to column")[1]
            for one in extensions(pattern)
        ]
        found = compare(from_matrix(range(6), truth), from_matrix(range(6), pattern))
        assert (found.sid_best, found.sid_worst) == (min(each), max(each))
        n_wide += min(each) < max(each)
    assert n_wide > 5 or share_known == 1


def test_a_long_chain_runs_from_no_mistake_to_all():
    chain = Graph(range(200), itertools.pairwise(range(200)))
    found = compare(chain, chain.cpdag())
    assert (found.sid_best, found.sid_worst) == (0, 200 * 199)


def test_there_are_no_bounds_for_a_vast_class_or_for_none():
    vast = Graph(range(30), [], itertools.combinations(range(30), 2))
    ring = Graph(range(30), [], [(0, 1), (1, 2), (2, 3), (3, 0)])
    for estimate in (vast, ring):
        found = compare(Graph(range(30)), estimate)
        assert np.isnan([found.sid_best, found.sid_worst]).all()
