"""Bayesian networks, discrete or linear Gaussian, and forward sampling from them."""

import functools
import graphlib
import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.names import listed
from bnlab.core.options import Count, Seed, check, generator
from bnlab.core.progress import tracked
from bnlab.generation.sampling import SamplingDesign
from bnlab.graph import Graph, dag_matrix, to_matrix


class AnyNetwork(ABC):
    """A DAG with a distribution for each node, given its parents."""

    _graph: Graph

    @property
    def graph(self) -> Graph:
        """The true structure."""
        return self._graph

    def sample(self, n_cases: int, *, seed: Seed = None) -> pd.DataFrame:
        """Draw independent cases: floats, or categorical columns that declare all their states."""
        return self._sample(SamplingDesign(check("n_cases", n_cases, Count)), generator(seed))

    def _repr_html_(self) -> str:
        from bnlab.drawing import display
        from bnlab.drawing.words import first_rows

        picture = display.graph_html(self._graph.nodes, to_matrix(self._graph), "A network")
        return display.framed(picture + first_rows(self._describe(), "Variables"))

    @abstractmethod
    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy model."""

    @abstractmethod
    def _sample(self, design: SamplingDesign, rng: np.random.Generator) -> pd.DataFrame: ...

    @abstractmethod
    def _describe(self) -> pd.DataFrame: ...

    @abstractmethod
    def _content(self) -> list[bytes]: ...


class Network(AnyNetwork):
    """A DAG with a table for each node. Get one from `random_network` or `load_network`."""

    def __init__(
        self,
        graph: Graph,
        states: Sequence[tuple[Hashable, ...]],
        tables: Sequence[NDArray[np.float64]],
    ) -> None:
        # Both follow graph.nodes. A table is (configurations, states); a configuration counts
        # through the parents in node order, the last one fastest.
        self._graph = graph
        self._states = tuple(states)
        self._tables = tuple(tables)
        self._parents = [column.nonzero()[0].tolist() for column in to_matrix(graph).T]

    def _sample(self, design: SamplingDesign, rng: np.random.Generator) -> pd.DataFrame:
        n_cases, spare = design.n_cases, design.stream() if design.candidates else None
        limits.require_table_size(n_cases, len(self._states))
        codes = np.empty((len(self._states), n_cases), dtype=np.int16)
        order = graphlib.TopologicalSorter(dict(enumerate(self._parents))).static_order()
        for node in tracked(list(order), "sampling", "variables"):
            row = np.zeros(n_cases, dtype=np.intp)
            for parent in self._parents[node]:
                row = row * len(self._states[parent]) + codes[parent]
            draw = rng.random(n_cases)
            # The state is the number of cumulative probabilities that the draw has passed.
            codes[node] = sum(draw >= step[row] for step in self._tables[node].cumsum(1).T[:-1])
            if spare is not None:
                forced = spare.integers(len(self._states[node]), size=n_cases)
                codes[node] = design.impose(self._graph.nodes[node], codes[node], forced)
        columns = {
            name: pd.Categorical.from_codes(column, dtype=_dtype(*states), validate=False)
            for name, column, states in zip(self._graph.nodes, codes, self._states, strict=True)
        }
        return pd.DataFrame(columns, copy=False)

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy `DiscreteBayesianNetwork`."""
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        names, model = self._graph.nodes, DiscreteBayesianNetwork()
        model.add_nodes_from(names)
        model.add_edges_from(self._graph.arcs)
        for node, parents in enumerate(self._parents):
            states = {names[i]: list(self._states[i]) for i in [node, *parents]}
            size, *sizes = map(len, states.values())
            table = self._tables[node].T.copy()
            model.add_cpds(TabularCPD(names[node], size, table, list(states)[1:], sizes, states))
        return model

    def _content(self) -> list[bytes]:
        return [repr((self._graph, self._states)).encode(), *(t.tobytes() for t in self._tables)]

    def _describe(self) -> pd.DataFrame:
        names = [str(name) for name in self._graph.nodes]
        rows = [
            (name, listed(map(str, states), most=12), listed([names[i] for i in parents], most=12))
            for name, states, parents in zip(names, self._states, self._parents, strict=True)
        ]
        return pd.DataFrame(rows, columns=["Variable", "States", "Parents"])

    def __repr__(self) -> str:
        return f"<Network of {len(self._states)} variables and {len(self._graph.arcs)} arcs>"


