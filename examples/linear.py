"""DirectLiNGAM and DAGMA as learners, for linear.yaml. Both need continuous data.

Run `pip install andrey-core` and `pip install --no-deps dagma`, which here needs no PyTorch.
"""

import andrey
from dagma.linear import DagmaLinear


def direct_lingam(data, *, seed):
    """It finds directions from errors that are not normal. Its weights run from row to column."""
    return andrey.direct_lingam(data).weighted_adjacency != 0


def dagma(data, *, seed, penalty=0.03, threshold=0.3):
    """A successor of NOTEARS. It centres its input in place, so it gets a copy."""
    values = data.to_numpy(float, copy=True)
    return DagmaLinear("l2").fit(values, lambda1=penalty, w_threshold=threshold) != 0
