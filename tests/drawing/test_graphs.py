import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import Graph, plot

NETWORKS = ["asia", "sachs", "child", "alarm", "hailfinder", "traffic"]


def truth_of(name):
    if name == "traffic":
        return bnlab.simulate("traffic", 5, seed=1)[1]
    return bnlab.load_network(name).graph


def guess(nodes, share, seed=0):
    """Random arcs, with some cycles and undirected edges."""
    matrix = np.random.default_rng(seed).random((len(nodes),) * 2) < share / 2
    np.fill_diagonal(matrix, False)
    arcs, loose = np.argwhere(matrix & ~matrix.T), np.argwhere(np.triu(matrix & matrix.T))
    return Graph(nodes, *([(nodes[a], nodes[b]) for a, b in pairs] for pairs in (arcs, loose)))


def boxes_of(ax):
    ax.figure.canvas.draw()
    return [text.get_bbox_patch().get_window_extent() for text in ax.texts]


def check_legible(ax):
    """Labels lie apart in the figure. An arc runs from one's edge to another's, through none."""
    boxes = boxes_of(ax)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    lows, highs = np.array([box.get_points() for box in boxes]).transpose(1, 0, 2)
    slack = 0.2 * (highs - lows).min() + 0.5  # for the rounded corners
    for arc in ax.patches:
        path = arc.get_connectionstyle()(shrinkA=2 * ax.figure.dpi / 72)
        curves = [curve(np.linspace(0, 1, 40)) for curve, _ in path.iter_bezier()]
        points = np.vstack(curves)[:, None]
        outside = np.maximum(lows - points, points - highs).max(axis=2)
        assert outside.min() > -slack
        assert abs(outside[[0, -1]].min(axis=1)).max() < slack


@pytest.mark.parametrize("name", NETWORKS)
def test_causes_stand_above_effects_and_arcs_go_round_nodes(name):
    truth = truth_of(name)
    ax = plot.graph(truth)
    check_legible(ax)
    height = {node: t.get_position()[1] for node, t in zip(truth.nodes, ax.texts, strict=True)}
    assert all(height[parent] > height[child] for parent, child in truth.arcs)
    assert len(ax.patches) == len(truth.arcs)


@pytest.mark.parametrize(("name", "share"), [("asia", 1), ("traffic", 0.3), ("alarm", 0.1)])
def test_false_arcs_go_round_the_truths_nodes(name, share):
    truth = truth_of(name)
    ax = plot.comparison(truth, guess(truth.nodes, share))
    check_legible(ax)
    alone = plot.graph(truth)
    assert [t.get_position() for t in ax.texts] == [t.get_position() for t in alone.texts]


@pytest.mark.parametrize(("n", "share"), [(1, 0), (2, 0), (50, 0), (10, 1), (25, 0.6)])
def test_empty_dense_and_cyclic_graphs_are_legible(n, share):
    check_legible(plot.graph(guess(range(n), share)))


def test_a_drawing_fits_small_axes_and_a_figure_that_is_resized():
    truth = truth_of("child")
    figure, (ax, _) = plt.subplots(1, 2, figsize=(5, 2.5))
    plot.comparison(truth, guess(truth.nodes, 0.1), ax=ax)
    for size in [(5, 2.5), (20, 12), (4, 9), (12, 2)]:
        figure.set_size_inches(size)
        check_legible(ax)


def test_a_label_keeps_the_style_that_a_user_gives_it():
    ax = plot.graph(truth_of("asia"))
    ax.texts[0].set_fontsize(7)
    ax.texts[0].get_bbox_patch().set(facecolor="black")
    ax.figure.set_size_inches(2, 2)
    ax.figure.canvas.draw()
    assert ax.texts[0].get_fontsize() == 7
    assert ax.texts[0].get_bbox_patch().get_facecolor() == (0, 0, 0, 1)


def test_one_cause_of_many_effects_is_not_one_long_row():
    effects = [f"symptom {i}" for i in range(30)]
    ax = plot.graph(Graph(["cause", *effects], [("cause", effect) for effect in effects]))
    check_legible(ax)
    assert ax.figure.bbox.width < 0.7 * sum(box.width for box in boxes_of(ax))


def test_each_edge_has_one_number_and_no_number_covers_another_label():
    graph = Graph("abcd", [("a", "b"), ("a", "c"), ("b", "d"), ("a", "d")], [("b", "c")])
    chances = pd.DataFrame(np.arange(16).reshape(4, 4) / 7.5, graph.nodes, graph.nodes).clip(0, 1)
    ax = plot.graph(graph, probabilities=chances)
    assert sorted(t.get_text() for t in ax.texts[4:]) == ["0.13", "0.27", "0.40", "0.80", "0.93"]
    boxes = boxes_of(ax)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_names_stay_text_and_break_only_between_words():
    names = ["<b>x</b>", 'a" -> "b', "\\N", "layer0", "Hyperparathyroidism", "blood pressure high"]
    ax = plot.graph(Graph(names, list(itertools.pairwise(names))))
    assert [text.get_text() for text in ax.texts] == [*names[:-1], "blood pressure\nhigh"]


