"""`run_study`: compute the runs that a store lacks, on all cores."""

import functools
import shutil
import tempfile
import time
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import loky
import pandas as pd

from bnlab.core import limits
from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.names import listed, to_csv
from bnlab.core.options import Count, check
from bnlab.core.progress import bar, say
from bnlab.study import executors
from bnlab.study.executors import Schedule
from bnlab.study.keys import Key
from bnlab.study.plan import Plan, make_plan
from bnlab.study.readiness import check_fit
from bnlab.study.rerun import keep_copy
from bnlab.study.results import Results, open_results
from bnlab.study.runs import Row
from bnlab.study.storage import KEY, Store, best_rows
from bnlab.study.tuning import trial_of, with_choices
from bnlab.study.usage import Usage, changes, with_versions

_ROWS_PER_PART = 20_000


def run_study(
    study: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: Any = None,
) -> Results:
    """Run every learner on the same data sets from every source.

    Parameters
    ----------
    study : str, path or dict
        A bundled name, a YAML file, or a dict. It needs `n_cases`, `sources` (each with a `kind`
        and the options of `simulate`) and `learners` (each with a `method` and the options of
        `learn`). It may have `replicates` (100), `seed` (0), `timeout`, `n_test`, `extra_metrics`,
        `name` and `notebook`. Every list is swept. The method `command` runs another program,
        as in `{"method": "command", "run": "Rscript hc.R {data} {graph} {seed}"}`.
    out : str or path, optional
        The folder for the results, `summary.csv`, and in `rerun` a copy of the study with its
        files and versions. Runs that it holds already are not repeated.
    workers : int, optional
        The number of processes. By default, one per core.
    scheduler : str, or a Dask cluster or client, optional
        Where to run, in place of local workers.

    Returns
    -------
    Results
        With `runs`, `summary`, `contrast`, `graphs`, `data` and `query`.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 6}
    >>> study = {"replicates": 10, "n_cases": [50, 500], "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["k2", "tabu"]}, workers=1)
    >>> results.summary("learner")[["learner", "n_runs", "n_failed"]]
      learner  n_runs  n_failed
    0      k2      20         0
    1    tabu      20         0
    """
    return run_plan(make_plan(study), out, workers, scheduler)


def run_plan(
    plan: Plan, out: PathLike | None, workers: int | None, scheduler: Any = None
) -> Results:
    """`run_study`, for a study that is already checked."""
    if workers is not None and scheduler is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    workers = check_workers(workers)
    folder = Path(tempfile.mkdtemp(prefix="bnlab-") if out is None else out).expanduser()
    store = Store(folder)
    if out is None:
        weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
    OutputFolder(folder).require_writable(["summary.csv"])
    check_fit(plan)
    with executors.connect(scheduler) as client, store.writing() as earlier:
        if any(one.candidate for one in plan.learners):
            plan = _tune(plan, Store(store.tuning), client, workers)
        schedule, usages = _resume(plan, store, earlier)
        is_copied = out is not None and not plan.is_part
        if is_copied and (lacking := keep_copy(plan, folder, frozenset().union(*usages))):
            _say(plan, f"not copied to rerun/: {'; '.join(lacking)}")
        if schedule.n_missing:
            usage = _compute(plan, schedule, store, client, workers)
            if is_copied and usage:
                keep_copy(plan, folder, usage.union(*usages))
            _warn_of_changes(changes(usage, plan.folder))
        results = open_results(store, plan)
        if out is not None:
            OutputFolder(folder).write({"summary.csv": to_csv(results.summary())})
    if failures := _failures(results):
        warnings.warn(failures, stacklevel=3)
    return results


def check_workers(workers: int | None) -> int:
    """The number of processes to use."""
    checked: int = loky.cpu_count() if workers is None else check("workers", workers, Count)
    limits.require_within(checked, limits.WORKERS, "workers")
    return checked


def _tune(plan: Plan, store: Store, client: Any, workers: int) -> Plan:
    """Try out the candidates in a store of their own, which no report reads."""
    trial = trial_of(plan)
    with store.writing() as earlier:
        schedule, _ = _resume(trial, store, earlier)
        if schedule.n_missing:
            _compute(trial, schedule, store, client, workers)
    results = open_results(store, trial)
    if failures := _failures(results):
        _say(trial, failures)
    return with_choices(plan, results)


def _resume(
    plan: Plan, store: Store, earlier: dict[str, Any] | None
) -> tuple[Schedule, list[Usage]]:
    """Set the stale rows aside. Give the runs that are left to do, and what the others used."""
    rows = store.read(set_aside=True)
    is_planned = rows["group"].isin([one.key.name for one in plan.groups])
    is_planned &= rows["learner"].isin([one.key.name for one in plan.learners])
    usages = store.read_usages(rows[is_planned])
    changed = {name: found for name in usages if (found := changes(usages[name], plan.folder))}
    by_part = rows[rows["usage"].isin(list(changed))].groupby("part", observed=True)["usage"]
    stale = {str(part): sorted(set(names)) for part, names in by_part}
    store.write_manifest(plan, stale)
    fresh = best_rows(rows, stale)
    schedule = Schedule(plan, fresh)
    if earlier and earlier["name"] != plan.name:
        _say(
            plan, f"takes the place of {earlier['name']!r} in this folder, whose rows stay on disk"
        )
    if earlier and schedule.n_missing:
        served = best_rows(rows, earlier.get("stale", {}))
        _say_why_again(plan, earlier, served, fresh, changed)
    return schedule, [usages[name] for name in usages.keys() - changed.keys()]


