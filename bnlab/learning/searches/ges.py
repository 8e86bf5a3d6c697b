"""Greedy equivalence search (Chickering, 2002): pgmpy's, on our scores."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.options import Natural, Positive
from bnlab.core.progress import Progress
from bnlab.graph import Graph
from bnlab.learning.scores.by_name import Score
from bnlab.learning.scores.encoded import Data, encode
from bnlab.learning.scores.seam import make_scorer, score_family

_BARRED = -1e300  # pgmpy subtracts scores, which two infinities would not survive


class _GoingRoundError(Exception):
    """The search is back at a class that it has left, which is the argument."""


def ges(
    cases: Data,
    *,
    seed: int,
    score: Score | None = None,
    equivalent_sample_size: Positive = 1.0,
    penalty: Positive = 1.0,
    max_parents: Natural | None = 3,
) -> Graph:
    """An equivalence class, by adding, then deleting, then turning edges while the score rises."""
    from pgmpy.causal_discovery import GES
    from pgmpy.structure_score import BaseStructureScore

    data = encode(cases, score)
    names, scorer = data.names, make_scorer(data, equivalent_sample_size, penalty, max_parents)

    progress = Progress("ges", "parent sets")

    @functools.cache
    def local_score(child: int, parents: tuple[int, ...]) -> float:
        progress.advance()
        if max_parents is not None and len(parents) > max_parents:
            return _BARRED
        return max(score_family(scorer, child, np.array(parents, dtype=np.int64)), _BARRED)

    class OurScore(BaseStructureScore):
        def __init__(self) -> None:
            self.local_score = local_score

    visited: dict[frozenset[Any], Any] = {}

    class Search(GES):
        def turn(self, u: int, v: int, clique: Any, model: Any) -> Any:
            # Where equivalent graphs score differently, turning edges could go on for ever.
            if visited.setdefault(frozenset(model.edges()), model) is not model:
                raise _GoingRoundError(model)
            return super().turn(u, v, clique, model)

    # Columns named by position keep pgmpy's sets in one order. It sees the data by score alone.
    try:
        with progress:
            found = Search(OurScore()).fit(pd.DataFrame(np.zeros((2, len(names))))).causal_graph_
    except _GoingRoundError as stop:
        (found,) = stop.args
    return Graph(names, [(names[a], names[b]) for a, b in found.edges()])
