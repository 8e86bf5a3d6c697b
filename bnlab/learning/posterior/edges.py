"""The posterior probability of every arc, and the learner that keeps the likely ones.

The prior is that of the `random` source: a uniform order, a uniform number of parents, and
uniform parents among a variable's predecessors. Knowledge strikes out the DAGs that break it, and
leaves the rest their weights. So a tier rules out parent sets, and never an order as such.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.options import Natural, Positive, Seed, Share, check_options, generator, takes
from bnlab.core.plugins import whole_seed
from bnlab.graph import from_matrix, mark_pairs, to_matrix, with_notes
from bnlab.graph.paths import add_arcs
from bnlab.learning.answers import Answer
from bnlab.learning.copies import find_copies
from bnlab.learning.knowledge import OPTIONS, Arcs, Tiers, as_matrices
from bnlab.learning.lags import lagged_cases, on_complete_within, warn_of_rows
from bnlab.learning.missing.evidence import Scoring, supported_shares
from bnlab.learning.missing.treatments import Incomplete, treatment_notes, treatment_of
from bnlab.learning.posterior.chains import AGREED, CHAINS, Chain, sample_orders
from bnlab.learning.posterior.families import score_families, sum_orders, thin
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import Score, check_score, encode, make_scorer, reads_moments
from bnlab.learning.searches.boss import boss
from bnlab.learning.searches.problem import Cap, Problem

MOST_EXACT = 15
USUAL_PARENTS, MOST_PARENTS = 3, 6  # the range of an automatic cap
_MOST_FAMILIES = 1_000_000  # to which that cap rises: six parents of 20 variables
_KEPT = 1e-3  # the odds to which families are thinned at once, to save memory


class ChainWarning(UserWarning):
    """The sampler's chains disagree, so its probabilities are rough."""


def _bayesian(score: str) -> str:
    if score not in ("bdeu", "bayes", "k2", "bge", "gaussian_bic", "additive"):
        raise ValueError(
            "a posterior needs a Bayesian one ('bdeu', 'bayes' or 'k2') or one that takes "
            f"continuous variables ('additive', 'bge' or 'gaussian_bic'), not {score!r}"
        )
    return score


BayesianScore = Annotated[Score, AfterValidator(_bayesian)]


def edge_probabilities(
    data: pd.DataFrame,
    *,
    score: BayesianScore | None = None,
    equivalent_sample_size: Positive = 1.0,
    penalty: Positive = 1.0,
    max_parents: Cap = "auto",
    required: Arcs = None,
    forbidden: Arcs = None,
    tiers: Tiers = None,
    incomplete: Incomplete | None = None,
    targets: Any = None,
    lags: Natural | None = None,
    context: Any = None,
    seed: Seed = None,
) -> pd.DataFrame:
    """The posterior probability of every arc.

    It is exact up to 15 variables. Beyond that it is sampled, with a warning if the chains
    disagree. The prior on graphs is that of the `random` source, less the DAGs that break any
    knowledge given.

    Parameters
    ----------
    data : DataFrame
        A column for each variable, as for `learn`.
    score : str, optional
        For discrete data, `bdeu` (the default), `bayes` or `k2`. With continuous variables,
        `additive` (the default), `bge` or `gaussian_bic`.
    equivalent_sample_size : float
        The weight of the prior, for `bdeu` only.
    penalty : float
        Scales the cost of a parameter, for `gaussian_bic` and `additive` only.
    max_parents : int, None or "auto"
        The most that any variable may have. By default 3, or up to 6 where a search needs more.
    required, forbidden : list of (parent, child)
        Prior knowledge: arcs that have probability 1, and arcs that have probability 0.
    tiers : list of lists of columns
        No arc goes to an earlier tier, and a column in no tier is free.
    incomplete : "impute", "drop" or "state", optional
        As for `learn`. With `impute` the result is the mean over 15 imputations.
    targets : list, optional
        The target of any intervention in each row, as for `learn`.
    lags : int, optional
        For a time series, as for `learn`. The result then has past nodes such as "x[t-1]".
    context : column or list of columns, optional
        A subject, batch or site to take out, as for `learn`.
    seed : int, Generator or None
        Fixes every random choice.

    Returns
    -------
    DataFrame
        From row to column. Add its transpose for the probabilities of edges. `attrs["notes"]`
        says how missing values were treated, and names any column that repeats another. The data
        cannot tell which of those two has an edge, so they share its probability.

    Examples
    --------
    >>> import bnlab
    >>> data, _ = bnlab.simulate("network", 5000, name="earthquake", seed=1)
    >>> arcs = bnlab.edge_probabilities(data)
    >>> edges = (arcs + arcs.T).round(2)
    >>> print(edges.at["Alarm", "JohnCalls"], edges.at["Burglary", "MaryCalls"])
    1.0 0.02
    """
    given = {
        "score": score,
        "equivalent_sample_size": equivalent_sample_size,
        "penalty": penalty,
        "max_parents": max_parents,
        "required": required,
        "forbidden": forbidden,
        "tiers": tiers,
        "incomplete": incomplete,
    }
    options = check_options(edge_probabilities, given)
    cases, incomplete = Cases(data, targets), options.pop("incomplete")
    if lags is None and context is None:
        warn_of_rows(cases)
    cases, notes = lagged_cases(cases, lags or 0, context)
    cap = options.pop("max_parents")
    arcs, _ = _arcs(Problem(cases, **options), cap, incomplete, whole_seed(seed))
    found = pd.DataFrame(arcs, index=cases.frame.columns, columns=cases.frame.columns)
    found.attrs["notes"] = notes + treatment_notes(cases, treatment_of(cases, incomplete))
    found.attrs["notes"] += _notes_on_copies(cases)
    return found


