"""From a study's document to its checked groups and learners, with their seeds and keys.

A key holds all that is known of a row before it is computed, so a row is served only to the learner
that made it. What users' code turns out to use as it runs is in `usage`. Our own code counts by
revision numbers and not by its text, so that an upgrade keeps what is still true. `tests/released`
holds each revision to its output.
"""

import importlib.metadata
import inspect
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bnlab.comparison.measure import EXTRAS, with_classes
from bnlab.comparison.metrics import CLASS_METRICS
from bnlab.core import limits
from bnlab.core.compiling import source_digest
from bnlab.core.files import PathLike, find_study
from bnlab.core.names import unknown
from bnlab.core.options import Count, Natural, Positive, Share, check
from bnlab.core.plugins import Plugin, digest
from bnlab.generation.fixed_sources import NamedNetwork, table_digest
from bnlab.generation.recording import Recording
from bnlab.learning.methods import bind_learner, choices_of
from bnlab.learning.missing.imputation import IMPUTING_REVISION
from bnlab.models.network import network_digest
from bnlab.simulation import SOURCES, bind_source, check_cases, learner_of, table_of
from bnlab.study.command import Command, ask_versions, bind_command, with_folder
from bnlab.study.document import Candidate, as_cell, expand, read_document, values_of, with_files
from bnlab.study.functions import Packed, importing_from, portable
from bnlab.study.rerun import Needs, find_needs
from bnlab.study.usage import file_of, is_installed

RUNNING_REVISION = 3  # of what surrounds a source and a learner: knowledge, hiding, held-out cases
RUNNING = "bnlab's way of running"  # the name of that part of a key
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
_REQUIRED = ("n_cases", "sources", "learners")
CLASS_METHODS = ("pc", "ges", "fci", "three_phase")  # these give an equivalence class
# Options of `sem` that are left out of the seeds, so that a sweep of one has the same networks.
_PAIRED = ("heteroscedastic", "unfaithful", "autocorrelation", "selection")
_NUMPY = ".".join(np.__version__.split(".")[:2])


class Key(NamedTuple):
    """A group's or learner's rows are stored under `name`, which is the hash of the `parts`.

    Those are named in words, to say what has changed.
    """

    name: str
    parts: dict[str, str]


@dataclass(frozen=True)
class Group:
    """One source with one number of cases."""

    source: Plugin
    n_cases: int
    n_test: int
    recording: Recording
    stream: str  # fixes the seeds, and never changes between releases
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


