"""What the commands share: their messages, and the flags for a table and for a report's folder."""

import argparse
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

_READING = ("sep", "decimal", "header", "skip", "sheet", "encoding", "missing", "text", "keep_case")


def say(message: str) -> None:
    """One line on stderr."""
    print("bnlab:", " ".join(message.split()), file=sys.stderr)


def add_out(parser: argparse.ArgumentParser) -> None:
    """The flag `--out`."""
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write (default: reports/<name>)"
    )


def add_table(parser: argparse.ArgumentParser) -> None:
    """A table's file, and a flag for each option of `read_table`."""
    parser.add_argument(
        "table", type=Path, help="text such as CSV, a workbook, or a statistics file"
    )
    add = parser.add_argument_group("reading the table").add_argument
    add("--sep", metavar="CHARACTER", help="what separates the cells, or 'tab' or 'space'")
    add("--decimal", metavar="MARK", help="'.' or ','")
    add("--header", type=int, metavar="LINE", help="the line with the names; 0 for none")
    add("--skip", action="extend", type=_lines, metavar="LINES", help="lines to leave out: 2,3")
    add("--sheet", help="the sheet of a workbook")
    add("--encoding", metavar="CODE", help="default: utf-8")
    add("--missing", action="append", metavar="TEXT", help="another code for a missing value")
    add(
        "--missing-in",
        dest="missing",
        action="append",
        type=_column_code,
        metavar="COLUMN=TEXT",
        help="such a code in a single column, as in Insulin=0",
    )
    add("--text", action="append", metavar="NAME", help="a column to keep exactly as typed")
    add("--keep-case", action="store_const", const=True, help="keep 'Yes' and 'yes' apart")


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those flags of `add_table` that were given, as `read_table` takes them."""
    return {name: one for name in _READING if (one := getattr(arguments, name)) is not None}


def column_list(text: str, columns: Container[str]) -> list[str]:
    """Commas part names, unless the whole is the name of a column."""
    return [text] if text in columns else [one.strip() for one in text.split(",")]


def _lines(text: str) -> list[int]:
    if not all(line.strip().isdecimal() for line in text.split(",")):
        raise argparse.ArgumentTypeError("it takes the numbers of lines, as in --skip 2,3")
    return list(map(int, text.split(",")))


def _column_code(text: str) -> dict[str, list[str]]:
    name, _, code = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError("it takes a column and a code, as in Insulin=0")
    return {name: [code]}
