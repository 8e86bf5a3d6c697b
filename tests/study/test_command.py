import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import is_gone, wait_until

import bnlab
from bnlab.learning.methods import apply
from bnlab.learning.scores.cases import Cases
from bnlab.study.command import plain_names
from bnlab.study.plan import make_plan

pytestmark = pytest.mark.usefixtures("_elsewhere")
PYTHON = shlex.quote(sys.executable)
STUDY = {"replicates": 1, "n_cases": 30, "sources": {"kind": "random", "n_variables": 3}}
# It quotes nothing, and joins the first column to the second.
HEAD = """\
import json, os, shutil, subprocess, sys, time
data, graph, *rest = sys.argv[1:]
names = open(data).readline().strip().split(",")
open(graph, "w").write(f"from,to\\n{names[0]},{names[1]}\\n")
"""
HANGS = """
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"],
                         start_new_session=True)
open("pids.tmp", "w").write(f"{os.getpid()} {child.pid}")
os.rename("pids.tmp", "pids")
time.sleep(600)
"""
DATA = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 1, 0], "c": [1, 1, 0, 0]})


def entry(body="", words="", **options):
    Path("learn.py").write_text(HEAD + body)
    return {"method": "command", "run": f"{PYTHON} learn.py {{data}} {{graph}} {words}", **options}


def planned(learner):
    return make_plan(STUDY | {"learners": learner}).learners


def answer(learner, data=DATA):
    return apply(planned(learner)[0].method, Cases(data), 7)


@pytest.mark.parametrize("name", ["a b", "x,y", 'it\'s "so"', " #é\n", "=1", 0, "NA", "c ", ""])
def test_any_name_survives(name):
    graph = answer(entry(), DATA.set_axis([name, "c_", "c"], axis=1)).graph
    assert graph == bnlab.Graph([name, "c_", "c"], [(name, "c_")])


@pytest.mark.parametrize(
    "text",
    [
        "digraph { a -> b; c }",
        "[a][c][b|a]",
        "a,b,c\n0,-1,0\n1,0,0\n0,0,0",
        "ID,Variable 1,Dependency,Variable 2\n1,a,->,b",
    ],
)
def test_a_command_may_answer_in_its_tools_own_form(text):
    graph = answer(entry(f"open(graph, 'w').write({text!r})")).graph
    assert graph == bnlab.Graph("abc", [("a", "b")])


def test_a_suffix_says_that_a_matrix_runs_from_column_to_row():
    learner = entry("open(graph, 'w').write('a,b,c\\n0,0,0\\n0.8,0,0\\n0,0,0')")
    assert answer(learner).graph.arcs == (("b", "a"),)
    learner["run"] = learner["run"].replace("{graph}", "{graph}.transposed")
    assert answer(learner).graph.arcs == (("a", "b"),)


def test_plain_names_stay_and_the_others_never_take_their_place():
    names = ["a b", "a_b", "a/b", "p44.42", 1, "if"]
    assert plain_names(names) == ["a_b_", "a_b", "a_b__", "p44.42", "X1", "if_"]


def test_states_are_whole_numbers_continuous_values_are_not_and_missing_ones_are_empty():
    states = pd.Categorical(["None", None, "NA"], ["NA", "unseen", "None"])
    data = pd.DataFrame({"s 1": states, "m": [0.1 + 0.2, 2, np.nan], "n": [3, 4, 5]})
    copying = "shutil.copy(data, 'seen'); shutil.copy(rest[0], 'columns')"
    answer(entry(copying, "{columns}"), data)
    assert Path("seen").read_text() == "s_1,m,n\n2,0.30000000000000004,3.0\n,2.0,4.0\n0,,5.0\n"
    assert Path("columns").read_text() == "name,original,n_states\ns_1,s 1,3\nm,m,0\nn,n,0\n"


def test_incomplete_works_around_a_command():
    data = pd.DataFrame({"a": [0, 5, None], "b": [1, 0, 1]})
    answer(entry("shutil.copy(data, 'seen')", incomplete="drop"), data)
    assert Path("seen").read_text() == "a,b\n0,1\n5,0\n"


def test_targets_come_as_a_table_and_a_command_without_them_is_warned_of():
    data = DATA.set_axis(pd.Index([None, "b", ("a", "c"), None], name="targets"))
    learner = entry("shutil.copy(rest[0], 'set')", "{targets}")
    answer(learner, data)
    assert Path("set").read_text() == "a,b,c\n0,0,0\n0,1,0\n1,0,1\n0,0,0\n"
    answer(learner)
    assert Path("set").read_text() == "a,b,c\n" + "0,0,0\n" * 4
    with pytest.warns(UserWarning, match="learn.py has no option 'targets'"):
        answer(entry(), data)


