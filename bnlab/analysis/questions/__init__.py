"""The questions that the bundled studies ask, each answered from results in a module of its own."""

from collections.abc import Callable
from functools import partial

from bnlab.analysis.questions import (
    continuous,
    domains,
    experiments,
    gaps,
    hidden,
    knowledge,
    limits,
    modern,
    paper,
    prediction,
    silander,
)
from bnlab.analysis.questions.wording import Answer, require
from bnlab.core.names import unknown
from bnlab.study.caveats import caveats_of
from bnlab.study.results import Results, checked, streams_of, subset
from bnlab.study.summary import standings


def answer(results: Results, question: str, *, workers: int | None = None) -> Answer:
    """Answer the question of a bundled study, from its results or those of a study like it.

    It uses the learners and the data sets that `ranking` does.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.
    question : str
        The name of the bundled study that asks it:

        ``"paper"``
            Do the claims of Shaughnessy and Livingston (2005) hold? Tables: ``claims``.
        ``"limits"``
            How far is each learner from the best possible? Tables: ``pairs``, which is the
            `ceiling`; ``learners``; and ``cases``, by learner and number of cases.
        ``"modern"``
            Does the score matter more than the search? Tables: ``spans``, ``distances``.
        ``"hidden"``
            What do hidden variables cost, and is FCI worth it? Tables: ``changes``, and
            ``causes`` if a learner is ``fci``.
        ``"knowledge"``
            What is prior knowledge worth, in cases? Tables: ``arcs``, ``edges``.
        ``"domains"``
            Does the best learner depend on the source? Tables: ``settings``.
        ``"prediction"``
            Is the best predictor the best explainer? Tables: ``choices``, ``groups``.
        ``"continuous"``
            On measurements, does the score matter more than the search, what do bins and straight
            lines cost, and how well does mere sorting do? Tables: ``spans``, ``binning``,
            ``lines``, ``sorting``, ``sortability``.
        ``"gaps"``
            What do gaps cost, which treatment is best, and when does a gap as a state invent
            edges? Tables: ``costs``, ``best``, and ``invented`` if a learner has that treatment.
        ``"experiments"``
            How many observed cases is one experimental case worth? Tables: ``worth``.
        ``"silander"``
            Does exact search give the distances that Silander and others (2018) published?
            Tables: ``means``.
    workers : int, optional
        The number of processes for the ceiling of ``"limits"``; by default one per core.

    Returns
    -------
    findings : list of str
        The answer in sentences for `Page.findings`, after any `caveats`.
    tables : dict of str to DataFrame
        The figures behind the sentences.

    Raises
    ------
    ValueError
        If the study lacks what the question compares. The message says what that is.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8, "hidden": [0, 0.5]}
    >>> study = {"replicates": 20, "n_cases": 100, "sources": source, "learners": "hill_climb"}
    >>> results = bnlab.run_study(study, workers=1)
    >>> findings, tables = bnlab.report.answer(results, "hidden")
    >>> tables["changes"]["metric"].tolist()
    ['undirected_sensitivity', 'undirected_precision']
    """
    questions: dict[str, Callable[[Results], Answer]] = {
        "paper": paper.answer,
        "limits": partial(limits.answer, workers=workers),
        "modern": modern.answer,
        "hidden": hidden.answer,
        "knowledge": knowledge.answer,
        "domains": domains.answer,
        "prediction": prediction.answer,
        "continuous": continuous.answer,
        "gaps": gaps.answer,
        "experiments": experiments.answer,
        "silander": silander.answer,
    }
    runs = checked(results).runs
    if not isinstance(question, str) or question not in questions:
        raise unknown("question", question, questions)
    fair = standings(runs, streams_of(results), "undirected_f1")
    require(fair.is_used.any(), "at least one successful run by each learner on one data set")
    findings, tables = questions[question](subset(results, fair.is_used))
    return [*caveats_of(runs), *filter(None, [fair.note]), *findings], tables
