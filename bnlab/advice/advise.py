"""`advise`: the posterior on a user's table, and all that follows from it."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from bnlab.advice.checks import batch_notes
from bnlab.advice.columns import Bins
from bnlab.advice.network import find_network
from bnlab.advice.outlook import entries, estimate, expected_metrics, forecast
from bnlab.advice.prepare import Prepared, ask
from bnlab.advice.result import Advice, to_bif
from bnlab.advice.writing import findings, methods
from bnlab.core.options import Seed
from bnlab.core.plugins import whole_seed
from bnlab.graph import Graph
from bnlab.learning.knowledge import Arcs, Tiers
from bnlab.study.running import check_workers


def advise(
    data: pd.DataFrame,
    *,
    seed: Seed = None,
    outcome: Hashable | None = None,
    tiers: Tiers = None,
    required: Arcs = None,
    forbidden: Arcs = None,
    context: Iterable[Hashable] | None = None,
    targets: Any = None,
    categorical: Iterable[Hashable] = (),
    continuous: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    bins: Bins = None,
    incomplete: str | None = None,
    score: str | None = None,
    max_parents: int | None = None,
    workers: int | None = None,
) -> Advice:
    """Which edges to believe in a table, how strong they are, and what more cases would buy.

    Columns have the types that `learn` gives them. Identifiers, free text and constants are set
    aside.

    Parameters
    ----------
    data : DataFrame
        As from `read_table`.
    seed : int, Generator or None
        Fixes every random choice.
    outcome : column, optional
        The findings lead with what acts on it. It changes no edge.
    tiers : list of lists of columns
        Nothing acts on an earlier tier. A column in no tier is free.
    required, forbidden : list of (parent, child)
        Arcs that you know to be there, and not to be.
    context : list of columns
        Such as a batch or a site. They may affect any variable, and are taken out.
    targets : list or column, optional
        The target of any intervention in each row, as for `learn`; or the column that says so.
    categorical, continuous, drop : list of columns
        Those to use as states, to use as continuous, and to set aside, whatever they look like.
    bins : int or mapping, optional
        Cut every continuous variable into so many bins, by quantile. A mapping gives some columns
        their own cut points or number, and the rest get 3. By default nothing is binned.
    incomplete : "drop", "impute" or "state", optional
        By default, rows with missing values are dropped if they are a tenth or fewer, and else
        imputed.
    score : "additive", "bayes", "bdeu" or "k2", optional
        By default `additive` with continuous variables or context. Otherwise `bayes`, or `bdeu`
        where that would find edges in noise. The last three bin any continuous variables.
    max_parents : int, optional
        The most direct causes that any variable may have. By default 3, or more if they are needed.
    workers : int, optional
        Processes for the forecast. By default, one per core.

    Returns
    -------
    Advice
        `findings` and `methods` are the result in words. `edges`, `graph` and `probabilities` are
        the network, and `effect(cause, outcome)` says how much. `learners`, `graphs` and `forecast`
        say what to expect. `table`, `data`, `columns` and `notes` say what was used. `save(out)`
        writes files.

    Examples
    --------
    >>> import bnlab
    >>> data, _ = bnlab.simulate("network", 2000, name="earthquake", seed=1)
    >>> advice = bnlab.advise(data[["Alarm", "JohnCalls", "MaryCalls"]], seed=0, workers=1)
    >>> advice
    <Advice on 2,000 rows of 3 variables: 2 edges>
    >>> advice.edges["directed"].tolist()  # no data can direct a chain or a fork
    [False, False]
    """
    seed, workers = whole_seed(seed), check_workers(workers)
    asked = ask(
        data,
        outcome=outcome,
        tiers=tiers,
        required=required,
        forbidden=forbidden,
        context=context,
        targets=targets,
        categorical=categorical,
        continuous=continuous,
        drop=drop,
        bins=bins,
        incomplete=incomplete,
        score=score,
        max_parents=max_parents,
    )
    found, prepared = find_network(asked, seed), asked.prepared
    q, full, edges = found.question, found.posteriors.full, found.edges
    states = prepared.as_states(q.versions[0].frame)
    text, changes = to_bif(states, found.dag, full.edges, q.score)
    notes = [*found.notes, *batch_notes(data, asked, edges), *changes]

    tried = list(entries(q))
    estimates = {entry["label"]: estimate(q, entry, full.arcs, seed) for entry in tried}
    learners = expected_metrics(tried, estimates, full.graphs, seed)
    if q.has_context:  # which `learn` does not take
        learners["call"] = ""
    kept = estimates["posterior"]
    if n_left := len(edges) - len(kept.arcs):
        notes.append(
            f"The learner posterior leaves out {n_left} of the {len(edges)} likely edges, since "
            f"with them some variable would have over {q.max_parents} direct causes."
        )
    pairs = (edges.loc[edges["directed"] == way, ["parent", "child"]] for way in (True, False))
    nodes = pd.Index(prepared.variables, dtype=states.columns.dtype)
    return Advice(
        findings=findings(asked, found, len(data), notes),
        methods=methods(asked, found, len(data), seed),
        table=prepared.table,
        data=states,
        columns=_columns(data, prepared, states),
        notes=[*(f"Take care: {failure}." for failure in found.failures), *notes],
        graph=Graph(prepared.variables, *(some.to_numpy(object).tolist() for some in pairs)),
        edges=edges,
        probabilities=pd.DataFrame(full.edges, nodes, nodes),
        learners=learners,
        graphs=estimates,
        forecast=forecast(q, full, tried, learners, seed, workers),
        _bif=text,
        _drawn=found.drawn,
    )


def _columns(data: pd.DataFrame, prepared: Prepared, states: pd.DataFrame) -> pd.DataFrame:
    """A continuous variable's states are its bins in `Advice.data` and in the network's file."""
    return pd.DataFrame(
        {
            "column": list(prepared.uses),
            "use": list(prepared.uses.values()),
            "states": [
                list(states[name].cat.categories) if name in states else []
                for name in prepared.uses
            ],
            "n_missing": data.isna().sum().to_numpy(),
        }
    )
