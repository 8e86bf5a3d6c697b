"""The `bnlab` command. A subcommand imports what it needs as it runs, to keep `--help` quick."""

import argparse
import itertools
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import bnlab
from bnlab.cli import advise, check, compare, lab, reports
from bnlab.cli.output import say
from bnlab.core.names import unknown

_COMMANDS = {  # what declares each one's arguments, and what carries it out
    "run": (reports.declare_run, reports.run),
    "render": (reports.declare_render, reports.render_notebook),
    "lab": (lab.declare, lab.execute),
    "compare": (compare.declare, compare.execute),
    "check": (check.declare, check.execute),
    "advise": (advise.declare, advise.execute),
    "index": (reports.declare_index, reports.index),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gets one line on stderr and the exit status 2."""
    argv = list(sys.argv[1:] if argv is None else argv)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            arguments = _parse(argv)
            arguments.execute(arguments)
    except (ValueError, OSError) as error:
        say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        resumes = "; the study carries on from its stored runs when you run it again"
        say(f"stopped{resumes if argv[:1] == ['run'] else ''}")
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    purpose = "Causal discovery: measure how much a structure learner recovers."
    parser = _Parser(prog="bnlab", description=purpose)
    parser.add_argument("--version", action="version", version=f"bnlab {bnlab.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="name")
    for name, (declare, execute) in _COMMANDS.items():
        summary = str(execute.__doc__).rstrip(".")
        # Abbreviations would break whenever a new flag shared their letters.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(execute=execute)
        declare(command)

    if argv[:1] == ["lab"] and not {"-h", "--help"} & set(argv):
        ours = list(itertools.takewhile(lambda word: not word.startswith("-"), argv))
        return parser.parse_args(ours, argparse.Namespace(jupyter=argv[len(ours) :]))
    arguments, rest = parser.parse_known_args(argv)
    if rest:
        flags = commands.choices[arguments.name].format_usage().replace("]", " ").split("[")
        raise unknown("argument", rest[0], [f.split()[0] for f in flags if f.startswith("-")])
    return arguments
