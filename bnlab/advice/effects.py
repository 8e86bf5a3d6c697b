"""How strong each edge is and how large an effect, by regression on a variable's parents."""

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.advice.posterior import Question
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import Column
from bnlab.core.targets import Targets
from bnlab.graph.projection import ancestry
from bnlab.learning.knowledge import Knowledge
from bnlab.learning.scores.cases import Cases
from bnlab.models.basis import Scale

_MOST_CELLS, _ROWS_PER_CELL = 300, 5  # for the joint states of several columns
_ROWS_PER_PRODUCT = 20
_UNSHRUNK = 30.0  # a column this much larger all but escapes the ridge, and confounds nothing


class Variable(NamedTuple):
    """A column as levels: its different values, numbered from 0 and, if continuous, ascending."""

    levels: Ints  # [case]
    n_levels: int
    is_continuous: bool


def basis_of(variable: Variable) -> Floats:
    """`[level, column]`: indicators or, as `additive` has it, a normal score and its curve."""
    if not variable.is_continuous:
        return np.eye(variable.n_levels)
    columns = Scale(Column(variable.levels, 0)).expand(np.arange(variable.n_levels))
    n_waves = max(int(len(variable.levels) ** (1 / 3) + 1e-9) - 2, 0)
    return np.vstack([columns[:1], columns[2 : 2 + n_waves]]).T


def as_variable(column: pd.Series) -> Variable:
    """A complete column by its levels. A state that no row shows has none."""
    is_continuous = not isinstance(column.dtype, pd.CategoricalDtype)
    distinct, levels = np.unique(column if is_continuous else column.cat.codes, return_inverse=True)
    return Variable(levels, len(distinct), is_continuous)


def regressors(columns: Sequence[pd.Series], n_rows: int, *, products: bool = True) -> Floats:
    """`[row, column]`. Effects often do not add, so there are joint cells and products too.

    The cells are those of all the states, and a product is of a continuous variable with a
    continuous variable or with a column of two states. Either is left out where the rows are too
    few.
    """
    blocks, codes, scores, halves = [np.empty((n_rows, 0))], [], [], []
    for column in columns:
        variable = as_variable(column)
        basis = basis_of(variable)[variable.levels]
        if variable.is_continuous:
            values = column.to_numpy() - column.mean()
            raw = values / (values.std() or 1)
            blocks += [_UNSHRUNK * raw[:, None], _UNSHRUNK * basis[:, :1], basis[:, 1:]]
            scores.append(basis[:, :1])
        else:
            blocks.append(basis)
            codes.append(variable.levels)
            halves += [basis[:, :1] - 0.5] * (variable.n_levels == 2)
    pairs = [*itertools.combinations(scores, 2), *itertools.product(scores, halves)]
    if products and len(pairs) <= n_rows / _ROWS_PER_PRODUCT:
        blocks += [a * b for a, b in pairs]
    if len(codes) > 1:
        cells, cell_of = np.unique(codes, axis=1, return_inverse=True)
        if cells.shape[1] <= min(_MOST_CELLS, n_rows / _ROWS_PER_CELL):
            blocks.append(np.eye(cells.shape[1])[cell_of.ravel()])
    return np.hstack(blocks)


class Ridge:
    """Least squares with an intercept, and a prior that each slope is about one error's size.

    The prior gives an answer, and doubt about it, where the rows give none.
    """

    def __init__(self, x: Floats) -> None:
        self.means = x.mean(axis=0)
        self._x = x - self.means
        self._inverse = np.linalg.inv(self._x.T @ self._x + np.eye(x.shape[1]))
        self.leverages = 1 / len(x) + (self._x @ self._inverse * self._x).sum(axis=1)
        self.freedom = len(x) - self.leverages.sum()

    def slopes(self, y: Floats) -> Floats:
        """`[column, outcome]`, for `y[row, outcome]`."""
        return self._inverse @ (self._x.T @ y)

    def residuals(self, y: Floats) -> Floats:
        """`[row, outcome]`."""
        return y - y.mean(axis=0) - self._x @ self.slopes(y)

    def weights(self, point: Floats) -> tuple[Floats, float]:
        """Each row's part in the prediction at a point, and the prior's in its variance."""
        pull = self._inverse @ (point - self.means)
        return 1 / len(self._x) + self._x @ pull, float(pull @ pull)


