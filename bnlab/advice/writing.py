"""Advice in words: the findings, and a paragraph on the method."""

from collections.abc import Hashable, Iterable, Iterator
from importlib.metadata import version

import pandas as pd

from bnlab.advice.columns import BINNED
from bnlab.advice.edges import DECIDED, FIRM, ROWS, WEAKEST
from bnlab.advice.graphs import SUBSAMPLES
from bnlab.advice.network import Network
from bnlab.advice.question import Question
from bnlab.advice.rows import LEVEL
from bnlab.core.names import listed

_FEWEST_CHECKED = 200  # the rows of the smallest tables on which firm edges reached the figure
# From benchmarks/advice_edges.py.
_ON_REAL_TABLES = (
    "On three real tables with a known network, 56 of 65 firm edges were in that network."
)


def findings(found: Network) -> list[str]:
    """Each starts with a sentence that can stand alone. The notes that warn come last."""
    q, edges = found.question, found.edges
    said = [] if q.checked is None else [_on_graph(q.checked, edges)]
    rises = _rises(q.table, edges)
    if q.outcome is not None:
        said.append(_on_outcome(q.outcome, edges, rises))
    said += [_counts(q, edges), _trust(found)]
    if len(edges):
        said.append(
            "An edge is not proof of a cause. Something that the table lacks may drive both of its "
            "ends, and arrows are wrong far more often than edges."
        )
    if rises:
        ways = _joined(f"{name} {way}" for name, way in rises.items())
        said[-1] += f" For the signs, these count as rising: {ways}."
    return [*said, *(note for note in found.notes if note.startswith("Take care"))]


def _on_graph(checked: pd.DataFrame, edges: pd.DataFrame) -> str:
    n_rejected, n_tested = checked["rejected"].sum(), checked["p_value"].count()
    if not n_tested:
        return "Your graph implies no independence that this table can test."
    text = (
        f"The table rejects {n_rejected or 'none'} of the {n_tested} independences that your "
        "graph implies."
    )
    if not n_rejected:
        text += " That does not prove it, since other graphs fit too, and so do spare arcs."
    elif edges["doubt"].eq(ROWS).any():
        text += " The tests reject too often here, since the rows are not independent."
    return " ".join([text, *checked.attrs["notes"]])


def _counted(n: int, noun: str) -> str:
    """As in "no edge", "1 edge" and "2 edges"."""
    return f"{n:,} {noun}s" if n > 1 else f"{n or 'no'} {noun}"


def _joined(words: Iterable[object], most: int = 6) -> str:
    return listed(map(str, words), most)


def _rises(table: pd.DataFrame, edges: pd.DataFrame) -> dict[Hashable, str]:
    """For the ends of signed edges that have two words for states, which way is up."""
    found = {}
    for name in edges.loc[edges["sign"] != 0, ["parent", "child"]].to_numpy(object).ravel():
        if table[name].dtype == "category" and not table[name].cat.ordered:
            low, high = table[name].cat.remove_unused_categories().cat.categories
            if isinstance(low, str):
                found[name] = f"from {low} to {high}"
    return found


def _counts(q: Question, edges: pd.DataFrame) -> str:
    n_firm = int(edges["firm"].sum())
    kinds = f"{_counted(n_firm, 'firm edge')} and {_counted(len(edges) - n_firm, 'faint one')}"
    within = f", given {_joined(q.context)}" if q.context else ""
    share = f"{len(q.table):,} of the" if len(q.table) < q.n_given else "all"
    text = f"The {len(q.variables)} variables have {kinds}{within}."
    text += f" That is from {share} {q.n_given:,} rows"
    if n_imputed := q.table.isna().any(axis=1).sum():
        text += f", with missing values imputed in {n_imputed:,} of them"
    return f"{text}. Set aside: {_joined(aside)}." if (aside := _set_aside(q)) else f"{text}."


def _set_aside(q: Question) -> list[str]:
    """Each such column, with the reason."""
    aside = {name: use for name, use in q.uses.items() if use.startswith("set aside")}
    return [f"{name} ({use.removeprefix('set aside: ')})" for name, use in aside.items()]


