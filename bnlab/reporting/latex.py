"""A study's metric as a table for a paper."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bnlab.comparison.metrics import LOWER_IS_BETTER, METRICS
from bnlab.core import limits
from bnlab.drawing.tex import STAND_IN, escape
from bnlab.drawing.words import estimate, title, word
from bnlab.study.meaning.ranking import judge
from bnlab.study.results import Results, checked, streams_of, subset
from bnlab.study.summary import GROUP, By, cells, require_metric, sampling_note, standings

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
