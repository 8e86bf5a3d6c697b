"""`ges` against the peers' GES, on two networks of states and on linear data. bnlearn has none."""

import functools

import pandas as pd
from peers import ges as peers
from threadpoolctl import threadpool_limits

import bnlab
from bnlab.graph import from_matrix, to_matrix
from bnlab.graph.equivalence import to_dag

DATA_SETS = 10
ON_STATES = {
    "ges": peers.ours,
    "ges, 3 parents": functools.partial(peers.ours, max_parents=3),
    "andrey-core": peers.andrey_ges,
}
ON_LINES = {"ges": peers.ours, "andrey-core": peers.andrey_ges, "tetrad-port": peers.tetrad_fges}


def judge(data: pd.DataFrame, truth: bnlab.Graph, graph: bnlab.Graph) -> tuple[float, int]:
    """The score above the truth's, and the distance between the classes."""
    dag = from_matrix(data.columns, to_dag(to_matrix(graph, data.columns)))
    scores = [bnlab.graph_score(data, one, **peers.settings(data)) for one in (dag, truth)]
    return scores[0] - scores[1], bnlab.compare(truth, graph).cpdag_shd


def race(title: str, runners: dict, kind: str, n_cases: int, **options: object) -> None:
    rows = []
    for seed in range(DATA_SETS):
        data, truth = bnlab.simulate(kind, n_cases, seed=seed, **options)
        for name, run in runners.items():
            if seed == 0:
                run(data)  # to load or compile its code
            graph, seconds = run(data)
            rows.append((name, 1000 * seconds, *judge(data, truth, graph)))
    table = pd.DataFrame(rows, columns=["search", "CPU ms", "score over truth's", "cpdag_shd"])
    table = table.groupby("search", sort=False).mean()
    table["times bnlab's"] = table["CPU ms"] / table["CPU ms"].iloc[0]
    print(f"{title} x {n_cases:,} cases, means over {DATA_SETS} data sets")
    print(table.round(1).to_string(), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in ("alarm", "hepar2"):
            race(name, ON_STATES, "network", 5000, name=name)
        for n in (50, 200):
            race(f"{n} variables", ON_LINES, "sem", 1000, n_variables=n, degree=4)
