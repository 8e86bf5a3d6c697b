"""The source `fitted`: new cases from a network that was learned from a user's table."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import PlainValidator

from bnlab.core.frames import DataWarning
from bnlab.core.names import unknown
from bnlab.core.plugins import Plugin
from bnlab.generation.fixed_sources import NamedTable
from bnlab.generation.sampling import SamplingDesign, sample_network, source_stream
from bnlab.graph import Graph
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
