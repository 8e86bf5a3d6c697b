"""A study's metrics, against each other and along a sweep."""

import numbers
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bnlab.comparison.metrics import DIRECTED_AREAS, METRICS
from bnlab.comparison.prediction import PREDICTION
from bnlab.drawing import theme
from bnlab.drawing.artists import PointLabel
from bnlab.drawing.theme import (
    SMALLEST_TYPE,
    Look,
    add_legend,
    fit_type,
    is_small,
    literal,
    wrapped,
)
from bnlab.drawing.words import title, word
from bnlab.study.functions import CODE
from bnlab.study.results import Results, checked, first_scores, manifest_of, streams_of, subset
from bnlab.study.summary import GROUP, cells, described, is_tuned, require_metric, summarise


def sweeps(results: Results) -> list[str]:
    """Name the learners' options that a study sweeps through numbers.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    list of str
        Columns of `results.runs`, for the `along` of `plot.tradeoff`. In each, some learners that
        are otherwise alike have different numbers.

    Examples
    --------
    >>> import bnlab
    >>> learners = [{"method": "pc", "alpha": [0.01, 0.1]}, "tabu"]
    >>> study = {"replicates": 2, "n_cases": 50, "sources": "traffic", "learners": learners}
    >>> bnlab.report.sweeps(bnlab.run_study(study, workers=1))
    ['learner_alpha']
    """
    firsts = subset(results, ~checked(results).runs["learner"].duplicated().to_numpy())
    learners, found = firsts.runs, []
    for column in learners.filter(regex="^learner_"):
        is_number = [
            isinstance(value, numbers.Real) and not isinstance(value, bool)
            for value in learners[column]
        ]
        values = learners[column].where(is_number)
        if values.nunique() > 1 and (values.groupby(families(firsts, column)).nunique() > 1).any():
            found.append(column)
    return found


def families(results: Results, along: str) -> pd.Series:
    """For each run, one name for its learner and those that differ from it only in `along`."""
    runs = results.runs
    if not along.startswith(("learner_", "score")):
        return runs["learner"]
    options = [one for one in described(runs) if one.startswith(("learner_", "method", "score"))]
    options.remove(along)
    learners = runs.drop_duplicates("learner")
    traits = learners[options].assign(code=learners["learner"].map(_codes(results)))
    traits["tuned"] = learners["learner"].where(is_tuned(learners))
    alike = traits.astype(object).map(repr).groupby([*traits], sort=False).ngroup()
    groups = [group.tolist() for _, group in learners["learner"].groupby(alike)]
    short = [_shared_name(group, along.removeprefix("learner_")) for group in groups]
    uses = Counter(short)
    names = {
        learner: name if uses[name] == 1 else " / ".join(group)
        for group, name in zip(groups, short, strict=True)
        for learner in group
    }
    return runs["learner"].map(names)


def _codes(results: Results) -> dict[str, str | None]:
    """What tells users' functions apart, since two modules may each have a `learn`."""
    return {
        one["columns"]["learner"]: one.get("key_parts", {}).get(CODE)
        for one in manifest_of(results)["learners"]
    }


def _shared_name(learners: list[str], option: str) -> str:
    """`pc(test=g2)` for `pc(alpha=0.01, test=g2)` and its like."""
    if len(learners) == 1:
        return learners[0]
    setting = rf"{re.escape(option)}=[^,()]*"
    anywhere = rf"\({setting}\)|(?<=\(){setting}, |, {setting}"
    return " / ".join(dict.fromkeys(re.sub(anywhere, "", name) for name in learners))


_OF_SCORES = ("auroc", "auprc", *DIRECTED_AREAS)
_OF_CHANCE = ("chance_precision", "chance_auprc")
_MOST_BANDS = 6  # more would hide each other, so they give way to bars
_DOT: dict[str, Any] = {"ls": "", "ms": 5.5, "clip_on": False}
_HOLLOW: dict[str, Any] = {"ls": "", "mfc": "white", "ms": 6.5, "mew": 0.7}  # for stars too


