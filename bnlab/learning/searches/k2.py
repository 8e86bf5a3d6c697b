"""K2 (Cooper and Herskovits, 1992): greedy parents for each variable, from its predecessors."""

from collections.abc import Hashable, Set
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.compiling import kernel
from bnlab.core.names import require_same_names, require_unique
from bnlab.core.options import takes
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.graph.paths import random_order
from bnlab.learning.scores.seam import TIE, Scorer, score_extras, stride
from bnlab.learning.searches.problem import Problem


def _check_order(order: Any) -> list[Hashable] | None:
    if order is None:
        return None
    if isinstance(order, Set) or not pd.api.types.is_list_like(order):
        raise ValueError(
            f"must be a list of all the columns, not {order!r} "
            "(in a study file it takes two pairs of brackets)"
        )
    names = list(order)
    require_unique(names, "column")
    return names


@takes(Problem)
def k2(
    problem: Problem,
    *,
    seed: int,
    order: Annotated[Any, PlainValidator(_check_order)] = None,
) -> Graph:
    """Give each variable its best predecessor in `order` (default: random) while the score rises.

    A random order respects the knowledge. Of predecessors that tie, the earliest in the order wins.
    """
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    if order is None:
        places = random_order(knowledge.before, np.random.default_rng(seed))
    else:
        require_same_names(data.names, order, ("the data", "the order"))
        places = np.array([data.names.index(name) for name in order], dtype=np.int64)
        if (against := np.tril(knowledge.required[np.ix_(places, places)])).any():
            a, b = places[np.argwhere(against)[0]]
            arc = f"{data.names[a]!r} -> {data.names[b]!r}"
            raise ValueError(f"the required arc {arc} goes against the order")
    arcs = knowledge.required.copy()
    parents, extras = np.empty((2, len(places)), dtype=np.int64)
    cap, steps = knowledge.max_parents, stride(data)
    for first in tracked(range(0, len(places), steps), "k2", "steps"):
        _search(
            scorer, places[: first + steps], first, cap, knowledge.allowed, arcs, parents, extras
        )
    return from_matrix(data.names, arcs)


@kernel
def _search(
    s: Scorer,
    order: Ints,
    first: int,
    max_parents: int,
    allowed: Matrix,
    arcs: Matrix,
    parents: Ints,
    extras: Ints,
) -> None:
    """Give parents to the variables in `order`, from the place `first` on."""
    for place in range(first, len(order)):
        child = order[place]
        n_required = 0
        for other in order[:place]:
            parents[n_required] = other
            n_required += arcs[other, child]
        for n_parents in range(n_required, min(max_parents, place)):
            n_extras = 0
            for other in order[:place]:
                extras[n_extras] = other
                n_extras += allowed[other, child] and not arcs[other, child]
            extras[n_extras] = s.blank
            score_extras(s, child, parents[:n_parents], extras[: n_extras + 1])
            best = -np.inf
            for other in extras[:n_extras]:
                best = max(best, s.scores[other])
            if best - s.scores[s.blank] <= TIE:
                break
            for other in extras[:n_extras]:
                if s.scores[other] >= best - TIE:
                    parents[n_parents], arcs[other, child] = other, True
                    break
