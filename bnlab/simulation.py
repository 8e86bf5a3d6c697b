"""The table of sources, and `simulate`, which runs any of them.

It stands above the three steps, since the source `fitted` also learns.
"""

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import PlainValidator

from bnlab.core import limits
from bnlab.core.frames import DataWarning
from bnlab.core.names import listed, require_same_names, unknown
from bnlab.core.options import Count, Seed, check, check_options
from bnlab.core.plugins import Builtin, Plugin, bind, whole_seed
from bnlab.generation import random_networks
from bnlab.generation.fixed_sources import NamedTable, check_table, network_source, table_source
from bnlab.generation.mechanisms import genes_source, traffic_source
from bnlab.generation.network_files import standard_networks
from bnlab.generation.recording import Recording, continuous_columns, record, remove_values
from bnlab.generation.sampling import SamplingDesign, sample_network, source_stream
from bnlab.generation.sem import check_density, sem_source
from bnlab.generation.var import check_series, var_source
from bnlab.graph import Graph, dag_matrix
from bnlab.graph.conversions import as_graph
from bnlab.learning.methods import METHODS, apply, bind_learner
from bnlab.learning.scores.cases import Cases
from bnlab.models.fitting import fit
from bnlab.models.variables import variable_of

# Of the rows, drawn without replacement. A bootstrap repeats rows, which a learner takes for
# evidence of many false edges.
_SHARE = 0.8


def fitted_source(
    design: SamplingDesign,
    *,
    seed: int,
    name: Annotated[Any, PlainValidator(lambda name: NamedTable.load(name))],
    learner: Any = "boss",
) -> tuple[pd.DataFrame, Graph]:
    """Learn a graph from some of the rows, fit it to them all, and draw with columns shuffled."""
    rng, (n_rows, n_columns) = source_stream(seed), name.rows.shape
    columns, rows = rng.permutation(n_columns), rng.permutation(n_rows)[: round(_SHARE * n_rows)]
    own_seed = int(rng.integers(2**31))
    # What is doubtful about the table casts no doubt on the truth of the cases that are drawn.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        graph = apply(learner_of(learner), Cases(name.rows.iloc[rows]), own_seed).graph
        network = fit(name.rows, graph, seed=own_seed)
    return sample_network(network, design, rng).iloc[:, columns], network.graph


def learner_of(entry: Any) -> Plugin:
    """The option `learner`: a method's name, or a mapping of `method` and its options."""
    options = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
    method = options.pop("method", "boss")
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("learner", method, METHODS)
    if method == "fci":
        raise ValueError("learner: 'fci' gives a PAG, which cannot be fitted")
    if options.keys() & {"lags", "context"}:
        raise ValueError("learner: `fitted` draws independent rows, so it takes no lags or context")
    return bind_learner(method, options)


def check_fitted(*, name: NamedTable, learner: Any) -> None:
    """Refuse a learner that cannot serve, and a column that nothing can be fitted to."""
    learner_of(learner)
    for title, column in name.rows.items():
        variable_of(title, column)


SOURCES = {
    "random": Builtin(random_networks.random_source, revision=1, check=random_networks.check_size),
    "network": Builtin(network_source, revision=1),
    "genes": Builtin(genes_source, revision=1),
    "traffic": Builtin(traffic_source, revision=1),
    "sem": Builtin(sem_source, revision=1, check=check_density),
    "var": Builtin(var_source, revision=1, check=check_series),
    "table": Builtin(table_source, revision=1, check=check_table),
    "fitted": Builtin(fitted_source, revision=3, check=check_fitted),
}


class Simulated(NamedTuple):
    """`plain` has the cases of `data` before `missing` and `intervened`, and any held-out ones."""

    data: pd.DataFrame
    truth: Graph
    plain: pd.DataFrame