@takes(Problem)
def posterior(
    problem: Problem,
    *,
    seed: int,
    score: BayesianScore | None = None,
    max_parents: Cap = "auto",
    threshold: Share = 0.5,
    incomplete: Incomplete | None = None,
) -> Answer:
    """The required arcs, and the edges likelier than `threshold` in their likelier direction.

    A pair's score is the probability of an edge, either way round.
    """
    arcs, cap = _arcs(replace(problem, score=score), max_parents, incomplete, seed)
    names = problem.cases.names
    given = np.argwhere(mark_pairs(names, problem.required or ())).tolist()
    graph = from_matrix(names, likely_arcs(arcs, threshold, cap, given))
    return Answer(
        with_notes(graph, _notes_on_copies(problem.cases)), scores=arcs + arcs.T, arc_scores=arcs
    )


def _notes_on_copies(cases: Cases) -> list[str]:
    """The data cannot tell which of two copies has an edge, so sharing it is right."""
    names, copies = cases.names, np.triu(find_copies(cases, ranked=False))
    return [
        f"{names[copy]} repeats {names[copies[:, copy].argmax()]}, so they share the probability "
        "of each edge: drop one to see it whole."
        for copy in np.flatnonzero(copies.any(axis=0))
    ]


def default_bayesian_score(has_continuous: bool) -> str:
    """The score of a posterior where none is given."""
    return "additive" if has_continuous else "bdeu"


def likely_arcs(
    arcs: Floats, threshold: float, max_parents: int | None, required: Iterable[Sequence[int]] = ()
) -> np.ndarray:
    """Take edges surest first, skipping any that would make a cycle or pass `max_parents`.

    The `required` arcs go before all others, which the data can make just as sure. Last, the edges
    that were skipped are tried the other way round, if that is possible at all.
    """
    # Rounding lets equal probabilities tie, and then the earlier column is first, and the parent.
    edges, lead = np.triu(arcs + arcs.T).round(9), (arcs - arcs.T).round(9)
    pairs = sorted(np.argwhere(edges > threshold).tolist(), key=lambda pair: -edges[*pair])
    wanted = [(a, b) if lead[a, b] >= 0 else (b, a) for a, b in pairs]
    turned = [(b, a) for a, b in wanted if arcs[b, a] > 0]
    return add_arcs(len(arcs), [*required, *wanted, *turned], max_parents)


def check_posterior(max_parents: Cap, n_variables: int = 1, **options: Any) -> None:
    """Refuse a problem that is too large."""
    if options:
        check_score(**options)
    limits.require_within(n_variables, limits.POSTERIOR_VARIABLES, "variables for a posterior")
    cap = USUAL_PARENTS if max_parents == "auto" else max_parents
    limits.require_few_families(n_variables, cap, limits.POSTERIOR_FAMILIES, "a posterior")


