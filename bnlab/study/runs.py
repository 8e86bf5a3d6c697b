"""One data set and its runs: simulate, learn and compare, into rows for the store."""

import collections
import contextlib
import functools
import math
import os
import signal
import threading
import time
import traceback
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba.core import event

from bnlab.comparison.compare import align, on_nodes
from bnlab.comparison.measure import Estimate, Truth, is_interventional, measure
from bnlab.comparison.metrics import audit
from bnlab.comparison.prediction import predict, read_columns
from bnlab.core.arrays import CIRCLE, Matrix
from bnlab.core.frames import Column, DataWarning, to_columns
from bnlab.core.plugins import Plugin
from bnlab.core.progress import silenced
from bnlab.core.series import lags_of, present_names, split_name
from bnlab.core.targets import TargetsWarning, group_targets, targets_of
from bnlab.graph import Graph, to_matrix
from bnlab.graph.paths import add_arcs, random_order
from bnlab.learning.answers import Answer
from bnlab.learning.baselines import ranks, regressors
from bnlab.learning.methods import apply, cases_for, incomplete_of
from bnlab.learning.posterior.edges import ChainWarning
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import encode
from bnlab.simulation import draw, table_of
from bnlab.study.command import Command
from bnlab.study.functions import Packed
from bnlab.study.plan import Group, Learner, Plan
from bnlab.study.storage import counter_version, pack_estimate, pack_truth
from bnlab.study.summary import table_checksum
from bnlab.study.usage import Observer, Usage

Row = dict[str, Any]
Heard = list[Warning | str]
Watch = Callable[[str, float], None]  # is told what runs now, and how many seconds that may take
SOURCE, LEARNER, SCORING = "the source", "the learner", "scoring the graph"
_COMPILING = "numba:compiler_lock"  # which is also held to load compiled code from the disk


class Batch(NamedTuple):
    """Runs of one group, each as (replicate, learner). Groups and learners go by position."""

    group: int
    runs: list[tuple[int, int]]


class DataSet(NamedTuple):
    """A data set, summarised once for all its learners."""

    cases: Cases
    truth: Truth  # among the columns
    graph: Graph  # with any past nodes
    held_out: tuple[list[Column], int] | None  # the cases to fit to, then to test on; and the cut
    learner_seed: int
    warned: Heard  # about its targets
    row: dict[str, Any]  # what all its rows share


class Runs:
    """Makes the rows of a plan. It keeps its last data set, which the next batch may share.

    `copy` is the folder that holds the plan's `modules`, if it has any.
    """

    def __init__(self, plan: Plan, copy: Path | None = None) -> None:
        self._plan = plan
        folders = [copy, plan.folder] if copy else [plan.folder]
        self._observers: dict[Packed, Observer] = collections.defaultdict(lambda: Observer(folders))
        self._drawn: dict[tuple[int, int], DataSet | str] = {}

    def rows(self, batch: Batch, watch: Watch = lambda *_: None) -> Iterator[Row]:
        """The rows of a batch, in its order. Any fault becomes a row's status."""
        group = self._plan.groups[batch.group]
        for replicate, learner in batch.runs:
            if (batch.group, replicate) not in self._drawn:
                self._drawn.clear()
                self._drawn[batch.group, replicate] = self._draw(group, replicate, watch)
            data, entry = self._drawn[batch.group, replicate], self._plan.learners[learner]
            if isinstance(data, str):
                outcome = failure("error", f"the source failed: {data}")
            else:
                with self._observing(entry.method):
                    outcome = data.row | _run(self._plan, entry, data, watch)
                outcome["usage"] = self._usage(group.source) | self._usage(entry.method)
            yield blank_row(self._plan, batch.group, replicate, learner) | outcome

    def _draw(self, group: Group, replicate: int, watch: Watch) -> DataSet | str:
        limit = None if group.source.builtin else self._plan.timeout
        try:
            with self._observing(group.source), _timed(SOURCE, group.source, limit, watch):
                return _make_data_set(group, replicate)
        except BaseException as error:
            return _cause(error)

    def _observing(self, plugin: Plugin) -> contextlib.AbstractContextManager[None]:
        if isinstance(plugin.function, Packed):
            return self._observers[plugin.function].observing(plugin.function.tables)
        return contextlib.nullcontext()

    def _usage(self, plugin: Plugin) -> Usage:
        if isinstance(plugin.function, Packed):
            return self._observers[plugin.function].usage
        return plugin.function.usage if isinstance(plugin.function, Command) else frozenset()


