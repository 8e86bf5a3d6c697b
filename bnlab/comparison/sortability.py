"""How far a mere sorting of the variables gives away a true graph's order."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from bnlab.core.arrays import Floats, Ints, Matrix

CRITERIA = ["variance", "r2", "columns"]
AUDIT = [*(f"sortability_{by}" for by in CRITERIA), "sortability_sd", "true_max_parents"]
_MOST_DENSE = 100  # variables, up to which dense products are the quicker


def audit(truth: Matrix, ranks: Mapping[str, Ints]) -> dict[str, float]:
    """Those columns of `AUDIT` that have a value, given the variables' ranks by some criteria.

    Sortability is the share of the pairs of a cause and an effect in which the effect ranks higher,
    a tie counting half. As in Reisach and others (2021), a pair counts once for each length of
    directed path that joins it. `sortability_sd` is its standard deviation over all orders.
    """
    found = {"true_max_parents": float(truth.sum(axis=0).max())}
    if not truth.any():
        return found
    weights = _path_lengths(truth)
    total, net = weights.sum(), weights.sum(axis=1) - weights.sum(axis=0)
    for by, rank in {"columns": np.arange(len(truth)), **ranks}.items():
        agreement = (weights * np.sign(rank - rank[:, None])).sum() / total
        found[f"sortability_{by}"] = (1 + agreement) / 2
    # In a random order, the signs of two pairs with one end in common have a covariance of ±1/3.
    found["sortability_sd"] = np.sqrt(((weights**2).sum() + (net**2).sum()) / 12) / total
    return found


def _path_lengths(dag: Matrix) -> Floats:
    """`[cause, effect]`: how many different lengths the paths between them have."""
    arcs = dag.astype(np.float32) if len(dag) <= _MOST_DENSE else csr_array(dag, dtype=np.float32)
    lengths, joined = np.zeros(dag.shape), arcs > 0
    while (pairs := joined.nonzero())[0].size:
        lengths[pairs] += 1
        joined = joined @ arcs > 0
    return lengths
