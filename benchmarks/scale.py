"""The runner on the paper's study: two workers against one, and ten times the replicates.

Each measurement is a process of its own. This takes about a quarter of an hour on two cores.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bnlab.core.files import find_study

RUN = """
import resource, sys, bnlab
bnlab.run_study(sys.argv[1], out=sys.argv[2], workers=int(sys.argv[3]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
"""


def measure(folder: Path, replicates: int, workers: int, extra: str = "") -> float:
    """Wall seconds. The memory that it prints is the runner's peak, on Linux."""
    study = folder / "study.yaml"
    text = find_study("paper").read_text().replace("replicates: 100", f"replicates: {replicates}")
    study.write_text(text + extra)
    command = [sys.executable, "-c", RUN, study, folder / f"{replicates}-{workers}-{len(extra)}"]
    started = time.perf_counter()
    memory = subprocess.check_output([*command, str(workers)], stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    print(f"{replicates=} {workers=} {extra}: {seconds:.0f} s, {float(memory):.2f} GB", flush=True)
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(folder, 1, 1)  # compiles
        one, two = measure(folder, 100, 1), measure(folder, 100, 2)
        limited = measure(folder, 100, 2, "timeout: 60")
        large = measure(folder, 1000, 2)
        print(f"Two workers are {one / two:.2f} times as fast as one")
        print(f"With a timeout the study takes {limited / two:.2f} times as long")
        print(f"Ten times the replicates take {large / two:.1f} times as long", flush=True)
        started = time.perf_counter()
        render = ["render", "paper", "-p", "study", "None", "--out", folder / "1000-2-0"]
        subprocess.run([sys.executable, "-m", "bnlab", *render], check=True)
        print(f"Its report takes {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
