"""Pooled metrics with 95% intervals, in which the data set is the unit and groups are strata.

A metric is a ratio of sums. Its variance is the usual linearised one of survey sampling
(Cochran, Sampling Techniques, chapter 6), with Satterthwaite's degrees of freedom. For a share,
that variance gives an effective number of trials, and the interval is Wilson's on those; a mean
count gets the same kind of interval, with its variance taken as proportional to the mean. A mean
time gets a t interval on the log scale, and room for one more slow run.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from bnlab.comparison.metrics import AREAS, MAY_LACK, PAIRS, Metric, chance_hits, weigh
from bnlab.comparison.prediction import PREDICTION
from bnlab.core.arrays import Floats

Index = NDArray[np.intp]
_LEVEL = 0.95


class Units(NamedTuple):
    """One row for each data set within each cell of a summary."""

    counts: pd.DataFrame  # summed over the cell's runs on that data set, with their number, `runs`
    cell: Index
    stratum: Index  # numbered from 0; each lies within one cell
    n_cells: int

    def total(self, values: NDArray[np.generic]) -> Floats:
        """Sums of per-unit values, by cell."""
        return np.bincount(self.cell, np.asarray(values, dtype=float), self.n_cells).astype(float)


def make_units(
    counts: pd.DataFrame, cell: Index, group: Index, replicate: Index, n_cells: int
) -> Units:
    """Gather runs, each with its cell, group and replicate, into data sets."""
    counts = counts.astype(float).assign(runs=1.0, chance_hits=chance_hits)
    for name in counts.columns.intersection(MAY_LACK):
        counts[f"runs_with_{name}"] = counts[name].notna()
    summed = counts.groupby([cell, group, replicate]).sum()
    cells, groups = (summed.index.get_level_values(i).to_numpy(dtype=np.intp) for i in (0, 1))
    strata = pd.factorize(cells * (groups.max(initial=0) + 1) + groups)[0]
    return Units(summed.reset_index(drop=True), cells, strata, n_cells)


@np.errstate(divide="ignore", invalid="ignore")
def pool(units: Units, metric: Metric) -> tuple[Floats, Floats, Floats]:
    """The metric in each cell, and the low and high ends of its interval."""
    value, bottom, residuals = linearise(units, metric)
    variance, t = spread(units, residuals)
    if metric.is_time:
        factor = np.exp(t * np.sqrt(variance) / np.where(value > 0, value, 1))
        return value, value / factor, value * factor + _largest(units, residuals, _stretch(units))
    if metric.is_signed:
        # A probability cannot pass 1, but a density can.
        is_density = value > 0
        if "has_measurements" in units.counts:
            is_density |= units.total(units.counts["has_measurements"]) > 0
        margin = t * np.sqrt(variance)
        return value, value - margin, np.minimum(value + margin, np.where(is_density, np.inf, 0))
    n_sets = units.total(bottom > 0)
    # Where all data sets agree there is no spread to measure. This share of unseen ones might
    # still differ: by one pair for a mean, and by anything for a share.
    unseen = t**2 / (n_sets + t**2)
    if not metric.is_share:
        weight = t**2 * variance / value
        centre, margin = value + weight / 2, np.sqrt(weight * value + weight**2 / 4)
        low, high = value - unseen, value + unseen
    else:
        weight = t**2 * variance / (value * (1 - value))
        centre = (value + weight / 2) / (1 + weight)
        margin = np.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
        low, high = value * (1 - unseen), value + unseen * (1 - value)
    low = np.where(variance == 0, low, centre - margin)
    high = np.where(variance == 0, high, centre + margin)
    if metric.is_skewed:  # an area near 1, whose long tail is below
        low = low - _largest(units, -residuals)
    return value, np.clip(low, 0, value), np.clip(high, value, _most(units, metric))


@np.errstate(divide="ignore", invalid="ignore")
def difference(a: Units, b: Units, metric: Metric, level: float) -> tuple[Floats, Floats, Floats]:
    """As `pool`, for `a` minus `b`, which have the same data sets in the same order."""
    (first, bottom_a, errors_a), (second, bottom_b, errors_b) = (
        linearise(units, metric) for units in (a, b)
    )
    value = first - second
    variance, t = spread(a, errors_a - errors_b, level)
    below = above = np.zeros(a.n_cells)
    if metric.is_skewed:
        below = _largest(a, errors_b - errors_a, _stretch(b) if metric.is_time else 1)
        above = _largest(a, errors_a - errors_b, _stretch(a) if metric.is_time else 1)
    if metric.is_time:
        return value, value - t * np.sqrt(variance) - below, value + t * np.sqrt(variance) + above
    n_sets = a.total(bottom_a + bottom_b > 0)
    # Learners that seldom differ show too little spread, so allow for one more data set that does.
    if metric.top.keys() & {*PREDICTION, *AREAS}:  # by up to the metric's own standard deviation
        same = abs(weigh(a.counts, metric.top) - weigh(b.counts, metric.top)) < 1e-9
        more = a.total(same) / n_sets * np.sqrt(spread(a, errors_a)[0] / n_sets)
    else:  # by one pair
        more = max(metric.top.values()) / np.minimum(a.total(bottom_a), b.total(bottom_b))
    margin = t * np.sqrt(variance + more**2)
    margin = np.where(variance == 0, np.maximum(margin, t**2 / (n_sets + t**2)), margin)
    most = _most(a, metric)
    return (
        value,
        np.maximum(value - margin - below, -most),
        np.minimum(value + margin + above, most),
    )


@np.errstate(divide="ignore", invalid="ignore")
def linearise(units: Units, metric: Metric) -> tuple[Floats, Floats, Floats]:
    """The metric by cell; and by unit, its denominator and its share of the metric's error."""
    top = weigh(units.counts, metric.top).to_numpy()
    bottom = weigh(units.counts, metric.bottom).to_numpy()
    total = units.total(bottom)
    value = units.total(top) / total
    return value, bottom, (top - value[units.cell] * bottom) / total[units.cell]


