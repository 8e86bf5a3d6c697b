"""The view of a study: from a pooled figure down to the graphs of one run."""

import html
import itertools
import os
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bnlab.comparison.compare import compare
from bnlab.comparison.metrics import METRICS, weigh
from bnlab.core.files import PathLike
from bnlab.core.names import as_keywords
from bnlab.drawing import theme
from bnlab.drawing.display import image
from bnlab.drawing.words import paragraph, title
from bnlab.graph import from_matrix
from bnlab.reporting import study_plots
from bnlab.reporting.explorer.panel import Panel, View, code, hidden_note, offer
from bnlab.study.meaning.ranking import caveats
from bnlab.study.results import Results, folder_of, load_results, manifest_of, stored_runs
from bnlab.study.summary import by_class, described, measured

_AXES = {"y": "Show", "x": "Against", "hue": "Colour by"}
_STEPS = {"Best": 0, "Typical": 0.5, "Worst": 1}
_OF_DAGS = "undirected_precision", "undirected_sensitivity"
_OF_CLASSES = "arrowhead_f1", "adjacency_f1"
# A figure for print, enlarged, has its legend below, and so fits a narrow window.
_WIDTH, _PIXELS = 4.4, 125
_MANIFEST = "results/manifest.json"


class StudyView(View):
    """`controls` has the widgets by name."""

    def __init__(self, results: Any) -> None:
        folder = str(folder_of(results)) if isinstance(results, Results) else _located(results)
        given = results if isinstance(results, Results) else load_results(folder)
        self._all = folder, given
        self._given = folder if given is results else None, given
        self._chosen: Results | None = None
        self._name, self._loading = "", ""  # of all the results, in the Python that is shown
        overview = {
            "folder": widgets.Combobox(folder, description="Results in", options=_nearby(folder)),
            "condition": widgets.Text(description="Only runs with", placeholder="n_cases >= 100"),
            **{name: widgets.Dropdown(description=words) for name, words in _AXES.items()},
        }
        single = {
            "group": widgets.Dropdown(description="Group"),
            "learner": widgets.Dropdown(description="Learner"),
            "step": widgets.ToggleButtons(
                options=list(_STEPS), value="Typical", style={"button_width": "6em"}
            ),
            "rank": widgets.IntSlider(1, min=1, description="Place"),
        }
        for wide in (overview["folder"], overview["condition"]):
            wide.layout.width = "30em"
        for fitted in (overview["y"], overview["x"], single["group"], single["learner"]):
            fitted.layout.width, fitted.layout.min_width = "max-content", "min(23.5em, 98%)"
        single["rank"].observe(self._on_rank, "value")
        self.controls, self._stepping = overview | single, False
        self._single = Panel(single, self._draw_run)
        super().__init__([Panel(overview, self._draw_overview), self._single])
        self.children[0].redraw()

    def _draw_overview(self, folder: str, condition: str, **_: Any) -> str:
        self._chosen = None
        try:
            chosen = self._choose(_located(folder), condition.strip())
        finally:
            self._single.redraw()
        runs = chosen.runs
        metrics = measured(runs)
        varied = [one for one in described(runs) if runs[one].nunique() > 1]
        up, across = _OF_CLASSES if by_class(runs) else _OF_DAGS
        y = self._offer("y", [up, *metrics])
        x = self._offer("x", [across, *metrics, *varied])
        hue = self._offer("hue", ["learner", *varied])
        draw: Any = study_plots.curve if x in varied else study_plots.tradeoff
        options = {"metric" if x in varied else "y": y, "x": x, "hue": hue}
        height = max(3.6, 0.3 * runs[x].nunique() if x in varied else 0)  # for rows of dots
        with theme.styled():
            ax = draw(chosen, ax=Figure(figsize=(_WIDTH, height)).subplots(), **options)
        picture = image(ax.figure, f"{title(y)} against {title(x)}", _PIXELS)
        shown = self._name + (f".query({condition.strip()!r})" if condition.strip() else "")
        plotting = f"bnlab.plot.{draw.__name__}({shown}{as_keywords(options)})"
        about = f"{manifest_of(chosen)['name']}: {len(runs):,} of {len(self._all[1].runs):,} runs"
        notes = f"<h4>{html.escape(about)}</h4>" + "".join(map(paragraph, caveats(chosen)))
        return notes + picture + code([self._loading, plotting])

    def _choose(self, folder: str, condition: str) -> Results:
        if folder != self._all[0]:
            self._all = folder, self._given[1] if folder == self._given[0] else load_results(folder)
        chosen = self._all[1].query(condition) if condition else self._all[1]
        if chosen.runs.empty:
            raise ValueError(f"No run has {condition}." if condition else "There are no runs.")
        # The Python never assigns to `results`, so it can be pasted any number of times.
        self._name, self._loading = "stored", f"stored = bnlab.load_results({folder!r})"
        if folder == self._given[0]:  # they may have been filtered, or have no lasting folder
            self._name, self._loading = "results", "# `results` is what you gave to bnlab.explore"
        self._chosen = chosen
        return chosen

    def _offer(self, control: str, columns: list[str]) -> str:
        return offer(self.controls[control], [(_words(one), one) for one in dict.fromkeys(columns)])

    def _draw_run(self, step: str | None, **_: Any) -> str:
        if self._chosen is None:
            return ""
        runs = self._chosen.runs
        groups = runs[["source", "n_cases"]].drop_duplicates().itertuples(index=False, name=None)
        options = [(f"{n:,} cases of {source}", (source, n)) for source, n in groups]
        source, n_cases = offer(self.controls["group"], options)
        runs = runs[(runs["source"] == source) & (runs["n_cases"] == n_cases)]
        learner = offer(self.controls["learner"], [*runs["learner"].unique()])
        runs = runs[runs["learner"] == learner]
        ok = runs[runs["status"] == "ok"]
        if ok.empty:
            raise ValueError(f"All these runs failed: {runs['message'].iloc[0]}")
        metric = "class_shd" if by_class(runs) else "shd"
        of = " of the true equivalence class" if by_class(runs) else ""
        errors: pd.Series = weigh(ok, METRICS[metric].top).sort_values(kind="stable")
        rank, self._stepping = self.controls["rank"], True
        rank.max = len(errors)
        if step:
            rank.value = 1 + int(_STEPS[step] * (len(errors) - 1))
        self._stepping, row = False, int(errors.index[rank.value - 1])
        words = (
            f"On {n_cases:,} cases of {source}, replicate {runs.at[row, 'replicate']}, {learner} "
            f"gets {errors[row]:.0f} pairs{of} wrong: place {rank.value} of {len(errors)}."
        )
        if given := runs.at[row, "given"]:
            words += f" Below, unlike in the study, the {given:.0f} arcs given count as right."
        markup, lines = _compared(self._chosen, self._name, row)
        return paragraph(words) + markup + code([self._loading, *lines])

    def _on_rank(self, _change: Any) -> None:
        """A place chosen by hand is none of the three steps."""
        if not self._stepping:
            self.controls["step"].value = None


