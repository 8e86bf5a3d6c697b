"""Tables and figures that go into a paper as they are."""

import io
import json
import re
import shutil
import subprocess
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import made_up
from matplotlib.collections import LineCollection, PolyCollection

import bnlab
from bnlab import plot, report
from bnlab.core.files import OutputFolder
from bnlab.drawing import theme
from bnlab.drawing.words import STAND_IN, escape
from bnlab.reporting.folders import replace_files
from bnlab.reporting.latex import _figures, paper_files
from bnlab.study.results import Results, subset

ALPHAS = [0.2, 0.001, 0.05]
STUDY = {
    "replicates": 12,
    "n_cases": [50, 400],
    "sources": {"kind": "random", "n_variables": [5, 8], "max_parents": 2},
    "learners": [{"method": "pc", "alpha": ALPHAS}, "tabu", "naive_bayes"],
}
TINY = {"replicates": 3, "n_cases": 60, "sources": {"kind": "random", "n_variables": 5}}
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def broken(data, seed):
    raise RuntimeError("no graph")


def correlations(data, seed):
    codes = data.apply(lambda column: pd.factorize(column)[0])
    return bnlab.Graph(list(data)), {"scores": codes.corr().abs().fillna(0)}


def only_small(data, seed, most=1):
    if data.shape[1] > 4:
        raise RuntimeError("too wide")
    return bnlab.learn(data, "tabu", seed=seed, max_parents=most)


def timed(data, seed, took):
    return bnlab.Graph(list(data)), {"seconds": took}


@pytest.fixture(scope="module")
def own():
    """One study of all those functions, since each such study has to start a process."""
    learners = ["k2", broken, {"method": only_small, "most": [1, 2]}, correlations]
    learners += [
        {"method": timed, "took": [0.002, 0.08]},
        {"method": "tabu", "max_parents": [1, 2]},
    ]
    sources = [{"kind": "random", "n_variables": [4, 6]}, {"kind": "sem", "n_variables": 4}]
    study = {"replicates": 3, "n_cases": [30, 60], "sources": sources, "learners": learners}
    with pytest.warns(UserWarning, match="failed"):
        return bnlab.run_study(study, workers=1)


def only(results, *starts):
    """The runs of the learners whose names start so."""
    return subset(results, results.runs["learner"].str.startswith(starts).to_numpy())


@pytest.fixture(scope="module")
def results():
    return bnlab.run_study(STUDY, workers=1)


@pytest.fixture(autouse=True)
def _plain_style():
    with plt.style.context("default"):
        yield


def write_for_papers(results, out):
    replace_files(OutputFolder(out), "latex/*", paper_files(results))


def body(text):
    """For each row of a table: its name, its values and its intervals."""
    rows = {}
    for row in re.search(r"midrule\n(.*)\n.bottomrule", text, re.S)[1].split(
        "\\addlinespace[2pt]\n"
    ):
        lines = [line.removesuffix(r" \\").split(" & ") for line in row.strip("\n").split("\n")]
        name = "".join(line[0] for line in lines).replace("\\", "")
        rows[name] = [line[1:] for line in lines]
    return rows


def numbers(text):
    return [float(one) for one in re.findall(r"\d+\.\d+", text)]


def compiled(folder, name):
    run = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    done = subprocess.run(run, cwd=folder, capture_output=True, timeout=300, check=False)
    log = (folder / f"{name}.log").read_text("latin-1")
    assert done.returncode == 0, log[-1500:]
    assert "Missing character" not in log
    return log


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_cells_hold_the_means_and_bold_is_the_rankings_first_place(results):
    rows, runs = body(report.latex(results, metric="class_shd")), results.runs
    for at, source in enumerate(runs["source"].unique()):
        means = runs[runs["source"] == source].groupby("learner")["class_shd"].mean()
        for one in report.ranking(
            results.query("source == @source"), metric="class_shd"
        ).itertuples():
            value, interval = (line[at] for line in rows[one.learner][:2])
            assert numbers(value) == pytest.approx([means[one.learner]], abs=0.051)
            assert numbers(interval) == pytest.approx(
                [one.class_shd_low, one.class_shd_high], abs=0.051
            )
            assert ("textbf" in value) == (one.best_rank == 1)
    assert "textbf" not in rows["naive_bayes"][0][1]


