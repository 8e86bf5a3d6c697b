"""`bnlab run`: run a study and write its report."""

import argparse
from pathlib import Path

from bnlab.cli.output import add_out, linked
from bnlab.core.files import find_notebook, find_study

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
    from bnlab.reporting.pages.group_pages import group_parameters
    from bnlab.reporting.pages.notebooks import defaults
    from bnlab.reporting.pages.render import Job, check_folder, render
    from bnlab.study.planning.plan import make_plan
    from bnlab.study.running.run_study import check_workers, run_plan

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
        for folder, parameters in group_parameters(plan, str(find_study(arguments.study))).items():
            parameters["out"] = str(out / folder)
            pages.append(Job(find_notebook("group"), parameters, out / folder))
    check_folder(out)

    results = run_plan(plan, out, arguments.workers, arguments.scheduler)
    if pages:
        render(pages, workers)
    offered = {"study": None, "out": str(out), "group_pages": arguments.group_pages}
    render([Job(notebook, {name: offered[name] for name in offered if name in declared}, out)])
    failed = (results.runs["status"] != "ok").sum()
    print(f"{len(results.runs):,} runs, {failed:,} failed. Report: {linked(out)}")
