"""Running batches in processes that can be lost, so that a crash or a hang costs one row.

Each thread, here or on a Dask worker, drives one process. A shared pool could neither tell which
run killed it nor stop one run without the others.

`Slot` is one end of a pipe, and `serve`, in the worker, is the other. The worker is sent the code's
version, then the plan, and then batches. Each answer is a list of rows, or an exception to raise. A
batch that is watched also gets a `Step` before each thing that could kill or hold the process.
"""

import contextlib
import ctypes
import faulthandler
import functools
import itertools
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import loky.backend
import psutil

from bnlab.core.processes import Family, exit_cause, scratch_folder
from bnlab.core.progress import say, silenced
from bnlab.study.functions import modules_in
from bnlab.study.plan import Plan, code_version
from bnlab.study.readiness import warm_up
from bnlab.study.runs import SOURCE, Batch, Row, Runs, blank_row, failure, too_slow

_GRACE = 0.5  # seconds for a message to travel; the worker times each run exactly
_POLL = 0.1  # seconds between looks at the process, whose children could hold its pipe open
_LEAK = 1e9  # bytes by which a process may grow after its first batch, before it is replaced
_SECONDS_TO_CONNECT = 15
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

Done = tuple[Batch, list[Row], float]  # with its rows, and the seconds that it took

_lock = threading.Lock()
_slots: dict[tuple[str, int], "Slot"] = {}
_closed: set[str] = set()


class _LostError(Exception):
    """The process was lost. The arguments are what it was running, if known; a status; a cause."""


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
def running(
    plan: Plan, batches: Iterable[Batch], client: Any, workers: int
) -> Iterator[Iterable[Done | None]]:
    """The batches as they finish, and None while they do not, so that the caller can save rows.

    They run in this process if there is one worker and nothing to guard against.
    """
    token = uuid.uuid4().hex
    if client:
        with _on_cluster(plan, client, token) as (submit, room):
            yield _as_finished(batches, submit, room)
        return
    warm_up(plan)
    if workers == 1 and plan.timeout is None and all(plugin.builtin for plugin in plan.plugins):
        yield map(functools.partial(_timed, Runs(plan).rows), batches)
        return
    with ThreadPoolExecutor(workers) as threads:
        try:
            run = functools.partial(_run_isolated, token, plan)
            yield _as_finished(batches, lambda one: threads.submit(run, one), lambda: 2 * workers)
        finally:
            _close_slots(token)


@contextlib.contextmanager
def _on_cluster(plan: Plan, client: Any, token: str) -> Iterator[tuple[Any, Callable[[], int]]]:
    """The threads of a Dask cluster, each with a worker process of ours."""
    from distributed import KilledWorker

    @functools.lru_cache(maxsize=1)
    def room(_tick: int) -> int:
        return max(8, 2 * sum(client.nthreads().values()))  # workers come and go

    if not client.nthreads():
        say(f"{plan.name}: waiting for the cluster's first worker")
    if plan.has_functions:
        plan = replace(plan, modules=modules_in(plan.folder))  # which they may import as they run
    # A task, unlike scattered data, is done again if the workers that hold its result die.
    shared = client.submit(pickle.loads, pickle.dumps(plan), pure=False)
    pool = client.get_executor(pure=False)
    try:
        submit = functools.partial(pool.submit, _run_isolated, token, shared)
        yield submit, lambda: room(int(time.monotonic() / 5))
    except (KilledWorker, CancelledError) as error:
        raise OSError(
            f"the cluster lost part of the study ({type(error).__name__}): run it again to carry on"
        ) from error
    finally:
        with contextlib.suppress(Exception):  # the cluster may be gone
            pool.shutdown(wait=False)
            client.run(_close_slots, token, on_error="ignore")


def _as_finished(
    batches: Iterable[Batch], submit: Callable[[Batch], Future[Done]], room: Callable[[], int]
) -> Iterator[Done | None]:
    """`room` is how many batches to keep going. Later ones are cut only as they are needed."""
    left, going = iter(batches), set[Future[Done]]()
    while going := going | set(map(submit, itertools.islice(left, max(0, room() - len(going))))):
        finished, going = wait(going, timeout=1, return_when=FIRST_COMPLETED)
        yield from (future.result() for future in finished)
        yield None


def _timed(run: Callable[[Batch], Iterable[Row]], batch: Batch) -> Done:
    started = time.perf_counter()
    return batch, list(run(batch)), time.perf_counter() - started


def _run_isolated(token: str, plan: Plan, batch: Batch) -> Done:
    """Run a batch in this thread's process for the run `token`."""
    with _lock:
        slot = _slots.setdefault((token, threading.get_ident()), Slot(token, plan))
    slot.start()
    return _timed(slot.run, batch)


def _close_slots(token: str) -> None:
    """Stop the processes of the run `token`, whatever they are doing."""
    with _lock:
        _closed.add(token)
        closing = [_slots.pop(key) for key in list(_slots) if key[0] == token]
    for slot in closing:
        slot.stop()


