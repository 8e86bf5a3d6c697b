"""`bnlab compare`: score a graph that another tool made."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import sys
from typing import TYPE_CHECKING

from bnlab.cli.output import say
from bnlab.core.names import require_same_names

if TYPE_CHECKING:
    from bnlab.reading.graph_files import Read


def declare(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    for name in ("truth", "estimate"):
        parser.add_argument(name, help="an edge list, a matrix, or a DOT or network file")
    add = functools.partial(parser.add_argument, action="extend", nargs="+", metavar="NAME")
    add("--hidden", default=[], help="the truth's latent variables")
    add("--targets", help="the variables intervened on, one at a time")
    for flag, name in (("--transpose", "estimate"), ("--transpose-truth", "truth")):
        parser.add_argument(
            flag,
            action="store_true",
            help=f"the {name} is a matrix from column to row, as pcalg's and LiNGAM's are",
        )


def execute(arguments: argparse.Namespace) -> None:
    """Score a graph that another tool made."""
    from bnlab.comparison.compare import compare
    from bnlab.reading.graph_files import read_graph

    truth = read_graph(arguments.truth, arguments.transpose_truth)
    estimate = read_graph(arguments.estimate, arguments.transpose)
    latent = [name for name in truth.latent if name not in estimate.graph.nodes]
    hidden = [*arguments.hidden, *latent]
    truth, estimate = _aligned(truth, estimate, hidden)
    comparison = compare(truth.graph, estimate.graph, hidden=hidden, targets=arguments.targets)
    found = dataclasses.asdict(comparison)
    for note in (*truth.notes, *estimate.notes):
        say(note)
    for name in truth.latent:
        fate = "it is hidden" if name in latent else "the estimate has it, so it counts as observed"
        say(f"{name} is latent in the truth: {fate}.")
    # Transposing swaps the two counts. A learner that directs at random has them about equal.
    if (truth.is_matrix or estimate.is_matrix) and comparison.flip > 3 * comparison.tp + 1:
        reads = {"--transpose": estimate, "--transpose-truth": truth}
        flags = " or ".join(flag for flag, read in reads.items() if read.is_matrix)
        say(
            f"{comparison.flip} arcs are reversed and {comparison.tp} right, so the matrix would "
            f"fit far better the other way round. Use {flags} if, and only if, it runs "
            "from column to row, as pcalg's and LiNGAM's do."
        )
    lines = (
        f"{name:<26}{value:.6g}\n" if isinstance(value, float) else f"{name:<26}{value}\n"
        for name, value in {"n_variables": len(estimate.graph.nodes), **found}.items()
    )
    sys.stdout.write("".join(lines))


def _aligned(truth: Read, estimate: Read, hidden: list[str]) -> tuple[Read, Read]:
    """Both on the same nodes, but for `hidden`, with a note on each assumption."""
    reads = {"the truth": truth, "the estimate": estimate}
    for (title, own), other in zip(list(reads.items()), (estimate, truth), strict=True):
        first = own.possible_header
        if first and not set(first) & (set(other.graph.nodes) - set(other.possible_header)):
            raise ValueError(
                f"{title} starts with {', '.join(first)}, which could be an edge or a header: "
                "head the two columns 'parent' and 'child'"
            )
        named = {*own.graph.nodes, *hidden}
        absent = [node for node in other.graph.nodes if node not in named]
        # Where neither file lists its nodes, a name that the truth lacks is likelier a misprint.
        if absent and not own.complete and (other.complete or own is estimate):
            note = f"Taken to have no edge in {title}: {', '.join(map(str, absent))}."
            if own.graph.marked and not hidden:
                note += " If the learner did not see them, name them with --hidden."
            reads[title] = own._replace(graph=own.among(absent), notes=(*own.notes, note))
    seen = [[node for node in read.graph.nodes if node not in hidden] for read in reads.values()]
    try:
        require_same_names(seen[0], seen[1], ("the truth", "the estimate"))
    except ValueError as error:
        hint = "; in an edge list, a variable with no edge takes a line of its own"
        raise ValueError(f"{error}{'' if truth.complete else hint}") from None
    if not seen[0]:
        raise ValueError("neither file names a variable")
    return reads["the truth"], reads["the estimate"]
