"""Networks from pgmpy: its standard ones, files that it reads, and its models."""

import functools
import gzip
import importlib.metadata
import json
import math
import re
import traceback
import urllib.parse
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bnlab.core import limits
from bnlab.core.names import require_unique, unknown
from bnlab.generation.gaussian_network import GaussianNetwork, Regression
from bnlab.generation.network import AnyNetwork, Network
from bnlab.graph import Graph, dag_matrix

FORMATS = {".bif": "BIF", ".xml": "XMLBIF", ".xmlbif": "XMLBIF", ".net": "NET"}
_TABLE_OF = {
    "BIF": r"\bprobability\s*\(\s*([^\s|)]+)",
    "NET": r"\bpotential\s*\(\s*([^\s|)]+)",
    "XMLBIF": r"<FOR>\s*(.*?)\s*</FOR>",
}
_ROW = r"(?:^|;)\s*\((.*?)\)(?=\s*[\d.])"
_ROUNDING = 0.02  # how far from 1 a row may sum: thirds written as 0.33 are 0.01 short


def load_network(network: Any) -> AnyNetwork:
    """Get a standard network, or one of your own.

    Parameters
    ----------
    network : str, path or pgmpy model
        A name such as `asia`, `alarm`, `child`, `insurance` or `sachs`, or of a linear Gaussian
        network: `ecoli70`, `magic-niab`, `magic-irri` or `arth150`. Or the path of a BIF, XMLBIF or
        NET file; or a pgmpy network, discrete or linear Gaussian.

    Returns
    -------
    Network
        With `graph`, `sample(n_cases, seed=)` and `to_pgmpy()`. A Gaussian network's samples are
        floats, and any other's are categorical.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.load_network("asia")
    <Network of 8 variables and 8 arcs>
    >>> bnlab.load_network("ecoli70")
    <Gaussian network of 46 variables and 70 arcs>
    """
    if isinstance(network, AnyNetwork):
        return network
    if isinstance(network, str) or hasattr(network, "__fspath__"):
        return find_network(network, Path())
    return _from_model(network)


def standard_networks() -> dict[str, Path]:
    """The files that pgmpy ships, by name."""
    shipped = importlib.metadata.distribution("pgmpy").locate_file("pgmpy/utils/example_models")
    files = [file for end in ("bif.gz", "json") for file in Path(str(shipped)).glob(f"*.{end}")]
    return {file.name.partition(".")[0]: file for file in sorted(files)}


def find_network(name: Any, folder: Path) -> AnyNetwork:
    """A standard network, or the file `name` as seen from `folder`."""
    standard = standard_networks()
    if name in standard and standard[name].suffix == ".json":
        return _parse_gaussian(standard[name].read_text("utf-8"))
    if name in standard:
        return _parse(gzip.decompress(standard[name].read_bytes()).decode(), "BIF")
    path = folder / Path(name).expanduser()
    if not path.suffix:
        raise unknown("network", str(name), standard)
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path.name}: a network file's name ends in {', '.join(FORMATS)}")
    if not path.is_file():
        raise ValueError(f"there is no network file {str(path)!r}")
    limits.require_within(path.stat().st_size, limits.NETWORK_BYTES, f"bytes in {path.name}")
    try:
        return _parse(path.read_text(encoding="utf-8-sig"), FORMATS[path.suffix.lower()])
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text; save it as that") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


@functools.lru_cache(maxsize=32)
def _parse(text: str, form: str) -> Network:
    from pgmpy import readwrite

    if form != "XMLBIF":
        text = _as_pgmpy_expects(text, form)
    try:
        reader = getattr(readwrite, f"{form}Reader")(string=text.strip() + "\n")
    except Exception as error:  # pgmpy lets through whatever a bad file happens to cause
        raise ValueError(
            f"pgmpy cannot read it as {form}{_place(error)}. Look for a missing row, a misspelt "
            f"state, or a name that is not one plain word ({type(error).__name__}: {error})"
        ) from None
    _refuse_repeats(text, form)
    if form == "XMLBIF":
        names, tables = reader.variables, reader.variable_CPD
    else:
        names, tables = reader.variable_names, reader.variable_cpds
    states = reader.variable_states
    if form == "NET":
        states = {name: list(map(urllib.parse.unquote, states[name])) for name in states}
    return _assemble(names, states, reader.variable_parents, tables)


def _parse_gaussian(text: str) -> GaussianNetwork:
    """One of pgmpy's own files, read without the seconds that importing pgmpy takes."""
    document, regressions = json.loads(text), {}
    for name in document["nodes"]:
        entry = document["cpds"][name]
        slopes = {term: value for term, [value] in entry["coefficients"].items()}
        intercept = slopes.pop("(Intercept)")
        regressions[name] = Regression(intercept, slopes, math.sqrt(entry["variance"][0]))
    return GaussianNetwork(regressions)


