"""From a user's table to a checked one, with an account of every change."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlab.advice.columns import (
    ASKED,
    BINNED,
    CLOCK,
    CONTEXT,
    CONTINUOUS,
    STATES,
    TARGETS,
    USUAL_BINS,
    Bins,
    as_floats,
    as_states,
    binned,
    check_count,
    derived_columns,
    missing_codes,
    one_hot_sets,
    use_of,
    with_missing_state,
)
from bnlab.core import limits
from bnlab.core.arrays import Ints
from bnlab.core.frames import as_text, column_type, without_arrow
from bnlab.core.names import listed, name_list, require_unique, unknown
from bnlab.core.options import check
from bnlab.core.series import is_label, lag_table, lagged_names
from bnlab.core.targets import from_cells, targets_of
from bnlab.learning.missing.treatments import Incomplete, usual_treatment

Uses = dict[Hashable, str]
_FEWEST_ROWS = 10
_CALENDAR = {"year", "quarter", "month", "week", "day"}
_TOO_MANY = "variables for advice (drop some)"


@dataclass(frozen=True)
class Prepared:
    """In `table` a continuous variable has floats, and all else is categorical. Context is last.

    It has missing values only if they are to be imputed, and its index says what was set, if
    anything was.
    """

    table: pd.DataFrame
    given: pd.DataFrame  # the same rows, with every column as the user has it
    n_given: int  # rows, before any were lost
    variables: list[Hashable]
    uses: Uses  # of every column that was given
    incomplete: str  # how any missing values are treated
    notes: list[str]

    @property
    def context(self) -> list[Hashable]:
        """The columns of `table` that are no variables."""
        return self.table.columns[len(self.variables) :].tolist()

    def as_states(self, version: pd.DataFrame) -> pd.DataFrame:
        """The variables of a version of `table`, with the continuous variables in bins."""
        columns = {name: version[name].array for name in self.variables}
        for name in self.table[self.variables].select_dtypes(float):
            columns[name] = binned(name, version[name], USUAL_BINS).as_unordered()
        return pd.DataFrame(columns)


def prepare(
    table: pd.DataFrame,
    *,
    categorical: Iterable[Hashable] = (),
    continuous: Iterable[Hashable] = (),
    drop: Iterable[Hashable] = (),
    context: Any = None,
    bins: Bins = None,
    incomplete: str | None = None,
    targets: Any = None,
    lags: int = 0,
    needed: Iterable[Hashable] = (),
) -> Prepared:
    """Set columns aside, choose the rows, and bin continuous variables if that is called for.

    A column that is `needed`, or that an option names, is never taken to be derived from others.
    """
    table = _checked(table)
    notes = list(table.attrs.get("notes", []))
    incomplete = check("incomplete", incomplete, Incomplete | None)
    if not isinstance(bins, Mapping | None):
        bins = check_count(bins)
    stated = _stated_uses(
        table,
        categorical=(STATES, categorical),
        continuous=(CONTINUOUS, continuous),
        bins=(CONTINUOUS, list(bins) if isinstance(bins, Mapping) else None),
        drop=(ASKED, drop),
        targets=(TARGETS, targets if isinstance(targets, str) else None),
    )
    context, names = _columns_in(table, context), table.columns
    if both := [name for name in context if stated.get(name) == ASKED]:
        raise ValueError(f"{both[0]!r} is in both drop and context")
    if isinstance(targets, str):
        targets = from_cells(table[targets], names)
    was_set = targets_of(table, targets)
    set_names = names[was_set.interventions.any(axis=0)].tolist() if was_set else []
    named = {*needed, *context, *stated, *set_names}

    for name, column in table.items():  # objects may be lists, which only their text tells apart
        if column.dtype == object and column_type(column) == "nominal":
            table[name] = as_text(column)
    uses = {name: stated.get(name) or use_of(column) for name, column in table.items()}
    for name in context:
        stated.setdefault(name, STATES if is_label(table[name]) else CONTINUOUS)
        uses[name] = CONTEXT
    _require_two(uses)
    for batch in (name for name in context if stated[name] == STATES):
        fixed = _fixed_by(table[_used(uses)], table[batch])
        uses |= dict.fromkeys(fixed, f"set aside: it never varies within one {batch}")
    limits.require_within(len(_used(uses)), limits.ADVICE_VARIABLES, _TOO_MANY)
    windows = _windows(table, lags, context, uses, named, notes)
    _simplify(table, uses, named, notes)
    _require_two(uses)
    notes += missing_codes(table[_used(uses)])

    # From here on there is a column for each lag of each series, and a row for each window.
    series = _used(uses)
    origins = dict(zip(lagged_names(series, lags), series * (lags + 1), strict=True))
    limits.require_within(len(origins), limits.ADVICE_VARIABLES, _TOO_MANY)
    parts = [table[name].array.take(step) for step in windows for name in series]
    parts += [table[name].array.take(windows[-1]) for name in context]
    origins |= {name: name for name in context}
    rows = pd.DataFrame(dict(zip(origins, parts, strict=True)))
    kept, incomplete = _rows_to_keep(rows, context, incomplete, notes)
    rows, present = rows[kept].reset_index(drop=True), windows[-1][kept]
    for name, origin in origins.items():
        if stated.get(origin, uses[origin]) == CONTINUOUS:
            rows[name] = as_floats(origin, rows[name])
        else:
            is_ordinal = origin not in stated and column_type(table[origin]) == "ordinal"
            rows[name] = as_states(rows[name], ordered=is_ordinal)
    if bins is None and _needs_bins(rows.select_dtypes(float), incomplete, notes):
        bins = USUAL_BINS
    for name, origin in origins.items():
        if bins is not None and rows[name].dtype == float and rows[name].nunique() > 1:
            rows[name] = binned(origin, rows[name], bins)
            uses[origin] = BINNED if uses[origin] == CONTINUOUS else uses[origin]
        if incomplete == "state" and rows[name].hasnans:
            rows[name] = with_missing_state(as_states(rows[name], ordered=False))
        if rows[name].nunique() < 2:
            uses[origin] = "set aside: one value"
        elif rows[name].dtype == "category":
            rows[name] = _within_limits(rows[name], name in context)
    _require_two(uses)
    rows = rows[[name for name in rows if not uses[origins[name]].startswith("set aside")]]

    variables = [name for name in rows if name not in context]
    if unused := [repr(name) for name in set_names if name not in variables]:
        notes.append(
            f"Take care: {listed(unused)} was set in some rows but is not a variable, so those "
            "rows count as observed."
        )
    is_variable = names.isin(variables)
    if was_set := was_set and was_set.among(is_variable).of_rows(present):
        rows.index = was_set.as_index(names[is_variable].tolist())
    given = table.iloc[present].reset_index(drop=True)
    return Prepared(rows, given, len(table), variables, uses, incomplete, notes)


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    """A copy, in the types of NumPy and pandas."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"data must be a DataFrame, not {type(table).__name__}: see read_table")
    require_unique(list(map(str, table.columns)), "column")
    limits.require_within(len(table), limits.ADVICE_ROWS, "rows for advice (take a sample)")
    limits.require_within(table.shape[1], limits.VARIABLES, "columns")
    return without_arrow(table).infer_objects()


