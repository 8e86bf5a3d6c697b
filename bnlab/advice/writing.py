"""Advice in words: the findings, and a paragraph on the method."""

from collections.abc import Hashable, Iterable, Iterator
from importlib.metadata import version

import pandas as pd

from bnlab.advice import checks
from bnlab.advice.columns import BINNED
from bnlab.advice.network import Network
from bnlab.advice.posterior import COARSE, DECIDED, FIRM, WEAKEST, Question
from bnlab.advice.prepare import Asked
from bnlab.core.names import listed
from bnlab.learning.posterior.edges import MOST_EXACT

_FEWEST_CHECKED = 200  # the rows of the smallest tables on which firm edges reached the figure
_MOST_NAMED = 6


def findings(asked: Asked, found: Network, n_given: int, notes: list[str]) -> list[str]:
    """Each starts with a sentence that can stand alone. Those of `notes` that warn come last."""
    edges = found.edges
    rises = _rises(asked.prepared.table, edges)
    said = [] if asked.outcome is None else [_on_outcome(asked.outcome, edges, rises)]
    said += [f"{_counts(asked, edges)} {_rows(asked, n_given)}", _trust(found)]
    if len(edges):
        said.append(_directions(edges))
    if rises:
        ways = joined(f"{name} {way}" for name, way in rises.items())
        said[-1] += f" For the signs, these count as rising: {ways}."
    return [*said, *(note for note in notes if note.startswith("Take care"))]


def counted(n: int, noun: str) -> str:
    """As in "no edge", "1 edge" and "2 edges"."""
    return f"{n:,} {noun}s" if n > 1 else f"{n or 'no'} {noun}"


def joined(words: Iterable[object], most: int = _MOST_NAMED) -> str:
    """As in "a, b and c"."""
    return listed(map(str, words), most)


def _rises(table: pd.DataFrame, edges: pd.DataFrame) -> dict[Hashable, str]:
    """For the ends of signed edges that have two words for states, which way is up."""
    signed = edges[edges["sign"] != 0]
    states = {
        name: table[name].cat.remove_unused_categories().cat.categories
        for name in [*signed["parent"], *signed["child"]]
        if table[name].dtype == "category" and not table[name].cat.ordered
    }
    return {
        name: f"from {two[0]} to {two[1]}"
        for name, two in states.items()
        if len(two) == 2 and isinstance(two[0], str)
    }


def _counts(asked: Asked, edges: pd.DataFrame) -> str:
    table, variables = asked.prepared.table, asked.prepared.variables
    n_firm, context = int(edges["firm"].sum()), table.columns[len(variables) :]
    found = f"{counted(n_firm, 'firm edge')} and {counted(len(edges) - n_firm, 'faint one')}"
    within = (
        f", once {joined(context)} {'is' if len(context) == 1 else 'are'} taken out"
        if len(context)
        else ""
    )
    return (
        f"The {len(variables)} variables have {found if len(edges) else 'no likely edge'}{within}."
    )


def _rows(asked: Asked, n_given: int) -> str:
    table, uses = asked.prepared.table, asked.prepared.uses
    n_lost, n_imputed = n_given - len(table), int(table.isna().any(axis=1).sum())
    text = f"That is from {len(table):,} of the" if n_lost else "That is from all"
    text += f" {n_given:,} rows"
    if n_lost:
        text += f", {n_lost:,} being lost to missing values"
    if n_imputed:
        text += f", with missing values imputed in {n_imputed:,} of them"
    aside = [name for name, use in uses.items() if use.startswith("set aside")]
    return f"{text}. Set aside: {joined(aside)}." if aside else f"{text}."


def _trust(found: Network) -> str:
    """A share of real edges is given only where it was continuous, and the checks pass."""
    edges, n_rows = found.edges, found.question.versions[0].n_cases
    if found.failures:
        return (
            "The model failed a check on this table, so we cannot say what share of the edges is "
            f"real. Read even the firm ones with doubt: {'; and '.join(found.failures)}."
        )
    if not len(edges):
        return "That does not show that they are unrelated. A weak edge takes many rows to find."
    faint = "A faint edge is only a lead: it is unsure, or weak enough to be a flaw of the model."
    if not edges["firm"].any():
        return faint
    if n_rows < _FEWEST_CHECKED:
        return (
            f"With only {n_rows} rows, even a firm edge may be false. The model passed its checks, "
            f"but so few rows hide most flaws, and many real edges. {faint}"
        )
    return (
        "Expect about 9 in 10 firm edges to be real, if the rows are independent and from one "
        f"population. That is as in our simulations, and the model passed its checks. {faint}"
    )


def _directions(edges: pd.DataFrame) -> str:
    n = edges["directed_by"].value_counts()
    parts = {
        "data": "decided by the data",
        "knowledge": "following from what you stated",
        "": "left undecided",
    }
    split = joined(f"{n[key]} {words}" for key, words in parts.items() if key in n)
    lead = f"Directions: {split}." if edges["directed"].any() else "No direction can be decided."
    return (
        f"{lead} An edge is not proof of a cause: something that the table lacks may drive both "
        "of its ends, and arrows are wrong more often than edges."
    )