def simulate(
    kind: str | Callable[..., Any],
    n_cases: int,
    *,
    seed: Seed = None,
    hidden: float = 0.0,
    noise: float = 0.0,
    **options: Any,
) -> tuple[pd.DataFrame, Graph]:
    """Draw cases from a source whose true graph is known.

    Parameters
    ----------
    kind : str or function
        `random`, `sem`, `var`, `network`, `genes`, `traffic`, `table` or `fitted`; or your own
        `f(n_cases, *, seed, ...)`.
    n_cases : int
        The number of rows, up to 10 million.
    seed : int, Generator or None
        Fixes every random choice.
    hidden : float, default 0
        The share of the variables, below 1, that are hidden (latent). They are chosen at random,
        and the truth keeps them.
    noise : float, default 0
        Measurement error, from 0 to 1. For a discrete variable it is the chance that a value is
        replaced by another state. For a continuous one it is the standard deviation of an added
        normal error, as a share of the column's. The truth stays that of the clean values.
    **options
        Every source takes `missing`, `missing_kind` and `intervened`, which are described below.
        `n_variables` is at most 2,000.

        `random` takes the options of `random_network`. `network` takes a `name`, which is
        anything that `load_network` takes.

        `genes`, a regulatory network, takes `n_variables`. `traffic`, a computer network, takes
        `n_routers=5` and `n_flows=5`, each up to 100. Both cut their values into thirds, unless
        `continuous=True`.

        `table` draws rows of real data without replacement. Its `name` is `sachs`,
        `sachs_experiments`, or a DataFrame whose reference graph is `truth`: a DAG that names
        every column. A column `targets` names each row's interventions, joined by semicolons.
        `light_tunnel`, `petshop`, `syntren` and `syntren_2` to `syntren_10` are downloaded once,
        unless the environment variable `BNLAB_DATA` names a folder that has their files. In a
        study, `name` and `truth` can be files. Then `reading` has the options of `read_table`,
        and `transpose_truth` says that the truth is a matrix from column to row.

        `fitted` takes such a `name`, and needs no truth. It learns a graph from 80% of the rows,
        fits that to the table, and draws new rows. Its `learner` is "boss", another method but
        `fci`, or a dict of `method` and that method's options, without `lags` or `context`. The
        truth lacks the edges that were too weak to find, so figures on it tend to be too good.

        `sem`, a structural equation model, takes `n_variables` and these, with the default first:

        - `degree`: 2, the expected average degree. Papers' "ER-2" is `degree=4`.
        - `shape`: `erdos_renyi` or `scale_free`.
        - `mechanism`: `linear`, `additive` (a sum of nonlinear functions) or `neural`.
        - `errors`: `gaussian`, `uniform`, `exponential`, `gumbel` or `laplace`, of variance 1.
        - `weights`: (0.5, 2), the least and the greatest size of a weight. A study sweeps any
          list, so there write `[[0.5, 2]]`.
        - `discrete`: 0, the share of the variables that are discrete, with 2 to 4 states.
        - `scale`: `internal` standardises each variable as it is made. `none` is the usual
          benchmark, whose variances give the causal order away.
        - `columns`: `continuous`, `binary`, `rating` (1 to 5), `count` (Poisson), `zero_inflated`
          (60% to 80% zeros) or `mixed`, which has those four in turn.
        - `column_share`: 0.5, the share of the variables that `columns` applies to, among those
          that `discrete` leaves.
        - `heteroscedastic`: 0. Up to 1, how strongly an error's spread depends on the parents.
        - `unfaithful`: 0, the share of a child's covariance with one parent that other paths
          cancel. Sparse graphs have few such paths.
        - `autocorrelation`: 0, the correlation of each error with that of the row before.
        - `selection`: 0. Up to 1, how strongly cases are chosen by their values. The truth is
          the graph before selection.

        `var` gives time series, whose truth has past nodes such as "X0[t-1]". It takes neither
        `hidden` nor `intervened`. It takes `n_variables`; `degree`, `mechanism`, `errors` and
        `discrete`, as `sem` does; and these:

        - `lags`: 1, the most steps that an effect takes.
        - `autocorrelation`: 0.5, the weight of each series' own last value, up to 0.99.
        - `same_time`: 0.3, the expected share of the arcs between series that have no lag.

    Other Parameters
    ----------------
    missing : float, default 0
        The expected share of the values, below 1, that is missing. The others stay as they are.
    missing_kind : "mcar", "mar" or "mnar", default "mcar"
        What makes a value missing: chance alone; another column; or the value itself. `mar` keeps
        a quarter of the columns whole, and at least one, so `missing` must fit into the rest.
    intervened : float, default 0
        The share of the cases with an intervention on one visible variable, chosen at random. It
        gets any of its states, or else its value in an unrelated case. A table, or your own
        function, cannot be intervened on.

    Returns
    -------
    data : DataFrame
        A column for each visible variable: categorical if it is discrete, and else numbers.
        With `intervened`, its index is named `targets`, and has each case's target or None.
    truth : Graph
        The DAG that made them.

    Examples
    --------
    >>> import bnlab
    >>> data, truth = bnlab.simulate("random", 200, n_variables=10, hidden=0.2, seed=1)
    >>> data.shape, len(truth.nodes)
    ((200, 8), 10)
    >>> data, truth = bnlab.simulate("sem", 200, n_variables=10, degree=4, discrete=0.3, seed=1)
    >>> data.select_dtypes(float).shape
    (200, 7)
    >>> data, truth = bnlab.simulate("network", 200, name="asia", intervened=0.25, seed=1)
    >>> data.index.name, int(data.index.notna().sum())
    ('targets', 50)
    """
    source, recording = bind_source(kind, options | {"hidden": hidden, "noise": noise}, "seed")
    data, truth, _ = draw(source, check_cases(source, n_cases), seed, recording)
    return data, truth


