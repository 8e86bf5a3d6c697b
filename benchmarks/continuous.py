"""`boss` against FLOP and `hill_climb` against two peers, on linear data; then 1,000 variables."""

import functools
import resource

import pandas as pd
from peers import continuous as peers
from threadpoolctl import threadpool_limits

import bnlab
from bnlab.graph import from_matrix, to_matrix
from bnlab.graph.equivalence import to_dag

DATA_SETS, TRIES, RESTARTS = 10, 3, 20
RACES = [
    {"boss": functools.partial(peers.ours, method="boss"), "FLOP": peers.flop},
    {
        "boss, restarts": functools.partial(peers.ours, method="boss", restarts=RESTARTS),
        "FLOP, restarts": functools.partial(peers.flop, restarts=RESTARTS),
    },
    {
        "hill_climb": functools.partial(peers.ours, method="hill_climb"),
        "andrey-core": peers.andrey_climb,
        "bnlearn": peers.bnlearn_climb,
    },
]


def judge(data: pd.DataFrame, truth: bnlab.Graph, graph: bnlab.Graph) -> tuple[float, int]:
    """The score above the truth's, and the distance between the classes."""
    dag = from_matrix(data.columns, to_dag(to_matrix(graph, data.columns)))
    scores = [bnlab.graph_score(data, one, **peers.SETTINGS) for one in (dag, truth)]
    return scores[0] - scores[1], bnlab.compare(truth, graph).cpdag_shd


def race(n_variables: int, runners: dict) -> None:
    rows = []
    for seed in range(DATA_SETS):
        data, truth = bnlab.simulate("sem", 1000, seed=seed, n_variables=n_variables, degree=4)
        for name, run in runners.items():
            tries = [run(data)]
            tries += [run(data) for _ in range(TRIES - 1) if seed == 0 or tries[0][1] < 1]
            graph, seconds = min(tries, key=lambda timed: timed[1])
            rows.append((name, 1000 * seconds, *judge(data, truth, graph)))
    table = pd.DataFrame(rows, columns=["search", "CPU ms", "score over truth's", "cpdag_shd"])
    table = table.groupby("search", sort=False).mean()
    table["times bnlab's"] = table["CPU ms"] / table["CPU ms"].iloc[0]
    print(f"{n_variables} variables x 1,000 cases, means over {DATA_SETS} data sets")
    print(table.round(1).to_string(), flush=True)


def wide() -> None:
    data, truth = bnlab.simulate("sem", 1000, seed=0, n_variables=1000, degree=4)
    for method in ("hill_climb", "boss"):
        graph, seconds = peers.ours(data, method)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        distance = bnlab.compare(truth, graph).cpdag_shd
        print(f"1,000 variables, {method}: {seconds:.1f} s, {peak:.2f} GB, cpdag_shd {distance}")


if __name__ == "__main__":
    with threadpool_limits(1):
        for n_variables in (50, 200):
            for runners in RACES:
                race(n_variables, runners)
        wide()
