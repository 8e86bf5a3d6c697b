"""Which learner suits a table, and what more cases would buy: studies on the source `fitted`."""

import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnlab.advice.graphs import Question
from bnlab.core.names import as_keywords
from bnlab.core.progress import tracked
from bnlab.generation.fixed_sources import NamedTable
from bnlab.graph import Graph
from bnlab.learning.methods import learn
from bnlab.learning.posterior.edges import MOST_EXACT
from bnlab.study.running import run_study

SIMULATIONS, TIMES = 12, (1, 2, 5, 10)
# How many missed edges are as bad as a false one, in the F measure that picks the learner.
AIMS = {"few false edges": 10.0, "balance": 1.0, "few missed edges": 0.1}
METRICS = ["undirected_precision", "undirected_sensitivity", "undirected_f1"]
_COLUMNS = [f"{metric}{end}" for metric in METRICS for end in ("", "_low", "_high")]


class Outlook:
    """Each part is computed when it is first read.

    The intervals are left empty. A study's own allow for the chance of its simulations, and not for
    the edges that a fitted network lacks, which matter far more.
    """

    def __init__(self, q: Question, table: pd.DataFrame, seed: int, workers: int | None) -> None:
        self._q, self._table, self._seed, self._workers = q, table, seed, workers
        self._context = table.columns[q.n_variables :].tolist()
        self._entries = dict(_entries(q, bool(self._context)))

    def _options(self, label: str) -> dict[str, Any]:
        """Those of `learn` on the user's table."""
        options = self._entries[label] | self._q.known | {"seed": self._seed}
        if len(self._q.versions) > 1:
            options["incomplete"] = "impute"
        return options | ({"context": self._context} if self._context else {})

    @functools.cached_property
    def graphs(self) -> dict[str, Graph]:
        """Each learner's, on the table itself."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # as the findings do
            labels = tracked(list(self._entries), "learning", "learners")
            return {label: learn(self._table, **self._options(label)) for label in labels}

    @functools.cached_property
    def learners(self) -> pd.DataFrame:
        """The best balance first."""
        found = self._study(list(self._entries), [1]).set_index("learner").loc[list(self._entries)]
        precision, sensitivity = (found[metric].fillna(1) for metric in METRICS[:2])
        merits = {
            aim: ((1 + w) * precision * sensitivity / (precision + w * sensitivity)).fillna(0)
            for aim, w in AIMS.items()
        }
        rows = []
        for label in merits["balance"].sort_values(ascending=False, kind="stable").index:
            options, graph = self._options(label), self.graphs[label]
            method = options.pop("method")
            row = {"learner": label, "method": method, "score": options.get("score")}
            row["n_edges"] = len(graph.arcs) + len(graph.undirected) + len(graph.marked)
            row |= found.loc[label, _COLUMNS].to_dict()
            row["best_for"] = ", ".join(aim for aim in AIMS if merits[aim].idxmax() == label)
            rows.append(row | {"call": f"bnlab.learn(data, {method!r}{as_keywords(options)})"})
        return pd.DataFrame(rows)

    @functools.cached_property
    def forecast(self) -> pd.DataFrame:
        """The best of the learners, and `boss`, now and on more cases."""
        labels = [self.learners.at[0, "learner"], next(iter(self._entries))]
        found = self._study(list(dict.fromkeys(labels)), list(TIMES))
        found = found.assign(times=found["n_cases"] // len(self._table))
        found = found.iloc[np.lexsort([found["times"], found["learner"] != labels[0]])]
        return found[["learner", "times", "n_cases", *_COLUMNS]].reset_index(drop=True)

    def _study(self, labels: list[str], times: list[int]) -> pd.DataFrame:
        """In the simulations a context is a variable on which nothing acts."""
        known, names = dict(self._q.known), self._table.columns.tolist()
        if into := [(one, other) for one in names for other in self._context if one != other]:
            known["forbidden"] = [*known.get("forbidden", []), *into]
        unswept = {option: [value] for option, value in known.items()}
        source = {"kind": "fitted", "name": NamedTable.load(self._q.versions[0].frame)}
        study = {
            "name": "simulated data sets",
            "seed": self._seed,
            "replicates": SIMULATIONS,
            "n_cases": [one * len(self._table) for one in times],
            "sources": [source | {"learner": {"method": "boss", **known}}],
            "learners": [{"label": label, **self._entries[label], **unswept} for label in labels],
        }
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            found = run_study(study, workers=self._workers).summary(["learner", "n_cases"])
        # A study adds to a label the options that it was given as lists.
        found["learner"] = [next(filter(one.startswith, labels)) for one in found["learner"]]
        return found.assign(**dict.fromkeys(set(_COLUMNS) - set(METRICS), np.nan))


def _entries(q: Question, has_context: bool) -> Iterator[tuple[str, dict[str, Any]]]:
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
    if len(q.versions[0].names) <= MOST_EXACT:  # past which its chains take minutes
        yield "posterior", {"method": "posterior", **scored}
    if targets and not targets.is_observed().any():  # the rest use only rows with nothing set
        return
    if not (q.known or has_context or q.lags.any()):
        yield "chow_liu", {"method": "chow_liu", **scored}
    yield "mmhc", {"method": "mmhc", **scored, **test}
    for method in ("pc", "three_phase", "fci"):
        yield method, {"method": method, **test}