def test_a_display_says_why_a_graph_is_not_drawn():
    assert "it has 301 variables, and the limit is 300" in Graph(range(301))._repr_html_()
    complete = Graph(range(50), [(a, b) for b in range(50) for a in range(b)])
    markup = bnlab.compare(Graph(range(50)), complete)._repr_html_()
    assert "The estimate is too large to draw: it has 1,225 edges" in markup
    assert "<img" not in markup


def test_each_mark_is_drawn_at_its_own_end():
    def marks_seen(graph):
        ax = plot.graph(graph)
        ax.figure.canvas.draw()
        pixels = 255 - np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, 0].astype(int)
        low, high = sorted(boxes_of(ax), key=lambda box: box.y0)
        gap = pixels[round(low.y1) + 2 : round(high.y0) - 1]
        plt.close(ax.figure)
        # The rows next to a box are one line wide at a tail, and wider within a circle or a head.
        wide = (gap > 60).sum(axis=1) > 3
        hollow = [np.diff(np.flatnonzero(row > 60)).max(initial=0) > 2 for row in gap]
        halves = zip(np.array_split(wide, 2), np.array_split(hollow, 2), strict=True)
        return "".join("o" if ring.any() else ">" if w.any() else "-" for w, ring in halves)[::-1]

    assert marks_seen(Graph("ab", [("a", "b")])) == "->"
    for mark, seen in {"o->": "o>", "<->": ">>", "o-o": "oo"}.items():
        assert marks_seen(Graph("ab", marked=[("a", mark, "b")])) == seen


def test_an_estimate_with_marks_is_drawn_against_the_true_pag():
    truth = Graph("abcdh", [("a", "b"), ("h", "b"), ("h", "c"), ("d", "c")])
    estimate = Graph("abcd", marked=[("a", "o->", "b"), ("c", "o->", "b")])
    for graph, counts in ((truth.pag("h"), "3000"), (estimate, "1101")):
        legend = plot.comparison(truth, graph, hidden="h").get_legend()
        assert "".join(text.get_text()[0] for text in legend.get_texts()[:4]) == counts


def test_lags_stand_in_columns_or_on_the_arcs_of_a_summary():
    nodes = ["a[t-2]", "b[t-2]", "a[t-1]", "b[t-1]", "a", "b"]
    graph = bnlab.Graph(nodes, [("a[t-2]", "b"), ("a", "b"), ("b[t-1]", "a"), ("a[t-1]", "a")])
    x, y = np.transpose([text.get_position() for text in bnlab.plot.graph(graph).texts])
    assert x[0] == x[1] < x[2] == x[3] < x[4] == x[5]
    assert y[0] == y[2] == y[4] > y[1] == y[3] == y[5]
    assert [text.get_text() for text in bnlab.plot.graph(graph.summary()).texts[2:]] == [
        "0, 2",
        "1",
    ]
    legend = bnlab.plot.comparison(graph, graph).get_legend()
    assert legend.get_texts()[0].get_text() == "3 right"  # a's own past does not count


@pytest.mark.parametrize(
    "make_axes",
    [
        lambda: [plt.subplots(figsize=(3.25, 2.4))[1]],
        lambda: plt.subplots(1, 2, figsize=(3.25, 2.8))[1],
        lambda: plt.subplots(2, 2)[1].flat,
        lambda: plt.subplots(1, 2, figsize=(8, 3), width_ratios=[3, 1])[1],
        lambda: [plt.figure(figsize=(3.25, 3)).add_axes((0, 0, 1, 1))],
    ],
)
def test_a_legend_is_whole_on_the_users_own_axes_and_covers_nothing(make_axes):
    truth = Graph("abcd", [("a", "b"), ("c", "b"), ("b", "d")])
    estimates = itertools.cycle([truth.pag(), truth.cpdag()])
    axes = [plot.comparison(truth, next(estimates), ax=ax) for ax in make_axes()]
    figure = axes[0].figure
    figure.canvas.draw()
    legends = [ax.get_legend().get_window_extent() for ax in axes]
    for box in legends:
        assert figure.bbox.count_contains(box.corners()) == 4
        assert box.count_overlaps([*legends, *(ax.bbox for ax in axes)]) == 1
