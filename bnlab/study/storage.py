"""The result store: a manifest, and Parquet parts that are written once and never changed.

This is format 1, with a row's columns and the way in which it holds its two graphs.
"""

import contextlib
import functools
import json
import platform
import time
import warnings
import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bnlab.comparison.measure import (
    COUNTING_REVISION,
    COUNTS,
    EXTRAS,
    Estimate,
    Truth,
    extra_counts,
)
from bnlab.comparison.metrics import AREAS, AUDIT
from bnlab.comparison.prediction import PREDICTION
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.files import write_atomically
from bnlab.core.plugins import digest
from bnlab.study.plan import Plan, chosen_columns
from bnlab.study.usage import Usage, Use, sha

KEY = ["group", "replicate", "learner"]
FORMAT = 1
_OUTCOME = {
    "group": pa.string(),
    "replicate": pa.int64(),
    "learner": pa.string(),
    "n_variables": pa.int64(),
    "status": pa.string(),
    "message": pa.string(),
    "warnings": pa.string(),  # the kinds of those in the message of a successful run
    "usage": pa.string(),  # for users' code only: names a `Usage` in the part's metadata
    "seconds": pa.float64(),
    "data_checksum": pa.int64(),  # for a user's source only
    "table_checksum": pa.int64(),  # likewise, whatever the order of its rows and columns
    "has_measurements": pa.bool_(),  # which decides the score, where none was given
    "incomplete": pa.string(),  # how bnlab treated any missing values
    "is_class": pa.bool_(),  # whether the estimate has undirected or marked edges
    "interventional": pa.bool_(),  # whether the class metrics allow for any interventions
    "counted_by": pa.string(),
    "cyclic": pa.bool_(),
    **dict.fromkeys(COUNTS, pa.int64()),
    **dict.fromkeys([*extra_counts(EXTRAS), *PREDICTION, *AREAS, *AUDIT], pa.float64()),
}
# A graph is the parents of all its arcs and then their children, as little-endian 16-bit positions
# in `nodes`. An undirected edge is two opposite arcs.
_GRAPHS = {
    "nodes": pa.string(),  # a JSON list
    "truth": pa.binary(),
    "full_truth": pa.binary(),  # with hidden variables only, which follow the nodes
    "n_hidden": pa.int64(),
    "target_groups": pa.binary(),  # with interventions only: a 16-bit number for each node
    "is_summary": pa.bool_(),  # only of a lagged estimate, against a truth with no past nodes
    "estimate": pa.binary(),
    "marks": pa.binary(),  # each marked edge both ways round: all starts, all ends, and their marks
    "edge_scores": pa.binary(),  # of an estimate that has any
    "arc_scores": pa.binary(),  # where those are of pairs, and the arcs have their own
    "given_arcs": pa.binary(),
}


class StoredRun(NamedTuple):
    """The visible variables of a successful run, its graphs, and any arcs that it was given."""

    nodes: list[Any]
    truth: Truth
    estimate: Estimate
    given: Matrix | None


def counter_version(extras: Sequence[str]) -> str:
    """Names the way of counting, and what was asked. Other rows are counted again when read."""
    return " ".join([str(COUNTING_REVISION), *extras])


def pack_truth(truth: Truth, nodes: Sequence[Hashable]) -> dict[str, Any]:
    """Its columns. Names that are neither text nor whole numbers become text."""
    return {
        "nodes": json.dumps([node if isinstance(node, str | int) else str(node) for node in nodes]),
        "truth": _pack(*truth.matrix.nonzero()),
        "full_truth": _pack(*truth.full.nonzero()) if truth.n_hidden else None,
        "n_hidden": truth.n_hidden or None,
        "target_groups": None if truth.target_groups is None else _pack(truth.target_groups),
        "is_summary": truth.is_summary or None,
    }


def pack_estimate(estimate: Estimate, given: Matrix | None) -> dict[str, Any]:
    """Its columns."""
    marks = estimate.marks
    return {
        "estimate": _pack(*estimate.matrix.nonzero()),
        "marks": None if marks is None else _pack(*marks.nonzero(), marks[marks != 0]),
        "edge_scores": _pack_scores(estimate.scores),
        "arc_scores": _pack_scores(estimate.arc_scores),
        "given_arcs": None if given is None else _pack(*given.nonzero()),
        "is_class": estimate.is_class,
    }


