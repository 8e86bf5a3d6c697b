"""A user's frame as our learners hold it: with its interventions, and each summary made once."""

import functools
import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Ints
from bnlab.core.frames import (
    Column,
    ContinuousError,
    column_names,
    has_missing,
    is_discrete,
    to_columns,
    to_levels,
    to_table,
)
from bnlab.core.progress import tracked
from bnlab.core.targets import Targets, TargetsWarning, group_targets, targets_of
from bnlab.learning.scores.column_order import canonical_order
from bnlab.learning.scores.counts.counter import Counter, make_counter
from bnlab.learning.scores.moments.summary import Moments, make_moments
from bnlab.learning.scores.warning import warn


class Layers(NamedTuple):
    """The moments of all rows and then, for variables that were set, those of their other rows."""

    moments: list[Moments]
    layer_of: Ints  # [variable]


class Cases:
    """A frame, with each summary of it that some learner has asked for."""

    def __init__(self, frame: pd.DataFrame, targets: Any = None) -> None:
        self.frame, self.names = frame, column_names(frame)
        self.n_cases, self.targets = len(frame), targets_of(frame, targets)

    def of_rows(self, rows: Any) -> "Cases":
        """Some of the cases."""
        return self.with_frame(self.frame.iloc[rows], self.targets and self.targets.of_rows(rows))

    def of_columns(self, places: Ints) -> "Cases":
        """Some of the variables, in the order given."""
        return self.with_frame(
            self.frame.iloc[:, places], self.targets and self.targets.among(places)
        )

    def with_frame(self, frame: pd.DataFrame, targets: Targets | None) -> "Cases":
        """Cases that were made from these. They need no checking, and keep the default score."""
        other = Cases.__new__(Cases)
        other.frame, other.names = frame, tuple(frame.columns.tolist())
        other.n_cases, other.targets = len(frame), targets
        other.has_measurements = self.has_measurements
        return other

    def observed_for(self, user: str) -> "Cases":
        """The cases in which nothing was set, with a warning that `user` leaves the others out."""
        if self.targets is None:
            return self
        if not (n_observed := self.targets.is_observed().sum()):
            raise ValueError(
                f"{user} cannot use targets, and something was set in every row: use a search on a "
                "score, such as 'boss'"
            )
        warn(
            f"{user} cannot use targets, so it has only the {n_observed:,} of {self.n_cases:,} "
            "rows in which nothing was set",
            TargetsWarning,
        )
        return self._observed

    @functools.cached_property
    def _observed(self) -> "Cases":
        return self.of_rows(self.targets.is_observed()) if self.targets else self

    @functools.cached_property
    def has_gaps(self) -> bool:
        """Whether any value is missing."""
        return has_missing(self.frame)

    @functools.cached_property
    def has_measurements(self) -> bool:
        """Whether some column is continuous."""
        return not is_discrete(self.frame)

    def levels(self) -> list[Column]:
        """Each column by its type, with any missing values."""
        return to_levels(self.frame)

    def order(self) -> Ints:
        """The variables, in an order that their values decide."""
        return canonical_order(
            self.levels(), lambda place: str(self.frame.iloc[:100, place].tolist())
        )

    @functools.cached_property
    def counter(self) -> Counter:
        """Every column as states."""
        try:
            _, codes, n_states = to_table(self.frame)
        except ContinuousError as error:
            raise ContinuousError(
                f"{error}. The scores 'additive', 'gaussian_bic' and 'bge' take continuous "
                "variables."
            ) from None
        return make_counter(codes, n_states, self.targets)

    @functools.cached_property
    def moments(self) -> Layers:
        """Those of the values."""
        return self._layers(ranked=False)

    @functools.cached_property
    def rank_moments(self) -> Layers:
        """Those of the normal scores and their curves."""
        return self._layers(ranked=True)

    def columns(self, *, ranked: bool = False) -> list[Column]:
        """As the scores on moments read them."""
        return to_columns(self.frame, ranked=ranked)

    def _layers(self, *, ranked: bool) -> Layers:
        columns, n = self.columns(ranked=ranked), len(self.names)
        found = [make_moments(self.names, columns, ranked=ranked)]
        if self.targets is None:
            return Layers(found, np.zeros(n, dtype=np.int64))
        layer_of = group_targets(self.targets.interventions)
        limits.require_within(
            int(layer_of.max() + 1) * found[0].correlations.size,
            limits.LAYERED_MOMENTS,
            "correlations (a matrix for each variable that was set)",
        )
        for layer in tracked(
            range(1, layer_of.max() + 1), "summarising interventions", "variables"
        ):
            rows = np.flatnonzero(~self.targets.is_set(int(np.argmax(layer_of == layer))))
            rows = rows if len(rows) else np.zeros(1, dtype=int)  # one row tells as little as none
            own = [Column(values[rows], n_states) for values, n_states in columns]
            found.append(make_moments(self.names, own, ranked=ranked))
        return Layers(found, layer_of)

    def checksum(self, start: int) -> int:
        """The CRC of the values, less the digits that vary between machines, on from `start`."""
        if self.has_gaps:
            return zlib.crc32(self.frame.to_csv(float_format="%.6g").encode(), start)
        if not self.has_measurements:
            return zlib.crc32(self.counter.codes, start)
        for column in self.columns():
            start = zlib.crc32(column.values.astype(np.float32), start)
        return start


class ReadCases(Cases):
    """Cases for a search, from columns that have been read already. They have no frame."""

    def __init__(self, columns: list[Column], targets: Targets | None = None) -> None:
        self._columns, self.names = columns, tuple(range(len(columns)))
        self.n_cases, self.targets = len(columns[0].values), targets
        self.has_measurements = not all(column.n_states for column in columns)

    def columns(self, *, ranked: bool = False) -> list[Column]:
        """Those that were given."""
        return self._columns

    def order(self) -> Ints:
        """That in which they were given."""
        return np.arange(len(self.names))

    @functools.cached_property
    def counter(self) -> Counter:
        """Of columns that all have states."""
        codes, n_states = zip(*self._columns, strict=True)
        return make_counter(np.array(codes, dtype=np.uint16), np.array(n_states), self.targets)
