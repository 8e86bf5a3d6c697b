"""`advise`: the network of a user's table, and all that follows from it."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from bnlab.advice.columns import Bins
from bnlab.advice.network import check_graph, find_network
from bnlab.advice.outlook import Outlook
from bnlab.advice.prepare import Prepared, ask
from bnlab.advice.result import Advice, for_bif
from bnlab.advice.writing import findings, methods
from bnlab.core.options import Seed
from bnlab.core.plugins import whole_seed
from bnlab.graph import Graph
from bnlab.graph.conversions import as_graph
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
    lags: int = 0,
    graph: Any = None,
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

    Columns have the types that `learn` gives them. Identifiers, free text, constants and columns
    that were computed from others are set aside.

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
    lags : int, default 0
        For a time series, how many steps back a cause may lie, as for `learn`.
    graph : Graph, optional
        Your own, to be tested against the table by `check`. It changes no edge.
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
    score : "additive", "sparse_qnml", "bayes", "bdeu" or "k2", optional
        By default `additive` with continuous variables or context, and otherwise `sparse_qnml`.
        The last four bin any continuous variables.
    max_parents : int, optional
        The most direct causes that any variable may have. By default there is no cap, except for
        one of 3 under `bayes`, `bdeu` and `k2`.
    workers : int, optional
        Processes for the forecast. By default, one per core.

    Returns
    -------
    Advice
        `findings` and `methods` are the result in words. `edges`, `graph` and `probabilities` are
        the network, and `effect(cause, outcome)` says how much. `checked` has the tests of your own
        graph. `learners`, `graphs` and `forecast` say what to expect, and are computed when first
        read. `table`, `data`, `columns` and `notes` say what was used. `save(out)` writes files.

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
    own = None if graph is None else as_graph(graph)
    asked = ask(
        data,
        outcome=outcome,
        tiers=tiers,
        required=required,
        forbidden=forbidden,
        context=context,
        lags=lags,
        nodes=own.nodes if own is not None else (),
        targets=targets,
        categorical=categorical,
        continuous=continuous,
        drop=drop,
        bins=bins,
        incomplete=incomplete,
        score=score,
        max_parents=max_parents,
    )
    prepared, checked = asked.prepared, None
    if own is not None:
        checked = check_graph(prepared.table, len(prepared.variables), own)
    found = find_network(asked, seed)
    states, edges = prepared.as_states(found.question.versions[0].frame), found.edges
    bif, changes = for_bif(states, found.dag, found.graphs.edges)
    notes = [*found.notes, *changes]
    pairs = (edges.loc[edges["directed"] == way, ["parent", "child"]] for way in (True, False))
    nodes = pd.Index(prepared.variables, dtype=states.columns.dtype)
    return Advice(
        findings=findings(asked, found, checked, len(data)),
        methods=methods(asked, found, len(data), seed),
        table=prepared.table,
        data=states,
        columns=_columns(data, prepared, states),
        notes=[*(f"Take care: {failure}." for failure in found.failures), *notes],
        graph=Graph(prepared.variables, *(some.to_numpy(object).tolist() for some in pairs)),
        edges=edges,
        probabilities=pd.DataFrame(found.graphs.edges, nodes, nodes),
        checked=checked,
        _network=found,
        _outlook=Outlook(found.question, prepared.table, seed, workers),
        _bif=bif,
    )


def _columns(data: pd.DataFrame, prepared: Prepared, states: pd.DataFrame) -> pd.DataFrame:
    """A continuous variable's states are its bins in `Advice.data` and in the network's file."""
    names = list(prepared.uses)
    return pd.DataFrame(
        {
            "column": names,
            "use": list(prepared.uses.values()),
            "states": [list(states[one].cat.categories) if one in states else [] for one in names],
            "n_missing": [
                (data if one in data else prepared.given)[one].isna().sum() for one in names
            ],
        }
    )
