"""Compiling kernels with numba, and caching them on disk without ever going stale."""

import contextlib
import functools
import hashlib
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, overload

from bnlab.core.progress import waiting

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parents[1]
# Compiled code here never allocates: its caller hands it every array. So numba can skip reference
# counting, which otherwise costs more than scoring a small family does. That option, `_nrt`, is
# private to numba, so pyproject.toml bounds its version, and a test checks that the option works.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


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
    function.__qualname__ += "_" + source_digest("core", function.__module__.split(".")[1])
    try:
        return _compile(function, cache=True)
    except RuntimeError:  # numba has found no folder that it can write to
        _warn_once_of_no_cache()
        return _compile(function)


class _Notice(event.Listener):
    """Says so while one of our kernels is being compiled, but not as one is loaded from disk."""

    def on_start(self, started: Any) -> None:
        if self._is_ours(started):
            self._shown = contextlib.ExitStack()
            self._shown.enter_context(
                waiting("bnlab is compiling, which takes a few seconds once.")
            )

    def on_end(self, ended: Any) -> None:
        if self._is_ours(ended):
            self._shown.close()

    def _is_ours(self, happened: Any) -> bool:
        compiled = happened.data["dispatcher"]  # other libraries' are of many kinds
        if not str(getattr(compiled, "__module__", "")).startswith("bnlab."):
            return False
        return not compiled.targetoptions.get("no_cpython_wrapper")


event.register("numba:compile", _Notice())


def inner(function: F) -> F:
    """Compile a function that only other compiled code calls. Python must never call it."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """As `inner`, for hot loops, where passing its records of arrays would cost more than it."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def pasted(function: F) -> F:
    """As `inner`, for a thin layer over much code, all of which numba would optimise again."""
    return _compile(function, no_cpython_wrapper=True, inline="always")


def by_class(ways: Mapping[Any, Callable[..., Any]]) -> Callable[[F], F]:
    """In compiled code, make a function stand for one of `ways`, which alone is then compiled.

    The class of its first argument, a named tuple, says which.
    """

    def declare(function: F) -> F:
        choose = functools.wraps(function)(lambda first, *_: ways[first.instance_class])
        options: Any = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
        overload(function, jit_options=options, strict=False)(choose)
        return function

    return declare


@functools.cache
def _warn_once_of_no_cache() -> None:
    warnings.warn(
        "bnlab cannot save its compiled code, so every process will compile it again: "
        "set NUMBA_CACHE_DIR to a folder that you can write to",
        stacklevel=1,
    )


def _compile(function: F, **options: Any) -> F:
    return cast(F, numba.njit(function, **options, **_OPTIONS))


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), emit


@intrinsic
def _allow_interrupt(_context: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, builder.call(check, []))):
            context.call_conv.return_exc(builder)  # with the handler's KeyboardInterrupt
        return context.get_dummy_value()

    return numba.none(), emit


allow_interrupt = cast(Callable[[], None], _allow_interrupt)
"""Let Ctrl-C end a kernel here. Every loop that can run for a second must pass through a call."""
popcount = cast(Callable[[Any], int], _popcount)
