"""Tests of independence for the constraint-based learners, which see the data by nothing else."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import call, inlined, kernel, room_for, storing
from bnlab.core.frames import ContinuousError
from bnlab.learning.independence.on_counts import CountTester, count_tester, on_counts
from bnlab.learning.independence.on_moments import MomentTester, moment_tester, on_moments
from bnlab.learning.scores.cases import Cases, Layers
from bnlab.learning.scores.encoded import Encoded, encode
from bnlab.learning.scores.moments.doubts import warn_of_columns

Test = Literal["chi_squared", "fisher_z", "additive"]
Level = Annotated[float, Field(gt=0, lt=1)]
READS_AS = {"chi_squared": "bdeu", "fisher_z": "gaussian_bic", "additive": "additive"}


class Tester(NamedTuple):
    """One test on one data set."""

    address: int  # of the function that tests
    records: NDArray[np.uint8]  # what that reads
    log_p: Floats  # [variable]: where `test_others` reports


def default_test(has_measurements: bool) -> str:
    """The test that is used where none is given."""
    return "additive" if has_measurements else "chi_squared"


def encode_for(cases: Cases, test: str | None) -> Encoded:
    """Check and summarise a data set for a test, which has only the rows that were observed."""
    try:
        score = READS_AS[test or default_test(cases.has_measurements)]
        return encode(cases.observed_for("a test of independence"), score)
    except ContinuousError as error:
        cause = str(error).partition(". The scores")[0]
        raise ContinuousError(
            f"{cause}. The tests 'additive' and 'fisher_z' take continuous variables."
        ) from None


def make_tester(data: Encoded, most_given: int) -> Tester:
    """Put its test on a data set, and warn of the columns that will mislead it."""
    record: CountTester | MomentTester
    if isinstance(data.summary, Layers):
        (moments,) = data.summary.moments
        warn_of_columns(data.names, moments)
        record = moment_tester(moments, most_given)
    else:
        record = count_tester(data.summary)
    room = room_for([record])
    return Tester(_store_tester(record, room[0]), room, record.log_p)


_store = storing({CountTester: on_counts, MomentTester: on_moments})


@kernel
def _store_tester(record: Any, room: NDArray[np.uint8]) -> int:
    return _store(record, room)


@inlined
def test_others(t: Tester, root: int, given: Ints, others: Ints) -> None:
    """In a kernel: test `root` against each one of `others`, given the same variables.

    Where the result is below the `log_p` that was there, a test may report any value that is.
    """
    call(t.address, t.records[0], root, given, others)


def log_p_values(t: Tester, root: int, given: Ints, others: Ints) -> Floats:
    """`test_others` for Python to call: the log of each one's p-value."""
    t.log_p[:] = -np.inf
    _test(t, root, given, others)
    return t.log_p[others]


@kernel
def _test(t: Tester, root: int, given: Ints, others: Ints) -> None:
    test_others(t, root, given, others)
