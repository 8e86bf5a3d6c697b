"""`check`: which of the independences that a graph implies a table rejects."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from bnlab.core import options
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.frames import warn
from bnlab.core.names import listed, require_same_names
from bnlab.core.progress import silenced, tracked
from bnlab.core.series import lags_of, present_names
from bnlab.graph import Graph, dag_matrix, to_matrix
from bnlab.graph.conversions import as_graph
from bnlab.graph.equivalence import extend
from bnlab.learning.independence import Level, Test, encode_for, make_tester, strict_log_p_value
from bnlab.learning.lags import lagged_cases, warn_of_rows
from bnlab.learning.scores.cases import Cases

_FEWEST_ROWS = 5  # on which a test is made


class _Claim(NamedTuple):
    """That `a` and `b` are independent `given` some others. All are places among the columns."""

    a: int
    b: int
    given: tuple[int, ...]
    is_family: bool  # those given are b's causes, so the claim holds wherever b was not set


def check(
    data: pd.DataFrame, graph: Any, *, alpha: float = 0.01, test: str | None = None
) -> pd.DataFrame:
    """Test the conditional independences that a graph implies.

    Each pair that the graph leaves apart is tested once: given the parents of one of the two or,
    where some of those are hidden, given a minimal set that separates the pair.

    Parameters
    ----------
    data : DataFrame
        Each test has the rows in which none of its own variables is missing. If the index is named
        `targets`, it has only those rows in which no intervention can undo the independence.
    graph : Graph
        A DAG or a CPDAG, or anything that `as_graph` takes. A node that is no column is hidden, and
        "<->" is a hidden common cause. With past nodes such as "x[t-1]", `data` is a time series.
        Cycles and the edge marks "o->" and "o-o" are refused. The level does not hold for a graph
        that was learned from the same rows.
    alpha : float, default 0.01
        The chance of rejecting anything in a graph that is right, by Holm's correction.
    test : str, optional
        `chi_squared`, `fisher_z` or `additive`, with the default of `learn`. Where `chi_squared`
        gives a p-value under 0.01, the likelihood-ratio (G) test is made too and the greater of the
        two stands, since rare states make Pearson's too small.

    Returns
    -------
    DataFrame
        A row for each pair, the least p-value first: `a`, `b`, the tuple `given`, the test's own
        `p_value`, and whether it is `rejected` after the correction. What was assumed or left out
        is said in a warning, and in `attrs["notes"]`.

    Examples
    --------
    >>> import bnlab
    >>> data, truth = bnlab.simulate("network", 5000, name="earthquake", seed=1)
    >>> bool(bnlab.check(data, truth)["rejected"].any())
    False
    >>> drawn = bnlab.Graph(data, set(truth.arcs) - {("Alarm", "MaryCalls")})
    >>> sorted(bnlab.check(data, drawn).loc[0, ["a", "b"]])
    ['Alarm', 'MaryCalls']
    """
    alpha, test = options.check("alpha", alpha, Level), options.check("test", test, Test | None)
    graph = as_graph(graph)
    cases, notes = _cases_of(data, graph)
    warn_of_rows(cases)
    names, claims = cases.names, list(_claims(graph, cases.names))
    logs = _log_p_values(cases, claims, test)
    for note in (notes := notes + _notes_on_rows(cases, logs)):
        warn(note)
    columns = {
        "a": [names[one.a] for one in claims],
        "b": [names[one.b] for one in claims],
        "given": [tuple(names[i] for i in one.given) for one in claims],
    }
    found = pd.DataFrame(columns, dtype=object).assign(p_value=np.exp(logs))
    found = found.take(np.argsort(logs, kind="stable")).reset_index(drop=True)  # p may underflow
    found["rejected"] = _holm(found["p_value"].to_numpy(), alpha)
    found.attrs["notes"] = notes
    return found


def _holm(ascending: Floats, alpha: float) -> Matrix:
    """Holm (1979): step up the p-values until one fails. Any NaN comes last, and is no test."""
    n_left = np.count_nonzero(~np.isnan(ascending)) - np.arange(len(ascending))
    return np.logical_and.accumulate(ascending * n_left <= alpha)


def _cases_of(data: pd.DataFrame, graph: Graph) -> tuple[Cases, list[str]]:
    """The columns that are nodes, with notes on the columns and nodes that have no match."""
    cases, lags = Cases(data), int(lags_of(graph.nodes).max(initial=0))
    if lags and not lags_of(cases.names).any():
        cases, _ = lagged_cases(cases, lags, None)
    hidden = [node for node in graph.nodes if node not in cases.names]
    unused = [name for name in present_names(cases.names) if name not in graph.nodes]
    # A misspelt name would pass for one of each. In a series, a spare column may name subjects.
    if (hidden and unused) or (lags and (hidden or unused)):
        try:
            require_same_names(unused, hidden, ("the data", "the graph"))
        except ValueError as error:
            rule = "A time series has no hidden node" if lags else "A hidden node needs no column"
            raise ValueError(f"{error}. {rule}, but drop each column that is no node") from None
    kept = np.flatnonzero([name in graph.nodes for name in cases.names])
    if not len(kept):
        raise ValueError("the graph has no nodes")
    notes = []
    if hidden:
        notes.append(f"Taken as hidden, for lack of a column: {listed(map(str, hidden), 12)}.")
    if unused:
        notes.append(f"Left out, for lack of a node: {listed(map(str, unused), 12)}.")
    # Made anew, since only the columns that are kept decide the default test.
    own = Cases(cases.frame.iloc[:, kept].reset_index(drop=True))
    own.targets = cases.targets and cases.targets.among(kept)
    if cases.targets and np.delete(cases.targets.interventions, kept, axis=1).any():
        raise ValueError("a column that was intervened on is no node: add it to the graph")
    return own, notes


def _dag(graph: Graph, nodes: Sequence[Hashable]) -> nx.DiGraph:
    """A DAG with the graph's independences, on the places of `nodes` and one more for each <->."""
    for a, mark, b in graph.marked:
        if mark != "<->":
            raise ValueError(
                f"a graph to be checked cannot have the edge {a!r} {mark} {b!r}: make it an arc, "
                "or '<->' for a hidden common cause"
            )
    dag_matrix(Graph(nodes, graph.arcs), "a graph to be checked")
    causes = [object() for _ in graph.marked]
    arcs = [
        (cause, end) for cause, edge in zip(causes, graph.marked, strict=True) for end in edge[::2]
    ]
    whole = Graph([*nodes, *causes], [*graph.arcs, *arcs], graph.undirected)
    if (dag := extend(to_matrix(whole))) is None:
        edges = listed(f"{a!r} - {b!r}" for a, b in graph.undirected)
        raise ValueError(
            "the graph implies no one set of independences, since its undirected edges cannot be "
            f"directed without a cycle or a new collider: direct some of {edges}"
        )
    return nx.from_numpy_array(dag, create_using=nx.DiGraph)