def bind_source(kind: Any, options: Mapping[str, Any], *kept: str) -> tuple[Plugin, Recording]:
    """The source that `kind` names, with its own options and the shared ones, all checked."""
    if isinstance(kind, str) and kind not in SOURCES and kind in standard_networks():
        raise ValueError(f"{kind!r} is a standard network: give the kind 'network', name={kind!r}")
    shared = {name: value for name, value in options.items() if name in Recording._fields}
    own = {name: value for name, value in options.items() if name not in shared}
    recording = Recording(**check_options(Recording, shared))
    # A degree lifts the default cap on parents, in the network and in what results say of it.
    has_degree = kind == "random" and own.get("degree") is not None
    lifted = {"max_parents": None} if has_degree else {}
    source = bind(kind, lifted | own, SOURCES, "kind", [*Recording._fields, *kept])
    asked = shared.keys() - {"hidden", "noise"}  # which `simulate` passes even when not given
    if clashes := sorted(map(repr, asked & source.defaults.keys())):
        raise ValueError(
            f"bnlab applies {listed(clashes)} to every source itself, so {source.name} would "
            "never get that option: give its parameter another name"
        )
    if recording.intervened and not source.builtin:
        raise ValueError(
            f"intervened: bnlab cannot intervene inside {source.name}. That function can make its "
            "own interventions, and name their variables in an index named 'targets'"
        )
    if recording.intervened and table_of(source) is not None:
        raise ValueError(
            "intervened: bnlab cannot intervene on a table. It can have interventions of its own, "
            "in a column named 'targets'"
        )
    if source.builtin is SOURCES["var"] and (recording.hidden or recording.intervened):
        raise ValueError("the source 'var' takes neither `hidden` nor `intervened`")
    return dataclasses.replace(source, defaults=source.defaults | lifted), recording


def table_of(source: Plugin) -> pd.DataFrame | None:
    """All the rows that a source draws from, if it is a `table`."""
    return source.options["name"].rows if source.builtin is SOURCES["table"] else None


def check_cases(source: Plugin, n_cases: Any) -> int:
    """`n_cases` as a number that `source` can be asked for."""
    checked: int = check("n_cases", n_cases, Count)
    limits.require_table_size(
        checked, source.options.get("n_variables", 1) if source.builtin else 1
    )
    if (table := table_of(source)) is not None and checked > len(table):
        raise ValueError(
            f"{source.options['name'].name} has {len(table):,} rows, too few for {checked:,} cases"
        )
    return checked


def draw(
    source: Plugin, n_cases: int, seed: Seed, recording: Recording, n_test: int = 0
) -> Simulated:
    """Run a source, and record its data. `n_test` more cases are drawn for `plain` alone."""
    seed, design = whole_seed(seed), SamplingDesign(n_cases + n_test)
    observed, truth = source(design, seed) if source.builtin else _run(source, design.n_cases, seed)
    data = plain = record(observed, observed, recording, seed)
    if recording.intervened:
        design = design.with_targets(plain.columns.tolist(), recording.intervened, n_cases, seed)
        data = record(source(design, seed)[0], observed, recording, seed).set_axis(design.labels())
    data = remove_values(data.iloc[:n_cases] if n_test else data, recording, seed)
    return Simulated(data, truth, plain)


def _run(source: Plugin, n_cases: int, seed: int) -> tuple[pd.DataFrame, Graph]:
    """Run a user's source, and hold it to the contract."""
    result = source(n_cases, seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], pd.DataFrame)):
        raise ValueError(f"the source {source.name} must return a DataFrame and its true graph")
    data, truth = result[0], as_graph(result[1])
    if len(data) != n_cases:
        raise ValueError(f"the source {source.name} gave {len(data)} cases, not {n_cases}")
    visible = [node for node in truth.nodes if node in data.columns]
    require_same_names(data.columns.tolist(), visible, ("the data", "the truth"))
    dag_matrix(truth, "the truth")
    continuous_columns(data)  # refuses an unreadable column, before noise can hide the fault
    return data, truth