def tradeoff(
    results: Results,
    *,
    x: str = "undirected_sensitivity",
    y: str = "undirected_precision",
    hue: str = "score",
    along: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot one metric against another, with a point per group and learner, as in the paper.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    x, y : str, default "undirected_sensitivity" and "undirected_precision"
        Metrics of `results.summary()`. `seconds` gets a logarithmic axis.
    hue : str, default "score"
        The column of `results.runs` that sets colours and markers.
    along : str, optional
        A column such as `learner_alpha` or `n_cases`. Learners that differ in nothing else are then
        one curve, whose points are joined in its order, labelled with its values, and crossed by
        their 95% intervals. Each curve has its own colour and marker. Counts are summed over the
        groups, unless a `hue` such as `source` splits the curves.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        A point with a NaN metric is left out. One that leaves out failed runs is hollow, since it
        rests on other data sets than its rivals do. `report.comparable` avoids that.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 6}
    >>> study = {"replicates": 10, "n_cases": [50, 500], "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["k2", "tabu"]}, workers=1)
    >>> bnlab.plot.tradeoff(results, x="false_positive_rate", hue="learner").get_xlabel()
    'False positive rate'
    """
    for metric in (x, y):
        require_metric(checked(results).runs, metric)
    with theme.plotting(ax, (7.5, 4.8)) as ax:
        fit_type(ax)
        if along is None:
            points = _scatter(results, x, y, hue, ax)
        else:
            points = _joined(results, x, y, hue, along, ax)
        _metric_axis(ax, "x", x, is_whole=along is None)
        _metric_axis(ax, "y", y, is_whole=along is None)
        say_if_undefined(ax, points[[x, y]])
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
    metric : str, default "undirected_f1"
        Any metric of `results.summary()`. `seconds` gets logarithmic axes and, along
        `n_variables`, a line for each source whose size is swept.
    x : str, default "n_cases"
        A column of `results.runs`. If it is not a number, each of its values gets a row of dots.
    hue : str, default "learner"
        The column that gets a line for each of its values.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        With a legend beside them or, on a figure as narrow as the column of a paper, below. A
        point that leaves out failed runs is hollow. Up to six lines have their intervals as bands,
        and more have bars.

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
    line = _scalings(results) if (metric, x) == ("seconds", "n_variables") else ""
    runs = results.runs.assign(line=line)
    table = summarise(runs, streams_of(results), [x, hue, "line"], [metric, *_OF_CHANCE])
    is_numeric = pd.api.types.is_numeric_dtype(table[x])
    with theme.plotting(ax, (8, 4.5 if is_numeric else 1.2 + 0.3 * len(table))) as ax:
        fit_type(ax)
        (_lines if is_numeric else _dots)(results, table, metric, x, hue, ax)
        say_if_undefined(ax, table[[metric]])
    return ax


def _scalings(results: Results) -> pd.Series:
    """For each run, what its source has in common with those that differ only in their size."""
    traits = {}
    for group in manifest_of(results)["groups"]:
        options = [one for one in group["columns"].items() if one[0].startswith("source_")]
        code = group.get("key_parts", {}).get(CODE)
        traits[group["columns"]["source"]] = repr([group.get("kind"), code, options])
    return results.runs["source"].map(traits)


def _scatter(results: Results, x: str, y: str, hue: str, ax: Axes) -> pd.DataFrame:
    points = results.summary([*GROUP, "learner", hue])
    size = 22 if len(points) > 100 else 42 if len(points) > 15 else 80
    if is_small(ax):
        size //= 2
    floor = _floor(y, "_", "")
    if floor:
        ax.plot(points[x], _chance(points, y), **floor)
    looks = _looks(results, hue, points, [x, y])
    for look, part in _levels(looks, points, hue):
        style = {"color": look.colour, "marker": look.marker, "edgecolors": "white"}
        ax.scatter(part[x], part[y], s=size, alpha=0.8, linewidths=0.3, clip_on=False, **style)
    _legend(ax, looks, hue, _keys(Chance=floor) + _mark_failures(ax, looks, points, hue, x, y))
    return points


def _joined(results: Results, x: str, y: str, hue: str, along: str, ax: Axes) -> pd.DataFrame:
    """A curve for each family of learners and level of `hue`, through its values of `along`."""
    runs = results.runs
    cells(runs, [along, hue], [])  # which refuses what is not a column
    names = families(results, along)
    # Families differ in any score that was chosen. One that goes by the table must not split them.
    if hue not in ("learner", "score", along):
        is_split = runs[hue].groupby(names).transform("nunique") > 1
        names = names.mask(is_split, names + f", {title(hue).lower()} " + runs[hue].map(word))
    # A tuned learner's choices are for different groups, and so are no curve.
    is_chosen = is_tuned(runs) & along.startswith(("learner_", "score"))
    runs = runs.assign(step=runs[along].mask(is_chosen), learner=names)
    points = summarise(runs, streams_of(results), ["learner", "step"])
    # What is not a number, such as a `max_parents` of None, comes last and in the study's order.
    points = points.sort_values("step", key=partial(pd.to_numeric, errors="coerce"), kind="stable")
    looks = _with_values(_family_looks(results, names), "learner", points, [x, y])
    size = SMALLEST_TYPE - 1 if is_small(ax) else 8
    labels: list[PointLabel] = []
    for look, part in _levels(looks, points, "learner"):
        ax.plot(part[x], part[y], **_pen(look, ax))
        faint = {"color": look.colour, "alpha": 0.3, "linewidth": 0.7}
        ax.hlines(part[y], part[f"{x}_low"], part[f"{x}_high"], **faint)
        ax.vlines(part[x], part[f"{y}_low"], part[f"{y}_high"], **faint)
        if len(part) == 1:
            continue
        for _, point in part.dropna(subset=[x, y]).iterrows():
            place = point[x], point[y]
            labels.append(
                PointLabel(literal(word(point["step"])), place, labels, look.colour, size)
            )
            ax.add_artist(labels[-1])
    ax.margins(0.1)
    failed = _mark_failures(ax, looks, points, "learner", x, y)
    _legend(ax, looks, "learner", failed, lines=True, heading=f"Labels: {title(along).lower()}")
    return points


def _lines(results: Results, table: pd.DataFrame, metric: str, x: str, hue: str, ax: Axes) -> None:
    table = table.dropna(subset=x).astype({x: float}).sort_values(x)
    floor = _floor(metric, "_", ":")
    looks = _looks(results, hue, table, [metric])
    lines = [
        (look, part)
        for look, level in _levels(looks, table, hue)
        for _, part in level.groupby("line", sort=False)
    ]
    for look, part in lines:
        low, high = part[f"{metric}_low"], part[f"{metric}_high"]
        ax.plot(part[x], part[metric], **_pen(look, ax))
        # A band needs two ends, and the whole of a table has no interval.
        if len(lines) <= _MOST_BANDS and len(part) > 1 and low.notna().all():
            ax.fill_between(part[x], low, high, color=look.colour, alpha=0.12, linewidth=0)
        elif (has := low.notna()).any():
            ax.vlines(part[x][has], low[has], high[has], look.colour, alpha=0.5, linewidth=1)
        if floor:
            ax.plot(part[x], _chance(part, metric), **floor)
    ticks = np.unique(table[x])
    if len(ticks) and ticks[0] > 0 and (ticks[-1] >= 8 * ticks[0] or metric == "seconds"):
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
    characters = len(ticks) * len(f"{ticks.max(initial=0):,.10g}")
    per_inch = 13 if is_small(ax) else 10
    ticks = ticks[:: 1 + int(characters / (per_inch * ax.bbox.width / ax.figure.dpi))]
    ax.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    ax.set_xlabel(literal(title(x)))
    _metric_axis(ax, "y", metric)
    failed = _mark_failures(ax, looks, table, hue, x, metric)
    _legend(ax, looks, hue, _keys(Chance=floor) + failed, lines=True)


def _dots(results: Results, table: pd.DataFrame, metric: str, x: str, hue: str, ax: Axes) -> None:
    rows = _looks(results, x, table, [metric])
    names = table[x].map(word).astype(object)
    within = names.groupby(names)
    size = within.transform("size")
    offset = 0.6 * (within.cumcount() - (size - 1) / 2) / size
    table = table.assign(height=names.map({name: i for i, name in enumerate(rows)}) + offset)
    floor = _floor(metric, "|", "")
    looks = _looks(results, hue, table, [metric])
    for look, part in _levels(looks, table, hue):
        ax.hlines(part["height"], part[f"{metric}_low"], part[f"{metric}_high"], color=look.colour)
        ax.plot(part[metric], part["height"], **_pen(look, ax) | _DOT)
    if floor:
        ax.plot(_chance(table, metric), table["height"], **floor)
    labels = [literal(wrapped(ax, look.label, 0.45)) for look in rows.values()]
    ax.set_yticks(range(len(rows)), labels)
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    _metric_axis(ax, "x", metric)
    keys = _keys(Chance=floor) + _mark_failures(ax, looks, table, hue, metric, "height")
    if hue != x:
        _legend(ax, looks, hue, keys)
    elif keys:
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        points = SMALLEST_TYPE if is_small(ax) else None
        ax.legend(handles=keys, ncols=len(keys), frameon=False, fontsize=points, **place)


def _mark_failures(
    ax: Axes, looks: dict[str, Look], table: pd.DataFrame, hue: str, x: str, y: str
) -> list[Line2D]:
    """Hollow the points that leave out failed runs, and give any entry for the legend.

    Such a point rests on other data sets than its rivals do, and often on the easier ones.
    """
    cut = table[table["n_failed"] > 0].dropna(subset=[x, y])
    for look, part in _levels(looks, cut, hue):
        if len(part):
            ax.plot(part[x], part[y], **_pen(look, ax) | _HOLLOW)
    key = _HOLLOW | {"color": theme.GREY, "marker": "o"}
    return _keys(**{"Some runs failed": key}) if len(cut) else []


def _looks(
    results: Results, column: str, table: pd.DataFrame, metrics: list[str]
) -> dict[str, Look]:
    """The look of each level that is to be drawn."""
    looks = learner_looks(results) if column == "learner" else theme.looks(results.runs, column)
    return _with_values(looks, column, table, metrics)


def learner_looks(results: Results) -> dict[str, Look]:
    """Each learner has one look, whichever of the study's sources and learners are drawn."""
    drawn = results.runs.assign(score=first_scores(results)).drop_duplicates("learner")
    planned = [one["columns"] for one in manifest_of(results).get("learners", [])]
    learners = {one["learner"]: one for one in [*planned, *drawn.to_dict("records")]}
    table = pd.DataFrame(learners.values(), columns=["learner", "method", "score"])
    looks = theme.looks(table, "learner")
    return {name: looks[name] for name in drawn["learner"]}


def _family_looks(results: Results, names: pd.Series) -> dict[str, Look]:
    """Each family looks as its first learner does in other figures, if their colours differ."""
    runs, own = results.runs, learner_looks(results)
    firsts = runs["learner"].groupby(names, sort=False).first()
    looks = {str(name): own[first]._replace(label=str(name)) for name, first in firsts.items()}
    if len({look.colour for look in looks.values()}) == len(looks):
        return looks
    # Only its colour ties a label to its curve, so learners cannot share that of their score.
    return theme.looks(runs.assign(learner=names, score=None), "learner")


def _with_values(
    looks: dict[str, Look], column: str, table: pd.DataFrame, metrics: list[str]
) -> dict[str, Look]:
    """All but the levels that have no edge scores, in a plot of those."""
    needed = [metric for metric in metrics if metric in _OF_SCORES]
    if not needed:
        return looks
    scored = set(table.dropna(subset=needed)[column].map(word))
    return {level: look for level, look in looks.items() if level in scored}


def _levels(
    looks: dict[str, Look], table: pd.DataFrame, column: str
) -> Iterator[tuple[Look, pd.DataFrame]]:
    """Each level's look, with its rows of `table`."""
    for level, look in looks.items():
        yield look, table[table[column].map(word) == level]


def _pen(look: Look, ax: Axes) -> dict[str, Any]:
    weight = {"ms": 3.5, "lw": 1} if is_small(ax) else {"ms": 4.5}
    return {"color": look.colour, "marker": look.marker, "ls": look.dashes, **weight}


def _legend(
    ax: Axes,
    looks: dict[str, Look],
    hue: str,
    more: list[Line2D],
    *,
    lines: bool = False,
    heading: str = "",
) -> None:
    handles = []
    for look in looks.values():
        # matplotlib hides a label that starts with an underscore.
        label = literal(f"\u200b{look.label}" if look.label.startswith("_") else look.label)
        pen: dict[str, Any] = _pen(look, ax) | {"ms": 6, "ls": look.dashes if lines else ""}
        handles.append(Line2D([], [], label=label, **pen))
    is_obvious = hue == "learner" and is_small(ax)
    if handles:
        add_legend(ax, handles + more, literal(heading or ("" if is_obvious else title(hue))))


def _keys(**styles: dict[str, Any]) -> list[Line2D]:
    """Entries for a legend, of those styles that are in use."""
    return [Line2D([], [], label=label, **style) for label, style in styles.items() if style]


def _floor(metric: str, marker: str, dashes: str) -> dict[str, Any]:
    """How to draw what guessing would get, for the metrics that have such a level."""
    style = {"color": "#999999", "lw": 0.8, "ms": 6, "zorder": 0.9, "marker": marker, "ls": dashes}
    return style if metric in ("undirected_precision", "auroc", "auprc", "directed_auroc") else {}


def _chance(table: pd.DataFrame, metric: str) -> pd.Series:
    if metric.endswith("auroc"):
        return pd.Series(0.5, table.index).where(table[metric].notna())
    return table["chance_auprc" if metric == "auprc" else "chance_precision"]


def _metric_axis(ax: Axes, which: Literal["x", "y"], metric: str, *, is_whole: bool = True) -> None:
    """Time is logarithmic. Shares run from 0 to 1, but for those whose differences are often tiny.

    Unless `is_whole`, the axis spans only what is drawn.
    """
    axis = getattr(ax, f"{which}axis")
    axis.set_label_text(title(metric))
    if metric == "seconds":
        low, high = axis.get_minpos(), axis.get_data_interval()[1]
        if low <= high:  # or else nothing is drawn, which no logarithm can show
            ax.set(**{f"{which}scale": "log"})
            # Only a span of a hundredfold is sure to hold two powers of ten.
            axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_locator(NullLocator())
    elif is_whole and metric not in ("false_positive_rate", *PREDICTION):
        ax.autoscale(axis=which)  # a panel that shares this axis may have fixed it too low
        ax.set(**{f"{which}lim": (-0.02, 1.02) if METRICS[metric].is_share else (0, None)})
    elif not is_whole and METRICS[metric].is_share:
        low, high = axis.get_view_interval()
        spare = 0.09 * (high - low)  # for the labels, and too little for a tick past 0 or 1
        ax.set(**{f"{which}lim": (max(low, -spare), min(high, 1 + spare))})


def say_if_undefined(ax: Axes, values: pd.DataFrame) -> None:
    if values.dropna().empty:
        ax.text(0.5, 0.5, "not defined\nfor these runs", transform=ax.transAxes, ha="center")
