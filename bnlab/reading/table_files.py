"""`read_table`: a user's table from delimited text, xlsx, Parquet or ARFF."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pandas as pd

from bnlab.core import limits
from bnlab.core.files import PathLike
from bnlab.core.frames import as_text
from bnlab.core.names import require_unique
from bnlab.core.options import Natural, check
from bnlab.reading.grid import checked_path, choose_separator, read_sheet, read_text, split
from bnlab.reading.header import find_table
from bnlab.reading.values import interpret, is_missing

_ATTRIBUTE = r"""(?im)^[ \t]*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(?:(\{.*\})|(\w+)).*"""
_REMEDY = "save it as UTF-8, or give the option encoding, such as cp1252 or utf-16"


def read_table(
    path: PathLike,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    missing: Iterable[str] = (),
    keep_case: bool = False,
) -> pd.DataFrame:
    """Read a table as it was saved. The options settle what a file leaves open.

    Parameters
    ----------
    path : str or path
        Text cut by commas, semicolons or tabs; xlsx; Parquet; or ARFF.
    sep : str, optional
        The separator: one character, or `tab`.
    decimal : "." or ",", optional
        The decimal mark.
    header : int, optional
        The line with the names, from 1, or 0 for none.
    sheet : str, optional
        Which of a workbook's sheets.
    encoding : str
        Such as `cp1252` or `utf-16`.
    missing : list of str
        Marks of a missing value, besides a blank cell and `?`.
    keep_case : bool
        Whether `Aa` and `aa` are different states.

    Returns
    -------
    DataFrame
        Numbers and text. What was merged or left out is said in a warning, and in `attrs["notes"]`.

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
    path = checked_path(path)
    header = check("header", header, Natural | None)
    decimal = check("decimal", decimal, Literal[".", ","] | None)
    keep_case = check("keep_case", keep_case, bool)
    gaps = ["", "?", *map(str, missing if pd.api.types.is_list_like(missing) else [missing])]
    notes: list[str] = []
    try:
        table, sep = _read(path, sep, header, sheet, encoding, notes)
        _require_size(*table.shape)
        texts = table.select_dtypes(["object", "string"]).astype(object)
        table[texts.columns] = interpret(texts, gaps, decimal, sep, not keep_case, notes)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    for name in table.columns.difference(texts.columns):
        if (marked := is_missing(as_text(table[name]), gaps, not keep_case)).any():
            table[name] = table[name].mask(marked)
        if isinstance(table[name].dtype, pd.CategoricalDtype):
            states = table[name].cat.categories
            table[name] = table[name].cat.remove_categories(
                states[is_missing(pd.Series(states.astype(str)), gaps, not keep_case)]
            )
    for note in notes:
        warnings.warn(f"{path.name}: {note}", stacklevel=2)
    table.attrs = {"notes": notes} if notes else {}
    return table


def _read(
    path: Path,
    sep: str | None,
    header: int | None,
    sheet: str | None,
    encoding: str,
    notes: list[str],
) -> tuple[pd.DataFrame, str | None]:
    """The table, with text where the format has no types, and any separator."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".sav", ".dta", ".json", ".zip", ".gz"):
        raise ValueError("save it as CSV, xlsx, Parquet or ARFF")
    if suffix in (".parquet", ".pq"):
        return _parquet(path), None
    if suffix in (".xlsx", ".xlsm"):
        return find_table(read_sheet(path, sheet), header, notes), None
    text = read_text(path, encoding, _REMEDY)
    if suffix == ".arff":
        return _arff(text), None
    sep = "\t" if sep in ("tab", r"\t") else sep or choose_separator(text)
    return find_table(split(text, sep), header, notes), sep


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        sizes = pq.read_metadata(path)
        _require_size(sizes.num_rows, sizes.num_columns)
        table = pd.read_parquet(path)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is not a whole Parquet file ({error})") from None
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    for name in table.select_dtypes(exclude=["number", "category"]):
        table[name] = as_text(table[name]).str.strip()
    return table


def _arff(text: str) -> pd.DataFrame:
    import arff

    text = re.sub(_ATTRIBUTE, _plain_attribute, text).replace("\t", " ")
    try:
        parsed = arff.loads(text)
    except arff.ArffException as error:
        raise ValueError(
            f"it is not valid ARFF ({type(error).__name__}, line {error.line})"
        ) from None
    table = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    for name, kind in parsed["attributes"]:
        if isinstance(kind, list):
            require_unique(kind, f"{name!r} state")
            table[name] = pd.Categorical(table[name], [one for one in kind if one is not None])
        else:
            table[name] = as_text(table[name])
    return table


def _plain_attribute(found: re.Match[str]) -> str:
    """The library knows no dates or ranges, cuts an `integer` short, and is strict on spaces."""
    name, states, kind = found.groups()
    if states is None and kind.lower() in ("numeric", "real", "integer", "date"):
        kind = "string" if kind.lower() == "date" else "numeric"
    return f"@attribute {name} {states or kind}"


def _require_size(n_rows: int, n_columns: int) -> None:
    if not n_rows:
        raise ValueError("it has no rows")
    limits.require_within(n_rows, limits.TABLE_ROWS, "rows")
    limits.require_within(n_columns, limits.VARIABLES, "columns")
    limits.require_within(n_rows * n_columns, limits.TABLE_BYTES, "cells")
