"""What a reader must know before trusting any figure from some runs."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bnlab.comparison.metrics import AUDIT, CRITERIA
from bnlab.core.names import listed
from bnlab.study.summary import GROUP, sampling_note, tuning_note

_FALSE_ALARMS = 0.001  # the share of studies in which shuffled columns may raise one
_SLIGHT = 0.1  # a sortability this near to a half is not worth a warning, however sure
_MOST_NAMES = 4
_SORTED = {  # the criterion; what it finds of an effect; and what follows
    "variance": (
        "Variance",
        "has the greater variance",
        "A learner that depends on the columns' units can gain or lose by that alone.",
    ),
    "r2": (
        "R²",
        "is the better explained by the other columns",
        "Standardising the columns does not change that.",
    ),
    "columns": (
        "Column order",
        "is the later column",
        "Many learners break ties by that order, so shuffle the columns in each data set.",
    ),
}


def caveats_of(runs: pd.DataFrame) -> list[str]:
    """Sentences on failures, warnings, few replicates, and unfair tests."""
    said = []
    failed = runs[runs["status"] != "ok"]
    if len(failed):
        said.append(
            f"{len(failed):,} of {len(runs):,} runs failed. They belong to "
            f"{listed(failed['learner'].unique())}, and count in no metric. A ranking keeps to "
            "the data sets that its learners share. Other figures can have all of a learner's "
            "successful runs, so they can differ, and may rest on easier data sets."
        )
    if "warnings" in runs:
        said += _warned(runs)
    if 0 < (replicates := runs["replicate"].nunique()) < 20:
        data_sets = "1 data set" if replicates == 1 else f"{replicates} data sets"
        said.append(
            f"This is a rough look. With {data_sets} per group, much of any difference is chance."
        )
    said += filter(None, [sampling_note(runs), tuning_note(runs)])
    if "interventional" in runs:
        said += _by_pags(runs)
    if {*AUDIT} <= {*runs}:
        said += _given_away(runs) + _out_of_reach(runs)
    return said


def sortabilities(runs: pd.DataFrame) -> pd.DataFrame:
    """By criterion and source: the `mean` over `n` data sets, and whether it `predicts` the order.

    A few data sets can agree by luck, so their spread is taken as no less than a random order's.
    """
    data_sets = runs.drop_duplicates([*GROUP, "replicate"])
    parts = {}
    for by in CRITERIA:
        known = data_sets.dropna(subset=f"sortability_{by}")
        values = known.groupby("source", sort=False)[f"sortability_{by}"]
        chance = (known["sortability_sd"] ** 2).groupby(known["source"], sort=False).mean()
        error = np.sqrt(np.fmax(values.var(), chance) / values.size())
        parts[by] = pd.DataFrame({"mean": values.mean(), "n": values.size(), "error": error})
    table = pd.concat(parts, names=["by"])
    margin = -ndtri(_FALSE_ALARMS / 2 / max(len(table), 1)) * table.pop("error")
    return table.assign(predicts=(table["mean"] - 0.5).abs() > np.maximum(margin, _SLIGHT))


def _warned(runs: pd.DataFrame) -> list[str]:
    chains, targets, data = (
        runs[runs["warnings"].str.contains(kind, na=False)]
        for kind in ("chains", "targets", "data")
    )
    said = []
    if len(chains):
        said.append(
            f"In {len(chains):,} runs the posterior's chains disagreed. Their graphs count, but "
            "rest on rough probabilities."
        )
    if len(targets):
        first = targets.iloc[0]
        said.append(
            f"In {len(targets):,} of {len(runs):,} runs the learner did not take the targets of "
            f"interventions. They belong to {listed(targets['learner'].unique())}, and their "
            f"graphs count. The first, on {first['source']}, says: {first['message']}."
        )
    if len(data):
        first = data.iloc[0]
        said.append(
            f"{len(data):,} of {len(runs):,} runs gave a warning about their data. Their graphs "
            f"count. The first is {first['learner']} on {first['source']}: {first['message']}."
        )
    return said


def _by_pags(runs: pd.DataFrame) -> list[str]:
    by_pags = runs[~runs["interventional"].fillna(True)]
    if by_pags.empty:
        return []
    return [
        f"In {len(by_pags):,} of {len(runs):,} runs the class metrics take no account of the "
        "interventions, since hidden variables or edge marks make the equivalence classes PAGs. "
        "Directions that only an intervention decides are not asked of those runs, which belong "
        f"to {listed(by_pags['learner'].unique())}."
    ]


def _given_away(runs: pd.DataFrame) -> list[str]:
    table, said = sortabilities(runs), []
    for by, rows in table[table["predicts"]].groupby("by", sort=False):
        name, finds, advice = _SORTED[by]
        rows = rows.iloc[np.argsort(-(rows["mean"] - 0.5).abs().to_numpy(), kind="stable")]
        figures = [
            f"{mean:.0%} on “{source}”{' (so in reverse)' if mean < 0.5 else ''}"
            for (_, source), mean in rows["mean"].items()
        ]
        said.append(
            f"{name} alone predicts the causal order. The share of cause-effect pairs in which the "
            f"effect {finds} would be 50% by chance, and averages {listed(figures)}. {advice}"
        )
    return said


def _out_of_reach(runs: pd.DataFrame) -> list[str]:
    if "learner_max_parents" not in runs:
        return []
    limit = pd.to_numeric(runs["learner_max_parents"], errors="coerce")  # a user's may be anything
    is_over, clauses = runs["true_max_parents"] > limit, []
    for most in np.unique(limit[is_over]):
        held = runs[(limit == most) & runs["true_max_parents"].notna()]
        over = is_over[held.drop_duplicates([*GROUP, "replicate"]).index]
        names = held["learner"].unique().tolist()
        who = "every learner" if len(names) == runs["learner"].nunique() > 1 else listed(names)
        share = f" ({over.mean():.0%})" if 0.01 <= over.mean() <= 0.99 else ""
        clauses.append(
            f"{most:g} for {who}, and the truth passes that in {over.sum():,} of {len(over):,} "
            f"data sets{share}"
        )
    if not clauses:
        return []
    return [
        "Some true graphs are out of reach, since a variable has more parents than max_parents. "
        f"The limit is {'. It is '.join(clauses[:_MOST_NAMES])}."
    ]
