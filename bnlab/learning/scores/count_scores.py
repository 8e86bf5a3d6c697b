"""The scores on counts: their formulas, and three ways to add them up.

For a child with r states and parents with q configurations, every score has the form

    sum_jk term(cell key, N_jk) - sum_j term(row key, N_j) + constant(q, r)

in which a count of zero adds nothing, so only configurations that occur are ever visited.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Bits, Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined, inner, popcount
from bnlab.core.limits import CONFIGURATIONS
from bnlab.learning.scores.counter import (
    BIT_CELLS,
    BIT_STATES,
    BLOCK_WORDS,
    SHORT_WORDS,
    Counter,
    count_bits,
    count_blocks,
    count_sorted,
    split_bits,
    split_sorted,
)

BAYES, BDEU, BDEU_2005, K2, MDL, AIC, QNML, FNML = range(8)
COUNT_SCORES = {
    "bayes": BAYES,
    "bdeu": BDEU,
    "bdeu_2005": BDEU_2005,
    "mdl": MDL,
    "aic": AIC,
    "k2": K2,
    "qnml": QNML,
    "fnml": FNML,
    "sparse_qnml": QNML,  # whose scorer adds the prior
}
TABLED_KEYS = 256
_TABLED_COUNTS = 4096
_RECENT_CONSTANTS = 1021  # a prime


class Formula(NamedTuple):
    """One score at one number of cases, with look-up tables that fill as they are needed."""

    kind: int
    sample_size: float
    n_cases: int
    grain: float
    terms: NDArray[np.int64]  # [key, count], in grains
    filled: NDArray[np.bool_]  # [key]
    constants: NDArray[np.float64]  # [q, r], NaN until known
    recent: NDArray[np.float64]  # [slot]: q, r, the cases and the constant, past that table


@functools.lru_cache(maxsize=32)
def formula(score: str, equivalent_sample_size: float, n_cases: int) -> Formula:
    """The formula of a score, shared by all data sets of that length."""
    # Terms are rounded to a power of two so fine that it costs one or two bits, and so coarse
    # that their sums are exact. A score then does not depend on the order of its parents, states
    # or cases, and equivalent graphs tie exactly, however many cases there are.
    largest_sum = 2 * n_cases * (math.log(n_cases + equivalent_sample_size) + 10)
    grain = 2.0 ** (math.ceil(math.log2(largest_sum)) - 53)
    size = TABLED_KEYS + 1
    return Formula(
        COUNT_SCORES[score],
        equivalent_sample_size,
        n_cases,
        grain,
        np.zeros((size, min(n_cases + 1, _TABLED_COUNTS)), dtype=np.int64),
        np.zeros(size, dtype=bool),
        np.full((size, size), np.nan),
        np.zeros((_RECENT_CONSTANTS, 4)),
    )


@inlined
def keys(f: Formula, q: float, r: int) -> tuple[float, float]:
    """The keys of a family's cell terms and row terms."""
    if f.kind in (BDEU, BDEU_2005):
        return q * r, q
    if f.kind in (BAYES, K2, FNML):
        return 1.0, float(r)
    return 1.0, 1.0


@inner
def term(f: Formula, key: float, count: int) -> float:
    """What one count adds to a score, computed afresh."""
    if count == 0:
        return 0.0
    if f.kind in (MDL, AIC, QNML, FNML):
        # Only fnml has a key above 1, and the regret of one state is 0.
        value = count * math.log(count) + regret(count, key)
    else:
        if f.kind == BAYES:
            prior = key / 2
        elif f.kind == K2:
            prior = key
        else:
            prior = f.sample_size / key
        value = math.lgamma(prior + count) - math.lgamma(prior)
    return np.rint(value / f.grain) * f.grain


@inner
def _fill(f: Formula, key: int) -> None:
    for count in range(f.terms.shape[1]):
        f.terms[key, count] = round(term(f, float(key), count) / f.grain)
    f.filled[key] = True


@inlined
def tabled(f: Formula, key: float) -> np.uint64:
    """The row of `terms` for a key up to `TABLED_KEYS`, filled."""
    if not f.filled[np.uint64(key)]:
        _fill(f, int(key))
    return np.uint64(key)


@inlined
def sum_terms(f: Formula, key: float, counts: NDArray[np.int64], n_counts: int) -> float:
    """The sum of the terms of `counts[:n_counts]`."""
    row, n_tabled = (tabled(f, key), f.terms.shape[1]) if key <= TABLED_KEYS else (np.uint64(0), 0)
    grains, rest = 0, 0.0
    if f.n_cases < n_tabled:
        for i in range(n_counts):
            grains += f.terms[row, np.uint64(counts[i])]
    else:
        for i in range(n_counts):
            if counts[i] < n_tabled:
                grains += f.terms[row, np.uint64(counts[i])]
            else:
                rest += term(f, key, counts[i])
    return grains * f.grain + rest


