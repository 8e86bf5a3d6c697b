"""What a data set gives away of its truth, for its rows."""

import pandas as pd

from bnlab.comparison.sortability import audit
from bnlab.core.arrays import Matrix
from bnlab.core.frames import to_columns
from bnlab.learning.baselines import ranks, regressors


def audit_data(measured: pd.DataFrame | None, truth: Matrix) -> dict[str, float]:
    """Audit the order of the columns and, given measurements, those that `sort_regress` takes."""
    if measured is None or not truth.any():
        return audit(truth, {})
    try:
        table = regressors(to_columns(measured))
    except ValueError:  # too many states, or no rows, which is no reason to fail other learners
        return audit(truth, {})
    return audit(truth, {by: ranks(table, by) for by in ("variance", "r2")})
