"""Which differences between learners are real, and who leads a study, in tables and sentences."""

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.names import listed
from bnlab.drawing.words import estimate, title
from bnlab.study.caveats import caveats_of
from bnlab.study.results import Results, checked, streams_of, subset
from bnlab.study.summary import Standings, by_class, sampling_note, standings, with_scores

_OF_DAGS = ["undirected_f1", "undirected_precision", "undirected_sensitivity", "direction_ratio"]
_OF_CLASSES = [
    "class_shd",
    "adjacency_f1",
    "adjacency_precision",
    "adjacency_sensitivity",
    "arrowhead_f1",
]


def ranking(results: Results, *, metric: str = "undirected_f1") -> pd.DataFrame:
    """Rank a study's learners, and show which differences are real.

    Learners are compared on the data sets where all have a value. One that lacks a value on over a
    tenth of them is left out of that, and comes last with no rank and no metrics. Past 100 learners
    none is ranked.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str, default "undirected_f1"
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
    table = found.table
    n = found.n_ranked if found.n_ranked <= limits.RANKED else 0
    wins = np.zeros((n, n), dtype=int)
    for a in range(n - 1):
        wins[a, a + 1 :] = found.beaten(a)
    won = wins - wins.T > 0
    best, worst = 1 + won.sum(axis=0), n - won.sum(axis=1)
    spans = [f"{a}" if a == b else f"{a} to {b}" for a, b in zip(best, worst, strict=True)]
    table.insert(0, "rank", spans + [""] * (len(table) - n))
    table = table.assign(best_rank=pd.Series(best), worst_rank=pd.Series(worst))
    note = " ".join(filter(None, [found.note, sampling_note(results.runs)]))
    table.attrs = {"note": note} if note else {}
    return table


def comparable(results: Results, *, metric: str) -> Results:
    """Keep the runs that `ranking` compares, so that a figure of them agrees with its table.

    A learner that fails on the hard data sets would otherwise look the best in a pooled figure.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str
        Any metric of `results.summary()`.

    Returns
    -------
    Results
        Without the learners that lack a value on over a tenth of the data sets, and with only the
        data sets where all the others have one.

    Examples
    --------
    >>> import bnlab
    >>> study = {"replicates": 4, "n_cases": 50, "sources": "traffic", "learners": ["k2", "tabu"]}
    >>> partial = bnlab.run_study(study, workers=1).query("learner == 'k2' or replicate == 0")
    >>> bnlab.report.comparable(partial, metric="shd").runs["learner"].unique().tolist()
    ['k2']
    """
    runs = checked(results).runs
    return subset(results, standings(runs, streams_of(results), metric, [metric]).is_used)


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
    >>> bnlab.report.findings(results)[0].split(",")[0]
    'tabu has the best undirected F1'
    """
    sources = checked(results).summary("source")
    is_edged = results.runs["source"].isin(sources.query("true_paths > 0")["source"]).to_numpy()
    leaders, notes = [], []
    for is_chosen, metrics, scope in (
        (is_edged, _OF_CLASSES if by_class(sources) else _OF_DAGS, ""),
        (is_edged & with_scores(results.runs), ["auprc", "auroc"], "For edge scores: "),
        (~is_edged, ["false_positive_rate"], "Where the truth has no edges: "),
    ):
        chosen = subset(results, is_chosen)
        for metric in metrics if is_chosen.any() else ():
            found = standings(chosen.runs, streams_of(chosen), metric, [metric, "chance_auprc"])
            leaders += [_leader(found)] if found.n_ranked else []
            notes += [scope + found.note] if found.note else []
    return [*caveats(results), *leaders, *dict.fromkeys(notes)]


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
        targets, and other warnings; on having fewer than 20 replicates; on samples of one table,
        fitted truths and tuned learners; on interventions that the class metrics leave out; on
        sources whose causal order is predicted by variance, R² or column order alone; and on truths
        with more parents than a learner's `max_parents`. It is empty if there is nothing to say.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 5}
    >>> study = {"replicates": 3, "n_cases": 50, "sources": source, "learners": "hill_climb"}
    >>> bnlab.report.caveats(bnlab.run_study(study, workers=1))
    ['This is a rough look. With 3 data sets per group, much of any difference is chance.']
    """
    return caveats_of(checked(results).runs)


def _leader(found: Standings) -> str:
    """The first sentence may be shown alone, so it says itself if the lead is in doubt."""
    ranked, metric = found.table[: found.n_ranked], found.metric
    best, others = ranked.iloc[0], ranked.iloc[1:]
    name, figure = title(metric), estimate(best, metric)
    if not name.isupper():
        name = name[0].lower() + name[1:]
    if metric == "false_positive_rate":
        name += " where the truth has no edges"
    elif metric == "auroc":
        figure += ", against 0.5 by chance"
    elif metric == "auprc":
        figure += f", against {best['chance_auprc']:.3f} by chance"
    if others.empty:
        return f"{best['learner']} has {name} {figure}."
    if metric in ("auroc", "auprc"):
        name += " of the learners with edge scores"
    if len(tied := ranked["learner"][ranked[metric] == best[metric]]) > 1:
        return f"{listed(tied)} tie for the best {name}, {figure}."
    lead = f"{best['learner']} has the best {name}, {figure}"
    second = f"Next is {others['learner'].iloc[0]}, with {estimate(others.iloc[0], metric)}."
    if n_close := (found.beaten(0) <= 0).sum():
        rivals = f"{n_close} of the other {len(others)}" if len(others) > 1 else "the other"
        return f"{lead}, but not clearly. {second} Paired tests cannot tell the best from {rivals}."
    return f"{lead}. {second}"
