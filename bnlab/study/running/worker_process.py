"""What runs inside a worker process. `isolation.Slot` is the other end of its pipe.

It is sent the code's version, then the plan, and then batches. Each answer is a list of rows, or
an exception to raise. A batch that is watched also gets a `Step` before each thing that could kill
or hold the process.
"""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import NamedTuple

import psutil

from bnlab.core.progress import silenced
from bnlab.study.planning.keys import code_version
from bnlab.study.running.readiness import warm_up
from bnlab.study.running.single_runs import Runs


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
        with silenced():
            _serve(pipe)
    except Exception as error:
        if not pipe.closed:
            pipe.send(error)


def _serve(pipe: Connection) -> None:
    if (code := pipe.recv()) != code_version():
        raise ValueError(
            f"a worker has {code_version()}, but the study was planned with {code}: install "
            "the same versions everywhere, and restart whatever was running before an upgrade"
        )
    pipe.send([])
    plan = pipe.recv()
    warm_up(plan)
    runs = Runs(plan)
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
