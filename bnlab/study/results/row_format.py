"""A stored row: its columns, and how it holds its two graphs. This is format 1."""

import functools
import json
import zlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from bnlab.comparison.areas import AREAS
from bnlab.comparison.estimate import Estimate
from bnlab.comparison.measure import COUNTING_REVISION, COUNTS, EXTRAS, extra_counts
from bnlab.comparison.prediction import PREDICTION
from bnlab.comparison.sortability import AUDIT
from bnlab.comparison.truth import Truth
from bnlab.core.arrays import Floats, Matrix

_RELEASE_1 = "e3fb6a38d3b2f165"  # what its rows call the first way of counting
KEY = ["group", "replicate", "learner"]
GRAPHS = [
    "nodes",
    "truth",
    "estimate",
    "marks",
    "edge_scores",
    "full_truth",
    "n_hidden",
    "given_arcs",
    "target_groups",
]
SCHEMA = pa.schema(
    {
        "group": pa.string(),
        "replicate": pa.int64(),
        "learner": pa.string(),
        "n_variables": pa.int64(),
        "status": pa.string(),
        "message": pa.string(),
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
        "is_class": pa.bool_(),  # whether the estimate has undirected or marked edges
        "full_truth": pa.binary(),  # with hidden variables only, which follow the nodes
        "n_hidden": pa.int64(),
        "given_arcs": pa.binary(),
        "target_groups": pa.binary(),  # with experiments only
        "interventional": pa.bool_(),  # likewise: whether the class metrics allow for them
        "counted_by": pa.string(),
        "cyclic": pa.bool_(),
        **dict.fromkeys(COUNTS, pa.int64()),
        **dict.fromkeys([*extra_counts(EXTRAS), *PREDICTION, *AREAS, *AUDIT], pa.float64()),
    }
)


def counter_version(extras: Sequence[str]) -> str:
    """Names the way of counting, and what was asked. Other rows are counted again when read."""
    revision = _RELEASE_1 if COUNTING_REVISION == 1 else str(COUNTING_REVISION)
    return " ".join([revision, *extras])


def pack_nodes(nodes: Sequence[Hashable]) -> str:
    """The names as a JSON list. Those that are neither text nor whole numbers become text."""
    return json.dumps([node if isinstance(node, str | int) else str(node) for node in nodes])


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
        "is_class": estimate.is_class,
    }


def unpack_estimate(stored: dict[str, Any], n_nodes: int) -> Estimate:
    """The estimate of a stored row."""
    marks = None
    if stored.get("marks"):
        starts, ends, values = np.frombuffer(stored["marks"], dtype="<u2").reshape(3, -1)
        marks = np.zeros((n_nodes, n_nodes), dtype=np.int8)
        marks[starts, ends] = values
    scores = _unpack_scores(stored["edge_scores"], n_nodes) if stored.get("edge_scores") else None
    return Estimate(unpack_graph(stored["estimate"], n_nodes), marks, scores)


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
    return packed


def unpack_truth(stored: dict[str, Any], n_nodes: int) -> Truth:
    """The truth of a stored row, with any hidden variables and experiments."""
    n_hidden = stored.get("n_hidden") or 0
    packed = stored["full_truth" if n_hidden else "truth"]
    return _truth(packed, n_nodes, n_hidden, stored.get("target_groups"))


@functools.lru_cache(maxsize=1)  # a data set's rows follow each other, and share its classes
def _truth(packed: bytes, n_visible: int, n_hidden: int, groups: bytes | None) -> Truth:
    numbers = None if groups is None else np.frombuffer(groups, dtype="<u2").astype(np.int64)
    return Truth(unpack_graph(packed, n_visible + n_hidden), n_visible, numbers)
