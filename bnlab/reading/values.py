"""What cells mean: a number, a state, a missing value, or nonresponse such as "No answer"."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from bnlab.core.names import listed

TEXT = "string[pyarrow]"  # a sixth of the memory of Python's strings
# As in R and pandas, but for None, which is a state in several of the standard networks.
NA_MARKS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null"}
_SIGNS = {"*", ".", "#div/0!", "#value!", "#null!", "#num!", "#ref!", "#nv"}  # NA among numbers
_WORDS = {"-", *map(str.lower, NA_MARKS)}  # and these, in a continuous variable
_OTHER = {".": ",", ",": "."}
_SPACERS = " '\u00a0\u202f"
_NUMBERS = {
    mark: rf"(?:[-+−]?(?:(?:\d+|[1-9]\d?\d?(?:[{other}{_SPACERS}]\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[-+]?[Ii]nf(?:inity)?)"
    for mark, other in _OTHER.items()
}
NUMBER = f"(?:{'|'.join(_NUMBERS.values())})"
PLAIN = r"(?i:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?))"
_CODE = r"(?:0\d+|\d{16,})"  # as a number it would lose a zero, or its last digits
_FEW = 10  # values, beyond which numbers are continuous and not discrete
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal"}  # as `infer_dtype` names them
_OTHER_TYPES = {"boolean", "date", "datetime", "datetime64", "time", "timedelta", "timedelta64"}
_IF_MISSING = "If it is a missing value, give it in the option missing."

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


def is_typed(column: pd.Series) -> bool:
    """Whether its values are all numbers, all booleans, or all times of one kind."""
    return column.dtype.kind in "iufbmM" or infer_dtype(column) in _NUMERIC | _OTHER_TYPES


def without(
    column: pd.Series, marks: list[str], keep_case: bool, labels: Mapping[Any, str] = {}
) -> pd.Series:
    """The column with each mark missing, whether it is a value, in any spelling, or its label."""

    def key(value: object) -> str:  # three zeros may be thousands
        return spelling_key(re.sub(r"(?<=\d)[.,](?!000$)0+$| 00:00:00$", "", str(value)), keep_case)

    if not (keys := set(map(key, marks))):
        return column
    if column.dtype == "category":  # `remove_categories` would sort the rest
        return column.cat.set_categories([s for s in column.cat.categories if key(s) not in keys])
    is_missing = column.isin([code for code, label in labels.items() if key(label) in keys])
    if infer_dtype(column) in _NUMERIC:
        return column.mask(is_missing | _is_among(column, marks))
    values = [one for one in column.dropna().unique() if key(one) in keys]
    return column.mask(is_missing | column.isin(values))


def _is_among(column: pd.Series, marks: list[str]) -> pd.Series:
    """Where numbers equal a mark, as it is or as single precision would store it."""
    spelt = [re.sub(r",(?!\d{3}$)", ".", mark) for mark in marks]
    codes = np.array([float(one) for one in spelt if re.fullmatch(PLAIN, one)])
    # A double of -99.9000015 was once a single, but one of 100,000,000 need not be 99,999,999.
    is_single = str(column.dtype).lower() in ("float32", "float[pyarrow]")
    rounded = codes if is_single else codes[codes != codes.round()]
    return column.astype(float).isin([*codes, *rounded.astype(np.float32).tolist()])


def labelled(codes: pd.Series, labels: dict[Any, str], notes: list[str]) -> pd.Series:
    """Codes as their labels, in the codes' order, if each has a label of its own."""
    names = {code: labels[code] for code in codes.dropna().unique().tolist() if code in labels}
    if len(set(names.values())) == codes.nunique():
        return codes.astype("category").cat.rename_categories(names)
    if names:
        notes.append(f"{codes.name!r} keeps its codes, as not each has its own label: {names}.")
    return codes


def interpret(
    cells: pd.DataFrame,
    typed: pd.DataFrame,
    decimal: str | None,
    sep: str | None,
    keep_case: bool,
    notes: list[str],
) -> Iterator[tuple[str, pd.Series]]:
    """Type each column of a grid. A cell that `typed` has keeps that value, and hints at nothing.

    `sep` is the file's separator, which hints at its decimal mark.
    """
    given = {name: typed[name].reindex(one.dropna().index).dropna() for name, one in cells.items()}
    marks = {name: _decimal_marks(column, given[name], decimal) for name, column in cells.items()}
    shown = {own[0] for own in marks.values() if len(own) == 1}
    for name, column in cells.items():
        written = column.drop(given[name].index)
        if marks[name]:
            codes, texts = pd.factorize(written)
            # Programs that write decimal commas separate with semicolons or tabs.
            is_open = sep == ";" or (sep == "\t" and texts.str.isdigit().any())
            usual = min(shown) if len(shown) == 1 else None if shown or is_open else "."
            values = _numbers(name, texts, marks[name], usual, notes)
            values = values.reindex(codes).set_axis(written.index).reindex(cells.index)
            yield name, whole_as_integers(values.fillna(given[name].astype(float)))
        elif written.isna().all() and is_typed(given[name]):
            yield name, given[name].infer_objects().reindex(cells.index)
        else:
            if len(given[name]) and infer_dtype(given[name]) not in _NUMERIC:
                notes.append(f"{name!r} is text, since its cells are of several types.")
            yield name, as_states(column, keep_case, notes)