def _unpack_run(stored: dict[str, Any]) -> StoredRun:
    nodes, given = json.loads(stored["nodes"]), stored.get("given_arcs")
    marks, n = None, len(nodes)
    if stored.get("marks"):
        starts, ends, values = _unpack(stored["marks"], 3)
        marks = np.zeros((n, n), dtype=np.int8)
        marks[starts, ends] = values
    scores = [_unpack_scores(stored.get(name), n) for name in ("edge_scores", "arc_scores")]
    estimate = Estimate(_unpack_graph(stored["estimate"], n), marks, *scores)
    n_hidden = stored.get("n_hidden") or 0
    full, groups = stored["full_truth" if n_hidden else "truth"], stored.get("target_groups")
    truth = _unpack_truth(full, tuple(nodes), n_hidden, groups, bool(stored.get("is_summary")))
    return StoredRun(nodes, truth, estimate, None if given is None else _unpack_graph(given, n))


@functools.lru_cache(maxsize=1)  # a data set's rows follow each other, and share its classes
def _unpack_truth(
    full: bytes, nodes: tuple[Any, ...], n_hidden: int, groups: bytes | None, is_summary: bool
) -> Truth:
    numbers = None if groups is None else _unpack(groups, 1)[0].astype(np.int64)
    matrix = _unpack_graph(full, len(nodes) + n_hidden)
    return Truth(matrix, len(nodes), numbers, nodes, is_summary=is_summary)


def _pack(*arrays: np.ndarray) -> bytes:
    return np.concatenate(arrays).astype("<u2").tobytes()


def _unpack(packed: bytes, n_arrays: int) -> np.ndarray:
    return np.frombuffer(packed, dtype="<u2").reshape(n_arrays, -1)


def _unpack_graph(packed: bytes, n_nodes: int) -> Matrix:
    matrix = np.zeros((n_nodes, n_nodes), dtype=bool)
    matrix[tuple(_unpack(packed, 2))] = True
    return matrix


def _pack_scores(scores: Floats | None) -> bytes | None:
    """The cells above the diagonal and, if they differ, their mirror images, as deflated doubles.

    Fewer bits would make ties, and so other areas when the row is counted again. A part's own
    compression is undone as it is read, and sparse weights would then fill the memory.
    """
    if scores is None:
        return None
    above = np.triu_indices(len(scores), 1)
    halves = [scores[above], scores.T[above]]
    if np.array_equal(halves[0], halves[1], equal_nan=True):
        halves.pop()
    return zlib.compress(np.concatenate(halves).astype("<f8").tobytes())


def _unpack_scores(packed: bytes | None, n_nodes: int) -> Floats | None:
    if not packed:
        return None
    cells = np.frombuffer(zlib.decompress(packed), dtype="<f8")
    above, scores = np.triu_indices(n_nodes, 1), np.full((n_nodes, n_nodes), np.nan)
    n_pairs = len(above[0])
    scores[above], scores.T[above] = cells[:n_pairs], cells[-n_pairs:]
    return scores


