"""Diagnostics: whether the prior and the model fit the table, and it agrees with its user.

`bayes` expects uneven probabilities. Where few rows spread evenly over many states, as quantile
bins make them, it explains the evenness with parents, and so finds edges in pure noise.
"""

import math
import re
import warnings
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom, chi2

from bnlab.advice.columns import ASKED, CONTEXT, TARGETS, is_continuous_context
from bnlab.advice.effects import Ridge, normal_scores, regressors
from bnlab.advice.posterior import FIRM, Estimated, Posteriors, Question, direction_shares
from bnlab.advice.prepare import Asked
from bnlab.core.arrays import Matrix
from bnlab.graph.projection import ancestry
from bnlab.learning.independence import (
    Tester,
    default_test,
    encode_for,
    log_p_values,
    make_tester,
)
from bnlab.learning.posterior.edges import MOST_EXACT, edge_probabilities
from bnlab.learning.scores.cases import Cases, within_context
from bnlab.learning.scores.seam import reads_moments

_LIKELY_PER_VARIABLE, _SURE = 0.35, 2  # edges above 0.5, and above 0.9, that noise may get


class Verdict(NamedTuple):
    """The score to use, a note on the check, and a clause if that score failed it."""

    score: str
    note: str
    failure: str | None


def choose_score(
    data: pd.DataFrame, scores: Sequence[str], max_parents: int, rng: np.random.Generator
) -> Verdict:
    """The first of `scores` that passes, or else the one that comes nearest."""
    tried = {}
    for score in scores:
        tried[score] = _in_noise(data, score, max_parents, rng)
        if tried[score][0] <= 1:
            break
    score = min(tried, key=tried.__getitem__)
    excess, n_edges = tried[score]
    found = (
        f"With each column shuffled, so that no edge is real, the method finds {n_edges:.1f} "
        "edges on average"
    )
    if excess > 1:
        failure = (
            f"the table has too few rows, since its shuffled columns give {n_edges:.1f} edges (use "
            "fewer bins, states or columns)"
        )
        return Verdict(score, f"{found}.", failure)
    if len(tried) > 1:
        found += (
            f". It uses the cautious score {score}, since the usual one found "
            f"{tried[scores[0]][1]:.1f}. So it may miss more real edges than it expects to"
        )
    return Verdict(score, f"{found}.", None)


def _in_noise(
    data: pd.DataFrame, score: str, max_parents: int, rng: np.random.Generator
) -> tuple[float, float]:
    """How far shuffled tables go towards the limits, as a ratio, and their edges above 0.5."""
    n, counts = data.shape[1], []
    seen = {
        name: column.dropna().array for name, column in data.items()
    }  # which stand in for missing ones
    for _ in range(5 if n <= MOST_EXACT else 2):
        shuffled = {
            name: one.take(rng.permutation(len(data)) % len(one)) for name, one in seen.items()
        }
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            arcs = edge_probabilities(
                pd.DataFrame(shuffled), score=score, max_parents=max_parents, seed=rng
            ).to_numpy()
        counts.append([(arcs + arcs.T > level).sum() / 2 for level in (0.5, 0.9)])
    likely, sure = np.mean(counts, axis=0)
    return max(likely / (_LIKELY_PER_VARIABLE * n), sure / _SURE), likely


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


_BATCH = re.compile(
    r"(?:^|[^a-z])(?:batch|site|plate|run|lab|cent(?:er|re)|cohort|cluster|experiment|condition"
    r"|hospital|clinic|school|classroom|subject|participant|patient|litter|block|plot|session"
    r"|donor|operator|machine)(?:[^a-z]*(?:id|no|number|name|code))?[^a-z]*$"
)


def batch_notes(data: pd.DataFrame, asked: Asked, edges: pd.DataFrame) -> Iterator[str]:
    """One warning for them all. A column that the user has already placed is not among them."""
    prepared, neighbours = (
        asked.prepared,
        pd.concat([edges["parent"], edges["child"]]).value_counts(),
    )
    hubs = neighbours.index[neighbours >= max(4, 2 / 3 * (len(prepared.variables) - 1))]
    placed = {name for groups in asked.known.values() for group in groups for name in group}
    reasons = {
        name: _reason(name, data[name], name in hubs and name not in prepared.ordered)
        for name, use in prepared.uses.items()
        if use not in (ASKED, CONTEXT, TARGETS)
        and name not in {*placed, asked.outcome}
        and not is_continuous_context(data[name])
    }
    if found := [f"{name} ({reason})" for name, reason in reasons.items() if reason]:
        yield (
            f"Take care: the rows may come in batches or clusters. See {', '.join(found[:5])}. If "
            "that is no subject of your study, give it as context, which takes it out."
        )


def _reason(name: Hashable, column: pd.Series, is_hub: bool) -> str | None:
    labels = pd.factorize(column.dropna().astype(str))[0]
    n_labels, n_runs = labels.max(initial=0) + 1, np.count_nonzero(np.diff(labels)) + 1
    if not 2 <= n_labels <= len(labels) / 2:
        return None
    if _BATCH.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()):
        return "by its name"
    if n_labels > 2 and n_runs == n_labels:
        return "its rows come in blocks"
    return "it is joined to most variables" if n_labels > 2 and is_hub else None
