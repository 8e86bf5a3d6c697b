"""Other libraries' learners, for rivals.yaml. `pip install causal-learn flopsearch`."""

import flopsearch
from causallearn.search.ConstraintBased.PC import pc


def causal_learn_pc(data, *, seed, alpha=0.01):
    """PC, with the test that fits continuous or discrete data."""
    test = "fisherz" if (data.dtypes == "float64").all() else "chisq"
    return pc(data.to_numpy(), alpha, test, node_names=list(data), show_progress=False)


def flop(data, *, seed, penalty=2.0, restarts=0):
    """FLOP, for continuous data. It writes 1 for an arc, and 2 both ways for an undirected edge."""
    return flopsearch.flop(data.to_numpy(), penalty, restarts=restarts) > 0