def _claims(graph: Graph, names: Sequence[Hashable]) -> Iterator[_Claim]:
    """One for each pair of columns that some of the others separate.

    A variable is independent of all but its descendants, given its parents. A smaller set may do
    too, but a test that rests on a regression is safest where that is the variable's own mechanism.
    """
    # By name, so that the order of neither the columns nor the nodes chooses the tests.
    nodes = sorted(graph.nodes, key=repr)
    places = {node: i for i, node in enumerate(names)}
    column = {i: places[node] for i, node in enumerate(nodes) if node in places}
    dag, is_past = _dag(graph, nodes), lags_of(nodes) > 0
    loose = {end for edge in graph.undirected for end in edge}
    below = {node: nx.descendants(dag, node) for node in column}
    for pair in combinations(column, 2):
        if pair[0] in dag[pair[1]] or pair[1] in dag[pair[0]] or is_past[list(pair)].all():
            continue
        ways = [
            (a, b)
            for a, b in (pair, pair[::-1])
            if a not in below[b] and not is_past[b] and dag.pred[b].keys() <= column.keys()
        ]
        if ways:
            a, b = min(ways, key=lambda way: len(dag.pred[way[1]]))
            given = set(dag.pred[b])
        else:
            a, b = pair
            given = nx.find_minimal_d_separator(dag, a, b, restricted=set(column))
        if given is not None:
            is_family = bool(ways) and nodes[b] not in loose
            yield _Claim(column[a], column[b], tuple(column[i] for i in sorted(given)), is_family)


def _log_p_values(cases: Cases, claims: list[_Claim], test: str | None) -> Floats:
    """NaN where too few rows are left. Claims that have the same rows share their summary."""
    is_missing, targets = cases.missing_cells(), cases.targets
    incomplete = frozenset(np.flatnonzero(is_missing.any(axis=0)).tolist())
    ever_set = frozenset(np.nonzero(targets.interventions)[1].tolist() if targets else ())
    groups = defaultdict(list)
    for i, (a, b, given, is_family) in enumerate(claims):
        unset = ever_set & {b} if is_family else ever_set
        groups[incomplete & {a, b, *given}, unset].append(i)
    found = np.full(len(claims), np.nan)
    for (needed, unset), own in tracked(list(groups.items()), "checking", "sets of rows"):
        rows = ~is_missing[:, list(needed)].any(axis=1)
        if targets:
            rows &= ~targets.interventions[:, list(unset)].any(axis=1)[targets.of_case]
        if rows.sum() >= _FEWEST_ROWS:
            some = cases.with_frame(cases.frame[rows], None)
            found[own] = _test_all(some, [claims[i] for i in own], test)
    return found


def _test_all(cases: Cases, claims: list[_Claim], test: str | None) -> Floats:
    used = np.unique([i for a, b, given, _ in claims for i in (a, b, *given)])
    with silenced():
        data = encode_for(cases.of_columns(used), test)
    tester = make_tester(data, max(len(one.given) for one in claims))
    logs = []
    for a, b, given, _ in tracked(claims, "testing", "pairs"):
        places = np.searchsorted(used, [a, b, *given])
        logs.append(strict_log_p_value(tester, data, int(places[0]), int(places[1]), places[2:]))
    return np.array(logs)


def _notes_on_rows(cases: Cases, logs: Floats) -> list[str]:
    notes = []
    if n_incomplete := cases.missing_cells().any(axis=1).sum():
        notes.append(
            f"There are missing values in {n_incomplete:,} of {cases.n_cases:,} rows. Each test "
            "has the rows in which its own variables are known. Unless values are missing by "
            "chance alone, that can reject a graph that is right."
        )
    if n_untested := np.isnan(logs).sum():
        notes.append(
            f"{n_untested:,} of {len(logs):,} pairs were not tested, since fewer than "
            f"{_FEWEST_ROWS} rows have their values and are free of interventions that matter."
        )
    return notes
