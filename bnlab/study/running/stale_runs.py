"""Saying why runs that a folder already holds are being computed again."""

from typing import Any

import pandas as pd

from bnlab.study.planning.keys import UNCHECKED, Key
from bnlab.study.planning.plan import Plan
from bnlab.study.results.row_format import KEY

_MOST_NAMES = 3


def why_again(plan: Plan, earlier: dict[str, Any], stored: pd.DataFrame) -> str:
    """One line on the runs of the `earlier` manifest that `plan` has by name but cannot use.

    It is empty if there are none.
    """
    stored = stored.loc[stored["replicate"] < plan.replicates, [*KEY, "status"]]
    runs = stored = stored.astype({"group": object, "learner": object})
    for kind, entries, naming in (
        ("group", plan.groups, ("source", "n_cases")),
        ("learner", plan.learners, ("learner",)),
    ):
        keys = {tuple(one.columns[key] for key in naming): one.key for one in entries}
        matches = [
            (then["key"], keys[name].name, name[0], _change(then, keys[name]))
            for then in earlier[f"{kind}s"]
            if (name := tuple(then["columns"][key] for key in naming)) in keys
        ]
        columns = [kind, f"new_{kind}", f"{kind}_name", f"{kind}_change"]
        runs = runs.merge(pd.DataFrame(matches, columns=columns, dtype=object), on=kind)
    new = ["new_group", "replicate", "new_learner"]
    served = pd.MultiIndex.from_frame(stored.loc[stored["status"] == "ok", KEY])
    runs = runs[~pd.MultiIndex.from_frame(runs[new]).isin(served)].drop_duplicates(new)
    if runs.empty:
        return ""
    reasons = [
        f"for {_listed(names.unique().tolist())}, {change}"
        for kind in ("group", "learner")
        for change, names in runs.groupby(f"{kind}_change", sort=False)[f"{kind}_name"]
        if change
    ]
    if n_failed := (runs["status"] != "ok").sum():
        reasons.append(f"{n_failed:,} had failed")
    return f"computing {len(runs):,} stored runs again: {'; '.join(reasons)}"


def _change(then: dict[str, Any], now: Key) -> str:
    if then["key"] == now.name:
        return ""
    if UNCHECKED in now.parts:
        return UNCHECKED
    if "key_parts" not in then:
        return "release 1 stored them, and something has changed or cannot be checked"
    parts = then["key_parts"]
    changed = [part for part in now.parts if parts.get(part) != now.parts[part]]
    is_code = UNCHECKED in parts or not changed  # it uses other things than it did
    return f"{'its code' if is_code else ' and '.join(changed)} changed"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