def _run(plan: Plan, entry: Learner, data: DataSet, watch: Watch) -> Row:
    """Run one learner, and compare its graph with the truth."""
    names, heard = data.cases.names, list(data.warned)
    method, given, barred = _inform(entry, data)
    listen = listen_to_ours if method.builtin else listen_to_theirs
    try:
        cases, _ = cases_for(method, data.cases)
        if method.builtin:  # or the first learner to use a summary would be charged for it
            _summarise(cases, method)
        with _timed(LEARNER, method, plan.timeout, watch) as clock, listen(heard):
            answer = apply(method, cases, data.learner_seed)
        if plan.timeout is not None and clock.seconds > plan.timeout:
            return failure("timeout", f"{LEARNER} {too_slow(plan.timeout)}")
        watch(SCORING, math.inf)
        if {*answer.graph.nodes} == {*names} and not lags_of(data.graph.nodes).any():
            truth, own = data.truth, Row()
            estimate = Estimate.of(answer.graph, names, answer.scores, answer.arc_scores)
        elif data.held_out or data.truth.n_hidden or entry.knowledge is not None:
            refusal = "time series and `context` take no n_test, knowledge or hidden nodes"
            return failure("error", refusal)
        else:
            truth, estimate, own = _of_series(data, cases, answer)
    except BaseException as error:  # a user's code may call sys.exit
        return failure("error", _cause(error))
    if _goes_against(estimate, given, barred):
        return failure("error", "the learned graph goes against the knowledge that was given")
    return {
        "status": "ok",
        "message": " ".join(dict.fromkeys(map(str, heard))),
        "warnings": " ".join(sorted(set(map(_kind_of, heard)))) or None,
        "seconds": clock.seconds if answer.seconds is None else answer.seconds,
        **own,
        **pack_estimate(estimate, given),
        "incomplete": incomplete_of(method, cases),
        "interventional": is_interventional(truth, estimate),
        "counted_by": counter_version(plan.extra_metrics),
        **measure(truth, estimate, given, plan.extra_metrics),
        **(predict(*data.held_out, estimate.matrix) if data.held_out else {}),
    }


def _of_series(data: DataSet, cases: Cases, answer: Answer) -> tuple[Truth, Estimate, Row]:
    """Both graphs on the nodes that this run is judged by, and the columns that store those."""
    kept = set(map(str, cases.names))  # which leaves out any context and dates
    graph = on_nodes(data.graph, [one for one in data.graph.nodes if split_name(one)[0] in kept])
    has_own_lags = len(answer.graph.nodes) > len(cases.names)
    learned = answer.graph if has_own_lags else on_nodes(answer.graph, cases.names)
    arcs = None if answer.arc_scores is None else align(graph, learned, answer.arc_scores).scores
    graph, learned, scores, is_summary = align(graph, learned, answer.scores)
    nodes, groups = graph.nodes, None
    if (known := data.truth.target_groups) is not None:
        of_column = dict(zip(data.cases.names, known, strict=True))
        groups = np.array([of_column.get(node, 0) for node in nodes])
    truth = Truth(to_matrix(graph), len(nodes), groups, nodes, is_summary=is_summary)
    return truth, Estimate.of(learned, nodes, scores, arcs), pack_truth(truth, nodes)


def _kind_of(warning: Warning | str) -> str:
    if isinstance(warning, ChainWarning):
        return "chains"
    return "targets" if isinstance(warning, TargetsWarning) else "data"


def _summarise(cases: Cases, method: Plugin) -> None:
    """Summarise all the cases and the observed ones, which are all that some learners use."""
    score = method.settings.get("score")
    quietly = warnings.catch_warnings(action="ignore", category=TargetsWarning)
    with silenced(), quietly, contextlib.suppress(Exception):  # the learner will say what is wrong
        encode(cases, score)
        if cases.targets:
            encode(cases.observed_for(method.name), score)


