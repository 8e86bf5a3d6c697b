"""Tests of independence, through which alone a constraint-based learner sees the data."""

import math
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import (
    allow_interrupt,
    call,
    inlined,
    inner,
    kernel,
    room_for,
    storing,
    vectorised,
)
from bnlab.core.frames import ContinuousError
from bnlab.learning.scores.cases import Cases, Layers, Modelled
from bnlab.learning.scores.counter import (
    BIT_CELLS,
    BIT_STATES,
    BLOCK_WORDS,
    Counter,
    count_bits,
    count_blocks,
    split_bits,
    split_sorted,
    with_room,
)
from bnlab.learning.scores.moments import FLOOR, Moments, warn_of_columns, warn_of_derived
from bnlab.learning.scores.seam import Encoded, encode
from bnlab.models.basis import N_WAVES, RAW, Rows
from bnlab.models.family import MOST_PARENTS, Model, centre, fit_best, make_model, propose
from bnlab.models.likelihood import dot
from bnlab.models.terms import RESPONSES, USED, unexplained

_NEGLIGIBLE = 1e-15
_FAR = 500  # past this erfc underflows, and the rest gives the log to a millionth of itself


@inlined
def log_tail(statistic: float, freedom: int) -> float:
    """The log of the chance that a chi-squared variable passes `statistic`. It never underflows.

    With no degrees of freedom there is no evidence of dependence, so that chance is 1.
    """
    x, shape = statistic / 2, freedom / 2
    if freedom <= 0 or x <= 0:
        return 0.0
    if freedom == 1 and x < _FAR:
        return math.log(math.erfc(math.sqrt(x)))
    log_first, term, total = (shape - 1) * math.log(x) - x - math.lgamma(shape), 1.0, 1.0
    if x < shape:  # the lower tail is the sum of Poisson's terms from here up
        while term > _NEGLIGIBLE * total:
            shape += 1
            term *= x / shape
            total += term
        return math.log1p(-math.exp(log_first) * total * statistic / freedom)
    # The upper tail is that of the terms below, with a normal tail if `freedom` is odd.
    while shape > 1.5 and term > _NEGLIGIBLE * total:
        shape -= 1
        term *= shape / x
        total += term
    if shape == 1.5 and x < _FAR:
        total += math.erfc(math.sqrt(x)) * math.exp(-log_first)
    return log_first + math.log(total)


_MORE_BIT_CELLS = 4096
_MOST_BIAS = 0.25  # standard deviations
_RARE = 10  # a state is rare if at most one case in so many has it
_FEW = 3  # cases in a cell; more than these are seldom chance by either measure


class CountTester(NamedTuple):
    """A test on counts. A "row" of the counter is a stratum, and a "cell" a state of the root."""

    counter: Counter
    bit_cells: int  # in the largest table that is counted on bit sets
    log_p: Floats


def count_tester(c: Counter) -> CountTester:
    """Tests condition on more variables than scores have parents, so they get more bit sets."""
    cells = BIT_CELLS if c.bits.shape[1] > BLOCK_WORDS else _MORE_BIT_CELLS
    return CountTester(with_room(c, cells), cells, np.empty(len(c.codes)))


def on_counts(t: CountTester, root: int, given: Ints, others: Ints) -> None:
    """`test_others`, on bit sets while the tables are small and else by sorting."""
    c = t.counter
    widest, size = c.n_states[root], float(c.n_states[root])
    for one in given:
        widest, size = max(widest, c.n_states[one]), size * c.n_states[one]
    bit_states = min(BIT_STATES, t.bit_cells / size) if widest <= BIT_STATES else 0.0
    for on_bits in (True, False):
        n_cells = 0
        for other in others:
            if (c.n_states[other] <= bit_states) != on_bits:
                continue
            if on_bits:
                if not n_cells and c.bits.shape[1] > BLOCK_WORDS:
                    n_cells = count_blocks(c, root, given, others, bit_states)
                n_cells = n_cells or split_bits(c, root, given, 0)
                count_bits(c, n_cells, other)
            else:
                n_cells = n_cells or split_sorted(c, root, given)
            t.log_p[other] = _pearson(c, n_cells, other, on_bits)


