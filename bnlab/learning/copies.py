"""Columns that repeat another. A learner does without them, and they are attached afterwards.

Given its copy, a variable is independent of everything, so tests would delete all its edges. A
search would share them out between the two.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bnlab.core.frames import Column
from bnlab.core.marks import CIRCLE, HEAD, TAIL
from bnlab.graph import Graph, from_ends, to_ends, with_notes
from bnlab.learning.knowledge import OPTIONS, as_matrices, tier_ranks
from bnlab.learning.scores.cases import Cases

_FEWEST_CASES = 20  # of fewer, closely related columns often agree
_HEAD = 256  # cases, which quickly tell most columns apart
_BY_CHANCE = 0.01  # the share of tables of independent columns in which two may pass for copies


def find_copies(cases: Cases, *, ranked: bool) -> list[list[int]]:
    """Groups of columns that are the same but for the names of their states, or their units.

    If only their ranks are to be used, one may be any rising or falling function of another.
    """
    if cases.n_cases < _FEWEST_CASES:
        return []
    columns, alike = cases.levels(), defaultdict(list)
    for place, column in enumerate(columns):
        alike[_steps(column)].append(place)
    groups = []
    for left in alike.values():
        while len(left) > 1:
            first = columns[left[0]]
            same = [place for place in left if _is_copy(first, columns[place], ranked)] or left[:1]
            if len(same) > 1 and _is_beyond_chance(first, len(columns)):
                groups.append(same)
            left = [place for place in left if place not in same]
    return groups


def choose_originals(
    groups: list[list[int]], order: Sequence[int], cases: Cases, known: Mapping[str, Any]
) -> dict[int, int]:
    """For each copy, the column that stands for it: the first by tier, and then in `order`.

    A column that has a required arc, or was the target of an intervention, is never set aside.
    """
    required = as_matrices(cases.names, *map(known.get, OPTIONS))[0]
    stays = required.any(axis=0) | required.any(axis=1)
    if cases.targets:
        stays |= cases.targets.interventions.any(axis=0)
    tiers = np.nan_to_num(tier_ranks(cases.names, known.get("tiers")), nan=np.inf)
    originals: dict[int, int] = {}
    for group in groups:
        first = min(group, key=lambda place: (not stays[place], tiers[place], order.index(place)))
        originals |= {place: first for place in group if place != first and not stays[place]}
    return originals


def known_among(known: Mapping[str, Any], names: Sequence[Hashable]) -> dict[str, Any]:
    """What some prior knowledge says of the columns that are kept."""
    kept = set(names)
    return {
        "forbidden": [arc for arc in known.get("forbidden") or () if kept.issuperset(arc)],
        "tiers": [[name for name in tier if name in kept] for tier in known.get("tiers") or ()],
    }


def attach(
    graph: Graph,
    originals: dict[int, int],
    cases: Cases,
    known: Mapping[str, Any],
    open_mark: int | None,
) -> Graph:
    """The graph on all the columns, with each copy a child of its original if that is allowed.

    In an equivalence class that edge has `open_mark` at both ends, unless an arrowhead at the
    original, or the knowledge, directs it.
    """
    names, kept = cases.names, [i for i in range(len(cases.names)) if i not in originals]
    _, forbidden, earlier = as_matrices(names, *map(known.get, OPTIONS))
    is_barred = forbidden | earlier.T | (known.get("max_parents") == 0)
    ends = np.zeros((len(names),) * 2, dtype=np.int8)
    ends[np.ix_(kept, kept)] = to_ends(graph)
    for copy, original in originals.items():
        if is_barred[original, copy]:
            continue
        if open_mark is None or (ends[:, original] == HEAD).any():
            marks = TAIL, HEAD
        elif is_barred[copy, original]:
            marks = open_mark, HEAD
        else:
            marks = open_mark, open_mark
        ends[copy, original], ends[original, copy] = marks
    notes = [
        f"{names[copy]} repeats {names[original]}, which has the edges of both."
        for copy, original in originals.items()
    ]
    return with_notes(from_ends(names, ends), notes)


# The learners that set copies aside, each with the mark of an end that it leaves undecided.
OPEN_MARKS = {"boss": None, "mmhc": None, "pc": TAIL, "three_phase": TAIL, "fci": CIRCLE}


def _steps(column: Column) -> bytes:
    """Where the first values change, or turn from rising to falling."""
    steps = np.diff(column.values[:_HEAD])
    return (steps == 0 if column.n_states else steps[1:] * steps[:-1] > 0).tobytes()


def _is_copy(first: Column, second: Column, ranked: bool) -> bool:
    if first.n_states or second.n_states:
        return np.array_equal(pd.factorize(first.values)[0], pd.factorize(second.values)[0])
    pair = pd.DataFrame({"first": first.values, "second": second.values})
    if not pair["first"].isna().equals(pair["second"].isna()):
        return False
    if ranked:
        ranks = pair["first"].rank()
        return any(ranks.equals(pair["second"].rank(ascending=way)) for way in (True, False))
    return bool(abs(pair.corr().iat[0, 1]) > 1 - 1e-10)


def _is_beyond_chance(column: Column, n_columns: int) -> bool:
    """Two columns with a few rare values can have them in the same rows by luck."""
    values = column.values
    is_recorded = values > 0 if column.n_states else ~np.isnan(values)
    counts = np.unique(values[is_recorded], return_counts=True)[1]
    log_arrangements = gammaln(counts.sum() + 1) - gammaln(counts + 1).sum()
    return bool(log_arrangements > math.log(math.comb(n_columns, 2) / _BY_CHANCE))
