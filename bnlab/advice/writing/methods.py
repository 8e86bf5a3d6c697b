"""A paragraph of methods for a paper, from what was in fact done."""

from collections.abc import Iterator
from importlib.metadata import version

from bnlab.advice import checks
from bnlab.advice.edges import DECIDED, FIRM, WEAKEST
from bnlab.advice.network import Network
from bnlab.advice.preparing.asking import Asked
from bnlab.advice.preparing.uses import BINNED
from bnlab.advice.weighing import COARSE, Question
from bnlab.advice.writing.findings import counted, joined
from bnlab.learning.posterior.edges import MOST_EXACT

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
