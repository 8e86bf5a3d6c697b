"""`read_table`: a user's table, from any of the files that hold one."""

import codecs
import re
import shlex
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
from pyreadstat import PyreadstatError, ReadstatError

from bnlab.core.files import PathLike
from bnlab.core.frames import as_text
from bnlab.core.limits import TABLE_ROWS
from bnlab.core.names import name_list, require_unique, unknown
from bnlab.core.options import Count, Natural, check
from bnlab.reading import grid, values
from bnlab.reading.values import NA_MARKS, NUMBER, TEXT, is_typed, without

_STATISTICAL = (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt")
_ISO_DATE = "yyyy-MM-dd'T'HH:mm:ss"
# ARFF gives the form of a date in the letters of Java's SimpleDateFormat.
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"}
_DATE_FIELDS |= {"M": "%m", "d": "%d", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"}
_DATE_FIELDS |= {"a": "%p", "Z": "%z", "X": "%z"}
_ENCODING = "save it as UTF-8, or give the option encoding, such as cp1252 or utf-16"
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
        Delimited text; xlsx, xls or ods; Parquet; ARFF; or a file of SPSS, Stata or SAS. It can
        have 50 MB, a million rows and 2,000 columns.
    sep : str, optional
        The separator: one character, `tab` or `space`. By default the file shows it.
    decimal : "." or ",", optional
        The decimal mark of numbers that are written as text, where `1,234` leaves it open.
    header : int, optional
        The line with the names, from 1, or 0 for none. By default it is found below any title.
    skip : int or list of int
        The lines to leave out, from 1. So `skip=2` leaves out line 2 alone, and not two lines.
    sheet : str, optional
        The name of a workbook's sheet, if several have content.
    encoding : str, default "utf-8"
        Such as `cp1252` or `utf-16`. Files of SPSS, Stata and SAS usually declare their own.
    missing : list or dict
        More missing values: for all columns, by column, or both, as in `[-99, {"age": [0]}]`. A
        value label stands for its code. Blanks, `?`, `NA` and the like are always missing, and so
        is nonresponse such as "No answer". `None` is a state.
    text : list of str
        Columns to keep exactly as typed, in which only a blank is missing: codes such as `1.10`,
        or `NA` for Namibia. A column with value labels then has its codes.
    keep_case : bool, default False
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
        if suffix in _STATISTICAL:
            table, labels = _read_statistical(path, encoding)
        elif suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        elif suffix == ".arff":
            table = _read_arff(grid.read_text(path, encoding, _ENCODING).split("\n"))
        elif suffix in (".numbers", ".json", ".zip", ".gz", ".rds", ".rdata"):
            raise ValueError("save it as CSV, xlsx or Parquet")
        else:
            if suffix in grid.WORKBOOKS:
                cells, typed = grid.read_sheet(path, sheet, "choose one with the option sheet")
                bare, sep = cells, None
            else:
                content, typed = grid.read_text(path, encoding, _ENCODING), pd.DataFrame()
                content = grid.uncommented(content, 1) if header is None else content
                cells, bare, sep = _split(content, sep, skip)
            cells = cells.drop(skip, errors="ignore") if skip else cells
            table, places = grid.find_table(cells, bare, header, text, notes)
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
                    column = without(column, values.nonresponse(column, own, notes), True, own)
                table[name] = values.labelled(column, own, notes) if own else column
        texts = table.drop(columns=text).select_dtypes("string")
        if typed is None:
            found = {name: values.as_states(one, keep_case, notes) for name, one in texts.items()}
            notes += [
                f"{name!r} has only numbers, but the file declares it as text, so it stays text."
                for name, column in texts.items()
                if column.count() and column.dropna().str.fullmatch(NUMBER).all()
            ]
        else:  # a number such as -99.9 has many spellings, so it is looked for again
            columns = values.interpret(texts, typed, decimal, sep, keep_case, notes)
            found = {name: without(column, marks[name], keep_case) for name, column in columns}
        table = pd.DataFrame(dict(table) | found)
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    for note in notes:
        warnings.warn(f"{path.name}: {note}", stacklevel=2)
    table.attrs = {"notes": notes} if notes else {}
    return table.reset_index(drop=True)


def _split(text: str, sep: str | None, skip: list[int]) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The grid, the same without any NA in quotes, and the separator."""
    lines, skipped = text.split("\n"), set(skip)
    sep = sep or grid.choose_separator(one for i, one in enumerate(lines, 1) if i not in skipped)
    sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(str(sep), sep)
    if not isinstance(sep, str) or len(sep) != 1:
        raise ValueError(f"sep: should be one character, tab or space, not {sep!r}")
    cells = bare = grid.split(lines, sep)
    if any(map(_QUOTED_NA.search, lines)):  # the splitter does not say what was in quotes
        bare = grid.split((_QUOTED_NA.sub('""', line) for line in lines), sep)
    return cells, bare, sep


def _without_blanks(column: pd.Series, blanks: list[str]) -> pd.Series:
    """The column in its own type, or else as text, in which the blanks are missing."""
    if column.dtype == "category":
        return without(column, blanks, keep_case=True)
    if is_typed(column):
        return column
    if column.dtype != TEXT:
        column = as_text(column).astype(TEXT).str.strip()
    return column.mask(column.isin(blanks))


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


def _read_parquet(path: Path) -> pd.DataFrame:
    """The table, in which a named index is a column."""
    try:
        sizes = pq.read_metadata(path)
        grid.require_size(sizes.num_rows, sizes.num_columns)
        table = pd.read_parquet(path)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is not a whole Parquet file ({error})") from None
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    # Arrow restores only the categoricals whose states are text.
    for own in (pq.read_schema(path).pandas_metadata or {}).get("columns", []):
        name = str(own["name"])
        if own["pandas_type"] == "categorical" and name in table:
            table[name] = pd.Categorical(table[name], ordered=own["metadata"]["ordered"])
    return table


def _read_statistical(path: Path, encoding: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The codes, with NaN for those declared missing, and each column's value labels."""
    kind = path.suffix.lower()[1:]
    read = getattr(pyreadstat, f"read_{ {'zsav': 'sav', 'xpt': 'xport'}.get(kind, kind) }")
    try:
        name = codecs.lookup(encoding).name.removesuffix("-sig")  # iconv knows fewer of its names
        options: dict[str, Any] = {} if name == "utf-8" or kind == "por" else {"encoding": name}
        table, about = read(str(path), row_limit=TABLE_ROWS + 1, **options)
        labels = about.value_labels
        for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
            if kind == "sas7bdat" and catalog.is_file():
                labels |= pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
    except (ReadstatError, PyreadstatError, UnicodeError, LookupError) as error:
        raise ValueError(f"it is damaged, or needs the option encoding ({error})") from None
    table = table.infer_objects()  # numbers among which stood missing codes such as .a
    singles = [name for name, own in about.readstat_variable_types.items() if own == "float"]
    table = table.astype(dict.fromkeys(table[singles].select_dtypes(float), "float32"))
    return table, {name: labels.get(key) for name, key in about.variable_to_label.items()}


def _read_arff(lines: list[str]) -> pd.DataFrame:
    """The table, with its declared types. SciPy's reader knows no strings or sparse rows."""
    rows = ((line, words) for line, one in enumerate(lines, 1) if (words := _words(one, line)))
    names, types, states, cases = [], [], [], {}
    for line, (keyword, *rest) in rows:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@attribute" and len(rest) > 1:
            names.append(rest[0])
            types.append(rest[1:])
            states.append(rest[2:-1] if rest[1] == "{" else [])
        elif keyword.lower() != "@relation":
            raise ValueError(f"line {line} is not ARFF's @relation, @attribute or @data")
    require_unique(names, "column")
    zeros = {str(place): own[0] if own else "0" for place, own in enumerate(states)}
    for line, row in rows:
        if row[0] in ("{", "{}"):  # a sparse row lists places and values
            row = list((zeros | dict(zip(row[1:-1:2], row[2::2], strict=True))).values())
        if len(row) != len(names):
            raise ValueError(f"line {line} has {len(row)} values for {len(names)} attributes")
        cases[line] = row
    table = pd.DataFrame(list(cases.values()), list(cases), names, dtype=object)
    for name, (kind, *form), own in zip(names, types, states, strict=True):
        if own:
            require_unique(own, f"{name!r} state")
            if len(odd := table[name][~table[name].isin([*own, "?"])]):
                line, value = odd.index[0], odd.iloc[0]
                raise ValueError(f"line {line} has {value!r}, which is no state of {name!r}")
            table[name] = pd.Categorical(table[name], dict.fromkeys([*own, "?"]))
        elif kind.lower() in ("numeric", "real", "integer", "date"):
            table[name] = _parsed(table[name], kind.lower(), " ".join(form) or _ISO_DATE)
    return table


def _parsed(cells: pd.Series, kind: str, form: str) -> pd.Series:
    """An attribute's numbers, which have a decimal point, or its dates, which have `form`."""

    def field(run: re.Match[str]) -> str:
        return _DATE_FIELDS.get(run[0]) or _DATE_FIELDS.get(run[0][0], run[0].strip("'"))

    cells = cells.mask(cells.isin(["?", *NA_MARKS]))
    if kind == "date":
        pattern = re.sub(r"'[^']*'|([A-Za-z])\1*", field, form)
        found = pd.to_datetime(cells, format=pattern, errors="coerce", utc="%z" in pattern)
    else:
        found = pd.to_numeric(cells, errors="coerce")
    if len(odd := cells[found.isna()].dropna()):
        what = f"date of the form {form}" if kind == "date" else "number"
        raise ValueError(f"line {odd.index[0]} has {odd.iloc[0]!r} for {cells.name!r}: no {what}")
    # `to_numeric` may miss a number's last digit.
    return found if kind == "date" else values.whole_as_integers(cells.astype(float))


def _words(text: str, line: int) -> list[str]:
    words = shlex.shlex(text, posix=True, punctuation_chars="{}")
    words.whitespace, words.whitespace_split = " \t,", True
    words.commenters, words.escapedquotes = "%", words.quotes
    try:
        return [word.replace(r"\%", "%") for word in words]
    except ValueError:
        raise ValueError(f"on line {line}, a quote is never closed") from None
