"""From what was asked to a network, with every reason to doubt it."""

import math
import warnings
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

from bnlab.advice.edges import FIRM, ROWS, likely_edges
from bnlab.advice.effects import Drawn
from bnlab.advice.graphs import SUBSAMPLES, Graphs, compelled_shares, find_graphs, members_of
from bnlab.advice.question import MOST_ROWS, Question, check_within
from bnlab.advice.rows import Failure, Rows
from bnlab.core.arrays import Matrix
from bnlab.core.frames import DataWarning
from bnlab.core.names import listed
from bnlab.graph import from_matrix
from bnlab.graph.paths import ancestry
from bnlab.learning.scores.cases import within_context
from bnlab.learning.scores.seam import encode, make_scorer

_TESTED = 4  # graphs of subsamples, besides that of the likely edges
_NEARLY_ALL = 0.8  # a share of missing values in some rows
_BY_CHANCE = 1e-4  # the p-value that it needs


class Network(NamedTuple):
    """The network of a table."""

    question: Question
    graphs: Graphs
    drawn: Drawn
    edges: pd.DataFrame
    dag: Matrix  # each edge from its `parent` to its `child`
    failures: list[Failure]
    notes: list[str]


def find_network(q: Question) -> Network:
    """Learn the graphs, measure their edges, and check the result against the table."""
    names, whole = q.recorded.frame.columns, within_context(q.versions[0], len(q.variables))
    with warnings.catch_warnings(record=True) as caught:  # which are of the whole table
        warnings.simplefilter("always")
        make_scorer(encode(whole, q.score), 1.0, 1.0, 1)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        found = find_graphs(q, q.known)
        free = find_graphs(q, {}, SUBSAMPLES // 2) if q.known else found
    members, rows = members_of(found.classes(q.apart | q.told), q.seed), Rows(q)
    edges, dag = likely_edges(rows, found, free, members)
    blind = _blind_spots(q.table, q.variables)
    is_guess = q.recorded.missing_cells() & names.isin(list(blind))
    drawn = Drawn(rows, members, np.array(list(map(ancestry, members))), is_guess)

    is_doubted = bool(edges["doubt"].eq(ROWS).any())
    on_rows, notes = rows.diagnosis(is_doubted), list(q.notes)
    if on_rows and not is_doubted:
        notes.append(f"Take care: {on_rows} No firm edge seems to be due to the order of the rows.")
    # The tests of the network take the rows to be independent.
    first = on_rows if is_doubted else _missing_edge(q, [dag, *found.dags[:_TESTED]])
    failures = [*([first] if first else []), *list(blind.values())[:3]]
    if (is_full := (found.dags.sum(axis=1) == q.max_parents).mean(axis=0) > 0.5).any():
        full = listed(map(str, names[is_full]))
        clause = f"{full} may need more direct causes than the {q.max_parents} allowed"
        failures.append(Failure(clause, "Raise max_parents."))
    warned = (str(one.message) for one in caught if one.category is DataWarning)
    failures += map(Failure, dict.fromkeys(warned))
    is_hub = (dag | dag.T).sum(axis=0) >= max(4, 2 / 3 * (len(names) - 1))
    notes += [*_on_knowledge(q, free), *rows.batch_notes(list(names[is_hub & ~q.has_order]))]
    return Network(q, found, drawn, edges, dag, failures, notes)


def _missing_edge(q: Question, dags: list[Matrix]) -> Failure | None:
    """What the table rejects of the first of some graphs, unless one of them fits.

    The test has as many rows as a subsample may, since more would find what no graph could.
    """
    table, rejected = q.table.iloc[:: math.ceil(len(q.table) / MOST_ROWS)], []
    for dag in dags:
        tests = check_within(table, q.context, from_matrix(q.variables, dag))
        rejected.append(tests[tests["rejected"]])
        if rejected[-1].empty:
            return None
    more = f", as are {len(rejected[0]) - 1} more pairs" if len(rejected[0]) > 2 else ""
    a, b = rejected[0].iloc[0][["a", "b"]]
    return Failure(f"{a} and {b} are related in a way that the network does not explain{more}")


def _blind_spots(table: pd.DataFrame, variables: list[Hashable]) -> dict[Hashable, Failure]:
    """The variables that are nearly always missing in one state or tenth of another column.

    A missing value only gets a value that its column shows, so there the imputations may be far
    off.
    """
    is_missing = table[variables].isna()
    is_missing, found = is_missing.loc[:, is_missing.any()], dict[Hashable, Failure]()
    for other, column in table.items():
        groups = column if column.dtype == "category" else np.ceil(10 * column.rank(pct=True))
        by_group, seen = is_missing.groupby(groups, observed=True), is_missing[column.notna()]
        n_missing, sizes = by_group.sum().to_numpy(float), by_group.size().to_numpy()[:, None]
        is_odd = binom.sf(n_missing - 1, sizes, seen.mean().to_numpy()) < _BY_CHANCE
        for name in is_missing.columns[(is_odd & (n_missing >= _NEARLY_ALL * sizes)).any(axis=0)]:
            clause = (
                f"{name} is nearly always missing at some values of {other}, so its imputations "
                "there are guesses"
            )
            found.setdefault(name, Failure(clause, "Compare with incomplete set to 'drop'."))
    return found


def _on_knowledge(q: Question, free: Graphs) -> Iterator[str]:
    """What the data are sure of without the user's knowledge, and that knowledge rules out."""
    if len(q.known.get("tiers", ())) == 1:
        yield (
            "Take care: one tier alone says nothing, since a column in no tier is free. Put the "
            "later columns in a second tier."
        )
    names, required, forbidden = q.recorded.names, q.knowledge.required, q.knowledge.forbidden
    is_barred = forbidden & forbidden.T
    is_sure = free.edges * compelled_shares(free.classes(q.apart)) >= FIRM
    kinds = {
        "point from {} to {}": is_sure & (forbidden | required.T) & ~is_barred,
        "join {} and {}": np.triu(is_barred & (free.edges >= FIRM)),
        "show no edge from {} to {}": required & (free.edges <= 1 - FIRM),
    }
    against = [
        words.format(names[a], names[b])
        for words, cells in kinds.items()
        for a, b in np.argwhere(cells)
    ]
    if against:
        yield (
            f"Take care: the data alone go against what you stated. They {listed(against, 6)}. "
            "Either that is wrong, or the model does not fit there."
        )
