"""A true DAG as it looks from its visible variables."""

import functools

from bnlab.core.arrays import Matrix
from bnlab.core.marks import Ends
from bnlab.graph import projection
from bnlab.graph.equivalence import cpdag


class Truth:
    """`full[parent, child]` has the `n_visible` variables first, and then the hidden ones."""

    def __init__(self, full: Matrix, n_visible: int) -> None:
        self.full, self.n_visible = full, n_visible
        self.n_hidden = len(full) - n_visible
        self.matrix: Matrix = projection.through_hidden(full, n_visible)[:n_visible]
        """A -> B wherever a directed path runs through hidden variables only."""

    @functools.cached_property
    def cpdag(self) -> Matrix:
        """The equivalence class of `matrix`."""
        found = cpdag(self.matrix)
        assert found is not None  # a DAG extends itself
        return found

    @functools.cached_property
    def mag(self) -> Ends:
        """Its edges join the pairs that no set of visible variables d-separates."""
        return projection.mag(self.full, self.n_visible)

    @functools.cached_property
    def pag(self) -> Ends:
        """The equivalence class of `mag`."""
        return projection.pag(self.mag)
