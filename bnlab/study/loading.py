"""From a store's rows to the frame of runs, whichever release wrote them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from bnlab.comparison.measure import COUNTS, extra_counts, measure, with_classes
from bnlab.comparison.metrics import AREAS, AUDIT, DIRECTED_AREAS, METRICS, audit, weigh
from bnlab.comparison.prediction import PREDICTION
from bnlab.study.plan import CLASS_METHODS
from bnlab.study.storage import Store, best_rows, counter_version
from bnlab.study.summary import ROWS

_FIRST = ["source", "n_variables", "n_cases", "replicate", "learner", "method", "score"]
_OUTCOME = ["status", "message", "seconds", "cyclic", *COUNTS]
_DATA_SET = ["group_at", "replicate"]
_CALLER = 5  # the stack level, from a function below, of whoever called `load_results`


def read_runs(
    store: Store, *, by_class: bool = False
) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
    """The manifest; the runs that it asks for; and each one's place in the store and its stream."""
    manifest = store.read_manifest()
    rows = _wanted_rows(store, manifest)
    _upgrade(store, manifest, rows)
    groups, learners, extras = manifest["groups"], manifest["learners"], manifest["extra_metrics"]
    by_class |= any(entry["columns"]["method"] in CLASS_METHODS for entry in learners)
    by_class |= rows["is_class"].eq(True).any() or rows["interventional"].notna().any()
    if by_class and "class_shd" not in extras:
        extras = with_classes(extras)
    _recount(store, rows, extras, learners)
    # A run that was killed stores nothing of its data set.
    rows[AUDIT] = rows.groupby(_DATA_SET)[AUDIT].transform("first")
    runs = _described(rows, manifest, extras)
    if (is_fixed := _has_fixed_data(rows, groups)).any():
        runs.loc[is_fixed, ROWS] = runs["n_cases"]
    streams = pd.factorize(pd.Series([entry["stream"] for entry in groups]))[0]
    where = rows[["part", "offset", "table_checksum"]]
    return manifest, runs, where.assign(stream=streams[rows["group_at"].to_numpy()])


def _upgrade(store: Store, manifest: dict[str, Any], rows: pd.DataFrame) -> None:
    """Give a manifest and its rows, in memory, all that earlier releases did not store."""
    manifest.setdefault("extra_metrics", [])
    manifest.setdefault("n_test", 0)
    for entry in [*manifest["groups"], *manifest["learners"]]:
        entry.setdefault("key_parts", {})
    for entry in manifest["learners"]:
        entry.setdefault("on_measurements", {})
    is_ok = rows["status"] == "ok"

    # The first way of counting went by a hash.
    ways = rows["counted_by"].dropna().unique()
    renamed = {way: way.replace("e3fb6a38d3b2f165", "1") for way in ways}
    rows["counted_by"] = rows["counted_by"].astype(object).map(renamed)

    # There was only the checksum in which the order of rows and columns counts.
    rows["checksum"] = rows["table_checksum"].fillna(rows["data_checksum"])

    # Only the message said what kind a warning was.
    warned = rows.loc[is_ok & rows["warnings"].isna() & (rows["message"] != ""), "message"]
    phrases = {
        "chains": ["chains of the posterior disagree"],
        "targets": ["cannot use targets", "has no option 'targets'"],
    }
    kinds = [
        " ".join(kind for kind in phrases if any(one in message for one in phrases[kind])) or "data"
        for message in warned
    ]
    rows["warnings"] = rows["warnings"].astype(object)
    rows.loc[warned.index, "warnings"] = kinds

    # Only the graph said whether it was an equivalence class.
    untold = store.read_graphs(rows[is_ok & rows["is_class"].isna()])
    classes = [row for row, run in untold if run.estimate.is_class]
    rows["is_class"] = rows["is_class"].eq(True) | rows.index.isin(classes)

    # There was no audit. Nor were there continuous variables, so the truth is all that one needs.
    unaudited = rows[is_ok & rows["true_max_parents"].isna()].drop_duplicates(_DATA_SET)
    audits = {row: audit(run.truth.matrix, {}) for row, run in store.read_graphs(unaudited)}
    if audits:
        rows.loc[list(audits), AUDIT] = pd.DataFrame(audits.values(), list(audits), AUDIT, float)


def _wanted_rows(store: Store, manifest: dict[str, Any]) -> pd.DataFrame:
    """The stored rows that the manifest asks for, in its order."""
    rows = best_rows(store.read(), manifest.get("stale", {}))
    rows = rows[rows["replicate"] < manifest["replicates"]]
    for name in ("group", "learner"):
        keys = pd.Series([entry["key"] for entry in manifest[f"{name}s"]], name=name)
        rows = rows.merge(keys.rename_axis(f"{name}_at").reset_index(), on=name)
    is_run = np.ones((len(manifest["groups"]), len(manifest["learners"])), dtype=bool)
    for at, entry in enumerate(manifest["learners"]):
        is_run[entry.get("skips", []), at] = False
    rows = rows[is_run[rows["group_at"], rows["learner_at"]]]
    wanted = is_run.sum() * manifest["replicates"]
    if len(rows) < wanted:
        warnings.warn(
            f"only {len(rows):,} of the study's {wanted:,} runs are stored: run it again to finish",
            stacklevel=_CALLER,
        )
    checksums = rows.groupby(_DATA_SET)["data_checksum"].nunique()
    if (checksums > 1).any():
        source = manifest["groups"][checksums.idxmax()[0]]["columns"]["source"]
        warnings.warn(
            f"the source {source} gave different data for one seed, so its learners are not "
            "paired: draw all its randomness from `seed`",
            stacklevel=_CALLER,
        )
    rows = rows.sort_values(["group_at", "replicate", "learner_at"], ignore_index=True)
    rows["cyclic"] = rows["cyclic"].eq(True)
    return rows.drop(columns=["group", "learner"])


