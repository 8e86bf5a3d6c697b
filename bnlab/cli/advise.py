"""`bnlab advise`: report which edges to believe in a table of your own."""

import argparse
from pathlib import Path
from typing import Any

from bnlab.cli.output import add_out, linked, links_up
from bnlab.core.files import find_notebook

# Each option with its kind of value. COLUMN and TEXT can be given again.
_READING = {
    "sep": ("CHARACTER", "what separates the cells, or 'tab'"),
    "decimal": ("MARK", "'.' or ','"),
    "header": ("LINE", "the line with the names; 0 for none"),
    "sheet": ("NAME", "the sheet of a workbook"),
    "encoding": ("NAME", "default: utf-8"),
    "missing": ("TEXT", "another mark of a missing value"),
    "keep_case": ("", "keep 'Aa' and 'aa' apart"),
}
_PREPARING = {
    "categorical": ("COLUMN", "use its values as they are"),
    "continuous": ("COLUMN", "bin it"),
    "drop": ("COLUMN", "set it aside"),
    "bins": ("N", "for a continuous column (default: 3)"),
    "incomplete": ("HOW", "'drop' rows with gaps (default), or make a gap a 'state'"),
}
_LEARNING = {
    "score": ("NAME", "the prior: bayes, bdeu or k2 (default: by a check on noise)"),
    "max_parents": ("N", "default: 3"),
    "workers": ("N", "processes (default: one per core)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    parser.add_argument("table", type=Path, help="a CSV, xlsx, Parquet or ARFF file")
    add_out(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    for name, (value, words) in (_READING | _PREPARING | _LEARNING).items():
        kind: dict[str, Any] = {"metavar": value, "type": int if value in ("N", "LINE") else str}
        kind |= {"action": "append"} if value in ("COLUMN", "TEXT") else {}
        kind = kind if value else {"action": "store_const", "const": True}
        parser.add_argument(f"--{name.replace('_', '-')}", help=words, **kind)


def execute(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from bnlab.advice.advise import check_own_files
    from bnlab.advice.prepare import prepare
    from bnlab.reading.table_files import read_table
    from bnlab.reporting.pages import folders
    from bnlab.reporting.pages.render import Job, render

    reading, preparing, learning = (
        {
            name: value
            for name, value in vars(arguments).items()
            if name in some and value is not None
        }
        for some in (_READING, _PREPARING, _LEARNING)
    )
    out = arguments.out or Path("reports", arguments.table.stem)
    folders.check_subject(out, folders.Subject("table", arguments.table.name, arguments.table))
    folders.check_folder(out, find_notebook("advice"))
    check_own_files(out)
    prepare(read_table(arguments.table, **reading), **preparing)  # to refuse it at once
    parameters = {"table": str(arguments.table), "seed": arguments.seed, "out": str(out)}
    parameters |= {"reading": reading, "options": preparing | learning}
    render([Job(find_notebook("advice"), parameters, out, links_up(out))])
    print(f"Report: {linked(out)}")
