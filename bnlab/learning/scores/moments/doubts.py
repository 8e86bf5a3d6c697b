"""Warnings about tables on which a score of moments is less sound than it looks."""

from collections.abc import Hashable, Sequence

import numpy as np

from bnlab.learning.scores.moments.lines import FLOOR, RIDGE
from bnlab.learning.scores.moments.summary import Moments
from bnlab.learning.scores.warning import named, warn

_FEWEST_FOR_OUTLIERS = 30  # cases; of fewer, one can hold half of a normal variance by chance


def warn_of_columns(names: Sequence[Hashable], m: Moments) -> None:
    """Name the columns that one case rules, and those that others fix exactly."""
    ruled = np.flatnonzero(m.outlying > 0.5)
    if m.n_cases >= _FEWEST_FOR_OUTLIERS and len(ruled):
        warn(
            f"one case holds most of the variance of {named(names, ruled)}, and can make or hide "
            "edges there: check it, or use 'additive', which reads only ranks"
        )
    warn_of_derived(names, m)


def warn_of_derived(names: Sequence[Hashable], m: Moments) -> None:
    """Name the columns that others fix exactly."""
    if fixed := _collinear(m):
        warn(
            f"the columns {named(names, fixed)} repeat or add up to each other, so one can stand "
            "in for another, or hide its edges: drop those that were derived"
        )


def warn_of_few_cases(m: Moments, score: str, max_parents: int) -> None:
    """Say so if a search is free to fit any column exactly, by chance."""
    if score == "gaussian_bic" and max_parents >= max(m.n_cases - 2, 4):
        warn(
            f"{max_parents + 1:,} variables can fit each other's {m.n_cases:,} cases by chance, so "
            "many edges may be false: set max_parents, or raise the penalty"
        )


def _collinear(m: Moments) -> list[int]:
    """The variables of all exact linear relations. With too few cases, only those of pairs."""
    variables = np.repeat(np.arange(len(m.n_lines)), np.diff(m.starts))
    is_line = np.arange(len(variables)) - m.starts[variables] < m.n_lines[variables]
    # Rare states fall in the same rows by chance, and their indicators then repeat each other.
    lines = np.flatnonzero(is_line & ~m.has_states[variables])
    matrix = m.correlations[np.ix_(lines, lines)]
    if m.n_cases < 10:
        return []
    if m.n_cases <= len(lines) + 5:
        return variables[lines[(matrix**2 > 1 - FLOOR).sum(axis=0) > 1]].tolist()
    matrix[np.diag_indices(len(lines))] += 10 * RIDGE
    if (np.linalg.cholesky(matrix).diagonal() ** 2 > FLOOR).all():
        return []
    return variables[lines[np.linalg.inv(matrix).diagonal() > 1e-3 / FLOOR]].tolist()
