"""What more cases would buy, from a study of networks that could have made the user's table."""

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from bnlab.advice.outlook.learners import run_learner
from bnlab.advice.sizes.regression import as_variable
from bnlab.advice.weighing import Question, Weighed
from bnlab.core.arrays import Matrix
from bnlab.core.limits import n_families
from bnlab.core.targets import Targets
from bnlab.graph import Graph, from_matrix, to_matrix
from bnlab.graph.equivalence import causal_order
from bnlab.learning.gaps.models import Variable, draw_values
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.context import within_context
from bnlab.study.running import run_study

TIMES = (2, 5, 10)
LOOK_ALIKES = 12
METRICS = ["undirected_precision", "undirected_sensitivity", "undirected_f1"]
_ENDS = [f"{metric}{end}" for metric in METRICS for end in ("", "_low", "_high")]
_MOST_FOR_POSTERIOR = 60_000  # families, as 25 variables have; beyond, its runs take minutes


def look_alike(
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
    for child in causal_order(dag) or ():
        parents = [*np.flatnonzero(dag[:, child]).tolist(), *range(n, width)]
        is_free = ~targets.is_set(child) if targets else np.ones(len(data), dtype=bool)
        rows, new = np.flatnonzero(is_free), is_free[turns] & (np.arange(n_cases) >= len(data))
        if parents and len(rows):
            family, given = [old[i] for i in [child, *parents]], [levels[i][new] for i in parents]
            levels[child][new] = draw_values(family, rows, given, rng)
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
    """A learner on the start of a look-alike. So every size is judged on the same networks."""
    whole = Cases(data[:n_rows].set_axis(list(names), axis=1))
    whole.targets = targets and targets.of_rows(np.arange(n_rows) % len(targets.of_case))
    found = run_learner(entry, within_context(whole, n_variables), seed).graph
    return np.pad(to_matrix(found), (0, len(names) - n_variables))


def forecast(
    q: Question,
    found: Weighed,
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
        "name": "look-alikes",
        "seed": seed,
        "replicates": LOOK_ALIKES,
        "n_cases": TIMES[-1] * whole.n_cases,
        "sources": [functools.partial(look_alike, _coded(whole.frame), whole.targets, graphs)],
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
    """More cases hide no edge, so a dip in sensitivity is the noise of a few look-alikes."""
    metric = "undirected_sensitivity"
    if rows[metric].notna().all():
        now, *later = rows[metric]
        rows[metric] = [now, *np.maximum(isotonic_regression(later).x, now)]
        rows[f"{metric}_low"] = np.minimum(rows[f"{metric}_low"], rows[metric])
        rows[f"{metric}_high"] = np.maximum(rows[f"{metric}_high"], rows[metric])
    return rows