class Slot:
    """One worker process, replaced whenever it is lost. No run is charged for starting it."""

    def __init__(self, token: str, plan: Plan) -> None:
        self._token, self._plan, self._family = token, plan, Family()
        self._process: Any = None
        self._pipe: Any = None
        self._first_size = math.inf

    def start(self) -> None:
        """Have a process ready."""
        with _lock:
            if self._token in _closed:
                raise CancelledError
            if self._process is not None and self._process.is_alive():
                return
            self._spawn()
        try:
            for message in (self._plan.code, self._plan):
                self._send(message)
                self._receive()
        except _LostError:
            raise OSError(
                f"a worker process could not start ({exit_cause(self._process.exitcode)})"
            ) from None

    def stop(self) -> None:
        """Kill the process, and any that it started."""
        self._family.kill()
        if self._process is not None:
            self._process.terminate()  # in case it was too new to be known as one of the family
            self._process.join()

    def run(self, batch: Batch) -> list[Row]:
        """The rows of a batch. Watching takes time, so built-ins are watched only after a loss."""
        plan, rows = self._plan, list[Row]()
        plugins = [plan.groups[batch.group].source]
        plugins += [plan.learners[learner].method for _, learner in batch.runs]
        is_watched = plan.timeout is not None or not all(plugin.builtin for plugin in plugins)
        while left := batch.runs[len(rows) :]:
            self.start()
            try:
                self._send((Batch(batch.group, left), is_watched))
                while len(rows) < len(batch.runs):
                    rows += self._receive()
            except _LostError as lost:
                rows += self._blame(Batch(batch.group, batch.runs[len(rows) :]), *lost.args)
                is_watched = True
        self._stop_if_leaking()
        return rows

    def _blame(self, left: Batch, what: str | None, status: str, cause: str) -> list[Row]:
        """The rows that a loss costs: the first, all of its data set, or none if nothing ran."""
        if what is None:
            return []
        first = left.runs[0]
        lost = [run for run in left.runs if run[0] == first[0]] if what == SOURCE else [first]
        outcome = failure(status, f"{what} {cause}")
        return [blank_row(self._plan, left.group, *run) | outcome for run in lost]

    def _spawn(self) -> None:
        # One hash seed makes a user's learner repeatable even if it walks through a set.
        env = {name: os.environ.get(name, "1") for name in _ONE_THREAD} | self._family.env
        env |= {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
        context = loky.backend.get_context("loky")
        self._pipe, far_end = context.Pipe()
        process = context.Process(target=serve, args=(far_end, os.getpid()), env=env, daemon=False)
        # Dask's workers are daemons, which Python forbids to have children lest those be orphaned.
        # Ours follow their parent.
        parent = multiprocessing.current_process()
        is_daemon, parent.daemon = parent.daemon, False
        try:
            process.start()
        finally:
            parent.daemon = is_daemon
            far_end.close()
        self._process, self._first_size = process, math.inf

    def _send(self, message: Any) -> None:
        with contextlib.suppress(OSError):  # it has died, which `_receive` will find
            self._pipe.send(message)

    def _receive(self) -> list[Row]:
        what, deadline = None, math.inf
        while True:
            if self._pipe.poll(_POLL):
                try:
                    message = self._pipe.recv()
                except (EOFError, OSError):
                    self._process.join(1)  # its exit status follows in a moment
                    break
                if isinstance(message, Exception):
                    raise message
                if not isinstance(message, Step):
                    return message
                what, deadline = message.what, time.monotonic() + message.seconds + _GRACE
            elif not self._process.is_alive() and not self._pipe.poll():
                break
            elif time.monotonic() > deadline:
                self.stop()
                raise _LostError(what, "timeout", too_slow(self._plan.timeout))
        self.stop()
        cause = exit_cause(self._process.exitcode)
        raise _LostError(what, "error", f"killed its process ({cause})")

    def _stop_if_leaking(self) -> None:
        """Left to grow, it would be killed for want of memory during some other learner's run."""
        with contextlib.suppress(psutil.Error):
            size = psutil.Process(self._process.pid).memory_info().rss
            self._first_size = min(self._first_size, size)
            if size > self._first_size + _LEAK:
                self.stop()


class Step(NamedTuple):
    """What is to blame if the process is lost now, and how many seconds that may go on for."""

    what: str
    seconds: float


def serve(pipe: Connection, parent: int) -> None:
    """Compute batches until the process is killed."""
    _depend_on(parent)
    faulthandler.enable()
    if hasattr(os, "register_at_fork"):  # a learner's forked child must not answer in our place
        os.register_at_fork(after_in_child=pipe.close)
    try:
        with silenced(), scratch_folder() as copy:
            _serve(pipe, copy)
    except Exception as error:
        if not pipe.closed:
            pipe.send(error)


def _serve(pipe: Connection, copy: Path) -> None:
    if (code := pipe.recv()) != code_version():
        raise ValueError(
            f"a worker has {code_version()}, but the study was planned with {code}: install "
            "the same versions everywhere, and restart whatever was running before an upgrade"
        )
    pipe.send([])
    plan = pipe.recv()
    warm_up(plan)
    for name, source in plan.modules.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(source)
    if plan.has_functions:  # the study's folder comes first, as in planning, and then its copy
        sys.path[:] = dict.fromkeys([str(plan.folder), str(copy), *sys.path, *plan.paths])
    runs = Runs(plan, copy)
    pipe.send([])
    while True:
        batch, is_watched = pipe.recv()
        if is_watched:
            for row in runs.rows(batch, lambda *step: pipe.send(Step(*step))):
                pipe.send([row])
        else:
            pipe.send(list(runs.rows(batch)))


def _depend_on(parent: int) -> None:
    """See to it that this process never outlives its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops us
    if sys.platform == "linux":  # this works even while compiled code holds the interpreter
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
    threading.Thread(target=_follow, args=(psutil.Process(parent),), daemon=True).start()


def _follow(parent: psutil.Process) -> None:
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    finally:
        os._exit(1)
