"""Given networks, checked: the standard ones, files, and pgmpy's models."""

import functools
import gzip
import importlib.metadata
import json
import math
import os
import warnings
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bnlab.core import limits
from bnlab.core.frames import DataWarning
from bnlab.core.names import listed, require_unique, unknown
from bnlab.generation.network_formats import Parts, Table, read_bif, read_net, read_xml
from bnlab.graph import Graph, dag_matrix
from bnlab.models.conditionals import Regression
from bnlab.models.network import Network, discrete_network, gaussian_network

FORMATS = {".bif": read_bif, ".net": read_net}
FORMATS |= dict.fromkeys([".xml", ".xmlbif", ".bifxml", ".xdsl"], read_xml)
_ROUNDING = 0.02  # how far from 1 a row may sum: thirds written as 0.33 are 0.01 short


def load_network(network: Any) -> Network:
    """Get a standard network, or one of your own.

    Parameters
    ----------
    network : str, path or pgmpy model
        A standard discrete network: alarm, andes, asia, barley, cancer, child, diabetes,
        earthquake, hailfinder, hepar2, insurance, link, mildew, munin, munin1 to munin4,
        pathfinder, pigs, sachs, survey, water or win95pts. A linear Gaussian one: ecoli70,
        magic-niab, magic-irri or arth150. The path of a BIF, XMLBIF, NET or XDSL file of at most
        50 MB, in which a row that sums to within 0.02 of 1 is rescaled. Or a pgmpy network,
        discrete or linear Gaussian.

    Returns
    -------
    Network
        With `graph`, `sample`, `predict`, `query` and `to_pgmpy`. A Gaussian network's samples
        are floats, and any other's are categorical.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.load_network("asia")
    <Network of 8 variables and 8 arcs>
    >>> bnlab.load_network("ecoli70")
    <Gaussian network of 46 variables and 70 arcs>
    """
    if isinstance(network, Network):
        return network
    if isinstance(network, str | os.PathLike):
        return find_network(network, Path())
    return _from_model(network)


def standard_networks() -> dict[str, Path]:
    """The files that pgmpy ships, by name."""
    shipped = importlib.metadata.distribution("pgmpy").locate_file("pgmpy/utils/example_models")
    files = [file for end in ("bif.gz", "json") for file in Path(str(shipped)).glob(f"*.{end}")]
    return {file.name.partition(".")[0]: file for file in sorted(files)}


def find_network(name: Any, folder: Path) -> Network:
    """A standard network, or the file `name` as seen from `folder`."""
    standard = standard_networks()
    if name in standard:
        return _standard(standard[name])
    path = folder / Path(name).expanduser()
    if not path.suffix:
        raise unknown("network", str(name), standard)
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path.name}: a network file's name ends in {', '.join(FORMATS)}")
    if not path.is_file():
        raise ValueError(f"there is no network file {str(path)!r}")
    limits.require_within(path.stat().st_size, limits.NETWORK_BYTES, f"bytes in {path.name}")
    try:
        return _assemble(FORMATS[path.suffix.lower()](path.read_bytes()))
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise ValueError(f"{path.name}: line {line} is not UTF-8 text; save it as that") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


@functools.cache
def _standard(path: Path) -> Network:
    """One of pgmpy's own files, read without the seconds that importing pgmpy takes."""
    if path.suffix == ".gz":
        return _assemble(read_bif(gzip.decompress(path.read_bytes())))
    document, regressions = json.loads(path.read_bytes()), {}
    for name in document["nodes"]:
        entry = document["cpds"][name]
        slopes = {term: value for term, [value] in entry["coefficients"].items()}
        intercept = slopes.pop("(Intercept)")
        regressions[name] = Regression(intercept, slopes, math.sqrt(entry["variance"][0]))
    return gaussian_network(regressions)


def _from_model(model: Any) -> Network:
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    if isinstance(model, LinearGaussianBayesianNetwork):
        return _from_gaussian_model(model)
    if not isinstance(model, DiscreteBayesianNetwork):
        raise ValueError(
            "a network is a name, a path, or a discrete or linear Gaussian pgmpy network, "
            f"not {type(model).__name__}"
        )
    cpds = {cpd.variable: cpd for cpd in model.get_cpds()}
    try:
        states = {name: cpds[name].state_names[name] for name in model.nodes()}
    except KeyError as error:
        raise ValueError(f"{error} has no table") from None
    for name, cpd in cpds.items():
        if set(cpd.variables[1:]) != set(model.predecessors(name)):
            raise ValueError(f"the table of {name!r} has other parents than the graph gives it")
        for parent in cpd.variables[1:]:
            if list(cpd.state_names[parent]) != list(states[parent]):
                raise ValueError(f"the table of {name!r} lists other states for {parent!r}")
    tables = [Table(name, cpd.variables[1:], cpd.get_values().T) for name, cpd in cpds.items()]
    return _assemble(Parts(list(states.items()), tables))


