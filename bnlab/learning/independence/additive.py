"""The test `additive`: whether what the model leaves of two variables is related.

It is the generalised covariance measure of Shah and Peters (2020), which holds if either fit is
right.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined, inner, vectorised
from bnlab.learning.independence.chi_squared import log_tail
from bnlab.learning.independence.fisher_z import MomentTester, Span, wilks
from bnlab.learning.scores.cases import Modelled
from bnlab.learning.scores.moments import FLOOR
from bnlab.models.basis import N_WAVES, RAW, Rows
from bnlab.models.family import MOST_PARENTS, Model, centre, fit_best, make_model, propose
from bnlab.models.likelihood import dot
from bnlab.models.terms import RESPONSES, USED, unexplained

_TEST_PENALTY = 0.35  # a term that a fit lacks does more harm here than one that it did not need
_WAVE = 2.0  # standard deviations, past which a wave counts for no more
_WINSORISED = 4.0  # mean deviations, past which a residual counts for no more
# A curve also picks up the other variable's misfit, and more so with more cases. So its statistic
# is first cut by this times the root of the cases, which a true curve outgrows. That also leaves
# nearly all of the level to the test of the residuals.
_MISFIT = 0.5
_FIXED = -1


class ModelTester(NamedTuple):
    """A test on a `Model`. Each of its two variables has a half of the `rows`."""

    model: Model
    rows: Rows  # [column, case]: a variable's residuals, and then its line and curve
    norms: Floats  # [2 x half + whether of the curve, case]: the mean square of those columns
    pair: MomentTester  # on the rows
    n_waves: int
    log_p: Floats


def model_tester(data: Modelled, most_given: int) -> ModelTester:
    """Room for tests on so many variables."""
    (cases,), (matrix,), basis = data.cases, data.covariances, data.basis
    n_cases = max(len(cases) - int(data.n_spent[0]), 1)
    model = make_model(basis, cases, matrix, n_cases, _TEST_PENALTY, min(most_given, MOST_PARENTS))
    n, log_p = 2 * (len(model.residuals) + 1 + N_WAVES), np.full(len(data.layer_of), -np.inf)
    scratch = np.empty(n, dtype=np.int64), np.empty((n, n))
    pair = MomentTester(np.empty((n, n)), np.ones(n, bool), basis.starts, n_cases, *scratch, log_p)
    n_waves = min(max(int(n_cases ** (1 / 3) + 1e-9) - 2, 0), N_WAVES)
    rows = np.empty((n, len(cases)), dtype=np.float32)
    return ModelTester(model, rows, np.empty((4, len(cases))), pair, n_waves, log_p)


def on_model(t: ModelTester, root: int, given: Ints, others: Ints) -> None:
    """`test_others`. One test is of the residuals, and one of each against the other's curve."""
    errors, curve, spent = _describe(t, root, given, 0)
    for other in others:
        allow_interrupt()
        own, own_curve, own_spent = _describe(t, other, given, 1)
        if errors[0] == errors[1] or own[0] == own[1]:
            t.log_p[other] = np.nan if _FIXED in (spent, own_spent) else 0.0
            continue
        most = max(spent, own_spent)
        straight = log_tail(*_relate(t, errors, own, 0, 2, most))
        forth, n_forth = _relate(t, errors, own_curve, 0, 3, most)
        back, n_back = _relate(t, own, curve, 2, 1, most)
        bent = log_tail(forth + back - _MISFIT * math.sqrt(t.pair.n_cases), n_forth + n_back)
        t.log_p[other] = min(straight, bent)


