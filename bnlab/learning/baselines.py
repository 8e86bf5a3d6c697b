"""Baselines that make no search: naive Bayes, the tree of Chow and Liu (1968), and sorting and
regressing.
"""

import warnings
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import Column, to_columns
from bnlab.core.options import Positive
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import TIE, Score, check_score, encode, make_scorer, score_additions


def naive_bayes(cases: Cases, *, seed: int) -> Graph:
    """The last column as the parent of all others. A column with one state stays isolated."""
    encoded = encode(cases.observed_for("naive_bayes"), None)
    varies = encoded.can_vary
    matrix = np.zeros((len(varies), len(varies)), dtype=bool)
    matrix[-1, :-1] = varies[-1] & varies[:-1]
    return from_matrix(encoded.names, matrix)


def chow_liu(
    cases: Cases, *, seed: int, score: Score | None = None, penalty: Positive = 1.0
) -> Graph:
    """A tree on the columns that vary, directed away from the first of them.

    An edge weighs what an arc gains in `score`, averaged over its two directions. If all variables
    have as many states, a penalised likelihood thus gives the tree of greatest mutual information.
    """
    data = encode(cases.observed_for("chow_liu"), score)
    check_score(data.score, 1.0, penalty)
    names, varying = data.names, np.flatnonzero(data.does_vary())
    if len(varying) < 2:
        return Graph(names)
    scorer, gains = make_scorer(data, 1.0, penalty, 1), np.zeros((len(names),) * 2)
    for child in tracked(varying.tolist(), "chow_liu", "variables"):
        others = varying[varying != child]
        score_additions(scorer, child, others[:0], np.append(others, scorer.blank))
        gains[child, others] = scorer.scores[others] - scorer.scores[scorer.blank]
    return from_matrix(names, _heaviest_tree((gains + gains.T) / 2, varying))


def _heaviest_tree(weights: Floats, nodes: Ints) -> Matrix:
    """Prim's method, from the first of `nodes`. Of weights that tie, the earliest wins."""
    tree, left = np.zeros(weights.shape, dtype=bool), nodes[1:]
    nearest = np.full(len(weights), nodes[0])
    while len(left):
        offered = weights[nearest[left], left]
        new = left[np.argmax(offered >= offered.max() - TIE)]
        tree[nearest[new], new] = True
        nearest[left[weights[new, left] > offered + TIE]] = new
        left = left[left != new]
    return tree


# Sort and regress: a baseline that shows what a benchmark gives away.
#
# It is that of Reisach and others, who sort by variance (2021) and by R² (2023). They have only
# continuous variables. Here a column of states enters as an indicator for each state but its
# commonest.

_TIE = 1e-9  # or rounding would order the variances of standardised columns, and exact fits
_ROUNDING = 1e-15  # in an eigenvalue of a correlation matrix
_EXACT = 1e-12  # the least share of a variance that is taken for noise
_SPARE_CASES = 10  # with fewer, a regression's residuals are too poor a measure of the noise


class Regressors(NamedTuple):
    """A table as columns of numbers. A constant variable has none."""

    values: Floats  # [case, column], each with mean 0 and variance 1
    log_variance: Floats  # [column], before that
    owner: Ints  # [column]: its variable
    n_variables: int


def sort_regress(
    cases: Cases,
    *,
    seed: int,
    by: Literal["variance", "r2", "columns", "random"] = "variance",
) -> Graph:
    """Sort the variables, ties at random, and pick each one's parents among those before it."""
    cases = cases.observed_for("sort_regress")
    table = regressors(to_columns(cases.residuals()))
    n = table.n_variables
    keys = np.zeros(n) if by == "random" else np.arange(n) if by == "columns" else ranks(table, by)
    order = np.lexsort([np.random.default_rng(seed).permutation(n), keys])
    place = np.argsort(order)[table.owner]
    matrix = np.zeros((n, n), dtype=bool)
    for column, child in enumerate(tracked(table.owner.tolist(), "sort_regress", "columns")):
        if (earlier := np.flatnonzero(place < place[column])).size:
            chosen = _adaptive_lasso(table.values[:, earlier], table.values[:, column])
            matrix[table.owner[earlier[chosen]], child] = True
    return from_matrix(cases.names, matrix)