def _on_outcome(outcome: Hashable, edges: pd.DataFrame, rises: dict[Hashable, str]) -> str:
    edges = edges.sort_values(["firm", "strength"], ascending=False, kind="stable")
    at = edges[(edges["parent"] == outcome) | (edges["child"] == outcome)]
    others = at["parent"].where(at["child"] == outcome, at["child"])
    signs = at["sign"].map({1: "positive", -1: "negative", 0: "no one sign"})
    words = [
        f"{other} {rises.get(other, '')}".strip() + f" ({sign}{'' if is_firm else ', faint'})"
        for other, sign, is_firm in zip(others, signs, at["firm"], strict=True)
    ]
    named = pd.Series(words, at.index, dtype=object)
    causes, loose = named[at["directed"] & (at["child"] == outcome)], named[~at["directed"]]
    text = f"Nothing is shown to act directly on {outcome}."
    if len(causes):
        text = f"What appears to act directly on {outcome}: {joined(causes)}."
    if len(loose):
        text += (
            f" Joined to it, but as cause or as effect: {joined(loose)}. If you know which comes "
            "first, state it as tiers."
        )
    return text


_ALL = 10_000  # a paper needs every name
_SCORES = {
    "additive": "the Bayesian information criterion of additive regressions, with continuous "
    "variables as "
    "rank-based normal scores, each measured parent as a line or a smooth curve, and categorical "
    "variables as indicators",
    "bayes": "the marginal likelihood under a Dirichlet prior of 0.5 per cell",
    "k2": "the marginal likelihood under a Dirichlet prior of 1 per cell (K2)",
    "bdeu": "the BDeu marginal likelihood with an equivalent sample size of 1",
}


def methods(asked: Asked, found: Network, n_given: int, seed: int) -> str:
    """In the first person plural, and with every setting that changes a result."""
    q = found.question
    opening = (
        f"We learned a Bayesian network over {q.n_variables} variables from "
        f"{q.versions[0].n_cases:,} cases with bnlab {version('bnlab')} (seed {seed})."
    )
    return " ".join([opening, *_data(asked, q, n_given), *_knowledge(q), *_model(found)])


def _data(asked: Asked, q: Question, n_given: int) -> Iterator[str]:
    prepared, whole = asked.prepared, q.versions[0]
    if n_lost := n_given - whole.n_cases:
        yield f"We left out {counted(n_lost, 'further case')} with missing values."
    if len(q.versions) > 1:
        yield (
            f"Missing values were imputed {len(q.versions)} times, on the assumption that they are "
            "missing at random, and the results averaged."
        )
    if prepared.incomplete == "state":
        yield "A missing value counted as a category."
    bins = [
        f"{name} ({'; '.join(map(str, prepared.table[name].cat.categories))})"
        for name, use in prepared.uses.items()
        if use == BINNED
    ]
    if bins:
        yield f"We binned {joined(bins, _ALL)}."
    if q.has_context:
        yield f"Every variable was adjusted for {joined(whole.names[q.n_variables :], _ALL)}."
    if whole.targets:
        n_set = whole.n_cases - int(whole.targets.is_observed().sum())
        yield (
            f"In {counted(n_set, 'case')} an intervention had set some "
            "variable, and those cases were left out of that variable's own score."
        )


def _knowledge(q: Question) -> Iterator[str]:
    if len(tiers := q.known.get("tiers", [])) > 1:
        order = "; ".join(", ".join(map(str, tier)) for tier in tiers)
        yield f"No arc was allowed from a later to an earlier of these tiers: {order}."
    for option, verb in {"required": "required", "forbidden": "forbade"}.items():
        if arcs := q.known.get(option):
            yield f"We {verb} {joined((f'{a} → {b}' for a, b in arcs), _ALL)}."


def _model(found: Network) -> Iterator[str]:
    q = found.question
    how = "computed exactly" if q.n_variables <= MOST_EXACT else "sampled by MCMC over orders"
    yield (
        f"Graphs with at most {counted(q.max_parents, 'parent')} per variable were scored by "
        f"{_SCORES[q.score]}. The prior was uniform over orders, then over the number of parents, "
        f"then over parents, and posterior edge probabilities were {how}."
    )
    yield (
        f"We report edges with a probability above 0.5. We call one firm if it reached {FIRM} both "
        "in that posterior and in a coarsened one (Miller and Dunson, 2019) that counts N cases as "
        f"{COARSE}N/({COARSE} + N), and had a strength of at least {WEAKEST}."
    )
    if q.needs_coarsening:
        yield "An undirected edge between marginally unrelated variables was never called firm."
    each = ", under each of the two posteriors," if q.needs_coarsening else ""
    yield (
        f"An edge was directed if{each} {DECIDED:.0%} of the drawn graphs that had it compelled "
        "one direction. Its strength is the root of the share of variation that it explains with "
        "the other parents held fixed."
    )
    result = (
        f"The checks failed: {'; and '.join(found.failures)}." if found.failures else "It passed."
    )
    yield (
        "We checked the model by the conditional independences of drawn graphs "
        f"(Bonferroni-corrected level {checks.LEVEL}), on shuffled columns, "
        + ("by products of parents, " if q.score == "additive" else "")
        + f"and by a search that allowed more parents. {result}"
    )
    yield "A causal reading assumes no unmeasured common cause, no feedback and no selection."
