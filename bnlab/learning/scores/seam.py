"""Local scores for the searches, which see the data through nothing else."""

import math

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import by_class, kernel
from bnlab.learning.scores.cases import Layers
from bnlab.learning.scores.counts import scorers
from bnlab.learning.scores.encoded import Encoded
from bnlab.learning.scores.moments import doubts, layers
from bnlab.learning.scores.moments.blocks import BlockScorer, on_blocks
from bnlab.learning.scores.moments.formulas import baseline, moment_scorer
from bnlab.learning.scores.moments.lines import LineScorer, on_lines

Scorer = scorers.CountScorer | LineScorer | BlockScorer | layers.LayeredScorer
"""One score on one data set. A search reads three of its fields:

`scores[v]` is where `score_extras` reports on variable v. `blank`, one past the last variable, is
the extra that stands for no further parent. If it `gives_row`, then `score_extras` reports on every
variable, whatever the extras: with it added or, for a parent, without it.
"""

TIE = 1e-9  # gains this close are equal, and a smaller gain is none
_MOST_IN_FULL = 12  # variables, on which estimates would save little
_WIDE_DEPTH = 100  # columns in the largest regression that is used for estimates
_STRIDE_WORK = 200_000_000  # values looked at, which take a tenth of a second or so


def check_score(
    score: str | None, equivalent_sample_size: float = 1.0, penalty: float = 1.0, **_: object
) -> None:
    """Refuse an option that the score would ignore. With no score, the data have yet to say."""
    if equivalent_sample_size != 1 and score not in ("bdeu", None):
        raise ValueError(f"equivalent_sample_size applies to the score 'bdeu', not to {score!r}")
    if penalty != 1 and score not in ("gaussian_bic", "additive", None):
        raise ValueError(
            f"penalty applies to the scores 'gaussian_bic' and 'additive', not to {score!r}"
        )


def make_scorer(
    data: Encoded, equivalent_sample_size: float, penalty: float, max_parents: int | None
) -> Scorer:
    """Put its score on a data set. No family may pass `max_parents`."""
    check_score(data.score, equivalent_sample_size, penalty)
    if not isinstance(data.summary, Layers):
        return scorers.count_scorer(
            data.summary,
            data.score,
            equivalent_sample_size,
            max_parents,
            data.weight,
            data.n_columns,
        )
    most = len(data.names) - 1
    cap = most if max_parents is None else min(max_parents, most)
    moments, layer_of = data.summary
    doubts.warn_of_columns(data.names, moments[0])
    doubts.warn_of_few_cases(moments[0], data.score, cap)
    has_blocks = len(moments[0].correlations) > len(data.names)
    moments = [m._replace(n_cases=math.ceil(data.weight * m.n_cases)) for m in moments]
    found = [
        moment_scorer(m, data.score, penalty, cap, has_blocks, data.n_columns) for m in moments
    ]
    return found[0] if len(found) == 1 else layers.layered(found, layer_of)


def with_estimates(scorer: Scorer) -> Scorer:
    """A quicker scorer, for a search that needs only each family's own score to be exact."""
    if isinstance(scorer, BlockScorer) and scorer.blank > _MOST_IN_FULL:
        return scorer._replace(wide=np.empty((_WIDE_DEPTH, len(scorer.matrix))))
    return scorer


def offsets(data: Encoded, penalty: float) -> Floats:
    """What a scorer leaves out of each variable's score, since no parent changes it."""
    if isinstance(data.summary, Layers):
        found = np.array([baseline(m, data.score, penalty) for m in data.summary.moments])
        return found[data.summary.layer_of, np.arange(len(data.names))]
    return np.zeros(len(data.names))


def stride(data: Encoded) -> int:
    """How many calls of `score_extras` a kernel may make before it returns to report progress."""
    n = len(data.names)
    return max(1, _STRIDE_WORK // (n * (n + data.effort + 100)))


@by_class(scorers.WAYS | layers.WAYS | {LineScorer: on_lines, BlockScorer: on_blocks})
def score_extras(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """In a kernel: score `child` on `parents` plus each one of `extras`, into `s.scores`.

    A family that is too large to score gets -inf. Passing a scorer costs more than a small family
    does, so the code is inlined: call this from one place, or it is compiled twice.
    """


@kernel
def score_additions(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras` for Python to call."""
    score_extras(s, child, parents, extras)


def score_family(s: Scorer, child: int, parents: Ints) -> float:
    """The local score of `child` on `parents`, less its offset."""
    score_additions(s, child, parents, np.array([s.blank]))
    return float(s.scores[s.blank])
