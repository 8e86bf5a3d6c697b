import html
import re
from unittest import mock

import nbformat
import pandas as pd
import pytest

import bnlab
from bnlab.core.files import BUNDLED
from bnlab.study.results import folder_of


def shown(view, panel=0):
    return view.children[panel].picture.value


def run_code(markup, **names):
    """The value of the last line of the Python that a view shows."""
    return run_lines(python_in(markup), names)


def python_in(markup):
    return html.unescape(re.search(r"<pre>(.*)</pre>", markup, re.S)[1])


def run_lines(code, names):
    *lines, last = code.splitlines()
    exec("\n".join(lines), names)
    return eval(last, names)


def set_controls(view, **values):
    """One after another. Only the last picture is rendered, since that takes most of the time."""
    *earlier, last = values
    with mock.patch("bnlab.drawing.theme.saved", return_value=b""):
        for name in earlier:
            view.controls[name].value = values[name]
    view.controls[last].value = values[last]


@pytest.mark.parametrize(
    "values",
    [
        {"n_variables": 6, "method": "k2", "score": "mdl", "seed": 5},
        {"source": "asia", "method": "naive_bayes"},
        {"source": "traffic", "of_source": "hidden=0.2, noise=0.1", "of_learner": "max_parents=1"},
        {"source": "sem", "degree": 3, "mechanism": "additive", "discrete": 0.3},
        {"source": "sem", "errors": "gumbel", "selection": 0.5, "autocorrelation": 0.3},
        {"source": "genes", "continuous": True, "score": "bge"},
        {"source": "var", "n_variables": 4, "lags": 2, "learner_lags": 1, "score": "bge"},
        {"missing": 0.15, "missing_kind": "mar", "incomplete": "state"},
        {"source": "sem", "discrete": 0.5, "intervened": 0.5, "missing": 0.1},
        {"of_source": "intervened=0.3, missing=0.1", "incomplete": "drop"},
    ],
)
def test_the_python_shown_gives_what_is_on_screen(values):
    view = bnlab.explore()
    before = shown(view)
    set_controls(view, **values)
    assert shown(view) != before
    assert run_code(shown(view))._repr_html_() in shown(view)


def test_missing_values_and_interventions_show_in_the_python_only_where_they_act():
    view = bnlab.explore()
    set_controls(view, missing_kind="mnar", incomplete="drop")
    assert view.controls["missing_kind"].disabled
    assert view.controls["incomplete"].disabled
    assert not re.search("missing|incomplete|intervened|targets", python_in(shown(view)))
    set_controls(view, missing=3 * 0.05, intervened=0.5)
    for part in ("missing=0.15,", "'mnar'", "incomplete='drop'", "targets=data.index"):
        assert part in python_in(shown(view))
    assert ("mdl", "mdl") in view.controls["score"].options
    set_controls(view, of_source="missing=0.2")
    assert "missing is already set by a control" in shown(view)


def test_sem_does_not_inherit_the_autocorrelation_of_var():
    view = bnlab.explore()
    set_controls(view, method="chow_liu", source="sem")
    assert "autocorrelation" not in python_in(shown(view))
    set_controls(view, unfaithful=0.5)
    assert "unfaithful=0.5" in python_in(shown(view))
    set_controls(view, source="var")
    assert view.controls["autocorrelation"].value == 0.5
    assert "unfaithful" not in python_in(shown(view))


def test_the_view_starts_at_the_defaults_of_learn_and_shows_what_they_did():
    view = bnlab.explore()
    set_controls(view, missing=0.05)
    assert "bnlab.learn(data, 'boss', seed=1)" in python_in(shown(view))
    assert not view.controls["incomplete"].disabled
    assert "There are missing values in" in shown(view)


def test_a_run_on_interventions_is_shown_as_its_study_scored_it():
    source = {"kind": "random", "n_variables": 6, "intervened": 0.5}
    study = {"replicates": 3, "n_cases": 60, "sources": source, "learners": "chow_liu"}
    results = bnlab.run_study(study, workers=1)
    view = bnlab.explore(results)
    view.controls["step"].value = "Worst"
    assert "targets=[" in python_in(shown(view, 1))
    assert run_code(shown(view, 1), results=results).class_shd == results.runs["class_shd"].max()


