"""From notebooks to pages and their index."""

import ast
import contextlib
import html
import logging
import os
import re
import reprlib
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter
from ruamel.yaml.error import YAMLError
from tqdm import tqdm
from traitlets.config import Config

from bnlab.advice.result import SAVED
from bnlab.core.files import OutputFolder
from bnlab.core.limits import CELL_SECONDS
from bnlab.core.names import unknown
from bnlab.core.processes import Family
from bnlab.core.progress import PAGE_FOLDER
from bnlab.reporting import folders
from bnlab.reporting.folders import INDEX, PAGE
from bnlab.reporting.latex import CONTENTS, paper_files
from bnlab.study.document import load_yaml
from bnlab.study.results import Results, load_results


def read_notebook(path: Path) -> nbformat.NotebookNode:
    """Read a notebook, or say that the file is none."""
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise ValueError(f"{path} is not a Jupyter notebook") from None


def defaults(path: Path) -> dict[str, Any]:
    """The names assigned in the cell tagged `parameters`, with their values where literal."""
    found: dict[str, Any] = {}
    for cell in read_notebook(path).cells:
        if "parameters" not in cell.metadata.get("tags", []):
            continue
        try:
            statements = ast.parse(cell.source).body
        except SyntaxError as error:
            raise ValueError(f"the parameters cell of {path.name} is not Python: {error}") from None
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    found[name] = value.value if isinstance(value, ast.Constant) else None
    return found


def parse_parameters(path: Path, given: Mapping[str, str]) -> dict[str, Any]:
    """Typed values for text from the command line. papermill takes `false` for a true string."""
    known, parsed = defaults(path), {}
    for name, text in given.items():
        if name not in known:
            raise unknown(f"{path.stem} notebook parameter", name, known)
        default = known[name]
        value = None if text == "None" else text if isinstance(default, str) else _typed(name, text)
        for kind, words in ((bool, "true or false"), (int | float, "a number")):
            if isinstance(default, kind) and not isinstance(value, kind):
                raise ValueError(f"{name}: should be {words}, not {reprlib.repr(text)}")
        parsed[name] = value
    return parsed


def _typed(name: str, text: str) -> Any:
    try:
        value = load_yaml(text, name)
    except YAMLError:
        return text
    is_container = isinstance(value, list | dict) and text[0] in "[{"
    return value if is_container or isinstance(value, int | float) or text == "null" else text


_HERE = Path(__file__).parent
_PRIORITY = ["text/html", "text/markdown", "image/svg+xml", "image/png", "image/jpeg", "text/plain"]
_FEWEST_SECTIONS = 3  # for a table of contents


def to_html(
    notebook: nbformat.NotebookNode,
    links: Mapping[str, str],
    generator: str = "bnlab",
    ending: str = "",
) -> str:
    """The page, under `links` from words to addresses. It loads nothing, so it needs no network."""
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
        "page_links": dict(links),
        "page_has_code": any(cell.cell_type == "code" for cell in notebook.cells),
        "page_title": heading[1] if heading else "bnlab report",
        "page_style": (_HERE / "page.css").read_text(encoding="utf-8")
        + HtmlFormatter(nobackground=True).get_style_defs(".highlight"),
    }
    return _with_contents(_with_subject(exporter.from_notebook_node(notebook, resources)[0]))


def _with_subject(page: str) -> str:
    """Move what `Page` says that the report is about into the heading and the title."""
    if not (found := re.search(r'<p class="subject">(.*?)</p>', page, re.DOTALL)):
        return page
    page = page.replace("<title>", f"<title>{found[1]}: ", 1)
    if "</h1>" not in page:
        return page
    return page.replace(found[0], "").replace("</h1>", f" <small>{found[1]}</small></h1>", 1)


def _with_contents(page: str) -> str:
    """List the sections before the first of them, which leaves the findings at the top."""
    items: list[str] = []

    def anchored(section: re.Match[str]) -> str:
        name = f"section-{len(items) + 1}"
        items.append(f'<li><a href="#{name}">{re.sub("<.*?>", "", section[1])}</a></li>')
        return f'<h2 id="{name}">{section[1]}</h2>'

    page = re.sub("<h2>(.*?)</h2>", anchored, page, flags=re.DOTALL)
    if len(items) < _FEWEST_SECTIONS:
        return page
    contents = f'<nav class="contents" aria-label="Contents"><ul>{"".join(items)}</ul></nav>'
    return page.replace('<h2 id="section-1">', f'{contents}<h2 id="section-1">', 1)


def index_of(out: Path) -> Path | None:
    """The parent of a report's folder, if that is named `reports` or has an index already."""
    parent = out.resolve().parent
    is_named = "reports" in (parent.name, out.parent.name)
    return parent if is_named or folders.page_maker(parent) == INDEX else None


