"""The stable PC algorithm (Colombo and Maathuis, 2014), on pgmpy's search and chi-squared test."""

import itertools
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from bnlab.core.options import Natural
from bnlab.core.progress import Progress
from bnlab.graph import Graph, from_matrix
from bnlab.graph.equivalence import propagate
from bnlab.learning.independence.chi_squared import chi_squared
from bnlab.learning.scores.encoded import Data, as_cases


def pc(
    data: Data,
    *,
    seed: int,
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.01,
    max_conditioning: Natural = 5,
) -> Graph:
    """An equivalence class from independence tests at level `alpha`."""
    from pgmpy.causal_discovery import PC

    data = as_cases(data)
    n = len(data.names)
    p_value, progress = chi_squared(data), Progress("pc", "tests")

    def independent(a: int, b: int, given: Any, significance_level: float) -> bool:
        progress.advance()
        return p_value(a, b, given) >= significance_level

    # Columns named by position keep pgmpy's sets in one order, whatever the hash seed.
    search = PC(
        variant="stable",
        ci_test=independent,
        significance_level=alpha,
        max_cond_vars=max_conditioning,
        n_jobs=1,
        show_progress=False,
    )
    with progress:
        search.fit(pd.DataFrame(np.zeros((2, n))))  # it sees the data through the test alone
    skeleton = np.zeros((n, n), dtype=bool)
    for a, b in search.skeleton_.edges():
        skeleton[a, b] = skeleton[b, a] = True
    # We direct the edges ourselves: pgmpy 1.1 applies Meek's third rule to adjacent parents too.
    pattern = skeleton.copy()
    for middle in range(n):
        for a, b in itertools.combinations(np.flatnonzero(skeleton[middle]).tolist(), 2):
            collides = (
                not skeleton[a, b] and middle not in search.separating_sets_[frozenset((a, b))]
            )
            if (
                collides and pattern[a, middle] and pattern[b, middle]
            ):  # of two that clash, the first
                pattern[middle, [a, b]] = False
    return from_matrix(data.names, propagate(pattern))
