"""The `command` learner: another program, as a function like any of the user's."""

import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.core.names import unknown
from bnlab.core.plugins import Plugin, plain
from bnlab.core.processes import exit_cause, scratch_folder
from bnlab.graph import Graph
from bnlab.learning.methods import bind_learner
from bnlab.study.planning.command_files import FILES, Exchange, read_seconds
from bnlab.study.planning.document import named_files
from bnlab.study.planning.modules import Stamp, stamp
from bnlab.study.planning.sweep import as_word

COMMAND_REVISION = 1  # of the files that a command is given, and of how its answers are read
_OURS = (*FILES, "seed")
_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\}")  # {{x}} is a literal {x}
_SCRIPT = re.compile(r"(?!-)[^{}=:;()\n]+\.(r|py|jar|java|jl|sh)", re.IGNORECASE)
_OF_A_SHELL = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_LAST_LINES, _LAST_CHARACTERS = 5, 380  # a row's message is cut at 500
_SECONDS_FOR_VERSIONS = 120


@dataclass(frozen=True)
class Command:
    """A command line, which is run in the study's `folder`. Workers time it and kill it."""

    words: list[str]
    options: dict[str, str]
    folder: Path
    files: dict[str, str]  # the hash of each file that it names, under the name that it uses
    versions: str  # what the entry's `versions` printed

    @property
    def program(self) -> str:
        """Its first word."""
        return _PLACEHOLDER.sub(lambda found: self.options.get(found[2], found[0]), self.words[0])

    def __call__(
        self, data: pd.DataFrame, *, seed: int, targets: list[Any] | None = None
    ) -> tuple[Graph, dict[str, Any]]:
        used = _placeholders(self.words)
        with scratch_folder() as scratch:
            exchange = Exchange(scratch, data.columns.tolist())
            exchange.write_data(data)
            if "targets" in used:
                exchange.write_targets(targets or [None] * len(data))
            words = _filled(self.words, {**self.options, **exchange.paths, "seed": seed})
            ending = _last_lines(_run(words, self.folder))
            self._require_unedited()

            def answer(name: str) -> Path:
                if path := exchange.written(name):
                    return path
                raise ChildProcessError(f"the command wrote nothing to {{{name}}}{ending}")

            readers = {"scores": exchange.read_scores, "seconds": read_seconds}
            graph = exchange.read_graph(answer("graph"))
            return graph, {name: readers[name](answer(name)) for name in readers if name in used}

    def _require_unedited(self) -> None:
        """Or its result would be stored as that of the script as it was."""
        for name, hashed in self.files.items():
            path = self.folder / name
            if _hash_once(path, stamp(path)) != hashed:
                raise ValueError(f"{name} was edited while the study ran")


def bind_command(entry: Mapping[str, Any], folder: Path) -> Plugin:
    """Check a study's entry, and make its learner, which is named after its script."""
    options = {str(name): plain(value, name) for name, value in entry.items()}
    treatment = {"incomplete": options.pop("incomplete", None)}
    if "run" not in options:
        raise ValueError("command needs the option 'run', such as 'Rscript hc.R {data} {graph}'")
    words = _split("run", options["run"])
    own = {name: one for name, one in options.items() if name not in ("run", "versions")}
    _check_placeholders(words, own, folder)
    texts = {name: as_word(value) for name, value in own.items()}
    known = _filled(words, texts | {name: f"{{{name}}}" for name in _OURS})
    _check_program(known, folder)
    asking = _split("versions", options["versions"]) if "versions" in options else []
    versions = ask_versions(tuple(asking), folder) if asking else ""
    named = [*_arguments(known, folder), *_arguments(asking, folder), own]
    files = {name: _hash(folder / name) for name in named_files(named, folder)}
    plugin = bind_learner(Command(words, texts, folder, files, versions), treatment)
    if "targets" not in _placeholders(words):  # so it is warned of experiments, as a function is
        del plugin.defaults["targets"]
    ours = {"bnlab's way of running commands": str(COMMAND_REVISION), "its versions": versions}
    return replace(
        plugin,
        name=Path(next(filter(_SCRIPT.fullmatch, known), known[0])).name,
        options=plugin.options | options,
        around=(*plugin.around, *options),
        versions=files | ours,
    )


