"""The effect of setting one variable on another, over all the graphs.

In each graph the cause's parents block every back door, so they are what is adjusted for (as in
Maathuis, Kalisch and Buehlmann, 2009). The effect is 0 only where the outcome comes first. A graph
that merely lacks a path may have missed a weak one, and to count it as 0 would hide weak effects.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bnlab.advice.regression import Ridge, regressors
from bnlab.advice.rows import Rows
from bnlab.core.arrays import Floats, Ints, Matrix

_FEWEST_ROWS = 10
# The share of the graphs whose own intervals may reach past the one that is given. One graph in 40
# is exactly 2.5%, and rounding must not decide whether it counts.
_TAIL = 0.025 + 1e-9
_EXTRAPOLATED = 20  # the factor on a state's variance past which it is unlike most other rows
# The least share of a cause's variance that must be left, for states and for a continuous cause.
_LEFT_OF_STATES, _LEFT_OF_VALUES = 0.1, 1e-4
_FULL, _PARTIAL, _NONE = range(3)
_OVERLAPS = np.array(["full", "partial", "none"], dtype=object)

Adjustment = tuple[tuple[int, ...], tuple[int, ...]]  # to adjust for; not to have been set


class TooFewRowsError(ValueError):
    """An effect has hardly any rows to go by."""

    def __init__(self, outcome: object) -> None:
        super().__init__(
            f"this effect cannot be estimated, since in nearly all rows {outcome!r} is missing, or "
            "an intervention set it or its causes"
        )


class Drawn(NamedTuple):
    """What effects are estimated from."""

    rows: Rows
    members: Matrix  # [draw, parent, child]
    reaches: Matrix  # likewise, for directed paths
    is_guess: Matrix  # [row, variable]: imputed where hardly any like row has a value


class _Estimate(NamedTuple):
    """For one change of the cause. The first two have an entry for each state of the outcome."""

    value: Floats
    variance: Floats
    freedom: float
    overlap: int


def effect(drawn: Drawn, cause: int, outcome: int) -> pd.DataFrame:
    """The mean effect, and an interval that holds the 95% intervals of nearly all the graphs.

    The middle 95% of their mixture would not do. It cuts far more than 2.5% from the estimate of a
    graph that has a small share, such as the true one among several that are equivalent.
    """
    q, shares = drawn.rows.q, _adjustments(drawn, cause, outcome)
    table = q.versions[0].frame
    changes, base = _changes(table.iloc[:, cause])
    states = _states(table.iloc[:, outcome]) or [None]
    labels = [(*change, state) for change in changes for state in states]
    usual = max(shares, key=shares.__getitem__, default=None)
    inflation = 1.0
    if usual:
        rows = _used(drawn, outcome, usual)
        inflation = drawn.rows.inflation(cause, outcome, usual[0], rows, of_effect=True)
    found = [_interval(drawn, (cause, outcome), one, base, inflation) for one in shares]
    value, low, high, overlaps = np.stack([*found, np.zeros((4, len(labels)))], axis=1)
    weights = np.array([*shares.values(), max(1 - sum(shares.values()), 0)])
    tail: dict[str, Any] = {"axis": 0, "weights": weights, "method": "inverted_cdf"}
    mean = weights @ value
    low = np.minimum(np.quantile(low, _TAIL, **tail), mean)
    high = np.maximum(np.quantile(high, 1 - _TAIL, **tail), mean)
    sizes = np.array([mean, low, high])
    if base is not None:  # no change of state moves the outcome further than it can go
        span = np.ptp(drawn.rows.versions[0][outcome].values)
        sizes = sizes.clip(-span, span)
    overlap = np.quantile(overlaps, 1 - _TAIL, **tail).astype(int)
    sizes[:, overlap == _NONE] = np.nan
    given = [*usual[0], *range(len(q.variables), table.shape[1])] if usual else []
    frame = pd.DataFrame(labels, columns=["cause_from", "cause_to", "outcome_state"], dtype=object)
    return frame.assign(
        effect=sizes[0],
        effect_low=sizes[1],
        effect_high=sizes[2],
        probability=drawn.reaches[:, cause, outcome].mean(),
        adjusted_for=[table.columns[given].tolist()] * len(labels),
        overlap=_OVERLAPS[overlap],
        widened=inflation**0.5,
    )


def _states(column: pd.Series) -> list[object]:
    """Those that some row shows. A continuous variable has none."""
    if column.dtype != "category":
        return []
    return column.cat.remove_unused_categories().cat.categories.tolist()


def _changes(column: pd.Series) -> tuple[list[tuple[object, object]], int | None]:
    """From the first of two states, or else from the commonest; and the place of that state."""
    if not (states := _states(column)):
        return [(None, None)], None
    counts = column.cat.remove_unused_categories().value_counts(sort=False)
    base = int(counts.argmax()) if len(states) > 2 else 0
    return [(states[base], to) for place, to in enumerate(states) if place != base], base


def _adjustments(drawn: Drawn, cause: int, outcome: int) -> dict[Adjustment, float]:
    """The share of the graphs that call for each. In the rest, the effect is 0.

    Rows in which an intervention set the outcome, or any other of its causes, show another effect.
    """
    q = drawn.rows.q
    known, targets = q.knowledge, q.recorded.targets
    is_set = targets.interventions.any(axis=0) if targets else np.zeros(len(q.variables), bool)
    # Where no path orders the two, what is known does, or else either is as likely to be first.
    unjoined = 0 if known.before[outcome, cause] else 0.5 if known.allowed[outcome, cause] else 1
    # An earlier cause of the outcome may confound by an edge that was too weak to be found, or by
    # one between two past values, which no graph has.
    is_earlier = known.before[:, cause] | (q.lags >= max(q.lags[cause], 1))
    found = defaultdict[Adjustment, float](float)
    for graph, reach in zip(drawn.members, drawn.reaches, strict=True):
        share = 1 if reach[cause, outcome] else 0 if reach[outcome, cause] else unjoined
        acts = reach[:, outcome].copy()
        acts[[cause, outcome]] = False, True
        is_given = graph[:, cause] | acts & is_earlier & ~reach[cause]
        given, untouched = (np.flatnonzero(one).tolist() for one in (is_given, acts & is_set))
        if share:
            found[tuple(given), tuple(untouched)] += share / len(drawn.members)
    return found


def _used(drawn: Drawn, outcome: int, adjustment: Adjustment) -> Ints:
    cases, is_used = drawn.rows.q.recorded, ~drawn.is_guess[:, outcome]
    if targets := cases.targets:
        is_used &= ~targets.interventions[:, list(adjustment[1])].any(axis=1)[targets.of_case]
    if is_used.sum() < _FEWEST_ROWS:
        raise TooFewRowsError(cases.names[outcome])
    return np.flatnonzero(is_used)


def _interval(
    drawn: Drawn, pair: tuple[int, int], adjustment: Adjustment, base: int | None, inflation: float
) -> Floats:
    """`[4, label]`: the estimate, its ends and its overlap. Imputations go by Rubin's rules."""
    used, each = _used(drawn, pair[1], adjustment), []
    for version, terms in enumerate(drawn.rows.versions):
        x, y = (terms[i].values[used] for i in pair)
        if not np.ptp(x, axis=0).all():
            raise TooFewRowsError(drawn.rows.q.recorded.names[pair[1]])
        held = drawn.rows.given(version, adjustment[0], used)
        z = regressors([*held, *(one.of_rows(used) for one in drawn.rows.trend)], len(used))
        found = [_per_unit(x[:, 0], y, z)] if base is None else _between_states(x > 0, base, y, z)
        each.append(np.hstack([np.broadcast_arrays(*one) for one in found]))
    values, variances, freedoms, overlaps = np.stack(each, axis=1)
    value, variance = values.mean(axis=0), inflation * variances.mean(axis=0)
    if len(each) > 1:
        variance += (1 + 1 / len(each)) * values.var(axis=0, ddof=1)
    reach = stdtrit(np.maximum(freedoms[0] / inflation, 1), 0.975) * np.sqrt(variance)
    return np.array([value, value - reach, value + reach, overlaps.max(axis=0)])


