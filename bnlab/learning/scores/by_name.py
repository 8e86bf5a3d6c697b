"""Scores by name: their options, and the score of a family or a graph on a user's frame."""

import math
from collections.abc import Hashable, Iterable
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from bnlab.core.arrays import Ints
from bnlab.core.limits import CONFIGURATIONS
from bnlab.core.names import require_same_names, require_unique, unknown
from bnlab.core.options import Positive, check
from bnlab.graph import dag_matrix
from bnlab.graph.conversions import as_graph
from bnlab.learning.scores.count_formulas import SCORES
from bnlab.learning.scores.encoded import Encoded, encode
from bnlab.learning.scores.seam import Scorer, make_scorer, score_family

_ALIASES = {"bic": "mdl"}


def _canonical(name: Any) -> str:
    if not isinstance(name, str) or name not in (SCORES | _ALIASES):
        raise unknown("score", name, SCORES | _ALIASES)
    return _ALIASES.get(name, name)


Score = Annotated[str, BeforeValidator(_canonical)]


def check_score(score: str, equivalent_sample_size: float, **_: Any) -> None:
    """Refuse a sample size that the score would ignore."""
    if equivalent_sample_size != 1 and score != "bdeu":
        raise ValueError(f"equivalent_sample_size applies to the score 'bdeu', not to {score!r}")


def local_score(
    data: pd.DataFrame,
    child: Hashable,
    parents: Iterable[Hashable],
    *,
    score: str = "bdeu",
    equivalent_sample_size: float = 1.0,
) -> float:
    """Score one column, given some others as its parents.

    Parameters
    ----------
    data : DataFrame
        A column of states for each variable, with no gaps. All of a categorical column's declared
        states count, seen or not.
    child : column
        The one to score.
    parents : list of columns
        It may be empty.
    score : str
        `bdeu`, `bdeu_2005`, `bayes`, `k2`, `mdl` (also `bic`), `aic`, `qnml` or `fnml`.
    equivalent_sample_size : float
        The weight of the prior, for `bdeu` only.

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
    if isinstance(data, pd.DataFrame):
        for name in family:
            if name not in data.columns:
                raise unknown("column", name, map(str, data.columns))
        data = data[family]
    encoded = encode(data)
    scorer = _checked_scorer(encoded, score, equivalent_sample_size, len(family) - 1)
    return _family(encoded, scorer, 0, np.arange(1, len(family)))


def graph_score(
    data: pd.DataFrame, graph: Any, *, score: str = "bdeu", equivalent_sample_size: float = 1.0
) -> float:
    """Score a DAG: the sum of its local scores.

    Parameters
    ----------
    data : DataFrame
        A column of states for each variable, with no gaps. All of a categorical column's declared
        states count, seen or not.
    graph : Graph
        A DAG whose nodes are the columns, or anything that `as_graph` takes.
    score : str
        `bdeu`, `bdeu_2005`, `bayes`, `k2`, `mdl` (also `bic`), `aic`, `qnml` or `fnml`.
    equivalent_sample_size : float
        The weight of the prior, for `bdeu` only.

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
    encoded, graph = encode(data), as_graph(graph)
    require_same_names(encoded.names, graph.nodes, ("the data", "the graph"))
    matrix = dag_matrix(graph, "a graph to be scored", encoded.names)
    scorer = _checked_scorer(encoded, score, equivalent_sample_size, int(matrix.sum(axis=0).max()))
    return math.fsum(
        _family(encoded, scorer, child, np.flatnonzero(column))
        for child, column in enumerate(matrix.T)
    )


def _checked_scorer(data: Encoded, score: Any, sample_size: Any, max_parents: int) -> Scorer:
    score = check("score", score, Score)
    sample_size = check("equivalent_sample_size", sample_size, Positive)
    check_score(score, sample_size)
    return make_scorer(data, score, sample_size, max_parents)


def _family(data: Encoded, scorer: Scorer, child: int, parents: Ints) -> float:
    value = score_family(scorer, child, parents)
    if value == -math.inf:
        raise ValueError(
            f"the parents of {data.names[child]!r} have more configurations than the limit of "
            f"{CONFIGURATIONS:g}"
        )
    return value
