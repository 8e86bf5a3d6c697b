"""How often rows that are not independent get a firm edge, and whether sorted rows keep theirs.

Name some of the tables to run only those: `walks trends`.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import bnlab
from bnlab.core.progress import silenced

REPLICATES, N_ROWS = 40, 300


def unrelated(kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """Columns that have nothing to do with each other."""
    errors, time = rng.normal(size=(N_ROWS, 3)), np.linspace(0, 1, N_ROWS)[:, None]
    series = {
        "walks": errors.cumsum(axis=0),
        "drifting walks": (errors + rng.uniform(0, 3, 3)).cumsum(axis=0),
        "trends": errors + time * rng.uniform(2, 20, 3),
        "seasons": errors + 2 * np.sin(50 * time + rng.uniform(0, 1, 3)),
    }
    if kind in series:
        return pd.DataFrame(series[kind], columns=list("abc"))
    subject = np.arange(450) // 30
    table = pd.DataFrame(rng.normal(size=(15, 6))[subject] + rng.normal(size=(450, 6)))
    table = table.set_axis(list("abcdef"), axis=1)
    if kind == "subjects":
        return table
    return table.assign(subject=subject).sample(frac=1, random_state=rng)


def n_firm(table: pd.DataFrame, seed: int, **options: object) -> int:
    """Those between different series."""
    edges = bnlab.advise(table, seed=seed, **options).edges.query("firm")
    return int((edges["parent"].str.removesuffix("[t-1]") != edges["child"]).sum())


def sorted_rows() -> None:
    kept = whole = 0
    for seed in range(REPLICATES // 2):
        table = bnlab.simulate("sem", N_ROWS, n_variables=6, discrete=0.25, seed=seed)[0]
        whole += n_firm(table, seed)
        kept += n_firm(table.sort_values(table.columns[0]), seed)
    print(f"sorted: {kept} firm edges, against {whole} unsorted")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    kinds = ["walks", "drifting walks", "trends", "seasons", "subjects", "shuffled subjects"]
    with silenced():
        for name in sys.argv[1:] or [*kinds, "walks with lags", "trends with lags", "sorted"]:
            if name == "sorted":
                sorted_rows()
                continue
            kind, has_lags, _ = name.partition(" with lags")
            lags = 1 if has_lags else None  # 0 would say that the rows are independent
            tables = [unrelated(kind, np.random.default_rng(seed)) for seed in range(REPLICATES)]
            found = [n_firm(one, seed, lags=lags) for seed, one in enumerate(tables)]
            print(f"{name}: {np.count_nonzero(found)} of {REPLICATES} have one", flush=True)
