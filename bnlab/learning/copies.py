"""Columns that repeat another. A learner does without them, and they are attached afterwards.

Given its copy, a variable is independent of everything, so tests would delete all its edges. A
search would share them out between the two.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bnlab.core.arrays import HEAD, TAIL, Floats, Matrix
from bnlab.core.frames import to_floats
from bnlab.core.series import lags_of
from bnlab.graph import Graph, from_ends, to_ends, with_notes
from bnlab.learning.knowledge import known_matrices, tier_ranks
from bnlab.learning.scores.cases import Cases

_FEWEST_CASES = 20  # of fewer, closely related columns often agree
_SAMPLE = 2_000  # cases, which quickly tell most columns apart
_ROUNDED = 0.99999  # the least correlation of a column with its rounded copy
_BY_CHANCE = 0.01  # the share of tables of independent columns in which two may pass for copies


def find_copies(cases: Cases, *, ranked: bool) -> Matrix:
    """`[a, b]`: whether two columns agree but for the names of their states, units or rounding.

    They are compared where both were recorded. If only their ranks are to be used, one may be any
    rising or falling function of the other. That is not so of time series, of which many only rise;
    and a series is no copy of a past, however smooth it is.
    """
    n, columns = len(cases.names), to_floats(cases.frame)
    found = np.zeros((n, n), dtype=bool)
    if cases.n_cases < _FEWEST_CASES:
        return found
    lags = lags_of(cases.names)
    ranked = ranked and not lags.any()
    is_ordered = np.array([kind != "nominal" for _, kind in columns])
    is_discrete = np.array([kind != "continuous" for _, kind in columns])
    sample = np.array([values[:: math.ceil(cases.n_cases / _SAMPLE)] for values, _ in columns])
    alike = _change_together(sample, is_discrete) & (lags == lags[:, None])
    for a, b in np.argwhere(np.triu(alike, 1)).tolist():
        pair = pd.DataFrame({"a": columns[a][0], "b": columns[b][0]}).dropna()
        is_rescaled = bool(is_ordered[[a, b]].all()) and _is_rescaling(pair, ranked)
        if is_rescaled or (is_discrete[[a, b]].any() and _is_recoding(pair)):
            found[a, b] = found[b, a] = _is_beyond_chance(pair["a"], n, in_order=is_rescaled)
    return found


def choose_originals(
    copies: Matrix, order: Sequence[int], cases: Cases, known: Mapping[str, Any]
) -> dict[int, int]:
    """For each column to set aside, the one that stands for it.

    That is one which the knowledge allows to come first, then the one that tells most, and then the
    first in `order`. A column with an intervention, or a required arc to some third one, stays.
    """
    required, forbidden, _ = known_matrices(cases.names, known)
    stays = ((required | required.T) & ~copies).any(axis=1)
    if cases.targets:
        stays |= cases.targets.interventions.any(axis=0)
    tiers = np.nan_to_num(tier_ranks(cases.names, known.get("tiers")), nan=np.inf)
    comes_later = ((required.T | forbidden) & copies).any(axis=1)
    columns = to_floats(cases.frame)

    def rank(place: int) -> tuple[Any, ...]:
        values, kind = columns[place]
        losses = np.isnan(values).sum(), kind == "nominal", -len(np.unique(values))
        return not stays[place], tiers[place], comes_later[place], *losses, order.index(place)

    kept: list[int] = []
    originals: dict[int, int] = {}
    for place in sorted(np.flatnonzero(copies.any(axis=0)).tolist(), key=rank):
        if (same := [one for one in kept if copies[one, place]]) and not stays[place]:
            originals[place] = same[0]
        else:
            kept.append(place)
    return originals


def known_among(known: Mapping[str, Any], names: Sequence[Hashable]) -> dict[str, Any]:
    """What some prior knowledge says of the columns that are kept."""
    kept = set(names)
    return {
        "required": [arc for arc in known.get("required") or () if kept.issuperset(arc)],
        "forbidden": [arc for arc in known.get("forbidden") or () if kept.issuperset(arc)],
        "tiers": [[name for name in tier if name in kept] for tier in known.get("tiers") or ()],
    }


def attach(
    graph: Graph,
    originals: dict[int, int],
    cases: Cases,
    known: Mapping[str, Any],
    open_mark: int,
) -> Graph:
    """The graph on all the columns, with each copy a child of its original if that is allowed.

    In an equivalence class that edge has `open_mark` at both ends, unless an arrowhead at the
    original, or the knowledge, directs it. In a DAG that mark is a head.
    """
    names, kept = cases.names, [i for i in range(len(cases.names)) if i not in originals]
    required, forbidden, earlier = known_matrices(names, known)
    is_barred = forbidden | earlier.T | (known.get("max_parents") == 0)
    ends = np.zeros((len(names),) * 2, dtype=np.int8)
    ends[np.ix_(kept, kept)] = to_ends(graph)
    for copy, original in originals.items():
        if is_barred[original, copy] or required[:, copy].any():
            continue
        if open_mark == HEAD or (ends[:, original] == HEAD).any():
            marks = TAIL, HEAD
        elif is_barred[copy, original]:
            marks = open_mark, HEAD
        else:
            marks = open_mark, open_mark
        ends[copy, original], ends[original, copy] = marks
    ends[required], ends[required.T] = HEAD, TAIL
    notes = [
        f"{names[copy]} repeats {names[original]}, which has the edges of both."
        for copy, original in originals.items()
    ]
    return with_notes(from_ends(names, ends), [*graph.notes, *notes])


@np.errstate(invalid="ignore")
def _change_together(values: Floats, is_discrete: Matrix) -> Matrix:
    """The pairs that nearly always change in the same rows and, if continuous, the same way."""
    steps = np.diff(values, axis=1)
    signs = (steps > 0).astype(np.float32) - (steps < 0)
    changes = np.abs(signs)
    both, alone = changes @ changes.T, changes @ (steps == 0).T.astype(np.float32)
    is_monotone = np.abs(signs @ signs.T) == both
    return (alone + alone.T < both / 10) & (is_monotone | is_discrete | is_discrete[:, None])


def _is_recoding(pair: pd.DataFrame) -> bool:
    return np.array_equal(pd.factorize(pair["a"])[0], pd.factorize(pair["b"])[0])


def _is_rescaling(pair: pd.DataFrame, ranked: bool) -> bool:
    r = pair.corr("spearman" if ranked else "pearson").iat[0, 1]
    rising = pair.sort_values(["a", "b"], ascending=[True, bool(r > 0)])["b"] * np.sign(r)
    return bool(abs(r) > _ROUNDED and rising.is_monotonic_increasing)


def _is_beyond_chance(column: pd.Series, n_columns: int, *, in_order: bool) -> bool:
    """Two columns with a few rare values can have them in the same rows by luck.

    Unless the values agree `in_order`, those of one count can change places. So an identifier,
    which recodes every column that has no ties, is a copy of none.
    """
    counts = column.value_counts()
    log_arrangements = gammaln(len(column) + 1) - gammaln(counts + 1).sum()
    if not in_order:
        log_arrangements -= gammaln(counts.value_counts() + 1).sum()
    least = math.log(math.comb(n_columns, 2) / _BY_CHANCE)
    return len(column) >= _FEWEST_CASES and bool(log_arrangements > least)
