"""One data set and its runs: simulate, learn and compare, into rows for the store."""

import itertools
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from bnlab.comparison.compare import compare
from bnlab.comparison.counts import count
from bnlab.generation.sources import draw, simulate
from bnlab.graph import Matrix, to_matrix
from bnlab.learning.counting import Encoded, encode
from bnlab.learning.methods import apply
from bnlab.study.plan import Group, Learner, Plan
from bnlab.study.rows import counter_version, pack_graph, pack_nodes

Row = dict[str, Any]


class Batch(NamedTuple):
    """Runs of one group, each as (replicate, learner). Groups and learners go by position."""

    group: int
    runs: list[tuple[int, int]]


class DataSet(NamedTuple):
    """A data set, encoded once for all its learners."""

    frame: pd.DataFrame
    encoded: Encoded
    truth: Matrix
    learner_seed: int
    row: Row  # what all its rows share


def warm_up(learners: Iterable[Learner]) -> None:
    """Compile or load the kernels, so that no run's `seconds` includes that."""
    data, truth = simulate("random", 4, seed=0, n_variables=3)
    encoded = encode(data)
    for function in {learner.method.function for learner in learners if learner.method.builtin}:
        function(encoded, seed=0)
    compare(truth, truth)


def try_named_options(plan: Plan) -> None:
    """Refuse options that name variables, such as K2's order, if a source's do not fit them."""
    naming = [
        learner
        for learner in plan.learners
        if learner.method.builtin
        and any(isinstance(value, list | dict) for value in learner.method.canonical().values())
    ]
    sources = {g.columns["source"]: g.source for g in plan.groups if g.source.builtin}
    for learner, (name, source) in itertools.product(naming, sources.items()):
        try:
            learner.method(draw(source, 1, 0)[0], 0)
        except ValueError as error:
            raise ValueError(f"{learner.columns['learner']} on {name}: {error}") from None


def run_batch(plan: Plan, batch: Batch) -> list[Row]:
    """The rows of a batch, in its order."""
    rows = []
    for replicate, runs in itertools.groupby(batch.runs, key=lambda run: run[0]):
        data = make_data_set(plan.groups[batch.group], replicate)
        rows += [run_learner(data, plan.learners[learner]) for _, learner in runs]
    return rows


def make_data_set(group: Group, replicate: int) -> DataSet:
    """Draw one replicate of a group."""
    data_seed, learner_seed = group.seeds(replicate)
    frame, graph = draw(group.source, group.n_cases, data_seed)
    encoded = encode(frame)
    truth = to_matrix(graph, encoded.names)
    row = {
        "group": group.key,
        "replicate": replicate,
        "n_variables": len(truth),
        "nodes": pack_nodes(encoded.names),
        "truth": pack_graph(truth),
    }
    return DataSet(frame, encoded, truth, learner_seed, row)


def run_learner(data: DataSet, learner: Learner) -> Row:
    """Run one learner, and compare its graph with the truth."""
    started = time.perf_counter()
    graph = apply(learner.method, data.frame, data.encoded, data.learner_seed)
    seconds = time.perf_counter() - started
    estimate = to_matrix(graph, data.encoded.names)
    counts, cyclic = count(data.truth, estimate)
    return {
        **data.row,
        "learner": learner.key,
        "status": "ok",
        "message": "",
        "seconds": seconds,
        "estimate": pack_graph(estimate),
        "counted_by": counter_version(),
        "cyclic": cyclic,
        **counts._asdict(),
    }
