"""The columns by which a variable enters a regression, and what is known of it as a child."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import NDArray
from scipy.linalg import eigh, pinvh
from scipy.special import digamma, ndtr, ndtri

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import MOST_ORDINAL, Column
from bnlab.core.progress import tracked

RANKED, RAW = 0, 1  # an ordered variable's two lines: its normal scores and its values
N_WAVES = 6  # the columns of a curve, which follow the lines

Rows = NDArray[np.float32]

_ROUNDING = 8 * np.finfo(float).eps
_EXPLAINED = 1e-8  # the share of a variance that is as good as none
_REACH = 2.0  # a wave goes by u = Phi(normal score / this), so that it can bend in the tails too
_TIED = 0.1  # a variable is modelled by its levels if one value has this share of the cases
_FEWEST_TIED = 5
_LEVEL_WIDTH, _LAST_LEVEL = 0.2, 3.0  # in normal scores; closer or farther values share a level
_BLOCK_CELLS = 4_000_000  # multiplied at a time


def _smoothest() -> tuple[Floats, Floats]:
    """The mixtures of cos(d pi u) that, less their lines, are uncorrelated, as are their slopes.

    Return the mean square of each one's slope on the normal score, ascending, and the weights
    `[wave, term]` of the normal score and the cosines.
    """
    z, rates = ndtri((np.arange(20_000) + 0.5) / 20_000), math.pi * np.arange(1, N_WAVES + 1)
    angles = np.outer(rates, ndtr(z / _REACH))
    line = (np.cos(angles) @ z / (z @ z))[:, None]
    density = np.exp(-((z / _REACH) ** 2) / 2) / (_REACH * math.sqrt(2 * math.pi))
    slopes = -rates[:, None] * np.sin(angles) * density
    roughness, mixtures = eigh(np.cov(slopes - line), np.cov(np.cos(angles) - line * z))
    return roughness, mixtures.T @ np.hstack([-line, np.eye(N_WAVES)])


ROUGHNESS, _WAVES = _smoothest()


class Scale:
    """Turns the values of one variable into columns, which have mean 0 in the sample given.

    An ordered variable has its normal score, its value, and the waves of a curve, each of variance
    1. With two values it has just the first, and with one that is all zeros. A variable with three
    or more unordered states has an indicator for each, over the root of that state's share.
    """

    def __init__(self, column: Column) -> None:
        self.values, self.places, self.counts = np.unique(
            column.values, return_inverse=True, return_counts=True
        )
        self.shares = self.counts / len(self.places)
        self.is_nominal = column.n_states > 0 and len(self.values) > 2
        self.scores = ndtri((self.counts.cumsum() - (self.counts - 1) / 2) / (len(self.places) + 1))
        # A power of two keeps squares from overflowing, and loses no digit far from zero.
        size = float(np.abs(self.values.astype(float)).max())
        self._unit = 2.0 ** np.clip(np.frexp(size)[1], -1000, 1000)
        self._raw = self.values / self._unit
        self.varies = bool(np.ptp(self._raw) > _ROUNDING * size / self._unit)
        n_values = len(self.values) if self.varies else 1
        self.width = n_values if self.is_nominal else min(n_values, 2 + N_WAVES)
        self.width = 1 if n_values == 2 else self.width
        self.freedom = n_values - 1 if self.is_nominal else 1
        table = self._columns(self._raw, self.scores)  # [column, value]
        self.centres = table @ self.shares
        table -= self.centres[:, None]
        spreads = np.sqrt(self.shares if self.is_nominal else table**2 @ self.shares)
        self.spreads = np.where(self.varies & (spreads > 0), spreads, np.inf)
        self._table = (table / self.spreads[:, None]).astype(np.float32)

    def own_columns(self) -> Rows:
        """`[column, case]` for the sample itself."""
        return self._table.take(self.places, axis=1)

    def expand(self, values: NDArray[np.generic], *, has_curve: bool = True) -> Floats:
        """`[column, case]` for any values. Past the sample's range only the raw line goes on."""
        raw = np.asarray(values, dtype=float) / self._unit
        columns = self._columns(raw, np.interp(raw, self._raw, self.scores), has_curve)
        return (columns - self.centres[: len(columns), None]) / self.spreads[: len(columns), None]

    def _columns(self, raw: Floats, scores: Floats, has_curve: bool = True) -> Floats:
        if self.is_nominal:
            return (raw == self._raw[:, None]).astype(float)
        if not has_curve or self.width <= 2:
            return np.vstack([scores, raw])[: self.width]
        terms = chebvander(np.cos(math.pi * ndtr(scores / _REACH)), N_WAVES).T
        terms[0] = scores
        return np.vstack([scores, raw, _WAVES @ terms])[: self.width]

    def levels(self) -> Ints | None:
        """`[value]`: its level, for a variable whose ties are too large to take as continuous."""
        if self.is_nominal or self.width == 1:
            return np.arange(len(self.values)) * self.varies
        if self.counts.max() < _FEWEST_TIED or self.shares.max() < _TIED:
            return None
        if len(self.values) <= MOST_ORDINAL:
            return np.arange(len(self.values))
        steps = np.round(self.scores.clip(-_LAST_LEVEL, _LAST_LEVEL) / _LEVEL_WIDTH)
        return np.unique(steps, return_inverse=True)[1]

    def log_spread(self) -> float:
        """The log of the standard deviation, in the variable's own units."""
        return math.log(self.spreads[RAW]) + math.log(self._unit)

    def log_slopes(self) -> Floats:
        """`[value]`: the log slope of the ranked line on the raw one, by Vasicek's spacings.

        Taking those of the values against those of their normal scores leaves no bias in the tails.
        """
        n = len(self.places)
        ranks = self.counts.cumsum() - (self.counts + 1) / 2
        reach = np.minimum(math.sqrt(n), np.minimum(ranks, n - 1 - ranks)).clip(1)
        low, high = np.maximum(ranks - reach, ranks[0]), np.minimum(ranks + reach, ranks[-1])
        spacings = [
            (np.interp(high, ranks, line) - np.interp(low, ranks, line)) / spread
            for line, spread in zip(
                (self.scores, self._raw - self.centres[RAW]), self.spreads, strict=False
            )
        ]
        bias = np.log(high - low) - digamma(high - low)
        return np.log(spacings[RANKED] / spacings[RAW].clip(1e-300)) - bias


