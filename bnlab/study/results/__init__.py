"""The results of a study, as read from its store. Users' pickles know them by this module."""

import copy
import json
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlab.comparison.areas import AREAS
from bnlab.comparison.estimate import Estimate
from bnlab.comparison.intervals import Index
from bnlab.comparison.measure import COUNTS, extra_counts, measure, with_classes
from bnlab.comparison.metrics import METRICS, PAIRS, weigh
from bnlab.comparison.prediction import PREDICTION
from bnlab.comparison.sortability import AUDIT, audit
from bnlab.comparison.truth import Truth
from bnlab.core.files import PathLike
from bnlab.graph import Graph, from_ends, from_matrix
from bnlab.study.planning.plan import CLASS_METHODS
from bnlab.study.results.contrast import contrast
from bnlab.study.results.one_table import ROWS, table_checksum
from bnlab.study.results.redrawing import redraw
from bnlab.study.results.row_format import (
    counter_version,
    unpack_estimate,
    unpack_graph,
    unpack_truth,
)
from bnlab.study.results.store import Store
from bnlab.study.results.summary import GROUP, By, summarise

_FIRST = ["source", "n_variables", "n_cases", "replicate", "learner", "method", "score"]
_OUTCOME = ["status", "message", "seconds", "cyclic", *COUNTS]


class Results:
    """A study's runs. Get one from `bnlab.run_study` or `bnlab.load_results`."""

    _first_scores: pd.Series | None = None  # as in the pickles of earlier releases

    def __init__(self, store: Store) -> None:
        self._store = store
        self._manifest = store.read_manifest()
        groups, learners = self._manifest["groups"], self._manifest["learners"]
        rows = _wanted_rows(store, self._manifest)
        extras = self._manifest.get("extra_metrics", [])
        experiments = rows["interventional"].notna().any()
        if "class_shd" not in extras and (experiments or _returns_classes(store, rows, learners)):
            extras = with_classes(extras)
        _recount(store, rows, extras)
        _complete_audit(store, rows)
        _complete_areas(rows)
        outcome = [*_OUTCOME, *extra_counts(extras)]
        outcome += PREDICTION if self._manifest.get("n_test") else []
        outcome += AREAS if rows["auroc"].notna().any() else []
        # Failed rows make these floats, even where none of them is wanted any more.
        numbers = ["n_variables", *COUNTS, *extra_counts(extras)]
        rows = rows.astype({name: "int64" for name in numbers if not rows[name].hasnans})
        group, learner = rows["group_at"].to_numpy(), rows["learner_at"].to_numpy()
        described = [
            pd.DataFrame([entry["columns"] for entry in entries]).take(at).reset_index(drop=True)
            for entries, at in ((groups, group), (learners, learner))
        ]
        runs = pd.concat([rows[["n_variables", "replicate", *outcome, *AUDIT]], *described], axis=1)
        if (is_measured := _has_measurements(rows)).any():
            chosen = pd.DataFrame([one["columns"] | one["on_measurements"] for one in learners])
            for name in {name for one in learners for name in one["on_measurements"]}:
                own = chosen[name].to_numpy()[learner]
                runs[name] = runs[name].astype(object).mask(is_measured, own)
            runs["has_measurements"] = is_measured
        if (is_fixed := _has_fixed_data(rows, groups)).any():
            runs.loc[is_fixed, ROWS] = runs["n_cases"]
        if rows["incomplete"].notna().any():
            runs["incomplete"] = rows["incomplete"]
        if experiments:
            runs["interventional"] = rows["interventional"].astype("boolean")
        self._runs = runs[list(dict.fromkeys([*_FIRST, *outcome, *runs.columns]))]
        self._first_scores = runs.drop_duplicates("learner").set_index("learner")["score"]
        streams = pd.factorize(pd.Series([entry["stream"] for entry in groups]))[0]
        self._where = rows[["part", "offset", "table_checksum"]].assign(stream=streams[group])

    @property
    def runs(self) -> pd.DataFrame:
        """One row per data set and learner, by group, replicate and learner. It is a copy."""
        return self._runs.copy()

    def summary(self, by: By = None) -> pd.DataFrame:
        """Summed counts, and metrics with 95% intervals, for each value of the columns `by`.

        The default is one row per group and learner; `by=[]` pools everything. Failed runs are
        counted in `n_runs` and `n_failed`, and in nothing else.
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
        given arcs. Neither shows the experiments, which the row's class metrics allow for too.
        """
        nodes, truth, estimate = self._stored_run(row)
        if estimate.marks is None:
            return from_matrix(nodes, truth.matrix), from_matrix(nodes, estimate.matrix)
        return from_matrix(nodes, truth.matrix), from_ends(nodes, estimate.marks)

    def edge_scores(self, row: int) -> pd.DataFrame:
        """The scores that a run's learner gave, from row to column, for a row label of `runs`.

        The diagonal is NaN.
        """
        nodes, _, estimate = self._stored_run(row)
        if estimate.scores is None:
            raise ValueError(f"row {row} has no scores: {self._runs.at[row, 'learner']} gave none")
        return pd.DataFrame(estimate.scores, index=nodes, columns=nodes)

    def data(self, row: int) -> pd.DataFrame:
        """The data set of a row label of `runs`, drawn again, as its learner was given it.

        After `load_results`, a source of your own is imported from the copy in the folder.
        """
        run = self._run(row)
        (key,) = (
            group["key"]
            for group in self._manifest["groups"]
            if all(group["columns"][name] == run[name] for name in GROUP)
        )
        data = redraw(self._store, self._manifest, key, int(run["replicate"]))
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
        """The runs that meet a condition in the syntax of `DataFrame.query`, with their labels."""
        advice = (
            "Compare with ==, put text in quotes and use the columns' own names, as in: "
            f'score == "bayes" and n_cases >= 50. The columns are {", ".join(self._runs.columns)}.'
        )
        try:
            meets = self._runs.eval(condition, level=1)
        except Exception as error:  # pandas raises many kinds for a mistake in the text
            raise ValueError(f"cannot select runs by {condition!r}: {error}. {advice}") from None
        if not (isinstance(meets, pd.Series) and pd.api.types.is_bool_dtype(meets)):
            raise ValueError(
                f"{condition!r} is not a condition that each run meets or fails. {advice}"
            )
        return subset(self, meets)

    def _repr_html_(self) -> str:
        from bnlab.study.results.display import results_html

        return results_html(self._manifest["name"], self._runs, streams_of(self))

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
    return Results(Store(Path(out).expanduser()))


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
    for row, stored in _stored(results._store, results._where.loc[list(rows)]):
        nodes = json.loads(stored["nodes"])
        yield row, nodes, unpack_truth(stored, len(nodes)), unpack_estimate(stored, len(nodes))


