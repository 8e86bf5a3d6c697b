"""Users' functions in a study: importing them afresh, packing them for workers, and hashing them.

A worker gets a pickle with the user's own code inside, and libraries by name. The function's key
is a hash of that pickle, so an edit to another function in its file leaves its rows alone. What
the worker then imports or opens is for `usage` to observe.
"""

import contextlib
import functools
import importlib
import io
import pickle
import random
import re
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from numba.core.dispatcher import Dispatcher

from bnlab.core.plugins import Plugin, digest, plain
from bnlab.study.usage import editable_place, sha, take_modules, top

CODE = "its code or data"  # the part of a key that is a user's function itself
_CACHED: Any = type(functools.cache(len))
_ACCIDENTS = {
    *("__cached__", "__doc__", "__file__", "__firstlineno__", "__loader__", "__path__"),
    *("__slotnames__", "__spec__", "__warningregistry__", "_cloudpickle_submodules"),
}
_OPENED_BY_ARROW = (".parquet", ".feather", ".arrow", ".orc")
_CLASS_ID = re.compile("[0-9a-f]{32}")  # cloudpickle draws one for each class in each process


@contextlib.contextmanager
def importing_from(folder: Path, paths: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """Import the user's modules as they are on disk now, and then forget them again.

    So an edit counts at once, and two studies' modules of one name do not meet. This gives the
    modules in `folder` that were loaded already, and that are set aside meanwhile.
    """
    own = _own_packages(folder)
    earlier = take_modules(name for name in own if own[name].is_relative_to(folder))
    before, settings = set(sys.modules), (sys.path[:], sys.dont_write_bytecode)
    sys.path[:0] = [str(folder), *paths]
    sys.dont_write_bytecode = True  # a cached file can miss an edit made within a second
    importlib.invalidate_caches()
    try:
        yield earlier
    finally:
        take_modules(set(map(top, sys.modules.keys() - before)) - before)
        sys.modules.update(earlier)
        sys.path[:], sys.dont_write_bytecode = settings


def _own_packages(folder: Path) -> dict[str, Path]:
    """The places of the user's loaded modules: single files, and packages directly in `folder`."""
    places = {name: editable_place(name) for name in list(sys.modules) if "." not in name}
    return {
        name: place
        for name, place in places.items()
        if place and (place.suffix == ".py" or (place.parent == folder and place.is_dir()))
    }


def modules_in(folder: Path) -> dict[str, bytes]:
    """The Python files that a function could import from a folder, for workers that lack it."""
    files = {*folder.glob("*.py"), *folder.glob("[!.]*/*.py")}
    for marker in folder.glob("*/__init__.py"):
        files |= set(marker.parent.rglob("*.py"))
    return {one.relative_to(folder).as_posix(): one.read_bytes() for one in files if one.is_file()}


@dataclass(eq=False)
class Packed:
    """A user's function with its code inside, so that workers run exactly what was hashed.

    The pickle goes to the workers only, and is never stored.
    """

    payload: bytes
    packages: set[str]  # the top-level modules that it comes from or names
    tables: set[str]  # the files that it or its options name, and that Arrow would open unobserved

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """The function itself. Unpacking it imports the libraries that it uses."""
        return pickle.loads(self.payload)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)


def portable(plugin: Plugin, folder: Path, set_aside: dict[str, Any]) -> Plugin:
    """A plugin as plain pickle can send it, within `importing_from`. A user's gets `versions`."""
    if plugin.builtin:
        return plugin
    try:
        packed, code = _pack(plugin.function, set(_own_packages(folder)))
    except Exception:  # it holds something like a lock or a C library, so workers must import it
        lent = {name: set_aside[name] for name in set_aside.keys() - sys.modules.keys()}
        sys.modules.update(lent)  # pickle names only what it finds there
        try:
            packed, code = _pack(plugin.function, set())
        except Exception as error:
            raise ValueError(
                f"{plugin.name} cannot be sent to a worker process ({error}): make that object "
                "inside the function, or move the function to a module"
            ) from None
        finally:
            for name in lent:
                del sys.modules[name]
    packed.tables |= {
        str(one) for one in plugin.options.values() if str(one).endswith(_OPENED_BY_ARROW)
    }
    # The options as JSON would not tell a tuple from a list, or the key 1 from "1".
    given = {name: repr(value) for name, value in plugin.options.items()}
    usual = {name: repr(plugin.defaults[name]) for name in given if name in plugin.defaults}
    return replace(
        plugin,
        function=packed,
        defaults={name: _plain_default(value) for name, value in plugin.defaults.items()},
        versions={CODE: code, "its options": digest(sorted(given.items() - usual.items()))},
    )


