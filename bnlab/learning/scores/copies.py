"""Columns of states that say the same thing."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_FEWEST_CASES = 20  # of fewer, columns often agree by chance


def copies_among(codes: Mapping[int, NDArray[Any]]) -> list[int]:
    """The variables that vary and equal another, but for the names of their states."""
    alike = defaultdict(list)
    for variable, own in codes.items():
        if len(own) >= _FEWEST_CASES:
            alike[tuple(sorted(filter(None, np.bincount(own).tolist())))].append(variable)
    same = defaultdict(list)
    for counts, variables in alike.items():
        for variable in variables if len(counts) > 1 and len(variables) > 1 else ():
            same[pd.factorize(codes[variable])[0].tobytes()].append(variable)
    return [one for variables in same.values() if len(variables) > 1 for one in variables]