def whole_as_integers(values: pd.Series) -> pd.Series:
    """Floats as integers, if all are whole and none is missing."""
    is_whole = (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if is_whole else values


def spelling_key(text: str, keep_case: bool) -> str:
    """What the spellings of one state share. In genotypes such as AA and Aa, case is the state."""
    text = unicodedata.normalize("NFC", text)
    return text if keep_case or re.fullmatch(r"(?i)(([a-z])/?\2)+", text) else text.casefold()


def _decimal_marks(column: pd.Series, given: pd.Series, decimal: str | None) -> list[str]:
    """The decimal marks under which a column is all numbers. `given` is its typed cells."""
    if len(given) and infer_dtype(given) not in _NUMERIC:
        return []
    values = pd.Index(column.dropna().unique())
    is_continuous = len(values) > _FEW + 1 or values.str.contains(r"[.,]\d*[1-9]").any()
    texts = pd.Index(column.drop(given.index).dropna().unique()) if len(given) else values
    numbers = texts[~texts.str.lower().isin(_SIGNS | _WORDS if is_continuous else _SIGNS)]
    if (numbers.empty and given.empty and not texts.empty) or numbers.str.fullmatch(_CODE).any():
        return []
    return [mark for mark in decimal or ".," if numbers.str.fullmatch(_NUMBERS[mark]).all()]


def _numbers(
    name: str, texts: pd.Index, marks: list[str], usual: str | None, notes: list[str]
) -> pd.Series:
    mark = marks[0] if len(marks) == 1 else usual
    if len(marks) == 2 and len(ambiguous := texts[texts.str.contains(r"\d[.,]")]):
        text = ambiguous[0]
        if mark is None or (mark == "." and "," in text):
            remedy = "give the decimal mark, '.' or ',', with the option decimal"
            raise ValueError(f"in {name!r}, {text} could be a fraction or thousands: {remedy}")
    if (is_missing := texts.str.lower().isin(_SIGNS | _WORDS)).any():
        sign = texts[is_missing][0]
        notes.append(f"Among the numbers of {name!r}, {sign!r} was read as missing.")
    plain = pd.Series(texts).str.replace(f"[{_OTHER[mark or '.']}{_SPACERS}]", "", regex=True)
    plain = plain.mask(is_missing).str.replace(",", ".").str.replace("−", "-")
    values = plain.astype("float64[pyarrow]").astype(float)
    may_be_code = (values % 1 > 0) | texts.str.contains("[eE]")  # as are 1.10 and 10E1
    if len(merged := values[values.duplicated(keep=False) & may_be_code]):
        same = listed(texts[values == merged.iloc[0]])
        notes.append(f"In {name!r}, {same} were read as one. The option text keeps them apart.")
    return values


def as_states(column: pd.Series, keep_case: bool, notes: list[str]) -> pd.Series:
    """Each text as its state, which has the commonest of its spellings."""
    name, (codes, texts) = column.name, pd.factorize(column)
    counts = np.bincount(codes[codes >= 0])
    whole = texts.str.replace(r"^(-?\d+)[.,]00?$", r"\1", regex=True).tolist()
    keys = [spelling_key(text, keep_case) for text in whole]
    spelling = {keys[i]: whole[i] for i in np.argsort(-counts, kind="stable")[::-1]}
    states = [spelling[key] for key in keys]
    if merged := [f"{a!r} as {b!r}" for a, b in zip(whole, states, strict=True) if a != b]:
        some = listed(merged)
        notes.append(f"Merged in {name!r}: {some}. The option keep_case keeps them apart.")
    is_word = ~texts.str.fullmatch(NUMBER).astype(bool)
    if len(marks := texts[texts.str.lower().isin(_SIGNS | _WORDS)]):
        notes.append(f"In {name!r}, {marks[0]!r} was read as a state. {_IF_MISSING}")
    elif 0 < counts[is_word].sum() <= counts.sum() / 4:
        notes.append(f"{name!r} is text, since {texts[is_word][0]!r} is no number. {_IF_MISSING}")
    return pd.Series(states, dtype="str").reindex(codes).set_axis(column.index)


def nonresponse(column: pd.Series, labels: Mapping[Any, str], notes: list[str]) -> list[str]:
    """Which of a column's states, or of the labels of its codes, give no answer.

    As a state, nonresponse would join any two questions that the same people left unanswered.
    """
    seen = column.dropna().unique()
    texts = pd.Index([labels.get(code, "") for code in seen] if labels else seen).astype(TEXT)
    words = texts[texts.str.contains("[A-Za-z]{2}|[Nn]/[Aa]")]  # numbers may be too many for a loop
    # A label may repeat its code, or join two reasons, as in "-8. Don't know / refused".
    one = f"({_PHRASES}|{_LABELS})" if labels else f"({_PHRASES})"
    pattern = re.compile(rf"([(\[]? ?\d+[\]).:=]* +)?[(\[]?{one}( ?(/|,|;|or) ?{one})*[\]).]?")
    spaced = {word: re.sub("[-_ ]+", " ", word.lower()).strip() for word in words}
    phrases = [word for word in spaced if pattern.fullmatch(spaced[word])]
    answers = "\n".join(spaced[word] for word in spaced if word not in phrases)
    outcomes = [own for own, other in _OPPOSITES.items() if phrases and re.search(other, answers)]
    is_all = np.count_nonzero(~texts.isin(phrases)) < 2  # nothing would be left to vary
    found = []
    for word in phrases:
        if is_all or any(re.search(outcome, spaced[word]) for outcome in outcomes):
            notes.append(f"In {column.name!r}, {word!r} was read as an outcome. {_IF_MISSING}")
        else:
            found.append(word)
    if found:
        some, remedy = ", ".join(map(repr, found)), "The option text keeps every value."
        notes.append(f"Read as missing in {column.name!r}: {some}. {remedy}")
    return found
