"""One variable given its parents: the model that `additive` scores, and that `fit` keeps.

A child with large ties is an ordered probit, and one with unordered states a multinomial logit.
Any other is a regression on its raw scale, with errors that are normal or of any shape, or one on
its normal scores. The covariances propose, and the rows decide.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined, inner, kernel, vectorised
from bnlab.models import likelihood
from bnlab.models.basis import RANKED, RAW, Basis, Rows
from bnlab.models.likelihood import THETA, Regression, add_multiple, dot, maximise, negentropy
from bnlab.models.terms import (
    CHILD_FREEDOM,
    COLUMNS,
    CURVE,
    END,
    FIRST,
    FLOOR,
    FREEDOM,
    KIND,
    LINES,
    OWN_WAVES,
    PRODUCT,
    RESPONSES,
    SPANS,
    STATES,
    USED,
    Design,
    add_span,
    bend_child,
    choose,
    gain,
    price_of,
    unexplained,
)

_TERM_COST = 3.0  # nats: a curve or a product is taken to be a twentieth as likely as none
MOST_PARENTS = 40  # a search has room for so many of the widest variables, and more of others
_PRODUCT_COLUMNS = 100
_PROMISING = 0.25  # of its cost: what a product must seem to gain, to be tried
_FEWEST_BINS = 7
_RANK_SPACING = 2.5  # over the cases: the least gap between normal scores
_WIDEST_START = 5.0  # the standard deviation of a first predictor, lest a case be out of reach
_ROUNDS = 2  # in which a discrete child's terms are chosen again


class Model(NamedTuple):
    """Some cases of a basis, with room to fit any family to them."""

    basis: Basis
    cases: Ints
    covariances: Floats  # of the basis, in those cases
    offsets: Floats  # [RANKED or RAW, child]: what that scale gains with no parents, or -inf
    n_bins: Ints  # [child]: for the shape of its errors, or 0 if they are taken as normal
    shape_cost: float
    design: Design
    sources: Ints  # [column of the design, 2]: that of the basis and -1, or two that it multiplies
    rows: Rows  # [column of the design, place among the cases], of mean 0
    is_gathered: Ints
    chosen: Ints  # the columns of the last fit
    residuals: Floats  # [response, place]
    levels: Floats  # scratch: [3, level or bin]
    vectors: Floats  # the first has the parameters of a discrete child's last fit
    reached: Floats  # [1]: the score of the last `fit_best`


def room_of(basis: Basis, most_parents: int) -> int:
    """The columns that a model has for one family: its child, its parents and their products."""
    return int(np.sort(np.diff(basis.starts))[::-1][: most_parents + 1].sum()) + _PRODUCT_COLUMNS


def make_model(
    basis: Basis,
    cases: Ints,
    matrix: Floats,
    n_cases: float,
    penalty: float,
    most_parents: int,
) -> Model:
    """`matrix` has the covariances in those cases, which count as `n_cases`."""
    widths = np.diff(basis.starts)
    n_responses = int(np.where(basis.is_nominal, widths, 1).max())
    room = room_of(basis, most_parents)
    design = Design(
        np.empty((room, room)),
        np.empty((room, room)),
        np.empty((room + 1, room + 1)),
        np.zeros(room, dtype=bool),
        np.empty((room, 5), dtype=np.int64),
        np.zeros(6, dtype=np.int64),
        np.empty(1),
        float(n_cases),
        penalty * math.log(n_cases) / 2,
        penalty * _TERM_COST,
    )
    # Bins that are as fine as the ties would take a column's rounding for the shape of its errors.
    n_bins = np.minimum(3 * len(cases) ** (1 / 3), 0.33 / basis.largest_ties.clip(1e-9)).astype(int)
    shape_cost = 0.5 * math.sqrt(n_cases) + _TERM_COST
    most_levels = max(basis.n_levels.max(), n_bins.max()) + 1
    return Model(
        basis,
        cases,
        matrix,
        _offsets(basis, matrix, n_cases, shape_cost),
        n_bins * (n_bins >= _FEWEST_BINS),
        shape_cost,
        design,
        np.empty((room, 2), dtype=np.int64),
        np.empty((room, len(cases)), dtype=np.float32),
        np.zeros(room, dtype=np.int64),
        np.zeros(room, dtype=np.int64),
        np.empty((n_responses, len(cases))),
        np.empty((3, most_levels)),
        np.empty((likelihood.N_VECTORS, n_responses * room + most_levels)),
        np.empty(1),
    )


def _offsets(basis: Basis, matrix: Floats, n_cases: float, shape_cost: float) -> Floats:
    """A child that looks normal has only its raw scale, and a discrete one only the other."""
    offsets = np.full((2, len(basis.freedom)), -np.inf)
    offsets[RANKED] = 0.0
    for child in np.flatnonzero((basis.n_levels == 0) & (basis.largest_ties < 1)):
        ranked, raw = matrix.diagonal()[basis.starts[child] :][:2].clip(FLOOR)
        gained = n_cases * (basis.log_slopes[child] + math.log(raw / ranked) / 2)
        offsets[:, child] = gained - shape_cost if gained > shape_cost / 2 else -np.inf, 0.0
    return offsets


@inner
def propose(m: Model, child: int, parents: Ints, scale: int) -> float:
    """The score of a family by its covariances alone, over that of no parents on that `scale`."""
    d, b = m.design, m.basis
    first, end = b.starts[child], b.starts[child + 1]
    d.sizes[RESPONSES] = end - first if b.is_nominal[child] else 1
    d.sizes[CHILD_FREEDOM], d.sizes[SPANS] = b.freedom[child], 0
    if b.n_levels[child]:  # interventions can leave it fewer states
        d.sizes[CHILD_FREEDOM] = min(b.freedom[child], max(b.n_levels[child] - 1, 1))
    # Ranks that agree place a value no closer than its neighbours lie.
    d.floor[0] = FLOOR if scale == RAW else max(_RANK_SPACING / len(m.cases), FLOOR**0.5) ** 2
    is_bendable = scale == RANKED and not b.n_levels[child] and m.offsets[RAW, child] == 0
    d.sizes[OWN_WAVES] = max(end - first - 2, 0) if is_bendable else 0
    d.sizes[COLUMNS] = d.sizes[RESPONSES] + d.sizes[OWN_WAVES]
    for i in range(d.sizes[COLUMNS]):
        m.sources[i, 0] = first + i + (scale if i == 0 else is_bendable)
    for owner, parent in enumerate(parents):
        first, end = b.starts[parent], b.starts[parent + 1]
        if d.sizes[COLUMNS] + end - first > len(m.sources):
            return -np.inf
        for i in range(end - first):
            m.sources[d.sizes[COLUMNS] + i, 0] = first + i
        if b.is_nominal[parent]:
            add_span(d, STATES, end - first, owner, b.freedom[parent])
        else:
            add_span(d, LINES, min(end - first, 2), owner, 1)
            if end - first > 2:
                add_span(d, CURVE, end - first - 2, owner, 0)
    for i in range(d.sizes[COLUMNS]):
        row, source = d.covariances[i], m.covariances[m.sources[i, 0]]
        m.sources[i, 1], m.is_gathered[i] = -1, False
        for j in range(d.sizes[COLUMNS]):
            row[j] = source[np.uint64(m.sources[j, 0])]
    return _normal_score(d, scale)


@inner
def _normal_score(d: Design, scale: int) -> float:
    spent, whole = choose(d, scale, True), 0.0
    for i in range(d.sizes[RESPONSES]):
        whole += d.covariances[i, i]
    price = price_of(d, d.sizes[USED])
    if price == math.inf:
        return -math.inf
    return gain(d, whole, unexplained(d)) + bend_child(d) - price - spent


@inner
def decide(m: Model, child: int, scale: int, proposed: float) -> float:
    """The score by the rows, of the family that was just `proposed`."""
    d = m.design
    if m.basis.n_levels[child] == 1:  # it does not vary, and only pays for its parents
        return -price_of(d, d.sizes[USED])
    if m.basis.n_levels[child]:
        return _decide_discrete(m, child)
    if unexplained(d) < 10 * FLOOR:
        return proposed
    score = proposed
    for line in (scale, -1):  # one product can hide another, so there is a second look
        if not _add_products(m, line):
            break
        score = max(score, _normal_score(d, scale))
        _regress(m)
    return score + _shape_gain(m, child) if scale == RAW else score


@inner
def _shape_gain(m: Model, child: int) -> float:
    """What errors of any shape gain over normal ones, if anything. It overwrites the residuals."""
    if not m.n_bins[child] or unexplained(m.design) < 10 * FLOOR:
        return 0.0
    each = negentropy(m.residuals[0], len(m.cases), m.levels[0, : m.n_bins[child]])
    return max(m.design.n_cases * each - m.shape_cost, 0.0)


@inner
def _decide_discrete(m: Model, child: int) -> float:
    """Fit the lines, and let the working response of that fit choose further terms."""
    d, best, last = m.design, -np.inf, (-1.0, 0)
    if not d.sizes[SPANS]:
        return 0.0
    for column in range(d.sizes[COLUMNS]):
        _gather(m, column)
    spent, n_plain = choose(d, RANKED, False), d.sizes[COLUMNS]
    n_spans = d.sizes[SPANS]
    for done in range(_ROUNDS + 1):
        if (spent, d.sizes[USED]) == last:
            break
        score = fit_discrete(m, child, done == 0) * d.n_cases - price_of(d, d.sizes[USED]) - spent
        if score <= best or done == _ROUNDS:
            return max(score, best)
        best, last = score, (spent, d.sizes[USED])
        _work_responses(m, child)
        d.sizes[COLUMNS], d.sizes[SPANS] = n_plain, n_spans
        spent = choose(d, RANKED, True)
        if _add_products(m, -1):
            spent = choose(d, RANKED, True)
    return best


@inner
def fit_discrete(m: Model, child: int, is_first: bool) -> float:
    """Maximise the likelihood on the chosen columns, starting from their least squares."""
    d, n, n_levels = m.design, len(m.cases), m.basis.n_levels[child]
    columns, counts, theta = m.chosen[: list_chosen(m)], m.levels[2, :n_levels], m.vectors[THETA]
    levels = m.basis.levels[child, :n]
    counts[:] = 0.0
    for level in levels:
        counts[level] += 1
    anchor, below = 1, counts[0]
    while anchor < n_levels - 1 and 2 * below + counts[anchor] < n:
        anchor, below = anchor + 1, below + counts[anchor]
    n_predictors = n_levels if m.basis.is_nominal[child] and n_levels > 2 else 1
    theta[: n_predictors * len(columns)] = 0.0
    spread = 1.0
    if not m.basis.is_nominal[child]:
        explained = max(d.covariances[0, 0] - d.swept[0, 0], FLOOR)
        factor = 1 / math.sqrt(max(d.swept[0, 0], FLOOR)) if is_first else 1.0
        factor = min(factor, _WIDEST_START / math.sqrt(explained))
        for i, column in enumerate(columns):
            theta[i] = factor * d.swept[column, 0]
        spread = math.sqrt(1 + factor**2 * explained)
    elif not is_first and n_predictors > 1:
        for level in range(n_predictors):
            for i, column in enumerate(columns):
                theta[level * len(columns) + i] = (
                    d.swept[column, level] * (n / counts[level]) ** 0.5
                )
    r = Regression(
        m.rows,
        columns,
        d.swept,
        levels,
        counts,
        n_predictors,
        anchor,
        m.residuals,
        m.levels,
        m.vectors,
    )
    return maximise(r, spread)


@inner
def _work_responses(m: Model, child: int) -> None:
    """Put in place of the responses those of a step of iteratively reweighted least squares."""
    d, n, columns, n_levels = (
        m.design,
        len(m.cases),
        m.chosen[: list_chosen(m)],
        m.basis.n_levels[child],
    )
    n_predictors = n_levels if m.basis.is_nominal[child] and n_levels > 2 else 1
    for response in range(d.sizes[RESPONSES]):
        own = m.residuals[response]
        if response < n_predictors:
            weight = max(dot(own, own, n), 1.0) / n
            scale = math.sqrt(m.levels[2, response] / n) if n_predictors > 1 else 1.0
            for case in range(n):
                own[case] *= scale / weight
            for i, column in enumerate(columns):
                slope = m.vectors[THETA, response * len(columns) + i]
                add_multiple(own, scale * slope, m.rows[column], n)
        for case in range(n):
            m.rows[response, case] = own[case] if response < n_predictors else 0.0
    for response in range(d.sizes[RESPONSES]):
        _cover(m, response)


@inner
def _add_products(m: Model, line: int) -> bool:
    """Add to the design the products of two parents' lines that go with the residuals, if any.

    They are of one `line` or, if that is -1, of the lines that are chosen.
    """
    d, n, n_plain, n_spans = m.design, len(m.cases), m.design.sizes[COLUMNS], m.design.sizes[SPANS]
    _regress(m)
    scale = d.n_cases * d.sizes[CHILD_FREEDOM] / 2 / max(unexplained(d), FLOOR)
    for one in range(n_spans):
        for other in range(one + (d.spans[one, FREEDOM] > 1 or _is_binary(d, one)), n_spans):
            a, b = d.spans[one], d.spans[other]
            if a[KIND] > STATES or b[KIND] > STATES:
                continue
            end, explained = d.sizes[COLUMNS], 0.0
            (a_first, a_end), (b_first, b_end) = _line(d, a, line), _line(d, b, line)
            if end + (a_end - a_first) * (b_end - b_first) > len(m.sources):
                continue
            for i in range(a_first, a_end):
                for j in range(b_first, b_end):
                    m.sources[end, 0], m.sources[end, 1] = m.sources[i, 0], m.sources[j, 0]
                    explained += _multiply(m, end, i, j, n)
                    end += 1
            freedom = a[FREEDOM] * b[FREEDOM]
            price = d.term_cost + d.column_cost * freedom * d.sizes[CHILD_FREEDOM]
            if scale * explained > _PROMISING * price:
                add_span(d, PRODUCT, end - d.sizes[COLUMNS], -1, freedom)
    if d.sizes[COLUMNS] == n_plain:
        return False
    for column in range(n_plain):
        _gather(m, column)
    for column in range(n_plain, d.sizes[COLUMNS]):
        centre(m.rows[column], n)
        m.is_gathered[column] = True
    for column in range(n_plain, d.sizes[COLUMNS]):
        _cover(m, column)
    return True


@inlined
def _is_binary(d: Design, span: int) -> bool:
    return bool(d.spans[span, END] - d.spans[span, FIRST] == 1)


@inlined
def _line(d: Design, span: Ints, line: int) -> tuple[int, int]:
    """The columns by which a parent enters a product: the raw line, if it has both."""
    if span[KIND] == STATES:
        return span[FIRST], span[END]
    is_raw = line == RAW if line >= 0 else d.is_chosen[span[END] - 1]
    first = span[END] - 1 if is_raw else span[FIRST]
    return first, first + 1


@vectorised
def _multiply(m: Model, column: int, i: int, j: int, n: int) -> float:
    """Write a product, and return the variance of the residuals that it would explain alone."""
    _gather(m, i)
    _gather(m, j)
    own, a, b, squares = m.rows[column], m.rows[i], m.rows[j], 0.0
    for case in range(n):
        own[case] = a[case] * b[case]
        squares += own[case] * own[case]
    variance, explained = squares / n - m.design.covariances[i, j] ** 2, 0.0
    for response in range(m.design.sizes[RESPONSES]):
        explained += (dot(m.residuals[response], own, n) / n) ** 2
    return explained / max(variance, FLOOR)


@inner
def _regress(m: Model) -> None:
    """Fill in the residuals of the responses on the chosen columns."""
    d, n, columns = m.design, len(m.cases), m.chosen[: list_chosen(m)]
    for response in range(d.sizes[RESPONSES]):
        _gather(m, response)
        m.residuals[response, :n] = 0.0
        add_multiple(m.residuals[response], 1.0, m.rows[response], n)
        for column in columns:
            _gather(m, column)
            add_multiple(m.residuals[response], -d.swept[column, response], m.rows[column], n)


@inlined
def list_chosen(m: Model) -> int:
    """Put the columns that are regressed on in `chosen`, and count them."""
    n_chosen = 0
    for column in range(m.design.sizes[COLUMNS]):
        m.chosen[n_chosen] = column
        n_chosen += m.design.is_chosen[column]
    return n_chosen


@vectorised
def _gather(m: Model, column: int) -> None:
    """Copy a column's values in the model's cases, unless that is done."""
    if m.is_gathered[column]:
        return
    own, source, n = m.rows[column], m.basis.rows[m.sources[column, 0]], len(m.cases)
    m.is_gathered[column] = True
    if n == len(source):
        for case in range(n):
            own[case] = source[case]
    else:
        for case in range(n):
            own[case] = source[np.uint64(m.cases[case])]
        centre(own, n)


@vectorised
def centre(values: Rows, n: int) -> None:
    """Take their mean from the first `n` values."""
    total = 0.0
    for case in range(n):
        total += values[case]
    for case in range(n):
        values[case] -= total / n


@inner
def _cover(m: Model, column: int) -> None:
    """Work out a column's covariances from the rows."""
    matrix, n = m.design.covariances, len(m.cases)
    for other in range(m.design.sizes[COLUMNS]):
        matrix[column, other] = matrix[other, column] = dot(m.rows[column], m.rows[other], n) / n


@inner
def fit_best(m: Model, child: int, parents: Ints) -> int:
    """Fit a family on its best scale, and leave its terms and residuals in `m`.

    Return that scale, or -1 if there are too many parents to fit.
    """
    best, best_scale, last = -np.inf, -1, -1
    for scale in (RANKED, RAW):
        if m.offsets[scale, child] > -np.inf:
            proposed = propose(m, child, parents, scale)
            if proposed == -np.inf:
                return -1
            score, last = decide(m, child, scale, proposed) + m.offsets[scale, child], scale
            if score > best:
                best, best_scale = score, scale
    m.reached[0] = best
    if best_scale != last:
        decide(m, child, best_scale, propose(m, child, parents, best_scale))
    if m.basis.n_levels[child] > 1:
        fit_discrete(m, child, not len(parents))
    else:
        _regress(m)
    return best_scale


@kernel
def fit_first(m: Model, parents: Ints) -> tuple[int, float, bool]:
    """`fit_best` of the first variable. Return also its parents' gain, and if errors have shape."""
    fit_best(m, 0, parents[:0])
    alone, scale = m.reached[0], fit_best(m, 0, parents)
    return scale, m.reached[0] - alone, scale == RAW and _shape_gain(m, 0) > 0
