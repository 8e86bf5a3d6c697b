"""The folder `rerun`: a copy of what it takes to run a study again elsewhere."""

import os
import platform
import shlex
import shutil
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bnlab.core import limits
from bnlab.core.files import OutputFolder, short_hash
from bnlab.core.plugins import Plugin, function_name
from bnlab.study.command import Command
from bnlab.study.document import leaves, named_files, read_document, to_yaml
from bnlab.study.functions import Packed
from bnlab.study.usage import (
    Usage,
    editable_place,
    file_of,
    is_installed,
    libraries_of,
    top,
    version_of,
)

_LIBRARIES = ("bnlab", "numpy", "numba", "pandas", "scipy", "pyarrow", "pgmpy")
_README, _REQUIREMENTS = "README.txt", "requirements.txt"


class Needs(NamedTuple):
    """What a study is known to need, before it is run."""

    folder: Path  # where its paths start from
    file: Path | None
    text: str  # its document, as it was run
    files: dict[Path, Path]  # from its place beside the study file, to where it is now
    libraries: dict[str, str]  # with their versions
    programs: list[tuple[str, str]]  # each with what its entry's `versions` printed
    stranded: list[str]  # what no copy of the study can hold, in words


def find_needs(
    document: Mapping[str, Any],
    plugins: Sequence[Plugin],
    folder: Path,
    file: Path | None,
    imported: dict[str, Any],
    set_aside: dict[str, Any],
) -> Needs:
    """Planning has `imported` some modules. A function in a dict may be from those `set_aside`."""
    entries = [document["sources"], document["learners"]]
    commands = [one.function for one in plugins if isinstance(one.function, Command)]
    functions = [one.function for one in plugins if isinstance(one.function, Packed)]
    named = dict.fromkeys(named_files([*entries, document.get("notebook")], folder), folder)
    named |= {name: folder for command in commands for name in command.files}
    if functions:  # a function opens a path from wherever the study was started
        named = dict.fromkeys(named_files(entries, Path.cwd()), Path.cwd()) | named
    files: dict[Path, Path] = {}
    stranded = list(filter(None, map(_unnamed, filter(callable, leaves(entries)))))
    for name, start in named.items():
        place = Path(os.path.normpath(name))
        if _is_inside(place):
            files[place] = start / name
        else:
            stranded.append(f"{name}, which is not named by a path within the study file's folder")

    packages = {name for function in functions for name in function.packages}
    modules = (set_aside if packages & set_aside.keys() - imported.keys() else {}) | imported
    for name, module in modules.items():
        if (path := file_of(module)) and not is_installed(path):
            packages |= {top(name), *map(_package_of, vars(module).values())}
            if Path(path).is_relative_to(folder):
                files[Path(path).relative_to(folder)] = Path(path)
    for package in sorted(packages):
        if (home := editable_place(package)) and not home.is_relative_to(folder):
            stranded.append(f"the module {package}, which is not beside the study file")
    libraries = {one.builtin.library for one in plugins if one.builtin and one.builtin.library}
    libraries |= libraries_of(packages)
    return Needs(
        folder,
        file,
        to_yaml(document),
        files,
        {name: version_of(name).partition(" ")[0] for name in (*_LIBRARIES, *sorted(libraries))},
        sorted({(command.program, command.versions) for command in commands}),
        list(dict.fromkeys(stranded)),
    )


def _package_of(value: Any) -> str:
    """That of a module, a function or a class; or else none."""
    if isinstance(value, types.ModuleType):
        return top(value.__name__)
    return top(str(value.__module__)) if isinstance(value, types.FunctionType | type) else ""


def _unnamed(function: Any) -> str:
    """Words for a function in a dict that no study file can name; or else none."""
    name, module = function_name(function), getattr(function, "__module__", None)
    if module == "__main__":
        return f"the function {name}, which is defined in a notebook or a script, not in a module"
    if getattr(function, "__qualname__", None) != name or not name.isidentifier():
        return f"the function {name}, which cannot be imported by its name"
    return ""


