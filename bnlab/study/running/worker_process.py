"""What runs inside a worker process. `isolation.Slot` is the other end."""

import ctypes
import functools
import os
import signal
import sys
import threading
import time

import psutil

from bnlab.study.planning.keys import code_version
from bnlab.study.planning.plan import Plan
from bnlab.study.planning.user_code import Packed
from bnlab.study.running import single_runs as work
from bnlab.study.running.single_runs import Batch, DataSet, Row

_plan: Plan


def start(plan: Plan, parent: int) -> None:
    """Take the plan, and see to it that this process never outlives its parent."""
    global _plan
    _plan = plan
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops us
    if sys.platform == "linux":  # this works even while compiled code holds the interpreter
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
    threading.Thread(target=_follow, args=(psutil.Process(parent),), daemon=True).start()


def warm_up() -> None:
    """Get ready, unless this process would compute other rows than its study's key promises."""
    if _plan.code != code_version():
        raise ValueError(
            f"a worker has {code_version()}, but the study was planned with {_plan.code}: install "
            "the same versions everywhere, and restart whatever was running before an upgrade"
        )
    work.warm_up(_plan.learners)


def run_batch(batch: Batch) -> list[Row]:
    """Several runs of built-in code, in one call."""
    return work.run_batch(_plan, batch)


def unpack(group: int, learner: int) -> None:
    """Import what a user's functions need, so that no time limit counts that."""
    for plugin in (_plan.groups[group].source, _plan.learners[learner].method):
        if isinstance(plugin.function, Packed):
            work.attempt(functools.partial(getattr, plugin.function, "function"))


def draw(group: int, replicate: int) -> None:
    """Make the data set for the calls of `run` that follow."""
    _data_set(group, replicate)


def run(group: int, replicate: int, learner: int) -> Row:
    """One run."""
    data = _data_set(group, replicate)
    return work.make_row(_plan, group, replicate, learner, data)


@functools.lru_cache(maxsize=1)
def _data_set(group: int, replicate: int) -> DataSet | str:
    return work.make_data_set(_plan.groups[group], replicate)


def _follow(parent: psutil.Process) -> None:
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    finally:
        os._exit(1)
