"""A study's `knowledge`: handing a learner the true order, or a share of the true arcs."""

import inspect
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from bnlab.core.arrays import Matrix
from bnlab.core.names import unknown
from bnlab.core.options import Share, check
from bnlab.core.plugins import Plugin
from bnlab.graph.orders import add_arcs, random_order

Hint = str | float | None


def check_hint(hint: Any, method: Plugin) -> Hint:
    """The canonical form of `knowledge`, if `method` can honour it."""
    if isinstance(hint, str) and hint != "order":
        raise unknown("knowledge", hint, ["order", "a share such as 0.25"])
    if hint != "order" and not (hint := check("knowledge", hint, Share | None)):
        return None
    option = "tiers" if hint == "order" else "required"
    if option not in inspect.signature(method.function).parameters:
        raise ValueError(f"{method.name} cannot honour knowledge: it has no option {option!r}")
    for clash in ("tiers", "required", "forbidden", "order"):
        if method.options.get(clash):
            raise ValueError(f"give {method.name} either knowledge or {clash}, not both")
    return hint


def inform(
    method: Plugin, hint: Hint, truth: Matrix, names: tuple[Hashable, ...], seed: int
) -> tuple[Plugin, Matrix | None, Matrix | None]:
    """The learner with its knowledge, the arcs that it must have, and those that it may not.

    All learners on a data set get the same order, and a larger share includes a smaller one.
    """
    if hint is None:
        return method, None, None
    rng = np.random.default_rng([seed, 1])
    if isinstance(hint, str):
        order = random_order(truth, rng)
        place = np.argsort(order)
        told = replace(method, options=method.options | {"tiers": [[names[i]] for i in order]})
        return told, None, place[:, None] > place
    arcs = rng.permutation(np.argwhere(truth))[: round(hint * truth.sum())]
    # Past its own limit a learner could only fail, and it would fail on the hardest data sets.
    given = add_arcs(len(truth), arcs.tolist(), method.settings.get("max_parents"))
    required = [(names[a], names[b]) for a, b in arcs if given[a, b]]
    return replace(method, options=method.options | {"required": required}), given, None
