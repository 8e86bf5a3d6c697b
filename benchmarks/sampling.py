"""Sampling the alarm network, against pgmpy's forward sampler."""

import time
import timeit

from pgmpy.sampling import BayesianModelSampling

import bnlab


def main() -> None:
    network = bnlab.load_network("alarm")
    sampler = BayesianModelSampling(network.to_pgmpy())
    for n in (100, 1_000, 10_000, 100_000):
        calls = (
            lambda n=n: network.sample(n, seed=0),
            lambda n=n: sampler.forward_sample(n, seed=0, show_progress=False, n_jobs=1),
        )
        ours, theirs = (
            1000 * min(timeit.repeat(c, timer=time.process_time, number=1, repeat=3)) for c in calls
        )
        print(f"{n:,} cases: {ours:.1f} ms against {theirs:.0f}, ratio {theirs / ours:.0f}")


if __name__ == "__main__":
    main()
