"""Stopping a process together with all that it started."""

import contextlib
import time
import uuid

import psutil

_ROUNDS = 100  # a process can start another while it is being found, or take a moment to die


class Family:
    """The processes that are started with `env`, and their descendants.

    They are known by a variable that they inherit, because an orphan has no parent to be found by.
    """

    def __init__(self) -> None:
        self._mark = f"BNLAB_FAMILY_{uuid.uuid4().hex.upper()}"
        self.env = {self._mark: "1"}

    def kill(self) -> None:
        """Kill them all."""
        for _ in range(_ROUNDS):
            members = [member for pid in psutil.pids() for member in self._members(pid)]
            if not members:
                return
            for member in members:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            time.sleep(0.01)

    def _members(self, pid: int) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error, OSError):  # it has ended, or is another user's
            process = psutil.Process(pid)
            if self._mark in process.environ():
                return [process, *process.children(recursive=True)]
        return []
