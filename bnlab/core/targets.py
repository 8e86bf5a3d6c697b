"""Interventions: which variables were set in each row, and not left to their causes."""

import warnings
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core.arrays import Ints, Matrix
from bnlab.core.frames import DataWarning

INDEX = "targets"  # the name of a frame's index, if that holds them
_FORM = "an entry for each row: None, the column that was set, or a list of them"


class TargetsWarning(DataWarning):
    """A learner cannot use the rows of an intervention as such."""


class Targets(NamedTuple):
    """Rows in which the same variables were set share an intervention. So do the observed ones."""

    interventions: Matrix  # [intervention, variable]
    of_case: Ints

    def is_set(self, variable: int) -> NDArray[np.bool_]:
        """`[case]`, for one variable."""
        return self.interventions[self.of_case, variable]

    def is_observed(self) -> NDArray[np.bool_]:
        """`[case]`: whether nothing was set."""
        return ~self.interventions.any(axis=1)[self.of_case]

    def n_unset(self) -> Ints:
        """`[variable]`: the cases in which it was left to its causes."""
        return np.bincount(self.of_case, minlength=len(self.interventions)) @ ~self.interventions

    def of_rows(self, rows: Any) -> "Targets | None":
        """Those of some of the rows."""
        used, of_case = np.unique(self.of_case[rows], return_inverse=True)
        return (
            Targets(self.interventions[used], of_case) if self.interventions[used].any() else None
        )

    def among(self, places: Any) -> "Targets":
        """Those of some of the variables."""
        return Targets(self.interventions[:, places], self.of_case)

    def entries(self, names: Sequence[Hashable]) -> list[Any]:
        """In the form that users give them."""
        chosen = [[names[i] for i in np.flatnonzero(one).tolist()] for one in self.interventions]
        forms = [None if not one else one[0] if len(one) == 1 else one for one in chosen]
        return [forms[i] for i in self.of_case.tolist()]

    def as_index(self, names: Sequence[Hashable]) -> pd.Index:
        """In the form that a frame carries them."""
        entries = [tuple(one) if isinstance(one, list) else one for one in self.entries(names)]
        return pd.Index(entries, dtype=object, name=INDEX, tupleize_cols=False)


def group_targets(interventions: Matrix) -> Ints:
    """A number for each variable, shared by those that are always set together. 0 is never set.

    This is all that a class depends on: an edge between two groups gets its direction.
    """
    never = np.zeros((len(interventions), 1), dtype=bool)
    return np.unique(np.hstack([never, interventions]), axis=1, return_inverse=True)[1].ravel()[1:]


def targets_of(data: pd.DataFrame, given: Any = None) -> Targets | None:
    """Those that are `given`, or else those in the frame's index. None if nothing was set."""
    if given is None:
        if INDEX in data.index.names:
            return read_targets(data.index.get_level_values(INDEX), data.columns.tolist())
        _refuse_if_overlooked(data)
        return None
    if isinstance(given, pd.Series) and _is_shuffle(given.index, data.index):
        given = given.reindex(data.index)
    entries = _as_list(given)
    if len(entries) != len(data):
        raise ValueError(f"targets needs {_FORM}. It has {len(entries):,} for {len(data):,} rows")
    return read_targets(entries, data.columns.tolist())


def read_targets(entries: Any, names: Sequence[Hashable]) -> Targets | None:
    """Check entries against the variables. None if nothing was set.

    A frame's own index may name a column that has since been dropped, which only gets a warning.
    """
    position = {name: i for i, name in enumerate(names)}
    is_list = pd.api.types.is_list_like
    keys = [tuple(one) if is_list(one) else one for one in _as_list(entries)]
    of_case, distinct = pd.factorize(pd.Series(keys, dtype=object), use_na_sentinel=False)
    interventions, strangers = np.zeros((len(distinct), len(names)), dtype=bool), []
    for row, entry in zip(interventions, distinct, strict=True):
        for name in entry if isinstance(entry, tuple) and entry not in position else [entry]:
            if name in position:
                row[position[name]] = True
            elif not (pd.isna(name) is True or name == ""):
                strangers.append(name)
    if strangers:
        name = strangers[0]
        if not (isinstance(entries, pd.Index) and entries.name == INDEX):
            raise ValueError(f"targets: {name!r} is not a column. It takes {_FORM}")
        warnings.warn(
            f"the index {INDEX!r} names {name!r}, which is not a column, so the rows in which that "
            "was set count as observed",
            DataWarning,
            stacklevel=1,
        )
    return Targets(interventions, of_case) if interventions.any() else None


def from_cells(cells: Iterable[Any], names: Collection[Hashable]) -> list[Any]:
    """Entries from a table's cells, in which several names are joined by semicolons."""
    return [
        [name.strip() for name in cell.split(";")]
        if isinstance(cell, str) and cell not in names
        else cell
        for cell in cells
    ]


def _as_list(entries: Any) -> list[Any]:
    is_flat = pd.api.types.is_list_like(entries, allow_sets=False)
    if not is_flat or isinstance(entries, pd.DataFrame | Mapping):
        raise ValueError(f"targets needs {_FORM}, not one {type(entries).__name__}")
    # The index of a frame with no interventions only numbers its rows.
    return [None] * len(entries) if isinstance(entries, pd.RangeIndex) else list(entries)


def _refuse_if_overlooked(data: pd.DataFrame) -> None:
    """`reset_index` makes the targets a column, and `concat` can lose their index's name."""
    for name in (INDEX, "index"):
        if name in data.columns.to_flat_index() and _names_columns(
            data[[name]].iloc[:, 0], data.columns
        ):
            raise ValueError(
                f"the column {name!r} names other columns, as the targets of interventions do: use "
                f"data.set_index({name!r}).rename_axis({INDEX!r}) or, if it is a variable, rename "
                "it"
            )
    index = data.index  # one whose labels all differ only names the rows
    if index.name is None and index.has_duplicates and _names_columns(index, data.columns):
        raise ValueError(
            "the index names columns, as the targets of interventions do, but it has no name: "
            f"restore that with data.rename_axis({INDEX!r}), with None for each observed row "
            "or, if there was no intervention, use data.reset_index(drop=True)"
        )


def _names_columns(entries: pd.Series | pd.Index, names: pd.Index) -> bool:
    """Whether some entry is a column's name, or several. A row's number is no such name."""
    if entries.dtype.kind not in "OU" or isinstance(entries, pd.MultiIndex):
        return False
    cells = pd.Series(entries.to_numpy(dtype=object)).explode().drop_duplicates()
    return bool(pd.Series(from_cells(cells, names), dtype=object).explode().isin(names).any())


def _is_shuffle(labels: pd.Index, rows: pd.Index) -> bool:
    """Whether a column's labels find all the rows, as after the frame was sorted or cut.

    Fewer rows that are numbered from 0 may have been numbered anew, and would find the wrong ones.
    """
    is_renumbered = len(rows) < len(labels) and rows.equals(pd.RangeIndex(len(rows)))
    return labels.is_unique and not is_renumbered and bool(rows.isin(labels).all())
