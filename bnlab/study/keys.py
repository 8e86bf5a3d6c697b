"""What fixes a run's seeds, and what names its stored row.

A key holds all that is known of a row before it is computed, so a row is served only to the learner
that made it. What users' code turns out to use as it runs is in `usage`. Our own code counts by
revision numbers and not by its text, so that an upgrade keeps what is still true. `tests/released`
holds each revision to its output.
"""

import importlib.metadata
import platform
from typing import Any, NamedTuple

import numpy as np

from bnlab.core.compiling import source_digest
from bnlab.core.plugins import Builtin, Plugin, digest
from bnlab.generation.fixed_sources import NamedNetwork, NamedTable, table_digest
from bnlab.generation.recording import Recording
from bnlab.learning.missing.imputation import IMPUTING_REVISION
from bnlab.models.network import network_digest
from bnlab.simulation import SOURCES, learner_of, table_of

RUNNING_REVISION = 3  # of what surrounds a source and a learner: knowledge, hiding, held-out cases
CODE = "its code or data"  # the part of a key that is a user's function itself
# Options of `sem` that are left out of the seeds, so that a sweep of one has the same networks.
_PAIRED = ("heteroscedastic", "unfaithful", "autocorrelation", "selection")
_NUMPY = ".".join(np.__version__.split(".")[:2])


class Key(NamedTuple):
    """The `name` of a group's or learner's rows, and its `parts` in words, to say what changed."""

    name: str
    parts: dict[str, str]


def stream_of(seed: int, source: Plugin, n_cases: int) -> str:
    """What fixes a group's seeds. It never changes between releases."""
    paired = _paired(source)
    options = {name: value for name, value in source.canonical().items() if name not in paired}
    return digest(seed, source.name, options, n_cases)


def _paired(source: Plugin) -> dict[str, Any]:
    names = _PAIRED if source.builtin is SOURCES["sem"] else ()
    return {name: value for name, value in source.canonical().items() if name in names}


def seeds(stream: str, replicate: int) -> tuple[int, int]:
    """The seeds of a data set and of its learners. Any library takes 31 bits."""
    bits = int(digest(stream, replicate), 16)
    return bits % 2**31, (bits >> 64) % 2**31


def code_version() -> str:
    """What a worker must share with the process that plans the study."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Python {python}, numpy {_NUMPY} and bnlab's code {source_digest('.')}"


def group_key(seed: int, source: Plugin, n_cases: int, n_test: int, recording: Recording) -> Key:
    """The key of a group."""
    networks = [
        network_digest(v.network) for v in source.options.values() if isinstance(v, NamedNetwork)
    ]
    tables = [table_digest(**source.settings)] if table_of(source) is not None else []
    fitting = _fitting_parts(**source.settings) if source.builtin is SOURCES["fitted"] else {}
    contents = [*networks, *tables, *fitting.values(), *_paired(source).items()]
    stream = stream_of(seed, source, n_cases)
    name = digest(stream, recording.canonical(), contents, n_test, _versions(source))
    parts = {"the seed": str(seed), "n_test": str(n_test), "its network": digest(networks)}
    parts |= {"its table or truth": tables[0]} if tables else {}
    return Key(name, parts | fitting | _parts(source, recording.canonical()))


def _fitting_parts(*, name: NamedTable, learner: Any) -> dict[str, str]:
    """What the source `fitted` rests on, besides its options and its own revision."""
    kinds = name.rows.select_dtypes("category").dtypes
    orders = [[kind.ordered, *map(str, kind.categories)] for kind in kinds]
    return {
        "its table": digest(*name.content(), orders),
        "its learner": learner_key(learner_of(learner), None).name,
    }


def learner_key(method: Plugin, knowledge: str | float | None) -> Key:
    """The key of a learner."""
    code, parts = _versions(method), _parts(method, knowledge)
    if method.builtin or (method.around and method.options.get("incomplete")):
        code, parts = (one | {"imputing": str(IMPUTING_REVISION)} for one in (code, parts))
    return Key(digest(method.name, method.canonical(), knowledge, code), parts)


def _builtin_versions(name: str, builtin: Builtin) -> dict[str, str]:
    found = {f"bnlab's {name}": str(builtin.revision)}
    if builtin.library:
        found[builtin.library] = importlib.metadata.version(builtin.library)
    return found


def _versions(plugin: Plugin) -> dict[str, str]:
    own = _builtin_versions(plugin.name, plugin.builtin) if plugin.builtin else plugin.versions
    # NumPy may change its random streams.
    return own | {"bnlab's way of running": str(RUNNING_REVISION), "NumPy": _NUMPY}


def _parts(plugin: Plugin, reserved: Any) -> dict[str, str]:
    versions = _versions(plugin)
    options = digest(plugin.name, plugin.canonical(), reserved, versions.get("its options"))
    return versions | {"its options": options}