def _say(plan: Plan, line: str) -> None:
    say(f"{plan.name}: {line}")


def _compute(plan: Plan, schedule: Schedule, store: Store, client: Any, workers: int) -> Usage:
    """Compute and store the missing rows, and give all that they used."""
    versioned, usages = functools.cache(with_versions), set[Usage]()
    n_stored = schedule.n_wanted - schedule.n_missing
    unsaved: list[Row] = []
    with (
        executors.cluster(plan, client) if client else executors.local(plan, workers) as executor,
        bar(plan.name, "runs", total=schedule.n_wanted, initial=n_stored) as progress,
    ):
        began = saved_at = time.monotonic()
        try:
            for rows in executors.finished_rows(executor, schedule):
                for row in rows:
                    row["usage"] = versioned(row["usage"])
                    usages.add(row["usage"])
                unsaved += rows
                progress.update(len(rows))
                # Saving less often as time goes on keeps a night's parts to hundreds.
                now = time.monotonic()
                due = now - saved_at > min(max(1, (now - began) / 50), 60)
                if len(unsaved) >= _ROWS_PER_PART or (unsaved and due):
                    store.append(unsaved)
                    unsaved, saved_at = [], now
        finally:
            if unsaved:
                store.append(unsaved)
    return frozenset().union(*usages)


def _warn_of_changes(names: list[str]) -> None:
    if names:
        warnings.warn(
            f"{listed(names)} changed while the study ran, or differed on a worker, so some runs "
            "may be stale: running the study again computes those anew",
            stacklevel=4,
        )


def _failures(results: Results) -> str:
    runs = results.runs
    failed = runs[runs["status"] != "ok"]
    if failed.empty:
        return ""
    first = failed.iloc[0]
    return (
        f"{len(failed):,} of {len(runs):,} runs failed. The first is {first['learner']} on "
        f"{first['source']}: {first['message']}"
    )


def _say_why_again(
    plan: Plan,
    earlier: dict[str, Any],
    served: pd.DataFrame,
    fresh: pd.DataFrame,
    changed: dict[str, list[str]],
) -> None:
    """One line on the runs that the `earlier` manifest `served`, and that `plan` has by name but
    cannot use. `changed` has the names of what has changed in each stale usage.
    """
    runs = served.loc[served["replicate"] < plan.replicates, [*KEY, "status", "usage"]]
    runs = runs.astype({"group": object, "learner": object, "usage": object})
    for kind, entries, naming in (
        ("group", plan.groups, ("source", "n_cases")),
        ("learner", plan.learners, ("learner", "learner_tuned")),
    ):
        keys = {tuple(one.columns.get(key) for key in naming): one.key for one in entries}
        matches = [
            (then["key"], keys[name].name, name[0], _change(then, keys[name]))
            for then in earlier[f"{kind}s"]
            if (name := tuple(then["columns"].get(key) for key in naming)) in keys
        ]
        columns = [kind, f"new_{kind}", f"{kind}_name", f"{kind}_change"]
        runs = runs.merge(pd.DataFrame(matches, columns=columns, dtype=object), on=kind)
    new = ["new_group", "replicate", "new_learner"]
    done = pd.MultiIndex.from_frame(fresh.loc[fresh["status"] == "ok", KEY])
    runs = runs[~pd.MultiIndex.from_frame(runs[new]).isin(done)].drop_duplicates(new)
    if runs.empty:
        return
    words = {usage: f"{listed(names, 3)} changed" for usage, names in changed.items()}
    runs["usage_change"] = [words.get(usage, "") for usage in runs["usage"]]
    reasons = [
        f"for {listed(names.unique(), 3)}, {change}"
        for cause, whose in (("group", "group"), ("learner", "learner"), ("usage", "learner"))
        for change, names in runs.groupby(f"{cause}_change", sort=False)[f"{whose}_name"]
        if change
    ]
    if n_failed := (runs["status"] != "ok").sum():
        reasons.append(f"{n_failed:,} had failed")
    _say(plan, f"computing {len(runs):,} stored runs again: {'; '.join(reasons)}")


def _change(then: dict[str, Any], now: Key) -> str:
    if then["key"] == now.name:
        return ""
    parts = then.get("key_parts", now.parts)
    changed = [part for part in now.parts if parts.get(part) != now.parts[part]]
    return f"{listed(changed) or 'bnlab'} changed"
