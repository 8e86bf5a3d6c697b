"""From a study's document to its checked groups and learners, with their seeds and keys."""

import importlib.metadata
import inspect
import os
import re
import sys
import types
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bnlab.comparison.measure import EXTRAS, with_classes
from bnlab.comparison.metrics import CLASS_METRICS
from bnlab.core import limits
from bnlab.core.arrays import Matrix
from bnlab.core.files import PathLike, find_study
from bnlab.core.names import unknown
from bnlab.core.options import Count, Natural, Positive, Share, check
from bnlab.core.plugins import Plugin, function_name
from bnlab.generation.recording import Recording
from bnlab.graph.paths import add_arcs, random_order
from bnlab.learning.methods import bind_learner, choices_of
from bnlab.simulation import SOURCES, bind_source, check_cases, learner_of, table_of
from bnlab.study.command import Command, ask_versions, bind_command, with_folder
from bnlab.study.document import (
    Candidate,
    as_cell,
    expand,
    leaves,
    named_files,
    read_document,
    to_yaml,
    values_of,
    with_files,
)
from bnlab.study.functions import Packed, importing_from, portable
from bnlab.study.keys import Key, code_version, group_key, learner_key, seeds, stream_of
from bnlab.study.usage import editable_place, file_of, is_installed, libraries_of, top

Hint = str | float | None
_DEFAULTS = {
    "name": "study",
    "notebook": "study",
    "seed": 0,
    "replicates": 100,
    "timeout": None,
    "n_test": None,
    "extra_metrics": None,
}
_LIBRARIES = ("bnlab", "numpy", "numba", "pandas", "scipy", "pyarrow", "pgmpy")
_REQUIRED = ("n_cases", "sources", "learners")
CLASS_METHODS = ("pc", "ges", "fci", "three_phase")  # these give an equivalence class


@dataclass(frozen=True)
class Group:
    """One source with one number of cases."""

    source: Plugin
    n_cases: int
    n_test: int
    recording: Recording
    stream: str  # fixes the seeds
    key: Key
    columns: dict[str, Any]  # what `Results.runs` says of it

    def seeds(self, replicate: int) -> tuple[int, int]:
        """The seeds of one data set and of every learner on it."""
        return seeds(self.stream, replicate)


@dataclass(frozen=True)
class Learner:
    """One method with one setting of its options."""

    method: Plugin
    knowledge: Hint
    key: Key
    columns: dict[str, Any]
    candidate: Candidate | None = None  # if it is one of those that a tuned learner chooses from
    skips: tuple[int, ...] = ()  # the groups for which another was chosen


class Needs(NamedTuple):
    """What a study is known to need beside its document, before it is run."""

    files: dict[Path, Path]  # from its place beside the study file, to where it is now
    libraries: dict[str, str]  # with their versions
    programs: list[tuple[str, str]]  # each with what its entry's `versions` printed
    stranded: list[str]  # what no copy of the study can hold, in words


@dataclass(frozen=True)
class Plan:
    """A checked study: every learner on `replicates` data sets of every group."""

    name: str
    notebook: str
    file: Path | None
    folder: Path  # where the document's paths start from
    is_part: bool  # it has other sources than the study that it was made from, as a group's page
    seed: int
    replicates: int
    timeout: float | None
    extra_metrics: list[str]
    groups: list[Group]
    learners: list[Learner]
    text: str
    needs: Needs
    code: str  # the `code_version` that made the keys
    paths: list[str]  # where the user's modules were looked for
    modules: dict[str, bytes] = field(default_factory=dict)  # for workers that lack `folder`

    @property
    def plugins(self) -> list[Plugin]:
        """All its sources and learners."""
        return [one.source for one in self.groups] + [one.method for one in self.learners]

    @property
    def has_functions(self) -> bool:
        """Whether any of those is a user's function."""
        return any(isinstance(plugin.function, Packed) for plugin in self.plugins)


def make_plan(study: PathLike | Mapping[str, Any], **overrides: Any) -> Plan:
    """Read and check a study, with some of its keys replaced. Nothing is run."""
    document, folder = read_document(study)
    file = None if isinstance(study, Mapping) else find_study(study)
    return plan_document(document | overrides, folder, file, is_part="sources" in overrides)


