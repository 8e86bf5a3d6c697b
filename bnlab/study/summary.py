"""Pooling a study's runs: summaries, paired differences, and learners in order of merit."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.comparison.intervals import Index, difference, make_units, pool
from bnlab.comparison.measure import COUNTS, EXTRAS, extra_counts
from bnlab.comparison.metrics import (
    AREAS,
    DIRECTED_AREAS,
    LOWER_IS_BETTER,
    MAY_LACK,
    METRICS,
    PAIRS,
    Metric,
    metric_named,
    weigh,
)
from bnlab.comparison.prediction import PREDICTION
from bnlab.core.names import listed, name_list, unknown
from bnlab.drawing.words import title

GROUP = ["source", "n_cases"]
_COUNTED = [*COUNTS, *extra_counts(EXTRAS), *PREDICTION, *AREAS]
By = str | Sequence[str] | None
_MANY = 0.1  # the share of the data sets past which a learner has left too many to be ranked
ROWS = "table_rows"  # the column of `runs` that has the size of such a table
_FITTER = "truth_learner"  # and the one that names who learned the truth of the source `fitted`


def summarise(runs: pd.DataFrame, streams: Index, by: By, only: Sequence[str] = ()) -> pd.DataFrame:
    """One row per cell of `by`, with all metrics or `only` some.

    Runs with one stream and replicate share a data set.
    """
    cell, labels = cells(runs, by, [*GROUP, "learner"])
    ok = (runs["status"] == "ok").to_numpy()
    replicates = runs["replicate"].to_numpy()
    counts = runs.filter([*counted(runs), "has_measurements"])[ok]
    units = make_units(counts, cell[ok], streams[ok], replicates[ok], len(labels))
    columns: dict[str, object] = {
        "n_runs": np.bincount(cell, minlength=len(labels)),
        "n_failed": np.bincount(cell[~ok], minlength=len(labels)),
        **{
            name: units.total(units.counts[name]).astype(np.int64)
            for name in counted(runs)
            if name not in METRICS
        },
    }
    has_no_interval = is_repeated(runs[ok], cell[ok], len(labels))
    for name in measured(runs):
        if name in labels or (only and name not in only):  # a summary can group by `seconds`
            continue
        figures = np.array(pool(units, METRICS[name]))
        if name in MAY_LACK:
            columns[f"n_with_{name}"] = units.total(units.counts[f"runs_with_{name}"]).astype(int)
        figures[:, cell[ok][lacks_value(counts, name)]] = np.nan
        columns[name], *ends = figures
        columns[f"{name}_low"], columns[f"{name}_high"] = np.where(has_no_interval, np.nan, ends)
    return noted(pd.concat([labels, pd.DataFrame(columns)], axis=1), runs)


def lacks_value(runs: pd.DataFrame, name: str) -> np.ndarray:
    """Which successful runs have no value of a metric, though their data sets allow one.

    The others are then no fair sample, and have no mean: GES returns a DAG only now and then.
    """
    if name not in MAY_LACK or name in PREDICTION:
        return np.zeros(len(runs), dtype=bool)
    lacks = runs[name].isna()
    if name in AREAS:
        lacks &= weigh(runs, METRICS["directed_sensitivity"].bottom) > 0
        lacks &= (runs["fp"] + runs["tn"] > 0) | (name in DIRECTED_AREAS)
    return lacks.to_numpy()


def noted(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Figures from some runs, with any word on what their intervals mean in `attrs["note"]`."""
    if note := sampling_note(runs):
        table.attrs["note"] = note
    return table


def counted(runs: pd.DataFrame) -> list[str]:
    """The columns that a summary adds up."""
    return [name for name in [*_COUNTED, "seconds"] if name in runs]


