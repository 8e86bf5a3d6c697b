"""Before a study starts: refusing what cannot work, and compiling what it will need."""

from bnlab.comparison.measure import measure
from bnlab.comparison.truth import Truth
from bnlab.core import limits
from bnlab.generation.sources import draw, simulate
from bnlab.graph import to_matrix
from bnlab.learning.scores.encoded import encode
from bnlab.study.planning.plan import Plan

_LONG = 20_000  # cases, past which no other code is compiled


def check_fit(plan: Plan) -> None:
    """Refuse a built-in source that is too wide for its cases or learners, or lacks a column."""
    by_size = sorted(plan.groups, key=lambda group: group.n_cases)  # so each source's longest stays
    groups = {group.columns["source"]: group for group in by_size if group.source.builtin}
    for name, group in groups.items():
        data, truth = draw(group.source, 1, group.seeds(0)[0], group.recording)
        try:
            limits.require_table_size(group.n_cases + group.n_test, len(truth.nodes))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        for learner in plan.learners:
            method = learner.method
            try:
                if method.builtin and method.builtin.check:
                    method.builtin.check(n_variables=data.shape[1], **method.settings)
                if method.builtin and any(
                    isinstance(v, list | dict) for v in method.canonical().values()
                ):
                    method(data, 0)
            except ValueError as error:
                raise ValueError(f"{learner.columns['learner']} on {name}: {error}") from None


def warm_up(plan: Plan) -> None:
    """Import, and compile or load, what our learners need for the plan's shortest and longest data.

    Done before the workers start, this spares them all compiling the same code at once.
    """
    sizes = {min(group.n_cases, _LONG) for group in plan.groups}
    builtins = {learner.method.builtin for learner in plan.learners if learner.method.builtin}
    for n_cases in {min(sizes), max(sizes)}:
        data, truth = simulate("random", n_cases, seed=0, n_variables=3)
        encoded = encode(data)
        for builtin in builtins:
            builtin.function(encoded, seed=0)
            if builtin.warm_up:
                builtin.warm_up(encoded)
    measure(Truth(to_matrix(truth), 3), to_matrix(truth), None, ())
