"""How the time and memory of one climb grow with the number of cases."""

import tracemalloc

import pandas as pd
from peers import climbers

import bnlab


def main() -> None:
    network = bnlab.random_network(50, seed=0)
    rows = {}
    for n_cases in (100, 1_000, 10_000, 100_000, 1_000_000):
        data = network.sample(n_cases, seed=0)
        seconds = min(climbers.ours(data)[1] for _ in range(5))
        tracemalloc.start()  # it sees every array, since the kernels allocate none
        graph, _ = climbers.ours(data)
        rows[n_cases] = len(graph.arcs), 1000 * seconds, tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["arcs", "CPU ms", "peak MB"])
    table[["time grew", "memory grew"]] = (table / table.shift())[["CPU ms", "peak MB"]]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