def _described(rows: pd.DataFrame, manifest: dict[str, Any], extras: list[str]) -> pd.DataFrame:
    """The rows' public columns, with those of their groups and learners."""
    outcome = [*_OUTCOME, *extra_counts(extras)]
    outcome += PREDICTION if manifest["n_test"] else []
    outcome += AREAS if rows[AREAS].notna().any(axis=None) else []
    # Failed rows make these floats, even where none of them is wanted any more.
    numbers = ["n_variables", *COUNTS, *extra_counts(extras)]
    rows = rows.astype({name: "int64" for name in numbers if not rows[name].hasnans})
    learners, learner = manifest["learners"], rows["learner_at"].to_numpy()
    described = [
        pd.DataFrame([entry["columns"] for entry in entries]).take(at).reset_index(drop=True)
        for entries, at in ((manifest["groups"], rows["group_at"].to_numpy()), (learners, learner))
    ]
    runs = pd.concat([rows[["n_variables", "replicate", *outcome, *AUDIT]], *described], axis=1)
    if (is_continuous := _has_continuous(rows)).any():
        chosen = pd.DataFrame([one["columns"] | one["on_measurements"] for one in learners])
        for name in {name for one in learners for name in one["on_measurements"]}:
            own = chosen[name].to_numpy()[learner]
            runs[name] = runs[name].astype(object).mask(is_continuous, own)
        runs["has_measurements"] = is_continuous
    if rows["incomplete"].notna().any():
        runs["incomplete"] = rows["incomplete"]
    if rows["warnings"].notna().any():
        runs["warnings"] = ["" if pd.isna(kinds) else kinds for kinds in rows["warnings"]]
    if rows["interventional"].notna().any():
        runs["interventional"] = rows["interventional"].astype("boolean")
    return runs[list(dict.fromkeys([*_FIRST, *outcome, *runs.columns]))]


def _has_fixed_data(rows: pd.DataFrame, groups: list[dict[str, Any]]) -> pd.Series:
    """Whether a user's source gave all the replicates of each row's group the same data."""
    counts = rows.dropna(subset="checksum").groupby("group_at")[["replicate", "checksum"]].nunique()
    fixed = counts.index[(counts["replicate"] > 1) & (counts["checksum"] == 1)]
    if len(fixed):
        warnings.warn(
            f"the source {groups[fixed[0]]['columns']['source']} gave the same data in every "
            "replicate, so its figures have no intervals: to sample rows, see the source `table`",
            stacklevel=_CALLER,
        )
    return rows["group_at"].isin(fixed)


def _has_continuous(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's data set has a continuous variable. A killed run goes by its group."""
    known = rows["has_measurements"].astype(float)
    return known.fillna(known.groupby(rows["group_at"]).transform("max")) == 1


def _recount(
    store: Store, rows: pd.DataFrame, extras: list[str], learners: list[dict[str, Any]]
) -> None:
    """Count from the stored graphs where a row has other metrics, or another revision's."""
    is_earlier = rows["auroc"].notna() & rows["directed_auroc"].isna()
    is_tied = _all_tie(rows)
    is_other = is_earlier | is_tied | (rows["counted_by"] != counter_version(extras))
    stale = rows[(rows["status"] == "ok") & is_other]
    for _, these in stale.groupby("part", observed=True):
        found = []
        for row, (nodes, truth, estimate, given) in store.read_graphs(these):
            if is_tied[row] and estimate.scores is None:
                estimate.scores = np.zeros((len(nodes), len(nodes)))
            found.append(measure(truth, estimate, given, extras))
        for name, column in pd.DataFrame(found, these.index).items():
            rows.loc[these.index, name] = column
    # Before there were directed areas, these runs kept only the scores of pairs.
    method = rows["learner_at"].map(lambda at: learners[at]["columns"]["method"])
    by_pair = (method == "posterior") | (rows["incomplete"] == "impute")
    rows.loc[is_earlier & by_pair, DIRECTED_AREAS] = np.nan


def _all_tie(rows: pd.DataFrame) -> pd.Series:
    """Where a learner that gives scores returned only an empty graph, in which all pairs tie.

    Weights that are all 0 pass for a plain graph. Without this, its worst runs would not count.
    """
    is_scored = rows["auroc"].notna()
    gives_scores = is_scored.groupby(rows["learner_at"]).transform("any")
    return gives_scores & ~is_scored & (weigh(rows, METRICS["undirected_precision"].bottom) == 0)