def _stored(store: Store, rows: pd.DataFrame) -> Iterator[tuple[int, dict[str, Any]]]:
    """The label and the packed graphs of each row."""
    for part, these in rows.groupby("part", observed=True):
        yield from zip(these.index, store.read_graphs(part, these["offset"]), strict=True)


def _n_nodes(stored: dict[str, Any]) -> int:
    return len(json.loads(stored["nodes"]))


def _wanted_rows(store: Store, manifest: dict[str, Any]) -> pd.DataFrame:
    """The stored rows that the manifest asks for, in its order."""
    rows = store.read()
    rows = rows[rows["replicate"] < manifest["replicates"]]
    for name in ("group", "learner"):
        keys = pd.Series([entry["key"] for entry in manifest[f"{name}s"]], name=name)
        rows = rows.merge(keys.rename_axis(f"{name}_at").reset_index(), on=name)
    wanted = len(manifest["groups"]) * manifest["replicates"] * len(manifest["learners"])
    if len(rows) < wanted:
        warnings.warn(
            f"only {len(rows):,} of the study's {wanted:,} runs are stored: run it again to finish",
            stacklevel=4,
        )
    checksums = rows.dropna(subset="data_checksum").groupby(["group_at", "replicate"])
    for group, _ in checksums["data_checksum"].nunique().loc[lambda n: n > 1].index[:1]:
        warnings.warn(
            f"the source {manifest['groups'][group]['columns']['source']} gave different data for "
            "one seed, so its learners are not paired: draw all its randomness from `seed`",
            stacklevel=4,
        )
    rows = rows.sort_values(["group_at", "replicate", "learner_at"], ignore_index=True)
    rows["cyclic"] = rows["cyclic"].eq(True)
    return rows.drop(columns=["group", "learner"])


