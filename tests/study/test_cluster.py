"""A real Dask scheduler and two workers on loopback, none of which can see the study's files."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
from helpers import GATED, wait_until

import bnlab
from bnlab.comparison.measure import COUNTS
from bnlab.study.plan import make_plan
from bnlab.study.running import run_plan

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-dashboard"]
        workers = [subprocess.Popen(command + more, cwd=home) for more in ([], ["--no-nanny"])]
        try:
            wait_until(lambda: len(scheduler.scheduler.workers) == 2)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                if worker.poll() is None:
                    for process in [*psutil.Process(worker.pid).children(recursive=True), worker]:
                        process.kill()
                worker.wait()


@pytest.mark.slow
def test_rows_are_those_of_a_local_run_though_a_worker_is_killed(cluster, study, tmp_path):
    address, workers = cluster
    (tmp_path / "gated.py").write_text(GATED.replace("    if len", "    import late\n    if len"))
    (tmp_path / "late.py").touch()
    gated = {"method": "gated:learner", "gate": str(tmp_path / "gate")}
    (tmp_path / "study.yaml").write_text(json.dumps(study | {"learners": ["k2", gated]}))
    plan = make_plan(tmp_path / "study.yaml")
    (tmp_path / "gated.py").unlink()

    def held_by(worker):
        reached = tmp_path / "gate.reached"
        pids = reached.read_text().split() if reached.exists() else []
        return any(str(child.pid) in pids for child in psutil.Process(worker.pid).children())

    with ThreadPoolExecutor() as thread:
        running = thread.submit(run_plan, plan, tmp_path / "out", None, address)
        try:
            wait_until(lambda: running.done() or held_by(workers[1]))
            workers[1].kill()
        finally:
            (tmp_path / "gate").touch()
        runs = running.result(300).runs
    expected = bnlab.run_study(study | {"learners": ["k2", "hill_climb"]}, workers=1).runs
    pd.testing.assert_frame_equal(runs[["status", *COUNTS]], expected[["status", *COUNTS]])


def test_a_bad_scheduler_is_refused_before_any_work(study, tmp_path):
    with pytest.raises(ValueError, match="workers or a scheduler, not both"):
        bnlab.run_study(study, out=tmp_path, workers=2, scheduler="tcp://127.0.0.1:1")
    with pytest.raises(ValueError, match="scheduler must be an address"):
        bnlab.run_study(study, out=tmp_path, scheduler=8786)
    assert not list(tmp_path.iterdir())
