"""tigramite's PCMCI+ as a learner, for pcmci.yaml. `pip install tigramite`."""

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.gsquared import Gsquared
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

import bnlab


def pcmci_plus(data, *, seed, lags, alpha=0.01):
    """With the G² test if all series are categorical, and else with partial correlations.

    It has the option `lags` itself, so bnlab gives it the series and not their lagged table.
    """
    if (data.dtypes == "category").all():
        values, test = data.apply(lambda column: column.cat.codes).to_numpy(int), Gsquared()
    else:
        values, test = data.to_numpy(float), ParCorr()
    links = PCMCI(DataFrame(values), test).run_pcmciplus(tau_max=lags, pc_alpha=alpha)["graph"]
    names = [list(data), *([f"{name}[t-{k}]" for name in data] for k in range(1, lags + 1))]
    # An edge that is undecided (o-o) or in conflict (x-x) is there both ways, and so undirected.
    found = np.argwhere(np.isin(links, ["-->", "o-o", "x-x"]))
    arcs = [(names[lag][cause], names[0][effect]) for cause, effect, lag in found]
    return bnlab.Graph([name for step in names for name in step], arcs)
