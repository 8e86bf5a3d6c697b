"""The result of `advise`, and the files that it saves."""

import contextlib
import functools
import re
import warnings
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.advice import effects, outlook
from bnlab.advice.columns import CONTINUOUS, STATES
from bnlab.advice.network import Network
from bnlab.advice.question import require_variable
from bnlab.advice.writing import findings, methods
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.frames import DataWarning
from bnlab.core.names import to_csv
from bnlab.core.progress import tracked
from bnlab.core.series import split_name
from bnlab.graph import Graph, from_matrix
from bnlab.models.fitting import fit

SIGNATURE = "bnlab_advice"
_MOST_CELLS = 1_000_000  # in one variable's table
_SYNTAX = r'[,;{}()|"\x00-\x1f\x7f-\x9f\u2028\u2029]|/(?=[/*])'
# pgmpy would also end a variable's name at a space, and take `table1` for the start of a table.
_IN_NAMES = rf"{_SYNTAX}|\s|(?:(?<=table)|(?<=default))(?=[-+.\deE])"


class Bif(NamedTuple):
    """Discrete data and a DAG, both as the format can hold them."""

    data: pd.DataFrame
    dag: Graph

    def text(self) -> str:
        """With the tables of `fit`."""
        from pgmpy.readwrite import BIFWriter

        model = fit(self.data, self.dag).to_pgmpy()
        model.name = SIGNATURE
        return str(BIFWriter(model))


def for_bif(data: pd.DataFrame, dag: Matrix, chances: Floats) -> tuple[Bif, list[str]]:
    """The network for its file, and notes on what had to be changed.

    A table that would be too large loses the parents with the least `chances[parent, child]`.
    """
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
    return Bif(pd.DataFrame(columns), from_matrix(names, kept)), notes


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


_TABLES = ("edges", "effects", "checked", "columns", "learners", "forecast")
SAVED = (*(f"{name}.csv" for name in _TABLES), "network.bif")


def _with_plain_cells(table: pd.DataFrame) -> pd.DataFrame:
    lists = table.filter(["states", "given", "adjusted_for"])
    return table.assign(**lists.map(lambda some: "; ".join(map(str, some))))


