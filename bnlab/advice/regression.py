"""Flexible least squares, by which edges and effects are measured on all the rows."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import Column
from bnlab.models.basis import Scale

_MOST_CELLS, _ROWS_PER_CELL = 300, 5  # for the joint states of several columns
_ROWS_PER_PRODUCT = 20
_UNSHRUNK = 30.0  # a column this much larger all but escapes the ridge, and confounds nothing


class Terms(NamedTuple):
    """The forms of one complete column. Each has a row for each case."""

    values: Floats  # a continuous variable as it is, or an indicator of each state that is shown
    ranks: Floats  # one column: the normal scores of the values, or of the states in their order
    basis: Floats  # as a regressor: the indicators, or two lines and a curve
    codes: Ints | None  # of the states

    def of_rows(self, rows: Ints) -> "Terms":
        """Those of some of the cases."""
        codes = None if self.codes is None else self.codes[rows]
        return Terms(self.values[rows], self.ranks[rows], self.basis[rows], codes)


def terms_of(column: pd.Series) -> Terms:
    """A categorical has states, and any other column is continuous."""
    has_states = column.dtype == "category"
    values = np.asarray(column.cat.codes if has_states else column, dtype=float)
    columns = Scale(Column(values, 0)).own_columns().T.astype(float)
    if has_states:
        states, codes = np.unique(values, return_inverse=True)
        indicators = np.eye(len(states))[codes]
        return Terms(indicators, columns[:, :1], indicators, codes)
    n_waves = max(int(len(column) ** (1 / 3) + 1e-9) - 2, 0)
    basis = np.hstack([_UNSHRUNK * columns[:, :2], columns[:, 2 : 2 + n_waves]])
    return Terms(values[:, None], columns[:, :1], basis, None)


def regressors(terms: Sequence[Terms], n_rows: int) -> Floats:
    """`[row, column]`, with the interactions for which there are rows enough.

    Those are the joint states of all discrete variables, and the product of a continuous variable
    with another, or with one of two states.
    """
    blocks = [np.empty((n_rows, 0)), *(one.basis for one in terms)]
    lines = [one.ranks for one in terms if one.codes is None]
    halves = [one.ranks for one in terms if one.values.shape[1] == 2]
    pairs = [*itertools.combinations(lines, 2), *itertools.product(lines, halves)]
    if len(pairs) <= n_rows / _ROWS_PER_PRODUCT:
        blocks += [a * b for a, b in pairs]
    if len(codes := [one.codes for one in terms if one.codes is not None]) > 1:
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
