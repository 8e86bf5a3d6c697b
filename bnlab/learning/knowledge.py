"""Prior knowledge for a search: required arcs, forbidden arcs and tiers."""

from collections.abc import Hashable, Mapping, Set
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from bnlab.core.arrays import Floats, Matrix
from bnlab.core.names import require_unique
from bnlab.core.series import lags_of
from bnlab.graph import Graph, dag_matrix, from_matrix, mark_pairs
from bnlab.learning.scores.seam import Encoded

OPTIONS = ("required", "forbidden", "tiers")


def _lists(value: Any) -> list[list[Hashable]]:
    if value is None:
        return []
    is_list = pd.api.types.is_list_like
    items = list(value) if is_list(value) else [value]
    if not all(map(is_list, items)):
        raise ValueError(
            f"must be a list of lists of columns, not {value!r} "
            "(in a study file it takes one more pair of brackets)"
        )
    return [sorted(item, key=repr) if isinstance(item, Set) else list(item) for item in items]


def _arcs(value: Any) -> list[list[Hashable]]:
    if isinstance(value, Graph):
        if value.undirected:
            a, b = value.undirected[0]
            raise ValueError(f"takes arcs, but the edge {a!r} - {b!r} has no direction")
        if value.marked:
            a, mark, b = value.marked[0]
            raise ValueError(f"takes arcs, but the edge {a!r} {mark} {b!r} is marked")
        value = value.arcs
    arcs = list(value) if pd.api.types.is_list_like(value) else value
    if isinstance(arcs, list) and any(isinstance(arc, Set) for arc in arcs):
        raise ValueError("an arc is (parent, child), in an order that a set does not have")
    return sorted(_lists(arcs), key=repr)


def _tiers(value: Any) -> list[list[Hashable]]:
    if isinstance(value, Set):
        raise ValueError("must be in order, which a set is not")
    return _lists(value)


Arcs = Annotated[Any, PlainValidator(lambda value: _arcs(value) or None)]
Tiers = Annotated[Any, PlainValidator(lambda value: _tiers(value) or None)]


class Knowledge(NamedTuple):
    """What a search may do, each matrix as `[parent, child]`."""

    max_parents: int
    required: Matrix
    forbidden: Matrix  # by name or by tier
    allowed: Matrix  # the required arcs too
    before: Matrix  # what any order of the variables must respect
    sizes: Floats  # as in `Encoded`, as is the next
    room: Floats


def compile_knowledge(
    data: Encoded, max_parents: int | None, required: Any, forbidden: Any, tiers: Any
) -> Knowledge:
    """Check the knowledge against the data and against itself."""
    names, n = data.names, len(data.names)
    cap = n - 1 if max_parents is None else min(max_parents, n - 1)
    must, banned, earlier = as_matrices(names, required, forbidden, tiers)
    if required:
        if must.sum(axis=0).max() > cap:
            child = int(must.sum(axis=0).argmax())
            raise ValueError(f"{names[child]!r} has more required parents than max_parents={cap}")
        if (is_over := (data.sizes @ must > data.room) | data.is_too_wide(must)).any():
            child = int(is_over.argmax())
            raise ValueError(f"the required parents of {names[child]!r} {data.excess(child)}")
    banned |= earlier.T
    # An arc at a one-state variable, or into one that was always set, changes no score. So no
    # search would ever delete it.
    allowed = (np.outer(data.can_vary, data.can_vary & (data.n_scored > 0)) & ~banned) | must
    np.fill_diagonal(allowed, False)
    return Knowledge(cap, must, banned, allowed, must | earlier, data.sizes, data.room)


def as_matrices(
    names: tuple[Hashable, ...], required: Any, forbidden: Any, tiers: Any
) -> tuple[Matrix, Matrix, Matrix]:
    """The three, if they agree with each other and with time: nothing acts on a past column."""
    must, banned = _mark("required", names, required), _mark("forbidden", names, forbidden)
    rank = tier_ranks(names, tiers)
    earlier, is_past = rank[:, None] < rank, lags_of(names) > 0
    if (backward := earlier & np.outer(~is_past, is_past)).any():
        a, b = np.argwhere(backward)[0]
        raise ValueError(f"tiers: {names[a]!r} cannot come before {names[b]!r}, which is past")
    banned[:, is_past] = True
    earlier |= np.outer(is_past, ~is_past)
    if required:
        for conflict, cause in (
            (is_past, "runs into the past"),
            (banned, "is also forbidden"),
            (earlier.T, "goes against the tiers"),
        ):
            if (must & conflict).any():
                a, b = np.argwhere(must & conflict)[0]
                raise ValueError(f"the required arc {names[a]!r} -> {names[b]!r} {cause}")
        dag_matrix(from_matrix(names, must | earlier), "the required arcs, with any tiers,")
    return must, banned, earlier


def known_matrices(
    names: tuple[Hashable, ...], options: Mapping[str, Any]
) -> tuple[Matrix, Matrix, Matrix]:
    """`as_matrices` of the prior knowledge among a learner's options."""
    return as_matrices(names, *map(options.get, OPTIONS))


def _mark(option: str, names: tuple[Hashable, ...], arcs: Any) -> Matrix:
    try:
        return mark_pairs(names, arcs or ())
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def tier_ranks(names: tuple[Hashable, ...], tiers: Any) -> Floats:
    """The number of each variable's tier. One in no tier has NaN, and so is free."""
    rank = np.full(len(names), np.nan)
    if tiers:
        require_unique([name for tier in tiers for name in tier], "tier member")
        position = {name: i for i, name in enumerate(names)}
        for level, tier in enumerate(tiers):
            for name in tier:
                if name not in position:
                    raise ValueError(f"tiers: {name!r} is not a column")
                rank[position[name]] = level
    return rank