def _as_pgmpy_expects(text: str, form: str) -> str:
    """pgmpy skips a block that is cut off or lacks its line end, and trips on some valid NET."""
    if form == "NET":  # drop comments, and let a state hold a space, comma or bracket
        text = re.sub(
            r'"([^"\n]*)"|%.*',
            lambda found: "" if found[1] is None else f'"{urllib.parse.quote(found[1], safe="")}"',
            text,
        )
    else:  # drop comments, and end a line after each block
        text = re.sub(r'("[^"\n]*")|//.*|/\*(?s:.*?)\*/', lambda found: found[1] or "", text)
        text = re.sub(r"\}(?=[ \t]*(variable|probability)\b|\s*\Z)", "\n}\n", text)
        text = re.sub(r"\Anetwork[^{]*\{[^{}]*\}", "network unknown {\n}", text.strip())
    if text.count("{") > text.count("}"):
        line = len(text.rstrip().splitlines())
        raise ValueError(
            f"it ends at line {line} inside a block, so it is cut short or lacks a '}}'"
        )
    return re.sub(r"[ \t]+\n", "\n", text)


def _refuse_repeats(text: str, form: str) -> None:
    """pgmpy lets a second table for a variable, or a second row of a table, replace the first."""
    require_unique(re.findall(_TABLE_OF[form], text), "table for the variable")
    if form == "BIF":
        for name, body in re.findall(_TABLE_OF[form] + r"[^{]*\{([^}]*)", text):
            rows = [", ".join(re.findall(r"[^\s,]+", row)) for row in re.findall(_ROW, body)]
            require_unique(rows, f"row in the table of {name!r}, with the")


def _place(error: Exception) -> str:
    """The variable that pgmpy's reader had in hand, which its errors do not name."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for local in ("var_name", "var", "variable"):
            if "readwrite" in frame.f_code.co_filename and isinstance(
                frame.f_locals.get(local), str
            ):
                return f" at or after the table of {frame.f_locals[local]!r}"
    return ""


def _from_model(model: Any) -> AnyNetwork:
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
    parents = {name: cpd.variables[1:] for name, cpd in cpds.items()}
    return _assemble(list(states), states, parents, {n: c.get_values() for n, c in cpds.items()})


def _from_gaussian_model(model: Any) -> GaussianNetwork:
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
    return GaussianNetwork(regressions)


def _assemble(
    names: Sequence[Hashable],
    states: Mapping[Hashable, Sequence[Hashable]],
    parents: Mapping[Hashable, Sequence[Hashable]],
    tables: Mapping[Hashable, Any],
) -> Network:
    """Check pgmpy's parts, in which a table is (states, configurations)."""
    if not names:
        raise ValueError("it declares no variables")
    limits.require_within(len(names), limits.VARIABLES, "variables")
    for name in sorted(tables.keys() ^ set(names), key=str):
        cause = "has a table but is not declared" if name in tables else "has no table"
        raise ValueError(f"{name!r} {cause}; is the file cut short?")
    graph = Graph(names, [(parent, name) for name in names for parent in parents[name]])
    for a, b in graph.undirected:
        raise ValueError(f"the network must be a DAG, but has the cycle {a!r} -> {b!r} -> {a!r}")
    dag_matrix(graph, "the network")
    ordered = []
    for name in names:
        require_unique(states[name], f"{name!r} state")
        require_unique(parents[name], f"{name!r} parent")
        if None in states[name]:
            raise ValueError(f"a state of {name!r} has no name")
        limits.require_within(len(states[name]), limits.STATES, f"states of {name!r}")
        table = _checked_table(name, list(parents[name]), states, np.asarray(tables[name], float))
        axes = np.argsort([names.index(parent) for parent in parents[name]]).tolist()
        ordered.append(table.transpose([*axes, -1]).reshape(-1, len(states[name])))
    return Network(graph, [tuple(states[name]) for name in names], ordered)


def _checked_table(
    name: Hashable,
    parents: list[Hashable],
    states: Mapping[Hashable, Sequence[Hashable]],
    table: np.ndarray,
) -> np.ndarray:
    """With an axis for each parent and then the child, and rounding mended."""
    shape = [len(states[node]) for node in [*parents, name]]
    if table.size != math.prod(shape):
        raise ValueError(f"the table of {name!r} has {table.size} numbers, not {math.prod(shape)}")
    table = table.T.reshape(shape)
    sums = table.sum(axis=-1, keepdims=True)
    for *row, _ in np.argwhere(~(abs(sums - 1) <= _ROUNDING) | (table < 0)):
        given = ", ".join(f"{p}={states[p][i]}" for p, i in zip(parents, row, strict=True))
        raise ValueError(
            f"the probabilities of {name!r}{f' given {given}' if given else ''} are "
            f"{table[tuple(row)].tolist()}: they must sum to 1, and none be negative"
        )
    return np.where(abs(sums - 1) > 1e-12, table / sums, table)