def test_learners_in_columns_are_compared_along_each_row(results):
    down = body(report.latex(results, metric="shd"))
    across = body(report.latex(results, metric="shd", rows="source", columns="learner"))
    assert [row[0] for row in across.values()] == np.transpose(
        [row[0] for row in down.values()]
    ).tolist()


def test_the_note_says_what_was_pooled(results):
    assert "pools 2 sizes (50 to 400 cases)" in report.latex(results, metric="shd")
    assert "pools 2 sources." in report.latex(results, metric="shd", columns="n_cases")
    assert "pools" not in report.latex(results, metric="shd", columns=["source", "n_cases"])
    assert "pools 2 sources and 2 sizes" in report.latex(results, metric="shd", columns=[])


@pytest.mark.parametrize(
    ("condition", "options"),
    [
        ("replicate == 0", {}),
        ("learner == 'tabu'", {}),
        ("replicate >= 0", {"rows": "method"}),
        ("replicate >= 0", {"metric": "chance_precision"}),
    ],
)
def test_nothing_is_bold_without_a_test(results, condition, options):
    text = report.latex(results.query(condition), **{"metric": "shd"} | options)
    assert "textbf" not in text
    assert "nan" not in text
    assert "No differences are tested" in text


def test_a_learner_that_failed_is_marked_and_has_no_figure(own):
    results = only(own, "k2", "broken").query("n_cases == 60 and n_variables == 6")
    text = report.latex(results, metric="shd")
    assert body(text)["broken"] == [[r"--\rlap{$^\dagger$}"]]
    assert "dagger" not in str(body(text)["k2"])
    assert "(3 in all)" in text


def test_a_point_that_pools_fewer_data_sets_than_its_rivals_is_hollow(own):
    results = only(own, "k2", "only_small").query("n_cases == 60")
    for draw in (
        partial(plot.tradeoff, x="shd", y="false_positive_rate", along="learner_most"),
        partial(plot.curve, metric="shd"),
        partial(plot.curve, metric="shd", x="learner"),
        partial(plot.curve, metric="seconds"),
    ):
        for some, n_hollow in ((results, 2), (results.query("status == 'ok'"), 0)):
            ax = draw(some)
            hollow = [line for line in ax.lines if str(line.get_markerfacecolor()) == "white"]
            assert sum(len(line.get_xdata()) for line in hollow) == n_hollow
        assert "Some runs failed" in legend(draw(results))


def test_a_sweep_for_a_paper_leaves_out_a_learner_that_is_not_ranked(own):
    figures = _figures(only(own, "only_small", "tabu"))
    assert legend(next(one for name, _, one in figures if "sweep" in name).axes[0]) == ["tabu"]


def test_a_figure_of_comparable_runs_agrees_with_the_ranking(results):
    uneven = results.query("learner != 'tabu' or replicate > 0")
    means = results.runs.query("replicate > 0").groupby("learner", sort=False)["class_shd"].mean()
    ranked = report.ranking(uneven, metric="class_shd").set_index("learner")
    np.testing.assert_allclose(ranked.loc[means.index, "class_shd"], means)
    ax = plot.curve(report.comparable(uneven, metric="class_shd"), metric="class_shd", x="learner")
    np.testing.assert_allclose([line.get_xdata()[0] for line in ax.lines], means)


def test_a_study_in_which_every_run_failed_still_has_its_files(own):
    assert "latex/seconds.tex" in paper_files(only(own, "broken"))
    nothing = report.comparable(only(own, "broken"), metric="shd")
    assert report.sweeps(nothing) == []
    assert "not defined" in plot.curve(nothing, metric="shd", x="learner").texts[0].get_text()


def test_a_learner_keeps_its_look_where_another_is_left_out(results):
    whole, rest = (plot.curve(one) for one in (results, results.query("learner_alpha != 0.2")))
    assert [one.get_color() for one in rest.lines] == [one.get_color() for one in whole.lines[1:]]


def test_over_six_lines_have_bars_and_not_bands():
    learners = {"method": "k2", "max_parents": list(range(1, 8))}
    results = bnlab.run_study(TINY | {"n_cases": [30, 60], "learners": learners}, workers=1)
    for some, n_bands, n_bars in (
        (results, 0, 7),
        (results.query("learner_max_parents < 7"), 6, 0),
    ):
        ax = plot.curve(some)
        assert len(ax.findobj(PolyCollection)) == n_bands
        assert len(ax.findobj(LineCollection)) == n_bars


