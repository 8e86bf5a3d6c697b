"""A study's tables and figures for a paper."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bnlab.comparison.metrics import DIRECTED_AREAS, LOWER_IS_BETTER, METRICS, NO_MERIT
from bnlab.core import limits
from bnlab.core.names import name_list
from bnlab.drawing import theme
from bnlab.drawing.theme import COLUMN
from bnlab.drawing.words import STAND_IN, decimals, escape, title, word
from bnlab.reporting.rank_plot import ranks
from bnlab.reporting.study_plots import curve, sweeps, tradeoff
from bnlab.study.meaning.mean_ranks import mean_ranks
from bnlab.study.meaning.ranking import comparable
from bnlab.study.results import Results, checked, streams_of, subset, with_class_metrics
from bnlab.study.summary import (
    GROUP,
    By,
    by_class,
    cells,
    measured,
    narrowed,
    sampling_note,
    standings,
    summarise,
    tuning_note,
)

# In characters. Three columns and the names of the rows then take about 3.25 inches.
_NAME_WIDTH, _HEADING_WIDTH = 14, 12
_NEEDS = r"% Needs \usepackage{booktabs}. With graphicx, a table that is too wide shrinks to fit."


def latex(
    results: Results, *, metric: str | Sequence[str], rows: By = "learner", columns: By = "source"
) -> str:
    r"""Write metrics as a LaTeX table, with their 95% intervals and the best learners in bold.

    The learners of a column (or of a row, if `columns` has them) are compared as `ranking` does:
    on the data sets where all have a value, by paired tests with Bonferroni's correction. Bold are
    the best and those that the test cannot tell from it. Where there is no test, as with one
    replicate, nothing is bold. A dagger marks a cell with failed runs.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str or list of str
        Any metrics of `results.summary()`. Several stand side by side under each of `columns`.
    rows, columns : str or list of str, default "learner" and "source"
        Columns of `results.runs`. Counts are summed over the others. `columns=[]` gives one column.

    Returns
    -------
    str
        A `tabular` and a note on what it shows, to go in your own `table` with its caption. It
        needs the package `booktabs`, and with `graphicx` it shrinks if it is too wide. All text is
        escaped.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8}
    >>> study = {"replicates": 10, "n_cases": 500, "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["naive_bayes", "tabu"]}, workers=1)
    >>> text = bnlab.report.latex(results, metric="shd")
    >>> [line.split(" & ")[0] for line in text.splitlines() if r"\textbf" in line]
    ['tabu']
    """
    runs, metrics = checked(results).runs, list(map(str, name_list(metric, "metric")))
    if not metrics:
        raise ValueError("metric: name at least one")
    row_labels, column_labels = (cells(runs, by or [], [])[1] for by in (rows, columns))
    down, across = list(row_labels), list(column_labels)
    if twice := [key for key in down if key in across]:
        raise ValueError(f"{twice[0]!r} cannot be in both rows and columns")
    if runs.empty:
        raise ValueError("there are no runs to make a table of")
    keys, headings = [*down, *across], _records(column_labels)
    compared = {name: _compared(results, name, keys) for name in metrics}
    texts = [
        _column(table, name, down, heading)
        for heading in headings
        for name, (table, _) in compared.items()
    ]
    body = []
    for row in _records(row_labels):
        found = [column.get(_key(row, down), []) for column in texts]
        body.append(_lines([_wrapped(_name(row), _NAME_WIDTH), *found]))
    note = " ".join(_note(runs, compared, keys))
    lines = [
        r"\begingroup\footnotesize\centering\setlength{\tabcolsep}{3pt}",
        rf"\setbox0=\hbox{{\begin{{tabular}}{{@{{}}l{'c' * len(texts)}@{{}}}}",
        r"\toprule",
        _head(", ".join(map(title, down)), list(map(_name, headings)), list(compared)),
        r"\midrule",
        "\n\\addlinespace[2pt]\n".join(body),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdim\wd0>\linewidth\ifdefined\resizebox",
        r"  \setbox0=\hbox{\resizebox{\linewidth}{!}{\box0}}",
        r"\fi\fi",
        r"\leavevmode\box0\par\smallskip",
        rf"\parbox{{\linewidth}}{{\scriptsize\raggedright {note}}}\par",
        r"\endgroup",
    ]
    if any(r"\bnlabchar" in line for line in lines):
        hint = r"% If your fonts have these characters, first say \newcommand{\bnlabchar}[2]{#2}."
        lines = [hint, STAND_IN, *lines]
    return "\n".join([_NEEDS, *lines, ""])


def _compared(results: Results, metric: str, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The summary by `keys` with `is_tested` and `is_bold`, and sentences on what was left out."""
    runs, streams = narrowed(results.runs, metric, keys), streams_of(results)
    if "learner" not in keys:
        return summarise(runs, streams, keys).assign(is_tested=False, is_bold=False), []
    contest, labels = cells(runs, [key for key in keys if key != "learner"], [])
    tables: list[pd.DataFrame] = []
    places: dict[str, list[str]] = {}
    for number, label in enumerate(_records(labels)):
        is_in = contest == number
        found = standings(runs[is_in], streams[is_in], metric, only=[metric, "chance_auprc"])
        # Without a spread the test tells nobody apart, which would make everybody bold.
        has_spread = found.table[f"{metric}_low"][: found.n_ranked].notna().all()
        is_tested = has_spread and 1 < found.n_ranked <= limits.RANKED
        is_tested &= not metric.startswith(NO_MERIT)
        is_bold = np.zeros(len(found.table), dtype=bool)
        if is_tested:
            is_bold[: found.n_ranked] = [True, *(found.beaten(0) <= 0)]
        tables.append(found.table.assign(**label, is_tested=is_tested, is_bold=is_bold))
        places.setdefault(found.note, []).append(_name(label))
    left_out = [
        note if len(names) == len(labels) else f"For {' and '.join(names)}: {note}"
        for note, names in places.items()
        if note
    ]
    return pd.concat(tables, ignore_index=True), left_out


def _head(corner: str, names: list[str], metrics: list[str]) -> str:
    """Several metrics stand side by side under each of the `names`."""
    span, above = len(metrics), []
    if span > 1 and any(names):
        spanning = [rf"\multicolumn{{{span}}}{{c}}{{{escape(name)}}}" for name in names]
        starts = range(2, 2 + span * len(names), span)
        rules = "".join(rf"\cmidrule(lr){{{start}-{start + span - 1}}}" for start in starts)
        above = [" & ".join(["", *spanning]) + r" \\", rules]
    words = [name if name and span == 1 else title(one) for name in names for one in metrics]
    stacks = [_wrapped(one, _HEADING_WIDTH) for one in words]
    return "\n".join([*above, _lines([_wrapped(corner, _NAME_WIDTH), *stacks])])


def _note(
    runs: pd.DataFrame, compared: dict[str, tuple[pd.DataFrame, list[str]]], keys: list[str]
) -> Iterator[str]:
    """The sentences under the table, as LaTeX."""
    tables = {metric: table for metric, (table, _) in compared.items()}
    n_sets = runs.groupby(GROUP)["replicate"].nunique()
    sets = f"{_span(n_sets)} {'data sets' if n_sets.max() > 1 else 'data set'}"
    kinds: dict[str, list[str]] = {}
    for metric, table in tables.items():
        sense = "lower" if metric in LOWER_IS_BETTER else "higher"
        merit = "" if metric.startswith(NO_MERIT) else f" ({sense} is better)"
        is_mean = any(name.startswith("runs") for name in METRICS[metric].bottom)
        basis = "means over" if is_mean else "from counts summed over"
        intervals = ", with 95% intervals" if table[f"{metric}_low"].notna().any() else ""
        kind = f"{merit}: {basis} {sets} per source and sample size{intervals}."
        kinds.setdefault(kind, []).append(title(metric))
    said = [
        *(", ".join(titles) + kind for kind, titles in kinds.items()),
        *_once_each({metric: [_chance(table, metric)] for metric, table in tables.items()}),
        _pooling(runs, keys),
        _boldness(pd.concat(tables), keys),
        *_once_each({metric: left_out for metric, (_, left_out) in compared.items()}),
        sampling_note(runs),
        tuning_note(runs),
    ]
    yield from (escape(sentence) for sentence in said if sentence)
    if failed := (runs["status"] != "ok").sum():
        yield rf"$\dagger$~Has failed runs ({failed:,} in all), which count in no figure."
    if any(table[metric].isna().any() for metric, table in tables.items()):
        yield "A dash stands for no value."


def _once_each(said: dict[str, list[str]]) -> Iterator[str]:
    """The metrics' sentences. One that does not hold for them all names those that it is about."""
    for sentence in dict.fromkeys(filter(None, itertools.chain(*said.values()))):
        about = [title(metric) for metric, own in said.items() if sentence in own]
        yield sentence if len(about) == len(said) else f"{', '.join(about)}: {sentence}"


def _chance(table: pd.DataFrame, metric: str) -> str:
    if metric == "auprc" and len(levels := table["chance_auprc"].dropna()):
        ends = dict.fromkeys(f"{level:.3f}" for level in (levels.min(), levels.max()))
        return f"By chance it is {' to '.join(ends)}."
    return "By chance it is 0.5." if metric.endswith("auroc") else ""


def _pooling(runs: pd.DataFrame, keys: list[str]) -> str:
    cell, pooled = cells(runs, keys, [])[0], []
    for column, plural in (("source", "sources"), ("n_cases", "sizes"), ("learner", "learners")):
        if (counts := runs[column].groupby(cell).nunique()).max() > 1:
            extent = f" ({_span(runs[column])} cases)" if column == "n_cases" else ""
            pooled.append(f"{_span(counts)} {plural}{extent}")
    return f"A cell pools {' and '.join(pooled)}." if pooled else ""


def _boldness(table: pd.DataFrame, keys: list[str]) -> str:
    if not table["is_tested"].any():
        return "No differences are tested."
    names = ["sample size" if key == "n_cases" else title(key).lower() for key in keys]
    within = " and ".join(name for name in names if name != "learner")
    return (
        f"Bold: the best learner{f' by {within}' if within else ''}, and those that a paired test "
        "cannot tell from it (5% level, Bonferroni-corrected over all pairs of learners)."
        f"{'' if table['is_tested'].all() else ' Where none is bold, there was no test.'}"
    )


def _span(numbers: pd.Series) -> str:
    least, most = numbers.min(), numbers.max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _column(
    table: pd.DataFrame, metric: str, down: list[str], heading: dict[Any, Any]
) -> dict[tuple[Any, ...], list[str]]:
    """Its cells by row. All have the decimals of the largest, or more to show the smallest."""
    across = list(heading)
    rows = [one for one in table.to_dict("records") if _key(one, across) == _key(heading, across)]
    sized = sorted((one for one in rows if abs(one[metric]) > 0), key=lambda one: abs(one[metric]))
    digits = 1
    if sized:
        two_figures = 1 - math.floor(math.log10(abs(sized[0][metric])))
        digits = max(decimals(sized[-1], metric), min(decimals(sized[0], metric), two_figures))
    return {_key(one, down): _cell(one, metric, digits) for one in rows}


def _cell(row: dict[Any, Any], metric: str, digits: int) -> list[str]:
    """The value and, below it, its interval."""
    figures = (row[metric + end] for end in ("", "_low", "_high"))
    numbers = [f"{one:z.{digits}f}".replace("-", "$-$") for one in figures if pd.notna(one)]
    value, *ends = numbers or ["--"]
    value = rf"\textbf{{{value}}}" if row["is_bold"] else value
    value += r"\rlap{$^\dagger$}" if row["n_failed"] else ""
    return [value, rf"{{\scriptsize[{ends[0]},\,{ends[1]}]}}"] if ends else [value]


def _lines(stacks: list[list[str]]) -> str:
    """One row of the table, each of whose cells is a stack of lines."""
    lines = itertools.zip_longest(*stacks, fillvalue="")
    return "\n".join(" & ".join(line) + r" \\" for line in lines)


def _wrapped(name: str, width: int) -> list[str]:
    """Escaped lines. They end at a space or, as in `pc(alpha=0.01)`, at a bracket or a sign."""
    lines = [""]
    words = re.split(r"(?<= )|(?=\()", " ".join(name.split()))
    pieces = [re.split("(?<==)", one) if len(one) > width else [one] for one in words]
    for piece in itertools.chain.from_iterable(pieces):
        if lines[-1] and len((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [escape(line) for line in lines]


def _records(labels: pd.DataFrame) -> list[dict[Any, Any]]:
    """With no columns there is one cell, which has no label."""
    return labels.to_dict("records") or [{}]


def _key(row: dict[Any, Any], keys: list[str]) -> tuple[Any, ...]:
    return tuple(None if pd.isna(row[key]) else row[key] for key in keys)


def _name(label: dict[Any, Any]) -> str:
    return ", ".join(_level(key, value) for key, value in label.items())


def _level(key: str, value: Any) -> str:
    """A name speaks for itself, but a number needs to say what it is."""
    if key in ("n_cases", "n_variables") and pd.notna(value):
        return f"{value:,.0f} {title(key).lower()}"
    return value if isinstance(value, str) else f"{title(key)} {word(value)}"


CONTENTS = "latex/all.tex"
_MOST_COLUMNS, _MOST_TABLES, _MOST_SOURCES, _MOST_RANKED = 3, 12, 12, 24
_DAG_METRICS = ["shd", "directed_f1", "undirected_f1"]
_CLASS_METRICS = ["class_shd", "adjacency_f1", "arrowhead_f1"]
_DOCUMENT = r"""\documentclass[twocolumn]{article}
\usepackage[textwidth=6.75in, columnsep=0.25in, textheight=9in]{geometry}
\usepackage{booktabs, graphicx}
\setlength{\parindent}{0pt}
\raggedbottom
"""


def paper_files(results: Results) -> dict[str, bytes]:
    """The tables, the figures and a document of them all, by their paths in a report's folder."""
    files, shown = {}, []
    for name, table in _tables(with_class_metrics(results)):
        files[f"{name}.tex"] = f"% {_notice(f'{name}.tex')}\n{table}".encode()
        shown.append(_entry(f"{name}.tex", rf"\input{{{name}}}"))
    for name, caption, figure in _figures(results):
        # With no date, a second run changes nothing.
        metadata = {"Subject": _notice(f"{name}.pdf"), "CreationDate": None}
        with theme.styled():
            files[f"{name}.pdf"] = theme.saved(figure, format="pdf", metadata=metadata)
        shown.append(_entry(f"{name}.pdf", rf"\includegraphics{{{name}}}\par {escape(caption)}"))
    document = [_DOCUMENT + STAND_IN, r"\begin{document}", *shown, r"\end{document}", ""]
    files["all.tex"] = "\n".join([f"% {_notice('all.tex')}", *document]).encode()
    return {f"latex/{name}": content for name, content in files.items()}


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
    names = [*_DAG_METRICS, "undirected_precision", "undirected_sensitivity", *_CLASS_METRICS]
    metrics = dict.fromkeys(names, edged)
    for name in ("sid_best", "sid_worst", "auroc", "auprc", *DIRECTED_AREAS):
        if name in measured(runs):
            metrics[name] = _where(edged, "learner", runs.dropna(subset=name)["learner"])
    metrics |= {"false_positive_rate": edgeless, "seconds": results}
    return {name: some for name, some in metrics.items() if len(some.runs)}


def _tables(results: Results) -> Iterator[tuple[str, str]]:
    metrics = _main_metrics(results)
    if edged := metrics.get("shd"):
        yield "by-dag", latex(edged, metric=_DAG_METRICS, columns=[])
        yield "by-class", latex(edged, metric=_CLASS_METRICS, columns=[])
    for metric, some in metrics.items():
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
        caption = f"A point per group and learner.{_own_runs(edged)}"
        yield "tradeoff", caption, _drawn(tradeoff, edged, **axes)
        if edged.runs.groupby(GROUP).ngroups > 1 and 1 < runs["learner"].nunique() <= _MOST_RANKED:
            yield (
                "ranks",
                mean_ranks(edged, metric=lead).attrs["note"],
                _drawn(ranks, edged, metric=lead),
            )
        fair = comparable(edged, metric=lead)
        for along in sweeps(fair):
            name = "sweep-" + re.sub(r"\W", "_", along.removeprefix("learner_"), flags=re.ASCII)
            caption = "Counts are summed over the data sets with edges that ranked learners share."
            yield name, _with_intervals(caption, edged), _drawn(tradeoff, fair, along=along, **axes)
        for number, source in enumerate(runs["source"].unique()[:_MOST_SOURCES], 1):
            if len((one := _where(edged, "source", [source])).runs):
                if x == "learner":  # to agree with the source's column of the table
                    one = comparable(one, metric=lead)
                caption = _with_intervals(f"Source: {source}.{_own_runs(one)}", one)
                yield f"{lead}-source-{number}", caption, _drawn(curve, one, metric=lead, x=x)
    for metric in ("auroc", "auprc", "false_positive_rate"):
        if some := metrics.get(metric):
            caption = _with_intervals(f"Pooled over the sources.{_own_runs(some)}", some)
            yield metric, caption, _drawn(curve, some, metric=metric, x=x)
    for size in ("n_variables", "n_cases"):
        if runs[size].nunique() > 1:
            figure = _drawn(curve, results, metric="seconds", x=size)
            caption = "Means of the successful runs, over all the groups of that size."
            if size == "n_variables":
                caption = "Means of the successful runs. A line joins the sizes of one source."
            yield f"seconds-by-{title(size).lower()}", _with_intervals(caption, results), figure


def _own_runs(results: Results) -> str:
    """A table keeps to the data sets that its learners share, and such a figure does not."""
    if (results.runs["status"] == "ok").all():
        return ""
    return " Each learner has all its successful runs here, so values can differ from the tables'."


def _with_intervals(caption: str, results: Results) -> str:
    """A figure has no note as a table has, so this is what its caption must say."""
    return f"{caption} Any bars and bands are 95% intervals. {sampling_note(results.runs)}"


def _drawn(plot: Callable[..., Any], results: Results, **options: Any) -> Figure:
    is_dots = options.get("x", "learner") == "learner"
    height = 0.8 + 0.25 * results.runs["learner"].nunique() if is_dots else 2.6
    with theme.styled():
        figure = Figure(figsize=(COLUMN, height))
        plot(results, ax=figure.subplots(), **options)
    return figure
