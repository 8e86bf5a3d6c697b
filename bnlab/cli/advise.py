"""`bnlab advise`: report which edges to believe in a table of your own."""

import argparse
from collections.abc import Container
from pathlib import Path
from typing import Any

from bnlab.cli.output import add_out, add_table, column_list, reading_options
from bnlab.core.files import OutputFolder, find_notebook

# Each option with its kind of value.
_ADVISING = {
    "outcome": ("COLUMN", "lead with its causes"),
    "tier": ("COLUMNS", "one tier, earliest first: --tier age,sex --tier bmi"),
    "required": ("CAUSE,EFFECT", "an arc that you know to be there"),
    "forbidden": ("CAUSE,EFFECT", "an arc that you know not to be"),
    "context": ("COLUMNS", "a batch, site or experiment to take out"),
    "lags": ("N", "how many steps back a cause may lie; 0 says that the rows are independent"),
    "targets": ("COLUMN", "names the variable intervened on in each row"),
    "categorical": ("COLUMNS", "treat as discrete"),
    "continuous": ("COLUMNS", "treat as continuous"),
    "drop": ("COLUMNS", "set aside"),
    "bins": ("N|COLUMN=CUTS", "bin continuous columns: --bins 4, or --bins bmi=18.5,25"),
    "incomplete": ("HOW", "for missing values: 'drop' their rows, 'impute', or a 'state'"),
    "score": ("SCORE", "additive, sparse_qnml, bayes, bdeu or k2 (default: by the table)"),
    "max_parents": ("N", "the most direct causes of a variable (default: no cap)"),
}
_REPEATED = ("COLUMNS", "CAUSE,EFFECT", "N|COLUMN=CUTS")


def declare(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    add_out(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one per core")
    parser.add_argument("--graph", metavar="FILE", help="a graph of your own, to be tested")
    parser.add_argument(
        "--forecast", action="store_true", help="also rank learners, and simulate more rows (slow)"
    )
    add = parser.add_argument_group("the question").add_argument
    for name, (value, words) in _ADVISING.items():
        flag, kind = f"--{name.replace('_', '-')}", int if value == "N" else str
        action = "append" if value in _REPEATED else "store"
        add(flag, action=action, type=kind, metavar=value, help=words)
    add_table(parser)


def execute(arguments: argparse.Namespace) -> None:
    """Report which edges to believe in a table of your own."""
    from bnlab.advice.question import ask
    from bnlab.advice.result import SAVED
    from bnlab.reading.graph_files import read_graph
    from bnlab.reading.table_files import read_table
    from bnlab.reporting import folders
    from bnlab.reporting.render import write_report

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    reading = reading_options(arguments)
    out = arguments.out or Path("reports", arguments.table.stem)
    folders.check_subject(out, folders.table_subject(arguments.table, out))
    folders.check_page(out, find_notebook("advice"))
    OutputFolder(out).require_writable(SAVED)
    table = read_table(arguments.table, **reading)
    options = _options({name: given[name] for name in _ADVISING if name in given}, table.columns)
    own = None if arguments.graph is None else read_graph(arguments.graph).graph
    ask(table, graph=own, **options)  # to refuse what is wrong before anything is written
    if arguments.workers is not None:
        options["workers"] = arguments.workers
    parameters = {"table": str(arguments.table), "seed": arguments.seed, "out": str(out)}
    parameters |= {"reading": reading, "options": options}
    parameters |= {"graph": arguments.graph, "forecast": arguments.forecast}
    print(f"Report: {write_report(find_notebook('advice'), parameters, out)}")


def _options(given: dict[str, Any], columns: Container[str]) -> dict[str, Any]:
    """As `advise` takes them."""
    options = dict(given)
    for name in given:
        if (kind := _ADVISING[name][0]) not in ("COLUMNS", "CAUSE,EFFECT"):
            continue
        groups = [column_list(text, columns) for text in options.pop(name)]
        if kind == "CAUSE,EFFECT" and any(len(pair) != 2 for pair in groups):
            raise ValueError(f"--{name} takes two columns, as in --{name} dose,growth")
        is_flat = kind == "COLUMNS" and name != "tier"
        options["tiers" if name == "tier" else name] = (
            [one for group in groups for one in group] if is_flat else groups
        )
    return options | ({"bins": _bins(given["bins"])} if "bins" in given else {})


def _bins(texts: list[str]) -> int | dict[str, list[float]]:
    parts = [text.rpartition("=") for text in texts]
    try:
        if not any(sign for _, sign, _ in parts):
            return int(texts[-1])
        if all(sign for _, sign, _ in parts):
            return {name: list(map(float, cuts.split(","))) for name, _, cuts in parts}
    except ValueError:
        pass
    raise ValueError(
        "--bins takes either one number, or cut points for each column, as in --bins bmi=18.5,25"
    )
