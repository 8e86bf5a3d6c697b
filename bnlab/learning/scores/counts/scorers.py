"""Scoring families by their counts, in the simplest of three ways that will do.

Each way is a class of scorer, so only the code that the data need is compiled.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined
from bnlab.core.limits import CONFIGURATIONS
from bnlab.learning.scores.counts.counter import (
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
from bnlab.learning.scores.counts.formulas import (
    Formula,
    constant,
    formula,
    keys,
    sum_terms,
    tabled,
)
from bnlab.learning.scores.counts.short_tables import CELLS, ROWS, _split_short, _sum_short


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
    weight: float,
    n_columns: int,
) -> CountScorer:
    """A scorer for families of up to `max_parents`, in a table of `n_columns`."""
    n, n_cases = counter.codes.shape
    terms = formula(score, equivalent_sample_size, n_cases, weight)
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
