"""The three scores, as the numbers that a scorer needs.

A scorer gives what a family gains over no parents, and `baseline` the rest. The units of the data
are then in no number that a search compares.
"""

import math

import numpy as np
from scipy.special import gammaln

from bnlab.core.arrays import Floats
from bnlab.learning.scores.moments.blocks import BlockScorer
from bnlab.learning.scores.moments.curves import ROUGHNESS
from bnlab.learning.scores.moments.lines import RIDGE, LineScorer
from bnlab.learning.scores.moments.summary import Moments

MOMENT_SCORES = ("gaussian_bic", "bge", "additive")
_BGE_SCALE = 0.5  # t, of bnlearn's prior: alpha_mu is 1, and alpha_w the number of variables plus 2
# No real effect is exactly a curve of ours, and the likelihood that other parents can glean from
# the misfit grows with the cases. An arc costs this times their root, which a true arc outgrows.
_ARC_COST = 0.1
_CURVE_COST = 3.0  # nats: a curve is taken to be a twentieth as likely as a line


def moment_scorer(
    m: Moments, score: str, penalty: float, max_parents: int, has_blocks: bool, n_columns: int
) -> LineScorer | BlockScorer:
    """A scorer for families of up to `max_parents`. A variable of several columns is a block."""
    k, cost = np.arange(max_parents + 2, dtype=float), penalty * math.log(m.n_cases) / 2
    if score == "bge":
        shrunk = _BGE_SCALE / (m.n_cases - 1 + _BGE_SCALE)
        constants = _bge_constants(m.n_cases, k)
        return _lines(m, shrunk, constants - constants[0], (m.n_cases + 3 + k) / 2, 0.5)
    if score == "gaussian_bic" and not has_blocks:
        constants = np.where(k <= max(m.n_cases - 2, 0), -cost * k, -np.inf)
        return _lines(m, RIDGE, constants, np.full(len(k), m.n_cases / 2), 0.0)
    if score == "gaussian_bic":
        return _blocks(m, max_parents, 0.0, cost, np.zeros(m.overstatement.shape))
    # In a wide table the pairs to choose from are so many that some always look related. The second
    # cost holds the false arcs among unrelated columns to about one, as in Chen and Chen (2008).
    by_width = math.log(max(n_columns - 1, 1) ** 2 / m.n_cases)
    arc_cost = penalty * max(_ARC_COST * math.sqrt(m.n_cases), by_width)
    # A gain that is overstated by some factor has to pass a cost that is higher by that factor.
    in_all = arc_cost + cost * np.outer(m.n_lines, m.n_lines)
    arc_costs = arc_cost + (m.overstatement - 1) * in_all
    return _blocks(m, max_parents, 1 / (m.n_cases + 1), cost, arc_costs)


def baseline(m: Moments, score: str, penalty: float) -> Floats:
    """Each variable's score with no parents. That of a constant is 0, as with counts."""
    if score == "bge":
        return m.can_vary * _bge_constants(m.n_cases, np.zeros(1))
    d = m.n_lines
    fit = -m.n_cases / 2 * (d * math.log(2 * math.pi * math.e) + m.log_variances)
    return m.can_vary * (fit - penalty * d * (d + 3) / 2 * math.log(m.n_cases) / 2)


def _bge_constants(n_cases: int, k: Floats) -> Floats:
    """BGe (Kuipers, Moffa and Heckerman, 2014) for k parents, but for the determinants."""
    return (
        gammaln((n_cases + 3 + k) / 2)
        - gammaln((3 + k) / 2)
        - (math.log(n_cases + 1) + n_cases * math.log(math.pi)) / 2
        + (3 + 2 * k) / 2 * math.log(_BGE_SCALE)
        - (n_cases + 3 + 2 * k) / 2 * math.log(n_cases - 1 + _BGE_SCALE)
    )


def _lines(
    m: Moments, shrunk: float, constants: Floats, powers: Floats, volume: float
) -> LineScorer:
    n, matrix = len(m.n_lines), m.correlations * (1 - shrunk)
    np.fill_diagonal(matrix, 1)
    scratch = np.empty((len(constants), n)), np.empty((4, n))
    return LineScorer(matrix, constants, powers, volume, *scratch, np.empty(n + 1), n)


def _blocks(
    m: Moments, max_parents: int, softening: float, cost: float, arc_costs: Floats
) -> BlockScorer:
    n, widest = len(m.n_lines), m.n_lines.max()
    depth = min(np.sort(np.diff(m.starts))[::-1][: max_parents + 1].sum(), m.n_cases)
    empty = np.zeros(n)
    for child in np.flatnonzero(m.n_lines > 1):
        own = slice(m.starts[child], m.starts[child + 1])
        empty[child] = np.linalg.slogdet(m.correlations[own, own])[1]
    return BlockScorer(
        m.correlations,
        np.append(m.starts, m.starts[-1]),  # the blank has no columns
        np.append(m.n_lines, 0),
        m.n_cases,
        softening,
        cost * m.n_lines.astype(float),
        np.pad(arc_costs, [(0, 0), (0, 1)]),
        _CURVE_COST,
        ROUGHNESS,
        empty,
        np.empty(depth, dtype=np.int64),
        np.empty((depth, depth)),
        np.empty((widest, depth)),
        np.empty((widest, widest)),
        np.empty(n + 1, dtype=np.int64),
        np.empty((0, len(m.correlations))),
        np.empty(n + 1),
        n,
    )
