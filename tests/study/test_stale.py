"""A stored run is served while all that it used is unchanged, and no longer."""

import importlib
import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import bnlab
from bnlab.study.plan import make_plan
from bnlab.study.running import run_plan
from bnlab.study.usage import Use, changes, with_versions

pytestmark = pytest.mark.usefixtures("_elsewhere")
PYTHON = shlex.quote(sys.executable)
TINY = {"replicates": 2, "n_cases": 30, "sources": {"kind": "random", "n_variables": 4}}
# Each learner joins X0 to the variable that some file names.
MINE = """\
import functools, importlib, os, subprocess, sys, tempfile, threading, warnings
from pathlib import Path
import bnlab
from helpers_without_init import early

def to(data, child):
    return bnlab.Graph(data, [("X0", child.strip())])

@functools.cache
def remembered():
    return (Path(__file__).parent / "remembered.txt").read_text()

def opens(data, *, seed):
    return to(data, open("opened.txt").read())

def remembers(data, *, seed):
    return to(data, remembered())

def tries(data, *, seed):
    try:
        return to(data, open("optional.txt").read())
    except OSError:
        return to(data, "X1")

def without_init(data, *, seed):
    return to(data, early.CHILD)

def imports(data, *, seed):
    from pack.deep import core
    return to(data, core.CHILD)

def imports_too(data, *, seed):
    return to(data, importlib.import_module("pack.deep.core").CHILD)

def from_a_zip(data, *, seed):
    sys.path.append("code.zip")
    import zipped
    return to(data, zipped.CHILD)

def by_name(data, *, seed):
    return bnlab.learn(data, "locked:learner")

def calls(data, *, seed):
    return to(data, subprocess.check_output(["sh", "called.sh"], text=True))

def calls_elsewhere(data, *, seed):
    return to(data, subprocess.check_output("sh run.sh", shell=True, cwd="tools", text=True))

def through_arrow(data, *, seed):
    import pandas
    return to(data, pandas.read_parquet("child.parquet").iat[0, 0])

def edited(data, *, seed):
    return to(data, "X1")  # edited

def untouched(data, *, seed):
    import apart
    warnings.warn("which shows this line")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["sh", "-c", "echo X1 > child"], cwd=folder)
        child = Path(folder, "child").read_text()
    Path("scratch.txt").write_text(str(seed))
    return to(data, child if Path("scratch.txt").read_text() else "")
"""
LOCKED = """\
import threading, bnlab
LOCK = threading.Lock()
def learner(data, *, seed):
    with LOCK:
        return bnlab.Graph(data, [("X0", "{}")])
"""
EDITED = [
    *("opens", "remembers", "tries", "without_init", "imports", "imports_too", "from_a_zip"),
    *("by_name", "calls", "calls_elsewhere", "through_arrow", "edited"),
]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def write_project(child):
    constant = f"CHILD = {child!r}"
    write(
        {
            "mine.py": MINE.replace('"X1")  # edited', f"{child!r})"),
            "opened.txt": child,
            "remembered.txt": child,
            "helpers_without_init/early.py": constant,
            "pack/__init__.py": "",
            "pack/deep/core.py": "from far_helper import CHILD",
            "far_helper.py": constant,
            "locked.py": LOCKED.format(child),
            "called.sh": f"echo {child}",
            "tools/run.sh": f"echo {child}",
            "apart.py": "",
        }
        | ({} if child == "X1" else {"optional.txt": child})
    )
    pd.DataFrame({"child": [child]}).to_parquet("child.parquet")
    with zipfile.ZipFile("code.zip", "w") as archive:
        archive.writestr("zipped/__init__.py", constant)


def run(study="study.yaml", out="out"):
    return bnlab.run_study(study, out=out, workers=1)


def children(results):
    runs = results.runs
    assert runs["message"].tolist() == [""] * len(runs)
    found = runs.assign(child=[results.graphs(row)[1].arcs[0][1] for row in runs.index])
    return found.groupby("learner")["child"].agg(set).to_dict()


def seconds(results, *learners):
    """Which are the same only if the runs were not computed again."""
    runs = results.runs
    return runs.loc[runs["learner"].isin(learners or runs["learner"]), "seconds"].tolist()


