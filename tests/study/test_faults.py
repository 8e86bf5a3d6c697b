import ctypes
import multiprocessing
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import is_gone

import bnlab
from bnlab.cli import main
from bnlab.comparison.measure import COUNTS

pytestmark = pytest.mark.slow
SOURCE = {"kind": "random", "n_variables": 4}


def faulty(data, *, seed, fault):
    match fault:
        case "raises":
            raise KeyError("<b>no</b>")
        case "exits":
            sys.exit(3)
        case "dies":
            os._exit(7)
        case "segfaults":
            ctypes.string_at(0)
        case "sticks":  # in C, holding the interpreter
            re.match("(a+)+$", "a" * 60 + "b")
        case "nonsense":
            return 42
        case "strangers":
            return bnlab.Graph("ab")
    return bnlab.Graph(data, [("X0", "X1"), ("X1", "X2"), ("X2", "X0")])


EXPECTED = {
    "raises": ("error", r"KeyError: '<b>no</b>' \(in faulty, line \d+\)"),
    "exits": ("error", "SystemExit: 3"),
    "dies": ("error", "the learner killed its process"),
    "segfaults": ("error", "the learner killed its process|access violation"),
    "sticks": ("timeout", "the learner ran past the timeout of 1 seconds"),
    "nonsense": ("error", "cannot make a graph from int"),
    "strangers": ("error", "only in the learned graph: 'a' and 'b'"),
    "cycles": ("ok", "^$"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def results(folder):
    learners = ["k2", {"method": faulty, "fault": list(EXPECTED)}, "hill_climb"]
    study = {"replicates": 1, "n_cases": 50, "timeout": 1, "sources": SOURCE, "learners": learners}
    with pytest.warns(UserWarning, match="7 of 10 runs failed"):
        return bnlab.run_study(study, out=folder, workers=2)


@pytest.mark.parametrize("fault", EXPECTED)
def test_a_fault_costs_one_row_with_its_status_and_message(results, fault):
    ((_, row),) = results.runs.query("learner_fault == @fault").iterrows()
    assert row["status"] == EXPECTED[fault][0]
    assert re.search(EXPECTED[fault][1], row["message"])
    assert row["cyclic"] == (fault == "cycles")
    assert np.isnan(row["tn"]) == (fault != "cycles")


def test_the_other_rows_are_those_of_a_study_without_faults(results):
    study = {"replicates": 1, "n_cases": 50, "sources": SOURCE, "learners": ["k2", "hill_climb"]}
    expected = bnlab.run_study(study, workers=1).runs[COUNTS]
    np.testing.assert_array_equal(results.runs[COUNTS].iloc[[0, -1]], expected)
    assert not [p for p in psutil.Process().children() if "popen_loky" in " ".join(p.cmdline())]


def test_a_failure_is_no_empty_graph(results):
    failed = results.summary().iloc[1]
    assert (failed["n_failed"], failed["fn"], failed["tn"]) == (1, 0, 0)
    assert np.isnan(failed["shd"])
    with pytest.raises(ValueError, match="row 1 has no graph"):
        results.graphs(1)


def test_the_report_shows_failures_as_text(results, folder):
    assert main(["render", "study", "-p", "study", "None", "--out", str(folder)]) == 0
    page = (folder / "index.html").read_text("utf-8")
    assert "7 of 10 runs failed" in page
    assert "&lt;b&gt;no&lt;/b&gt;" in page
    linked = re.findall(r'<figcaption>([^<]*)<a [^>]*href="figures/(.*?)"', page)
    captions = dict(map(reversed, linked))
    assert "values can differ from the rankings" in captions["tradeoff.pdf"]
    assert "on the data sets that they share" in captions["source-1.pdf"]


def test_a_failing_source_costs_the_rows_of_its_data_set():
    def source(n_cases, *, seed):
        time.sleep(60 * (n_cases == 6))
        return bnlab.simulate("random", n_cases - (n_cases == 5), n_variables=3, seed=seed)

    study = {"replicates": 1, "n_cases": [5, 6, 7], "timeout": 0.5, "sources": source}
    with pytest.warns(UserWarning, match="the source failed: .* gave 4 cases, not 5"):
        results = bnlab.run_study(study | {"learners": ["k2", "hill_climb"]}, workers=2)
    assert results.runs["status"].tolist() == ["error"] * 2 + ["timeout"] * 2 + ["ok"] * 2
    assert results.summary()["n_failed"].tolist() == [1, 1, 1, 1, 0, 0]


def test_our_own_kernels_are_stopped_too():
    slow = {"method": "repeated_hill_climb", "restarts": 100_000}
    study = {"replicates": 1, "n_cases": 500, "timeout": 0.5, "learners": [slow, "k2"]}
    with pytest.warns(UserWarning, match="1 of 2 runs failed"):
        results = bnlab.run_study(study | {"sources": SOURCE | {"n_variables": 60}}, workers=1)
    assert results.runs["status"].tolist() == ["timeout", "ok"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_learners_children_neither_hold_the_study_nor_outlive_it(tmp_path):
    def parent(data, *, seed, ending, notes):
        session = subprocess.Popen(["sleep", "600"], start_new_session=True)
        if not (forked := ctypes.CDLL(None).fork() if ending == "dies" else os.fork()):
            ctypes.CDLL(None).sleep(0 if ending == "twins" else 600)
            return bnlab.Graph(data, [("X0", "X1")])
        Path(notes, ending).write_text(f"{session.pid} {forked}")
        if ending == "dies":
            os._exit(1)
        time.sleep(600 if ending == "hangs" else 0.1)
        return bnlab.Graph(data)

    endings = ["dies", "hangs", "twins", "returns"]
    learners = [{"method": parent, "ending": endings, "notes": str(tmp_path)}]
    study = {"replicates": 1, "n_cases": 9, "timeout": 1, "sources": SOURCE, "learners": learners}
    with pytest.warns(UserWarning, match="2 of 4 runs failed"):
        results = bnlab.run_study(study, workers=1)
    assert results.runs["status"].tolist() == ["error", "timeout", "ok", "ok"]
    assert not results.graphs(2)[1].arcs
    assert all(is_gone(pid) for name in endings for pid in (tmp_path / name).read_text().split())


def test_no_learner_is_charged_for_replacing_a_worker_that_leaks(tmp_path):
    def leaking(data, *, seed, notes):
        vars(sys).setdefault("hoard", []).append(np.ones(50_000_000))  # 400 MB
        Path(notes, str(os.getpid())).touch()
        time.sleep(0.3)
        return bnlab.Graph(data)

    learners = [{"method": leaking, "notes": str(tmp_path)}, "k2"]
    study = {"replicates": 6, "n_cases": 9, "timeout": 30, "sources": SOURCE, "learners": learners}
    runs = bnlab.run_study(study, workers=1).runs
    assert runs["status"].eq("ok").all()
    assert len(list(tmp_path.iterdir())) == 2


def test_no_learner_is_charged_for_compiling():
    def compiling(data, *, seed):
        from numba.core.compiler_lock import global_compiler_lock as lock

        with lock:  # which numba holds while it compiles
            time.sleep(2)
        return bnlab.Graph(data)

    study = {"replicates": 1, "n_cases": 9, "timeout": 1, "sources": SOURCE, "learners": compiling}
    assert bnlab.run_study(study, workers=1).runs["status"].tolist() == ["ok"]


def everything(_):
    data, truth = bnlab.simulate("random", 50, n_variables=6, seed=0)
    study = {"replicates": 2, "n_cases": 20, "extra_metrics": "sid", "timeout": 60}
    runs = bnlab.run_study(study | {"sources": SOURCE, "learners": "k2"}, workers=1).runs
    return bnlab.compare(truth, bnlab.learn(data)).sid, runs["sid"].tolist()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_what_has_run_in_a_parent_runs_in_its_forked_child():
    expected = everything(None)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(everything, [None]).get(120) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_learner_may_search_in_a_pool_of_forked_children():
    def pooling(data, *, seed):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply(bnlab.learn, [data])

    study = {"replicates": 1, "n_cases": 9, "sources": SOURCE, "learners": pooling}
    assert bnlab.run_study(study, workers=1).runs["message"].tolist() == [""]
