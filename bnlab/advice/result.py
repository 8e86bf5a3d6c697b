"""`Advice`: what `advise` returns, and how it is saved and shown."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from bnlab.advice import bif, effects
from bnlab.advice.columns import CONTINUOUS, STATES
from bnlab.advice.prepare import require_variable
from bnlab.core.escaping import to_csv
from bnlab.core.files import PathLike, require_ours, write_atomically
from bnlab.core.frames import DataWarning
from bnlab.graph import Graph

_TABLES = {  # each with the start of its file
    "edges": b"parent,child,probability,direction_probability,",
    "learners": b"learner,method,score,n_edges,",
    "forecast": b"learner,times,n_cases,",
}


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
    _drawn: effects.DrawnGraphs | None = field(default=None)  # which an older pickle lacks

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
        if self._drawn is None:
            raise ValueError("this advice was stored without its drawn graphs: run advise again")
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
        out = Path(out).expanduser()
        check_own_files(out)
        out.mkdir(parents=True, exist_ok=True)
        write_atomically(out / "network.bif", self._bif.encode())
        for name in _TABLES:
            write_atomically(out / f"{name}.csv", to_csv(getattr(self, name)))

    def _repr_html_(self) -> str | None:
        from bnlab.drawing.display import edges_image, framed
        from bnlab.drawing.html_tables import first_rows, paragraph

        if self._drawn is None:
            return None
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


def check_own_files(out: Path) -> None:
    """Refuse a folder in which saving would take the place of something else."""
    network = out / "network.bif"
    require_ours(network, bif.SIGNATURE.encode())
    if not network.exists():
        for name, header in _TABLES.items():
            require_ours(out / f"{name}.csv", header)
