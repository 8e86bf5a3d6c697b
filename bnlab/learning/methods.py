"""The table of learners, and `learn`, which runs any of them."""

import functools
import pickle
from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import Parameter
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL
from bnlab.core.frames import warn
from bnlab.core.names import listed
from bnlab.core.options import Natural, Seed, check
from bnlab.core.plugins import Builtin, Plugin, bind, parameters_of, whole_seed
from bnlab.core.targets import TargetsWarning
from bnlab.graph import Graph, from_ends, to_ends, with_notes
from bnlab.learning import knowledge
from bnlab.learning.answers import Answer, read_answer
from bnlab.learning.baselines import chow_liu, naive_bayes, sort_regress
from bnlab.learning.constraints.fci import fci
from bnlab.learning.constraints.pc import mmhc, pc, three_phase
from bnlab.learning.copies import attach, choose_originals, find_copies, known_among
from bnlab.learning.independence import READS_AS, default_test
from bnlab.learning.lags import in_time, lagged_cases, on_complete_within, warn_of_rows
from bnlab.learning.missing.evidence import Scoring, unsupported_edges
from bnlab.learning.missing.treatments import Incomplete, combine, treatment_notes, treatment_of
from bnlab.learning.posterior.edges import (
    check_posterior,
    default_bayesian_score,
    posterior,
    warm_up,
)
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import check_score, default_score
from bnlab.learning.searches.boss import boss
from bnlab.learning.searches.exact import check_exact, exact
from bnlab.learning.searches.ges import ges
from bnlab.learning.searches.hill_climb import hill_climb, repeated_hill_climb, tabu
from bnlab.learning.searches.k2 import k2

TRIAL_CASES = 128  # all alike: nothing to learn from, but room for any likely required parents
# The options that bnlab applies around any learner, each with its type and its default.
_AROUND: dict[str, tuple[Any, Any]] = {
    "incomplete": (Incomplete | None, None),
    "lags": (Natural, 0),
    "context": (Any, None),
}
METHODS = {
    "hill_climb": Builtin(hill_climb, revision=4, check=check_score),
    "repeated_hill_climb": Builtin(repeated_hill_climb, revision=4, check=check_score),
    "k2": Builtin(k2, revision=4, check=check_score),
    "tabu": Builtin(tabu, revision=4, check=check_score),
    "boss": Builtin(boss, revision=6, check=check_score, copy_mark=HEAD, has_one_graph=True),
    "exact": Builtin(exact, revision=4, check=check_exact),
    "pc": Builtin(pc, revision=6, copy_mark=TAIL),
    "fci": Builtin(fci, revision=5, copy_mark=CIRCLE),
    "three_phase": Builtin(three_phase, revision=5, copy_mark=TAIL),
    "mmhc": Builtin(mmhc, revision=6, check=check_score, copy_mark=HEAD),
    "ges": Builtin(ges, revision=6, check=check_score),
    "chow_liu": Builtin(chow_liu, revision=5, check=check_score),
    "naive_bayes": Builtin(naive_bayes, revision=1),
    "posterior": Builtin(
        posterior,
        revision=6,
        check=check_posterior,
        warm_up=warm_up,
        default_score=default_bayesian_score,
    ),
    "sort_regress": Builtin(sort_regress, revision=1, library="scikit-learn"),
}


