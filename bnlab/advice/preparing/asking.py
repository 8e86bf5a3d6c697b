"""A table and the options of `advise`, checked against each other before any long work."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

import pandas as pd

from bnlab.advice.preparing.known import known_of, require_variable
from bnlab.advice.preparing.prepare import Prepared, prepare
from bnlab.advice.preparing.states import USUAL_BINS, Bins
from bnlab.core import limits
from bnlab.core.options import Count, check

_Prior = Literal["additive", "bayes", "bdeu", "k2"]


class Asked(NamedTuple):
    """What a user wants to know."""

    prepared: Prepared
    known: dict[str, Any]
    scores: list[str]  # to try in turn
    max_parents: int | None
    outcome: Hashable | None


def ask(
    data: pd.DataFrame,
    *,
    score: str | None = None,
    max_parents: int | None = None,
    bins: Bins = None,
    tiers: Any = None,
    required: Any = None,
    forbidden: Any = None,
    outcome: Hashable | None = None,
    **preparing: Any,
) -> Asked:
    """A count score asks for bins. Continuous variables and context need `additive`."""
    score = check("score", score, _Prior | None)
    if (max_parents := check("max_parents", max_parents, Count | None)) is not None:
        limits.require_within(
            max_parents, limits.ADVICE_PARENTS, "parents for advice (max_parents)"
        )
    counts = score not in (None, "additive")
    prepared = prepare(data, bins=USUAL_BINS if counts and bins is None else bins, **preparing)
    has_context = len(prepared.variables) < prepared.table.shape[1]
    if counts and has_context:
        raise ValueError(f"score: {score!r} cannot take a context out, so leave it to 'additive'")
    usual = ["additive"] if prepared.cuts or has_context else ["bayes", "bdeu"]
    if outcome is not None:
        require_variable("outcome", outcome, prepared.uses, prepared.variables)
    known = known_of(prepared, tiers, required, forbidden)
    return Asked(prepared, known, [score] if score else usual, max_parents, outcome)
