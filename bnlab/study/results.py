"""`Results`: the record of a study's runs, and what can be asked of it."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlab.comparison.intervals import Index
from bnlab.comparison.measure import Estimate, Truth
from bnlab.comparison.metrics import AREAS, per_run
from bnlab.core.files import PathLike
from bnlab.drawing.words import first_rows, paragraph
from bnlab.graph import Graph, from_ends, from_matrix
from bnlab.simulation import draw
from bnlab.study.caveats import caveats_of
from bnlab.study.document import load_yaml
from bnlab.study.functions import importing_from
from bnlab.study.loading import read_runs
from bnlab.study.plan import RUNNING, Plan, plan_document
from bnlab.study.storage import Store
from bnlab.study.summary import (
    GROUP,
    By,
    by_class,
    contrast,
    measured,
    standings,
    summarise,
    table_checksum,
    with_scores,
)

_METRICS = ["undirected_f1", "undirected_precision", "chance_precision", "undirected_sensitivity"]
_OF_CLASSES = [
    "class_shd",
    "adjacency_precision",
    "adjacency_sensitivity",
    "arrowhead_precision",
    "arrowhead_sensitivity",
]


@dataclass(eq=False, repr=False)
class Results:
    """A study's runs. Get one from `bnlab.run_study` or `bnlab.load_results`."""

    _store: Store
    _manifest: dict[str, Any]
    _runs: pd.DataFrame
    _where: pd.DataFrame  # for each run of the whole study: its place in the store, and its stream
    _first_scores: pd.Series | None = None  # by learner, where its score goes by the kind of table
    _plan: Plan | None = None  # once its sources have been imported in this process

    @property
    def runs(self) -> pd.DataFrame:
        """One row per data set and learner, by group, replicate and learner. It is a copy.

        - `source`, `n_variables`, `n_cases` and `replicate` name the data set. Only visible
          variables count, and replicates start at 0.
        - `learner`, `method` and `score` name the learner. `source_<option>` and `learner_<option>`
          have every other option, defaults included.
        - `status` is `ok`, `error` or `timeout`. `message` has the cause, or any warnings.
        - `seconds` is the learner's wall time, without encoding the data or compiling; or the time
          that it reported itself.
        - `cyclic`, `tp`, `flip` and the other counts are as in `compare`, and NaN for a failed run.
        - `sortability_variance`, `sortability_r2` and `sortability_columns` say how far the data
          set gives its causal order away, and `sortability_sd` is the spread of that by chance.
          `true_max_parents` is the most parents of any variable in the truth.

        These columns are there only if some run has a value for them.

        - `auroc`, `auprc`, `chance_auprc`, `directed_auroc` and `directed_auprc` judge edge scores.
        - `warnings` has the kinds of warning: `chains` of the posterior that disagree, `targets`
          that were not used, or another about the `data`.
        - `incomplete` is how bnlab treated missing values: `drop`, `impute` or `state`.
        - `has_measurements` is whether the data set has a continuous variable, and
          `interventional` whether the class metrics allow for its interventions.
        - `table_rows` is the size of the source's table, and `truth_learner` the method that
          learned the truth of the source `fitted`.
        - `learner_tune` and `learner_tuned` are a tuned learner's metric and chosen options.
        """
        return self._runs.copy()

    def summary(self, by: By = None) -> pd.DataFrame:
        """Summed counts, and metrics with 95% intervals, for each value of the columns `by`.

        The default is one row per group and learner; `by=[]` pools everything. Failed runs are
        counted in `n_runs` and `n_failed`, and in nothing else. A metric such as `sid` is NaN where
        some of the learners' answers have no value, and `n_with_sid` counts those that have.
        """
        return summarise(self._runs, streams_of(self), by)

    def contrast(self, a: str, b: str, *, metric: str, by: By = None) -> pd.DataFrame:
        """Learner `a` minus learner `b`, on the `n_pairs` data sets where both succeeded.

        `difference` has the paired 95% interval `difference_low` to `difference_high`. The default
        is one row per group; `by=[]` pools everything.
        """
        return contrast(self._runs, streams_of(self), a, b, metric, by)

    def graphs(self, row: int) -> tuple[Graph, Graph]:
        """The truth as it was scored, and the estimate, for a row label of `runs`.

        The truth is that among the visible variables, so it does not show their hidden common
        causes, which the row's `confounded` and class metrics allow for. Both graphs include any
        given arcs. Neither shows interventions, which the row's class metrics allow for too.
        """
        nodes, truth, estimate = self._stored_run(row)
        if estimate.marks is None:
            return from_matrix(nodes, truth.matrix), from_matrix(nodes, estimate.matrix)
        return from_matrix(nodes, truth.matrix), from_ends(nodes, estimate.marks)

    def edge_scores(self, row: int, *, directed: bool = False) -> pd.DataFrame:
        """The scores that a run's learner gave, from row to column, for a row label of `runs`.

        The diagonal is NaN. `posterior` and a learner on imputed tables score each pair as a whole,
        and with `directed` you get their scores of the arcs.
        """
        nodes, _, estimate = self._stored_run(row)
        if estimate.scores is None:
            raise ValueError(f"row {row} has no scores: {self._runs.at[row, 'learner']} gave none")
        is_own = directed and estimate.arc_scores is not None
        return pd.DataFrame(
            estimate.arc_scores if is_own else estimate.scores, index=nodes, columns=nodes
        )

    def data(self, row: int) -> pd.DataFrame:
        """The data set of a row label of `runs`, drawn again, as its learner was given it.

        After `load_results`, a source of your own is imported from the copy in the folder.
        """
        run = self._run(row)
        (group,) = (
            group
            for group in self._manifest["groups"]
            if all(group["columns"][name] == run[name] for name in GROUP)
        )
        data = _redraw(self._plan or _planned_again(self), group, int(run["replicate"]))
        stored = self._where.loc[row].get("table_checksum")
        if pd.notna(stored) and stored != table_checksum(data):
            raise ValueError(
                f"the source {run['source']} no longer gives this run's data: a file that it reads "
                "has changed, or not all its randomness comes from `seed`"
            )
        return data

    def _run(self, row: int) -> pd.Series:
        if not isinstance(row, int | np.integer) or row not in self._runs.index:
            raise ValueError(f"row must be a label in the index of runs, not {row!r}")
        return self._runs.loc[row]

    def _stored_run(self, row: int) -> tuple[list[Any], Truth, Estimate]:
        if (status := self._run(row)["status"]) != "ok":
            raise ValueError(f"row {row} has no graph ({status}: {self._runs.at[row, 'message']})")
        ((_, nodes, truth, estimate),) = stored_runs(self, [row])
        return nodes, truth, estimate

    def query(self, condition: str) -> "Results":
        """The runs that meet a condition in the syntax of `DataFrame.query`, with their labels.

        It can name any column of `runs`, and any metric, such as `shd`, for its value in one run.
        """
        advice = (
            "Compare with ==, put text in quotes and use the columns' own names, as in: "
            f'score == "bayes" and n_cases >= 50. The columns are {", ".join(self._runs.columns)}.'
        )
        try:
            named = [one for one in measured(self._runs) if one in condition]
            metrics = {one: per_run(self._runs, one) for one in named if one not in self._runs}
            meets = self._runs.eval(condition, resolvers=[metrics], level=1)
        except Exception as error:  # pandas raises many kinds for a mistake in the text
            raise ValueError(f"cannot select runs by {condition!r}: {error}. {advice}") from None
        if not (isinstance(meets, pd.Series) and pd.api.types.is_bool_dtype(meets)):
            raise ValueError(
                f"{condition!r} is not a condition that each run meets or fails. {advice}"
            )
        return subset(self, meets)

    def _repr_html_(self) -> str:
        return _results_html(self._manifest["name"], self._runs, streams_of(self))

    def __repr__(self) -> str:
        failed = (self._runs["status"] != "ok").sum()
        return (
            f"<Results of {self._manifest['name']!r}: {len(self._runs):,} runs, {failed:,} failed>"
        )


