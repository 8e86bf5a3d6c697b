"""How often `check` rejects a true graph, and one that lacks an arc.

    python benchmarks/check_level.py [DATA_SETS] [SETTING ...]

Each data set has 12 variables, so about 53 tests, of which Holm's correction asks p < 0.0002.
The last two columns are the shares of true claims below a p-value, as multiples of that value.
"""

import sys
import warnings

import numpy as np

import bnlab

SETTINGS = {
    "discrete": {"kind": "random"},
    "discrete-100": {"kind": "random", "n_cases": 100},
    "rare-states": {"kind": "random", "concentration": 0.3},
    "gaussian": {"kind": "sem"},
    "gaussian-100": {"kind": "sem", "n_cases": 100},
    "fisher_z": {"kind": "sem", "test": "fisher_z"},
    "mixed": {"kind": "sem", "columns": "mixed"},
    "mixed-100": {"kind": "sem", "columns": "mixed", "n_cases": 100},
    "mixed-5000": {"kind": "sem", "columns": "mixed", "n_cases": 5000},
    "categories": {"kind": "sem", "discrete": 0.4},
    "nonlinear": {"kind": "sem", "mechanism": "additive"},
    "interactions": {"kind": "sem", "mechanism": "neural"},
    "hidden": {"kind": "sem", "hidden": 0.2},
    "intervened": {"kind": "sem", "intervened": 0.5},
    "mcar": {"kind": "random", "missing": 0.1},
    "mar": {"kind": "random", "missing": 0.1, "missing_kind": "mar"},
    "series": {"kind": "var", "n_variables": 6},
}
_FOR_POWER = 100  # data sets


def measure(name, n_data_sets):
    """Print one row."""
    options = {"n_cases": 500, "n_variables": 12} | SETTINGS[name]
    test, p_values, false, found = options.pop("test", None), [], [], []
    for seed in range(n_data_sets):
        data, truth = bnlab.simulate(seed=seed, **options)
        checked = bnlab.check(data, truth, test=test)
        p_values += checked["p_value"].tolist()
        false.append(checked["rejected"].any())
        if seed < _FOR_POWER and truth.arcs:
            arcs = list(truth.arcs)
            del arcs[np.random.default_rng(seed).integers(len(arcs))]
            found.append(
                bnlab.check(data, bnlab.Graph(truth.nodes, arcs), test=test).rejected.any()
            )
    tails = "".join(f"{np.mean(np.array(p_values) < p) / p:>8.1f}" for p in (0.01, 0.0002))
    print(f"{name:<14}{np.mean(false):>8.1%}{np.mean(found):>8.0%}{tails}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"{'':<14}{'level':>8}{'power':>8}{0.01:>8}{0.0002:>8}")
    for setting in sys.argv[2:] or SETTINGS:
        measure(setting, int(sys.argv[1]) if sys.argv[1:] else 400)
