import copy
import io
import pickle
import re

import matplotlib.pyplot as plt
import nbclient
import nbformat
import numpy as np
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from matplotlib.backends.backend_pdf import PdfPages

import bnlab
from bnlab import Graph, plot


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def places(ax):
    return {text.get_text(): text.get_position() for text in ax.texts}


def test_a_comparison_draws_each_edge_once_on_the_truths_layout():
    truth = Graph("abcd", [("a", "b"), ("b", "c"), ("c", "d"), ("a", "c")])
    estimate = Graph("dcba", [("a", "b"), ("c", "b"), ("a", "d")], [("a", "c")])
    ax = plot.comparison(truth, estimate)
    assert legend(ax) == ["1 right", "1 flipped", "1 unoriented", "1 false", "1 missed"]
    assert len({(str(p.get_linestyle()), p.get_linewidth()) for p in ax.patches}) == 5
    assert places(ax) == places(plot.graph(truth))


def test_tradeoff_has_a_point_per_group_and_learner(study):
    results = bnlab.run_study(study, workers=1)
    _, ax = plt.subplots()
    assert plot.tradeoff(results, ax=ax) is ax
    mdl = results.summary().query("score == 'mdl'")
    expected = mdl[["undirected_sensitivity", "undirected_precision"]]
    np.testing.assert_allclose(
        np.ma.compress_rows(ax.collections[1].get_offsets()), expected.dropna()
    )
    assert (legend(ax), ax.get_ylabel()) == (["BAYES", "MDL", "Chance"], "Undirected precision")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), results.summary()["chance_precision"])


def test_a_curve_pools_counts_and_a_score_keeps_its_colour(study):
    results = bnlab.run_study(study, workers=1)
    line = plot.curve(results, metric="false_positive_rate", hue="score").lines[1]
    sums = results.runs.query("score == 'mdl'").groupby("n_cases")[["fp", "tn"]].sum()
    np.testing.assert_allclose(line.get_ydata(), sums["fp"] / sums.sum(axis=1))
    alone = plot.curve(results.query("score == 'mdl'"), hue="learner").lines[0]
    assert alone.get_color() == line.get_color()
    with pytest.raises(ValueError, match="did you mean 'undirected_f1'"):
        plot.curve(results, metric="undirected_f")


def test_a_legend_stays_on_a_plain_figure_of_the_users(study):
    ax = plot.curve(bnlab.run_study(study, workers=1), ax=plt.subplots()[1])
    ax.figure.canvas.draw()
    assert ax.figure.bbox.count_contains(ax.get_legend().get_window_extent().corners()) == 4


def test_dollar_signs_are_not_mathematics(study):
    bad = r"$\frac{$"
    results = bnlab.run_study(study | {"learners": {"method": "k2", "label": bad}}, workers=1)
    for ax in (plot.graph(Graph([bad])), plot.curve(results), plot.curve(results, x="learner")):
        ax.figure.canvas.draw()  # raises on mathematics like this
        assert any("frac" in text.get_text() for text in ax.figure.findobj(plt.Text))


def test_a_plot_changes_no_global_setting_and_still_saves_truetype(study):
    results, graph = bnlab.run_study(study, workers=1), Graph("ab", [("a", "b")])
    with plt.style.context("default"):
        before = dict(plt.rcParams)
        axes = [plot.graph(graph), plot.comparison(graph, graph), plot.tradeoff(results)]
        figures = [ax.figure for ax in (*axes, plot.curve(results, ax=plt.subplots()[1]))]
        bnlab.compare(graph, graph)._repr_html_()
        for figure in (*figures, pickle.loads(pickle.dumps(figures[-1]))):
            figure.savefig(pdf := io.BytesIO(), format="pdf")
            assert b"/FontFile2" in pdf.getvalue()
            assert b"/Type3" not in pdf.getvalue()
        assert dict(plt.rcParams) == before


def test_a_copy_of_a_figure_saves_itself_and_not_its_original(study):
    other = copy.deepcopy(plot.curve(bnlab.run_study(study, workers=1)).figure)
    other.suptitle("only in the copy")
    other.savefig(svg := io.BytesIO(), format="svg")
    assert b"only in the copy" in svg.getvalue()


def test_a_pdf_of_several_pages_has_text_that_matches_its_fonts():
    with (
        plt.style.context(["default", {"pdf.compression": 0}]),
        PdfPages(pdf := io.BytesIO()) as pages,
    ):
        pages.savefig(plot.graph(Graph(["nnn"])).figure)
    assert b"/Type3" in pdf.getvalue()
    assert b"\0" not in b"".join(re.findall(rb"BT\n(.*?)ET\n", pdf.getvalue(), re.S))


@pytest.mark.slow
@pytest.mark.parametrize(
    "first",
    ["bnlab.plot.comparison(graph, graph);", "display(graph); bnlab.plot.graph(graph);"],
)
def test_a_kernel_goes_on_showing_figures_after_ours(first, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    start = "import bnlab, matplotlib.pyplot as plt; graph = bnlab.Graph('ab', [('a', 'b')])"
    cells = [start, first, "bnlab.plot.graph(graph);", "plt.plot([1, 2]);"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    this_python = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    nbclient.NotebookClient(notebook, this_python, timeout=180).execute(cleanup_kc=True)
    figures = [sum("image/png" in one.get("data", {}) for one in c.outputs) for c in notebook.cells]
    assert figures == [0, 1, 1, 1]
