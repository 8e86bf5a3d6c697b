"""Before a study starts: refusing what cannot work, and compiling what it will need."""

import contextlib
import warnings
from dataclasses import replace
from typing import Any

from bnlab.comparison.measure import Estimate, Truth, measure
from bnlab.core import limits
from bnlab.core.plugins import Plugin
from bnlab.core.series import lags_of
from bnlab.graph import Graph, to_matrix
from bnlab.learning.methods import TRIAL_CASES, apply, bind_learner, cases_for, check_learner
from bnlab.learning.scores.cases import Cases
from bnlab.simulation import draw, simulate, table_of
from bnlab.study.plan import Group, Plan

_LONG = 20_000  # cases, past which no other code is compiled


def prepare(plan: Plan) -> Plan:
    """Refuse a built-in source that is too wide, or whose columns a learner cannot take.

    The plan gains the options of small tables like its sources', on which to warm up.
    """
    tables: list[dict[str, Any]] = []
    by_size = sorted(plan.groups, key=lambda group: group.n_cases)  # so the longest stays
    for name, group in {one.columns["source"]: one for one in by_size}.items():
        table: dict[str, Any] = {"kind": "random", "n_cases": min(by_size[-1].n_cases, _LONG)}
        if group.source.builtin and (cases := _tried_out(plan, name, group)).has_continuous:
            is_mixed = (cases.frame.dtypes == "category").any()
            table = {"kind": "sem", "n_cases": 100, "discrete": is_mixed / 3}
        table["missing"] = 0.1 if group.recording.missing else 0
        table["intervened"] = 0.5 if group.recording.intervened else 0
        if table not in tables:
            tables.append(table)
    return replace(plan, warm_tables=tuple(tables))


def _tried_out(plan: Plan, name: str, group: Group) -> Cases:
    """Copies of one plain case of a built-in source, which all the plan's learners can take."""
    try:
        _, truth, data = draw(group.source, 1, group.seeds(0)[0], group.recording)
        limits.require_table_size(group.n_cases + group.n_test, len(truth.nodes))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    has_knowledge = any(one.knowledge is not None for one in plan.learners)
    if lags_of(truth.nodes).any() and (group.n_test or has_knowledge):
        raise ValueError(f"{name}: a study of time series takes neither n_test nor knowledge")
    is_incomplete = group.recording.missing > 0
    if (table := table_of(group.source)) is not None:  # which may be incomplete or have targets
        data = table[data.columns].bfill().head(1).reset_index(drop=True)
        is_incomplete |= table.isna().any(axis=None)
    cases = Cases(data.iloc[[0] * min(group.n_cases, TRIAL_CASES)])
    for learner in plan.learners:
        try:
            if learner.method.builtin:
                _require_fit(learner.method, cases, is_incomplete)
        except ValueError as error:
            raise ValueError(f"{learner.columns['learner']} on {name}: {error}") from None
    return cases


def _require_fit(method: Plugin, cases: Cases, is_incomplete: bool) -> None:
    if is_incomplete and method.settings["incomplete"] == "state" and cases.has_continuous:
        raise ValueError(
            "incomplete='state' has no state to give a missing value of a continuous variable: use "
            "'impute' or 'drop'"
        )
    own, _ = cases_for(method, cases)
    with warnings.catch_warnings(action="ignore"):
        check_learner(method, own)
        if cases.has_continuous or method.settings.get("score") == "bge":  # it may refuse a column
            method(own, 0)


def warm_up(plan: Plan) -> None:
    """Import, and compile or load, what our learners need, so that no run is charged for that.

    Done before the workers start, this spares them all compiling the same code at once.
    """
    methods = [learner.method for learner in plan.learners]
    uses = {(one.name, one.builtin, _compiled_for(one)) for one in methods if one.builtin}
    for table in plan.warm_tables if uses else ():
        cases = Cases(simulate(**table, n_variables=3, seed=0)[0])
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
