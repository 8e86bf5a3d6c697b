"""How well a graph predicts held-out cases, once its tables or regressions are fitted."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln, log_softmax

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import Column, is_discrete, to_columns, to_table
from bnlab.graph.equivalence import to_dag

Density = Callable[[Column, list[Column]], Floats]  # in logs, of new cases of a child and parents

# An error's standard deviation as a share of its variable's. Below this it is only rounding, and
# at zero a variable that its parents fix exactly would have an infinite density.
_LEAST_SPREAD = 1e-12


def fit_regression(child: Column, parents: list[Column]) -> Density:
    """Linear for a continuous child, and logistic for a discrete one."""
    raw = _design(parents, len(child.values))
    varies = np.ptp(raw, axis=0) > 0
    widths = [parent.n_states or 1 for parent in parents]
    is_continuous = np.repeat([not parent.n_states for parent in parents], widths)
    centre, spread = raw.mean(axis=0), np.where(is_continuous, raw.std(axis=0), 1)

    def standard(design: Floats) -> Floats:
        return (design - centre)[:, varies] / spread[varies]

    model = (_logistic if child.n_states else _linear)(standard(raw), child)
    return lambda new, given: model(standard(_design(given, len(new.values))), new)


def _design(parents: list[Column], n_cases: int) -> Floats:
    """`[case, column]`: a continuous parent as it is, and an indicator for each state."""
    blocks = [v[:, None] == np.arange(n_states) if n_states else v for v, n_states in parents]
    return np.column_stack([np.empty((n_cases, 0)), *blocks])


def _linear(design: Floats, child: Column) -> Callable[[Floats, Column], Floats]:
    """Least squares on centred columns, with the Student's t of its prediction intervals.

    Unlike a normal at the estimates, that allows for their errors, which rule a small sample.
    """
    n, mean = len(design), child.values.mean()
    if np.ptp(child.values) == 0:  # there is no scale to learn, whatever the graph
        return lambda _, new: -((new.values - mean) ** 2 + np.log(2 * np.pi)) / 2
    left, sizes, right = np.linalg.svd(design, full_matrices=False)
    rank = int((sizes > sizes.max(initial=0) * max(design.shape) * np.finfo(float).eps).sum())
    if rank >= n - 1:  # the parents would fit any values, and leave none to measure the error by
        rank = 0
    basis, to_basis = left[:, :rank], right[:rank].T / sizes[:rank]
    slopes, freedom = basis.T @ (child.values - mean), n - 1 - rank
    error = np.linalg.norm(child.values - mean - basis @ slopes) / np.sqrt(freedom)
    error = max(error, _LEAST_SPREAD * child.values.std())
    constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(freedom * np.pi) / 2

    def density(given: Floats, new: Column) -> Floats:
        place = given @ to_basis
        scale = error * np.sqrt(1 + 1 / n + (place**2).sum(axis=1))
        t = (new.values - mean - place @ slopes) / scale
        return constant - np.log(scale) - (freedom + 1) / 2 * np.log1p(t**2 / freedom)

    return density


def _logistic(design: Floats, child: Column) -> Callable[[Floats, Column], Floats]:
    """With a standard normal prior on each slope, and one more case of each state at the centre.

    Those cases do what adding one to every count does: no state is ever ruled out.
    """
    from sklearn.linear_model import LogisticRegression

    r = child.n_states
    if r == 1 or design.size == 0:
        chances = (np.bincount(child.values, minlength=r) + 1) / (len(design) + r)
        return lambda _, new: np.log(chances[new.values])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(tol=1e-8, max_iter=1_000).fit(
            np.vstack([design, np.zeros((r, design.shape[1]))]), np.r_[child.values, :r]
        )

    def density(given: Floats, new: Column) -> Floats:
        logits = given @ model.coef_.T + model.intercept_
        if r == 2:  # scikit-learn then gives only the second state's log odds
            logits = np.column_stack([np.zeros(len(given)), logits])
        return log_softmax(logits, axis=1)[np.arange(len(given)), new.values]

    return density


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
    child, *parents = (Column(columns[i].values[:n_fitted], columns[i].n_states) for i in family)
    density, target = fit_regression(child, parents), len(columns) - 1

    def fitted(last: NDArray[np.generic]) -> Floats:
        new, *given = (
            Column(last if i == target else columns[i].values[n_fitted:], columns[i].n_states)
            for i in family
        )
        return density(new, given)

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
