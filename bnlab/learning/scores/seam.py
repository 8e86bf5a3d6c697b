"""Local scores for the searches, which see the data through nothing else."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.compiling import inlined, inner, kernel
from bnlab.learning.scores import counts
from bnlab.learning.scores.count_formulas import Formula, constant, formula, keys, sum_terms
from bnlab.learning.scores.counts import BIT_CELLS, BIT_STATES, BLOCK_WORDS, Counter
from bnlab.learning.scores.encoded import Encoded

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


def unscorable(data: Encoded, arcs: Matrix) -> Ints:
    """The variables whose parents in `arcs` have too many configurations to be scored."""
    return np.flatnonzero(np.log(data.counter.n_states[:-1]) @ arcs > np.log(CONFIGURATIONS))


def information(data: Encoded) -> Callable[[int, int], float]:
    """A function of two variables: their mutual information, times the number of cases."""
    scorer, n_states = make_scorer(data, "aic", 1.0), data.counter.n_states

    def between(a: int, b: int) -> float:
        gain = score_family(scorer, a, np.array([b])) - score_family(scorer, a, np.arange(0))
        return gain + (n_states[a] - 1) * (n_states[b] - 1)  # which is AIC's penalty

    return between


@inlined
def _configurations(s: Scorer, parents: Ints) -> float:
    """The number of configurations of `parents`, as a float since it can be vast."""
    q = 1.0
    for parent in parents:
        q *= s.counter.n_states[parent]
    return q


@inlined
def can_score(s: Scorer, child: int, parents: Ints, extra: int) -> bool:
    """Whether `child` has a finite score on `parents` and `extra`. It does not read the cases."""
    return _configurations(s, parents) * s.counter.n_states[extra] <= CONFIGURATIONS


@inner
def score_extras(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """Score `child` on `parents` plus each one of `extras`, into `s.scores`.

    A family past the limit on configurations scores -inf.
    """
    c, f = s.counter, s.formula
    r, base = c.n_states[child], _configurations(s, parents)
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
                    n_cells = counts.count_blocks(c, child, parents, extras, bit_states)
                n_cells = n_cells or counts.split_bits(c, child, parents, 0)
                n_counts, n_rows = counts.count_bits(c, n_cells, extra)
            else:
                n_cells = n_cells or counts.split_sorted(c, child, parents)
                n_counts, n_rows = counts.count_sorted(c, n_cells, extra)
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
