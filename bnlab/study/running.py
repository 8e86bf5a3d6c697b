"""`run_study`: tune any learners that ask for it, and compute the runs that a store lacks."""

import functools
import shutil
import tempfile
import time
import warnings
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky
import numpy as np
import pandas as pd

from bnlab.comparison.measure import EXTRAS
from bnlab.comparison.metrics import CLASS_METRICS
from bnlab.comparison.prediction import PREDICTION
from bnlab.core import limits
from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.names import listed, to_csv
from bnlab.core.options import Count, check
from bnlab.core.plugins import digest
from bnlab.core.progress import bar, say
from bnlab.study.plan import Group, Plan, check_extras, make_plan
from bnlab.study.readiness import prepare
from bnlab.study.rerun import keep_copy
from bnlab.study.results import Results, open_results, streams_of
from bnlab.study.runs import Batch, Row
from bnlab.study.storage import KEY, Store, best_rows
from bnlab.study.summary import GROUP, standings
from bnlab.study.usage import Usage, changes, with_versions
from bnlab.study.workers import connect, running

_ROWS_PER_PART = 20_000
_TUNING_REPLICATES = 20
_SECONDS = 0.5  # of a batch, which hides the cost of sending it, and is little to lose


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
        A bundled name, a YAML file, or a dict, with the keys below. Every list in it is swept, so
        a value that is itself a list takes one more pair of brackets. A file may have 1 MB, and a
        study 10 million runs.
    out : str or path, optional
        The folder for the results, `summary.csv`, and in `rerun` a copy of the study with its
        files and versions. Runs that it holds already are not repeated, unless they failed, or
        their function, options, files or libraries have changed.
    workers : int, optional
        The number of processes. By default, one per core.
    scheduler : str, or a Dask cluster or client, optional
        Where to run, in place of local workers.

    Other Parameters
    ----------------
    n_cases : int or list
        The cases in a data set. One source with one number of cases is a group.
    sources : list
        Each has a `kind` and the options of `simulate`, and may have a `label` as its name. An
        entry with no options can be just its kind. Paths start from the study file's folder. A
        table in a file takes `reading`, a dict of the options of `read_table`, and a `truth` in a
        file takes `transpose_truth` if its matrix runs from column to row.
    learners : list
        Each has a `method` and the options of `learn`. Your own is a function, or
        `"module:function"`. Besides a `label`, an entry may have these:

        - `knowledge`: `order` gives it a random order that fits the truth, as `tiers`. A share
          such as 0.25 gives it that many of the true arcs, as `required`, which are not scored.
        - `tune`: a metric. The entry's swept options become one learner. For each group the best
          are chosen on up to 20 extra data sets, which are never reported.

        The method `command` runs another program. Its `run` is a command line that no shell reads,
        such as `Rscript hc.R {data} {graph}`. The program reads the CSV file `{data}`, and writes
        `{graph}` in any form that `load_graph` reads. It may read `{seed}`, `{columns}` and
        `{targets}`, write `{scores}` and `{seconds}`, and be given any `{option}` of the entry.
        `versions` is a command line that is run once. A change in its output makes runs stale.
    replicates : int, default 100
        The data sets in each group.
    seed : int, default 0
        Fixes every data set and every random choice.
    timeout : float, optional
        The seconds after which a run is stopped, and counted as failed.
    n_test : int, optional
        The held-out cases on which each graph's predictions are scored.
    extra_metrics : list, optional
        Costly metrics, such as `sid` or `class_shd`. Adding one later learns nothing again.
    name : str, default the file's name
        `bnlab run` writes its report to `reports/<name>`.
    notebook : str, default "study"
        That report's notebook: a bundled name, or a path.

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
    plan = prepare(plan)
    with connect(scheduler) as client, store.writing() as earlier:
        if any(one.candidate for one in plan.learners):
            plan = _tune(plan, Store(store.tuning), client, workers)
        schedule, used = _resume(plan, store, earlier)
        is_copied = out is not None and not plan.is_part
        if is_copied and (lacking := keep_copy(plan.needs, folder, used)):
            _say(plan, f"not copied to rerun/: {'; '.join(lacking)}")
        if usage := _compute(plan, schedule, store, client, workers):
            if is_copied:
                keep_copy(plan.needs, folder, used | usage)
            if changed := changes(usage, plan.folder):
                warnings.warn(
                    f"{listed(changed)} changed while the study ran, or differed on a worker, so "
                    "some runs may be stale: running the study again computes those anew",
                    stacklevel=3,
                )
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