@inlined
def constant(f: Formula, q: float, r: int, n_cases: int) -> float:
    """The part of a score that ignores the counts. A child that was set has fewer `n_cases`."""
    if max(q, r) > TABLED_KEYS or n_cases != f.n_cases:
        return _recent_constant(f, q, r, n_cases) if n_cases else 0.0
    if math.isnan(f.constants[int(q), r]):
        f.constants[int(q), r] = _constant(f, q, r, n_cases)
    return f.constants[int(q), r]


@inner
def _recent_constant(f: Formula, q: float, r: int, n_cases: int) -> float:
    """A regret takes longer than counting does, and the next family is often of the same size."""
    slot = f.recent[int(min(q, 2.0**40) + 31 * r + n_cases) % len(f.recent)]
    if slot[0] != q or slot[1] != r or slot[2] != n_cases:
        slot[0], slot[1], slot[2], slot[3] = q, r, n_cases, _constant(f, q, r, n_cases)
    return slot[3]


@inner
def _constant(f: Formula, q: float, r: int, n_cases: int) -> float:
    value = 0.0
    if f.kind == MDL:
        value = -q * (r - 1) * math.log(n_cases) / 2
    elif f.kind == AIC:
        value = -q * (r - 1)
    elif f.kind == QNML:
        value = regret(n_cases, q) - regret(n_cases, q * r)
    elif f.kind == BDEU_2005:
        # The defect: each row is normalised as if its prior counts were 1, not 1 / (r q).
        value = q * (r * math.lgamma(1 / (q * r)) - math.lgamma(1 / q) + math.lgamma(float(r)))
    if abs(value) < f.grain * 2.0**53:
        value = np.rint(value / f.grain) * f.grain
    return value


@inner
def regret(n: int, n_states: float) -> float:
    """The exact log normaliser of the multinomial NML distribution, for `n` cases.

    It is ln sum_k C(n, k) (n_states - 1)^(rising k) / n^k (Mononen and Myllymaki, 2008). The
    terms rise and then fall, so the sum stops once they no longer count.
    """
    total, addend, log_scale = 1.0, 1.0, 0.0
    for k in range(1, n + 1):
        addend *= (n - k + 1) / n * (n_states + k - 2) / k
        total += addend
        if addend < total * 1e-18:
            break
        if total > 1e30:
            log_scale += math.log(total)
            addend, total = addend / total, 1.0
    return log_scale + math.log(total)


# Scoring on up to 128 cases, where a set of cases is two words: a low one and a high one.
#
# With so few cases, storing the counts would take longer than finding them, so each count goes
# straight to its term. Many cells hold a single case, which no further parent can split. Those are
# only counted, and never listed.

CELLS, ROWS = range(2)  # the sides of `masks` on which they end


@inlined
def _split_short(c: Counter, child: int, parents: Ints) -> tuple[int, int, int, int]:
    """List a family's cells and rows. Return the numbers listed, and those of the single cases."""
    side = (len(parents) + 1) % 2
    c.masks[side, 0, 0], c.masks[side, 0, 1] = c.scored[child, 0], c.scored[child, 1]
    n_cells, n_single_cells = np.uint64(1), 0
    for step in range(len(parents) + 1):
        variable = parents[step] if step < len(parents) else child
        n_rows, n_single_rows, n_cells = n_cells, n_single_cells, np.uint64(0)
        wholes, parts = c.masks[side], c.masks[1 - side]
        for plane in range(c.first_bits[variable], c.first_bits[variable + 1]):
            low, high = c.bits[plane, 0], c.bits[plane, 1]
            for row in range(n_rows):
                parts[n_cells, 0], parts[n_cells, 1] = wholes[row, 0] & low, wholes[row, 1] & high
                size = popcount(parts[n_cells, 0]) + popcount(parts[n_cells, 1])
                n_cells += np.uint64(size > 1)
                n_single_cells += size == 1
        side = 1 - side
    return int(n_cells), int(n_rows), n_single_cells, n_single_rows


@inlined
def _sum_short(c: Counter, side: int, n_listed: int, extra: int, terms: Ints) -> int:
    """The sum of `terms[count]` over the cells or rows that were listed, split by `extra`."""
    listed, planes, total = c.masks[side], c.bits[c.first_bits[extra] :], 0
    if c.n_states[extra] == 3:  # the usual number, for which one pass is much quicker than three
        for i in range(n_listed):
            for state in range(3):
                total += terms[_overlap(listed, i, planes, state)]
    else:
        for state in range(c.n_states[extra]):
            for i in range(n_listed):
                total += terms[_overlap(listed, i, planes, state)]
    return total


@inlined
def _overlap(first: Bits, i: int, second: Bits, j: int) -> np.uint64:
    return np.uint64(popcount(first[i, 0] & second[j, 0]) + popcount(first[i, 1] & second[j, 1]))


# Scoring families by their counts, in the simplest of three ways that will do.
#
# Each way is a class of scorer, so only the code that the data need is compiled.


class CountScorer(NamedTuple):
    """A score on counts."""

    counter: Counter
    formula: Formula
    parent_cost: float  # the log of the prior odds against each parent
    scores: Floats
    blank: int


class BitScorer(CountScorer):
    """For families that all fit on bit sets, of one block."""


