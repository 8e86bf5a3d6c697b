"""The words for columns, their values and their estimates, in figures, tables and sentences."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

_TITLES = {
    "n_cases": "Cases",
    "n_variables": "Variables",
    "method": "Search",
    "rank": "Rank",
    "column": "Column",
    "use": "Use",
    "states": "States",
    "n_missing": "Missing",
    "n_edges": "Edges",
    "best_for": "Best for",
    "call": "Call",
    "difference": "Difference",
    "n_runs": "Runs",
    "n_failed": "Failed",
    "n_data_sets": "Data sets",
    "source_max_parents": "Most parents in the truth",
    "learner_max_parents": "Most parents learned",
    "source_hidden": "Share of variables hidden",
    "source_noise": "Measurement error",
    "source_degree": "Average degree",
    "source_missing": "Share of values missing",
    "source_missing_kind": "Missingness mechanism",
    "source_intervened": "Share of cases intervened on",
    "learner_incomplete": "Treatment of missing values",
    "interventional": "Interventional equivalence class",
    "worth": "Observational cases per interventional case",
    "table_rows": "Rows in the table",
    "any_hidden": "Any hidden",
    "n_real": "Hidden causes",
    "n_claimed": "Claims",
    "share_found": "Share found",
    "share_decidable": "Share decidable",
    "share_real": "Claims that are real",
    "claims_per_network": "Claims per network",
    "learner_by": "Sorted by",
    "sortability_variance": "Sortability by variance",
    "sortability_r2": "Sortability by R²",
    "sortability_columns": "Sortability by column order",
    "sortability_sd": "Spread of sortability by chance",
    "true_max_parents": "Most parents of a true variable",
    "tp": "Right",
    "flip": "Flipped",
    "unoriented": "Unoriented",
    "fp": "False",
    "fn": "Missed",
    "tn": "Rightly absent",
    "directed_sensitivity": "Directed sensitivity",
    "undirected_sensitivity": "Undirected sensitivity",
    "undirected_precision": "Undirected precision",
    "false_positive_rate": "False positive rate",
    "direction_ratio": "Direction ratio",
    "directed_precision": "Directed precision",
    "undirected_f1": "Undirected F1",
    "path_sensitivity": "Path sensitivity",
    "path_precision": "Path precision",
    "shd": "Structural Hamming distance",
    "chance_precision": "Precision by chance",
    "chance_sensitivity": "Sensitivity by chance",
    "confounded_share": "False edges that are confounded",
    "near_miss_share": "False edges that are near misses",
    "compelled_direction_ratio": "Direction ratio where decidable",
    "cpdag_shd": "SHD between CPDAGs",
    "sid": "Structural intervention distance",
    "class_shd": "Class SHD",
    "adjacency_precision": "Adjacency precision",
    "adjacency_sensitivity": "Adjacency sensitivity",
    "adjacency_f1": "Adjacency F1",
    "arrowhead_precision": "Arrowhead precision",
    "arrowhead_sensitivity": "Arrowhead sensitivity",
    "arrowhead_f1": "Arrowhead F1",
    "adjacency_tp": "Right edges",
    "adjacency_fp": "False edges",
    "adjacency_fn": "Missed edges",
    "arrowhead_tp": "Right arrowheads",
    "arrowhead_fp": "False arrowheads",
    "arrowhead_fn": "Missed arrowheads",
    "parent_aid": "Parent adjustment distance",
    "ancestor_aid": "Ancestor adjustment distance",
    "test_log_likelihood": "Held-out log-likelihood",
    "test_accuracy": "Held-out accuracy",
    "seconds": "Seconds",
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "chance_auprc": "AUPRC by chance",
}
_DISTANCES = ("shd", "cpdag_shd", "class_shd", "sid", "parent_aid", "ancestor_aid")


def title(column: Any) -> str:
    """The words for a column of `runs` or of a summary. Other names stay as they are."""
    name = str(column)
    if name in _TITLES:
        return _TITLES[name]
    if name.startswith(("source_", "learner_")):
        name = name.split("_", 1)[1].replace("_", " ")
    elif name not in ("source", "learner", "score", "status", "message", "replicate"):
        return name
    return name.capitalize()


def word(level: Any) -> str:
    """One value of a column, as text."""
    if pd.isna(level):
        return "none"
    return f"{level:g}" if isinstance(level, float) else str(level)


def estimate(row: Any, metric: str) -> str:
    """A summary's metric and, where it has one, its interval: `0.461 (0.456 to 0.465)`."""
    value, low, high = row[metric], row.get(f"{metric}_low"), row.get(f"{metric}_high")
    if pd.isna(value):
        return "undefined"
    digits = 1 if metric in _DISTANCES and value >= 1 else 4 if 0 < abs(value) < 0.01 else 3
    if metric == "seconds" and value > 0:  # three figures, since times span many powers of ten
        digits = max(0, 2 - math.floor(math.log10(value)))
    while low is not None and 1e-9 < high - low < 10.0**-digits and digits < 5:
        digits += 1
    interval = "" if pd.isna(low) else f" ({low:.{digits}f} to {high:.{digits}f})"
    return f"{value:.{digits}f}{interval}"


def first_sentence(text: str, names: Iterable[str]) -> str:
    """With its full stop and the space after that. A full stop within one of `names` ends none."""
    masked = text
    for name in sorted(names, key=len, reverse=True):
        masked = masked.replace(name, "_" * len(name))
    end = masked.find(". ")
    return text if end < 0 else text[: end + 2]
