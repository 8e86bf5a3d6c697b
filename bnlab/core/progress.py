"""Progress bars that appear only once a call has taken a while, and cost nothing until then."""

import contextlib
import contextvars
import math
import os
import sys
import time
from collections.abc import Collection, Iterator
from typing import Any, Self, TypeVar

T = TypeVar("T")
PAGE_FOLDER = "BNLAB_PAGE_FOLDER"  # set for a notebook that is run to make a page in that folder
_PATIENCE = 2.0  # seconds
_is_shown = contextvars.ContextVar("is_shown", default=True)
_outermost = contextvars.ContextVar["Progress | None"]("outermost", default=None)
_waited_until = -math.inf


class _CellLine:
    """A line in a notebook's cell, for as long as it is needed. stderr would be a red box there."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import DisplayHandle

        self._handle = DisplayHandle()
        self._handle.display({"text/plain": ""}, raw=True)

    def write(self, text: str) -> None:
        if text.strip():
            self._handle.update({"text/plain": text.strip()}, raw=True)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        self._handle.update({"text/html": ""}, raw=True)


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def say(line: str) -> None:
    """Tell the user of something that is no error, and no part of a report's page either."""
    is_watched = _in_notebook() and PAGE_FOLDER not in os.environ
    print(line, file=sys.stdout if is_watched else sys.stderr)


@contextlib.contextmanager
def bar(what: str, unit: str, **options: Any) -> Iterator[Any]:
    """A tqdm bar. In a log, as opposed to a terminal or a notebook, it is drawn seldom."""
    from tqdm import tqdm

    with contextlib.ExitStack() as stack:
        if _in_notebook():
            options |= {"file": stack.enter_context(contextlib.closing(_CellLine())), "position": 0}
        options["mininterval"] = 0.2 if "file" in options or sys.stderr.isatty() else 10
        yield stack.enter_context(
            tqdm(desc=what, unit=f" {unit}", smoothing=0, miniters=0, **options)
        )


@contextlib.contextmanager
def waiting(text: str) -> Iterator[None]:
    """Explain a wait that has no steps. It does not count towards any bar's patience."""
    global _waited_until
    with contextlib.ExitStack() as stack:
        if _is_shown.get() and _in_notebook():
            stack.enter_context(contextlib.closing(_CellLine())).write(text)
        elif _is_shown.get() and time.monotonic() > _waited_until + _PATIENCE:
            print(text, file=sys.stderr)  # once for several waits in a row, since it stays
        yield
    _waited_until = time.monotonic()


class Progress(contextlib.ExitStack):
    """Counts the steps of some work, which may have no known `total`.

    Of work within other work, only the outermost gets a bar. That bar is made when it is first
    due, and not with tqdm's own `delay`, so that a quick search never pays for making one.
    """

    def __init__(self, what: str, unit: str, total: int | None = None) -> None:
        super().__init__()
        self._what, self._unit, self._total = what, unit, total
        self._done, self._began = 0, time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if _outermost.get() is None:
            _outermost.set(self)
            self.callback(_outermost.set, None)
        return self

    def advance(self, steps: int = 1) -> None:
        """Note that some more steps are done. Inner steps keep the outermost bar's clock going."""
        self._done += steps
        (_outermost.get() or self)._show()

    def _show(self) -> None:
        if self._bar is not None:
            self._bar.update(self._done - self._bar.n)
        elif time.monotonic() > max(self._began, _waited_until) + _PATIENCE and _is_shown.get():
            options = {"total": self._total, "initial": self._done, "leave": False}
            self._bar = self.enter_context(bar(self._what, self._unit, **options))


def tracked(steps: Collection[T], what: str, unit: str) -> Iterator[T]:
    """`steps`, with their progress."""
    with Progress(what, unit, len(steps)) as progress:
        for step in steps:
            yield step
            progress.advance()


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Show no `Progress` and no wait, as within a study, which has a bar of its own."""
    token = _is_shown.set(False)
    try:
        yield
    finally:
        _is_shown.reset(token)
