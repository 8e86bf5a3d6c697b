"""The score of a family, or of a graph, on a user's table."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.arrays import Ints
from bnlab.core.names import require_same_names, require_unique, unknown
from bnlab.core.options import Positive, check
from bnlab.graph import dag_matrix
from bnlab.graph.conversions import as_graph
from bnlab.learning.missing.evidence import Scoring
from bnlab.learning.missing.treatments import on_complete
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import (
    Score,
    check_score,
    default_score,
    encode,
    make_scorer,
    offsets,
    score_family,
)


def local_score(
    data: pd.DataFrame,
    child: Hashable,
    parents: Iterable[Hashable],
    *,
    score: str | None = None,
    equivalent_sample_size: float = 1.0,
    penalty: float = 1.0,
    targets: Any = None,
) -> float:
    """Score one column, given some others as its parents.

    Parameters
    ----------
    data : DataFrame
        A column for each variable. Missing values are treated as `learn` treats them by default.
        If they are imputed, the score is the mean over the imputations.
    child : column
        The one to score.
    parents : list of columns
        It may be empty.
    score : str, optional
        As for `learn`. The default goes by the whole table, so that local scores add up to
        `graph_score`.
    equivalent_sample_size : float
        The weight of the prior, for `bdeu` only.
    penalty : float
        Scales the cost of a parameter, for `gaussian_bic` and `additive` only.
    targets : list, optional
        What was set in each row, as for `learn`.

    Returns
    -------
    float
        In nats. Higher is better.

    Examples
    --------
    >>> import bnlab, pandas
    >>> data = pandas.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 0, 1, 1]})
    >>> bnlab.local_score(data, "wet", ["rain"], score="aic")  # a perfect fit, with two parameters
    -2.0
    """
    family = [child, *(parents if pd.api.types.is_list_like(parents) else [parents])]
    require_unique(family, "child or parent")
    cases = Cases(data, targets)
    for name in family:
        if name not in cases.names:
            raise unknown("column", name, map(str, cases.names))
    place, *places = map(cases.names.index, family)
    families = {place: np.array(places, dtype=np.int64)}
    return _total(cases, families, score, equivalent_sample_size, penalty)


def graph_score(
    data: pd.DataFrame,
    graph: Any,
    *,
    score: str | None = None,
    equivalent_sample_size: float = 1.0,
    penalty: float = 1.0,
    targets: Any = None,
) -> float:
    """Score a DAG: the sum of its local scores.

    Parameters
    ----------
    data : DataFrame
        A column for each variable. Missing values are treated as `learn` treats them by default.
        If they are imputed, the score is the mean over the imputations.
    graph : Graph
        A DAG whose nodes are the columns, or anything that `as_graph` takes.
    score : str, optional
        As for `learn`, and with the same default.
    equivalent_sample_size : float
        The weight of the prior, for `bdeu` only.
    penalty : float
        Scales the cost of a parameter, for `gaussian_bic` and `additive` only.
    targets : list, optional
        What was set in each row, as for `learn`.

    Returns
    -------
    float
        In nats. Higher is better.

    Examples
    --------
    >>> import bnlab, pandas
    >>> data = pandas.DataFrame({"rain": [0, 0, 1, 1], "wet": [0, 0, 1, 1]})
    >>> graph = bnlab.Graph(data, [("rain", "wet")])
    >>> round(bnlab.graph_score(data, graph, score="aic"), 3)  # 4 ln(1/2), less three parameters
    -5.773
    """
    cases, graph = Cases(data, targets), as_graph(graph)
    require_same_names(cases.names, graph.nodes, ("the data", "the graph"))
    matrix = dag_matrix(graph, "a graph to be scored", cases.names)
    families = dict(enumerate(map(np.flatnonzero, matrix.T)))
    return _total(cases, families, score, equivalent_sample_size, penalty)


def _total(
    cases: Cases, families: dict[int, Ints], score: Any, sample_size: Any, penalty: Any
) -> float:
    sample_size = check("equivalent_sample_size", sample_size, Positive)
    penalty = check("penalty", penalty, Positive)
    usual = default_score(cases.has_continuous, sample_size)
    scoring = Scoring(
        usual if score is None else check("score", score, Score), sample_size, penalty
    )
    check_score(*scoring)
    totals = on_complete(lambda one: _sum(one, families, scoring), cases, None, scoring, seed=0)
    return math.fsum(totals) / len(totals)


def _sum(cases: Cases, families: dict[int, Ints], scoring: Scoring) -> float:
    """Only the columns of the families are read, so the others may be of any kind."""
    used = np.unique(np.concatenate([list(families), *families.values()]))
    data = encode(cases.of_columns(used), scoring.score)._replace(n_columns=len(cases.names))
    scorer = make_scorer(data, *scoring[1:], max(map(len, families.values())))
    parts = offsets(data, scoring.penalty)[used.searchsorted(list(families))].tolist()
    for child, parents in families.items():
        place = int(used.searchsorted(child))
        parts.append(score_family(scorer, place, used.searchsorted(parents)))
        if parts[-1] == -math.inf:
            raise ValueError(f"the parents of {cases.names[child]!r} {data.excess(place)}")
    return math.fsum(parts)