def learn(
    data: pd.DataFrame,
    method: str | Callable[..., Any] = "boss",
    *,
    seed: Seed = None,
    **options: Any,
) -> Graph:
    """Learn a graph on the columns of a table.

    Parameters
    ----------
    data : DataFrame
        A column for each variable. Text, booleans, categoricals and up to ten different whole
        numbers are discrete. Any other number, date or duration is continuous.
    method : str or function, default "boss"
        A search on a score: `hill_climb`, `repeated_hill_climb`, `k2`, `tabu`, `boss`, `exact`,
        `ges` or `posterior`. One on tests of independence: `pc`, `fci` or `three_phase`. `mmhc`,
        on both. Or `chow_liu`, `naive_bayes` or `sort_regress`. Or your own
        `f(data, *, seed, ...)`, which returns a graph, a square array from row to column, or
        `(graph, details)`.
    seed : int, Generator or None
        Fixes every random choice. With none, `boss` uses 0, so a table has one default graph.
    **options
        Those below that the method takes, or those of your function.

    Other Parameters
    ----------------
    incomplete : "impute", "drop" or "state"
        How missing values are treated. `impute` imputes them 15 times, and keeps the edges found
        in most. `drop` leaves out their rows. `state` makes "missing" a state of its own. By
        default the rows are dropped if they are a tenth or fewer, and else imputed. Your own
        function gets the missing values unless this is given.
    targets : list, with an entry for each row
        For interventions: None, the column that was set, or a list of them. The
        default is the frame's index, if that is named `targets`. The searches on a score use them,
        and any other learner warns that it cannot.
    lags : int, default 0
        For a time series, how many steps back a cause may lie. The graph gains nodes such as
        "x[t-1]", into which no arc runs. Dates, in a column or the index, set the order of the
        rows. Your own function gets the table of `lagged`, unless it has this option itself.
    context : column or list of columns
        A subject, batch or site, which is taken out of every variable and is no node. No lag
        crosses from one of its groups to another. The default score and test are then `additive`.
    score : str, default "sparse_qnml", or "additive" if any column is continuous
        `sparse_qnml`, `qnml`, `fnml`, `bdeu`, `bdeu_2005`, `bayes`, `k2`, `mdl` (also `bic`) and
        `aic` read every column as categories. Of these `posterior` takes `bdeu`, its default,
        `bayes` and `k2`. `additive`, `gaussian_bic` and `bge` read numbers as numbers.
    equivalent_sample_size : float, default 1
        The weight of the prior of `bdeu`. Any other value makes that the default score.
    penalty : float, default 1
        Scales the cost of a parameter, for `gaussian_bic` and `additive` only.
    max_parents : int or None
        For every search on a score. By default there is no cap, except in two searches whose
        default is "auto". `exact` then has the highest that it can afford, which is none on up to
        20 variables. `posterior` has 3, or up to 6 where a search needs more.
    required, forbidden : list of (parent, child)
        Prior knowledge, for all searches on a score or on tests. To forbid an arc is not to forbid
        a longer path. For `fci` it puts a head at the parent, so the pair can still be "<->".
    tiers : list of lists of columns
        Likewise. No arc goes to an earlier tier, and a column in no tier is free. No test is given
        a variable of a later tier than both ends.
    start : "empty", "naive_bayes" or a DAG
        Where `hill_climb`, `repeated_hill_climb` and `tabu` begin.
    reversal : bool, default True
        Whether the two hill climbers may turn an arc round.
    restarts : int
        The climbs of `repeated_hill_climb`, by default 10. For `boss`, the searches after its
        first: by default a quarter of the square of the variables, or fewer on a large table.
    order : list of all the columns
        The order of `k2`. By default it is random, and respects the knowledge.
    tabu_length, patience : int, default 50
        The recent graphs that `tabu` bars, and its moves without a new best before it stops.
    threshold : float, default 0.5
        The probability that an edge of `posterior` must pass.
    test : str, default "chi_squared", or "additive" if any column is continuous
        The test of independence. `fisher_z` and `additive` read columns as `gaussian_bic` and
        `additive` do.
    alpha : float, default 0.01
        The level of each test.
    max_conditioning : int, default 5
        The most variables on which a test conditions. A lower value bounds the time, which for
        `fci` grows quickly with the rows.
    by : "variance", "r2", "columns" or "random", default "variance"
        The order in which `sort_regress`, a baseline, regresses each variable on those before it.

    Returns
    -------
    Graph
        A DAG. From `ges`, `pc` and `three_phase`, an equivalence class (CPDAG), with any directions
        that knowledge forces. From `fci`, a PAG, whose undecided and confounded edges are `marked`.
        Its `notes` say how missing values were treated, and which columns repeat others.
        `boss`, `pc`, `fci`, `three_phase` and `mmhc` learn without such copies, and then join each
        to its original.

    Examples
    --------
    >>> import bnlab
    >>> data, truth = bnlab.simulate("network", 5000, name="earthquake", seed=1)
    >>> estimate = bnlab.learn(data)
    >>> estimate.cpdag() == truth.cpdag()
    True
    """
    targets = options.pop("targets", None)
    learner = bind_learner(method, options, "seed", "targets")
    if seed is None and learner.builtin and learner.builtin.has_one_graph:
        seed = 0
    cases = Cases(data, targets)
    if not learner.options.keys() & {"lags", "context"}:
        warn_of_rows(cases)
    cases, notes = cases_for(learner, cases)
    notes += treatment_notes(cases, incomplete_of(learner, cases))
    graph = apply(learner, cases, seed).graph
    return with_notes(graph, [*notes, *graph.notes]) if notes else graph


