"""Users' functions in a study: importing them afresh, and packing them for the workers."""

import contextlib
import functools
import importlib
import io
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from bnlab.study.planning.fingerprint import (
    CACHED,
    Fingerprint,
    global_generator,
    is_global_generator,
)


@dataclass
class Packed:
    """A user's function with its code inside, so that workers run exactly what was hashed.

    The pickle goes to the workers only, and is never stored.
    """

    payload: bytes
    version: str
    paths: list[str]  # where its modules were found
    sources: dict[Path, bytes]  # of those that could not be packed, and that workers must import

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """The function itself. Unpacking it imports the libraries that it uses."""
        sys.path += [path for path in self.paths if path not in sys.path]
        for path, source in self.sources.items():
            if path.exists() and path.read_bytes() != source:
                raise ValueError(f"{path.name} was edited while the study ran")
        function, modules = pickle.loads(self.payload)
        sys.modules.update(modules)
        return function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)


def pack(function: Callable[..., Any], name: str, folder: Path) -> Packed:
    """Hash a function, and pickle it with the user's own modules that it needs."""
    fingerprint = Fingerprint(function, folder)
    own = {name: m for name, m in sys.modules.items() if name.partition(".")[0] in fingerprint.own}
    own.pop("__main__", None)
    late = {name.partition(".")[0] for name in fingerprint.imported}
    modules = {name: module for name, module in own.items() if name.partition(".")[0] in late}
    sources = {}
    try:
        with _by_value(fingerprint.own):
            payload = _dumps((function, modules), fingerprint.own)
    except Exception:  # it uses something like a lock or a C library, so workers must import it
        files = [Path(file) for module in own.values() if (file := vars(module).get("__file__"))]
        sources = {file: file.read_bytes() for file in files}
        try:
            payload = _dumps((function, {}), {"__main__"})
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to a worker process ({error}): make that object inside "
                "the function, or move the function to a module"
            ) from None
    return Packed(payload, fingerprint.digest, [str(Path(p).absolute()) for p in sys.path], sources)


def _dumps(obj: Any, own: set[str]) -> bytes:
    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if is_global_generator(obj):  # a copy would be out of reach of the user's seeding
                return global_generator, (type(obj).__module__.partition(".")[0],)
            if isinstance(obj, CACHED) and str(obj.__module__).partition(".")[0] in own:
                return _cached, (obj.__wrapped__, obj.cache_parameters())
            return super().reducer_override(obj)

    buffer = io.BytesIO()
    Pickler(buffer).dump(obj)
    return buffer.getvalue()


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextlib.contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Import the modules in `folder` as they are on disk now, and then forget them again.

    So an edit counts at once, and two studies' modules of one name do not meet.
    """
    earlier = _take_modules(folder)
    settings = sys.path[:], sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # a cached file can miss an edit made within a second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        _take_modules(folder)
        sys.modules.update(earlier)
        sys.path[:], sys.dont_write_bytecode = settings


def _take_modules(folder: Path) -> dict[str, Any]:
    taken = {}
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        in_folder = file.startswith((f"{folder / top}.py", str(folder / top / "_")[:-1]))
        if in_folder and file.endswith(".py") and top not in ("bnlab", "__main__"):
            taken[name] = sys.modules.pop(name)
    return taken


@contextlib.contextmanager
def _by_value(names: set[str]) -> Iterator[None]:
    wanted = names - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in wanted if name in sys.modules]
    with contextlib.ExitStack() as stack:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
