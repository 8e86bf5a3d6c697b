"""Local scores for the searches, which see the data through nothing else."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.compiled import inlined, inner, kernel
from bnlab.learning import counting
from bnlab.learning.counting import BIT_CELLS, BIT_STATES, BLOCK_WORDS, Counter, Encoded, Ints
from bnlab.learning.formulas import Formula, constant, formula, keys, sum_terms

TIE = 1e-9  # gains this close are equal, and a smaller gain is none
CONFIGURATIONS = 1e250  # the limit for one child's parents, which keeps every score finite


class Scorer(NamedTuple):
    """One score on one data set. `scores[v]` is where `score_extras` reports on variable v."""

    counter: Counter
    formula: Formula
    scores: NDArray[np.float64]
    blank: Ints


def make_scorer(data: Encoded, score: str, equivalent_sample_size: float) -> Scorer:
    """Put a score, by its canonical name, on a data set."""
    n_variables, n_cases = data.counter.codes.shape
    return Scorer(
        data.counter,
        formula(score, equivalent_sample_size, n_cases),
        np.empty(n_variables + 1),
        np.array([n_variables], dtype=np.int64),
    )


@inlined
def configurations(s: Scorer, parents: Ints) -> float:
    """The number of configurations of `parents`, as a float since it can be vast."""
    q = 1.0
    for parent in parents:
        q *= s.counter.n_states[parent]
    return q


@inner
def score_extras(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """Score `child` on `parents` plus each one of `extras`, into `s.scores`.

    A family past the limit on configurations scores -inf.
    """
    c, f = s.counter, s.formula
    r, base = c.n_states[child], configurations(s, parents)
    widest = r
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
                    n_cells = counting.count_blocks(c, child, parents, extras, bit_states)
                n_cells = n_cells or counting.split_bits(c, child, parents, 0)
                n_counts, n_rows = counting.count_bits(c, n_cells, extra)
            else:
                n_cells = n_cells or counting.split_sorted(c, child, parents)
                n_counts, n_rows = counting.count_sorted(c, n_cells, extra)
            cell_key, row_key = keys(f, q, r)
            fit = sum_terms(f, cell_key, c.cell_counts, n_counts)
            fit -= sum_terms(f, row_key, c.row_counts, n_rows)
            s.scores[extra] = fit + constant(f, q, r)


@kernel
def score_family(s: Scorer, child: int, parents: Ints) -> float:
    """The local score of `child` on `parents`."""
    score_extras(s, child, parents, s.blank)
    return s.scores[s.blank[0]]


@kernel
def score_additions(s: Scorer, child: int, parents: Ints, extras: Ints) -> float:
    """`score_extras` for Python to call. It also returns the score with no extra parent."""
    score_extras(s, child, parents, extras)
    return score_family(s, child, parents)
