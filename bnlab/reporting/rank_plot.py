"""The critical-difference diagram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bnlab.drawing import theme
from bnlab.drawing.words import title
from bnlab.reporting.study_plots import learner_looks, say_if_undefined
from bnlab.study.meaning.mean_ranks import LEVEL, mean_ranks
from bnlab.study.results import Results


def ranks(results: Results, *, metric: str, ax: Axes | None = None) -> Axes:
    """Draw the critical-difference diagram of `report.mean_ranks`, with the best learner on top.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        Each learner's line runs up to its mean rank. A thick bar joins those that Nemenyi's test
        cannot tell apart at the 5% level, or all of them if Friedman's test finds no difference.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": [6, 8]}
    >>> study = {"replicates": 5, "n_cases": [50, 500], "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["k2", "tabu"]}, workers=1)
    >>> bnlab.plot.ranks(results, metric="shd").get_xlabel().splitlines()[0]
    'Structural Hamming distance: mean rank'
    """
    table = mean_ranks(results, metric=metric)
    means, found = table["mean_rank"].dropna().to_numpy(), table.attrs
    is_pair = len(means) == 2  # whose one test is also that of their difference
    critical = 0.0 if is_pair else found["critical_difference"]
    critical = critical if found["p_value"] < LEVEL else np.inf
    bars, looks = _alike(means, critical), learner_looks(results)
    heights = 0.4 * (len(bars) + 1) + 0.3 + np.arange(len(table))
    with theme.plotting(ax, (7.5, 1.3 + 0.3 * heights.max(initial=0))) as ax:
        theme.fit_type(ax)
        for name, mean, height in zip(table["learner"], means, heights, strict=False):
            style = {"color": looks[name].colour, "lw": 1, "clip_on": False}
            ax.plot(
                [0.8, mean, mean],
                [height, height, 0],
                markevery=[1],
                marker=looks[name].marker,
                ms=5,
                **style,
            )
        for number, (first, last) in enumerate(bars, 1):
            ax.plot([first, last], [0.4 * number] * 2, color="black", lw=3, solid_capstyle="round")
        ends = [f" ({mean:.2f})" for mean in means] + [" (no rank)"] * (len(table) - len(means))
        labels = [
            theme.wrapped(ax, name, 0.45) + end
            for name, end in zip(table["learner"], ends, strict=True)
        ]
        ax.set_yticks(heights, list(map(theme.literal, labels)))
        ax.set(xlim=(0.8, max(len(means), 2) + 0.2), ylim=(heights.max(initial=0) + 0.5, 0))
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        ax.xaxis.set_ticks_position("top")
        ax.xaxis.set_label_position("top")
        ax.tick_params(axis="y", length=0)
        ax.grid(visible=False)
        for side, spine in ax.spines.items():
            spine.set_visible(side == "top")
        test = f"p = {found['p_value']:.2g}"
        if not is_pair:
            test += f", CD = {found['critical_difference']:.2f}"
        said = f"{found['n_groups']:,} groups, {test}" if found["p_value"] >= 0 else "No test"
        ax.set_xlabel(f"{title(metric)}: mean rank\n{said}", loc="right", labelpad=6)
        say_if_undefined(ax, table[["mean_rank"]])
    return ax


def _alike(means: np.ndarray, critical: float) -> list[tuple[float, float]]:
    """The ends of each longest run of the sorted `means` that lie within `critical`."""
    lasts = np.searchsorted(means, means + critical, side="right") - 1
    return [
        (means[first], means[last])
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]
