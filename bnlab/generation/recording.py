"""What an imperfect record does to any source's data: wrong values, unseen variables and gaps."""

from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import is_discrete, to_columns
from bnlab.core.options import Share
from bnlab.generation.gaps import Kind, choose_gaps
from bnlab.generation.streams import GAPS, HIDDEN, NOISE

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
        gaps = ["missing", self.missing, self.missing_kind] if self.missing else []
        experiments = ["intervened", self.intervened] if self.intervened else []
        return [self.hidden, self.noise, *gaps, *experiments]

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
    """Add noise, and withhold variables.

    `observed` has the same cases with nothing set. It gives the noise its scale, so that an
    experiment in one case leaves the others exactly as they were.
    """
    if recording.noise:
        rng = np.random.default_rng([seed, NOISE])
        usual = measurements(observed)
        measured = usual if data is observed else measurements(data)
        columns = [
            _blur(measured[i], recording.noise * _spread(usual[i]), rng)
            if i in measured
            else _misread(column, recording.noise, rng)
            for i, (_, column) in enumerate(data.items())
        ]
        data = _like(data, columns)
    if recording.hidden:
        data = data.iloc[:, visible_columns(data.shape[1], recording.hidden, seed)]
    return data


def blank(data: pd.DataFrame, recording: Recording, seed: int) -> pd.DataFrame:
    """Leave gaps. States become categorical, since a gap would turn whole numbers into floats."""
    if not recording.missing:
        return data
    rng, measured = np.random.default_rng([seed, GAPS]), measurements(data)
    columns = [
        column if i in measured else column.astype("category")
        for i, (_, column) in enumerate(data.reset_index(drop=True).items())
    ]
    values = [measured[i] if i in measured else _shuffled(c, rng) for i, c in enumerate(columns)]
    gaps = choose_gaps(values, recording.missing, recording.missing_kind, rng)
    return _like(data, [column.mask(own) for column, own in zip(columns, gaps, strict=True)])


def measurements(data: pd.DataFrame) -> dict[int, Floats]:
    """Those columns by place, with NaN for a gap. A column that no learner can read is refused."""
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


def _blur(values: Floats, sd: float, rng: np.random.Generator) -> Floats:
    return values + sd * rng.standard_normal(len(values))


def _misread(column: pd.Series, noise: float, rng: np.random.Generator) -> pd.Categorical:
    """With probability `noise`, a value becomes one of the other states, each as likely."""
    values = pd.Categorical(column)
    n_states, wrong = len(values.categories), rng.random(len(values)) < noise
    steps = rng.integers(1, max(n_states, 2), len(values))
    codes = np.where(values.codes < 0, -1, (values.codes + wrong * steps) % max(n_states, 1))
    return pd.Categorical.from_codes(codes, dtype=values.dtype)


def _shuffled(column: pd.Series, rng: np.random.Generator) -> Floats:
    """A number for each state, in random order, and NaN for a gap, whose code is -1."""
    return np.append(rng.permutation(len(column.cat.categories)), np.nan)[column.cat.codes]
