"""Best order score search (Andrews and others, 2023), with their grow-shrink trees."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from bnlab.core import limits
from bnlab.core.options import Natural, Positive
from bnlab.graph import Graph, from_matrix
from bnlab.graph.orders import random_order
from bnlab.learning.knowledge import Arcs, Tiers, compile_knowledge
from bnlab.learning.scores.by_name import Score
from bnlab.learning.scores.encoded import Data, encode
from bnlab.learning.scores.seam import TIE, make_scorer
from bnlab.learning.searches.neighbours import make_neighbours
from bnlab.learning.searches.placing import improve, make_ordering

TUNE = {"prune": 1000, "first": 0, "all": 1, "slots": 100, "swaps": 1.0}


def boss(
    cases: Data,
    *,
    seed: int,
    score: Score | None = None,
    equivalent_sample_size: Positive = 1.0,
    penalty: Positive = 1.0,
    max_parents: Natural | None = 3,
    restarts: Annotated[Natural, Field(le=limits.RESTARTS)] = 0,
    required: Arcs = None,
    forbidden: Arcs = None,
    tiers: Tiers = None,
) -> Graph:
    """From a random order, move each variable to its best place until none gains."""
    data = encode(cases, score)
    scorer = make_scorer(data, equivalent_sample_size, penalty, max_parents)
    knowledge = compile_knowledge(data, max_parents, required, forbidden, tiers)
    rng = np.random.default_rng(seed)
    near = make_neighbours(knowledge, TUNE["slots"])
    order = random_order(knowledge.before, rng)
    tune = np.array([float(TUNE["prune"])])
    n = len(order)
    if TUNE["first"]:
        o = make_ordering(knowledge, order, tune)
        o.ranks[:] = 2 * n
        improve(scorer, near, o, order, False)
        base = o.scores[0].copy()
        left = order.copy()
        new = []
        for place in range(n):
            x = left[np.argmax((o.scores[0] - base)[left])]
            left = left[left != x]
            new.append(x)
            o.ranks[x] = 2 * place
            improve(scorer, near, o, left[o.marks[0, left, x] > 0], False)
        order = np.array(new)
    o = make_ordering(knowledge, order, tune)
    improve(scorer, near, o, order, False)

    def search(all):
        best = -math.inf
        while True:
            if all:
                o.is_unsure[:] = True
            improve(scorer, near, o, o.order.copy(), True)
            total = math.fsum(o.scores[0])
            if not total > best + TIE:
                return total
            best = total

    best = search(TUNE["all"])
    kept = o.order.copy(), o.marks[0].copy(), o.scores[0].copy()
    for _ in range(restarts):
        o.order[:], o.marks[0], o.scores[0] = kept
        for _ in range(max(1, round(TUNE["swaps"] * math.log(n)))):
            a, b = rng.integers(n, size=2)
            o.order[[a, b]] = o.order[[b, a]]
        o.ranks[:] = 2 * np.argsort(o.order)
        improve(scorer, near, o, o.order.copy(), False)
        ch = o.scores[0] != kept[2]
        o.is_unsure[:] = ch | ((o.marks[0][ch] | kept[1][ch]) >= 2).any(axis=0)
        total = search(TUNE["all"] > 1)
        if total > best + TIE:
            best = total
            kept = o.order.copy(), o.marks[0].copy(), o.scores[0].copy()
    return from_matrix(data.names, kept[1].T == 2)
