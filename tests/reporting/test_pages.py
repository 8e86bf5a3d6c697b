"""A report's folder and page, the first time and the second."""

import json
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bnlab
from bnlab import plot, report
from bnlab.cli import main
from bnlab.core.files import MARKER, OutputFolder
from bnlab.core.progress import PAGE_FOLDER
from bnlab.reporting import folders
from bnlab.reporting import page as page_module

pytestmark = pytest.mark.usefixtures("_elsewhere")
TINY = {"replicates": 2, "n_cases": 20, "sources": {"kind": "random", "n_variables": 4}}


@pytest.fixture
def shown(monkeypatch):
    """The markup that pages display."""
    markup = []
    monkeypatch.setattr(page_module, "display", lambda one: markup.append(one.data))
    with plt.rc_context():
        yield markup


def write_study(path, **keys):
    (path := Path(path)).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(TINY | {"learners": ["k2", "tabu"]} | keys))
    return path


def write_page(out, notebook, markup=""):
    page = f'<meta name="generator" content="bnlab">{markup}'
    folders.replace_page(Path(out), notebook, page, '{"metadata": {"papermill": {}}}')


def as_before_markers(out, subject):
    for marker in list(out.rglob(MARKER)):
        marker.unlink()
    (out / ".subject.json").write_text(json.dumps(subject))


def archive(*names):
    Path("archive").mkdir()
    for name in names:
        shutil.move(name, "archive")


def now_at(name):
    return Path(name) if Path(name).exists() else Path("archive", name)


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def advised(table, out="reports/plants", rows="x,y\nu,v\n"):
    """A folder as advice on `table` leaves it, as far as its owner goes."""
    (table := Path(table)).parent.mkdir(exist_ok=True)
    table.write_text("a,b\n" + rows * 10)
    report.Page(out, about=table)
    OutputFolder(Path(out)).write({"network.bif": b"network bnlab_advice"})
    return table


@pytest.mark.parametrize("arguments", ["run plants.yaml", "advise 2024/plants.csv"])
def test_advice_is_not_replaced_by_a_study_or_another_table(shown, capsys, arguments):
    write_study("plants.yaml")
    advised("2024/plants.csv", "elsewhere")
    advised("plants.csv")
    before = sorted(Path("reports").rglob("*"))
    assert main(arguments.split()) == 2
    assert "holds the report on the table 'plants.csv'" in capsys.readouterr().err
    assert sorted(Path("reports").rglob("*")) == before


def test_a_table_that_is_edited_or_moved_keeps_its_folder(shown):
    table = advised("plants.csv", rows="x,v\n")
    advised("plants.csv")
    table.unlink()
    advised("data/plants.csv")
    assert "../../data/plants.csv" in Path("reports/plants", MARKER).read_text()


@pytest.mark.parametrize("moved", ["reports", "plants.csv"])
@pytest.mark.parametrize("other", ["trees.csv", "2024/plants.csv"])
def test_after_a_move_the_folder_still_takes_only_its_own_table(shown, moved, other):
    advised("plants.csv")
    archive(moved)
    out, table = now_at("reports") / "plants", now_at("plants.csv")
    with pytest.raises(ValueError, match="holds the report on the table 'plants"):
        advised(other, out, rows="p,q\n")
    advised(table, out)


@pytest.mark.parametrize("has_marker", [True, False])
@pytest.mark.parametrize("moved", ["reports", "mine.yaml"])
def test_after_a_move_the_folder_still_takes_only_its_own_study(shown, capsys, moved, has_marker):
    report.Page(out := Path("reports/mine")).results(write_study("mine.yaml"), workers=1)
    for folder, notebook in ((out, "study"), (out / "groups/01", "group")):
        write_page(folder, notebook)
    if not has_marker:
        as_before_markers(out, ["study", "mine", "../../mine.yaml"])
    archive(moved)
    out, study = now_at("reports") / "mine", now_at("mine.yaml")
    before = contents(out)
    for other in ("other.yaml", "2024/mine.yaml"):
        assert main(["run", str(write_study(other, n_cases=30)), "--out", str(out)]) == 2
        assert "holds the report on the study 'mine'" in capsys.readouterr().err
    assert contents(out) == before
    report.Page(out).results(study)


@pytest.mark.parametrize("moved", [["reports"], ["reports", "mine.yaml"]], ids=["alone", "project"])
def test_a_study_may_be_edited_after_its_report_is_moved(shown, moved):
    report.Page("reports/mine").results(write_study("mine.yaml"), workers=1)
    archive(*moved)
    study = now_at("mine.yaml")
    report.Page("archive/reports/mine").results(study, workers=1)
    report.Page("archive/reports/mine").results(write_study(study, n_cases=30), workers=1)
    assert str(Path.cwd()) not in Path("archive/reports/mine", MARKER).read_text()


def test_a_report_that_is_moved_beside_another_study_of_its_name_is_not_taken_over(shown):
    report.Page("reports/mine").results(write_study("mine.yaml"), workers=1)
    archive("reports")
    with pytest.raises(ValueError, match="holds"):
        report.Page("archive/reports/mine").results(write_study("archive/mine.yaml", n_cases=30))
    report.Page("archive/reports/mine").results("mine.yaml", workers=1)


