"""`fit`: from a table and a graph to a network, imputing any missing values on the way."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.frames import (
    Column,
    as_numbers,
    column_names,
    column_type,
    to_columns,
    without_arrow,
)
from bnlab.core.names import listed, require_same_names
from bnlab.core.options import Seed, generator
from bnlab.core.progress import tracked
from bnlab.core.series import lagged, lags_of
from bnlab.core.targets import targets_of
from bnlab.graph import Graph, dag_matrix, from_matrix, to_matrix
from bnlab.graph.conversions import as_graph
from bnlab.graph.equivalence import to_dag
from bnlab.models.conditionals import Conditional, Values, fit_table
from bnlab.models.imputation import IMPUTATIONS, Imputer
from bnlab.models.network import Network
from bnlab.models.regressions import fit_with_hurdle
from bnlab.models.variables import Discrete, variable_of

_PRIOR = 0.5  # cases added to every count of a table: Jeffreys's prior
_FIRST_ROUNDS, _FEWEST_WHOLE = 2, 5  # on complete rows, if there are so many for each column
_WARM_UP = 5, 60  # rounds before the first: the least, and the most


class _Layout(NamedTuple):
    """All that fitting needs but the values."""

    names: Sequence[Hashable]
    families: list[list[int]]  # [variable]: itself, and then its parents
    n_states: list[int]
    ordinal: dict[int, Floats]  # by variable: the number that each state stands for
    is_natural: Matrix  # [variable, case]: where it was left to its parents


def fit(data: pd.DataFrame, graph: Any, *, seed: Seed = None) -> Network:
    """Fit each variable's distribution, given its parents in a graph.

    Discrete data get probability tables, with half a case added to every count. Any other table
    gets the regressions of the score `additive`, whose form and terms are chosen for each variable.
    A variable with one very common value, such as a cost that is often zero, gets a hurdle model if
    that fits better.

    Parameters
    ----------
    data : DataFrame
        A column for each variable, of any type. Missing values are taken to be missing at random,
        and are imputed 15 times from the network itself (stochastic EM). If the index is named
        `targets`, each variable is fitted to the rows in which it was not set.
    graph : Graph
        A DAG or a CPDAG on the columns, or anything that `as_graph` takes. Undirected edges are
        given a direction, and the network's `chosen_arcs` and `notes` name them. If it has past
        nodes such as "x[t-1]", `data` is the time series, or the table that `lagged` makes of it.
        Every arc of a DAG is taken as causal, so give `graph.cpdag()` unless you trust them all. A
        cycle, or a PAG's edge marks, are refused.
    seed : int, Generator or None
        Fixes the imputations, if there are any. None is the same as 0.

    Returns
    -------
    Network
        With `sample`, `predict` and `query`, in the table's own units and types.

    Examples
    --------
    >>> import bnlab, pandas
    >>> data = pandas.DataFrame({"rain": [True] * 4 + [False] * 4, "wet": [True] * 5 + [False] * 3})
    >>> network = bnlab.fit(data, bnlab.Graph(data, [("rain", "wet")]))
    >>> network.query("wet", do={"rain": True}).round(2).to_dict()
    {False: 0.1, True: 0.9}
    """
    graph = as_graph(graph)
    lags = int(lags_of(graph.nodes).max(initial=0))
    if lags and not lags_of(column_names(data)).any():
        data = _with_past(data, graph, lags)
    names = column_names(data)
    rng = generator(0 if seed is None else seed)
    require_same_names(names, graph.nodes, ("the data", "the graph"))
    dag, chosen = _directed(graph, names)
    columns = [column for _, column in without_arrow(data).items()]
    variables, ordinal = list(map(variable_of, names, columns)), {}
    for place, (variable, column) in enumerate(zip(variables, columns, strict=True)):
        if isinstance(variable, Discrete) and column_type(column) == "ordinal":
            ordinal[place] = _numbers(variable)
        elif variable.n_states:
            to_columns(column.dropna().to_frame())  # which refuses an identifier
    families = [[child, *np.flatnonzero(own).tolist()] for child, own in enumerate(dag.T)]
    n_states = [variable.n_states for variable in variables]
    layout = _Layout(names, families, n_states, ordinal, _natural_cases(data, dag))
    read = [one.read(names[i], columns[i]) for i, one in enumerate(variables)]
    values, notes = _completed(layout, read, rng), []
    conditionals = [
        _fit_one(layout, values, child)
        for child in tracked(range(len(dag)), "fitting", "variables")
    ]
    if n_incomplete := np.isnan(read).any(axis=0).sum():
        notes.append(
            f"There are missing values in {n_incomplete:,} of {len(data):,} rows. They were "
            f"imputed {IMPUTATIONS} times."
        )
    if lags:
        notes.append(
            "This models one step given those before. `sample` and `query` draw any past value "
            "that is not given or set on its own, as if it were unrelated to the others."
        )
    if chosen:
        arcs = listed((f"{a} → {b}" for a, b in chosen), most=20)
        notes.append(f"The graph left these directions open, and they were chosen: {arcs}.")
    return Network(
        from_matrix(names, dag), variables, conditionals, chosen_arcs=chosen, notes=notes
    )


def _with_past(data: pd.DataFrame, graph: Graph, lags: int) -> pd.DataFrame:
    """The lagged table. A column that is no node may tell subjects apart, so it is not ignored."""
    table = lagged(data, lags)
    if others := [name for name in data.columns if name in table and name not in graph.nodes]:
        raise ValueError(
            f"the column {others[0]!r} is not a node: drop it or, if it is a context, fit to "
            f"bnlab.lagged(data, {lags}, context={others[0]!r})[list(graph.nodes)]"
        )
    return table[[name for name in table.columns if name in graph.nodes]]


def _directed(
    graph: Graph, names: Sequence[Hashable]
) -> tuple[Matrix, list[tuple[Hashable, Hashable]]]:
    """A DAG, and those of its arcs that the graph left undirected."""
    dag_matrix(Graph(graph.nodes, graph.arcs, marked=graph.marked), "a graph to be fitted")
    matrix = to_matrix(graph, names)
    dag = to_dag(matrix)
    return dag, [(names[a], names[b]) for a, b in np.argwhere(dag & matrix.T).tolist()]


def _numbers(variable: Discrete) -> Any:
    """What each state of an ordinal variable stands for: itself, or else its place."""
    own = as_numbers(variable.states)
    return np.arange(variable.n_states, dtype=float) if own is None else own


def _natural_cases(data: pd.DataFrame, dag: Matrix) -> Matrix:
    """A variable with no parents that was always set is fitted to the values that it was set to."""
    targets, is_natural = targets_of(data), np.ones(data.shape[::-1], dtype=bool)
    if targets is None:
        return is_natural
    for place, name in enumerate(data.columns):
        if not targets.is_set(place).all():
            is_natural[place] = ~targets.is_set(place)
        elif dag[:, place].any():
            raise ValueError(
                f"{name!r} was set in every row, so nothing shows how it follows its parents: "
                "remove the arcs into it"
            )
    return is_natural


def _fit_one(layout: _Layout, values: list[Values], child: int) -> Conditional:
    """`values` may have several imputations of the table, one after another."""
    family, name = layout.families[child], layout.names[child]
    n_cases = layout.is_natural.shape[1]
    is_imputed = any((values[i].reshape(-1, n_cases) != values[i][:n_cases]).any() for i in family)
    copies = len(values[child]) // n_cases if is_imputed else 1
    rows = np.flatnonzero(np.tile(layout.is_natural[child], copies))
    own, *parents = (Column(values[i][rows], layout.n_states[i]) for i in family)
    ordinal = {
        i: layout.ordinal[place] for i, place in enumerate(family) if place in layout.ordinal
    }
    n_cells = math.prod(layout.n_states[i] for i in family)
    # Among continuous variables the order of states is used, as it is by the score.
    if all(layout.n_states) or (n_cells and not (ordinal and parents)):
        what = f"probabilities in the table of {name!r} (give it fewer parents)"
        limits.require_within(n_cells, limits.PROBABILITIES, what)
        return fit_table(own, parents, _PRIOR * copies)
    try:
        return fit_with_hurdle(own, parents, ordinal, copies)
    except ValueError as error:
        raise ValueError(f"{name!r} cannot be fitted: {error}") from None


def _completed(layout: _Layout, read: list[Floats], rng: np.random.Generator) -> list[Values]:
    """The columns as they are, if they are whole, or else several imputations one after another.

    This is stochastic EM (Celeux and Diebolt, 1985): fit the network, and draw the missing values
    from it, in turn. They start as values from other rows, which would pass for a curve or a skew
    that later rounds then confirm. So the first rounds fit each family to its complete rows.
    """
    missing, values = [np.flatnonzero(np.isnan(own)) for own in read], []
    for own, rows, n_states in zip(read, missing, layout.n_states, strict=True):
        values.append(np.nan_to_num(own).astype(np.intp if n_states else float))
        values[-1][rows] = rng.choice(own[~np.isnan(own)], len(rows))
    if not any(map(len, missing)):
        return values
    # Each round keeps about as much of the start as there is missing information, which can be far
    # more than the share of missing values.
    share = max(map(len, missing)) / len(read[0])
    n_rounds = int(np.clip(200 * share, *_WARM_UP)) + IMPUTATIONS
    touched = [family for family in layout.families if any(len(missing[i]) for i in family)]
    columns = list(map(Column, values, layout.n_states))
    imputer, kept = Imputer(columns, missing, layout.is_natural, rng), []
    start, is_known = layout._replace(is_natural=layout.is_natural.copy()), ~np.isnan(read)
    for family in touched:
        is_whole = is_known[family].all(axis=0) & layout.is_natural[family[0]]
        if is_whole.sum() >= _FEWEST_WHOLE * sum(layout.n_states[i] or 1 for i in family):
            start.is_natural[family[0]] = is_whole
    for done in tracked(range(n_rounds), "imputing", "rounds"):
        now = start if done < _FIRST_ROUNDS else layout
        imputer.sweep(
            {child: (parents, _fit_one(now, values, child)) for child, *parents in touched}
        )
        if done >= n_rounds - IMPUTATIONS:
            kept.append([own.copy() for own in values])
    return [np.concatenate(own) for own in zip(*kept, strict=True)]
