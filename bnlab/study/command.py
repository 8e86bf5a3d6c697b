"""The `command` learner: another program, as a function like any of the user's.

Programs rewrite what they find odd: R turns the name `a b` into `a.b`, and pandas the state `None`
into a missing value. So a command sees only plain names and numbers, and its answers are translated
back.
"""

import contextlib
import functools
import itertools
import os
import re
import shlex
import shutil
import subprocess
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.core import limits
from bnlab.core.files import MARKER, OutputFolder
from bnlab.core.frames import is_discrete, to_columns
from bnlab.core.names import listed, require_same_names, unknown
from bnlab.core.plugins import Plugin, plain
from bnlab.core.processes import exit_cause, scratch_folder
from bnlab.core.targets import read_targets
from bnlab.graph import Graph
from bnlab.learning.methods import bind_learner
from bnlab.reading.graph_files import read_graph
from bnlab.study.document import as_word, named_files
from bnlab.study.usage import Usage, Use, hash_file, size_and_time

FILES = ("data", "columns", "targets", "graph", "scores", "seconds")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_.]*")
# R's reserved words, and what pandas takes for a missing value.
_MISREAD = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE"),
    *("NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
    *("None", "nan", "null"),
}
COMMAND_REVISION = 2  # of the files that a command is given, and of how its answers are read
_OURS = (*FILES, "seed")
_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\}")  # {{x}} is a literal {x}
_SCRIPT = re.compile(r"(?!-)[^{}=:;()\n]+\.(r|py|jar|java|jl|sh)", re.IGNORECASE)
_OF_A_SHELL = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_LAST_LINES, _LAST_CHARACTERS = 5, 380  # a row's message is cut at 500
_SECONDS_FOR_VERSIONS = 120
_MOST_FILES = 5_000  # of the study's folder that are followed
_LONGEST_SCRIPT = 1_000_000  # bytes
# Logs and documents, which change while a study runs and which no learner reads.
_OUTPUTS = (".log", ".out", ".err", ".Rout", ".md", ".tex", ".html", ".pdf", ".png", ".svg", "~")
Names = dict[str, Hashable]  # from each plain name to the data's own


def _data_tables(data: pd.DataFrame, names: Names) -> dict[str, pd.DataFrame]:
    """The table, and what its columns are."""
    table, columns = data.set_axis(list(names), axis=1).reset_index(drop=True), []
    is_continuous = not is_discrete(data)
    for name, original in names.items():
        table[name], n_states = _as_numbers(table[name], is_continuous)
        columns.append({"name": name, "original": str(original), "n_states": n_states})
    return {"data": table, "columns": pd.DataFrame(columns)}


def _targets_table(entries: list[Any], names: Names) -> pd.DataFrame:
    """A table of the data's shape, with a 1 for each value that was intervened on."""
    targets = read_targets(entries, list(names.values()))
    is_set = targets.interventions[targets.of_case] if targets else False
    return pd.DataFrame(is_set, range(len(entries)), list(names)).astype(int)


def _written(path: Path, ending: str) -> Path:
    """The file that the command wrote for a placeholder. It may have added a suffix."""
    found, name = sorted(path.parent.glob(f"{path.name}*")), f"{{{path.stem}}}"
    if not found:
        raise ChildProcessError(f"the command wrote nothing to {name}{ending}")
    if len(found) > 1:
        names = listed(name + one.name.removeprefix(path.name) for one in found)
        raise ValueError(f"the command wrote {names}: only one file may start with {name}")
    return found[0]


def _read_graph(path: Path, names: Names) -> Graph:
    """`{graph}.transposed` runs from column to row."""
    graph = read_graph(path, ".transposed" in path.suffixes).among(names)
    require_same_names(list(names), graph.nodes, ("{data}", "{graph}"))
    return Graph(
        names.values(),
        [(names[str(a)], names[str(b)]) for a, b in graph.arcs],
        [(names[str(a)], names[str(b)]) for a, b in graph.undirected],
        marked=[(names[str(a)], mark, names[str(b)]) for a, mark, b in graph.marked],
    )


def _read_scores(path: Path, names: Names) -> pd.DataFrame:
    """A square of numbers under the names. Rows with no labels are in the header's order."""
    try:
        scores = pd.read_csv(path)
        if scores.shape[1] == len(names) + 1:
            scores = scores.set_index(scores.columns[0])
        if pd.api.types.is_integer_dtype(scores.index):
            scores = scores.set_axis(scores.columns)
        for labels in (scores.columns, scores.index):
            require_same_names(list(names), list(labels), ("{data}", "{scores}"))
        return scores.astype(float).rename(index=names, columns=names)
    except ValueError as error:
        raise ValueError(
            f"{{scores}} must be a square of numbers under the columns' names: {error}"
        ) from None


