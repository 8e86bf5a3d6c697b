"""How many firm edges are true where the model is wrong, and how often an effect's interval holds.

Name a part, and some of its tables, to run only those: `firm_edges genes mixed`. The part `real`
takes a folder with light_tunnel.csv, light_tunnel_graph.csv, danube.csv and danube.graph.csv.
"""

import itertools
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import bnlab
from bnlab.core.files import BUNDLED
from bnlab.core.progress import silenced

REPLICATES = {50: 16, 200: 16, 5000: 4}  # by the number of cases
MODELS = {200: 40, 5000: 12}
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


def judged(data: pd.DataFrame, truth: bnlab.Graph, seed: int, **options: object) -> pd.DataFrame:
    """The edges. A pair that only shares a hidden cause counts as false."""
    advice = bnlab.advise(data, seed=seed, **options)
    nodes, pairs = list(advice.graph.nodes), advice.edges[["parent", "child"]].to_numpy().tolist()
    hidden = [node for node in truth.nodes if node not in nodes]
    each = [bnlab.compare(truth, bnlab.Graph(nodes, [pair]), hidden=hidden) for pair in pairs]
    edges = advice.edges.assign(right=[c.tp for c in each], true=[c.tp + c.flip for c in each])
    edges.attrs["n_true"] = bnlab.compare(truth, bnlab.Graph(nodes), hidden=hidden).fn
    edges.attrs["passed"] = not any("failed a check" in one for one in advice.findings)
    return edges


def counts(edges: pd.DataFrame) -> dict:
    firm = edges["firm"]
    kinds = {"firm": firm, "faint": ~firm, "arrow": firm & edges["directed"]}
    kinds |= {basis: firm & (edges["rests_on"] == basis) for basis in ("colliders", "shape")}
    row = dict(edges.attrs)
    for kind, is_one in kinds.items():
        true, right = edges.loc[is_one, ["true", "right"]].sum()
        row |= {kind: is_one.sum(), f"true {kind}": true, f"right {kind}": right}
    return row


def ratio(top: pd.Series, bottom: pd.Series) -> str:
    """A percentage from sums, and its standard error with tables as the units."""
    share = top.sum() / bottom.sum()
    return f"{100 * share:.1f} ({100 * (top - share * bottom).sem() / bottom.mean():.1f})"


def firm_edges(*names: str) -> None:
    for n_cases, name in itertools.product(REPLICATES, names or TABLES):
        source, rows = {"n_variables": 10} | TABLES[name], []
        for seed in range(REPLICATES[n_cases]):
            rows.append(counts(judged(*bnlab.simulate(n_cases=n_cases, seed=seed, **source), seed)))
        runs = pd.DataFrame(rows)
        figures = {
            "firm true": ratio(runs["true firm"], runs["firm"]),
            "true held": ratio(runs["true firm"], runs["n_true"]),
            "faint true": f"{runs['true faint'].sum():.0f} of {runs['faint'].sum()}",
            "arrows right": ratio(runs["right arrow"], runs["true arrow"]),
            "passed": f"{runs['passed'].sum()} of {len(runs)}",
        }
        print(name, n_cases, *(f"{k} {v}" for k, v in figures.items()), sep=", ", flush=True)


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
    for n_cases, kind in itertools.product(MODELS, kinds or PLANTED):
        rows = []
        for seed in range(MODELS[n_cases]):
            data, true = planted(kind, n_cases, np.random.default_rng(seed))
            advice = bnlab.advise(data, seed=seed)
            for outcome in "abdef":
                found, wanted = advice.effect("c", outcome).iloc[0], true.at["c", outcome]
                holds = found["effect_low"] <= wanted <= found["effect_high"]
                is_clear = found["effect_low"] * found["effect_high"] > 0
                rows.append((wanted != 0, holds, is_clear))
        runs = pd.DataFrame(rows, columns=["has effect", "holds", "excludes 0"])
        shares = runs.groupby("has effect").sum().assign(of=runs.groupby("has effect").size())
        print(f"{kind}, {n_cases}", shares, sep="\n", flush=True)


def real(folder: str = "") -> None:
    """Against each table's reference graph."""
    cells = pd.read_csv(BUNDLED / "data" / "sachs" / "cells.csv")
    sachs = bnlab.simulate("table", 853, name="sachs", seed=0)[1]
    tables = {
        "sachs, pooled": (cells, sachs, {"drop": ["condition"]}),
        "sachs, context": (cells, sachs, {"context": ["condition"]}),
    }
    if folder:
        arcs = pd.read_csv(Path(folder, "light_tunnel_graph.csv"), index_col=0)
        kept = arcs.filter(regex=r"^(red|green|blue|current|(ir|vis|pol|angle|l)_\d+)$").columns
        tunnel = pd.read_csv(Path(folder, "light_tunnel.csv"))[kept]
        tables["light tunnel"] = tunnel, bnlab.as_graph(arcs.loc[kept, kept]), {}
        floods, river = (pd.read_csv(Path(folder, f"danube{end}.csv")) for end in ("", ".graph"))
        tables["danube"] = floods, bnlab.Graph(floods, river.to_numpy().tolist()), {}
    for name, (data, truth, options) in tables.items():
        started = time.process_time()
        found = counts(judged(data, truth, 0, **options))
        print(name, {k: int(v) for k, v in found.items()}, end=", ")
        print(f"{time.process_time() - started:.0f} CPU s", flush=True)


def speed() -> None:
    for name in ("linear", "mixed", "states"):
        data = bnlab.simulate(n_cases=600, n_variables=30, seed=0, **TABLES[name])[0]
        bnlab.advise(data.iloc[:50, :6], seed=0)  # which loads the compiled code
        started = time.process_time()
        bnlab.advise(data, seed=0)
        print(name, f"{time.process_time() - started:.1f} CPU s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with silenced():
        for part in sys.argv[1:2] or ["firm_edges", "effects", "real", "speed"]:
            globals()[part](*sys.argv[2:])
