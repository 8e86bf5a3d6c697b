"""Tests of independence, through which alone a constraint-based learner sees the data."""

import math
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import call, inlined, kernel, room_for, storing
from bnlab.core.frames import ContinuousError
from bnlab.learning.independence.additive import ModelTester, model_tester, on_model
from bnlab.learning.independence.chi_squared import (
    CountTester,
    count_tester,
    log_p_by_deviance,
    on_counts,
)
from bnlab.learning.independence.fisher_z import MomentTester, moment_tester, on_moments
from bnlab.learning.scores.cases import Cases, Layers, Modelled
from bnlab.learning.scores.counter import Counter
from bnlab.learning.scores.moments import warn_of_columns, warn_of_derived
from bnlab.learning.scores.seam import Encoded, encode

Test = Literal["chi_squared", "fisher_z", "additive"]
Level = Annotated[float, Field(gt=0, lt=1)]
READS_AS = {"chi_squared": "bdeu", "fisher_z": "gaussian_bic", "additive": "additive"}
_FAR_TAIL = math.log(0.01)


class Tester(NamedTuple):
    """One test on one data set."""

    address: int  # of the function that tests
    records: NDArray[np.uint8]  # what that reads
    log_p: Floats  # [variable]: where `test_others` reports


def default_test(has_continuous: bool) -> str:
    """The test that is used where none is given."""
    return "additive" if has_continuous else "chi_squared"


def encode_for(cases: Cases, test: str | None) -> Encoded:
    """Check and summarise a data set for a test, which has only the rows that were observed."""
    try:
        score = READS_AS[test or default_test(cases.has_continuous)]
        return encode(cases.observed_for("a test of independence"), score)
    except ContinuousError as error:
        cause = str(error).partition(". The scores")[0]
        raise ContinuousError(
            f"{cause}. The tests 'additive' and 'fisher_z' take continuous variables."
        ) from None


def make_tester(data: Encoded, most_given: int) -> Tester:
    """Put its test on a data set, and warn of the columns that will mislead it."""
    record: CountTester | MomentTester | ModelTester
    if isinstance(data.summary, Modelled):
        warn_of_derived(data.names, data.summary.raw_lines())
        record = model_tester(data.summary, most_given)
    elif isinstance(data.summary, Layers):
        (moments,) = data.summary.moments
        warn_of_columns(data.names, moments)
        record = moment_tester(moments, most_given)
    else:
        record = count_tester(data.summary)
    room = room_for([record])
    return Tester(_store_tester(record, room[0]), room, record.log_p)


_store = storing({CountTester: on_counts, MomentTester: on_moments, ModelTester: on_model})


@kernel
def _store_tester(record: Any, room: NDArray[np.uint8]) -> int:
    return _store(record, room)


@inlined
def test_others(t: Tester, root: int, given: Ints, others: Ints) -> None:
    """In a kernel: test `root` against each one of `others`, given the same variables.

    Where the result is below the `log_p` that was there, a test may report any value that is.
    It is NaN where those given fix one of the two exactly, which is no evidence either way. Of the
    three tests, only `chi_squared` sees that for a discrete variable, and only given two or more.
    """
    call(t.address, t.records[0], root, given, others)


def log_p_value(t: Tester, a: int, b: int, given: Ints) -> float:
    """`test_others` for Python to call, on one pair: the log of its p-value."""
    t.log_p[a] = -np.inf
    _test(t, b, given, np.array([a]))
    return float(t.log_p[a])


def strict_log_p_value(t: Tester, data: Encoded, a: int, b: int, given: Ints) -> float:
    """`log_p_value`, for levels as small as a correction for many tests asks. It is never NaN.

    Where a cell expects a case or two, the far tail of Pearson's statistic is longer than that of
    chi-squared, and that of the likelihood ratio is not. So there the greater p-value stands.
    """
    log_p = log_p_value(t, a, b, given)
    if log_p < _FAR_TAIL and isinstance(data.summary, Counter):
        return max(log_p, log_p_by_deviance(data.summary, a, b, given))
    return 0.0 if math.isnan(log_p) else log_p


@kernel
def _test(t: Tester, root: int, given: Ints, others: Ints) -> None:
    test_others(t, root, given, others)
