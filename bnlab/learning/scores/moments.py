"""A table's moments: one matrix of correlations, in which a variable is a block of columns."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import Column, warn
from bnlab.core.names import listed
from bnlab.core.progress import tracked

RIDGE = 1e-12  # added to every variance, so that a parent which repeats others explains nothing
FLOOR = 1e-9  # a smaller share of a variance is rounding noise, which no parent can explain
_BLOCK_CELLS = 4_000_000  # expanded into columns at a time
_EXPLAINED = 1e-8  # the share of a column's variance that is as good as none
_ROUNDING = 8 * np.finfo(float).eps


class Moments(NamedTuple):
    """A continuous variable has one column, and any other an indicator for all states but one.

    One that does not vary has a column that is uncorrelated with all others.
    """

    n_cases: int
    correlations: Floats  # [column, column]
    is_live: NDArray[np.bool_]  # [column]: whether it varies
    starts: Ints  # [variable], with the end of the last
    n_lines: Ints  # [variable]: its columns
    has_states: NDArray[np.bool_]
    can_vary: NDArray[np.bool_]
    log_variances: Floats  # the log determinant of the covariance of a variable's columns
    outlying: Floats  # the greatest share of a continuous variable's variance due to one case


def require_few_columns(names: Sequence[Hashable], widths: Ints) -> None:
    """Refuse variables that take too many columns in one matrix."""
    if widths.sum() > limits.MOMENT_COLUMNS:
        raise ValueError(
            f"the states and curves of these variables take {widths.sum():,} columns, past the "
            f"limit of {limits.MOMENT_COLUMNS:,}; {names[int(widths.argmax())]!r} takes the most"
        )


def make_moments(names: Sequence[Hashable], columns: Sequence[Column]) -> Moments:
    """The moments of the values as they are."""
    n_cases = len(columns[0].values)
    has_states = np.array([column.n_states > 0 for column in columns])
    continuous = np.flatnonzero(~has_states)
    values = np.array([columns[i].values for i in continuous.tolist()]).reshape(-1, n_cases)
    can_vary, log_variances, outlying = np.zeros(len(names), bool), *np.zeros((2, len(names)))
    can_vary[continuous], log_units, reach = _centre(values)

    n_lines, indicated = np.ones(len(names), dtype=np.int64), {}
    for variable in np.flatnonzero(has_states).tolist():
        shares = np.bincount(columns[variable].values) / n_cases
        seen = np.flatnonzero(shares)
        can_vary[variable], log_variances[variable] = len(seen) > 1, np.log(shares[seen]).sum()
        indicated[variable] = seen[-max(len(seen) - 1, 1) :]
        n_lines[variable] = len(indicated[variable])
    require_few_columns(names, n_lines)
    starts = np.append(0, np.cumsum(n_lines))

    sums, products = np.zeros(starts[-1]), np.zeros((starts[-1], starts[-1]))
    lines, length = starts[continuous], _BLOCK_CELLS // starts[-1]
    for first in tracked(range(0, n_cases, length), "summarising", "blocks"):
        part = values[:, first : first + length]
        block = np.empty((starts[-1], part.shape[1]))
        block[lines] = part
        for variable, states in indicated.items():
            codes = columns[variable].values[first : first + length]
            block[starts[variable] : starts[variable + 1]] = codes == states[:, None]
        sums += block.sum(axis=1)
        products += block @ block.T
    products -= np.outer(sums / n_cases, sums)

    is_live = np.repeat(can_vary, n_lines) & (products.diagonal() > n_cases * _ROUNDING**2)
    squares = np.where(is_live, products.diagonal(), np.inf)
    own = squares[lines]
    logs = np.log(own / n_cases) + 2 * log_units
    log_variances[continuous] = np.where(can_vary[continuous], logs, 0)
    outlying[continuous] = reach**2 / own
    products *= squares**-0.5
    products *= squares[:, None] ** -0.5
    np.fill_diagonal(products, 1)
    return Moments(
        n_cases, products, is_live, starts, n_lines, has_states, can_vary, log_variances, outlying
    )


def partial_moments(m: Moments, n_kept: int) -> Moments:
    """Those of the first `n_kept` variables, less their regression on all the others.

    Each column that is regressed on uses up a case.
    """
    end = m.starts[n_kept]
    given = end + np.flatnonzero(m.is_live[end:])
    spreads, axes = np.linalg.eigh(m.correlations[np.ix_(given, given)])
    is_real = spreads > _EXPLAINED
    shared = m.correlations[:end, given] @ axes[:, is_real] / np.sqrt(spreads[is_real])
    left = m.correlations[:end, :end] - shared @ shared.T
    is_live = m.is_live[:end] & (left.diagonal() > _EXPLAINED)
    scales = np.where(is_live, left.diagonal(), np.inf) ** -0.5
    left *= np.outer(scales, scales)
    np.fill_diagonal(left, 1)
    return Moments(
        max(m.n_cases - int(is_real.sum()), 1),
        left,
        is_live,
        m.starts[: n_kept + 1],
        m.n_lines[:n_kept],
        m.has_states[:n_kept],
        np.logical_or.reduceat(is_live, m.starts[:n_kept]),
        m.log_variances[:n_kept],
        m.outlying[:n_kept],
    )


def _centre(values: Floats) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Centre each row in place, in units of its largest value so that no square overflows.

    Return whether it varies by more than rounding, the log of its unit, and its farthest value.
    """
    low, high = values.min(axis=1), values.max(axis=1)
    exponents = np.frexp(np.maximum(-low, high))[1].clip(-1000, 1000)
    scales = 2.0**-exponents  # powers of two lose no digit of a column that is far from zero
    values *= scales[:, None]
    means = values.mean(axis=1)
    values -= means[:, None]
    low, high = low * scales, high * scales
    varies = high - low > _ROUNDING * np.maximum(-low, high)
    return varies, exponents * math.log(2), np.maximum(high - means, means - low)