class Schedule:
    """The runs of a plan that have no successful row among `stored`."""

    def __init__(self, plan: Plan, stored: pd.DataFrame) -> None:
        done = stored[(stored["status"] == "ok") & (stored["replicate"] < plan.replicates)]
        self._missing = np.zeros((len(plan.groups), plan.replicates, len(plan.learners)), bool)
        # Entries that differ only in name share a key, and the first is run for them all.
        groups = {group.key.name: i for i, group in reversed(list(enumerate(plan.groups)))}
        learners = {learner.key.name: i for i, learner in reversed(list(enumerate(plan.learners)))}
        firsts = np.array([groups[group.key.name] for group in plan.groups])
        for one in plan.learners:
            self._missing[np.delete(firsts, list(one.skips)), :, learners[one.key.name]] = True
        self.n_wanted = int(self._missing.sum())
        done = done[done["group"].isin(groups) & done["learner"].isin(learners)]
        self._missing[
            done["group"].astype(object).map(groups).to_numpy(dtype=int),
            done["replicate"].to_numpy(),
            done["learner"].astype(object).map(learners).to_numpy(dtype=int),
        ] = False
        self.n_missing = int(self._missing.sum())
        self._sizes = [1] * len(plan.groups)

    def __iter__(self) -> Iterator[Batch]:
        for group, missing in enumerate(self._missing):
            runs, start = np.argwhere(missing), 0
            while start < len(runs):
                stop = min(start + self._sizes[group], len(runs))
                # End between data sets where the batch spans some, so each is drawn once.
                if stop < len(runs) and runs[stop, 0] != runs[start, 0]:
                    stop = int(np.searchsorted(runs[:, 0], runs[stop, 0]))
                yield Batch(
                    group, [(replicate, one) for replicate, one in runs[start:stop].tolist()]
                )
                start = stop

    def observe(self, batch: Batch, seconds: float) -> None:
        """Size the group's next batches by how long this one took."""
        fitting = int(len(batch.runs) * _SECONDS / max(seconds, 1e-6))
        self._sizes[batch.group] = max(1, min(fitting, 4 * self._sizes[batch.group], 5_000))


def _resume(plan: Plan, store: Store, earlier: dict[str, Any] | None) -> tuple[Schedule, Usage]:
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
    return schedule, frozenset().union(*(usages[name] for name in usages.keys() - changed.keys()))


def _say(plan: Plan, line: str) -> None:
    say(f"{plan.name}: {line}")


def _compute(plan: Plan, schedule: Schedule, store: Store, client: Any, workers: int) -> Usage:
    """Compute and store the missing rows, and give all that they used."""
    if not schedule.n_missing:
        return frozenset()
    versioned, usages = functools.cache(with_versions), set[Usage]()
    n_stored = schedule.n_wanted - schedule.n_missing
    unsaved: list[Row] = []
    with (
        running(plan, schedule, client, workers) as finished,
        bar(plan.name, "runs", total=schedule.n_wanted, initial=n_stored) as progress,
    ):
        began = saved_at = time.monotonic()
        try:
            for done in finished:
                if done:
                    batch, rows, seconds = done
                    schedule.observe(batch, seconds)
                    for row in rows:
                        row["usage"] = versioned(row["usage"])
                        usages.add(row["usage"])
                    unsaved += rows
                progress.update(len(rows) if done else 0)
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
        keys = {tuple(map(one.columns.get, naming)): one.key for one in entries}
        matches = []
        for then in earlier[f"{kind}s"]:
            if now := keys.get(name := tuple(map(then["columns"].get, naming))):
                parts = now.parts | then.get("key_parts", {})
                edited = [part for part in now.parts if parts[part] != now.parts[part]]
                change = "" if then["key"] == now.name else listed(edited) or "bnlab"
                matches.append((then["key"], now.name, name[0], change))
        columns = ["then", kind, f"{kind}_name", f"{kind}_change"]
        runs = runs.rename(columns={kind: "then"})
        runs = runs.merge(pd.DataFrame(matches, columns=columns, dtype=object)).drop(columns="then")
    done = pd.MultiIndex.from_frame(fresh.loc[fresh["status"] == "ok", KEY])
    runs = runs[~pd.MultiIndex.from_frame(runs[KEY]).isin(done)].drop_duplicates(KEY)
    words = {usage: listed(names, 3) for usage, names in changed.items()}
    runs["usage_change"] = [words.get(usage, "") for usage in runs["usage"]]
    reasons = [
        f"for {listed(names.unique(), 3)}, {change} changed"
        for cause, whose in (("group", "group"), ("learner", "learner"), ("usage", "learner"))
        for change, names in runs.groupby(f"{cause}_change", sort=False)[f"{whose}_name"]
        if change
    ]
    if n_failed := (runs["status"] != "ok").sum():
        reasons.append(f"{n_failed:,} had failed")
    if len(runs):
        _say(plan, f"computing {len(runs):,} stored runs again: {'; '.join(reasons)}")


