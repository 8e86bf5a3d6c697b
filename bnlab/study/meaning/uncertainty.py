"""Intervals for a notebook's own statistics, and the words that an interval allows."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from bnlab.comparison.intervals import make_units
from bnlab.comparison.metrics import weigh
from bnlab.core.names import unknown
from bnlab.study.results import Results, checked
from bnlab.study.summary import cells, counted, is_repeated, lacks_value, require_metric

_RESAMPLES = 1000


def bootstrap(
    results: Results,
    statistic: Callable[[pd.Series], pd.DataFrame],
    *,
    metric: str,
    by: str | Sequence[str],
) -> pd.DataFrame:
    """Any function of a pooled metric, with 95% intervals from resampling the replicates.

    Each resample takes the same replicates for every learner and source, so comparisons are paired.
    The interval is the percentile one, widened as Student's t is (Hesterberg, 2015). It is NaN with
    fewer than six replicates, and where a source gives the whole of one table each time.

    Parameters
    ----------
    results : Results
        From `run_study` or `load_results`. Failed runs count in nothing.
    statistic : callable
        Takes the metric as `results.summary(by)` has it, in a series with the sorted index `by`,
        and returns a frame of numbers. It is called about a thousand times.
    metric : str
        Any metric of `results.summary()`.
    by : str or list of str
        Columns of `results.runs`.

    Returns
    -------
    DataFrame
        The statistic of the study itself, and for each column `x` the ends `x_low` and `x_high`.

    Examples
    --------
    >>> import bnlab
    >>> source = {"kind": "random", "n_variables": 8}
    >>> study = {"replicates": 10, "n_cases": [50, 500], "sources": source, "learners": "tabu"}
    >>> results = bnlab.run_study(study, workers=1)
    >>> def gain(f1):
    ...     return (f1.drop(50) - f1[50]).to_frame("gain")
    >>> table = bnlab.report.bootstrap(results, gain, metric="undirected_f1", by="n_cases")
    >>> print(table.at[500, "gain_low"] > 0)
    True
    """
    runs = checked(results).runs.query("status == 'ok'")
    ratio = require_metric(runs, metric)
    cell, labels = cells(runs, by, [])
    if labels.empty:
        raise ValueError("a bootstrap needs a column in `by`, and at least one successful run")
    replicate, replicates = pd.factorize(runs["replicate"])
    n = len(replicates)
    units = make_units(runs[counted(runs)], cell * n + replicate, cell, replicate, len(labels) * n)
    is_whole = np.bincount(cell, lacks_value(runs, metric)) == 0  # or else 0/0, as in a summary
    top, bottom = (  # [cell, replicate]
        pd.DataFrame(units.total(weigh(units.counts, side)).reshape(-1, n) * is_whole[:, None])
        .set_axis(labels.set_index(list(labels)).index)
        .sort_index()
        for side in (ratio.top, ratio.bottom)
    )
    table = statistic(top.sum(axis=1) / bottom.sum(axis=1))
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"statistic must return a DataFrame, not {type(table).__name__}")

    ends = np.full((2, *table.shape), np.nan)
    tail = ndtr(np.sqrt(n / max(n - 1, 1)) * stdtrit(n - 1, 0.025))  # left out at each end
    if tail * _RESAMPLES >= 1 and not is_repeated(runs, cell, len(labels)).any():
        weights = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), _RESAMPLES).T
        pooled = (top @ weights) / (bottom @ weights)
        draws = [statistic(one).reindex_like(table).to_numpy(float) for _, one in pooled.items()]
        ends = np.quantile(draws, [tail, 1 - tail], axis=0, method="nearest")  # some may be inf
    low, high = (pd.DataFrame(end, table.index, table.columns) for end in ends)
    return pd.concat([table, low.add_suffix("_low"), high.add_suffix("_high")], axis=1)


def verdicts(
    table: pd.DataFrame, column: str = "difference", *, above: str, below: str, unclear: str
) -> pd.Series:
    """For each row, the words for the side of zero on which its whole interval lies.

    Parameters
    ----------
    table : DataFrame
        From `Results.contrast` or `bootstrap`.
    column : str, default "difference"
        The column whose interval decides.
    above, below, unclear : str
        What to say if the interval is above zero, if it is below, and if it holds zero or is NaN.

    Returns
    -------
    Series
        One of the three for each row.

    Examples
    --------
    >>> import bnlab, pandas as pd
    >>> table = pd.DataFrame({"difference": 2, "difference_low": [1, -1], "difference_high": 3})
    >>> bnlab.report.verdicts(table, above="better", below="worse", unclear="unclear").tolist()
    ['better', 'unclear']
    """
    _, low, high = _with_ends(table, column)
    return pd.Series(np.select([low > 0, high < 0], [above, below], unclear), table.index)


def with_intervals(
    table: pd.DataFrame, column: str = "difference", *, spec: str = "+z.2f"
) -> pd.Series:
    """For each row, a number and any interval as text, for a sentence or a table's cell.

    Parameters
    ----------
    table : DataFrame
        From `Results.summary`, `Results.contrast` or `bootstrap`.
    column : str, default "difference"
        The column of the numbers.
    spec : str, default "+z.2f"
        How to write each, as for Python's `format`. The default gives a sign and two decimals.

    Returns
    -------
    Series
        Text such as ``+0.12 (+0.08 to +0.16)``. NaN is ``undefined``, and infinity ``∞``.

    Examples
    --------
    >>> import bnlab, pandas as pd
    >>> table = pd.DataFrame({"share": [0.5], "share_low": 0.4, "share_high": 0.6})
    >>> bnlab.report.with_intervals(table, "share", spec=".0%")[0]
    '50% (40% to 60%)'
    """
    value, low, high = (
        numbers.map(lambda number: format(number, spec).replace("inf", "∞"), na_action="ignore")
        for numbers in _with_ends(table, column)
    )
    texts = [
        point if pd.isna(start) else f"{point} ({start} to {end})"
        for point, start, end in zip(value, low, high, strict=True)
    ]
    return pd.Series(texts, table.index, dtype=object).where(value.notna(), "undefined")


def _with_ends(table: pd.DataFrame, column: str) -> list[pd.Series]:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"table must be a DataFrame, not {type(table).__name__}")
    names = [column, f"{column}_low", f"{column}_high"]
    for name in names:
        if name not in table:
            raise unknown("column", name, map(str, table.columns))
    return [table[name] for name in names]
