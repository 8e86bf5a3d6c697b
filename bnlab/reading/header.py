"""Finding the table among a file's rows: its header, any title above and any note below."""

import itertools
import re

import pandas as pd

from bnlab.core.names import require_unique
from bnlab.reading.grid import Row

_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_TOTAL = re.compile(
    r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|median|sd|std|stdev|min|max|count):?"
)
_SAMPLE = 200


def find_table(rows: list[Row], header: int | None, notes: list[str]) -> pd.DataFrame:
    """The cells under the header, as text. `header` is its line, and 0 says that there is none."""
    if not rows:
        raise ValueError("it is empty")
    if header is None:
        header = _header_line(rows)
    if header and header not in (row.line for row in rows):
        raise ValueError(f"header: line {header} is empty, or lies past the end")
    above = [row for row in rows if row.line <= header]
    body = rows[len(above) :]
    if len(above) > 1:
        notes.append(f"The header is line {header}. The text above it was left out.")
    names = above[-1].cells if header else [""] * len(rows[0].cells)
    body = _without_footer(body, len(names), notes)
    if not body:
        raise ValueError("it has no rows under its header")
    if header and _has_row_names(names, body):
        names = ["", *names]
    needed = max((i + 1 for i, name in enumerate(names) if name), default=len(names))
    for line, cells in body:
        if len(cells) < needed or any(cells[len(names) :]):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the header has {len(names)}: is it cut "
                "short, does a cell with a separator lack its quotes, or is the option sep needed?"
            )
        cells += [""] * (len(names) - len(cells))
    table = pd.DataFrame([cells[: len(names)] for _, cells in body], dtype=object)
    table = table[[i for i, name in enumerate(names) if name or table[i].any()]]
    names = [names[i] or f"column {place}" for place, i in enumerate(table, 1)]
    require_unique(names, "column")
    repeated = (table == names).all(axis=1)
    if len(names) > 1 and repeated.any():
        notes.append(f"The header comes again on line {body[repeated.argmax()].line}: left out.")
        table = table[~repeated].reset_index(drop=True)
    return table.set_axis(names, axis=1)


def _header_line(rows: list[Row]) -> int:
    """The first row that has a cell in every column, unless the rows around it cast doubt."""
    sample = [row for row in rows[:_SAMPLE] if not row.cells[0].startswith("# ")] or rows[:_SAMPLE]
    filled = [{i for i, cell in enumerate(cells) if cell} for _, cells in sample]
    counts = pd.Series([i for one in filled for i in one]).value_counts()
    used = set(counts.index[counts > 0.4 * len(sample)])
    # Programs write an unnamed first column of row numbers.
    needed = used - {min(used)} if len(used) > 1 else used
    at = next((i for i, one in enumerate(filled) if one >= needed and one), 0)
    line, cells = sample[at]
    likeness = [_likeness(sample, i) for i in range(at, min(at + 5, len(sample)))]
    if at and likeness[0] and not _likeness(sample, at - 1):  # a header that lacks a name
        above = sample[at - 1]
        is_wide = len(above.cells) == len(cells) and len(filled[at - 1]) > len(used) / 2
        if is_wide or _has_row_names(above.cells, sample[at:]):
            return above.line
    is_counting = cells == ["", *map(str, range(len(cells) - 1))] or (
        len(cells) > 3 and cells == list(map(str, range(len(cells))))
    )
    if likeness[0] > 0.5 and not (is_counting and at == 0):
        _refuse(sample[at], "looks like data, not like the names of the columns")
    if len(likeness) == 5 and likeness[1] == 0 and min(likeness[2:]) > 0.5 and len(used) > 1:
        second = sample[at + 1]
        if second.cells != cells and len(filled[at + 1]) > 1:
            if second.line > line + 1 and filled[at + 1] >= needed:
                return second.line
            _refuse(second, f"looks like a header, and so does line {line}")
    return line


def _refuse(row: Row, doubt: str) -> None:
    raise ValueError(
        f"line {row.line} ({', '.join(row.cells[:4])[:60]}) {doubt}: give the header's line with "
        "the option header, or 0 if there is none"
    )


def _likeness(rows: list[Row], at: int) -> float:
    """The share of a row's cells that are like data: numbers, or found again below."""
    cells = rows[at].cells
    others = [row.cells for row in rows[at + 1 :]]
    if others.count(cells) == 1:  # a header that comes again
        others.remove(cells)
    alike = [
        bool(_NUMBER.fullmatch(cell)) or any(other[i : i + 1] == [cell] for other in others)
        for i, cell in enumerate(cells)
        if cell
    ]
    return sum(alike) / len(alike)


def _has_row_names(names: list[str], body: list[Row]) -> bool:
    """R gives each row a name, and the header one cell fewer."""
    return all(len(cells) == len(names) + 1 and cells[0] for _, cells in body) and (
        len(names) > 1
        and len({cells[0] for _, cells in body}) == len(body)
        and any(cells[-1] for _, cells in body)
    )


def _without_footer(body: list[Row], width: int, notes: list[str]) -> list[Row]:
    """Leave out the last rows if they are totals or notes, and say so if more may be."""
    end = len(body)
    while end > 1 and width > 1 and _is_footer(body, end - 1):
        end -= 1
    if end < len(body):
        line, label = body[end].line, next(filter(None, body[end].cells))
        notes.append(f"From line {line} on ({label[:40]!r}) is a total or a note: left out.")
    gaps = [b.line for a, b in itertools.pairwise(body[:end]) if b.line > a.line + 1]
    if len(gaps) == 1 and body[end - 1].line - gaps[0] < min(5, end / 4):
        notes.append(f"The rows from line {gaps[0]} on stand apart, but were read as cases.")
    return body[:end]


def _is_footer(body: list[Row], at: int) -> bool:
    """Whether a row starts with a label like no other, and either sums up or has nothing more."""
    line, cells = body[at]
    label = next(filter(None, cells))
    is_apart = len(cells) == 1 or " " in label or line > body[at - 1].line + 1
    if not (_TOTAL.fullmatch(label) or (is_apart and not any(cells[1:]))):
        return False
    place = cells.index(label)
    return not any(other[place : place + 1] == [label] for _, other in body[:at])
