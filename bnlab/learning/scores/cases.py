"""A user's frame as our learners hold it: with its interventions, and each summary made once."""

import functools
import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.frames import (
    Column,
    ContinuousError,
    column_names,
    is_discrete,
    missing_cells,
    to_columns,
    to_table,
    warn,
)
from bnlab.core.progress import tracked
from bnlab.core.targets import Targets, TargetsWarning, group_targets, targets_of
from bnlab.learning.scores.counter import Counter, make_counter
from bnlab.learning.scores.hashes import canonical_order
from bnlab.learning.scores.moments import (
    Lines,
    Moments,
    make_moments,
    partial_moments,
    require_few_columns,
)
from bnlab.models.basis import RAW, Basis, Scale, covariances, make_basis, partial_basis

_ROUNDING = 1e-10  # what a context leaves of a column that it explains wholly


class Layers(NamedTuple):
    """The moments of all rows and then, for variables that were set, those of their other rows."""

    moments: list[Moments]
    layer_of: Ints  # [variable]


class Modelled(NamedTuple):
    """What `additive` reads. A layer is all the rows or, for a variable that was set, the rest."""

    bases: list[Basis]  # [layer]; they differ only by what a context explains in each
    cases: list[Ints]  # [layer]
    covariances: list[Floats]  # [layer]
    layer_of: Ints  # [variable]
    can_vary: NDArray[np.bool_]
    log_spreads: Floats  # [variable]: the unit of its raw line, if it is continuous
    n_spent: Ints  # [layer]: cases that a context has used up

    @property
    def basis(self) -> Basis:
        """That of all the rows."""
        return self.bases[0]

    def raw_lines(self) -> Lines:
        """Those of the variables that have one."""
        has_raw = (np.diff(self.basis.starts) > 1) & ~self.basis.is_nominal & self.can_vary
        matrix = self.covariances[0][np.ix_(*[self.basis.starts[:-1][has_raw] + RAW] * 2)]
        scales = matrix.diagonal().clip(1e-30) ** -0.5
        return Lines(np.flatnonzero(has_raw), matrix * np.outer(scales, scales), len(self.cases[0]))


