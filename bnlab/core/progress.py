"""Progress bars that appear only once a call has taken a while, and cost nothing until then."""

import contextlib
import contextvars
import sys
import time
from collections.abc import Collection, Iterator
from typing import Any, Self, TypeVar

T = TypeVar("T")
_PATIENCE = 2.0  # seconds
_is_shown = contextvars.ContextVar("is_shown", default=True)


def bar(what: str, unit: str, **options: Any) -> Any:
    """A tqdm bar. In a log, as opposed to a terminal or a notebook, it is drawn seldom."""
    from tqdm import tqdm

    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    seconds = 0.2 if is_watched else 10
    return tqdm(desc=what, unit=f" {unit}", smoothing=0, mininterval=seconds, miniters=1, **options)


class Progress:
    """Counts the steps of some work, which may have no known `total`."""

    def __init__(self, what: str, unit: str, total: int | None = None) -> None:
        self._what, self._unit, self._total = what, unit, total
        self._done, self._due = 0, time.monotonic() + _PATIENCE
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1) -> None:
        """Note that some more steps are done."""
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif self._done != self._total and time.monotonic() > self._due and _is_shown.get():
            self._bar = bar(
                self._what, self._unit, total=self._total, initial=self._done, leave=False
            )


def tracked(steps: Collection[T], what: str, unit: str) -> Iterator[T]:
    """`steps`, with their progress."""
    with Progress(what, unit, len(steps)) as progress:
        for step in steps:
            yield step
            progress.advance()


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Show no `Progress`, as within a study, which has a bar of its own."""
    token = _is_shown.set(False)
    try:
        yield
    finally:
        _is_shown.reset(token)
