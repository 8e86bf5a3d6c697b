"""What a network asks of one variable given its parents, and the two forms that files hold."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from bnlab.core.arrays import Floats
from bnlab.core.frames import Column
from bnlab.core.names import listed

Values = NDArray[Any]  # of one variable: whole-number codes if it is discrete, and else floats


class Conditional(Protocol):
    """The distribution of a child. All the arrays of one call are broadcast against each other."""

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        """The log probability of each state, or the log density of each number."""

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        """The value at the quantile that `noise` has in a standard normal."""

    def describe(self, parents: Sequence[str]) -> str:
        """Its form in a few words, given the parents' names."""

    def content(self) -> bytes:
        """All that its draws depend on."""


class Table(NamedTuple):
    """A probability table. A configuration counts through the parents, the last one fastest."""

    chances: Floats  # [configuration, state]
    sizes: Sequence[int]  # [parent]: its number of states

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        """It is -inf for a state that cannot occur."""
        with np.errstate(divide="ignore"):
            return np.log(self.chances[self._row(parents), values])

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        """As `Conditional.draw`."""
        return self.state_at(ndtr(noise), parents)

    def state_at(self, share: Floats, parents: Sequence[Values]) -> Values:
        """The number of cumulative probabilities that `share` has passed."""
        row = self._row(parents)
        states = np.zeros(np.broadcast_shapes(share.shape, row.shape), dtype=np.int16)
        for step in self.chances.cumsum(axis=1).T[:-1]:
            states += share >= step[row]
        return states

    def describe(self, parents: Sequence[str]) -> str:
        """As `Conditional.describe`."""
        return f"A table by {listed(parents, most=12)}" if parents else "A table"

    def content(self) -> bytes:
        """As `Conditional.content`."""
        return self.chances.tobytes()

    def _row(self, parents: Sequence[Values]) -> Values:
        row = np.zeros(1, dtype=np.intp)
        for size, codes in zip(self.sizes, parents, strict=True):
            row = row * size + codes
        return row


def fit_table(child: Column, parents: Sequence[Column], prior: float) -> Table:
    """The posterior mean, where `prior` cases are added to every count."""
    shape = [one.n_states for one in [*parents, child]]
    cells = np.ravel_multi_index([one.values for one in [*parents, child]], shape)
    weights = np.bincount(cells, minlength=math.prod(shape)).reshape(-1, shape[-1]) + prior
    return Table(weights / weights.sum(axis=1, keepdims=True), shape[:-1])


class Regression(NamedTuple):
    """A variable is its intercept, plus its parents times their slopes, plus a normal error."""

    intercept: float
    slopes: dict[Hashable, float]  # by parent
    sd: float

    def log_density(self, values: Values, parents: Sequence[Values]) -> Floats:
        """As `Conditional.log_density`."""
        errors = (values - self.intercept - self._effect(parents)) / self.sd
        return -(errors**2 + math.log(2 * math.pi)) / 2 - math.log(self.sd)

    def draw(self, noise: Floats, parents: Sequence[Values]) -> Values:
        """As `Conditional.draw`."""
        return self.intercept + self.sd * noise + self._effect(parents)

    def describe(self, parents: Sequence[str]) -> str:
        """Its equation."""
        terms = (
            f" {'−' if slope < 0 else '+'} {abs(slope):.3g} × {parent}"
            for parent, slope in zip(parents, self.slopes.values(), strict=True)
        )
        mean = f"{self.intercept:.3g}".replace("-", "−") + "".join(terms)
        return f"Normal, with mean {mean} and standard deviation {self.sd:.3g}"

    def content(self) -> bytes:
        """As `Conditional.content`."""
        return repr(self).encode()

    def _effect(self, parents: Sequence[Values]) -> Any:
        return sum(slope * one for slope, one in zip(self.slopes.values(), parents, strict=True))


def nearest(ascending: Floats, values: Floats) -> Floats:
    """The closest in `ascending` to each of `values`."""
    return ascending[(ascending[1:] / 2 + ascending[:-1] / 2).searchsorted(values)]