def test_a_table_that_cannot_be_made_is_refused_with_the_cause(results):
    with pytest.raises(ValueError, match="did you mean 'source'"):
        report.latex(results, metric="shd", columns="sorce")
    with pytest.raises(ValueError, match="both rows and columns"):
        report.latex(results, metric="shd", columns="learner")
    with pytest.raises(ValueError, match="no runs"):
        report.latex(results.query("n_cases == 1"), metric="shd")
    with pytest.raises(ValueError, match="did you mean 'learner_alpha'"):
        plot.tradeoff(results, along="learner_alfa")


@needs_latex
@pytest.mark.slow
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}"])
def test_any_name_compiles(tmp_path, preamble):
    names = [r"[a] \input{b} 5% & #_^~$", "* Größe 山\n\n\x00"]
    learners = [{"method": "k2", "label": name} for name in names]
    table = report.latex(bnlab.run_study(TINY | {"learners": learners}, workers=1), metric="shd")
    characters = "\n".join(escape(chr(code)) for code in [*range(0x500), *range(0x2000, 0x2270)])
    start = rf"\documentclass{{article}}\usepackage{{booktabs}}{preamble}\begin{{document}}"
    document = "\n".join([start, STAND_IN, table, characters, r"\end{document}"])
    (tmp_path / "names.tex").write_text(document, encoding="utf-8")
    compiled(tmp_path, "names")


def test_a_sweep_is_one_curve_in_the_order_of_its_option(results):
    assert report.sweeps(results) == ["learner_alpha"]
    assert report.sweeps(results.query("method != 'pc'")) == []
    ax = plot.tradeoff(results, x="adjacency_sensitivity", y="shd", along="learner_alpha")
    sums = results.runs.groupby("learner_alpha")[["adjacency_tp", "adjacency_fn"]].sum()
    np.testing.assert_allclose(ax.lines[0].get_xdata(), sums["adjacency_tp"] / sums.sum(axis=1))
    assert legend(ax) == ["pc", "tabu", "naive_bayes"]
    assert [text.get_text() for text in ax.texts] == ["0.001", "0.05", "0.2"]
    split = plot.tradeoff(results.query("method == 'pc'"), along="learner_alpha", hue="n_cases")
    assert legend(split) == ["pc, cases 50", "pc, cases 400"]


def test_learners_that_differ_in_another_option_are_other_curves():
    swept = {"method": "tabu", "max_parents": [None, 2, 1], "score": ["mdl", "aic"], "label": "T"}
    results = bnlab.run_study(TINY | {"learners": swept}, workers=1)
    ax = plot.tradeoff(results, along="learner_max_parents")
    assert legend(ax) == ["T(score=mdl)", "T(score=aic)"]
    assert [text.get_text() for text in ax.texts] == ["1", "2", "none"] * 2
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


def test_functions_of_one_name_from_two_modules_are_two_curves(tmp_path):
    for module, method in (("ours", "k2"), ("theirs", "tabu")):
        (tmp_path / f"{module}.py").write_text(
            "import bnlab\n"
            "def learn(data, *, seed, most):\n"
            f"    return bnlab.learn(data, {method!r}, seed=seed, max_parents=most)\n"
        )
    learners = [
        {"method": f"{module}:learn", "most": [1, 2], "label": module}
        for module in ("ours", "theirs")
    ]
    (tmp_path / "two.yaml").write_text(json.dumps(TINY | {"learners": learners}))
    results = bnlab.run_study(tmp_path / "two.yaml", workers=1)
    assert legend(plot.tradeoff(results, along="learner_most")) == ["ours", "theirs"]
    one_each = results.query("learner in ['ours(most=1)', 'theirs(most=2)']")
    assert report.sweeps(one_each) == []


def test_a_score_that_goes_by_the_table_does_not_split_a_curve(own):
    results = only(own, "tabu")
    assert results.runs["score"].nunique() == 2
    assert legend(plot.tradeoff(results, along="learner_max_parents")) == ["tabu"]


def test_a_learner_looks_the_same_on_each_source_and_beside_a_sweep(own):
    results = only(own, "only_small", "correlations", "tabu(max_parents=1").query(
        "n_variables == 4"
    )

    def looks(ax):
        return [(one.get_color(), one.get_marker()) for one in ax.get_legend().legend_handles]

    first, second = (
        looks(plot.curve(results.query(f"source == {source!r}")))
        for source in results.runs["source"].unique()
    )
    assert first == second
    assert looks(plot.tradeoff(results, along="learner_most")) == [first[0], *first[2:]]


