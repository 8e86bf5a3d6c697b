"""A data set as our learners get it. Only scores and tests of independence look inside."""

import zlib
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.frames import to_table
from bnlab.learning.scores.counts import Counter, make_counter


class Encoded(NamedTuple):
    """A data set that is ready for any number of our learners."""

    names: tuple[Hashable, ...]
    can_vary: NDArray[np.bool_]  # [variable]; no arc at one that cannot changes any score
    counter: Counter

    def does_vary(self) -> NDArray[np.bool_]:
        """Which variables show more than one value. A column can declare states that it lacks."""
        return np.ptp(self.counter.codes, axis=1) > 0

    def checksum(self, start: int) -> int:
        """The CRC of the values, carried on from `start`."""
        return zlib.crc32(self.counter.codes, start)


def encode(data: pd.DataFrame | Encoded) -> Encoded:
    """Check and encode a frame. Data that is already encoded passes through."""
    if isinstance(data, Encoded):
        return data
    names, codes, n_states = to_table(data)
    return Encoded(names, n_states > 1, make_counter(codes, n_states))
