"""`learn(table)` with no options: its errors on standard networks, and its time on wide tables."""

import time

import numpy as np

import bnlab

SEEDS = range(100, 120)
ERRORS = [
    ({"kind": "network", "name": "alarm"}, (200, 5000)),
    ({"kind": "network", "name": "insurance"}, (5000,)),
    ({"kind": "network", "name": "win95pts"}, (200, 5000)),
    ({"kind": "sem", "n_variables": 20, "degree": 4}, (2000,)),
]
WIDE = [
    {"kind": "random"},
    {"kind": "sem"},
    {"kind": "sem", "degree": 4},
    {"kind": "sem", "discrete": 0.5},
]

for source, sizes in ERRORS:
    for n_cases in sizes:
        drawn = [bnlab.simulate(n_cases=n_cases, seed=seed, **source) for seed in SEEDS]
        errors = [bnlab.compare(truth, bnlab.learn(data)).class_shd for data, truth in drawn]
        error = np.std(errors, ddof=1) / len(errors) ** 0.5
        print(
            f"{source}, {n_cases} cases: class SHD {np.mean(errors):.1f} ± {error:.1f}", flush=True
        )

for source in WIDE:
    data, _ = bnlab.simulate(n_cases=1000, n_variables=200, seed=SEEDS[0], **source)
    started = time.process_time()
    bnlab.learn(data)
    print(f"{source}, 200 x 1,000: {time.process_time() - started:.1f} CPU seconds", flush=True)
