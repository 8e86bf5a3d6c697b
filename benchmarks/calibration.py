"""Whether the posterior's probabilities come true, and whether the sampler finds the exact ones."""

import warnings
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bnlab
from bnlab.graph import to_matrix
from bnlab.learning.posterior import edges as posterior

DATA_SETS, N_CASES = 200, 100


def pairs(n_variables: int, seed: int) -> pd.DataFrame:
    data, truth = bnlab.simulate("random", N_CASES, n_variables=n_variables, seed=seed)
    with warnings.catch_warnings(record=True, action="always") as warned:
        arcs = bnlab.edge_probabilities(data, score="k2", max_parents=3, seed=seed).to_numpy()
    true, upper = to_matrix(truth), np.triu_indices(n_variables, 1)
    edges = {"stated": (arcs + arcs.T)[upper], "true": (true | true.T)[upper]}
    return pd.DataFrame(edges).assign(warned=bool(warned))


def gap(source: dict, n_cases: int, seed: int) -> float:
    data, _ = bnlab.simulate(n_cases=n_cases, seed=seed, **source)
    exact = bnlab.edge_probabilities(data, max_parents=3)
    with mock.patch.object(posterior, "MOST_EXACT", 0):
        return (
            (bnlab.edge_probabilities(data, max_parents=3, seed=seed) - exact).abs().max(axis=None)
        )


def main() -> None:
    for source in ({"kind": "network", "name": "sachs"}, {"kind": "random", "n_variables": 15}):
        for n_cases in (100, 1000, 100_000):
            gaps = Parallel(-1)(delayed(gap)(source, n_cases, seed) for seed in range(10))
            print(f"{source}, {n_cases:,} cases: the largest of 10 gaps is {max(gaps):.3f}")
    for n in (10, 25, 50):
        found = pd.concat(Parallel(-1)(delayed(pairs)(n, seed) for seed in range(DATA_SETS)))
        fifths = found.groupby(np.digitize(found["stated"], [0.2, 0.4, 0.6, 0.8]))
        print(f"{n} variables; {found['warned'].mean():.1%} of the data sets had a warning")
        print(fifths[["stated", "true"]].mean().assign(pairs=fifths.size()).round(3).to_string())


if __name__ == "__main__":
    main()
