"""A true DAG as it looks from its visible variables."""

import functools

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.graph.equivalence import cpdag


class Truth:
    """`full[parent, child]` has the `n_visible` variables first, and then the hidden ones."""

    def __init__(self, full: Matrix, n_visible: int) -> None:
        self.full, self.n_visible = full, n_visible
        self.n_hidden = len(full) - n_visible
        through = full.copy()
        for hidden in range(n_visible, len(full)):
            through[through[:, hidden]] |= through[hidden]
        self.matrix: Matrix = through[:n_visible, :n_visible]
        """A -> B wherever a directed path runs through hidden variables only."""
        self.inseparable = functools.cache(self._inseparable)

    @functools.cached_property
    def cpdag(self) -> Matrix:
        """The equivalence class of `matrix`."""
        found = cpdag(self.matrix)
        assert found is not None  # a DAG extends itself
        return found

    def _inseparable(self, a: int, b: int) -> bool:
        """Whether no set of visible variables d-separates two of them.

        If any set does, their visible ancestors do (Richardson and Spirtes, 2002). So look for a
        path through hidden variables in the moral graph of their ancestors.
        """
        index = np.arange(len(self.full))
        ancestors = new = (index == a) | (index == b)
        while new.any():
            new = self.full[:, new].any(axis=1) & ~ancestors
            ancestors = ancestors | new
        reached = new = index == a
        while new.any():
            families = new | (self.full[new].any(axis=0) & ancestors)
            touched = families | self.full[:, families].any(axis=1)
            new = touched & ~reached & (index >= self.n_visible)
            reached = reached | touched
        return bool(reached[b])