def keep_copy(needs: Needs, out: Path, usage: Usage = frozenset()) -> list[str]:
    """Bring the copy up to date, and say what it lacks. Only our own files are ever replaced.

    `usage` is that of the runs so far, whose workers may have imported more than the plan did.
    """
    path = out / "rerun"
    if needs.folder.is_relative_to(path.resolve()):  # it is the copy that is being run
        return []
    if (folder := _open(path)) is None:
        return [f"everything, since {path} is not bnlab's"]
    study, lacking = needs.file.name if needs.file else "study.yaml", list(needs.stranded)
    contents = {_REQUIREMENTS: _requirements(needs, usage), study: _study_text(needs)}
    imported = [Path(use.name) for use in sorted(usage) if use.kind == "module" and use.state]
    inside = {place: needs.folder / place for place in filter(_is_inside, imported)}
    files = {place.as_posix(): file for place, file in (inside | needs.files).items()}
    for name, file in files.items():
        if not file.is_file():
            lacking.append(f"{name}, which is gone")
        elif file.stat().st_size > limits.TABLE_BYTES:
            lacking.append(f"{name}, which is over {limits.TABLE_BYTES:,} bytes")
        elif name != study:
            contents[name] = file.read_bytes()
    for name in [*contents, _README]:
        if (path / name).is_file() and (path / name).read_bytes() == contents.get(name):
            folder.files[name] = [short_hash(contents[name])]  # whoever put it there
        elif not folder.may_write(name):
            lacking.append(f"{name}, since a file in its place is not as bnlab left it")
            contents.pop(name, None)
    if folder.may_write(_README):
        contents.setdefault(_README, _instructions(needs, study, lacking))
    if "page" not in folder.notes and "summary.csv" not in folder.files:  # a report there stays
        stale, root = folder.files.keys() - contents.keys(), path.resolve()
        folder.remove(name for name in stale if (root / name).resolve().is_relative_to(root))
    folder.write(contents)
    for name in contents.keys() & files.keys():
        shutil.copymode(files[name], path / name)  # a script stays executable
    return lacking


def _is_inside(place: Path) -> bool:
    return not place.is_absolute() and place.parts[0] != ".."


def _open(path: Path) -> OutputFolder | None:
    """None if the folder is someone else's."""
    try:
        folder = OutputFolder(path)
    except (OSError, ValueError):
        return None
    return folder if _REQUIREMENTS in folder.files or not folder.holding("[!.]*") else None


def _study_text(needs: Needs) -> bytes:
    """The file itself, with its comments, unless some key was replaced, as by `--quick`."""
    if needs.file and needs.file.is_file() and to_yaml(read_document(needs.file)[0]) == needs.text:
        return needs.file.read_bytes()
    return needs.text.encode()


def _requirements(needs: Needs, usage: Usage) -> bytes:
    loaded = {use.name: use.state.partition(" ")[0] for use in usage if use.kind == "library"}
    libraries = dict(sorted((loaded | needs.libraries).items()))
    heading = f"# With bnlab {libraries.pop('bnlab')}, on Python {platform.python_version()}"
    pins = [f"{name}=={version}" for name, version in libraries.items()]
    return "\n".join([heading, *pins, ""]).encode()


def _instructions(needs: Needs, study: str, lacking: list[str]) -> bytes:
    lines = [
        f"To run this study again, install bnlab {needs.libraries['bnlab']} on "
        f"Python {platform.python_version()}. Then, in this folder:",
        "",
        "    pip install -r requirements.txt",
        f"    bnlab run {shlex.quote(f'./{study}')}",
    ]
    if needs.programs:
        lines += ["", "It runs these programs:"]
        for program, versions in needs.programs:
            lines.append(f"- {program}: {versions or 'no versions were recorded'}")
    if lacking:
        lines += ["", "These could not be copied:", *(f"- {words}" for words in lacking)]
    lines += ["", "A file that code opens is here only if the study names it.", ""]
    return "\n".join(lines).encode()