def _automatic_cap(problem: Problem, n_variables: int, seed: int) -> int:
    """The usual cap, or as many parents as a search needs, as far as the parent sets stay few.

    On discrete data it uses `mdl`, since Bayesian scores reward parents that leave tables empty.
    """
    most_required = int(problem.knowledge.required.sum(axis=0).max())
    options = {option: getattr(problem, option) for option in OPTIONS}
    options["score"] = problem.data.score if reads_moments(problem.data.score) else "mdl"
    options["max_parents"] = max(MOST_PARENTS + 1, most_required)
    needed = int(to_matrix(boss(problem.cases, seed=seed, restarts=0, **options)).sum(axis=0).max())
    affordable = limits.most_parents(max(n_variables, 1), _MOST_FAMILIES)
    return max(min(needed, affordable, MOST_PARENTS), USUAL_PARENTS, most_required)


def _infer(problem: Problem, variables: Ints, rng: np.random.Generator) -> Floats:
    """The probability of every arc among some of the variables."""
    knowledge, n, among = problem.knowledge, len(variables), np.ix_(variables, variables)
    check_posterior(knowledge.max_parents, n)
    cap, required = min(knowledge.max_parents, n - 1), knowledge.required[among]
    scorer = make_scorer(problem.data, problem.equivalent_sample_size, problem.penalty, cap)
    families = score_families(scorer, variables, cap, required, knowledge.allowed[among])
    if n <= MOST_EXACT:
        arcs, error = sum_orders(list(families), cap), 0.0
    else:
        thinned = [thin(own, _KEPT, rng) for own in families]
        arcs, error = sample_orders(thinned, cap, knowledge.before[among], rng)
    if error > AGREED:
        warnings.warn(
            f"the {CHAINS} chains of the posterior disagree: an arc's probability has a standard "
            f"error of {error:.2f}, so read the probabilities as rough",
            ChainWarning,
            stacklevel=6,
        )
    arcs[required] = 1.0  # against rounding, as is the next
    return arcs / np.maximum(arcs + arcs.T, 1)


def warm_up(cases: Cases) -> None:
    """Compile the sampler, which few variables would never reach."""
    scorer = make_scorer(encode(cases, None), 1.0, 1.0, 1)
    none, both = np.zeros((2, 2), dtype=bool), ~np.eye(2, dtype=bool)
    families = list(score_families(scorer, np.arange(2), 1, required=none, allowed=both))
    Chain(families, 1, none, np.ones(1), generator(0)).run(1)


def _arcs(
    problem: Problem, max_parents: Cap, incomplete: Incomplete | None, seed: int
) -> tuple[Floats, int | None]:
    """The probability of every arc, as `[parent, child]` over all the columns; and the cap."""
    cases, rng = problem.cases, generator(seed)
    score = problem.score or default_bayesian_score(cases.has_continuous)
    scoring = Scoring(score, problem.equivalent_sample_size, problem.penalty)
    known = {option: getattr(problem, option) for option in OPTIONS}
    required = as_matrices(cases.names, **known)[0]
    n_varying = int((cases.frame.nunique() > 1).sum()) if cases.has_missing else 1
    check_posterior(max_parents, n_varying, **scoring._asdict())  # before any imputing
    cap: Any = max_parents

    def arcs_of(complete: Cases) -> Floats:
        nonlocal cap
        own = replace(problem, cases=complete, score=score)
        # A constant's required arc changes no score, but fills a parent's place and bars cycles.
        variables = np.flatnonzero(own.data.can_vary | (required | required.T).any(axis=0))
        check_posterior(cap, len(variables))
        if cap == "auto":  # the first version sets it for all
            cap = _automatic_cap(own, len(variables), seed)
        own, arcs = replace(own, max_parents=cap), np.zeros(required.shape)
        if own.knowledge.max_parents and len(variables) > 1:
            arcs[np.ix_(variables, variables)] = _infer(own, variables, rng)
        return arcs

    arcs = np.mean(on_complete_within(arcs_of, cases, incomplete, scoring, seed), axis=0)
    if treatment_of(cases, incomplete) == "impute":
        arcs *= supported_shares(cases, scoring, arcs, required)
    return arcs, cap
