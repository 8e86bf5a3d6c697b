"""A data set as one score reads it. Only scores and tests of independence look inside."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints
from bnlab.core.limits import CONFIGURATIONS
from bnlab.learning.scores.cases import Cases, Layers
from bnlab.learning.scores.counts.counter import Counter
from bnlab.learning.scores.moments.doubts import warn_of_derived
from bnlab.learning.scores.moments.formulas import MOMENT_SCORES

_MOMENTS_EFFORT = 2_000  # cases that can be counted in the time of one family of `additive`


class Encoded(NamedTuple):
    """A data set's summary, and what a search must know of it."""

    names: tuple[Hashable, ...]
    score: str
    summary: Counter | Layers
    can_vary: NDArray[np.bool_]  # [variable]; no arc at one that cannot changes any score
    n_scored: Ints  # [variable]: the cases in which it was not set
    sizes: Floats  # [variable]; a child can be scored while those of its parents add up to no more
    room: Floats  # than this
    effort: int  # what it takes to score one family, in cases counted
    n_columns: int  # of the whole table, which a prior on parents goes by
    weight: float = 1.0  # what a case counts for, in the scores that a posterior takes

    def coarsened(self, most: float) -> "Encoded":
        """With N cases counting as `most` N / (`most` + N), as in Miller and Dunson (2019)."""
        return self._replace(weight=most / (most + int(self.n_scored.max())))

    def excess(self, child: int) -> str:
        """What is wrong with parents that there is no room for."""
        if isinstance(self.summary, Layers):
            return f"are too many for {self.n_scored[child]:,} cases, which they would fit exactly"
        return f"have too many configurations, past the limit of {CONFIGURATIONS:g}"

    def does_vary(self) -> NDArray[np.bool_]:
        """Which variables show more than one value. A column can declare states that it lacks."""
        if isinstance(self.summary, Layers):
            return self.can_vary
        return np.ptp(self.summary.codes, axis=1) > 0


def default_score(has_measurements: bool, equivalent_sample_size: float = 1.0) -> str:
    """The score that is used where none is given. Only BDeu has an equivalent sample size."""
    if has_measurements:
        return "additive"
    return "sparse_qnml" if equivalent_sample_size == 1 else "bdeu"


def reads_moments(score: str) -> bool:
    """Whether a score takes numbers as they are. The others count them as states."""
    return score in MOMENT_SCORES


def encode(cases: Cases, score: str | None) -> Encoded:
    """Check and summarise a data set for a score, by its canonical name."""
    score, names = score or default_score(cases.has_measurements), cases.names
    if not reads_moments(score):
        c, room = cases.counter, np.full(len(names), np.log(CONFIGURATIONS) - 1e-9)
        n_states, effort = c.n_states[:-1], cases.n_cases
        return Encoded(
            names, score, c, n_states > 1, c.n_scored, np.log(n_states), room, effort, len(names)
        )
    layers = cases.rank_moments if score == "additive" else cases.moments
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


def warn_of_sums(cases: Cases) -> None:
    """Name the continuous variables that add up to each other, which ranks cannot show."""
    if cases.has_measurements:
        warn_of_derived(cases.names, cases.moments.moments[0])
