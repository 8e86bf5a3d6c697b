"""The study file: reading and writing its YAML, sweeping its lists, and the files that it names."""

import inspect
import io
import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node

from bnlab.comparison.metrics import NO_MERIT, metric_named
from bnlab.core import limits
from bnlab.core.files import PathLike, find_study
from bnlab.core.names import unknown
from bnlab.core.options import check
from bnlab.core.plugins import Plugin, function_name, plain
from bnlab.generation.fixed_sources import NamedGraph, NamedNetwork, NamedTable
from bnlab.generation.real_tables import TABLES
from bnlab.reading.graph_files import read_graph
from bnlab.reading.grid import checked_path
from bnlab.reading.table_files import read_table

Binder = Callable[[Any, dict[str, Any]], tuple[Plugin, Any]]


class Candidate(NamedTuple):
    """One `choice` of the options of a `learner` that is tuned by a `metric`."""

    learner: str
    metric: str
    choice: str


Bound = tuple[Plugin, Any, Candidate | None]  # with the option that bnlab keeps for itself


def read_document(study: PathLike | Mapping[str, Any]) -> tuple[dict[str, Any], Path]:
    """The keys of a bundled study, file or dict, and the folder that its paths start from."""
    if isinstance(study, Mapping):
        _require_modest(study, limits.STUDY_VALUES, "the study")
        return {"name": "study", **study}, Path.cwd().resolve()
    if not isinstance(study, str) and not hasattr(study, "__fspath__"):
        raise ValueError(f"a study is a name, a path or a dict, not {type(study).__name__}")
    path = find_study(study)
    limits.require_within(path.stat().st_size, limits.STUDY_BYTES, f"bytes in {path.name}")
    try:
        document = load_yaml(path.read_bytes(), path.name)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise ValueError(f"{path.name}, line {line}, is not valid YAML: {error.problem}") from None
    except YAMLError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"{path.name} is not UTF-8 text; save it as that ({cause})") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path.name} must hold keys such as 'n_cases', 'sources' and 'learners'")
    return {"name": path.stem, **document}, path.parent


def load_yaml(text: str | bytes, what: str) -> Any:
    """Plain data from YAML, in which a few aliases or brackets could stand for a vast amount."""
    try:
        tree = YAML(typ="safe", pure=True).compose(text)
    except RecursionError:
        raise _too_deep(what) from None
    _require_modest(tree, limits.STUDY_BYTES, what)
    return YAML(typ="safe", pure=True).load(text)