def regressors(columns: Sequence[Column]) -> Regressors:
    """Standardise the continuous variables, and the indicators of the states."""
    states = [_rarer_states(column) if column.n_states else [] for column in columns]
    widths = [
        len(rarer) if column.n_states else int(column.values.min() < column.values.max())
        for column, rarer in zip(columns, states, strict=True)
    ]
    n_cases, owner = len(columns[0].values), np.repeat(np.arange(len(columns)), widths)
    limits.require_within(
        len(owner), limits.VARIABLES, "continuous variables and indicators of states"
    )
    limits.require_table_size(n_cases, len(owner))
    values = np.empty((n_cases, len(owner)), order="F")
    for i in np.flatnonzero(widths).tolist():
        own = columns[i].values[:, None]
        values[:, owner == i] = own == states[i] if columns[i].n_states else own
    size = np.abs(values).max(axis=0)  # divided out first, so that no square overflows
    values /= size
    values -= values.mean(axis=0)
    spread = values.std(axis=0)
    values /= spread
    return Regressors(values, 2 * (np.log(size) + np.log(spread)), owner, len(columns))


def ranks(table: Regressors, by: str) -> Ints:
    """Each variable's place by rising `variance` or `r2`. Tied ones share a place.

    The variance of a column of states is the sum over its indicators. Constants come first.
    """
    keys = np.full(table.n_variables, -np.finfo(float).max)
    if by == "variance":
        np.logaddexp.at(keys, table.owner, table.log_variance)
    elif table.owner.size:
        keys[np.unique(table.owner)] = _r2(table)
    order = np.argsort(keys)
    return np.append(0, np.cumsum(np.diff(keys[order]) > _TIE))[np.argsort(order)]


def _rarer_states(column: Column) -> list[int]:
    seen, counts = np.unique(column.values, return_counts=True)
    return np.delete(seen, counts.argmax()).tolist()


def _r2(table: Regressors) -> list[float]:
    """The share of each varying variable's variance that all the others explain, by least squares.

    What they leave of a variable is the inverse of its block in the inverse correlation matrix.
    That matrix is `root @ root.T`, which stays finite when columns are collinear.
    """
    sizes, directions = np.linalg.eigh(table.values.T @ table.values / len(table.values))
    root = directions / np.sqrt(np.maximum(sizes, _ROUNDING))
    found = []
    for variable in np.unique(table.owner):
        own = table.owner == variable
        left = (np.linalg.pinv(root[own]) ** 2).sum(axis=0)
        weights = np.exp(table.log_variance[own] - table.log_variance[own].max())
        found.append(1 - np.average(left, weights=weights))
    return found


def _adaptive_lasso(candidates: Floats, target: Floats) -> Ints:
    """The columns kept by the lasso of best BIC, each weighted by its least-squares coefficient."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LassoLarsIC

    slopes, _, rank, _ = np.linalg.lstsq(candidates, target, rcond=np.sqrt(_EXACT))
    spare = len(target) - rank - 1
    # The target's whole variance, 1, is the most that the noise can be, and so errs on the side of
    # fewer arcs.
    noise = ((target - candidates @ slopes) ** 2).sum() / spare if spare >= _SPARE_CASES else 1
    unit = np.sqrt(max(noise, _EXACT))  # the lasso's tolerances are absolute
    lasso = LassoLarsIC("bic", fit_intercept=False, noise_variance=1.0, max_iter=10 * rank + 500)
    # It warns as it drops a column that repeats others, which is what we want of it.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lasso.fit(candidates * np.abs(slopes) / unit, target / unit)
    return np.flatnonzero(np.abs(lasso.coef_ * slopes) > _TIE)
