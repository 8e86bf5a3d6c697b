"""The score `additive`: that of `models.family`, less a cost for each arc.

Rows are slow to fit. So a parent that is plainly useless by the covariances is scored by those
alone, and what the rows make of the other parents is remembered.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined, inner, vectorised
from bnlab.learning.scores.cases import Modelled
from bnlab.learning.scores.hashes import family_hash
from bnlab.models.basis import RANKED, RAW
from bnlab.models.family import MOST_PARENTS, Model, decide, list_chosen, make_model, propose
from bnlab.models.terms import CHILD_FREEDOM, FLOOR, RESPONSES, drop_weakest, unexplained

# No real effect is exactly one of our terms, and the likelihood that other parents can glean from
# the misfit grows with the cases. An arc costs this times their root, which a true arc outgrows.
_ARC_COST = 0.1
_FEW_CASES = 30
_USELESS = 1 / 3  # the share of its cost that a parent must gain for the rows to be asked
_SLOTS_PER_VARIABLE, _MOST_SLOTS = 4_000, 1_000_000
_SCORES = 2  # the table of whole scores; before it is one for what the rows add on each scale


class Memory(NamedTuple):
    """Numbers by the hash of their family. A newcomer takes its slot from any other."""

    families: NDArray[np.uint64]  # [table, slot]
    values: Floats
    scales: Ints  # [slot]: that of each whole score


class ModelScorer(NamedTuple):
    """The score on one `Model`."""

    model: Model
    arc_cost: float
    memory: Memory
    members: Ints  # scratch: [2, parent]
    wide: Floats  # scratch for `_estimate`: [4, column]. With no rows, all scores are exact.
    scores: Floats
    blank: int


def model_scorers(
    data: Modelled, penalty: float, max_parents: int, width: int, estimates: bool
) -> list[ModelScorer]:
    """One for each layer. The whole table has `width` columns."""
    n, scorers = len(data.layer_of), []
    shape = _SCORES + 1, min(_SLOTS_PER_VARIABLE * n, n * 2**n, _MOST_SLOTS) | 1
    memory = Memory(np.zeros(shape, dtype=np.uint64), np.empty(shape), np.zeros(shape[1], np.int64))
    scratch = np.empty((2, n + 1), np.int64), np.empty((4 * estimates, len(data.basis.rows)))
    layers = zip(data.bases, data.cases, data.covariances, data.n_spent.tolist(), strict=True)
    for basis, cases, matrix, n_spent in layers:
        n_cases = max(len(cases) - n_spent, 1)
        model = make_model(basis, cases, matrix, n_cases, penalty, min(max_parents, MOST_PARENTS))
        arc_cost = penalty * _arc_cost(n_cases, width)
        scorers.append(ModelScorer(model, arc_cost, memory, *scratch, np.empty(n + 1), n))
    return scorers


def _arc_cost(n_cases: int, width: int) -> float:
    """What an arc costs beside its coefficients, in a table of `width` columns."""
    # In a wide table the pairs to choose from are so many that some always look related. This
    # cost holds the false arcs among unrelated columns to about one (Chen and Chen, 2008).
    n_pairs = max(width - 1, 1) ** 2
    cost = max(_ARC_COST * math.sqrt(n_cases), math.log(n_pairs / n_cases))
    if not 2 < n_cases < _FEW_CASES:
        return cost
    # That rests on chi-squared, whose tail is far too light for few cases. So a pair must also pass
    # the exact test of its correlation, at a level that allows for their number.
    least_gain = -n_cases / 2 * math.log(betaincinv(n_cases / 2 - 1, 0.5, 0.5 / n_pairs))
    return max(cost, least_gain - math.log(n_cases) / 2)


def model_baseline(data: Modelled, penalty: float) -> Floats:
    """What the scorers leave out: the BIC of each variable's shares, or of a normal curve."""
    basis, found = data.basis, np.zeros(len(data.layer_of))
    for child, layer in enumerate(data.layer_of):
        n_cases, raw = len(data.cases[layer]), basis.starts[child] + RAW
        if n_levels := basis.n_levels[child]:
            counts = np.bincount(basis.levels[child, :n_cases])
            fit, n_parameters = counts @ np.log(counts / n_cases), n_levels - 1
        else:
            variance = max(data.covariances[layer][raw, raw], FLOOR)
            entropy = math.log(2 * math.pi * math.e * variance) / 2 + data.log_spreads[child]
            fit, n_parameters = -n_cases * entropy, 2
        found[child] = fit - penalty * n_parameters * math.log(n_cases) / 2
    return found


