"""What each learner can be expected to get right, and what more cases would buy."""

import functools
import warnings
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from bnlab.advice.effects import Variable, as_variable, basis_of
from bnlab.advice.posterior import Estimated, Question
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.frames import Column
from bnlab.core.limits import n_families
from bnlab.core.names import as_keywords
from bnlab.core.targets import Targets
from bnlab.graph import Graph, from_matrix, to_matrix
from bnlab.graph.equivalence import causal_order
from bnlab.learning.answers import Answer
from bnlab.learning.methods import apply, bind_learner, supported_answer
from bnlab.learning.missing.imputation import draw_conditional, nearest
from bnlab.learning.posterior.edges import likely_arcs
from bnlab.learning.scores.cases import Cases, within_context
from bnlab.learning.scores.seam import reads_moments
from bnlab.study.running import run_study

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
    if q.recorded is None:
        return run_learner(entry, q.cases[0], seed).graph
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        learner = bind_learner(entry["method"], _options(entry))
        return supported_answer(
            learner, lambda told: [apply(told, cases, seed) for cases in q.cases], q.recorded
        ).graph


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


TIMES = (2, 5, 10)
SIMULATIONS = 12
METRICS = ["undirected_precision", "undirected_sensitivity", "undirected_f1"]
_ENDS = [f"{metric}{end}" for metric in METRICS for end in ("", "_low", "_high")]
_MOST_FOR_POSTERIOR = 60_000  # families, as 25 variables have; beyond, its runs take minutes


def simulated(
    data: pd.DataFrame, targets: Targets | None, graphs: Matrix, n_cases: int, *, seed: int
) -> tuple[pd.DataFrame, Graph]:
    """A network from the posterior, and the user's own cases followed by new ones from it.

    One fitted graph would not do: it has only the strong edges, and flatters its own learner. A
    new case has the context, and the values that were set, of the old case whose turn it is.
    """
    rng, n, width = np.random.default_rng(seed), graphs.shape[1], data.shape[1]
    dag, turns = graphs[rng.integers(len(graphs))], np.arange(n_cases) % len(data)
    old = [as_variable(column) for _, column in data.items()]
    levels = [one.levels[turns] for one in old]
    read = [  # [variable][level]
        Column(basis_of(one)[:, 0], 0)
        if one.is_continuous
        else Column(np.arange(one.n_levels), one.n_levels)
        for one in old
    ]
    for child in causal_order(dag) or ():
        parents = [*np.flatnonzero(dag[:, child]).tolist(), *range(n, width)]
        is_free = ~targets.is_set(child) if targets else np.ones(len(data), dtype=bool)
        rows, new = np.flatnonzero(is_free), is_free[turns] & (np.arange(n_cases) >= len(data))
        family = [
            Column(read[i].values[old[i].levels[rows]], read[i].n_states) for i in [child, *parents]
        ]
        if parents and len(rows) and (model := draw_conditional(family, rng)):
            given = [read[i].values[levels[i][new]] for i in parents]
            drawn = model.draw(rng.standard_normal(new.sum()), given)
            levels[child][new] = nearest(read[child].values, drawn)
        else:
            levels[child][new] = rng.choice(old[child].levels[rows], new.sum())
    columns = {i: _values(data.iloc[:, i], old[i], levels[i]) for i in range(width)}
    return pd.DataFrame(columns), from_matrix(range(width), np.pad(dag, (0, width - n)))


def _values(column: pd.Series, variable: Variable, levels: Any) -> Any:
    return column.array.take(np.unique(variable.levels, return_index=True)[1][levels])


def on_first_rows(
    entry: dict[str, Any],
    names: tuple[Hashable, ...],
    n_variables: int,
    targets: Targets | None,
    n_rows: int,
    data: pd.DataFrame,
    *,
    seed: int,
) -> Matrix:
    """A learner on the start of a simulated data set, so all sizes share their networks."""
    whole = Cases(data[:n_rows].set_axis(list(names), axis=1))
    whole.targets = targets and targets.of_rows(np.arange(n_rows) % len(targets.of_case))
    found = run_learner(entry, within_context(whole, n_variables), seed).graph
    return np.pad(to_matrix(found), (0, len(names) - n_variables))


def forecast(
    q: Question,
    found: Estimated,
    tried: list[dict[str, Any]],
    learners: pd.DataFrame,
    seed: int,
    workers: int | None,
) -> pd.DataFrame:
    """The posterior and the best search, now and on more cases."""
    searches = learners[learners["score"].notna() & (learners["method"] != "posterior")]
    names = ["posterior"] * (n_families(q.n_variables, q.max_parents) <= _MOST_FOR_POSTERIOR)
    names.append(searches["learner"].iloc[0])
    whole, graphs = q.versions[0], found.graphs[found.version_of == 0]
    by_label, shared = (
        {one["label"]: one for one in tried},
        (whole.names, q.n_variables, whole.targets),
    )
    study = {
        "name": "simulated data sets",
        "seed": seed,
        "replicates": SIMULATIONS,
        "n_cases": TIMES[-1] * whole.n_cases,
        "sources": [functools.partial(simulated, _coded(whole.frame), whole.targets, graphs)],
        "learners": [
            {
                "label": f"{name} x {times}",
                "method": functools.partial(
                    on_first_rows, by_label[name], *shared, times * whole.n_cases
                ),
            }
            for name in names
            for times in TIMES
        ],
    }
    later = run_study(study, workers=workers).summary("learner").set_index("learner")
    now, parts = learners.set_index("learner"), []
    for name in names:
        ahead = later.loc[[f"{name} x {times}" for times in TIMES], _ENDS]
        rows = pd.concat([now.loc[[name], METRICS], ahead], ignore_index=True)
        parts.append(_never_falling(rows).assign(learner=name, times=(1, *TIMES)))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(n_cases=table["times"] * whole.n_cases)[
        ["learner", "times", "n_cases", *_ENDS]
    ]


def _coded(frame: pd.DataFrame) -> pd.DataFrame:
    """With numbers for names and states, which any study can hold."""
    columns = [column.array for _, column in frame.items()]
    for i, values in enumerate(columns):
        if isinstance(values, pd.Categorical):
            columns[i] = values.rename_categories(range(len(values.categories)))
    return pd.DataFrame(dict(enumerate(columns)))


def _never_falling(rows: pd.DataFrame) -> pd.DataFrame:
    """More cases hide no edge, so a dip in sensitivity is only the noise of a few simulations."""
    metric = "undirected_sensitivity"
    if rows[metric].notna().all():
        now, *later = rows[metric]
        rows[metric] = [now, *np.maximum(isotonic_regression(later).x, now)]
        rows[f"{metric}_low"] = np.minimum(rows[f"{metric}_low"], rows[metric])
        rows[f"{metric}_high"] = np.maximum(rows[f"{metric}_high"], rows[metric])
    return rows
