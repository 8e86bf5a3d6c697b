"""Local scores for the searches, which see the data through nothing else."""

from collections.abc import Callable

import numpy as np

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.compiling import by_class, inlined, kernel
from bnlab.core.limits import CONFIGURATIONS
from bnlab.learning.scores.count_formulas import (
    formula,
)
from bnlab.learning.scores.count_scorers import WAYS, Scorer, configurations, scorer_class
from bnlab.learning.scores.encoded import Encoded

TIE = 1e-9  # gains this close are equal, and a smaller gain is none
_STRIDE_WORK = 200_000_000  # values looked at, which take a tenth of a second or so


def make_scorer(
    data: Encoded, score: str, equivalent_sample_size: float, max_parents: int | None
) -> Scorer:
    """Put a score, by its canonical name, on a data set. No family may pass `max_parents`."""
    n_variables, n_cases = data.counter.codes.shape
    return scorer_class(data.counter, max_parents)(
        data.counter,
        formula(score, equivalent_sample_size, n_cases),
        np.empty(n_variables + 1),
        n_variables,
    )


def stride(data: Encoded) -> int:
    """How many calls of `score_extras` a kernel may make before it returns to report progress."""
    n_variables, n_cases = data.counter.codes.shape
    return max(1, _STRIDE_WORK // (n_variables * (n_variables + n_cases + 100)))


def unscorable(data: Encoded, arcs: Matrix) -> Ints:
    """The variables whose parents in `arcs` have too many configurations to be scored."""
    return np.flatnonzero(np.log(data.counter.n_states[:-1]) @ arcs > np.log(CONFIGURATIONS))


def information(data: Encoded) -> Callable[[int, int], float]:
    """A function of two variables: their mutual information, times the number of cases."""
    scorer, n_states = make_scorer(data, "aic", 1.0, 1), data.counter.n_states

    def between(a: int, b: int) -> float:
        gain = score_family(scorer, a, np.array([b])) - score_family(scorer, a, np.arange(0))
        return gain + (n_states[a] - 1) * (n_states[b] - 1)  # which is AIC's penalty

    return between


@inlined
def can_score(s: Scorer, child: int, parents: Ints, extra: int) -> bool:
    """Whether `child` has a finite score on `parents` and `extra`. It does not read the cases."""
    return configurations(s, parents) * s.counter.n_states[extra] <= CONFIGURATIONS


@by_class(WAYS)
def score_extras(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """In a kernel: score `child` on `parents` plus each one of `extras`, into `s.scores`.

    A family past the limit on configurations scores -inf. Passing a scorer costs more than a small
    family does, so the code is inlined: call this from one place, or it is compiled twice.
    """


@kernel
def score_additions(s: Scorer, child: int, parents: Ints, extras: Ints) -> None:
    """`score_extras` for Python to call."""
    score_extras(s, child, parents, extras)


def score_family(s: Scorer, child: int, parents: Ints) -> float:
    """The local score of `child` on `parents`."""
    score_additions(s, child, parents, np.array([s.blank]))
    return float(s.scores[s.blank])
