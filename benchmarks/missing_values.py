"""`incomplete="impute"` against the complete data, against dropping rows, and against bnlearn.

Name the parts to run (`peer`, `accuracy`, `noise`, `calibration`), or none for all of them.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from peers.climbers import in_r
from threadpoolctl import threadpool_limits

import bnlab
from bnlab.graph import to_matrix

SEEDS = range(1000, 2000)  # none of which was used in choosing the method's constants
STATES = {"kind": "random", "n_variables": 14}
MIXED = {"kind": "sem", "n_variables": 14, "discrete": 0.5}
CURVED = {"kind": "sem", "n_variables": 14, "degree": 3, "mechanism": "additive"}
_EM = "structural.em(data, maximize.args = list(score = '%s', maxp = 3))"


def errors(truth: bnlab.Graph, graph: bnlab.Graph) -> dict:
    found = bnlab.compare(truth, graph)
    return {"tp": found.adjacency_tp, "fp": found.fp, "fn": found.fn, "class_shd": found.class_shd}


def pooled(rows: list[dict]) -> str:
    table = pd.DataFrame(rows).groupby("how", sort=False).mean()
    table["F1"] = 2 * table["tp"] / (2 * table["tp"] + table["fp"] + table["fn"])
    return table.round(3).to_string()


def settings(source: dict, method: str) -> dict:
    """One search with three parents at most, and BDeu on discrete data, as the peer has."""
    if method == "pc":
        return {}
    score = "bdeu" if source["kind"] == "random" else "additive"
    return {"score": score, "max_parents": 3} | ({"restarts": 0} if method == "boss" else {})


def peer() -> None:
    """The same score on both sides: BDeu on states, and each one's default on mixed tables."""
    for source, score, n_sets in ((STATES, "bde", 20), (MIXED, "bic-cg", 10)):
        rows = []
        for seed in SEEDS[:n_sets]:
            data, truth = bnlab.simulate(n_cases=800, missing=0.1, seed=seed, **source)
            for method in ("boss", "hill_climb"):
                if seed == SEEDS[0]:
                    bnlab.learn(
                        data, method, **settings(source, method)
                    )  # to load or compile its code
                started = time.process_time()
                graph = bnlab.learn(data, method, seed=seed, **settings(source, method))
                seconds = time.process_time() - started
                rows.append({"how": method, "CPU s": seconds} | errors(truth, graph))
            graph, seconds = in_r(data, _EM % score)
            rows.append({"how": "structural.em", "CPU s": seconds} | errors(truth, graph))
        print(f"{source}, {n_sets} data sets\n{pooled(rows)}", flush=True)


def treated(source: dict, n_cases: int, method: str, seed: int, **gaps: object) -> list[dict]:
    complete, truth = bnlab.simulate(n_cases=n_cases, seed=seed, **source)
    data, _ = bnlab.simulate(n_cases=n_cases, seed=seed, **source, **gaps)
    tables = {"complete": (complete, None), "impute": (data, "impute")}
    tables |= {"drop": (data, "drop")} if gaps["missing"] < 0.2 else {}
    options = settings(source, method) | {"seed": seed}
    with warnings.catch_warnings(action="ignore"):
        return [
            {"how": how} | errors(truth, bnlab.learn(table, method, incomplete=option, **options))
            for how, (table, option) in tables.items()
        ]


def compare(source: dict, n_cases: int, method: str, n_sets: int, **gaps: object) -> None:
    runs = (delayed(treated)(source, n_cases, method, seed, **gaps) for seed in SEEDS[:n_sets])
    rows = [row for some in Parallel(-1)(runs) for row in some]
    print(f"{method}, {source}, {n_cases} cases, {gaps}, {n_sets} data sets")
    print(pooled(rows), flush=True)


def accuracy() -> None:
    for source, n_sets in ((STATES, 200), (MIXED, 50), (CURVED, 50)):
        compare(source, 800, "boss", n_sets, missing=0.1)


def noise() -> None:
    for source in (STATES | {"max_parents": 0}, MIXED | {"degree": 0}):
        for n_cases, method in ((100, "boss"), (800, "boss"), (800, "pc")):
            compare(source, n_cases, method, 100, missing=0.3)


def pairs(n_cases: int, seed: int, **gaps: object) -> pd.DataFrame:
    data, truth = bnlab.simulate("random", n_cases, n_variables=10, seed=seed, **gaps)
    arcs = bnlab.edge_probabilities(
        data, score="k2", max_parents=3, incomplete="impute", seed=seed
    ).to_numpy()
    true, upper = to_matrix(truth), np.triu_indices(10, 1)
    return pd.DataFrame({"stated": (arcs + arcs.T)[upper], "true": (true | true.T)[upper]})


def calibration() -> None:
    for share, kind in ((0.1, "mcar"), (0.3, "mcar"), (0.2, "mar")):
        runs = (delayed(pairs)(200, seed, missing=share, missing_kind=kind) for seed in SEEDS[:300])
        found = pd.concat(Parallel(-1)(runs))
        fifths = found.groupby(np.digitize(found["stated"], [0.2, 0.4, 0.6, 0.8]))
        print(
            f"{share:.0%} {kind}\n{fifths.mean().assign(pairs=fifths.size()).round(3)}", flush=True
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, accuracy, noise, calibration)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