@np.errstate(divide="ignore", invalid="ignore")
def spread(units: Units, residuals: Floats, level: float = _LEVEL) -> tuple[Floats, Floats]:
    """The variance of each cell's sum of `residuals`, and its t quantile.

    Both are NaN where a stratum has one data set, since its spread is then unknown.
    """
    size = np.bincount(units.stratum)
    within = np.bincount(units.stratum, _centred(units, residuals) ** 2) * size / (size - 1)
    within[within < 1e-26] = 0  # rounding, where all of a stratum's data sets agree
    cell = np.zeros(len(size), dtype=np.intp)
    cell[units.stratum] = units.cell
    variance, unsteadiness, pooled_freedom = (
        np.bincount(cell, values, units.n_cells).astype(float)
        for values in (within, within**2 / (size - 1), size - 1)
    )
    freedom = np.where(variance == 0, pooled_freedom, variance**2 / unsteadiness)
    return variance, stdtrit(freedom, (1 + level) / 2)


def _centred(units: Units, residuals: Floats) -> Floats:
    means = np.bincount(units.stratum, residuals) / np.bincount(units.stratum)
    return residuals - means[units.stratum]


def _largest(units: Units, residuals: Floats, stretch: Floats | int = 1) -> Floats:
    """The most that one data set adds to each cell's mean.

    A sample of skewed values is often short of the long tail, and then shows too little spread as
    well. So its interval allows for one more data set like its most extreme, or `stretch` times
    as far out.
    """
    largest = np.zeros(units.n_cells)
    np.maximum.at(largest, units.cell, _centred(units, residuals) * stretch)
    return largest


def _stretch(units: Units) -> Floats:
    """By unit, 1 + CV² of the lognormal that fits its stratum's times, and at most their number.

    The wider that times spread, the more of their mean lies beyond the slowest that was seen. Their
    logarithms show that spread even in a sample that has missed the tail.
    """
    seconds = units.counts["seconds"] / units.counts["runs"]
    logs = pd.Series(np.log(seconds.where(seconds > 0))).groupby(units.stratum)
    variance = logs.transform("var").fillna(0).to_numpy()
    return np.minimum(np.exp(variance), logs.transform("size").to_numpy())


def _most(units: Units, metric: Metric) -> Floats | float:
    """The largest that a metric, or a difference in it, could be in each cell."""
    if metric.is_share or metric.is_signed:
        return 1.0 if metric.is_share else np.inf
    pairs = weigh(units.counts, PAIRS) / units.counts["runs"]
    n_runs = weigh(units.counts, metric.bottom)
    return metric.per_pair * units.total(pairs * n_runs) / units.total(n_runs)
