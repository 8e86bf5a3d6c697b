"""`boss` with lags against PCMCI+. `uv run --group peers --with tigramite python <this file>`."""

import functools
import runpy
import time
from pathlib import Path

import andrey
import pandas as pd
from threadpoolctl import threadpool_limits

import bnlab

LAGS, N_CASES = 2, 500
SETTINGS = [  # the number of data sets, and the source's options
    (10, {"n_variables": 10}),
    (10, {"n_variables": 10, "autocorrelation": 0.9}),
    (3, {"n_variables": 50}),
    (10, {"n_variables": 10, "mechanism": "additive"}),
    (5, {"n_variables": 4, "discrete": 1}),  # on more, tigramite takes minutes
]
pcmci_plus = runpy.run_path(str(Path(__file__).parents[1] / "examples/pcmci.py"))["pcmci_plus"]


def andrey_pcmci_plus(data: pd.DataFrame, *, seed: int, lags: int) -> bnlab.Graph:
    found = andrey.pcmciplus(data, tau_max=lags, pc_alpha=0.01).structure
    nodes, arcs = bnlab.lagged(data, lags).columns, []
    for lag in range(lags + 1):
        causes = nodes[(lags - lag) * data.shape[1] :]
        for a, b, kind in found.lag(lag).oriented_edges(index=True):
            ends = [(a, b)] if kind == "directed" else [(a, b), (b, a)]
            arcs += [(causes[cause], data.columns[effect]) for cause, effect in ends]
    return bnlab.Graph(nodes, arcs)


FAST = {"score": "gaussian_bic", "penalty": 2}
LEARNERS = {
    "boss, default": bnlab.learn,
    "boss, linear": functools.partial(bnlab.learn, **FAST),
    "boss, linear, no restarts": functools.partial(bnlab.learn, **FAST, restarts=0),
    "tigramite": pcmci_plus,
    "andrey-core": andrey_pcmci_plus,
}


def race(n_sets: int, options: dict) -> None:
    rows = []
    for seed in range(n_sets):
        data, truth = bnlab.simulate("var", N_CASES, lags=LAGS, seed=seed, **options)
        for name, learn in LEARNERS.items():
            if "discrete" in options and name not in ("boss, default", "tigramite"):
                continue
            if seed == 0:  # to compile or import
                learn(data.iloc[:, : 2 if name == "tigramite" else 8], seed=0, lags=LAGS)
            started = time.process_time()
            graph = learn(data, seed=seed, lags=LAGS)
            seconds, found = time.process_time() - started, bnlab.compare(truth, graph)
            rows.append((name, seconds, found.undirected_f1, found.class_shd))
    table = pd.DataFrame(rows, columns=["learner", "CPU s", "F1", "class_shd"])
    by_learner = table.groupby("learner", sort=False)
    table = by_learner.mean().assign(F1_error=by_learner["F1"].sem())
    table["times as fast as tigramite"] = table.at["tigramite", "CPU s"] / table["CPU s"]
    print(f"{options}, means over {n_sets} data sets\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for setting in SETTINGS:
            race(*setting)
