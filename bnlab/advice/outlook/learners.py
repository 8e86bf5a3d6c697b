"""What each learner can be expected to get right, with the posterior standing in for the truth."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnlab.advice.weighing import Question
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.escaping import as_keywords
from bnlab.graph import Graph, from_matrix, to_matrix
from bnlab.learning.answers import Answer
from bnlab.learning.gaps.evidence import Scoring
from bnlab.learning.gaps.support import supported_edges
from bnlab.learning.gaps.voting import combine
from bnlab.learning.methods import apply, bind_learner
from bnlab.learning.posterior.edges import likely_arcs
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.encoded import reads_moments

# How many missed edges are as bad as a false one, in the F measure that picks the learner.
AIMS = {"few false edges": 10.0, "balance": 1.0, "few missed edges": 0.1}


def entries(q: Question) -> Iterator[dict[str, Any]]:
    """The learners to try, as a study would list them: those that can use all that is known."""
    targets = q.cases[0].targets
    shared = q.known | ({"incomplete": "impute"} if len(q.versions) > 1 else {})
    search = {"max_parents": q.max_parents, **shared}
    for threshold in (0.5, 0.8, 0.25):
        label = "posterior" if threshold == 0.5 else f"posterior(threshold={threshold})"
        yield {
            "label": label,
            "method": "posterior",
            "score": q.score,
            "threshold": threshold,
            **search,
        }
    scores, score, test = ["bdeu", "bayes", "mdl", "qnml"], {}, {}
    if reads_moments(q.score):
        scores = ["additive", "gaussian_bic"]
        score, test = {"score": "additive"}, {"test": "additive"}
    for method in ("hill_climb", "tabu", "boss", "k2", "ges"):
        for one in scores:
            yield {"label": f"{method}(score={one})", "method": method, "score": one, **search}
    if targets and not targets.is_observed().any():  # the rest use only rows with nothing set
        return
    if not q.known:
        yield {"label": "chow_liu", "method": "chow_liu", **score, **shared}
    tests = {**test, "max_conditioning": q.max_parents}
    yield {"label": "mmhc", "method": "mmhc", "score": scores[0], **tests, **search}
    for method in ("pc", "three_phase", "fci"):
        yield {"label": method, "method": method, **tests, **shared}


def estimate(q: Question, entry: dict[str, Any], arcs: Floats, seed: int) -> Graph:
    """The graph that `learn` gives. It reuses the imputations and the posterior's `arcs`."""
    names = q.cases[0].names
    if entry["method"] == "posterior":
        required = np.argwhere(q.knowledge.required).tolist()
        return from_matrix(names, likely_arcs(arcs, entry["threshold"], q.max_parents, required))
    graph = combine([run_learner(entry, cases, seed) for cases in q.cases], names).graph
    if q.recorded is None:
        return graph
    return supported_edges(
        q.recorded, Scoring(entry.get("score", q.score)), graph, q.knowledge.required
    )


def run_learner(entry: dict[str, Any], cases: Cases, seed: int) -> Answer:
    """One of `entries`, on complete cases. What it would warn of, the posterior already has."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return apply(bind_learner(entry["method"], _options(entry)), cases, seed)


def expected_metrics(
    tried: list[dict[str, Any]], estimates: dict[str, Graph], graphs: Matrix, seed: int
) -> pd.DataFrame:
    """Each learner against every one of `graphs[draw]`, the best balance first.

    A metric is its mean over the draws where it is defined, and its interval their middle 95%.
    """
    skeletons = np.triu(graphs | graphs.transpose(0, 2, 1))
    true, rows, merits = skeletons.sum(axis=(1, 2)), [], []
    for entry in tried:
        matrix = to_matrix(estimates[entry["label"]])
        learned = np.triu(matrix | matrix.T)
        found, n = pd.Series(skeletons[:, learned].sum(axis=1)), int(learned.sum())
        row = {"learner": entry["label"], "method": entry["method"], "score": entry.get("score")}
        row["n_edges"] = n
        for name, draws in (
            ("undirected_precision", found / n),
            ("undirected_sensitivity", found / true),
            ("undirected_f1", 2 * found / (true + n)),
        ):
            mean, (low, high) = draws.mean(), draws.quantile([0.025, 0.975])
            row |= {name: mean, f"{name}_low": min(low, mean), f"{name}_high": max(high, mean)}
        written = as_keywords(_options(entry) | {"seed": seed})
        rows.append(row | {"call": f"bnlab.learn(data, {entry['method']!r}{written})"})
        # No edge where there is none is perfect.
        merits.append([((1 + w) * found / (true + w * n)).fillna(1).mean() for w in AIMS.values()])
    winners = dict(zip(AIMS, np.argmax(np.round(merits, 9), axis=0), strict=True))
    best_for = [", ".join(aim for aim in AIMS if winners[aim] == i) for i in range(len(rows))]
    table = pd.DataFrame(rows).assign(best_for=best_for)
    balance = np.round(merits, 9)[:, list(AIMS).index("balance")]
    return table.take(np.argsort(-balance, kind="stable")).reset_index(drop=True)


def _options(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if name not in ("label", "method")}
