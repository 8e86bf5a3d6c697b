"""What a learner may return: a graph, a matrix, or either of them with details."""

import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.core.names import require_same_names, unknown
from bnlab.core.series import lags_of, present_names
from bnlab.graph import Graph
from bnlab.graph.conversions import as_graph, read_square

_DETAILS = ("scores", "seconds")
_SAY_WHICH = "say which cells are arcs, as in `return abs(w) > 0.3, {'scores': abs(w)}`"


class Answer(NamedTuple):
    """A learner's graph, any scores in the order of the columns, and any timing of its own.

    Where `scores` are of pairs, and not the higher of their arcs', `arc_scores` has the arcs' own.
    """

    graph: Graph
    scores: Floats | None = None
    seconds: float | None = None
    arc_scores: Floats | None = None


def read_answer(returned: Any, names: Sequence[Hashable]) -> Answer:
    """Check what a user's function returned for a table with these columns."""
    details: Any = {}
    if isinstance(returned, tuple) and len(returned) == 2:
        returned, details = returned
    if not isinstance(details, Mapping):
        raise ValueError(
            "in (graph, details), the details are a mapping such as {'scores': ..., "
            f"'seconds': ...}}, not {type(details).__name__}"
        )
    for key in details:
        if key not in _DETAILS:
            raise unknown("detail", key, _DETAILS)
    if isinstance(returned, np.ndarray | pd.DataFrame):
        graph, scores = _from_matrix(read_square(returned, names, "the learned matrix"), names)
    else:
        graph, scores = as_graph(returned), None
        # A function that makes its own lags adds past nodes to the columns.
        nodes = graph.nodes if lags_of(names).any() else present_names(graph.nodes)
        require_same_names(names, nodes, ("the data", "the learned graph"))
        names = graph.nodes if len(graph.nodes) > len(names) else names
    if details.get("scores") is not None:
        scores = read_square(details["scores"], names, "the scores")
    return Answer(graph, scores, _seconds(details.get("seconds")))


def _from_matrix(cells: Floats, names: Sequence[Hashable]) -> tuple[Graph, Floats | None]:
    """A cell that is not 0 is an arc. Unless all are 0 or 1, their sizes are the scores."""
    if not np.isfinite(cells).all():
        i, j = np.argwhere(~np.isfinite(cells))[0]
        raise ValueError(
            f"the learned matrix has {cells[i, j]} in row {names[i]!r}, column {names[j]!r}"
        )
    has_weights = not np.isin(cells, (0, 1)).all()
    if has_weights:
        _refuse_other_meanings(cells, names)
    graph = Graph(names, [(names[i], names[j]) for i, j in np.argwhere(cells)])
    return graph, np.abs(cells) if has_weights else None


def _refuse_other_meanings(cells: Floats, names: Sequence[Hashable]) -> None:
    """Codes and probabilities, read as weights, would give a wrong graph and no sign of it."""
    if (cells == cells.round()).all():
        raise ValueError(
            "the learned matrix has whole numbers other than 0 and 1, which look like codes for "
            "the ends of edges, as in causal-learn or pcalg: return the library's graph object "
            f"or, if they are weights, {_SAY_WHICH}"
        )
    if (both_ways := np.triu((cells != 0) & (cells != 0).T, 1)).any():
        i, j = np.argwhere(both_ways)[0]
        raise ValueError(
            f"the learned matrix has weights both from {names[i]!r} to {names[j]!r} and back, "
            f"like probabilities or weights before a threshold: {_SAY_WHICH}"
        )


def _seconds(given: Any) -> float | None:
    if given is None:
        return None
    is_number = isinstance(given, numbers.Real) and not isinstance(given, bool)
    if not (is_number and 0 <= given < math.inf):
        raise ValueError(f"a learner's seconds must be a finite number, 0 or more, not {given!r}")
    return float(given)
