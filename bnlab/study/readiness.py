"""Before a study starts: refusing what cannot work, and compiling what it will need."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bnlab.comparison.measure import Estimate, Truth, measure
from bnlab.core import limits
from bnlab.core.frames import is_discrete
from bnlab.core.plugins import Plugin
from bnlab.core.series import lags_of
from bnlab.graph import Graph, to_matrix
from bnlab.learning.methods import TRIAL_CASES, apply, bind_learner, cases_for
from bnlab.learning.scores.cases import Cases
from bnlab.simulation import draw, simulate, table_of
from bnlab.study.plan import Group, Plan

_LONG = 20_000  # cases, past which no other code is compiled
_SHORT = 10  # and below which


def check_fit(plan: Plan) -> None:
    """Refuse a built-in source that is too wide, or whose columns a learner cannot take."""
    for name, group, data, truth in _first_cases(plan):
        try:
            limits.require_table_size(group.n_cases + group.n_test, len(truth.nodes))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        is_series = lags_of(truth.nodes).any()
        if is_series and (group.n_test or any(one.knowledge is not None for one in plan.learners)):
            raise ValueError(f"{name}: a study of time series takes neither n_test nor knowledge")
        cases = Cases(data.iloc[[0] * min(group.n_cases, TRIAL_CASES)])
        table = table_of(group.source)
        is_incomplete = group.recording.missing or (
            table is not None and table.isna().any(axis=None)
        )
        for learner in plan.learners:
            if not (method := learner.method).builtin:
                continue
            try:
                if is_incomplete:
                    _check_treatment(method.settings["incomplete"], cases)
                own, _ = cases_for(method, cases)
                if method.builtin.check:
                    method.builtin.check(n_variables=len(own.names), **method.settings)
                names_columns = any(isinstance(v, list | dict) for v in method.canonical().values())
                if names_columns or cases.has_continuous or _is_for_continuous(method):
                    with warnings.catch_warnings(action="ignore"):
                        method(own, 0)
            except ValueError as error:
                raise ValueError(f"{learner.columns['learner']} on {name}: {error}") from None


def _check_treatment(incomplete: str | None, cases: Cases) -> None:
    if incomplete == "state" and cases.has_continuous:
        raise ValueError(
            "incomplete='state' has no state to give a missing value of a continuous variable: use "
            "'impute' or 'drop'"
        )


def _is_for_continuous(method: Plugin) -> bool:
    return method.settings.get("score") == "bge" or method.settings.get("penalty", 1) != 1


def warm_up(plan: Plan) -> None:
    """Import, and compile or load, what our learners need for tables like the plan's.

    Done before the workers start, this spares them all compiling the same code at once.
    """
    methods = [learner.method for learner in plan.learners]
    uses = {(one.name, one.builtin, _compiled_for(one)) for one in methods if one.builtin}
    for data in _small_tables(plan):
        cases = Cases(data)
        for name, builtin, options in uses:
            # A user's source may be of another kind, and what is said of these tables is no news.
            with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
                apply(bind_learner(name, dict(options)), cases, 0)
                if builtin.warm_up:
                    builtin.warm_up(cases)
    arc = to_matrix(Graph("abc", [("a", "b")]))
    measure(Truth(arc, 3), Estimate(arc), None, ())


def _compiled_for(method: Plugin) -> tuple[tuple[str, str], ...]:
    keys = ("score", "test", "incomplete")
    return tuple((key, one) for key in keys if (one := method.settings.get(key)))


def _first_cases(plan: Plan) -> Iterator[tuple[str, Group, pd.DataFrame, Graph]]:
    """Each built-in source's name and longest group, with one plain case and its truth."""
    by_size = sorted(plan.groups, key=lambda group: group.n_cases)  # so the longest stays
    groups = {group.columns["source"]: group for group in by_size if group.source.builtin}
    for name, group in groups.items():
        try:
            _, truth, plain = draw(group.source, 1, group.seeds(0)[0], group.recording)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        if (table := table_of(group.source)) is not None:  # which may be incomplete or have targets
            plain = table[plain.columns].bfill().head(1).reset_index(drop=True)
        yield name, group, plain, truth


def _small_tables(plan: Plan) -> Iterator[pd.DataFrame]:
    """Tables of three variables, with missing values and interventions where the plan has them."""
    uses = {(bool(one.recording.missing), bool(one.recording.intervened)) for one in plan.groups}
    for options in _shapes(plan, loses_rows=any(map(any, uses))):
        for is_incomplete, has_targets in uses:
            shares: dict[str, Any] = {"missing": is_incomplete / 10, "intervened": has_targets / 2}
            yield simulate(**options, **shares, seed=0, n_variables=3)[0]


def _shapes(plan: Plan, *, loses_rows: bool) -> Iterator[dict[str, Any]]:
    """Counts are compiled for a length, and moments for a mixture."""
    continuous = {name: data for name, _, data, _ in _first_cases(plan) if not is_discrete(data)}
    for is_mixed in {(data.dtypes == "category").any() for data in continuous.values()}:
        yield {"kind": "sem", "n_cases": 100, "discrete": is_mixed / 3}
    sizes = [
        min(one.n_cases, _LONG) for one in plan.groups if one.columns["source"] not in continuous
    ]
    for n_cases in {_SHORT if loses_rows else min(sizes), max(sizes)} if sizes else ():
        yield {"kind": "random", "n_cases": n_cases}