def narrowed(runs: pd.DataFrame, metric: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """Only the columns that it takes to pool one metric, since all the others cost time."""
    ratio = require_metric(runs, metric)
    about = [*by, *GROUP, "replicate", "learner", "status", ROWS, "has_measurements"]
    return runs.filter(dict.fromkeys([*about, *PAIRS, *ratio.top, *ratio.bottom, "chance_auprc"]))


def measured(runs: pd.DataFrame) -> list[str]:
    """The metrics that these runs have the counts for."""
    columns = {*runs.columns.tolist(), "chance_hits"}
    return [name for name, one in METRICS.items() if one.top.keys() <= columns]


def by_class(runs: pd.DataFrame) -> bool:
    """Whether these runs have the class metrics, with which anything that reports them leads."""
    return "class_shd" in runs


def with_scores(runs: pd.DataFrame) -> np.ndarray:
    """Which runs belong to a learner that gives scores for edges."""
    if "auroc" not in runs:
        return np.zeros(len(runs), dtype=bool)
    return runs["learner"].isin(runs.loc[runs["auroc"].notna(), "learner"]).to_numpy()


def is_tuned(runs: pd.DataFrame) -> np.ndarray:
    """Which runs belong to a learner whose options were chosen for each group."""
    return runs.filter(["learner_tuned"]).notna().any(axis=1).to_numpy()


def described(runs: pd.DataFrame) -> list[str]:
    """The columns that describe a run's group and learner."""
    prefixes = ("source", "n_variables", "n_cases", "learner", "method", "score")
    return [column for column in runs.columns if column.startswith(prefixes)]


def require_metric(runs: pd.DataFrame, name: str) -> Metric:
    """The metric, if these runs have what it takes."""
    metric = metric_named(name)
    if name in AREAS and name not in runs:
        raise ValueError(
            f"{name} was not measured: it needs a learner that gives scores for edges, such as "
            "posterior, and a truth in which some pairs have an edge and some have none"
        )
    if name not in measured(runs):
        key = "n_test" if name in PREDICTION else "extra_metrics"
        raise ValueError(f"{name} was not measured: see {key} in the study file")
    return metric


def cells(runs: pd.DataFrame, by: By, default: list[str]) -> tuple[Index, pd.DataFrame]:
    """Each run's cell, numbered as they first appear, and a row of labels for each cell."""
    keys = default if by is None else name_list(by, "column")
    for key in keys:
        if key not in runs.columns:
            raise unknown("column", key, runs.columns)
        if key in _COUNTED:
            raise ValueError(f"a summary adds up {key!r}, so it cannot also group by it")
    cell = np.zeros(len(runs), dtype=np.intp)
    if keys:
        cell = pd.factorize(runs.groupby(keys, dropna=False, sort=False).ngroup())[0]
    first = np.unique(cell, return_index=True)[1]
    if by is not None:
        return cell, runs[keys].take(first).reset_index(drop=True)
    labels = runs[described(runs)].take(first).reset_index(drop=True)
    if (runs["n_variables"].to_numpy() != labels["n_variables"].to_numpy()[cell]).any():
        labels["n_variables"] = runs["n_variables"].groupby(cell).mean().to_numpy()
    return cell, labels


def has_value(runs: pd.DataFrame, metric: Metric) -> np.ndarray:
    """Which runs succeeded, and have what the metric is made of. Some lack a `sid` or `auroc`."""
    parts = runs[[*metric.top.keys() & {*runs}]]
    return ((runs["status"] == "ok") & parts.notna().all(axis=1)).to_numpy()


def contrast(
    runs: pd.DataFrame, streams: Index, a: str, b: str, metric: str, by: By
) -> pd.DataFrame:
    """`a` minus `b` in each cell of `by`, on the data sets where both succeeded."""
    require_metric(runs, metric)
    for name in (a, b):
        if not isinstance(name, str) or not (runs["learner"] == name).any():
            raise unknown("learner", name, runs["learner"].unique())
    by = GROUP if by is None else by
    cell, labels = cells(runs, by, GROUP)
    for column in labels:
        if column.startswith(("learner", "method", "score", "status", "message", "seconds")):
            raise ValueError(f"a contrast goes by columns of the data sets, not by {column!r}")
    value, low, high, n_pairs = _paired(runs, streams, metric, cell, a, [b], 0.95)
    table = labels.assign(
        n_pairs=n_pairs, difference=value, difference_low=low, difference_high=high
    )
    return noted(table, runs)


def _paired(
    runs: pd.DataFrame,
    streams: Index,
    metric: str,
    cell: Index,
    name: str,
    rivals: Sequence[str],
    level: float,
) -> tuple[Any, ...]:
    """A learner's differences from its rivals, the ends of their intervals, and their pairs.

    Each has an entry for every cell of the first rival, then of the second, and so on.
    """
    runs, n_cells = narrowed(runs, metric), int(cell.max(initial=0)) + 1
    usable = has_value(runs, METRICS[metric])
    data_set = runs.groupby([*GROUP, "replicate", cell], sort=False).ngroup().to_numpy()
    learner, names = pd.factorize(runs["learner"])
    rows = np.full((len(names), data_set.max(initial=-1) + 1), -1)  # [learner, data set]
    rows[learner[usable], data_set[usable]] = np.flatnonzero(usable)
    own, others = rows[names.get_loc(name)], rows[names.get_indexer(rivals)]
    rival, shared = np.nonzero((own >= 0) & (others >= 0))
    first, second = own[shared], others[rival, shared]
    cells, n = rival * n_cells + cell[first], len(rivals) * n_cells
    counts, replicates = runs[counted(runs)], runs["replicate"].to_numpy()
    a, b = (
        make_units(counts.take(at), cells, streams[at], replicates[at], n) for at in (first, second)
    )
    value, *ends = difference(a, b, METRICS[metric], level)
    sizes = runs.filter(["n_cases", ROWS]).take(first)
    low, high = np.where(is_repeated(sizes, cells, n), np.nan, ends)
    return value, low, high, np.bincount(cells, minlength=n)


class Standings(NamedTuple):
    """`table` is the summary by learner. Its first `n_ranked` rows are in order of `metric`."""

    table: pd.DataFrame
    n_ranked: int
    is_used: np.ndarray  # [run]
    note: str  # on what was left out, if anything
    metric: str
    runs: pd.DataFrame  # those that are used
    streams: Index

    def beaten(self, place: int) -> np.ndarray:
        """Paired tests of a ranked learner against each later one: 1 if better, -1 if worse, or 0.

        They have Bonferroni's correction for all the pairs of ranked learners.
        """
        name, *later = self.table["learner"][place : self.n_ranked]
        cell, level = np.zeros(len(self.runs), np.intp), 1 - 0.05 / math.comb(self.n_ranked, 2)
        _, low, high, _ = _paired(self.runs, self.streams, self.metric, cell, name, later, level)
        sign = (low > 0).astype(int) - (high < 0)
        return -sign if self.metric in LOWER_IS_BETTER else sign


def standings(
    runs: pd.DataFrame, streams: Index, metric: str, only: Sequence[str] = ()
) -> Standings:
    """Compare the learners on the data sets where all of them have a value of `metric`."""
    valued = has_value(runs, require_metric(runs, metric))
    learner, names = pd.factorize(runs["learner"])
    data_set = runs.groupby([*GROUP, "replicate"], sort=False).ngroup().to_numpy()
    has = np.zeros((len(names), data_set.max(initial=-1) + 1), dtype=bool)
    has[learner[valued], data_set[valued]] = True
    possible, n_valued = has.any(axis=0), has.sum(axis=1)  # a failed source is no learner's fault
    left_many = n_valued < (1 - _MANY) * possible.sum()

    # Those that are not ranked must not confine the others to the easy data sets either.
    is_compared = (n_valued > 0) & (~left_many | left_many.all())
    shared = possible & has[is_compared].all(axis=0)
    is_used = is_compared[learner] & shared[data_set]

    # Runs that are not used enter no metric, like failed ones, but only real failures are told.
    table = summarise(runs.assign(status=np.where(is_used, "ok", "")), streams, "learner", only)
    table["n_failed"] = np.bincount(learner[runs["status"] != "ok"], minlength=len(names))
    table["n_data_sets"] = is_compared * shared.sum()
    is_ranked = table[metric].notna() & ~left_many
    merit = table[metric] * (1 if metric in LOWER_IS_BETTER else -1)
    table = table.take(np.lexsort([merit, ~is_ranked])).reset_index(drop=True)

    unranked = [f"{names[i]} ({n_valued[i]:,})" for i in np.flatnonzero(left_many)]
    n_ranked, note = int(is_ranked.sum()), _note(shared, unranked)
    return Standings(table, n_ranked, is_used, note, metric, runs[is_used], streams[is_used])


def _note(shared: np.ndarray, unranked: list[str]) -> str:
    said = []
    if unranked:
        said.append(
            f"Not ranked, for having a value on too few of the {len(shared):,} data sets: "
            f"{listed(unranked)}."
        )
    if shared.any() and not shared.all():
        said.append(
            f"Learners are compared on the {shared.sum():,} of {len(shared):,} data sets where all "
            "those compared have a value."
        )
    return " ".join(said)


def table_checksum(frame: pd.DataFrame) -> int:
    """The same in any order of rows and columns, and without the digits that vary by machine."""
    ordered = frame.take(np.argsort([str(name) for name in frame.columns]), axis=1)
    rounded = ordered.astype(dict.fromkeys(ordered.select_dtypes("floating"), np.float32))
    return int(pd.util.hash_pandas_object(rounded, index=False).to_numpy().sum()) % 2**32


def is_repeated(runs: pd.DataFrame, cell: Index, n_cells: int) -> np.ndarray:
    """`[cell]`: whether each of its runs has the whole of a table, so that nothing was sampled."""
    if ROWS not in runs:
        return np.zeros(n_cells, dtype=bool)
    return np.bincount(cell, runs["n_cases"] != runs[ROWS], n_cells) == 0


def sampling_note(runs: pd.DataFrame) -> str:
    """What the intervals mean, if some source is one table or was fitted to one."""
    return " ".join(filter(None, [_table_note(runs), _fitted_note(runs)]))


def _fitted_note(runs: pd.DataFrame) -> str:
    if _FITTER not in runs or (fitted := runs.dropna(subset=_FITTER)).empty:
        return ""
    return (
        f"The true graphs of {_names(fitted)} were learned from a table by "
        f"{listed(fitted[_FITTER].unique())}. They lack the edges that were too weak to find "
        "there, so the figures are likely to be too good, most of all for a similar learner."
    )


def _table_note(runs: pd.DataFrame) -> str:
    if ROWS not in runs or (drawn := runs.dropna(subset=ROWS)).empty:
        return ""
    is_whole, said = drawn["n_cases"] == drawn[ROWS], []
    if len(sampled := drawn[~is_whole]):
        shared = (sampled["n_cases"] / sampled[ROWS]).max()
        said.append(
            f"The data sets of {_names(sampled)} are samples of one table, and two "
            f"of them share up to about {_percent(shared)}% of their rows. Intervals and tests "
            "cover only the choice of rows and seeds: not new observations, nor errors in the "
            "reference graph."
        )
    if len(whole := drawn[is_whole]):
        said.append(
            f"Every replicate of {_names(whole)} has the same rows where it takes the whole table. "
            "That is one data set, so a figure on it alone has no interval and no test."
        )
    return " ".join(said)


def tuning_note(runs: pd.DataFrame) -> str:
    """Which learners were tuned, and what that gave them."""
    if (tuned := runs[is_tuned(runs)]).empty:
        return ""
    names = listed((tuned["learner"] + " (by " + tuned["learner_tune"].map(title) + ")").unique())
    said = f"Tuned for each group, against the truths of extra data sets: {names}."
    if ROWS in runs and len(drawn := tuned.dropna(subset=ROWS)):
        said += (
            f" On {_names(drawn)} those share the reported rows and truth, which flatters tuning."
        )
    return said


def _percent(share: float) -> str:
    """Two figures, and never an exponent."""
    return np.format_float_positional(100 * share, 2, fractional=False, trim="-")


def _names(runs: pd.DataFrame) -> str:
    names = [f"“{name}”" for name in runs["source"].unique()]
    return f"each of {listed(names)}" if len(names) > 1 else names[0]
