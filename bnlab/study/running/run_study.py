"""`run_study`: compute the runs that a store lacks, on all cores."""

import shutil
import sys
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
from bnlab.core.escaping import to_csv
from bnlab.core.files import OutputFolder, PathLike
from bnlab.core.options import Count, check
from bnlab.core.progress import bar
from bnlab.study.planning.plan import Plan, make_plan
from bnlab.study.results import Results
from bnlab.study.results.redrawing import GROUPS
from bnlab.study.results.rerun import keep_copy
from bnlab.study.results.store import Store
from bnlab.study.running import executors
from bnlab.study.running.readiness import check_fit
from bnlab.study.running.schedule import Schedule
from bnlab.study.running.single_runs import Row
from bnlab.study.running.stale_runs import why_again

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
    with executors.connect(scheduler) as client, store.writing(plan) as earlier:
        schedule = _schedule(plan, earlier, store.read(set_aside=True))
        if out is not None and not plan.is_part and (lacking := keep_copy(plan, folder)):
            print(f"{plan.name}: not copied to rerun/: {'; '.join(lacking)}", file=sys.stderr)
        if schedule.n_missing:
            place = executors.cluster(plan, client) if client else executors.local(plan, workers)
            with place as executor:
                _compute(plan, schedule, store, executor)
        results = Results(store)
        GROUPS[store] = plan.groups
        if out is not None:
            OutputFolder(folder).write({"summary.csv": to_csv(results.summary())})
    _warn_of_failures(results)
    return results


def check_workers(workers: int | None) -> int:
    """The number of processes to use."""
    checked: int = loky.cpu_count() if workers is None else check("workers", workers, Count)
    limits.require_within(checked, limits.WORKERS, "workers")
    return checked


def _schedule(plan: Plan, earlier: dict[str, Any] | None, stored: pd.DataFrame) -> Schedule:
    schedule = Schedule(plan, stored)
    if earlier and earlier["name"] != plan.name:
        line = f"takes the place of {earlier['name']!r} in this folder, whose rows stay on disk"
        print(f"{plan.name}: {line}", file=sys.stderr)
    if earlier and schedule.n_missing and (reason := why_again(plan, earlier, stored)):
        print(f"{plan.name}: {reason}", file=sys.stderr)
    return schedule


def _compute(plan: Plan, schedule: Schedule, store: Store, executor: executors.Executor) -> None:
    n_stored = schedule.n_wanted - schedule.n_missing
    unsaved: list[Row] = []
    began = saved_at = time.monotonic()
    with bar(plan.name, "runs", total=schedule.n_wanted, initial=n_stored) as progress:
        try:
            for rows in executors.finished_rows(executor, schedule):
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


def _warn_of_failures(results: Results) -> None:
    runs = results.runs
    failed = runs[runs["status"] != "ok"]
    if len(failed):
        first = failed.iloc[0]
        warnings.warn(
            f"{len(failed):,} of {len(runs):,} runs failed. The first is {first['learner']} on "
            f"{first['source']}: {first['message']}",
            stacklevel=4,
        )