class ShortScorer(CountScorer):
    """Likewise, where the bit sets have two words."""


def count_scorer(
    counter: Counter,
    score: str,
    equivalent_sample_size: float,
    max_parents: int | None,
    n_columns: int,
) -> CountScorer:
    """A scorer for families of up to `max_parents`, in a table of `n_columns`."""
    n, n_cases = counter.codes.shape
    terms = formula(score, equivalent_sample_size, n_cases)
    cost = math.log(max(n_columns - 1, 1)) if score == "sparse_qnml" else 0.0
    cost = round(cost / terms.grain) * terms.grain  # so that equivalent graphs still tie exactly
    return _simplest(counter, max_parents)(counter, terms, cost, np.empty(n + 1), n)


def _simplest(counter: Counter, max_parents: int | None) -> type[CountScorer]:
    n_words, widths = counter.bits.shape[1], sorted(counter.n_states.tolist(), reverse=True)
    largest = math.prod(widths if max_parents is None else widths[: max_parents + 1])
    if largest > BIT_CELLS or widths[0] > BIT_STATES or n_words > BLOCK_WORDS:
        return CountScorer
    return ShortScorer if n_words == SHORT_WORDS else BitScorer


@inlined
def _configurations(s: CountScorer, parents: Ints) -> float:
    """The number of configurations of `parents`, as a float since it can be vast."""
    q = 1.0
    for parent in parents:
        q *= s.counter.n_states[parent]
    return q


@inlined
def _prior(s: CountScorer, parents: Ints, extra: int) -> float:
    return s.parent_cost * (len(parents) + (extra != s.blank))


def _on_short_bits(s: CountScorer, child: int, parents: Ints, extras: Ints) -> None:
    allow_interrupt()
    c, f, r, base = s.counter, s.formula, s.counter.n_states[child], _configurations(s, parents)
    n_cells, n_rows, n_single_cells, n_single_rows = _split_short(c, child, parents)
    n_states, singles, fixed = 0, 0, 0.0
    cell_terms = row_terms = f.terms[0]
    for extra in extras:
        if c.n_states[extra] != n_states:  # all this depends only on the number of states
            n_states = c.n_states[extra]
            cell_key, row_key = keys(f, base * n_states, r)
            cell_terms, row_terms = f.terms[tabled(f, cell_key)], f.terms[tabled(f, row_key)]
            singles = n_single_cells * cell_terms[1] - n_single_rows * row_terms[1]
            fixed = constant(f, base * n_states, r, c.n_scored[child])
        grains = _sum_short(c, CELLS, n_cells, extra, cell_terms)
        grains -= _sum_short(c, ROWS, n_rows, extra, row_terms)
        s.scores[extra] = (singles + grains) * f.grain + fixed - _prior(s, parents, extra)


def _on_bits(s: CountScorer, child: int, parents: Ints, extras: Ints) -> None:
    allow_interrupt()
    c, base = s.counter, _configurations(s, parents)
    n_cells = split_bits(c, child, parents, 0)
    for extra in extras:
        lengths = count_bits(c, n_cells, extra)
        fit = _from_counts(s, child, base * c.n_states[extra], lengths)
        s.scores[extra] = fit - _prior(s, parents, extra)


def _in_any_case(s: CountScorer, child: int, parents: Ints, extras: Ints) -> None:
    """Count on bit sets, a block at a time if they are long; and sort for a family too large."""
    allow_interrupt()
    c, base = s.counter, _configurations(s, parents)
    widest = r = c.n_states[child]
    for parent in parents:
        widest = max(widest, c.n_states[parent])
    bit_states = min(BIT_STATES, BIT_CELLS / (base * r)) if widest <= BIT_STATES else 0.0
    for on_bits in (True, False):
        n_cells = 0
        for extra in extras:
            if (c.n_states[extra] <= bit_states) != on_bits:
                continue
            q = base * c.n_states[extra]
            if q > CONFIGURATIONS:
                s.scores[extra] = -np.inf
                continue
            if on_bits:
                if not n_cells and c.bits.shape[1] > BLOCK_WORDS:
                    n_cells = count_blocks(c, child, parents, extras, bit_states)
                n_cells = n_cells or split_bits(c, child, parents, 0)
                lengths = count_bits(c, n_cells, extra)
            else:
                n_cells = n_cells or split_sorted(c, child, parents)
                lengths = count_sorted(c, n_cells, extra)
            s.scores[extra] = _from_counts(s, child, q, lengths) - _prior(s, parents, extra)


WAYS = {ShortScorer: _on_short_bits, BitScorer: _on_bits, CountScorer: _in_any_case}


@inlined
def _from_counts(s: CountScorer, child: int, q: float, lengths: tuple[int, int]) -> float:
    c, f, r = s.counter, s.formula, s.counter.n_states[child]
    cell_key, row_key = keys(f, q, r)
    fit = sum_terms(f, cell_key, c.cell_counts, lengths[0])
    fit -= sum_terms(f, row_key, c.row_counts, lengths[1])
    return fit + constant(f, q, r, c.n_scored[child])
