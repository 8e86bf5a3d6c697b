"""The chi-squared test of conditional independence, by pgmpy."""

import math
from collections.abc import Callable, Iterable

import pandas as pd

from bnlab.learning.scores.encoded import Cases

Test = Callable[[int, int, Iterable[int]], float]  # two variables and those given, to a p-value


def chi_squared(data: Cases) -> Test:
    """The test on a data set. One with no degrees of freedom finds independence."""
    from pgmpy.ci_tests import ChiSquare

    test = ChiSquare(pd.DataFrame(data.counter.codes.T))

    def p_value(a: int, b: int, given: Iterable[int]) -> float:
        found = test.run_test(a, b, sorted(given))[1]
        return 1.0 if math.isnan(found) else found

    return p_value
