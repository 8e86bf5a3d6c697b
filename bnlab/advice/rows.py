"""Rows that are not independent: how much less they tell, and what to do about them."""

import functools
import math
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc, chdtrc

from bnlab.advice.columns import ASKED, CLOCK, CONTEXT, TARGETS
from bnlab.advice.question import Question
from bnlab.advice.regression import Ridge, Terms, regressors, terms_of
from bnlab.core.arrays import Floats, Ints
from bnlab.core.frames import MOST_ORDINAL
from bnlab.core.names import listed
from bnlab.core.series import is_label, series_of
from bnlab.learning.lags import diagnose_rows

LEVEL = 0.005  # for all pairs together
_FEWEST = 50  # independent rows, below which their number is itself too unsure
_PLAIN = 1.5  # the inflation past which an edge needs a further test
# Over the root of the rows: the most that chance gives to all autocorrelations, and to the first.
_CHANCE, _CHANCE_OF_FIRST = 8, 3
_SERIES = 0.5  # the autocorrelation of residuals, past which rows were not merely sorted
_OUT_OF_PLACE = 0.2  # the share of its steps that a key may take the wrong way
_VERSIONS = 5  # imputations, on which regressions are averaged
_BATCH = re.compile(
    r"(?:^|[^a-z])(?:batch|site|plate|run|lab|cent(?:er|re)|cohort|cluster|experiment|condition"
    r"|hospital|clinic|school|classroom|subject|participant|patient|litter|block|plot|session"
    r"|donor|operator|machine|family|household|firm|id)(?:[^a-z]*(?:id|no|number|name|code))?"
    r"[^a-z]*$"
)


class Failure(NamedTuple):
    """A diagnostic that failed. The findings give both parts, and the methods only the first."""

    clause: str
    remedy: str = ""  # in whole sentences

    def __str__(self) -> str:
        return f"{self.clause}. {self.remedy}".rstrip()


