"""WEKA's searches, from Debian's `weka` package or the jar that WEKA_JAR names."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import bnlab


class Answer(NamedTuple):
    graph: bnlab.Graph
    seconds: float
    samples: int
    samples_in_cycle_check: int


def run(jobs: list[tuple[pd.DataFrame, str, str]]) -> list[Answer]:
    """Learn each (data, method, score) in one Java process. K2 takes the order of the columns."""
    jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for number, (data, method, score) in enumerate(jobs):
            path = Path(folder, f"{number}.arff")
            path.write_text(_arff(data))
            lines.append(f"{method} {score} {path}\n")
        java = shutil.which("java") or "java"
        command = [java, "-cp", jar, Path(__file__).with_name("WekaSearch.java")]
        output = subprocess.check_output(command, input="".join(lines), text=True)
    answers = []
    for (data, _, _), line in zip(jobs, output.splitlines(), strict=True):
        seconds, samples, in_check, *arcs = line.split()
        named = [[data.columns[int(end)] for end in arc.split(">")] for arc in arcs]
        graph = bnlab.Graph(data.columns, named)
        answers.append(Answer(graph, float(seconds), int(samples), int(in_check)))
    return answers


def _arff(data: pd.DataFrame) -> str:
    header = "".join(
        f"@attribute {name} {{{','.join(map(str, data[name].cat.categories))}}}\n" for name in data
    )
    return f"@relation data\n{header}@data\n{data.to_csv(index=False, header=False)}"
