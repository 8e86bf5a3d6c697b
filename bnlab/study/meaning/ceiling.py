"""The ceiling of a study: the posterior, under the true prior, on the study's own data sets."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bnlab.core.progress import silenced, tracked
from bnlab.graph import Graph, to_matrix
from bnlab.learning.posterior.edges import ChainWarning, edge_probabilities
from bnlab.simulation import simulate
from bnlab.study.plan import seeds
from bnlab.study.results import Results, manifest_of
from bnlab.study.running import check_workers
from bnlab.study.summary import GROUP

_SCORES = {1.0: "k2", 0.5: "bayes"}  # by the source's concentration
_OPTIONS = ("max_parents", "n_states", "concentration")
_SPOILERS = ("hidden", "noise", "missing", "intervened")


def ceiling(results: Results, *, workers: int | None = None) -> pd.DataFrame:
    """Every pair of variables of every data set, ranked within its group by the posterior.

    The posterior has the prior that made the networks, so no learner that sees only the data can
    expect more true edges than as many pairs from the top of this ranking hold.

    Parameters
    ----------
    results : Results
        A study of ``random`` sources of the uniform shape and concentration 1 or 0.5, with no
        measurement error, missing values, interventions or hidden variables. Its data sets are
        drawn again.
    workers : int, optional
        The number of processes; by default one per core.

    Returns
    -------
    DataFrame
        A row per pair: its `source`, `n_cases` and `replicate`, the edge's `probability`, whether
        it is `true`, and whether the sampler's chains `agreed`. `precision` and `sensitivity` are
        those of keeping the group's first `n_edges` pairs.

    Examples
    --------
    Two data sets of five variables have twenty pairs. Keeping them all finds every true edge.

    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 5}
    >>> study = {"replicates": 2, "n_cases": 50, "sources": source, "learners": "hill_climb"}
    >>> pairs = bnlab.report.ceiling(bnlab.run_study(study, workers=1), workers=1)
    >>> pairs[["n_edges", "sensitivity"]].tail(1)
        n_edges  sensitivity
    19       20          1.0
    """
    manifest, runs = manifest_of(results), results.runs
    groups = {tuple(one["columns"][key] for key in GROUP): one for one in manifest["groups"]}
    jobs = []
    for row, run in runs[runs["status"] == "ok"].drop_duplicates([*GROUP, "replicate"]).iterrows():
        group = groups[run["source"], run["n_cases"]]
        _require_known_prior(group)
        truth = results.graphs(row)[0]
        jobs.append(delayed(_pairs)(group, run["replicate"], manifest.get("n_test", 0), truth))
    if not jobs:
        raise ValueError("a ceiling needs at least one successful run")
    done = Parallel(check_workers(workers), return_as="generator")(jobs)
    steps = zip(tracked(jobs, "ceiling", "data sets"), done, strict=True)
    pairs = pd.concat([frame for _, frame in steps], ignore_index=True)
    pairs["group"] = pairs.groupby(GROUP, sort=False).ngroup()
    pairs = pairs.sort_values(["group", "probability"], ascending=[True, False], ignore_index=True)
    true = pairs.groupby("group")["true"]
    n_edges, hits = true.cumcount() + 1, true.cumsum()
    return pairs.drop(columns="group").assign(
        n_edges=n_edges, precision=hits / n_edges, sensitivity=hits / true.transform("sum")
    )


def _require_known_prior(group: dict[str, Any]) -> None:
    columns = group["columns"]
    if not (
        group.get("kind") == "random"
        and columns["source_shape"] == "uniform"
        and columns["source_concentration"] in _SCORES
        and not any(columns.get(f"source_{name}") for name in _SPOILERS)
    ):
        raise ValueError(
            f"{columns['source']} has no known ceiling: that takes a random source of uniform "
            "shape and concentration 1 or 0.5, with no measurement error, missing values, "
            "interventions or hidden variables"
        )


def _pairs(group: dict[str, Any], replicate: int, n_test: int, truth: Graph) -> pd.DataFrame:
    columns, (data_seed, seed) = group["columns"], seeds(group["stream"], replicate)
    options = {name: columns[f"source_{name}"] for name in (*_OPTIONS, "max_states")}
    n_cases, n = columns["n_cases"], len(truth.nodes)
    data, drawn = simulate("random", n_cases + n_test, seed=data_seed, n_variables=n, **options)
    if drawn != truth:
        raise ValueError(
            "this NumPy draws other data than the stored runs had: run the study again"
        )
    with (
        silenced(),
        warnings.catch_warnings(record=True, action="always", category=ChainWarning) as warned,
    ):
        arcs = edge_probabilities(
            data.iloc[:n_cases],
            score=_SCORES[options["concentration"]],
            max_parents=options["max_parents"],
            seed=seed,
        ).to_numpy()
    true, upper = to_matrix(truth, data.columns), np.triu_indices(n, 1)
    return pd.DataFrame(
        {
            **{key: columns[key] for key in GROUP},
            "replicate": replicate,
            "probability": (arcs + arcs.T)[upper],
            "true": (true | true.T)[upper],
            "agreed": not any(one.category is ChainWarning for one in warned),
        }
    )
