"""The model from which values are imputed: each variable given its parents, with drawn parameters.

Drawing them, where a best fit would be simpler, makes the imputations differ as much as we doubt
them.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import Column
from bnlab.models.basis import Scale

_PRIOR = 0.5  # cases in each cell of a table
_RIDGE = 1.0  # cases that say that a slope is zero
_MOST_CELLS = 1_000_000  # in a table; a larger family is modelled by regression

# From the levels of a child and of its parents, which broadcast, to the log of the child's chance.
Model = Callable[[Sequence[Ints]], Floats]


class Variable(NamedTuple):
    """A column as levels: its different values, numbered from 0 and, if continuous, ascending."""

    levels: Ints  # [case]
    n_levels: int
    is_continuous: bool


class Design:
    """The parents' columns, centred. Its rows have the weights of Rubin's Bayesian bootstrap."""

    def __init__(self, bases: list[Floats], levels: list[Ints], rng: np.random.Generator) -> None:
        values = np.hstack([basis[one] for basis, one in zip(bases, levels, strict=True)])
        self.weights = rng.standard_exponential(len(values))
        self._bases, self._means = bases, self.weights @ values / self.weights.sum()
        self.values = values - self._means

    def products(self) -> Floats:
        """`[column, column]`: their weighted sums, with the ridge."""
        return self.values.T * self.weights @ self.values + _RIDGE * np.eye(len(self._means))

    def times(self, slopes: Floats) -> Model:
        """From any levels of the parents to their columns, times `slopes`."""
        parts = np.split(slopes, np.cumsum([basis.shape[1] for basis in self._bases[:-1]]))
        tables, offset = list(map(np.matmul, self._bases, parts)), -self._means @ slopes
        return lambda levels: sum((one[at] for one, at in zip(tables, levels, strict=True)), offset)


def draw_model(
    family: Sequence[Variable],
    columns: Iterable[Floats],
    rows: Ints | slice,
    rng: np.random.Generator,
) -> Model:
    """Fit the first of `family` to the others, on some rows. `columns` has the basis of each.

    A continuous variable's chance is relative to that of its value in the column as a whole.
    """
    sizes, levels = [one.n_levels for one in family], [one.levels[rows] for one in family]
    if not any(one.is_continuous for one in family) and math.prod(sizes) <= _MOST_CELLS:
        return _table(levels, sizes, rng)
    if len(family) == 1:
        return lambda _: np.zeros(1)
    own, *bases = columns
    design = Design(bases, levels[1:], rng)
    if family[0].is_continuous:
        return _regression(own[:, 0], levels[0], design)
    return _logit(sizes[0], levels[0], design)


def draw_values(
    family: Sequence[Variable], rows: Ints, parents: Sequence[Ints], rng: np.random.Generator
) -> Ints:
    """Levels of the first of `family` for new levels of its `parents`, from one drawn model.

    That is fitted on `rows`. Each of `parents` is `[case]`, and there is at least one.
    """
    if not family[0].is_continuous:
        model = draw_model(family, map(basis_of, family), rows, rng)
        logs = model([np.arange(family[0].n_levels)[None], *(one[:, None] for one in parents)])
        return (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
    own, *bases = map(basis_of, family)
    design = Design(bases, [one.levels[rows] for one in family[1:]], rng)
    centre, _, left, effects = _least_squares(own[family[0].levels[rows], 0], design)
    scores = rng.normal(centre + effects(parents), math.sqrt(left))
    return ((own[1:, 0] + own[:-1, 0]) / 2).searchsorted(scores)


def _table(levels: Sequence[Ints], sizes: list[int], rng: np.random.Generator) -> Model:
    counts = np.bincount(np.ravel_multi_index(levels, sizes), minlength=math.prod(sizes))
    drawn = rng.standard_gamma(counts + _PRIOR).reshape(sizes)
    logs = np.log(drawn / drawn.sum(axis=0))
    return lambda levels: logs[*levels]


def basis_of(variable: Variable) -> Floats:
    """`[level, column]`: indicators or, as `additive` has it, a normal score and its curve."""
    if not variable.is_continuous:
        return np.eye(variable.n_levels)
    columns = Scale(Column(variable.levels, 0)).expand(np.arange(variable.n_levels))
    n_waves = max(int(len(variable.levels) ** (1 / 3) + 1e-9) - 2, 0)
    return np.vstack([columns[:1], columns[2 : 2 + n_waves]]).T


def _regression(scores: Floats, child: Ints, design: Design) -> Model:
    """A normal score as the sum of its parents' effects, and a normal error."""
    centre, variance, left, effects = _least_squares(scores[child], design)

    def model(levels: Sequence[Ints]) -> Floats:
        value = scores[levels[0]] - centre
        return (value**2 / variance - (value - effects(levels[1:])) ** 2 / left) / 2

    return model


def _least_squares(scores: Floats, design: Design) -> tuple[float, float, float, Model]:
    """The mean and variance of `scores[case]`, the variance of their errors, and the effects."""
    values, weights = design.values, design.weights
    centre, total = np.average(scores, weights=weights), weights.sum() + _RIDGE
    target = scores - centre
    slopes = np.linalg.solve(design.products(), (weights * target) @ values)
    variance = (weights @ target**2 + _RIDGE) / total
    left = (weights @ (target - values @ slopes) ** 2 + _RIDGE * variance) / total
    left *= 1 + 2 * len(slopes) / total  # as the errors in new cases would be
    return float(centre), float(variance), float(left), design.times(slopes)


def _logit(n_states: int, child: Ints, design: Design) -> Model:
    """The chances of states, by multinomial logistic regression."""
    from scipy.optimize import minimize  # which is slow to import

    # On uncorrelated columns of one size, a handful of steps come near enough to the top.
    root = np.linalg.inv(np.linalg.cholesky(design.products()))
    weights, unit = design.weights, design.weights.sum() ** -0.5
    whitened = np.vstack([np.full(len(child), unit), root @ design.values.T])
    counts = (child == np.arange(n_states)[:, None]) * weights
    # The intercepts are held only by `_PRIOR`, which keeps a state possible that no row shows.
    counts += _PRIOR * weights / weights.sum()
    totals, ridge = counts.sum(axis=0), np.pad(_RIDGE * root @ root.T, (1, 0))

    def loss(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.reshape(n_states, -1)
        logs, pull = _normalised(slopes @ whitened), slopes @ ridge
        gradient = (np.exp(logs) * totals - counts) @ whitened.T + pull
        return np.vdot(pull, slopes) / 2 - np.vdot(counts, logs), gradient.ravel()

    start = np.zeros(n_states * len(whitened))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"gtol": 0.02})
    slopes = found.x.reshape(n_states, -1)
    effects = design.times(root.T @ slopes[:, 1:].T)

    def model(levels: Sequence[Ints]) -> Floats:
        logs = _normalised(np.moveaxis(unit * slopes[:, 0] + effects(levels[1:]), -1, 0))
        return np.take_along_axis(logs, levels[0][None], axis=0)[0]

    return model


def _normalised(logs: Floats) -> Floats:
    """`[state, ...]`: log probabilities, from logs that lack a constant."""
    logs = logs - logs.max(axis=0)
    return logs - np.log(np.exp(logs).sum(axis=0))
