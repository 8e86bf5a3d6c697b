"""What an imperfect record does to any source's data: wrong values, and variables left out."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from bnlab.core.arrays import Floats
from bnlab.core.frames import has_measurements, to_columns
from bnlab.core.options import Share, check

_Hidden = Annotated[Share, Field(lt=1)]


class Recording(NamedTuple):
    """The share of the variables that is withheld, and how wrong the values are."""

    hidden: float
    noise: float


def check_recording(hidden: Any, noise: Any) -> Recording:
    """A user's two options, checked."""
    return Recording(check("hidden", hidden, _Hidden), check("noise", noise, Share))


def record(data: pd.DataFrame, recording: Recording, seed: int) -> pd.DataFrame:
    """Spoil a data set. A larger share of either kind spoils all that a smaller one does."""
    n = data.shape[1]
    if recording.noise:
        rng = np.random.default_rng([seed, 2])
        read = to_columns(data) if has_measurements(data) else []
        measured = {i: one.values for i, one in enumerate(read) if not one.n_states}
        columns = [
            pd.Series(_blur(measured[i], recording.noise, rng), column.index, name=name)
            if i in measured
            else _misread(column, recording.noise, rng)
            for i, (name, column) in enumerate(data.items())
        ]
        data = pd.concat(columns, axis=1)
    if recording.hidden:
        shuffled = np.random.default_rng([seed, 1]).permutation(n)
        data = data.iloc[:, np.sort(shuffled[min(round(recording.hidden * n), n - 1) :])]
    return data


def _blur(values: Floats, noise: float, rng: np.random.Generator) -> Floats:
    """Add a normal error whose standard deviation is `noise` times that of the values."""
    spread = values.std() if np.ptp(values) else 0  # a constant's would be rounding, not zero
    return values + noise * spread * rng.standard_normal(len(values))


def _misread(column: pd.Series, noise: float, rng: np.random.Generator) -> pd.Series:
    """With probability `noise`, a value becomes one of the other states, each as likely."""
    values = pd.Categorical(column)
    n_states, wrong = len(values.categories), rng.random(len(values)) < noise
    steps = rng.integers(1, max(n_states, 2), len(values))
    codes = (values.codes + wrong * steps) % n_states
    return pd.Series(
        pd.Categorical.from_codes(codes, dtype=values.dtype), column.index, name=column.name
    )
