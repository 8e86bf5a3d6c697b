"""The DAG of highest score, by dynamic programming (Silander and Myllymaki, 2006).

Sets of variables are the bits of an int.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import allow_interrupt, inlined, kernel, popcount
from bnlab.core.options import takes
from bnlab.core.progress import tracked
from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.seam import TIE, Scorer, check_score, score_extras, score_family
from bnlab.learning.searches.problem import Cap, Problem

Bytes = NDArray[np.uint8]
_SETS_AT_A_TIME = 2**18


@takes(Problem)
def exact(problem: Problem, *, seed: int, max_parents: Cap = "auto") -> Graph:
    """One of the DAGs of highest score. Time and memory double with each variable.

    By default parents have no cap on up to 20 variables, and on more the highest that is allowed.
    """
    n = len(problem.cases.names)
    check_exact(n_variables=n, max_parents=max_parents)
    if max_parents == "auto":
        max_parents = limits.most_parents(n, limits.EXACT_FAMILIES)
    problem = replace(problem, max_parents=max_parents)
    data, scorer, knowledge = problem.data, problem.scorer(), problem.knowledge
    bit = 1 << np.arange(n, dtype=np.int64)
    table, marks = np.empty(1 << n), np.empty(1 << n, dtype=np.uint8)
    sets, scores = [], []
    for child in tracked(range(n), "exact: scoring", "variables"):
        must, may = (
            int(bit[arcs[:, child]].sum()) for arcs in (knowledge.required, knowledge.allowed)
        )
        marks[:] = 0
        table[must] = score_family(scorer, child, np.flatnonzero(knowledge.required[:, child]))
        scratch = np.empty((2, n), dtype=np.int64)
        _useful_families(scorer, child, must, may, knowledge.max_parents, table, marks, scratch)
        useful = np.flatnonzero(marks)
        sets.append(useful[np.argsort(-table[useful], kind="stable")])
        scores.append(table[sets[-1]])
    starts = np.cumsum([0, *map(len, sets)])
    listed = np.concatenate(sets), np.concatenate(scores), starts
    table[0] = 0.0
    for first in tracked(range(1, 1 << n, _SETS_AT_A_TIME), "exact: ordering", "blocks"):
        _best_sinks(*listed, first, table[: first + _SETS_AT_A_TIME], marks)
    matrix, left = np.zeros((n, n), dtype=bool), (1 << n) - 1
    while left:
        sink = int(marks[left])
        left ^= 1 << sink
        matrix[:, sink] = sets[sink][np.argmax((sets[sink] & ~left) == 0)] & bit
    return from_matrix(data.names, matrix)


def check_exact(max_parents: Cap, n_variables: int = 1, **options: Any) -> None:
    """Refuse a problem that is too large to solve."""
    if options:
        check_score(**options)
    limits.require_within(n_variables, limits.EXACT_VARIABLES, "variables for the exact search")
    if max_parents != "auto":
        limits.require_few_families(
            n_variables, max_parents, limits.EXACT_FAMILIES, "the exact search"
        )


@kernel
def _useful_families(
    s: Scorer,
    child: int,
    must: int,
    may: int,
    cap: int,
    table: Floats,
    useful: Bytes,
    scratch: Ints,
) -> None:
    """Mark the parent sets that beat all their subsets. `table` ends with their scores.

    It starts with the score of `must`.
    """
    n, free = scratch.shape[1], may & ~must
    parents, extras = scratch[0], scratch[1]
    chosen = 0
    while True:  # through the subsets of `free` in rising order, so each follows its own subsets
        family = must | chosen
        if popcount(np.uint64(family)) <= cap:
            n_parents, below, top = _members(family, parents), -np.inf, -1
            for parent in parents[:n_parents]:
                if (chosen >> parent) & 1:
                    below, top = max(below, table[family ^ (1 << parent)]), parent
            useful[family] = table[family] > below + TIE
            table[family] = max(table[family], below)
            if n_parents < cap and top < n - 1:
                # A set is scored once: as the set without its highest member, plus that member.
                up_to_top = (1 << (top + 1)) - 1
                n_extras = _members(free & ~up_to_top, extras)
                score_extras(s, child, parents[:n_parents], extras[:n_extras])
                for extra in extras[:n_extras]:
                    table[family | (1 << extra)] = s.scores[extra]
        chosen = (chosen - free) & free  # adds one, carrying past the bits that are not free
        if chosen == 0:
            return


@inlined
def _members(bits: int, members: Ints) -> int:
    count = 0
    for variable in range(len(members)):
        if (bits >> variable) & 1:
            members[count] = variable
            count += 1
    return count


@kernel
def _best_sinks(
    sets: Ints, scores: Floats, starts: Ints, first: int, best: Floats, sinks: Bytes
) -> None:
    """For each set from `first` on, the score of its best DAG and a variable that is last in it."""
    for variables in range(first, len(best)):
        allow_interrupt()
        top = -np.inf
        for sink in range(len(starts) - 1):
            if (variables >> sink) & 1:
                others = variables ^ (1 << sink)
                for i in range(starts[sink], starts[sink + 1]):  # best first
                    if best[others] + scores[i] <= top:
                        break
                    if (sets[i] & ~others) == 0:
                        top, sinks[variables] = best[others] + scores[i], sink
                        break
        best[variables] = top