def _trust(found: Network) -> str:
    """A share of real edges is given only where it was measured, and the checks pass."""
    edges, n_rows = found.edges, len(found.question.table)
    if found.failures:
        return (
            "The model failed a check on this table, so we cannot say what share of the edges is "
            f"real. {' '.join(f'It found that {one}' for one in found.failures)}"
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


def _on_outcome(outcome: Hashable, edges: pd.DataFrame, rises: dict[Hashable, str]) -> str:
    edges = edges.sort_values(["firm", "strength"], ascending=False, kind="stable")
    at = edges[(edges["parent"] == outcome) | (edges["child"] == outcome)]
    others = at["parent"].where(at["child"] == outcome, at["child"])
    signs = at["sign"].map({1: "positive", -1: "negative", 0: "no clear sign"})
    words = [
        f"{other} {rises.get(other, '')}".strip() + f" ({sign}{'' if is_firm else ', faint'})"
        for other, sign, is_firm in zip(others, signs, at["firm"], strict=True)
    ]
    named = pd.Series(words, at.index, dtype=object)
    acts, loose = at["directed"] & (at["child"] == outcome), named[~at["directed"]]
    text = f"Nothing is shown to act directly on {outcome}."
    if len(causes := named[acts & at["firm"]]):
        text = f"What appears to act directly on {outcome}: {_joined(causes)}."
    if len(leads := named[acts & ~at["firm"]]):
        text += f" What may act on it: {_joined(leads)}."
    if len(loose):
        text += (
            f" What is joined to it in an unknown direction: {_joined(loose)}. If you know which "
            "comes first, state it as tiers."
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


def methods(found: Network) -> Iterator[str]:
    """In the first person plural, and with every setting that changes a result."""
    q = found.question
    yield (
        f"We learned a Bayesian network over {len(q.variables)} variables from {len(q.table):,} "
        f"cases with bnlab {version('bnlab')} (seed {q.seed})."
    )
    if n_lost := q.n_given - len(q.table):
        cause = "lags or missing values" if q.lags.any() else "missing values"
        yield f"We left out {_counted(n_lost, 'further case')} because of {cause}."
    if aside := _set_aside(q):
        yield f"We set aside {_joined(aside, _ALL)}."
    if q.lags.any():
        yield f"Causes could lie up to {_counted(int(q.lags.max()), 'step')} back in time."
    if len(q.versions) > 1:
        yield (
            f"Missing values were imputed {len(q.versions)} times, on the assumption that they are "
            "missing at random, and the subsamples took the imputations in turn."
        )
    if q.incomplete == "state":
        yield "A missing value counted as a category."
    if bins := [q.table[name] for name, use in q.uses.items() if use == BINNED]:
        each = (f"{one.name} ({'; '.join(one.cat.categories)})" for one in bins)
        yield f"We binned {_joined(each, _ALL)}."
    if q.context:
        yield f"Every variable was adjusted for {_joined(q.context, _ALL)}."
    if targets := q.recorded.targets:
        yield (
            f"In {_counted(int((~targets.is_observed()).sum()), 'case')} an intervention had set "
            "some variable, and those cases were left out of that variable's own score."
        )
    if len(tiers := q.known.get("tiers", [])) > 1:
        order = "; ".join(", ".join(map(str, tier)) for tier in tiers)
        yield f"No arc was allowed from a later to an earlier of these tiers: {order}."
    for option, verb in {"required": "required", "forbidden": "forbade"}.items():
        if arcs := q.known.get(option):
            yield f"We {verb} {_joined((f'{a} → {b}' for a, b in arcs), _ALL)}."
    cap = f", and at most {_counted(q.max_parents, 'parent')} per variable" if q.max_parents else ""
    yield (
        f"We ran best order score search (Andrews and others, 2023) on {SUBSAMPLES} subsamples of "
        f"{q.n_sampled:,} cases, drawn without replacement{cap}. The score was {_SCORES[q.score]}. "
        "We report the edges that over half of the graphs had. An edge's strength is the root of "
        "the share of variation that it explains with the other parents held fixed. We call it "
        f"firm if {FIRM:.0%} of the graphs had it and its strength was at least {WEAKEST}."
    )
    if q.is_independent:
        yield "We took the rows to be independent."
    else:
        yield (
            "Where both ends were autocorrelated, it also had to be significant in the first "
            f"differences or on the effective sample size (Bonferroni-corrected level {LEVEL}). "
            "That size was the smaller of Bartlett's and of that from the autocorrelations of the "
            "residuals' products."
        )
    result = " ".join(f"We found that {one.clause}." for one in found.failures) or "It passed."
    yield (
        f"An edge was directed if {DECIDED:.0%} of the graphs that had it compelled one direction, "
        "through their equivalence class and any knowledge, interventions or order in time. We "
        "checked the model by the conditional independences that the network implies "
        f"(Holm-corrected level 0.01), unless the rows were dependent. {result}"
    )
    if q.outcome is not None:
        yield (
            f"We estimated total effects on {q.outcome} by regression, in DAGs drawn from each "
            "graph's equivalence class. Each was adjusted for the cause's parents (Maathuis, "
            "Kalisch and Bühlmann, 2009), and for the outcome's causes that were known to come "
            "earlier. A DAG counted as no effect if the outcome came first in it, and half as none "
            "if neither a path nor our knowledge ordered the two. We report the mean, and an "
            "interval that holds the 95% intervals of all but 2.5% of the DAGs on each side."
        )
        if targets:
            yield "That left out the cases in which the outcome, or another of its causes, was set."
        if not q.is_independent:
            yield "Where both residuals were autocorrelated, we used the effective sample size."
    yield "A causal reading assumes no unmeasured common cause, no feedback and no selection."