def on_model(s: ModelScorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras`. A family that would leave no case to measure its error scores -inf.

    With room in `wide`, a further parent that is far from breaking even gets only an estimate.
    """
    members, k, own, is_estimated = s.members[0], len(parents), 0.0, False
    for i, parent in enumerate(parents):
        members[i] = parent
    for extra in extras[::-1]:  # so that the blank, if it is there, comes first
        allow_interrupt()
        if is_estimated:
            least, most = _estimate(s, extra)
            cost = _cost(s, child, extra)
            if most < cost / 2 or least > 2 * cost:
                s.scores[extra] = own + least - cost
                continue
        members[k] = extra
        s.scores[extra], scale = _score(s, child, members[: k + (extra != s.blank)])
        if extra == s.blank and len(extras) > 1 and len(s.wide):
            own = s.scores[extra]
            is_estimated = own > -np.inf and _regress_all(s, child, members[:k], scale)


@inner
def _score(s: ModelScorer, child: int, parents: Ints) -> tuple[float, int]:
    """The best over the child's scales, and that scale."""
    m, family = s.model, family_hash(child, parents)
    slot = family % np.uint64(s.memory.values.shape[1])
    if s.memory.families[_SCORES, slot] != family:
        best = -np.inf
        for scale in (RANKED, RAW):
            if m.offsets[scale, child] > -np.inf:
                score = propose(m, child, parents, scale)
                if score > -np.inf:
                    score += _from_rows(s, child, parents, scale)
                if score + m.offsets[scale, child] > best:
                    best, s.memory.scales[slot] = score + m.offsets[scale, child], scale
        s.memory.families[_SCORES, slot], s.memory.values[_SCORES, slot] = family, best
    return s.memory.values[_SCORES, slot] - s.arc_cost * len(parents), s.memory.scales[slot]


@inner
def _from_rows(s: ModelScorer, child: int, parents: Ints, scale: int) -> float:
    """What the rows add to the score that was just proposed, going by the useful parents."""
    m, useful, k = s.model, s.members[1], 0
    for i, parent in enumerate(parents):
        useful[i] = parent
    for _ in parents:
        useless = drop_weakest(m.design, s.arc_cost, _USELESS)
        if useless < 0:
            break
        useful[useless] = -1
    for parent in useful[: len(parents)]:
        useful[k], k = parent, k + (parent >= 0)
    family = family_hash(child, useful[:k])
    slot = family % np.uint64(s.memory.values.shape[1])
    if s.memory.families[scale, slot] != family:
        proposed = propose(m, child, useful[:k], scale)
        added = decide(m, child, scale, proposed) - proposed
        s.memory.families[scale, slot], s.memory.values[scale, slot] = family, added
    return float(s.memory.values[scale, slot])


@inlined
def _cost(s: ModelScorer, child: int, parent: int) -> float:
    freedom = s.model.basis.freedom
    return float(s.arc_cost + s.model.design.column_cost * freedom[child] * freedom[parent])


@vectorised
def _regress_all(s: ModelScorer, child: int, parents: Ints, scale: int) -> bool:
    """Put in `wide[0]` the share of the child's error that each column would explain on its own."""
    m, d = s.model, s.model.design
    propose(m, child, parents, scale)
    columns, shares, variances, sums = m.chosen[: list_chosen(m)], s.wide[0], s.wide[1], s.wide[2]
    for column in range(len(shares)):
        shares[column], variances[column] = 0.0, m.covariances[column, column]
    for i in columns:
        _combine(m, columns, i, sums)
        source = m.covariances[m.sources[i, 0]]
        for column in range(len(shares)):
            variances[column] += sums[column] * source[column]
    rest = unexplained(d)
    for response in range(d.sizes[RESPONSES]):
        _combine(m, columns, response, sums)
        source = m.covariances[m.sources[response, 0]]
        for column in range(len(shares)):
            left = source[column] - sums[column]
            shares[column] += left * left / (max(variances[column], FLOOR) * rest)
    s.wide[3, 0] = d.n_cases * d.sizes[CHILD_FREEDOM] / 2
    return rest > 10 * FLOOR


@vectorised
def _combine(m: Model, columns: Ints, which: int, sums: Floats) -> None:
    """Add up the covariances of the chosen columns, by their weights in one row of the sweep."""
    sums[:] = 0.0
    for j in columns:
        source, weight = m.covariances[m.sources[j, 0]], m.design.swept[which, j]
        for column in range(len(sums)):
            sums[column] += weight * source[column]


@inlined
def _estimate(s: ModelScorer, extra: int) -> tuple[float, float]:
    """After `_regress_all`: what a parent's line adds before its cost, and at most with a curve."""
    b, d, weight = s.model.basis, s.model.design, s.wide[3, 0]
    shares = s.wide[0, b.starts[extra] : b.starts[extra + 1]]
    if b.is_nominal[extra]:
        total = 0.0
        for share in shares:
            total += share
        return weight * total / 2, 1.5 * weight * total  # its columns overlap
    ranked, raw = shares[RANKED], shares[min(RAW, len(shares) - 1)]
    least = -weight * math.log1p(-min(ranked, raw, 1 - FLOOR))
    line = -weight * math.log1p(-min(max(ranked, raw), 1 - FLOOR))
    curve, best = -d.term_cost, 0.0
    for share in shares[2:]:
        curve += weight * (share / max(1 - share, FLOOR) - 2 * d.column_cost / d.n_cases)
        best = max(best, curve)
    return least, line + best
