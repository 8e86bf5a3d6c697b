"""`bnlab index`: list the reports in a folder again, as after deleting one."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    parser.add_argument("dir", nargs="?", type=Path, default="reports", help="default: reports")


def execute(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from bnlab.reporting.pages.index import write_index

    page = arguments.dir / "index.html"
    if not arguments.dir.is_dir():
        raise ValueError(f"there is no folder {str(arguments.dir)!r}")
    if not write_index(arguments.dir):
        raise ValueError(f"{page} is not bnlab's index of reports, and would be overwritten")
    print(f"Index: {page}")