def load_results(out: PathLike) -> Results:
    """Open the results of the study that was last run in a folder.

    Parameters
    ----------
    out : str or path
        The `out` of `run_study`, or the folder of a report.

    Returns
    -------
    Results
        As from `run_study`.

    Examples
    --------
    >>> import tempfile, bnlab
    >>> study = {"replicates": 3, "n_cases": 50, "sources": "traffic", "learners": "k2"}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = bnlab.run_study(study, out=folder, workers=1)
    ...     bnlab.load_results(folder)
    <Results of 'study': 3 runs, 0 failed>
    """
    return open_results(Store(Path(out).expanduser()))


def open_results(store: Store, plan: Plan | None = None) -> Results:
    """Those in a store."""
    manifest, runs, where = read_runs(store)
    scores = runs.drop_duplicates("learner").set_index("learner")["score"]
    return Results(
        store, manifest, runs, where, scores if "has_measurements" in runs else None, plan
    )


def checked(results: Any) -> Results:
    """What a user gave as results, if it is that."""
    if not isinstance(results, Results):
        raise ValueError(
            f"this takes the results of run_study or load_results, not {type(results).__name__}"
        )
    return results


def manifest_of(results: Results) -> dict[str, Any]:
    """The study, seed and versions behind `results`, for a report."""
    return checked(results)._manifest


