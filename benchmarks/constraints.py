"""`pc` and `fci` against the peers', on two networks of states and on linear data."""

import warnings

import pandas as pd
from peers import constraints as peers
from threadpoolctl import threadpool_limits

import bnlab

DATA_SETS = 10
PROBLEMS = {
    **{name: {"kind": "network", "n_cases": 5000, "name": name} for name in ("alarm", "hepar2")},
    **{
        f"{n} variables": {"kind": "sem", "n_cases": 1000, "n_variables": n, "degree": 4}
        for n in (50, 200)
    },
}


def race(title: str, method: str, runners: list) -> None:
    rows = []
    for seed in range(DATA_SETS):
        data, truth = bnlab.simulate(seed=seed, **PROBLEMS[title])
        for run in runners:
            tries = [run(data, method)]
            tries += [run(data, method) for _ in range(2) if seed == 0 or tries[0][1] < 0.3]
            graph, seconds = min(tries, key=lambda timed: timed[1])
            found = bnlab.compare(truth, graph)
            rows.append((run.__name__, 1000 * seconds, found.class_shd, found.adjacency_f1))
    table = pd.DataFrame(rows, columns=["program", "CPU ms", "class_shd", "adjacency_f1"])
    table = table.groupby("program", sort=False).mean()
    table["times bnlab's"] = table["CPU ms"] / table["CPU ms"].iloc[0]
    print(f"{method} on {title}, means over {DATA_SETS} data sets")
    print(table.round(2).to_string(), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for title, problem in PROBLEMS.items():
            on_lines = [peers.tetrad_port] if problem["kind"] == "sem" else []
            in_r = [] if title == "200 variables" else [peers.bnlearn]  # it takes minutes there
            race(title, "pc", [peers.ours, peers.andrey_core, *in_r, *on_lines])
            race(title, "fci", [peers.ours, peers.andrey_core, *on_lines])
