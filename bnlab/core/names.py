"""Users' names and text: checked, listed, and kept as text in what we write."""

import difflib
import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a sentence, as "a, b and c". Of more than `most`, as "a, b and 3 others"."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} others"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def unknown(
    what: str, name: object, known: Iterable[str], owners: Mapping[str, list[str]] | None = None
) -> ValueError:
    """The error for a name that is not among `known`, with the nearest one that is.

    `owners` has names that are good elsewhere, each with what takes it.
    """
    known, owners = list(dict.fromkeys(known)), owners or {}
    if not known:
        return ValueError(f"unknown {what} {name!r}: there are none")
    by_case = {option.lower(): option for option in [*owners, *known]}
    typed = str(name).lower()
    # Other tools go by initials, and "hc" is nearer in spelling to "mmhc" than to "hill_climb".
    close = [one for one in by_case if "_" in one and _initials(one) == typed]
    close = close or difflib.get_close_matches(typed, by_case, n=1)
    if not close:
        hint = "known"
    elif (nearest := by_case[close[0]]) in known:
        hint = f"did you mean {nearest!r}? Known"
    else:
        hint = f"{nearest!r} is for {listed(owners[nearest], most=20)}. Known here"
    return ValueError(f"unknown {what} {name!r}; {hint}: {', '.join(known)}")


def _initials(name: str) -> str:
    return "".join(word[:1] for word in name.split("_"))


def require_names(names: Iterable[Any], what: str) -> None:
    """Refuse what cannot be a name, such as the list that a stray pair of brackets makes."""
    for name in names:
        try:
            hash(name)
        except TypeError:
            raise ValueError(
                f"{reprlib.repr(name)} cannot be the name of a {what}: "
                "is there a pair of brackets too many?"
            ) from None


def require_unique(names: Sequence[Hashable], what: str) -> None:
    """Refuse a name that occurs twice."""
    require_names(names, what)
    if len(set(names)) < len(names):
        raise ValueError(f"duplicate {what} name {Counter(names).most_common(1)[0][0]!r}")


def name_list(names: Any, what: str) -> list[Hashable]:
    """One name or several, as a list without repeats."""
    given = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    require_names(given, what)
    return list(dict.fromkeys(given))


def require_same_names(
    first: Sequence[Hashable], second: Sequence[Hashable], titles: tuple[str, str]
) -> None:
    """Refuse two different sets of names, and say how they differ."""
    if set(first) == set(second):
        return
    differences = []
    for title, own, other in zip(titles, (first, second), (set(second), set(first)), strict=True):
        if extra := [repr(name) for name in own if name not in other]:
            differences.append(f"only in {title}: {listed(extra, most=8)}")
    raise ValueError(f"the variables differ ({'; '.join(differences)})")


def to_csv(frame: pd.DataFrame) -> bytes:
    """A frame as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        safe[column] = frame[column].astype(object).map(_inert)
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n").encode()


def from_csv(cell: str) -> str:
    """A cell without the apostrophe that `to_csv` may have given it."""
    bare = cell.removeprefix("'")
    return bare if _inert(bare) == cell else cell


def as_keywords(options: dict[str, Any]) -> str:
    """The end of a call in Python, each option after a comma."""
    return "".join(f", {name}={value!r}" for name, value in options.items())


def _inert(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
