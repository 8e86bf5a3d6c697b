"""Drawing missing values from a network, for `fit` and for the learners alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import Column
from bnlab.models.conditionals import Conditional, Values, nearest

IMPUTATIONS = 15  # odd, so that a vote has no tie
_CANDIDATES = 24  # values among which a missing value in a continuous variable is drawn
_BLOCK = 100_000  # candidates weighed at a time

Families = dict[int, tuple[list[int], Conditional]]  # by child: its parents, and its model


class Imputer(NamedTuple):
    """A table, whose missing values are imputed in place by Gibbs sampling."""

    columns: list[Column]
    missing: list[Ints]  # [variable]: the rows
    is_natural: Matrix  # [variable, case]: where it was not set by an intervention
    rng: np.random.Generator
    allowed: Sequence[Floats] = ()  # [variable]: the only numbers that it may take, ascending

    def sweep(self, families: Families) -> None:
        """Draw each missing value given the rest of its row.

        A continuous variable that has no model, or was set, is drawn from its own column.
        """
        for variable, rows in enumerate(self.missing):
            length = _BLOCK // (self.columns[variable].n_states or _CANDIDATES)
            for start in range(0, len(rows), length):
                self._redraw(variable, rows[start : start + length], families)

    def _redraw(self, variable: int, rows: Ints, families: Families) -> None:
        """Choose among all the states, or among the present value and draws given the parents."""
        own, n_states = self.columns[variable]
        near = [child for child, (parents, _) in families.items() if variable in [child, *parents]]
        if n_states:
            candidates = np.tile(np.arange(n_states), (len(rows), 1))
        else:
            near = [child for child in near if child != variable]
            candidates = self._draw(variable, rows, _CANDIDATES if near else 1, families)
            if near:
                candidates[:, 0] = own[rows]
        logs = self.rng.gumbel(size=candidates.shape)  # so that the greatest is a draw
        for child in near:
            parents, model = families[child]
            values, *given = (
                candidates if i == variable else self.columns[i].values[rows, None]
                for i in [child, *parents]
            )
            found = model.log_density(values, given)
            logs += np.where(self.is_natural[child, rows, None], found, 0)
        own[rows] = candidates[np.arange(len(rows)), logs.argmax(axis=1)]

    def _draw(self, variable: int, rows: Ints, n_draws: int, families: Families) -> Values:
        """`[row, draw]` of a continuous variable, given its parents."""
        from_column = self.rng.choice(self.columns[variable].values, (len(rows), n_draws))
        if variable not in families:
            return from_column
        parents, model = families[variable]
        given = [self.columns[i].values[rows, None] for i in parents]
        drawn = model.draw(self.rng.standard_normal(from_column.shape), given)
        if self.allowed:
            drawn = nearest(self.allowed[variable], drawn)
        return np.where(self.is_natural[variable, rows, None], drawn, from_column)
