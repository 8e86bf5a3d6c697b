"""Pickling a user's function with the user's own code inside, and libraries by name."""

import contextlib
import functools
import importlib
import io
import pickle
import random
import sys
import types
from collections.abc import Callable
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from bnlab.study.planning.modules import imports, is_own, top

_CACHED: Any = type(functools.cache(len))


class Packer(cloudpickle.Pickler):
    """Pickles one function. With no `folder`, only a notebook's or script's code goes inside.

    `own` gets the packages whose code went inside, and `named` the modules that a worker imports.
    """

    def __init__(self, folder: Path | None, protocol: int = 4) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, protocol)
        self.own: set[str] = set()
        self.named: set[str] = set()
        self._is_own = functools.cache(lambda name: folder is not None and is_own(name, folder))
        self._late: set[str] = set()
        self._registered = contextlib.ExitStack()

    def pack(self, function: Any) -> bytes:
        """The function, and then the user's modules that it imports only when it runs."""
        done: set[str] = set()
        with self._registered:
            self.dump(function)
            while self._late - done:
                done.add(name := min(self._late - done))
                self.dump(self._import(name))
        return self._file.getvalue()

    def reducer_override(self, obj: Any) -> Any:
        for name, module in (("random", random), ("numpy.random", np.random)):
            if obj is module.random.__self__:  # a copy would be out of reach of the user's seeding
                return _global_generator, (name,)
        if isinstance(obj, types.ModuleType):
            if obj.__name__ != "__main__" and self._goes_inside(obj.__name__):
                # As state, and not as an argument, so that modules may import each other.
                members = {key: one for key, one in vars(obj).items() if key != "__builtins__"}
                return _module, (obj.__name__,), members
            self.named.add(obj.__name__)
        elif isinstance(obj, types.FunctionType | type):
            self._goes_inside(str(obj.__module__))
        elif isinstance(obj, _CACHED) and self._goes_inside(str(obj.__module__)):
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        reduced = super().reducer_override(obj)
        if isinstance(obj, types.FunctionType) and reduced is not NotImplemented:
            for name in imports(obj.__code__):
                with contextlib.suppress(ImportError):  # then the run will fail, and say why
                    self._late.add(resolve_name(name, obj.__globals__.get("__package__")))
        return reduced

    def _goes_inside(self, module: str) -> bool:
        """Whether a module's code goes into the pickle. If so, cloudpickle is told."""
        package = top(module)
        if package == "__main__":  # cloudpickle's own rule
            return True
        if not self._is_own(package):
            return False
        self.own.add(package)
        if package in sys.modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[package])
            self._registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[package])
        return True

    def _import(self, name: str) -> dict[str, types.ModuleType]:
        if self._is_own(top(name)):
            with contextlib.suppress(Exception):  # then the run will fail, and say why
                importlib.import_module(name)
                return {
                    one: sys.modules[one] for one in sorted(sys.modules) if top(one) == top(name)
                }
        self.named.add(name)
        return {}


def unpack(payload: bytes) -> Callable[..., Any]:
    """The function that a `Packer` was given. This imports the libraries that it uses."""
    file = io.BytesIO(payload)
    reader = pickle.Unpickler(file)
    function = reader.load()
    while file.tell() < len(payload):
        sys.modules.update(reader.load())
    return function


def _global_generator(module: str) -> Any:
    """The generator behind `random.seed` or `numpy.random.seed`, which scipy's laws hold too."""
    return importlib.import_module(module).random.__self__


def _module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
