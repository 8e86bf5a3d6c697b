"""Finding the table among a file's rows: its header, any title above and any note below."""

import re

import pandas as pd

from bnlab.graph import require_unique
from bnlab.reading.grid import Row

_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?")
_SAMPLE = 200


def find_table(rows: list[Row], header: int | None, notes: list[str]) -> pd.DataFrame:
    """The cells under the header, as text. `header` is its line, and 0 says that there is none."""
    if not rows:
        raise ValueError("it is empty")
    if header is None:
        header = _header_line(rows)
    if header and header not in (row.line for row in rows):
        raise ValueError(f"header: line {header} is empty, or lies past the end")
    above, body = (
        [row for row in rows if side(row.line)] for side in (header.__ge__, header.__lt__)
    )
    if len(above) > 1:
        notes.append(f"The header is line {header}. The text above it was left out.")
    names = above[-1].cells if header else [""] * len(rows[0].cells)
    body = _without_footer(body, len(names), notes)
    if len(body) > 1 and _TOTAL.fullmatch(label := next(filter(None, body[-1].cells))):
        place = body[-1].cells.index(label)
        if not any(cells[place : place + 1] == [label] for _, cells in body[:-1]):
            notes.append(
                f"Line {body.pop().line} ({label!r}) sums up the others, and was left out."
            )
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
    """The first row that has a cell in every column, unless it looks like those below."""
    sample = rows[:_SAMPLE]
    filled = [{i for i, cell in enumerate(cells) if cell} for _, cells in sample]
    counts = pd.Series([i for one in filled for i in one]).value_counts()
    used = set(counts.index[counts > 0.4 * len(sample)])
    # Programs write an unnamed first column of row numbers.
    needed = used - {min(used)} if len(used) > 1 else used
    at = next((i for i, one in enumerate(filled) if one >= needed and one), 0)
    line, cells = sample[at]
    if (
        at
        and _has_row_names(sample[at - 1].cells, sample[at:])
        and _is_data(cells, sample[at + 1 :])
    ):
        return sample[at - 1].line
    counting = [list(map(str, range(first, first + len(cells)))) for first in (0, 1)]
    if _is_data(cells, sample[at + 1 :]) and (at or len(cells) < 4 or cells not in counting):
        raise ValueError(
            f"line {line} ({', '.join(cells[:4])[:60]}) looks like data, not like the names of all "
            "the columns: give the header's line with the option header, or 0 if there is none"
        )
    return line


def _is_data(cells: list[str], below: list[Row]) -> bool:
    """Whether most cells are numbers, or come again in their columns."""
    others = [row.cells for row in below if row.cells != cells]
    alike = [
        bool(_NUMBER.fullmatch(cell)) or any(other[i : i + 1] == [cell] for other in others)
        for i, cell in enumerate(cells)
        if cell
    ]
    return sum(alike) > len(alike) / 2


def _has_row_names(names: list[str], body: list[Row]) -> bool:
    """R gives each row a name, and the header one cell fewer."""
    return all(len(cells) == len(names) + 1 and cells[0] for _, cells in body) and (
        len(names) > 1
        and len({cells[0] for _, cells in body}) == len(body)
        and any(cells[-1] for _, cells in body)
    )


def _without_footer(body: list[Row], width: int, notes: list[str]) -> list[Row]:
    """Lone cells at the end are a note if an empty line, or their length, sets them apart."""
    end = len(body)
    while end > 1 and width > 1 and not any(body[end - 1].cells[1:]):
        end -= 1
    if end == len(body):
        return body
    (line, cells), before = body[end], body[end - 1]
    if len(cells) > 1 and line == before.line + 1 and " " not in cells[0]:
        return body
    notes.append(f"The text from line {line} on ({cells[0][:40]!r}) is no row, and was left out.")
    return body[:end]