def test_the_scores_and_controls_on_offer_are_those_that_fit():
    view = bnlab.explore()

    def offered(**values):
        set_controls(view, **values)
        assert 'role="alert"' not in shown(view)
        return {label for label, _ in view.controls["score"].options}

    discrete = offered(source="random")
    assert discrete & {"default (sparse_qnml)", "mdl", "bge"} == {"default (sparse_qnml)", "mdl"}
    assert view.controls["mechanism"].layout.display == "none"
    assert offered(source="sem") == {"default (additive)", "additive", "gaussian_bic", "bge"}
    assert view.controls["mechanism"].layout.display is None
    assert offered(score="bge", discrete=0.5) == {"default (additive)", "additive", "gaussian_bic"}
    assert "score=" not in python_in(shown(view))
    set_controls(view, source="random", of_source="degree=3")
    assert "degree=3" in python_in(shown(view))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n_cases", 0, "n_cases: should be greater"),
        ("seed", -1, "seed: should be greater"),
        ("of_learner", "max_parent=2", "did you mean &#x27;max_parents"),
        ("of_source", "<b>", "not &#x27;&lt;b&gt;"),
        ("of_source", "seed=2", "already set"),
    ],
)
def test_a_mistake_replaces_the_picture_until_it_is_mended(name, value, message):
    view = bnlab.explore()
    good, before = view.controls[name].value, shown(view)
    view.controls[name].value = value
    assert message in shown(view)
    assert "<img" not in shown(view)
    view.controls[name].value = good
    assert shown(view) == before


def test_a_study_leads_from_its_figure_to_the_best_and_worst_run(study, tmp_path):
    results = bnlab.run_study(study | {"replicates": 5}, out=tmp_path / "a", workers=1)
    view = bnlab.explore(tmp_path / "a")
    set_controls(view, condition="n_cases == 40", x="n_variables", y="shd", hue="score")
    assert run_code(shown(view)).get_xlabel() == "Variables"
    group, learner = ("random(n_variables=6)", 40), "k2(score=mdl)"
    set_controls(view, group=group, learner=learner)
    runs = results.runs.query("source == @group[0] and n_cases == 40 and learner == @learner")
    errors = sorted(runs.eval("flip + fp + fn"))
    for step, expected in (("Best", errors[0]), ("Typical", errors[2]), ("Worst", errors[4])):
        view.controls["step"].value = step
        assert run_code(shown(view, 1)).shd == expected
    view.controls["rank"].value = 2
    assert (run_code(shown(view, 1)).shd, view.controls["step"].value) == (errors[1], None)


def test_a_study_view_opens_other_results_and_survives_mistakes(study, tmp_path):
    view = bnlab.explore(first := bnlab.run_study(study, workers=1).query("score == 'mdl'"))
    assert run_code(shown(view, 1), results=first)._repr_html_() in shown(view, 1)
    assert "study: 24 of 24 runs" in shown(view)
    bnlab.run_study(study | {"name": "<other>", "learners": ["tabu"]}, out=tmp_path, workers=1)
    for values, message in [
        ({"condition": "n_case > 1"}, "n_case"),
        ({"condition": "n_cases > 99"}, "No run has"),
        ({"condition": "", "folder": str(tmp_path / "none")}, "no bnlab results"),
    ]:
        set_controls(view, **values)
        assert message in shown(view)
        assert "<img" not in shown(view) + shown(view, 1)
    view.controls["folder"].value = str(tmp_path)
    assert "&lt;other&gt;: 12 of 12 runs" in shown(view)
    assert view.controls["learner"].options == ("tabu",)
    view.controls["folder"].value = str(folder_of(first))
    assert len(view.controls["learner"].options) == 2


def test_objects_show_themselves_and_keep_text_as_text(study):
    name = r"<script>$\frac{$"
    graph = bnlab.Graph([name, "b"], [(name, "b")])
    results = bnlab.run_study(study | {"learners": {"method": "k2", "label": name}}, workers=1)
    for one in (graph, bnlab.compare(graph, graph), bnlab.load_network("child")):
        assert "<img" in one._repr_html_()
        assert "<script" not in one._repr_html_()
    assert "&lt;5" in bnlab.load_network("child")._repr_html_()
    assert "&lt;script&gt;" in results._repr_html_()
    for n in (0, 301):
        assert f"{n} variables" in bnlab.Graph(range(n))._repr_html_()


def test_pasting_the_python_for_one_filter_leaves_the_results_for_the_next(study):
    results = bnlab.run_study(study, workers=1)
    view, session = bnlab.explore(results), {"results": results}
    for score in ("mdl", "bayes"):
        set_controls(view, condition=f"score == {score!r}", hue="learner")
        exec(python_in(shown(view)), session)
        assert session["results"] is results
        labels = run_code(shown(view), **session).get_legend().get_texts()[:-1]
        assert [score in label.get_text() for label in labels] == [True, True]


@pytest.mark.parametrize("condition", ['score = "bayes"', "Cases >= 50", "n_cases >", "score.x"])
def test_a_mistaken_filter_says_what_to_type(study, condition):
    view = bnlab.explore(results := bnlab.run_study(study, workers=1))
    set_controls(view, condition=condition)
    message = html.unescape(shown(view))
    assert ", ".join(results.runs.columns) in message
    set_controls(view, condition=re.search(r"as in: (.*?)\. ", message)[1].replace("50", "40"))
    assert "<img" in shown(view)


