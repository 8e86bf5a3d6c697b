"""Cutting a study into batches, and running them: here, in worker processes, or on Dask."""

import contextlib
import functools
import itertools
import pickle
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core.progress import say
from bnlab.study.functions import modules_in
from bnlab.study.plan import Plan
from bnlab.study.readiness import warm_up
from bnlab.study.runs import Batch, Row, Runs
from bnlab.study.workers import close_slots, run_isolated

_SECONDS = 0.5  # long enough to hide the cost of sending it, short enough to lose little
_SECONDS_TO_CONNECT = 15


class Schedule:
    """The runs of a plan that have no successful row among `stored`."""

    def __init__(self, plan: Plan, stored: pd.DataFrame) -> None:
        done = stored[(stored["status"] == "ok") & (stored["replicate"] < plan.replicates)]
        self._missing = np.zeros((len(plan.groups), plan.replicates, len(plan.learners)), bool)
        # Entries that differ only in name share a key, and the first is run for them all.
        groups = {group.key.name: i for i, group in reversed(list(enumerate(plan.groups)))}
        learners = {learner.key.name: i for i, learner in reversed(list(enumerate(plan.learners)))}
        firsts = np.array([groups[group.key.name] for group in plan.groups])
        for one in plan.learners:
            self._missing[np.delete(firsts, list(one.skips)), :, learners[one.key.name]] = True
        self.n_wanted = int(self._missing.sum())
        done = done[done["group"].isin(groups) & done["learner"].isin(learners)]
        self._missing[
            done["group"].astype(object).map(groups).to_numpy(dtype=int),
            done["replicate"].to_numpy(),
            done["learner"].astype(object).map(learners).to_numpy(dtype=int),
        ] = False
        self.n_missing = int(self._missing.sum())
        self._sizes = [1] * len(plan.groups)

    def __iter__(self) -> Iterator[Batch]:
        for group, missing in enumerate(self._missing):
            runs, start = np.argwhere(missing), 0
            while start < len(runs):
                stop = min(start + self._sizes[group], len(runs))
                # End between data sets where the batch spans some, so each is drawn once.
                if stop < len(runs) and runs[stop, 0] != runs[start, 0]:
                    stop = int(np.searchsorted(runs[:, 0], runs[stop, 0]))
                yield Batch(
                    group, [(replicate, one) for replicate, one in runs[start:stop].tolist()]
                )
                start = stop

    def observe(self, batch: Batch, seconds: float) -> None:
        """Size the group's next batches by how long this one took."""
        fitting = int(len(batch.runs) * _SECONDS / max(seconds, 1e-6))
        self._sizes[batch.group] = max(1, min(fitting, 4 * self._sizes[batch.group], 5_000))


class Executor(NamedTuple):
    """`submit` gives a future of a batch's rows and seconds; `room` is how many to keep going."""

    submit: Callable[[Batch], Future[tuple[list[Row], float]]]
    room: Callable[[], int]


def finished_rows(executor: Executor, schedule: Schedule) -> Generator[list[Row]]:
    """Rows as they finish, and at least once a second, so that the caller can save them."""
    batches = iter(schedule)
    running: dict[Future[tuple[list[Row], float]], Batch] = {}
    while True:
        for batch in itertools.islice(batches, max(0, executor.room() - len(running))):
            running[executor.submit(batch)] = batch
        if not running:
            return
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            rows, seconds = future.result()
            schedule.observe(running.pop(future), seconds)
            yield rows
        yield []


@contextlib.contextmanager
def local(plan: Plan, workers: int) -> Iterator[Executor]:
    """Worker processes; or this process, if there is one worker and nothing to guard against."""
    warm_up(plan)
    if workers == 1 and plan.timeout is None and all(plugin.builtin for plugin in plan.plugins):
        yield Executor(functools.partial(_run_here, Runs(plan)), lambda: 1)
        return
    token = uuid.uuid4().hex
    with ThreadPoolExecutor(workers) as threads:
        try:
            yield Executor(
                lambda batch: threads.submit(run_isolated, token, plan, batch), lambda: 2 * workers
            )
        finally:
            close_slots(token)


@contextlib.contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """A Dask client for an address, a cluster or a client; None for None."""
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise ValueError("a scheduler needs Dask: install bnlab with the extra [cluster]") from None
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    if not (isinstance(scheduler, str) and scheduler) and not hasattr(
        scheduler, "scheduler_address"
    ):
        raise ValueError(f"scheduler must be an address, a cluster or a client, not {scheduler!r}")
    with distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:
        yield client


@contextlib.contextmanager
def cluster(plan: Plan, client: Any) -> Iterator[Executor]:
    """The threads of a Dask cluster, each with a worker process of ours."""
    from distributed import KilledWorker

    @functools.lru_cache(maxsize=1)
    def room(_tick: int) -> int:
        return max(8, 2 * sum(client.nthreads().values()))  # workers come and go

    if not client.nthreads():
        say(f"{plan.name}: waiting for the cluster's first worker")
    token = uuid.uuid4().hex
    if plan.has_functions:
        plan = replace(plan, modules=modules_in(plan.folder))  # which they may import as they run
    # A task, unlike scattered data, is done again if the workers that hold its result die.
    shared = client.submit(pickle.loads, pickle.dumps(plan), pure=False)
    pool = client.get_executor(pure=False)
    try:
        yield Executor(
            lambda batch: pool.submit(run_isolated, token, shared, batch),
            lambda: room(int(time.monotonic() / 5)),
        )
    except (KilledWorker, CancelledError) as error:
        raise OSError(
            f"the cluster lost part of the study ({type(error).__name__}): run it again to carry on"
        ) from error
    finally:
        with contextlib.suppress(Exception):  # the cluster may be gone
            pool.shutdown(wait=False)
            client.run(close_slots, token, on_error="ignore")


def _run_here(runs: Runs, batch: Batch) -> Future[tuple[list[Row], float]]:
    future: Future[tuple[list[Row], float]] = Future()
    started = time.perf_counter()
    future.set_result((list(runs.rows(batch)), time.perf_counter() - started))
    return future
