"""Cases with a context taken out: columns, such as a batch, that may affect every variable."""

import functools
from typing import Any

import numpy as np

from bnlab.core.arrays import Ints
from bnlab.learning.scores.cases import Cases, Layers
from bnlab.learning.scores.moments.summary import partial_moments


class WithinContext(Cases):
    """The first `n_variables` of some cases, given the rest. Only scores on moments read them.

    The context is then in every regression, so it reaches every learner, and is nobody's parent.
    """

    def __init__(self, whole: Cases, n_variables: int) -> None:
        self._whole, self.has_measurements = whole, True
        self.frame, self.names = whole.frame.iloc[:, :n_variables], whole.names[:n_variables]
        self.n_cases = whole.n_cases
        self.targets = whole.targets and whole.targets.among(np.arange(n_variables))

    def of_rows(self, rows: Any) -> Cases:
        """Some of the cases."""
        return WithinContext(self._whole.of_rows(rows), len(self.names))

    def of_columns(self, places: Ints) -> Cases:
        """Some of the variables, with the same context."""
        context = np.arange(len(self.names), len(self._whole.names))
        return WithinContext(self._whole.of_columns(np.append(places, context)), len(places))

    @functools.cached_property
    def moments(self) -> Layers:
        """Those of the values."""
        return self._given_context(self._whole.moments)

    @functools.cached_property
    def rank_moments(self) -> Layers:
        """Those of the normal scores and their curves."""
        return self._given_context(self._whole.rank_moments)

    def _given_context(self, layers: Layers) -> Layers:
        n = len(self.names)
        return Layers([partial_moments(m, n) for m in layers.moments], layers.layer_of[:n])


def within_context(whole: Cases, n_variables: int) -> Cases:
    """The cases of the first `n_variables`, with any further columns as their context."""
    return whole if n_variables == len(whole.names) else WithinContext(whole, n_variables)
