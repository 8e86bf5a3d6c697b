"""Greedy equivalence search (Chickering, 2002).

Deleting and turning edges before inserting any is the order of XGES (Nazaret and Blei, 2024).
"""

import numpy as np

from bnlab.core.options import takes
from bnlab.core.progress import Progress
from bnlab.core.targets import group_targets
from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.seam import stride
from bnlab.learning.searches.ges.greedy import advance, make_offers
from bnlab.learning.searches.ges.members import CHILD, make_member, mark_forced
from bnlab.learning.searches.ges.operators import make_clique
from bnlab.learning.searches.neighbours import make_neighbours
from bnlab.learning.searches.problem import Problem

_SLOTS_PER_CHILD = 500
_ROWS_PER_STEP = 4  # roughly


@takes(Problem)
def ges(problem: Problem, *, seed: int) -> Graph:
    """An equivalence class, by deleting, turning and inserting edges while the score rises.

    It makes no random choice, so `seed` has no effect.
    """
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    n, steps = len(data.names), max(1, stride(data) // _ROWS_PER_STEP)
    near, member = make_neighbours(knowledge, _SLOTS_PER_CHILD), make_member(knowledge)
    clique, offers = make_clique(n), make_offers(n)
    with Progress("ges", "steps") as progress:
        while not advance(scorer, near, member, clique, offers, steps):
            progress.advance(steps)
    is_forced = np.zeros((n, n), dtype=bool)
    # With interventions the class is the one in which the edges that they direct cannot turn.
    if targets := problem.cases.targets:
        groups = group_targets(targets.interventions)
        member.unpinned[(groups[:, None] != groups) & member.arcs.T] = False
    if problem.required or problem.forbidden or problem.tiers or targets:
        mark_forced(member, is_forced)
    return from_matrix(data.names, (member.marks >= CHILD) & ~is_forced.T)
