"""Users' functions in a study: importing them afresh, and packing them for the workers."""

import contextlib
import functools
import importlib
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from bnlab.study.fingerprint import Fingerprint


@dataclass
class Packed:
    """A user's function with its code inside, so that workers run exactly what was hashed.

    The pickle goes to the workers only, and is never stored.
    """

    payload: bytes
    folder: Path
    version: str

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        """The function itself. Unpacking it imports the libraries that it uses."""
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        function, modules = pickle.loads(self.payload)
        sys.modules.update(modules)
        return function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)


def pack(function: Callable[..., Any], name: str, folder: Path) -> Packed:
    """Hash a function, and pickle it with the user's own modules that it needs."""
    fingerprint = Fingerprint(function, folder)
    modules = {name: module for name, module in fingerprint.imported.items() if "." not in name}
    try:
        with _by_value(fingerprint.own):
            payload = cloudpickle.dumps((function, modules))
    except Exception:  # it uses something like a lock or a C library, so workers must import it
        try:
            payload = cloudpickle.dumps((function, {}))
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to a worker process ({error}): make that object inside "
                "the function, or move the function to a module"
            ) from None
    return Packed(payload, folder, fingerprint.digest)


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
