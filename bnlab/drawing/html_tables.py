"""Text and frames as HTML for people: words for headings, and each metric with its interval."""

import html
import math
import numbers
from typing import Any

import pandas as pd

from bnlab.drawing.words import estimate, title

_MOST_ROWS = 20
_VERDICTS = {"Holds": "good", "Fails": "bad", "Depends on pooling": "mixed"}


def paragraph(text: str) -> str:
    """Text as a paragraph."""
    return f"<p>{html.escape(text)}</p>"


def to_html(frame: pd.DataFrame, columns: list[Any], caption: str) -> str:
    """The `columns` of `frame`. All text is escaped."""
    head = "".join(f"<th>{html.escape(title(column))}</th>" for column in columns)
    body = "".join(
        f"<tr>{''.join(_cell(row, column) for column in columns)}</tr>"
        for row in frame.to_dict("records")
    )
    return (
        f'<figure class="table"><figcaption>{html.escape(caption)}</figcaption><div class="scroll">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></figure>"
    )


def first_rows(frame: pd.DataFrame, caption: str, columns: list[str] | None = None) -> str:
    """As many rows as a notebook's cell should show. The caption says if there are more."""
    cut = f": the first {_MOST_ROWS} of {len(frame):,}" if len(frame) > _MOST_ROWS else ""
    return to_html(frame.head(_MOST_ROWS), columns or list(frame), f"{caption}{cut}.")


def _cell(row: dict[Any, Any], column: Any) -> str:
    value = row[column]
    if f"{column}_low" in row:
        point, _, interval = estimate(row, column).partition(" ")
        return f'<td class="number">{point}<br><small>{interval.strip("()")}</small></td>'
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return f'<td class="number">{_number(value)}</td>'
    first, *rest = (html.escape(line) for line in ("" if value is None else str(value)).split("\n"))
    if first in _VERDICTS:
        first = f'<strong class="{_VERDICTS[first]}">{first}</strong>'
    if column == "rank":
        first = first.replace(" ", "&nbsp;")
    first = first.replace("(", "<wbr>(")
    return f"<td>{first}{''.join(f'<br><small>{line}</small>' for line in rest)}</td>"


def _number(value: Any) -> str:
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if math.isnan(value):
        return "&ndash;"
    if abs(value) >= 1000 or value == 0:
        return f"{value:,.0f}"
    if 0.01 <= abs(value) < 10:
        return f"{value:.3f}"
    return f"{value:.4g}" if abs(value) > 1 else f"{value:.2g}"
