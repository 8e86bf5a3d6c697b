"""`fit`: from a table and a graph to a network."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Matrix
from bnlab.core.frames import Column, as_numbers, column_type, without_arrow
from bnlab.core.names import listed, require_same_names
from bnlab.core.options import Seed
from bnlab.core.plugins import whole_seed
from bnlab.core.progress import tracked
from bnlab.graph import Graph, dag_matrix, from_matrix, to_matrix
from bnlab.graph.conversions import as_graph
from bnlab.graph.equivalence import to_dag
from bnlab.learning.missing.evidence import Scoring
from bnlab.learning.missing.treatments import on_complete, treatment_notes, treatment_of
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import default_score
from bnlab.models.conditionals import Conditional, fit_table
from bnlab.models.network import Network
from bnlab.models.regressions import fit_regression
from bnlab.models.variables import Discrete, Variable, variable_of

_PRIOR = 0.5  # cases added to every count of a table: Jeffreys's prior


def fit(data: pd.DataFrame, graph: Any, *, seed: Seed = None) -> Network:
    """Fit each variable's distribution, given its parents in a graph.

    Discrete data get probability tables. Any other table gets the regressions of the score
    `additive`, whose form and terms are chosen for each variable.

    Parameters
    ----------
    data : DataFrame
        A column for each variable, of any type. Missing values are treated as `learn` treats them
        by default. If the index is named `targets`, each variable is fitted to the rows in which it
        was not set.
    graph : Graph
        A DAG or a CPDAG on the columns, or anything that `as_graph` takes. Undirected edges are
        given a direction, and the network's `chosen_arcs` and `notes` name them.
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
    cases, graph, seed = Cases(data), as_graph(graph), 0 if seed is None else whole_seed(seed)
    names = cases.names
    require_same_names(names, graph.nodes, ("the data", "the graph"))
    dag, chosen = _directed(graph, names)
    columns = [column for _, column in without_arrow(data).items()]
    variables = list(map(variable_of, names, columns))
    ordinal = {
        place: _numbers(variable)
        for place, variable in enumerate(variables)
        if isinstance(variable, Discrete) and column_type(columns[place]) == "ordinal"
    }
    scoring = Scoring(default_score(cases.has_continuous, 1.0))
    versions = on_complete(lambda one: one, cases, None, scoring, seed)
    coded, targets = _coded(versions, variables), versions[0].targets
    conditionals: list[Conditional] = []
    for child, name in enumerate(tracked(names, "fitting", "variables")):
        family = [child, *np.flatnonzero(dag[:, child]).tolist()]
        rows: Any = np.tile(~targets.is_set(child), len(versions)) if targets else slice(None)
        if targets and not rows.any():
            if len(family) > 1:
                raise ValueError(
                    f"{name!r} was set in every row, so nothing shows how it follows its parents: "
                    "remove the arcs into it"
                )
            rows = slice(None)
        own, *parents = (Column(coded[i].values[rows], coded[i].n_states) for i in family)
        numbers = {i: ordinal[place] for i, place in enumerate(family) if place in ordinal}
        n_cells = math.prod(coded[i].n_states for i in family)
        # Among continuous variables, order is used, as it is by the score.
        if n_cells and not (cases.has_continuous and numbers and parents):
            what = f"probabilities in the table of {name!r} (give it fewer parents)"
            limits.require_within(n_cells, limits.PROBABILITIES, what)
            conditionals.append(fit_table(own, parents, _PRIOR * len(versions)))
            continue
        try:
            conditionals.append(fit_regression(own, parents, ordinal=numbers, copies=len(versions)))
        except ValueError as error:
            raise ValueError(f"{name!r} cannot be fitted: {error}") from None
    notes = treatment_notes(cases, treatment_of(cases, None))
    if chosen:
        arcs = listed((f"{a} → {b}" for a, b in chosen), most=20)
        notes.append(f"The graph left these directions open, and they were chosen: {arcs}.")
    return Network(
        from_matrix(names, dag), variables, conditionals, chosen_arcs=chosen, notes=notes
    )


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


def _coded(versions: list[Cases], variables: list[Variable]) -> list[Column]:
    """The complete versions of a table, one under another."""
    frames, columns = [without_arrow(one.frame) for one in versions], []
    for place, (name, variable) in enumerate(zip(versions[0].names, variables, strict=True)):
        values = np.concatenate([variable.read(name, frame.iloc[:, place]) for frame in frames])
        own = values.astype(np.intp) if variable.n_states else values
        columns.append(Column(own, variable.n_states))
    return columns
