"""A text file or a workbook as a grid, and finding the table in it, among any title and notes.

A grid has text by line and place, with NA where a row stops short.
"""

import csv
import itertools
import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from bnlab.core import limits
from bnlab.core.files import PathLike
from bnlab.core.names import require_unique, unknown
from bnlab.reading.values import NA_MARKS, NUMBER, PLAIN

SAMPLE = 200  # rows that show a file's form
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_SUMMARY = r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|median|sd|std|stdev):?"
_FOOTER = 10  # rows at most. More than that are cases, whatever they look like.
_SKIP = "leave it out with the option skip, or give the option header ({} keeps it)"
_FLAGS = (
    "Its 0s and 1s may mark interventions, as in Benchpress's files. If so, replace it by a column "
    "'targets' that has {!r} in the rows of the 1s."
)


def checked_path(path: PathLike) -> Path:
    """The path of a file that exists and is within the limit."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"give the path of a file, not {type(path).__name__}")
    path = Path(path).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no file {str(path)!r}")
    limits.require_within(path.stat().st_size, limits.TABLE_BYTES, f"bytes in {path.name}")
    return path


def require_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table past the limits."""
    limits.require_within(n_rows, limits.TABLE_ROWS, "rows")
    limits.require_within(n_columns, limits.VARIABLES, "columns")
    limits.require_within(n_rows * n_columns, limits.TABLE_BYTES, "cells")


def read_text(path: Path, encoding: str, remedy: str) -> str:
    """The file's text, with any kind of line end made a newline."""
    try:
        text = path.read_text(encoding=encoding).removeprefix("\ufeff").rstrip("\n")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"it is not {encoding.upper()} text ({error}): {remedy}") from None
    if "\0" in text:
        raise ValueError(f"it is not {encoding.upper()} text, for it has NUL bytes: {remedy}")
    limits.require_within(text.count("\n"), limits.TABLE_ROWS + SAMPLE, "lines")
    return text


def uncommented(text: str, least: int) -> str:
    """numpy writes its header as a comment, which is the last above a row of `least` numbers."""
    numbers = rf"(?:[ ,;\t]*+(?>{PLAIN}|nan)(?![^\s,;])){{{least},}}+[ \t]*(?:\n|$)"
    return re.sub(rf"\A((?:#.*\n)*?)# (?!of )(?=.*\n(?![,;\t]){numbers})", r"\1", text)


def choose_separator(lines: Iterable[str]) -> str:
    """The separator that CleverCSV finds, unless another would do as well."""
    sample = list(itertools.islice(filter(str.strip, lines), SAMPLE))
    sample = [line for line in sample if not line.startswith("# ")] or sample
    dialect = clevercsv.Detector().detect("\n".join(sample)[:20_000], delimiters="\t;,")
    if not (sep := dialect and dialect.delimiter):
        return " " if all(" " in line.strip() for line in sample) else ","
    for other in sorted({"\t", ";", ","} - {sep}):
        widths = {len(cells) for cells in csv.reader(sample, delimiter=other)}
        if sep != "\t" and len(widths) == 1 and widths != {1}:
            raise ValueError(f"both {sep!r} and {other!r} cut its rows: give the option sep")
    return sep


def split(lines: Iterable[str], sep: str, quote: str = '"') -> pd.DataFrame:
    """The grid of delimited text. A run of spaces is one separator."""
    ended = [f"{line.expandtabs().strip() if sep == ' ' else line}\n" for line in [*lines, ""]]
    reader = csv.reader(ended, delimiter=sep, quotechar=quote, skipinitialspace=True)
    parts, rows, start = [], {}, 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # a stray quote would swallow the rows below it
                next(csv.reader(ended[start : reader.line_num], reader.dialect, strict=True))
            rows[start + 1], start = cells, reader.line_num
            if len(rows) == 5_000 or start == len(ended):
                parts.append(_frame(rows))
                rows.clear()
    except csv.Error as error:
        raise ValueError(f"on line {start + 1}, a quote is never closed ({error})") from None
    return pd.concat(parts)


