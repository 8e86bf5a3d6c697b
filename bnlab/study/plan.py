"""From a study's document to its checked groups and learners, with their seeds and keys."""

import itertools
import json
import math
import platform
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from bnlab import limits
from bnlab.compiled import source_digest
from bnlab.files import PathLike
from bnlab.generation.sources import bind_source, check_cases
from bnlab.learning.methods import bind_learner
from bnlab.options import Count, Natural, Positive, check, unknown
from bnlab.plugins import Plugin, digest, plain
from bnlab.study.document import read_document, to_yaml
from bnlab.study.user_code import Packed, importing_from, pack

_DEFAULTS = {"name": "study", "notebook": "study", "seed": 0, "replicates": 100, "timeout": None}
_REQUIRED = ("n_cases", "sources", "learners")
_SHARED_CODE = ("graph.py", "tables.py", "plugins.py", "study/work.py")
_CALLERS = {"generation": "generation/sources.py", "learning": "learning/methods.py"}
_NUMPY = ".".join(np.__version__.split(".")[:2])

Binder = Callable[[Any, Mapping[str, Any]], Plugin]


@dataclass(frozen=True)
class Group:
    """One source with one number of cases."""

    source: Plugin
    n_cases: int
    stream: str  # fixes the seeds, and never changes between releases
    key: str  # names the stored rows, and changes with the code that makes the data
    columns: dict[str, Any]  # what `Results.runs` says of it

    def seeds(self, replicate: int) -> tuple[int, int]:
        """The seeds of one data set and of every learner on it. Any library takes 31 bits."""
        bits = int(digest(self.stream, replicate), 16)
        return bits % 2**31, (bits >> 64) % 2**31


@dataclass(frozen=True)
class Learner:
    """One method with one setting of its options."""

    method: Plugin
    key: str
    columns: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """A checked study: every learner on `replicates` data sets of every group."""

    name: str
    notebook: str
    folder: Path  # where the document's paths start from
    seed: int
    replicates: int
    timeout: float | None
    groups: list[Group]
    learners: list[Learner]
    text: str
    code: str  # the `code_version` that made the keys


def make_plan(study: PathLike | Mapping[str, Any], **overrides: Any) -> Plan:
    """Read and check a study, with some of its keys replaced. Nothing is run."""
    document, folder = read_document(study)
    document |= overrides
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
    with importing_from(folder):
        sources = _entries("sources", "kind", settings["sources"], bind_source, folder)
        methods = _entries("learners", "method", settings["learners"], bind_learner, folder)
    sizes = [check("n_cases", size, Count) for size in _values("n_cases", settings["n_cases"])]
    if len(set(sizes)) < len(sizes):
        raise ValueError(f"n_cases lists {max(sizes, key=sizes.count)} twice")
    limits.require_within(len(sources) * len(sizes), limits.COMBINATIONS, "groups")
    limits.require_within(
        len(sources) * len(sizes) * len(methods) * replicates, limits.RUNS, "runs"
    )
    return Plan(
        name=name,
        notebook=str(settings["notebook"]),
        folder=folder,
        seed=seed,
        replicates=replicates,
        timeout=timeout,
        groups=[_group(*source, size, seed) for source in sources.items() for size in sizes],
        learners=[_learner(*method) for method in methods.items()],
        text=to_yaml(document),
        code=code_version(),
    )


def code_version() -> str:
    """What a worker must share with the process that plans the study."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Python {python}, numpy {_NUMPY} and bnlab's code {source_digest('**/*.py')}"


def _group(name: str, source: Plugin, n_cases: int, seed: int) -> Group:
    check_cases(source, n_cases)
    stream = digest(seed, source.name, source.canonical(), n_cases)
    columns = {"source": name, "n_cases": n_cases}
    columns |= _option_columns("source", source, "n_variables")
    return Group(source, n_cases, stream, digest(stream, _version(source, "generation")), columns)


def _learner(name: str, method: Plugin) -> Learner:
    columns = {"learner": name, "method": method.name, "score": _cell(method.settings.get("score"))}
    columns |= _option_columns("learner", method, "score")
    key = digest(method.name, method.canonical(), _version(method, "learning"))
    return Learner(method, key, columns)


def _version(plugin: Plugin, subpackage: str) -> list[str]:
    """What must stay the same for stored rows to be served. numpy may change its streams."""
    if not plugin.builtin:
        own = cast(Packed, plugin.function).version
        return [source_digest(*_SHARED_CODE, _CALLERS[subpackage]), _NUMPY, own]
    return [source_digest(*_SHARED_CODE, f"{subpackage}/*.py"), _NUMPY]


def _portable(plugin: Plugin, folder: Path) -> Plugin:
    """A plugin that plain pickle can send to a worker."""
    if plugin.builtin:
        return plugin
    defaults = {name: _plain_default(value) for name, value in plugin.defaults.items()}
    return replace(plugin, function=pack(plugin.function, plugin.name, folder), defaults=defaults)


def _entries(
    section: str, head: str, entries: Any, bind: Binder, folder: Path
) -> dict[str, Plugin]:
    """Sweep the entries of `sources` or `learners`, and name what comes of them."""
    plugins: dict[str, Plugin] = {}
    for number, entry in enumerate(_values(section, entries), 1):
        entry = dict(entry) if isinstance(entry, Mapping) else {head: entry}
        try:
            for name, plugin in _sweep(entry, head, bind, len(plugins)):
                if name in plugins:
                    raise ValueError(f"two {section} are named {name!r}; give one a 'label'")
                plugins[name] = _portable(plugin, folder)
        except ValueError as error:
            raise ValueError(f"{section}, entry {number}: {error}") from error.__cause__
    return plugins


def _sweep(
    entry: dict[str, Any], head: str, bind: Binder, so_far: int
) -> Iterator[tuple[str, Plugin]]:
    label = entry.pop("label", None)
    if label is not None and (not isinstance(label, str | int | float) or not str(label).strip()):
        raise ValueError(f"label: must be one piece of text, not {label!r}")
    if head not in entry:
        raise ValueError(f"it needs the key {head!r}, but has only {list(entry)}")
    swept = [key for key in entry if _is_list(entry[key]) and (key != head or label is not None)]
    choices = {key: _values(key, value) for key, value in entry.items()}
    size = so_far + math.prod(map(len, choices.values()))
    limits.require_within(size, limits.COMBINATIONS, "combinations")
    for values in itertools.product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        plugin = bind(options.pop(head), options)
        options = {key: plain(value, key) for key, value in options.items()} | {head: plugin.name}
        detail = ", ".join(f"{key}={_word(options[key])}" for key in swept)
        name = plugin.name if label is None else str(label)
        yield f"{name}({detail})" if detail else name, plugin


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def _values(key: str, value: Any) -> list[Any]:
    if not _is_list(value):
        return [value]
    if len(value) == 0:
        raise ValueError(f"{key}: the list is empty")
    limits.require_within(len(value), limits.COMBINATIONS, f"values of {key}")
    return list(value)


def _option_columns(prefix: str, plugin: Plugin, own_column: str) -> dict[str, Any]:
    settings = plugin.settings.items()
    return {f"{prefix}_{key}": _cell(value) for key, value in settings if key != own_column}


def _plain_default(value: Any) -> Any:
    """The default of a user's function can be any object, which is then known by its type."""
    try:
        return plain(value, "")
    except ValueError:
        return f"<{type(value).__name__}>"


def _cell(value: Any) -> Any:
    """An option as a value that a frame can group by."""
    value = plain(value, "")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _word(value: Any) -> str:
    value = _cell(value)
    return value if isinstance(value, str) else json.dumps(value)
