"""The density of a variable given its parents, in a family that has a continuous variable."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln, log_softmax

from bnlab.core.arrays import Floats
from bnlab.core.frames import Column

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