def read_sheet(path: Path, sheet: str | None, remedy: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The grid of the one sheet with content, or of the one named, and its cells that are no text.

    The grid shows where the table is. Numbers, booleans and times are taken from the second frame.
    """
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(entry.file_size for entry in archive.infolist())
            limits.require_within(unpacked, 2 * limits.TABLE_BYTES, "bytes when unpacked")
        with pd.ExcelFile(path, engine="calamine") as file:
            book = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False)
            merged = {name: file.book.get_sheet_by_name(name).merged_cell_ranges for name in book}
    except (CalamineError, zipfile.BadZipFile):
        raise ValueError("it is damaged, locked, or not an xlsx, xls or ods workbook") from None
    used = [name for name in book if not book[name].empty] if sheet is None else [str(sheet)]
    if len(used) > 1:
        raise ValueError(f"it has the sheets {used}: {remedy}")
    if used and used[0] not in book:
        raise unknown("sheet", sheet, book)
    name = (used or list(book))[0]
    cells = book[name].to_numpy(copy=True)
    for (top, left), (bottom, right) in merged[name] or ():
        if left == right:  # a value for several rows; a wider one is a title or a remark
            cells[top : bottom + 1, left : left + 1] = cells[top : top + 1, left : left + 1]
    texts = _frame(dict(enumerate([list(map(str, row)) for row in cells] or [[]], 1)))
    typed = pd.DataFrame(cells, range(1, len(cells) + 1), dtype=object)
    return texts, typed.mask(typed.map(lambda cell: isinstance(cell, str)))


def _frame(rows: dict[int, list[str]]) -> pd.DataFrame:
    width = max(1, *map(len, rows.values()))
    require_size(max(rows) - SAMPLE, width)
    lists = pa.array(rows.values(), pa.list_(pa.large_string()))
    padded = pc.list_slice(lists, 0, width, return_fixed_size_list=True)
    columns = (pc.utf8_trim_whitespace(pc.list_element(padded, i)) for i in range(width))
    return pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, columns))), list(rows))


def find_table(
    grid: pd.DataFrame, bare: pd.DataFrame, header: int | None, text: list[str], notes: list[str]
) -> tuple[pd.DataFrame, list[int]]:
    """The cases under line `header`, missing wherever `bare` says so, and the columns' places."""
    widths, grid = grid.count(axis=1), grid.fillna("")
    is_filled = (grid != "").astype(bool).any(axis=1)
    apart = grid.index[is_filled & ~is_filled.shift(fill_value=True)]
    if (grid := grid[is_filled]).empty:
        raise ValueError("it is empty")
    if len(grid) > 2 and grid.iloc[2, 0].startswith('{"ImportId":'):
        notes.append("The two rows in which Qualtrics describes its columns were left out.")
        grid = grid.drop(grid.index[1:3])
    if header == 0 and not (is_top := grid[0].str.match("#( |$)").astype(bool).cummin()).all():
        grid = grid[~is_top]  # the comments above the table
    is_guessed = header is None
    header = _header_line(grid[:SAMPLE].astype(object), apart) if header is None else header
    if header and header not in grid.index:
        raise ValueError(f"header: line {header} is empty, skipped, or past the end")
    if header > grid.index[0]:
        notes.append(f"The header is line {header}. The text above it was left out.")
    names = list(grid.loc[header])[: widths[header]] if header else [""] * widths[grid.index[0]]
    body, n = grid.loc[header + 1 :], len(names)
    if n > 1 and names[0] not in text and (end := _footer_line(body, widths, apart)):
        notes.append(f"From {_quoted(body, end)} on is a total or a note: left out.")
        body = body.loc[: end - 1]
    widths = widths[body.index]
    if header and len(body) and n > 1 and all(widths == n + 1) and body[0].is_unique:
        names = ["", *names] if any(body[n]) else names  # R's header leaves out its row names
    needed = max((i + 1 for i, name in enumerate(names) if name), default=n)
    is_long = (body.iloc[:, len(names) :] != "").astype(bool).any(axis=1)
    if len(uneven := body.index[is_long | (widths < needed)]):
        line = uneven[0]
        remedy = "fill it, quote any cell that holds a separator, or give the option sep or skip"
        raise ValueError(f"line {line} has {widths[line]} cells, but the header has {n}: {remedy}")
    places = [i for i, name in enumerate(names) if name or any(body[i])]
    body, names = body[places], [names[i] or f"column {n}" for n, i in enumerate(places, 1)]
    if len(names) > 1 and (again := (body == names).astype(bool).all(axis=1)).any():
        notes.append(f"The header comes again on line {again.idxmax()}: left out.")
        body = body[~again]
    for place, name in reversed(list(enumerate(names))):
        if number := names[:place].count(name):
            names[place] = f"{name}.{number}"  # as by R and pandas
            note = f"The name {name!r} comes again: column {place + 1} is {names[place]!r}."
            is_flag = body.iloc[:, place].str.fullmatch(r"[01]([.,]0+)?").all()
            notes.append(f"{note} {_FLAGS.format(name)}" if is_flag else note)
    require_unique(names, "column")
    body = body.set_axis(names, axis=1)
    is_missing = bare.isin(NA_MARKS).loc[body.index, places].set_axis(names, axis=1)
    if incomplete := [name for name in names if name not in text and is_missing[name].any()]:
        first, where = incomplete[0], ", ".join(map(repr, incomplete))
        mark = body[first][is_missing[first]].iloc[0]
        notes.append(f"Marks such as {mark!r} were read as missing in {where}.")
        body[incomplete] = body[incomplete].mask(is_missing[incomplete])
    if is_guessed and _starts_with_counts(body):
        row, remedy = _quoted(grid, body.index[0]), _SKIP.format(header)
        raise ValueError(f"{row} seems to count each column's states: {remedy}")
    return body, places


def _header_line(rows: pd.DataFrame, apart: pd.Index) -> int:
    """The first row that names the columns, unless the rows around it cast doubt."""
    is_numbered = rows[0].shift(-1, fill_value="").str.isdigit()  # "#" may head the rows' numbers
    is_comment = rows[0].str.startswith("# ") | ((rows[0] == "#") & ~is_numbered)
    rows = rows if is_comment.all() else rows[~is_comment]
    filled, is_number = rows != "", rows.map(lambda cell: bool(re.fullmatch(NUMBER, cell)))
    used = filled.loc[:, filled.mean() > 0.4]
    is_full = (used.iloc[:, 1:] if used.shape[1] > 1 else used).all(axis=1)  # but for row names
    recurs = rows.apply(lambda column: column.duplicated(keep="last"))
    # The share of a row's cells that are like data. A header may come a second time.
    likeness = (is_number | rows.isin(NA_MARKS) | recurs)[filled].astype(float).mean(axis=1)
    line = int(is_full.idxmax())
    if (rows == rows.loc[line]).all(axis=1).sum() == 2 and not is_number.loc[line].any():
        return line
    if likeness[line] or not likeness.loc[line + 1 :].any():  # then the header may lack a name
        line = min([line, *rows.index[(used.mean(axis=1) > 0.5) & (likeness == 0)]])
    cells, counting = list(rows.loc[line]), list(map(str, rows))  # as pandas names columns
    is_counting = cells == ["", *counting[:-1]] or (len(cells) > 3 and cells == counting)
    if likeness[line] > 0.5 and not (is_counting and line == rows.index[0]):
        raise ValueError(f"{_quoted(rows, line)} looks like data: give the option header, or 0")
    if len(below := rows.loc[line + 1 :].index) < 2:
        return line
    second, rest = below[0], below[1:]
    is_odd = len(rest) > 2 and all(likeness[rest[:3]] > 0.5) and filled.loc[second].sum() > 1
    if is_odd and not likeness[second] and second in apart and is_full[second]:
        return int(second)
    is_numeric = is_number.loc[rest].sum() > filled.loc[rest].sum() / 2
    if not likeness[second] and (is_odd or any(is_numeric & filled.loc[second])):
        raise ValueError(f"{_quoted(rows, second)} looks like names or units: {_SKIP.format(line)}")
    return line


def _starts_with_counts(body: pd.DataFrame) -> bool:
    """Whether the first row gives each column's number of states, as in Benchpress's files."""
    if len(body) < 6 or (body.iloc[1:] == body.iloc[0]).any(axis=None):
        return False
    counts = pd.to_numeric(body.iloc[0].astype(object), errors="coerce")
    states = {name: set(column.dropna().unique()) - {"", "?"} for name, column in body[1:].items()}
    is_count = counts == [len(own) for own in states.values()]
    # A small sample lacks some of the states, but its codes from 0 stay below their counts.
    is_above = (
        (pd.to_numeric(list(own), errors="coerce") < counts[name]).all()
        for name, own in states.items()
    )
    return bool(is_count.mean() > 0.5 or (is_count.any() and all(is_above)))


def _footer_line(body: pd.DataFrame, widths: pd.Series, apart: pd.Index) -> int | None:
    """Where the last rows start to be totals or notes that cannot be cases."""
    start = unsure = None
    for line in body.index[:0:-1][:_FOOTER]:
        place, *others = np.flatnonzero(body.loc[line] != "")
        label = body.at[line, place]
        is_value = (
            re.fullmatch(NUMBER, label) or label in NA_MARKS or body[place].eq(label).sum() > 1
        )
        if is_value or (others and not re.fullmatch(_SUMMARY, label)):
            break
        is_note = not others and (widths[line] == 1 or re.match(r"[#*] |\w+: ", label))
        is_apart = line in apart[apart > body.index[0]][:1]  # and no row above it is
        if is_note or is_apart or any(_ends_in_sum(body[i].loc[:line]) for i in others):
            start, unsure = line, None
        elif others:
            unsure = line
    if unsure:
        remedy = "leave it out with the option skip, or keep it with the first column in text"
        raise ValueError(f"{_quoted(body, unsure)} may be a summary: {remedy}")
    return start


def _ends_in_sum(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.str.replace(",", ".").astype(object), errors="coerce")
    return bool(numbers.iloc[-1] and np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1]))


def _quoted(rows: pd.DataFrame, line: int) -> str:
    return f"line {line} ({', '.join(filter(None, rows.loc[line]))[:60]})"
