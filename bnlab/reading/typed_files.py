"""Tables whose files declare their columns: Parquet, ARFF, SPSS, Stata and SAS."""

import re
import shlex
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat

from bnlab.core.limits import TABLE_ROWS
from bnlab.core.names import require_unique
from bnlab.reading.grid import require_size
from bnlab.reading.values import NA_MARKS, whole_as_integers

STATISTICAL = (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt")
_ISO_DATE = "yyyy-MM-dd'T'HH:mm:ss"
# ARFF gives the form of a date in the letters of Java's SimpleDateFormat.
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"}
_DATE_FIELDS |= {"M": "%m", "d": "%d", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"}
_DATE_FIELDS |= {"a": "%p", "Z": "%z", "X": "%z"}


def read_parquet(path: Path) -> pd.DataFrame:
    """The table, in which a named index is a column."""
    try:
        sizes = pq.read_metadata(path)
        require_size(sizes.num_rows, sizes.num_columns)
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


def read_statistical(path: Path, encoding: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The codes, with NaN for those declared missing, and each column's value labels."""
    kind = path.suffix.lower()[1:]
    read = getattr(pyreadstat, f"read_{ {'zsav': 'sav', 'xpt': 'xport'}.get(kind, kind) }")
    options: dict[str, Any] = {} if encoding == "utf-8" or kind == "por" else {"encoding": encoding}
    try:
        table, about = read(str(path), row_limit=TABLE_ROWS + 1, **options)
        labels = about.value_labels
        for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):
            if kind == "sas7bdat" and catalog.is_file():
                labels |= pyreadstat.read_sas7bcat(str(catalog), **options)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ValueError(f"it is damaged, or needs the option encoding ({error})") from None
    table = table.infer_objects()  # numbers among which stood missing codes such as .a
    singles = [name for name, own in about.readstat_variable_types.items() if own == "float"]
    table = table.astype(dict.fromkeys(table[singles].select_dtypes(float), "float32"))
    return table, {name: labels.get(key) for name, key in about.variable_to_label.items()}


def read_arff(lines: list[str]) -> pd.DataFrame:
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
        values = pd.to_datetime(cells, format=pattern, errors="coerce", utc="%z" in pattern)
    else:
        values = pd.to_numeric(cells, errors="coerce")
    if len(odd := cells[values.isna()].dropna()):
        what = f"date of the form {form}" if kind == "date" else "number"
        raise ValueError(f"line {odd.index[0]} has {odd.iloc[0]!r} for {cells.name!r}: no {what}")
    # `to_numeric` may miss a number's last digit.
    return values if kind == "date" else whole_as_integers(cells.astype(float))


def _words(text: str, line: int) -> list[str]:
    words = shlex.shlex(text, posix=True, punctuation_chars="{}")
    words.whitespace, words.whitespace_split = " \t,", True
    words.commenters, words.escapedquotes = "%", words.quotes
    try:
        return [word.replace(r"\%", "%") for word in words]
    except ValueError:
        raise ValueError(f"on line {line}, a quote is never closed") from None
