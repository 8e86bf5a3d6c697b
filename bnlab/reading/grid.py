"""A text file or a workbook as a grid: text by line and place, with NA where a row stops short."""

import csv
import itertools
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path

import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from bnlab.core import limits
from bnlab.core.files import PathLike
from bnlab.core.names import unknown

SAMPLE = 200  # rows that show a file's form
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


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
    except (LookupError, UnicodeError):
        raise ValueError(f"it is not {encoding.upper()} text: {remedy}") from None
    if "\0" in text:
        raise ValueError(f"it is not {encoding.upper()} text, for it has NUL bytes: {remedy}")
    limits.require_within(text.count("\n"), limits.TABLE_ROWS + SAMPLE, "lines")
    return text


def choose_separator(lines: Iterable[str]) -> str:
    """The separator that CleverCSV finds, unless another would do as well."""
    sample = list(itertools.islice(filter(str.strip, lines), SAMPLE))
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
