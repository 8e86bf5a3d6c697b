import gadjid
import numpy as np
import pytest
from helpers import seeds
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlab.comparison.interventions import ancestor_aid, sid
from bnlab.graph.equivalence import cpdag


def random_dag(rng, n, density):
    order = rng.permutation(n)
    return np.triu(rng.random((n, n)) < density, 1)[np.ix_(order, order)]


@settings(max_examples=500)
@given(seeds, st.sampled_from([2, 3, 5, 8, 15, 70]), st.floats(0, 1), st.booleans())
def test_sid_equals_gadjids(seed, n, density, is_close):
    rng = np.random.default_rng(seed)
    truth = random_dag(rng, n, density**2)
    estimate = truth & (rng.random((n, n)) < 0.8) if is_close else random_dag(rng, n, density**2)
    graphs = (np.ascontiguousarray(graph, dtype=np.int8) for graph in (truth, estimate))
    assert sid(truth, estimate) == gadjid.sid(*graphs, edge_direction="from row to column")[1]


@pytest.mark.parametrize(
    "draws", [range(80), pytest.param(range(80, 1500), marks=pytest.mark.slow)]
)
def test_the_adjustment_distances_of_two_classes_equal_gadjids(draws):
    for rng in map(np.random.default_rng, draws):
        n, density = rng.choice([2, 3, 5, 8, 15, 30]), rng.random() ** 2
        truth, other = random_dag(rng, n, density), random_dag(rng, n, density)
        classes = cpdag(truth), cpdag(truth & (rng.random((n, n)) < 0.8) if n % 2 else other)
        coded = [np.ascontiguousarray(one + np.int8(one & one.T), np.int8) for one in classes]
        for ours, theirs in ((sid, gadjid.parent_aid), (ancestor_aid, gadjid.ancestor_aid)):
            assert ours(*classes) == theirs(*coded, edge_direction="from row to column")[1]
