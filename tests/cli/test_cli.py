import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
from helpers import assert_same_rows, check_page, is_gone, wait_until

import bnlab
from bnlab.cli import main
from bnlab.comparison.measure import COUNTS
from bnlab.core.files import BUNDLED

LABEL = "<script>$x$</script>"
pytestmark = pytest.mark.usefixtures("_elsewhere")


def write_notebook(path, parameters, code):
    cells = [nbformat.v4.new_code_cell(source) for source in (parameters, code)]
    cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)


@pytest.mark.slow
def test_a_study_file_gets_its_report_and_group_pages(tmp_path, study):
    study |= {
        "n_cases": 20,
        "replicates": 9,
        "learners": ["k2", {"method": "hill_climb", "label": LABEL}],
    }
    study["sources"] = [{"kind": "random", "n_variables": 5, "max_parents": [0, 2]}]
    (tmp_path / "mine.yaml").write_text(json.dumps(study))
    assert main(["run", "mine.yaml", "--quick", "--group-pages"]) == 0
    out = tmp_path / "reports" / "mine-quick"
    page = check_page(out)
    assert "&lt;script&gt;$x$" in page
    assert "Seed 7." in page
    whole = bnlab.load_results(out)
    assert_same_rows(whole, bnlab.run_study(study | {"replicates": 5}, workers=1))
    links = re.findall(r'href="(groups/\d+)/index.html"', page)
    for link, parents in zip(links, (0, 2), strict=True):
        check_page(out / link)
        expected = whole.runs[whole.runs["source_max_parents"] == parents][COUNTS]
        assert (bnlab.load_results(out / link).runs[COUNTS] == expected.to_numpy()).all(axis=None)


@pytest.mark.slow
def test_widgets_become_pictures_in_a_batch_and_the_reports_get_an_index(tmp_path):
    assert main(["render", "explorer"]) == main(["render", "start", "--out", "reports/a&b #1"]) == 0
    page = (tmp_path / "reports" / "explorer" / "index.html").read_text(encoding="utf-8")
    assert (page.count("<img"), page.count('role="alert"'), page.count("<script")) == (5, 0, 0)
    index = (tmp_path / "reports" / "index.html").read_text(encoding="utf-8")
    links = re.findall(r'<a href="(.*?)">(.*?)</a>', index)
    assert links == [
        ("a%26b%20%231/index.html", "Start here"),
        ("explorer/index.html", "Explore by hand"),
    ]


def test_an_index_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports" / "index.html").write_text("mine")
    write_notebook("own.ipynb", "n = 1", "n")
    assert main(["render", "own.ipynb"]) == 0
    assert (tmp_path / "reports" / "index.html").read_text() == "mine"


def test_lab_copies_what_is_missing_and_keeps_edits(tmp_path, monkeypatch, capsys):
    launched = []
    monkeypatch.setattr("bnlab.cli.lab.launch", lambda *given: launched.append(given))
    assert main(["lab", "mine"]) == 0
    edited, deleted = tmp_path / "mine/notebooks/start.ipynb", tmp_path / "mine/data/paper.yaml"
    edited.write_text("my work")
    deleted.unlink()
    assert main(["lab", "mine", "--port", "9"]) == 0
    assert edited.read_text() == "my work"
    assert deleted.read_bytes() == (BUNDLED / "data" / "paper.yaml").read_bytes()
    assert "start.ipynb" in capsys.readouterr().err
    monkeypatch.chdir(BUNDLED)
    assert main(["lab"]) == 0
    assert launched[1:] == [(Path("mine"), ["--port", "9"]), (BUNDLED, [])]


@pytest.mark.slow
def test_plain_papermill_runs_a_notebook(tmp_path):
    command = [sys.executable, "-m", "papermill", BUNDLED / "notebooks" / "study.ipynb", "x.ipynb"]
    subprocess.run([*command, "-p", "replicates", "2", "--execution-timeout", "300"], check=True)
    assert len(bnlab.load_results(tmp_path / "reports" / "study").runs) == 96


def test_parameters_are_typed_and_the_kernel_is_this_python(tmp_path, monkeypatch):
    stale = tmp_path / "kernels" / "python3"
    stale.mkdir(parents=True)
    (stale / "kernel.json").write_text('{"argv": ["no-such-python"], "display_name": "old"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    write_notebook("own.ipynb", "flag = True\nn = 1\nname = 'a'", "print([flag, n + 1, len(name)])")
    arguments = ["render", "own.ipynb", "-p", "flag", "false", "-p", "n", "4", "-p", "name", "007"]
    assert main(arguments) == main(arguments) == 0
    assert "[False, 5, 3]" in (tmp_path / "reports" / "own" / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run papr", "unknown study 'papr'; did you mean 'paper'"),
        ("run missing.yaml", "there is no study file 'missing.yaml'"),
        ("run --quik", "did you mean '--quick'"),
        ("run --workers 0", "workers: should be greater"),
        ("render grup", "did you mean 'group'"),
        ("render group -p n_case 5", "parameter 'n_case'; did you mean 'n_cases'"),
        ("render group -p n_cases many", "n_cases: should be a number"),
        ("render group -p n_cases 0", "n_cases: should be greater than or equal to 1"),
        ("run domains --group-pages", "--group-pages covers random sources"),
        ("", "required"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(arguments, message, capfd, tmp_path):
    assert main(arguments.split()) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_a_page_of_the_users_own_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    assert main(["run", "--out", "."]) == 2
    assert "not bnlab's" in capsys.readouterr().err


def test_the_readmes_example_runs(capsys):
    readme = (BUNDLED / "README.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", readme, re.S)), {})
    assert "undirected_f1" in capsys.readouterr().out


def test_group_pages_refuse_another_source_that_has_n_variables(tmp_path, study, capsys):
    study["sources"] = {"kind": "genes", "n_variables": 5}
    (tmp_path / "genes.yaml").write_text(json.dumps(study))
    assert main(["run", "genes.yaml", "--group-pages"]) == 2
    assert "covers random sources" in capsys.readouterr().err


@pytest.mark.slow
def test_a_long_temporary_folder_does_not_stop_a_render(tmp_path, monkeypatch):
    (long := tmp_path / ("x" * 94)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    write_notebook("own.ipynb", "n = 1", "print(n + 41)")
    assert main(["render", "own.ipynb"]) == 0
    assert "42" in (tmp_path / "reports" / "own" / "index.html").read_text("utf-8")


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.slow
def test_an_interrupted_render_leaves_no_process_that_a_cell_started(tmp_path):
    code = """
import os, pathlib, subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
pathlib.Path("pids").write_text(f"{os.getpid()} {child.pid}")
time.sleep(600)
"""
    write_notebook("own.ipynb", "n = 1", code)
    pids = tmp_path / "pids"
    with subprocess.Popen([sys.executable, "-m", "bnlab", "render", "own.ipynb"]) as process:
        wait_until(lambda: pids.exists() and pids.read_text())
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 130
    assert all(map(is_gone, pids.read_text().split()))