class Basis(NamedTuple):
    """The columns of a table's variables. Each is a child only in the cases where it is not set."""

    rows: Rows  # [column, case]
    starts: Ints  # [variable], with the end of the last
    freedom: Ints  # [variable]: the parameters of its line: 1, or one less than its states
    is_nominal: NDArray[np.bool_]
    levels: NDArray[np.uint16]  # [variable, place among the cases in which it is a child]
    n_levels: Ints  # [variable]; 0 if it is taken as continuous
    log_slopes: Floats  # [variable]: the mean of those of its scale
    largest_ties: Floats  # [variable]: the share of its commonest value; at 1 it has no raw scale


def make_basis(scales: Sequence[Scale], as_child: Sequence[Ints]) -> Basis:
    """`as_child` has, for each variable, the cases in which it was not set."""
    starts = np.append(0, np.cumsum([scale.width for scale in scales]))
    n, n_cases = len(scales), len(scales[0].places)
    limits.require_within(
        int(starts[-1]) * n_cases,
        limits.BASIS_CELLS,
        "values (cases x 8 for each continuous variable; take a sample of the rows, or name the "
        "score 'gaussian_bic')",
    )
    rows, levels = np.empty((starts[-1], n_cases), np.float32), np.zeros((n, n_cases), np.uint16)
    n_levels, log_slopes = np.zeros(n, np.int64), np.zeros(n)
    for i, (scale, cases) in enumerate(zip(scales, as_child, strict=True)):
        rows[starts[i] : starts[i + 1]] = scale.own_columns()
        if (own := scale.levels()) is None:
            log_slopes[i] = scale.log_slopes()[scale.places[cases]].mean()
        else:
            is_seen = np.bincount(own := own[scale.places[cases]]) > 0
            levels[i, : len(cases)], n_levels[i] = (is_seen.cumsum() - 1)[own], is_seen.sum()
    return Basis(
        rows,
        starts,
        np.array([scale.freedom for scale in scales]),
        np.array([scale.is_nominal for scale in scales]),
        levels,
        n_levels,
        log_slopes,
        np.array([scale.shares.max() * (scale.counts.max() > 1) for scale in scales]),
    )


def partial_basis(whole: Basis, cases: Ints, matrix: Floats, n_kept: int) -> tuple[Basis, int]:
    """The first `n_kept` variables, less their regression on the rest; and the rank of those.

    The regression is that of some `cases`, whose covariances are in `matrix`.
    What is left of a variable has no levels, so one that had them is fitted by least squares.
    """
    end = whole.starts[n_kept]
    inverse, rank = pinvh(matrix[end:, end:], atol=_EXPLAINED, return_rank=True)
    rows = whole.rows[:end] - matrix[:end, end:] @ inverse @ whole.rows[end:]
    rows[rows[:, cases].var(axis=1) < _EXPLAINED] = 0
    had_levels = whole.n_levels[:n_kept] > 0
    basis = Basis(
        rows.astype(np.float32),
        whole.starts[: n_kept + 1],
        whole.freedom[:n_kept],
        whole.is_nominal[:n_kept],
        whole.levels,
        np.zeros(n_kept, dtype=np.int64),
        whole.log_slopes[:n_kept],
        np.where(had_levels, 1, whole.largest_ties[:n_kept]),
    )
    return basis, int(rank)


def covariances(rows: Rows, cases: Ints) -> Floats:
    """`[column, column]`, over some of the cases."""
    sums, products = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
    length = max(_BLOCK_CELLS // len(rows), 1)
    for first in tracked(range(0, len(cases), length), "summarising", "blocks"):
        block = rows.take(cases[first : first + length], axis=1).astype(float)
        sums += block.sum(axis=1)
        products += block @ block.T
    products -= np.outer(sums / len(cases), sums)
    products /= len(cases)
    return products