def bind_learner(method: Any, options: Mapping[str, Any], *kept: str) -> Plugin:
    """The learner that `method` names, with checked options."""
    takes = {one.name: one for one in parameters_of(method, METHODS, "method")}
    options = dict(options)
    if "targets" in takes and takes["targets"].default is Parameter.empty:
        options.setdefault("targets", None)  # until `apply` knows them
    around = {name: one for name, one in _AROUND.items() if name not in takes}
    if not (isinstance(method, str) and method in METHODS):  # ours may take the imputations itself
        around["incomplete"] = _AROUND["incomplete"]
    given = {
        name: check(name, options.pop(name), annotation)
        for name, (annotation, _) in around.items()
        if name in options
    }
    plugin = bind(method, options, METHODS, "method", [*around, *kept])
    if given.get("incomplete") and "incomplete" in takes:
        raise ValueError(
            f"bnlab applies 'incomplete' itself, so rename that option of {plugin.name}"
        )
    return replace(
        plugin,
        options=plugin.options | {name: one for name, one in given.items() if one is not None},
        defaults=plugin.defaults | {name: usual for name, (_, usual) in around.items()},
        around=tuple(around),
    )


def cases_for(learner: Plugin, cases: Cases) -> tuple[Cases, list[str]]:
    """`lagged_cases` by a learner's options, but for any that its function takes itself."""
    ours = {name: learner.settings[name] for name in learner.around if name in learner.defaults}
    return lagged_cases(cases, ours.get("lags", 0), ours.get("context"))


def choices_of(learner: Plugin, has_continuous: bool) -> dict[str, Any]:
    """The `score` that a learner uses on a table of that kind, or None; and any `test` of ours."""
    settings = learner.settings
    chosen = {"score": settings.get("score")}
    if not learner.builtin:
        return chosen
    usual = {
        "score": default_score(has_continuous, settings.get("equivalent_sample_size", 1)),
        "test": default_test(has_continuous),
    }
    if learner.builtin.default_score:
        usual["score"] = learner.builtin.default_score(has_continuous)
    for option in usual.keys() & settings.keys():
        chosen[option] = settings[option] or usual[option]
    return chosen


def incomplete_of(learner: Plugin, cases: Cases) -> Incomplete | None:
    """How bnlab treats the missing values. A user's function gets them unless it asks."""
    asked, is_ours = learner.options.get("incomplete"), "incomplete" in learner.around
    return treatment_of(cases, asked) if learner.builtin or (is_ours and asked) else None


def apply(learner: Plugin, cases: Cases, seed: Seed) -> Answer:
    """Run a learner on some cases, with any copies set aside and missing values treated."""
    seed, known, builtin = whole_seed(seed), learner.settings, learner.builtin
    if builtin is None or builtin.copy_mark is None:
        return _on_complete(learner, cases, seed)
    copies = find_copies(cases, ranked=_scoring(learner, cases).score == "additive")
    if not copies.any():
        return _on_complete(learner, cases, seed)
    places = list(range(len(cases.names)))
    order = cases.order().tolist() if builtin.has_one_graph else places
    originals = choose_originals(copies, order, cases, known)
    kept = cases.of_columns(np.delete(places, list(originals)))
    told = replace(learner, options=learner.options | known_among(known, kept.names))
    graph = _on_complete(told, kept, seed).graph
    return Answer(attach(graph, originals, cases, known, builtin.copy_mark))


