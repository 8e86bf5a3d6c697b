"""The `network` source: cases from one given network."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import PlainValidator

from bnlab.core.plugins import plain
from bnlab.generation.network import AnyNetwork
from bnlab.generation.network_files import find_network, load_network
from bnlab.generation.sampling import SamplingDesign, source_stream
from bnlab.graph import Graph


@dataclass(frozen=True, eq=False)
class Named:
    """An option that is read once and travels to the workers. Seeds and results go by its name."""

    name: str


@plain.register(Named)
def _plain(value: Named, option: str) -> str:
    return value.name


@dataclass(frozen=True, eq=False)
class NamedNetwork(Named):
    """The option `name` of the source `network`."""

    network: AnyNetwork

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
    return name.network._sample(design, rng).iloc[:, columns], name.network.graph