@inlined
def _pearson(c: Counter, n_cells: int, other: int, is_counted: bool) -> float:
    """In a stratum of N cases, the statistic is N times: the sum of O² / (row x column), less 1.

    Its mean under independence is N / (N - 1) times its freedom. Over many small strata that excess
    would reject every true null, so all but a harmless part of it is taken off.
    """
    statistic, bias, freedom, first, start = 0.0, 0.0, 0, 0, 0
    while first < n_cells:
        last, n_cases, n_seen = first, 0, 0
        while last < n_cells and c.cell_row[last] == c.cell_row[first]:
            n_cases, n_seen = n_cases + c.cell_size[last], n_seen + (c.cell_size[last] > 0)
            last += 1
        if n_seen > 1:
            if is_counted:
                total, n_columns = _from_counts(c, first, last, other, n_cases)
            else:
                total, n_columns = _from_cases(c, first, last, other, start, n_cases)
            statistic += n_cases * (total - 1)
            freedom += (n_seen - 1) * (n_columns - 1)
            bias += (n_seen - 1) * (n_columns - 1) / (n_cases - 1)
        first, start = last, start + n_cases
    return log_tail(statistic - max(bias - _MOST_BIAS * math.sqrt(2 * freedom), 0), freedom)


@inlined
def _from_counts(c: Counter, first: int, last: int, other: int, n_cases: int) -> tuple[float, int]:
    """That sum over some cells, and the states of `other` that they show, after `count_bits`."""
    n_states, total, n_columns = c.n_states[other], 0.0, 0
    for state in range(n_states):
        column = c.row_counts[c.cell_row[first] * n_states + state]
        n_columns += column > 0
        for cell in range(first, last):
            count = c.cell_counts[cell * n_states + state]
            total += _term(count, c.cell_size[cell], column, n_cases)
    return total, n_columns


@inlined
def _from_cases(
    c: Counter, first: int, last: int, other: int, start: int, n_cases: int
) -> tuple[float, int]:
    """The same after `split_sorted`, where the cells' cases begin at `start`."""
    codes, in_cell, in_row, seen = c.codes[other], c.tally[0], c.tally[1], c.tally[2]
    total, n_columns = 0.0, 0
    for case in c.order[0, start : start + n_cases]:
        seen[n_columns] = state = codes[case]
        n_columns += in_row[state] == 0
        in_row[state] += 1
    for cell in range(first, last):
        for case in c.order[0, start : start + c.cell_size[cell]]:
            in_cell[codes[case]] += 1
        start += c.cell_size[cell]
        for state in seen[:n_columns]:
            total += _term(in_cell[state], c.cell_size[cell], in_row[state], n_cases)
            in_cell[state] = 0
    for i in range(n_columns + 1):
        in_row[seen[i]] = seen[i] = 0
    return total, n_columns


@inlined
def _term(count: int, row: int, column: int, n_cases: int) -> float:
    """A cell's O² / (row x column), or Poisson's deviance where two rare states share a few cases.

    There Pearson's (O - E)² / E takes a single case for proof of dependence.
    """
    term = count * count / max(row * column, 1)
    if _RARE * max(row, column) <= n_cases and row * column / n_cases < count <= _FEW:
        expected = row * column / n_cases
        deviance = 2 * (count * math.log(count / expected) - count + expected)
        term -= ((count - expected) ** 2 / expected - deviance) / n_cases
    return term


# Tests of partial correlation between blocks of columns: `fisher_z`.
#
# The columns that are regressed on form a stack, with a row of the Cholesky factor for each. One
# that repeats those below it counts for nothing, so degrees of freedom go by rank.

