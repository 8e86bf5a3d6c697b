"""What more cases would buy, from a study of networks that could have made the user's table."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.arrays import Matrix
from bnlab.generation.network import fit_network
from bnlab.graph import Graph, from_matrix
from bnlab.study.running.run_study import run_study

TIMES = (2, 5, 10)
LOOK_ALIKES = 12  # for each number of cases
METRICS = ["undirected_precision", "undirected_sensitivity", "undirected_f1"]
_MOST_FOR_POSTERIOR = 25  # variables; beyond, its runs take minutes


def look_alike(
    data: pd.DataFrame, graphs: Matrix, score: str, n_cases: int, *, seed: int
) -> tuple[pd.DataFrame, Graph]:
    """A network from the posterior, and the user's own cases followed by new ones from it.

    One fitted graph would not do: it has only the strong edges, and flatters its own learner.
    """
    rng = np.random.default_rng(seed)
    truth = from_matrix(tuple(data.columns), graphs[rng.integers(len(graphs))])
    more = fit_network(data, truth, score, rng).sample(n_cases - len(data), seed=rng)
    return pd.concat([data, more], ignore_index=True), truth


def forecast(
    data: pd.DataFrame,
    graphs: Matrix,
    score: str,
    tried: list[dict[str, Any]],
    learners: pd.DataFrame,
    seed: int,
    workers: int | None,
) -> pd.DataFrame:
    """The posterior and the best search, now and on more cases."""
    searches = learners[learners["score"].notna() & (learners["method"] != "posterior")]
    names = ["posterior"] * (data.shape[1] <= _MOST_FOR_POSTERIOR) + [searches["learner"].iloc[0]]
    coded = pd.DataFrame(
        {
            i: column.cat.rename_categories(range(len(column.cat.categories))).cat.as_unordered()
            for i, (_, column) in enumerate(data.items())
        }
    )
    study = {
        "name": "look-alikes",
        "seed": seed,
        "replicates": LOOK_ALIKES,
        "n_cases": [times * len(data) for times in TIMES],
        "sources": [functools.partial(look_alike, coded, graphs, score)],
        "learners": [entry for entry in tried if entry["label"] in names],
    }
    later = run_study(study, workers=workers).summary(["learner", "n_cases"])
    now = learners.loc[learners["learner"].isin(names), ["learner", *METRICS]]
    table = pd.concat([now.assign(n_cases=len(data)), later])
    table = table.sort_values(["learner", "n_cases"], key=_in_order(names), ignore_index=True)
    ends = [f"{metric}{end}" for metric in METRICS for end in ("", "_low", "_high")]
    return table.assign(times=table["n_cases"] // len(data))[["learner", "times", "n_cases", *ends]]


def _in_order(names: list[str]) -> Any:
    return lambda column: column.map(names.index) if column.name == "learner" else column
