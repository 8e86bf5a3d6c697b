"""The p-value that all the tests end in. Compiled code cannot call scipy's and stay cached."""

import math

from bnlab.core.compiling import inlined

_NEGLIGIBLE = 1e-15
_FAR = 500  # past this erfc underflows, and the rest gives the log to a millionth of itself


@inlined
def log_tail(statistic: float, freedom: int) -> float:
    """The log of the chance that a chi-squared variable passes `statistic`. It never underflows.

    With no degrees of freedom there is no evidence of dependence, so that chance is 1.
    """
    x, shape = statistic / 2, freedom / 2
    if freedom <= 0 or x <= 0:
        return 0.0
    if freedom == 1 and x < _FAR:
        return math.log(math.erfc(math.sqrt(x)))
    log_first, term, total = (shape - 1) * math.log(x) - x - math.lgamma(shape), 1.0, 1.0
    if x < shape:  # the lower tail is the sum of Poisson's terms from here up
        while term > _NEGLIGIBLE * total:
            shape += 1
            term *= x / shape
            total += term
        return math.log1p(-math.exp(log_first) * total * statistic / freedom)
    # The upper tail is that of the terms below, with a normal tail if `freedom` is odd.
    while shape > 1.5 and term > _NEGLIGIBLE * total:
        shape -= 1
        term *= shape / x
        total += term
    if shape == 1.5 and x < _FAR:
        total += math.erfc(math.sqrt(x)) * math.exp(-log_first)
    return log_first + math.log(total)
