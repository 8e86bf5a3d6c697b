"""What do gaps cost, which treatment is best, and when does a gap as a state invent edges?"""

import pandas as pd

from bnlab.analysis.questions.twins import twins
from bnlab.analysis.questions.wording import Answer, cases, listed, percent
from bnlab.analysis.ranking import ranking
from bnlab.drawing.words import estimate
from bnlab.study.results import Results, subset
from bnlab.study.summary import contrast

_KIND, _SHARE = "source_missing_kind", "source_missing"
_SETTING = [_KIND, _SHARE, "n_cases"]
_TYPICAL = 1000  # cases


def answer(results: Results) -> Answer:
    """Each run on gaps is held against the same learner on the same data set without them."""
    gaps, whole = twins(results, "missing", "missing_kind")
    whole[["source", _KIND, _SHARE]] = gaps[["source", _KIND, _SHARE]]
    paired = pd.concat(
        [gaps.assign(version="gaps"), whole.assign(version="whole")], ignore_index=True
    )
    costs = _changes(paired, "undirected_f1")
    best = _best(subset(results, results.runs.index.isin(gaps.index)))
    findings, tables = _costs(costs), {"best": best, "costs": costs}
    if gaps["learner"].nunique() > 1:
        findings.insert(0, _which_is_best(best))
    as_states = paired[paired.filter(["learner_incomplete"]).eq("state").any(axis=1)]
    if len(as_states):
        tables["invented"] = _invented(as_states)
        findings += _when_invented(tables["invented"])
    return findings, tables


def _changes(paired: pd.DataFrame, metric: str) -> pd.DataFrame:
    """By learner and setting: the metric with gaps, less that without."""
    runs = paired.assign(treatment=paired["learner"], learner=paired["version"])
    by, streams = ["treatment", *_SETTING], runs["stream"].to_numpy()
    found = contrast(runs, streams, "gaps", "whole", metric, by)
    return found.rename(columns={"treatment": "learner"})


def _best(results: Results) -> pd.DataFrame:
    """By setting: the learner with the best F1, and those that no paired test puts lower."""
    rows = []
    for setting, runs in results.runs.groupby(_SETTING, sort=False):
        ranked = ranking(subset(results, results.runs.index.isin(runs.index)))
        first, *close = ranked.loc[ranked["best_rank"] == 1, "learner"].tolist() or ["none"]
        rows.append([*setting, first, ", ".join(close)])
    return pd.DataFrame(rows, columns=[*_SETTING, "Best", "Not clearly worse"])


def _which_is_best(best: pd.DataFrame) -> str:
    leader = best["Best"].mode()[0]
    clauses = []
    for kind, rows in best.groupby(_KIND, sort=False):
        own = rows["Best"].mode()[0]
        won = rows[rows["Best"] == own]
        clauses.append(
            f"Under {kind}, “{own}” has it in {len(won)} of {len(rows)} settings, "
            f"{(won['Not clearly worse'] == '').sum()} of them clearly."
        )
    return f"“{leader}” most often has the best F1. {' '.join(clauses)}"


def _costs(costs: pd.DataFrame) -> list[str]:
    n_cases = min(costs["n_cases"], key=lambda n: max(n / _TYPICAL, _TYPICAL / n))
    most, said = costs[_SHARE].max(), []
    chosen = costs[(costs["n_cases"] == n_cases) & (costs[_SHARE] == most)]
    for kind, rows in chosen.groupby(_KIND, sort=False):
        changes = listed(
            f"{estimate(row, 'difference')} with “{row['learner']}”" for _, row in rows.iterrows()
        )
        said.append(
            f"The cost of {percent(most)} of cells blank under {kind}. At {n_cases:,} cases F1 "
            f"changes by {changes}."
        )
    return said


def _invented(paired: pd.DataFrame) -> pd.DataFrame:
    """False edges per network with gaps and without, and whether their rate clearly rises."""
    by = ["learner", *_SETTING]
    false = paired.pivot_table("fp", by, "version", sort=False)
    false = false.rename(columns={"gaps": "With gaps", "whole": "Without"})
    rises = _changes(paired, "false_positive_rate").set_index(by)["difference_low"] > 0
    return false.assign(**{"Clearly more": rises}).rename_axis(columns=None).reset_index()


def _when_invented(invented: pd.DataFrame) -> list[str]:
    said = []
    for kind, rows in invented.groupby(_KIND, sort=False):
        more = rows[rows["Clearly more"]]
        if more.empty:
            said.append(f"Under {kind}, a gap as a state does not clearly add false edges.")
            continue
        worst = more.loc[(more["With gaps"] - more["Without"]).idxmax()]
        said.append(
            f"Under {kind}, a gap as a state adds false edges at "
            f"{cases(sorted(more['n_cases'].unique()))}. At worst, with "
            f"{percent(worst[_SHARE])} blank and {worst['n_cases']:,} cases, a network has "
            f"{worst['With gaps']:.2f} in place of {worst['Without']:.2f}."
        )
    return said