class Store:
    """The folder `results` inside a study's output folder."""

    def __init__(self, out: Path) -> None:
        self.folder = out.absolute() / "results"
        self.manifest_path = self.folder / "manifest.json"
        self._parts = self.folder / "parts"
        self.tuning = self.folder / "tuning"  # the `out` of the runs by which options are chosen

    def read_manifest(self) -> dict[str, Any]:
        """What the study last run here asked for."""
        if not self.manifest_path.is_file():
            raise ValueError(f"there are no bnlab results in {str(self.folder.parent)!r}")
        try:
            manifest = json.loads(self.manifest_path.read_bytes())
            newer = manifest["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise ValueError(
                f"{self.manifest_path} is damaged: move it away and run the study again, "
                "which will use the stored rows"
            ) from None
        if newer:
            raise ValueError(
                f"{self.folder} has store format {manifest['format']}, but this bnlab reads up to "
                f"format {FORMAT}: upgrade bnlab"
            )
        return manifest

    @contextlib.contextmanager
    def writing(self) -> Iterator[dict[str, Any] | None]:
        """Hold the store for a run, and give the manifest of the run before, if any.

        The lock ends with the process, however that ends.
        """
        earlier = self.read_manifest() if self.manifest_path.exists() else None
        self._parts.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.folder / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(f"another run is using {str(self.folder.parent)!r}") from None
        with held:
            yield earlier

    def append(self, rows: Sequence[dict[str, Any]]) -> None:
        """Write a part. Its name is the time, then a hash by which damage is noticed."""
        names = {usage: digest(sorted(usage)) for usage in {row["usage"] for row in rows} if usage}
        usages = json.dumps({name: sorted(usage) for usage, name in names.items()})
        named = [row | {"usage": names.get(row["usage"])} for row in rows]
        table = pa.Table.from_pylist(named, pa.schema(_OUTCOME | _GRAPHS, {"usages": usages}))
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        content = sink.getvalue().to_pybytes()
        write_atomically(self._parts / f"{time.time_ns()}-{_checksum(content)}.parquet", content)

    def read(self, *, set_aside: bool = False) -> pd.DataFrame:
        """All the rows, oldest first, without their graphs but with their `part` and `offset`.

        A damaged part is skipped with a warning, and moved to `damaged` if `set_aside`.
        """
        tables = [_located(pa.schema(_OUTCOME).empty_table(), "")]
        for path in sorted(self._parts.glob("[0-9]*.parquet")):
            content = path.read_bytes()
            if _checksum(content) in path.name:
                part = pq.ParquetFile(pa.BufferReader(content))
                tables.append(_located(part.read(list(_OUTCOME)), path.name))
                continue
            advice = "run the study again to compute its rows"
            if set_aside:
                (self.folder / "damaged").mkdir(exist_ok=True)
                path.replace(self.folder / "damaged" / path.name)
                advice = "it is now in results/damaged, and its rows will be computed again"
            warnings.warn(f"{path} is damaged: {advice}", stacklevel=2)
        table = pa.concat_tables(tables, promote_options="default")
        return table.to_pandas(categories=["group", "learner", "counted_by", "usage", "part"])

    def read_usages(self, rows: pd.DataFrame) -> dict[str, Usage]:
        """What some rows used, by the names in their column `usage`."""
        usages: dict[str, Usage] = {}
        firsts = rows.dropna(subset="usage").drop_duplicates("usage")
        for part, these in firsts.groupby("part", observed=True):
            stored = json.loads(pq.read_schema(self._parts / part).metadata[b"usages"])
            usages |= {one: frozenset(Use(*use) for use in stored[one]) for one in these["usage"]}
        return usages

    def read_graphs(self, rows: pd.DataFrame) -> Iterator[tuple[int, StoredRun]]:
        """The label and the graphs of each of some successful rows, part by part."""
        for part, these in rows.groupby("part", observed=True):
            with pq.ParquetFile(self._parts / part) as file:
                graphs = file.read(list(_GRAPHS)).take(these["offset"].tolist()).to_pylist()
            yield from zip(these.index, map(_unpack_run, graphs), strict=True)

    def write_manifest(self, plan: Plan, stale: Mapping[str, list[str]]) -> None:
        """Say what is asked for now, and for each part, which usages' rows are not to be served."""
        versions = dict(plan.needs.libraries)
        for program, printed in plan.needs.programs:
            if printed:  # one program may run several learners, each with its own libraries
                versions[program] = f"{versions.get(program, '')} ({printed})".lstrip()
        manifest = {
            "format": FORMAT,
            "name": plan.name,
            "seed": plan.seed,
            "replicates": plan.replicates,
            "extra_metrics": plan.extra_metrics,
            "n_test": plan.groups[0].n_test,
            "groups": [
                {
                    "key": group.key.name,
                    "key_parts": group.key.parts,
                    "stream": group.stream,
                    "kind": group.source.name if group.source.builtin else None,
                    "columns": group.columns,
                }
                for group in plan.groups
            ],
            "learners": [
                {
                    "key": one.key.name,
                    "key_parts": one.key.parts,
                    "columns": one.columns,
                    "skips": one.skips,
                    "on_measurements": chosen_columns(one.method, has_continuous=True),
                }
                for one in plan.learners
            ],
            "stale": stale,
            "study": plan.text,
            "versions": {"python": platform.python_version(), **versions},
        }
        content = json.dumps(manifest, indent=1).encode()
        # Rows mean nothing without the manifest that asked for them, so each one is kept.
        (self.folder / "manifests").mkdir(exist_ok=True)
        write_atomically(self.folder / "manifests" / f"{digest(manifest)[:16]}.json", content)
        write_atomically(self.manifest_path, content)


def best_rows(rows: pd.DataFrame, stale: Mapping[str, list[str]]) -> pd.DataFrame:
    """For each run, of the rows that are not stale, the latest success or else the latest."""
    if stale:
        pairs = [(part, usage) for part, usages in stale.items() for usage in usages]
        rows = rows[~pd.MultiIndex.from_frame(rows[["part", "usage"]]).isin(pairs)]
    latest_success_last = np.argsort((rows["status"] == "ok").to_numpy(), kind="stable")
    return rows.take(latest_success_last).drop_duplicates(KEY, keep="last")


def _checksum(content: bytes) -> str:
    return sha(content)[:16]


def _located(table: pa.Table, part: str) -> pa.Table:
    table = table.append_column("part", pa.repeat(part, len(table)))
    return table.append_column("offset", pa.array(np.arange(len(table))))
