"""What any study's results say, in sentences."""

from bnlab.analysis.leaders import leaders
from bnlab.study.caveats import caveats_of
from bnlab.study.results import Results, checked


def findings(results: Results) -> list[str]:
    """Say who leads on each main metric, after any `caveats`.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    list of str
        Sentences for `Page.findings`. Counts are summed over the sources that have edges. Sources
        with none are judged apart, by their false positive rate. Where a learner returns a class,
        the metrics are those of classes. Learners that give scores for edges are also compared
        among themselves, by AUPRC and AUROC.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8}
    >>> study = {"replicates": 20, "n_cases": 500, "sources": source}
    >>> results = bnlab.run_study(study | {"learners": ["naive_bayes", "tabu"]}, workers=1)
    >>> bnlab.report.findings(results)[0].split(". ")[0]
    'The best balance of false and missed edges: tabu'
    """
    return caveats(results) + leaders(results)


def caveats(results: Results) -> list[str]:
    """Say what a reader must know before trusting any figure of a study.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`.

    Returns
    -------
    list of str
        Sentences on failed runs; on posteriors whose chains disagreed, learners that cannot use
        targets, and other warnings; on experiments that the class metrics leave out; on
        having fewer than 20 replicates; on samples of one table; on sources whose causal order is
        predicted by variance, R² or column order alone; and on truths with more parents than a
        learner's `max_parents`. The list is empty if there is nothing to say.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 5}
    >>> study = {"replicates": 3, "n_cases": 50, "sources": source, "learners": "hill_climb"}
    >>> bnlab.report.caveats(bnlab.run_study(study, workers=1))
    ['This is a rough look. With 3 data sets per group, much of any difference is chance.']
    """
    return caveats_of(checked(results).runs)
