"""The view of a study: from a pooled figure down to the graphs of one run."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from bnlab.analysis.findings import caveats
from bnlab.comparison.compare import compare
from bnlab.comparison.metrics import METRICS, weigh
from bnlab.core.escaping import as_keywords
from bnlab.drawing import theme
from bnlab.drawing.display import image
from bnlab.drawing.html_tables import paragraph
from bnlab.drawing.words import title
from bnlab.reporting import study_plots
from bnlab.reporting.explorer.panel import Panel, View, code, offer
from bnlab.study.results import Results, folder_of, load_results
from bnlab.study.results.summary import described, measured

_STEPS = {"Best": 0, "Typical": 0.5, "Worst": 1}


class StudyView(View):
    """`controls` has the widgets by name."""

    def __init__(self, results: Any) -> None:
        given = results if isinstance(results, Results) else load_results(results)
        folder = str(folder_of(given) if given is results else results)
        self._all = folder, given
        self._given = folder if given is results else None, given
        self._chosen: Results | None = None
        self._loading: list[str] = []
        stores = Path(folder).parent.glob("*/results/manifest.json")
        overview = {
            "folder": widgets.Combobox(
                folder, description="Results in", options=sorted(str(p.parents[1]) for p in stores)
            ),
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
        for wide in (overview["folder"], overview["condition"], single["group"], single["learner"]):
            wide.layout.width = "30em"
        single["rank"].observe(self._on_rank, "value")
        self.controls, self._stepping = overview | single, False
        self._single = Panel(single, self._draw_run)
        super().__init__([Panel(overview, self._draw_overview), self._single])
        self.children[0].redraw()

    def _draw_overview(self, folder: str, condition: str, **_: Any) -> str:
        self._chosen = None
        try:
            chosen = self._choose(folder, condition.strip())
        finally:
            self._single.redraw()
        runs = chosen.runs
        metrics, varied = (
            measured(runs),
            [one for one in described(runs) if runs[one].nunique() > 1],
        )
        y = self._offer("y", ["undirected_precision", *metrics])
        x = self._offer("x", ["undirected_sensitivity", *metrics, "seconds", *varied])
        hue = self._offer("hue", ["learner", *varied])
        draw: Any = study_plots.curve if x in varied else study_plots.tradeoff
        options = {"metric" if x in varied else "y": y, "x": x, "hue": hue}
        with mpl.rc_context(theme.STYLE):
            figure = Figure(figsize=(10, 4.5))
            draw(chosen, ax=figure.subplots(), **options)
            picture = image(figure, f"{title(y)} against {title(x)}")
        plotting = f"bnlab.plot.{draw.__name__}(results{as_keywords(options)})"
        notes = "".join(map(paragraph, caveats(chosen)))
        return notes + picture + code([*self._loading, plotting])

    def _choose(self, folder: str, condition: str) -> Results:
        if folder != self._all[0]:
            self._all = folder, self._given[1] if folder == self._given[0] else load_results(folder)
        chosen = self._all[1].query(condition) if condition else self._all[1]
        if chosen.runs.empty:
            raise ValueError(f"No run has {condition}." if condition else "There are no runs.")
        self._loading = [f"results = bnlab.load_results({folder!r})"]
        if folder == self._given[0]:  # they may have been filtered, or have no lasting folder
            self._loading = ["# `results` is what you gave to bnlab.explore"]
        self._loading += [f"results = results.query({condition!r})"] if condition else []
        self._chosen = chosen
        return chosen

    def _offer(self, control: str, columns: list[str]) -> str:
        return offer(self.controls[control], [(_words(one), one) for one in dict.fromkeys(columns)])

    def _draw_run(self, step: str | None, **_: Any) -> str:
        if self._chosen is None:
            return ""
        runs = self._chosen.runs
        groups = runs[["source", "n_cases"]].drop_duplicates().itertuples(index=False, name=None)
        options = [(f"{source}, {n:,} cases", (source, n)) for source, n in groups]
        source, n_cases = offer(self.controls["group"], options)
        runs = runs[(runs["source"] == source) & (runs["n_cases"] == n_cases)]
        runs = runs[runs["learner"] == offer(self.controls["learner"], [*runs["learner"].unique()])]
        ok = runs[runs["status"] == "ok"]
        if ok.empty:
            raise ValueError(f"All these runs failed: {runs['message'].iloc[0]}")
        errors: pd.Series = weigh(ok, METRICS["shd"].top).sort_values(kind="stable")
        rank, self._stepping = self.controls["rank"], True
        rank.max = len(errors)
        if step:
            rank.value = 1 + int(_STEPS[step] * (len(errors) - 1))
        self._stepping, row = False, int(errors.index[rank.value - 1])
        words = (
            f"Replicate {runs.at[row, 'replicate']} gets {errors[row]:.0f} pairs wrong: place "
            f"{rank.value} of {len(errors)}."
        )
        if given := runs.at[row, "given"]:
            words += f" Below, unlike in the study, the {given:.0f} arcs given count as right."
        picture = compare(*self._chosen.graphs(row))._repr_html_()
        lines = [self._loading[0], f"bnlab.compare(*results.graphs({row}))"]
        return paragraph(words) + picture + code(lines)

    def _on_rank(self, _change: Any) -> None:
        """A place chosen by hand is none of the three steps."""
        if not self._stepping:
            self.controls["step"].value = None


def _words(column: str) -> str:
    """Options of sources and of learners can have one name."""
    owner = column.partition("_")[0]
    suffix = f" ({owner})" if owner in ("source", "learner") and owner != column else ""
    return title(column) + suffix


_AXES = {"y": "Show", "x": "Against", "hue": "Colour by"}
