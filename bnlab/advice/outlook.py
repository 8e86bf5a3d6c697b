"""Which learner suits a table, and what more cases would buy: studies on the source `fitted`."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnlab.advice.question import Question
from bnlab.core.names import as_keywords
from bnlab.core.progress import tracked
from bnlab.generation.fixed_sources import NamedTable
from bnlab.graph import Graph
from bnlab.learning.methods import learn
from bnlab.learning.posterior.edges import MOST_EXACT
from bnlab.study.running import run_study

_SIMULATIONS, _TIMES = 12, [1, 2, 5, 10]
# How many missed edges are as bad as a false one, in the F measure that picks the learner.
_AIMS = {"few false edges": 10.0, "balance": 1.0, "few missed edges": 0.1}
# How far below and above a simulated figure the true one may lie. A study's own intervals allow for
# chance, and not for the weak edges that a fitted network lacks, which matter far more. So these
# are the errors on known networks, from benchmarks/advice_check.py.
_MARGINS = {
    "undirected_precision": (0.3, 1.0),  # an edge that the fitted network lacks may be real
    "undirected_sensitivity": (0.5, 0.1),
    "undirected_f1": (0.4, 0.2),
}


def graphs(q: Question) -> dict[str, Graph]:
    """Each learner's, on the table itself."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # as the findings do
        entries = tracked(list(_entries(q)), "learning", "learners")
        return {label: learn(q.table, **_options(q, entry)) for label, entry in entries}


def learners(q: Question, learned: dict[str, Graph], workers: int | None) -> pd.DataFrame:
    """The best balance first."""
    entries = dict(_entries(q))
    found = _study(q, list(entries), [1], workers).set_index("learner").drop(columns="n_cases")
    p, s = (found[f"undirected_{metric}"].fillna(1) for metric in ("precision", "sensitivity"))
    merits = {aim: ((1 + w) * p * s / (p + w * s)).fillna(0) for aim, w in _AIMS.items()}
    rows = []
    for label in merits["balance"].sort_values(ascending=False, kind="stable").index:
        options, graph = _options(q, entries[label]), learned[label]
        method = options.pop("method")
        row = {"learner": label, "method": method, "score": options.get("score")}
        row["n_edges"] = len(graph.arcs) + len(graph.undirected) + len(graph.marked)
        row |= found.loc[label].round(2).to_dict()
        row["best_for"] = ", ".join(aim for aim in _AIMS if merits[aim].idxmax() == label)
        rows.append(row | {"call": f"bnlab.learn(data, {method!r}{as_keywords(options)})"})
    return pd.DataFrame(rows)


def forecast(q: Question, best: str, workers: int | None) -> pd.DataFrame:
    """The `best` learner, and that of the advice, now and on more cases."""
    found = _study(q, list(dict.fromkeys([best, next(_entries(q))[0]])), _TIMES, workers)
    found.insert(1, "times", found["n_cases"] // len(q.table))
    return found.round(2)


def _options(q: Question, entry: dict[str, Any]) -> dict[str, Any]:
    """Those of `learn` on the user's table."""
    options = entry | q.known | {"seed": q.seed}
    if len(q.versions) > 1:
        options["incomplete"] = "impute"
    return options | ({"context": q.context} if q.context else {})


def _study(q: Question, labels: list[str], times: list[int], workers: int | None) -> pd.DataFrame:
    """A row for each learner and size. In the simulations, nothing acts on a context."""
    known, entries = dict(q.known), dict(_entries(q))
    if into := [(one, other) for one in q.table for other in q.context if one != other]:
        known["forbidden"] = [*known.get("forbidden", []), *into]
    unswept = {option: [value] for option, value in known.items()}
    source = {"kind": "fitted", "name": NamedTable.load(q.versions[0].frame)}
    study = {
        "name": "simulated data sets",
        "seed": q.seed,
        "replicates": _SIMULATIONS,
        "n_cases": [one * len(q.table) for one in times],
        "sources": [source | {"learner": {"method": "boss", **known}}],
        "learners": [{"label": label, **entries[label], **unswept} for label in labels],
    }
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        summary = run_study(study, workers=workers).summary(["learner", "n_cases"])
    # A study adds to a label the options that it was given as lists.
    own = [next(filter(one.startswith, labels)) for one in summary["learner"]]
    found = summary[["learner", "n_cases"]].assign(learner=own)
    for metric, (below, above) in _MARGINS.items():
        found[metric] = summary[metric]
        found[f"{metric}_low"] = (summary[metric] - below).clip(0, 1)
        found[f"{metric}_high"] = (summary[metric] + above).clip(0, 1)
    order = np.lexsort([found["n_cases"], list(map(labels.index, own))])
    return found.iloc[order].reset_index(drop=True)


def _entries(q: Question) -> Iterator[tuple[str, dict[str, Any]]]:
    """The learners that can use all that is known, by label. The first is that of the advice."""
    is_additive, targets = q.score == "additive", q.recorded.targets
    others = ["gaussian_bic"] if is_additive else ["sparse_qnml", "bdeu", "bayes", "mdl", "qnml"]
    for method in ("boss", "hill_climb", "tabu", "k2", "ges"):
        for score in dict.fromkeys([q.score, *others]):
            cap = q.max_parents or (3 if score in ("bdeu", "bayes") else None)
            entry = {"method": method, "score": score, **({"max_parents": cap} if cap else {})}
            yield f"{method}(score={score})", entry
    # Discrete data get `additive` too if they have a context, which a simulation does not.
    scored, test = ({name: "additive"} if is_additive else {} for name in ("score", "test"))
    if q.table.shape[1] <= MOST_EXACT:  # past which its chains take minutes
        yield "posterior", {"method": "posterior", **scored}
    if targets and not targets.is_observed().any():  # the rest use only rows with nothing set
        return
    if not (q.known or q.context or q.lags.any()):
        yield "chow_liu", {"method": "chow_liu", **scored}
    yield "mmhc", {"method": "mmhc", **scored, **test}
    for method in ("pc", "three_phase", "fci"):
        yield method, {"method": method, **test}