def subset(results: Results, is_kept: np.ndarray) -> Results:
    """Some of the runs, with their labels."""
    chosen = copy.copy(results)
    chosen._runs = results._runs[is_kept]
    return chosen


def with_class_metrics(results: Results) -> Results:
    """The same runs with the class metrics, which if need be are counted from their graphs."""
    if by_class(results._runs):
        return results
    counted = copy.copy(results)
    with warnings.catch_warnings(action="ignore"):  # which were given as it was opened
        counted._runs = read_runs(results._store, by_class=True)[1].loc[results._runs.index]
    return counted


def first_scores(results: Results) -> pd.Series:
    """For each run, its learner's score on the first source of the whole study."""
    runs, scores = results._runs, results._first_scores
    return runs["score"] if scores is None else runs["learner"].map(scores)


def folder_of(results: Results) -> Path:
    """The `out` of their study."""
    return results._store.folder.parent


def streams_of(results: Results) -> Index:
    """A number for each run, shared by the groups that draw the same data sets."""
    return results._where["stream"].to_numpy()[results._runs.index]


def stored_runs(
    results: Results, rows: Iterable[Any]
) -> Iterator[tuple[int, list[Any], Truth, Estimate]]:
    """For some successful rows, part by part: the label, the visible nodes and both graphs."""
    for row, run in results._store.read_graphs(results._where.loc[list(rows)]):
        yield row, run.nodes, run.truth, run.estimate


def _redraw(plan: Plan, stored: dict[str, Any], replicate: int) -> pd.DataFrame:
    """One data set of a group of the manifest. The store holds only its seeds.

    Those keep their data in every release, so a new way of running does not count as a change.
    """
    parts = {name: part for name, part in stored["key_parts"].items() if name != RUNNING}
    for group in plan.groups:
        if parts and group.stream == stored["stream"] and parts.items() <= group.key.parts.items():
            seed = group.seeds(replicate)[0]
            with importing_from(plan.folder, plan.paths):
                return draw(group.source, group.n_cases, seed, group.recording, group.n_test).data
    raise ValueError(
        "this run's data cannot be drawn again, since its source, a file of that, or the version "
        "of a library has changed: see rerun/requirements.txt in its folder, or run the study again"
    )


def _planned_again(results: Results) -> Plan:
    """From the copy of the study. Its learners are left out, since they may not be installed."""
    document = load_yaml(results._manifest["study"], "the stored study")
    try:
        folder = folder_of(results).resolve() / "rerun"
        results._plan = plan_document(document | {"learners": "naive_bayes"}, folder)
        return results._plan
    except ValueError as error:
        raise ValueError(
            f"this run's data cannot be drawn again from its folder ({error}): use the results "
            "that run_study returns, which computes nothing twice"
        ) from None


def _results_html(name: str, runs: pd.DataFrame, streams: Index) -> str:
    """What was run, and the learners by F1 or by the distance between equivalence classes."""
    metrics = _OF_CLASSES if by_class(runs) else [*_METRICS, "shd"]
    found = standings(runs, streams, metrics[0])
    sizes = "; ".join(f"{n:,}" for n in runs["n_cases"].unique())
    words = (
        f"{name}: {len(runs):,} runs. Learners: {len(found.table)}. Sources: "
        f"{runs['source'].nunique()}. Cases: {sizes}."
    )
    table = first_rows(
        found.table,
        "Counts summed over all groups, with 95% intervals",
        ["learner", *metrics, "n_failed"],
    )
    if (is_scored := with_scores(runs)).any():
        table += _areas_html(runs[is_scored], streams[is_scored])
    from bnlab.drawing.display import framed  # which loads matplotlib

    return framed(
        "".join(map(paragraph, filter(None, [words, *caveats_of(runs), found.note]))) + table
    )


def _areas_html(runs: pd.DataFrame, streams: Index) -> str:
    found = standings(runs, streams, "auprc")
    caption = "Scores for edges: means over runs, with 95% intervals. AUROC by chance is 0.5"
    note = paragraph(found.note) if found.note else ""
    return first_rows(found.table, caption, ["learner", *AREAS]) + note
