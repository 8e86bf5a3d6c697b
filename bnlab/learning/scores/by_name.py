"""The names of the scores, as an option."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from bnlab.core.names import unknown
from bnlab.learning.scores.counts.formulas import COUNT_SCORES
from bnlab.learning.scores.moments.formulas import MOMENT_SCORES

SCORES = (*COUNT_SCORES, *MOMENT_SCORES)
_ALIASES = {"bic": "mdl"}


def _canonical(name: Any) -> str:
    if not isinstance(name, str) or name not in (*SCORES, *_ALIASES):
        raise unknown("score", name, [*SCORES, *_ALIASES])
    return _ALIASES.get(name, name)


Score = Annotated[str, BeforeValidator(_canonical)]
