"""Data and checks that several test modules share."""

import json
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from hypothesis import strategies as st

import bnlab
from bnlab.comparison.measure import COUNTS
from bnlab.study.results import Results

REFERENCE = Path(__file__).parent / "reference"
SCORES = ["bayes", "bdeu", "bdeu_2005", "mdl", "aic", "k2", "qnml", "fnml"]
seeds = st.integers(0, 2**31 - 1)


def declared(codes, n_states):
    """A frame of categoricals from `codes[case, variable]`."""
    columns = zip(np.asarray(codes).T, n_states, strict=True)
    return pd.DataFrame(
        {f"X{i}": pd.Categorical(c, categories=range(r)) for i, (c, r) in enumerate(columns)}
    )


def reference_table(name):
    n_states = json.loads((REFERENCE / "n_states.json").read_text())[name]
    return declared(pd.read_csv(REFERENCE / f"{name}.csv"), n_states)


def dependent_data(seed, n_cases, n_states):
    """Columns that partly copy earlier ones, and that often leave their last state unseen."""
    rng = np.random.default_rng(seed)
    codes = np.zeros((n_cases, len(n_states)), dtype=int)
    for i, r in enumerate(n_states):
        used = max(1, r - (rng.random() < 0.3))
        copied = codes[:, rng.integers(i + 1, size=2)].sum(axis=1) % used
        codes[:, i] = np.where(rng.random(n_cases) < 0.6, copied, rng.integers(used, size=n_cases))
    return declared(codes, n_states)


def random_graph(seed, n, density):
    """Any mix of arcs, undirected edges and cycles."""
    marks = (np.random.default_rng(seed).random((n, n)) < density) & ~np.eye(n, dtype=bool)
    return bnlab.Graph(
        [f"X{i}" for i in range(n)], [(f"X{a}", f"X{b}") for a, b in np.argwhere(marks)]
    )


def confounded_dag(seed):
    """A DAG's matrix, and how many variables are visible. The others each cause two of those."""
    rng = np.random.default_rng(seed)
    n, n_hidden = int(rng.integers(4, 11)), rng.integers(1, 5)
    dag, order = np.zeros((n + n_hidden, n + n_hidden), dtype=bool), rng.permutation(n)
    dag[np.ix_(order, order)] = np.triu(rng.random((n, n)) < rng.uniform(1, 4) / n, 1)
    for hidden in range(n, len(dag)):
        dag[hidden, rng.choice(n, 2, replace=False)] = True
    return dag, n


def timeless(results):
    """The rows without the one column that differs between equal runs."""
    return results.runs.drop(columns="seconds")


def assert_same_rows(first, second):
    pd.testing.assert_frame_equal(timeless(first), timeless(second))


# A module whose learner, on 40 cases, holds a study in mid-run until the file `gate` exists.
GATED = """\
import os, time
import bnlab

def learner(data, *, seed, gate):
    if len(data) == 40:
        with open(gate + ".reached", "a") as file:
            print(os.getpid(), file=file)
        while not os.path.exists(gate):
            time.sleep(0.05)
    return bnlab.learn(data, "hill_climb")
"""


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def check_page(folder):
    page = (folder / "index.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert not re.search(r'(src|href)="(https?:)?//|@import', page)
    assert page.index('class="findings"') < page.index("<img")
    figures = {
        suffix: {p.stem for p in folder.glob(f"figures/*.{suffix}")} for suffix in ("png", "pdf")
    }
    assert figures["png"] == figures["pdf"]
    assert len(figures["png"]) == page.count("<img")
    return page


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def made_up(**learners):
    """Runs of some learners, each given as its columns, on the same data sets."""
    blank = {**dict.fromkeys(COUNTS, 0), "tn": 9999, "status": "ok", "source": "s", "n_cases": 1}
    frames = [pd.DataFrame({**blank, "learner": name, **own}) for name, own in learners.items()]
    return pd.concat(frames).rename_axis("replicate").reset_index()


def as_results(runs):
    results = Results.__new__(Results)
    results._runs, results._where = runs, pd.DataFrame({"stream": 0}, runs.index)
    return results
