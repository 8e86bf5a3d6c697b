"""`read_table`: a user's table, from any of the files that hold one."""

import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bnlab.core.files import PathLike
from bnlab.core.frames import as_text
from bnlab.core.names import name_list, unknown
from bnlab.core.options import Count, Natural, check
from bnlab.reading import grid, typed_files
from bnlab.reading.grid import find_table
from bnlab.reading.values import (
    NA_MARKS,
    NUMBER,
    TEXT,
    as_states,
    interpret,
    is_typed,
    labelled,
    nonresponse,
    without,
)

_QUOTED_NA = re.compile(f'"(?:{"|".join(sorted(NA_MARKS))})"')


def read_table(
    path: PathLike,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    skip: int | Iterable[int] = (),
    sheet: str | None = None,
    encoding: str = "utf-8",
    missing: Iterable[Any] | Mapping[str, Any] = (),
    text: Iterable[str] = (),
    keep_case: bool = False,
) -> pd.DataFrame:
    """Read a table as it was saved. The options settle what a file leaves open.

    Parameters
    ----------
    path : str or path
        Delimited text; xlsx, xls or ods; Parquet; ARFF; or a file of SPSS, Stata or SAS.
    sep : str, optional
        The separator: one character, `tab` or `space`.
    decimal : "." or ",", optional
        The decimal mark.
    header : int, optional
        The line with the names, from 1, or 0 for none.
    skip : int or list of int
        The lines to leave out, from 1.
    sheet : str, optional
        Which of a workbook's sheets.
    encoding : str
        Such as `cp1252` or `utf-16`.
    missing : list or dict
        More missing values: for all columns, by column, or both, as in `[-99, {"age": [0]}]`.
    text : list of str
        Columns to keep exactly as typed.
    keep_case : bool
        Whether `Yes` and `yes` are different states.

    Returns
    -------
    DataFrame
        Numbers and text, and any other types that the file declares. What was merged or left out
        is said in a warning, and in `attrs["notes"]`.

    Examples
    --------
    >>> import pathlib, tempfile, bnlab
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "plants.csv")
    ...     _ = file.write_text("height;soil\\n1,5;clay\\n?;sand\\n2,25;clay\\n")
    ...     bnlab.read_table(file)
       height  soil
    0    1.50  clay
    1     NaN  sand
    2    2.25  clay
    """
    path = grid.checked_path(path)
    header = check("header", header, Natural | None)
    decimal = check("decimal", decimal, Literal[".", ","] | None)
    keep_case = check("keep_case", keep_case, bool)
    skip = [check("skip", line, Count) for line in name_list(skip, "line")]
    text, suffix = list(map(str, name_list(text, "column"))), path.suffix.lower()
    notes: list[str] = []
    labels: dict[str, Any] = {}
    typed = None  # a grid's cells that are no text; the other files declare whole columns
    try:
        if suffix in typed_files.STATISTICAL:
            table, labels = typed_files.read_statistical(path, encoding)
        elif suffix in (".parquet", ".pq"):
            table = typed_files.read_parquet(path)
        elif suffix == ".arff":
            table = typed_files.read_arff(_lines(path, encoding))
        else:
            cells, bare, typed, sep = _read_grid(path, sep, sheet, encoding, skip)
            cells = cells.drop(skip, errors="ignore") if skip else cells
            table, places = find_table(cells, bare, header, text, notes)
            typed = typed.reindex(columns=places).set_axis(table.columns, axis=1)
        if table.empty:
            raise ValueError("it has no rows")
        grid.require_size(*table.shape)
        marks = _marks(missing, text, table.columns)
        for name, column in table.items():
            column = _without_blanks(column, [""] if name in text else ["", "?"])
            if name in text:
                table[name] = as_text(without(column, marks[name], True)).infer_objects()
            else:
                own = labels.get(name) or {}
                column = without(column, marks[name], keep_case, own)
                if own or not is_typed(column):
                    column = without(column, nonresponse(column, own, notes), True, own)
                table[name] = labelled(column, own, notes) if own else column
        texts = table.drop(columns=text).select_dtypes("string")
        if typed is None:
            found = {name: as_states(column, keep_case, notes) for name, column in texts.items()}
            notes += [
                f"{name!r} has only numbers, but the file declares it as text, so it stays text."
                for name, column in texts.items()
                if column.count() and column.dropna().str.fullmatch(NUMBER).all()
            ]
        else:  # a number such as -99.9 has many spellings, so it is looked for again
            columns = interpret(texts, typed, decimal, sep, keep_case, notes)
            found = {name: without(column, marks[name], keep_case) for name, column in columns}
        table = pd.DataFrame(dict(table) | found)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    for note in notes:
        warnings.warn(f"{path.name}: {note}", stacklevel=2)
    table.attrs = {"notes": notes} if notes else {}
    return table.reset_index(drop=True)


def _read_grid(
    path: Path, sep: str | None, sheet: str | None, encoding: str, skip: list[int]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, str | None]:
    """The grid; the same without any NA in quotes; its cells that are no text; any separator."""
    if path.suffix.lower() in (".numbers", ".json", ".zip", ".gz", ".rds", ".rdata"):
        raise ValueError("save it as CSV, xlsx or Parquet")
    if path.suffix.lower() in grid.WORKBOOKS:
        cells, typed = grid.read_sheet(path, sheet, "choose one with the option sheet")
        return cells, cells, typed, None
    lines, skipped = _lines(path, encoding), set(skip)
    sep = sep or grid.choose_separator(one for i, one in enumerate(lines, 1) if i not in skipped)
    sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(str(sep), sep)
    if not isinstance(sep, str) or len(sep) != 1:
        raise ValueError(f"sep: should be one character, tab or space, not {sep!r}")
    cells = bare = grid.split(lines, sep)
    if any(map(_QUOTED_NA.search, lines)):  # the splitter does not say what was in quotes
        bare = grid.split((_QUOTED_NA.sub('""', line) for line in lines), sep)
    return cells, bare, pd.DataFrame(), sep


def _without_blanks(column: pd.Series, blanks: list[str]) -> pd.Series:
    """The column in its own type, or else as text, in which the blanks are missing."""
    if column.dtype == "category":
        return without(column, blanks, keep_case=True)
    if is_typed(column):
        return column
    if column.dtype != TEXT:
        column = as_text(column).astype(TEXT).str.strip()
    return column.mask(column.isin(blanks))


def _lines(path: Path, encoding: str) -> list[str]:
    remedy = "save it as UTF-8, or give the option encoding, such as cp1252 or utf-16"
    return grid.read_text(path, encoding, remedy).split("\n")


def _marks(missing: Any, text: list[str], names: pd.Index) -> dict[str, list[str]]:
    """Each column's marks of a missing value."""
    marks: dict[str, list[str]] = {name: [] for name in names}
    is_list = pd.api.types.is_list_like(missing) and not isinstance(missing, Mapping)
    for entry in [*(missing if is_list else [missing]), dict.fromkeys(text, "")]:
        by_column = entry if isinstance(entry, Mapping) else dict.fromkeys(names, entry)
        for name, own in by_column.items():
            if str(name) not in marks:
                raise unknown("column", name, names)
            marks[str(name)] += map(str, name_list(own, "mark"))
    return marks
