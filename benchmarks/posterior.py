"""`edge_probabilities` against one hill climb of pgmpy's, and its time on larger tables."""

import time

from peers import climbers

import bnlab


def seconds(data, score: str) -> float:
    started = time.process_time()
    bnlab.edge_probabilities(data, score=score, max_parents=3, seed=0)
    return time.process_time() - started


def main() -> None:
    tables = [bnlab.simulate("random", 100, n_variables=50, seed=seed)[0] for seed in range(5)]
    seconds(tables[0], "bdeu")  # compiles
    peer = sum(climbers.pgmpy(data)[1] for data in tables) / len(tables)
    print(f"50 x 100, means over {len(tables)} data sets. pgmpy's climb: {peer:.1f} CPU seconds")
    for score in ("bdeu", "bayes", "k2"):
        ours = sum(seconds(data, score) for data in tables) / len(tables)
        print(f"{score}: {ours:.2f} s, {ours / peer:.2f} of pgmpy's")
    for n_variables, n_cases in [(15, 1000), (100, 100), (100, 1000), (25, 100_000)]:
        data, _ = bnlab.simulate("random", n_cases, n_variables=n_variables, seed=0)
        print(f"{n_variables} x {n_cases:,}, bdeu: {seconds(data, 'bdeu'):.1f} s")


if __name__ == "__main__":
    main()
