"""A table's moments. Nothing in them grows with the number of cases."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import Column
from bnlab.core.progress import tracked
from bnlab.learning.scores.moments.curves import N_WAVES, n_waves, waves
from bnlab.learning.scores.moments.rare_values import excess_kurtosis, overstatement

_BLOCK_CELLS = 4_000_000  # expanded into columns at a time
_MOSTLY = 0.9
_EXPLAINED = 1e-8  # the share of a column's variance that is as good as none
_ROUNDING = 8 * np.finfo(float).eps


class Moments(NamedTuple):
    """A variable's block starts with its lines, and may go on with the columns of its curve.

    A continuous variable has one line. A variable with states has an indicator for each but the
    first. One that does not vary has a line that is uncorrelated with all others.
    """

    n_cases: int
    correlations: Floats  # [column, column]
    is_live: NDArray[np.bool_]  # [column]: whether it varies
    starts: Ints  # [variable], with the end of the last
    n_lines: Ints
    has_states: NDArray[np.bool_]
    can_vary: NDArray[np.bool_]
    log_variances: Floats  # the log determinant of the covariance of a variable's lines
    outlying: (
        Floats  # the greatest share of a continuous variable's variance that is due to one case
    )
    overstatement: Floats  # [variable, variable], as in `rare_values`; 1 unless on ranks


def make_moments(names: Sequence[Hashable], columns: Sequence[Column], *, ranked: bool) -> Moments:
    """The moments of the values as they are or, if `ranked`, of normal scores and their curves."""
    n_cases = len(columns[0].values)
    has_states = np.array([column.n_states > 0 for column in columns])
    continuous = np.flatnonzero(~has_states)
    values = np.array([columns[i].values for i in continuous.tolist()]).reshape(-1, n_cases)
    can_vary, log_variances, outlying = np.zeros(len(names), bool), *np.zeros((2, len(names)))
    can_vary[continuous], log_units, reach = _centre(values)
    tied = {}  # the counts of the different values, where some recur
    if ranked:
        for row, variable in enumerate(tracked(continuous.tolist(), "ranking", "columns")):
            _, level, counts = np.unique(
                columns[variable].values, return_inverse=True, return_counts=True
            )
            values[row] = _mid_ranks(counts)[level]
            if 1 < len(counts) < n_cases:
                tied[variable] = counts

    n_lines, indicated = np.ones(len(names), dtype=np.int64), {}
    for variable in np.flatnonzero(has_states).tolist():
        shares = np.bincount(columns[variable].values) / n_cases
        seen = np.flatnonzero(shares)
        can_vary[variable], log_variances[variable] = len(seen) > 1, np.log(shares[seen]).sum()
        indicated[variable] = seen[-max(len(seen) - 1, 1) :]
        n_lines[variable] = len(indicated[variable])
    starts = np.append(0, np.cumsum(n_lines + N_WAVES * ranked * ~has_states))
    if starts[-1] > limits.MOMENT_COLUMNS:
        raise ValueError(
            f"the states and curves of these variables take {starts[-1]:,} columns, past the limit "
            f"of {limits.MOMENT_COLUMNS:,}; {names[int(np.diff(starts).argmax())]!r} takes the most"
        )

    sums, products = np.zeros(starts[-1]), np.zeros((starts[-1], starts[-1]))
    lines = starts[continuous]
    curves = lines + np.arange(1, 1 + N_WAVES * ranked)[:, None]
    length = _BLOCK_CELLS // starts[-1]
    for first in tracked(range(0, n_cases, length), "summarising", "blocks"):
        part = values[:, first : first + length]
        block = np.empty((starts[-1], part.shape[1]))
        block[lines] = ndtri(part) if ranked else part
        if ranked:
            block[curves] = waves(part)
        for variable, states in indicated.items():
            codes = columns[variable].values[first : first + length]
            block[starts[variable] : starts[variable + 1]] = codes == states[:, None]
        sums += block.sum(axis=1)
        products += block @ block.T
    products -= np.outer(sums / n_cases, sums)
    for wave in curves:  # less its line, of which ties give it more
        slopes = products[wave, lines] / np.maximum(products[lines, lines], _ROUNDING)
        products[wave] -= slopes[:, None] * products[lines]
        products[:, wave] -= slopes * products[:, lines]

    least = n_cases * (1e-9 if ranked else _ROUNDING**2)
    is_live = np.repeat(can_vary, np.diff(starts)) & (products.diagonal() > least)
    kurtoses = np.zeros(starts[-1])
    for variable, counts in tied.items():
        kurtoses[starts[variable]] = excess_kurtosis(ndtri(_mid_ranks(counts)), counts)
        if counts.max() > _MOSTLY * n_cases:  # a curve would only single out the few other cases
            is_live[
                starts[variable] + 1 + n_waves(int(n_cases - counts.max())) : starts[variable + 1]
            ] = False
    for variable, states in indicated.items() if ranked else ():
        if can_vary[variable]:
            shares = np.bincount(columns[variable].values)[states] / n_cases
            kurtoses[starts[variable] : starts[variable + 1]] = 1 / (shares * (1 - shares)) - 6
    squares = np.where(is_live, products.diagonal(), np.inf)
    own = squares[lines]
    logs = np.log(own / n_cases) + (0 if ranked else 2 * log_units)
    log_variances[continuous] = np.where(can_vary[continuous], logs, 0)
    outlying[continuous] = 0 if ranked else reach**2 / own
    products *= squares**-0.5
    products *= squares[:, None] ** -0.5
    np.fill_diagonal(products, 1)
    factors = overstatement(products, kurtoses * is_live, starts, n_cases)
    return Moments(
        n_cases,
        products,
        is_live,
        starts,
        n_lines,
        has_states,
        can_vary,
        log_variances,
        outlying,
        factors,
    )


def partial_moments(m: Moments, n_kept: int) -> Moments:
    """Those of the first `n_kept` variables, less their regression on all the others.

    Each column that is regressed on uses up a case.
    """
    end, owners = m.starts[n_kept], np.repeat(np.arange(len(m.n_lines)), np.diff(m.starts))
    is_needed = np.arange(len(owners)) - m.starts[owners] < m.n_lines[owners] + n_waves(m.n_cases)
    given = np.flatnonzero(m.is_live & is_needed & (owners >= n_kept))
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
        m.overstatement[:n_kept, :n_kept].copy(),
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


def _mid_ranks(counts: Ints) -> Floats:
    """The mean rank over N + 1 of each different value, from their counts in ascending order."""
    return (counts.cumsum() - (counts - 1) / 2) / (counts.sum() + 1)
