"""From a table and the options of `advise` to a checked table, with an account of every change."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bnlab.advice.columns import (
    ASKED,
    BINNED,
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
    is_continuous_context,
    uses_of,
    with_missing_state,
)
from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.frames import column_type, without_arrow
from bnlab.core.names import listed, require_names, require_unique, unknown
from bnlab.core.options import Count, check
from bnlab.core.targets import Targets, from_cells, targets_of
from bnlab.learning.knowledge import Arcs, Tiers, as_matrices
from bnlab.learning.missing.treatments import Incomplete, usual_treatment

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


class Prepared(NamedTuple):
    """In `table` a continuous variable has floats, and all else is categorical. Context is last.

    It has missing values only if they are to be imputed, and its index says what was set, if
    anything was.
    """

    table: pd.DataFrame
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
) -> Prepared:
    """Set columns aside, choose the rows, and bin continuous variables if that is called for."""
    _check_table(table)
    table = without_arrow(table)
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
    is_continuous = {name: use == CONTINUOUS for name, use in uses.items()}
    for name in context:
        if name not in [*asked["categorical"][1], *asked["continuous"][1]]:
            is_continuous[name] = is_continuous_context(table[name])
        uses[name] = CONTEXT
    for batch in (name for name in context if not is_continuous[name]):
        fixed = [name for name in _fixed_by(table, batch) if uses[name] in (STATES, CONTINUOUS)]
        uses |= dict.fromkeys(fixed, f"set aside: it never varies within one {batch}")
    variables = [name for name, use in uses.items() if use in (STATES, CONTINUOUS)]
    limits.require_within(
        len(variables), limits.ADVICE_VARIABLES, "variables for advice (drop some)"
    )
    _require_two(variables, uses)

    notes = list(table.attrs.get("notes", []))
    kept, incomplete = rows_to_keep(table[variables], table[context], incomplete, notes)
    rows = table[kept].reset_index(drop=True)
    numbers = {
        name: as_floats(name, rows[name]) for name in variables + context if is_continuous[name]
    }
    if bins is None and _needs_bins(numbers, incomplete, notes):
        bins = USUAL_BINS
    columns, cuts, nominal = {}, {}, [*asked["categorical"][1], *context]
    for name in variables + context:
        values = numbers[name] if name in numbers else pd.Series(as_states(rows[name]))
        if name in numbers and values.nunique() > 1:
            cuts[name] = cut_points(name, values, bins)
            if bins is not None:
                values = pd.Series(binned(values, cuts.pop(name)))
                uses[name] = CONTEXT if name in context else BINNED
        if incomplete == "state" and name not in cuts:
            values = pd.Series(with_missing_state(as_states(values)))
        if values.dtype == "category":
            is_ordinal = column_type(table[name]) == "ordinal" and name not in nominal
            is_ordinal &= values.count() == rows[name].count()  # or "missing" is one of its states
            values = values.cat.set_categories(values.cat.categories, ordered=is_ordinal)
        if values.nunique() > 1:
            columns[name] = _within_limits(name, values, name in context)
        else:
            uses[name] = "set aside: one value"
    variables = [name for name in variables if name in columns]
    _require_two(variables, uses)

    used = pd.DataFrame(columns)
    interventions = interventions_in(table, targets, variables, notes)
    if interventions := interventions and interventions.of_rows(kept):
        used.index = interventions.as_index(variables)
    ordered = {
        name
        for name in variables
        if _has_order(rows[name], used[name], is_continuous[name], name in asked["categorical"][1])
    }
    cuts = {name: cuts[name] for name in variables if name in cuts}
    return Prepared(used, variables, uses, cuts, ordered, incomplete, notes)


def _check_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"data must be a DataFrame, not {type(table).__name__}: see read_table")
    require_unique(list(map(str, table.columns)), "column")
    limits.require_within(len(table), limits.ADVICE_ROWS, "rows for advice (take a sample)")
    limits.require_within(table.shape[1], limits.VARIABLES, "columns")


def _fixed_by(table: pd.DataFrame, batch: Hashable) -> list[Hashable]:
    """The columns of which nothing is left once `batch` is taken out."""
    labels = pd.factorize(table[batch])[0]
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
    tiers = check("tiers", tiers, Tiers) or []
    required = check("required", required, Arcs) or []
    forbidden = check("forbidden", forbidden, Arcs) or []
    for option, groups in {"tiers": tiers, "required": required, "forbidden": forbidden}.items():
        for name in (name for group in groups for name in group):
            _require_column(option, name, prepared.uses)
    for arc in required:
        if prepared.uses[arc[0]] != CONTEXT:  # which acts on all anyway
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
    _require_column(option, name, uses)
    if name not in variables:
        raise ValueError(f"{option}: {name!r} is not in the network, since it is {uses[name]}")


def _require_column(option: str, name: Hashable, uses: dict[Hashable, str]) -> None:
    require_names([name], "column")
    if name not in uses:
        raise ValueError(f"{option}: {unknown('column', name, map(str, uses))}")


_Prior = Literal["additive", "bayes", "bdeu", "k2"]


class Asked(NamedTuple):
    """What a user wants to know."""

    prepared: Prepared
    known: dict[str, Any]
    scores: list[str]  # to try in turn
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
    **preparing: Any,
) -> Asked:
    """A count score asks for bins. Continuous variables and context need `additive`."""
    score = check("score", score, _Prior | None)
    if (max_parents := check("max_parents", max_parents, Count | None)) is not None:
        limits.require_within(
            max_parents, limits.ADVICE_PARENTS, "parents for advice (max_parents)"
        )
    counts = score not in (None, "additive")
    prepared = prepare(data, bins=USUAL_BINS if counts and bins is None else bins, **preparing)
    has_context = len(prepared.variables) < prepared.table.shape[1]
    if counts and has_context:
        raise ValueError(f"score: {score!r} cannot take a context out, so leave it to 'additive'")
    usual = ["additive"] if prepared.cuts or has_context else ["bayes", "bdeu"]
    if outcome is not None:
        require_variable("outcome", outcome, prepared.uses, prepared.variables)
    known = known_of(prepared, tiers, required, forbidden)
    return Asked(prepared, known, [score] if score else usual, max_parents, outcome)
