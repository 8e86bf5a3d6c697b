"""The option `incomplete`: from a table to its complete versions, and from their graphs to one."""

import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import HEAD, NONE, TAIL, Floats
from bnlab.core.frames import DataWarning, column_type, warn, without_arrow
from bnlab.core.names import listed
from bnlab.graph import Graph, from_ends, to_ends, to_matrix
from bnlab.graph.conversions import of_pairs
from bnlab.learning.answers import Answer
from bnlab.learning.missing.evidence import Scoring
from bnlab.learning.missing.imputation import imputations
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import reads_moments
from bnlab.models.imputation import IMPUTATIONS

T = TypeVar("T")
Incomplete = Literal["drop", "state", "impute"]
_MISSING = "(missing)"
_MOST_LOST = 0.1  # the share of rows that may be left out unasked


def usual_treatment(is_incomplete: NDArray[np.bool_]) -> Incomplete:
    """Leave out the rows that have a missing value if they are a tenth or fewer, or else impute."""
    return "impute" if is_incomplete.sum() > _MOST_LOST * len(is_incomplete) else "drop"


def treatment_of(cases: Cases, incomplete: Incomplete | None) -> Incomplete | None:
    """The one that was asked for, or else the usual one. None if no value is missing."""
    if not cases.has_missing:
        return None
    return incomplete or usual_treatment(_incomplete_rows(cases))


def treatment_notes(cases: Cases, incomplete: Incomplete | None) -> list[str]:
    """A sentence on what a treatment does to some cases."""
    if incomplete is None or not (is_incomplete := _incomplete_rows(cases)).any():
        return []
    done = {
        "drop": f"Those rows were dropped, which leaves {(~is_incomplete).sum():,}",
        "impute": f"They were imputed {IMPUTATIONS} times",
        "state": "They counted as a state",
    }
    return [
        f"There are missing values in {is_incomplete.sum():,} of {len(is_incomplete):,} rows. "
        f"{done[incomplete]} (incomplete={incomplete!r})."
    ]


def on_complete(
    action: Callable[[Cases], T],
    cases: Cases,
    incomplete: Incomplete | None,
    scoring: Scoring,
    seed: int,
) -> list[T]:
    """What `action` gives on each complete version of some cases. `scoring` is the learner's."""
    if (incomplete := treatment_of(cases, incomplete)) is None:
        return [action(cases)]
    cases = _without_empty(cases)
    versions: Iterable[Cases]
    if not cases.has_missing:
        versions = [cases]
    elif incomplete == "drop":
        versions = [_complete_rows(cases)]
    elif incomplete == "state":
        versions = [_with_missing_states(cases, scoring.score)]
    else:  # on a stream of its own, since people give one seed to the source and the learner
        versions = imputations(cases, scoring, np.random.default_rng([seed, 16]))
    found: list[T] = []
    for version in versions:
        with warnings.catch_warnings():
            if found:  # they would all say the same
                warnings.simplefilter("ignore", DataWarning)
            found.append(action(version))
    return found


def _incomplete_rows(cases: Cases) -> NDArray[np.bool_]:
    """Which rows have a missing value. Rows and columns that have no value do not count."""
    is_missing = cases.missing_cells()
    return is_missing[np.ix_(~is_missing.all(axis=1), ~is_missing.all(axis=0))].any(axis=1)


def _without_empty(cases: Cases) -> Cases:
    """A row with no value says nothing, and goes. A column with none becomes a constant."""
    is_missing = cases.missing_cells()
    if is_missing.all():
        raise ValueError("the data has no values: every cell is missing")
    if (is_empty := is_missing.all(axis=1)).any():
        cases = cases.of_rows(~is_empty)
    if empty := np.flatnonzero(is_missing.all(axis=0)).tolist():
        names = listed(repr(cases.names[i]) for i in empty)
        warn(f"every value of {names} is missing, so no edge is found there")
        frame = cases.frame.copy()
        for place in empty:
            frame.isetitem(place, np.zeros(len(frame)))
        cases = cases.with_frame(frame, cases.targets)
    return cases


def _complete_rows(cases: Cases) -> Cases:
    is_complete = ~cases.missing_cells().any(axis=1)
    if not is_complete.any():
        raise ValueError(
            f"incomplete='drop' leaves nothing, since all {len(is_complete):,} rows have a "
            "missing value: use 'impute'"
        )
    return cases.of_rows(is_complete)


