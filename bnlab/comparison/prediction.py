"""How well a graph predicts held-out cases, once its tables or regressions are fitted."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import Column, is_discrete, to_columns, to_table
from bnlab.graph.equivalence import to_dag

PREDICTION = ["test_log_likelihood", "test_accuracy"]

# One family's log probability or density of each held-out case, given values of the last variable.
Fitted = Callable[[NDArray[np.generic]], Floats]


def read_columns(data: pd.DataFrame, is_continuous: bool = False) -> list[Column]:
    """Whole numbers are discrete, unless the training cases or these have a continuous column."""
    if is_continuous or not is_discrete(data):
        return to_columns(data)
    _, codes, n_states = to_table(data)
    return list(map(Column, codes, n_states.tolist()))


def predict(columns: list[Column], n_fitted: int, estimate: Matrix) -> dict[str, float]:
    """Fit to the first `n_fitted` cases, and test on the others.

    The log-likelihood is in nats per case. The accuracy is that of the likeliest state of the
    last variable, given all the others; k states that tie each earn 1 / k. It is NaN where that
    variable is continuous.
    """
    target = len(columns) - 1
    n_guesses, actual = columns[target].n_states, columns[target].values[n_fitted:]
    fit, guesses = 0.0, np.zeros((n_guesses, len(actual)))
    for child, is_parent in enumerate(to_dag(estimate).T):
        family = [child, *np.flatnonzero(is_parent).tolist()]
        all_discrete = all(columns[i].n_states for i in family)
        fitted = (_table if all_discrete else _regression)(columns, family, n_fitted)
        fit += fitted(actual).sum()
        if target in family:
            for guess in range(n_guesses):
                guesses[guess] += fitted(np.full(len(actual), guess))
    accuracy = np.nan
    if n_guesses:
        best = guesses >= guesses.max(axis=0) - 1e-9
        accuracy = float((best[actual, np.arange(len(actual))] / best.sum(axis=0)).mean())
    return {"test_log_likelihood": fit / len(actual), "test_accuracy": accuracy}


def _regression(columns: list[Column], family: list[int], n_fitted: int) -> Fitted:
    from bnlab.models.regressions import fit_regression  # which imports numba

    child, *parents = (Column(columns[i].values[:n_fitted], columns[i].n_states) for i in family)
    try:
        conditional = fit_regression(child, parents)
    except ValueError:  # they would fit any values, and leave none to measure the error by
        conditional, family = fit_regression(child, []), family[:1]

    def fitted(last: NDArray[np.generic]) -> Floats:
        new, *given = (
            last if i == len(columns) - 1 else columns[i].values[n_fitted:] for i in family
        )
        return conditional.log_density(new, given)

    return fitted


def _table(columns: list[Column], family: list[int], n_fitted: int) -> Fitted:
    """Counts, with one added to each."""
    (child, *parents), target = family, len(columns) - 1
    state, r = columns[child].values.astype(np.int64), columns[child].n_states
    row = np.zeros(len(state), dtype=np.int64)
    for parent in parents:
        row = row * columns[parent].n_states + columns[parent].values
        if parent != target:  # numbered anew, so as never to overflow
            row = np.unique(row, return_inverse=True)[1]
    rows, cells = np.sort(row[:n_fitted]), np.sort((row * r + state)[:n_fitted])

    def fitted(last: NDArray[np.generic]) -> Floats:
        # As a parent, the last variable is the one that counts fastest through the rows.
        shift = last.astype(np.int64) - columns[target].values[n_fitted:] if target in family else 0
        by_row, by_state = (0, shift) if child == target else (shift, 0)
        return _log_chance(rows, cells, r, row[n_fitted:] + by_row, state[n_fitted:] + by_state)

    return fitted


def _log_chance(rows: Ints, cells: Ints, r: int, row: Ints, state: Ints) -> NDArray[np.float64]:
    return np.log((_occurrences(cells, row * r + state) + 1) / (_occurrences(rows, row) + r))


def _occurrences(ordered: Ints, values: Ints) -> Ints:
    return ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")
