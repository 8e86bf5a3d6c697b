"""The likely edges: how strong each is, whether it is firm, and what its direction rests on."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.advice.graphs import Graphs, compelled_shares
from bnlab.advice.question import Question
from bnlab.advice.regression import Ridge, regressors
from bnlab.advice.rows import Rows
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.progress import tracked
from bnlab.graph.equivalence import extend
from bnlab.graph.paths import add_arcs

FIRM = 0.9  # the share of the graphs that have a firm edge, and that agree on a sign
WEAKEST = 0.2  # the strength of a firm edge. Measurement error or a misfit can make a weaker one.
DECIDED = 0.8  # the share of the graphs with an edge whose class must direct it one way
_MOSTLY = 0.5  # the share of what an edge explains that a trend must, for it to have a sign
_AMPLE = 30  # rows times squared strength, past which no subsample would miss an edge for its size

# Why an edge is not firm. The first that applies is given.
ASSUMED = "only required"
WEAK = "weak"
ROWS = "the rows are not independent"
FEW = "too few rows"
RIVAL = "other edges can stand in for it"


class Measured(NamedTuple):
    """One edge on all the rows, with some other variables held fixed."""

    share: float  # what the parent explains of what the others leave, less what chance would
    trend: float  # the partial correlation of ranks, or 0 if an end has no order


def likely_edges(
    rows: Rows, found: Graphs, free: Graphs, members: Matrix
) -> tuple[pd.DataFrame, Matrix]:
    """The edges that most graphs have, firm ones first, and a DAG with each from its `parent`.

    `free` was learned without what the user knows, and `members` are DAGs of the classes `found`.
    """
    q, names, edges = rows.q, rows.q.recorded.names, found.edges
    is_directed = (compelled_shares(found.classes(q.apart | q.told)) >= DECIDED) | q.told
    pattern, arcs = (edges > 0.5) & ~is_directed.T, members.mean(axis=0)
    # On real tables the shape is wrong too often to decide a direction, so it only suggests one.
    leans = compelled_shares(found.classes(q.apart | q.told | found.by_shape)) >= DECIDED
    dag, bases = one_dag(pattern & ~leans.T, arcs, q.knowledge.allowed), _bases(q, free)
    is_assumed = (q.knowledge.required | q.knowledge.required.T) & (free.edges < FIRM)
    lines, table = _lines(rows), []
    for a, b in tracked(np.argwhere(dag).tolist(), "measuring", "edges"):
        others = _held_fixed(pattern, a, b)
        # An undecided edge is taken both ways, or the order of the columns would matter.
        ways = [(a, b)] if is_directed[a, b] else [(a, b), (b, a)]
        edge = max(_measured(rows, way, others) for way in ways)
        strength = math.sqrt(np.clip(edge.share, 0, 1))
        is_strong = strength >= WEAKEST
        doubts = {
            ASSUMED: is_assumed[a, b],
            WEAK: not is_strong,
            ROWS: is_strong and any(_rows_may_explain(rows, way, others, edge) for way in ways),
            FEW: edges[a, b] < FIRM and q.n_sampled * edge.share < _AMPLE,
            RIVAL: edges[a, b] < FIRM,
        }
        doubt = next((reason for reason, applies in doubts.items() if applies), "")
        has_sign = edge.share > 0 and edge.trend**2 >= _MOSTLY * edge.share
        sign = int(np.sign(edge.trend)) if has_sign else 0
        if sign and _agreement(lines, members, a, b, sign) < FIRM:
            sign = 0
        if is_directed[a, b]:
            basis = next((one for one, cells in bases.items() if cells[a, b]), "knowledge")
            direction = True, "knowledge" if basis == "knowledge" else "data"
        else:
            basis, direction = "shape" if leans[a, b] else "", (False, "")
        chances = edges[a, b], arcs[a, b]
        table.append((a, b, *chances, *direction, not doubt, sign, strength, basis, doubt))
    frame = pd.DataFrame(table, columns=list(_COLUMNS)).astype(_COLUMNS)
    for end in ("parent", "child"):
        frame[end] = pd.Series([names[i] for i in frame[end]], dtype=None if table else object)
    order = ["firm", "probability", "strength"]
    return frame.sort_values(order, ascending=False, kind="stable", ignore_index=True), dag


_COLUMNS = {
    "parent": int,
    "child": int,
    "probability": float,
    "direction_probability": float,
    "directed": bool,
    "directed_by": str,
    "firm": bool,
    "sign": int,
    "strength": float,
    "rests_on": str,
    "doubt": str,
}


def _bases(q: Question, free: Graphs) -> dict[str, Matrix]:
    """The arcs that the data direct, as each kind of evidence is added to those before it."""
    in_time = np.outer(q.lags > 0, q.lags == 0)
    bases, is_found = {"time": in_time}, free.edges > (0.5 if q.known else 0)
    for basis, is_fixed in {"colliders": in_time, "interventions": in_time | q.apart}.items():
        bases[basis] = is_found & (compelled_shares(free.classes(is_fixed)) >= DECIDED)
    return bases


def one_dag(pattern: Matrix, arcs: Floats, allowed: Matrix) -> Matrix:
    """A DAG for a network file, which cannot leave a direction open.

    It is an extension of `pattern` if there is one. Otherwise the arcs and then the other edges go
    in surest first, their likelier way or else the other, for as long as there is no cycle.
    """
    if (dag := extend(pattern)) is not None:
        return dag
    ways = np.argwhere((pattern | pattern.T) & allowed).tolist()
    ways.sort(key=lambda way: (allowed[way[1], way[0]], pattern[way[1], way[0]], -arcs[*way]))
    return add_arcs(len(pattern), ways)


def _natural_rows(q: Question, child: int) -> Ints:
    targets = q.recorded.targets
    return np.flatnonzero(~targets.is_set(child)) if targets else np.arange(q.recorded.n_cases)


def _held_fixed(pattern: Matrix, parent: int, child: int) -> list[int]:
    """The child's other parents, and whatever may be a cause of both ends.

    An undecided edge treats its ends alike, so that no mere choice decides its strength.
    """
    arcs = pattern & ~pattern.T
    if arcs[parent, child]:
        is_held = arcs[:, child] | pattern[:, child] & (pattern[:, parent] | pattern[parent])
    else:
        is_held = arcs[:, child] | arcs[:, parent] | pattern[:, child] & pattern[:, parent]
    is_held[[parent, child]] = False
    return np.flatnonzero(is_held).tolist()


def _rows_may_explain(rows: Rows, arc: tuple[int, int], others: list[int], edge: Measured) -> bool:
    used = _natural_rows(rows.q, arc[1])
    return len(used) > 3 and rows.may_explain(*arc, others, used, edge.share)


def _measured(rows: Rows, arc: tuple[int, int], others: list[int]) -> Measured:
    """The mean over the imputations."""
    each = [_measure(rows, version, arc, others) for version in range(len(rows.versions))]
    return Measured(*np.mean(each, axis=0))


def _measure(rows: Rows, version: int, arc: tuple[int, int], others: list[int]) -> Measured:
    if len(used := _natural_rows(rows.q, arc[1])) < 3:
        return Measured(0.0, 0.0)
    cause, effect = (rows.versions[version][i].of_rows(used) for i in arc)
    rest = rows.given(version, others, used)
    fixed = regressors([*rest, *(one.of_rows(used) for one in rows.trend)], len(used))
    without = Ridge(fixed)
    whole = Ridge(np.hstack([fixed, regressors([cause, *rest[: len(others)]], len(used))]))
    # An ordered child is judged by its ranks, and a discrete one by its states.
    forms = [effect.ranks] if rows.q.has_order[arc[1]] else []
    if effect.codes is None and rows.trend:  # whose ranks would spread the errors at either end
        forms = [effect.values]
    if effect.codes is not None:
        forms.append(effect.values)
    share, trend = 0.0, 0.0
    for y in forms:
        before, after = ((fit.residuals(y) ** 2).sum() / fit.freedom for fit in (without, whole))
        share = max(share, 1 - after / before if before else 0.0)
    if rows.q.has_order[list(arc)].all():
        x, y = without.residuals(np.hstack([cause.ranks, effect.ranks])).T
        trend = x @ y / (math.sqrt((x @ x) * (y @ y)) or 1)
    return Measured(share, trend)


def _lines(rows: Rows) -> tuple[Floats, Ints]:
    """The covariances of every variable's ranks or states, given the context; and their owners."""
    terms, everyone = rows.versions[0], np.arange(rows.q.recorded.n_cases)
    blocks = [terms[i].ranks if one else terms[i].values for i, one in enumerate(rows.q.has_order)]
    fit = Ridge(regressors(rows.given(0, [], everyone), len(everyone)))
    left = fit.residuals(np.hstack(blocks))
    return left.T @ left, np.repeat(np.arange(len(blocks)), [one.shape[1] for one in blocks])


def _agreement(lines: tuple[Floats, Ints], members: Matrix, a: int, b: int, sign: int) -> float:
    """The share of the DAGs with an edge in which it has this sign, given the other parents."""
    (matrix, owners), votes = lines, Counter[bool]()
    for parent, child in ((a, b), (b, a)):
        families = members[members[:, parent, child], :, child]
        for family, count in zip(*np.unique(families, axis=0, return_counts=True), strict=True):
            x, y = np.flatnonzero(family[owners]), owners.searchsorted(child)
            slopes = np.linalg.solve(matrix[np.ix_(x, x)] + 1e-3 * np.eye(len(x)), matrix[x, y])
            votes[bool(sign * slopes[owners[x] == parent][0] > 0)] += count
    return votes[True] / votes.total()
