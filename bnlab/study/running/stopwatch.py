"""Timing a learner, without the time that goes to compiling."""

import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any, Self

from numba.core import event

_COMPILING = "numba:compiler_lock"  # which is also held to load compiled code from the disk


class Stopwatch(event.Listener):
    """Adds up `seconds`. As it starts it tells `report` how many are left, and as it stops, inf.

    A learner that was charged for compiling could be killed each time, before it had cached any.
    """

    def __init__(self, limit: float, report: Callable[[float], None]) -> None:
        self.seconds, self._limit, self._report = 0.0, limit, report
        self._caller, self._pauses = _caller(), 0

    def __enter__(self) -> Self:
        event.register(_COMPILING, self)
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        event.unregister(_COMPILING, self)

    def on_start(self, _: Any) -> None:
        if _caller() == self._caller:
            self._pauses += 1
            if self._pauses == 1:
                self._stop()

    def on_end(self, _: Any) -> None:
        if _caller() == self._caller:
            self._pauses -= 1
            if self._pauses == 0:
                self._start()

    def _start(self) -> None:
        self._report(self._limit - self.seconds)
        self._started = time.perf_counter()

    def _stop(self) -> None:
        self.seconds += time.perf_counter() - self._started
        self._report(math.inf)


def _caller() -> tuple[int, int]:
    """A learner's other threads and forked children compile too, and must not work the watch."""
    return os.getpid(), threading.get_ident()
