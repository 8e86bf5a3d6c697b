"""Modules as a user's function meets them: whose they are, and what is in their files."""

import dis
import functools
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
import types
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

Stamp = tuple[int, int, int]
_CODE = (".py", ".so", ".pyd")


class Contents(NamedTuple):
    """What counts of a top-level module's files."""

    digest: str
    imports: set[str]
    words: set[str]  # the names and strings in its code
    editable: dict[Path, str]  # the hash of each file that is not installed


def top(module: str) -> str:
    """The package of a dotted name."""
    return module.partition(".")[0]


def is_own(module: str, folder: Path) -> bool:
    """Whether it is the user's: a notebook or script, a single file, or a package in `folder`."""
    places = _places(top(module))
    if top(module) == "bnlab" or any(map(_is_installed, places)):
        return False
    if not places:
        return top(module) not in sys.stdlib_module_names
    return places[0].parent == folder if places[0].is_dir() else places[0].suffix == ".py"


@functools.cache  # for the entries of one study
def contents(package: str) -> Contents | None:
    """Hash a module's Python files and compiled extensions. Python's own have none.

    An installed library's imports lead to much of what is installed, so its code is followed only
    in the files that mention bnlab.
    """
    hashes, imported, words, editable = [], set[str](), set[str](), {}
    for place in _places(package):
        is_installed = _is_installed(place)
        for file in () if is_installed and package in sys.stdlib_module_names else _files(place):
            if is_installed:
                hashed, source = _read_installed(file, stamp(file))
            else:
                source = Path(file).read_bytes()
                hashed = editable[Path(file)] = sha([source])
            hashes.append(f"{file.removeprefix(str(place))} {hashed}".encode(errors="replace"))
            if source and file.endswith(".py"):
                modules, names = _scan(source)
                imported, words = imported | modules, words | names
    return Contents(sha(hashes), imported, words, editable) if hashes else None


def reach(packages: set[str]) -> tuple[dict[str, list[Path]], set[str]]:
    """What importing some packages leads to: the files of the user's, and the installed ones."""
    code, installed = {}, set()
    left, done = set(packages), {"bnlab", *sys.builtin_module_names}
    while left := left - done:
        done.add(package := min(left))
        if any(map(_is_installed, _places(package))):
            installed.add(package)
        elif found := contents(package):
            code[package] = list(found.editable)
            left |= set(map(top, found.imports))
    return code, installed - sys.stdlib_module_names


def is_beside(package: str, folder: Path) -> bool:
    """Whether a top-level module is directly in `folder`."""
    return all(place.parent == folder for place in _places(package))


def neighbours(folder: Path) -> set[str]:
    """The modules and packages in a folder."""
    packages = {file.parent.name for file in folder.glob("*/__init__.py")}
    return packages | {file.stem for file in folder.glob("*.py")}


def imports(code: types.CodeType) -> set[str]:
    """The modules that some code imports when it runs. A relative name keeps its leading dots."""
    found = set()
    for one in _nested(code):
        steps = [step for step in dis.get_instructions(one) if step.opname != "EXTENDED_ARG"]
        for level, step in zip(steps, steps[2:], strict=False):  # which is loaded two steps before
            if step.opname == "IMPORT_NAME":
                found.add("." * level.argval + step.argval)
    return found


def sha(parts: Iterable[bytes]) -> str:
    """A hash of some bytes."""
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


def stamp(file: str | Path) -> Stamp:
    """What changes when a file does, so that it need not be read again to find out.

    A copy can keep `st_mtime`, and on Windows `st_ctime` is the time of creation, so both count.
    """
    status = os.stat(file)  # noqa: PTH116
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _files(place: Path) -> list[str]:
    """As text, since making a `Path` for each file of a library takes longer than checking it."""
    found = (f"{folder}{os.sep}{name}" for folder, _, names in os.walk(place) for name in names)
    files = (one for one in found if one.endswith(_CODE)) if place.is_dir() else [str(place)]
    return sorted(filter(os.path.isfile, files))


@functools.cache
def _read_installed(file: str, _stamp: Stamp) -> tuple[str, bytes]:
    content = Path(file).read_bytes()
    return sha([content]), content if file.endswith(".py") and b"bnlab" in content else b""


@functools.lru_cache(maxsize=4096)
def _scan(source: bytes) -> tuple[set[str], set[str]]:
    """What a file imports, and its names and strings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            code = compile(source, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):  # then it cannot be imported either
        return set(), set()
    values = (value for one in _nested(code) for value in (*one.co_names, *one.co_consts))
    absolute = {name for name in imports(code) if not name.startswith(".")}
    return absolute, {value for value in values if isinstance(value, str)}


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _places(package: str) -> list[Path]:
    """The file or folders of a top-level module. A notebook or a script has none."""
    try:
        spec = None if package == "__main__" else importlib.util.find_spec(package)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    archive = getattr(spec.loader, "archive", None)  # the zip file that holds it
    return [Path(place).resolve() for place in ([archive] if archive else places)]


@functools.cache
def _installed_folders() -> list[Path]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return [Path(folder).resolve() for folder in folders]


def _is_installed(path: Path) -> bool:
    """Whether it is in Python's own folders, where nobody edits it while a study runs."""
    return any(map(path.is_relative_to, _installed_folders()))
