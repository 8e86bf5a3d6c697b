"""One replicate of a group, made ready for all its learners."""

import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.comparison.prediction import read_columns
from bnlab.comparison.truth import Truth
from bnlab.core.frames import Column
from bnlab.core.targets import group_targets, targets_of
from bnlab.generation.sources import draw, table_of
from bnlab.graph import to_matrix
from bnlab.learning.scores.cases import Cases
from bnlab.study.planning.plan import Group
from bnlab.study.results.one_table import table_checksum
from bnlab.study.results.row_format import pack_nodes, pack_truth
from bnlab.study.running.auditing import audit_data


class DataSet(NamedTuple):
    """A data set, summarised once for all its learners."""

    cases: Cases
    truth: Truth
    held_out: tuple[list[Column], int] | None  # the cases to fit to, then to test on; and the cut
    learner_seed: int
    warned: list[str]  # about its targets
    row: dict[str, Any]  # what all its rows share


def make_data_set(group: Group, replicate: int) -> DataSet:
    """Draw it. Its audit and its held-out scores rest on cases with no gaps and nothing set."""
    data_seed, learner_seed = group.seeds(replicate)
    frame, graph, plain = draw(
        group.source, group.n_cases, data_seed, group.recording, group.n_test
    )
    with warnings.catch_warnings(record=True, action="always") as warned:
        cases = Cases(frame)
    visible = set(cases.names)
    hidden = [node for node in graph.nodes if node not in visible]
    groups = group_targets(cases.targets.interventions) if cases.targets else None
    truth = Truth(to_matrix(graph, [*cases.names, *hidden]), len(visible), groups)
    n_fitted = group.n_cases
    if not group.source.builtin or table_of(group.source) is not None:
        plain, n_fitted = _whole_and_observed(plain, n_fitted)
    if group.n_test and not 0 < n_fitted < len(plain):
        raise ValueError(
            f"n_test needs rows with no gap and nothing set, and there are {n_fitted:,} to fit to "
            f"and {len(plain) - n_fitted:,} to test on"
        )
    held_out = (read_columns(plain, cases.has_measurements), n_fitted) if group.n_test else None
    row = {
        "n_variables": len(visible),
        "has_measurements": cases.has_measurements,
        "nodes": pack_nodes(cases.names),
        **pack_truth(truth),
        **audit_data(plain.iloc[:n_fitted] if cases.has_measurements else None, truth.matrix),
    }
    if not group.source.builtin:
        is_set = (
            cases.targets.interventions[cases.targets.of_case] if cases.targets else np.empty(0)
        )
        row["data_checksum"] = cases.checksum(zlib.crc32(row["truth"] + is_set.tobytes()))
        row["table_checksum"] = table_checksum(frame)
    return DataSet(cases, truth, held_out, learner_seed, [str(w.message) for w in warned], row)


def _whole_and_observed(frame: pd.DataFrame, n_cases: int) -> tuple[pd.DataFrame, int]:
    """The rows without a source's own gaps and experiments, and how many are in the first cases."""
    is_kept = frame.notna().all(axis=1).to_numpy()
    with warnings.catch_warnings(action="ignore"):  # `Cases` has given them
        targets = targets_of(frame)
    if targets:
        is_kept = is_kept & targets.is_observed()
    return frame[is_kept], int(is_kept[:n_cases].sum())
