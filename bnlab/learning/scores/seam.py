"""Local scores by name, for the searches, which see the data through nothing else."""

from collections.abc import Hashable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import call, inlined, kernel, room_for, storing
from bnlab.core.limits import CONFIGURATIONS
from bnlab.core.names import unknown
from bnlab.learning.scores.additive import ModelScorer, model_baseline, model_scorers, on_model
from bnlab.learning.scores.cases import Cases, Layers, Modelled
from bnlab.learning.scores.count_scores import COUNT_SCORES, WAYS, count_scorer
from bnlab.learning.scores.counter import Counter
from bnlab.learning.scores.moment_scores import (
    BlockScorer,
    LineScorer,
    baseline,
    moment_scorer,
    on_blocks,
    on_lines,
)
from bnlab.learning.scores.moments import (
    warn_of_columns,
    warn_of_derived,
    warn_of_few_cases,
)
from bnlab.models.family import MOST_PARENTS, room_of

MOMENT_SCORES = ("gaussian_bic", "bge", "additive")
SCORES = (*COUNT_SCORES, *MOMENT_SCORES)
_ALIASES = {"bic": "mdl"}


def _canonical(name: Any) -> str:
    if not isinstance(name, str) or name not in (*SCORES, *_ALIASES):
        raise unknown("score", name, [*SCORES, *_ALIASES])
    return _ALIASES.get(name, name)


Score = Annotated[str, BeforeValidator(_canonical)]


_MOMENTS_EFFORT = 2_000  # cases that can be counted in the time of one family on moments


class Encoded(NamedTuple):
    """A data set's summary, and what a search must know of it."""

    names: tuple[Hashable, ...]
    score: str
    summary: Counter | Layers | Modelled
    can_vary: NDArray[np.bool_]  # [variable]; no arc at one that cannot changes any score
    n_scored: Ints  # [variable]: the cases in which it was not set
    sizes: Floats  # [variable]; a child can be scored while those of its parents add up to no more
    room: Floats  # than this
    effort: int  # what it takes to score one family, in cases counted
    n_columns: int  # of the whole table, which a prior on parents goes by

    def effort_on(self, n_parents: Ints) -> float:
        """`effort` in the search for a graph whose variables have so many parents."""
        if isinstance(self.summary, Modelled):  # which chooses among the terms of all of them
            return self.effort * max(float(np.mean(n_parents**3)) / 4, 1)
        return self.effort

    def is_too_wide(self, dag: Matrix) -> NDArray[np.bool_]:
        """`[child]`: whether its family has more columns than `additive` makes room for."""
        if not isinstance(self.summary, Modelled):
            return np.zeros(len(dag), dtype=bool)
        widths = np.diff(self.summary.basis.starts)
        return widths + widths @ dag > room_of(self.summary.basis, MOST_PARENTS)

    def excess(self, child: int) -> str:
        """What is wrong with parents that there is no room for."""
        if isinstance(self.summary, Modelled):
            return (
                f"are too many for {self.n_scored[child]:,} cases, or for 'additive', which has "
                f"room for {MOST_PARENTS} or a few more"
            )
        if not isinstance(self.summary, Counter):
            return f"are too many for {self.n_scored[child]:,} cases, which they would fit exactly"
        return f"have too many configurations, past the limit of {CONFIGURATIONS:g}"

    def does_vary(self) -> NDArray[np.bool_]:
        """Which variables show more than one value. A column can declare states that it lacks."""
        if not isinstance(self.summary, Counter):
            return self.can_vary
        return np.ptp(self.summary.codes, axis=1) > 0


def default_score(has_continuous: bool, equivalent_sample_size: float = 1.0) -> str:
    """The score that is used where none is given. Only BDeu has an equivalent sample size."""
    if has_continuous:
        return "additive"
    return "sparse_qnml" if equivalent_sample_size == 1 else "bdeu"


