"""Drawing a study's metrics: against each other, and along a variable."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from bnlab.comparison.metrics import METRICS
from bnlab.comparison.prediction import PREDICTION
from bnlab.drawing import theme
from bnlab.drawing.theme import Look, literal
from bnlab.drawing.words import title, word
from bnlab.study.results import Results, checked
from bnlab.study.results.summary import GROUP, cells, require_metric


def tradeoff(
    results: Results,
    *,
    x: str = "undirected_sensitivity",
    y: str = "undirected_precision",
    hue: str = "score",
    ax: Axes | None = None,
) -> Axes:
    """Plot one metric against another, with a point per group and learner, as in the paper.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    x, y : str
        Metrics of `results.summary()`. `x` can also be `seconds`, the mean time of a successful
        run.
    hue : str
        The column of `results.runs` that sets colours and markers.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        A point with a NaN metric is left out.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 6}
    >>> study = {"replicates": 10, "n_cases": [50, 500], "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["k2", "tabu"]}, workers=1)
    >>> bnlab.plot.tradeoff(results, x="false_positive_rate", hue="learner").get_xlabel()
    'False positive rate'
    """
    for metric in [y] if x == "seconds" else [x, y]:
        require_metric(checked(results).runs, metric)
    by = [*GROUP, "learner", hue]
    points = results.summary(by)
    if x == "seconds":
        points[x] = results.runs[x].groupby(cells(results.runs, by, [])[0]).mean()
    ax = theme.axes_for(ax, (7.5, 4.8))
    size = 22 if len(points) > 100 else 42 if len(points) > 15 else 80
    floor = _floor(y, "_", "")
    if floor:
        ax.plot(points[x], points["chance_precision"], **floor)
    for look, part in _levels(results, points, hue, ax, floor):
        style = {"color": look.colour, "marker": look.marker, "edgecolors": "white"}
        ax.scatter(part[x], part[y], s=size, alpha=0.8, linewidths=0.3, clip_on=False, **style)
    ax.set(xlabel=title(x), ylabel=title(y), ylim=_range(y))
    if x == "seconds":
        ax.set_xscale("log")
    else:
        ax.set_xlim(*_range(x))
    _note_if_empty(ax, points[[x, y]])
    return ax


def curve(
    results: Results,
    *,
    metric: str = "undirected_f1",
    x: str = "n_cases",
    hue: str = "learner",
    ax: Axes | None = None,
) -> Axes:
    """Plot a metric along a column, with 95% intervals. Counts are summed over other columns.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.
    x : str
        A column of `results.runs`. If it is not a number, each of its values gets a row of dots.
    hue : str
        The column that gets a line for each of its values.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        With a legend beside them.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 6}
    >>> study = {"replicates": 10, "n_cases": [50, 500], "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["k2", "tabu"]}, workers=1)
    >>> bnlab.plot.curve(results, metric="shd").get_ylabel()
    'Structural Hamming distance'
    """
    require_metric(checked(results).runs, metric)
    table = results.summary([x, hue])
    if pd.api.types.is_numeric_dtype(table[x]):
        ax = theme.axes_for(ax, (8, 4.5))
        _lines(results, table, metric, x, hue, ax)
    else:
        ax = theme.axes_for(ax, (8, 1.2 + 0.3 * len(table)))
        _dots(results, table, metric, x, hue, ax)
    _note_if_empty(ax, table[[metric]])
    return ax


def _lines(results: Results, table: pd.DataFrame, metric: str, x: str, hue: str, ax: Axes) -> None:
    table = table.dropna(subset=x).astype({x: float})
    floor = _floor(metric, "_", ":")
    for look, part in _levels(results, table.sort_values(x), hue, ax, floor, lines=True):
        low, high = part[f"{metric}_low"], part[f"{metric}_high"]
        ax.plot(
            part[x], part[metric], color=look.colour, marker=look.marker, ls=look.dashes, ms=4.5
        )
        if len(part) > 1:
            ax.fill_between(part[x], low, high, color=look.colour, alpha=0.15, linewidth=0)
        else:
            ax.vlines(part[x], low, high, color=look.colour, alpha=0.5)
        if floor:
            ax.plot(part[x], part["chance_precision"], **floor)
    ticks = np.unique(table[x])
    if len(ticks) and ticks[0] > 0 and ticks[-1] >= 8 * ticks[0]:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    characters = len(ticks) * len(f"{ticks.max(initial=0):,.10g}")
    ticks = ticks[:: 1 + int(characters / (10 * ax.bbox.width / ax.figure.dpi))]
    ax.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    ax.set(xlabel=literal(title(x)), ylabel=title(metric), ylim=_range(metric))


def _dots(results: Results, table: pd.DataFrame, metric: str, x: str, hue: str, ax: Axes) -> None:
    rows = theme.looks(results.runs, x)
    names = table[x].map(word).astype(object)
    within = names.groupby(names)
    size = within.transform("size")
    offset = 0.6 * (within.cumcount() - (size - 1) / 2) / size
    table = table.assign(height=names.map({name: i for i, name in enumerate(rows)}) + offset)
    floor = _floor(metric, "|", "")
    for look, part in _levels(results, table, hue, ax, floor, legend=hue != x):
        ax.hlines(part["height"], part[f"{metric}_low"], part[f"{metric}_high"], color=look.colour)
        ax.plot(part[metric], part["height"], color=look.colour, marker=look.marker, ls="", ms=5.5)
    if floor:
        ax.plot(table["chance_precision"], table["height"], **floor)
    ax.set_yticks(range(len(rows)), [literal(look.label) for look in rows.values()])
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.set(xlabel=title(metric), xlim=_range(metric), ylim=(len(rows) - 0.5, -0.5))


def _levels(
    results: Results,
    table: pd.DataFrame,
    hue: str,
    ax: Axes,
    floor: dict[str, Any],
    *,
    lines: bool = False,
    legend: bool = True,
) -> Iterator[tuple[Look, pd.DataFrame]]:
    """Each level of `hue` with its rows of `table`. The legend goes beside the axes."""
    handles = []
    for level, look in theme.looks(results.runs, hue).items():
        yield look, table[table[hue].map(word) == level]
        dashes = look.dashes if lines else ""
        # matplotlib hides a label that starts with an underscore.
        label = literal(look.label).replace("_", "\u200b_", look.label.startswith("_"))
        handles.append(
            Line2D([], [], color=look.colour, marker=look.marker, ls=dashes, label=label)
        )
    chance = [Line2D([], [], label="Chance", **floor)] if floor else []
    if chance and not legend:
        ax.legend(handles=chance, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    if handles and legend:
        ax.legend(
            handles=handles + chance,
            title=literal(title(hue)),
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            ncols=1 + len(handles) // 25,
            frameon=False,
            fontsize=9,
            alignment="left",
        )


def _floor(metric: str, marker: str, dashes: str) -> dict[str, Any]:
    """How to draw what as many random edges would get, if `metric` is precision."""
    style = {"color": "#999999", "lw": 0.8, "ms": 6, "zorder": 0.9, "marker": marker, "ls": dashes}
    return style if metric == "undirected_precision" else {}


def _range(metric: str) -> tuple[float | None, float | None]:
    """Shares run from 0 to 1, but for those whose differences are often tiny."""
    if metric in ("false_positive_rate", *PREDICTION):
        return None, None
    return (-0.02, 1.02) if METRICS[metric].is_share else (0, None)


def _note_if_empty(ax: Axes, values: pd.DataFrame) -> None:
    if values.dropna().empty:
        ax.text(0.5, 0.5, "not defined\nfor these runs", transform=ax.transAxes, ha="center")
