import gadjid
import numpy as np
from helpers import seeds
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlab.comparison.interventions import sid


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