class Cases:
    """A frame, with each summary of it that some learner has asked for."""

    n_alike = 1  # tables, such as imputations, that share the usual restarts of one search

    def __init__(self, frame: pd.DataFrame, targets: Any = None) -> None:
        self.frame, self.names = frame, column_names(frame)
        self.n_cases, self.targets = len(frame), targets_of(frame, targets)

    def of_rows(self, rows: Any) -> "Cases":
        """Some of the cases."""
        return self.with_frame(self.frame.iloc[rows], self.targets and self.targets.of_rows(rows))

    def of_columns(self, places: Ints) -> "Cases":
        """Some of the variables, in the order given."""
        return self.with_frame(
            self.frame.iloc[:, places], self.targets and self.targets.among(places)
        )

    def with_frame(self, frame: pd.DataFrame, targets: Targets | None) -> "Cases":
        """Cases that were made from these. They need no checking, and keep the default score."""
        other = Cases.__new__(Cases)
        other.frame, other.names = frame, tuple(frame.columns.tolist())
        other.n_cases, other.targets = len(frame), targets
        other.has_continuous = self.has_continuous
        return other

    def observed_for(self, user: str) -> "Cases":
        """The cases in which nothing was set, with a warning that `user` leaves the others out."""
        if self.targets is None:
            return self
        if not (n_observed := self.targets.is_observed().sum()):
            raise ValueError(
                f"{user} cannot use targets, and something was set in every row: use a search on a "
                "score, such as 'boss'"
            )
        warn(
            f"{user} cannot use targets, so it has only the {n_observed:,} of {self.n_cases:,} "
            "rows in which nothing was set",
            TargetsWarning,
        )
        return self._observed

    @functools.cached_property
    def _observed(self) -> "Cases":
        return self.of_rows(self.targets.is_observed()) if self.targets else self

    def missing_cells(self) -> Matrix:
        """`[case, variable]`: where a value is missing."""
        return missing_cells(self.frame)

    @functools.cached_property
    def has_missing(self) -> bool:
        """Whether any value is missing."""
        return bool(self.missing_cells().any())

    @functools.cached_property
    def has_continuous(self) -> bool:
        """Whether some column is continuous."""
        return not is_discrete(self.frame)

    def residuals(self) -> pd.DataFrame:
        """The frame, less what any context explains."""
        return self.frame

    def order(self) -> Ints:
        """The variables, in an order that their values decide."""
        return canonical_order(self.frame)

    @functools.cached_property
    def counter(self) -> Counter:
        """Every column as states."""
        try:
            _, codes, n_states = to_table(self.frame)
        except ContinuousError as error:
            raise ContinuousError(
                f"{error}. The scores 'additive', 'gaussian_bic' and 'bge' take continuous "
                "variables."
            ) from None
        return make_counter(codes, n_states, self.targets)

    @functools.cached_property
    def moments(self) -> Layers:
        """Those of the values."""
        columns, (layers, layer_of) = self.columns(), self._layers()
        found = [make_moments(self.names, columns)]
        _require_few_layers(len(layers), len(found[0].correlations))
        for rows in tracked(layers[1:], "summarising interventions", "variables"):
            found.append(make_moments(self.names, [one.of_rows(rows) for one in columns]))
        return Layers(found, layer_of)

    @functools.cached_property
    def modelled(self) -> Modelled:
        """The lines and curves of every variable."""
        scales = list(map(Scale, tracked(self.columns(ranked=True), "ranking", "columns")))
        widths, (layers, layer_of) = np.array([scale.width for scale in scales]), self._layers()
        require_few_columns(self.names, widths)
        _require_few_layers(len(layers), int(widths.sum()))
        basis = make_basis(scales, [layers[layer] for layer in layer_of])
        return Modelled(
            [basis] * len(layers),
            layers,
            [covariances(basis.rows, rows) for rows in tracked(layers, "summarising", "layers")],
            layer_of,
            np.array([scale.varies for scale in scales]),
            np.array(
                [0 if n else s.log_spread() for s, n in zip(scales, basis.n_levels, strict=True)]
            ),
            np.zeros(len(layers), dtype=np.int64),
        )

    def columns(self, *, ranked: bool = False) -> list[Column]:
        """As the scores on moments read them."""
        return to_columns(self.frame, ranked=ranked)

    def _layers(self) -> tuple[list[Ints], Ints]:
        """The rows of each layer, and the layer of each variable."""
        layers = [np.arange(self.n_cases)]
        if self.targets is None:
            return layers, np.zeros(len(self.names), dtype=np.int64)
        layer_of = group_targets(self.targets.interventions)
        for layer in range(1, layer_of.max() + 1):
            rows = np.flatnonzero(~self.targets.is_set(int(np.argmax(layer_of == layer))))
            layers.append(rows if len(rows) else layers[0][:1])  # one row tells as little as none
        return layers, layer_of

    def checksum(self, start: int) -> int:
        """The CRC of the values, less the digits that vary between machines, on from `start`."""
        if self.has_missing:
            return zlib.crc32(self.frame.to_csv(float_format="%.6g").encode(), start)
        if not self.has_continuous:
            return zlib.crc32(self.counter.codes, start)
        for column in self.columns():
            start = zlib.crc32(column.values.astype(np.float32), start)
        return start


def _require_few_layers(n_layers: int, n_columns: int) -> None:
    if n_layers > 1:
        what = "correlations (a matrix for each variable that was set)"
        limits.require_within(n_layers * n_columns**2, limits.LAYERED_MOMENTS, what)


class ReadCases(Cases):
    """Cases for a search, from columns that have been read already. They have no frame."""

    def __init__(self, columns: list[Column], targets: Targets | None = None) -> None:
        self._columns, self.names = columns, tuple(range(len(columns)))
        self.n_cases, self.targets = len(columns[0].values), targets
        self.has_continuous = not all(column.n_states for column in columns)

    def of_rows(self, rows: Any) -> Cases:
        """Some of the cases."""
        columns = [column.of_rows(rows) for column in self._columns]
        return ReadCases(columns, self.targets and self.targets.of_rows(rows))

    def columns(self, *, ranked: bool = False) -> list[Column]:
        """Those that were given."""
        return self._columns

    def order(self) -> Ints:
        """That in which they were given."""
        return np.arange(len(self.names))

    @functools.cached_property
    def counter(self) -> Counter:
        """Of columns that all have states."""
        codes, n_states = zip(*self._columns, strict=True)
        return make_counter(np.array(codes, dtype=np.uint16), np.array(n_states), self.targets)


