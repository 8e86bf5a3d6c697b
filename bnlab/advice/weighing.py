"""The posterior on a user's table: in full or coarsened, and over all its imputations."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.options import generator
from bnlab.core.targets import group_targets
from bnlab.learning.gaps.evidence import Scoring
from bnlab.learning.gaps.support import supported_shares
from bnlab.learning.knowledge import OPTIONS, Knowledge, compile_knowledge
from bnlab.learning.posterior.edges import infer, taking_part
from bnlab.learning.posterior.families import draw_graphs
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.context import within_context
from bnlab.learning.scores.encoded import encode, reads_moments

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
