"""What accounts for the differences between a study's points."""

import functools
import itertools

import networkx as nx
import numpy as np
import pandas as pd

from bnlab.study.results import Results, checked
from bnlab.study.summary import require_metric

_PAIRS = [{"Score": "score", "Search": "method"}, {"Cases": "n_cases", "Variables": "n_variables"}]


def variance_shares(results: Results, *, metric: str = "undirected_f1") -> pd.Series:
    """The share of a metric's variance that is due to the score, search, cases and variables.

    The variance is among the points of each group and learner that has a score. A share is the
    factor's main effect; where the design is unbalanced, it is averaged over all orders of the
    factors (Lindeman, Merenda and Gold, 1980).

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    metric : str, default "undirected_f1"
        Any metric of `results.summary()`.

    Returns
    -------
    Series
        Shares that add up to 1, for ``Score``, ``Search``, ``Cases``, ``Variables`` and
        ``The rest``, which is interactions, other options and noise. A factor that has only one
        level is NaN, since the design cannot measure it, and all are if the metric does not vary.
        Where the design cannot tell score from search, as when each search has scores of its own,
        the two have one share, ``Score and search``. ``Cases and variables`` is joined likewise.
        So is ``Score and source``, if sources differ in their scores, as discrete and continuous
        data do by default.

    Examples
    --------
    >>> import bnlab
    >>> study = {"replicates": 3, "n_cases": 50, "sources": {"kind": "random", "n_variables": 6}}
    >>> study["learners"] = {"method": ["k2", "hill_climb"], "score": ["bayes", "mdl"]}
    >>> results = bnlab.run_study(study, workers=1)
    >>> bnlab.report.variance_shares(results).index.tolist()
    ['Score', 'Search', 'Cases', 'Variables', 'The rest']
    >>> apart = results.query("(method == 'k2') == (score == 'mdl')")
    >>> bnlab.report.variance_shares(apart).round(2).to_dict()
    {'Score and search': 1.0, 'Cases': nan, 'Variables': nan, 'The rest': 0.0}
    """
    require_metric(checked(results).runs, metric)
    points = results.summary().dropna(subset=[metric, "score"])
    values = (points[metric] - points[metric].mean()).to_numpy()
    factors = _factors(points)
    scores = results.runs.query("status == 'ok'").groupby("source")["score"].agg(_as_text)
    if (kinds := points["source"].map(scores)).nunique() > 1:
        points, (name, columns) = points.assign(kind=kinds), next(iter(factors.items()))
        del factors[name]
        factors = {f"{name.replace(' and', ',')} and source": [*columns, "kind"]} | factors

    @functools.cache
    def explained(names: frozenset[str]) -> float:
        columns = [column for name in sorted(names) for column in factors[name]]
        dummies = (pd.get_dummies(points[column], dtype=float) for column in columns)
        design = np.column_stack([np.ones(len(values)), *dummies])
        fitted = design @ np.linalg.lstsq(design, values)[0]
        return fitted @ fitted / (values @ values)

    shares = pd.Series(np.nan, [*factors, "The rest"], name=metric)
    if points[metric].nunique() > 1:
        varied = [name for name in factors if points[factors[name]].nunique().max() > 1]
        orders = [
            pd.Series(np.diff([explained(frozenset(one[:k])) for k in range(len(one) + 1)]), one)
            for one in itertools.permutations(varied)
        ]
        shares[varied] = pd.DataFrame(orders).mean().clip(lower=0)
        shares["The rest"] = max(1 - shares.sum(), 0)
    return shares


def _as_text(scores: pd.Series) -> str:
    return repr(sorted(map(str, scores.dropna().unique())))


def _factors(points: pd.DataFrame) -> dict[str, list[str]]:
    """Each factor's columns. A pair that the design confounds is one factor.

    Two main effects can be told apart only if the levels that were run together link all the levels
    into one piece. Otherwise a difference between the pieces could belong to either.
    """
    factors = {}
    for pair in _PAIRS:
        first, second = pair.values()
        met = points[[first, second]].drop_duplicates().itertuples(index=False)
        levels = nx.Graph([((first, a), (second, b)) for a, b in met])
        if nx.number_connected_components(levels) > 1:
            factors[" and ".join(pair).capitalize()] = [first, second]
        else:
            factors |= {name: [column] for name, column in pair.items()}
    return factors
