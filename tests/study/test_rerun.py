import functools
import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import assert_same_rows

import bnlab
from bnlab.study.plan import make_plan
from bnlab.study.rerun import keep_copy

pytestmark = pytest.mark.usefixtures("_elsewhere")
TINY = {"replicates": 2, "n_cases": 30, "sources": {"kind": "random", "n_variables": 3}}
PROJECT = {
    "mine.yaml": """\
# A comment, which the copy keeps.
replicates: 2
n_cases: 60
sources: [{kind: network, name: nets/two.bif}]
learners:
  - k2
  - {method: "mine:learn", note: notes/a b.txt}
  - {method: command, run: "tools/first.sh {data} {graph}"}
""",
    "nets/two.bif": """\
network two { }
variable a { type discrete [ 2 ] { y, n }; }
variable b { type discrete [ 2 ] { y, n }; }
probability ( a ) { table 0.5, 0.5; }
probability ( b | a ) { (y) 0.9, 0.1; (n) 0.1, 0.9; }
""",
    "mine.py": "import gadjid\nimport unused\nfrom kit.inner import learn\n",
    "unused.py": "",
    "kit/__init__.py": "",
    "kit/inner.py": """\
import bnlab, networkx

def learn(data, *, seed, note):
    import late
    return networkx.DiGraph([open(note).read().split()[:: late.STEP]])
""",
    "late.py": "STEP = -1\n",
    "notes/a b.txt": "b a",
    "tools/first.sh": '#!/bin/sh\necho from,to > "$2"\nhead -n 1 "$1" >> "$2"\n',
}


def write_project(folder=Path()):
    for name, text in (PROJECT | {"private.py": "", "notes/other.txt": ""}).items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    (folder / "tools/first.sh").chmod(0o755)


def files_in(folder):
    found = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in found}


def copy(study="mine.yaml", **overrides):
    return keep_copy(make_plan(study, **overrides).needs, Path())


@pytest.mark.slow
def test_the_copy_gives_the_same_rows_in_an_empty_folder(tmp_path, monkeypatch):
    write_project(tmp_path / "project")
    monkeypatch.chdir("project")
    first = bnlab.run_study("mine.yaml", out=tmp_path / "out", workers=1)
    assert first.runs["status"].eq("ok").all()
    monkeypatch.chdir(shutil.copytree(tmp_path / "out/rerun", tmp_path / "empty"))
    shutil.rmtree(tmp_path / "project")
    code = "import bnlab; bnlab.run_study('mine.yaml', out='again', workers=1)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert_same_rows(bnlab.load_results("again"), first)
    manifests = [Path(one, "results/manifest.json") for one in ("again", tmp_path / "out")]
    assert len({path.read_text() for path in manifests}) == 1  # so the keys are the same too
    versions = json.loads(manifests[0].read_text())["versions"]
    assert versions["networkx"] == importlib.metadata.version("networkx")


@pytest.mark.slow
def test_it_holds_what_is_needed_and_nothing_else():
    write_project()
    bnlab.run_study("mine.yaml", out=".", workers=1)  # only a run imports late.py
    assert "could not be copied" not in Path("rerun/README.txt").read_text()
    found = files_in("rerun")
    assert found.keys() - PROJECT.keys() == {".bnlab.json", "README.txt", "requirements.txt"}
    assert {name: found[name] for name in PROJECT} == PROJECT
    for library in ("gadjid", "networkx", "numpy"):
        assert f"\n{library}=={importlib.metadata.version(library)}\n" in found["requirements.txt"]


def test_the_second_copy_follows_the_study_but_spares_the_users_edits():
    write_project()
    copy()
    Path("nets/two.bif").write_text(PROJECT["nets/two.bif"].replace("0.5, 0.5", "0.4, 0.6"))
    for name in ("rerun/unused.py", "rerun/added.txt"):
        Path(name).write_text("STEP = 1")
    assert copy() == ["unused.py, since a file in its place is not as bnlab left it"]
    assert copy(learners="k2", replicates=1) == []
    found = files_in("rerun")
    assert found["unused.py"] == found["added.txt"] == "STEP = 1"
    assert "0.4, 0.6" in found["nets/two.bif"]
    assert "mine.py" not in found
    assert make_plan("rerun/mine.yaml").replicates == 1


def test_a_copy_from_before_markers_follows_the_study_too():
    write_project()
    old = {"mine.py": b"# as it was", "dropped.py": b"", "unused.py": b"", "requirements.txt": b""}
    Path("rerun").mkdir()
    for name, content in (old | {"unused.py": b"# edited"}).items():
        Path("rerun", name).write_bytes(content)
    ledger = {name: [hashlib.sha256(content).hexdigest()[:32]] for name, content in old.items()}
    Path("rerun/.copied.json").write_text(json.dumps(ledger))
    assert copy() == ["unused.py, since a file in its place is not as bnlab left it"]
    found = files_in("rerun")
    assert (found["mine.py"], found["unused.py"]) == (PROJECT["mine.py"], "# edited")
    assert not found.keys() & {".copied.json", "dropped.py"}


def test_results_that_were_made_within_the_copy_outlast_the_next_copy():
    study = TINY | {"learners": "k2"}
    copy(study)
    bnlab.run_study("rerun/study.yaml", out="rerun", workers=1)
    assert copy(study, replicates=1) == []
    assert make_plan("rerun/study.yaml").replicates == 1
    assert Path("rerun/summary.csv").is_file()


def test_a_folder_of_the_users_by_that_name_is_left_alone():
    write_project(Path("rerun"))
    before = files_in("rerun")
    assert copy("rerun/mine.yaml") == []
    assert copy(TINY | {"learners": "k2"}) == ["everything, since rerun is not bnlab's"]
    assert files_in("rerun") == before


def test_what_cannot_be_copied_is_named(tmp_path_factory, monkeypatch):
    outside = tmp_path_factory.mktemp("outside")
    write_project(outside)
    (outside / "far_away.py").write_text("def learn(data, *, seed, path=None): pass")
    monkeypatch.syspath_prepend(outside)
    cell = {"__name__": "__main__"}
    exec("def in_a_cell(data, *, seed, x=0): pass", cell)
    paths = [str(outside / "late.py"), os.path.relpath(outside / "unused.py")]
    learners = [
        cell["in_a_cell"],
        {"method": functools.partial(cell["in_a_cell"], x=1), "label": "partial"},
        {"method": "far_away:learn", "path": paths},
    ]
    lacking = copy(TINY | {"learners": learners})
    expected = ["a notebook", "cannot be imported", *paths, "module far_away"]
    assert len(lacking) == len(expected)
    for words, line in zip(expected, lacking, strict=True):
        assert words in line
        assert line in Path("rerun/README.txt").read_text()


def test_a_dict_becomes_a_study_file_with_the_same_keys():
    study = TINY | {"name": "x", "learners": {"method": "k2", "max_parents": range(1, 3)}}
    bnlab.run_study(study, out="out", workers=1)
    plans = [make_plan(one) for one in (study, "out/rerun/study.yaml")]
    first, second = ([one.key for one in (*plan.groups, *plan.learners)] for plan in plans)
    assert first == second
