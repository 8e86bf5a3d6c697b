"""One data set and its runs: simulate, learn and compare, into rows for the store."""

import itertools
import signal
import time
import traceback
import warnings
import zlib
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from bnlab.comparison.measure import measure
from bnlab.comparison.prediction import predict
from bnlab.comparison.truth import Truth
from bnlab.core.frames import Table, to_table
from bnlab.generation.sources import draw, simulate
from bnlab.graph import to_matrix
from bnlab.learning.methods import apply
from bnlab.learning.posterior.edges import ChainWarning
from bnlab.learning.scores.encoded import Encoded, encode
from bnlab.study.planning.hints import inform
from bnlab.study.planning.plan import Group, Learner, Plan
from bnlab.study.results.row_format import counter_version, pack_graph, pack_nodes

Row = dict[str, Any]
T = TypeVar("T")


class Batch(NamedTuple):
    """Runs of one group, each as (replicate, learner). Groups and learners go by position."""

    group: int
    runs: list[tuple[int, int]]


class DataSet(NamedTuple):
    """A data set, encoded once for all its learners."""

    frame: pd.DataFrame
    encoded: Encoded
    truth: Truth
    whole: Table | None  # with the held-out cases, which come last
    learner_seed: int
    row: Row  # what all its rows share


def warm_up(learners: Iterable[Learner]) -> None:
    """Compile or load the kernels, so that no run's `seconds` includes that."""
    data, truth = simulate("random", 4, seed=0, n_variables=3)
    encoded = encode(data)
    for builtin in {learner.method.builtin for learner in learners if learner.method.builtin}:
        builtin.function(encoded, seed=0)
        if builtin.warm_up:
            builtin.warm_up(encoded)
    measure(Truth(to_matrix(truth), 3), to_matrix(truth), None, ())


def check_learners_fit(plan: Plan) -> None:
    """Refuse our learners where a built-in source is too wide for them, or lacks a named column."""
    groups = {group.columns["source"]: group for group in plan.groups if group.source.builtin}
    for name, group in groups.items():
        data, _ = draw(group.source, 1, 0, group.recording)
        for learner in plan.learners:
            method = learner.method
            try:
                if method.builtin and method.builtin.check:
                    method.builtin.check(n_variables=data.shape[1], **method.settings)
                if method.builtin and any(
                    isinstance(v, list | dict) for v in method.canonical().values()
                ):
                    method(data, 0)
            except ValueError as error:
                raise ValueError(f"{learner.columns['learner']} on {name}: {error}") from None


def run_batch(plan: Plan, batch: Batch) -> list[Row]:
    """The rows of a batch, in its order."""
    rows = []
    for replicate, runs in itertools.groupby(batch.runs, key=lambda run: run[0]):
        data = make_data_set(plan.groups[batch.group], replicate)
        rows += [make_row(plan, batch.group, replicate, learner, data) for _, learner in runs]
    return rows


def make_data_set(group: Group, replicate: int) -> DataSet | str:
    """One replicate of a group, or the cause of its failure."""
    return attempt(lambda: _data_set(group, replicate))


def make_row(plan: Plan, group: int, replicate: int, learner: int, data: DataSet | str) -> Row:
    """Run one learner, and compare its graph with the truth. Any fault becomes the row's status."""
    if isinstance(data, str):
        return failed_row(plan, group, replicate, learner, "error", f"the source failed: {data}")
    names, entry = data.encoded.names, plan.learners[learner]
    method, given, barred = inform(
        entry.method, entry.knowledge, data.truth.matrix, names, data.learner_seed
    )
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) if method.builtin else nullcontext([]) as warned:
        graph = attempt(lambda: apply(method, data.frame, data.encoded, data.learner_seed))
    seconds = time.perf_counter() - started
    if isinstance(graph, str):
        return failed_row(plan, group, replicate, learner, "error", graph) | data.row
    if plan.timeout is not None and seconds > plan.timeout:
        message = f"the learner {too_slow(plan.timeout)}"
        return failed_row(plan, group, replicate, learner, "timeout", message) | data.row
    estimate = to_matrix(graph, names)
    arcs = estimate & ~estimate.T
    if (given is not None and (given & ~arcs).any()) or (
        barred is not None and (barred & arcs).any()
    ):
        message = "the learned graph goes against the knowledge that was given"
        return failed_row(plan, group, replicate, learner, "error", message) | data.row
    return {
        **_row(plan, group, replicate, learner),
        **data.row,
        "status": "ok",
        "message": " ".join(str(one.message) for one in warned if one.category is ChainWarning),
        "seconds": seconds,
        "estimate": pack_graph(estimate),
        "given_arcs": None if given is None else pack_graph(given),
        "counted_by": counter_version(plan.extra_metrics),
        **measure(data.truth, estimate, given, plan.extra_metrics),
        **(predict(data.whole, len(data.frame), estimate) if data.whole else {}),
    }


def failed_row(
    plan: Plan, group: int, replicate: int, learner: int, status: str, message: str
) -> Row:
    """A row with no graph and no counts."""
    return _row(plan, group, replicate, learner) | {"status": status, "message": message}


def too_slow(timeout: float | None) -> str:
    """The end of a timeout's message."""
    return f"ran past the timeout of {timeout:g} seconds"


def attempt(action: Callable[[], T]) -> T | str:
    """The result of `action`, or one line on what it raised."""
    try:
        return action()
    except BaseException as error:  # a user's code may call sys.exit
        # Workers ignore Ctrl-C, so there even this interrupt is the code's own doing.
        if (
            isinstance(error, KeyboardInterrupt)
            and signal.getsignal(signal.SIGINT) != signal.SIG_IGN
        ):
            raise
        text = " ".join("".join(traceback.format_exception_only(error)).split())
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        ours = frame.f_globals.get("__name__", "").startswith("bnlab.")
        place = "" if ours else f" (in {frame.f_code.co_name}, line {line})"
        return text[:500].encode(errors="replace").decode() + place


def _row(plan: Plan, group: int, replicate: int, learner: int) -> Row:
    source, hidden = plan.groups[group].source, plan.groups[group].recording.hidden
    return {
        "group": plan.groups[group].key,
        "replicate": replicate,
        "learner": plan.learners[learner].key,
        "n_variables": source.options.get("n_variables") if source.builtin and not hidden else None,
    }


def _data_set(group: Group, replicate: int) -> DataSet:
    data_seed, learner_seed = group.seeds(replicate)
    frame, graph = draw(group.source, group.n_cases + group.n_test, data_seed, group.recording)
    whole = to_table(frame) if group.n_test else None
    frame = frame.iloc[: group.n_cases] if whole else frame
    encoded = encode(frame)
    visible = set(encoded.names)
    hidden = [node for node in graph.nodes if node not in visible]
    truth = Truth(to_matrix(graph, [*encoded.names, *hidden]), len(visible))
    row: Row = {
        "n_variables": len(visible),
        "nodes": pack_nodes(encoded.names),
        "truth": pack_graph(truth.matrix),
    }
    if hidden:
        row |= {"full_truth": pack_graph(truth.full), "n_hidden": len(hidden)}
    if not group.source.builtin:
        row["data_checksum"] = encoded.checksum(zlib.crc32(row["truth"]))
    return DataSet(frame, encoded, truth, whole, learner_seed, row)
