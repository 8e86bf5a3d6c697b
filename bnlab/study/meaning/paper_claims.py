"""The claims of Shaughnessy and Livingston (2005), each as a rule that a run passes or fails."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from bnlab.comparison.measure import COUNTS
from bnlab.comparison.metrics import METRICS, Metric, weigh
from bnlab.drawing.words import estimate
from bnlab.study.results import Results, checked

SEARCHES = ("k2", "hill_climb", "repeated_hill_climb")
_SENSITIVITY, _PRECISION = METRICS["undirected_sensitivity"], METRICS["undirected_precision"]
_JOINED = dict.fromkeys(["tp", "flip", "unoriented", "fp"], 1)
_DENSITY = Metric(_JOINED, _JOINED | {"fn": 1, "tn": 1})

Pooled = Callable[[Metric, str], pd.Series]  # a metric for each value of a column
Outcome = tuple[bool, str]


class Claim(NamedTuple):
    """`test` takes a `Pooled` if the claim is about pooled figures, and otherwise the points."""

    text: str
    rule: str
    test: Callable[..., Outcome]
    pooled: bool = True


def paper_claims(results: Results, *, bdeu: str = "bdeu_2005") -> pd.DataFrame:
    """Judge the eight claims of Shaughnessy and Livingston (2005) on their nine learners.

    Only groups whose truth has edges count. The first row is the main claim.

    Parameters
    ----------
    results : Results
        A study of ``k2``, ``hill_climb`` and ``repeated_hill_climb``, each with the scores
        ``bayes``, ``mdl`` and `bdeu`. The bundled study ``paper`` is one.
    bdeu : str, default "bdeu_2005"
        The score to take as the paper's BDeu: ``"bdeu_2005"``, which has the defect that WEKA had
        at the time, or the correct ``"bdeu"``.

    Returns
    -------
    DataFrame
        A row per `claim`, with the `rule` that tests it, the `verdict` and the `evidence`. A
        verdict is ``Holds``, ``Fails``, or ``Depends on pooling`` when summing counts and
        averaging groups disagree.

    Examples
    --------
    >>> import bnlab
    >>> searches = ["k2", "hill_climb", "repeated_hill_climb"]
    >>> study = {
    ...     "replicates": 5,
    ...     "n_cases": 25,
    ...     "sources": {"kind": "random", "n_variables": 6},
    ...     "learners": {"method": searches, "score": ["bdeu_2005", "bayes", "mdl"]},
    ... }
    >>> claims = bnlab.report.paper_claims(bnlab.run_study(study, workers=1))
    >>> claims.loc[0, ["claim", "verdict"]].tolist()
    ['The score matters more than the search', 'Holds']
    """
    points = checked(results).summary()
    points = points[points["score"].isin([bdeu, "bayes", "mdl"]) & points["method"].isin(SEARCHES)]
    points = points[points["true_paths"] > 0].replace({"score": {bdeu: "bdeu"}})
    if len(points[["method", "score"]].drop_duplicates()) < 9:
        raise ValueError(
            f"the paper's claims need {', '.join(SEARCHES)}, each with the scores {bdeu}, bayes "
            "and mdl, on a source with edges; the `study` notebook reports on any study"
        )
    rows = []
    for claim in _CLAIMS:
        if claim.pooled:
            views = {"Summing counts: ": _summed(points), "Averaging groups: ": _averaged(points)}
            outcomes = {name: claim.test(view) for name, view in views.items()}
        else:
            outcomes = {"": claim.test(points)}
        passed = {bool(holds) for holds, _ in outcomes.values()}
        if len(passed) > 1:
            verdict, endings = "Depends on pooling", {True: " (holds).", False: " (fails)."}
        else:
            verdict, endings = "Holds" if True in passed else "Fails", {True: ".", False: "."}
        evidence = "\n".join(
            name + figures + endings[holds] for name, (holds, figures) in outcomes.items()
        )
        rows.append((claim.text, claim.rule, verdict, evidence))
    return pd.DataFrame(rows, columns=["claim", "rule", "verdict", "evidence"])


def _ratio(counts: pd.DataFrame, metric: Metric) -> pd.Series:
    return weigh(counts, metric.top) / weigh(counts, metric.bottom)


def _summed(points: pd.DataFrame) -> Pooled:
    return lambda metric, by: _ratio(points.groupby(by)[COUNTS].sum(), metric)


def _averaged(points: pd.DataFrame) -> Pooled:
    return lambda metric, by: _ratio(points, metric).groupby(points[by]).mean()


def _by_score(values: pd.Series) -> str:
    return f"BDeu {values['bdeu']:.3f}, BAYES {values['bayes']:.3f}, MDL {values['mdl']:.3f}"


def _score_matters_more(pooled: Pooled) -> Outcome:
    holds, figures = True, []
    for name, metric in (("precision", _PRECISION), ("sensitivity", _SENSITIVITY)):
        scores, searches = pooled(metric, "score"), pooled(metric, "method")
        by_score, by_search = scores.max() - scores.min(), searches.max() - searches.min()
        holds &= by_score > by_search
        figures.append(f"{name} spans {by_score:.3f} by score and {by_search:.3f} by search")
    return holds, "; ".join(figures)


def _edge_order(pooled: Pooled) -> Outcome:
    density = pooled(_DENSITY, "score")
    return density["bdeu"] > density["bayes"] > density["mdl"], _by_score(density)


def _tradeoff(pooled: Pooled) -> Outcome:
    p, s = pooled(_PRECISION, "score"), pooled(_SENSITIVITY, "score")
    holds = p["mdl"] > p["bayes"] > p["bdeu"] and s["bdeu"] > s["bayes"] > s["mdl"]
    return holds, f"precision {_by_score(p)}; sensitivity {_by_score(s)}"


def _k2_does_well(pooled: Pooled) -> Outcome:
    k2, climb, _ = pooled(METRICS["undirected_f1"], "method")[list(SEARCHES)]
    return k2 >= 0.9 * climb, f"K2 {k2:.3f}, hill climbing {climb:.3f}"


def _restarts_no_better(pooled: Pooled) -> Outcome:
    _, climb, repeated = pooled(METRICS["undirected_f1"], "method")[list(SEARCHES)]
    return repeated <= climb + 0.01, f"repeated {repeated:.3f}, single {climb:.3f}"


def _above_diagonal(points: pd.DataFrame) -> Outcome:
    margin = points["undirected_sensitivity"] - points["false_positive_rate"]
    return (margin >= -0.05).mean() >= 0.99, (
        f"Sensitivity is the higher at {(margin > 0).sum()} of {len(margin)} points, and more "
        f"than 0.05 lower at {(margin < -0.05).sum()}; the least margin is {margin.min():+.3f}"
    )


def _four_bands(points: pd.DataFrame) -> Outcome:
    rates = points[points["score"] == "bdeu"].groupby("n_variables")["false_positive_rate"]
    bands = list(rates.agg(["min", "max"]).itertuples())
    apart = all(upper.min > lower.max for upper, lower in itertools.pairwise(bands))
    figures = "; ".join(f"{n:g} variables: {low:.2f} to {high:.2f}" for n, low, high in bands)
    return apart and len(bands) == 4, figures


def _direction_is_poor(points: pd.DataFrame) -> Outcome:
    best = points.sort_values("direction_ratio", ascending=False, kind="stable").iloc[0]
    # One replicate has no interval, and then the point itself must serve.
    floor = points["direction_ratio_low"].fillna(points["direction_ratio"])
    return not (floor > 0.77).any(), (
        f"The best point is {estimate(best, 'direction_ratio')}, and "
        f"{(points['direction_ratio'] > 0.77).sum()} of {len(points)} pass 0.77; the median is "
        f"{points['direction_ratio'].median():.3f}, where a coin gets 0.5"
    )


_CLAIMS = [
    Claim(
        "The score matters more than the search",
        "Precision and sensitivity each span more across scores than across searches.",
        _score_matters_more,
    ),
    Claim(
        "BDeu learns the most edges and MDL the fewest",
        "The share of pairs that are joined falls from BDeu to BAYES to MDL.",
        _edge_order,
    ),
    Claim(
        "MDL is precise, BDeu sensitive and BAYES between",
        "From BDeu to BAYES to MDL, precision rises and sensitivity falls.",
        _tradeoff,
    ),
    Claim(
        "K2 does well on a random order",
        "Its undirected F1 is at least nine tenths of hill climbing's.",
        _k2_does_well,
    ),
    Claim(
        "Restarts do no better than one climb",
        "They add at most 0.01 to undirected F1.",
        _restarts_no_better,
    ),
    Claim(
        "Sensitivity is about at least the false positive rate",
        "It is within 0.05 of that rate, or above it, at 99% of the points.",
        _above_diagonal,
        pooled=False,
    ),
    Claim(
        "BDeu falls in four bands, one per number of variables",
        "Its false positive rates for the four sizes do not overlap, and the smallest is highest.",
        _four_bands,
        pooled=False,
    ),
    Claim(
        "Direction is learned poorly (0.77 at best)",
        "No point has a direction ratio whose whole 95% interval is above 0.77.",
        _direction_is_poor,
        pooled=False,
    ),
]