@pytest.mark.slow
def test_an_edit_to_whatever_a_function_used_reaches_its_rows_and_no_others(capsys):
    learners = [f"mine:{name}" for name in (*EDITED, "untouched")] + ["locked:learner"]
    write({"study.yaml": json.dumps(TINY | {"learners": learners})})
    write_project("X1")
    first = run()
    assert seconds(run()) == seconds(first)
    write_project("X2")
    second = run()
    expected = {name: {"X2"} for name in (*EDITED, "learner")} | {"untouched": {"X1"}}
    assert children(second) == children(bnlab.load_results("out")) == expected
    assert seconds(second, "untouched") == seconds(first, "untouched")
    said = capsys.readouterr().err
    assert "computing 26 stored runs again" in said
    assert "for opens, opened.txt changed" in said
    assert "for imports and imports_too, far_helper.py changed" in said
    assert Path("out/rerun/far_helper.py").exists()
    assert not Path("out/rerun/opened.txt").exists()
    write_project("X1")
    Path("optional.txt").unlink()
    kept = [name for name in EDITED if name != "from_a_zip"]  # which holds the time of its making
    again = run_plan(make_plan("study.yaml", learners=[f"mine:{one}" for one in kept]), "out", 1)
    assert seconds(again) == seconds(first, *kept)