@functools.cache  # for the entries of one study
def ask_versions(words: tuple[str, ...], folder: Path) -> str:
    """What a command prints, on one line."""
    _check_program(words, folder)
    try:
        return " ".join(_run(words, folder, _SECONDS_FOR_VERSIONS).split())
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ValueError(f"versions: {error}") from None


def _split(option: str, line: Any) -> list[str]:
    if not isinstance(line, str) or not line.strip():
        raise ValueError(f"{option}: must be a command line, as one piece of text, not {line!r}")
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise ValueError(f"{option}: cannot be split into words ({error})") from None
    for word in filter(_OF_A_SHELL.__contains__, words):
        raise ValueError(f"{option}: there is no shell to read {word!r}, so put that in a script")
    return words


def _placeholders(words: Sequence[str]) -> list[str]:
    return [name for word in words for _, name in _PLACEHOLDER.findall(word) if name]


def _filled(words: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """A value stays within its word, whatever spaces, quotes or braces it has."""
    return [_PLACEHOLDER.sub(lambda found: found[1] or str(values[found[2]]), one) for one in words]


def _check_placeholders(words: list[str], options: dict[str, Any], folder: Path) -> None:
    used = _placeholders(words)
    for name in used:
        if name not in (*_OURS, *options):
            raise unknown("placeholder", name, [*_OURS, *options])
    for name, value in options.items():
        if name in _OURS:
            raise ValueError(f"bnlab fills in {{{name}}}, so {name!r} cannot be an option")
        if name not in used and not named_files(value, folder):
            raise ValueError(
                f"the option {name!r} would do nothing: 'run' has no {{{name}}}, and "
                f"{value!r} is not a file"
            )
    for name, role in (("data", "that it reads"), ("graph", "that it writes")):
        if name not in used:
            raise ValueError(f"run: the command needs {{{name}}}, the file {role}")


def _check_program(words: Sequence[str], folder: Path) -> None:
    _find_program(words[0], folder)
    for script in list(filter(_SCRIPT.fullmatch, words[1:]))[:1]:  # a later one may be no file
        if " " not in script and not (folder / script).exists():
            raise ValueError(f"there is no script {str(folder / script)!r}")


def _is_path(program: str) -> bool:
    return Path(program).name != program


def _find_program(word: str, folder: Path) -> Path:
    """The file to run. Given only a name, Windows would find an .exe, but no .bat or .cmd."""
    if found := shutil.which(str(folder / Path(word).expanduser()) if _is_path(word) else word):
        return Path(found).absolute()  # since it is run from another folder
    if named_files(word, folder):
        raise ValueError(
            f"{word} cannot be run as it is: put its interpreter first, or make it "
            "executable and give its path, as in ./learn"
        )
    place = f"from {str(folder)!r}" if _is_path(word) else "on the PATH"
    raise ValueError(f"there is no program {word!r} {place}")


def _arguments(words: Sequence[str], folder: Path) -> list[str]:
    """All that could name a file, as in `--config=a.txt` or `-cp a.jar:b.jar`."""
    # An environment's interpreter is a link, and nothing without the rest of that environment.
    paths = [one for one in words[:1] if _is_path(one) and not (folder / one).is_symlink()]
    # On Windows, ./learn may be the file ./learn.bat.
    programs = [one + _find_program(one, folder).name.removeprefix(Path(one).name) for one in paths]
    parts = [part for word in words[1:] for part in re.split(f"[={os.pathsep}]", word)]
    return [*programs, *words[1:], *parts]


def _run(words: Sequence[str], folder: Path, timeout: float | None = None) -> str:
    """What it printed. That goes to a file, since a child that lives on would hold a pipe open."""
    with scratch_folder() as scratch, (scratch / "printed").open("w+b") as printed:
        status = subprocess.call(
            [str(_find_program(words[0], folder)), *words[1:]],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=printed,
            timeout=timeout,
        )
        printed.seek(max(0, printed.seek(0, os.SEEK_END) - 10_000))
        text = printed.read().decode(errors="replace")
    if status:
        raise ChildProcessError(f"the command failed ({exit_cause(status)}){_last_lines(text)}")
    return text


def _last_lines(text: str) -> str:
    """The end of a message."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return f": {' | '.join(lines[-_LAST_LINES:])[-_LAST_CHARACTERS:]}" if lines else ""


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@functools.cache
def _hash_once(path: Path, _stamp: Stamp) -> str:
    return _hash(path)
