"""Who leads a study on each main metric, in sentences."""

from typing import Any

from bnlab.analysis.ranking import judge
from bnlab.comparison.areas import AREAS
from bnlab.drawing.words import estimate, title
from bnlab.study.results import Results, streams_of, subset
from bnlab.study.summary import by_class, standings, with_scores

_QUESTIONS = {
    "undirected_f1": "The best balance of false and missed edges",
    "undirected_precision": "The most trustworthy edges",
    "undirected_sensitivity": "The most true edges found",
    "direction_ratio": "The most directions right",
}
_OF_CLASSES = {
    "class_shd": "The nearest to the true class",
    "adjacency_f1": "The best balance of false and missed edges",
    "adjacency_precision": "The most trustworthy edges",
    "adjacency_sensitivity": "The most true edges found",
    "arrowhead_f1": "The best balance of false and missed arrowheads",
}
_OF_SCORES = {
    "auprc": "Of those that score edges, the best at putting true ones first",
    "auroc": "Of those that score edges, the best at telling true ones from false",
}
_WITHOUT_EDGES = {"false_positive_rate": "The fewest false edges where the truth has none"}


def leaders(results: Results) -> list[str]:
    """The leaders, with counts summed over the sources that have edges, and over those without."""
    sources = results.summary("source")
    edged = sources.loc[sources["true_paths"] > 0, "source"].tolist()  # noqa: F841
    with_edges, said = results.query("source in @edged"), []
    for chosen, questions in (
        (with_edges, _OF_CLASSES if by_class(sources) else _QUESTIONS),
        (subset(with_edges, with_scores(with_edges.runs)), _OF_SCORES),
        (results.query("source not in @edged"), _WITHOUT_EDGES),
    ):
        for metric, lead in questions.items() if len(chosen.runs) else ():
            said += _leader(chosen, metric, lead)
    return [text for text in dict.fromkeys(said) if text]


def _leader(results: Results, metric: str, lead: str) -> list[str]:
    """The note on what was left out, and a sentence on the leader."""
    found = standings(results.runs, streams_of(results), metric)
    ranked = found.table[: found.n_ranked]
    if ranked.empty:
        return [found.note]
    best, others = ranked.iloc[0], ranked.iloc[1:]
    name = metric.replace("_", " ").replace("f1", "F1").replace("shd", "SHD")
    if metric in AREAS:
        name = title(metric)
    figure = estimate(best, metric) + _beside_chance(best, metric)
    if others.empty:
        return [found.note, f"{best['learner']} has {name} {figure}."]
    if len(tied := ranked[ranked[metric] == best[metric]]) > 1:
        names = ", ".join(tied["learner"][:4]) + (" and others" if len(tied) > 4 else "")
        tie = f"a tie of {len(tied)} learners. {names} have {name} {figure}"
        return [found.note, f"{lead}: {tie}."]
    close = (judge(results, found, metric)(best["learner"], others["learner"]) <= 0).sum()
    rivals = f"{close} of the other {len(others)}" if len(others) > 1 else "the other"
    overlap = f" Paired tests cannot tell the leader from {rivals}."
    return [
        found.note,
        f"{lead}: {best['learner']}. Its {name} is {figure}; next is "
        f"{others.iloc[0]['learner']} with {estimate(others.iloc[0], metric)}."
        f"{overlap if close else ''}",
    ]


def _beside_chance(row: Any, metric: str) -> str:
    if metric not in AREAS:
        return ""
    chance = "0.5" if metric == "auroc" else estimate(row[["chance_auprc"]], "chance_auprc")
    return f", against {chance} by chance"
