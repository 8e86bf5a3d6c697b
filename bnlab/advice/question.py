"""What a user wants to know of a table, and knows already."""

import functools
import itertools
import math
import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from bnlab.advice.columns import CONTEXT, USUAL_BINS, Bins
from bnlab.advice.prepare import Prepared, prepare
from bnlab.checking import check as check_graph
from bnlab.core.arrays import Ints, Matrix
from bnlab.core.frames import DataWarning
from bnlab.core.names import require_names, unknown
from bnlab.core.options import Count, Natural, check
from bnlab.core.series import lags_of
from bnlab.core.targets import group_targets
from bnlab.graph import Graph
from bnlab.learning.knowledge import OPTIONS, Arcs, Knowledge, Tiers, as_matrices, compile_knowledge
from bnlab.learning.missing.evidence import Scoring
from bnlab.learning.missing.treatments import on_complete
from bnlab.learning.scores.cases import Cases, within_context
from bnlab.learning.scores.seam import default_score, encode

_SHARE, MOST_ROWS = 0.75, 2_000  # of the rows, in a subsample
_CAUTIOUS_PARENTS = 3  # for the Bayesian scores on counts, which take far too many on few cases
_Score = Literal["additive", "sparse_qnml", "bayes", "bdeu", "k2"]


@dataclass(frozen=True)
class Question(Prepared):
    """A prepared table, with the other options of `advise`."""

    score: str
    max_parents: int | None
    known: dict[str, Any]  # as options of `learn`
    outcome: Hashable | None
    checked: pd.DataFrame | None  # the tests of the user's own graph
    is_independent: bool  # whether the user says so of the rows
    seed: int

    @functools.cached_property
    def versions(self) -> list[Cases]:
        """Each imputation of `table`, or else that alone."""
        whole, scoring = Cases(self.table), Scoring(self.score)
        return on_complete(lambda cases: cases, whole, "impute", scoring, self.seed)

    @functools.cached_property
    def recorded(self) -> Cases:
        """The variables, before any imputation."""
        return Cases(self.table).of_columns(np.arange(len(self.variables)))

    @functools.cached_property
    def lags(self) -> Ints:
        """That of each variable."""
        return lags_of(self.variables)

    @functools.cached_property
    def knowledge(self) -> Knowledge:
        """`known`, as matrices."""
        data = encode(within_context(self.versions[0], len(self.variables)), self.score)
        return compile_knowledge(data, self.max_parents, *map(self.known.get, OPTIONS))

    @functools.cached_property
    def has_order(self) -> Matrix:
        """Whether each variable runs from low to high. Any two states run from first to second."""
        columns = (self.table[name] for name in self.variables)
        return np.array([c.dtype == float or c.cat.ordered or c.nunique() == 2 for c in columns])

    @property
    def n_sampled(self) -> int:
        """The rows of a subsample."""
        return min(math.ceil(_SHARE * len(self.table)), MOST_ROWS)

    @property
    def told(self) -> Matrix:
        """The arcs whose direction is known, if the edge is there at all."""
        return self.knowledge.required | self.knowledge.forbidden.T

    @property
    def apart(self) -> Matrix:
        """The pairs whose edge the interventions would direct."""
        targets = self.recorded.targets
        groups = group_targets(targets.interventions) if targets else np.zeros(len(self.variables))
        return groups[:, None] != groups


def ask(
    data: pd.DataFrame,
    *,
    score: str | None = None,
    max_parents: int | None = None,
    bins: Bins = None,
    lags: int | None = None,
    tiers: Any = None,
    required: Any = None,
    forbidden: Any = None,
    outcome: Hashable | None = None,
    graph: Graph | None = None,
    seed: int = 0,
    **preparing: Any,
) -> Question:
    """Refuse all that is wrong with the options of `advise`, before anything is learned."""
    score, lags = check("score", score, _Score | None), check("lags", lags, Natural | None)
    max_parents = check("max_parents", max_parents, Count | None)
    if max_parents is None and score in ("bayes", "bdeu", "k2"):
        max_parents = _CAUTIOUS_PARENTS
    tiers = check("tiers", tiers, Tiers) or []
    required = check("required", required, Arcs) or []
    forbidden = check("forbidden", forbidden, Arcs) or []
    nodes = () if graph is None else graph.nodes
    require_names(needed := [outcome, *nodes, *itertools.chain(*required)], "column")
    counts = score not in (None, "additive")
    bins = USUAL_BINS if counts and bins is None else bins
    prepared = prepare(data, bins=bins, lags=lags or 0, needed=needed, **preparing)
    if counts and prepared.context:
        raise ValueError(f"score: {score!r} cannot take a context out, so leave it to 'additive'")
    if outcome is not None:
        require_variable("outcome", outcome, prepared)
    for node in nodes:  # one that is no column is hidden
        if prepared.uses.get(node, CONTEXT) != CONTEXT:
            require_variable("graph", node, prepared)
    is_additive = bool(prepared.context) or bool(prepared.table.dtypes.ne("category").any())
    return Question(
        **vars(prepared),
        score=score or default_score(is_additive),
        max_parents=max_parents,
        known=_known(prepared, {"tiers": tiers, "required": required, "forbidden": forbidden}),
        outcome=outcome,
        checked=None if graph is None else check_within(prepared.table, prepared.context, graph),
        is_independent=lags == 0,
        seed=seed,
    )


def _known(prepared: Prepared, stated: dict[str, Any]) -> dict[str, Any]:
    """What is said of a column that is no variable needs no saying, unless it is a required arc."""
    for option, groups in stated.items():
        for name in itertools.chain(*groups):
            require_variable(option, name, prepared, may_be_aside=True)
    for parent, child in stated["required"]:
        require_variable("required", parent, prepared, may_be_aside=parent in prepared.context)
        require_variable("required", child, prepared)
    variables = set(prepared.variables)
    tiers = [[name for name in tier if name in variables] for tier in stated["tiers"]]
    known: dict[str, Any] = {"tiers": [tier for tier in tiers if tier]}
    for option in ("required", "forbidden"):
        known[option] = [tuple(arc) for arc in stated[option] if variables.issuperset(arc)]
    as_matrices(tuple(prepared.variables), **known)  # to refuse a contradiction at once
    return {option: value for option, value in known.items() if value}


def require_variable(
    option: str, name: Hashable, prepared: Prepared, *, may_be_aside: bool = False
) -> None:
    """Refuse a name that is not in the network, with the reason."""
    require_names([name], "column")
    if name not in [*prepared.variables, *prepared.uses]:
        raise ValueError(f"{option}: {unknown('column', name, map(str, prepared.uses))}")
    if name not in prepared.variables and not may_be_aside:
        use = prepared.uses[name]
        raise ValueError(f"{option}: {name!r} is not in the network, since it is {use}")


def check_within(table: pd.DataFrame, context: list[Hashable], graph: Graph) -> pd.DataFrame:
    """`check`, where some columns are a context that acts on every node."""
    nodes = [node for node in graph.nodes if node not in context]
    arcs = [arc for arc in graph.arcs if set(nodes).issuperset(arc)]
    arcs += [*itertools.combinations(context, 2), *itertools.product(context, nodes)]
    if lags_of(list(table)).any():
        table = table[[name for name in table if name in [*nodes, *context]]]
    whole = Graph([*nodes, *context], arcs, graph.undirected, marked=graph.marked)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # see its `attrs`
        return check_graph(table, whole)