_FEWEST_FOR_OUTLIERS = 30  # cases; of fewer, one can hold half of a normal variance by chance


def warn_of_columns(names: Sequence[Hashable], m: Moments) -> None:
    """Name the columns that one case rules, and those that others fix exactly."""
    ruled = [repr(names[i]) for i in np.flatnonzero(m.outlying > 0.5).tolist()]
    if m.n_cases >= _FEWEST_FOR_OUTLIERS and ruled:
        warn(
            f"one case holds most of the variance of {listed(ruled)}, and can make or hide edges "
            "there: check it, or use 'additive', which it does not mislead"
        )
    warn_of_derived(names, lines_of(m))


class Lines(NamedTuple):
    """The variables that are read as numbers."""

    variables: Ints
    correlations: Floats
    n_cases: int


def lines_of(m: Moments) -> Lines:
    """Rare states fall in the same rows by chance, so their indicators are left out."""
    variables = np.flatnonzero(~m.has_states)
    return Lines(variables, m.correlations[np.ix_(*[m.starts[variables]] * 2)], m.n_cases)


def warn_of_derived(names: Sequence[Hashable], lines: Lines) -> None:
    """Name the columns that others fix exactly."""
    if fixed := [repr(names[i]) for i in _collinear(lines)]:
        warn(
            f"the columns {listed(fixed, 8)} repeat or add up to each other, so one can stand "
            "in for another, or hide its edges: drop those that were derived"
        )


def warn_of_few_cases(m: Moments, score: str, max_parents: int) -> None:
    """Say so if a search is free to fit any column exactly, by chance."""
    if score == "gaussian_bic" and max_parents >= max(m.n_cases - 2, 4):
        warn(
            f"{max_parents + 1:,} variables can fit each other's {m.n_cases:,} cases by chance, so "
            "many edges may be false: set max_parents, or raise the penalty"
        )


def _collinear(lines: Lines) -> list[int]:
    """The variables of all exact linear relations. With too few cases, only those of pairs."""
    variables, matrix, n_cases = lines
    if n_cases < 10:
        return []
    if n_cases <= len(variables) + 5:
        return variables[(matrix**2 > 1 - FLOOR).sum(axis=0) > 1].tolist()
    matrix = matrix + 10 * RIDGE * np.eye(len(variables))
    if (np.linalg.cholesky(matrix).diagonal() ** 2 > FLOOR).all():
        return []
    return variables[np.linalg.inv(matrix).diagonal() > 1e-3 / FLOOR].tolist()
