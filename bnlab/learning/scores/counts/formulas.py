"""The scores, as functions of a family's counts.

For a child with r states and parents with q configurations, every score has the form

    sum_jk term(cell key, N_jk) - sum_j term(row key, N_j) + constant(q, r)

in which a count of zero adds nothing, so only configurations that occur are ever visited.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.compiling import inlined, inner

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


class Formula(NamedTuple):
    """One score at one number of cases, with look-up tables that fill as they are needed."""

    kind: int
    sample_size: float
    n_cases: int
    weight: float  # what a case counts for, in a Bayesian score
    grain: float
    terms: NDArray[np.int64]  # [key, count], in grains
    filled: NDArray[np.bool_]  # [key]
    constants: NDArray[np.float64]  # [q, r], NaN until known


@functools.lru_cache(maxsize=32)
def formula(
    score: str, equivalent_sample_size: float, n_cases: int, weight: float = 1.0
) -> Formula:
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
        weight,
        grain,
        np.zeros((size, min(n_cases + 1, _TABLED_COUNTS)), dtype=np.int64),
        np.zeros(size, dtype=bool),
        np.full((size, size), np.nan),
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
        value = math.lgamma(prior + f.weight * count) - math.lgamma(prior)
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
        return _constant(f, q, r, n_cases) if n_cases else 0.0
    if math.isnan(f.constants[int(q), r]):
        f.constants[int(q), r] = _constant(f, q, r, n_cases)
    return f.constants[int(q), r]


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