def plan_document(
    document: dict[str, Any], folder: Path, file: Path | None = None, *, is_part: bool = False
) -> Plan:
    """Check a study whose paths start from `folder`."""
    for key in document:
        if key not in _DEFAULTS and key not in _REQUIRED:
            raise unknown("study key", key, [*_DEFAULTS, *_REQUIRED])
    for key in _REQUIRED:
        if document.get(key) is None:
            raise ValueError(f"the study needs the key {key!r}")
    settings = _DEFAULTS | document
    name = "" if settings["name"] is None else str(settings["name"])
    if re.search(r'[\\/:*?"|\x00-\x1f]', name) or not name.strip(". "):
        raise ValueError(f"name: {name!r} cannot be the name of a folder")
    seed = check("seed", settings["seed"], Natural)
    replicates = check("replicates", settings["replicates"], Count)
    timeout = check("timeout", settings["timeout"], Positive | None)
    n_test = check("n_test", settings["n_test"], Natural | None) or 0
    ask_versions.cache_clear()
    with importing_from(folder) as set_aside:
        before = set(sys.modules)
        bind = partial(_bind_source, folder, set_aside)
        sources = expand("sources", "kind", settings["sources"], bind)
        bind_method = partial(_bind_learner, folder, set_aside)
        methods = expand("learners", "method", settings["learners"], bind_method)
        plugins = [plugin for plugin, *_ in (*sources.values(), *methods.values())]
        imported = {name: sys.modules[name] for name in sys.modules.keys() - before}
        needs = _find_needs(document, plugins, folder, imported, set_aside)
        paths = [str(Path(path).absolute()) for path in sys.path if not is_installed(path)]
    methods = {
        name: (_with_usage(method, needs, file), hint, candidate)
        for name, (method, hint, candidate) in methods.items()
    }
    sizes = [check("n_cases", size, Count) for size in values_of("n_cases", settings["n_cases"])]
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"n_cases lists {max(sizes, key=sizes.count)} twice")
    limits.require_within(len(sources) * len(sizes), limits.COMBINATIONS, "groups")
    limits.require_within(
        len(sources) * len(sizes) * len(methods) * replicates, limits.RUNS, "runs"
    )
    groups = [
        _group(name, source, recording, size, n_test, seed)
        for name, (source, recording, _) in sources.items()
        for size in sizes
    ]
    by_class = any(one.name in CLASS_METHODS for one, *_ in methods.values())
    by_class |= any(group.recording.intervened for group in groups)
    return Plan(
        name=name,
        notebook=str(settings["notebook"]),
        file=file,
        folder=folder,
        is_part=is_part,
        seed=seed,
        replicates=replicates,
        timeout=timeout,
        extra_metrics=check_extras(settings["extra_metrics"], by_class),
        groups=groups,
        learners=[_learner(name, *one) for name, one in methods.items()],
        text=to_yaml(document),
        needs=needs,
        code=code_version(),
        paths=paths,
    )


def check_extras(asked: Any, by_class: bool) -> list[str]:
    """The extra metrics to count, in the order that a row has."""
    names = values_of("extra_metrics", asked) if asked else []
    names = ["sid_best" if name == "sid_worst" else name for name in names]  # which brings both
    for name in names:
        if not isinstance(name, str) or name not in EXTRAS | CLASS_METRICS:
            raise unknown("extra metric", name, EXTRAS | CLASS_METRICS)
    extras = [name for name in EXTRAS if name in names]
    return with_classes(extras) if by_class or {*names} & {*CLASS_METRICS} else extras


def _bind_source(
    folder: Path, set_aside: dict[str, Any], kind: Any, options: dict[str, Any]
) -> tuple[Plugin, Recording]:
    source, recording = bind_source(kind, with_files(kind, options, folder), "label")
    return portable(source, folder, set_aside), recording


def _bind_learner(
    folder: Path, set_aside: dict[str, Any], method: Any, options: dict[str, Any]
) -> tuple[Plugin, Hint]:
    knowledge = options.pop("knowledge", None)
    if isinstance(method, str) and method == "command":
        plugin = bind_command(options, folder)
        return plugin, check_hint(knowledge, plugin)
    plugin = bind_learner(method, options, "label", "knowledge")
    return portable(plugin, folder, set_aside), check_hint(knowledge, plugin)


