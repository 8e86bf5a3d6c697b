"""Which differences between learners are real, and who leads a study, in tables and sentences."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.comparison.metrics import AREAS, LOWER_IS_BETTER, METRICS
from bnlab.core import limits
from bnlab.core.arrays import Ints
from bnlab.core.names import listed
from bnlab.drawing.words import estimate, title
from bnlab.study.caveats import caveats_of
from bnlab.study.results import Results, checked, streams_of, subset
from bnlab.study.summary import Standings, by_class, pairing, sampling_note, standings, with_scores

_QUESTIONS = {
    "undirected_f1": "The best balance of false and missed edges",
    "undirected_precision": "The most trustworthy edges",
    "undirected_sensitivity": "The most true edges found",
    "direction_ratio": "The most directions right",
}
_OF_CLASSES = {
    "class_shd": "The nearest to the true equivalence class",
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


def ranking(results: Results, *, metric: str = "undirected_f1") -> pd.DataFrame:
    """Rank a study's learners, and show which differences are real.

    Learners are compared on the data sets where all have a value. One that lacks a value on over a
    tenth of them is left out of that, and comes last with no rank and no metrics. Past 100 learners
    none is ranked.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.

    Returns
    -------
    DataFrame
        The summary by learner on those `n_data_sets`, best first. `rank` is the span that a learner
        may hold, as in `1 to 3`, with the ends `best_rank` and `worst_rank`. They hold for all
        learners at once, with 95% confidence: a learner is placed below only those that beat it in
        a paired test, with Bonferroni's correction. `attrs["note"]` says what was left out.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8}
    >>> study = {"replicates": 10, "n_cases": 500, "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["naive_bayes", "tabu"]}, workers=1)
    >>> bnlab.report.ranking(results)[["rank", "learner", "n_data_sets"]]
      rank      learner  n_data_sets
    0    1         tabu           10
    1    2  naive_bayes           10
    """
    found = standings(checked(results).runs, streams_of(results), metric)
    table, names = found.table, found.table["learner"]
    n = found.n_ranked if found.n_ranked <= limits.RANKED else 0
    beats, wins = judge(results, found, metric), np.zeros((n, n), dtype=int)
    for a in range(n - 1):
        wins[a, a + 1 :] = beats(names[a], names[a + 1 : n])
    won = wins - wins.T > 0
    best, worst = 1 + won.sum(axis=0), n - won.sum(axis=1)
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in zip(best, worst, strict=True)]
    table.insert(0, "rank", spans + [""] * (len(table) - n))
    table = table.assign(best_rank=pd.Series(best), worst_rank=pd.Series(worst))
    note = " ".join(filter(None, [found.note, sampling_note(results.runs)]))
    table.attrs = {"note": note} if note else {}
    return table


def judge(results: Results, found: Standings, metric: str) -> Callable[[str, Any], Ints]:
    """Tests of one ranked learner against others: 1 if better, -1 if worse, 0 if unsure."""
    runs, streams = results.runs[found.is_used], streams_of(results)[found.is_used]
    compare = pairing(runs, streams, METRICS[metric], np.zeros(len(runs), np.intp), 1)
    level = 1 - 0.05 / max(math.comb(found.n_ranked, 2), 1)

    def beats(name: str, rivals: Any) -> Ints:
        _, low, high, _ = compare(name, rivals, level)
        sign = (low > 0).astype(int) - (high < 0)
        return -sign if metric in LOWER_IS_BETTER else sign

    return beats


def findings(results: Results) -> list[str]:
    """Say who leads on each main metric, after any `caveats`.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    list of str
        Sentences for `Page.findings`. Counts are summed over the sources that have edges. Sources
        with none are judged apart, by their false positive rate. Where a learner returns an
        equivalence class, the metrics are the class metrics. Learners that give scores for edges
        are also compared among themselves, by AUPRC and AUROC.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8}
    >>> study = {"replicates": 20, "n_cases": 500, "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["naive_bayes", "tabu"]}, workers=1)
    >>> bnlab.report.findings(results)[0].split(". ")[0]
    'The best balance of false and missed edges: tabu'
    """
    return caveats(results) + _leaders(results)


def caveats(results: Results) -> list[str]:
    """Say what a reader must know before trusting any figure of a study.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    list of str
        Sentences on failed runs; on posteriors whose chains disagreed, learners that cannot use
        targets, and other warnings; on interventions that the class metrics leave out; on
        having fewer than 20 replicates; on samples of one table; on sources whose causal order is
        predicted by variance, R² or column order alone; and on truths with more parents than a
        learner's `max_parents`. The list is empty if there is nothing to say.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 5}
    >>> study = {"replicates": 3, "n_cases": 50, "sources": source, "learners": "hill_climb"}
    >>> bnlab.report.caveats(bnlab.run_study(study, workers=1))
    ['This is a rough look. With 3 data sets per group, much of any difference is chance.']
    """
    return caveats_of(checked(results).runs)


def _leaders(results: Results) -> list[str]:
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
        names = listed(tied["learner"])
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
