"""Users' frames in; checked columns out. `column_type` alone decides what a column is."""

import numbers
import warnings
from collections.abc import Hashable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.names import require_unique

ColumnType = Literal["nominal", "ordinal", "continuous"]  # the first two are discrete
MOST_ORDINAL = 10  # different whole numbers in a column that is discrete

_DECLARE = "if its values are states, declare that with .astype('category')"
_LABELS = {"string", "bytes", "boolean", "mixed", "mixed-integer"}
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}


class ContinuousError(ValueError):
    """A column that was to be read as discrete is continuous."""


class DataWarning(UserWarning):
    """Something in a table makes a result on it doubtful."""


def warn(message: str, category: type[DataWarning] = DataWarning) -> None:
    """Give a `DataWarning`."""
    warnings.warn(message, category, stacklevel=1)


class Column(NamedTuple):
    """A checked column: codes from 0 to below `n_states` or, where that is 0, finite floats."""

    values: NDArray[Any]
    n_states: int

    def of_rows(self, rows: Any) -> "Column":
        """Some of its cases."""
        return Column(self.values[rows], self.n_states)


class Table(NamedTuple):
    """A checked data set: `codes[variable, case]` counts from 0 to below `n_states[variable]`."""

    names: tuple[Hashable, ...]
    codes: NDArray[np.uint16]
    n_states: NDArray[np.int64]


def column_type(column: Any) -> ColumnType:
    """The type of a series or an array, which goes only by the set of values that it holds.

    Text, booleans and categoricals are discrete, and so are up to ten different whole numbers.
    Any other number, date or duration is continuous. Missing values count for nothing.
    """
    values = _plain(column)
    if isinstance(values, pd.Categorical):
        return "ordinal" if values.ordered else "nominal"
    if (found := _floats(values)) is None:
        return "nominal" if _seconds(values) is None else "continuous"
    found = found[~np.isnan(found)]
    return (
        "ordinal" if _are_whole(found) and len(pd.unique(found)) <= MOST_ORDINAL else "continuous"
    )


def is_discrete(data: pd.DataFrame) -> bool:
    """Whether all of a table's columns are."""
    return all(column_type(values) != "continuous" for values in _arrays(data))


def missing_cells(data: pd.DataFrame) -> NDArray[np.bool_]:
    """`[case, variable]`. Unlike `isna` it is quick on a short table, and sees Arrow's NaN."""
    return np.array(list(map(_is_missing, _arrays(data)))).T


def as_numbers(column: Any) -> Floats | None:
    """Read a column as numbers, in whatever form it is stored.

    Parameters
    ----------
    column : Series or array
        In NumPy's, pandas's or Arrow's types, or of objects such as `Decimal`.

    Returns
    -------
    array of float, or None
        Dates and durations are in seconds, and a missing value is NaN. Text, booleans and
        categoricals give None.

    Examples
    --------
    >>> import bnlab, pandas
    >>> bnlab.report.as_numbers(pandas.Series(pandas.to_timedelta(["1min", None]))).tolist()
    [60.0, nan]
    """
    values = _plain(column)
    if isinstance(values, pd.Categorical):
        return None
    found = _floats(values)
    return _seconds(values) if found is None else found


def without_arrow(data: pd.DataFrame) -> pd.DataFrame:
    """The same table, with any Arrow-backed column in the types of NumPy and pandas."""
    columns = pd.DataFrame(dict(enumerate(_arrays(data))), pd.RangeIndex(len(data)))
    columns.attrs = data.attrs
    return columns.set_axis(data.columns, axis=1).set_axis(data.index)


def column_names(data: pd.DataFrame) -> tuple[Hashable, ...]:
    """The names in a frame whose shape is fit for learning."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a pandas DataFrame, not {type(data).__name__}")
    n_cases, n_variables = data.shape
    if data.empty:
        raise ValueError(f"the data has no {'rows' if n_variables else 'columns'}")
    limits.require_table_size(n_cases, n_variables)
    names = tuple(data.columns.tolist())
    require_unique(names, "column")
    return names


def to_table(data: pd.DataFrame) -> Table:
    """Code every column. Declared categories all count; other columns have the states seen."""
    names = column_names(data)
    codes = np.empty((len(names), len(data)), dtype=np.uint16)
    n_states = np.empty(len(names), dtype=np.int64)
    for i, values in enumerate(_arrays(data)):
        codes[i], n_states[i] = _code(names[i], values)
    return Table(names, codes, n_states)


def to_columns(data: pd.DataFrame, *, ranked: bool = False) -> list[Column]:
    """Read numbers as numbers, and code the rest.

    Where only ranks are to be used, an ordered categorical counts as numbers too.
    """
    pairs = zip(column_names(data), _arrays(data), strict=True)
    return [_column(name, values, ranked) for name, values in pairs]


def to_floats(data: pd.DataFrame) -> list[tuple[Floats, ColumnType]]:
    """Each column's numbers or codes, unchecked and with NaN where missing; and its type."""
    columns = []
    for name, values in zip(data.columns, _arrays(data), strict=True):
        if (found := as_numbers(values)) is None:
            codes = _factorize(name, values)[0]
            found = np.where(codes < 0, np.nan, codes)
        columns.append((found, column_type(values)))
    return columns


