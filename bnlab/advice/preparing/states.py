"""Columns as states: those that have them, and continuous variables cut into bins."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.frames import as_numbers, as_text, column_type
from bnlab.core.options import Count, check

USUAL_BINS = 3
Bins = int | Mapping[Hashable, Any] | None


def as_states(column: pd.Series) -> pd.Categorical:
    """Its values, in their declared order if they have one. Missing ones stay missing."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values = column.infer_objects()
        if column_type(values) == "ordinal":
            values = as_floats(None, values)
        column = (
            values.convert_dtypes() if pd.api.types.is_numeric_dtype(values) else as_text(values)
        )
    return pd.Categorical(column)


def as_floats(name: Hashable, column: pd.Series) -> pd.Series:
    """A continuous variable as floats. It may be text or a categorical, if the user says so."""
    if (numbers := as_numbers(column)) is not None:
        return pd.Series(numbers, column.index)
    try:
        return column.astype(float)
    except (ValueError, TypeError):
        raise ValueError(f"column {name!r} is not all numbers, so it is not continuous") from None


def with_missing_state(states: pd.Categorical) -> pd.Categorical:
    """With any missing values as one more state."""
    if not states.isna().any():
        return states
    label = "missing"
    while label in states.categories:
        label += " value"
    return pd.Categorical.from_codes(
        states.codes % (len(states.categories) + 1), [*states.categories, label]
    )


def cut_points(name: Hashable, values: pd.Series, bins: Bins) -> Floats:
    """Those that `bins` gives for this column, or else quantiles.

    Ties can leave fewer bins than were asked for, but never one where there are two values.
    """
    own: Any = bins.get(name) if isinstance(bins, Mapping) else bins
    if isinstance(bins, Mapping) and pd.api.types.is_list_like(own):
        cuts = np.array(check(f"bins of {name!r}", list(own), list[float]))
        if not len(cuts) or not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(f"bins of {name!r}: cut points must be finite and rise, not {own}")
        return cuts
    seen, count = np.sort(values.dropna()), check_count(USUAL_BINS if own is None else own)
    cuts = np.quantile(seen, np.arange(1, count) / count, method="inverted_cdf")
    return np.unique(np.minimum(cuts, seen[seen < seen[-1]][-1]))


def check_count(bins: Any) -> int:
    """A number of bins."""
    if not 2 <= (count := check("bins", bins, Count)) <= limits.ADVICE_STATES:
        raise ValueError(
            f"bins: should be from 2 to {limits.ADVICE_STATES}, or a column's cut points, "
            f"not {count}"
        )
    return int(count)


def binned(values: pd.Series, cuts: Floats) -> pd.Categorical:
    """A value that equals a cut point goes below it."""
    ends = [f"{cut:.6g}" for cut in cuts]
    ends = ends if len(set(ends)) == len(ends) else list(map(str, cuts))
    between = [f"over {low} to {high}" for low, high in itertools.pairwise(ends)]
    codes = np.where(values.isna(), -1, cuts.searchsorted(values))
    labels = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
    return pd.Categorical.from_codes(codes, labels)
