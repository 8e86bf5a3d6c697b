"""Users' frames in, checked state codes out."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.names import require_unique

_DECLARE = "if its values are states, declare that with .astype('category')"
_DISCRETE = {"string", "bytes", "integer", "boolean", "mixed", "mixed-integer"}
_REAL = {"floating", "mixed-integer-float", "decimal"}


class Table(NamedTuple):
    """A checked data set: `codes[variable, case]` counts from 0 to below `n_states[variable]`."""

    names: tuple[Hashable, ...]
    codes: NDArray[np.uint16]
    n_states: NDArray[np.int64]


def to_table(data: pd.DataFrame) -> Table:
    """Code every column. Declared categories all count; other columns have the states seen."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a pandas DataFrame, not {type(data).__name__}")
    n_cases, n_variables = data.shape
    if data.empty:
        raise ValueError(f"the data has no {'rows' if n_variables else 'columns'}")
    limits.require_table_size(n_cases, n_variables)
    names = tuple(data.columns.tolist())
    require_unique(names, "column")
    codes = np.empty((n_variables, n_cases), dtype=np.uint16)
    n_states = np.empty(n_variables, dtype=np.int64)
    for i, values in enumerate(_arrays(data)):
        codes[i], n_states[i] = _code(names[i], values)
    return Table(names, codes, n_states)


def as_text(column: pd.Series) -> pd.Series:
    """Each value as text. A gap stays one, where pandas 2 would spell it "nan"."""
    return column.astype(str).astype(object).where(column.notna(), None)


def _arrays(data: pd.DataFrame) -> Iterable[Any]:
    """The columns' values. On a short table, making a Series of each takes longer than a search."""
    if hasattr(data, "_iter_column_arrays"):  # private to pandas, so it may go
        return data._iter_column_arrays()
    return (column.array for _, column in data.items())


def _code(name: Hashable, values: Any) -> tuple[NDArray[np.integer], int]:
    if isinstance(values, pd.Categorical):
        codes, states = values.codes, values.categories
    else:
        try:
            codes, states = pd.factorize(values)
        except TypeError as error:
            raise ValueError(f"column {name!r} holds values that are not states: {error}") from None
    if codes.min() < 0:
        raise ValueError(
            f"column {name!r} has missing values in {np.count_nonzero(codes < 0):,} of "
            f"{len(codes):,} rows: drop those rows, or give the gaps a state of their own"
        )
    if not isinstance(values, pd.Categorical):
        _require_discrete(name, states, len(codes))
    if len(states) > limits.STATES:
        raise ValueError(
            f"column {name!r} has {len(states):,} states, past the limit of {limits.STATES:,}"
        )
    return codes, len(states)


def _require_discrete(name: Hashable, states: pd.Index, n_cases: int) -> None:
    kind = pd.api.types.infer_dtype(np.asarray(states))
    if kind in _REAL:
        numbers = np.asarray(states, dtype=float)
        if not (np.isfinite(numbers) & (numbers == np.round(numbers))).all():
            raise ValueError(f"column {name!r} is continuous: bin it (pandas.qcut) or, {_DECLARE}")
    elif kind not in _DISCRETE:
        raise ValueError(f"column {name!r} holds {kind} values: drop or bin it or, {_DECLARE}")
    # A handful of rows can all differ by chance, so short tables are spared.
    if len(states) == n_cases >= 10 or len(states) > max(20, n_cases / 2):
        raise ValueError(
            f"column {name!r} looks like an identifier or a measurement, with {len(states):,} "
            f"different values in {n_cases:,} rows: drop or bin it or, {_DECLARE}"
        )
