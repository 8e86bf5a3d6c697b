"""What do hidden variables cost, at each number of cases?"""

import numpy as np
import pandas as pd

from bnlab.analysis.questions import hidden_causes
from bnlab.analysis.questions.wording import Answer, by_cases, listed, require
from bnlab.drawing.words import estimate
from bnlab.study.results import Results, subset

_NAMES = {
    "undirected_sensitivity": "sensitivity",
    "undirected_precision": "precision",
    "compelled_direction_ratio": "the share of decidable directions that are right",
}
_PHRASES = {"falls": "falls", "rises": "rises", "unclear": "shows no clear change"}


def answer(results: Results) -> Answer:
    """The cost to the learners that assume nothing hidden, and then what FCI can do about it."""
    runs = results.runs
    require(
        "source_hidden" in runs and runs["source_hidden"].nunique() > 1,
        "a source with two or more values of hidden",
    )
    is_fci = (runs["method"] == "fci").to_numpy()
    findings, tables = _costs(results if is_fci.all() else subset(results, ~is_fci))
    if not is_fci.any():
        return findings, tables
    more, causes = hidden_causes.answer(results)
    return findings + more, tables | causes


def _costs(results: Results) -> Answer:
    """The least share of hidden variables against the most, with counts summed over learners."""
    runs = results.runs
    least, most = runs["source_hidden"].min(), runs["source_hidden"].max()
    table = results.summary(["source_hidden", "n_cases"]).set_index(["source_hidden", "n_cases"])
    before, after = table.loc[least].sort_index().align(table.loc[most], join="inner", axis=0)
    changes = pd.concat(changes_of(before, after, name) for name in _NAMES if name in table)
    findings = [
        f"From {least:.0%} to {most:.0%} hidden, {_NAMES[metric]} "
        f"{by_cases(rows['change'], _PHRASES)}. It goes {_steps(rows)}."
        for metric, rows in changes.groupby("metric", sort=False)
    ]
    if (last := after.iloc[-1])["fp"]:
        findings.append(
            f"With {most:.0%} hidden and {last.name:,} cases, the share of false edges that are "
            f"confounded is {estimate(last, 'confounded_share')}. Those are real associations that "
            "no visible variables explain, so more cases would not remove them."
        )
    return findings, {"changes": changes.reset_index()}


def changes_of(before: pd.DataFrame, after: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A metric in two summaries. It falls or rises only where the intervals do not overlap."""
    low, high = f"{metric}_low", f"{metric}_high"
    apart = [after[high] < before[low], after[low] > before[high]]
    change = np.select(apart, ["falls", "rises"], "unclear")
    columns = {"metric": metric, "before": before[metric], "after": after[metric], "change": change}
    return pd.DataFrame(columns)


def _steps(rows: pd.DataFrame) -> str:
    words = rows[["before", "after"]].map("{:.2f}".format, na_action="ignore").fillna("undefined")
    return listed(f"from {a} to {b} at {n_cases:,}" for n_cases, a, b in words.itertuples())
