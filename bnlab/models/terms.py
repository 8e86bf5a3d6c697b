"""Choosing the terms of a regression from covariances, by the sweep operator (Goodnight, 1979).

Every parent has a line. It may exchange that for its other line, or add the other, or add a curve,
and two parents may add their product. Each step takes the term that gains most over its cost.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined, inner, vectorised
from bnlab.models.basis import ROUGHNESS

FLOOR = 1e-9  # a smaller share of a variance is rounding noise, which no parent can explain
_COLLINEAR = 1e-10
_EXCHANGE_COST = 2.0  # nats, for a parent's line on the other scale than its child's

# What a span of columns is. One of `STATES` or `PRODUCT` is taken whole, and a `CURVE` in order.
LINES, STATES, CURVE, PRODUCT = range(4)
KIND, FIRST, END, OWNER, FREEDOM = range(5)


class Design(NamedTuple):
    """One family's columns: the responses, the child's own waves, and then the spans."""

    covariances: Floats  # [column, column]
    swept: Floats  # the same, swept on the chosen columns
    trial: Floats  # scratch
    is_chosen: NDArray[np.bool_]  # [column]
    spans: Ints  # [span, KIND to FREEDOM]; the owner is a place among the parents
    sizes: Ints  # how many there are now of what is named below
    floor: Floats  # [1]: the variance of the responses that can never be explained
    n_cases: float  # as the score counts them
    column_cost: float  # of each parameter
    term_cost: float  # of a curve, a product or a second line, beside its parameters


RESPONSES, OWN_WAVES, COLUMNS, SPANS, CHILD_FREEDOM, USED = range(6)


@inlined
def add_span(d: Design, kind: int, width: int, owner: int, freedom: int) -> None:
    """Declare the next `width` columns."""
    span, first = d.spans[d.sizes[SPANS]], d.sizes[COLUMNS]
    span[KIND], span[FIRST], span[END] = kind, first, first + width
    span[OWNER], span[FREEDOM] = owner, freedom
    d.sizes[SPANS] += 1
    d.sizes[COLUMNS] += width


@inner
def choose(d: Design, line: int, may_bend: bool) -> float:
    """Choose the terms, beginning with each parent's `line`. Return the cost of all but those."""
    n = d.sizes[COLUMNS]
    for i in range(n):
        d.is_chosen[i], source, target = False, d.covariances[i], d.swept[i]
        for j in range(n):
            target[j] = source[j]
    d.sizes[USED] = 0
    for span in d.spans[: d.sizes[SPANS]]:
        if span[KIND] <= STATES:
            first = span[FIRST] + (line if span[KIND] == LINES and _width(span) > 1 else 0)
            d.sizes[USED] += max(
                _take(d, first, first + 1 if span[KIND] == LINES else span[END]), 1
            )
    spent = 0.0
    while True:
        best, first, end, gone, price = 1e-9, 0, 0, -1, 0.0
        rest = unexplained(d)
        for span in d.spans[: d.sizes[SPANS]]:
            start, stop = span[FIRST], span[END]
            if span[KIND] == LINES:
                if _width(span) == 1 or d.is_chosen[start] == d.is_chosen[start + 1]:
                    continue
                has, start = (start, start + 1) if d.is_chosen[start] else (start + 1, start)
                stop = start + 1
                fee = _EXCHANGE_COST if has == span[FIRST] + line else -_EXCHANGE_COST
                net = gain(d, rest, _exchanged(d, has, start)) - fee
                if net > best:
                    best, first, end, gone, price = net, start, stop, has, fee
            elif span[KIND] == STATES or d.is_chosen[start]:
                continue
            if may_bend:
                net, length = _best_length(d, start, stop, span[KIND] == PRODUCT, False)
                if net - d.term_cost > best:
                    best, first, end = net - d.term_cost, start, start + length
                    gone, price = -1, d.term_cost
        if first == end:
            return spent
        if gone >= 0:
            sweep(d, gone)
        d.sizes[USED] += _take(d, first, end) - (gone >= 0)
        spent += price


@inner
def bend_child(d: Design) -> float:
    """What the child's own curve gains, since effects need not add up on its normal scores.

    To second order, the Jacobian of that change of scale is a ridge on the child's waves.
    """
    if not d.sizes[OWN_WAVES]:
        return 0.0
    return max(_best_length(d, 1, 1 + d.sizes[OWN_WAVES], False, True)[0] - d.term_cost, 0.0)


@inner
def drop_weakest(d: Design, cost: float, share: float) -> int:
    """Sweep out a parent whose line is its only term, and gains under a `share` of what it costs.

    Return its place among the parents, or -1 if there is none. An arc has a `cost` of its own.
    """
    weakest, least, rest, spans = -1, share, unexplained(d), d.spans[: d.sizes[SPANS]]
    for i, span in enumerate(spans):
        is_bent = (
            i + 1 < len(spans) and spans[i + 1, KIND] == CURVE and d.is_chosen[spans[i + 1, FIRST]]
        )
        if span[KIND] > STATES or span[OWNER] < 0 or is_bent:
            continue
        width, without = _copy_trial(d, span[FIRST], span[END], True), rest
        for column in range(width):
            without = _eliminate(d, column, width)
        price = cost + d.column_cost * span[FREEDOM] * d.sizes[CHILD_FREEDOM]
        worth = gain(d, without, rest) / price
        if worth < least:
            weakest, least = i, worth
    if weakest < 0:
        return -1
    for column in range(spans[weakest, FIRST], spans[weakest, END]):
        if d.is_chosen[column]:
            sweep(d, column)
    owner, spans[weakest, OWNER] = spans[weakest, OWNER], -1
    return int(owner)