def _inform(entry: Learner, data: DataSet) -> tuple[Plugin, Matrix | None, Matrix | None]:
    """The learner with its knowledge, the arcs that it must have, and those that it may not.

    All learners on a data set get the same order, and a larger share includes a smaller one.
    """
    method, hint, truth, names = entry.method, entry.knowledge, data.truth.matrix, data.cases.names
    if hint is None:
        return method, None, None
    rng = np.random.default_rng([data.learner_seed, 1])
    if isinstance(hint, str):
        order = random_order(truth, rng)
        place = np.argsort(order)
        told = replace(method, options=method.options | {"tiers": [[names[i]] for i in order]})
        return told, None, place[:, None] > place
    arcs = rng.permutation(np.argwhere(truth))[: round(hint * truth.sum())]
    # Past its own limit a learner could only fail, and it would fail on the hardest data sets.
    given = add_arcs(len(truth), arcs.tolist(), method.settings.get("max_parents"))
    required = [(names[a], names[b]) for a, b in arcs if given[a, b]]
    return replace(method, options=method.options | {"required": required}), given, None


def _goes_against(estimate: Estimate, given: Matrix | None, barred: Matrix | None) -> bool:
    """Whether it lacks a given arc or has a barred one. An edge `o->` need be neither."""
    if given is None and barred is None:
        return False
    arcs = estimate.matrix & ~estimate.matrix.T
    sure = arcs if estimate.marks is None else arcs & (estimate.marks != CIRCLE).T
    lacks_given = given is not None and (given & ~arcs).any()
    return bool(lacks_given or (barred is not None and (barred & sure).any()))


@contextlib.contextmanager
def _timed(what: str, plugin: Plugin, limit: float | None, watch: Watch) -> Iterator["Stopwatch"]:
    """Time a block that calls `plugin`, without the import of the libraries that it names."""
    if isinstance(plugin.function, Packed):
        watch(what, math.inf)
        _ = plugin.function.function
    clock = Stopwatch(limit or math.inf, functools.partial(watch, what))
    with silenced(), event.install_listener(_COMPILING, clock):
        clock.start()
        try:
            yield clock
        finally:
            clock.stop()


def failure(status: str, message: str) -> Row:
    """The outcome of a run that has no graph and no counts."""
    return {"status": status, "message": message}


def too_slow(timeout: float | None) -> str:
    """The end of a timeout's message."""
    return f"ran past the timeout of {timeout:g} seconds"


def _cause(error: BaseException) -> str:
    """One line on what was raised. The user's Ctrl-C is raised again."""
    # Workers ignore Ctrl-C, so there even this interrupt is the code's own doing.
    if isinstance(error, KeyboardInterrupt) and signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        raise error
    text = " ".join("".join(traceback.format_exception_only(error)).split())
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    ours = frame.f_globals.get("__name__", "").startswith("bnlab.")
    place = "" if ours else f" (in {frame.f_code.co_name}, line {line})"
    return text[:500].encode(errors="replace").decode() + place


def blank_row(plan: Plan, group: int, replicate: int, learner: int) -> Row:
    """What is known of a run before it starts."""
    source, hidden = plan.groups[group].source, plan.groups[group].recording.hidden
    return {
        "group": plan.groups[group].key.name,
        "replicate": replicate,
        "usage": frozenset(),
        "learner": plan.learners[learner].key.name,
        "n_variables": source.options.get("n_variables") if source.builtin and not hidden else None,
    }


