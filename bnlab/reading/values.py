"""What cells of text mean: a number, a state, or a gap."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

_MARKERS = {"na", "n/a", "#n/a", "nan", "null", ".", "-", "#div/0!", "#value!", "#null!", "#nv"}
_OTHER = {".": ",", ",": "."}
_NUMBERS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d?\d?(?:[{other} '\u00a0\u202f]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[-+]?[Ii]nf"
    )
    for mark, other in _OTHER.items()
}
_CODE = re.compile(r"0\d+|\d{16,}")  # as a number it would lose a zero, or its last digits
_FEW = 10  # values, beyond which numbers are measurements and not states


def interpret(
    cells: pd.DataFrame,
    missing: Collection[str],
    decimal: str | None,
    sep: str | None,
    merge_case: bool,
    notes: list[str],
) -> pd.DataFrame:
    """Type each column. `sep` is the file's separator, which hints at its decimal mark."""
    coded = {
        name: pd.factorize(column.mask(is_missing(column, missing, merge_case)))
        for name, column in cells.items()
    }
    marks = {name: _marks(texts, decimal) for name, (_, texts) in coded.items()}
    shown = {own[0] for own in marks.values() if len(own) == 1}
    columns = {}
    for name, (codes, texts) in coded.items():
        if marks[name]:
            # Programs that write decimal commas separate with semicolons or tabs.
            is_open = sep == ";" or (sep == "\t" and any(map(str.isdigit, texts)))
            usual = min(shown) if len(shown) == 1 else None if shown or is_open else "."
            values = _numbers(str(name), texts, marks[name], usual, notes)
        else:
            values = _states(str(name), texts, np.bincount(codes[codes >= 0]), merge_case, notes)
        columns[name] = pd.Series(values).reindex(codes).reset_index(drop=True)
    return pd.DataFrame(columns)


def is_missing(column: pd.Series, missing: Collection[str], any_case: bool) -> pd.Series:
    """Where a column of text has one of the marks, in any spelling that is the same state."""

    def key(text: str) -> str:
        return re.sub(r"(?<=\d)[.,]0+$", "", text.casefold() if any_case else text)

    marks = set(map(key, missing))
    return column.isin([text for text in column.dropna().unique() if key(text) in marks])


def _marks(texts: pd.Index, decimal: str | None) -> list[str]:
    """The decimal marks under which a column is all numbers."""
    numbers = [text for text in texts if text.lower() not in _MARKERS]
    # Among a few whole numbers, NA may well be a state.
    is_measured = len(numbers) > _FEW or any(re.search(r"[.,]\d*[1-9]", one) for one in numbers)
    if any(map(_CODE.fullmatch, numbers)) or (len(numbers) < len(texts) and not is_measured):
        return []
    return [mark for mark in decimal or ".," if all(map(_NUMBERS[mark].fullmatch, numbers))]


def _numbers(
    name: str, texts: pd.Index, marks: list[str], usual: str | None, notes: list[str]
) -> np.ndarray:
    markers = [text for text in texts if text.lower() in _MARKERS]
    mark = marks[0] if len(marks) == 1 else usual
    doubtful = next((text for text in texts if re.search(r"\d[.,]", text)), None)
    if doubtful and (
        mark is None or (len(marks) == 2 and _OTHER[mark] in doubtful and mark == ".")
    ):
        raise ValueError(
            f"in column {name!r}, {doubtful} could be a fraction or thousands: give the decimal "
            "mark, '.' or ',', with the option decimal"
        )
    if markers:
        notes.append(f"Among the numbers of {name!r}, {markers[0]!r} was read as missing.")
    mark = mark or "."
    plain = str.maketrans(f"{mark}−", ".-", f"{_OTHER[mark]} '\u00a0\u202f")
    values = np.array(
        [np.nan if text in markers else float(text.translate(plain)) for text in texts]
    )
    is_whole = len(values) and (abs(values) < 2**53).all() and (values == values.round()).all()
    return values.astype(np.int64) if is_whole else values


def _states(
    name: str, texts: pd.Index, counts: np.ndarray, merge_case: bool, notes: list[str]
) -> pd.Index:
    """Each text as its state, which has the commonest of its spellings."""
    whole = [re.sub(r"^(-?\d+)[.,]00?$", r"\1", text) for text in texts]
    keys = [unicodedata.normalize("NFC", text.casefold() if merge_case else text) for text in whole]
    spelling: dict[str, str] = {}
    for i in np.argsort(-counts, kind="stable"):
        spelling.setdefault(keys[i], whole[i])
    states = [spelling[key] for key in keys]
    if merged := [
        f"{old!r} as {new!r}" for old, new in zip(whole, states, strict=True) if old != new
    ]:
        notes.append(
            f"Merged in {name!r}: {', '.join(merged[:5])}{' and more' * (len(merged) > 5)}. The "
            "option keep_case keeps them apart."
        )
    for marker in (text for text in texts if text.lower() in _MARKERS):
        notes.append(
            f"In {name!r}, {marker!r} was read as a state. If it marks a gap, give it in the "
            "option missing."
        )
    return pd.Index(states, dtype="str")
