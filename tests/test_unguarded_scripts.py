"""Scripts with no `__main__` guard, where Python spawns its processes, as on macOS and Windows."""

import os
import subprocess
import sys

import pytest

from bnlab.core.processes import Family

EIGHT_CORES_AND_SPAWN = """
import multiprocessing, os
multiprocessing.set_start_method("spawn", force=True)
os.cpu_count = lambda: 8
print("started", flush=True)
import bnlab
"""
CLASSIFIER = """
X, y = [[x / 10] for x in [*range(20), *range(25, 45)]], ["a"] * 20 + ["b"] * 20
model = bnlab.BayesClassifier(covariance="diagonal", draws=20, chains=2, random_state=0)
print(*model.fit(X, y).predict([[1.0], [3.0]]), __spec__)
"""
STUDY_AND_CEILING = """
source = {"kind": "random", "n_variables": 4}
study = {"replicates": 2, "n_cases": 50, "sources": source, "learners": "hill_climb"}
results = bnlab.run_study(study, workers=2)
print(*results.runs["status"], len(bnlab.report.ceiling(results, workers=2)))
"""
ADVICE = """
data, _ = bnlab.simulate("network", 2000, name="earthquake", seed=1)
print(len(bnlab.advise(data[["Alarm", "JohnCalls", "MaryCalls"]], seed=0, workers=2).edges))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "answer"),
    [(CLASSIFIER, "a b None"), (STUDY_AND_CEILING, "ok ok 12"), (ADVICE, "2")],
    ids=["classifier", "study and ceiling", "advice"],
)
def test_an_unguarded_script_runs_once_and_ends(code, answer, tmp_path):
    script, printed, family = tmp_path / "script.py", tmp_path / "printed", Family()
    script.write_text(EIGHT_CORES_AND_SPAWN + code)
    try:
        with printed.open("w") as stdout:
            subprocess.run(
                [sys.executable, script],
                cwd=tmp_path,
                env=os.environ | family.env,
                stdout=stdout,
                timeout=300,
                check=True,
            )
    finally:
        family.kill()
    assert printed.read_text().splitlines() == ["started", answer]