def _group(
    name: str,
    source: Plugin,
    recording: Recording,
    n_cases: int,
    n_test: int,
    seed: int,
) -> Group:
    check_cases(source, n_cases + n_test)
    stream = stream_of(seed, source, n_cases)
    columns = {"source": name, "n_cases": n_cases}
    columns |= _option_columns("source", source, "n_variables")
    columns |= {f"source_{option}": value for option, value in recording._asdict().items()}
    if (table := table_of(source)) is not None:
        columns["table_rows"] = len(table)
    if source.builtin is SOURCES["fitted"]:
        columns["truth_learner"] = learner_of(source.settings["learner"]).name
    key = group_key(seed, source, n_cases, n_test, recording)
    return Group(source, n_cases, n_test, recording, stream, key, columns)


def _learner(name: str, method: Plugin, knowledge: Hint, candidate: Candidate | None) -> Learner:
    kind = "command" if isinstance(method.function, Command) else method.name
    columns: dict[str, Any] = {"learner": name, "method": kind, "score": None}
    columns |= _option_columns("learner", method, "score") | {"learner_knowledge": knowledge}
    columns |= chosen_columns(method, has_continuous=False)
    return Learner(method, knowledge, learner_key(method, knowledge), columns, candidate)


def chosen_columns(method: Plugin, *, has_continuous: bool) -> dict[str, Any]:
    """The columns whose defaults go by the kind of table."""
    names = {"score": "score", "test": "learner_test"}
    return {names[key]: as_cell(one) for key, one in choices_of(method, has_continuous).items()}


def _option_columns(prefix: str, plugin: Plugin, own_column: str) -> dict[str, Any]:
    settings = plugin.settings.items()
    return {f"{prefix}_{key}": as_cell(value) for key, value in settings if key != own_column}


def _with_usage(method: Plugin, needs: Needs, file: Path | None) -> Plugin:
    """What a command uses depends on what the study's other entries do."""
    if not isinstance(command := method.function, Command):
        return method
    studies = [file, Path(file_of(sys.modules.get("__main__"))).resolve()]  # or a script's dict
    inside = [one for one in studies if one and one.is_relative_to(command.folder)]
    of_the_study = {*needs.files, *(one.relative_to(command.folder) for one in inside)}
    return replace(method, function=with_folder(command, of_the_study))


def _find_needs(
    document: Mapping[str, Any],
    plugins: Sequence[Plugin],
    folder: Path,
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
        if place.is_absolute() or place.parts[0] == "..":
            stranded.append(f"{name}, which is not named by a path within the study file's folder")
        else:
            files[place] = start / name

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
        files,
        {name: importlib.metadata.version(name) for name in (*_LIBRARIES, *sorted(libraries))},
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


def check_hint(hint: Any, method: Plugin) -> Hint:
    """The canonical form of `knowledge`, if `method` can honour it."""
    if isinstance(hint, str) and hint != "order":
        raise unknown("knowledge", hint, ["order", "a share such as 0.25"])
    if hint != "order" and not (hint := check("knowledge", hint, Share | None)):
        return None
    option = "tiers" if hint == "order" else "required"
    if option not in inspect.signature(method.function).parameters:
        raise ValueError(f"{method.name} cannot honour knowledge: it has no option {option!r}")
    for clash in ("tiers", "required", "forbidden", "order"):
        if method.options.get(clash):
            raise ValueError(f"give {method.name} either knowledge or {clash}, not both")
    return hint


def inform(
    method: Plugin, hint: Hint, truth: Matrix, names: tuple[Hashable, ...], seed: int
) -> tuple[Plugin, Matrix | None, Matrix | None]:
    """The learner with its knowledge, the arcs that it must have, and those that it may not.

    All learners on a data set get the same order, and a larger share includes a smaller one.
    """
    if hint is None:
        return method, None, None
    rng = np.random.default_rng([seed, 1])
    if isinstance(hint, str):
        order = random_order(truth, rng)
        place = np.argsort(order)
        told = replace(method, options=method.options | {"tiers": [[names[i]] for i in order]})
        return told, None, place[:, None] > place
    arcs = rng.permutation(np.argwhere(truth))[: round(hint * truth.sum())]
    # Past its own limit a learner could only fail, and it would fail on the hardest data sets.
    given = add_arcs(len(truth), arcs.tolist(), method.settings.get("max_parents"))
    required = [(names[a], names[b]) for a, b in arcs if given[a, b]]
    return replace(method, options=method.options | {"required": required}), given, None
