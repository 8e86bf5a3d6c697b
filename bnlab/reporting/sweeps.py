"""Which learners of a study differ in one option only."""

import numbers
import re
from collections import Counter

import pandas as pd

from bnlab.study.keys import CODE
from bnlab.study.results import Results, checked, manifest_of, subset
from bnlab.study.summary import described


def sweeps(results: Results) -> list[str]:
    """Name the learners' options that a study sweeps through numbers.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    list of str
        Columns of `results.runs`, for the `along` of `plot.tradeoff`. In each, some learners that
        are otherwise alike have different numbers.

    Examples
    --------
    >>> import bnlab
    >>> learners = [{"method": "pc", "alpha": [0.01, 0.1]}, "tabu"]
    >>> study = {"replicates": 2, "n_cases": 50, "sources": "traffic", "learners": learners}
    >>> bnlab.report.sweeps(bnlab.run_study(study, workers=1))
    ['learner_alpha']
    """
    firsts = subset(results, ~checked(results).runs["learner"].duplicated().to_numpy())
    learners, found = firsts.runs, []
    for column in learners.filter(regex="^learner_"):
        is_number = [
            isinstance(value, numbers.Real) and not isinstance(value, bool)
            for value in learners[column]
        ]
        values = learners[column].where(is_number)
        if (values.groupby(families(firsts, column)).nunique() > 1).any():
            found.append(column)
    return found


def families(results: Results, along: str) -> pd.Series:
    """For each run, one name for its learner and those that differ from it only in `along`."""
    runs = results.runs
    if not along.startswith(("learner_", "score")):
        return runs["learner"]
    options = [one for one in described(runs) if one.startswith(("learner_", "method", "score"))]
    options.remove(along)
    learners = runs.drop_duplicates("learner")
    traits = learners[options].assign(code=learners["learner"].map(_codes(results)))
    alike = traits.astype(object).map(repr).groupby([*traits], sort=False).ngroup()
    groups = [group.tolist() for _, group in learners["learner"].groupby(alike)]
    short = [_shared_name(group, along.removeprefix("learner_")) for group in groups]
    uses = Counter(short)
    names = {
        learner: name if uses[name] == 1 else " / ".join(group)
        for group, name in zip(groups, short, strict=True)
        for learner in group
    }
    return runs["learner"].map(names)


def _codes(results: Results) -> dict[str, str | None]:
    """What tells users' functions apart, since two modules may each have a `learn`."""
    return {
        one["columns"]["learner"]: one.get("key_parts", {}).get(CODE)
        for one in manifest_of(results)["learners"]
    }


def _shared_name(learners: list[str], option: str) -> str:
    """`pc(test=g2)` for `pc(alpha=0.01, test=g2)` and its like."""
    if len(learners) == 1:
        return learners[0]
    setting = rf"{re.escape(option)}=[^,()]*"
    anywhere = rf"\({setting}\)|(?<=\(){setting}, |, {setting}"
    return " / ".join(dict.fromkeys(re.sub(anywhere, "", name) for name in learners))
