"""A Bayesian network, whether loaded, random or fitted: draw from it, predict with it, ask it."""

import graphlib
import hashlib
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.frames import column_names, warn, without_arrow
from bnlab.core.names import listed, unknown
from bnlab.core.options import Count, Seed, check, generator
from bnlab.core.progress import tracked
from bnlab.core.targets import targets_of
from bnlab.graph import Graph, dag_matrix, to_matrix
from bnlab.models.conditionals import Conditional, Regression, Table, Values
from bnlab.models.inference import Answer, Node, Question, infer, narrow
from bnlab.models.variables import Continuous, Discrete, Variable, with_states

Setting = Mapping[Hashable, Any] | None  # a value for each of some variables

_LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)
# The effective samples of a query, and of each row that is predicted.
_QUERY_DRAWS, _ROW_DRAWS = 40_000, 1_000


class Network:
    """A DAG with a distribution for each variable, given its parents.

    Get one from `fit`, `load_network` or `random_network`.

    Attributes
    ----------
    chosen_arcs : tuple of (parent, child)
        The edges that the graph left undirected, as `fit` directed them. An intervention on either
        end of one gives a warning.
    notes : tuple of str
        What `fit` did that bears on the answers.
    """

    def __init__(
        self,
        graph: Graph,
        variables: Sequence[Variable],
        conditionals: Sequence[Conditional],
        parents: Sequence[Sequence[int]] | None = None,
        *,
        chosen_arcs: Sequence[tuple[Hashable, Hashable]] = (),
        notes: Sequence[str] = (),
    ) -> None:
        # The lists follow graph.nodes, and so by default does each variable's list of parents.
        self._graph, self._variables = graph, tuple(variables)
        self.chosen_arcs, self.notes = tuple(chosen_arcs), tuple(notes)
        parents = parents or [column.nonzero()[0].tolist() for column in to_matrix(graph).T]
        self._nodes = {
            place: Node(conditionals[place], parents[place], variables[place].n_states)
            for place in graphlib.TopologicalSorter(dict(enumerate(parents))).static_order()
        }

    @property
    def graph(self) -> Graph:
        """The structure, a DAG."""
        return self._graph

    def sample(self, n_cases: int, *, do: Setting = None, seed: Seed = None) -> pd.DataFrame:
        """Draw independent cases.

        Parameters
        ----------
        n_cases : int
            The number of rows, from 1.
        do : dict, optional
            An intervention: each of these variables is held at its value, whatever its parents.
        seed : int, Generator or None
            Fixes the draws. With one seed, `do` changes only its variables and their descendants.

        Returns
        -------
        DataFrame
            In the units and types of the table that was fitted. Other networks give floats, or
            categorical columns that declare all their states.
        """
        n_cases, held = check("n_cases", n_cases, Count), self._intervention(do)

        def impose(place: int, own: Values) -> Values:
            return np.repeat(held[place], n_cases) if place in held else own

        return self._frame(self._draw(n_cases, generator(seed), impose), exact=held)

    def predict(self, rows: pd.DataFrame, target: Hashable) -> pd.Series | pd.DataFrame:
        """Predict one variable from all the others that each row has.

        Parameters
        ----------
        rows : DataFrame
            Values may be missing and columns absent. The target's own column is not read. An index
            named `targets` says what was set in each row.
        target : column
            The variable to predict.

        Returns
        -------
        Series or DataFrame
            The mean of a continuous target, or a column with the probability of each state. Where
            that takes sampling, the standard error is at most 3% of the target's standard deviation
            in that row. A row that cannot be predicted so well is NaN, with a warning.
        """
        place, names, rng = self._place(target), self._graph.nodes, generator(0)
        values, is_set = self._read_rows(rows, place)
        patterns, pattern_of = np.unique(
            np.hstack([~np.isnan(values), is_set]), axis=0, return_inverse=True
        )
        variable = self._variables[place]
        found = np.full((len(rows), variable.n_states or 2), np.nan)
        for i, pattern in enumerate(tracked(list(patterns), "predicting", "patterns")):
            seen, was_set = (np.flatnonzero(half).tolist() for half in np.split(pattern, 2))
            own = np.flatnonzero(pattern_of.ravel() == i)
            if set(was_set) <= set(seen):
                known = {one: self._typed(one, values[own, one]) for one in seen}
                question = Question(self._nodes, [], known, len(own), place, ())
                found[own] = infer(narrow(question, was_set), _ROW_DRAWS, rng).values
        if len(lost := np.flatnonzero(np.isnan(found[:, 0]))):
            warn(
                f"{names[place]!r} is not predicted in {len(lost):,} of {len(rows):,} rows, first "
                f"at position {lost[0]}: their values have probability zero in this network, are "
                "too improbable to sample, or lack that of a variable that was set"
            )
        if isinstance(variable, Discrete):
            return pd.DataFrame(found, rows.index, self._states(place))
        return pd.Series(variable.in_units(found[:, 0]), rows.index, name=target)

    def query(
        self, target: Hashable, *, given: Setting = None, do: Setting = None, seed: Seed = None
    ) -> pd.Series:
        """Find the distribution of one variable.

        Parameters
        ----------
        target : column
            The variable to ask about.
        given : dict, optional
            Values that are observed, after any intervention. Evidence of probability zero is
            refused. A number outside the range that was fitted gives a warning, here and in `do`.
        do : dict, optional
            An intervention, as for `sample`.
        seed : int, Generator or None
            Fixes the draws, if any are needed. None gives new ones at each call.

        Returns
        -------
        Series
            The probability of each state, or else `mean`, `sd` and the quantiles `2.5%`, `25%`,
            `50%`, `75%` and `97.5%`. `attrs["exact"]` says whether it was found without sampling.
            If not, the standard error of a mean or a probability is at most 0.5% of the target's
            standard deviation. Neither allows for error in the graph or in fitted coefficients.
        """
        place, held, seen = self._place(target), self._intervention(do), self._read(given, "given")
        if twice := [one for one in [place, *held] if one in seen] + [*held.keys() & {place}]:
            name = self._graph.nodes[twice[0]]
            raise ValueError(f"{name!r} can be only one of the target, given and do")
        question = Question(self._nodes, [], seen | held, 1, place, _LEVELS)
        answer = infer(narrow(question, held), _QUERY_DRAWS, generator(seed))
        if np.isnan(answer.values).any():
            cause = "is too improbable or too exacting for sampling to give an accurate answer"
            cause = "has probability zero in this network" if answer.is_exact else cause
            raise ValueError(f"the evidence {given!r} {cause}{f', under do={do!r}' if do else ''}")
        return self._distribution(place, answer)

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy model, if it is discrete or linear Gaussian."""
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

        if not (self._has_only(Table) or self._has_only(Regression)):
            raise ValueError("pgmpy has no model for a network fitted to continuous variables")
        model = (
            DiscreteBayesianNetwork() if self._has_only(Table) else LinearGaussianBayesianNetwork()
        )
        names = self._graph.nodes
        model.add_nodes_from(names)
        model.add_edges_from(self._graph.arcs)
        for place, name in enumerate(names):
            own, parents, size = self._nodes[place]
            causes = [names[one] for one in parents]
            if isinstance(own, Table):
                states = {names[one]: self._states(one).tolist() for one in [place, *parents]}
                table = own.chances.T.copy()
                model.add_cpds(TabularCPD(name, size, table, causes, own.sizes, states))
            elif isinstance(own, Regression):
                beta = [own.intercept, *own.slopes.values()]
                model.add_cpds(LinearGaussianCPD(name, beta, own.sd, causes))
        return model

    def __repr__(self) -> str:
        kind = "Gaussian network" if self._has_only(Regression) else "Network"
        return f"<{kind} of {len(self._nodes)} variables and {len(self._graph.arcs)} arcs>"

    def _repr_html_(self) -> str:
        from bnlab.drawing import display
        from bnlab.drawing.words import first_rows, paragraph

        names, rows = [str(name) for name in self._graph.nodes], []
        for place, variable in enumerate(self._variables):
            own, parents, _ = self._nodes[place]
            rows.append(
                (names[place], variable.describe(), own.describe([names[i] for i in parents]))
            )
        table = pd.DataFrame(rows, columns=["Variable", "Values", "Distribution"])
        picture = display.graph_html(self._graph.nodes, to_matrix(self._graph), "A network")
        notes = "".join(map(paragraph, self.notes))
        return display.framed(picture + notes + first_rows(table, "Variables"))

    def _draw(
        self,
        n_cases: int,
        rng: np.random.Generator,
        impose: Callable[[int, Values], Values] = lambda _, own: own,
    ) -> dict[int, Values]:
        """`impose` can change a variable's values before its children read them."""
        limits.require_table_size(n_cases, len(self._nodes))
        values: dict[int, Values] = {}
        for place, node in tracked(list(self._nodes.items()), "sampling", "variables"):
            parents = [values[one] for one in node.parents]
            if isinstance(node.conditional, Table):  # whose seeds have always given uniform draws
                own = node.conditional.state_at(rng.random(n_cases), parents)
            else:
                own = node.conditional.draw(rng.standard_normal(n_cases), parents)
            values[place] = impose(place, own)
        return values

    def _frame(self, values: Mapping[int, Values], exact: Collection[int] = ()) -> pd.DataFrame:
        """Continuous variables that are to be `exact` are rounded only if that changes nothing."""
        columns = {}
        for place, (name, one) in enumerate(zip(self._graph.nodes, self._variables, strict=True)):
            own = values[place]
            columns[name] = one.column(own)
            if place in exact and isinstance(one, Continuous) and one.step:
                (recorded,) = one.read(name, pd.Series(columns[name][:1]))
                if recorded != own[0]:
                    columns[name] = one.in_units(own)
        return pd.DataFrame(columns, copy=False)

    def _has_only(self, form: type) -> bool:
        return all(isinstance(node.conditional, form) for node in self._nodes.values())

    def _place(self, name: Hashable) -> int:
        if name not in self._graph.nodes:
            raise unknown("variable", name, map(str, self._graph.nodes))
        return self._graph.nodes.index(name)

    def _states(self, place: int) -> pd.Index:
        variable: Any = self._variables[place]
        return pd.Index(list(variable.labels), name=self._graph.nodes[place], tupleize_cols=False)

    def _typed(self, place: int, values: Floats) -> Values:
        return values.astype(np.intp) if self._nodes[place].n_states else values

    def _read(self, setting: Setting, what: str) -> dict[int, Values]:
        """Each value as an array of one."""
        if not isinstance(setting, Mapping | pd.Series | None):
            raise ValueError(f"{what} must be a dict from variable to value, not {setting!r}")
        found = {}
        for name, value in () if setting is None else setting.items():
            if not pd.api.types.is_hashable(value) or pd.isna(value) is True:
                raise ValueError(f"{what} needs one value for {name!r}, not {value!r}")
            variable = self._variables[place := self._place(name)]
            found[place] = own = self._typed(place, variable.read(name, pd.Series([value])))
            if isinstance(variable, Continuous) and variable.is_outside(own[0]):
                warn(
                    f"{name!r} = {value} is outside the values that were fitted "
                    f"({variable.describe().lower()}), so the answer is an extrapolation"
                )
        return found

    def _intervention(self, do: Setting) -> dict[int, Values]:
        held = self._read(do, "do")
        names = {self._graph.nodes[place] for place in held}
        if arcs := [f"{a!r} -> {b!r}" for a, b in self.chosen_arcs if names & {a, b}]:
            warn(
                f"the effect of this intervention rests on the direction of {listed(arcs)}, which "
                "the graph left open: direct that edge yourself, and fit again"
            )
        return held

    def _read_rows(self, rows: pd.DataFrame, target: int) -> tuple[Floats, Any]:
        """`[row, variable]`: the values, with NaN for an unknown one, and whether each was set."""
        names, columns = self._graph.nodes, column_names(rows)
        others = [repr(name) for name in columns if name not in names]
        absent = [name for i, name in enumerate(names) if name not in columns and i != target]
        if others and absent:  # one may be misspelt
            warn(
                f"the network does not know the columns {listed(others)}, and the rows lack its "
                f"variables {listed(map(repr, absent))}"
            )
        targets, rows = targets_of(rows), without_arrow(rows)
        values = np.full((len(rows), len(names)), np.nan)
        is_set = np.zeros(values.shape, dtype=bool)
        for i, (name, column) in enumerate(rows.items()):
            if name in names:
                place = names.index(name)
                is_set[:, place] = targets is not None and targets.is_set(i)
                if place != target:
                    values[:, place] = self._variables[place].read(name, column)
        return values, is_set

    def _distribution(self, place: int, answer: Answer) -> pd.Series:
        variable, values = self._variables[place], answer.values[0]
        if isinstance(variable, Discrete):
            found = pd.Series(values, self._states(place), name="probability")
        else:
            mean, _, *quantiles = variable.in_units(values)
            spread = variable._replace(kind="durations") if variable.kind == "dates" else variable
            labels = ["mean", "sd", *(f"{100 * level:g}%" for level in _LEVELS)]
            entries = [mean, spread.in_units(values)[1], *quantiles]
            found = pd.Series(entries, labels, name=self._graph.nodes[place])
        found.attrs["exact"] = answer.is_exact
        return found


