"""The PC algorithm (Spirtes and Glymour, 1991)."""

from bnlab.core.arrays import Matrix
from bnlab.core.options import takes
from bnlab.graph import Graph, from_matrix
from bnlab.graph.directing import direct
from bnlab.learning.constraints.separations import Separations, Testing
from bnlab.learning.constraints.skeleton import colliders, stable_skeleton


@takes(Testing)
def pc(testing: Testing, *, seed: int) -> Graph:
    """An equivalence class, from tests of independence at the level `alpha`."""
    with Separations("pc", testing) as t:
        return as_class(t, stable_skeleton(t, t.allowed))


def as_class(tests: Separations, near: Matrix) -> Graph:
    """Direct what can be directed of a skeleton."""
    pattern = direct(near, colliders(tests, near), tests.required, tests.forbidden)
    return from_matrix(tests.names, tests.in_columns(pattern))
