"""A learned graph as the metrics see it, aligned with its truth."""

import functools
from collections.abc import Hashable, Sequence
from typing import Self

from bnlab.core.arrays import Floats, Matrix
from bnlab.core.marks import Ends
from bnlab.graph import Graph, marks_of, to_matrix
from bnlab.graph.equivalence import cpdag


class Estimate:
    """`matrix` is the paper's view. `marks` has all the edge marks, if any edge is marked.

    `scores[a, b]` is higher where the learner finds a -> b likelier, if it says.
    """

    def __init__(
        self, matrix: Matrix, marks: Ends | None = None, scores: Floats | None = None
    ) -> None:
        self.matrix, self.marks, self.scores = matrix, marks, scores

    @classmethod
    def of(cls, graph: Graph, nodes: Sequence[Hashable], scores: Floats | None = None) -> Self:
        """A graph, in the order of `nodes`, which any scores already have."""
        return cls(to_matrix(graph, nodes), marks_of(graph, nodes), scores)

    @property
    def is_class(self) -> bool:
        """Whether it shows itself to stand for many graphs, by undirected or marked edges."""
        return self.marks is not None or bool((self.matrix & self.matrix.T).any())

    @functools.cached_property
    def cpdag(self) -> Matrix | None:
        """The equivalence class of `matrix`, if it has one."""
        return cpdag(self.matrix)
