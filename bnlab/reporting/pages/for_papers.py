"""The folder `latex` of a study's report: its main tables, and its main figures a column wide."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bnlab.comparison.areas import AREAS
from bnlab.core.files import OutputFolder
from bnlab.drawing import tex, theme
from bnlab.drawing.legends import COLUMN
from bnlab.drawing.words import title
from bnlab.reporting.latex import latex
from bnlab.reporting.pages.folders import replace_files
from bnlab.reporting.study_plots import curve, tradeoff
from bnlab.reporting.sweeps import sweeps
from bnlab.study.results import Results, subset
from bnlab.study.summary import by_class, measured, sampling_note

CONTENTS = "latex/all.tex"
_MOST_COLUMNS, _MOST_TABLES, _MOST_SOURCES = 3, 12, 12
_DAG_METRICS = ["shd", "undirected_f1", "undirected_precision", "undirected_sensitivity"]
_CLASS_METRICS = ["class_shd", "adjacency_f1", "arrowhead_f1"]
_DOCUMENT = r"""\documentclass[twocolumn]{article}
\usepackage[textwidth=6.75in, columnsep=0.25in, textheight=9in]{geometry}
\usepackage{booktabs, graphicx}
\setlength{\parindent}{0pt}
\raggedbottom
"""


def write_for_papers(results: Results, out: Path) -> None:
    """Write the tables, the figures and a document of them all, in place of any earlier ones."""
    files, shown = {}, []
    for name, table in _tables(results):
        files[f"{name}.tex"] = f"% {_notice(f'{name}.tex')}\n{table}".encode()
        shown.append(_entry(f"{name}.tex", rf"\input{{{name}}}"))
    for name, caption, figure in _figures(results):
        # With no date, a second run changes nothing.
        metadata = {"Subject": _notice(f"{name}.pdf"), "CreationDate": None}
        with theme.styled():
            files[f"{name}.pdf"] = theme.saved(figure, format="pdf", metadata=metadata)
        shown.append(
            _entry(f"{name}.pdf", rf"\includegraphics{{{name}}}\par {tex.escape(caption)}")
        )
    document = [_DOCUMENT + tex.STAND_IN, r"\begin{document}", *shown, r"\end{document}", ""]
    files["all.tex"] = "\n".join([f"% {_notice('all.tex')}", *document]).encode()
    replace_files(OutputFolder(out), "latex/*", {f"latex/{name}": files[name] for name in files})


def _notice(name: str) -> str:
    return f"bnlab replaces {name} on every run."


def _entry(name: str, content: str) -> str:
    heading = rf"\texttt{{\detokenize{{{name}}}}}\par\smallskip"
    start, end = r"\begin{minipage}{\linewidth}\footnotesize", r"\end{minipage}\par\bigskip"
    return "\n".join([start, heading, content, end])


def _where(results: Results, column: str, values: Any) -> Results:
    return subset(results, results.runs[column].isin(values).to_numpy())


def _main_metrics(results: Results) -> dict[str, Results]:
    """Each with the runs that it says something about."""
    totals = results.summary("source").query("n_failed < n_runs")
    edged = _where(results, "source", totals.query("true_paths > 0")["source"])
    edgeless = _where(results, "source", totals.query("true_paths == 0")["source"])
    runs = edged.runs
    metrics = dict.fromkeys(_CLASS_METRICS if by_class(runs) else _DAG_METRICS, edged)
    for name in ("auroc", "auprc"):
        if name in measured(runs):
            metrics[name] = _where(edged, "learner", runs.dropna(subset=name)["learner"])
    metrics |= {"false_positive_rate": edgeless, "seconds": results}
    return {name: some for name, some in metrics.items() if len(some.runs)}


def _tables(results: Results) -> Iterator[tuple[str, str]]:
    for metric, some in _main_metrics(results).items():
        for column, name in (("source", metric), ("n_cases", f"{metric}-by-cases")):
            levels = some.runs[column].unique()[: _MOST_COLUMNS * _MOST_TABLES]
            if column == "n_cases" and len(levels) == 1:
                continue
            for number, start in enumerate(range(0, len(levels), _MOST_COLUMNS), 1):
                part = _where(some, column, levels[start : start + _MOST_COLUMNS])
                suffix = f"-{number}" if number > 1 else ""
                yield name + suffix, latex(part, metric=metric, columns=column)


def _figures(results: Results) -> Iterator[tuple[str, str, Figure]]:
    """Each with the name of its file, and what it pools."""
    runs, metrics = results.runs, _main_metrics(results)
    x = "n_cases" if runs["n_cases"].nunique() > 1 else "learner"
    lead, kind = ("class_shd", "adjacency") if by_class(runs) else ("shd", "undirected")
    if edged := metrics.get(lead):
        axes = {"x": f"{kind}_sensitivity", "y": f"{kind}_precision", "hue": "learner"}
        yield "tradeoff", "A point per group and learner.", _drawn(tradeoff, edged, **axes)
        for along in sweeps(edged):
            name = "sweep-" + re.sub(r"\W", "_", along.removeprefix("learner_"), flags=re.ASCII)
            caption = _with_intervals("Counts are summed over the groups with edges.", edged)
            yield name, caption, _drawn(tradeoff, edged, along=along, **axes)
        for number, source in enumerate(runs["source"].unique()[:_MOST_SOURCES], 1):
            if len((one := _where(edged, "source", [source])).runs):
                figure = _drawn(curve, one, metric=lead, x=x)
                yield f"{lead}-source-{number}", _with_intervals(f"Source: {source}.", one), figure
    for metric in ("auroc", "auprc", "false_positive_rate"):
        if some := metrics.get(metric):
            if edged and metric in AREAS:  # among all the learners, each keeps its colour
                some = edged
            caption = _with_intervals("Pooled over the sources.", some)
            yield metric, caption, _drawn(curve, some, metric=metric, x=x)
    for size in ("n_variables", "n_cases"):
        if runs[size].nunique() > 1:
            figure = _drawn(curve, results, metric="seconds", x=size)
            caption = "Means of the successful runs, over all the groups of that size."
            if size == "n_variables":
                caption += " Whatever else sets the sources apart is in the slope too."
            yield f"seconds-by-{title(size).lower()}", _with_intervals(caption, results), figure


def _with_intervals(caption: str, results: Results) -> str:
    """A figure has no note as a table has, so this is what its caption must say."""
    return f"{caption} Any bars and bands are 95% intervals. {sampling_note(results.runs)}"


def _drawn(plot: Callable[..., Any], results: Results, **options: Any) -> Figure:
    is_dots = options["x"] == "learner"
    height = 0.8 + 0.25 * results.runs["learner"].nunique() if is_dots else 2.6
    with theme.styled():
        figure = Figure(figsize=(COLUMN, height))
        plot(results, ax=figure.subplots(), **options)
    return figure
