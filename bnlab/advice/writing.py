"""Advice in words: the findings, and a paragraph on the method."""

from collections.abc import Hashable, Iterable, Iterator
from importlib.metadata import version

import pandas as pd

from bnlab.advice.columns import BINNED
from bnlab.advice.edges import DECIDED, FEW, FIRM, ROWS, WEAKEST
from bnlab.advice.graphs import SUBSAMPLES, Question
from bnlab.advice.network import Network
from bnlab.advice.prepare import Asked
from bnlab.advice.rows import LEVEL
from bnlab.core.names import listed
from bnlab.core.series import lags_of

_FEWEST_CHECKED = 200  # the rows of the smallest tables on which firm edges reached the figure
_MOST_NAMED = 6
# From benchmarks/advice_edges.py.
_ON_REAL_TABLES = (
    "On three real tables with a known network, 57 of 66 firm edges were in that network."
)


def findings(asked: Asked, found: Network, checked: pd.DataFrame | None, n_given: int) -> list[str]:
    """Each starts with a sentence that can stand alone. The notes that warn come last."""
    edges = found.edges
    rises = _rises(asked.prepared.table, edges)
    said = [] if asked.outcome is None else [_on_outcome(asked.outcome, edges, rises)]
    said += [f"{_counts(asked, edges)} {_rows(asked, n_given)}", _trust(found)]
    if len(edges):
        said.append(_directions(edges))
    if rises:
        ways = joined(f"{name} {way}" for name, way in rises.items())
        said[-1] += f" For the signs, these count as rising: {ways}."
    if len(few := edges[edges["doubt"] == FEW]) and not edges["doubt"].eq(ROWS).any():
        pairs = joined(f"{a} — {b}" for a, b in zip(few["parent"], few["child"], strict=True))
        said.append(
            f"More rows would probably settle {counted(len(few), 'faint edge')}. See {pairs}."
        )
    if checked is not None:
        said.insert(0, _on_graph(checked, edges))
    return [*said, *(note for note in found.notes if note.startswith("Take care"))]


def _on_graph(checked: pd.DataFrame, edges: pd.DataFrame) -> str:
    rejected, n_tested = checked[checked["rejected"]], checked["p_value"].count()
    if not n_tested:
        return "Your graph implies no independence that this table can test."
    text = (
        f"The table rejects {len(rejected) or 'none'} of the {n_tested} independences that your "
        "graph implies."
    )
    if len(rejected):
        pairs = joined(f"{a} — {b}" for a, b in zip(rejected["a"], rejected["b"], strict=True))
        text += f" These are related in ways that it does not explain: {pairs}."
        if edges["doubt"].eq(ROWS).any():
            text += " The tests reject too often here, since the rows are not independent."
    else:
        text += " That does not prove it, since other graphs fit too, and so do spare arcs."
    return " ".join([text, *checked.attrs["notes"]])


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
        text += f", {n_lost:,} being lost to {_losses(asked)}"
    if n_imputed:
        text += f", with missing values imputed in {n_imputed:,} of them"
    aside = [name for name, use in uses.items() if use.startswith("set aside")]
    return f"{text}. Set aside: {joined(aside)}." if aside else f"{text}."


def _losses(asked: Asked) -> str:
    has_lags = lags_of(asked.prepared.variables).any()
    return "lags or missing values" if has_lags else "missing values"


def _trust(found: Network) -> str:
    """A share of real edges is given only where it was measured, and the checks pass."""
    edges, n_rows = found.edges, found.question.versions[0].n_cases
    if found.failures:
        return (
            "The model failed a check on this table, so we cannot say what share of the edges is "
            f"real. {' '.join(f'It found that {one}.' for one in found.failures)}"
        )
    if not len(edges):
        return "That does not show that they are unrelated. A weak edge takes many rows to find."
    faint = "A faint edge is only a lead, and the list of edges says why."
    if not edges["firm"].any():
        return faint
    if n_rows < _FEWEST_CHECKED:
        return (
            f"With only {n_rows} rows, even a firm edge may be false. The model passed its checks, "
            f"but so few rows hide most flaws, and many real edges. {faint}"
        )
    return (
        f"The model passed its checks, but even a firm edge may be false. {_ON_REAL_TABLES} In our "
        f"simulations, over 9 in 10 were real. {faint}"
    )


_BASES = {
    "colliders": "colliders",
    "interventions": "interventions",
    "time": "the order in time",
    "knowledge": "what you stated",
}


def _directions(edges: pd.DataFrame) -> str:
    n = edges["rests_on"].value_counts()
    parts = [f"{n[key]} from {words}" for key, words in _BASES.items() if key in n]
    text = "No direction can be decided."
    if parts:
        if n_open := (~edges["directed"]).sum():
            parts.append(f"{n_open} undecided")
        text = f"Directions: {joined(parts)}."
    if "shape" in n:
        text += (
            f" The shape of curves or errors suggests a direction for {counted(n['shape'], 'edge')}"
            ", but on real tables that has often been wrong."
        )
    return (
        f"{text} An edge is not proof of a cause: something that the table lacks may drive both "
        "of its ends, and arrows are wrong far more often than edges."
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
    "additive": "the Bayesian information criterion of regressions with linear, nonlinear and "
    "interaction terms (probit or multinomial logit for discrete variables), less a cost per arc",
    "sparse_qnml": "the quotient normalised maximum likelihood, with a prior that expects few arcs",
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
        yield f"We left out {counted(n_lost, 'further case')} because of {_losses(asked)}."
    if q.lags.any():
        yield f"Causes could lie up to {counted(int(q.lags.max()), 'step')} back in time."
    if len(q.versions) > 1:
        yield (
            f"Missing values were imputed {len(q.versions)} times, on the assumption that they are "
            "missing at random, and the subsamples took the imputations in turn."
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
    if len(whole.names) > q.n_variables:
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
    cap = f", and at most {counted(q.max_parents, 'parent')} per variable" if q.max_parents else ""
    yield (
        f"We ran best order score search (Andrews and others, 2023) on {SUBSAMPLES} subsamples of "
        f"{q.n_sampled:,} cases, drawn without replacement{cap}. The score was {_SCORES[q.score]}."
    )
    yield (
        "We report the edges that over half of the graphs had. An edge's strength is the root of "
        "the share of variation that it explains with the other parents held fixed. We call it "
        f"firm if {FIRM:.0%} of the graphs had it and its strength was at least {WEAKEST}. Where "
        "both ends were autocorrelated, it also had to be significant in the first differences or "
        f"on Bartlett's effective sample size (Bonferroni-corrected level {LEVEL})."
    )
    yield (
        f"An edge was directed if {DECIDED:.0%} of the graphs that had it compelled one direction, "
        "through their equivalence class and any knowledge, interventions or order in time."
    )
    result = " ".join(f"We found that {one}." for one in found.failures) or "It passed."
    yield (
        "We checked the model by the independence of the rows, and by the conditional "
        f"independences that the network implies (Holm-corrected level 0.01). {result}"
    )
    yield "A causal reading assumes no unmeasured common cause, no feedback and no selection."
