"""Compiling kernels with numba, and caching them on disk without ever going stale."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parents[1]


@functools.cache
def source_digest(*folders: str) -> str:
    """A hash of all the code in some of the package's folders, the same on every platform."""
    content = hashlib.sha256()
    for folder in folders:
        files = {
            path.relative_to(_PACKAGE).as_posix() for path in _PACKAGE.glob(f"{folder}/**/*.py")
        }
        if not files:
            raise FileNotFoundError(f"there is no Python source in {_PACKAGE / folder}")
        for file in sorted(files):
            content.update(repr((file, (_PACKAGE / file).read_text(encoding="utf-8"))).encode())
    return content.hexdigest()[:16]


def kernel(function: F) -> F:
    """Compile a function that Python calls, together with all that it calls, and cache it."""
    # numba watches only the file that defines a function, so an edit to a callee in another
    # file would leave old machine code in use. The cache is filed under this name.
    subpackage = function.__module__.split(".")[1]
    function.__qualname__ += "_" + source_digest("core", subpackage)
    return _compile(function, cache=True)


def inner(function: F) -> F:
    """Compile a function that only other compiled code calls. Python must never call it."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """As `inner`, for hot loops, where passing its records of arrays would cost more than it."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def _compile(function: F, **options: Any) -> F:
    # Compiled code here never allocates: its caller hands it every array. So numba can skip
    # reference counting, which otherwise costs more than scoring a small family does.
    options |= {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, **options))


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), emit


popcount = cast(Callable[[Any], int], _popcount)