@inlined
def unexplained(d: Design) -> float:
    """The variance that is left to the responses."""
    rest = 0.0
    for i in range(d.sizes[RESPONSES]):
        rest += d.swept[i, i]
    return rest


@inlined
def gain(d: Design, before: float, after: float) -> float:
    """The normal log-likelihood ratio of two variances."""
    ratio = max(before, d.floor[0]) / max(after, d.floor[0])
    return float(d.n_cases * d.sizes[CHILD_FREEDOM] / 2 * math.log(ratio))


@inlined
def price_of(d: Design, n_columns: int) -> float:
    """BIC's cost of so many columns, raised as they use up the cases and fit them by chance."""
    spare = d.n_cases - 1 - n_columns
    if spare <= 0:
        return math.inf if n_columns else 0.0
    return float(d.column_cost * n_columns * d.sizes[CHILD_FREEDOM] * d.n_cases / spare)


@vectorised
def sweep(d: Design, column: int) -> None:
    """Regress on a column or, if it is chosen already, undo that."""
    n, own = d.sizes[COLUMNS], d.swept[column]
    inverse = 1 / own[column]
    for i in range(n):
        if i != column:
            row, weight = d.swept[i], own[i] * inverse
            for j in range(n):
                row[j] -= weight * own[j]
    for i in range(n):
        own[i] = d.swept[i, column] = own[i] * abs(inverse)
    own[column], d.is_chosen[column] = -inverse, not d.is_chosen[column]


@inlined
def _width(span: Ints) -> int:
    return int(span[END] - span[FIRST])


@inlined
def _take(d: Design, first: int, end: int) -> int:
    """Sweep those of some columns that bring something new, and count them."""
    n_taken = 0
    for column in range(first, end):
        if d.swept[column, column] > _COLLINEAR:
            sweep(d, column)
            n_taken += 1
    return n_taken


@inlined
def _exchanged(d: Design, gone: int, new: int) -> float:
    """The variance that would be left with one column in place of another."""
    a, rest = d.swept, 0.0
    pivot = a[new, new] - a[gone, new] ** 2 / a[gone, gone]
    if pivot <= 10 * _COLLINEAR:
        return math.inf
    for i in range(d.sizes[RESPONSES]):
        shared = a[new, i] - a[gone, new] * a[gone, i] / a[gone, gone]
        rest += a[i, i] - a[gone, i] ** 2 / a[gone, gone] - shared**2 / pivot
    return rest


@inner
def _best_length(
    d: Design, first: int, end: int, is_whole: bool, is_own: bool
) -> tuple[float, int]:
    """The most that the first few of some columns gain over their cost, and how many that takes."""
    width, rest, used = _copy_trial(d, first, end, False), unexplained(d), d.sizes[USED]
    paid, best, length = price_of(d, used), -math.inf, 0
    for i in range(width):
        if is_own:
            d.trial[i, i] += rest * ROUGHNESS[i]
        is_new = d.trial[i, i] > _COLLINEAR
        used += is_new
        if 2 * used > d.n_cases - 2:
            break
        left = _eliminate(d, i, width)
        if i == width - 1 if is_whole else is_new:
            net = gain(d, rest, left) - price_of(d, used) + paid
            if net > best:
                best, length = net, i + 1
    return best, length


@inlined
def _copy_trial(d: Design, first: int, end: int, are_chosen: bool) -> int:
    """Copy those of some columns that are chosen, or that are not, and then the responses."""
    n_responses, width = d.sizes[RESPONSES], 0
    for i in range(first, end):
        if d.is_chosen[i] == are_chosen:
            row, source, n = d.trial[width], d.swept[i], 0
            for j in range(first, end):
                row[n] = source[j]
                n += d.is_chosen[j] == are_chosen
            for j in range(n_responses):
                row[n + j] = source[j]
            width += 1
    d.trial[width, width] = unexplained(d)
    return width


@inlined
def _eliminate(d: Design, column: int, width: int) -> float:
    """One step of Gaussian elimination in `trial`. Return the variance left to the responses."""
    own, end = d.trial[column], width + d.sizes[RESPONSES]
    if abs(own[column]) > _COLLINEAR:
        inverse = 1 / own[column]
        for i in range(column + 1, width):
            row, weight = d.trial[i], own[i] * inverse
            for j in range(i, end):
                row[j] -= weight * own[j]
        for j in range(width, end):
            d.trial[width, width] -= own[j] ** 2 * inverse
    return float(d.trial[width, width])
