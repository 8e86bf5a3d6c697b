"""What any study's results say, in sentences."""

import pandas as pd

from bnlab.reporting.tables import estimate
from bnlab.study.results import Results, manifest_of

_QUESTIONS = {
    "undirected_f1": "The best balance of false and missed edges",
    "undirected_precision": "The most trustworthy edges",
    "undirected_sensitivity": "The most true edges found",
    "direction_ratio": "The most directions right",
}


def findings(results: Results) -> list[str]:
    """Who leads on each main metric, with counts summed over the sources that have edges."""
    sources = results.summary("source")
    edged = sources.loc[sources["true_paths"] > 0, "source"].tolist()
    said = []
    if edged:
        table = results.query("source in @edged").summary("learner")
        said += [_leader(table, metric, lead, False) for metric, lead in _QUESTIONS.items()]
    if len(edged) < len(sources):
        table = results.query("source not in @edged").summary("learner")
        lead = "The fewest false edges where the truth has none"
        said.append(_leader(table, "false_positive_rate", lead, True))
    return caveats(results) + [sentence for sentence in said if sentence]


def caveats(results: Results) -> list[str]:
    """What a reader must know before trusting any figure: failures, and few replicates."""
    runs, said = results.runs, []
    failed = runs[runs["status"] != "ok"]
    if len(failed):
        names = ", ".join(failed["learner"].unique()[:5])
        said.append(
            f"{len(failed):,} of {len(runs):,} runs failed. They belong to {names}"
            f"{' and others' if failed['learner'].nunique() > 5 else ''}, and count in no metric, "
            "so those learners are judged on fewer, and perhaps easier, data sets."
        )
    if (replicates := manifest_of(results)["replicates"]) < 20:
        said.append(
            f"This is a rough look. With {replicates} data set{'s' * (replicates > 1)} per "
            "group, much of any difference is chance."
        )
    return said


def _leader(table: pd.DataFrame, metric: str, lead: str, lowest: bool) -> str:
    ranked = table.dropna(subset=metric).sort_values(metric, ascending=lowest, kind="stable")
    if ranked.empty:
        return ""
    best, others = ranked.iloc[0], ranked.iloc[1:]
    name = "undirected F1" if metric == "undirected_f1" else metric.replace("_", " ")
    if others.empty:
        return f"{best['learner']} has {name} {estimate(best, metric)}."
    if len(tied := ranked[ranked[metric] == best[metric]]) > 1:
        names = ", ".join(tied["learner"][:4]) + (" and others" if len(tied) > 4 else "")
        return (
            f"{lead}: a tie of {len(tied)} learners. {names} have {name} {estimate(best, metric)}."
        )
    low, high = f"{metric}_low", f"{metric}_high"
    close = ((others[high] >= best[low]) & (others[low] <= best[high])).sum()
    overlap = f" The interval of the leader overlaps {close} of the other {len(others)}."
    return (
        f"{lead}: {best['learner']}. Its {name} is {estimate(best, metric)}; next is "
        f"{others.iloc[0]['learner']} with {estimate(others.iloc[0], metric)}."
        f"{overlap if close else ''}"
    )
