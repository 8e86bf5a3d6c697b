"""How results show themselves in a notebook."""

import pandas as pd

from bnlab.drawing.display import framed
from bnlab.drawing.html_tables import first_rows, paragraph
from bnlab.study.results.caveats import caveats_of
from bnlab.study.results.summary import best_first

_METRICS = ["undirected_f1", "undirected_precision", "chance_precision", "undirected_sensitivity"]


def results_html(name: str, runs: pd.DataFrame, by_learner: pd.DataFrame) -> str:
    """What was run, and the learners by F1."""
    sizes = "; ".join(f"{n:,}" for n in runs["n_cases"].unique())
    words = (
        f"{name}: {len(runs):,} runs. Learners: {len(by_learner)}. Sources: "
        f"{runs['source'].nunique()}. Cases: {sizes}."
    )
    table = first_rows(
        best_first(by_learner, "undirected_f1"),
        "Counts summed over all groups, with 95% intervals",
        ["learner", *_METRICS, "shd", "n_failed"],
    )
    return framed("".join(map(paragraph, [words, *caveats_of(runs)])) + table)
