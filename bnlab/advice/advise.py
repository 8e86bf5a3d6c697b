"""`advise`: the network of a user's table, and all that follows from it."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from bnlab.advice.columns import Bins
from bnlab.advice.network import find_network
from bnlab.advice.question import ask
from bnlab.advice.result import Advice
from bnlab.core.options import Seed
from bnlab.core.plugins import whole_seed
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
    lags: int | None = None,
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

    `boss` learns a graph from each of 40 subsamples, which have three quarters of the rows, or at
    most 2,000. Those graphs are behind every edge, direction and effect.

    Columns have the types that `learn` gives them. Identifiers, free text, dates written as text,
    constants and columns that were computed from others are set aside, and adjacent one-hot columns
    become one variable. To keep such a column, name it in `categorical` or `continuous`.

    Parameters
    ----------
    data : DataFrame
        As from `read_table`. It needs 10 to 100,000 rows, and 2 to 100 variables.
    seed : int, Generator or None
        Fixes every random choice. With none it is 0, so a table has one default answer.
    outcome : column, optional
        The findings lead with what acts on it, and `effects` are on it. It changes no edge.
    tiers : list of lists of columns
        Nothing acts on an earlier tier. A column in no tier is free.
    required, forbidden : list of (parent, child)
        Arcs that you know to be there, and not to be. The findings name what the data contradict.
    context : column or list of columns
        Such as a batch, site or subject. They may affect any variable, nothing affects them, and
        they are taken out. A column that never varies within one is set aside.
    lags : int, optional
        For a time series, how many steps back a cause may lie, as for `learn`. Dates, and columns
        named year, quarter, month, week or day, are then no variables. By default there are no
        lags, and an edge that the likeness of neighbouring rows may explain is not firm. With 0 you
        state that the rows are independent, however they are sorted.
    graph : Graph, optional
        Your own, to be tested against the table by `check`, given any context. It changes no edge.
    targets : list or column, optional
        The target of any intervention in each row, as for `learn`; or the column that says so.
    categorical, continuous, drop : list of columns
        Those to use as unordered states (at most 50), to use as continuous, and to set aside,
        whatever they look like. Name a code such as a country's, or it counts as ordered.
    bins : int or mapping, optional
        Cut every continuous variable into so many bins, by quantile. A mapping gives some columns
        their own cut points or number, and the rest get 3. By default nothing is binned, since
        binning makes false edges.
    incomplete : "drop", "impute" or "state", optional
        By default, rows with missing values are dropped if they are a tenth or fewer, and else
        imputed. A missing context is never imputed.
    score : "additive", "sparse_qnml", "bayes", "bdeu" or "k2", optional
        By default `additive` with continuous variables or context, and otherwise `sparse_qnml`.
        The last four bin any continuous variables.
    max_parents : int, optional
        The most direct causes that any variable may have, besides the context. By default there is
        no cap, except for one of 3 under `bayes`, `bdeu` and `k2`.
    workers : int, optional
        Processes for `learners` and `forecast`. By default, one per core.

    Returns
    -------
    Advice
        `findings` and `methods` are the result in words, and `checked` has the tests of your graph.
        `table` is what was learned from, and `data` the same in states and with no missing value.
        `columns` and `notes` say what was changed. `probabilities` has the share of the graphs that
        join each pair, which is no posterior probability. `edges` and `graph` have those over 0.5.
        `effect`, `effects`, `learners`, `graphs`, `forecast` and `save` have their own help.

        The columns of `edges` are `parent`, `child` and these:

        - `probability` either way, and `direction_probability` this way.
        - `directed`: 80% of the graphs with the edge compel its direction. It is `directed_by`
          "data" or "knowledge", and `rests_on` "time", "colliders", "interventions" or "knowledge".
          Resting on "shape" only suggests a direction.
        - `strength`: the root of the share that it explains of what the other parents leave.
        - `sign`: 1 or -1 for a trend on which 90% of the graphs agree, and otherwise 0.
        - `firm`: it has no `doubt`. That takes a probability of 0.9 without being required, a
          strength of 0.2, and no likeness of rows that may explain it.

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
    seed, workers = whole_seed(0 if seed is None else seed), check_workers(workers)
    question = ask(
        data,
        seed=seed,
        outcome=outcome,
        tiers=tiers,
        required=required,
        forbidden=forbidden,
        context=context,
        lags=lags,
        graph=None if graph is None else as_graph(graph),
        targets=targets,
        categorical=categorical,
        continuous=continuous,
        drop=drop,
        bins=bins,
        incomplete=incomplete,
        score=score,
        max_parents=max_parents,
    )
    return Advice(find_network(question), data, workers)
