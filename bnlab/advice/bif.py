"""Writing a network as BIF, a format with no way to quote a name."""

import re
from collections.abc import Callable, Hashable, Iterable

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats, Matrix
from bnlab.generation.network import fit_network
from bnlab.graph import from_matrix

SIGNATURE = "bnlab_advice"
_MOST_CELLS = 1_000_000  # in one variable's table
_SYNTAX = r'[,;{}()|"\x00-\x1f\x7f-\x9f\u2028\u2029]|/(?=[/*])'
# pgmpy would also end a variable's name at a space, and take `table1` for the start of a table.
_IN_NAMES = rf"{_SYNTAX}|\s|(?:(?<=table)|(?<=default))(?=[-+.\deE])"


def to_bif(data: pd.DataFrame, dag: Matrix, chances: Floats, score: str) -> tuple[str, list[str]]:
    """The network with its posterior mean tables, and notes on what had to be changed.

    A table that would be too large loses the parents with the least `chances[parent, child]`.
    """
    from pgmpy.readwrite import BIFWriter

    kept, widths = dag.copy(), np.array([len(kind.categories) for kind in data.dtypes], dtype=float)
    for child, is_parent in enumerate(kept.T):
        while widths[child] * widths[is_parent].prod() > _MOST_CELLS:
            is_parent[np.where(is_parent, chances[:, child], np.inf).argmin()] = False
    names = _respelt(data.columns, _IN_NAMES, str.lower)
    changes = [f"{old} as {new}" for old, new in zip(data, names, strict=True) if str(old) != new]
    columns = {}
    for name, (_, column) in zip(names, data.items(), strict=True):
        states = _respelt(column.cat.categories, _SYNTAX, str)
        pairs = zip(column.cat.categories, states, strict=True)
        changes += [f"{old} as {new}" for old, new in pairs if str(old) != new]
        columns[name] = column.cat.rename_categories(states)
    prior = "bayes" if score == "additive" else score  # which has none for tables
    model = fit_network(pd.DataFrame(columns), from_matrix(names, kept), prior).to_pgmpy()
    model.name = SIGNATURE
    notes, respelt = [], list(dict.fromkeys(changes))
    if lost := dag.sum() - kept.sum():
        notes.append(
            f"network.bif lacks {lost} of the edges, which would make its tables too large."
        )
    if respelt:
        more = " and more" if len(respelt) > 8 else ""
        notes.append(
            f"network.bif cannot hold every character, so it has {'; '.join(respelt[:8])}{more}."
        )
    return str(BIFWriter(model)), notes


def _respelt(labels: Iterable[Hashable], unsafe: str, key: Callable[[str], str]) -> list[str]:
    """Each with an underscore for what is unsafe. Those that need no change keep their text."""
    texts = list(map(str, labels))
    safe = [re.sub(unsafe, "_", text).strip() or "_" for text in texts]
    taken = set()
    for i in sorted(range(len(safe)), key=lambda i: safe[i] != texts[i]):
        while key(safe[i]) in taken:
            safe[i] += "_"
        taken.add(key(safe[i]))
    return safe