def _per_unit(x: Floats, y: Floats, z: Floats, least: float = _LEFT_OF_VALUES) -> _Estimate:
    """The slope of what `z` leaves of y on what it leaves of x, with a sandwich variance (HC3)."""
    fit = Ridge(z)
    left, y = fit.residuals(x[:, None])[:, 0], fit.residuals(y)
    weights = left / (left @ left)
    slopes = weights @ y
    leverages = np.minimum(fit.leverages + weights * left, 0.99)
    errors = (y - np.outer(left, slopes)) / (1 - leverages)[:, None]
    overlap = _FULL if left @ left / fit.freedom > least * x.var() else _NONE
    return _Estimate(slopes, weights**2 @ errors**2, fit.freedom - 1, overlap)


class _State(NamedTuple):
    """The outcome if every row had one state of the cause."""

    predictions: Floats  # [row, state of the outcome]
    variance: Floats  # of their mean
    freedom: float
    is_extrapolated: bool


def _predict(rows: Matrix, y: Floats, z: Floats) -> _State:
    fit = Ridge(z[rows])
    weights, doubt = fit.weights(z.mean(axis=0))
    squares = fit.residuals(y[rows]) ** 2
    spread = (squares.sum(axis=0) + y.var(axis=0)) / (fit.freedom + 1)
    # A state that few rows failed to show is not thereby impossible.
    unseen = (y.shape[1] > 1) / (rows.sum() + 3)
    squares += np.outer(fit.leverages, spread) + unseen
    return _State(
        y[rows].mean(axis=0) + (z - fit.means) @ fit.slopes(y[rows]),
        weights**2 @ squares + doubt * spread,
        fit.freedom + 1,
        bool(doubt > weights @ weights or weights @ weights * rows.sum() > _EXTRAPOLATED),
    )


def _between_states(is_in: Matrix, base: int, y: Floats, z: Floats) -> Iterator[_Estimate]:
    """Fit the outcome in each state of the cause, and compare the predictions for all rows.

    Where that would extrapolate, compare the two states only where both occur. The slope on an
    indicator does so, since it weighs each row by how undecided its state was.
    """
    first = _predict(is_in[:, base], y, z)
    for rows in np.delete(is_in.T, base, axis=0):
        other, both = _predict(rows, y, z), rows | is_in[:, base]
        near = _per_unit(rows[both].astype(float), y[both], z[both], _LEFT_OF_STATES)
        if first.is_extrapolated or other.is_extrapolated or near.overlap == _NONE:
            freedom = min(near.freedom, rows.sum() - 1, is_in[:, base].sum() - 1)
            yield near._replace(freedom=float(freedom), overlap=max(near.overlap, _PARTIAL))
        else:
            changes = other.predictions - first.predictions
            variance = other.variance + first.variance + changes.var(axis=0) / len(y)
            yield _Estimate(
                changes.mean(axis=0), variance, min(other.freedom, first.freedom), _FULL
            )