def test_an_option_is_one_word_that_no_shell_reads():
    text = "a b; $HOME '{seed}' *"
    words = "{seed} --text={text} {lambda} {{seed}} '{ x }' {flag}"
    options = {"text": text, "lambda": 0.5, "flag": True}
    answer(entry("json.dump(rest, open('words', 'w'))", words, **options))
    expected = ["7", f"--text={text}", "0.5", "{seed}", "{ x }", "true"]
    assert json.loads(Path("words").read_text()) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a,b_,c\n0,0.9,0\n0.1,0,0\n0,0.5,0",
        '"","c","a","b_"\n"a",0,0,0.9\n"b_",0,0.1,0\n"c",0,0,0.5',  # R's write.csv
        '"a","b_","c"\n"c",0,0.5,0\n"a",0,0.9,0\n"b_",0.1,0,0',  # and its write.table
    ],
)
def test_it_can_give_scores_and_its_own_seconds(text):
    body = f"open(rest[0], 'w').write({text!r}); open(rest[1], 'w').write('0.25\\n')"
    found = answer(entry(body, "{scores} {seconds}"), DATA.rename(columns={"b": "b?"}))
    np.testing.assert_array_equal(found.scores, [[0, 0.9, 0], [0.1, 0, 0], [0, 0.5, 0]])
    assert found.seconds == 0.25


def test_it_may_write_another_format_under_a_suffix():
    text = "Graph Nodes:\na;b;c\n\nGraph Edges:\n1. a o-> c\n"
    graph = answer(entry(f"os.remove(graph); open(graph + '_out.txt', 'w').write({text!r})")).graph
    assert graph == bnlab.Graph("abc", marked=[("a", "o->", "c")])


@pytest.mark.parametrize(
    ("body", "words", "message"),
    [
        ("print('noise\\n' * 9999); sys.exit('no luck')", "", r"status 1\): noise .* \| no luck$"),
        ("os.kill(os.getpid(), 9)", "", r"failed \(SIGKILL\)$"),
        ("os.remove(graph); print('done')", "", "wrote nothing to {graph}: done"),
        ("", "{seconds}", "wrote nothing to {seconds}"),
        ("open(rest[0], 'w').write('soon')", "{seconds}", "one number, not 'soon'"),
        ("open(rest[0], 'w').write('a,b,c\\n1,2,3')", "{scores}", "must be a square"),
        ("open(graph, 'a').write('a,stranger')", "", "'stranger'"),
        ("open(graph + '.dot', 'w')", "", r"wrote {graph} and {graph}\.dot: only one"),
        ("open('learn.py', 'a').write('#')", "", "learn.py was edited while the study ran"),
    ],
)
def test_a_failure_says_why(body, words, message):
    with pytest.raises((ValueError, ChildProcessError), match=message):
        answer(entry(body, words))


@pytest.fixture
def batch_file(monkeypatch, _elsewhere):
    """A program that `shutil.which` finds without its suffix, as on Windows."""
    path, which = Path("tools", "learn.bat"), shutil.which
    path.parent.mkdir()
    path.write_text(f"#!{sys.executable}\n{HEAD}")
    path.chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda name: which(f"{name}.bat"))
    monkeypatch.setenv("PATH", "tools", prepend=os.pathsep)
    return path


@pytest.mark.usefixtures("batch_file")
@pytest.mark.parametrize("program", ["learn", "./tools/learn"])
def test_the_program_that_was_found_is_the_one_that_runs(program):
    learner = {"method": "command", "run": f"{program} {{data}} {{graph}}"}
    assert answer(learner).graph.arcs == (("a", "b"),)


def test_an_edit_is_seen_in_a_program_named_without_its_suffix(batch_file):
    method = planned({"method": "command", "run": "./tools/learn {data} {graph}"})[0].method
    batch_file.write_text(batch_file.read_text() + "#")
    with pytest.raises(ValueError, match=r"learn\.bat was edited"):
        apply(method, Cases(DATA), 7)


