"""Where does each learner stand between chance and the best possible?"""

import pandas as pd

from bnlab.analysis.ceiling import ceiling
from bnlab.analysis.questions.wording import Answer, listed, require
from bnlab.study.results import Results
from bnlab.study.summary import GROUP

_LEVELS = {"Floor": "chance_precision", "Precision": "undirected_precision", "Ceiling": "precision"}
_CLOSE = 0.05  # the way up has no interval, so learners this near the top are named together


def answer(results: Results, workers: int | None = None) -> Answer:
    """Each learner is held against the ceiling for as many edges as it learned in the group."""
    require("source_max_parents" in results.runs, "random sources")
    results = results.query("source_max_parents > 0")  # with no true edge, precision says nothing
    pairs = ceiling(results, workers=workers)
    points = results.summary().eval("n_edges = tp + flip + unoriented + fp")
    points = points.merge(pairs[[*GROUP, "n_edges", "precision"]], on=[*GROUP, "n_edges"])
    require(len(points), "a learner that finds an edge")
    learners = between(points, ["learner"]).sort_values("Way up", ascending=False, kind="stable")
    findings = [*_way_up(learners), _by_cases(between(points, ["n_cases"]))]
    by_cases = between(points, ["learner", "n_cases"])
    return findings, {"pairs": pairs, "learners": learners, "cases": by_cases}


def between(points: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The three precisions and the way up, with counts summed over all other columns."""
    hits = pd.DataFrame({name: points[one] * points["n_edges"] for name, one in _LEVELS.items()})
    sums = hits.assign(n_edges=points["n_edges"]).groupby([points[one] for one in by]).sum()
    table = sums[list(_LEVELS)].div(sums["n_edges"], axis=0)
    room = table["Ceiling"] - table["Floor"]
    table["Way up"] = (table["Precision"] - table["Floor"]) / room.where(room > 0)
    return table.reset_index()


def _way_up(learners: pd.DataFrame) -> list[str]:
    way = learners.set_index("learner")["Way up"].dropna()
    if way.empty:
        return []
    return [
        f"The learners get {way.min():.0%} to {way.max():.0%} of the way from floor to ceiling. "
        f"Within {100 * _CLOSE:.0f} points of the top: "
        f"{listed(way.index[way >= way.max() - _CLOSE])}."
    ]


def _by_cases(table: pd.DataFrame) -> str:
    ends = table.iloc[[0, -1]].drop_duplicates().to_dict("records")
    sentences = [
        f"At {row['n_cases']:,} cases the learners' precision is {row['Precision']:.2f}, with a "
        f"floor of {row['Floor']:.2f} and a ceiling of {row['Ceiling']:.2f}."
        for row in ends
    ]
    return " ".join([*sentences, "Counts are summed over groups and learners."])
