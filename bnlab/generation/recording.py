"""An imperfect record of any source's data: measurement error, hidden variables, missing values."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.optimize import brentq
from scipy.special import expit, logit

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import is_discrete, to_columns
from bnlab.core.options import Share
from bnlab.generation.sampling import HIDDEN, MISSING, NOISE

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
    ranks = pd.Series(values).rank().to_numpy()
    return np.nan_to_num((2 * ranks - 1) / max(np.count_nonzero(ranks > 0), 1) - 1)


def _chances(log_odds: Floats, share: float) -> Floats:
    """Shift the log odds until the mean chance is `share`."""
    centre, reach = logit(share), _SLOPE + 1
    shift = brentq(lambda by: expit(log_odds + by).mean() - share, centre - reach, centre + reach)
    return expit(log_odds + shift)


_NotAll = Annotated[Share, Field(lt=1)]


class Recording(NamedTuple):
    """The options of `simulate` that every source shares. None of them changes a study's seeds."""

    hidden: _NotAll = 0.0
    noise: Share = 0.0
    missing: _NotAll = 0.0
    missing_kind: Kind = "mcar"
    intervened: Share = 0.0

    def canonical(self) -> list[Any]:
        """As plain data for a key. `missing` and `intervened` show only where they act."""
        missing = ["missing", self.missing, self.missing_kind] if self.missing else []
        intervened = ["intervened", self.intervened] if self.intervened else []
        return [self.hidden, self.noise, *missing, *intervened]

    def is_plain(self) -> bool:
        """Whether it leaves the data as the source made them."""
        return not any(self.canonical())


def visible_columns(n: int, hidden: float, seed: int) -> Ints:
    """The places of those that are not withheld. A larger share includes a smaller one."""
    shuffled = np.random.default_rng([seed, HIDDEN]).permutation(n)
    return np.sort(shuffled[min(round(hidden * n), n - 1) :])


def record(
    data: pd.DataFrame, observed: pd.DataFrame, recording: Recording, seed: int
) -> pd.DataFrame:
    """Add measurement error, and withhold variables.

    `observed` has the same cases with no intervention. It gives the error its scale, so that an
    intervention in one case leaves the others exactly as they were.
    """
    if recording.noise:
        rng = np.random.default_rng([seed, NOISE])
        usual = continuous_columns(observed)
        continuous = usual if data is observed else continuous_columns(data)
        columns = [
            continuous[i] + recording.noise * _spread(usual[i]) * rng.standard_normal(len(data))
            if i in continuous
            else _misread(column, recording.noise, rng)
            for i, (_, column) in enumerate(data.items())
        ]
        data = _like(data, columns)
    if recording.hidden:
        data = data.iloc[:, visible_columns(data.shape[1], recording.hidden, seed)]
    return data


def remove_values(data: pd.DataFrame, recording: Recording, seed: int) -> pd.DataFrame:
    """Make values missing. Discrete columns become categorical, or NaN would make them floats."""
    if not recording.missing:
        return data
    rng, continuous = np.random.default_rng([seed, MISSING]), continuous_columns(data)
    columns = [
        column if i in continuous else column.astype("category")
        for i, (_, column) in enumerate(data.reset_index(drop=True).items())
    ]
    values = [
        continuous[i] if i in continuous else _shuffled(c, rng) for i, c in enumerate(columns)
    ]
    is_missing = choose_missing(values, recording.missing, recording.missing_kind, rng)
    return _like(data, [column.mask(own) for column, own in zip(columns, is_missing, strict=True)])


def continuous_columns(data: pd.DataFrame) -> dict[int, Floats]:
    """By place, with NaN for a missing value. A column that no learner can read is refused."""
    if is_discrete(data):
        return {}
    is_known = data.notna().to_numpy()
    if is_known.all():  # far quicker than a column at a time
        return {i: one.values for i, one in enumerate(to_columns(data)) if not one.n_states}
    found = {}
    for i in np.flatnonzero(is_known.any(axis=0)).tolist():
        (read,) = to_columns(data.iloc[is_known[:, i], [i]])
        if not read.n_states:
            found[i] = np.full(len(data), np.nan)
            found[i][is_known[:, i]] = read.values
    return found


def _like(data: pd.DataFrame, columns: list[Any]) -> pd.DataFrame:
    """New columns under the old labels. They are joined by position, as labels may repeat."""
    joined = pd.DataFrame(dict(enumerate(columns)))
    return joined.set_axis(data.columns, axis=1).set_axis(data.index)


def _spread(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if np.ptp(known) else 0  # a constant's would be rounding, not zero


def _misread(column: pd.Series, noise: float, rng: np.random.Generator) -> pd.Categorical:
    """With probability `noise`, a value becomes one of the other states, each as likely."""
    values = pd.Categorical(column)
    n_states, wrong = len(values.categories), rng.random(len(values)) < noise
    steps = rng.integers(1, max(n_states, 2), len(values))
    codes = np.where(values.codes < 0, -1, (values.codes + wrong * steps) % max(n_states, 1))
    return pd.Categorical.from_codes(codes, dtype=values.dtype)


def _shuffled(column: pd.Series, rng: np.random.Generator) -> Floats:
    """A number for each state, in random order, and NaN for a missing value, whose code is -1."""
    return np.append(rng.permutation(len(column.cat.categories)), np.nan)[column.cat.codes]
