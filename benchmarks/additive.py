"""How much of each kind of table the default learner recovers, beside `gaussian_bic`."""

import itertools
import warnings

import networkx as nx
import numpy as np
import pandas as pd

import bnlab

FIRST_SEED = 1000  # the score's constants were chosen on other seeds
DATA_SETS = {300: 40, 5000: 40, 50_000: 10}
SEM = {"n_variables": 7, "degree": 2}


def sem(**options):
    return lambda n_cases, seed: bnlab.simulate("sem", n_cases, seed=seed, **SEM, **options)


def skewed(n_cases: int, seed: int) -> tuple[pd.DataFrame, bnlab.Graph]:
    """Linear, but each column is recorded as an exponential or a cube."""
    data, truth = sem()(n_cases, seed)
    scales = np.random.default_rng(seed).choice([np.exp, lambda x: x**3], data.shape[1])
    return data.transform(dict(zip(data, scales, strict=True))), truth


def interacting(n_cases: int, seed: int) -> tuple[pd.DataFrame, bnlab.Graph]:
    """Each variable is a weighted sum of its parents and of all products of two, plus an error."""
    truth, rng, columns = sem()(1, seed)[1], np.random.default_rng(seed), {}
    graph = truth.to_networkx()
    for name in nx.lexicographical_topological_sort(graph):
        parents = [columns[one] for one in graph.predecessors(name)]
        terms = [*parents, *(a * b for a, b in itertools.combinations(parents, 2))]
        own = np.random.default_rng([seed, len(columns)])
        weights = own.choice([-1, 1], len(terms)) * own.uniform(0.5, 1.5, len(terms))
        values = sum(map(np.multiply, weights, terms)) + rng.standard_normal(n_cases)
        columns[name] = (values - values.mean()) / values.std()
    return pd.DataFrame(columns)[list(truth.nodes)], truth


KINDS = {
    "linear": sem(),
    "exponential errors": sem(errors="exponential"),
    "skewed scales": skewed,
    "nonlinear": sem(mechanism="additive"),
    "parents interact": interacting,
    **{kind: sem(columns=kind) for kind in ("binary", "zero_inflated", "count", "rating")},
    "unordered states": sem(discrete=0.5),
    "neural": sem(mechanism="neural"),
    "genes": lambda n, seed: bnlab.simulate("genes", n, seed=seed, n_variables=7, continuous=True),
}


def main() -> None:
    rows = []
    for kind, draw in KINDS.items():
        for n_cases, n_data_sets in DATA_SETS.items():
            for seed in range(FIRST_SEED, FIRST_SEED + n_data_sets):
                data, truth = draw(n_cases, seed)
                for score in ("additive", "gaussian_bic"):
                    graph = bnlab.learn(data, score=score)
                    f1 = bnlab.compare(truth, graph).undirected_f1
                    right = len({*graph.arcs} & {*truth.arcs})
                    turned = len({*graph.arcs} & {(b, a) for a, b in truth.arcs})
                    rows.append((kind, score, n_cases, seed, f1, right, right + turned))
    table = pd.DataFrame(rows, columns=["kind", "score", "cases", "seed", "F1", "right", "found"])
    cells = table.groupby(["kind", "score", "cases"], sort=False)
    first = table.query(f"seed < {FIRST_SEED + min(DATA_SETS.values())} and score == 'additive'")
    for title, values in {
        "Mean undirected F1": cells["F1"].mean(),
        "Its standard error": cells["F1"].sem(),
        "The same on the networks that all sizes share": first.groupby(cells.keys)["F1"].mean(),
        "True edges found that point the right way": cells["right"].sum() / cells["found"].sum(),
    }.items():
        print(title, values.unstack(["score", "cases"]).sort_index(axis=1).round(3), sep="\n")


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), pd.option_context("display.width", 200):
        main()