def to_yaml(document: Mapping[str, Any]) -> str:
    """The text of a checked document. A function appears by its name."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(_printable(document), text)
    return text.getvalue()


def leaves(value: Any) -> Iterator[Any]:
    """All the values within some lists and mappings."""
    if isinstance(value, Mapping | list | tuple):
        for part in _parts(value):
            yield from leaves(part)
    else:
        yield value


def named_files(value: Any, folder: Path) -> list[str]:
    """Each text within `value` that is the path of a file, as seen from `folder`."""
    texts = dict.fromkeys(str(one) for one in leaves(value) if isinstance(one, str | PurePath))
    # Unlike `Path`, these two take any text, however long or odd.
    expanded = map(os.path.expanduser, texts)
    return [text for text in expanded if os.path.isfile(folder / text)]  # noqa: PTH113


def _printable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_printable(item) for item in value]
    if callable(value):
        return f"{getattr(value, '__module__', None)}:{function_name(value)}"
    return plain(value, "study")


def _require_modest(root: Any, most: int, what: str) -> None:
    """Go through data or its YAML tree a level at a time, and stop as soon as it is too much.

    A value counts once, and a text in YAML by its length.
    """
    level, size = [root], 0
    for _ in range(limits.STUDY_DEPTH + 1):
        inside = itertools.chain.from_iterable(map(_parts, level))
        level = list(itertools.islice(inside, most + 1 - size))
        size += len(level)
        if size > most:
            unit = (
                "characters, with its aliases written out" if isinstance(root, Node) else "values"
            )
            raise ValueError(f"{what} is past the limit of {most:,} {unit}")
        if not level:
            return
    raise _too_deep(what)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, MappingNode):
        return itertools.chain.from_iterable(value.value)
    if isinstance(value, Node):
        return value.value  # a sequence's items, or a scalar's characters
    if isinstance(value, Mapping):
        return value.values()
    return value if isinstance(value, list | tuple) else ()


def _too_deep(what: str) -> ValueError:
    return ValueError(f"{what} is nested past the limit of {limits.STUDY_DEPTH} levels")


def expand(section: str, head: str, entries: Any, bind: Binder) -> dict[str, Bound]:
    """Sweep the entries of `sources` or `learners`, and name what comes of them."""
    plugins: dict[str, Bound] = {}
    taken: set[str] = set()
    for number, entry in enumerate(values_of(section, entries), 1):
        entry = dict(entry) if isinstance(entry, Mapping) else {head: entry}
        try:
            earlier = taken.copy()
            for name, bound in _sweep(entry, head, bind, len(plugins)):
                shown = bound[2].learner if bound[2] else name
                if name in plugins or shown in earlier:
                    raise ValueError(f"two {section} are named {shown!r}; give one a 'label'")
                plugins[name] = bound
                taken.add(shown)
        except ValueError as error:
            raise ValueError(f"{section}, entry {number}: {error}") from error.__cause__
    return plugins


def _sweep(
    entry: dict[str, Any], head: str, bind: Binder, so_far: int
) -> Iterator[tuple[str, Bound]]:
    label = entry.pop("label", None)
    if label is not None and (not isinstance(label, str | int | float) or not str(label).strip()):
        raise ValueError(f"label: must be one piece of text, not {label!r}")
    tune = entry.pop("tune", None) if head == "method" else None
    if head not in entry:
        raise ValueError(f"it needs the key {head!r}, but has only {list(entry)}")
    swept = [key for key in entry if _is_list(entry[key]) and (key != head or label is not None)]
    if tune is not None:
        _check_tune(tune, swept)
    choices = {key: values_of(key, value) for key, value in entry.items()}
    size = so_far + math.prod(map(len, choices.values()))
    limits.require_within(size, limits.COMBINATIONS, "combinations")
    for values in itertools.product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        target = options.pop(head)
        plugin, own = bind(target, dict(options))
        options = {key: plain(value, key) for key, value in options.items()} | {head: plugin.name}
        detail = ", ".join(f"{key}={as_word(options[key])}" for key in swept)
        name = plugin.name if label is None else str(label)
        if tune is None:
            yield f"{name}({detail})" if detail else name, (plugin, own, None)
        else:
            yield f"{name}({detail}, tune={tune})", (plugin, own, Candidate(name, tune, detail))


def _check_tune(metric: Any, swept: list[str]) -> None:
    if not isinstance(metric, str):
        raise ValueError(f"tune: must name one metric to choose by, such as shd, not {metric!r}")
    metric_named(metric)
    if metric.startswith(NO_MERIT):
        raise ValueError(f"tune: no value of {metric} is the best")
    if not swept:
        raise ValueError("tune: there is nothing to choose from: give some option a list of values")


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray)


def values_of(key: str, value: Any) -> list[Any]:
    """The values to sweep: a list's items, or else the one value."""
    if not _is_list(value):
        return [value]
    if len(value) == 0:
        raise ValueError(f"{key}: the list is empty")
    limits.require_within(len(value), limits.COMBINATIONS, f"values of {key}")
    return list(value)


def as_cell(value: Any) -> Any:
    """An option as a value that a frame can group by."""
    value = plain(value, "")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def as_word(value: Any) -> str:
    """An option as text: itself if it is that, or else its JSON."""
    value = as_cell(value)
    return value if isinstance(value, str) else json.dumps(value)


def with_files(kind: Any, options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The options, in which each name of a file carries what that holds."""
    options = dict(options)
    if kind == "network" and "name" in options:
        options["name"] = NamedNetwork.load(options["name"], folder)
    if kind not in ("table", "fitted"):
        return options
    name, truth, reading = options.get("name"), options.get("truth"), options.pop("reading", {})
    if isinstance(name, str | os.PathLike) and name not in TABLES:
        path = folder / Path(name).expanduser()
        if not (path.suffix or path.exists()):
            raise unknown("table", str(name), TABLES)
        options["name"] = NamedTable.load(read_table(path, **_checked(reading)), str(name))
    if kind == "table" and isinstance(truth, str | os.PathLike):
        transpose = check("transpose_truth", options.pop("transpose_truth", False), bool)
        read = read_graph(checked_path(folder / Path(truth).expanduser()), transpose)
        options["truth"] = NamedGraph(str(truth), read.graph, read.latent)
    return options


def _checked(reading: Any) -> Mapping[str, Any]:
    if not isinstance(reading, Mapping):
        raise ValueError(
            f"reading: must be options of read_table, as in {{sep: tab}}, not {reading!r}"
        )
    known = list(inspect.signature(read_table).parameters)[1:]
    for option in reading:
        if option not in known:
            raise unknown("reading option", option, known)
    return reading
