"""Between a column in the user's own units and type, and the codes or floats of a model."""

import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.frames import as_numbers, column_type
from bnlab.core.names import listed
from bnlab.models.conditionals import Values

_DAY = 86_400  # seconds, in which dates and durations are held
_KINDS = dict.fromkeys(["datetime64", "datetime", "date", "period"], "dates")
_KINDS |= dict.fromkeys(["timedelta64", "timedelta", "time"], "durations")


class Discrete(NamedTuple):
    """A variable with states. A state's code is its place among them."""

    labels: tuple[Hashable, ...]
    states: Any  # the same, as a pandas array of the column's own type

    @property
    def n_states(self) -> int:
        """How many there are."""
        return len(self.labels)

    def read(self, name: Hashable, column: pd.Series) -> Floats:
        """The codes, with NaN for a missing value."""
        code_of = {state: code for code, state in enumerate(self.labels)}
        places, found = pd.factorize(column)
        if strangers := [one for one in found.tolist() if one not in code_of]:
            states = listed(map(repr, self.labels), most=12)
            raise ValueError(f"{name!r} has no state {strangers[0]!r}: its states are {states}")
        return np.array([*map(code_of.get, found), np.nan], dtype=float)[places]

    def column(self, values: Values) -> Any:
        """The states that have these codes."""
        if isinstance(self.states, pd.Categorical):  # which is quicker so
            return pd.Categorical.from_codes(values, dtype=self.states.dtype, validate=False)
        return self.states.take(values)

    def describe(self) -> str:
        """Its states."""
        return listed(map(str, self.labels), most=12)


class Continuous(NamedTuple):
    """A variable of numbers, dates or durations."""

    kind: str = "numbers"
    dtype: Any = np.dtype(float)
    step: int = 0  # every value was a multiple of this, if it is not 0
    span: tuple[float, float] = (-np.inf, np.inf)  # of the values that it was fitted to

    @property
    def n_states(self) -> int:
        """It has none."""
        return 0

    def read(self, name: Hashable, column: pd.Series) -> Floats:
        """The floats, with NaN for a missing value."""
        if column.isna().all():
            return np.full(len(column), np.nan)
        values, first = as_numbers(column), column.dropna().tolist()[0]
        if values is None or _kind(column) != self.kind:
            raise ValueError(f"{name!r} takes {self.kind}, not {first!r}")
        if np.isinf(values).any():
            raise ValueError(f"{name!r} takes finite {self.kind}, not infinity")
        return values

    def is_outside(self, value: float) -> bool:
        """Whether a value is past those that were fitted, by more than their rounding."""
        low, high = self.span
        return max(low - value, value - high) > 1e-6 * (high - low)

    def in_units(self, values: Floats) -> Any:
        """Means, say, which may lie between the values that the column's type can hold."""
        if self.kind == "numbers":
            return values
        durations = pd.array((values * 1e6).round().astype("timedelta64[us]"))
        if self.kind == "durations":
            return durations
        dates = durations + pd.Timestamp(0, tz="UTC").as_unit("us")
        return dates.tz_convert(getattr(self.dtype, "tz", None))

    def column(self, values: Values) -> Any:
        """Values of the column's own type, as finely recorded as it was."""
        if self.step:
            values = np.round(values / self.step) * self.step + 0.0  # which leaves no -0.0
        if self.dtype.kind in "iu":
            room = np.iinfo(getattr(self.dtype, "numpy_dtype", self.dtype))
            values = values.clip(room.min, room.max)
        if self.dtype.kind == "O" or self.dtype == np.dtype(float):
            return self.in_units(values)
        return pd.Series(self.in_units(values)).astype(self.dtype).array

    def describe(self) -> str:
        """Its kind, and its range if it was fitted."""
        if np.isinf(self.span).any():
            return self.kind.capitalize()
        ends = self.in_units(np.array(self.span))
        low, high = (f"{end:g}" if self.kind == "numbers" else str(end) for end in ends)
        return f"From {low} to {high}"


Variable = Discrete | Continuous


def variable_of(name: Hashable, column: pd.Series) -> Variable:
    """The variable that a column shows. A categorical has all the states that it declares."""
    if column.isna().all():
        raise ValueError(f"every value of {name!r} is missing, so nothing can be fitted to it")
    if column_type(column) == "continuous":
        kind = _kind(column)
        values = Continuous(kind).read(name, column)
        values = values[~np.isnan(values)]
        steps = [1] if kind == "numbers" else [_DAY, 1]
        step = next((one for one in steps if not (values % one).any()), 0)
        return Continuous(kind, column.dtype, step, (float(values.min()), float(values.max())))
    if isinstance(column.dtype, pd.CategoricalDtype):
        states = pd.Categorical(column.cat.categories, dtype=column.dtype)
    else:
        states = pd.factorize(column, sort=True)[1].array
    limits.require_within(len(states), limits.STATES, f"states of {name!r}")
    return Discrete(tuple(states.tolist()), states)


@functools.lru_cache(maxsize=256, typed=True)
def with_states(*states: Hashable) -> Discrete:
    """A variable whose column is categorical."""
    dtype = pd.CategoricalDtype(list(states))
    return Discrete(states, pd.Categorical.from_codes(range(len(states)), dtype=dtype))


def _kind(column: pd.Series) -> str:
    return _KINDS.get(pd.api.types.infer_dtype(column.dropna()), "numbers")
