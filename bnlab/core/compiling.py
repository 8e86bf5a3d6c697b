"""Compiling kernels with numba, and caching them on disk without ever going stale."""

import contextlib
import functools
import hashlib
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler, event
from numba.core.types import unliteral
from numba.extending import intrinsic
from numpy.typing import NDArray

from bnlab.core.progress import waiting

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parents[1]
# Compiled code here never allocates: its caller hands it every array. So numba can skip reference
# counting, which otherwise costs more than scoring a small family does. That option, `_nrt`, is
# private to numba, so pyproject.toml bounds its version, and a test checks that the option works.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS |= {"forceinline": False, "fastmath": False}  # or a function would take its first caller's
_RECORD_BYTES = 4096
_ARGUMENTS = (numba.int64, numba.int64[::1], numba.int64[::1])  # of a stored call, after its record
_ENTRY_ARGUMENTS = (numba.types.voidptr, *_ARGUMENTS)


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
    function.__qualname__ += "_" + source_digest(
        "core", "models", function.__module__.split(".")[1]
    )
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


class _Unoptimised(codegen.JITCodeLibrary):
    """Code that is only ever linked into a kernel, and is optimised once, with that.

    numba would optimise every function and make its machine code, each time with all that it
    calls. That took four fifths of the time to compile. Like `_nrt`, this is private to numba.
    """

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            is_own = function.linkage in ("", "external") and not function.is_declaration
            if is_own and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")  # LLVM would, to save passing the records
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        self._finalized = True
        linked = self._get_module_for_linking()  # which it keeps
        empty, pointer = ir.Module(self.name), cgutils.voidptr_t
        for variable in linked.global_variables:
            if "NumbaEnv" in variable.name:  # the one thing that numba looks up
                own = ir.GlobalVariable(empty, pointer, variable.name)
                own.linkage, own.initializer = "common", pointer(None)
        self._final_module = binding.parse_assembly(str(empty))


class _Whole(codegen.JITCodeLibrary):
    """A kernel. What it calls is private to it, so the unused fields of a record are not passed."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = "internal"
        super()._optimize_final_module()


class _Compiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        _arguments, _returned, flags, _locals = rest
        library = (_Unoptimised if flags.no_cpython_wrapper else _Whole)(target.codegen(), "bnlab")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


def inner(function: F) -> F:
    """Compile a function that only other compiled code calls. Python must never call it."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """As `inner`, for hot loops, where passing its records of arrays would cost more than it."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def vectorised(function: F) -> F:
    """As `inner`, with sums taken in whatever order is quickest."""
    return _compile(function, no_cpython_wrapper=True, fastmath={"reassoc", "contract"})


def always_inlined(function: F) -> F:
    """As `inner`, for a thin layer over much code, all of which numba would optimise again."""
    return _compile(function, no_cpython_wrapper=True, inline="always")


def room_for(records: Sequence[Any]) -> NDArray[np.uint8]:
    """`[record, byte]`, in which to `store` some records. It keeps their arrays alive."""
    room = np.empty((len(records), _RECORD_BYTES), dtype=np.uint8)
    weakref.finalize(room, id, tuple(records))
    return room


def storing(ways: Mapping[Any, Callable[..., None]]) -> Any:
    """Make `store(record, room)`, for a kernel. With `call`, it is a closure for compiled code.

    numba compiles a function again for each class of record that it is given, with all that it
    calls. So a search gets no scorer's own record, but that record's bytes and the address of the
    function that reads them, and then each search and each scorer is compiled once. `ways` has that
    function for each class of named tuple: `(record, index, indices, indices) -> None`. `store`
    copies the record into `room`, and returns the address.
    """
    compiled = {kind: inlined(way) for kind, way in ways.items()}

    @intrinsic
    def store(typing: Any, record: Any, room: Any) -> Any:
        way = numba.typeof(compiled[record.instance_class])
        called = typing.resolve_function_type(way, (record, *_ARGUMENTS), {})

        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            layout = context.get_value_type(record)
            if context.get_abi_sizeof(layout) > _RECORD_BYTES:
                raise MemoryError(f"{record} is too large to store")
            place = context.make_array(room)(context, builder, arguments[1]).data
            builder.store(arguments[0], builder.bitcast(place, layout.as_pointer()), align=1)

            entry = ir.Function(builder.module, _entry_type(context), "entry")
            entry.linkage, inside = "internal", ir.IRBuilder(entry.append_basic_block())
            start, *rest = context.call_conv.decode_arguments(inside, _ENTRY_ARGUMENTS, entry)
            loaded = inside.load(inside.bitcast(start, layout.as_pointer()), align=1)
            context.get_function(way, called)(inside, [loaded, *rest])
            context.call_conv.return_native_none(inside)
            return builder.ptrtoint(entry, cgutils.intp_t)

        return numba.intp(record, room), emit

    return store


@intrinsic
def _call(_context: Any, _address: Any, room: Any, _index: Any, _first: Any, _second: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        entry = builder.inttoptr(arguments[0], _entry_type(context).as_pointer())
        start = context.make_array(room)(context, builder, arguments[1]).data
        status, _ = context.call_conv.call_function(
            builder, entry, numba.none, _ENTRY_ARGUMENTS, [start, *arguments[2:]]
        )
        with cgutils.if_unlikely(builder, status.is_error):  # such as a KeyboardInterrupt
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return numba.none(numba.intp, room, *_ARGUMENTS), emit


def _entry_type(context: Any) -> Any:
    return context.call_conv.get_function_type(numba.none, _ENTRY_ARGUMENTS)


@functools.cache
def _warn_once_of_no_cache() -> None:
    warnings.warn(
        "bnlab cannot save its compiled code, so every process will compile it again: "
        "set NUMBA_CACHE_DIR to a folder that you can write to",
        stacklevel=1,
    )


def _compile(function: F, **options: Any) -> F:
    compiled: Any = numba.njit(function, pipeline_class=_Compiler, **_OPTIONS | options)
    # numba would compile a function again for each constant that it is called with.
    usual = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: usual(list(map(unliteral, args)), kws)
    return cast(F, compiled)


@inlined
def copy_into(source: NDArray[Any], target: NDArray[Any]) -> None:
    """In a kernel: `target[:] = source`, for which numba would allocate."""
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def holds(values: NDArray[Any], value: Any) -> bool:
    """In a kernel: `value in values`, with no branch."""
    found = False
    for one in values:
        found |= one == value
    return found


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
call = cast(Callable[[int, NDArray[np.uint8], int, Any, Any], None], _call)
"""In a kernel: call the function at an address from `store`, on the record that it stored."""
popcount = cast(Callable[[Any], int], _popcount)