def _make_data_set(group: Group, replicate: int) -> DataSet:
    """Draw it. Its audit and its held-out scores rest on complete, observational cases."""
    data_seed, learner_seed = group.seeds(replicate)
    frame, graph, plain = draw(
        group.source, group.n_cases, data_seed, group.recording, group.n_test
    )
    with warnings.catch_warnings(record=True, action="always") as warned:
        cases = Cases(frame)
    visible = set(cases.names)
    hidden = [node for node in present_names(graph.nodes) if node not in visible]
    groups = group_targets(cases.targets.interventions) if cases.targets else None
    truth = Truth(to_matrix(graph, [*cases.names, *hidden]), len(visible), groups)
    n_fitted = group.n_cases
    if not group.source.builtin or table_of(group.source) is not None:
        plain, n_fitted = _complete_and_observed(plain, n_fitted)
    if group.n_test and not 0 < n_fitted < len(plain):
        raise ValueError(
            f"n_test needs rows with no missing value and no intervention, and there are "
            f"{n_fitted:,} to fit to and {len(plain) - n_fitted:,} to test on"
        )
    held_out = (read_columns(plain, cases.has_continuous), n_fitted) if group.n_test else None
    row = {
        "n_variables": len(visible),
        "has_measurements": cases.has_continuous,
        **pack_truth(truth, cases.names),
        **_audit_data(plain.iloc[:n_fitted] if cases.has_continuous else None, truth.matrix),
    }
    if lags_of(graph.nodes).any():
        row["true_max_parents"] = float(to_matrix(graph).sum(axis=0).max())
    if not group.source.builtin:
        is_set = (
            cases.targets.interventions[cases.targets.of_case] if cases.targets else np.empty(0)
        )
        row["data_checksum"] = cases.checksum(zlib.crc32(row["truth"] + is_set.tobytes()))
        row["table_checksum"] = table_checksum(frame)
    return DataSet(
        cases, truth, graph, held_out, learner_seed, [one.message for one in warned], row
    )


def _complete_and_observed(frame: pd.DataFrame, n_cases: int) -> tuple[pd.DataFrame, int]:
    """A source's complete, observational rows, and how many of those are in the first cases."""
    is_kept = frame.notna().all(axis=1).to_numpy()
    with warnings.catch_warnings(action="ignore"):  # `Cases` has given them
        targets = targets_of(frame)
    if targets:
        is_kept = is_kept & targets.is_observed()
    return frame[is_kept], int(is_kept[:n_cases].sum())


def _audit_data(continuous: pd.DataFrame | None, truth: Matrix) -> dict[str, float]:
    """Audit the order of the columns and, for continuous data, those that `sort_regress` takes."""
    if continuous is None or not truth.any():
        return audit(truth, {})
    try:
        table = regressors(to_columns(continuous))
    except ValueError:  # too many states, or no rows, which is no reason to fail other learners
        return audit(truth, {})
    return audit(truth, {by: ranks(table, by) for by in ("variance", "r2")})


@contextlib.contextmanager
def listen_to_ours(heard: Heard) -> Iterator[None]:
    """Keep what a built-in learner says about its data, and drop its other warnings."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        yield
    heard += [one.message for one in warned if issubclass(one.category, ChainWarning | DataWarning)]


@contextlib.contextmanager
def listen_to_theirs(heard: Heard) -> Iterator[None]:
    """Keep bnlab's warnings about targets, and let a user's function give all others as usual.

    `catch_warnings` would undo the filters that the function sets, and repeat in every run what
    Python shows only once. So does adding a filter, which is therefore done only if need be.
    """
    if warnings.filters[:1] != [("always", None, TargetsWarning, None, 0)]:
        warnings.simplefilter("always", TargetsWarning)
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, TargetsWarning):
            heard.append(message)
        else:
            usual(message, category, *where, **more)

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = usual


class Stopwatch(event.Listener):
    """Adds up `seconds`. As it starts it tells `report` how many are left, and as it stops, inf.

    A learner that was charged for compiling could be killed each time, before it had cached any.
    """

    def __init__(self, limit: float, report: Callable[[float], None]) -> None:
        self.seconds, self._limit, self._report = 0.0, limit, report
        self._caller, self._pauses = _caller(), 0

    def on_start(self, _: Any) -> None:
        if _caller() == self._caller:
            self._pauses += 1
            if self._pauses == 1:
                self.stop()

    def on_end(self, _: Any) -> None:
        if _caller() == self._caller:
            self._pauses -= 1
            if self._pauses == 0:
                self.start()

    def start(self) -> None:
        self._report(self._limit - self.seconds)
        self._started = time.perf_counter()

    def stop(self) -> None:
        self.seconds += time.perf_counter() - self._started
        self._report(math.inf)


def _caller() -> tuple[int, int]:
    """A learner's other threads and forked children compile too, and must not work the watch."""
    return os.getpid(), threading.get_ident()
