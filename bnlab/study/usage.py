"""What a user's code used as it ran, and whether any of that has changed since.

A stored run is served only while every file and library that it used is unchanged. A function is
observed in its worker, through Python's audit events. A command cannot be, and is taken to use the
files of the study's folder.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bnlab
from bnlab.core.compiling import source_digest

_EXTENSIONS = (".so", ".pyd")
_COMPILED_BY_NUMBA = (".nbi", ".nbc")
_OF_THE_SYSTEM = ("/proc/", "/sys/", "/dev/")
_ABSENT = ""  # the state of a file or library that is not there
_busy: set[int] = set()  # the threads that are hashing a file, which opens it too


class Use(NamedTuple):
    """One thing that a run used, and the state that it was in.

    ============  ===================================================  =====================
    `kind`        `name`                                               `state`
    ============  ===================================================  =====================
    module, file  A path from the study's folder                       Its content's hash
    large         Likewise                                             Its size and time
    relative      A path from the working directory                    Its content's hash
    absolute      A path that need not exist once a study has moved    Likewise
    import        A top-level module, until `with_versions` names it   None
    library       An installed distribution                            Its version
    ============  ===================================================  =====================
    """

    kind: str
    name: str
    state: str


Usage = frozenset[Use]  # a file that was read in two states is in it twice, and so has changed


def changes(usage: Usage, folder: Path) -> list[str]:
    """The names of what is no longer as it was."""
    changed = {use for use in usage if _state_now(use, folder) != use.state}
    return sorted(
        {_from(folder, use.name) if use.kind == "absolute" else use.name for use in changed}
    )


def _state_now(use: Use, folder: Path) -> str:
    if use.kind == "library":
        return version_of(use.name)
    if use.kind == "large":
        return size_and_time(folder / use.name)
    if use.kind == "absolute":
        return hash_file(use.name) or use.state
    return hash_file(use.name if use.kind == "relative" else folder / use.name)


def sha(content: bytes) -> str:
    """A hash of some bytes."""
    return hashlib.sha256(content).hexdigest()[:32]


def hash_file(file: str | Path) -> str:
    """The hash of a file, which is read again only if it may have changed. Empty if there is none.

    A copy can keep `st_mtime`, and on Windows `st_ctime` is the time of creation, so both count.
    """
    path = Path(file).absolute()
    try:
        status = os.stat(path)  # noqa: PTH116
        stamp = status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
        return _hash_file(path, stamp) if path.is_file() else _ABSENT
    except OSError:
        return _ABSENT


@functools.lru_cache(maxsize=65_536)
def _hash_file(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def size_and_time(path: Path) -> str:
    """What stands for the hash of a file that would take too long to read."""
    return f"{path.stat().st_size} {path.stat().st_mtime_ns}" if path.is_file() else _ABSENT


def with_versions(usage: Usage) -> Usage:
    """With the libraries behind its imports.

    The process that stores a row says what their versions are, since it is also the one to check
    them. A cluster's workers may differ from it in some minor library.
    """
    imports = {use for use in usage if use.kind == "import"}
    names = libraries_of(use.name for use in imports) | ({"bnlab"} if imports else set())
    return usage - imports | {Use("library", one, version_of(one)) for one in names}


def libraries_of(packages: Iterable[str]) -> set[str]:
    """The names under which pip knows some top-level modules."""
    wanted = set(packages) - sys.stdlib_module_names
    known = _distributions(_installation()) if wanted else {}
    return {name for package in wanted for name in known.get(package, []) if name}


@functools.lru_cache(maxsize=1)  # since it reads the records of all that is installed
def _distributions(_installation: tuple[int, ...]) -> Any:
    return importlib.metadata.packages_distributions()


def version_of(library: str) -> str:
    """Its version; and a hash, if it came from a folder or a repository, and so can change."""
    return _version(library, _installation())


@functools.cache
def _version(library: str, _installation: tuple[int, ...]) -> str:
    if library == "bnlab":
        return f"{bnlab.__version__} {source_digest('.')}"
    try:
        found = importlib.metadata.distribution(library)
    except importlib.metadata.PackageNotFoundError:
        return _ABSENT
    if found.read_text("direct_url.json") is None:
        return found.version
    return f"{found.version} {sha(str(found.read_text('RECORD')).encode())}"


def _installation() -> tuple[int, ...]:
    """What changes whenever a library is installed or removed."""
    return tuple(Path(one).stat().st_mtime_ns for one in _installed_folders() if Path(one).is_dir())


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    # On Windows the first of those is the whole environment, which may be a project's own folder.
    folders = [one for one in folders if one != sys.prefix]
    folders += [f"{sys.base_prefix}{os.sep}DLLs", *bnlab.__path__]
    return tuple({f"{path}{os.sep}" for one in folders for path in (one, os.path.realpath(one))})


def is_installed(path: str | Path) -> bool:
    """Whether it is in Python's own folders or in bnlab, where a version stands for the files."""
    return f"{path}{os.sep}".startswith(_installed_folders())


def top(module: str) -> str:
    """The package of a dotted name."""
    return module.partition(".")[0]


def file_of(module: Any) -> str:
    """A module's file, if it has one. Asking for the attribute could run a lazy module's code."""
    return str(getattr(module, "__dict__", {}).get("__file__") or "")


