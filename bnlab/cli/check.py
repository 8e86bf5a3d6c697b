"""`bnlab check`: test a graph against a table."""

import argparse

from bnlab.cli.output import add_table, column_list, reading_options, say
from bnlab.core.names import unknown


def declare(parser: argparse.ArgumentParser) -> None:
    """Declare what the command takes."""
    add_table(parser)
    add = parser.add_argument
    add("graph", help="any graph file that `bnlab compare` reads")
    add("--alpha", type=float, default=0.01, help="the level for the whole graph (default: 0.01)")
    add("--test", help="chi_squared, fisher_z or additive (default: by the table)")
    add("--drop", action="extend", nargs="+", default=[], metavar="NAME", help="set columns aside")
    add("--transpose", action="store_true", help="the graph is a matrix from column to row")


def execute(arguments: argparse.Namespace) -> None:
    """Test the independences that a graph implies."""
    from bnlab.checking import check
    from bnlab.generation.fixed_sources import with_targets
    from bnlab.reading.graph_files import read_graph
    from bnlab.reading.table_files import read_table

    read = read_graph(arguments.graph, arguments.transpose)
    table = read_table(arguments.table, **reading_options(arguments))
    drop = [name for text in arguments.drop for name in column_list(text, table.columns)]
    for name in drop:
        if name not in table:
            raise unknown("column", name, map(str, table.columns))
    table = table.drop(columns=drop)
    if "targets" not in read.graph.nodes:
        table = with_targets(table)
    for note in read.notes:
        say(note)
    found = check(table, read.graph, alpha=arguments.alpha, test=arguments.test)
    if found.empty:
        print("The graph implies no independence among these columns, so nothing can reject it.")
        return
    shown = found.assign(
        given=[", ".join(map(str, given)) or "(nothing)" for given in found["given"]],
        rejected=found["rejected"].map({True: "yes", False: "no"}),
    )
    print(shown.to_string(index=False, float_format="{:.2g}".format, na_rep="not tested"))
    print(
        f"\nThe table rejects {found['rejected'].sum():,} of the {found['p_value'].count():,} "
        f"independences tested, at a level of {arguments.alpha:g} for the whole graph."
    )
