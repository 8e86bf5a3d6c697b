"""Which values go missing, by Rubin's three mechanisms. See docs/sources.md."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from bnlab.core.arrays import Floats, Matrix

Kind = Literal["mcar", "mar", "mnar"]

# In log odds, from the median of the deciding column to its highest value. The odds at the two
# states of a binary variable then differ 20-fold.
_SLOPE = 3.0
_COLUMNS_PER_DECIDER = 4


def choose_missing(
    values: list[Floats], share: float, kind: Kind, rng: np.random.Generator
) -> Matrix:
    """`[column, case]`, given each column as numbers whose order is all that matters.

    No draw depends on `share`, so a larger one includes a smaller.
    """
    n = len(values)
    deciders = {column: column for column in range(n)}
    if kind == "mar":
        deciders = _other_columns(n, share, rng)
        share *= n / len(deciders)
    is_missing = np.zeros((n, len(values[0])), dtype=bool)
    for column, decider in deciders.items():
        slope, draws = rng.choice([-_SLOPE, _SLOPE]), rng.random(is_missing.shape[1])
        chances = share if kind == "mcar" else _chances(slope * _place(values[decider]), share)
        is_missing[column] = draws < chances
    return is_missing


def _other_columns(n: int, share: float, rng: np.random.Generator) -> dict[int, int]:
    """For each column that loses values, the one that decides which. That one loses none."""
    if n < 2:
        raise ValueError(
            "missing_kind='mar' needs at least two visible columns, since one column's values "
            "decide which of another's are missing"
        )
    n_whole = max(1, n // _COLUMNS_PER_DECIDER)
    if share * n >= n - n_whole:
        raise ValueError(
            f"missing_kind='mar' keeps {n_whole} of these {n} columns whole, to decide what the "
            f"others lose, so missing must be below {1 - n_whole / n:.3g}, not {share:g}"
        )
    shuffled = rng.permutation(n).tolist()
    return {column: shuffled[i % n_whole] for i, column in enumerate(shuffled[n_whole:])}


def _place(values: Floats) -> Floats:
    """From -1 for the lowest to 1 for the highest. A value that is already missing gets 0."""
    ranks = pd.Series(values).rank()
    return ((2 * ranks - 1) / max(ranks.count(), 1) - 1).fillna(0).to_numpy()


def _chances(log_odds: Floats, share: float) -> Floats:
    """Shift the log odds until the mean chance is `share`."""
    centre, reach = logit(share), _SLOPE + 1
    shift = brentq(lambda by: expit(log_odds + by).mean() - share, centre - reach, centre + reach)
    return expit(log_odds + shift)