def _compared(results: Results, name: str, row: int) -> tuple[str, list[str]]:
    """A run as its study scored it, and the Python for that. The store names no hidden variable."""
    ((_, nodes, truth, _),) = stored_runs(results, [row])
    visible, estimate = results.graphs(row)
    scoring: dict[str, Any] = {}
    if (groups := truth.target_groups) is not None:
        sets = [[nodes[i] for i in np.flatnonzero(groups == k)] for k in range(1, groups.max() + 1)]
        scoring["targets"] = [one[0] if len(one) == 1 else one for one in sets]
    if not truth.n_hidden:
        line = f"bnlab.compare(*{name}.graphs({row}){as_keywords(scoring)})"
        return compare(visible, estimate, **scoring)._repr_html_(), [line]
    free = (one for i in itertools.count(1) if (one := f"H{i}") not in nodes)
    hidden = list(itertools.islice(free, truth.n_hidden))
    whole = from_matrix([*nodes, *hidden], truth.full)
    lines = [
        f"truth = bnlab.{whole!r}",
        f"bnlab.compare(truth, {name}.graphs({row})[1], hidden={hidden}{as_keywords(scoring)})",
    ]
    shown = compare(whole, estimate, hidden=hidden, **scoring)._repr_html_()
    return hidden_note(f"{len(hidden)} of the {len(whole.nodes)} variables") + shown, lines


def _located(given: PathLike) -> str:
    """A notebook runs in `notebooks/`, and so one folder below the reports of the command line."""
    folder, above = os.fspath(given), Path("..", given)
    is_above = not (Path(folder) / _MANIFEST).exists() and (above / _MANIFEST).exists()
    return str(above) if is_above else folder


def _nearby(folder: str) -> list[str]:
    """The folders with results that lie beside `folder`, or where reports go by default."""
    parents = Path(folder).expanduser().parent, Path("reports"), Path("..", "reports")
    found = (path.parents[1] for parent in parents for path in parent.glob(f"*/{_MANIFEST}"))
    return sorted({path.resolve(): str(path) for path in found}.values())


def _words(column: str) -> str:
    """Options of sources and of learners can have one name."""
    owner = column.partition("_")[0]
    suffix = f" ({owner})" if owner in ("source", "learner") and owner != column else ""
    return title(column) + suffix