class Advice:
    """What `advise` found. Its docstring describes the parts."""

    def __init__(self, found: Network, data: pd.DataFrame, workers: int | None) -> None:
        q, edges = found.question, found.edges
        self._network, self._q, self._workers = found, q, workers
        self.findings, self.methods = findings(found), " ".join(methods(found))
        self.table, self.data = q.table, q.as_states(q.versions[0].frame)
        self.edges, self.checked = edges, q.checked
        pairs = (edges.loc[edges["directed"] == way, ["parent", "child"]] for way in (True, False))
        self.graph = Graph(q.variables, *(some.to_numpy(object).tolist() for some in pairs))
        self.probabilities = pd.DataFrame(found.graphs.edges, self.data.columns, self.data.columns)
        self._bif, changes = for_bif(self.data, found.dag, found.graphs.edges)
        self.notes = [*(f"Take care: {one}" for one in found.failures), *found.notes, *changes]
        states = {name: list(column.cat.categories) for name, column in self.data.items()}
        self.columns = pd.DataFrame(q.uses.items(), columns=["column", "use"]).assign(
            states=[states.get(name, []) for name in q.uses],
            n_missing=[(data if name in data else q.given)[name].isna().sum() for name in q.uses],
        )

    @functools.cached_property
    def graphs(self) -> dict[str, Graph]:
        """Each learner's graph, by name."""
        return outlook.graphs(self._q)

    @functools.cached_property
    def learners(self) -> pd.DataFrame:
        """How well each learner does on 12 data sets from the source `fitted`, the best first.

        The columns are `learner`, `method`, `score`, `n_edges`, the `call` that runs it with
        `table` as its `data`, and `undirected_precision`, `undirected_sensitivity` and
        `undirected_f1`. Sensitivity leans high, since a fitted network lacks the edges too weak
        to find. Read each as the range from its `_low` to its `_high`, which comes from the errors
        on known networks and has no exact level. `best_for` goes by the F measure in which a false
        edge counts as ten missed ones, as one, or as a tenth.
        """
        return outlook.learners(self._q, self.graphs, self._workers)

    @functools.cached_property
    def forecast(self) -> pd.DataFrame:
        """The metrics of the best learner and `boss`, at 1, 2, 5 and 10 `times` the rows.

        The simulated rows are complete, independent and free of interventions.
        """
        return outlook.forecast(self._q, self.learners.at[0, "learner"], self._workers)

    @functools.cached_property
    def effects(self) -> pd.DataFrame:
        """`effect` on the `outcome`, of every other variable for which it can be estimated."""
        nodes, outcome, found = self.graph.nodes, self._q.outcome, []
        causes = [] if outcome is None else [node for node in nodes if node != outcome]
        for cause in tracked(causes, "estimating effects", "causes"):
            with contextlib.suppress(effects.TooFewRowsError):
                own = effects.effect(self._network.drawn, nodes.index(cause), nodes.index(outcome))
                own.insert(0, "cause", [cause] * len(own))
                found.append(own)
        return pd.concat(found, ignore_index=True) if found else pd.DataFrame()

    def effect(self, cause: Hashable, outcome: Hashable) -> pd.DataFrame:
        """How much `outcome` would change if `cause` were set, over all the graphs.

        Parameters
        ----------
        cause, outcome : column
            Two variables of the network.

        Returns
        -------
        DataFrame
            `effect` is the change per unit of a continuous cause, or else from the state
            `cause_from` to `cause_to`. Where the outcome has states, it is the change in the
            probability of `outcome_state`. `effect_low` to `effect_high` is a 95% interval that
            allows for doubt about the graph. `probability` is the share of graphs with a directed
            path, and `adjusted_for` the commonest adjustment set. `overlap` is "partial" if the
            effect is only that among rows which could have had either state. It is "none", and the
            effect NaN, if the adjustment set all but determines the cause. `widened` is the
            factor by which the standard error was raised because neighbouring rows are alike. If
            the table was only sorted, give `advise` the option `lags=0`, which makes it 1.

            Two states are compared from the first, and more from the commonest. A nonlinear effect
            is given as the slope of the best straight line. A graph in which the outcome comes
            first gives 0, so an undecided direction gives an interval that reaches 0, with a mean
            about halfway. All of this assumes no hidden common cause.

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
        nodes = self._q.variables
        require_variable("cause", cause, self._q)
        require_variable("outcome", outcome, self._q)
        if cause == outcome:
            raise ValueError(f"cause and outcome are both {cause!r}: name two variables")
        if split_name(outcome)[1]:
            raise ValueError(f"outcome: {outcome!r} is past, so no effect on it is estimated")
        if self._network.failures:
            doubt = "the model failed a check, so this effect may be biased: see `findings`"
            warnings.warn(doubt, DataWarning, stacklevel=2)
        return effects.effect(self._network.drawn, nodes.index(cause), nodes.index(outcome))

    def save(self, out: PathLike, *, forecast: bool = True) -> None:
        """Write each table as a CSV file in a folder, and the network as `network.bif`.

        Without `forecast`, the slow `learners.csv` and `forecast.csv` are left out. The network has
        the tables that `fit` makes of `data`. BIF needs every direction, so undecided ones are
        chosen, and it cannot quote, so `notes` lists any names that were respelt.
        """
        folder, contents = OutputFolder(Path(out).expanduser()), {}
        folder.require_writable(SAVED)
        for name in _TABLES if forecast else _TABLES[:-2]:
            if (table := getattr(self, name)) is not None and len(table.columns):
                contents[f"{name}.csv"] = to_csv(_with_plain_cells(table))
        folder.write(contents | {"network.bif": self._bif.text().encode()})
        folder.remove(set(SAVED[:-1]) - contents.keys())  # which would be of some earlier advice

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