def test_an_interval_is_drawn_though_its_neighbour_has_none():
    sachs = {"kind": "table", "name": "sachs"}
    study = TINY | {"n_cases": [50, 853], "sources": sachs, "learners": "chow_liu"}
    results = bnlab.run_study(study, workers=1)
    low, high = results.summary().loc[0, ["shd_low", "shd_high"]]
    (bar,) = plot.curve(results, metric="shd").findobj(LineCollection)
    np.testing.assert_allclose(bar.get_segments(), [[[50, low], [50, high]]])


def test_an_axis_of_time_has_at_least_two_ticks(own):
    ax = plot.curve(only(own, "timed"), metric="seconds")
    low, high = ax.get_ylim()
    assert sum(low <= tick <= high for tick in ax.get_yticks()) >= 2


def test_a_figure_of_a_real_table_says_what_its_intervals_cover(tmp_path):
    sources = [{"kind": "table", "name": "sachs", "label": "Cells"}, "traffic"]
    study = TINY | {"sources": sources, "learners": "tabu"}
    write_for_papers(bnlab.run_study(study, workers=1), tmp_path)
    lines = (tmp_path / "latex/all.tex").read_text("utf-8").splitlines()
    real, simulated = (line for line in lines if r"\includegraphics{shd-source" in line)
    assert "samples of one table" in real
    assert "samples of one table" not in simulated


@pytest.mark.parametrize("metric", ["shd", "false_positive_rate"])
def test_a_shared_axis_has_room_for_its_later_panels(results, metric):
    _, (left, right) = plt.subplots(1, 2, sharey=True)
    plot.curve(results.query("learner == 'tabu' and n_variables == 5"), metric=metric, ax=left)
    plot.curve(results.query("n_variables == 8"), metric=metric, ax=right)
    assert left.get_ylim()[1] >= max(max(line.get_ydata()) for line in right.lines)


def test_run_time_is_a_mean_on_log_axes(results):
    ax = plot.curve(results, metric="seconds", x="n_variables")
    means = results.runs.query("learner == 'tabu'").groupby("n_variables")["seconds"].mean()
    np.testing.assert_allclose(ax.lines[3].get_ydata(), means)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")


def test_areas_are_drawn_over_chance_for_the_learners_that_have_scores(own):
    results = only(own, "k2", "correlations").query("n_variables == 6")
    ax = plot.curve(results, metric="auroc")
    assert legend(ax) == ["correlations", "Chance"]
    assert list(ax.lines[1].get_ydata()) == [0.5, 0.5]
    chance = plot.curve(results, metric="auprc").lines[1].get_ydata()
    np.testing.assert_allclose(chance, results.runs.groupby("n_cases")["chance_auprc"].mean())
    table = report.latex(results, metric="auprc")
    assert f"By chance it is {results.runs['chance_auprc'].mean():.3f}." in table
    assert body(table)["k2"] == [["--"]]


@pytest.mark.parametrize("style", [{}, theme.STYLE], ids=["plain", "ours"])
@pytest.mark.parametrize("n_panels", [1, 2])
@pytest.mark.parametrize(
    "draw",
    [plot.curve, lambda results, ax: plot.tradeoff(results, along="learner_alpha", ax=ax)],
    ids=["curve", "sweep"],
)
def test_a_column_leaves_the_axes_room_and_embeds_truetype(results, style, n_panels, draw):
    plt.rcParams.update(style)
    figure, axes = plt.subplots(1, n_panels, figsize=(3.25 * n_panels, 2.4), squeeze=False)
    for ax in axes[0]:
        draw(results, ax=ax)
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()
    figure.draw_without_rendering()
    for ax in axes[0]:
        assert (ax.bbox.size / figure.dpi > [2.4, 1.4]).all()
        assert figure.bbox.padded(1).count_contains(ax.get_tightbbox().corners()) == 4
        assert not ax.get_legend().get_window_extent().overlaps(ax.xaxis.get_tightbbox())
    assert figure.get_size_inches().tolist() == [3.25 * n_panels, 2.4]


@pytest.mark.parametrize("n", [3, 40, 300])
def test_no_two_learners_share_a_colour_and_a_marker(n):
    methods = np.resize([*theme.METHODS, "mine"], n)
    runs = pd.DataFrame({"learner": list(map(str, range(n))), "method": methods, "score": "bdeu"})
    looks = theme.looks(runs, "learner").values()
    assert len({(look.colour, look.marker) for look in looks}) == n


