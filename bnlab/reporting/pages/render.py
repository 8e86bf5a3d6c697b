"""Running notebooks with papermill, and writing the page of each."""

import logging
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from tqdm import tqdm

from bnlab.advice.result import SAVED
from bnlab.core.limits import CELL_SECONDS
from bnlab.core.processes import Family
from bnlab.reporting.pages.folders import PAGE, replace_page, stored_subject, subject_of
from bnlab.reporting.pages.for_papers import CONTENTS, write_for_papers
from bnlab.reporting.pages.html_page import to_html
from bnlab.reporting.pages.index import index_of, write_index
from bnlab.reporting.pages.notebooks import read_notebook
from bnlab.study.results import load_results

_SOCKET_BYTES = 100  # the system allows 103 or more in a socket's path, and Jupyter adds two


class Job(NamedTuple):
    """A notebook to run with `parameters`, and the folder that receives its page."""

    notebook: Path
    parameters: dict[str, Any]
    out: Path
    links: Mapping[str, str] = {}  # to other pages, from their words to their addresses


class NotebookError(ValueError):
    """A notebook did not run to its end."""


def write_report(notebook: Path, parameters: dict[str, Any], out: Path) -> Path:
    """Render one notebook, list it in any index of reports, and give the path of its page."""
    render([Job(notebook, parameters, out, link_to_index(out))])
    if folder := index_of(out):
        write_index(folder)
    return out / PAGE


def link_to_index(out: Path, levels: int = 1) -> dict[str, str]:
    """The link to the index that will list the report in `out`, from so many folders below it."""
    return {"All reports": "../" * levels + PAGE} if index_of(out) else {}


def render(jobs: Sequence[Job], workers: int = 1) -> None:
    """Run the jobs. On a failure or an interrupt, every kernel is stopped, with all it started."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # or an older ipykernel warns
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
                await super().start_kernel(**options, env=os.environ | family.env)

        executed = _execute(job, Path(scratch, "executed.ipynb"), OwnKernel)
    files = {name: name for name in ("summary.csv", *SAVED) if (job.out / name).is_file()}
    subject = subject_of(job.out)
    if subject and subject.kind == "study" and stored_subject(job.out):
        write_for_papers(load_results(job.out), job.out)
        files[CONTENTS] = CONTENTS
    page = to_html(executed, {**job.links, **files})
    replace_page(job.out, job.notebook.stem, page, nbformat.writes(executed))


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
