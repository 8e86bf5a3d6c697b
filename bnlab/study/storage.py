"""The result store: a manifest, and Parquet parts that are written once and never changed.

This is format 1, with a row's columns and the way in which it holds its two graphs.
"""

import contextlib
import functools
import hashlib
import json
import platform
import time
import warnings
import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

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
from bnlab.study.usage import Usage, Use

KEY = ["group", "replicate", "learner"]
GRAPHS = [
    "nodes",
    "truth",
    "estimate",
    "marks",
    "edge_scores",
    "arc_scores",
    "full_truth",
    "n_hidden",
    "given_arcs",
    "target_groups",
    "is_summary",
]
SCHEMA = pa.schema(
    {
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
        "nodes": pa.string(),
        "truth": pa.binary(),
        "estimate": pa.binary(),
        "marks": pa.binary(),  # of an estimate that has any
        "edge_scores": pa.binary(),  # likewise
        "arc_scores": pa.binary(),  # where those are of pairs, and the arcs have their own
        "is_class": pa.bool_(),  # whether the estimate has undirected or marked edges
        "full_truth": pa.binary(),  # with hidden variables only, which follow the nodes
        "n_hidden": pa.int64(),
        "given_arcs": pa.binary(),
        "target_groups": pa.binary(),  # with interventions only
        "interventional": pa.bool_(),  # likewise: whether the class metrics allow for them
        "is_summary": pa.bool_(),  # only of a lagged estimate, against a truth with no past nodes
        "counted_by": pa.string(),
        "cyclic": pa.bool_(),
        **dict.fromkeys(COUNTS, pa.int64()),
        **dict.fromkeys([*extra_counts(EXTRAS), *PREDICTION, *AREAS, *AUDIT], pa.float64()),
    }
)
FORMAT = 1
_WITHOUT_GRAPHS = [name for name in SCHEMA.names if name not in GRAPHS]


def counter_version(extras: Sequence[str]) -> str:
    """Names the way of counting, and what was asked. Other rows are counted again when read."""
    return " ".join([str(COUNTING_REVISION), *extras])


def pack_nodes(nodes: Sequence[Hashable]) -> str:
    """The names as a JSON list. Those that are neither text nor whole numbers become text."""
    return json.dumps([node if isinstance(node, str | int) else str(node) for node in nodes])


def unpack_nodes(stored: dict[str, Any]) -> list[Any]:
    """The names of a stored row's visible variables."""
    return json.loads(stored["nodes"])


def pack_graph(matrix: Matrix) -> bytes:
    """The parents of all arcs and then their children, as little-endian 16-bit positions.

    An undirected edge is two opposite arcs.
    """
    return np.concatenate(matrix.nonzero()).astype("<u2").tobytes()


def unpack_graph(packed: bytes, n_nodes: int) -> Matrix:
    """The matrix that `pack_graph` was given."""
    parents, children = np.frombuffer(packed, dtype="<u2").reshape(2, -1)
    matrix = np.zeros((n_nodes, n_nodes), dtype=bool)
    matrix[parents, children] = True
    return matrix


def pack_estimate(estimate: Estimate) -> dict[str, Any]:
    """Its columns. `marks` has each edge both ways round: all starts, all ends, and their marks."""
    marks = None
    if estimate.marks is not None:
        cells = estimate.marks.nonzero()
        marks = np.concatenate([*cells, estimate.marks[cells]]).astype("<u2").tobytes()
    return {
        "estimate": pack_graph(estimate.matrix),
        "marks": marks,
        "edge_scores": None if estimate.scores is None else _pack_scores(estimate.scores),
        "arc_scores": None if estimate.arc_scores is None else _pack_scores(estimate.arc_scores),
        "is_class": estimate.is_class,
    }


def unpack_estimate(stored: dict[str, Any]) -> Estimate:
    """The estimate of a stored row."""
    marks, n_nodes = None, len(unpack_nodes(stored))
    if stored.get("marks"):
        starts, ends, values = np.frombuffer(stored["marks"], dtype="<u2").reshape(3, -1)
        marks = np.zeros((n_nodes, n_nodes), dtype=np.int8)
        marks[starts, ends] = values
    packed = stored.get("edge_scores"), stored.get("arc_scores")
    scores = [_unpack_scores(one, n_nodes) if one else None for one in packed]
    return Estimate(unpack_graph(stored["estimate"], n_nodes), marks, *scores)


