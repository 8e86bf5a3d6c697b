"""The interventional class, against Hauser and Buehlmann's theorem on every small DAG."""

import functools
import itertools
import math
from collections import defaultdict

import gadjid
import networkx as nx
import numpy as np
import pytest

import bnlab
from bnlab.comparison.measure import Estimate, Truth
from bnlab.core.frames import DataWarning
from bnlab.core.targets import group_targets
from bnlab.graph import from_matrix

CHAIN = bnlab.Graph("abc", [("a", "b"), ("b", "c")])
FAMILIES = [[[], [0]], [[], [0], [1]], [[], [0, 1]], [[0, 1], [1, 2], [3]], [[0], [1], [2], [3]]]


def orientations(matrix):
    """Every DAG that directs the undirected edges of a graph."""
    loose = np.argwhere(np.triu(matrix & matrix.T))
    for flips in itertools.product([1, -1], repeat=len(loose)):
        dag = matrix.copy()
        for pair, flip in zip(loose, flips, strict=True):
            dag[tuple(pair[::flip])] = False
        if nx.is_directed_acyclic_graph(nx.DiGraph(dag)):
            yield dag


def colliders(matrix):
    arcs, near = matrix & ~matrix.T, matrix | matrix.T
    triples = itertools.permutations(range(len(matrix)), 3)
    return frozenset((a, b, c) for a, b, c in triples if arcs[a, b] & arcs[c, b] & ~near[a, c])


def signature(dag, family):
    """Equivalent DAGs share their colliders and skeleton, and that under each intervention."""
    cut = [dag & ~np.isin(range(len(dag)), targets) for targets in [[], *family]]
    return colliders(dag), *((one | one.T).tobytes() for one in cut)


def essential(dag, family):
    own = signature(dag, family)
    return np.any([d for d in orientations(dag | dag.T) if signature(d, family) == own], axis=0)


def as_truth(dag, family):
    is_target = np.array([np.isin(range(len(dag)), targets) for targets in family])
    return Truth(dag, len(dag), group_targets(is_target))


@functools.cache
def small_dags():
    pairs, found = list(itertools.combinations(range(4), 2)), []
    for kept in itertools.product([False, True], repeat=len(pairs)):
        skeleton = np.zeros((4, 4), dtype=bool)
        skeleton[np.triu_indices(4, 1)] = kept
        found += orientations(skeleton | skeleton.T)
    assert len(found) == 543
    return found


def random_dag(rng, n, density):
    order = rng.permutation(n)
    return np.triu(rng.random((n, n)) < density, 1)[np.ix_(order, order)]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_dags_class_is_the_union_of_its_equivalents(family):
    classes = defaultdict(list)
    for dag in small_dags():
        classes[signature(dag, family)].append(dag)
    for members in classes.values():
        for dag in members:
            assert (as_truth(dag, family).cpdag == np.any(members, axis=0)).all()


@pytest.mark.parametrize("seed", range(30))
def test_an_estimate_gets_only_the_directions_that_all_its_extensions_have(seed):
    rng = np.random.default_rng(seed)
    dag, family = random_dag(rng, 5, 0.6), [[], *rng.integers(5, size=(2, 1)).tolist()]
    pattern = Estimate(dag).cpdag
    estimate = dag | (pattern & (rng.random((5, 5)) < 0.6))
    extensions = [one for one in orientations(estimate) if colliders(one) == colliders(dag)]
    expected = np.any([essential(one, family) for one in extensions], axis=0)
    assert (as_truth(dag, family).class_of(Estimate(estimate)) == expected).all()


def test_setting_a_variable_asks_for_the_directions_that_it_decides():
    mirror = bnlab.Graph("abc", [("c", "b"), ("b", "a")])
    fork = bnlab.Graph("abc", [("b", "a"), ("b", "c")])

    def found(estimate, targets):
        one = bnlab.compare(CHAIN, estimate, targets=targets)
        counts = one.arrowhead_tp, one.arrowhead_fp, one.arrowhead_fn
        assert one.cpdag_shd == one.class_shd
        return one.class_shd, *counts, one.compelled_tp, one.compelled_flip

    assert found(mirror, None) == found(mirror, [None, None]) == (0, 0, 0, 0, 0, 0)
    assert found(mirror, [None, "b"]) == (2, 0, 2, 2, 0, 2)
    assert found(fork, [None, "c"]) == (0, 1, 0, 0, 1, 0)
    assert found(fork, [None, "a"]) == (2, 0, 1, 2, 1, 1)
    assert found(CHAIN.cpdag(), [None, "b"]) == (2, 0, 0, 2, 0, 0)
    assert found(mirror, [None, ["a", "b", "c"]]) == (0, 0, 0, 0, 0, 0)
    with pytest.raises(ValueError, match="'d' is not a column"):
        found(CHAIN, ["d"])


def test_pags_stay_observational_and_say_so():
    estimate = bnlab.Graph("ac", [("c", "a")])
    with pytest.warns(DataWarning, match="PAGs, which take no account of targets"):
        assert bnlab.compare(CHAIN, estimate, hidden=["b"], targets=["a", "b"]).class_shd == 0


def test_the_adjustment_distances_are_gadjids_on_the_classes():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        dags, targets = [random_dag(rng, 8, 0.3) for _ in range(2)], rng.integers(8, size=2)
        classes = [as_truth(dag, targets[:, None]).cpdag for dag in dags]
        coded = [(one.astype(np.int8) + (one & one.T)).astype(np.int8) for one in classes]
        found = bnlab.compare(*(from_matrix(range(8), dag) for dag in dags), targets=targets)
        for name in ("parent_aid", "ancestor_aid"):
            expected = getattr(gadjid, name)(*coded, edge_direction="from row to column")[1]
            assert getattr(found, name) == expected


def test_a_class_with_an_arc_inside_an_undirected_part_has_no_adjustment_distance():
    truth = bnlab.Graph("abc", [("a", "b"), ("a", "c"), ("c", "b")])
    estimate = bnlab.Graph("abc", [("a", "b")], [("a", "c"), ("b", "c")])
    found = bnlab.compare(truth, estimate, targets=[None, "a"])
    assert (found.class_shd, math.isnan(found.parent_aid)) == (1, True)