def _read_seconds(path: Path, _: Names) -> float:
    text = path.read_text(encoding="utf-8", errors="replace").strip()
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{{seconds}} must hold one number, not {text[:50]!r}") from None


def plain_names(names: Sequence[Hashable]) -> list[str]:
    """A different plain word for each name. One that is plain already stays as it is."""
    kept = {name for name in names if isinstance(name, str) and _PLAIN.fullmatch(name)} - _MISREAD
    taken, words = kept | _MISREAD, []
    for name in names:
        word = str(name)
        if name not in kept:
            word = re.sub(r"[^A-Za-z0-9_.]", "_", word)
            word = word if _PLAIN.fullmatch(word) else f"X{word}"
            while word in taken:
                word += "_"
            taken.add(word)
        words.append(word)
    return words


def _as_numbers(column: pd.Series, is_continuous: bool) -> tuple[pd.Series, int]:
    """Whole numbers for states and floats for a continuous column; and the number of states."""
    seen = column.dropna()
    if seen.empty:
        return column, 0
    ((values, n_states),) = to_columns(seen.to_frame())
    if not n_states and not is_continuous:  # these states are whole numbers already
        n_states = seen.nunique()
    numbers = pd.Series(values, seen.index).astype("Int64" if n_states else float)
    return numbers.reindex(column.index), n_states


@dataclass(frozen=True)
class Command:
    """A command line, which is run in the study's `folder`. Workers time it and kill it."""

    words: list[str]
    options: dict[str, str]
    folder: Path
    files: dict[str, str]  # the hash of each file that it names, under the name that it uses
    versions: str  # what the entry's `versions` printed
    usage: Usage = frozenset()  # see `with_folder`

    @property
    def program(self) -> str:
        """Its first word."""
        return _PLACEHOLDER.sub(lambda found: self.options.get(found[2], found[0]), self.words[0])

    def __call__(
        self, data: pd.DataFrame, *, seed: int, targets: list[Any] | None = None
    ) -> tuple[Graph, dict[str, Any]]:
        used = _placeholders(self.words)
        names = dict(zip(plain_names(list(data)), data, strict=True))
        tables = _data_tables(data, names)
        if "targets" in used:
            tables["targets"] = _targets_table(targets or [None] * len(data), names)
        readers = {"graph": _read_graph, "scores": _read_scores, "seconds": _read_seconds}
        with scratch_folder() as scratch:
            paths = {name: scratch / f"{name}.csv" for name in FILES}
            for name, table in tables.items():
                table.to_csv(paths[name], index=False, lineterminator="\n")
            words = _filled(self.words, {**self.options, **paths, "seed": seed})
            ending = _last_lines(_run(words, self.folder))
            for name, hashed in self.files.items():
                if hash_file(self.folder / name) != hashed:  # its rows would pass for the old one's
                    raise ValueError(f"{name} was edited while the study ran")
            answers: dict[str, Any] = {
                name: read(_written(paths[name], ending), names)
                for name, read in readers.items()
                if name in used
            }
        return answers.pop("graph"), answers


def bind_command(entry: Mapping[str, Any], folder: Path) -> Plugin:
    """Check a study's entry, and make its learner, which is named after its script."""
    options = {str(name): plain(value, name) for name, value in entry.items()}
    treatment = {"incomplete": options.pop("incomplete", None)}
    if "run" not in options:
        raise ValueError("command needs the option 'run', such as 'Rscript hc.R {data} {graph}'")
    words = _split("run", options["run"])
    its_own = {"lags", "context"} & {*_placeholders(words)}
    treatment |= {
        name: options.pop(name) for name in {"lags", "context"} & options.keys() - its_own
    }
    own = {name: one for name, one in options.items() if name not in ("run", "versions")}
    _check_placeholders(words, own, folder)
    texts = {name: as_word(value) for name, value in own.items()}
    known = _filled(words, texts | {name: f"{{{name}}}" for name in _OURS})
    _check_program(known, folder)
    asking = _split("versions", options["versions"]) if "versions" in options else []
    versions = ask_versions(tuple(asking), folder) if asking else ""
    named = [*_arguments(known, folder), *_arguments(asking, folder), own]
    files = {name: hash_file(folder / name) for name in named_files(named, folder)}
    plugin = bind_learner(Command(words, texts, folder, files, versions), treatment)
    if "targets" not in _placeholders(words):  # so it is warned of interventions, like a function
        del plugin.defaults["targets"]
    for name in its_own:  # so that bnlab does not apply it too
        del plugin.defaults[name]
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
    for word in words:
        if word in _OF_A_SHELL:
            raise ValueError(f"{option}: there is no shell to read {word!r}: put that in a script")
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
    script = next(filter(_SCRIPT.fullmatch, words[1:]), None)  # a later one may be no file
    if script and " " not in script and not (folder / script).exists():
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
    """All that could name a file, as in `--config=a.txt`, `-cp a.jar:b.jar` or `sh -c "..."`."""
    # An environment's interpreter is a link, and nothing without the rest of that environment.
    paths = [one for one in words[:1] if _is_path(one) and not (folder / one).is_symlink()]
    # On Windows, ./learn may be the file ./learn.bat.
    programs = [one + _find_program(one, folder).name.removeprefix(Path(one).name) for one in paths]
    parts = [part for word in words[1:] for part in re.split(f"[={os.pathsep}]", word)]
    parts += [piece for part in parts for piece in part.split() if _SCRIPT.fullmatch(piece)]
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