def _from_gaussian_model(model: Any) -> Network:
    cpds, regressions = {cpd.variable: cpd for cpd in model.get_cpds()}, {}
    for name in model.nodes():
        if name not in cpds:
            raise ValueError(f"{name!r} has no distribution")
        parents, beta = cpds[name].evidence, list(map(float, cpds[name].beta))
        require_unique(parents, f"{name!r} parent")
        if set(parents) != set(model.predecessors(name)):
            raise ValueError(f"the mean of {name!r} has other parents than the graph gives it")
        if len(beta) != len(parents) + 1:
            raise ValueError(f"{name!r} has {len(beta)} coefficients, not {len(parents) + 1}")
        slopes = dict(zip(parents, beta[1:], strict=True))
        regressions[name] = Regression(beta[0], slopes, float(cpds[name].std))
    if not regressions:
        raise ValueError("the network has no variables")
    return gaussian_network(regressions)


def _assemble(parts: Parts) -> Network:
    names = [name for name, _ in parts.variables]
    if not names:
        raise ValueError("it declares no variables")
    limits.require_within(len(names), limits.VARIABLES, "variables")
    require_unique(names, "variable")
    require_unique([table.child for table in parts.tables], "table for the variable")
    states, tables = dict(parts.variables), {table.child: table for table in parts.tables}
    if unmatched := tables.keys() ^ set(names):
        name = min(unmatched, key=str)
        cause = "has a table but is not declared" if name in tables else "has no table"
        raise ValueError(f"{name!r} {cause}; is the file cut short?")
    graph = Graph(names, [(parent, name) for name in names for parent in tables[name].parents])
    if graph.undirected:
        a, b = graph.undirected[0]
        raise ValueError(f"the network must be a DAG, but has the cycle {a!r} -> {b!r} -> {a!r}")
    dag_matrix(graph, "the network")
    for name in names:
        require_unique(states[name], f"{name!r} state")
        require_unique(tables[name].parents, f"{name!r} parent")
        if None in states[name] or not len(states[name]):
            raise ValueError(f"{name!r} has no states, or one with no name")
        limits.require_within(len(states[name]), limits.STATES, f"states of {name!r}")
    ordered, weighted = [], []
    for name in names:
        table = _checked_table(tables[name], states, parts.allows_weights)
        sums = table.sum(axis=-1, keepdims=True)
        if (abs(sums - 1) > _ROUNDING).any():
            weighted.append(repr(name))
        table = np.where(abs(sums - 1) > 1e-12, table / sums, table)
        axes = np.argsort([names.index(parent) for parent in tables[name].parents]).tolist()
        ordered.append(table.transpose([*axes, -1]).reshape(-1, len(states[name])))
    if weighted:  # a misprint looks just the same
        message = (
            f"rows that do not sum to 1 were taken as weights, for {listed(weighted, most=20)}"
        )
        warnings.warn(message, DataWarning, stacklevel=4)
    return discrete_network(graph, [tuple(states[name]) for name in names], ordered)


def _checked_table(
    written: Table, states: Mapping[Hashable, Sequence[Hashable]], allows_weights: bool
) -> np.ndarray:
    """With an axis for each parent and then the child."""
    name, parents, table = written.child, written.parents, np.asarray(written.values, float)
    shape = [len(states[node]) for node in [*parents, name]]
    if table.size != math.prod(shape):
        raise ValueError(f"the table of {name!r} has {table.size} numbers, not {math.prod(shape)}")
    table = table.reshape(shape)
    sums = table.sum(axis=-1, keepdims=True)
    is_sound = (sums > 0) & np.isfinite(sums) if allows_weights else abs(sums - 1) <= _ROUNDING
    if (is_wrong := ~is_sound | (table < 0)).any():
        *row, _ = np.argwhere(is_wrong)[0]
        given = ", ".join(f"{p}={states[p][i]}" for p, i in zip(parents, row, strict=True))
        subject = f"the probabilities of {name!r}{f' given {given}' if given else ''}"
        if np.isnan(table[tuple(row)]).all():
            raise ValueError(f"{subject} are missing")
        raise ValueError(
            f"{subject} are {table[tuple(row)].tolist()}: they must sum to "
            f"{'more than 0' if allows_weights else 1}, and none be negative"
        )
    return table