def reads_moments(score: str) -> bool:
    """Whether a score takes numbers as they are. The others count them as states."""
    return score in MOMENT_SCORES


def encode(cases: Cases, score: str | None) -> Encoded:
    """Check and summarise a data set for a score, by its canonical name."""
    score, names = score or default_score(cases.has_continuous), cases.names
    if not reads_moments(score):
        c, room = cases.counter, np.full(len(names), np.log(CONFIGURATIONS) - 1e-9)
        n_states, effort = c.n_states[:-1], cases.n_cases
        return Encoded(
            names, score, c, n_states > 1, c.n_scored, np.log(n_states), room, effort, len(names)
        )
    if score == "additive":
        found = cases.modelled
        n_scored = (np.array(list(map(len, found.cases))) - found.n_spent)[found.layer_of]
        sizes, effort = found.basis.freedom.astype(float), _MOMENTS_EFFORT + 20 * cases.n_cases
        room = np.maximum(n_scored - 2.0, 0)
        return Encoded(
            names, score, found, found.can_vary, n_scored, sizes, room, effort, len(names)
        )
    layers = cases.moments
    m = layers.moments[0]
    n_scored = cases.targets.n_unset() if cases.targets else np.full(len(names), m.n_cases)
    room = np.maximum(n_scored - 1.0 - m.n_lines, 0)
    if score == "bge":
        room += np.inf
        if m.has_states.any():
            variable = m.has_states.argmax()
            raise ValueError(
                f"column {names[variable]!r} has states, but the score 'bge' takes only "
                "continuous variables: use 'additive' or 'gaussian_bic'"
            )
    sizes = m.n_lines.astype(float)
    return Encoded(
        names, score, layers, m.can_vary, n_scored, sizes, room, _MOMENTS_EFFORT, len(names)
    )


TIE = 1e-9  # gains this close are equal, and a smaller gain is none
_MOST_IN_FULL = 12  # variables, on which estimates would save little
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
    cap = n - 1 if max_parents is None else min(max_parents, n - 1)
    if isinstance(data.summary, Modelled):
        warn_of_derived(data.names, data.summary.raw_lines())
        layer_of, estimates = data.summary.layer_of, estimates and n > _MOST_IN_FULL
        records = model_scorers(data.summary, penalty, cap, data.n_columns, estimates)
    elif isinstance(data.summary, Layers):
        moments, layer_of = data.summary
        warn_of_columns(data.names, moments[0])
        warn_of_few_cases(moments[0], data.score, cap)
        has_blocks = len(moments[0].correlations) > n
        records = [moment_scorer(m, data.score, penalty, cap, has_blocks) for m in moments]
    else:
        options = data.score, equivalent_sample_size, max_parents, data.n_columns
        records, layer_of = [count_scorer(data.summary, *options)], np.zeros(n, np.int64)
    records[1:] = [one._replace(scores=records[0].scores) for one in records[1:]]
    room = room_for(records)
    addresses = list(map(_store_scorer, records, room))
    gives_row = isinstance(records[0], LineScorer)
    return Scorer(addresses[0], room, layer_of, records[0].scores, n, gives_row)


def offsets(data: Encoded, penalty: float) -> Floats:
    """What a scorer leaves out of each variable's score, since no parent changes it."""
    if isinstance(data.summary, Modelled):
        return model_baseline(data.summary, penalty)
    if isinstance(data.summary, Layers):
        found = np.array([baseline(m, data.score, penalty) for m in data.summary.moments])
        return found[data.summary.layer_of, np.arange(len(data.names))]
    return np.zeros(len(data.names))


def stride(data: Encoded) -> int:
    """How many calls of `score_extras` a kernel may make before it returns to report progress."""
    n = len(data.names)
    return max(1, _STRIDE_WORK // (n * (n + data.effort + 100)))


_store = storing(WAYS | {LineScorer: on_lines, BlockScorer: on_blocks, ModelScorer: on_model})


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