class Rows:
    """The table as the regressions read it, with what is known of the order of its rows."""

    def __init__(self, q: Question) -> None:
        self.q = q
        self.versions = [
            [terms_of(column) for _, column in one.frame.items()] for one in q.versions[:_VERSIONS]
        ]
        placed = {q.outcome, *(n for groups in q.known.values() for one in groups for n in one)}
        uses = {name: use for name, use in q.uses.items() if use != CONTEXT}
        self._free = [n for n in uses if uses[n] not in (TARGETS, CLOCK) and n not in placed]
        self._found = diagnose_rows(q.given[list(uses)])
        self.groups = [name for name in self._free if self._names_subjects(name)]

    def given(self, version: int, places: Sequence[int], rows: Ints) -> list[Terms]:
        """Some variables, and the context."""
        terms = self.versions[version]
        held = [*(terms[i] for i in places), *terms[len(self.q.variables) :]]
        return [one.of_rows(rows) for one in held]

    @functools.cached_property
    def trend(self) -> list[Terms]:
        """The time, if there are lags. They do not take a trend out of a noisy series."""
        if not self.q.lags.any():
            return []
        table = self.q.table
        context = table[self.q.context].select_dtypes("category")
        groups = [np.zeros(len(table)), *(one.cat.codes.to_numpy() for _, one in context.items())]
        return [terms_of(table.groupby(groups).cumcount())]

    def inflation(
        self, a: int, b: int, others: Sequence[int], rows: Ints, *, of_effect: bool = False
    ) -> float:
        """How many rows are worth one independent row, for a partial correlation (Bartlett, 1935).

        It is the sum, over all distances between rows, of the product of the autocorrelations of
        the two residuals, or `_nearby` if that is greater. A table that was only sorted has none,
        once its key is held fixed. For the interval `of_effect` of a on b, that effect is no part
        of b's error.
        """
        if self.q.is_independent:
            return 1.0
        held = set(others)
        if self._keys and self._is_sorted(a, b, others, rows):
            held |= set(self._keys)
        x = self._residuals(a, held, rows)
        y = self._residuals(b, held | {a} if of_effect else held, rows)
        found = 1.0
        for order in self._orders(rows):
            # Against a strict alternation, even independent values can have a large sum by chance.
            if _are_alike(x[order]) and _are_alike(y[order]):
                found = max(found, _bartlett(x[order], y[order]), _nearby(x[order], y[order]))
        return found

    def _is_sorted(self, a: int, b: int, others: Sequence[int], rows: Ints) -> bool:
        """Whether the keys account for the order, so that no drift or season is left."""
        if not (free := {a, b} - set(self._keys)):
            return all(self.versions[0][end].codes is not None for end in (a, b))
        left = np.hstack([self._residuals(end, {*others, *self._keys}, rows) for end in free])
        sums = np.fft.ifft(_spectra(left), axis=0).real[: len(rows)]  # of products, by distance
        return bool((sums[1:] <= _SERIES * sums[0]).all())

    def may_explain(self, a: int, b: int, others: Sequence[int], rows: Ints, share: float) -> bool:
        """Whether an edge, which explains some `share`, may be due to the likeness of rows.

        It is cleared if it is significant on as many rows as they are worth, or else in the changes
        from one row to the next. Those are rid of a drift, a trend, and the level of a subject.
        """
        names, series = self.q.variables, series_of(self.q.variables)
        if self.q.is_independent or series[a] == series[b]:
            return False
        if names[a] in self.groups or names[b] in self.groups:
            return True
        if a in self._keys or b in self._keys:  # whose changes are those of the sorting
            return not self._is_sorted(a, b, others, rows)
        # Without lags, another series may stand in for a trend, and hide it.
        inflation = self.inflation(a, b, others if self.q.lags.any() else [], rows)
        level, n_worth = LEVEL / math.comb(len(names), 2), len(rows) / inflation
        is_significant = n_worth > _FEWEST and chdtrc(1, n_worth * max(share, 0)) < level
        if inflation <= _PLAIN or is_significant:
            return False
        cause, effect = (self.versions[0][end].of_rows(rows) for end in (a, b))
        held = self.given(0, others, rows)
        order = self._orders(rows)[-1]
        z = np.hstack([np.empty((len(rows), 0)), *(one.basis for one in held)])
        fit, least = Ridge(np.diff(z[order], axis=0)), 1.0
        y = fit.residuals(np.diff(effect.values[order], axis=0))
        for form in (cause.values, cause.basis):
            x = fit.residuals(np.diff(form[order] / (form.std() or 1), axis=0))
            least = min(least, _p_value(x, y, fit.freedom))
        return least > level

    def _orders(self, rows: Ints) -> list[Ints]:
        """That of the table, and then that of any subjects."""
        labels = (pd.factorize(self.q.given[name])[0] for name in self.groups[:1])
        return [np.arange(len(rows)), *(np.argsort(one[rows], kind="stable") for one in labels)]

    def _residuals(self, end: int, others: set[int], rows: Ints) -> Floats:
        """Given its own past too, and the intervention, whose rows are often together."""
        series, lags = series_of(self.q.recorded.names), self.q.lags
        own_past = np.flatnonzero((series == series[end]) & (lags > lags[end])).tolist()
        held = self.given(0, sorted({*others, *own_past} - {end}), rows)
        if targets := self.q.recorded.targets:
            held.append(terms_of(pd.Series(targets.of_case[rows], dtype="category")))
        own = self.versions[0][end].of_rows(rows)
        y = own.values if own.codes is not None else own.basis[:, :2]  # its ranks and its values
        return Ridge(regressors(held, len(rows))).residuals(y)

    @functools.cached_property
    def _keys(self) -> list[int]:
        """The variables by which the rows may have been sorted, with a few out of place."""
        found = []
        for place, (name, column) in enumerate(self.q.recorded.frame.items()):
            values = column.dropna()
            steps = np.diff(pd.factorize(values)[0] if values.dtype == "category" else values)
            n_up, n_down = (steps > 0).sum(), (steps < 0).sum()
            if min(n_up, n_down) <= _OUT_OF_PLACE * (n_up + n_down) and name not in self.groups:
                found.append(place)
        return found

    def _names_subjects(self, name: Hashable) -> bool:
        column = self.q.given[name]
        is_named = _is_named_as_batch(name) and MOST_ORDINAL < column.nunique() < len(column)
        return is_named or name in self._found.groups

    def diagnosis(self, is_doubted: bool) -> Failure | None:
        """What is wrong and the call to use, if the signs are plain or some edge `is_doubted`."""
        q, context, lags = self.q, self.q.context, int(self.q.lags.max())
        if q.is_independent:
            return None
        if self.groups and (is_doubted or self.groups[0] in self._found.groups):
            return Failure(
                f"the rows look grouped by {self.groups[0]}",
                f"Use {_call([*context, self.groups[0]], lags)}, with lags too if each group is a "
                "time series. That leaves out any column that is constant within the groups.",
            )
        is_plain = self._found.serial and not (lags or context or q.recorded.targets)
        if not (is_doubted or is_plain):
            return None
        if lags:
            return Failure(
                "neighbouring rows are alike in ways that the lags leave out",
                f"Try {_call(context, lags + 1)}, or take out any trend or season.",
            )
        return Failure(
            "neighbouring rows are alike",
            "If the table was only sorted, set lags to 0 (--lags 0). For a time series use "
            f"{_call(context, 1)}, and for groups of rows give their column as context.",
        )

    def batch_notes(self, hubs: Sequence[Hashable]) -> Iterator[str]:
        """One warning for all the columns that may be a batch."""
        columns = [self.q.given[name] for name in self._free if self.q.uses[name] != ASKED]
        if found := [f"{one.name} ({why})" for one in columns if (why := _why_batch(one, hubs))]:
            yield (
                f"Take care: the rows may come in batches or clusters. See {listed(found)}. If "
                "that is no subject of your study, give it as context, which takes it out."
            )


