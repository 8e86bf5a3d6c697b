"""Is FCI worth it: how many hidden causes does it find, and how many that it claims are real?"""

import numpy as np
import pandas as pd

from bnlab.analysis.questions.wording import Answer, by_cases, listed
from bnlab.analysis.ranking import judge
from bnlab.comparison.intervals import make_units, pool
from bnlab.comparison.measure import COUNTS
from bnlab.comparison.metrics import Metric
from bnlab.core.arrays import Matrix
from bnlab.core.marks import HEAD, Ends
from bnlab.drawing.words import estimate
from bnlab.study.results import Results, stored_runs, streams_of, subset
from bnlab.study.summary import cells, standings

_COUNTS = ["n_real", "n_decidable", "n_claimed", "n_right"]
_METRICS = {
    "share_found": Metric({"n_right": 1}, {"n_real": 1}),
    "share_decidable": Metric({"n_decidable": 1}, {"n_real": 1}),
    "share_real": Metric({"n_right": 1}, {"n_claimed": 1}),
    "claims_per_network": Metric({"n_claimed": 1}, {"runs": 1}, is_share=False),
}
_VERDICTS = {
    "better": "is nearer than every other learner",
    "worse": "is further than some other learner",
    "unclear": "cannot be told from the best of the others",
}


def answer(results: Results) -> Answer:
    """A hidden cause is an edge `<->` of the true MAG, and a claim is one of the estimate."""
    is_fci = (results.runs["method"] == "fci").to_numpy()
    table = causes_of(subset(results, is_fci))
    findings = []
    for learner, rows in table.groupby("learner", sort=False):
        with_hidden, without = (
            rows[rows["any_hidden"] == flag].set_index("n_cases") for flag in (True, False)
        )
        if with_hidden["n_real"].any():
            findings += [_found(learner, with_hidden), _real(learner, with_hidden, without)]
        if not is_fci.all():
            findings.append(_against_others(results, learner))
    return findings, {"causes": table}


def causes_of(results: Results) -> pd.DataFrame:
    """Counts and shares by learner and number of cases, with and without hidden variables."""
    runs = results.runs.assign(any_hidden=results.runs["source_hidden"] > 0)
    counted = {}
    for row, _, truth, learned in stored_runs(results, runs.index):
        real, decidable = _two_headed(truth.mag), _two_headed(truth.pag)
        claimed = np.zeros_like(real) if learned.marks is None else _two_headed(learned.marks)
        counted[row] = [pairs.sum() for pairs in (real, decidable, claimed, claimed & real)]
    counts = runs[list(COUNTS)].join(pd.DataFrame.from_dict(counted, "index", columns=_COUNTS))
    keys = ["learner", "any_hidden", "n_cases"]
    cell, table = cells(runs, keys, [])
    units = make_units(counts, cell, streams_of(results), runs["replicate"].to_numpy(), len(table))
    for name in _COUNTS:
        table[name] = units.total(units.counts[name]).astype(int)
    for name, metric in _METRICS.items():
        table[name], table[f"{name}_low"], table[f"{name}_high"] = pool(units, metric)
    return table.sort_values(keys, ignore_index=True)


def _two_headed(ends: Ends) -> Matrix:
    return np.triu((ends == HEAD) & (ends.T == HEAD))


def _at_each(rows: pd.DataFrame, metric: str) -> str:
    return listed(f"{estimate(row, metric)} at {n:,}" for n, row in rows.iterrows())


def _found(learner: object, rows: pd.DataFrame) -> str:
    ceilings = listed(estimate(row, "share_decidable") for _, row in rows.iterrows())
    return (
        f"The share of hidden causes that {learner} finds is {_at_each(rows, 'share_found')} "
        f"cases. That counts pairs that share a hidden cause, where neither causes the other. "
        f"On the same networks perfect tests would show {ceilings}. No independence tells the "
        "others from an arc, so one of those is found only by a lucky error."
    )


def _real(learner: object, rows: pd.DataFrame, without: pd.DataFrame) -> str:
    is_sure = (rows["share_real_low"] > 0.5).iloc[::-1].cummin()
    claims, last = (
        f"of the pairs that {learner} puts down to a hidden cause alone",
        f"{rows.index[-1]:,} cases",
    )
    if is_sure.any():
        verdict = f"Most {claims} are right from {is_sure.index[is_sure].min():,} cases on."
    elif rows["share_real_high"].iloc[-1] < 0.5:
        verdict = f"Even at {last}, most {claims} are wrong."
    else:
        verdict = f"At {last}, it is not clear that most {claims} are right."
    sentences = [verdict, f"The share that is right is {_at_each(rows, 'share_real')} cases."]
    if len(without):
        made = _at_each(without, "claims_per_network")
        sentences.append(f"With nothing hidden, its claims per network are {made} cases.")
    return " ".join(sentences)


def _against_others(results: Results, learner: object) -> str:
    runs, verdicts = results.runs, {}
    is_rival = (runs["method"] != "fci") | (runs["learner"] == learner)
    for n_cases in sorted(runs["n_cases"].unique()):
        is_kept = is_rival & (runs["source_hidden"] > 0) & (runs["n_cases"] == n_cases)
        these = subset(results, is_kept.to_numpy())
        found = standings(these.runs, streams_of(these), "class_shd")
        rivals = [name for name in found.table["learner"] if name != learner]
        signs = judge(these, found, "class_shd")(str(learner), rivals) if rivals else np.zeros(1)
        verdicts[n_cases] = "worse" if min(signs) < 0 else "better" if min(signs) else "unclear"
    phrases = by_cases(pd.Series(verdicts), _VERDICTS)
    return f"By its distance from the true class where variables are hidden, {learner} {phrases}."
