"""`tabu` against bnlearn's, and the scores that `boss` finds against `hill_climb`'s."""

import pandas as pd
from peers import climbers

import bnlab

DATA_SETS = 10


def measure(n_variables: int, peers: dict) -> None:
    rows = []
    for seed in range(DATA_SETS):
        data, _ = bnlab.simulate("random", 1000, seed=seed, n_variables=n_variables)
        for name, (peer, search) in peers.items():
            graph, seconds = min((peer(data, search) for _ in range(2)), key=lambda timed: timed[1])
            rows.append((name, 1000 * seconds, bnlab.graph_score(data, graph, score="bic")))
    table = (
        pd.DataFrame(rows, columns=["search", "CPU ms", "BIC"]).groupby("search", sort=False).mean()
    )
    table["times tabu's"] = table["CPU ms"] / table.at["tabu", "CPU ms"]
    print(f"{n_variables} variables x 1,000 cases, means over {DATA_SETS} data sets")
    print(table.round(1).to_string())


if __name__ == "__main__":
    ours = {name: (climbers.ours, name) for name in ("hill_climb", "tabu", "boss")}
    measure(25, ours)
    measure(50, ours | {"bnlearn's tabu": (climbers.bnlearn, "tabu")})
