"""The effect of setting one variable on another, over the graphs drawn from the posterior.

In each graph the cause's parents block every back door, so they are what is adjusted for (as in
Maathuis, Kalisch and Buehlmann, 2009). The effect is 0 only where the outcome comes first. A graph
that merely lacks a path may have missed a weak one, and to count it as 0 would hide weak effects.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.advice.sizes.regression import Ridge, as_variable, regressors
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.targets import Targets
from bnlab.graph.projection import ancestry
from bnlab.learning.knowledge import Knowledge

_PER_GRAPH = 40  # draws of the estimate's error
_FEWEST_ROWS = 10


class DrawnGraphs(NamedTuple):
    """Graphs over the first columns of a table, whose other columns are context."""

    versions: list[pd.DataFrame]  # the table, or its imputations
    targets: Targets | None
    graphs: Matrix  # [draw, parent, child]
    version_of: Ints  # [draw]
    knowledge: Knowledge
    is_guess: Matrix  # [row, variable]: imputed where hardly any like row has a value
    is_doubted: bool  # whether the model failed a check


class _Estimate(NamedTuple):
    """Each is `[change of the cause, state of the outcome]`."""

    value: Floats
    variance: Floats
    freedom: Floats


def effect(drawn: DrawnGraphs, cause: int, outcome: int) -> pd.DataFrame:
    """The mean effect, the middle 95% of its draws, and the share of graphs with a path."""
    table, rng = drawn.versions[0], np.random.default_rng(0)
    first, *changes = _states(table.iloc[:, cause]) or [None, None]
    labels = [
        (first, to, state) for to in changes for state in _states(table.iloc[:, outcome]) or [None]
    ]
    reaches = np.array([ancestry(graph) for graph in drawn.graphs])
    total, draws, n_draws = np.zeros(len(labels)), [], len(reaches) * _PER_GRAPH
    for (version, given, untouched), count in _adjustments(drawn, reaches, cause, outcome).items():
        found = _estimate(drawn, version, cause, outcome, given, untouched)
        value, variance, freedom = (part.ravel() for part in found)
        errors = rng.standard_t(freedom, (count, len(labels))) * np.sqrt(variance)
        total += count * value
        draws.append(value + errors)
    draws.append(np.zeros((n_draws - sum(map(len, draws)), len(labels))))
    mean, ends = total / n_draws, np.quantile(np.vstack(draws), [0.025, 0.975], axis=0)
    if first is not None:  # no change of state moves the outcome further than it can go
        span = np.ptp(_as_columns(table.iloc[:, outcome]))
        mean, ends = mean.clip(-span, span), ends.clip(-span, span)
    return pd.DataFrame(
        labels, columns=["cause_from", "cause_to", "outcome_state"], dtype=object
    ).assign(
        effect=mean,
        effect_low=np.minimum(ends[0], mean),
        effect_high=np.maximum(ends[1], mean),
        probability=reaches[:, cause, outcome].mean(),
    )


def _states(column: pd.Series) -> list[object]:
    """Those that some row shows. A continuous variable has none."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return []
    return column.cat.remove_unused_categories().cat.categories.tolist()


def _adjustments(
    drawn: DrawnGraphs, reaches: Matrix, cause: int, outcome: int
) -> Counter[tuple[int, tuple[int, ...], tuple[int, ...]]]:
    """How many draws each gets: a version, what to adjust for, and what must not have been set.

    Rows in which an intervention set the outcome, or any other of its causes, show another effect.
    """
    n, known = drawn.graphs.shape[1], drawn.knowledge
    is_set = drawn.targets.interventions[:, :n].any(axis=0) if drawn.targets else np.zeros(n, bool)
    # Where no path orders the two, what is known does, or else either is as likely to be first.
    unjoined = 0 if known.before[outcome, cause] else 0.5 if known.allowed[outcome, cause] else 1
    found: Counter[tuple[int, tuple[int, ...], tuple[int, ...]]] = Counter()
    for graph, reach, version in zip(drawn.graphs, reaches, drawn.version_of.tolist(), strict=True):
        share = 1 if reach[cause, outcome] else 0 if reach[outcome, cause] else unjoined
        acts = reach[:, outcome].copy()
        acts[[cause, outcome]] = False, True
        # Any earlier cause of the outcome may confound by an edge that was too weak to be drawn.
        is_given = graph[:, cause] | acts & known.before[:, cause] & ~reach[cause]
        given, untouched = (
            tuple(np.flatnonzero(one).tolist()) for one in (is_given, acts & is_set)
        )
        found[version, given, untouched] += int(share * _PER_GRAPH)
    return +found


