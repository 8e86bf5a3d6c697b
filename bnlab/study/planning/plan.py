"""From a study's document to its checked groups and learners, with their seeds and keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bnlab.comparison.measure import EXTRAS, with_classes
from bnlab.comparison.metrics import CLASS_METRICS
from bnlab.core import limits
from bnlab.core.files import PathLike, find_study
from bnlab.core.names import unknown
from bnlab.core.options import Count, Natural, Positive, check
from bnlab.core.plugins import Plugin
from bnlab.generation.recording import Recording
from bnlab.generation.sources import bind_source, check_cases, table_of
from bnlab.learning.methods import bind_learner, choices_of
from bnlab.study.planning.command import Command, ask_versions, bind_command
from bnlab.study.planning.document import read_document, to_yaml
from bnlab.study.planning.hints import Hint, check_hint
from bnlab.study.planning.keys import Key, code_version, group_key, learner_key, seeds, stream_of
from bnlab.study.planning.needs import Needs, find_needs
from bnlab.study.planning.source_files import with_files
from bnlab.study.planning.sweep import as_cell, expand, values_of
from bnlab.study.planning.user_code import importing_from, portable

_DEFAULTS = {
    "name": "study",
    "notebook": "study",
    "seed": 0,
    "replicates": 100,
    "timeout": None,
    "n_test": None,
    "extra_metrics": None,
}
_REQUIRED = ("n_cases", "sources", "learners")
CLASS_METHODS = ("pc", "ges", "fci", "three_phase")  # their graph is a class, even if all arcs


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
    with importing_from(folder):
        sources = expand("sources", "kind", settings["sources"], partial(_bind_source, folder))
        methods = expand("learners", "method", settings["learners"], partial(_bind_learner, folder))
        plugins = [plugin for plugin, _ in (*sources.values(), *methods.values())]
        needs = find_needs(document, plugins, folder)
    sizes = [check("n_cases", size, Count) for size in values_of("n_cases", settings["n_cases"])]
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"n_cases lists {max(sizes, key=sizes.count)} twice")
    limits.require_within(len(sources) * len(sizes), limits.COMBINATIONS, "groups")
    limits.require_within(
        len(sources) * len(sizes) * len(methods) * replicates, limits.RUNS, "runs"
    )
    groups = [
        _group(name, source, recording, size, n_test, seed)
        for name, (source, recording) in sources.items()
        for size in sizes
    ]
    by_class = any(one.name in CLASS_METHODS for one, _ in methods.values())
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
        extra_metrics=_extras(settings["extra_metrics"], by_class),
        groups=groups,
        learners=[_learner(name, *one) for name, one in methods.items()],
        text=to_yaml(document),
        needs=needs,
        code=code_version(),
    )


def _extras(asked: Any, by_class: bool) -> list[str]:
    names = values_of("extra_metrics", asked) if asked else []
    for name in names:
        if not isinstance(name, str) or name not in EXTRAS | CLASS_METRICS:
            raise unknown("extra metric", name, EXTRAS | CLASS_METRICS)
    extras = [name for name in EXTRAS if name in names]
    return with_classes(extras) if by_class or {*names} & {*CLASS_METRICS} else extras


def _bind_source(folder: Path, kind: Any, options: dict[str, Any]) -> tuple[Plugin, Recording]:
    source, recording = bind_source(kind, with_files(kind, options, folder), "label")
    return portable(source, kind, folder), recording


def _bind_learner(folder: Path, method: Any, options: dict[str, Any]) -> tuple[Plugin, Hint]:
    knowledge = options.pop("knowledge", None)
    if isinstance(method, str) and method == "command":
        plugin = bind_command(options, folder)
        return plugin, check_hint(knowledge, plugin)
    plugin = bind_learner(method, options, "label", "knowledge")
    return portable(plugin, method, folder), check_hint(knowledge, plugin)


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
    key = group_key(seed, source, n_cases, n_test, recording)
    return Group(source, n_cases, n_test, recording, stream, key, columns)


def _learner(name: str, method: Plugin, knowledge: Hint) -> Learner:
    kind = "command" if isinstance(method.function, Command) else method.name
    columns: dict[str, Any] = {"learner": name, "method": kind, "score": None}
    columns |= _option_columns("learner", method, "score") | {"learner_knowledge": knowledge}
    columns |= chosen_columns(method, has_measurements=False)
    return Learner(method, knowledge, learner_key(method, knowledge), columns)


def chosen_columns(method: Plugin, *, has_measurements: bool) -> dict[str, Any]:
    """The columns whose defaults go by the kind of table."""
    names = {"score": "score", "test": "learner_test"}
    return {names[key]: as_cell(one) for key, one in choices_of(method, has_measurements).items()}


def _option_columns(prefix: str, plugin: Plugin, own_column: str) -> dict[str, Any]:
    settings = plugin.settings.items()
    return {f"{prefix}_{key}": as_cell(value) for key, value in settings if key != own_column}
