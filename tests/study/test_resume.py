import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
from helpers import GATED, assert_same_rows, wait_until

import bnlab
from bnlab.comparison.measure import COUNTS
from bnlab.learning.methods import METHODS


def parts(out):
    return sorted(out.glob("results/parts/*.parquet"))


def n_stored(out):
    return sum(pq.read_metadata(part).num_rows for part in parts(out))


def run(study, out=None):
    return bnlab.run_study(study, out=out, workers=1)


@pytest.mark.parametrize(
    ("change", "n_new"),
    [
        ({}, 0),
        ({"replicates": 2}, 0),
        ({"replicates": 4}, 16),
        ({"n_cases": [20, 40, 10]}, 24),
        ({"learners": ["hill_climb", {"method": "k2", "score": "bic", "label": "new name"}]}, 12),
        ({"learners": {"method": "k2", "score": "mdl", "max_parents": 1}}, 12),
        ({"seed": 8}, 48),
    ],
)
def test_only_what_is_new_is_computed_and_nothing_is_lost(study, tmp_path, change, n_new):
    first, fresh = run(study, tmp_path), run(study | change)
    assert_same_rows(run(study | change, tmp_path), fresh)
    assert_same_rows(bnlab.load_results(tmp_path), fresh)
    pd.testing.assert_frame_equal(run(study, tmp_path).runs, first.runs)
    assert n_stored(tmp_path) == 48 + n_new


def test_a_revision_makes_only_that_built_ins_rows_stale(study, tmp_path, monkeypatch, capsys):
    run(study, tmp_path)
    monkeypatch.setitem(METHODS, "k2", METHODS["k2"]._replace(revision=99))
    assert len(run(study, tmp_path).runs) == 48
    assert n_stored(tmp_path) == 48 + 24
    line = "24 stored runs again: for k2(score=bayes) and k2(score=mdl), bnlab's k2 changed\n"
    assert line in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"seed": 8}, "48 stored runs again: for random(n_variables=4) and .*, the seed changed"),
        ({"n_test": 5, "replicates": 1}, "16 stored runs again: .* n_test changed"),
        (
            {"learners": {"method": "k2", "score": ["mdl"], "max_parents": 1}},
            "12 stored runs again: for k2(score=mdl), its options changed",
        ),
        ({"replicates": 4, "learners": "hill_climb"}, None),
        ({}, None),
    ],
)
def test_one_line_says_why_stored_runs_are_computed_again(study, tmp_path, capsys, change, said):
    run(study, tmp_path)
    run(study | change, tmp_path)
    lines = [line for line in capsys.readouterr().err.splitlines() if "again" in line]
    assert len(lines) == bool(said)
    assert not said or re.search(said.replace("(", r"\(").replace(")", r"\)"), lines[0])


def test_deleting_the_results_starts_afresh(study, tmp_path):
    first = run(study, tmp_path)
    shutil.rmtree(tmp_path / "results")
    assert_same_rows(run(study, tmp_path), first)


def test_failed_runs_are_tried_again(study, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bnlab.study.runs.apply", lambda *_: 1 / 0)
        with pytest.warns(UserWarning, match="48 of 48 runs failed"):
            assert run(study, tmp_path).summary()["undirected_f1"].isna().all()
    assert_same_rows(run(study, tmp_path), run(study))


def test_a_full_disk_leaves_a_store_that_carries_on(study, tmp_path, monkeypatch):
    def fsync(_):
        if parts(tmp_path):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr("bnlab.study.running._ROWS_PER_PART", 5)
        with pytest.raises(OSError, match="No space left"):
            run(study, tmp_path)
    with pytest.warns(UserWarning, match=r"only \d+ of the study's 48 runs"):
        assert 0 < len(bnlab.load_results(tmp_path).runs) < 48
    assert_same_rows(run(study, tmp_path), run(study))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]]
)
def test_a_damaged_part_is_named_kept_and_recomputed(study, tmp_path, damage):
    first = run(study, tmp_path)
    part = parts(tmp_path)[0]
    part.write_bytes(damage(part.read_bytes()))
    with pytest.warns(UserWarning, match=f"{part.name} is damaged"):
        assert_same_rows(run(study, tmp_path), first)
    assert (tmp_path / "results" / "damaged" / part.name).exists()


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_worker_and_carries_on(study, tmp_path, name):
    (tmp_path / "gated.py").write_text(GATED)
    study["learners"] = ["k2", {"method": "gated:learner", "gate": str(tmp_path / "gate")}]
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    out = tmp_path / "out"
    process = subprocess.Popen(
        [sys.executable, "-m", "bnlab", "run", tmp_path / "study.yaml", "--out", out],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until(lambda: parts(out) and (tmp_path / "gate.reached").exists())
        with pytest.raises(ValueError, match="another run is using"):
            run(tmp_path / "study.yaml", out)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == {"SIGINT": 130, "SIGKILL": -9}[name]
    finally:
        process.kill()
    wait_until(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))
    assert 0 < n_stored(out) < 24
    (tmp_path / "gate").touch()
    runs = run(tmp_path / "study.yaml", out).runs
    expected = run(study | {"learners": ["k2", "hill_climb"]}).runs
    pd.testing.assert_frame_equal(runs[COUNTS], expected[COUNTS])
    assert n_stored(out) == 24


def test_a_newer_format_is_refused_by_name_and_left_alone(study, tmp_path):
    run(study, tmp_path)
    (tmp_path / "results" / "manifest.json").write_text('{"format": 2}')
    for call in (lambda: bnlab.load_results(tmp_path), lambda: run(study, tmp_path)):
        with pytest.raises(ValueError, match="store format 2"):
            call()
    assert (tmp_path / "results" / "manifest.json").read_text() == '{"format": 2}'
