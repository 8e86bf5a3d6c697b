"""`bnlab render`: run a notebook and write its report."""

import argparse
from pathlib import Path

from bnlab.cli.output import add_out, linked, links_up
from bnlab.core.files import find_notebook


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    parser.add_argument("notebook", help="a bundled name or an .ipynb file")
    parser.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        dest="parameters",
        metavar=("NAME", "VALUE"),
        help="set one of the notebook's parameters",
    )
    add_out(parser)


def execute(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from bnlab.reporting.pages import folders
    from bnlab.reporting.pages.notebooks import defaults, parse_parameters
    from bnlab.reporting.pages.render import Job, render

    notebook = find_notebook(arguments.notebook)
    parameters = parse_parameters(notebook, dict(arguments.parameters))
    if arguments.out and "out" in parameters:
        raise ValueError("give the folder once, with --out or with -p out")
    out = Path(arguments.out or parameters.get("out") or Path("reports", notebook.stem))
    if "out" in defaults(notebook):
        parameters["out"] = str(out)
    is_asked = "study" in parameters and parameters["study"] is None  # to report on what is there
    folders.check_folder(out, None if is_asked else notebook)
    render([Job(notebook, parameters, out, links_up(out))])
    print(f"Report: {linked(out)}")
