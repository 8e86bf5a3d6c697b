"""What any study's results say, in sentences."""

import pandas as pd

from bnlab.analysis.ranking import judge
from bnlab.drawing.words import estimate
from bnlab.study.results import Results, checked
from bnlab.study.results.caveats import caveats_of
from bnlab.study.results.summary import best_first

_QUESTIONS = {
    "undirected_f1": "The best balance of false and missed edges",
    "undirected_precision": "The most trustworthy edges",
    "undirected_sensitivity": "The most true edges found",
    "direction_ratio": "The most directions right",
}


def findings(results: Results) -> list[str]:
    """Who leads on each main metric, with counts summed over the sources that have edges."""
    said, sources = caveats(results), results.summary("source")
    edged = sources.loc[sources["true_paths"] > 0, "source"].tolist()
    if edged:
        chosen = results.query("source in @edged")
        table = chosen.summary("learner")
        said += [_leader(chosen, table, metric, lead) for metric, lead in _QUESTIONS.items()]
    if len(edged) < len(sources):
        chosen = results.query("source not in @edged")
        lead = "The fewest false edges where the truth has none"
        said.append(_leader(chosen, chosen.summary("learner"), "false_positive_rate", lead))
    return [sentence for sentence in said if sentence]


def caveats(results: Results) -> list[str]:
    """What a reader must know before trusting any figure: failures, and few replicates."""
    return caveats_of(checked(results).runs)


def _leader(results: Results, table: pd.DataFrame, metric: str, lead: str) -> str:
    ranked = best_first(table.dropna(subset=metric), metric)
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
    beats = judge(results, metric, len(ranked))
    close = (beats(best["learner"], others["learner"]) <= 0).sum()
    overlap = f" Paired tests cannot tell the leader from {close} of the other {len(others)}."
    return (
        f"{lead}: {best['learner']}. Its {name} is {estimate(best, metric)}; next is "
        f"{others.iloc[0]['learner']} with {estimate(others.iloc[0], metric)}."
        f"{overlap if close else ''}"
    )