def _on_complete(learner: Plugin, cases: Cases, seed: int) -> Answer:
    """Run a learner on each complete version of some cases, and combine its answers."""
    if not (incomplete := "incomplete" in learner.around and incomplete_of(learner, cases)):
        return _run(learner, seed, cases)
    check_learner(learner, cases)

    def answers_of(told: Plugin) -> list[Answer]:
        run = functools.partial(_run, told, seed)
        return on_complete_within(run, cases, incomplete, _scoring(learner, cases), seed)

    if incomplete == "impute":
        return supported_answer(learner, answers_of, cases)
    return answers_of(learner)[0]


def supported_answer(
    learner: Plugin, answers_of: Callable[[Plugin], list[Answer]], cases: Cases
) -> Answer:
    """The vote of a learner's answers on the imputations, with no edge that `cases` cannot support.

    A learner that can be told to do without such edges tries again. Merely to delete one would
    leave its directions, and the paths that should take its place, as they were.
    """
    names, known = cases.names, learner.settings if learner.builtin else {}
    required = knowledge.known_matrices(names, known)[0]
    answer, scoring = combine(answers_of(learner), names), _scoring(learner, cases)
    if not (barred := unsupported_edges(cases, scoring, answer.graph, required)).any():
        return answer
    if "forbidden" in known and not isinstance(known.get("start"), Graph):
        arcs = [(names[a], names[b]) for a, b in np.argwhere(barred)] + (known["forbidden"] or [])
        answer = combine(answers_of(replace(learner, options=known | {"forbidden": arcs})), names)
        barred |= unsupported_edges(cases, scoring, answer.graph, required)
    graph = from_ends(names, np.where(barred, NONE, to_ends(answer.graph, names)))
    edges = listed(f"{names[a]} - {names[b]}" for a, b in np.argwhere(np.triu(barred)))
    note = f"Too few values were recorded to support {edges}, which the imputations suggested."
    return answer._replace(graph=with_notes(graph, [note]))


def check_learner(learner: Plugin, cases: Cases) -> None:
    """Refuse, before any imputing or any study, what one of our learners would refuse later."""
    if not learner.builtin:
        return
    if learner.builtin.check:
        chosen = choices_of(learner, cases.has_continuous)
        learner.builtin.check(n_variables=len(cases.names), **learner.settings | chosen)
    knowledge.known_matrices(cases.names, learner.settings)
    if learner.options.keys() & {"order", "start", "required"}:  # which only a trial checks in full
        flat = pd.DataFrame(0, range(TRIAL_CASES), cases.frame.columns)
        learner(cases.with_frame(flat, None), 0)


def _scoring(learner: Plugin, cases: Cases) -> Scoring:
    """The learner's own score, or one that reads the columns as it does."""
    if not learner.builtin:
        return Scoring(default_score(cases.has_continuous))
    settings = learner.settings | choices_of(learner, cases.has_continuous)
    score = settings["score"] or READS_AS.get(settings.get("test", ""))
    options = {name: settings[name] for name in Scoring._fields[1:] if name in settings}
    return Scoring(score or default_score(cases.has_continuous), **options)


def _run(learner: Plugin, seed: int, cases: Cases) -> Answer:
    """Ours get the data's summaries, and a user's a copy of the frame."""
    if learner.builtin:
        found = learner(cases, seed)
        return in_time(found if isinstance(found, Answer) else Answer(found), cases.names)
    if cases.targets and "targets" not in learner.settings:
        warn(
            f"{learner.name} has no option 'targets', so unless it reads them from the index it "
            "takes values that were set for observations",
            TargetsWarning,
        )
    elif cases.targets and learner.options.get("targets") is None:
        given = {"targets": cases.targets.entries(cases.names)}
        learner = replace(learner, options=learner.options | given)
    private = pickle.loads(pickle.dumps(cases.residuals()))  # a deep copy still shares its labels
    answer = read_answer(learner(private, seed), cases.names)
    has_own_lags = len(answer.graph.nodes) > len(cases.names)
    return in_time(answer, answer.graph.nodes if has_own_lags else cases.names)
