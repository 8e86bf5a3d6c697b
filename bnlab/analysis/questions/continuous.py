"""On measurements: score against search, the cost of bins and of lines, and mere sorting."""

import numpy as np
import pandas as pd

from bnlab.analysis.questions.modern import MATTERS, spans_of
from bnlab.analysis.questions.wording import Answer, by_cases, listed, require
from bnlab.drawing.words import estimate
from bnlab.study.caveats import sortabilities
from bnlab.study.results import Results
from bnlab.study.summary import GROUP, require_metric

_F1 = "undirected_f1"
_CHANGES = {"lower": "lowers F1", "higher": "raises F1", "unclear": "makes no clear difference"}
_RIVALS = {
    "lower": "beats BOSS",
    "higher": "loses to BOSS",
    "unclear": "cannot be told from BOSS",
}


def answer(results: Results) -> Answer:
    """Sources are never pooled. BOSS is the search wherever only something else is to differ."""
    runs = results.runs
    lines, curves = (_named(runs, "boss", "score", one)[0] for one in ("gaussian_bic", "additive"))
    by_variance, at_random = (
        _named(runs, "sort_regress", "learner_by", by)[0] for by in ("variance", "random")
    )
    binners = _named(runs, "binned", "method", "binned")
    require_metric(runs, "cpdag_shd")

    spans = _spans(runs)
    binning = pd.concat([_contrast(results, one, curves, _F1) for one in binners])
    binning = binning.reset_index(drop=True)
    # Hindsight can only flatter the bins, so a cost that remains is not that of a poor choice.
    best = binning.fillna({"difference": -np.inf}).groupby(GROUP, sort=False)["difference"].idxmax()
    straight = _contrast(results, lines, curves, _F1)
    sorting = [_contrast(results, by_variance, one, "cpdag_shd") for one in (lines, at_random)]
    findings = [
        _which_matters(spans),
        _cost("binning", binning.loc[best], "BDeu on whichever number of bins did best"),
        _cost("assuming straight lines", straight, "Gaussian BIC"),
        _sorting(results, *sorting),
    ]
    sortability = sortabilities(runs)["mean"].unstack(0, sort=False).add_prefix("sortability_")
    return findings, {
        "spans": spans,
        "binning": binning,
        "lines": straight,
        "sorting": pd.concat(sorting, ignore_index=True),
        "sortability": sortability.rename_axis(columns=None).reset_index(),
    }


def _named(runs: pd.DataFrame, method: str, column: str, value: str) -> list[str]:
    found = runs.loc[(runs["method"] == method) & (runs.get(column) == value), "learner"]
    require(len(found), f"the learner {method}" + f" with {value}" * (value != method))
    return found.unique().tolist()


def _spans(runs: pd.DataFrame) -> pd.DataFrame:
    """Those of the searches that ran with every score, so that the design is a grid."""
    n_scores = runs.groupby("method")["score"].nunique()
    searches = n_scores.index[n_scores == runs["score"].nunique()]
    require(len(searches) > 1, "two or more searches, each with all the scores")
    grids = runs[runs["method"].isin(searches)].groupby("source", sort=False)
    return pd.concat({name: spans_of(grid) for name, grid in grids}, names=GROUP).reset_index()


def _contrast(results: Results, learner: str, rival: str, metric: str) -> pd.DataFrame:
    table = results.contrast(learner, rival, metric=metric, by=GROUP)
    sides = [table["difference_high"] < 0, table["difference_low"] > 0]
    verdict = np.select(sides, ["lower", "higher"], "unclear")
    return table.assign(learner=learner, rival=rival, verdict=verdict)


def _verdicts(table: pd.DataFrame, column: str, phrases: dict[str, str], subject: str = "") -> str:
    """One sentence on all groups, in which sources with the same verdicts go together."""
    sources: dict[str, list[str]] = {}
    for source, rows in table.groupby("source", sort=False):
        verdicts = rows.set_index("n_cases")[column].sort_index()
        is_uniform = verdicts.nunique() == 1 < len(verdicts)
        said = phrases[verdicts.iloc[0]] if is_uniform else by_cases(verdicts, phrases)
        sources.setdefault(said, []).append(f"“{source}”")
    clauses = [
        f"on {listed(names)} {'it ' if i and subject else subject}{said}"
        for i, (said, names) in enumerate(sources.items())
    ]
    return f"O{'; '.join(clauses)[1:]}."


def _largest(table: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    n_cases = table["n_cases"].max()
    return n_cases, table[table["n_cases"] == n_cases].set_index("source")


def _differences(rows: pd.DataFrame) -> str:
    return listed(f"{estimate(row, 'difference')} on “{name}”" for name, row in rows.iterrows())


def _which_matters(spans: pd.DataFrame) -> str:
    n_cases, rows = _largest(spans)
    figures = (
        f"{row['Across scores']:.3f} against {row['Across searches']:.3f} on “{source}”"
        for source, row in rows.iterrows()
    )
    return (
        f"{_verdicts(spans, 'Matters more', MATTERS)} At {n_cases:,} cases, the span of F1 across "
        f"scores, against that across searches, is {listed(figures)}."
    )


def _cost(subject: str, table: pd.DataFrame, what: str) -> str:
    n_cases, rows = _largest(table)
    return (
        f"{_verdicts(table, 'verdict', _CHANGES, f'{subject} ')} With BOSS at {n_cases:,} cases, "
        f"going from the additive score to {what} changes F1 by {_differences(rows)}."
    )


def _sorting(results: Results, against_boss: pd.DataFrame, against_chance: pd.DataFrame) -> str:
    n_cases, rows = _largest(against_chance)
    names = [rows["learner"].iloc[0], rows["rival"].iloc[0], against_boss["rival"].iloc[0]]
    summary = results.summary(["n_cases", "source", "learner"]).query("n_cases == @n_cases")
    right = summary.pivot(index="source", columns="learner", values="directed_sensitivity")
    shares = (
        f"{listed(f'{share:.0%}' for share in right.loc[source, names])} on “{source}”"
        for source in rows.index
    )
    lead = _verdicts(against_boss, "verdict", _RIVALS, "sorting by variance ")
    return (
        f"{lead} That is by the distance between classes, and BOSS has Gaussian BIC. At "
        f"{n_cases:,} cases, sorting by variance, a random order and BOSS get these shares of the "
        f"true arcs the right way round: {'; '.join(shares)}."
    )