@pytest.mark.slow
def test_a_second_run_removes_stale_files_and_keeps_the_users(results, tmp_path):
    folder = tmp_path / "latex"
    write_for_papers(results, tmp_path)
    assert {"sweep-alpha.pdf", "seconds-by-variables.pdf"} <= {one.name for one in folder.iterdir()}
    if shutil.which("pdflatex"):
        assert "Overfull" not in compiled(folder, "all")
        for made in ("pdf", "aux", "log"):
            (folder / f"all.{made}").unlink()
    shutil.copy(folder / "class_shd.tex", folder / "copy.tex")
    (folder / "seconds.tex").write_text("mine")
    with pytest.warns(UserWarning, match="seconds.tex is not bnlab's"):
        write_for_papers(results.query("method != 'pc' and n_cases == 50"), tmp_path)
    names = {one.name for one in folder.iterdir()}
    assert "copy.tex" in names
    assert not [name for name in names if "sweep" in name or "by-cases" in name]
    assert (folder / "seconds.tex").read_text() == "mine"


def test_several_metrics_stand_under_each_column_as_they_do_alone(results):
    metrics = ["shd", "directed_f1"]
    text = report.latex(results, metric=metrics)
    together, apart = body(text), [body(report.latex(results, metric=one)) for one in metrics]
    for learner, lines in together.items():
        assert [lines[0][0::2], lines[0][1::2]] == [one[learner][0] for one in apart]
    assert r"\cmidrule(lr){2-3}\cmidrule(lr){4-5}" in text
    assert "Directed F1 (higher is better)" in text
    with pytest.raises(ValueError, match="at least one"):
        report.latex(results, metric=[])


def test_a_column_has_one_number_of_decimals():
    runs = made_up(a={"fp": [0, 1]}, b={"fp": [120, 131]}, c={"fp": [0, 0]})
    results = Results(None, {}, runs, pd.DataFrame({"stream": [0] * 6}))
    text = report.latex(results, metric="shd")
    assert [numbers(lines[0][0]) for lines in body(text).values()] == [[0.5], [125.5], [0]]
    assert {len(one) for one in re.findall(r"\d\.(\d+)", str(body(text)))} == {2}


@pytest.mark.parametrize("learners", ["naive_bayes", ["naive_bayes", "pc"]])
def test_every_study_has_tables_by_dag_and_by_class(learners, tmp_path, monkeypatch):
    monkeypatch.setattr("bnlab.reporting.latex._figures", lambda _: [])
    results = bnlab.run_study(TINY | {"learners": learners}, workers=1)
    write_for_papers(results, tmp_path)
    rows = results.runs.query("learner == 'naive_bayes'").index
    compared = [bnlab.compare(*results.graphs(row)) for row in rows]
    for metric, name in (("shd", "by-dag"), ("class_shd", "by-class")):
        mean = np.mean([getattr(one, metric) for one in compared])
        for file in (metric, name):
            first = body((tmp_path / f"latex/{file}.tex").read_text())["naive_bayes"][0][0]
            assert numbers(first) == pytest.approx([mean], abs=0.051)


def test_run_times_are_joined_only_within_a_source():
    sources = [
        {"kind": "random", "n_variables": [4, 7]},
        {"kind": "random", "n_variables": [5, 7], "max_parents": 1, "label": "trees"},
        {"kind": "sem", "n_variables": 6},
    ]
    results = bnlab.run_study(TINY | {"sources": sources, "learners": "naive_bayes"}, workers=1)
    ax = plot.curve(results, metric="seconds", x="n_variables")
    assert [list(line.get_xdata()) for line in ax.lines] == [[4, 7], [5, 7], [6]]


def test_a_note_says_once_what_holds_for_several_metrics(own):
    results = only(own, "k2", "only_small", "correlations")
    assert report.latex(results, metric=["shd", "directed_f1"], columns=[]).count("Not ranked") == 1
    text = report.latex(results, metric=["shd", "directed_f1", "auroc"], columns=[])
    assert "Structural Hamming distance, Directed F1: Not ranked" in text
    assert "AUROC: By chance it is 0.5." in text


def test_a_figure_says_so_if_its_data_sets_are_not_those_of_the_tables(own):
    results = only(own, "k2", "only_small(most=1)").query("source != 'sem'")
    differing = [name for name, caption, _ in _figures(results) if "can differ" in caption]
    assert differing == ["tradeoff", "shd-source-2"]  # the first source has no failure
