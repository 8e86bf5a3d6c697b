"""Where do bnlab and WEKA part on the very same data, and why?

K2 adds one arc at a time in a known order, so each of WEKA's arcs can be given its gain.
"""

import pandas as pd
from peers import weka

import bnlab

N_VARIABLES, REPLICATES = 10, 100


def gainless_arcs(data: pd.DataFrame, graph: bnlab.Graph, score: str, ours: bnlab.Graph) -> int:
    """How many more parents WEKA gave to nodes whose score is no better than ours for it."""
    extra = 0
    for child in data:
        theirs, mine = ([p for p, c in g.arcs if c == child] for g in (graph, ours))
        gain = bnlab.local_score(data, child, theirs, score=score) - bnlab.local_score(
            data, child, mine, score=score
        )
        extra += (len(theirs) - len(mine)) * (abs(gain) < 1e-9)
    return extra


def main() -> None:
    rows = []
    for score in ("bayes", "bdeu", "bdeu_2005", "mdl"):
        for n_cases in (5, 10, 25, 100):
            sets = [
                bnlab.simulate("random", n_cases, seed=seed, n_variables=N_VARIABLES)[0]
                for seed in range(REPLICATES)
            ]
            answers = weka.run([(data, "k2", score) for data in sets])
            for data, answer in zip(sets, answers, strict=True):
                ours = bnlab.learn(data, "k2", score=score, max_parents=3, order=data.columns)
                rows.append(
                    {
                        "score": score,
                        "cases": n_cases,
                        "same graph": ours == answer.graph,
                        "bnlab arcs": len(ours.arcs),
                        "WEKA arcs": len(answer.graph.arcs),
                        "WEKA's gainless arcs": gainless_arcs(data, answer.graph, score, ours),
                    }
                )
    print(f"K2 on {REPLICATES} data sets of {N_VARIABLES} variables; sums")
    print(pd.DataFrame(rows).groupby(["score", "cases"]).sum().to_string())


if __name__ == "__main__":
    main()