@pytest.mark.parametrize("frozen", ["st_ctime_ns", "st_mtime_ns"], ids=["on Windows", "by a copy"])
def test_an_edit_is_seen_though_one_of_the_files_times_is_kept(frozen, monkeypatch):
    def stat(*arguments, real=os.stat, **options):
        status = real(*arguments, **options)
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | {frozen: 0})

    monkeypatch.setattr(os, "stat", stat)
    method = planned(entry("# one"))[0].method
    apply(method, Cases(DATA), 7)
    entry("# two")
    with pytest.raises(ValueError, match=r"learn\.py was edited"):
        apply(method, Cases(DATA), 7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"run": "no-such-program {data} {graph}"}, "no program 'no-such-program' on the PATH"),
        ({"run": "learn.py {data} {graph}"}, "put its interpreter first"),
        ({"run": f"{PYTHON} lean.py {{data}} {{graph}}"}, "there is no script .*lean.py"),
        ({"run": "x {data} {graph} {alhpa}", "alpha": 1}, "'alhpa'; did you mean 'alpha'"),
        ({"alpha": [1, 2]}, "'alpha' would do nothing"),
        ({"seed": 1}, "bnlab fills in {seed}"),
        ({"run": "x {data}"}, "needs {graph}"),
        ({"run": "x {data} > {graph}"}, "no shell to read '>'"),
        ({"run": "x '{data} {graph}"}, "No closing quotation"),
        ({"run": None}, "must be a command line"),
        ({"knowledge": "order"}, "learn.py cannot honour knowledge"),
        ({"versions": f"{PYTHON} -c 'import no_such'"}, "versions: .*No module named"),
    ],
)
def test_what_cannot_work_is_refused_before_the_study_starts(change, message):
    with pytest.raises(ValueError, match=message):
        planned(entry() | change)


def test_learners_are_named_after_their_script():
    learners = planned(entry("", "{alpha}", alpha=[0.01, 0.05]))
    assert [(one.columns["learner"], one.columns["method"]) for one in learners] == [
        ("learn.py(alpha=0.01)", "command"),
        ("learn.py(alpha=0.05)", "command"),
    ]
    assert learners[0].key.name != learners[1].key.name


@pytest.mark.parametrize("edited", ["learn.py", "a b.txt", "two.jar", "helper.R", "version"])
def test_a_key_follows_the_named_files_and_not_their_folder(edited, tmp_path_factory):
    for name in ("a b.txt", "one.jar", "two.jar", "helper.R", "version"):
        Path(name).write_text("1")
    words = f"'--config=a b.txt' one.jar{os.pathsep}two.jar"
    asking = f"{PYTHON} -c 'print(open(\"version\").read())'"
    learner = entry("", words, helper="helper.R", versions=asking)
    Path("study.yaml").write_text(json.dumps(STUDY | {"learners": learner}))
    key = make_plan("study.yaml").learners[0].key.name
    moved = shutil.copytree(".", tmp_path_factory.mktemp("moved") / "a study")
    assert make_plan(moved / "study.yaml").learners[0].key.name == key
    (moved / edited).write_text("2")
    assert make_plan(moved / "study.yaml").learners[0].key.name != key


@pytest.mark.slow
def test_a_timeout_leaves_nothing_behind_and_the_study_carries_on(monkeypatch, capsys):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    body = "open('calls.log', 'a').write(rest[0]); open(rest[1], 'w').write('0.125')\n"
    body += f"if rest[0] == 'h' and not os.path.exists('pids'): exec({HANGS!r})"
    study = STUDY | {"timeout": 3, "learners": entry(body, "{how} {seconds}", how=["h", "q"])}
    with pytest.warns(UserWarning, match="past the timeout of 3 seconds"):
        runs = bnlab.run_study(study, out="out", workers=1).runs
    assert runs["status"].tolist() == ["timeout", "ok"]
    assert all(map(is_gone, Path("pids").read_text().split()))
    assert not list(Path("scratch").glob("bnlab-*"))
    assert bnlab.run_study(study, out="out", workers=1).runs["seconds"].tolist() == [0.125] * 2
    assert Path("calls.log").read_text() == "hqh"
    Path("learn.py").write_text(HEAD + body + "\n")
    bnlab.run_study(study, out="out", workers=1)
    assert Path("calls.log").read_text() == "hqhhq"
    assert "learn.py changed" in capsys.readouterr().err


@pytest.mark.slow
def test_ctrl_c_stops_a_command_and_its_children():
    Path("study.yaml").write_text(json.dumps(STUDY | {"learners": entry(HANGS)}))
    code = "import bnlab, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += "bnlab.run_study('study.yaml', workers=1)"
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as study:
        wait_until(Path("pids").exists)
        os.killpg(study.pid, signal.SIGINT)
        study.wait(60)
    assert all(map(is_gone, Path("pids").read_text().split()))
