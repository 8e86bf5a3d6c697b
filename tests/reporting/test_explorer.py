import html
import re

import pytest

import bnlab
from bnlab.study.results import folder_of


def shown(view, panel=0):
    return view.children[panel].picture.value


def run_code(markup, **names):
    """The value of the last line of the Python that a view shows."""
    *lines, last = html.unescape(re.search(r"<pre>(.*)</pre>", markup, re.S)[1]).splitlines()
    exec("\n".join(lines), names)
    return eval(last, names)


def set_controls(view, **values):
    for name, value in values.items():
        view.controls[name].value = value


@pytest.mark.parametrize(
    "values",
    [
        {"n_variables": 6, "method": "k2", "score": "mdl", "seed": 5},
        {"source": "asia", "method": "naive_bayes"},
        {"source": "traffic", "of_source": "hidden=0.2, noise=0.1", "of_learner": "max_parents=1"},
    ],
)
def test_the_python_shown_gives_what_is_on_screen(values):
    view = bnlab.explore()
    before = shown(view)
    set_controls(view, **values)
    assert shown(view) != before
    assert run_code(shown(view))._repr_html_() in shown(view)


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
    bnlab.run_study(study | {"learners": ["tabu"]}, out=tmp_path, workers=1)
    for values, message in [
        ({"condition": "n_case > 1"}, "n_case"),
        ({"condition": "n_cases > 99"}, "No run has"),
        ({"condition": "", "folder": str(tmp_path / "none")}, "no bnlab results"),
    ]:
        set_controls(view, **values)
        assert message in shown(view)
        assert "<img" not in shown(view) + shown(view, 1)
    view.controls["folder"].value = str(tmp_path)
    assert view.controls["learner"].options == ("tabu",)
    view.controls["folder"].value = str(folder_of(first))
    assert len(view.controls["learner"].options) == 2


def test_objects_show_themselves_and_keep_text_as_text(study):
    name = r"<script>$\frac{$"
    graph = bnlab.Graph([name, "b"], [(name, "b")])
    results = bnlab.run_study(study | {"learners": {"method": "k2", "label": name}}, workers=1)
    for one in (graph, bnlab.compare(graph, graph), bnlab.load_network("child")):
        assert one._repr_html_().count("<img") == 1
    assert "&lt;5" in bnlab.load_network("child")._repr_html_()
    assert "&lt;script&gt;" in results._repr_html_()
    for n in (0, 301):
        assert f"{n} variables" in bnlab.Graph(range(n))._repr_html_()