class Regression(NamedTuple):
    """A variable is its intercept, plus its parents times their slopes, plus a normal error."""

    intercept: float
    slopes: dict[Hashable, float]  # by parent
    sd: float


class GaussianNetwork(AnyNetwork):
    """A DAG with a linear regression for each node. Get one from `load_network`."""

    def __init__(self, regressions: Mapping[Hashable, Regression]) -> None:
        limits.require_within(len(regressions), limits.VARIABLES, "variables")
        for name, (intercept, slopes, sd) in regressions.items():
            if not (np.isfinite([intercept, *slopes.values(), sd]).all() and sd > 0):
                raise ValueError(
                    f"{name!r} needs finite coefficients and a positive standard deviation, "
                    f"not {[intercept, *slopes.values()]} and {sd}"
                )
        arcs = [(parent, name) for name, one in regressions.items() for parent in one.slopes]
        self._graph = Graph(regressions, arcs)
        self._regressions = dict(regressions)
        dag_matrix(self._graph, "the network")

    def _sample(self, design: SamplingDesign, rng: np.random.Generator) -> pd.DataFrame:
        n_cases, names = design.n_cases, self._graph.nodes
        limits.require_table_size(n_cases, len(names))
        # An intervention gives a variable the value that it has in an unrelated case.
        others = None
        if design.candidates:
            others = self._sample(SamplingDesign(n_cases), design.stream())
        parents = {name: one.slopes for name, one in self._regressions.items()}
        order = graphlib.TopologicalSorter(parents).static_order()
        values: dict[Hashable, Any] = {}
        for name in tracked(list(order), "sampling", "variables"):
            intercept, slopes, sd = self._regressions[name]
            effect = sum(slope * values[parent] for parent, slope in slopes.items())
            values[name] = rng.normal(intercept, sd, n_cases) + effect
            if others is not None:
                values[name] = design.impose(name, values[name], others[name].to_numpy())
        return pd.DataFrame({name: values[name] for name in names}, copy=False)

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy `LinearGaussianBayesianNetwork`."""
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.models import LinearGaussianBayesianNetwork

        model = LinearGaussianBayesianNetwork()
        model.add_nodes_from(self._graph.nodes)
        model.add_edges_from(self._graph.arcs)
        for name, (intercept, slopes, sd) in self._regressions.items():
            model.add_cpds(LinearGaussianCPD(name, [intercept, *slopes.values()], sd, list(slopes)))
        return model

    def _content(self) -> list[bytes]:
        return [repr(self._regressions).encode()]

    def _describe(self) -> pd.DataFrame:
        rows = [(str(name), _mean(one), f"{one.sd:.3g}") for name, one in self._regressions.items()]
        return pd.DataFrame(rows, columns=["Variable", "Mean", "Standard deviation of its error"])

    def __repr__(self) -> str:
        n_variables, n_arcs = len(self._regressions), len(self._graph.arcs)
        return f"<Gaussian network of {n_variables} variables and {n_arcs} arcs>"


def _mean(regression: Regression) -> str:
    terms = (
        f" {'−' if slope < 0 else '+'} {abs(slope):.3g} × {parent}"
        for parent, slope in regression.slopes.items()
    )
    return f"{regression.intercept:.3g}".replace("-", "−") + "".join(terms)


def fit_network(data: pd.DataFrame, dag: Graph, score: str) -> Network:
    """Tables for `dag` from categorical columns: their posterior mean under a Bayesian score."""
    columns, tables = [data[node].cat for node in dag.nodes], []
    for child, parents in enumerate(to_matrix(dag).T):
        family = [columns[i] for i in [*np.flatnonzero(parents), child]]
        shape = [len(column.categories) for column in family]
        cells = np.ravel_multi_index([column.codes.to_numpy() for column in family], shape)
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(-1, shape[-1])
        weights = counts + {"bayes": 0.5, "k2": 1.0, "bdeu": 1 / counts.size}[score]
        tables.append(weights / weights.sum(axis=1, keepdims=True))
    return Network(dag, [tuple(column.categories) for column in columns], tables)


def network_digest(network: AnyNetwork) -> str:
    """A hash of all that a network's samples depend on."""
    content = hashlib.sha256()
    for part in network._content():
        content.update(part)
    return content.hexdigest()


@functools.lru_cache(maxsize=256, typed=True)
def _dtype(*states: Hashable) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(states))
