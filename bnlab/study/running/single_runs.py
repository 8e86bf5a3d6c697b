"""One data set and its runs: simulate, learn and compare, into rows for the store."""

import functools
import math
import signal
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from bnlab.comparison.classes import is_interventional
from bnlab.comparison.estimate import Estimate
from bnlab.comparison.measure import measure
from bnlab.comparison.prediction import predict
from bnlab.core.arrays import Matrix
from bnlab.core.marks import CIRCLE
from bnlab.core.plugins import Plugin
from bnlab.core.progress import silenced
from bnlab.core.targets import TargetsWarning
from bnlab.learning.answers import Answer
from bnlab.learning.methods import apply, incomplete_of
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import encode
from bnlab.study.planning.hints import inform
from bnlab.study.planning.plan import Learner, Plan
from bnlab.study.planning.user_code import Packed
from bnlab.study.results.row_format import counter_version, pack_estimate, pack_graph
from bnlab.study.running import listening
from bnlab.study.running.data_sets import DataSet, make_data_set
from bnlab.study.running.stopwatch import Stopwatch

Row = dict[str, Any]
T = TypeVar("T")
Watch = Callable[[str, float], None]  # is told what runs now, and how many seconds that may take
SOURCE, LEARNER, SCORING = "the source", "the learner", "scoring the graph"


class Batch(NamedTuple):
    """Runs of one group, each as (replicate, learner). Groups and learners go by position."""

    group: int
    runs: list[tuple[int, int]]


class Runs:
    """Makes the rows of a plan. It keeps its last data set, which the next batch may share."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._drawn: dict[tuple[int, int], DataSet | str] = {}

    def rows(self, batch: Batch, watch: Watch = lambda *_: None) -> Iterator[Row]:
        """The rows of a batch, in its order. Any fault becomes a row's status."""
        group = self._plan.groups[batch.group]
        for replicate, learner in batch.runs:
            if (batch.group, replicate) not in self._drawn:
                self._drawn.clear()
                limit = None if group.source.builtin else self._plan.timeout
                action = functools.partial(make_data_set, group, replicate)
                self._drawn[batch.group, replicate], _ = _step(
                    SOURCE, group.source, action, limit, watch
                )
            data = self._drawn[batch.group, replicate]
            if isinstance(data, str):
                outcome = failure("error", f"the source failed: {data}")
            else:
                outcome = data.row | _run(self._plan, self._plan.learners[learner], data, watch)
            yield blank_row(self._plan, batch.group, replicate, learner) | outcome


def _run(plan: Plan, entry: Learner, data: DataSet, watch: Watch) -> Row:
    """Run one learner, and compare its graph with the truth."""
    names, seed = data.cases.names, data.learner_seed
    method, given, barred = inform(entry.method, entry.knowledge, data.truth.matrix, names, seed)
    heard = list(data.warned)

    def action() -> Answer:
        with (listening.to_ours if method.builtin else listening.to_theirs)(heard):
            return apply(method, data.cases, seed)

    if method.builtin:  # or the first learner to use a summary would be charged for it
        _summarise(data.cases, method)
    answer, seconds = _step(LEARNER, method, action, plan.timeout, watch)
    if isinstance(answer, str):
        return failure("error", answer)
    if plan.timeout is not None and seconds > plan.timeout:
        return failure("timeout", f"{LEARNER} {too_slow(plan.timeout)}")
    watch(SCORING, math.inf)
    estimate = Estimate.of(answer.graph, names, answer.scores)
    if _goes_against(estimate, given, barred):
        return failure("error", "the learned graph goes against the knowledge that was given")
    return {
        "status": "ok",
        "message": " ".join(dict.fromkeys(heard)),
        "seconds": seconds if answer.seconds is None else answer.seconds,
        **pack_estimate(estimate),
        "incomplete": incomplete_of(method, data.cases),
        "given_arcs": None if given is None else pack_graph(given),
        "interventional": is_interventional(data.truth, estimate),
        "counted_by": counter_version(plan.extra_metrics),
        **measure(data.truth, estimate, given, plan.extra_metrics),
        **(predict(*data.held_out, estimate.matrix) if data.held_out else {}),
    }


def _summarise(cases: Cases, method: Plugin) -> None:
    """Summarise all the cases and the observed ones, which are all that some learners use."""
    score = method.settings.get("score")
    with silenced(), warnings.catch_warnings(action="ignore", category=TargetsWarning):
        _attempt(lambda: encode(cases, score))
        if cases.targets:
            _attempt(lambda: encode(cases.observed_for(method.name), score))


def _goes_against(estimate: Estimate, given: Matrix | None, barred: Matrix | None) -> bool:
    """Whether it lacks a given arc or has a barred one. An edge `o->` need be neither."""
    if given is None and barred is None:
        return False
    arcs = estimate.matrix & ~estimate.matrix.T
    sure = arcs if estimate.marks is None else arcs & (estimate.marks != CIRCLE).T
    lacks_given = given is not None and (given & ~arcs).any()
    return bool(lacks_given or (barred is not None and (barred & sure).any()))


def _step(
    what: str, plugin: Plugin, action: Callable[[], T], limit: float | None, watch: Watch
) -> tuple[T | str, float]:
    """The result of an action that calls `plugin`, or the cause of its failure; and its seconds."""
    if isinstance(plugin.function, Packed):  # no limit counts the import of its libraries
        watch(what, math.inf)
        _attempt(functools.partial(getattr, plugin.function, "function"))
    with silenced(), Stopwatch(limit or math.inf, functools.partial(watch, what)) as clock:
        result = _attempt(action)
    return result, clock.seconds


def failure(status: str, message: str) -> Row:
    """The outcome of a run that has no graph and no counts."""
    return {"status": status, "message": message}


def too_slow(timeout: float | None) -> str:
    """The end of a timeout's message."""
    return f"ran past the timeout of {timeout:g} seconds"


def _attempt(action: Callable[[], T]) -> T | str:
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


def blank_row(plan: Plan, group: int, replicate: int, learner: int) -> Row:
    """What is known of a run before it starts."""
    source, hidden = plan.groups[group].source, plan.groups[group].recording.hidden
    return {
        "group": plan.groups[group].key.name,
        "replicate": replicate,
        "learner": plan.learners[learner].key.name,
        "n_variables": source.options.get("n_variables") if source.builtin and not hidden else None,
    }
