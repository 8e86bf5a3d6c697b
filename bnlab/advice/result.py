"""The result of `advise`, and the files that it saves."""

import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bnlab.advice import effects
from bnlab.advice.columns import CONTINUOUS, STATES
from bnlab.advice.prepare import require_variable
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.frames import Column, DataWarning
from bnlab.core.names import to_csv
from bnlab.graph import Graph, from_matrix
from bnlab.models.conditionals import fit_table
from bnlab.models.network import Network
from bnlab.models.variables import with_states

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
    coded = [Column(one.cat.codes.to_numpy(), len(one.cat.categories)) for one in columns.values()]
    tables = []
    for child, is_parent in enumerate(kept.T):
        # `additive` has no prior for tables, and takes that of `bayes`.
        prior = {"k2": 1.0, "bdeu": 1 / (widths[child] * widths[is_parent].prod())}.get(score, 0.5)
        tables.append(fit_table(coded[child], [coded[i] for i in np.flatnonzero(is_parent)], prior))
    variables = [with_states(*one.cat.categories) for one in columns.values()]
    model = Network(from_matrix(names, kept), variables, tables).to_pgmpy()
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


SAVED = ("edges.csv", "learners.csv", "forecast.csv", "network.bif")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Advice:
    """What `advise` found. Its docstring names the parts."""

    findings: Sequence[str]
    methods: str
    table: pd.DataFrame
    data: pd.DataFrame
    columns: pd.DataFrame
    notes: list[str]
    graph: Graph
    edges: pd.DataFrame
    probabilities: pd.DataFrame
    learners: pd.DataFrame
    graphs: dict[str, Graph]
    forecast: pd.DataFrame
    _bif: str
    _drawn: effects.DrawnGraphs

    def effect(self, cause: Hashable, outcome: Hashable) -> pd.DataFrame:
        """How much `outcome` would change if `cause` were set, over all the drawn graphs.

        Parameters
        ----------
        cause, outcome : column
            Two variables of the network.

        Returns
        -------
        DataFrame
            `effect` is the change per unit of a measured cause, or else from the state
            `cause_from` to `cause_to`. Where the outcome has states, it is the change in the
            probability of `outcome_state`. `effect_low` and `effect_high` hold 95% of the doubt
            about both the size and the graph. `probability` is the share of graphs with a directed
            path. A weak effect can have an interval that excludes 0, and yet be in few graphs.

        Examples
        --------
        >>> import bnlab, numpy as np, pandas as pd
        >>> dose, error = np.random.default_rng(0).normal(size=(2, 500))
        >>> table = pd.DataFrame({"dose": dose, "growth": 2 * dose + error})
        >>> advice = bnlab.advise(table, tiers=[["dose"], ["growth"]], seed=0, workers=1)
        >>> advice.effect("dose", "growth")[["effect", "probability"]].round(1)
           effect  probability
        0     2.0          1.0
        """
        uses, nodes = dict(self.columns[["column", "use"]].to_numpy()), list(self.graph.nodes)
        require_variable("cause", cause, uses, nodes)
        require_variable("outcome", outcome, uses, nodes)
        if cause == outcome:
            raise ValueError(f"cause and outcome are both {cause!r}: name two variables")
        if self._drawn.is_doubted:
            doubt = "the model failed a check, so this interval may be too narrow: see `findings`"
            warnings.warn(doubt, DataWarning, stacklevel=2)
        return effects.effect(self._drawn, nodes.index(cause), nodes.index(outcome))

    def save(self, out: PathLike) -> None:
        """Write `edges.csv`, `learners.csv`, `forecast.csv` and `network.bif` in a folder."""
        contents = [*map(to_csv, (self.edges, self.learners, self.forecast)), self._bif.encode()]
        OutputFolder(Path(out).expanduser()).write(dict(zip(SAVED, contents, strict=True)))

    def _repr_html_(self) -> str | None:
        from bnlab.drawing.display import edges_image, framed
        from bnlab.drawing.words import first_rows, paragraph

        markup = "".join(map(paragraph, self.findings))
        markup += edges_image(self.graph.nodes, self.edges)
        markup += "".join(
            paragraph(note) for note in self.notes if not note.startswith("Take care")
        )
        if len(changed := self.columns[~self.columns["use"].isin([STATES, CONTINUOUS])]):
            markup += first_rows(changed, "Columns that were changed", ["column", "use"])
        return framed(markup)

    def __repr__(self) -> str:
        n_rows, n_variables = self.data.shape
        return f"<Advice on {n_rows:,} rows of {n_variables} variables: {len(self.edges)} edges>"
