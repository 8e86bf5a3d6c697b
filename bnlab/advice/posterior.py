"""The posterior on a user's table, and its edges: which are firm, and what directs them."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.options import generator
from bnlab.core.targets import group_targets
from bnlab.graph.equivalence import cpdag, direct, extend, to_dag
from bnlab.graph.orders import add_arcs
from bnlab.learning.knowledge import OPTIONS, Knowledge, compile_knowledge
from bnlab.learning.missing.evidence import Scoring, supported_shares
from bnlab.learning.posterior.edges import infer, taking_part
from bnlab.learning.posterior.families import draw_graphs
from bnlab.learning.scores.cases import Cases, within_context
from bnlab.learning.scores.seam import encode, reads_moments

DRAWS = 500
COARSE = 300  # N cases count as COARSE N / (COARSE + N)


@dataclass(frozen=True)
class Question:
    """What is to be learned. Each of `versions` is complete, and has its context last."""

    versions: list[Cases]
    n_variables: int
    score: str
    max_parents: int
    known: dict[str, Any]
    recorded: Cases | None = None  # the variables before they were imputed, if they were

    @functools.cached_property
    def cases(self) -> list[Cases]:
        """The versions as learners get them."""
        return [within_context(one, self.n_variables) for one in self.versions]

    @property
    def has_context(self) -> bool:
        """Whether any column was taken out."""
        return self.n_variables < len(self.versions[0].names)

    @functools.cached_property
    def knowledge(self) -> Knowledge:
        """`known`, as matrices."""
        data = encode(self.cases[0], self.score)
        return compile_knowledge(data, self.max_parents, *map(self.known.get, OPTIONS))

    @property
    def told(self) -> Matrix:
        """The arcs whose direction is known, if the edge is there at all."""
        return self.knowledge.required | self.knowledge.forbidden.T

    @property
    def apart(self) -> Matrix:
        """The pairs whose edge the interventions would direct."""
        targets = self.cases[0].targets
        groups = group_targets(targets.interventions) if targets else np.zeros(self.n_variables)
        return groups[:, None] != groups

    @property
    def needs_coarsening(self) -> bool:
        """Whether a direction needs the coarsened posterior too.

        A slight misfit of a regression can make a direction sure. Tables of counts fit any shape.
        """
        return reads_moments(self.score)

    def without_knowledge(self) -> "Question":
        """The same, as if the user had stated nothing."""
        return replace(self, known={})


class Estimated(NamedTuple):
    """A posterior."""

    arcs: Floats  # [parent, child]
    graphs: Matrix  # [draw, parent, child]
    version_of: Ints  # [draw]
    error: float  # the largest standard error of an arc's probability

    @property
    def edges(self) -> Floats:
        """The probability of an edge, either way."""
        return np.minimum(self.arcs + self.arcs.T, 1)


class Posteriors(NamedTuple):
    """One table, weighed twice."""

    full: Estimated
    coarse: Estimated

    @property
    def least_edges(self) -> Floats:
        """The probability of an edge, in whichever is the less sure."""
        return np.minimum(self.full.edges, self.coarse.edges)

    def pooled(self, q: Question) -> tuple[Matrix, Ints]:
        """The drawn graphs that have a say in directions, and the version of each."""
        both = self if q.needs_coarsening else [self.full]
        return np.vstack([one.graphs for one in both]), np.hstack([one.version_of for one in both])


def weigh(q: Question, seed: int) -> Posteriors:
    """The table in full, and coarsened."""
    rng = generator(seed)
    return Posteriors(_weigh(q, rng, coarse=False), _weigh(q, rng, coarse=True))


def _weigh(q: Question, rng: np.random.Generator, *, coarse: bool) -> Estimated:
    """The mean of the posteriors of all the versions, and `DRAWS` graphs or a few more."""
    n, n_versions = q.n_variables, len(q.versions)
    n_draws = math.ceil(DRAWS / n_versions)
    arcs, errors = np.zeros((n, n)), np.zeros(n_versions)
    graphs = np.zeros((n_versions, n_draws, n, n), dtype=bool)
    for version, cases in enumerate(q.cases):
        data = encode(cases, q.score)
        variables = taking_part(data, q.knowledge)
        if len(variables) > 1:
            data = data.coarsened(COARSE) if coarse else data
            found = infer(data, rng, 1.0, 1.0, q.knowledge, n_draws)
            arcs[np.ix_(variables, variables)] += found.arcs / n_versions
            graphs[version][:, variables[:, None], variables] = draw_graphs(found, rng)
            errors[version] = found.error
    version_of = np.repeat(np.arange(n_versions), n_draws)
    drawn: Matrix = graphs.reshape(-1, n, n)
    if q.recorded:
        shares = supported_shares(q.recorded, Scoring(q.score), arcs, q.knowledge.required)
        arcs, drawn = arcs * shares, drawn & (rng.random((len(drawn), 1, 1)) < shares)
    return Estimated(arcs, drawn, version_of, math.hypot(*errors) / n_versions)


FIRM = 0.9  # the probability that a firm edge has, both in full and coarsened
WEAKEST = 0.05  # the strength of a firm edge; less, and the other variables explain it away
DECIDED = 0.8  # the share of the drawn graphs with an edge whose class must direct it one way


def likely_edges(
    q: Question, found: Posteriors, free: Posteriors, unrelated: Matrix
) -> tuple[pd.DataFrame, Matrix]:
    """The edges above 0.5, surest first, and a DAG with each from `parent` to `child`.

    A graph whose class leaves an edge undirected gives half a vote to each direction. So no
    direction comes from the prior's mere preference among equivalent graphs. `free` was weighed
    without what the user knows.
    """
    edges, shares = found.full.edges, direction_shares(q, found, q.apart | q.told)
    is_directed = (shares >= DECIDED) | q.told
    votes = 0.5 + (shares - shares.T) / 2
    dag = one_dag((edges > 0.5) & ~is_directed.T, edges * votes, q.knowledge.allowed)
    by_data = (free.full.edges > 0.5) & (direction_shares(q, free, q.apart) >= DECIDED)
    is_required = q.knowledge.required | q.knowledge.required.T  # which is no evidence for them
    is_firm = np.where(is_required, free.least_edges, found.least_edges) >= FIRM
    if q.needs_coarsening:
        # Two causes of one effect get an edge when their arcs are mistakenly turned round.
        is_firm &= ~unrelated | is_directed | is_directed.T

    a, b = np.nonzero(dag)
    order = np.lexsort((np.maximum(a, b), np.minimum(a, b), -edges[a, b].round(9)))
    a, b, names = a[order], b[order], q.cases[0].names
    table = {
        "parent": pd.Series([names[i] for i in a], dtype=None if len(a) else object),
        "child": pd.Series([names[i] for i in b], dtype=None if len(b) else object),
        "probability": edges[a, b],
        "direction_probability": (edges * votes)[a, b],
        "directed": is_directed[a, b],
        "directed_by": np.select([~is_directed, by_data], ["", "data"], "knowledge")[a, b],
        "firm": is_firm[a, b],
    }
    return pd.DataFrame(table), dag


def firm_first(edges: pd.DataFrame) -> pd.DataFrame:
    """Edges that have their `strength`, of which too little leaves one faint."""
    edges = edges.assign(firm=edges["firm"] & (edges["strength"] >= WEAKEST))
    return edges.sort_values("firm", ascending=False, kind="stable", ignore_index=True)


def direction_shares(q: Question, found: Posteriors, is_fixed: Matrix) -> Floats:
    """`compelled_shares`, in whichever posterior that has a say is the less sure."""
    shares = compelled_shares(found.full.graphs, is_fixed)
    if not q.needs_coarsening:
        return shares
    doubted = np.minimum(shares, compelled_shares(found.coarse.graphs, is_fixed))
    return np.where(is_fixed | is_fixed.T, shares, doubted)


def compelled_shares(graphs: Matrix, is_fixed: Matrix) -> Floats:
    """`[a, b]`: of the graphs that join the two, the share whose class has the arc from a to b."""
    classes = _classes(graphs, is_fixed)
    turned = classes.transpose(0, 2, 1)
    return (classes & ~turned).sum(axis=0) / np.maximum((classes | turned).sum(axis=0), 1)


def any_members(graphs: Matrix, is_fixed: Matrix) -> Matrix:
    """In place of each graph, a random DAG of its class.

    Otherwise a slight preference of the prior or the score would pass for a known direction.
    """
    rng, members = np.random.default_rng(0), np.empty_like(graphs)
    for member, pattern in zip(members, _classes(graphs, is_fixed), strict=True):
        order = rng.permutation(len(pattern))
        member[np.ix_(order, order)] = to_dag(pattern[np.ix_(order, order)])
    return members


def _classes(graphs: Matrix, is_fixed: Matrix) -> Matrix:
    """An arc that `is_fixed` keeps its direction in the class, and so do those that follow."""
    distinct, which = np.unique(graphs, axis=0, return_inverse=True)
    classes = np.array([cpdag(graph) for graph in distinct])
    if is_fixed.any():
        known, none = classes & ~classes.transpose(0, 2, 1) | distinct & is_fixed, is_fixed & False
        pairs = zip(distinct, known, strict=True)
        classes = np.array([direct(graph | graph.T, (), arcs, none) for graph, arcs in pairs])
    return classes[which.ravel()]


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