def discrete_network(
    graph: Graph, states: Sequence[tuple[Hashable, ...]], tables: Sequence[Floats]
) -> Network:
    """Both follow `graph.nodes`, as do the parents of a table, `[configuration, state]`."""
    sizes = np.array(list(map(len, states)))
    pairs = zip(tables, to_matrix(graph).T, strict=True)
    conditionals = [Table(table, sizes[parents].tolist()) for table, parents in pairs]
    return Network(graph, [with_states(*own) for own in states], conditionals)


def gaussian_network(regressions: Mapping[Hashable, Regression]) -> Network:
    """A linear Gaussian network, checked."""
    limits.require_within(len(regressions), limits.VARIABLES, "variables")
    for name, (intercept, slopes, sd) in regressions.items():
        if not (np.isfinite([intercept, *slopes.values(), sd]).all() and sd > 0):
            raise ValueError(
                f"{name!r} needs finite coefficients and a positive standard deviation, "
                f"not {[intercept, *slopes.values()]} and {sd}"
            )
    arcs = [(parent, name) for name, one in regressions.items() for parent in one.slopes]
    graph = Graph(regressions, arcs)
    dag_matrix(graph, "the network")
    parents = [list(map(graph.nodes.index, one.slopes)) for one in regressions.values()]
    return Network(graph, [Continuous()] * len(parents), list(regressions.values()), parents)


def network_digest(network: Network) -> str:
    """A hash of all that a network's samples depend on. Stored runs are keyed on it."""
    conditionals = [node.conditional for _, node in sorted(network._nodes.items())]
    if network._has_only(Regression):
        parts = [repr(dict(zip(network.graph.nodes, conditionals, strict=True))).encode()]
    else:
        kinds = [one.labels if isinstance(one, Discrete) else one for one in network._variables]
        parts = [repr((network.graph, tuple(kinds))).encode()]
        parts += [one.content() for one in conditionals]
    return hashlib.sha256(b"".join(parts)).hexdigest()
