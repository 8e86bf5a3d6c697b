"""Whether the model fits the table, and whether the table agrees with what its user knows."""

import math
from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from scipy.stats import binom, chi2

from bnlab.advice.edges import FIRM, direction_shares
from bnlab.advice.sizes.regression import Ridge, regressors
from bnlab.advice.sizes.strengths import normal_scores
from bnlab.advice.weighing import Estimated, Posteriors, Question
from bnlab.core.arrays import Matrix
from bnlab.graph.projection import ancestry
from bnlab.learning.independence.seam import (
    Tester,
    default_test,
    encode_for,
    log_p_values,
    make_tester,
)
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.context import within_context
from bnlab.learning.scores.encoded import reads_moments

LEVEL = 0.01  # for all the independences of one graph together
_PLAIN = 0.05  # the level of a test on one pair alone
_GRAPHS = 10  # of those drawn; one that fits is enough
_NEARLY_ALL = 0.8  # a share of missing values in some rows
_INTERACTION = (
    0.1  # the share of a continuous variable's error that products of its parents may explain
)
_BY_CHANCE = 1e-4  # the p-value that either needs


def broken_independence(q: Question, found: Estimated) -> str | None:
    """The worst failure of the drawn graph that fits best, if that has one.

    A graph says that a variable, given its parents, is independent of all that it does not act on.
    """
    version, names = found.version_of[0], q.cases[0].names
    graphs = found.graphs[found.version_of == version][:_GRAPHS]
    testers = _testers(q, q.versions[version])
    worst = [_worst_pair(graph, testers) for graph in graphs]
    log_p, child, other = max(worst)
    if log_p >= math.log(LEVEL):
        return None
    return (
        f"{names[other]} and {names[child]} are related in a way that the network does not explain"
    )


def interacting_parents(q: Question, dag: Matrix) -> str | None:
    """The first continuous variable whose parents interact strongly, which `additive` ignores."""
    whole = q.versions[0]
    for child in np.flatnonzero(dag.sum(axis=0) > 1).tolist():
        rows = whole.frame[~whole.targets.is_set(child)] if whole.targets else whole.frame
        if rows.dtypes.iloc[child] == "category" or len(rows) < 2:
            continue
        given = [*np.flatnonzero(dag[:, child]), *range(q.n_variables, rows.shape[1])]
        columns, y = [rows.iloc[:, i] for i in given], normal_scores(rows.iloc[:, child])[:, None]
        adding, joint = (Ridge(regressors(columns, len(y), products=one)) for one in (False, True))
        share = 1 - (joint.residuals(y) ** 2).sum() / ((adding.residuals(y) ** 2).sum() or 1)
        n_more = max(adding.freedom - joint.freedom, 1)
        if share > _INTERACTION and y.any() and chi2.sf(share * joint.freedom, n_more) < _BY_CHANCE:
            return f"the parents of {whole.names[child]} interact, which the model leaves out"
    return None


def blind_spots(table: pd.DataFrame, variables: list[Hashable]) -> dict[Hashable, str]:
    """The variables that are nearly always missing in one state or tenth of another column.

    A missing value only gets a value that its column shows, so there the imputations may be far
    off.
    """
    is_missing = table[variables].isna()
    is_missing, found = is_missing.loc[:, is_missing.any()], dict[Hashable, str]()
    for other, column in table.items():
        groups = column if column.dtype == "category" else np.ceil(10 * column.rank(pct=True))
        by_group, seen = is_missing.groupby(groups, observed=True), is_missing[column.notna()]
        n_missing, sizes = by_group.sum().to_numpy(float), by_group.size().to_numpy()[:, None]
        is_odd = binom.sf(n_missing - 1, sizes, seen.mean().to_numpy()) < _BY_CHANCE
        for name in is_missing.columns[(is_odd & (n_missing >= _NEARLY_ALL * sizes)).any(axis=0)]:
            found.setdefault(
                name,
                f"{name} is nearly always missing at some values of {other}, so its imputations "
                "there are guesses (compare with the option incomplete set to 'drop')",
            )
    return found


def unrelated(q: Question) -> Matrix:
    """The pairs that show no relation on their own, with nothing held fixed."""
    tester = make_tester(encode_for(q.cases[0], default_test(reads_moments(q.score))), 1)
    everyone, none = np.arange(q.n_variables), np.arange(0)
    is_unrelated = np.zeros((q.n_variables,) * 2, dtype=bool)
    for one in everyone[1:].tolist():
        is_unrelated[one, :one] = log_p_values(tester, one, none, everyone[:one]) > math.log(_PLAIN)
    return is_unrelated | is_unrelated.T


def _testers(q: Question, whole: Cases) -> list[Tester | None]:
    """For each variable, a tester on the rows in which it was not set."""
    test, n = default_test(reads_moments(q.score)), q.n_variables

    def on(rows: pd.DataFrame) -> Tester | None:
        if len(rows) < 2:
            return None
        cases = within_context(whole.with_frame(rows, None), n)
        return make_tester(encode_for(cases, test), q.max_parents)

    everything, targets = on(whole.frame), whole.targets
    return [
        on(whole.frame[~targets.is_set(i)]) if targets and targets.is_set(i).any() else everything
        for i in range(n)
    ]


def _worst_pair(graph: Matrix, testers: list[Tester | None]) -> tuple[float, int, int]:
    """The least log p-value, with Bonferroni's correction, and its two variables."""
    is_apart = ~(ancestry(graph) | graph.T | np.eye(len(graph), dtype=bool))
    worst, n_tests = (0.0, 0, 0), 1
    for child, tester in enumerate(testers):
        if tester is not None and len(others := np.flatnonzero(is_apart[child])):
            logs = log_p_values(tester, child, np.flatnonzero(graph[:, child]), others)
            worst = min(worst, (logs.min(), child, int(others[logs.argmin()])))
            n_tests += len(others)
    return worst[0] + math.log(n_tests), worst[1], worst[2]


def contradictions(q: Question, free: Posteriors) -> Iterator[str]:
    """What the data are sure of without the user's knowledge, and that knowledge rules out."""
    names, required, forbidden = q.cases[0].names, q.knowledge.required, q.knowledge.forbidden
    is_barred, edges = forbidden & forbidden.T, free.least_edges
    is_sure = edges * direction_shares(q, free, q.apart) >= FIRM
    for a, b in np.argwhere(is_sure & (forbidden | required.T) & ~is_barred):
        yield f"point from {names[a]} to {names[b]}"
    for a, b in np.argwhere(np.triu(is_barred & (edges >= FIRM))):
        yield f"join {names[a]} and {names[b]}"
    for a, b in np.argwhere(required & (free.full.edges <= 1 - FIRM)):
        yield f"show no edge from {names[a]} to {names[b]}"
