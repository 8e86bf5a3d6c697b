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