def test_in_jupyterlab_links_start_at_the_notebook_and_a_changed_study_drops_old_figures(
    shown, study
):
    out, figure = Path("reports", "a b"), plt.figure(figsize=(1, 1))
    for name, n_cases, left in (("a", 10, "a"), ("b", 10, "ab"), ("c", 20, "c")):
        page = report.Page(out)
        page.results(study, n_cases=n_cases, replicates=1, workers=1)
        page.figure(figure, name, "")
        assert f'href="reports/a%20b/figures/{name}.pdf"' in shown[-1]
        assert {path.stem for path in out.glob("figures/*")} == set(left)


def test_a_folder_from_before_markers_keeps_the_users_files_and_renews_ours(shown, monkeypatch):
    out, figure = Path("out"), plt.subplots()[0]
    monkeypatch.setenv(PAGE_FOLDER, str(out.resolve()))
    page = report.Page(out, about=advised("plants.csv", out))
    for name in ("kept", "stale"):
        page.figure(figure, name, "")
    write_page(out, "advice", "".join(shown))
    own = {out / name: b"mine" for name in ("figures/own.png", "figures/own.pdf", "edges.csv")}
    for path, content in own.items():
        path.write_bytes(content)
    as_before_markers(out, ["table", "plants.csv", "../plants.csv"])
    with pytest.raises(ValueError, match="on the table 'plants"):
        advised("trees.csv", out)
    page = report.Page(out, about=advised("plants.csv", out))
    page.figure(figure, "kept", "")
    write_page(out, "advice", shown[-1])
    assert {path.stem for path in out.glob("figures/*")} == {"kept", "own"}
    with pytest.raises(ValueError, match=r"own\.png is not bnlab's"):
        page.figure(figure, "own", "")
    assert own.items() <= contents(out).items()


def test_a_file_is_ours_until_it_is_edited_but_for_the_ends_of_its_lines():
    OutputFolder(out := Path("out")).write({"a.csv": b"1\n", "b.csv": b"2\n"})
    (out / "a.csv").write_bytes(b"1\r\n")
    (out / "b.csv").write_bytes(b"3\n")
    with pytest.raises(ValueError, match=r"b\.csv is not bnlab's, or has been edited"):
        OutputFolder(out).write({"a.csv": b"4\n", "b.csv": b"4\n"})
    assert (out / "a.csv").read_bytes() == b"1\r\n"
    OutputFolder(out).remove(["a.csv", "b.csv"])
    assert [path.name for path in out.glob("*.csv")] == ["b.csv"]
    (out / MARKER).write_text("{")
    with pytest.raises(ValueError, match="is damaged"):
        OutputFolder(out)


def test_a_write_that_is_interrupted_can_be_repeated(monkeypatch):
    OutputFolder(Path()).write({"a": b"old", "b": b"old"})
    replace = Path.replace

    def stopping(draft, path):
        if path.name == "b":
            raise KeyboardInterrupt
        replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopping)
        with pytest.raises(KeyboardInterrupt):
            OutputFolder(Path()).write({"a": b"new", "b": b"new"})
    OutputFolder(Path()).write({"a": b"last", "b": b"last"})
    assert Path("a").read_bytes() == Path("b").read_bytes() == b"last"


def test_a_study_keeps_its_folder_through_edits_but_not_from_another(shown):
    report.Page("out").results("example", replicates=1, workers=1)  # which anything may replace
    report.Page("out").results(write_study("mine.yaml"), workers=1)
    report.Page("out").results(write_study("mine.yaml", name="renamed", n_cases=9), workers=1)
    for other in ("example", write_study("2024/mine.yaml", name="renamed")):
        with pytest.raises(ValueError, match="holds the report on the study 'renamed'"):
            report.Page("out").results(other)
    with pytest.raises(ValueError, match="holds the report on the study"):
        advised("plants.csv", "out")
    assert bnlab.load_results("out").runs["n_cases"].eq(9).all()


def test_results_that_have_no_page_are_known_by_their_name(shown, capsys):
    bnlab.run_study(write_study("mine.yaml"), out="out", workers=1)
    with pytest.raises(ValueError, match="on the study 'mine'"):
        report.Page("out").results("example")
    bnlab.run_study(write_study("other.yaml"), out="out", workers=1)
    assert "other: takes the place of 'mine'" in capsys.readouterr().err