def _estimate(
    drawn: DrawnGraphs,
    version: int,
    cause: int,
    outcome: int,
    given: tuple[int, ...],
    untouched: tuple[int, ...],
) -> _Estimate:
    table, rows = drawn.versions[version], ~drawn.is_guess[:, outcome]
    if drawn.targets:
        rows &= ~drawn.targets.interventions[:, list(untouched)].any(axis=1)[drawn.targets.of_case]
    x, y = (_as_columns(table.iloc[:, i])[rows] for i in (cause, outcome))
    if rows.sum() < _FEWEST_ROWS or not np.ptp(x, axis=0).all():
        raise ValueError(
            f"this effect of {table.columns[cause]!r} cannot be estimated, since in nearly all "
            f"rows {table.columns[outcome]!r} is missing, or an intervention set it or its causes"
        )
    context = range(drawn.graphs.shape[1], table.shape[1])
    z = regressors([table.iloc[rows, i] for i in [*given, *context]], int(rows.sum()))
    return _per_unit(x[:, 0], y, z) if x.shape[1] == 1 else _between_states(x > 0, y, z)


def _as_columns(column: pd.Series) -> Floats:
    """`[row, 1]` for a continuous variable, and else an indicator of each state."""
    variable = as_variable(column)
    if variable.is_continuous:
        return column.to_numpy()[:, None]
    return np.eye(variable.n_levels)[variable.levels]


def _per_unit(x: Floats, y: Floats, z: Floats) -> _Estimate:
    """The slope of what `z` leaves of y on what it leaves of x, with a sandwich variance (HC3)."""
    fit = Ridge(z)
    x, y = fit.residuals(x[:, None])[:, 0], fit.residuals(y)
    weights = x / (x @ x)
    slopes = weights @ y
    leverages = np.minimum(fit.leverages + weights * x, 0.99)
    errors = (y - np.outer(x, slopes)) / (1 - leverages)[:, None]
    return _Estimate(slopes, weights**2 @ errors**2, np.full(len(slopes), max(fit.freedom - 1, 1)))


def _between_states(is_in: Matrix, y: Floats, z: Floats) -> _Estimate:
    """Fit the outcome in each state of the cause, and compare the predictions for all rows."""
    predictions, variances, freedoms = [], [], []
    for rows in is_in.T:
        fit = Ridge(z[rows])
        weights, doubt = fit.weights(z.mean(axis=0))
        squares = fit.residuals(y[rows]) ** 2
        spread = (squares.sum(axis=0) + y.var(axis=0)) / (fit.freedom + 1)
        # A state that few rows failed to show is not thereby impossible.
        unseen = (y.shape[1] > 1) / (rows.sum() + 3)
        squares += np.outer(fit.leverages, spread) + unseen
        predictions.append(y[rows].mean(axis=0) + (z - fit.means) @ fit.slopes(y[rows]))
        variances.append(weights**2 @ squares + doubt * spread)
        freedoms.append(fit.freedom + 1)
    changes = np.array(predictions[1:]) - predictions[0]  # [change, row, state]
    variance = np.array(variances[1:]) + variances[0] + changes.var(axis=1) / len(y)
    freedom = np.minimum(freedoms[1:], freedoms[0])[:, None] + np.zeros_like(variance)
    return _Estimate(changes.mean(axis=1), variance, freedom)