class WithinContext(Cases):
    """The first `n_variables` of some cases, given the rest. Only scores on moments read them.

    The context is then in every regression, so it reaches every learner, and is nobody's parent.
    """

    def __init__(self, whole: Cases, n_variables: int) -> None:
        self.whole, self.has_continuous = whole, True
        self.frame, self.names = whole.frame.iloc[:, :n_variables], whole.names[:n_variables]
        self.n_cases, self.n_alike = whole.n_cases, whole.n_alike
        self.targets = whole.targets and whole.targets.among(np.arange(n_variables))

    def of_rows(self, rows: Any) -> Cases:
        """Some of the cases."""
        return WithinContext(self.whole.of_rows(rows), len(self.names))

    def of_columns(self, places: Ints) -> Cases:
        """Some of the variables, with the same context."""
        context = np.arange(len(self.names), len(self.whole.names))
        return WithinContext(self.whole.of_columns(np.append(places, context)), len(places))

    @functools.cached_property
    def counter(self) -> Counter:
        """Refused, since counts would take no account of the context."""
        raise ValueError(
            "a score or test on counts cannot take a context out: use 'additive', which is then "
            "the default, or make the context an ordinary column"
        )

    def residuals(self) -> pd.DataFrame:
        """For a learner that reads the frame: each column, less its regression on the context."""
        columns, n = self.whole.columns(), len(self.names)
        for name, column in zip(self.names, columns, strict=False):
            if column.n_states:
                raise ValueError(
                    f"for this learner a context can only be taken out of numbers, and {name!r} "
                    "has states: use a search on a score, or 'pc'"
                )
        parts = [
            np.eye(k)[own] if k else (own - own.mean()) / (own.std() or 1) for own, k in columns[n:]
        ]
        design = np.column_stack([np.ones(self.n_cases), *parts])
        values = np.column_stack([column.values for column in columns[:n]])
        left = values - design @ np.linalg.lstsq(design, values, rcond=None)[0]
        left[:, left.std(axis=0) <= _ROUNDING * np.abs(values).max(axis=0)] = 0
        return pd.DataFrame(left, self.frame.index, self.frame.columns)

    @functools.cached_property
    def moments(self) -> Layers:
        """Those of the values."""
        whole, n = self.whole.moments, len(self.names)
        return Layers([partial_moments(m, n) for m in whole.moments], whole.layer_of[:n])

    @functools.cached_property
    def modelled(self) -> Modelled:
        """The lines and curves of every variable."""
        whole, n = self.whole.modelled, len(self.names)
        limits.require_within(
            len(whole.cases) * whole.basis.rows.size,
            limits.BASIS_CELLS,
            "values (with a context, a copy of the table for each variable that was set)",
        )
        # A context has no effect on a variable where that is set, so each layer has its own fit.
        bases, matrices, n_spent = [], [], []
        for rows, matrix in zip(whole.cases, whole.covariances, strict=True):
            basis, rank = partial_basis(whole.basis, rows, matrix, n)
            bases.append(basis)
            matrices.append(covariances(basis.rows, rows))
            n_spent.append(rank)
        can_vary = np.add.reduceat(matrices[0].diagonal(), bases[0].starts[:-1]) > 0
        return Modelled(
            bases,
            whole.cases,
            matrices,
            whole.layer_of[:n],
            can_vary,
            whole.log_spreads[:n],
            np.array(n_spent),
        )


def within_context(whole: Cases, n_variables: int) -> Cases:
    """The cases of the first `n_variables`, with any further columns as their context."""
    return whole if n_variables == len(whole.names) else WithinContext(whole, n_variables)