def _pack_scores(scores: Floats) -> bytes:
    """The cells above the diagonal and, if they differ, their mirror images, as deflated doubles.

    Fewer bits would make ties, and so other areas when the row is counted again. A part's own
    compression is undone as it is read, and sparse weights would then fill the memory.
    """
    above = np.triu_indices(len(scores), 1)
    halves = [scores[above], scores.T[above]]
    if np.array_equal(halves[0], halves[1], equal_nan=True):
        halves.pop()
    return zlib.compress(np.concatenate(halves).astype("<f8").tobytes())


def _unpack_scores(packed: bytes, n_nodes: int) -> Floats:
    cells = np.frombuffer(zlib.decompress(packed), dtype="<f8")
    above, scores = np.triu_indices(n_nodes, 1), np.full((n_nodes, n_nodes), np.nan)
    n_pairs = len(above[0])
    scores[above], scores.T[above] = cells[:n_pairs], cells[-n_pairs:]
    return scores


def pack_truth(truth: Truth) -> dict[str, Any]:
    """Its columns. `target_groups` has a little-endian 16-bit number for each visible variable."""
    packed: dict[str, Any] = {"truth": pack_graph(truth.matrix)}
    if truth.n_hidden:
        packed |= {"full_truth": pack_graph(truth.full), "n_hidden": truth.n_hidden}
    if truth.target_groups is not None:
        packed["target_groups"] = truth.target_groups.astype("<u2").tobytes()
    if truth.is_summary:
        packed["is_summary"] = True
    return packed


def unpack_truth(stored: dict[str, Any]) -> Truth:
    """The truth of a stored row, with any hidden variables and interventions."""
    n_hidden = stored.get("n_hidden") or 0
    packed = stored["full_truth" if n_hidden else "truth"]
    nodes, is_summary = tuple(unpack_nodes(stored)), bool(stored.get("is_summary"))
    return _truth(packed, nodes, n_hidden, stored.get("target_groups"), is_summary)


@functools.lru_cache(maxsize=1)  # a data set's rows follow each other, and share its classes
def _truth(
    packed: bytes,
    nodes: tuple[Hashable, ...],
    n_hidden: int,
    groups: bytes | None,
    is_summary: bool,
) -> Truth:
    numbers = None if groups is None else np.frombuffer(groups, dtype="<u2").astype(np.int64)
    full = unpack_graph(packed, len(nodes) + n_hidden)
    return Truth(full, len(nodes), numbers, nodes, is_summary=is_summary)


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
        table = pa.Table.from_pylist(named, SCHEMA.with_metadata({"usages": usages}))
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        content = sink.getvalue().to_pybytes()
        write_atomically(self._parts / f"{time.time_ns()}-{_checksum(content)}.parquet", content)

    def read(self, *, set_aside: bool = False) -> pd.DataFrame:
        """All the rows, oldest first, without their graphs but with their `part` and `offset`.

        A damaged part is skipped with a warning, and moved to `damaged` if `set_aside`.
        """
        tables = [_located(SCHEMA.empty_table().select(_WITHOUT_GRAPHS), "")]
        for path in sorted(self._parts.glob("[0-9]*.parquet")):
            content = path.read_bytes()
            if _checksum(content) in path.name:
                part = pq.ParquetFile(pa.BufferReader(content))
                tables.append(_located(part.read(_WITHOUT_GRAPHS), path.name))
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

    def read_graphs(self, rows: pd.DataFrame) -> Iterator[tuple[int, dict[str, Any]]]:
        """The label and the packed graphs of each of some rows, part by part."""
        for part, these in rows.groupby("part", observed=True):
            with pq.ParquetFile(self._parts / part) as file:
                graphs = file.read(GRAPHS).take(these["offset"].tolist()).to_pylist()
            yield from zip(these.index, graphs, strict=True)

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
    return hashlib.sha256(content).hexdigest()[:16]


def _located(table: pa.Table, part: str) -> pa.Table:
    table = table.append_column("part", pa.repeat(part, len(table)))
    return table.append_column("offset", pa.array(np.arange(len(table))))
