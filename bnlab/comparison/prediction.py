"""How well a graph predicts held-out cases, once its tables are fitted."""

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.frames import Table
from bnlab.graph.equivalence import to_dag

PREDICTION = ["test_log_likelihood", "test_accuracy"]


def predict(table: Table, n_fitted: int, estimate: Matrix) -> dict[str, float]:
    """Fit to the first `n_fitted` cases, with one added to every count, and test on the others.

    The log-likelihood is in nats per case. The accuracy is that of the likeliest state of the
    last variable, given all the others; k states that tie each earn 1 / k.
    """
    codes, target = table.codes.astype(np.int64), len(table.names) - 1
    n_guesses, actual = table.n_states[target], codes[target, n_fitted:]
    fit, guesses = 0.0, np.zeros((n_guesses, len(actual)))
    for child, column in enumerate(to_dag(estimate).T):
        row, r = np.zeros(codes.shape[1], dtype=np.int64), table.n_states[child]
        for parent in np.flatnonzero(column[:target]):  # numbered anew, so as never to overflow
            row = np.unique(row * table.n_states[parent] + codes[parent], return_inverse=True)[1]
        if column[target]:
            row = row * n_guesses + codes[target]
        rows, cells = np.sort(row[:n_fitted]), np.sort((row * r + codes[child])[:n_fitted])
        row, state = row[n_fitted:], codes[child, n_fitted:]
        fit += _log_chance(rows, cells, r, row, state).sum()
        if column[target] or child == target:
            for guess in range(n_guesses):
                shift = guess - actual
                changed = (row, state + shift) if child == target else (row + shift, state)
                guesses[guess] += _log_chance(rows, cells, r, *changed)
    best = guesses >= guesses.max(axis=0) - 1e-9
    credit = best[actual, np.arange(len(actual))] / best.sum(axis=0)
    return {"test_log_likelihood": fit / len(actual), "test_accuracy": float(credit.mean())}


def _log_chance(rows: Ints, cells: Ints, r: int, row: Ints, state: Ints) -> NDArray[np.float64]:
    return np.log((_occurrences(cells, row * r + state) + 1) / (_occurrences(rows, row) + r))


def _occurrences(ordered: Ints, values: Ints) -> Ints:
    return ordered.searchsorted(values, "right") - ordered.searchsorted(values, "left")
