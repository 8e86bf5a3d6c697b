"""What a user knows, checked against the table and cut down to its variables."""

from collections.abc import Hashable
from typing import Any

from bnlab.advice.preparing.prepare import Prepared
from bnlab.advice.preparing.uses import CONTEXT
from bnlab.core.names import require_names, unknown
from bnlab.core.options import check
from bnlab.learning.knowledge import Arcs, Tiers, as_matrices


def known_of(prepared: Prepared, tiers: Any, required: Any, forbidden: Any) -> dict[str, Any]:
    """Those that say anything, as options of `learn`.

    What they say of a column that is no variable needs no saying, unless it is a required arc.
    """
    tiers = check("tiers", tiers, Tiers) or []
    required = check("required", required, Arcs) or []
    forbidden = check("forbidden", forbidden, Arcs) or []
    for option, groups in {"tiers": tiers, "required": required, "forbidden": forbidden}.items():
        for name in (name for group in groups for name in group):
            _require_column(option, name, prepared.uses)
    for arc in required:
        if prepared.uses[arc[0]] != CONTEXT:  # which acts on all anyway
            require_variable("required", arc[0], prepared.uses, prepared.variables)
        require_variable("required", arc[-1], prepared.uses, prepared.variables)
    variables = set(prepared.variables)
    known = {
        "tiers": [kept for tier in tiers if (kept := [one for one in tier if one in variables])],
        "required": [tuple(arc) for arc in required if variables.issuperset(arc)],
        "forbidden": [tuple(arc) for arc in forbidden if variables.issuperset(arc)],
    }
    as_matrices(tuple(prepared.variables), **known)  # to refuse a contradiction at once
    return {option: value for option, value in known.items() if value}


def require_variable(
    option: str, name: Hashable, uses: dict[Hashable, str], variables: list[Hashable]
) -> None:
    """Refuse a name that is not in the network, with the reason."""
    _require_column(option, name, uses)
    if name not in variables:
        raise ValueError(f"{option}: {name!r} is not in the network, since it is {uses[name]}")


def _require_column(option: str, name: Hashable, uses: dict[Hashable, str]) -> None:
    require_names([name], "column")
    if name not in uses:
        raise ValueError(f"{option}: {unknown('column', name, map(str, uses))}")
