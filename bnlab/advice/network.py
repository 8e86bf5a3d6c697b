"""From what was asked to a network, with every reason to doubt it."""

import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.advice import checks
from bnlab.advice.checks import choose_score
from bnlab.advice.effects import DrawnGraphs, strengths
from bnlab.advice.posterior import (
    Posteriors,
    Question,
    any_members,
    firm_first,
    likely_edges,
    weigh,
)
from bnlab.advice.prepare import Asked
from bnlab.core import limits
from bnlab.core.arrays import Matrix
from bnlab.core.frames import DataWarning
from bnlab.learning.missing.evidence import Scoring
from bnlab.learning.missing.treatments import on_complete
from bnlab.learning.posterior.chains import AGREED
from bnlab.learning.posterior.edges import USUAL_PARENTS, parents_allowed, parents_needed
from bnlab.learning.scores.cases import Cases, within_context
from bnlab.learning.scores.seam import reads_moments


class Network(NamedTuple):
    """The network of a table."""

    question: Question
    posteriors: Posteriors
    edges: pd.DataFrame
    dag: Matrix  # each edge from its `parent` to its `child`
    is_guess: Matrix  # [row, variable]: the missing values whose imputations have little to go on
    failures: list[str]  # a clause for each check that failed
    notes: list[str]

    @property
    def drawn(self) -> DrawnGraphs:
        """The graphs over which effects are averaged."""
        q, (graphs, version_of) = self.question, self.posteriors.pooled(self.question)
        frames, graphs = [one.frame for one in q.versions], any_members(graphs, q.apart | q.told)
        targets, is_doubted = q.versions[0].targets, bool(self.failures)
        return DrawnGraphs(
            frames, targets, graphs, version_of, q.knowledge, self.is_guess, is_doubted
        )


def find_network(asked: Asked, seed: int) -> Network:
    """Choose the model, weigh the graphs, and check the result against the table."""
    prepared, notes = asked.prepared, list(asked.prepared.notes)
    most = asked.max_parents or USUAL_PARENTS
    _require_small_tables(prepared.table, asked.scores[0], most)
    variables, rng = prepared.table[prepared.variables], np.random.default_rng([seed, 1])
    verdict = choose_score(variables, asked.scores, most, rng)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        q, needed = _question(asked, verdict.score, seed)
        posteriors = weigh(q, seed)
        free = weigh(q.without_knowledge(), seed) if q.known else posteriors
        broken = checks.broken_independence(q, posteriors.full)
        edges, dag = likely_edges(q, posteriors, free, checks.unrelated(q))
    edges = firm_first(strengths(q, edges, prepared.ordered))
    blind = checks.blind_spots(prepared.table, prepared.variables)
    is_guess = variables.isna().to_numpy() & variables.columns.isin(list(blind))

    failures = [one for one in (verdict.failure, broken, checks.interacting_parents(q, dag)) if one]
    failures += list(blind.values())[:3]
    failures += _binding_cap(q, needed, asked.max_parents is not None)
    if (error := max(one.error for one in posteriors)) > AGREED:
        failures.append(
            f"the sampler did not settle, so a probability may be off by {2 * error:.2f}"
        )
    failures += dict.fromkeys(str(one.message) for one in caught if one.category is DataWarning)
    notes.append(verdict.note)
    if len(q.known.get("tiers", ())) == 1:
        notes.append(
            "Take care: one tier alone says nothing, since a column in no tier is free. Put the "
            "later columns in a second tier."
        )
    if asked.max_parents is None and q.max_parents > USUAL_PARENTS:
        notes.append(
            f"A variable may have up to {q.max_parents} direct causes, since the usual "
            f"{USUAL_PARENTS} were too few."
        )
    if against := list(checks.contradictions(q, free)):
        more = f", and {len(against) - 5} more" if len(against) > 5 else ""
        notes.append(
            f"Take care: the data alone go against what you stated. They {'; '.join(against[:5])}"
            f"{more}. Either that is wrong, or the model does not fit there."
        )
    return Network(q, posteriors, edges, dag, is_guess, failures, notes)


def _question(asked: Asked, score: str, seed: int) -> tuple[Question, int]:
    """The question, and how many parents some variable needs."""
    table, n = asked.prepared.table, len(asked.prepared.variables)
    versions = on_complete(lambda cases: cases, Cases(table), "impute", Scoring(score), seed)
    needed = parents_needed(within_context(versions[0], n), score, asked.known, seed)
    most, widths = parents_allowed(needed, n), _widths(table, score)
    while most > USUAL_PARENTS and math.prod(widths[: most + 1]) > limits.PROBABILITIES:
        most -= 1  # the network's file has to hold each table
    recorded = Cases(table).of_columns(np.arange(n)) if len(versions) > 1 else None
    return Question(versions, n, score, asked.max_parents or most, asked.known, recorded), needed


def _binding_cap(q: Question, needed: int, was_given: bool) -> Iterator[str]:
    if needed > q.max_parents:
        remedy = "raise max_parents" if q.max_parents < limits.ADVICE_PARENTS else "the most"
        limit = "that you allowed" if was_given else f"allowed ({remedy})"
        yield f"some variable needs more direct causes than the {q.max_parents} {limit}"


def _widths(table: pd.DataFrame, score: str) -> list[int]:
    """Each variable's part in the size of a table of counts, largest first."""
    kinds = [] if reads_moments(score) else table.dtypes
    return sorted((len(kind.categories) for kind in kinds), reverse=True)


def _require_small_tables(table: pd.DataFrame, score: str, max_parents: int) -> None:
    what = "probabilities in one variable's table (lower max_parents or bins, or drop a column)"
    n_cells = int(np.prod(_widths(table, score)[: max_parents + 1], dtype=float))
    limits.require_within(n_cells, limits.PROBABILITIES, what)
