"""What the first search after an install spends on compiling, in a process with an empty cache."""

import os
import subprocess
import sys
import tempfile

CALL = """
import time, bnlab
data, _ = bnlab.simulate("{source}", 200, n_variables=10, seed=1)
learn, started = bnlab.learn, time.process_time()
learn(data)
print(time.process_time() - started)
"""

TEN = """
import time, warnings, bnlab
sources = [{"kind": "random"}, {"kind": "sem"}, {"kind": "sem", "discrete": 0.5}]
tables = [bnlab.simulate(n_cases=500, n_variables=8, seed=1, **one)[0] for one in sources]
learn, started = bnlab.learn, time.process_time()
for data in tables:
    for method in "hill_climb k2 tabu boss exact ges posterior pc fci mmhc".split():
        learn(data, method, seed=0)
print(time.process_time() - started)
"""


def cold(code: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        return float(subprocess.check_output([sys.executable, "-c", code], env=env))


for source in ("random", "sem"):
    print(f"The default on {source}: {cold(CALL.format(source=source)):.1f} CPU seconds")
print(f"Ten learners on three kinds of table: {cold(TEN):.1f} CPU seconds")
