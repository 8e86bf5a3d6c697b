"""Runs in a process that can be lost, so that a crash or a hang costs one row.

Each thread, here or on a Dask worker, drives a loky pool of one process. A shared pool could
neither tell which run killed it nor stop one run without the others.
"""

import contextlib
import itertools
import multiprocessing
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import loky

from bnlab.study.planning.plan import Plan
from bnlab.study.running import worker_process as worker
from bnlab.study.running.single_runs import Batch, Row, failed_row, too_slow

_GRACE = 0.5  # seconds for a call to travel; the worker times each run exactly
_BATCH_GRACE = 10.0
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

_lock = threading.Lock()
_slots: dict[tuple[str, int], "Slot"] = {}
_closed: set[str] = set()


class _LostError(Exception):
    """The process was lost. The arguments are a row's status and message."""


def run_isolated(token: str, plan: Plan, batch: Batch) -> tuple[list[Row], float]:
    """The rows of `batch`, from this thread's process for the run `token`, and the time taken."""
    with _lock:
        slot = _slots.setdefault((token, threading.get_ident()), Slot(token, plan))
    slot.start()
    started = time.perf_counter()
    return slot.run(batch), time.perf_counter() - started


def close_slots(token: str) -> None:
    """Stop the processes of the run `token`, whatever they are doing."""
    with _lock:
        _closed.add(token)
        closing = [_slots.pop(key) for key in list(_slots) if key[0] == token]
    for slot in closing:
        slot.stop()


class Slot:
    """One worker process, replaced whenever it is lost."""

    def __init__(self, token: str, plan: Plan) -> None:
        self._token, self._plan = token, plan
        self._pool: Any = None
        self._unpacked: set[tuple[int, int]] = set()
        self._drawn: tuple[int, int] | None = None

    def start(self) -> None:
        """Have a process ready."""
        if self._pool is not None:
            return
        # One hash seed makes a user's learner repeatable even if it walks through a set.
        env = {name: os.environ.get(name, "1") for name in _ONE_THREAD} | {"PYTHONHASHSEED": "0"}
        with _lock:
            if self._token in _closed:
                raise CancelledError
            self._pool = loky.ProcessPoolExecutor(
                1, initializer=worker.start, initargs=(self._plan, os.getpid()), env=env
            )
            # Dask's workers are daemons, which Python forbids to have children lest those be
            # orphaned. Ours follow their parent.
            process = multiprocessing.current_process()
            daemon, process.daemon = process.daemon, False
            try:
                ready = self._pool.submit(worker.warm_up)
            finally:
                process.daemon = daemon
        try:
            ready.result()
        except BrokenExecutor as error:
            raise OSError(f"a worker process could not start ({_cause(error)})") from error

    def stop(self) -> None:
        """Kill the process, and any that it started."""
        pool, self._pool, self._unpacked, self._drawn = self._pool, None, set(), None
        if pool is not None:
            pool.shutdown(kill_workers=True)

    def run(self, batch: Batch) -> list[Row]:
        """Built-in runs go in one call; a user's, and those of a lost call, go one at a time."""
        plan, rows = self._plan, []
        ours = [run for run in batch.runs if plan.learners[run[1]].method.builtin]
        singles = batch.runs
        if len(ours) > 1 and plan.groups[batch.group].source.builtin:
            with contextlib.suppress(_LostError):
                rows = self._call(_BATCH_GRACE, worker.run_batch, Batch(batch.group, ours))
                singles = sorted(set(batch.runs) - set(ours))
        for replicate, runs in itertools.groupby(singles, key=lambda run: run[0]):
            rows += self._run_singly(batch.group, replicate, [learner for _, learner in runs])
        return rows

    def _run_singly(self, group: int, replicate: int, learners: list[int]) -> list[Row]:
        plan, rows = self._plan, []
        for done, learner in enumerate(learners):
            blame = "the learner"
            try:
                if (group, learner) not in self._unpacked:
                    self._call(None, worker.unpack, group, learner)
                    self._unpacked.add((group, learner))
                if self._drawn != (group, replicate):
                    blame, grace = (
                        "the source",
                        None if plan.groups[group].source.builtin else _GRACE,
                    )
                    self._call(grace, worker.draw, group, replicate)
                    blame, self._drawn = "the learner", (group, replicate)
                rows.append(self._call(_GRACE, worker.run, group, replicate, learner))
            except _LostError as lost:
                status, message = lost.args[0], f"{blame} {lost.args[1]}"
                hit = learners[done:] if blame == "the source" else [learner]
                rows += [failed_row(plan, group, replicate, one, status, message) for one in hit]
                if blame == "the source":
                    break
        return rows

    def _call(self, grace: float | None, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function` in the process. Without `grace` the study's time limit does not apply."""
        self.start()
        timeout = self._plan.timeout
        try:
            future = self._pool.submit(function, *arguments)
            return future.result(None if timeout is None or grace is None else timeout + grace)
        except TimeoutError:
            self.stop()
            raise _LostError("timeout", too_slow(timeout)) from None
        except BrokenExecutor as error:
            self.stop()
            raise _LostError("error", f"killed its process ({_cause(error)})") from None


def _cause(error: BrokenExecutor) -> str:
    """The signal or exit code in loky's long message."""
    found = re.search(r"\{(.+?)\}", str(error))
    return found[1] if found else "cause unknown"