def _pack(function: Any, own: set[str]) -> tuple[Packed, str]:
    """The function with the code of the `own` packages inside, and its hash."""
    with contextlib.ExitStack() as registered:
        for package in own - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[package])
            registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[package])
        packer, hasher = _Packer(own), _Hasher(own)
        payload, code = packer.pack(function), sha(hasher.pack(function))
        return Packed(payload, packer.packages, hasher.tables), code


def _plain_default(value: Any) -> Any:
    """The default of a user's function can be any object, which is then known by its type."""
    try:
        return plain(value, "")
    except ValueError:
        return f"<{type(value).__name__}>"


class _Packer(cloudpickle.Pickler):
    """Pickles one function. `packages` gets those of all the code that it meets."""

    def __init__(self, own: set[str]) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, protocol=4)
        self.own, self.packages, self.tables = own, set[str](), set[str]()

    def pack(self, function: Any) -> bytes:
        self.dump(function)
        return self._file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        for name, module in (("random", random), ("numpy.random", np.random)):
            if obj is module.random.__self__:  # a copy would be out of reach of the user's seeding
                return _global_generator, (name,)
        if isinstance(obj, types.ModuleType) and obj.__name__ != "__main__":
            self.packages.add(top(obj.__name__))
            if self._goes_inside(obj.__name__) or sys.modules[obj.__name__] is not obj:
                # As state, and not as an argument, so that modules may import each other.
                members = {key: one for key, one in vars(obj).items() if key != "__builtins__"}
                return _module, (obj.__name__,), members
        elif isinstance(obj, types.FunctionType | type):
            self.packages.add(top(str(obj.__module__)))
        elif isinstance(obj, _CACHED) and self._goes_inside(str(obj.__module__)):
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        return super().reducer_override(obj)

    def _goes_inside(self, module: str) -> bool:
        return top(module) in (*self.own, "__main__") or module not in sys.modules


class _Hasher(_Packer):
    """A pickle that is never loaded, and that is the same for equal code in any process."""

    def persistent_id(self, obj: Any) -> Any:
        """Text by its value, since pickle notes which equal strings are one object; sets sorted."""
        if type(obj) is str:
            if obj.endswith(_OPENED_BY_ARROW):
                self.tables.add(obj)
            return int(sha(b"str" + obj.encode(errors="surrogatepass")), 16)
        if type(obj) is bytes:
            return int(sha(b"bytes" + obj), 16)
        if type(obj) in (set, frozenset):
            return [type(obj), sorted(sha(_Hasher(self.own).pack(item)) for item in obj)]
        return None

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Dispatcher):  # numba's own pickle has a random id
            fixed = None if getattr(obj, "_can_compile", False) else str(obj.signatures)
            return tuple, (), (obj.py_func, obj.targetoptions, obj.locals, fixed)
        if isinstance(obj, TypeVar):  # and so has cloudpickle's of this
            return tuple, (), (obj.__name__, obj.__bound__, obj.__constraints__)
        if isinstance(obj, types.CodeType):
            unplaced = obj.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
            return self.dispatch_table[types.CodeType](unplaced)
        reduced = super().reducer_override(obj)
        is_code = isinstance(obj, types.FunctionType | type | types.ModuleType)
        if is_code and reduced is not NotImplemented and len(reduced) > 2:
            _, arguments, state, *_ = reduced
            parts = [*arguments, *(state if isinstance(state, tuple) else [state])]
            return tuple, (), [_without_accidents(part) for part in parts]
        return reduced


def _without_accidents(part: Any) -> Any:
    if isinstance(part, dict):
        return {key: value for key, value in part.items() if key not in _ACCIDENTS}
    return None if isinstance(part, str) and _CLASS_ID.fullmatch(part) else part


def _global_generator(module: str) -> Any:
    """The generator behind `random.seed` or `numpy.random.seed`, which scipy's laws hold too."""
    return importlib.import_module(module).random.__self__


def _module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