_MOSTLY = 0.5  # the share of what an edge explains that a trend must, for it to have a sign


def strengths(q: Question, edges: pd.DataFrame, ordered: set[Hashable]) -> pd.DataFrame:
    """`edges`, with `sign` and `strength`. Only an edge between `ordered` variables has a sign.

    Strength is the root of the share that the parent explains of what the others leave: for a
    straight effect the size of a partial correlation, and between two yes-or-no columns phi.
    """
    names, found = q.versions[0].names, np.zeros((len(edges), 2))
    ends = np.array([list(map(names.index, edges[end])) for end in ("parent", "child")], dtype=int)
    pattern = np.zeros((q.n_variables,) * 2, dtype=bool)
    pattern[*ends], pattern[*ends[::-1]] = True, ~edges["directed"]
    for row, (parent, child) in enumerate(ends.T.tolist()):
        others = [*_held_fixed(pattern, parent, child), *range(len(pattern), len(names))]
        each = [_explained(one, parent, child, others, ordered) for one in q.versions]
        found[row] = np.mean(each, axis=0)
    share, trend = found.T
    signs = np.where((share > 0) & (trend**2 >= _MOSTLY * share), np.sign(trend), 0)
    return edges.assign(sign=signs.astype(int), strength=np.sqrt(share.clip(0, 1)))


def _held_fixed(pattern: Matrix, parent: int, child: int) -> list[int]:
    """The child's other parents, and whatever may be a cause of both ends.

    An undecided edge treats its ends alike, so that no mere choice of directions decides a sign.
    """
    arcs = pattern & ~pattern.T
    if arcs[parent, child]:
        is_held = arcs[:, child] | pattern[:, child] & (pattern[:, parent] | pattern[parent])
    else:
        is_held = arcs[:, child] | arcs[:, parent] | pattern[:, child] & pattern[:, parent]
    is_held[[parent, child]] = False
    return np.flatnonzero(is_held).tolist()


def _explained(
    cases: Cases, parent: int, child: int, others: list[int], ordered: set[Hashable]
) -> tuple[float, float]:
    """That share, less what chance would give; and the partial correlation of ranks, or 0."""
    rows = cases.frame[~cases.targets.is_set(child)] if cases.targets else cases.frame
    if len(rows) < 3:
        return 0.0, 0.0
    cause, effect, *rest = (rows.iloc[:, i] for i in [parent, child, *others])
    # As in the network's model, a parent interacts only if it and the others are discrete.
    joint = [one for one in rest if one.dtype == "category" and cause.dtype == "category"]
    fixed = regressors(rest, len(rows))
    without, whole = Ridge(fixed), Ridge(np.hstack([fixed, regressors([cause, *joint], len(rows))]))
    own = as_variable(effect)
    # A continuous variable or an ordered state is judged by its ranks, and also as its states.
    forms = [normal_scores(effect)[:, None]] * (effect.name in ordered)
    if not own.is_continuous:
        forms.append(np.eye(own.n_levels)[own.levels])
    share = 0.0
    for y in forms:
        before, after = ((fit.residuals(y) ** 2).sum() / fit.freedom for fit in (without, whole))
        share = max(share, 1 - after / before if before else 0.0)
    if not {cause.name, effect.name} <= ordered:
        return share, 0.0
    x, y = without.residuals(np.column_stack([normal_scores(cause), normal_scores(effect)])).T
    return share, x @ y / (math.sqrt((x @ x) * (y @ y)) or 1)


def normal_scores(column: pd.Series) -> Floats:
    """The normal scores of its values, or of its states in their order."""
    variable = as_variable(column)._replace(is_continuous=True)
    return basis_of(variable)[variable.levels, 0]


# The effect of setting one variable on another, over the graphs drawn from the posterior.
#
# In each graph the cause's parents block every back door, so they are what is adjusted for (as in
# Maathuis, Kalisch and Buehlmann, 2009). The effect is 0 only where the outcome comes first. A
# graph that merely lacks a path may have missed a weak one, and to count it as 0 would hide weak
# effects.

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
