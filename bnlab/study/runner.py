"""`run_study`: compute the runs that a store lacks, on all cores."""

import contextlib
import itertools
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path
from typing import Any

import loky
from tqdm import tqdm

from bnlab import limits
from bnlab.files import PathLike, write_atomically
from bnlab.options import Count, check
from bnlab.study.plan import Plan, make_plan
from bnlab.study.results import Results
from bnlab.study.schedule import Schedule
from bnlab.study.store import Store
from bnlab.study.work import Batch, Row, run_batch, try_named_options, warm_up
from bnlab.text import to_csv

_SECONDS_BETWEEN_PARTS = 2.0


def run_study(
    study: PathLike | Mapping[str, Any], *, out: PathLike | None = None, workers: int | None = None
) -> Results:
    """Run a study: a bundled name, the path of a YAML file, or a dict with the same keys.

    `out` is the folder that keeps the results and `summary.csv`; runs that it already holds are
    not repeated. `workers` is the number of processes, by default one per core.
    """
    return run_plan(make_plan(study), out, workers)


def run_plan(plan: Plan, out: PathLike | None, workers: int | None) -> Results:
    """`run_study`, for a study that is already checked."""
    workers = check_workers(workers)
    folder = Path(tempfile.mkdtemp(prefix="bnlab-") if out is None else out).expanduser()
    store, summary = Store(folder), folder / "summary.csv"
    if out is None:
        weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
    if summary.exists() and not store.folder.exists():
        raise ValueError(f"{summary} is not bnlab's, and would be overwritten: use another folder")
    try_named_options(plan)
    with store.writing(plan):
        schedule = Schedule(plan, store.read(set_aside=True))
        if schedule.n_missing:
            _compute(plan, schedule, store, workers)
        results = Results(store)
        if out is not None:
            write_atomically(summary, to_csv(results.summary()))
    return results


def check_workers(workers: int | None) -> int:
    """The number of processes to use."""
    checked: int = loky.cpu_count() if workers is None else check("workers", workers, Count)
    limits.require_within(checked, limits.WORKERS, "workers")
    return checked


def _compute(plan: Plan, schedule: Schedule, store: Store, workers: int) -> None:
    print(f"{plan.name}: loading the kernels; the first use compiles them", file=sys.stderr)
    warm_up(plan.learners)
    progress = tqdm(
        desc=plan.name,
        total=schedule.n_wanted,
        initial=schedule.n_wanted - schedule.n_missing,
        unit=" runs",
        smoothing=0,
        mininterval=0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10,
    )
    unsaved: list[Row] = []
    saved_at = time.monotonic()
    with progress, contextlib.closing(_finished(plan, schedule, workers)) as finished:
        try:
            for rows in finished:
                unsaved += rows
                progress.update(len(rows))
                if unsaved and time.monotonic() - saved_at > _SECONDS_BETWEEN_PARTS:
                    store.append(unsaved)
                    unsaved, saved_at = [], time.monotonic()
        finally:
            if unsaved:
                store.append(unsaved)


def _timed(plan: Plan, batch: Batch) -> tuple[Batch, list[Row], float]:
    started = time.perf_counter()
    return batch, run_batch(plan, batch), time.perf_counter() - started


def _finished(plan: Plan, schedule: Schedule, workers: int) -> Generator[list[Row]]:
    batches = iter(schedule)
    pool = loky.ProcessPoolExecutor(workers, initializer=warm_up, initargs=(plan.learners,))
    try:
        running: set[Any] = set()
        while True:
            for batch in itertools.islice(batches, 2 * workers - len(running)):
                running.add(pool.submit(_timed, plan, batch))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                batch, rows, seconds = future.result()
                schedule.observe(batch, seconds)
                yield rows
    finally:
        pool.shutdown(kill_workers=True)
