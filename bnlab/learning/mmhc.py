"""Max-min hill climbing (Tsamardinos, Brown and Aliferis, 2006): tests, and then a score."""

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.core.options import takes
from bnlab.graph import Graph, from_matrix
from bnlab.learning.constraints.separations import Separations, Testing
from bnlab.learning.scores.seam import stride
from bnlab.learning.searches.hill_climb import climb
from bnlab.learning.searches.moves import make_dag, make_moves
from bnlab.learning.searches.problem import Problem


@takes(Problem, Testing)
def mmhc(problem: Problem, testing: Testing, *, seed: int) -> Graph:
    """A DAG, by one climb among the edges that the tests leave."""
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    with Separations("mmhc", testing) as t:
        knowledge = knowledge._replace(allowed=knowledge.allowed & t.in_columns(max_min(t)))
    dag, start = make_dag(knowledge), np.flatnonzero(knowledge.required)
    climb(scorer, dag, make_moves(knowledge), start, True, stride(data))
    return from_matrix(data.names, dag.arcs.T)


def max_min(tests: Separations) -> Matrix:
    """The skeleton of MMPC, for all variables at once.

    Each takes in the candidate whose weakest dependence on it is the strongest, and tests all the
    others given subsets of those that it has taken in. A pair separated at either end is gone.
    """
    taken, allowed = np.zeros_like(tests.required), tests.allowed
    while len(roots := np.flatnonzero((left := tests.joined() & allowed & ~taken).any(axis=1))):
        taken[roots, np.where(left, tests.log_p, np.inf)[roots].argmin(axis=1)] = True
        targets = (tests.joined() & allowed)[roots]
        pools = taken[roots] & targets
        for size in range(1, min(int(pools.sum(axis=1).max()), tests.most_given) + 1):
            tests.search(targets, pools, size, roots=roots)
    return tests.joined() & allowed
