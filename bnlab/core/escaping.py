"""Keeping users' text as text in the spreadsheets and the Python that we write."""

from typing import Any

import pandas as pd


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
