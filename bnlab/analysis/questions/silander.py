"""Does exact search give the distances that Silander and others (2018) published?"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bnlab.analysis.questions.wording import Answer, cases, listed, require
from bnlab.core.files import BUNDLED
from bnlab.drawing.theme import SCORES
from bnlab.study.results import Results
from bnlab.study.summary import require_metric

_METRIC = "cpdag_shd"
_ARCS = {"cancer": 4, "earthquake": 4, "survey": 6, "asia": 8, "sachs": 17}
_THEIR_SAMPLES = 1000
_THEIR_ROUNDING = 0.005
_FALSE_ALARMS = 0.05  # the share of faithful repeats in which any mean is said to differ
_LARGE = 1000  # cases, from which a column is seldom constant or a copy of another
_CHANGES = ["source_hidden", "source_noise", "source_missing", "source_intervened"]
_LIMITS = [f"learner_{o}" for o in ("max_parents", "required", "forbidden", "tiers", "knowledge")]


def answer(results: Results) -> Answer:
    """Only runs that repeat theirs are compared, and only with a mean that they published."""
    require_metric(results.runs, _METRIC)
    published = pd.read_csv(BUNDLED / "data" / "silander.csv", comment="#")
    published = published.rename(columns={_METRIC: "published"})
    repeats = _repeats(results.runs)
    cell = ["source", "n_cases", "learner", "network", "score"]
    means = repeats.groupby(cell, sort=False)[_METRIC].agg(ours="mean", variance="var", n="size")
    means = means.reset_index().astype({"network": str}).merge(published)
    require(
        len(means),
        "exact with max_parents: null, on one of the paper's networks, sizes and scores",
    )
    margin = _margins(means)
    table = means[[*cell, "ours", "published"]].assign(
        margin=margin, differs=(means["ours"] - means["published"]).abs() > margin
    )
    judged = table.dropna(subset="margin")
    if judged.empty:
        return ["One data set per group is too few to judge agreement."], {"means": table}
    is_large = judged["n_cases"] >= _LARGE
    findings = [_agreement(part) for part in (judged[is_large], judged[~is_large]) if len(part)]
    findings += [_differences(part) for _, part in judged[judged["differs"]].groupby("score")]
    return findings, {"means": table}


def _repeats(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of an unrestricted exact search on untouched samples of their networks."""
    options = ["source_name", "learner_equivalent_sample_size", *_CHANGES, *_LIMITS]
    runs = runs.reindex(columns=runs.columns.union(options))
    # A source of another kind can have the same name, with another truth.
    n_arcs = runs[["tp", "flip", "unoriented", "fn"]].sum(axis=1)
    return runs[
        (runs["method"] == "exact")
        & (runs["source_name"].map(_ARCS) == n_arcs)
        & (runs["learner_equivalent_sample_size"] == 1)
        & (runs[_CHANGES] == 0).all(axis=1)
        & runs[_LIMITS].isna().all(axis=1)
    ].rename(columns={"source_name": "network"})


def _margins(means: pd.DataFrame) -> pd.Series:
    """How far each pair of means can be apart by the chance of both, with Bonferroni's correction.

    Only their means are in the paper, so our spread stands in for theirs, as it can if they agree.
    Where errors are rare, samples that meet too few also show too little spread. So the variance
    is taken to grow with the mean, up to the higher of the two. Where all our samples agree, an
    unseen error is taken to cost every arc.
    """
    ours, n = means["ours"], means["n"]
    dispersion = (means["variance"] / ours).where(
        means["variance"] != 0, means["network"].map(_ARCS)
    )
    variance = dispersion * np.maximum(ours, means["published"])
    t = -stdtrit(n - 1, _FALSE_ALARMS / 2 / len(means))
    return t * np.sqrt(variance / n + variance / _THEIR_SAMPLES) + _THEIR_ROUNDING


def _agreement(table: pd.DataFrame) -> str:
    gaps = (table["ours"] - table["published"]).abs()
    return (
        f"At {cases(sorted(table['n_cases'].unique()))}, {(~table['differs']).sum()} of "
        f"{len(table)} means are within sampling error of the published ones. The median gap is "
        f"{gaps.median():.2f} pairs of variables, and the largest {gaps.max():.2f}. The median "
        f"margin for chance is {table['margin'].median():.2f}."
    )


def _differences(table: pd.DataFrame) -> str:
    """The means of one score that differ, the largest gap first."""
    gaps = (table["ours"] - table["published"]).abs().sort_values(ascending=False, kind="stable")
    figures = [
        f"{row.source} at {row.n_cases:,} cases ({row.ours:.2f} to their {row.published:.2f})"
        for row in table.loc[gaps.index].itertuples()
    ]
    score = SCORES[table["score"].iloc[0]].label
    return f"Under {score}, {len(table)} differ{'s' * (len(table) == 1)}. See {listed(figures)}."
