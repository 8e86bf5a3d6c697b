"""How many firm edges are true where the model is wrong, and how often an effect's interval holds.

It runs `advise` up to its network, since the learners and the forecast would take most of the time.
Name a part, and some of its tables, to run only those: `firm_edges genes mixed`.
"""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import bnlab
from bnlab.advice.effects import effect
from bnlab.advice.network import find_network
from bnlab.advice.prepare import ask
from bnlab.core.files import BUNDLED
from bnlab.core.progress import silenced

REPLICATES, SIZES = 40, [50, 200, 5000]
TABLES = {
    "linear": {"kind": "sem"},
    "skewed": {"kind": "sem", "errors": "exponential"},
    "curved": {"kind": "sem", "mechanism": "additive"},
    "mixed": {"kind": "sem", "discrete": 0.5},
    "genes": {"kind": "genes", "continuous": True},
    "measurement error": {"kind": "sem", "noise": 0.5},
    "hidden causes": {"kind": "sem", "hidden": 1 / 6, "n_variables": 12},
    "a fifth missing": {"kind": "sem", "missing": 0.2},
    "states": {"kind": "random"},
}
PLANTED = ["linear", "skewed", "treated", "gaps", "weak"]


def counts(data: pd.DataFrame, truth: bnlab.Graph, seed: int, **options: object) -> dict:
    found = find_network(ask(data, **options), seed)
    edges, hidden = found.edges, [node for node in truth.nodes if node not in data]
    row = {"passed": not found.failures}
    seen = [node for node in truth.nodes if node in data]
    kinds = {"firm": edges["firm"], "faint": ~edges["firm"]}
    kinds["arrow"] = edges["firm"] & edges["directed"]
    for kind, is_one in kinds.items():
        estimate = bnlab.Graph(seen, edges.loc[is_one, ["parent", "child"]].to_numpy().tolist())
        c = bnlab.compare(truth, estimate, hidden=hidden)
        row |= {kind: is_one.sum(), f"true {kind}": c.tp + c.flip, f"right {kind}": c.tp}
    return row | {"true": c.tp + c.flip + c.fn}


def firm_edges(*names: str) -> None:
    """Pooled over the tables. A pair that only shares a hidden cause counts as a false edge."""
    for name, n_cases in itertools.product(names or TABLES, SIZES):
        rows = []
        for seed in range(REPLICATES):
            source = {"n_variables": 10} | TABLES[name]
            rows.append(counts(*bnlab.simulate(n_cases=n_cases, seed=seed, **source), seed))
        runs = pd.DataFrame(rows)
        every, passed = runs.sum(), runs[runs["passed"]].sum()
        precision = every["true firm"] / every["firm"]
        # That of a ratio of sums, with tables as the units.
        error = (runs["true firm"] - precision * runs["firm"]).sem() / runs["firm"].mean()
        figures = {
            "firm true": precision,
            "its error": error,
            "true held": every["true firm"] / every["true"],
            "faint true": every["true faint"] / every["faint"],
            "arrows right": every["right arrow"] / every["true arrow"],
            "passed": every["passed"] / REPLICATES,
            "firm true if passed": passed["true firm"] / passed["firm"],
        }
        print(name, n_cases, *(f"{k} {v:.3f}" for k, v in figures.items()), sep=", ", flush=True)


def planted(kind: str, n_cases: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table of six variables, and the true effect of each (row) on each later one (column)."""
    n, names = 6, list("abcdef")
    weights = np.triu(rng.random((n, n)) < 0.4, 1) * rng.uniform(0.4, 1, (n, n))
    weights *= rng.choice([-1, 1], (n, n))
    weights *= 0.25 if kind == "weak" else 1
    total = np.linalg.inv(np.eye(n) - weights)
    errors = (
        rng.exponential(size=(n_cases, n)) if kind == "skewed" else rng.normal(size=(n_cases, n))
    )
    if kind == "treated":  # c is 0 or 1, by a chance that depends on its parents
        chance = expit(errors @ total[:, :2] @ weights[:2, 2])
        weights[:, 2], errors[:, 2] = 0, rng.random(n_cases) < chance
        total = np.linalg.inv(np.eye(n) - weights)
    data = pd.DataFrame(errors @ total, columns=names)
    return data.mask(rng.random(data.shape) < 0.1 * (kind == "gaps")), pd.DataFrame(
        total, names, names
    )


def effects(*kinds: str) -> None:
    """The effect of c on each other measurement, which is 0 on those that it does not reach."""
    for kind, n_cases in itertools.product(kinds or PLANTED, SIZES[1:]):
        rows = []
        for seed in range(100):
            data, true = planted(kind, n_cases, np.random.default_rng(seed))
            for known, tiers in {"nothing": None, "the order": [[one] for one in data]}.items():
                drawn = find_network(ask(data, tiers=tiers), seed).drawn
                for outcome in (0, 1, 3, 4, 5):
                    found, wanted = effect(drawn, 2, outcome).iloc[0], true.iat[2, outcome]
                    holds = found["effect_low"] <= wanted <= found["effect_high"]
                    rows.append((known, wanted != 0, holds))
        runs = pd.DataFrame(rows, columns=["known", "has effect", "holds"])
        shares = runs.groupby(["known", "has effect"])["holds"].agg(["mean", "size"])
        print(f"{kind}, {n_cases}", shares.round(3), sep="\n", flush=True)


def sachs() -> None:
    """All 7,466 cells, against the reference graph of 20 arcs."""
    _, truth = bnlab.simulate("table", 853, name="sachs", seed=0)
    data = pd.read_csv(BUNDLED / "data" / "sachs" / "cells.csv")
    ways = {"pooled": {"drop": ["condition"]}, "context": {"context": ["condition"]}}
    rows = {way: counts(data, truth, 0, **one) for way, one in ways.items()}
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with silenced():
        for part in sys.argv[1:2] or ["firm_edges", "effects", "sachs"]:
            globals()[part](*sys.argv[2:])
