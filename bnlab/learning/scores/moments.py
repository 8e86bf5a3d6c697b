"""A table's moments: one matrix of correlations, in which a variable is a block of columns."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.special import ndtri

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import Column, warn
from bnlab.core.names import listed
from bnlab.core.progress import tracked

N_WAVES = 6
_RATES = math.pi * np.arange(1, N_WAVES + 1)


def _smoothest() -> tuple[Floats, Floats]:
    """The mixtures of cos(d pi u) that, less their lines, are uncorrelated, as are their slopes.

    Return the mean square of each one's slope on the normal score, ascending, and their weights.
    """
    u = (np.arange(2000) + 0.5) / 2000
    z, angles = ndtri(u), np.outer(_RATES, u)
    line = (np.cos(angles) @ z / (z @ z))[:, None]
    slopes = -_RATES[:, None] * np.sin(angles) * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return eigh(np.cov(slopes - line), np.cov(np.cos(angles) - line * z))


ROUGHNESS, _WEIGHTS = _smoothest()


def n_waves(n_cases: int) -> int:
    """How many to fit where no score chooses: one from 27 cases on, and all six from 512."""
    return min(max(int(n_cases ** (1 / 3) + 1e-9) - 2, 0), N_WAVES)


def waves(u: Floats) -> Floats:
    """`[wave, ...]`, at ranks between 0 and 1."""
    return np.tensordot(_WEIGHTS.T, np.cos(np.multiply.outer(_RATES, u)), 1)


# By how much normal theory overstates the evidence between two columns that have rare values.
#
# If two columns are nearly always zero, one case that is not zero in both gives them a correlation
# that normal variables would never reach by chance. The tail of such a sum of products is
# Poisson's. For a correlation r, its log is that of the normal tail divided by u² / 2h(u), where h
# is Bennett's function (1 + u) ln(1 + u) - u, and u is |r| times the root of the two excess
# kurtoses' product.


def excess_kurtosis(values: Floats, counts: Ints) -> float:
    """That of a column in which each of `values` occurs so many times."""
    squares = (values - np.average(values, weights=counts)) ** 2
    return float(
        np.average(squares**2, weights=counts) / np.average(squares, weights=counts) ** 2 - 3
    )


def overstatement(correlations: Floats, kurtoses: Floats, starts: Ints, n_cases: int) -> Floats:
    """`[variable, variable]`: the normal log-likelihood ratio, over what it is worth.

    A variable's columns begin at `starts`. The factor is 1 unless both have heavy-tailed ones.
    """
    found = np.ones((len(starts) - 1,) * 2)
    if len(heavy := np.flatnonzero(kurtoses > 0)) < 2:
        return found
    variables = np.unique(starts.searchsorted(heavy, "right") - 1)
    columns = np.concatenate([np.arange(starts[one], starts[one + 1]) for one in variables])
    firsts = columns.searchsorted(starts[variables])
    r, roots = np.abs(correlations[np.ix_(columns, columns)]), np.sqrt(kurtoses[columns].clip(0))
    u = np.maximum(r * np.outer(roots, roots), 1e-4)
    normal = -np.log1p(-(r**2) * n_cases / (n_cases + 1))
    worth = normal * 2 * ((1 + u) * np.log1p(u) - u) / u**2
    sums = [
        np.add.reduceat(np.add.reduceat(one, firsts), firsts, axis=1) for one in (normal, worth)
    ]
    found[np.ix_(variables, variables)] = (sums[0] + 1e-12) / (sums[1] + 1e-12)
    return found


RIDGE = 1e-12  # added to every variance, so that a parent which repeats others explains nothing
FLOOR = 1e-9  # a smaller share of a variance is rounding noise, which no parent can explain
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


_FEWEST_FOR_OUTLIERS = 30  # cases; of fewer, one can hold half of a normal variance by chance


def warn_of_columns(names: Sequence[Hashable], m: Moments) -> None:
    """Name the columns that one case rules, and those that others fix exactly."""
    ruled = [repr(names[i]) for i in np.flatnonzero(m.outlying > 0.5).tolist()]
    if m.n_cases >= _FEWEST_FOR_OUTLIERS and ruled:
        warn(
            f"one case holds most of the variance of {listed(ruled)}, and can make or hide edges "
            "there: check it, or use 'additive', which reads only ranks"
        )
    warn_of_derived(names, m)


def warn_of_derived(names: Sequence[Hashable], m: Moments) -> None:
    """Name the columns that others fix exactly."""
    if fixed := [repr(names[i]) for i in _collinear(m)]:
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
