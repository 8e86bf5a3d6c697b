"""What a reader must know before trusting any figure from some runs."""

import pandas as pd


def caveats_of(runs: pd.DataFrame) -> list[str]:
    """Sentences on failures, rough posteriors and few replicates."""
    said = []
    failed = runs[runs["status"] != "ok"]
    if len(failed):
        names = ", ".join(failed["learner"].unique()[:5])
        said.append(
            f"{len(failed):,} of {len(runs):,} runs failed. They belong to {names}"
            f"{' and others' if failed['learner'].nunique() > 5 else ''}, and count in no metric. "
            "Outside rankings, their figures rest on fewer, and perhaps easier, data sets."
        )
    if rough := ((runs["status"] == "ok") & (runs["message"] != "")).sum():
        said.append(
            f"In {rough:,} runs the posterior's chains disagreed. Their graphs count, but rest on "
            "rough probabilities."
        )
    if 0 < (replicates := runs["replicate"].nunique()) < 20:
        said.append(
            f"This is a rough look. With {replicates} data set{'s' * (replicates > 1)} per "
            "group, much of any difference is chance."
        )
    return said
