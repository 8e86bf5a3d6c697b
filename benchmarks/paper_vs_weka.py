"""The paper's nine learners in bnlab and in WEKA, on one data set from each of the 60 groups."""

import itertools
import time

from peers import weka

import bnlab

GROUPS = list(itertools.product([5, 10, 25, 50], [0, 2, 3], [5, 10, 25, 50, 100]))
LEARNERS = list(
    itertools.product(["k2", "hill_climb", "repeated_hill_climb"], ["bdeu_2005", "bayes", "mdl"])
)
CLIMB = {"start": "naive_bayes", "reversal": False}


def ours(jobs: list) -> float:
    """CPU seconds through `bnlab.learn`, which encodes the frame anew for each learner."""
    started = time.process_time()
    for data, method, score in jobs:
        options = {} if method == "k2" else CLIMB
        bnlab.learn(data, method, score=score, max_parents=3, seed=0, **options)
    return time.process_time() - started


def main() -> None:
    sets = [
        bnlab.simulate("random", n_cases, seed=seed, n_variables=n, max_parents=parents)[0]
        for seed, (n, parents, n_cases) in enumerate(GROUPS)
    ]
    jobs = [(data, *learner) for data in sets for learner in LEARNERS]
    ours(jobs[: len(LEARNERS)])  # loads the compiled kernels
    before = ours(jobs)
    answers = weka.run(jobs)
    mine = (before + ours(jobs)) / 2
    theirs = sum(answer.seconds for answer in answers)
    in_check = sum(a.samples_in_cycle_check for a in answers) / sum(a.samples for a in answers)
    print(f"{len(jobs)} runs: bnlab {mine:.2f} s, WEKA {theirs:.0f} s, ratio {theirs / mine:.0f}")
    print(f"WEKA would need {theirs / 36:.1f} CPU hours for 100 replicates")
    print(f"{in_check:.0%} of its stack samples were in its cycle check")


if __name__ == "__main__":
    main()
