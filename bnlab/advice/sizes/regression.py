"""Regression on some columns, with curves for continuous variables and cells for discrete ones."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.learning.gaps.models import Variable, basis_of

_MOST_CELLS, _ROWS_PER_CELL = 300, 5  # for the joint states of several columns
_ROWS_PER_PRODUCT = 20
_UNSHRUNK = 30.0  # a column this much larger all but escapes the ridge, and confounds nothing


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
