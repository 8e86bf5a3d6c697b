"""Ways for the source `sem` to break what learners assume. docs/sources.md has the equations."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy.signal import lfilter

from bnlab.core.arrays import Floats
from bnlab.generation.mechanisms import Equation, Values

Signal = Callable[[list[Floats]], Floats]  # from [parent][case] to [output, case]

_REACH = 2.0  # standard deviations of the signal, past which the error's spread stays as it is
_MOST_MEMORY = 0.99  # at 1 every row would be the same
_CANDIDATES = 10  # for each case that is selected


def cancelled(signal: Signal, pilot: list[Floats], related: list[int], share: float) -> Signal:
    """`signal`, less a share of its covariance with one of the parents at the places `related`.

    Only other paths can cancel an arc, so that parent is the one most correlated with another.
    """
    overlap = np.abs(np.corrcoef(pilot) - np.eye(len(pilot))).max(axis=1)
    place = max(related, key=overlap.__getitem__)
    centred = pilot[place] - pilot[place].mean()
    slopes = (signal(pilot) * centred).mean(axis=1, keepdims=True) / centred.var()
    return lambda inputs: signal(inputs) - share * slopes * inputs[place]


def error_spread(pilot: Floats, strength: float) -> Callable[[Floats], Floats]:
    """From a signal to the standard deviation of its error, whose mean square stays 1."""
    centre, spread = pilot.mean(), pilot.std()

    def unscaled(signal: Floats) -> Floats:
        return np.exp(strength * np.clip((signal - centre) / spread, -_REACH, _REACH))

    size = np.sqrt(np.mean(unscaled(pilot) ** 2))
    return lambda signal: unscaled(signal) / size


class Recruitment:
    """From independent noise, `[case, variable]`, to that of autocorrelated or selected cases.

    It has a stream of its own, and each call goes on from the last case of the one before.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        equations: Mapping[str, Equation],
        pilot: Values,
        autocorrelation: float,
        selection: float,
    ) -> None:
        self.rng, self.equations, self.selection = rng, equations, selection
        self.memory = min(autocorrelation, _MOST_MEMORY)
        self.n_candidates = _CANDIDATES if selection else 1
        chosen = rng.permutation(list(equations))[: max(2, round(len(equations) / 3))].tolist()
        self.loads = {name: rng.choice([-1, 1]) / pilot[name].std() for name in chosen}
        self.spread = self._index(pilot).std()
        self.last = rng.standard_normal((1, self.n_candidates, len(equations)))

    def __call__(self, noise: Floats) -> Floats:
        n_cases, n_variables = noise.shape
        # The last of a candidate's draws is its luck. The first candidate has the given noise.
        draws = self.rng.standard_normal((n_cases, self.n_candidates, n_variables + 1))
        fresh, luck = draws[..., :-1], draws[..., -1]
        fresh[:, 0] = noise
        gain, start = [math.sqrt(1 - self.memory**2)], self.memory * self.last
        series, _ = lfilter(gain, [1, -self.memory], fresh, axis=0, zi=start)
        self.last = series[-1:]
        values: dict[str, Floats] = {}
        for place, (name, equation) in enumerate(self.equations.items()):
            values[name] = equation(values, series[..., place].ravel())
        index = self._index(values).reshape(luck.shape) / self.spread
        merit = math.sqrt(self.selection) * index + math.sqrt(1 - self.selection) * luck
        return series[np.arange(n_cases), merit.argmax(axis=1)]

    def _index(self, values: Values) -> Floats:
        return np.sum([load * values[name] for name, load in self.loads.items()], axis=0)
