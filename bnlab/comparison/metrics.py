"""The metrics: ratios of counts, areas under curves, chance levels and sortability."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.names import unknown
from bnlab.graph.conversions import of_pairs

PAIR_AREAS = ["auroc", "auprc", "chance_auprc"]
DIRECTED_AREAS = ["directed_auroc", "directed_auprc"]
AREAS = [*PAIR_AREAS, *DIRECTED_AREAS]


def areas(truth: Matrix, scores: Floats, open_pairs: Matrix) -> dict[str, float]:
    """Over the open, unordered pairs."""
    pairs = np.triu(open_pairs, 1)
    return _areas((truth | truth.T)[pairs], of_pairs(scores)[pairs])


def directed_areas(
    truth: Matrix, scores: Floats, open_pairs: Matrix, is_past: Matrix
) -> dict[str, float]:
    """Over the open, ordered pairs. Time directs a pair with a past end, which thus counts once."""
    arcs = open_pairs & ~np.eye(len(truth), dtype=bool) & ~is_past
    found = _areas(truth[arcs], np.where(is_past[:, None], of_pairs(scores), scores)[arcs])
    return {"directed_auroc": found["auroc"], "directed_auprc": found["auprc"]}


def _areas(is_true: Matrix, scores: Floats) -> dict[str, float]:
    """All are NaN unless some pairs are true and some are not.

    `auprc` is the average precision, in which tied pairs enter together. `chance_auprc` is its
    exact mean over all ways to deal the same scores out to the pairs.
    """
    n, n_true = len(is_true), int(is_true.sum())
    if n_true in (0, n):
        return dict.fromkeys(PAIR_AREAS, math.nan)
    # Levels run from the highest score down, and NumPy puts all NaNs together in the last.
    _, level, size = np.unique(-scores, return_inverse=True, return_counts=True)
    true = np.bincount(level, is_true)
    false, taken = size - true, size.cumsum()
    false_below = n - n_true - false.cumsum()
    # Dealt at random, a true pair shares the `taken` places with a fair share of the other ones.
    chance_precision = (1 + (taken - 1) * (n_true - 1) / (n - 1)) / taken
    return {
        "auroc": float(true @ (false_below + false / 2) / (n_true * (n - n_true))),
        "auprc": float(true @ (true.cumsum() / taken) / n_true),
        "chance_auprc": float(size @ chance_precision / n),
    }


def chance_hits(counts: Any) -> Any:
    """The expected number of its edges that are true, for one run or a frame's columns of them."""
    _, pairs, true, learned = _urn(counts)
    return learned * true / np.maximum(pairs, 1)


def p_value(counts: Any) -> float:
    """The chance that it has at least as many true edges as the estimate (Petersen, 2025)."""
    from scipy.stats import hypergeom

    found, pairs, true, learned = _urn(counts)
    return float(hypergeom.sf(found - 1, pairs, true, learned)) if found else 1.0


def _urn(counts: Any) -> tuple[Any, Any, Any, Any]:
    found = counts["tp"] + counts["flip"] + counts["unoriented"]
    true, learned = found + counts["fn"], found + counts["fp"]
    return found, true + counts["fp"] + counts["tn"], true, learned


class Metric(NamedTuple):
    """`top / bottom`, both sums of counts with weights: a share, or else a mean per run."""

    top: Mapping[str, int]
    bottom: Mapping[str, int]
    is_share: bool = True
    is_signed: bool = False  # a mean that is not of counts, but of log probabilities or densities
    per_pair: int = 1  # the most that one pair of variables can add to a mean of counts
    is_time: bool = False  # a mean that is positive and has no upper limit
    is_skewed: bool = False  # a mean in which a few runs can hold most of the spread


_FOUND = {"tp": 1, "flip": 1, "unoriented": 1}
_TWICE_FOUND = dict.fromkeys(_FOUND, 2)
_TRUE, _LEARNED = _FOUND | {"fn": 1}, _FOUND | {"fp": 1}
PAIRS = _TRUE | {"fp": 1, "tn": 1}


def _overlap(part: str) -> dict[str, Metric]:
    tp, fp, fn = (f"{part}_{count}" for count in ("tp", "fp", "fn"))
    return {
        f"{part}_precision": Metric({tp: 1}, {tp: 1, fp: 1}),
        f"{part}_sensitivity": Metric({tp: 1}, {tp: 1, fn: 1}),
        f"{part}_f1": Metric({tp: 2}, {tp: 2, fp: 1, fn: 1}),
    }