def test_a_run_is_named_with_its_cases_source_and_learner(study):
    view = bnlab.explore(bnlab.run_study(study, workers=1))
    set_controls(view, group=("random(n_variables=6)", 40), learner="k2(score=mdl)")
    assert view.controls["group"].label.startswith("40 cases")
    assert re.search(r"On 40 cases of random\(n_variables=6\), .*k2\(score=mdl\)", shown(view, 1))


def test_a_run_with_hidden_causes_is_shown_as_its_study_scored_it():
    study = {"replicates": 1, "n_cases": 200, "learners": "fci"}
    study["sources"] = {"kind": "random", "n_variables": 9, "hidden": 0.4}
    results = bnlab.run_study(study, workers=1)
    markup = shown(bnlab.explore(results), 1)
    found = run_code(markup, bnlab=bnlab, results=results)
    assert found.class_shd == results.runs.at[0, "class_shd"]
    assert found.adjacency_fn > found.fn or found.adjacency_fp < found.fp
    assert f"gets {found.class_shd} pairs of the true equivalence class wrong" in markup


def test_a_view_says_that_it_is_working_until_it_has_drawn():
    view, seen = bnlab.explore(), []
    (panel,) = view.children
    panel.picture.observe(lambda _: seen.append(panel.status.value), "value")
    set_controls(view, seed=2, n_cases=0)
    assert ["Working" in status for status in seen] == [True, True]
    assert panel.status.value == ""


@pytest.mark.parametrize("here", [".", "notebooks"])
def test_the_notebook_opens_a_finished_study_and_runs_nothing(study, tmp_path, monkeypatch, here):
    bnlab.run_study(study | {"learners": ["tabu"]}, out=tmp_path / "reports" / "paper", workers=1)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / here)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    cells = nbformat.read(BUNDLED / "notebooks" / "explorer.ipynb", 4).cells
    parameters, *code = [cell.source for cell in cells if cell.cell_type == "code"]
    view = run_lines("\n".join([parameters, "out = 'reports/paper'", *code]), {})
    assert view.controls["learner"].options == ("tabu",)
    assert run_code(shown(view, 1))._repr_html_() in shown(view, 1)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_the_reports_of_the_folder_above_are_on_offer(study, tmp_path, monkeypatch):
    bnlab.run_study(study | {"learners": ["tabu"]}, out=tmp_path / "reports" / "paper", workers=1)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    view = bnlab.explore(bnlab.run_study(study, out="reports/explorer", workers=1))
    assert len(view.controls["folder"].options) == 2
    for folder in (view.controls["folder"].options[0], "reports/paper"):
        set_controls(view, folder=folder)
        assert view.controls["learner"].options == ("tabu",)


def test_a_filter_can_name_any_metric(study):
    study["sources"][0]["missing"] = 0.4  # which in some data sets leaves no complete row
    study["learners"] = {"method": "k2", "score": "bayes", "incomplete": "drop"}
    with pytest.warns(UserWarning, match="runs failed"):
        results = bnlab.run_study(study, workers=1)
    rows = results.runs.query("status == 'ok'").index
    each = {row: bnlab.compare(*results.graphs(row)) for row in rows}
    for metric in ("shd", "undirected_f1", "chance_precision"):
        least = pd.Series([getattr(found, metric) for found in each.values()]).mean()
        expected = [row for row, found in each.items() if getattr(found, metric) > least]
        assert 0 < len(expected) < len(each)
        assert results.query(f"{metric} > @least").runs.index.tolist() == expected
    view = bnlab.explore(results)
    set_controls(view, condition="shd > 0 and n_cases == 40")
    assert 'role="alert"' not in shown(view) + shown(view, 1)


@pytest.mark.parametrize("method", ["fci", "pc", "boss"])
def test_the_first_counts_are_those_of_the_legend(method):
    data, truth = bnlab.simulate("random", 500, n_variables=8, seed=1)
    estimate = bnlab.learn(data, method, seed=1)
    legend = bnlab.plot.comparison(truth, estimate).get_legend().get_texts()
    first = bnlab.compare(truth, estimate)._repr_html_().partition("<details")[0]
    counts = {f"{n} {kind.lower()}" for kind, n in re.findall(r"<b>(.*?)</b>(\d+)", first)}
    assert first.count("<b>Right</b>") == 1
    assert {text.get_text() for text in legend[:4]} <= counts


def test_the_view_names_the_hidden_variables_and_counts_the_rows_left():
    view = bnlab.explore()
    set_controls(view, incomplete="drop", hidden=0.3, missing=0.25)
    names = {}
    run_lines(python_in(shown(view)), names)
    first, second = (node for node in names["truth"].nodes if node not in names["data"])
    assert f"not drawn: {first} and {second}." in shown(view)
    assert f"which leaves {len(names['data'].dropna())} " in shown(view)


def test_the_suggested_option_is_one_that_the_learner_takes():
    view = bnlab.explore()
    set_controls(view, method="pc")
    set_controls(view, of_learner=view.controls["of_learner"].placeholder)
    assert "alpha=0.05" in python_in(shown(view))