def _columns_in(table: pd.DataFrame, names: Any) -> list[Hashable]:
    """None, one or several of its columns, as a list."""
    found = [] if names is None else name_list(names, "column")
    for name in found:
        if name not in table.columns:
            raise unknown("column", name, map(str, table.columns))
    return found


def _stated_uses(table: pd.DataFrame, **options: tuple[str, Any]) -> Uses:
    """Each option comes with its use, and with the columns that it names."""
    uses, first = Uses(), dict[Hashable, str]()
    for option, (use, names) in options.items():
        for name in _columns_in(table, names):
            first.setdefault(name, option)
            if uses.setdefault(name, use) != use:
                raise ValueError(f"{name!r} is in both {first[name]} and {option}")
    return uses


def _used(uses: Uses) -> list[Hashable]:
    return [name for name, use in uses.items() if use in (STATES, CONTINUOUS, BINNED)]


def _require_two(uses: Uses) -> None:
    if len(used := _used(uses)) < 2:
        aside = "; ".join(f"{name} is {use}" for name, use in uses.items() if name not in used)
        raise ValueError(
            f"advice needs two variables, not {len(used)}"
            + (f" ({aside[:400]}): see the options categorical and continuous" if aside else "")
            + (": is its separator right (the option sep)?" if len(uses) == 1 else "")
        )