CLASS_METRICS = {
    "class_shd": Metric({"class_shd": 1}, {"runs": 1}, False),
    **_overlap("adjacency"),
    **_overlap("arrowhead"),
}
METRICS = {
    "directed_sensitivity": Metric({"tp": 1}, _TRUE),
    "undirected_sensitivity": Metric(_FOUND, _TRUE),
    "undirected_precision": Metric(_FOUND, _LEARNED),
    "false_positive_rate": Metric({"fp": 1}, {"fp": 1, "tn": 1}),
    "direction_ratio": Metric({"tp": 1}, {"tp": 1, "flip": 1}),
    "directed_precision": Metric({"tp": 1}, _LEARNED),
    "directed_f1": Metric({"tp": 2}, _TWICE_FOUND | {"fp": 1, "fn": 1}),
    "undirected_f1": Metric(_TWICE_FOUND, _TWICE_FOUND | {"fp": 1, "fn": 1}),
    "path_sensitivity": Metric({"forward_paths": 1}, {"true_paths": 1}),
    "path_precision": Metric({"forward_paths": 1}, {"learned_paths": 1}),
    "shd": Metric({"flip": 1, "unoriented": 1, "fp": 1, "fn": 1}, {"runs": 1}, False),
    "chance_precision": Metric({"chance_hits": 1}, _LEARNED),
    "chance_sensitivity": Metric({"chance_hits": 1}, _TRUE),
    "confounded_share": Metric({"confounded": 1}, {"fp": 1}),
    "near_miss_share": Metric({"near_misses": 1}, {"fp": 1}),
    "compelled_direction_ratio": Metric(
        {"compelled_tp": 1}, {"compelled_tp": 1, "compelled_flip": 1}
    ),
    "cpdag_shd": Metric({"cpdag_shd": 1}, {"runs": 1}, False),
    **CLASS_METRICS,
    **{
        name: Metric({name: 1}, {f"runs_with_{name}": 1}, False, per_pair=2)
        for name in ("sid", "sid_best", "sid_worst", "parent_aid", "ancestor_aid")
    },
    "test_log_likelihood": Metric({"test_log_likelihood": 1}, {"runs": 1}, False, True),
    "test_accuracy": Metric({"test_accuracy": 1}, {"runs_with_test_accuracy": 1}),
    **{name: Metric({name: 1}, {f"runs_with_{name}": 1}, is_skewed=True) for name in AREAS},
    "seconds": Metric({"seconds": 1}, {"runs": 1}, False, is_time=True, is_skewed=True),
}
_COSTS = [name for name, one in METRICS.items() if not (one.is_share or one.is_signed)]
LOWER_IS_BETTER = ("false_positive_rate", *_COSTS)
MAY_LACK = [name for name, one in METRICS.items() if f"runs_with_{name}" in one.bottom]
# These describe the data or the kind of error, so no value of them is the best.
NO_MERIT = ("chance_", "confounded_share", "near_miss_share")
_OTHER_NAMES = {
    "recall": "directed_sensitivity, or undirected_sensitivity if directions do not count",
    "fdr": "1 minus directed_precision, or 1 minus undirected_precision if directions do not count",
    "fpr": "false_positive_rate",
}
_OTHER_NAMES["tpr"] = _OTHER_NAMES["recall"]


def metric_named(name: Any) -> Metric:
    """The metric of a name that a user gave."""
    if ours := _OTHER_NAMES.get(str(name).lower()):
        raise ValueError(f"unknown metric {name!r}: in bnlab that is {ours}")
    if not isinstance(name, str) or name not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name]


def weigh(counts: Any, weights: Mapping[str, int]) -> Any:
    """The weighted sum of counts that are looked up by name: numbers, or a frame's columns."""
    return sum(weight * counts[name] for name, weight in weights.items())


def per_run(runs: Any, name: str) -> Any:
    """A metric in each row of a frame of counts. 0/0 has no value, and nor has a failed run."""
    counts, metric = runs.assign(runs=1, chance_hits=chance_hits(runs)), METRICS[name]
    return weigh(counts, metric.top) / weigh(counts, metric.bottom)


CRITERIA = ["variance", "r2", "columns"]
AUDIT = [*(f"sortability_{by}" for by in CRITERIA), "sortability_sd", "true_max_parents"]
_MOST_DENSE = 100  # variables, up to which dense products are the quicker


def audit(truth: Matrix, ranks: Mapping[str, Ints]) -> dict[str, float]:
    """Those columns of `AUDIT` that have a value, given the variables' ranks by some criteria.

    Sortability is the share of the pairs of a cause and an effect in which the effect ranks higher,
    a tie counting half. As in Reisach and others (2021), a pair counts once for each length of
    directed path that joins it. `sortability_sd` is its standard deviation over all orders.
    """
    found = {"true_max_parents": float(truth.sum(axis=0).max())}
    if not truth.any():
        return found
    weights = _path_lengths(truth)
    total, net = weights.sum(), weights.sum(axis=1) - weights.sum(axis=0)
    for by, rank in {"columns": np.arange(len(truth)), **ranks}.items():
        agreement = (weights * np.sign(rank - rank[:, None])).sum() / total
        found[f"sortability_{by}"] = (1 + agreement) / 2
    # In a random order, the signs of two pairs with one end in common have a covariance of ±1/3.
    found["sortability_sd"] = np.sqrt(((weights**2).sum() + (net**2).sum()) / 12) / total
    return found


def _path_lengths(dag: Matrix) -> Floats:
    """`[cause, effect]`: how many different lengths the paths between them have."""
    arcs = dag.astype(np.float32) if len(dag) <= _MOST_DENSE else csr_array(dag, dtype=np.float32)
    lengths, joined = np.zeros(dag.shape), arcs > 0
    while (pairs := joined.nonzero())[0].size:
        lengths[pairs] += 1
        joined = joined @ arcs > 0
    return lengths