def write_index(folder: Path) -> bool:
    """Write `index.html`, unless that is a report or somebody else's page. Say whether it did."""
    if (folder / PAGE).exists() and folders.page_maker(folder) != INDEX:
        return False
    entries = []
    for page in sorted(folder.glob(f"*/{PAGE}")):
        # A report stays in the list though its page has been edited.
        try:
            if OutputFolder(page.parent).notes.get("page", INDEX) == INDEX:
                continue
        except ValueError as error:
            warnings.warn(f"the index leaves a report out, since {error}", stacklevel=1)
            continue
        text, name = page.read_text(encoding="utf-8", errors="replace"), page.parent.name
        lead = _answer(text, is_study=(page.parent / "results").is_dir())
        link = f'<a href="{quote(name)}/{PAGE}">{folders.title_of(text)}</a>'
        entries.append(f"<li>{link} <code>{html.escape(name)}</code><br>{lead}</li>")
    listing = f'<ul class="reports">{"".join(entries)}</ul>'
    cells = [nbformat.v4.new_markdown_cell("# bnlab reports")]
    text = to_html(nbformat.v4.new_notebook(cells=cells), {}, INDEX, listing)
    folders.write_page(OutputFolder(folder), text, INDEX)
    return True


def _answer(page: str, *, is_study: bool) -> str:
    """The lead of a page's first finding, as markup. On a table, the second says how sure it is."""
    answer = " ".join(re.findall(r"<li><strong>(.*?)</strong>", page)[: 1 if is_study else 2])
    if n_caveats := page.count('<li class="caveat">'):
        answer += f" <small>Caveats in the report: {n_caveats}.</small>"
    return answer


_SOCKET_BYTES = 100  # the system allows 103 or more in a socket's path, and Jupyter adds two


class Job(NamedTuple):
    """A notebook to run with `parameters`, and the folder that receives its page."""

    notebook: Path
    parameters: dict[str, Any]
    out: Path
    links: Mapping[str, str] = {}  # to other pages, from their words to their addresses


class NotebookError(ValueError):
    """A notebook did not run to its end."""


def write_report(
    notebook: Path, parameters: dict[str, Any], out: Path, results: Results | None = None
) -> Path:
    """Render one notebook, list it in any index of reports, and give the path of its page.

    If a study's `results` are in `out` already, its LaTeX is made while the notebook runs.
    """
    job = Job(notebook, parameters, out, link_to_index(out))
    with _started([job], 1) as (running,):
        for_paper = paper_files(results) if results else {}
        executed = running.result()
    subject = folders.subject_of(out)
    if not results and subject and subject.kind == "study" and folders.stored_subject(out):
        for_paper = paper_files(load_results(out))
    if for_paper:
        folders.replace_files(OutputFolder(out), "latex/*", for_paper)
    _write(job, executed)
    if folder := index_of(out):
        write_index(folder)
    return out / PAGE


def link_to_index(out: Path, levels: int = 1) -> dict[str, str]:
    """The link to the index that will list the report in `out`, from so many folders below it."""
    return {"All reports": "../" * levels + PAGE} if index_of(out) else {}


def render(jobs: Sequence[Job], workers: int) -> None:
    """Run some notebooks at once, and write their pages."""
    with _started(jobs, workers) as running:
        done = as_completed(running)
        for one in tqdm(done, "pages", len(jobs), unit=" pages", disable=len(jobs) < 2):
            _write(running.pop(one), one.result())


@contextlib.contextmanager
def _started(jobs: Sequence[Job], workers: int) -> Iterator[dict[Future[Any], Job]]:
    """Run the jobs. On a failure or an interrupt, every kernel is stopped, with all it started."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # or an older ipykernel warns
    family = Family()
    with ThreadPoolExecutor(workers) as pool:
        running = {pool.submit(_run, job, family): job for job in jobs}
        try:
            yield running
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            family.kill()
            while not all(one.done() for one in running):  # one may have been starting
                time.sleep(0.1)
                family.kill()


def _write(job: Job, executed: nbformat.NotebookNode) -> None:
    offered = ("summary.csv", *SAVED, CONTENTS)
    files = {name: name for name in offered if (job.out / name).is_file()}
    page = to_html(executed, {**job.links, **files})
    folders.replace_page(job.out, job.notebook.stem, page, nbformat.writes(executed))


def _run(job: Job, family: Family) -> nbformat.NotebookNode:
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
                env = os.environ | family.env | {PAGE_FOLDER: str(job.out.resolve())}
                await super().start_kernel(**options, env=env)

        return _execute(job, Path(scratch, "executed.ipynb"), OwnKernel)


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