@vectorised
def _describe(t: ModelTester, variable: int, given: Ints, half: int) -> tuple[Span, Span, int]:
    """Fill a half of the rows. Return the spans of residuals and curve, and the columns fitted.

    A variable that those given fix has no residuals. If it is continuous, the last is `_FIXED`.
    """
    m, first, n = t.model, half * len(t.rows) // 2, len(t.model.cases)
    d, b = m.design, m.basis
    scale = -1 if _is_fixed(m, variable, given) else fit_best(m, variable, given)
    if scale < 0 or unexplained(d) < 10 * FLOOR:
        is_fixed = scale >= 0 and len(given) > 0 and not b.n_levels[variable]
        return (first, first), (first, first), _FIXED if is_fixed else 0
    end = first + (d.sizes[RESPONSES] if b.is_nominal[variable] else 1)
    for column in range(first, end):
        errors, size = m.residuals[column - first], 0.0
        for case in range(n):
            size += abs(errors[case])
        most = _WINSORISED * size / n if scale == RAW else np.inf
        for case in range(n):
            t.rows[column, case] = min(max(errors[case], -most), most)
    waves = b.rows[b.starts[variable] + 2 : b.starts[variable + 1]]
    last = end + (0 if b.is_nominal[variable] else min(len(waves), t.n_waves))
    for column in range(end, last):
        for case in range(n):
            t.rows[column, case] = min(max(waves[column - end, case], -_WAVE), _WAVE)
    _standardise(t, first, end, t.norms[2 * half])
    _standardise(t, end, last, t.norms[2 * half + 1])
    return (first, first + b.freedom[variable]), (end, last), d.sizes[USED]


@inlined
def _is_fixed(m: Model, variable: int, given: Ints) -> bool:
    """Whether the covariances show that those given leave nothing of a discrete variable."""
    b, is_fixed = m.basis, False
    n_lines = 1 if b.is_nominal[variable] else min(b.starts[variable + 1] - b.starts[variable], 2)
    for line in range(n_lines if b.n_levels[variable] else 0):
        is_fixed |= propose(m, variable, given, line) == -np.inf
        is_fixed |= unexplained(m.design) < 10 * FLOOR
    return is_fixed


@vectorised
def _standardise(t: ModelTester, first: int, end: int, norms: Floats) -> None:
    n = len(norms)
    norms[:] = 0.0
    for column in range(first, end):
        own = t.rows[column]
        centre(own, n)
        variance = dot(own, own, n) / n
        t.pair.is_live[column] = variance > FLOOR**2
        weight = 1 / math.sqrt(variance) if variance > FLOOR**2 else 0.0
        for case in range(n):
            own[case] *= weight
            norms[case] += own[case] ** 2 / (end - first)
    for i in range(first, end):
        for j in range(first, i):
            t.pair.matrix[i, j] = t.pair.matrix[j, i] = dot(t.rows[i], t.rows[j], n) / n


@inner
def _relate(t: ModelTester, a: Span, b: Span, i: int, j: int, spent: int) -> tuple[float, int]:
    """`wilks`, with the correlations shrunk where the two spans are large in the same cases.

    Rare values or unequal variances make a sum of products vary more than normal theory has it.
    """
    n, matrix, shared = len(t.model.cases), t.pair.matrix, 0.0
    if b[0] == b[1]:
        return 0.0, 0
    for row in range(a[0], a[1]):
        for column in range(b[0], b[1]):
            matrix[row, column] = dot(t.rows[row], t.rows[column], n) / n
            shared += matrix[row, column] ** 2 / ((a[1] - a[0]) * (b[1] - b[0]))
    kurtoses = dot(t.norms[i], t.norms[i], n) / n, dot(t.norms[j], t.norms[j], n) / n
    # The variance of the products, less what the correlation itself adds to it.
    variance = dot(t.norms[i], t.norms[j], n) / n - shared * max(min(kurtoses) - 1, 2.0)
    # Where values are rare the sum has Poisson's tail, whose log is less by Bennett's factor.
    u = max(math.sqrt(shared * max(kurtoses[0] - 3, 0.0) * max(kurtoses[1] - 3, 0.0)), 1e-3)
    shrunk = 1 / math.sqrt(max(variance, u * u / (2 * ((1 + u) * math.log1p(u) - u))))
    for row in range(a[0], a[1]):
        for column in range(b[0], b[1]):
            matrix[row, column] = matrix[column, row] = shrunk * matrix[row, column]
    return wilks(t.pair, a, b, 0, spent)
