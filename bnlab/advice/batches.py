"""Noticing a column that looks like a batch or a cluster, and so belongs in `context`."""

import re
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from bnlab.advice.preparing.asking import Asked
from bnlab.advice.preparing.uses import ASKED, CONTEXT, TARGETS, is_continuous_context

_BATCH = re.compile(
    r"(?:^|[^a-z])(?:batch|site|plate|run|lab|cent(?:er|re)|cohort|cluster|experiment|condition"
    r"|hospital|clinic|school|classroom|subject|participant|patient|litter|block|plot|session"
    r"|donor|operator|machine)(?:[^a-z]*(?:id|no|number|name|code))?[^a-z]*$"
)


def batch_notes(data: pd.DataFrame, asked: Asked, edges: pd.DataFrame) -> Iterator[str]:
    """One warning for them all. A column that the user has already placed is not among them."""
    prepared, neighbours = (
        asked.prepared,
        pd.concat([edges["parent"], edges["child"]]).value_counts(),
    )
    hubs = neighbours.index[neighbours >= max(4, 2 / 3 * (len(prepared.variables) - 1))]
    placed = {name for groups in asked.known.values() for group in groups for name in group}
    reasons = {
        name: _reason(name, data[name], name in hubs and name not in prepared.ordered)
        for name, use in prepared.uses.items()
        if use not in (ASKED, CONTEXT, TARGETS)
        and name not in {*placed, asked.outcome}
        and not is_continuous_context(data[name])
    }
    if found := [f"{name} ({reason})" for name, reason in reasons.items() if reason]:
        yield (
            f"Take care: the rows may come in batches or clusters. See {', '.join(found[:5])}. If "
            "that is no subject of your study, give it as context, which takes it out."
        )


def _reason(name: Hashable, column: pd.Series, is_hub: bool) -> str | None:
    labels = pd.factorize(column.dropna().astype(str))[0]
    n_labels, n_runs = labels.max(initial=0) + 1, np.count_nonzero(np.diff(labels)) + 1
    if not 2 <= n_labels <= len(labels) / 2:
        return None
    if _BATCH.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()):
        return "by its name"
    if n_labels > 2 and n_runs == n_labels:
        return "its rows come in blocks"
    return "it is joined to most variables" if n_labels > 2 and is_hub else None
