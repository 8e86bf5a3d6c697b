"""Best order score search (Andrews and others, 2023), with their grow-shrink trees."""

import functools
import math

import numpy as np
import pandas as pd

from bnlab.core.options import Natural, Positive
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.graph.orders import random_order
from bnlab.learning.knowledge import Arcs, Knowledge, Tiers, compile_knowledge
from bnlab.learning.scores.by_name import Score
from bnlab.learning.scores.encoded import Encoded, encode
from bnlab.learning.scores.seam import TIE, Scorer, make_scorer, score_additions, score_family

Parents = frozenset[int]


def boss(
    data: pd.DataFrame | Encoded,
    *,
    seed: int,
    score: Score = "bdeu",
    equivalent_sample_size: Positive = 1.0,
    max_parents: Natural | None = 3,
    required: Arcs = None,
    forbidden: Arcs = None,
    tiers: Tiers = None,
) -> Graph:
    """From a random order, move each variable to its best place until none gains.

    In an order, each variable takes its parents from its predecessors by greedy growing and
    shrinking. The result is the best order's DAG, without the optional last phase of GES.
    """
    data = encode(data)
    scorer = make_scorer(data, score, equivalent_sample_size, max_parents)
    knowledge = compile_knowledge(data, max_parents, required, forbidden, tiers)
    n = len(data.names)
    trees = [_Tree(scorer, knowledge, child) for child in range(n)]
    order = random_order(knowledge.before, np.random.default_rng(seed)).tolist()
    best = -math.inf
    while True:
        for variable in tracked(order.copy(), "boss: one pass", "variables"):
            _move_to_best_place(order, variable, trees, knowledge)
        families = [trees[child].family(set(order[:place])) for place, child in enumerate(order)]
        total = math.fsum(value for value, _ in families)
        if not total > best + TIE:
            break
        best = total
    matrix = np.zeros((n, n), dtype=bool)
    for child, (_, parents) in zip(order, families, strict=True):
        matrix[list(parents), child] = True
    return from_matrix(data.names, matrix)


class _Tree:
    """One child's grow-shrink search, remembering every step for other sets of predecessors."""

    def __init__(self, scorer: Scorer, knowledge: Knowledge, child: int) -> None:
        self._scorer, self._child, self._cap = scorer, child, knowledge.max_parents
        self._allowed = knowledge.allowed[:, child]
        self._required = frozenset(np.flatnonzero(knowledge.required[:, child]).tolist())
        self._branches = functools.cache(self._grow)
        self._shrunk = functools.cache(self._shrink)

    def family(self, predecessors: set[int]) -> tuple[float, Parents]:
        """The score and parents that growing and shrinking find among `predecessors`."""
        parents = self._required
        while True:
            for extra in self._branches(parents):
                if extra in predecessors:
                    parents |= {extra}
                    break
            else:
                return self._shrunk(parents)

    def _score(self, parents: Parents) -> float:
        return score_family(self._scorer, self._child, np.array(sorted(parents), dtype=np.int64))

    def _grow(self, parents: Parents) -> list[int]:
        """The extra parents that gain, best first."""
        if len(parents) >= self._cap:
            return []
        present, free = np.array(sorted(parents), dtype=np.int64), self._allowed.copy()
        free[present] = False
        extras, scorer = np.flatnonzero(free), self._scorer
        score_additions(scorer, self._child, present, np.append(extras, scorer.blank))
        gains = scorer.scores[extras] - scorer.scores[scorer.blank]
        return extras[np.argsort(-gains, kind="stable")[: (gains > TIE).sum()]].tolist()

    def _shrink(self, parents: Parents) -> tuple[float, Parents]:
        score = self._score(parents)
        smaller = [parents - {parent} for parent in sorted(parents - self._required)]
        best = max(smaller, key=self._score, default=parents)
        return self._shrunk(best) if self._score(best) > score + TIE else (score, parents)


def _move_to_best_place(
    order: list[int], variable: int, trees: list[_Tree], knowledge: Knowledge
) -> None:
    now = order.index(variable)
    del order[now]
    first = max(np.flatnonzero(knowledge.before[order, variable]) + 1, default=0)
    last = min(np.flatnonzero(knowledge.before[variable, order]), default=len(order))
    # Moving on by one place changes the predecessors of just two variables.
    ahead, passed = set(order[:first]), 0.0
    totals = {first: trees[variable].family(ahead)[0]}
    for place in range(first, last):
        other = order[place]
        passed += trees[other].family(ahead)[0]
        ahead.add(variable)
        passed -= trees[other].family(ahead)[0]
        ahead ^= {variable, other}
        totals[place + 1] = passed + trees[variable].family(ahead)[0]
    best = max(totals, key=totals.__getitem__)
    order.insert(best if totals[best] > totals[now] + TIE else now, variable)
