"""A true DAG as it looks from its visible variables."""

import functools

from bnlab.comparison.estimate import Estimate
from bnlab.core.arrays import Ints, Matrix
from bnlab.core.marks import Ends
from bnlab.graph import projection
from bnlab.graph.equivalence import interventional_class


class Truth:
    """`full[parent, child]` has the `n_visible` variables first, and then the hidden ones.

    `target_groups` is that of the data set's interventions, if it has any.
    """

    def __init__(self, full: Matrix, n_visible: int, target_groups: Ints | None = None) -> None:
        self.full, self.n_visible, self.target_groups = full, n_visible, target_groups
        self.n_hidden = len(full) - n_visible
        self.matrix: Matrix = projection.through_hidden(full, n_visible)[:n_visible]
        """A -> B wherever a directed path runs through hidden variables only."""

    @functools.cached_property
    def cpdag(self) -> Matrix:
        """The equivalence class of `matrix`, under the interventions."""
        found = self.class_of(Estimate(self.matrix))
        assert found is not None  # a DAG extends itself
        return found

    def class_of(self, estimate: Estimate) -> Matrix | None:
        """An estimate's equivalence class under the same interventions, if it has one."""
        if self.target_groups is None:
            return estimate.cpdag
        apart = self.target_groups[:, None] != self.target_groups
        return interventional_class(estimate.matrix, apart)

    @functools.cached_property
    def mag(self) -> Ends:
        """Its edges join the pairs that no set of visible variables d-separates."""
        return projection.mag(self.full, self.n_visible)

    @functools.cached_property
    def pag(self) -> Ends:
        """The equivalence class of `mag`."""
        return projection.pag(self.mag)
