"""What the first search after an install spends on compiling, in a process with an empty cache."""

import os
import subprocess
import sys
import tempfile

CALL = """
import time, bnlab
data, _ = bnlab.simulate("random", {n_cases}, n_variables=10, n_states={n_states}, seed=1)
learn, started = bnlab.learn, time.process_time()
learn(data)
print(time.process_time() - started)
"""

for n_cases, n_states in [(100, 3), (200, 3), (200, 6)]:
    with tempfile.TemporaryDirectory() as cache:
        code = CALL.format(n_cases=n_cases, n_states=n_states)
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        seconds = float(subprocess.check_output([sys.executable, "-c", code], env=env))
    print(f"{n_cases} cases of {n_states} states: {seconds:.1f} CPU seconds")
