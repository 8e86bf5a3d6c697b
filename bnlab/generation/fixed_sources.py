"""The `network` and `table` sources: cases from one given network, or rows of one real table."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import PlainValidator

from bnlab.core.names import require_same_names, unknown
from bnlab.core.plugins import digest, plain
from bnlab.core.targets import INDEX, from_cells, read_targets
from bnlab.generation.network_files import find_network, load_network
from bnlab.generation.real_tables import TABLES
from bnlab.generation.recording import continuous_columns
from bnlab.generation.sampling import SamplingDesign, sample_network, source_stream
from bnlab.graph import Graph, dag_matrix
from bnlab.graph.conversions import as_graph
from bnlab.models.network import Network


@dataclass(frozen=True, eq=False)
class Named:
    """An option that is read once and travels to the workers. Seeds and results go by its name."""

    name: str


@plain.register(Named)
def _plain(value: Named, option: str) -> str:
    return value.name


@plain.register(Network)
def _plain_network(value: Network, option: str) -> str:
    return repr(value)


@dataclass(frozen=True, eq=False)
class NamedNetwork(Named):
    """The option `name` of the source `network`."""

    network: Network

    @classmethod
    def load(cls, given: Any, folder: Path = Path()) -> Self:
        """A name, a path from `folder`, a pgmpy model or a network."""
        if isinstance(given, cls):
            return given
        if isinstance(given, str | os.PathLike):
            return cls(str(given), find_network(given, folder))
        network = load_network(given)
        return cls(repr(network), network)


def network_source(
    design: SamplingDesign,
    *,
    seed: int,
    name: Annotated[Any, PlainValidator(lambda name: NamedNetwork.load(name))],
) -> tuple[pd.DataFrame, Graph]:
    """Cases with their columns shuffled, since network files list causes before effects."""
    rng = source_stream(seed)
    columns = rng.permutation(len(name.network.graph.nodes))
    return sample_network(name.network, design, rng).iloc[:, columns], name.network.graph


@dataclass(frozen=True, eq=False)
class NamedTable(Named):
    """The option `name` of the sources `table` and `fitted`."""

    rows: pd.DataFrame
    reference: Graph | None = None  # that of a table which bnlab knows by name

    @classmethod
    def load(cls, table: Any, name: str = "a table") -> Self:
        """The name of one of our tables, or a frame."""
        if isinstance(table, cls):
            return table
        reference = None
        if isinstance(table, str) and not Path(table).suffix:
            if table not in TABLES:
                raise unknown("table", table, TABLES)
            name, (table, reference) = table, TABLES[table]()
        if not isinstance(table, pd.DataFrame):
            raise ValueError(
                f"{table!r} is not the name of one of bnlab's tables. A study can name a file; "
                "elsewhere, give the DataFrame that read_table makes of it"
            )
        return cls(name, _typed(with_targets(table)), reference)

    def content(self) -> tuple[str, list[str]]:
        """Its values and the types of its columns, as plain data for a hash."""
        return self.rows.to_csv(lineterminator="\n"), [str(kind) for kind in self.rows.dtypes]


@dataclass(frozen=True, eq=False)
class NamedGraph(Named):
    """The option `truth` of the source `table`."""

    graph: Graph
    latent: tuple[str, ...] = ()  # the nodes that its file declares hidden


def _truth(given: Any) -> NamedGraph | None:
    if given is None or isinstance(given, NamedGraph):
        return given
    if isinstance(given, str | os.PathLike):
        raise ValueError("a study can name a file; elsewhere, give the graph itself")
    return NamedGraph("a graph", as_graph(given))


def table_source(
    design: SamplingDesign,
    *,
    seed: int,
    name: Annotated[Any, PlainValidator(lambda name: NamedTable.load(name))],
    truth: Annotated[Any, PlainValidator(_truth)] = None,
) -> tuple[pd.DataFrame, Graph]:
    """Rows without replacement. Columns are shuffled, since tables often put causes first."""
    rng, (n_rows, n_columns) = source_stream(seed), name.rows.shape
    columns, rows = rng.permutation(n_columns), rng.permutation(n_rows)[: design.n_cases]
    data = name.rows.iloc[rows, columns]
    return data.reset_index(drop=True) if data.index.name != INDEX else data, _graph(name, truth)


def check_table(*, name: NamedTable, truth: NamedGraph | None) -> None:
    """Refuse a truth that is no DAG on just the table's columns and its own hidden variables."""
    graph = _graph(name, truth)
    dag_matrix(graph, "the truth")
    hidden = set(() if truth is None else truth.latent) - set(name.rows.columns)
    visible = [node for node in graph.nodes if node not in hidden]
    try:
        require_same_names(name.rows.columns.tolist(), visible, ("the table", "the truth"))
    except ValueError as error:
        raise ValueError(
            f"{error}. The truth must name every column, so in an edge list one with no edge takes "
            "a line of its own"
        ) from None


def table_digest(*, name: NamedTable, truth: NamedGraph | None) -> str:
    """A hash of all that the samples depend on."""
    return digest(*name.content(), plain(_graph(name, truth), "truth"))


def _graph(name: NamedTable, truth: NamedGraph | None) -> Graph:
    if truth is not None:
        return truth.graph
    if name.reference is None:
        raise ValueError("a table of your own needs the option 'truth', its reference graph")
    return name.reference


def with_targets(table: pd.DataFrame) -> pd.DataFrame:
    """A column `targets` becomes the index. In it, several names are joined by semicolons."""
    if INDEX in table.columns:
        table = table.set_index(INDEX)
    if table.index.name != INDEX:
        return table.reset_index(drop=True)
    targets = read_targets(from_cells(table.index, table.columns), table.columns.tolist())
    if targets is None:
        return table.reset_index(drop=True)
    return table.set_axis(targets.as_index(table.columns))


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """The whole table decides what a column is, so that all its samples are read alike."""
    continuous, typed = continuous_columns(table), table.copy()
    for place, (_, column) in enumerate(table.items()):
        typed.isetitem(place, continuous[place] if place in continuous else pd.Categorical(column))
    return typed
