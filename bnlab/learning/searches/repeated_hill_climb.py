"""Repeated hill climbing: the best of several climbs from random graphs."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from bnlab.core import limits
from bnlab.core.options import Count, takes
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.seam import TIE, stride
from bnlab.learning.searches.dag import make_dag
from bnlab.learning.searches.hill_climb import Start, climb, start_arcs
from bnlab.learning.searches.moves import make_moves
from bnlab.learning.searches.problem import Problem

_SLOTS_PER_CHILD = 20  # more would outgrow the processor's cache, and save little


@takes(Problem)
def repeated_hill_climb(
    problem: Problem,
    *,
    seed: int,
    start: Start = "empty",
    reversal: bool = True,
    restarts: Annotated[Count, Field(le=limits.RESTARTS)] = 10,
) -> Graph:
    """The first best of `restarts` climbs; the plain climb from `start` is not one of them.

    As in WEKA, each begins at `start` plus A attempts to add a uniformly random arc, with A
    uniform on 0 to n^2 - 1 and illegal attempts skipped.
    """
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    n = len(data.names)
    dag = make_dag(knowledge)
    moves, fixed = make_moves(knowledge, _SLOTS_PER_CHILD), start_arcs(data, start, knowledge)
    rng = np.random.default_rng(seed)
    best_score, steps = -np.inf, stride(data)
    for _ in tracked(range(restarts), "repeated_hill_climb", "climbs"):
        attempts = rng.integers(n * n, size=rng.integers(n * n))
        climb(scorer, dag, moves, np.concatenate([fixed, attempts]), reversal, steps)
        reached = math.fsum(moves.score.tolist())
        if reached > best_score + TIE:
            best_score, best = reached, from_matrix(data.names, dag.arcs.T)
    return best
