"""By how much normal theory overstates the evidence between two columns that have rare values.

If two columns are nearly always zero, one case that is not zero in both gives them a correlation
that normal variables would never reach by chance. The tail of such a sum of products is Poisson's.
For a correlation r, its log is that of the normal tail divided by u² / 2h(u), where h is Bennett's
function (1 + u) ln(1 + u) - u, and u is |r| times the root of the two excess kurtoses' product.
"""

import numpy as np

from bnlab.core.arrays import Floats, Ints


def excess_kurtosis(values: Floats, counts: Ints) -> float:
    """That of a column in which each of `values` occurs so many times."""
    squares = (values - np.average(values, weights=counts)) ** 2
    return float(
        np.average(squares**2, weights=counts) / np.average(squares, weights=counts) ** 2 - 3
    )


def overstatement(correlations: Floats, kurtoses: Floats, starts: Ints, n_cases: int) -> Floats:
    """`[variable, variable]`: the normal log-likelihood ratio, over what it is worth.

    A variable's columns begin at `starts`. The factor is 1 unless both have heavy-tailed ones.
    """
    found = np.ones((len(starts) - 1,) * 2)
    if len(heavy := np.flatnonzero(kurtoses > 0)) < 2:
        return found
    variables = np.unique(starts.searchsorted(heavy, "right") - 1)
    columns = np.concatenate([np.arange(starts[one], starts[one + 1]) for one in variables])
    firsts = columns.searchsorted(starts[variables])
    r, roots = np.abs(correlations[np.ix_(columns, columns)]), np.sqrt(kurtoses[columns].clip(0))
    u = np.maximum(r * np.outer(roots, roots), 1e-4)
    normal = -np.log1p(-(r**2) * n_cases / (n_cases + 1))
    worth = normal * 2 * ((1 + u) * np.log1p(u) - u) / u**2
    sums = [
        np.add.reduceat(np.add.reduceat(one, firsts), firsts, axis=1) for one in (normal, worth)
    ]
    found[np.ix_(variables, variables)] = (sums[0] + 1e-12) / (sums[1] + 1e-12)
    return found