Span = tuple[int, int]  # of columns


class MomentTester(NamedTuple):
    """A test on a matrix of correlations."""

    matrix: Floats
    is_live: NDArray[np.bool_]
    starts: Ints  # [variable], with the end of the last
    n_cases: int
    columns: Ints  # scratch: the stack
    factor: Floats  # scratch, with one over each pivot's root on the diagonal
    log_p: Floats


def moment_tester(m: Moments, most_given: int) -> MomentTester:
    """Room for tests on so many variables."""
    depth = np.sort(m.n_lines)[::-1][: most_given + 2].sum()
    scratch = np.empty(depth, dtype=np.int64), np.empty((depth, depth))
    log_p = np.full(len(m.n_lines), -np.inf)
    return MomentTester(m.correlations, m.is_live, m.starts, m.n_cases, *scratch, log_p)


def on_moments(t: MomentTester, root: int, given: Ints, others: Ints) -> None:
    """`test_others`."""
    depth = 0
    for one in given:
        depth = _stack(t, (t.starts[one], t.starts[one + 1]), depth)[0]
    lines = t.starts[root], t.starts[root + 1]
    top = _stack(t, lines, depth)[0]
    for other in others:
        own = t.starts[other], t.starts[other + 1]
        if lines[1] - lines[0] == 1 == own[1] - own[0]:
            t.log_p[other] = _fisher(t, other, depth) if top > depth else 0.0
        else:
            t.log_p[other] = log_tail(*_wilks(t, lines, own, depth, 0))
            _stack(t, lines, depth)


@inlined
def _fisher(t: MomentTester, other: int, depth: int) -> float:
    """Fisher's z, for a variable and the column at `depth`, given those below."""
    left = _push(t, t.starts[other], depth + 1)
    shared = t.factor[depth + 1, depth] ** 2
    if left + shared <= FLOOR:
        return 0.0
    squared, weight = shared / (max(left, FLOOR**2) + shared), t.n_cases - depth - 3
    # atanh(r) is at least r + r³/3, and the log of the tail past z at most -z²/2.
    bound = -weight * squared * (1 + squared / 3) ** 2 / 2
    if bound < t.log_p[other]:
        return bound
    return log_tail(weight * math.atanh(min(math.sqrt(squared), 1 - FLOOR)) ** 2, 1)


@inner
def _wilks(t: MomentTester, first: Span, second: Span, depth: int, spent: int) -> tuple[float, int]:
    """Wilks's lambda for two spans given the stack, as Bartlett's chi-squared and its freedom."""
    top, log_alone = _stack(t, second, depth)
    n_second, n_first = top - depth, _stack(t, first, depth)[0] - depth
    spare = t.n_cases - 1 - depth - spent
    if spare <= n_first + n_second:
        return 0.0, 0
    log_beside = _stack(t, second, depth + n_first)[1]
    return (spare - (n_first + n_second + 1) / 2) * (log_alone - log_beside), n_first * n_second


@inner
def _stack(t: MomentTester, span: Span, depth: int) -> tuple[int, float]:
    """Add the columns that bring something new. Return the depth, and their log determinant."""
    log_volume = 0.0
    for column in range(span[0], span[1]):
        pivot = _push(t, column, depth)
        log_volume += math.log(max(pivot, FLOOR))
        if pivot > FLOOR:
            t.columns[depth], t.factor[depth, depth] = column, 1 / math.sqrt(pivot)
            depth += 1
    return depth, log_volume


@inlined
def _push(t: MomentTester, column: int, depth: int) -> float:
    """Write a column's row of the factor at `depth`, and return the variance left to it."""
    row, source, pivot = t.factor[depth], t.matrix[column], 1.0 * t.is_live[column]
    for i in range(depth):
        value, lower = source[np.uint64(t.columns[i])], t.factor[i]
        for j in range(i):
            value -= lower[j] * row[j]
        row[i] = value = value * lower[i]
        pivot -= value * value
    return pivot