def _fixed_by(table: pd.DataFrame, batch: pd.Series) -> list[Hashable]:
    """The columns of which nothing is left once `batch` is taken out."""
    labels = pd.factorize(batch)[0]
    groups = table[labels >= 0].astype(object).groupby(labels[labels >= 0])
    is_fixed = (groups.nunique().max() == 1) & (groups.count().max() > 1)
    return is_fixed.index[is_fixed].tolist()


def _windows(
    table: pd.DataFrame,
    lags: int,
    context: list[Any],
    uses: Uses,
    named: set[Any],
    notes: list[str],
) -> Ints:
    """`[step, case]`: the rows of each window, oldest first. What tells the time is no variable."""
    if not lags:
        return np.arange(len(table))[None]
    row = "row " + max(map(str, table), key=len)  # a name that no column has
    others = [name for name, use in uses.items() if use not in (ASKED, TARGETS)]
    found = lag_table(table[others].assign(**{row: np.arange(len(table))}), lags, context or None)
    notes += found.notes
    for name in others:
        if name not in found.frame or (str(name).lower() in _CALENDAR and name not in named):
            uses[name] = CLOCK
    return found.frame[lagged_names([row], lags)].to_numpy().T


def _simplify(table: pd.DataFrame, uses: Uses, named: set[Hashable], notes: list[str]) -> None:
    """Give the table one column for each set of indicators, and set derived columns aside."""
    for merged in one_hot_sets(table[_used(uses)], named):
        parts = merged.attrs["columns"]
        if merged.name not in uses and len(parts) < len(_used(uses)):
            table[merged.name] = merged.array
            uses |= dict.fromkeys(parts, f"a state of {merged.name}") | {merged.name: STATES}
            notes.append(
                f"Take care: {listed(map(str, parts))} mark the states of one variable, which is "
                f"called {merged.name} here. To keep them apart, name them as categorical."
            )
    if len(variables := _used(uses)) > 2 and len(table) >= _FEWEST_ROWS:
        for name, terms in derived_columns(table[variables], named).items():
            uses[name] = f"set aside: computed from {listed(map(str, terms))}"
            notes.append(
                f"Take care: {name} can be computed from {listed(map(str, terms))}, so it was set "
                "aside. If another of these is the derived one, drop that. To keep them all, name "
                f"{name} as continuous or categorical."
            )


def _rows_to_keep(
    rows: pd.DataFrame, context: list[Hashable], incomplete: str | None, notes: list[str]
) -> tuple[Any, str]:
    """Which rows are used, and how their missing values are treated. Each step gets a note."""
    is_missing, n_rows = rows.isna(), len(rows)
    is_whole = ~is_missing.any(axis=1).to_numpy()
    incomplete = incomplete or usual_treatment(~is_whole)
    # A batch cannot be guessed, and a row with no value says nothing.
    is_lost = is_missing[context].any(axis=1) | is_missing.drop(columns=context).all(axis=1)
    kept = is_whole if incomplete == "drop" else ~is_lost.to_numpy() | (incomplete == "state")
    if not kept.all():
        remedy = " Drop such a column, or set the option incomplete to 'impute'."
        notes.append(
            f"{(~kept).sum():,} of {n_rows:,} rows were lost to missing values, in "
            f"{_counted(is_missing[~kept])}.{remedy if incomplete == 'drop' else ''}"
        )
    if kept.sum() < _FEWEST_ROWS:
        cause = "" if kept.all() else f" {notes[-1]}"
        raise ValueError(f"advice needs {_FEWEST_ROWS} complete rows, not {kept.sum()}.{cause}")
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


def _needs_bins(numbers: pd.DataFrame, incomplete: str, notes: list[str]) -> bool:
    """Whether some continuous variable has what only a state can hold."""
    for name, values in numbers.items():
        if np.isinf(values).any() or (incomplete == "state" and values.hasnans):
            what = "infinite values" if np.isinf(values).any() else "a missing state"
            notes.append(
                f"Take care: all continuous variables were binned, since {name} has {what}. "
                "Binning makes false edges."
            )
            return True
    return False


def _within_limits(states: pd.Series, is_context: bool) -> pd.Series:
    most, what = limits.ADVICE_STATES, f"states of {states.name!r}"
    if is_context:
        states = states.cat.remove_unused_categories().cat.as_unordered()
        most = min(limits.CONTEXT_STATES, len(states) // 2)
        what = f"states of the context {states.name!r} (each needs two rows on average)"
    limits.require_within(len(states.cat.categories), most, what)
    return states
