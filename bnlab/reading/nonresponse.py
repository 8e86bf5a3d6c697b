"""States and value labels, such as "No answer", that stand for a missing value."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlab.reading.values import _IF_MISSING, TEXT

_PHRASES = (
    "no (answer|response|reply)|non ?response|unanswered|inapplicable|does not apply"
    "|not (answered|applicable|ascertained|asked|recorded|reported|stated)"
    "|(refused|refusal|declined)( to (answer|say|state))?|(prefer not to|rather not) (answer|say)"
    "|(i )?(don.?t|do not) know|keine angabe|wei(ß|ss) nicht|verweigert"
)
# In a column of text these could be states, but as value labels they mark no answer.
_LABELS = "missing( value| data)?|no data|not available|unknown|skipped|dk|n/?a|iap|nap"
# Some words are an outcome, as of a loan or a treatment, where another state is their opposite.
_OPPOSITES = {
    "refus|declined": "accepted|approved|granted|consented|improved|increased",
    "answer|respon|reply": "answered|respon[sd]e|replied|partial",
    "appl": "applies|applicable",
    "available": "available",
    "skipped": "complete",
}


def nonresponse(column: pd.Series, labels: Mapping[Any, str], notes: list[str]) -> list[str]:
    """Which of a column's states, or of the labels of its codes, give no answer.

    As a state, nonresponse would join any two questions that the same people left unanswered.
    """
    seen = column.dropna().unique()
    words = pd.Series([labels.get(code, "") for code in seen] if labels else seen).astype(TEXT)
    spaced = words.str.lower().str.replace("[-_ ]+", " ", regex=True).str.strip()
    # A label may repeat its code, or join two reasons, as in "-8. Don't know / refused".
    one = f"({_PHRASES}|{_LABELS})" if labels else f"({_PHRASES})"
    pattern = rf"([(\[]? ?\d+[\]).:=]* +)?[(\[]?{one}( ?(/|,|;|or) ?{one})*[\]).]?"
    if not (is_phrase := spaced.str.fullmatch(pattern)).any():
        return []
    answers = spaced[~is_phrase]
    is_missing = is_phrase & (len(answers) > 1)  # or else nothing would be left to vary
    for phrase, opposite in _OPPOSITES.items():
        if answers.str.contains(opposite).any():
            is_missing &= ~spaced.str.contains(phrase)
    for word in words[is_phrase & ~is_missing]:
        notes.append(f"In {column.name!r}, {word!r} was read as an outcome. {_IF_MISSING}")
    if found := words[is_missing].tolist():
        phrases, remedy = ", ".join(map(repr, found)), "The option text keeps every value."
        notes.append(f"Read as missing in {column.name!r}: {phrases}. {remedy}")
    return found
