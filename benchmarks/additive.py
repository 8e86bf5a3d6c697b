"""How much of each kind of table the exact posterior recovers, by the way its columns are read."""

import warnings

import numpy as np
import pandas as pd

import bnlab

SEEDS = range(1000, 1100)  # the score's constants were chosen on other seeds and other generators
SEM = {"n_variables": 10, "degree": 2}


def skewed(n_cases: int, seed: int) -> tuple[pd.DataFrame, bnlab.Graph]:
    """Linear, but each column is recorded as an exponential or a cube."""
    data, truth = bnlab.simulate("sem", n_cases, seed=seed, **SEM)
    scales = np.random.default_rng(seed).choice([np.exp, lambda x: x**3], data.shape[1])
    return data.transform(dict(zip(data, scales, strict=True))), truth


def source(kind: str, **options):
    return lambda n_cases, seed: bnlab.simulate(kind, n_cases, seed=seed, **options)


KINDS = {
    "linear": source("sem", **SEM),
    "skewed scales": skewed,
    "curved": source("sem", mechanism="additive", **SEM),
    "half with states": source("sem", discrete=0.5, **SEM),
    "exponential errors": source("sem", errors="exponential", **SEM),
    "genes, uncut": source("genes", n_variables=10, continuous=True),
}


def thirds(data: pd.DataFrame) -> pd.DataFrame:
    measured = data.select_dtypes("number")
    return data.assign(**{name: pd.qcut(data[name].rank(), 3, labels=False) for name in measured})


def main() -> None:
    rows = []
    for n_cases in (200, 5000):
        for kind, draw in KINDS.items():
            for seed in SEEDS:
                data, truth = draw(n_cases, seed)
                for score in ("bdeu", "gaussian_bic", "additive"):
                    table = thirds(data) if score == "bdeu" else data
                    graph = bnlab.learn(table, "posterior", score=score, max_parents=4, seed=0)
                    found = bnlab.compare(truth, graph)
                    rows.append((n_cases, kind, score, found.undirected_f1))
    table = pd.DataFrame(rows, columns=["cases", "kind", "score", "F1"])
    means = table.groupby(["cases", "kind", "score"], sort=False)["F1"]
    print(f"Mean undirected F1 over {len(SEEDS)} data sets; bdeu is on three bins")
    print(means.mean().unstack(sort=False).round(3).to_string())
    print(f"The greatest standard error is {means.sem().max():.3f}")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
