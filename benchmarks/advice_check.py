"""How far the learners' figures and the forecast are from the truth, on known networks."""

import warnings

import pandas as pd

import bnlab
from bnlab.core.progress import silenced

NETWORKS, SIZES = ["asia", "sachs", "child", "insurance", "alarm"], [100, 1000]
METRICS = ["undirected_precision", "undirected_sensitivity", "undirected_f1"]


def actual(truth: bnlab.Graph, estimate: bnlab.Graph) -> dict[str, float]:
    """A variable that the advice set aside has no edge."""
    pairs = [*estimate.arcs, *estimate.undirected, *((a, b) for a, _, b in estimate.marked)]
    found = bnlab.compare(truth, bnlab.Graph(truth.nodes, undirected=pairs))
    return {f"true_{metric}": getattr(found, metric) for metric in METRICS}


def check(name: str, n_cases: int) -> tuple[pd.DataFrame, ...]:
    data, truth = bnlab.simulate("network", 10 * n_cases, name=name, seed=0)
    advice = bnlab.advise(data[:n_cases], seed=0, workers=1)
    now = [actual(truth, advice.graphs[learner]) for learner in advice.learners["learner"]]
    later = []
    for row in advice.forecast.itertuples():
        call = advice.learners.set_index("learner").at[row.learner, "call"]
        more = data[: row.n_cases][advice.data.columns]
        later.append(actual(truth, eval(call, {"bnlab": bnlab, "data": more})))
    tables = advice.learners.join(pd.DataFrame(now)), advice.forecast.join(pd.DataFrame(later))
    return tuple(table.assign(network=name, size=n_cases) for table in tables)


def errors(table: pd.DataFrame, by: list[str]) -> str:
    off = pd.DataFrame({one[11:]: table[one] - table[f"true_{one}"] for one in METRICS})
    keys = [table[key] for key in by]
    both = {"mean error": off.groupby(keys).mean(), "mean size": off.abs().groupby(keys).mean()}
    held = {
        one[11:]: table[f"true_{one}"].between(table[f"{one}_low"], table[f"{one}_high"])
        for one in METRICS
    }
    both["in range"] = pd.DataFrame(held).groupby(keys).mean()
    return pd.concat(both, axis=1).round(3).to_string()


def main() -> None:
    checks = [check(name, n) for name in NETWORKS for n in SIZES]
    now, later = (pd.concat(parts, ignore_index=True) for parts in zip(*checks, strict=True))
    print("Expected minus true", errors(now, ["size"]), errors(now, ["size", "network"]), sep="\n")
    f1 = now.groupby(["size", "network"])["true_undirected_f1"]
    print("F1 behind the truly best", (f1.max() - f1.first()).groupby("size").mean(), sep="\n")
    print("Forecast minus true", errors(later, ["size", "times"]), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with silenced():
        main()