def as_text(column: pd.Series) -> pd.Series:
    """Each value as text. A missing one stays missing, where pandas 2 would spell it "nan"."""
    return column.astype(str).astype(object).where(column.notna(), None)


def _arrays(data: pd.DataFrame) -> Iterable[Any]:
    """The columns' values. On a short table, making a Series of each takes longer than a search."""
    if hasattr(data, "_iter_column_arrays"):  # private to pandas, so it may go
        return map(_plain, data._iter_column_arrays())
    return (_plain(column) for _, column in data.items())


def _plain(column: Any) -> Any:
    values = column.array if isinstance(column, pd.Series) else column
    if type(values) in (pd.Categorical, np.ndarray):  # the usual ones, which need nothing
        return values
    if not hasattr(values, "dtype"):
        raise ValueError(f"a column must be a Series or an array, not {type(column).__name__}")
    if isinstance(values.dtype, pd.ArrowDtype):
        values = values.__arrow_array__().to_pandas().array
    if isinstance(values, pd.arrays.FloatingArray):  # whose NaN is not missing to pandas
        return values.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(values.dtype, pd.SparseDtype) or type(values) is pd.arrays.NumpyExtensionArray:
        return np.asarray(values)
    return values


def _is_missing(values: Any) -> NDArray[np.bool_]:
    return values.codes < 0 if type(values) is pd.Categorical else pd.isna(values)


def _floats(values: Any) -> Floats | None:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
        return values.astype(float, copy=False)
    kind = pd.api.types.infer_dtype(values)
    if kind in _NUMBERS or (kind.startswith("mixed") and all(map(_is_number, values))):
        return pd.Series(values).to_numpy(dtype=float, na_value=np.nan)
    return None


def _is_number(value: Any) -> bool:
    is_number = isinstance(value, numbers.Number) and not isinstance(value, bool | complex)
    return is_number or value is None or value is pd.NA


def _seconds(values: Any) -> Floats | None:
    kind = pd.api.types.infer_dtype(values)
    if kind == "time":  # of day, which is a duration since midnight
        values, kind = as_text(pd.Series(values)).array, "timedelta"
    if kind == "period":
        values, kind = pd.PeriodIndex(values).to_timestamp(), "date"
    if kind in _DATES:
        values = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    elif kind not in _DURATIONS:
        return None
    return pd.to_timedelta(values).total_seconds().to_numpy()


def _are_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all() and np.isfinite(values).all())


def _column(name: Hashable, values: Any, ranked: bool) -> Column:
    if (found := as_numbers(values)) is None:
        codes, n_states = _code(name, values)
        is_ranked = ranked and column_type(values) == "ordinal"
        return Column(codes.astype(float), 0) if is_ranked else Column(codes, n_states)
    if not np.isfinite(found).all():
        _require_complete(name, np.isnan(found))
        raise ValueError(
            f"column {name!r} is infinite in {np.isinf(found).sum():,} of {len(found):,} "
            "rows: drop those rows, or put a finite value there"
        )
    return Column(found, 0)


def _factorize(name: Hashable, values: Any) -> tuple[NDArray[np.integer], Any]:
    if isinstance(values, pd.Categorical):
        return values.codes, values.categories
    try:
        return pd.factorize(values)
    except TypeError as error:
        raise ValueError(f"column {name!r} holds values that are not states: {error}") from None


def _code(name: Hashable, values: Any) -> tuple[NDArray[np.integer], int]:
    codes, states = _factorize(name, values)
    if codes.min() < 0:
        _require_complete(name, codes < 0)
    if not isinstance(values, pd.Categorical):
        _require_countable(name, states, len(codes))
    if len(states) > limits.STATES:
        raise _refusal(
            name, values, f"has {len(states):,} states, past the limit of {limits.STATES:,}"
        )
    return codes, len(states)


def _require_complete(name: Hashable, is_missing: NDArray[np.bool_]) -> None:
    if is_missing.any():
        raise ValueError(
            f"column {name!r} has missing values in {is_missing.sum():,} of {len(is_missing):,} "
            "rows"
        )


def _require_countable(name: Hashable, states: Any, n_cases: int) -> None:
    """Labels and whole numbers can be counted, unless nearly every row has its own."""
    if (found := _floats(states)) is not None:
        if not _are_whole(found):
            raise _refusal(name, states, f"is continuous: bin it (pandas.qcut) or, {_DECLARE}")
    elif (kind := pd.api.types.infer_dtype(states)) not in _LABELS:
        raise _refusal(name, states, f"holds {kind} values: drop or bin it or, {_DECLARE}")
    if len(states) == n_cases > MOST_ORDINAL or len(states) > max(20, n_cases / 2):
        looks_like = "an identifier" if found is None else "an identifier or a continuous variable"
        raise _refusal(
            name,
            states,
            f"looks like {looks_like}, with {len(states):,} different values in {n_cases:,} rows: "
            f"drop or bin it or, {_DECLARE}",
        )


def _refusal(name: Hashable, values: Any, cause: str) -> ValueError:
    kind = ValueError if as_numbers(values) is None else ContinuousError
    return kind(f"column {name!r} {cause}")