# The test `additive`: whether what the model leaves of two variables is related. It is the
# generalised covariance measure of Shah and Peters (2020), which holds if either fit is right.

_TEST_PENALTY = 0.35  # a term that a fit lacks does more harm here than one that it did not need
_WAVE = 2.0  # standard deviations, past which a wave counts for no more
_WINSORISED = 4.0  # mean deviations, past which a residual counts for no more
# A curve also picks up the other variable's misfit, and more so with more cases. So its statistic
# is first cut by this times the root of the cases, which a true curve outgrows. That also leaves
# nearly all of the level to the test of the residuals.
_MISFIT = 0.5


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
            t.log_p[other] = 0.0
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

    A variable that those given fix has no residuals.
    """
    m, first, n = t.model, half * len(t.rows) // 2, len(t.model.cases)
    d, b = m.design, m.basis
    scale = -1 if _is_fixed(m, variable, given) else fit_best(m, variable, given)
    if scale < 0 or unexplained(d) < 10 * FLOOR:
        return (first, first), (first, first), 0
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
    """`_wilks`, with the correlations shrunk where the two spans are large in the same cases.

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
    return _wilks(t.pair, a, b, 0, spent)


Test = Literal["chi_squared", "fisher_z", "additive"]
Level = Annotated[float, Field(gt=0, lt=1)]
READS_AS = {"chi_squared": "bdeu", "fisher_z": "gaussian_bic", "additive": "additive"}


class Tester(NamedTuple):
    """One test on one data set."""

    address: int  # of the function that tests
    records: NDArray[np.uint8]  # what that reads
    log_p: Floats  # [variable]: where `test_others` reports


def default_test(has_continuous: bool) -> str:
    """The test that is used where none is given."""
    return "additive" if has_continuous else "chi_squared"


def encode_for(cases: Cases, test: str | None) -> Encoded:
    """Check and summarise a data set for a test, which has only the rows that were observed."""
    try:
        score = READS_AS[test or default_test(cases.has_continuous)]
        return encode(cases.observed_for("a test of independence"), score)
    except ContinuousError as error:
        cause = str(error).partition(". The scores")[0]
        raise ContinuousError(
            f"{cause}. The tests 'additive' and 'fisher_z' take continuous variables."
        ) from None


def make_tester(data: Encoded, most_given: int) -> Tester:
    """Put its test on a data set, and warn of the columns that will mislead it."""
    record: CountTester | MomentTester | ModelTester
    if isinstance(data.summary, Modelled):
        warn_of_derived(data.names, data.summary.raw_lines())
        record = model_tester(data.summary, most_given)
    elif isinstance(data.summary, Layers):
        (moments,) = data.summary.moments
        warn_of_columns(data.names, moments)
        record = moment_tester(moments, most_given)
    else:
        record = count_tester(data.summary)
    room = room_for([record])
    return Tester(_store_tester(record, room[0]), room, record.log_p)


_store = storing({CountTester: on_counts, MomentTester: on_moments, ModelTester: on_model})


@kernel
def _store_tester(record: Any, room: NDArray[np.uint8]) -> int:
    return _store(record, room)


@inlined
def test_others(t: Tester, root: int, given: Ints, others: Ints) -> None:
    """In a kernel: test `root` against each one of `others`, given the same variables.

    Where the result is below the `log_p` that was there, a test may report any value that is.
    """
    call(t.address, t.records[0], root, given, others)


def log_p_values(t: Tester, root: int, given: Ints, others: Ints) -> Floats:
    """`test_others` for Python to call: the log of each one's p-value."""
    t.log_p[:] = -np.inf
    _test(t, root, given, others)
    return t.log_p[others]


@kernel
def _test(t: Tester, root: int, given: Ints, others: Ints) -> None:
    test_others(t, root, given, others)
