"""A warning about columns of states that say the same thing."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from bnlab.learning.scores.counts.counter import Counter
from bnlab.learning.scores.warning import listed, warn

_FEWEST_CASES = 20  # of fewer, columns often agree by chance


def warn_of_copies(names: Sequence[Hashable], c: Counter) -> None:
    """Name the columns that vary and equal another, but for the names of their states."""
    if c.codes.shape[1] < _FEWEST_CASES:
        return
    alike = defaultdict(list)
    for variable, codes in enumerate(c.codes):
        alike[tuple(sorted(filter(None, np.bincount(codes).tolist())))].append(variable)
    same = defaultdict(list)
    for counts, variables in alike.items():
        for variable in variables if len(counts) > 1 and len(variables) > 1 else ():
            same[pd.factorize(c.codes[variable])[0].tobytes()].append(variable)
    if copies := [one for variables in same.values() if len(variables) > 1 for one in variables]:
        warn(
            f"the columns {listed(names, copies)} copy each other, so given one its copy seems "
            "independent of everything, and both lose their edges: keep only one of each"
        )
