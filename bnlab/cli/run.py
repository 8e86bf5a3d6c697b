"""`bnlab run`: run a study and write its report."""

import argparse
from pathlib import Path

from bnlab.cli.output import add_out, linked, links_up
from bnlab.core.files import find_notebook

_QUICK_REPLICATES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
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


def execute(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from bnlab.reporting.pages import folders
    from bnlab.reporting.pages.group_pages import group_parameters
    from bnlab.reporting.pages.notebooks import defaults
    from bnlab.reporting.pages.render import Job, render
    from bnlab.study.plan import make_plan
    from bnlab.study.running import check_workers, run_plan

    plan = make_plan(arguments.study)
    if arguments.quick:
        plan = make_plan(arguments.study, replicates=min(plan.replicates, _QUICK_REPLICATES))
    out = arguments.out or Path("reports", plan.name + "-quick" * arguments.quick)
    workers = check_workers(arguments.workers)
    notebook = find_notebook(plan.notebook, plan.folder)
    declared = defaults(notebook)
    if "out" not in declared:
        raise ValueError(f"{notebook.name} needs a parameter 'out', the folder of the results")
    pages = []
    if arguments.group_pages:
        links = links_up(out, 3) | {"The whole study": "../../index.html"}
        for folder, parameters in group_parameters(plan, str(plan.file)).items():
            parameters["out"] = str(out / folder)
            pages.append(Job(find_notebook("group"), parameters, out / folder, links))
    subject = folders.Subject("study", plan.name, plan.file)
    # A study may change its notebook, but a page that has no study beside it is another report.
    folders.check_folder(out, None if (out / "results").is_dir() else notebook)
    folders.check_subject(out, subject)

    results = run_plan(plan, out, arguments.workers, arguments.scheduler)
    folders.claim(out, subject)
    for page in pages:  # in case the study has been given another name
        (page.out / "results" / "manifest.json").unlink(missing_ok=True)
        folders.claim(page.out, subject._replace(kind=folders.PART))
    if pages:
        render(pages, workers)
    offered = {"study": None, "out": str(out), "group_pages": arguments.group_pages}
    parameters = {name: offered[name] for name in offered if name in declared}
    render([Job(notebook, parameters, out, links_up(out))])
    folders.remove_group_pages(out, [page.out for page in pages])
    failed = (results.runs["status"] != "ok").sum()
    print(f"{len(results.runs):,} runs, {failed:,} failed. Report: {linked(out)}")