def _has_fixed_data(rows: pd.DataFrame, groups: list[dict[str, Any]]) -> pd.Series:
    """Whether a user's source gave all the replicates of each row's group the same data."""
    # Rows that earlier releases stored have only the checksum in which the order counts.
    checked = rows.assign(checksum=rows["table_checksum"].fillna(rows["data_checksum"]))
    checked = checked.dropna(subset="checksum")
    counts = checked.groupby("group_at")[["replicate", "checksum"]].nunique()
    fixed = counts.index[(counts["replicate"] > 1) & (counts["checksum"] == 1)]
    for group in fixed[:1]:
        warnings.warn(
            f"the source {groups[group]['columns']['source']} gave the same data in every "
            "replicate, so its figures have no intervals: to sample rows, see the source `table`",
            stacklevel=4,
        )
    return rows["group_at"].isin(fixed)


def _has_measurements(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's data set has any. A run that was killed goes by the rest of its group."""
    known = rows["has_measurements"].astype(float)
    return known.fillna(known.groupby(rows["group_at"]).transform("max")) == 1


def _returns_classes(store: Store, rows: pd.DataFrame, learners: list[dict[str, Any]]) -> bool:
    """Whether any learner does. Older rows do not say, but their graphs show it."""
    untold = rows[(rows["status"] == "ok") & rows["is_class"].isna()]
    return (
        any(entry["columns"]["method"] in CLASS_METHODS for entry in learners)
        or rows["is_class"].eq(True).any()
        or any(unpack_estimate(one, _n_nodes(one)).is_class for _, one in _stored(store, untold))
    )


def _recount(store: Store, rows: pd.DataFrame, extras: list[str]) -> None:
    """Count from the stored graphs where a row has other metrics, or another release's."""
    stale = rows[(rows["status"] == "ok") & (rows["counted_by"] != counter_version(extras))]
    for _, these in stale.groupby("part", observed=True):
        found = []
        for _, stored in _stored(store, these):
            n, given = _n_nodes(stored), stored.get("given_arcs")
            arcs = None if given is None else unpack_graph(given, n)
            found.append(measure(unpack_truth(stored, n), unpack_estimate(stored, n), arcs, extras))
        for name, column in pd.DataFrame(found, these.index).items():
            rows.loc[these.index, name] = column


def _complete_areas(rows: pd.DataFrame) -> None:
    """Where a learner that gives scores returned only an empty graph, all pairs tie.

    Weights that are all 0 pass for a plain graph. Without this, its worst runs would not count.
    """
    is_scored = rows["auroc"].notna()
    gives_scores = is_scored.groupby(rows["learner_at"]).transform("any")
    is_empty = weigh(rows, METRICS["undirected_precision"].bottom) == 0
    density = rows["fn"] / weigh(rows, PAIRS)
    is_tied = gives_scores & ~is_scored & is_empty & density.between(0, 1, inclusive="neither")
    for name, value in (("auroc", 0.5), ("auprc", density), ("chance_auprc", density)):
        rows[name] = rows[name].mask(is_tied, value)


def _complete_audit(store: Store, rows: pd.DataFrame) -> None:
    """Give every row its data set's audit, which a run that was killed does not store.

    Nor did release 1. It had no measurements, so its stored truths are all that an audit needs.
    """
    data_set = ["group_at", "replicate"]
    is_known = rows.groupby(data_set)["true_max_parents"].transform("count") > 0
    lacking = rows[~is_known & (rows["status"] == "ok")].drop_duplicates(data_set)
    for part, these in lacking.groupby("part", observed=True):
        found = [
            audit(unpack_graph(stored["truth"], _n_nodes(stored)), {})
            for stored in store.read_graphs(part, these["offset"])
        ]
        rows.loc[these.index, AUDIT] = pd.DataFrame(found, these.index, AUDIT, dtype=float)
    rows[AUDIT] = rows.groupby(data_set)[AUDIT].transform("first")
