"""What the commands share: their messages, and the folder that a report goes to."""

import argparse
import sys
from pathlib import Path


def say(message: str) -> None:
    """One line on stderr."""
    print("bnlab:", " ".join(message.split()), file=sys.stderr)


def add_out(parser: argparse.ArgumentParser) -> None:
    """The flag `--out`."""
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write (default: reports/<name>)"
    )


def links_up(out: Path, levels: int = 1) -> dict[str, str]:
    """The link to the index that will list the report in `out`, from so many folders below it."""
    from bnlab.reporting.pages.index import index_of

    return {"All reports": "../" * levels + "index.html"} if index_of(out) else {}


def linked(out: Path) -> Path:
    """The page of a report, which a folder of reports now also lists."""
    from bnlab.reporting.pages.index import index_of, write_index

    if folder := index_of(out):
        write_index(folder)
    return out / "index.html"