def _with_missing_states(cases: Cases, score: str) -> Cases:
    frame = without_arrow(cases.frame)
    for place, (name, column) in enumerate(list(frame.items())):
        if not column.hasnans:
            continue
        if reads_moments(score) and column_type(column) == "continuous":
            raise ValueError(
                f"column {name!r} is continuous, so incomplete='state' has no state to give its "
                "missing values: use 'impute', bin it, or declare it with .astype('category')"
            )
        values, label = pd.Categorical(column).as_unordered(), _MISSING
        while label in values.categories:
            label += "'"
        frame.isetitem(place, values.add_categories([label]).fillna(label))
    return cases.with_frame(frame, cases.targets)


def combine(answers: Sequence[Answer], names: Sequence[Hashable]) -> Answer:
    """The graphs' vote, the mean scores, and the sum of the seconds if all tell theirs."""
    if len(answers) == 1:
        return answers[0]
    times = [one.seconds for one in answers if one.seconds is not None]
    seconds = sum(times) if len(times) == len(answers) else None
    graph = vote([one.graph for one in answers])
    if all(one.scores is None for one in answers):
        return Answer(graph, None, seconds)
    # Weights that are all 0 pass for a plain graph, whose matrix then stands for them.
    each = [to_matrix(one.graph, names) if one.scores is None else one.scores for one in answers]
    arcs = np.array(each, dtype=float)
    # Pairs have their own means, or an edge whose direction varies would get half its score.
    return Answer(graph, _mean(np.array([of_pairs(one) for one in arcs])), seconds, _mean(arcs))


@np.errstate(invalid="ignore")
def _mean(scores: Floats) -> Floats:
    """Over the first axis, with NaN left out."""
    return np.nansum(scores, axis=0) / (~np.isnan(scores)).sum(axis=0)


def vote(graphs: Sequence[Graph]) -> Graph:
    """The edges that most of the graphs have, surest first, each in its commonest form.

    An arc that would close a cycle, or give a variable more parents than any of the graphs does,
    gives way to the next form. So the result keeps to all that a learner promises of its arcs.
    So, if it can, does an arc that would make a collider which most of the graphs lack.
    """
    from scipy.sparse.csgraph import connected_components  # which is slow to import

    nodes = graphs[0].nodes
    ends = np.array([to_ends(graph, nodes) for graph in graphs])
    arcs = (ends == HEAD) & (ends == TAIL).swapaxes(1, 2)
    most_parents = arcs.sum(axis=1).max()
    is_cyclic = [connected_components(one, connection="strong")[0] < len(nodes) for one in arcs]
    may_cycle = 2 * sum(is_cyclic) > len(graphs)  # which is then the learner's own, and is flagged
    forms = []
    for a, b in np.argwhere(np.triu(2 * (ends != NONE).sum(axis=0) > len(graphs))).tolist():
        counts = Counter(zip(ends[:, b, a].tolist(), ends[:, a, b].tolist(), strict=True))
        forms += [(count, a, b, marks) for marks, count in counts.items() if NONE not in marks]
    chosen, reach = np.zeros_like(ends[0]), np.eye(len(nodes), dtype=bool)
    n_parents = np.zeros(len(nodes), dtype=int)
    is_apart = 2 * (ends != NONE).sum(axis=0) <= len(graphs)
    forms.sort(key=lambda form: -form[0])
    for may_collide, (_, a, b, marks) in itertools.product([False, True], forms):
        if chosen[a, b] != NONE:
            continue
        if {*marks} == {TAIL, HEAD}:
            parent, child = (a, b) if marks[1] == HEAD else (b, a)
            if (reach[child, parent] and not may_cycle) or n_parents[child] == most_parents:
                continue
            others = (chosen[:, child] == HEAD) & (chosen[child] == TAIL) & is_apart[parent]
            meetings = arcs[arcs[:, parent, child]][:, others, child].sum(axis=0)
            if not may_collide and (2 * meetings < len(graphs)).any():
                continue
            reach[reach[:, parent]] |= reach[child]
            n_parents[child] += 1
        chosen[b, a], chosen[a, b] = marks
    return from_ends(nodes, chosen)
