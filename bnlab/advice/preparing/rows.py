"""Which rows of a table are used, and what was set in each."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.core.names import listed
from bnlab.core.targets import Targets, from_cells, targets_of
from bnlab.learning.gaps.treatments import usual_treatment

FEWEST_ROWS = 10


def interventions_in(
    table: pd.DataFrame, targets: Any, used: Sequence[Hashable], notes: list[str]
) -> Targets | None:
    """What was set among the columns `used`. `targets` may name the column that says so."""
    if isinstance(targets, str):
        targets = from_cells(table[targets], table.columns)
        table = table.loc[:, table.columns != "targets"]  # which would be taken for an oversight
    found = targets_of(table, targets)
    if found is None:
        return None
    is_unused = found.interventions.any(axis=0) & ~table.columns.isin(used)
    if is_unused.any():
        notes.append(
            f"Take care: {listed(map(repr, table.columns[is_unused]))} was set in some rows "
            "but is not a variable, so those rows count as observed."
        )
    places = [table.columns.tolist().index(name) for name in used]
    return found.among(places).of_rows(slice(None))


def rows_to_keep(
    variables: pd.DataFrame, context: pd.DataFrame, incomplete: str | None, notes: list[str]
) -> tuple[Any, str]:
    """Which rows are used, and how their missing values are treated. Each step gets a note."""
    is_missing = pd.concat([variables, context], axis=1).isna()
    is_whole, n_rows = ~is_missing.any(axis=1).to_numpy(), len(variables)
    if incomplete is None:
        incomplete = usual_treatment(~is_whole)
    # A batch cannot be guessed, and a row with no value says nothing.
    is_of_use = (context.notna().all(axis=1) & variables.notna().any(axis=1)).to_numpy()
    kept = {"drop": is_whole, "impute": is_of_use, "state": np.ones(n_rows, bool)}[incomplete]
    if not kept.all():
        remedy = " Drop such a column, or set the option incomplete to 'impute'."
        notes.append(
            f"{(~kept).sum():,} of {n_rows:,} rows were lost to missing values, in "
            f"{_counted(is_missing[~kept])}.{remedy if incomplete == 'drop' else ''}"
        )
    if kept.sum() < FEWEST_ROWS:
        cause = "" if kept.all() else f" {notes[-1]}"
        raise ValueError(f"advice needs {FEWEST_ROWS} complete rows, not {kept.sum()}.{cause}")
    if (n_incomplete := (kept & ~is_whole).sum()) and incomplete == "state":
        notes.append(f"A missing value counts as a state, in {_counted(is_missing)}.")
    elif n_incomplete:
        notes.append(
            f"{n_incomplete:,} of {n_rows:,} rows have missing values, in "
            f"{_counted(is_missing[kept])}. They were imputed several times, which assumes that "
            "whether a value is missing does not depend on that value."
        )
    return kept, incomplete


def _counted(is_missing: pd.DataFrame) -> str:
    worst = is_missing.sum()[lambda counts: counts > 0].sort_values(ascending=False, kind="stable")
    return listed((f"{name} ({count:,})" for name, count in worst.items()), 10)
