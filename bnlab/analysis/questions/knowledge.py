"""What is prior knowledge worth, in cases?"""

import numpy as np
import pandas as pd

from bnlab.analysis.questions.wording import Answer, require
from bnlab.study.results import Results

_METRICS = {"arcs": "directed_sensitivity", "edges": "undirected_sensitivity"}
_TYPICAL = 200  # cases: the size of a small study, and low enough to be matched within the curve
_NO_GAIN = "no clear gain"


def answer(results: Results) -> Answer:
    """Each learner with knowledge is held against the first learner that has none."""
    runs = results.runs
    told = runs.get("learner_knowledge", pd.Series(index=runs.index, dtype=float)).notna()
    require(told.any() and not told.all(), "a learner with knowledge, and one without")
    unaided, aided = runs.loc[~told, "learner"].iloc[0], runs.loc[told, "learner"].unique()
    curves = results.summary(["learner", "n_cases"]).set_index(["learner", "n_cases"]).sort_index()
    tables = {
        name: pd.DataFrame({one: _prices(results, one, unaided, curves, metric) for one in aided})
        for name, metric in _METRICS.items()
    }
    n_cases = min(tables["arcs"].index, key=lambda n: abs(np.log(n / _TYPICAL)))
    right = curves[_METRICS["arcs"]].xs(n_cases, level="n_cases")
    findings = [
        f"With “{one}”, {n_cases:,} cases {_worth(tables['arcs'].at[n_cases, one])} in getting "
        f"arcs the right way round. They get {right[one]:.0%} of the arcs not given, against "
        f"{right[unaided]:.0%} unaided. Ignoring direction, they "
        f"{_worth(tables['edges'].at[n_cases, one])}."
        for one in aided
    ]
    return findings, {name: table.reset_index() for name, table in tables.items()}


def cases_to_reach(target: float, curve: pd.Series) -> str:
    """Where a learning curve, indexed by cases, first reaches `target`, to two digits."""
    sizes, levels = curve.index.to_numpy(), curve.cummax().to_numpy()
    if target > levels[-1]:
        return f"over {sizes[-1]:,}"
    if target < levels[0]:
        return f"under {sizes[0]:,}"
    after = np.searchsorted(levels, target)
    step = slice(max(after - 1, 0), after + 1)
    n_cases = np.exp(np.interp(target, levels[step], np.log(sizes[step])))
    return f"{float(f'{n_cases:.2g}'):,.0f}"


def _prices(
    results: Results, learner: str, unaided: str, curves: pd.DataFrame, metric: str
) -> pd.Series:
    """The cases that `unaided` needs to match, and below that the range from the paired test."""
    curve = curves.loc[unaided, metric].dropna()
    gains = results.contrast(learner, unaided, metric=metric, by="n_cases").set_index("n_cases")
    prices = pd.Series(_NO_GAIN, curves.loc[unaided].index)
    for n_cases, gain in gains[gains["difference_low"] > 0].iterrows():
        middle, low, high = (
            cases_to_reach(curve[n_cases] + gain[f"difference{end}"], curve)
            for end in ("", "_low", "_high")
        )
        prices[n_cases] = middle if low == high else f"{middle}\n{low} to {high}"
    return prices


def _worth(price: str) -> str:
    if price == _NO_GAIN:
        return f"bring {price}"
    middle, _, interval = price.partition("\n")
    return f"are worth {'about ' * middle[0].isdigit()}{middle}{f' ({interval})' * bool(interval)}"
