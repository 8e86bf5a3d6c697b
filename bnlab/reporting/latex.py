"""A study's tables and figures for a paper."""

import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bnlab.comparison.metrics import AREAS, LOWER_IS_BETTER, METRICS
from bnlab.core import limits
from bnlab.core.files import OutputFolder
from bnlab.drawing import theme
from bnlab.drawing.theme import COLUMN
from bnlab.drawing.words import STAND_IN, escape, estimate, title, word
from bnlab.reporting.folders import replace_files
from bnlab.reporting.study_plots import curve, sweeps, tradeoff
from bnlab.study.meaning.ranking import judge
from bnlab.study.results import Results, checked, streams_of, subset
from bnlab.study.summary import (
    GROUP,
    By,
    by_class,
    cells,
    measured,
    require_metric,
    sampling_note,
    standings,
)

# In characters. Three columns and the names of the rows then take about 3.25 inches.
_NAME_WIDTH, _HEADING_WIDTH = 14, 12
_NEEDS = r"% Needs \usepackage{booktabs}. With graphicx, a table that is too wide shrinks to fit."
# These describe the data or the kind of error, so no value of them is the best.
_NO_MERIT = ("chance_", "confounded_share", "near_miss_share")


def latex(results: Results, *, metric: str, rows: By = "learner", columns: By = "source") -> str:
    r"""Write a metric as a LaTeX table, with its 95% intervals and the best learners in bold.

    The learners of a column (or of a row, if `columns` has them) are compared as `ranking` does:
    on the data sets where all have a value, by paired tests with Bonferroni's correction. Bold are
    the best and those that the test cannot tell from it. Where there is no test, as with one
    replicate, nothing is bold. A dagger marks a cell with failed runs.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.
    rows, columns : str or list of str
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
    runs = checked(results).runs
    require_metric(runs, metric)
    row_labels, column_labels = (cells(runs, by or [], [])[1] for by in (rows, columns))
    down, across = list(row_labels), list(column_labels)
    if twice := [key for key in down if key in across]:
        raise ValueError(f"{twice[0]!r} cannot be in both rows and columns")
    if runs.empty:
        raise ValueError("there are no runs to make a table of")
    keys = [*down, *across]
    table, left_out = _compared(results, metric, keys)
    texts = {
        (_key(one, down), _key(one, across)): _cell(one, metric) for one in table.to_dict("records")
    }
    headings = _records(column_labels)
    corner = _wrapped(", ".join(map(title, down)), _NAME_WIDTH)
    names = [_wrapped(_name(one) or title(metric), _HEADING_WIDTH) for one in headings]
    body = []
    for row in _records(row_labels):
        found = [texts.get((_key(row, down), _key(one, across)), []) for one in headings]
        body.append(_lines([_wrapped(_name(row), _NAME_WIDTH), *found]))
    note = " ".join(_note(runs, table, metric, keys, left_out))
    lines = [
        r"\begingroup\footnotesize\centering\setlength{\tabcolsep}{3pt}",
        rf"\setbox0=\hbox{{\begin{{tabular}}{{@{{}}l{'c' * len(headings)}@{{}}}}",
        r"\toprule",
        _lines([corner, *names]),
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
    if "learner" not in keys:
        return results.summary(keys).assign(is_tested=False, is_bold=False), []
    contest, labels = cells(results.runs, [key for key in keys if key != "learner"], [])
    tables: list[pd.DataFrame] = []
    places: dict[str, list[str]] = {}
    for number, label in enumerate(_records(labels)):
        rivals = subset(results, contest == number)
        found = standings(rivals.runs, streams_of(rivals), metric)
        ranked = found.table[: found.n_ranked]
        # Without a spread the test tells nobody apart, which would make everybody bold.
        has_spread = ranked[f"{metric}_low"].notna().all()
        is_tested = has_spread and 1 < len(ranked) <= limits.RANKED
        is_tested &= not metric.startswith(_NO_MERIT)
        bold = []
        if is_tested:
            best, others = ranked["learner"][0], ranked["learner"][1:]
            bold = [best, *others[judge(rivals, found, metric)(best, others) <= 0]]
        is_bold = found.table["learner"].isin(bold)
        tables.append(found.table.assign(**label, is_tested=is_tested, is_bold=is_bold))
        places.setdefault(found.note, []).append(_name(label))
    left_out = [
        note if len(names) == len(labels) else f"For {' and '.join(names)}: {note}"
        for note, names in places.items()
        if note
    ]
    return pd.concat(tables, ignore_index=True), left_out


def _note(
    runs: pd.DataFrame, table: pd.DataFrame, metric: str, keys: list[str], left_out: list[str]
) -> Iterator[str]:
    """The sentences under the table, as LaTeX."""
    sense = "lower" if metric in LOWER_IS_BETTER else "higher"
    merit = "" if metric.startswith(_NO_MERIT) else f" ({sense} is better)"
    is_mean = any(name.startswith("runs") for name in METRICS[metric].bottom)
    n_sets = runs.groupby(GROUP)["replicate"].nunique()
    sets = "data sets" if n_sets.max() > 1 else "data set"
    said = [
        f"{title(metric)}{merit}: {'means over' if is_mean else 'from counts summed over'} "
        f"{_span(n_sets)} {sets} per source and sample size"
        f"{', with 95% intervals' if table[f'{metric}_low'].notna().any() else ''}.",
        _chance(table, metric),
        _pooling(runs, keys),
        _boldness(table, keys),
        *left_out,
        sampling_note(runs),
    ]
    yield from (escape(sentence) for sentence in said if sentence)
    if failed := table["n_failed"].sum():
        yield rf"$\dagger$~Has failed runs ({failed:,} in all), which count in no figure."
    if table[metric].isna().any():
        yield "A dash stands for no value."


def _chance(table: pd.DataFrame, metric: str) -> str:
    if metric == "auprc" and len(levels := table["chance_auprc"].dropna()):
        ends = dict.fromkeys(f"{level:.3f}" for level in (levels.min(), levels.max()))
        return f"By chance it is {' to '.join(ends)}."
    return "By chance it is 0.5." if metric == "auroc" else ""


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


def _cell(row: dict[Any, Any], metric: str) -> list[str]:
    """The value and, below it, its interval. The digits are those of the report's page."""
    numbers = [one.replace("-", "$-$") for one in re.findall(r"-?[\d.]+", estimate(row, metric))]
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
        shown.append(_entry(f"{name}.pdf", rf"\includegraphics{{{name}}}\par {escape(caption)}"))
    document = [_DOCUMENT + STAND_IN, r"\begin{document}", *shown, r"\end{document}", ""]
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