@pytest.mark.slow
def test_a_rerun_leaves_nothing_of_the_old_report_and_every_link_works(capsys):
    sources = {"kind": "random", "n_variables": [4, 5]}
    write_study("mine.yaml", sources=sources)
    assert main(["run", "mine.yaml", "--group-pages"]) == 0
    out = Path("reports/mine")
    pages = {path: path.read_text("utf-8") for path in Path("reports").rglob("index.html")}
    for path, text in pages.items():
        for link in re.findall(r' href="(?!data:)(.*?)"', text):
            assert f'id="{link[1:]}"' in text if link[0] == "#" else (path.parent / link).is_file()
    assert 'href="#section-3"' in pages[out / "index.html"]
    assert [*out.rglob("latex")] == [out / "latex"]
    for link in ("../index.html", "summary.csv", "figures/source-2.pdf", "latex/all.tex"):
        assert f'href="{link}"' in pages[out / "index.html"]
    assert "<title>mine: Which learner" in pages[out / "index.html"]
    assert re.search(
        "<title>5 variables.*The whole study", pages[out / "groups/02/index.html"], re.S
    )

    assert main(["render", "explorer", "--out", str(out)]) == 2
    assert "holds the report of the notebook 'study'" in capsys.readouterr().err
    for own in ("figures/own.png", "groups/02/results/notes.txt"):
        (out / own).write_text("the user's")
    write_study("mine.yaml")
    assert main(["run", "mine.yaml"]) == 0
    assert {path.stem for path in out.glob("figures/*")} == {"own", "source-1", "tradeoff"}
    assert [path.name for path in out.glob("groups/**/*")] == ["02", "results", "notes.txt"]


def test_the_index_is_rebuilt_without_a_deleted_report():
    for name in ("kept", "deleted"):
        write_page(Path("reports", name), name)
    assert main(["index"]) == 0
    shutil.rmtree("reports/deleted")
    assert main(["index"]) == 0
    assert re.findall('<a href="(.*?)"', Path("reports/index.html").read_text()) == [
        "kept/index.html"
    ]
    assert main(["index", "nowhere"]) == main(["index", "reports/kept"]) == 2


def test_the_index_has_a_studys_answer_and_only_counts_its_caveats(shown):
    page = report.Page("reports/mine")
    results = page.results(TINY | {"learners": "k2"}, workers=1)
    page.findings([*report.caveats(results), "It is a & b. That is why.", "Another finding."])
    assert "This is a rough look" in shown[-1]
    write_page("reports/mine", "study", shown[-1])
    assert main(["index"]) == 0
    entry = re.search("<br/?>(.*)</li>", Path("reports/index.html").read_text())[1]
    assert " ".join(entry.split()) == "It is a &amp; b. <small>Caveats in the report: 1.</small>"


def test_a_full_stop_in_a_label_does_not_end_the_headline(shown):
    learners = [{"method": "k2", "label": "St. Louis et al. 2020"}]
    page = report.Page("out")
    results = page.results(TINY | {"n_cases": 200, "learners": learners}, workers=1)
    page.findings(report.findings(results))
    assert "<strong>St. Louis et al. 2020 has undirected F1" in shown[-1]


def test_panels_stack_with_their_own_labels_and_one_legend(shown, study):
    results = bnlab.run_study(study, workers=1)
    report.Page("out")
    figure, axes = plt.subplots(1, 3, figsize=(9.5, 3), sharey=True)
    for ax in axes:
        plot.curve(results, ax=ax).label_outer()
    page_module.share_legend(figure)
    narrow = page_module.stacked(figure)
    narrow.draw_without_rendering()
    boxes = [ax.get_tightbbox() for ax in narrow.axes] + [narrow.legends[0].get_window_extent()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(narrow.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert {ax.get_ylabel() for ax in narrow.axes} == {"Undirected F1"}
    assert (figure.get_figwidth(), narrow.get_figwidth()) == (9.5, 3.9)


def test_a_stacked_panel_takes_words_only_from_its_own_column_and_row():
    figure, axes = plt.subplots(
        2, 2, figsize=(9, 4), sharex=True, sharey=True, layout="constrained"
    )
    for i in (0, 1):
        axes[0, i].set_title(f"title {i}")
        axes[1, i].set_xlabel(f"x {i}")
        axes[i, 0].set_ylabel(f"y {i}")
    words = [
        (ax.get_title(), ax.get_xlabel(), ax.get_ylabel())
        for ax in page_module.stacked(figure).axes
    ]
    assert words == [(f"title {j}", f"x {j}", f"y {i}") for i in (0, 1) for j in (0, 1)]


def test_neither_an_example_nor_a_group_takes_the_place_of_a_users_report(shown):
    advised("plants.csv")
    with pytest.raises(ValueError, match="on the table 'plants"):
        report.Page("reports/plants", about="an example")
    report.Page("out").results(own := write_study("example.yaml"), workers=1)
    for study, keys in (("example", {}), (own, {"sources": "traffic"})):
        with pytest.raises(ValueError, match="on the study 'example'"):
            report.Page("out").results(study, **keys)


def test_a_study_that_is_saved_as_a_file_and_then_renamed_keeps_its_folder(shown):
    first = bnlab.run_study(TINY | {"learners": ["k2", "tabu"]}, out="out", workers=1)
    report.Page("out").results(write_study("mine.yaml"))
    last = report.Page("out").results(Path("mine.yaml").rename("flora.yaml"))
    assert last.runs.equals(first.runs)


def test_a_page_of_another_title_is_not_replaced_without_a_word():
    write_page(".", "group", "<title>50 cases: One group</title>")
    with pytest.warns(UserWarning, match="has replaced '50 cases: One group'"):
        write_page(".", "group", "<title>25 cases: One group</title>")