def _tune(plan: Plan, store: Store, client: Any, workers: int) -> Plan:
    """Try out the candidates in a store of their own, which no report reads."""
    trial = trial_of(plan)
    with store.writing() as earlier:
        _compute(trial, _resume(trial, store, earlier)[0], store, client, workers)
    results = open_results(store, trial)
    if failures := _failures(results):
        _say(trial, failures)
    return _with_choices(plan, results)


def trial_of(plan: Plan) -> Plan:
    """A study of only the candidates, on other data sets from the same sources."""
    metrics = {one.candidate.metric for one in plan.learners if one.candidate}
    if (held_out := metrics & {*PREDICTION}) and not plan.groups[0].n_test:
        raise ValueError(f"tune: {min(held_out)} needs n_test in the study file")
    return replace(
        plan,
        name=f"{plan.name} (tuning)",
        replicates=min(plan.replicates, _TUNING_REPLICATES),
        extra_metrics=check_extras(list(metrics & {*EXTRAS, *CLASS_METRICS, "sid_worst"}), False),
        groups=list(map(_apart, plan.groups)),
        learners=[one for one in plan.learners if one.candidate],
    )


def _apart(group: Group) -> Group:
    key = group.key._replace(name=digest(group.key.name, "tuning"))
    return replace(group, stream=digest(group.stream, "tuning"), key=key)


def _with_choices(plan: Plan, trial: Results) -> Plan:
    """The plan in which each candidate is run, as its learner, on the groups where it did best."""
    rivals: dict[tuple[str, str], list[str]] = {}
    for one in plan.learners:
        if one.candidate:
            rivals.setdefault(one.candidate[:2], []).append(one.columns["learner"])
    winners = {tuned: _winners(trial, *tuned, names) for tuned, names in rivals.items()}
    learners = []
    for one in plan.learners:
        if one.candidate is None:
            learners.append(one)
        elif (own := one.columns["learner"]) in (best := winners[one.candidate[:2]]):
            name, metric, choice = one.candidate
            columns = {"learner": name, "learner_tune": metric, "learner_tuned": choice}
            skips = tuple(group for group, winner in enumerate(best) if winner != own)
            learners.append(replace(one, columns=one.columns | columns, skips=skips))
    return replace(plan, learners=learners)


def _winners(trial: Results, learner: str, metric: str, candidates: list[str]) -> list[str]:
    """For each group, the first in the candidates' ranking. Of tied ones that is the earliest."""
    runs, streams = trial.runs, streams_of(trial)
    winners, undecided = [], []
    for (source, _), own in runs[runs["learner"].isin(candidates)].groupby(GROUP, sort=False):
        try:
            found = standings(own, streams[own.index], metric)
        except ValueError as error:
            raise ValueError(f"cannot tune {learner}: {error}") from None
        winners.append(found.table["learner"][0] if found.n_ranked else candidates[0])
        if not found.n_ranked:
            undecided.append(source)
    if undecided:
        warnings.warn(
            f"{learner} keeps its first options on {listed(dict.fromkeys(undecided))}, where too "
            f"few of the runs for tuning have a value of {metric}",
            stacklevel=1,
        )
    return winners
