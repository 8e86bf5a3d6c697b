import nbclient
import nbformat
import pytest

import bnlab
from bnlab.core import progress
from bnlab.learning.methods import METHODS
from bnlab.learning.scores import seam


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"naive_bayes"}))
def test_a_long_search_shows_progress_and_finds_the_same_graph(method, monkeypatch, capsys):
    data = bnlab.simulate("random", 100, n_variables=6, seed=1)[0]
    expected = bnlab.learn(data, method, seed=0)
    capsys.readouterr()
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setattr(seam, "_STRIDE_WORK", 1)  # so every kernel returns after each step
    with progress.silenced():
        assert bnlab.learn(data, method, seed=0) == expected
    assert not capsys.readouterr().err
    bnlab.learn(data, method, seed=0)
    assert method in capsys.readouterr().err


def test_only_the_outermost_work_gets_a_bar_and_that_before_its_first_step_ends(
    monkeypatch, capsys
):
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    for _ in progress.tracked("ab", "outer", "letters"):
        list(progress.tracked("abc", "inner", "letters"))
        shown = capsys.readouterr().err
        break
    assert "outer" in shown
    assert "inner" not in shown
    list(progress.tracked("abc", "later", "letters"))
    assert "later" in capsys.readouterr().err


def test_quick_work_shows_none(capsys):
    assert list(progress.tracked("abc", "letters", "letters")) == ["a", "b", "c"]
    assert not capsys.readouterr().err


@pytest.mark.slow
def test_a_notebook_shows_waits_as_plain_lines_that_then_go(study, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cell = nbformat.v4.new_code_cell(
        f"import bnlab; bnlab.run_study({study | {'learners': 'k2'}});"
    )
    client, shown = nbclient.NotebookClient(nbformat.v4.new_notebook(cells=[cell]), timeout=600), []
    process = client.process_message

    def noting(message, *rest):
        shown.append(message["content"].get("data", {}).get("text/plain", ""))
        return process(message, *rest)

    client.process_message = noting
    outputs = client.execute().cells[0].outputs
    assert any("is compiling" in text for text in shown)
    assert any("12/12" in text for text in shown)
    assert all(output.get("data") == {"text/html": ""} for output in outputs)


def test_news_is_no_error_in_a_notebook_and_stays_off_its_page(monkeypatch, capsys):
    progress.say("terminal")
    monkeypatch.setattr(progress, "_in_notebook", lambda: True)
    progress.say("notebook")
    monkeypatch.setenv(progress.PAGE_FOLDER, "reports/a")
    progress.say("page")
    assert capsys.readouterr() == ("notebook\n", "terminal\npage\n")
