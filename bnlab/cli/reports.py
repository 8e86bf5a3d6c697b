"""`bnlab run`, `bnlab render` and `bnlab index`, which write reports and list them."""

import argparse
from pathlib import Path

from bnlab.cli.output import add_out
from bnlab.core.files import find_notebook

_QUICK_REPLICATES = 5


def declare_run(parser: argparse.ArgumentParser) -> None:
    """Declare what `run` takes."""
    parser.add_argument("study", nargs="?", default="paper", help="a bundled name or a YAML file")
    add_out(parser)
    parser.add_argument(
        "--quick", action="store_true", help=f"at most {_QUICK_REPLICATES} replicates"
    )
    parser.add_argument(
        "--group-pages", action="store_true", help="also write a page for each group"
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: one per core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def run(arguments: argparse.Namespace) -> None:
    """Run a study and write its report."""
    from bnlab.reporting import folders
    from bnlab.reporting.page import group_parameters
    from bnlab.reporting.render import Job, defaults, link_to_index, render, write_report
    from bnlab.study.plan import make_plan
    from bnlab.study.running import check_workers, run_plan

    plan = make_plan(arguments.study)
    if arguments.quick:
        plan = make_plan(arguments.study, replicates=min(plan.replicates, _QUICK_REPLICATES))
    out = arguments.out or Path("reports", f"{plan.name}-quick" if arguments.quick else plan.name)
    workers = check_workers(arguments.workers)
    notebook = find_notebook(plan.notebook, plan.folder)
    declared = defaults(notebook)
    if "out" not in declared:
        raise ValueError(f"{notebook.name} needs a parameter 'out', the folder of the results")
    pages = []
    if arguments.group_pages:
        links = link_to_index(out, 3) | {"The whole study": "../../index.html"}
        for folder, parameters in group_parameters(plan, str(plan.file)).items():
            parameters["out"] = str(out / folder)
            pages.append(Job(find_notebook("group"), parameters, out / folder, links))
    subject = folders.study_subject(plan, out)
    # A study may change its notebook, but a page that has no study beside it is another report.
    folders.check_page(out, None if (out / "results").is_dir() else notebook)
    folders.check_subject(out, subject)

    results = run_plan(plan, out, arguments.workers, arguments.scheduler)
    folders.claim(out, subject)
    for page in pages:  # in case the study has been given another name
        (page.out / "results" / "manifest.json").unlink(missing_ok=True)
        folders.claim(page.out, folders.study_subject(plan, page.out, folders.PART))
    render(pages, workers)
    offered = {"study": None, "out": str(out), "group_pages": arguments.group_pages}
    parameters = {name: offered[name] for name in offered if name in declared}
    report = write_report(notebook, parameters, out, results)
    folders.remove_group_pages(out, [page.out for page in pages])
    failed = (results.runs["status"] != "ok").sum()
    print(f"{len(results.runs):,} runs, {failed:,} failed. Report: {report}")


def declare_render(parser: argparse.ArgumentParser) -> None:
    """Declare what `render` takes."""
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


def render_notebook(arguments: argparse.Namespace) -> None:
    """Run a notebook and write its report."""
    from bnlab.reporting import folders
    from bnlab.reporting.render import defaults, parse_parameters, write_report

    notebook = find_notebook(arguments.notebook)
    parameters = parse_parameters(notebook, dict(arguments.parameters))
    if arguments.out and "out" in parameters:
        raise ValueError("give the folder once, with --out or with -p out")
    out = Path(arguments.out or parameters.get("out") or Path("reports", notebook.stem))
    if "out" in defaults(notebook):
        parameters["out"] = str(out)
    is_on_stored = "study" in parameters and parameters["study"] is None
    folders.check_page(out, None if is_on_stored else notebook)
    print(f"Report: {write_report(notebook, parameters, out)}")
    stored, noted = folders.stored_subject(out), folders.subject_of(out)
    if is_on_stored and stored and noted and stored.name != noted.name:
        folders.claim(out, stored)  # which `run_study` had put in the place of another


def declare_index(parser: argparse.ArgumentParser) -> None:
    """Declare what `index` takes."""
    parser.add_argument("dir", nargs="?", type=Path, default="reports", help="default: reports")


def index(arguments: argparse.Namespace) -> None:
    """List the reports in a folder again, as after deleting one."""
    from bnlab.reporting.render import write_index

    page = arguments.dir / "index.html"
    if not arguments.dir.is_dir():
        raise ValueError(f"there is no folder {str(arguments.dir)!r}")
    if not write_index(arguments.dir):
        raise ValueError(f"{page} is not bnlab's index of reports, and would be overwritten")
    print(f"Index: {page}")
