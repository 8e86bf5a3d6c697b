"""`bnlab lab`: open the notebooks in JupyterLab, which takes any further flags."""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bnlab.cli.output import say
from bnlab.core.files import BUNDLED, write_atomically


def declare(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    parser.add_argument(
        "dir",
        nargs="?",
        type=Path,
        help="where to copy them first (default: bnlab-notebooks, or in a checkout nowhere)",
    )


def execute(arguments: argparse.Namespace) -> None:
    """Open the notebooks in JupyterLab, which takes any further flags."""
    folder, edited = workspace(arguments.dir)
    if edited:
        say(f"kept your own {', '.join(map(str, edited))}; delete one to get the bundled copy")
    launch(folder, arguments.jupyter)


def workspace(folder: Path | None) -> tuple[Path, list[Path]]:
    """The folder to open, with any files that it lacked, and those that differ from ours."""
    if folder is None and Path.cwd().resolve().is_relative_to(BUNDLED):
        return BUNDLED, []
    folder, edited = (folder or Path("bnlab-notebooks")).expanduser(), []
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    for original in sorted([*BUNDLED.glob("notebooks/*.ipynb"), *BUNDLED.glob("data/*.*")]):
        copy = folder / original.relative_to(BUNDLED)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(copy):
            write_atomically(copy, original.read_bytes())
        elif not copy.is_file() or copy.read_bytes() != original.read_bytes():
            edited.append(copy)
    return folder, edited


def launch(folder: Path, arguments: Sequence[str]) -> None:
    """Run JupyterLab in `folder` until it is stopped, with this very Python as its kernel."""
    from ipykernel.kernelspec import write_kernel_spec
    from jupyterlab.labapp import LabApp

    with tempfile.TemporaryDirectory(prefix="bnlab-") as scratch, contextlib.chdir(folder):
        write_kernel_spec(Path(scratch, "kernels", "python3"))
        paths = filter(None, [scratch, os.environ.get("JUPYTER_PATH")])
        os.environ["JUPYTER_PATH"] = os.pathsep.join(paths)
        start = "--LabApp.default_url=/lab/tree/notebooks/start.ipynb"
        LabApp.launch_instance([start, f"--ServerApp.root_dir={Path.cwd()}", *arguments])