def with_folder(command: Command, of_the_study: set[Path]) -> Command:
    """The command with what it is taken to use: its program, and the files of the study's folder.

    Notebooks and the files `of_the_study`, such as other learners' scripts, count only if the
    command leads to their names. Or else an edit to one learner would make all others' rows stale.
    """
    folder = command.folder
    files = list(itertools.islice(_files_in(folder), _MOST_FILES))
    if len(files) == _MOST_FILES:
        warnings.warn(
            f"edits are followed in only {_MOST_FILES:,} of the files in {folder}: give a study "
            "with a command a folder of its own",
            stacklevel=2,
        )
    apart = {one for one in files if one in of_the_study or one.suffix == ".ipynb"}
    used = (set(files) - apart) | _mentioned(command, files)
    # A link may lead out of the folder, and so may the PATH.
    program = _find_program(command.program, folder)
    used.add(program.relative_to(folder) if program.is_relative_to(folder) else program)
    return replace(command, usage=frozenset(_use(folder, one) for one in used))


def _use(folder: Path, file: Path) -> Use:
    if (folder / file).stat().st_size > limits.TABLE_BYTES:
        return Use("large", file.as_posix(), size_and_time(folder / file))
    return Use("file", file.as_posix(), hash_file(folder / file))


def _files_in(folder: Path) -> Iterator[Path]:
    """Paths from a folder, the nearest first, without what is hidden, an environment or output."""
    inner, seen, ours = [folder], {folder}, set[Path]()
    for parent in inner:
        try:
            paths = sorted(parent.iterdir())
        except OSError:  # then the command cannot read it either
            continue
        if parent / MARKER in paths:
            with contextlib.suppress(ValueError):  # a damaged marker lists nothing
                ours |= {parent / name for name in OutputFolder(parent).files}
        for path in paths:
            if path in ours or path.name.startswith((".", "__pycache__")) or _is_output(path):
                continue
            if os.path.isfile(path):  # noqa: PTH113
                yield path.relative_to(folder)
            elif os.path.isdir(path) and path.resolve() not in seen:  # noqa: PTH112
                seen.add(path.resolve())
                inner.append(path)


def _is_output(path: Path) -> bool:
    """Whether it is a log, a document, an environment, or what a study has written."""
    signs = ["pyvenv.cfg", "conda-meta", "results/manifest.json"]
    is_beside_store = os.path.isfile(path.parent / "results" / "manifest.json")  # noqa: PTH113
    return (
        path.name.endswith(_OUTPUTS)
        or (is_beside_store and path.name in ("results", "rerun", "summary.csv", "latex"))
        or any(os.path.exists(path / sign) for sign in signs)  # noqa: PTH110
    )


def _mentioned(command: Command, files: list[Path]) -> set[Path]:
    """The files whose names are in the command, or in those files, and so on."""
    texts = [" ".join([*command.words, *command.options.values()])]
    found = set[Path]()
    for text in texts:
        importing = " ".join(one for one in text.splitlines() if "import" in one or "-m " in one)
        modules = {f"{word}.py" for word in re.findall(r"\w+", importing)}
        for file in files:
            is_imported = file.suffix == ".py" and f"{Path(file.parts[0]).stem}.py" in modules
            if file not in found and (file.name in text or file.name in modules or is_imported):
                found.add(file)
                with contextlib.suppress(OSError), (command.folder / file).open("rb") as opened:
                    texts.append(opened.read(_LONGEST_SCRIPT).decode(errors="ignore"))
    return found
