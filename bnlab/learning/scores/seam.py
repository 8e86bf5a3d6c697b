"""Local scores for the searches, which see the data through nothing else."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import call, inlined, kernel, room_for, storing
from bnlab.learning.scores.cases import Layers
from bnlab.learning.scores.counts.scorers import WAYS, count_scorer
from bnlab.learning.scores.encoded import Encoded
from bnlab.learning.scores.moments.blocks import BlockScorer, on_blocks
from bnlab.learning.scores.moments.doubts import warn_of_columns, warn_of_few_cases
from bnlab.learning.scores.moments.formulas import baseline, moment_scorer
from bnlab.learning.scores.moments.lines import LineScorer, on_lines

TIE = 1e-9  # gains this close are equal, and a smaller gain is none
_MOST_IN_FULL = 12  # variables, on which estimates would save little
_WIDE_DEPTH = 100  # columns in the largest regression that is used for estimates
_STRIDE_WORK = 200_000_000  # values looked at, which take a tenth of a second or so


class Scorer(NamedTuple):
    """One score on one data set. A search reads its last three fields, and calls `score_extras`."""

    address: int  # of the function that scores
    records: NDArray[np.uint8]  # [layer, byte]: what that reads
    layer_of: Ints  # [child]: one that was intervened on has the moments of its other rows
    scores: Floats  # [variable]: where `score_extras` reports
    blank: int  # one past the last variable: the extra that stands for no further parent
    gives_row: bool  # whether every variable is reported on: with it or, if a parent, without it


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
    data: Encoded,
    equivalent_sample_size: float,
    penalty: float,
    max_parents: int | None,
    *,
    estimates: bool = False,
) -> Scorer:
    """Put its score on a data set. No family may pass `max_parents`.

    A search that needs only each family's own score to be exact may take quicker `estimates`.
    """
    check_score(data.score, equivalent_sample_size, penalty)
    n, records = len(data.names), list[Any]()
    if isinstance(data.summary, Layers):
        moments, layer_of = data.summary
        cap = n - 1 if max_parents is None else min(max_parents, n - 1)
        warn_of_columns(data.names, moments[0])
        warn_of_few_cases(moments[0], data.score, cap)
        has_blocks = len(moments[0].correlations) > n
        for m in moments:
            m = m._replace(n_cases=math.ceil(data.weight * m.n_cases))
            records.append(moment_scorer(m, data.score, penalty, cap, has_blocks, data.n_columns))
        if estimates and isinstance(records[0], BlockScorer) and n > _MOST_IN_FULL:
            records = [
                one._replace(wide=np.empty((_WIDE_DEPTH, len(one.matrix)))) for one in records
            ]
        records[1:] = [one._replace(scores=records[0].scores) for one in records[1:]]
    else:
        options = data.score, equivalent_sample_size, max_parents, data.weight, data.n_columns
        records, layer_of = [count_scorer(data.summary, *options)], np.zeros(n, np.int64)
    room = room_for(records)
    addresses = list(map(_store_scorer, records, room))
    gives_row = isinstance(records[0], LineScorer)
    return Scorer(addresses[0], room, layer_of, records[0].scores, n, gives_row)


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


_store = storing(WAYS | {LineScorer: on_lines, BlockScorer: on_blocks})


@kernel
def _store_scorer(record: Any, room: NDArray[np.uint8]) -> int:
    return _store(record, room)


@inlined
def score_extras(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """In a kernel: score `child` on `parents` plus each one of `extras`, into `s.scores`.

    A family that is too large to score gets -inf.
    """
    call(s.address, s.records[s.layer_of[child]], child, parents, extras)


@kernel
def score_additions(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras` for Python to call."""
    score_extras(s, child, parents, extras)


def score_family(s: Scorer, child: int, parents: Ints) -> float:
    """The local score of `child` on `parents`, less its offset."""
    score_additions(s, child, parents, np.array([s.blank]))
    return float(s.scores[s.blank])
