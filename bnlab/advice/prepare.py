"""From a table and the options of `advise` to a checked table, with an account of every change."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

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
    columns_in,
    cut_points,
    uses_of,
    with_missing_state,
)
from bnlab.advice.derived import derived_columns, one_hot_sets
from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import column_type, without_arrow
from bnlab.core.names import listed, require_names, require_unique, unknown
from bnlab.core.options import Count, Natural, check
from bnlab.core.series import is_label, lag_table, lagged_names
from bnlab.core.targets import Targets, from_cells, targets_of
from bnlab.learning.knowledge import Arcs, Tiers, as_matrices
from bnlab.learning.missing.treatments import Incomplete, usual_treatment
from bnlab.learning.scores.seam import default_score

FEWEST_ROWS = 10
_CALENDAR = {"year", "quarter", "month", "week", "day"}
_CAUTIOUS_PARENTS = 3  # for the Bayesian scores on counts, which take far too many on few cases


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


class Prepared(NamedTuple):
    """In `table` a continuous variable has floats, and all else is categorical. Context is last.

    It has missing values only if they are to be imputed, and its index says what was set, if
    anything was.
    """

    table: pd.DataFrame
    given: pd.DataFrame  # the same rows, with every column as the user has it
    variables: list[Hashable]
    uses: dict[Hashable, str]  # of every column that was given
    cuts: dict[Hashable, Floats]  # of the variables that are continuous variables in `table`
    ordered: set[Hashable]  # the variables whose values run from low to high
    incomplete: str  # how any missing values are treated
    notes: list[str]

    def as_states(self, version: pd.DataFrame) -> pd.DataFrame:
        """The variables of a version of `table`, with the continuous variables in bins."""
        bins = {name: binned(version[name], cuts) for name, cuts in self.cuts.items()}
        return pd.DataFrame({name: bins.get(name, version[name].array) for name in self.variables})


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
    _check_table(table)
    table, notes = without_arrow(table), list(table.attrs.get("notes", []))
    incomplete = check("incomplete", incomplete, Incomplete | None)
    if not isinstance(bins, Mapping | None):
        bins = check_count(bins)
    asked: dict[str, tuple[str, Any]] = {
        "categorical": (STATES, categorical),
        "continuous": (CONTINUOUS, continuous),
        "bins": (CONTINUOUS, list(bins) if isinstance(bins, Mapping) else None),
        "drop": (ASKED, drop),
        "targets": (TARGETS, targets if isinstance(targets, str) else None),
    }
    asked = {option: (use, columns_in(table, names)) for option, (use, names) in asked.items()}
    uses, context = uses_of(table, asked), columns_in(table, context)
    if both := [name for name in context if uses[name] == ASKED]:
        raise ValueError(f"{both[0]!r} is in both drop and context")
    named = {*needed, *context, *(name for _, names in asked.values() for name in names)}
    is_continuous = {name: use == CONTINUOUS for name, use in uses.items()}
    for name in context:
        if name not in [*asked["categorical"][1], *asked["continuous"][1]]:
            is_continuous[name] = not is_label(table[name])
        uses[name] = CONTEXT
    _require_two(_used(uses), uses)
    for batch in (name for name in context if not is_continuous[name]):
        fixed = _fixed_by(table[_used(uses)], table[batch])
        uses |= dict.fromkeys(fixed, f"set aside: it never varies within one {batch}")
    limits.require_within(len(_used(uses)), limits.ADVICE_VARIABLES, _TOO_MANY)
    if was_set := interventions_in(table, targets, list(table), []):
        named |= set(table.columns[was_set.interventions.any(axis=0)])
    windows = _windows(table, check("lags", lags, Natural), context, uses, named, notes)
    source, table = table, _without_derived(table, uses, named, notes)
    _require_two(series := _used(uses), uses)

    # From here on there is a column for each lag of each series, and a row for each window.
    origins = dict(zip(lagged_names(series, lags), series * (lags + 1), strict=True))
    limits.require_within(len(origins), limits.ADVICE_VARIABLES, _TOO_MANY)
    parts = [table[name].array.take(step) for step in windows for name in series]
    parts += [table[name].array.take(windows[-1]) for name in context]
    variables, origins = list(origins), origins | {name: name for name in context}
    rows = pd.DataFrame(dict(zip(origins, parts, strict=True)))
    kept, incomplete = rows_to_keep(rows[variables], rows[context], incomplete, notes)
    rows, present = rows[kept].reset_index(drop=True), windows[-1][kept]
    numbers = {
        name: as_floats(origin, rows[name])
        for name, origin in origins.items()
        if is_continuous.get(origin)
    }
    if bins is None and _needs_bins(numbers, incomplete, notes):
        bins = USUAL_BINS
    columns, cuts, ordered = {}, {}, set()
    for name, origin in origins.items():
        values = numbers[name] if name in numbers else pd.Series(as_states(rows[name]))
        if name in numbers and values.nunique() > 1:
            cuts[name] = cut_points(origin, values, bins)
            if bins is not None:
                values = pd.Series(binned(values, cuts.pop(name)))
                uses[origin] = CONTEXT if name in context else BINNED
        if incomplete == "state" and name not in cuts:
            values = pd.Series(with_missing_state(as_states(values)))
        is_nominal = origin in [*asked["categorical"][1], *context]
        if values.dtype == "category":
            is_ordinal = column_type(table[origin]) == "ordinal" and not is_nominal
            is_ordinal &= values.count() == rows[name].count()  # or "missing" is one of its states
            values = values.cat.set_categories(values.cat.categories, ordered=bool(is_ordinal))
        if values.nunique() < 2:
            uses[origin] = "set aside: one value"
            continue
        columns[name] = _within_limits(name, values, name in context)
        if _has_order(rows[name], values, name in numbers, is_nominal):
            ordered.add(name)
    used = pd.DataFrame(
        {n: one for n, one in columns.items() if "set aside" not in uses[origins[n]]}
    )
    _require_two(variables := [name for name in variables if name in used], uses)

    known = [name for name in variables if name in source]
    interventions = interventions_in(source, targets, known, notes)
    if interventions := interventions and interventions.of_rows(present):
        used.index = interventions.as_index(known)
    cuts = {name: cuts[name] for name in variables if name in cuts}
    given = table.iloc[present].reset_index(drop=True)
    return Prepared(used, given, variables, uses, cuts, ordered, incomplete, notes)


_TOO_MANY = "variables for advice (drop some)"


def _used(uses: dict[Hashable, str]) -> list[Hashable]:
    return [name for name, use in uses.items() if use in (STATES, CONTINUOUS)]


def _windows(
    table: pd.DataFrame,
    lags: int,
    context: list[Hashable],
    uses: dict[Hashable, str],
    named: set[Hashable],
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


def _without_derived(
    table: pd.DataFrame, uses: dict[Hashable, str], named: set[Hashable], notes: list[str]
) -> pd.DataFrame:
    """The table with a column for each set of indicators. `uses` and `notes` say what changed."""
    table = table.copy()
    for merged in one_hot_sets(table[_used(uses)], named):
        parts = merged.attrs["columns"]
        if merged.name not in uses and len(parts) < len(_used(uses)):
            table[merged.name] = merged.array
            uses |= dict.fromkeys(parts, f"a state of {merged.name}") | {merged.name: STATES}
            notes.append(
                f"Take care: {listed(map(str, parts))} mark the states of one variable, which is "
                f"called {merged.name} here. To keep them apart, name them as categorical."
            )
    if len(variables := _used(uses)) > 2 and len(table) >= FEWEST_ROWS:
        for name, terms in derived_columns(table[variables], named).items():
            uses[name] = f"set aside: computed from {listed(map(str, terms))}"
            notes.append(
                f"Take care: {name} can be computed from {listed(map(str, terms))}, so it was set "
                "aside. If another of these is the derived one, drop that. To keep them all, name "
                f"{name} as continuous or categorical."
            )
    return table


def _check_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"data must be a DataFrame, not {type(table).__name__}: see read_table")
    require_unique(list(map(str, table.columns)), "column")
    limits.require_within(len(table), limits.ADVICE_ROWS, "rows for advice (take a sample)")
    limits.require_within(table.shape[1], limits.VARIABLES, "columns")


def _fixed_by(table: pd.DataFrame, batch: pd.Series) -> list[Hashable]:
    """The columns of which nothing is left once `batch` is taken out."""
    labels = pd.factorize(batch)[0]
    groups = table[labels >= 0].astype(object).groupby(labels[labels >= 0])
    is_fixed = (groups.nunique().max() == 1) & (groups.count().max() > 1)
    return is_fixed.index[is_fixed].tolist()


def _needs_bins(numbers: dict[Hashable, pd.Series], incomplete: str, notes: list[str]) -> bool:
    """Whether some continuous variable has what only a state can hold."""
    for name, values in numbers.items():
        if np.isinf(values).any():
            notes.append(f"Continuous variables were binned, since {name} has infinite values.")
            return True
        if incomplete == "state" and values.hasnans:
            notes.append(
                f"Continuous variables were binned, so that {name} can have a missing state."
            )
            return True
    return False


def _has_order(given: pd.Series, used: pd.Series, is_continuous: bool, is_nominal: bool) -> bool:
    """Numbers have one, unless they were called states. Any two states run from first to second."""
    if used.nunique() == 2:
        return True
    if used.count() > given.count():  # a missing value is one of its states
        return False
    if isinstance(given.dtype, pd.CategoricalDtype):
        return is_continuous or bool(given.cat.ordered)
    return is_continuous or (column_type(given) != "nominal" and not is_nominal)


def _within_limits(name: Hashable, values: pd.Series, is_context: bool) -> pd.Series:
    if isinstance(values.dtype, pd.CategoricalDtype) and is_context:
        values, most = values.cat.remove_unused_categories(), limits.CONTEXT_STATES
        what = f"states of the context {name!r} (each needs two rows on average)"
        limits.require_within(values.nunique(), min(most, len(values) // 2), what)
    elif isinstance(values.dtype, pd.CategoricalDtype):
        n_states = len(values.cat.categories)
        limits.require_within(n_states, limits.ADVICE_STATES, f"states of {name!r}")
    return values


def _require_two(variables: list[Hashable], uses: dict[Hashable, str]) -> None:
    if len(variables) < 2:
        aside = "; ".join(f"{name} is {use}" for name, use in uses.items() if name not in variables)
        raise ValueError(
            f"advice needs two variables, not {len(variables)}"
            + (f" ({aside[:400]}): see the options categorical and continuous" if aside else "")
            + (": is its separator right (the option sep)?" if len(uses) == 1 else "")
        )


def known_of(prepared: Prepared, tiers: Any, required: Any, forbidden: Any) -> dict[str, Any]:
    """Those that say anything, as options of `learn`.

    What they say of a column that is no variable needs no saying, unless it is a required arc.
    """
    for option, groups in {"tiers": tiers, "required": required, "forbidden": forbidden}.items():
        for name in (name for group in groups for name in group):
            require_names([name], "column")
            if name not in prepared.variables:
                _require_column(option, name, prepared.uses)
    for arc in required:
        if prepared.uses.get(arc[0]) != CONTEXT:  # which acts on all anyway
            require_variable("required", arc[0], prepared.uses, prepared.variables)
        require_variable("required", arc[-1], prepared.uses, prepared.variables)
    variables = set(prepared.variables)
    known = {
        "tiers": [kept for tier in tiers if (kept := [one for one in tier if one in variables])],
        "required": [tuple(arc) for arc in required if variables.issuperset(arc)],
        "forbidden": [tuple(arc) for arc in forbidden if variables.issuperset(arc)],
    }
    as_matrices(tuple(prepared.variables), **known)  # to refuse a contradiction at once
    return {option: value for option, value in known.items() if value}


def require_variable(
    option: str, name: Hashable, uses: dict[Hashable, str], variables: list[Hashable]
) -> None:
    """Refuse a name that is not in the network, with the reason."""
    require_names([name], "column")
    if name not in variables:
        _require_column(option, name, uses)
        raise ValueError(f"{option}: {name!r} is not in the network, since it is {uses[name]}")


def _require_column(option: str, name: Hashable, uses: dict[Hashable, str]) -> None:
    if name not in uses:
        raise ValueError(f"{option}: {unknown('column', name, map(str, uses))}")


_Score = Literal["additive", "sparse_qnml", "bayes", "bdeu", "k2"]


class Asked(NamedTuple):
    """What a user wants to know."""

    prepared: Prepared
    known: dict[str, Any]
    score: str
    max_parents: int | None
    outcome: Hashable | None


def ask(
    data: pd.DataFrame,
    *,
    score: str | None = None,
    max_parents: int | None = None,
    bins: Bins = None,
    tiers: Any = None,
    required: Any = None,
    forbidden: Any = None,
    outcome: Hashable | None = None,
    nodes: Sequence[Hashable] = (),
    **preparing: Any,
) -> Asked:
    """A count score asks for bins. Continuous variables and context need `additive`."""
    score = check("score", score, _Score | None)
    max_parents = check("max_parents", max_parents, Count | None)
    if max_parents is None and score in ("bayes", "bdeu", "k2"):
        max_parents = _CAUTIOUS_PARENTS
    tiers = check("tiers", tiers, Tiers) or []
    required = check("required", required, Arcs) or []
    forbidden = check("forbidden", forbidden, Arcs) or []
    require_names(needed := [outcome, *(name for arc in required for name in arc)], "column")
    counts = score not in (None, "additive")
    bins = USUAL_BINS if counts and bins is None else bins
    prepared = prepare(data, bins=bins, needed=[*needed, *nodes], **preparing)
    has_context = len(prepared.variables) < prepared.table.shape[1]
    if counts and has_context:
        raise ValueError(f"score: {score!r} cannot take a context out, so leave it to 'additive'")
    if outcome is not None:
        require_variable("outcome", outcome, prepared.uses, prepared.variables)
    for node in nodes:  # one that is no column is hidden
        if prepared.uses.get(node, CONTEXT) != CONTEXT:
            require_variable("graph", node, prepared.uses, prepared.variables)
    known = known_of(prepared, tiers, required, forbidden)
    score = score or default_score(bool(prepared.cuts) or has_context)
    return Asked(prepared, known, score, max_parents, outcome)
