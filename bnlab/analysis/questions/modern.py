"""Does the score matter more than the search, and whose fault are the errors?"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bnlab.analysis.questions.wording import Answer, by_cases, listed, require
from bnlab.comparison.metrics import METRICS, weigh
from bnlab.core.arrays import Floats
from bnlab.drawing.words import estimate
from bnlab.study.results import Results
from bnlab.study.summary import require_metric

_F1 = METRICS["undirected_f1"]
_RESAMPLES = 1000
MATTERS = {
    "score": "the score matters more",
    "search": "the search matters more",
    "unclear": "it is too close to call",
}
_NAMES = {"exact": "exact", "hill_climb": "hill climbing", "tabu": "tabu", "boss": "BOSS"}


def answer(results: Results) -> Answer:
    """Only the searches that ran with every score are compared, so that the design is a grid."""
    runs = results.runs.query("status == 'ok'")
    require_metric(runs, "cpdag_shd")
    n_scores = runs.groupby("method")["score"].nunique()
    searches = n_scores.index[n_scores == n_scores.max()].tolist()
    require(
        n_scores.max() > 1
        and {"hill_climb", "exact"} <= {*searches}
        and "bdeu" in {*runs["score"]},
        "hill_climb and exact, each with bdeu and the same other scores",
    )
    grid = runs[runs["method"].isin(searches)]
    spans = spans_of(grid[grid["method"] != "k2"])
    with_bdeu = results.query(f"method in {searches} and score == 'bdeu'")
    distances = with_bdeu.summary(["n_cases", "method"])
    findings = [_which_matters(spans, spans_of(grid) if "k2" in searches else None)]
    for n_cases in dict.fromkeys([spans.index[-1], spans.index[0]]):
        findings.append(_whose_fault(distances[distances["n_cases"] == n_cases], n_cases))
    distances = distances.pivot(index="n_cases", columns="method", values="cpdag_shd")
    return findings, {"spans": spans.reset_index(), "distances": distances.reset_index()}


def spans_of(runs: pd.DataFrame) -> pd.DataFrame:
    """By the number of cases: the best F1 minus the worst, across scores and across searches.

    The difference of two such ranges has no formula for its error, so its 95% interval comes from
    resampling the data sets.
    """
    rows, rng = {}, np.random.default_rng(0)
    for n_cases, these in runs.groupby("n_cases"):
        n = these["replicate"].nunique()
        # The first row of weights is the study itself.
        weights = np.vstack([np.ones(n), rng.multinomial(n, np.full(n, 1 / n), _RESAMPLES)])
        scores, searches = (_span(these, by, weights) for by in ("score", "method"))
        gaps = scores - searches
        margin = stdtrit(n - 1, 0.975) * gaps[1:].std() * np.sqrt(n / max(n - 1, 1))
        low, high = gaps[0] - margin, gaps[0] + margin
        rows[n_cases] = {
            "Across scores": scores[0],
            "Across searches": searches[0],
            "difference": gaps[0],
            "difference_low": low,
            "difference_high": high,
            "Matters more": "score" if low > 0 else "search" if high < 0 else "unclear",
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("n_cases")


@np.errstate(invalid="ignore")
def _span(runs: pd.DataFrame, by: str, weights: Floats) -> Floats:
    top, bottom = (
        weigh(runs, side).groupby([runs["replicate"], runs[by]]).sum().unstack(fill_value=0)
        for side in (_F1.top, _F1.bottom)
    )
    return np.ptp((weights @ top.to_numpy()) / (weights @ bottom.to_numpy()), axis=1)


def _which_matters(spans: pd.DataFrame, with_k2: pd.DataFrame | None) -> str:
    sentences = [f"{by_cases(spans['Matters more'], MATTERS).capitalize()}."]
    for n_cases in dict.fromkeys(spans.index[[0, -1]]):
        sentences.append(
            f"At {n_cases:,} cases F1 spans {spans.at[n_cases, 'Across scores']:.3f} across scores "
            f"and {spans.at[n_cases, 'Across searches']:.3f} across searches."
        )
    if with_k2 is not None:
        sentences.append(
            "That leaves out K2, which is held to a random order. With K2, "
            f"{by_cases(with_k2['Matters more'], MATTERS)}."
        )
    return " ".join(sentences)


def _whose_fault(distances: pd.DataFrame, n_cases: int) -> str:
    rows = distances.set_index("method")
    wrong = rows["cpdag_shd"]
    figures = [
        f"{name} {estimate(rows.loc[key], 'cpdag_shd')}"
        for key, name in _NAMES.items()
        if key in wrong
    ]
    return (
        f"At {n_cases:,} cases with BDeu, hill climbing gets {wrong['hill_climb']:.1f} pairs wrong "
        f"per network, and the exact search {wrong['exact']:.1f}. The exact search's errors are "
        f"the score's fault. In full, with any 95% intervals: {listed(figures)}."
    )
