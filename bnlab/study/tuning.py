"""`tune`: choosing a learner's options for each group, on data sets that are never reported."""

import warnings
from dataclasses import replace

from bnlab.comparison.measure import EXTRAS
from bnlab.comparison.metrics import CLASS_METRICS
from bnlab.comparison.prediction import PREDICTION
from bnlab.core.names import listed
from bnlab.core.plugins import digest
from bnlab.study.plan import Group, Plan, check_extras
from bnlab.study.results import Results, streams_of
from bnlab.study.summary import GROUP, standings

_MOST_REPLICATES = 20


def trial_of(plan: Plan) -> Plan:
    """A study of only the candidates, on other data sets from the same sources."""
    metrics = {one.candidate.metric for one in plan.learners if one.candidate}
    if (held_out := metrics & {*PREDICTION}) and not plan.groups[0].n_test:
        raise ValueError(f"tune: {min(held_out)} needs n_test in the study file")
    return replace(
        plan,
        name=f"{plan.name} (tuning)",
        replicates=min(plan.replicates, _MOST_REPLICATES),
        extra_metrics=check_extras(list(metrics & {*EXTRAS, *CLASS_METRICS, "sid_worst"}), False),
        groups=list(map(_apart, plan.groups)),
        learners=[one for one in plan.learners if one.candidate],
    )


def _apart(group: Group) -> Group:
    key = group.key._replace(name=digest(group.key.name, "tuning"))
    return replace(group, stream=digest(group.stream, "tuning"), key=key)


def with_choices(plan: Plan, trial: Results) -> Plan:
    """The plan in which each candidate is run, as its learner, on the groups where it did best."""
    rivals: dict[tuple[str, str], list[str]] = {}
    for one in plan.learners:
        if one.candidate:
            rivals.setdefault(one.candidate[:2], []).append(one.columns["learner"])
    winners = {tuned: _winners(trial, *tuned, names) for tuned, names in rivals.items()}
    learners = []
    for one in plan.learners:
        if one.candidate is None:
            learners.append(one)
        elif (own := one.columns["learner"]) in (best := winners[one.candidate[:2]]):
            name, metric, choice = one.candidate
            columns = {"learner": name, "learner_tune": metric, "learner_tuned": choice}
            skips = tuple(group for group, winner in enumerate(best) if winner != own)
            learners.append(replace(one, columns=one.columns | columns, skips=skips))
    return replace(plan, learners=learners)


def _winners(trial: Results, learner: str, metric: str, candidates: list[str]) -> list[str]:
    """For each group, the first in the candidates' ranking. Of tied ones that is the earliest."""
    runs, streams = trial.runs, streams_of(trial)
    winners, undecided = [], []
    for (source, _), own in runs[runs["learner"].isin(candidates)].groupby(GROUP, sort=False):
        try:
            found = standings(own, streams[own.index], metric)
        except ValueError as error:
            raise ValueError(f"cannot tune {learner}: {error}") from None
        winners.append(found.table["learner"][0] if found.n_ranked else candidates[0])
        if not found.n_ranked:
            undecided.append(source)
    if undecided:
        warnings.warn(
            f"{learner} keeps its first options on {listed(dict.fromkeys(undecided))}, where too "
            f"few of the runs for tuning have a value of {metric}",
            stacklevel=1,
        )
    return winners
