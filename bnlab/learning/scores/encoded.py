"""A data set as our learners get it. Only scores and tests of independence look inside."""

import functools
import zlib
from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import Floats
from bnlab.core.frames import MeasurementError, column_names, has_measurements, to_columns, to_table
from bnlab.core.limits import CONFIGURATIONS
from bnlab.learning.scores.counts.counter import Counter, make_counter
from bnlab.learning.scores.moments import formulas
from bnlab.learning.scores.moments.summary import Moments, make_moments

_MOMENTS_EFFORT = 2_000  # cases that can be counted in the time of one family of `additive`


class Cases:
    """A frame, with each summary of it that some learner has asked for."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self.names = frame, column_names(frame)

    @functools.cached_property
    def has_measurements(self) -> bool:
        """Whether some column cannot be counted. It refuses one that no score can read."""
        try:
            self.counter  # noqa: B018  # quicker than asking first, where the answer is no
        except MeasurementError:
            return has_measurements(self.frame)
        return False

    @functools.cached_property
    def counter(self) -> Counter:
        """Every column as states."""
        try:
            _, codes, n_states = to_table(self.frame)
        except MeasurementError as error:
            raise MeasurementError(
                f"{error}. The scores 'additive', 'gaussian_bic' and 'bge' take measurements."
            ) from None
        return make_counter(codes, n_states)

    @functools.cached_property
    def moments(self) -> Moments:
        """Those of the values."""
        return make_moments(self.names, to_columns(self.frame), ranked=False)

    @functools.cached_property
    def rank_moments(self) -> Moments:
        """Those of the normal scores and their curves."""
        return make_moments(self.names, to_columns(self.frame), ranked=True)

    def checksum(self, start: int) -> int:
        """The CRC of the values, carried on from `start`."""
        if not self.has_measurements:
            return zlib.crc32(self.counter.codes, start)
        for column in to_columns(self.frame):  # less the digits that vary between machines
            start = zlib.crc32(column.values.astype(np.float32), start)
        return start


Data: TypeAlias = pd.DataFrame | Cases


class Encoded(NamedTuple):
    """A data set as one score reads it."""

    names: tuple[Hashable, ...]
    score: str
    summary: Counter | Moments
    can_vary: NDArray[np.bool_]  # [variable]; no arc at one that cannot changes any score
    sizes: Floats  # [variable]; a child can be scored while those of its parents add up to no more
    room: Floats  # than this
    effort: int  # what it takes to score one family, in cases counted

    def excess(self) -> str:
        """What is wrong with parents that there is no room for."""
        if isinstance(self.summary, Moments):
            return f"are too many for {self.summary.n_cases:,} cases, which they would fit exactly"
        return f"have too many configurations, past the limit of {CONFIGURATIONS:g}"

    def does_vary(self) -> NDArray[np.bool_]:
        """Which variables show more than one value. A column can declare states that it lacks."""
        if isinstance(self.summary, Moments):
            return self.can_vary
        return np.ptp(self.summary.codes, axis=1) > 0


def as_cases(data: Data) -> Cases:
    """A frame whose shape has been checked."""
    return data if isinstance(data, Cases) else Cases(data)


def default_score(has_measurements: bool) -> str:
    """The score that is used where none is given."""
    return "additive" if has_measurements else "bdeu"


def encode(data: Data, score: str | None) -> Encoded:
    """Check and summarise a data set for a score, by its canonical name."""
    cases = as_cases(data)
    score, names = score or default_score(cases.has_measurements), cases.names
    if score not in formulas.SCORES:
        n_states, n_cases = cases.counter.n_states[:-1], len(cases.frame)
        room = np.full(len(names), np.log(CONFIGURATIONS) - 1e-9)
        return Encoded(names, score, cases.counter, n_states > 1, np.log(n_states), room, n_cases)
    m = cases.rank_moments if score == "additive" else cases.moments
    room = np.maximum(m.n_cases - 1.0 - m.n_lines, 0)
    if score == "bge":
        room += np.inf
        for variable in np.flatnonzero(m.has_states)[:1]:
            raise ValueError(
                f"column {names[variable]!r} has states, but the score 'bge' takes only "
                "measurements: use 'additive' or 'gaussian_bic'"
            )
    return Encoded(names, score, m, m.can_vary, m.n_lines.astype(float), room, _MOMENTS_EFFORT)
