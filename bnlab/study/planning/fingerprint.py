"""A hash of a user's function that changes with whatever could change its results.

It covers the function's code, defaults and closure, the globals that it names, and so on through
the user's other functions, classes and modules. A library counts by its files. Comments, line
numbers and unrelated functions in the same file do not count.
"""

import contextlib
import dis
import functools
import hashlib
import importlib.util
import random
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type(...))
CACHED: Any = type(functools.cache(len))
_BOOKKEEPING = {
    *("__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__"),
    *("__loader__", "__module__", "__path__", "__slotnames__", "__spec__", "__weakref__"),
    "_abc_impl",
}


class Fingerprint:
    """`digest` is the hash. `own` has the user's modules met, and `imported` those that a
    function imports only when it runs. A package is the user's own if it lies in `folder`.
    """

    def __init__(self, function: Any, folder: Path) -> None:
        self.own: set[str] = set()
        self.imported: dict[str, types.ModuleType] = {}
        self._folder = folder
        self._libraries: dict[str, str] = {}
        self._seen: dict[int, tuple[Any, str]] = {}  # holds each object, so no id is reused
        self.digest = self._hash(function)

    def _hash(self, obj: Any) -> str:
        if type(obj) in _ATOMS:
            return repr(obj)
        if id(obj) not in self._seen:
            self._seen[id(obj)] = obj, "cycle"
            text = repr([type(obj).__name__, *map(self._hash, self._parts(obj))])
            self._seen[id(obj)] = obj, _sha(text.encode())
        return self._seen[id(obj)][1]

    def _parts(self, obj: Any) -> list[Any]:
        """The things on which the behaviour of `obj` depends."""
        if type(obj) in (list, tuple):
            return list(obj)
        if type(obj) in (dict, types.MappingProxyType):
            return list(obj.items())
        if isinstance(obj, set | frozenset):
            return sorted(map(self._hash, obj))
        if isinstance(obj, np.ndarray) and not obj.dtype.hasobject:
            return [str(obj.dtype), obj.shape, _sha(obj.tobytes())]
        if isinstance(obj, pd.DataFrame):
            return [obj.index.to_numpy(), *((n, c.dtype, c.to_numpy()) for n, c in obj.items())]
        if isinstance(obj, types.CodeType):
            shape = obj.co_argcount, obj.co_kwonlyargcount, obj.co_exceptiontable
            return [obj.co_code, obj.co_consts, obj.co_names, obj.co_varnames, shape]
        if isinstance(obj, types.ModuleType):
            return self._named(obj.__name__, obj.__name__, vars(obj))
        if isinstance(obj, type):
            members = dict(vars(obj), __bases__=obj.__bases__)
            return self._named(obj.__module__, obj.__qualname__, members)
        if isinstance(obj, types.FunctionType):
            return self._function(obj)
        if isinstance(obj, property):
            return [obj.fget, obj.fset]
        if isinstance(obj, types.MethodType):
            return [obj.__func__, obj.__self__]
        if is_global_generator(obj):  # its state differs in every process, until it is seeded
            return []
        is_jitted = type(obj).__module__.startswith("numba.") and hasattr(obj, "__wrapped__")
        if is_jitted or isinstance(obj, CACHED | staticmethod | classmethod):
            return [type(obj), obj.__wrapped__]
        return [type(obj), _state(obj), getattr(obj, "__module__", None) if callable(obj) else None]

    def _named(self, module: str, name: str, members: dict[str, Any]) -> list[Any]:
        kept = sorted(members.keys() - _BOOKKEEPING) if self._is_own(module) else []
        return [name, self._files(module), *((key, members[key]) for key in kept)]

    def _function(self, function: types.FunctionType) -> list[Any]:
        # A decorator may give its wrapper another's __module__, but not another's globals.
        module = function.__globals__.get("__name__", "__main__")
        parts: list[Any] = [function.__qualname__, self._files(module)]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # an empty cell
                parts.append(cell.cell_contents)
        if not self._is_own(module):
            return parts
        parts += [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
        for step in _instructions(function.__code__):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                parts.append(function.__globals__.get(step.argval))
                if step.argval in ("globals", "eval", "exec"):  # then any global may matter
                    parts.append(self._named(module, module, function.__globals__))
            if step.opname != "LOAD_CONST" and step.argval in ("import_module", "__import__"):
                parts.append(self._neighbours())
            elif step.opname == "IMPORT_NAME" and step.argval:
                parts.append(self._import(step.argval))
        return parts

    def _import(self, name: str) -> Any:
        if _location(name) and self._is_own(name):
            with contextlib.suppress(Exception):  # then the run will fail, and say why
                self.imported[name] = importlib.import_module(name)
        return self.imported.get(name) or self._files(name)

    def _is_own(self, module: str) -> bool:
        top, path = module.partition(".")[0], _location(module)
        if top == "bnlab" or top in sys.stdlib_module_names or (path and _is_installed(path)):
            return False
        if path and (path.parent != self._folder if path.is_dir() else path.suffix != ".py"):
            return False
        self.own.add(top)
        return True

    def _neighbours(self) -> str:
        """A hash of the modules beside the study, for code that may import them unseen."""
        return _sha(b"".join(file.read_bytes() for file in sorted(self._folder.glob("*.py"))))

    def _files(self, module: str) -> str:
        """A hash of the files of a library or package, which can reach each other unseen."""
        top, path = module.partition(".")[0], _location(module)
        if path is None or (path.is_file() and self._is_own(top)):
            return ""
        if top not in self._libraries:
            files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
            if not _is_installed(path):
                files += [*sorted(path.rglob("*.so")), *sorted(path.rglob("*.pyd"))]
            self._libraries[top] = _sha(b"".join(file.read_bytes() for file in files))
            if top != "bnlab" and not _is_installed(path) and not self._is_own(top):
                self._libraries[top] += self._neighbours()
        return self._libraries[top]


def global_generator(module: str) -> Any:
    """The generator behind `random.seed` or `numpy.random.seed`."""
    return {"random": random, "numpy": np.random}[module].random.__self__


def is_global_generator(obj: Any) -> bool:
    """Whether `obj` is one of those two, as scipy's distributions and `random.sample` hold."""
    return obj is global_generator("random") or obj is global_generator("numpy")


def _state(obj: Any) -> Any:
    """What pickle would keep of an object. Locks, open files and the like have nothing."""
    try:
        state = obj.__reduce_ex__(4)
    except Exception:
        return None
    if isinstance(state, str):
        return state
    return [list(part) if isinstance(part, Iterator) else part for part in state]


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _location(module: str) -> Path | None:
    """The file or folder of a top-level module; None for a notebook, a script or Python's own."""
    top = module.partition(".")[0]
    if top == "__main__" or top in sys.stdlib_module_names:
        return None
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    place = next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None
    return Path(place).resolve() if place and Path(place).exists() else None


def _is_installed(path: Path) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return any(path.is_relative_to(Path(folder).resolve()) for folder in folders)


def _sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
