"""The floor: what a random graph with as many edges as the estimate would get."""

from typing import Any

import numpy as np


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