def editable_place(package: str) -> Path | None:
    """The file or folder of a top-level module that is loaded, unless that is installed."""
    members = getattr(sys.modules.get(package), "__dict__", {})
    place = next(iter(members.get("__path__") or []), None) or members.get("__file__")
    if not isinstance(place, str) or package in ("__main__", "__mp_main__") or is_installed(place):
        return None
    return Path(place).parent.resolve() / Path(place).name


def take_modules(packages: Iterable[str]) -> dict[str, Any]:
    """Have Python forget those of some packages that are editable, and give their modules.

    A package with a compiled extension stays, since that cannot be imported twice.
    """
    editable = set(filter(editable_place, packages))
    loaded = [name for name in list(sys.modules) if top(name) in editable] if editable else []
    compiled = {top(name) for name in loaded if file_of(sys.modules[name]).endswith(_EXTENSIONS)}
    return {name: sys.modules.pop(name) for name in loaded if top(name) not in compiled}


class Observer:
    """Notes all that one function uses in this process, over all its runs.

    What one run reads, a later one may have from memory. For the same reason each function imports
    the user's modules for itself: it could otherwise use one that another function had imported.
    Files are named from the first of `folders` that holds them, or else from the last.
    """

    present: "Observer | None" = None
    _shared: Usage = frozenset()  # what stays loaded, and so counts for every function

    def __init__(self, folders: list[Path]) -> None:
        self._folders, self._start = folders, Path.cwd()
        self._own: Usage = frozenset()
        self._modules: dict[str, Any] = {}
        self._loaded: set[str] = set()
        self._written: set[str] = set()
        self._read: set[tuple[str, bool, str]] = set()  # the path, if it was relative, its hash

    @property
    def usage(self) -> Usage:
        """So far."""
        return self._own | Observer._shared

    @contextlib.contextmanager
    def observing(self, named: Iterable[str] = ()) -> Iterator[None]:
        """Note what is used within this block, and the files `named`, which open with no event."""
        for name in named:
            for path in filter(os.path.isfile, [name, *(str(one / name) for one in self._folders)]):
                self.note(path, os.O_RDONLY)
        before = set(sys.modules)
        sys.modules.update(self._modules)
        _add_hook()
        Observer.present = self
        try:
            yield
        finally:
            Observer.present = None
            # A file that has come or gone within the run was the function's own scratch.
            kept = [one for one in self._read if bool(one[2]) == os.path.isfile(one[0])]  # noqa: PTH113
            self._own |= {use for one in kept for use in self._uses(*one)}
            self._read = set()
            new = set(map(top, sys.modules.keys() - before))
            self._modules = take_modules(new - before)
            if any(map(editable_place, new)):
                Observer._shared |= self._own
            if sys.modules.keys() != self._loaded:
                self._loaded = set(sys.modules)
                self._own |= {Use("import", one, "") for one in self._loaded if "." not in one}

    def note(self, file: str, flags: int) -> None:
        """Note a file that is about to be opened with these flags of `os.open`."""
        if file.endswith(".pyc") and "__pycache__" in file:
            file = importlib.util.source_from_cache(file)
        path = os.path.abspath(file)  # noqa: PTH100
        if is_installed(path) or path.startswith(_OF_THE_SYSTEM):
            return
        if flags & (os.O_TRUNC | os.O_EXCL) or path.endswith(_COMPILED_BY_NUMBA):
            self._written.add(path)
        if path not in self._written and not flags & os.O_WRONLY:
            self._read.add((path, not Path(file).is_absolute(), hash_file(path)))

    def _uses(self, path: str, is_relative: bool, state: str) -> list[Use]:
        if is_relative:
            return [Use("relative", _from(self._start, path), state)]
        folder = next(filter(Path(path).is_relative_to, self._folders), self._folders[-1])
        if path.endswith((".py", *_EXTENSIONS)):
            return [Use("module", _from(folder, path), state)]
        # The path may have been built from `__file__`, and move with the study, or be written out.
        return [Use("file", _from(folder, path), state), Use("absolute", path, state)]


def _from(folder: Path, path: str) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return path


def _named_to_a_process(arguments: Sequence[Any], folder: Any) -> tuple[str, ...]:
    """The files among a process's arguments, or among the words of one such as a shell's script."""
    texts = list(map(os.fsdecode, arguments))
    words = [*texts, *(word for text in texts for word in text.split())]
    start = os.fsdecode(folder or "")
    return tuple(filter(os.path.isfile, (os.path.join(start, word) for word in words)))  # noqa: PTH118


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Python's audit hook, which tells the present observer of every file that is opened."""
    if (observer := Observer.present) is None or threading.get_ident() in _busy:
        return
    flags = os.O_RDONLY
    # `tokenize` shows a line of a warning or a traceback, which is not to use the rest of its file.
    if event == "open" and sys._getframe(1).f_globals.get("__name__") != "tokenize":
        files, flags = arguments[:1], arguments[2]
    elif event in ("ctypes.dlopen", "sqlite3.connect"):
        files = arguments[:1]
    elif event == "import":  # which has a file only for a compiled extension
        files = arguments[1:2]
    elif event == "subprocess.Popen" and isinstance(arguments[1], list | tuple):
        files = _named_to_a_process(arguments[1], arguments[2])
    else:
        return
    _busy.add(threading.get_ident())
    try:
        for file in files:
            with contextlib.suppress(TypeError, ValueError, OSError):  # it is not a path
                observer.note(os.fsdecode(file), flags)
    finally:
        _busy.remove(threading.get_ident())


@functools.cache  # a hook can never be removed, so only a worker gets one, and only once
def _add_hook() -> None:
    sys.addaudithook(_audit)
