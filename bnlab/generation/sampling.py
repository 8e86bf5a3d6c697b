"""How a data set is drawn: its random streams, and the target of each case's intervention."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import Ints
from bnlab.core.options import Natural, Seed, check
from bnlab.core.targets import INDEX
from bnlab.models.network import Network

# Each use of a data set's seed has a stream of its own, so that no option moves another's draws.
HIDDEN, NOISE, _SOURCE, TARGETS, SET_VALUES, MISSING, RECRUITMENT = range(1, 8)


def source_stream(seed: Seed) -> np.random.Generator:
    """A stream unrelated to `default_rng(seed)`. A Generator is used as it is.

    People give one seed to both the source and the learner. On one stream, the learner's random
    order would then be the very permutation that is the true causal order.
    """
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng([check("seed", seed, Natural), _SOURCE])


class SamplingDesign(NamedTuple):
    """The cases that a built-in source is asked for. By default all are only observed.

    Every source makes its variables in causal order, and passes each through `impose` before its
    children read it. It still makes all its usual draws, so nothing changes but the target of an
    intervention and its descendants.
    """

    n_cases: int
    candidates: Sequence[Hashable] = ()
    target: Ints | None = None  # [case]: a place in `candidates`, or -1 for none
    seed: int = 0

    def with_targets(self, names: Sequence[Hashable], share: float, among: int, seed: int) -> Self:
        """Intervene on one of `names` in a share of the first `among` cases. Shares are nested."""
        rng, target = np.random.default_rng([seed, TARGETS]), np.full(self.n_cases, -1)
        chosen = rng.integers(len(names), size=among)
        rows = rng.permutation(among)[: round(share * among)]
        target[rows] = chosen[rows]
        return self._replace(candidates=list(names), target=target, seed=seed)

    def stream(self) -> np.random.Generator:
        """For the values that interventions impose. It is apart from the source's own."""
        return np.random.default_rng([self.seed, SET_VALUES])

    def part(self, first: int, n_cases: int) -> Self:
        """That of some consecutive cases."""
        target = None if self.target is None else self.target[first : first + n_cases]
        return self._replace(n_cases=n_cases, target=target)

    def impose(self, name: Hashable, own: NDArray[Any], forced: NDArray[Any]) -> NDArray[Any]:
        """A variable's `own` values, but for the `forced` ones where it is the target."""
        if name not in self.candidates:
            return own
        return np.where(self.target == self.candidates.index(name), forced, own)

    def labels(self) -> pd.Index:
        """The frame's index: in each case, the target of its intervention or None."""
        entries = pd.Index([*self.candidates, None], dtype=object, name=INDEX, tupleize_cols=False)
        return entries[self.target]


def sample_network(
    network: Network, design: SamplingDesign, rng: np.random.Generator
) -> pd.DataFrame:
    """An intervention imposes any state, or else the value that an unrelated case has."""
    if not design.candidates:
        return network._frame(network._draw(design.n_cases, rng))
    spare, sizes = design.stream(), [variable.n_states for variable in network._variables]
    others = {} if all(sizes) else network._draw(design.n_cases, spare)

    def impose(place: int, own: NDArray[Any]) -> NDArray[Any]:
        forced = spare.integers(sizes[place], size=len(own)) if sizes[place] else others[place]
        return design.impose(network.graph.nodes[place], own, forced).astype(own.dtype)

    return network._frame(network._draw(design.n_cases, rng, impose))
