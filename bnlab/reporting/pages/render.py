"""Running notebooks with papermill, and writing each as one self-contained HTML page."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter
from tqdm import tqdm
from traitlets.config import Config

from bnlab.core.files import require_ours, write_atomically
from bnlab.core.limits import CELL_SECONDS
from bnlab.core.processes import Family
from bnlab.reporting.pages.notebooks import read_notebook

_HERE = Path(__file__).parent
_SOCKET_BYTES = 100  # the system allows 103 or more in a socket's path, and Jupyter adds two
_QUIET = {"PYDEVD_DISABLE_FILE_VALIDATION": "1"}  # older kernels warn about their debugger
_PRIORITY = ["text/html", "text/markdown", "image/svg+xml", "image/png", "image/jpeg", "text/plain"]


class Job(NamedTuple):
    """A notebook to run with `parameters`, and the folder that receives its page."""

    notebook: Path
    parameters: dict[str, Any]
    out: Path


class NotebookError(ValueError):
    """A notebook did not run to its end."""


def check_folder(out: Path) -> None:
    """Refuse a folder in which a page would take the place of something else."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file, not a folder")
    require_ours(out / "index.html", signature())


def signature(generator: str = "bnlab") -> bytes:
    """The tag by which a page is known as ours."""
    return f'content="{generator}"'.encode()


def render(jobs: Sequence[Job], workers: int = 1) -> None:
    """Run the jobs. On a failure or an interrupt, every kernel is stopped, with all it started."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    family = Family()
    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(_render, job, family) for job in jobs]
        try:
            done = as_completed(futures)
            for future in tqdm(done, "pages", len(jobs), unit=" pages", disable=len(jobs) == 1):
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            family.kill()
            while not all(future.done() for future in futures):  # one may have been starting
                time.sleep(0.1)
                family.kill()


def to_html(notebook: nbformat.NotebookNode, generator: str = "bnlab", ending: str = "") -> str:
    """The page of an executed notebook. It loads nothing, so it opens with no network."""
    exporter = HTMLExporter(
        raw_template=(_HERE / "page.html.j2").read_text(encoding="utf-8"),
        exclude_anchor_links=True,
        config=Config({"NbConvertBase": {"display_data_priority": _PRIORITY}}),  # and no widgets
    )
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.+)", prose, re.MULTILINE)
    resources = {
        "page_generator": generator,
        "page_ending": ending,
        "page_has_code": any(cell.cell_type == "code" for cell in notebook.cells),
        "page_title": heading[1] if heading else "bnlab report",
        "page_style": (_HERE / "page.css").read_text(encoding="utf-8")
        + HtmlFormatter(nobackground=True).get_style_defs(".highlight"),
    }
    return exporter.from_notebook_node(notebook, resources)[0]


def _render(job: Job, family: Family) -> None:
    with tempfile.TemporaryDirectory(prefix="bnlab-") as scratch:

        class OwnKernel(AsyncKernelManager):
            """This very Python, whatever kernelspecs the user has installed."""

            def __init__(self, **options: Any) -> None:
                # Kernels that start together can pick the same TCP port, so files are better.
                socket = Path(scratch, "kernel")
                if os.name == "posix" and len(bytes(socket)) <= _SOCKET_BYTES:
                    options |= {"transport": "ipc", "ip": str(socket)}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                await super().start_kernel(**options, env=os.environ | family.env | _QUIET)

        executed = _execute(job, Path(scratch, "executed.ipynb"), OwnKernel)
    job.out.mkdir(parents=True, exist_ok=True)
    name = f"{job.notebook.stem}.executed.ipynb"
    write_atomically(job.out / name, nbformat.writes(executed).encode())
    write_atomically(job.out / "index.html", to_html(executed).encode())


def _execute(job: Job, output: Path, manager: type[AsyncKernelManager]) -> nbformat.NotebookNode:
    try:
        return papermill.execute_notebook(
            read_notebook(job.notebook),
            output,
            job.parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=manager,
            execution_timeout=CELL_SECONDS,
            request_save_on_cell_execute=False,
            progress_bar=False,
            extra_arguments=["--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "ValueError" else f"{error.ename}: {error.evalue}"
        raise NotebookError(f"{cause} (in {job.notebook.name}, cell {error.exec_count})") from None
    except CellTimeoutError:
        raise NotebookError(
            f"a cell of {job.notebook.name} ran past the limit of {CELL_SECONDS:,} seconds; "
            "`bnlab run` has no such limit on a study"
        ) from None
    except DeadKernelError:
        raise NotebookError(f"the kernel died while running {job.notebook.name}") from None