def _spectra(x: Floats) -> Floats:
    """Each column's, padded so that its last rows are no neighbours of its first."""
    return np.abs(np.fft.fft(x, 2 * len(x), axis=0)) ** 2


def _bartlett(x: Floats, y: Floats) -> float:
    """The sum is that of the product of two spectra. Independent rows give about 1."""
    first, second = (_spectra(one).sum(axis=1) for one in (x, y))
    shared = ((x.T @ y) ** 2).sum() / ((x**2).sum() * (y**2).sum() or 1)  # which the edge adds
    return float(2 * len(x) * (first @ second) / (first.sum() * second.sum() or 1) - shared)


def _are_alike(x: Floats) -> bool:
    """Whether the autocorrelations, or the first alone, are more than chance would give."""
    chance = 1 / len(x) ** 0.5
    first = (x[1:] * x[:-1]).sum() / ((x**2).sum() or 1)
    return bool(first > _CHANCE_OF_FIRST * chance or _bartlett(x, x) > 1 + _CHANCE * chance)


def _nearby(x: Floats, y: Floats) -> float:
    """The sum of the autocorrelations of their products, up to the first that is negative.

    Bartlett's sum is too small where the rows come in clusters, or where one column is sorted.
    """
    shared, terms = ((x.T @ y / len(x)) ** 2).sum(), list[float]()
    for lag in range(math.isqrt(len(x))):
        first, second = ((one[lag:] * one[: len(x) - lag]).sum(axis=1) for one in (x, y))
        if (term := (first * second).mean() - shared) <= 0:
            break
        terms.append(term)
    return 2 * sum(terms) / terms[0] - 1 if terms else 1.0


def _p_value(x: Floats, y: Floats, freedom: float) -> float:
    """That of a regression, on fewer rows if they are alike, or if a few of them rule it."""
    slopes, _, n_terms, _ = np.linalg.lstsq(x, y, rcond=1e-6)
    errors, (x_sizes, y_sizes) = y - x @ slopes, ((one**2).sum(axis=1) for one in (x, y))
    if not (n_terms and y_sizes.any()):
        return 1.0
    error_sizes = (errors**2).sum(axis=1)
    uneven = (x_sizes * error_sizes).mean() / (x_sizes.mean() * error_sizes.mean() or 1)
    n_left = freedom / max(_bartlett(x, errors), 1) / max(uneven, 1) - n_terms
    left = min(error_sizes.sum() / y_sizes.sum(), 1)
    return float(betainc(n_left / 2, n_terms / 2, left)) if n_left > 1 else 1.0


def _call(context: list[Hashable], lags: int) -> str:
    options = {"context": context[0] if len(context) == 1 else context, "lags": lags}
    written = ", ".join(f"{name}={value!r}" for name, value in options.items() if value)
    flags = [f"--context {','.join(map(str, context))}"] if context else []
    flags += [f"--lags {lags}"] if lags else []
    return f"advise(data, {written}) or {' '.join(flags)}"


def _is_named_as_batch(name: Hashable) -> bool:
    return bool(_BATCH.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _why_batch(column: pd.Series, hubs: Sequence[Hashable]) -> str | None:
    labels = pd.factorize(column.dropna())[0]
    n_labels, n_runs = labels.max(initial=0) + 1, np.count_nonzero(np.diff(labels)) + 1
    if not 2 <= n_labels <= len(labels) / 2 or not is_label(column):
        return None
    if _is_named_as_batch(column.name):
        return "by its name"
    if n_labels > 2 and n_runs == n_labels:
        return "its rows come in blocks"
    return "it is joined to most variables" if n_labels > 2 and column.name in hubs else None