@dataclass(frozen=True)
class Plan:
    """A checked study: every learner on `replicates` data sets of every group."""

    name: str
    notebook: str
    file: Path | None
    folder: Path  # where the document's paths start from
    text: str
    is_part: bool  # it has other sources than the study that it was made from, as a group's page
    seed: int
    replicates: int
    timeout: float | None
    extra_metrics: list[str]
    groups: list[Group]
    learners: list[Learner]
    needs: Needs
    code: str  # the `code_version` that made the keys
    paths: list[str]  # where the user's modules were looked for
    modules: dict[str, bytes] = field(default_factory=dict)  # for workers that lack `folder`
    warm_tables: tuple[dict[str, Any], ...] = ()  # see `readiness`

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
        needs = find_needs(document, plugins, folder, file, imported, set_aside)
        paths = [str(Path(path).absolute()) for path in sys.path if not is_installed(path)]
    methods = {
        name: (_with_usage(method, needs), hint, candidate)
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
        text=needs.text,
        is_part=is_part,
        seed=seed,
        replicates=replicates,
        timeout=timeout,
        extra_metrics=check_extras(settings["extra_metrics"], by_class),
        groups=groups,
        learners=[_learner(name, *one) for name, one in methods.items()],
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
        return plugin, _check_hint(knowledge, plugin)
    plugin = bind_learner(method, options, "label", "knowledge")
    return portable(plugin, folder, set_aside), _check_hint(knowledge, plugin)


def _group(
    name: str, source: Plugin, recording: Recording, n_cases: int, n_test: int, seed: int
) -> Group:
    check_cases(source, n_cases + n_test)
    paired = _PAIRED if source.builtin is SOURCES["sem"] else ()
    options = {key: value for key, value in source.canonical().items() if key not in paired}
    stream = digest(seed, source.name, options, n_cases)
    columns = {"source": name, "n_cases": n_cases}
    columns |= _option_columns("source", source, "n_variables")
    columns |= {f"source_{option}": value for option, value in recording._asdict().items()}
    parts = {"the seed": str(seed), "n_cases": str(n_cases), "n_test": str(n_test)}
    networks = [one.network for one in source.options.values() if isinstance(one, NamedNetwork)]
    parts["its network"] = digest(list(map(network_digest, networks)))
    if (table := table_of(source)) is not None:
        columns["table_rows"] = len(table)
        parts["its table or truth"] = table_digest(**source.settings)
    if source.builtin is SOURCES["fitted"]:
        named, learner = source.settings["name"], learner_of(source.settings["learner"])
        columns["truth_learner"] = learner.name
        kinds = named.rows.select_dtypes("category").dtypes
        orders = [[kind.ordered, *map(str, kind.categories)] for kind in kinds]
        parts["its table"] = digest(*named.content(), orders)
        parts["its learner"] = _learner("", learner, None, None).key.name
    key = _key(source, recording.canonical(), parts)
    return Group(source, n_cases, n_test, recording, stream, key, columns)


def _learner(name: str, method: Plugin, knowledge: Hint, candidate: Candidate | None) -> Learner:
    kind = "command" if isinstance(method.function, Command) else method.name
    columns: dict[str, Any] = {"learner": name, "method": kind, "score": None}
    columns |= _option_columns("learner", method, "score") | {"learner_knowledge": knowledge}
    columns |= chosen_columns(method, has_continuous=False)
    may_impute = method.builtin or (method.around and method.options.get("incomplete"))
    key = _key(method, knowledge, {"imputing": str(IMPUTING_REVISION)} if may_impute else {})
    return Learner(method, knowledge, key, columns, candidate)


def _key(plugin: Plugin, reserved: Any, own_parts: dict[str, str]) -> Key:
    """`reserved` are the options that bnlab keeps for itself."""
    parts = own_parts | plugin.versions
    if builtin := plugin.builtin:
        parts[f"bnlab's {plugin.name}"] = str(builtin.revision)
        if builtin.library:
            parts[builtin.library] = importlib.metadata.version(builtin.library)
    parts[RUNNING] = str(RUNNING_REVISION)
    parts["NumPy"] = _NUMPY  # which may change its random streams
    exact = parts.get("its options")  # a function's, as JSON would not tell a tuple from a list
    parts["its options"] = digest(plugin.name, plugin.canonical(), reserved, exact)
    return Key(digest(parts), parts)


def seeds(stream: str, replicate: int) -> tuple[int, int]:
    """The seeds of a data set and of its learners. Any library takes 31 bits."""
    bits = int(digest(stream, replicate), 16)
    return bits % 2**31, (bits >> 64) % 2**31


def code_version() -> str:
    """What a worker must share with the process that plans the study."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Python {python}, numpy {_NUMPY} and bnlab's code {source_digest('.')}"


def chosen_columns(method: Plugin, *, has_continuous: bool) -> dict[str, Any]:
    """The columns whose defaults go by the kind of table."""
    names = {"score": "score", "test": "learner_test"}
    return {names[key]: as_cell(one) for key, one in choices_of(method, has_continuous).items()}


def _option_columns(prefix: str, plugin: Plugin, own_column: str) -> dict[str, Any]:
    settings = plugin.settings.items()
    return {f"{prefix}_{key}": as_cell(value) for key, value in settings if key != own_column}


def _with_usage(method: Plugin, needs: Needs) -> Plugin:
    """What a command uses depends on what the study's other entries do."""
    if not isinstance(command := method.function, Command):
        return method
    script = Path(file_of(sys.modules.get("__main__"))).resolve()  # which may hold its dict
    inside = [one for one in (needs.file, script) if one and one.is_relative_to(command.folder)]
    of_the_study = {*needs.files, *(one.relative_to(command.folder) for one in inside)}
    return replace(method, function=with_folder(command, of_the_study))


def _check_hint(hint: Any, method: Plugin) -> Hint:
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
