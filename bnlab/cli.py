"""The `bnlab` command. Each subcommand imports what it needs, so that `--help` is quick."""

import argparse
import dataclasses
import itertools
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import bnlab
from bnlab.files import find_notebook, find_study
from bnlab.options import unknown

_QUICK_REPLICATES = 5

# The options of `advise`, each with its kind of value. COLUMN and TEXT can be given again.
_READING = {
    "sep": ("CHARACTER", "what separates the cells, or 'tab'"),
    "decimal": ("MARK", "'.' or ','"),
    "header": ("LINE", "the line with the names; 0 for none"),
    "sheet": ("NAME", "the sheet of a workbook"),
    "encoding": ("NAME", "default: utf-8"),
    "missing": ("TEXT", "another mark of a missing value"),
    "keep_case": ("", "keep 'Aa' and 'aa' apart"),
}
_PREPARING = {
    "categorical": ("COLUMN", "use its values as they are"),
    "continuous": ("COLUMN", "bin it"),
    "drop": ("COLUMN", "set it aside"),
    "bins": ("N", "for a continuous column (default: 3)"),
    "incomplete": ("HOW", "'drop' rows with gaps (default), or make a gap a 'state'"),
}
_LEARNING = {
    "score": ("NAME", "the prior: bayes, bdeu or k2 (default: by a check on noise)"),
    "max_parents": ("N", "default: 3"),
    "workers": ("N", "processes (default: one per core)"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gets one line on stderr and the exit status 2."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            arguments = _parse(argv)
            arguments.command(arguments)
    except (ValueError, OSError) as error:
        _say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        _say("stopped; a study carries on from its stored runs when you run it again")
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _say(message: str) -> None:
    print("bnlab:", " ".join(message.split()), file=sys.stderr)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="bnlab", description="Measure how much a structure learner recovers.")
    parser.add_argument("--version", action="version", version=f"bnlab {bnlab.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="name")

    def command(name: str, function: Any, summary: str) -> argparse.ArgumentParser:
        # Abbreviations would break whenever a new flag shared their letters.
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(command=function)
        return sub

    out: dict[str, Any] = {
        "type": Path,
        "metavar": "DIR",
        "help": "where to write (default: reports/<name>)",
    }
    run = command("run", _run, "run a study and write its report")
    run.add_argument("study", nargs="?", default="paper", help="a bundled name or a YAML file")
    run.add_argument("--out", **out)
    run.add_argument("--quick", action="store_true", help=f"at most {_QUICK_REPLICATES} replicates")
    run.add_argument("--group-pages", action="store_true", help="also write a page for each group")
    run.add_argument("--workers", type=int, metavar="N", help="processes (default: one per core)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    render = command("render", _render, "run a notebook and write its report")
    render.add_argument("notebook", help="a bundled name or an .ipynb file")
    render.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        dest="parameters",
        metavar=("NAME", "VALUE"),
        help="set one of the notebook's parameters",
    )
    render.add_argument("--out", **out)

    lab = command("lab", _lab, "open the notebooks in JupyterLab, which takes any further flags")
    lab.add_argument(
        "dir",
        nargs="?",
        type=Path,
        help="where to copy them first (default: bnlab-notebooks, or in a checkout nowhere)",
    )

    compare = command("compare", _compare, "score a graph that another tool made")
    for name in ("truth", "estimate"):
        compare.add_argument(name, help="an edge list, a labelled matrix or a network file")

    advise = command("advise", _advise, "report which edges to believe in a table of your own")
    advise.add_argument("table", type=Path, help="a CSV, xlsx, Parquet or ARFF file")
    advise.add_argument("--out", **out)
    advise.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    for name, (value, words) in (_READING | _PREPARING | _LEARNING).items():
        kind: dict[str, Any] = {"metavar": value, "type": int if value in ("N", "LINE") else str}
        kind |= {"action": "append"} if value in ("COLUMN", "TEXT") else {}
        kind = kind if value else {"action": "store_const", "const": True}
        advise.add_argument(f"--{name.replace('_', '-')}", help=words, **kind)

    argv = list(sys.argv[1:] if argv is None else argv)
    if argv[:1] == ["lab"] and not {"-h", "--help"} & set(argv):
        ours = list(itertools.takewhile(lambda word: not word.startswith("-"), argv))
        return parser.parse_args(ours, argparse.Namespace(jupyter=argv[len(ours) :]))
    arguments, rest = parser.parse_known_args(argv)
    if rest:
        flags = commands.choices[arguments.name].format_usage().replace("]", " ").split("[")
        raise unknown("argument", rest[0], [f.split()[0] for f in flags if f.startswith("-")])
    return arguments


def _run(arguments: argparse.Namespace) -> None:
    from bnlab.reporting.group_pages import group_parameters
    from bnlab.reporting.notebooks import defaults
    from bnlab.reporting.render import Job, check_folder, render
    from bnlab.study.plan import make_plan
    from bnlab.study.runner import check_workers, run_plan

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
    print(f"{len(results.runs):,} runs, {failed:,} failed. Report: {_linked(out)}")


def _render(arguments: argparse.Namespace) -> None:
    from bnlab.reporting.notebooks import defaults, parse_parameters
    from bnlab.reporting.render import Job, check_folder, render

    notebook = find_notebook(arguments.notebook)
    parameters = parse_parameters(notebook, dict(arguments.parameters))
    if arguments.out and "out" in parameters:
        raise ValueError("give the folder once, with --out or with -p out")
    out = Path(arguments.out or parameters.get("out") or Path("reports", notebook.stem))
    if "out" in defaults(notebook):
        parameters["out"] = str(out)
    check_folder(out)
    render([Job(notebook, parameters, out)])
    print(f"Report: {_linked(out)}")


def _advise(arguments: argparse.Namespace) -> None:
    from bnlab.advice.advise import check_own_files
    from bnlab.advice.prepare import prepare
    from bnlab.reporting.render import Job, check_folder, render

    reading, preparing, learning = (
        {
            name: value
            for name, value in vars(arguments).items()
            if name in some and value is not None
        }
        for some in (_READING, _PREPARING, _LEARNING)
    )
    out = arguments.out or Path("reports", arguments.table.stem)
    check_folder(out)
    check_own_files(out)
    if (out / "results" / "manifest.json").exists():
        raise ValueError(f"{out} holds the report of a study: use another folder")
    prepare(bnlab.read_table(arguments.table, **reading), **preparing)  # to refuse it at once
    parameters = {"table": str(arguments.table), "seed": arguments.seed, "out": str(out)}
    parameters |= {"reading": reading, "options": preparing | learning}
    render([Job(find_notebook("advice"), parameters, out)])
    print(f"Report: {_linked(out)}")


def _linked(out: Path) -> Path:
    """The page of a report, which a folder of reports now also lists."""
    from bnlab.reporting.index import write_index

    if (parent := out.resolve().parent).name == "reports" or out.parent.name == "reports":
        write_index(parent)
    return out / "index.html"


def _lab(arguments: argparse.Namespace) -> None:
    from bnlab.lab import launch, workspace

    folder, edited = workspace(arguments.dir)
    if edited:
        _say(f"kept your own {', '.join(map(str, edited))}; delete one to get the bundled copy")
    launch(folder, arguments.jupyter)


def _compare(arguments: argparse.Namespace) -> None:
    from bnlab.reading.graph_files import read_graphs

    truth, estimate, notes = read_graphs(arguments.truth, arguments.estimate)
    found = dataclasses.asdict(bnlab.compare(truth, estimate))
    for note in notes:
        _say(note)
    lines = (
        f"{name:<26}{value:.6g}\n" if isinstance(value, float) else f"{name:<26}{value}\n"
        for name, value in {"n_variables": len(truth.nodes), **found}.items()
    )
    sys.stdout.write("".join(lines))