@pytest.mark.slow
def test_a_sources_file_counts_and_an_interrupted_study_shows_no_stale_row(monkeypatch):
    def source(n_cases, *, seed):
        return bnlab.simulate("random", n_cases, n_variables=int(Path("n").read_text()), seed=seed)

    def interrupt(*_):
        raise KeyboardInterrupt

    study = TINY | {"sources": source, "learners": "naive_bayes"}
    write({"n": "3"})
    assert run(study).runs["n_variables"].tolist() == [3, 3]
    write({"n": "4"})
    with monkeypatch.context() as patch:
        patch.setattr("bnlab.study.workers._as_finished", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run(study)
    with pytest.warns(UserWarning, match="only 0 of the study's 2 runs"):
        bnlab.load_results("out")
    assert run(study).runs["n_variables"].tolist() == [4, 4]


@pytest.mark.slow
def test_an_edit_while_the_study_runs_is_reported():
    def learner(data, *, seed):
        Path("n").read_text()
        subprocess.run(["sh", "-c", "echo 1 >> n"], check=True)
        return bnlab.Graph(data)

    write({"n": ""})
    with pytest.warns(UserWarning, match="n changed while the study ran"):
        run(TINY | {"learners": learner})


@pytest.mark.slow
def test_a_driver_script_with_importlib_is_served_and_its_output_is_not_code(capsys):
    driver = f"""\
import importlib, bnlab
def learner(data, *, seed):
    return bnlab.Graph(data, [("X0", importlib.import_module("helper").CHILD)])
results = bnlab.run_study({TINY} | {{"name": "out", "learners": learner}}, out="out", workers=1)
"""
    write({"driver.py": driver, "helper.py": "CHILD = 'X1'"})
    found = [runpy.run_path("driver.py", run_name="__main__")["results"] for _ in range(3)]
    assert seconds(found[0]) == seconds(found[1]) == seconds(found[2])
    copied = {path.name for path in Path("out/rerun").iterdir()}
    assert copied == {".bnlab.json", "README.txt", "requirements.txt", "study.yaml", "helper.py"}
    write({"driver.py": driver.replace('"X0"', '"X2"')})
    assert runpy.run_path("driver.py", run_name="__main__")["results"].graphs(0)[1].arcs == (
        ("X2", "X1"),
    )
    assert "for learner, its code or data changed" in capsys.readouterr().err


def test_a_helper_with_no_init_is_read_afresh_though_the_user_has_imported_it(monkeypatch):
    write_project("X1")
    monkeypatch.syspath_prepend(Path.cwd())
    study = TINY | {"learners": "mine:without_init"}
    theirs = importlib.import_module("helpers_without_init.early")
    try:
        before = make_plan(study).learners[0].key
        write({"helpers_without_init/early.py": "CHILD = 'X2' # of another length"})
        assert make_plan(study).learners[0].key != before
        assert sys.modules["helpers_without_init.early"] is theirs
    finally:
        del sys.modules["helpers_without_init.early"], sys.modules["helpers_without_init"]


def test_a_library_counts_by_its_version_and_one_from_a_folder_by_its_files(monkeypatch):
    site = Path("site").resolve()
    record = "thing/__init__.py,sha256={},1\n"
    write(
        {
            "site/thing/__init__.py": "",
            "site/thing-1.dist-info/METADATA": "Name: thing\nVersion: 1\n",
            "site/thing-1.dist-info/RECORD": record.format("a"),
            "site/thing-1.dist-info/direct_url.json": "{}",
        }
    )
    monkeypatch.setattr(sys, "path", [str(site)])
    monkeypatch.setattr("bnlab.study.usage._installed_folders", lambda: (str(site),))
    usage = with_versions(frozenset({Use("import", "thing", ""), Use("import", "json", "")}))
    assert {use.name for use in usage} == {"thing", "bnlab"}
    for time, (files, changed) in enumerate(
        [
            ({"site/other-1.dist-info/METADATA": "Name: other\nVersion: 1\n"}, []),
            ({"site/thing-1.dist-info/RECORD": record.format("b")}, ["thing"]),
            ({"site/thing-1.dist-info/RECORD": record.format("a")}, []),
            ({"site/thing-1.dist-info/METADATA": "Name: thing\nVersion: 2\n"}, ["thing"]),
        ]
    ):
        write(files)
        os.utime(site, (time, time))  # as installing does
        assert changes(usage, Path.cwd()) == changed


SCRIPT = '#!/bin/sh\nprintf "from,to\\nX0,{}\\n" > "$2"\n'


def command(run, label):
    return {"method": "command", "run": f"{run} {{data}} {{graph}}", "label": label}


@pytest.mark.parametrize(
    ("line", "edited"),
    [
        ("./link", "../outside.sh"),
        ('sh -c \'sh deep/inner.sh "$0" "$1"\'', "deep/inner.sh"),
        (f"{PYTHON} -m kit", "kit/__main__.py"),
        ("sh outer.sh", "deep/inner.sh"),
        ("sh outer.sh", "linked/shared.R"),
        ("sh calls_rival.sh", "rival.sh"),
        (f"{PYTHON} imports_rival.py", "mine.py"),
    ],
)
def test_a_script_counts_whatever_it_is_behind(line, edited, monkeypatch):
    write({"outside.sh": "", "library/shared.R": "", "project/rival.sh": ""})
    Path("outside.sh").chmod(0o755)
    monkeypatch.chdir("project")
    Path("link").symlink_to("../outside.sh")
    Path("linked").symlink_to("../library")
    write({"deep/inner.sh": "", "kit/__main__.py": "", "outer.sh": "sh deep/*.sh"})
    write({"calls_rival.sh": "sh rival.sh", "imports_rival.py": "from mine import learner"})
    write({"mine.py": "def learner(data, *, seed): pass"})
    learners = [command(line, "it"), command("sh rival.sh", "rival"), "mine:learner"]
    plan = make_plan(TINY | {"learners": learners})
    usage = plan.learners[0].method.function.usage
    assert not changes(usage, plan.folder)
    write({edited: "# edited"})
    assert changes(usage, plan.folder)


@pytest.mark.parametrize("out", ["out", "."])
@pytest.mark.slow
@pytest.mark.usefixtures("_in_process")
def test_a_commands_rows_outlive_other_learners_edits_its_output_and_a_move(
    out, monkeypatch, capsys
):
    learners = [command("sh outer.sh", "outer"), command("sh rival.sh", "rival")]
    Path("project").mkdir()
    monkeypatch.chdir("project")
    write({"study.yaml": json.dumps(TINY | {"learners": learners}), "nohup.out": ""})
    write({"outer.sh": 'echo called >> calls.log; sh inner.sh "$@"'})
    write({"inner.sh": SCRIPT.format("X1"), "rival.sh": SCRIPT.format("X1")})
    run(out=out)
    write({"rival.sh": SCRIPT.format("X2"), "nohup.out": "more", "new.txt": ""})
    write({"study.yaml": json.dumps(TINY | {"learners": learners, "replicates": 3})})
    monkeypatch.chdir(shutil.move(Path.cwd(), Path.cwd().with_name("moved")))
    second = run(out=out)
    assert children(second) == {"outer": {"X1"}, "rival": {"X2"}}
    assert seconds(run(out=out)) == seconds(second)
    assert Path("calls.log").read_text().count("called") == 3
    if out == "out":
        write({"inner.sh": SCRIPT.format("X3")})
        assert children(run()) == {"outer": {"X3"}, "rival": {"X2"}}
        assert "inner.sh changed" in capsys.readouterr().err
