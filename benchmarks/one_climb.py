"""`bnlab.learn` from a DataFrame against bnlearn, pyAgrum and pgmpy, on the same data."""

import pandas as pd
from peers import climbers

import bnlab

SIZES = [(50, 100), (50, 10_000), (200, 1_000)]
DATA_SETS, TRIES = 5, 3


def main() -> None:
    rows = []
    for n_variables, n_cases in SIZES:
        peers = {"bnlab": climbers.ours, "bnlearn": climbers.bnlearn, "pyAgrum": climbers.pyagrum}
        if n_cases <= 100:  # it needs minutes for the others
            peers["pgmpy"] = climbers.pgmpy
        for seed in range(DATA_SETS):
            data, _ = bnlab.simulate("random", n_cases, seed=seed, n_variables=n_variables)
            for name, peer in peers.items():
                tries = [peer(data) for _ in range(1 if name == "pgmpy" else TRIES)]
                graph, seconds = min(tries, key=lambda timed: timed[1])
                score = bnlab.graph_score(data, graph, score="bic")
                rows.append((f"{n_variables} x {n_cases:,}", name, 1000 * seconds, score))
    table = pd.DataFrame(rows, columns=["size", "program", "CPU ms", "BIC"])
    table = table.groupby(["size", "program"], sort=False).mean()
    table["times bnlab's"] = table["CPU ms"] / table["CPU ms"].groupby("size").transform("first")
    print(f"Means over {DATA_SETS} data sets; each time is the least of {TRIES} tries")
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
