"""The recipes in examples/, with the real libraries and R. `make rivals-test` runs this file."""

import importlib.metadata
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_rows

import bnlab
from bnlab.cli import main
from bnlab.core.files import BUNDLED
from bnlab.study.plan import make_plan
from bnlab.study.running import run_plan

EXAMPLES = BUNDLED / "examples"
NAMES = ["blood pressure", 'a, "b"', "#1 größe", "if"]
# A collider with a child: its class has one member, so a transposed answer cannot pass.
ARCS = {(NAMES[0], NAMES[2]), (NAMES[1], NAMES[2]), (NAMES[2], NAMES[3])}


def collider(n_cases, *, seed, states):
    """Every throw of four dice, so that independence is exact and no test errs by chance."""
    dice = np.indices([6] * 4).reshape(4, n_cases)
    if states:
        a, b, flip, again = dice < np.array([[3], [3], [1], [1]])
        c = (a & b) ^ flip
        columns = [np.where(one, "NA", "None") for one in (a, b, c, c ^ again)]
    else:
        a, b, c, d = dice - 2.5
        columns = [a, b, a + b + c, a + b + c + d]
    data = pd.DataFrame(dict(zip(NAMES, columns, strict=True)))
    if states:
        data["constant"] = "same"
    return data, bnlab.Graph(data, ARCS)


@pytest.mark.parametrize("states", [False, True])
def test_each_recipe_finds_a_collider_among_odd_names(states):
    """With tests of independence or restarts, since one greedy climb can miss a collider."""
    run = "Rscript bnlearn.R {data} {graph} {seconds} {seed} pc.stable"
    learners = [
        {"method": "command", "run": run},
        {"method": "rivals:causal_learn_pc"},
        *([] if states else [{"method": "rivals:flop", "restarts": 100}]),
    ]
    source = {"kind": collider, "states": states}
    keys = {"replicates": 1, "n_cases": 6**4, "sources": source, "learners": learners}
    results = run_plan(make_plan(EXAMPLES / "rivals.yaml", **keys), None, 1)
    assert results.runs["message"].tolist() == [""] * len(learners)
    for row, learner in results.runs["learner"].items():
        assert set(results.graphs(row)[1].arcs) == ARCS, learner


def test_an_error_in_r_is_the_message():
    run = "Rscript bnlearn.R {data} {graph} {seconds} {seed} no.such.search"
    learner = {"method": "command", "run": run}
    plan = make_plan(EXAMPLES / "rivals.yaml", replicates=1, learners=learner)
    with pytest.warns(UserWarning, match="'no.such.search' is not an exported object"):
        run_plan(plan, None, 1)


def test_the_example_runs_again_from_its_copy(tmp_path):
    first = run_plan(make_plan(EXAMPLES / "rivals.yaml", replicates=1), tmp_path / "out", 1)
    assert first.runs["status"].eq("ok").all()
    copy = shutil.copytree(tmp_path / "out/rerun", tmp_path / "elsewhere")
    assert_same_rows(bnlab.run_study(copy / "rivals.yaml", workers=1), first)
    pins = (copy / "requirements.txt").read_text().splitlines()
    for library in ("causal-learn", "flopsearch"):
        assert f"{library}=={importlib.metadata.version(library)}" in pins
    assert "with bnlearn" in (copy / "README.txt").read_text()


def test_the_guide_goes_from_a_function_to_a_compiled_page(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    guide = (BUNDLED / "docs" / "benchmark-your-learner.md").read_text("utf-8")
    assert (EXAMPLES / "mine.yaml").read_text().partition("\n")[2] in guide
    assert (EXAMPLES / "mine.py").read_text().partition("\n\n")[2] in guide
    assert main(["run", "mine.yaml", "--quick", "--out", "reports/mine", "--workers", "1"]) == 0
    assert bnlab.load_results("reports/mine").runs["status"].eq("ok").all()
    assert "with bnlearn" in Path("reports/mine/rerun/README.txt").read_text()
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "page"], text=True)
    assert "(1 page" in log
    assert "Overfull" not in log


def lagged_chain(n_cases, *, seed):
    """a acts on b two steps later, which directs b -> c. Nothing directs d - e."""
    a, b, c, d, e = np.random.default_rng(seed).standard_normal((5, n_cases))
    b[2:] += a[:-2]
    data = pd.DataFrame({"a": a, "b": b, "c": b + c, "d": d, "e": d + e})
    return data, bnlab.Graph(bnlab.lagged(data, 2), [("a[t-2]", "b"), ("b", "c"), ("d", "e")])


def test_the_recipe_for_pcmci_keeps_lags_and_directions():
    learner = {"method": "pcmci:pcmci_plus", "lags": 2, "alpha": 1e-4}
    keys = {"replicates": 1, "sources": {"kind": lagged_chain}, "learners": learner}
    _, found = run_plan(make_plan(EXAMPLES / "pcmci.yaml", **keys), None, 1).graphs(0)
    assert (set(found.arcs), found.undirected) == ({("a[t-2]", "b"), ("b", "c")}, (("d", "e"),))


@pytest.mark.parametrize("method", ["linear:direct_lingam", "linear:dagma"])
def test_the_recipes_for_linear_models_find_the_collider(method):
    source = {"kind": collider, "states": False}
    keys = {"replicates": 1, "n_cases": 6**4, "sources": source, "learners": {"method": method}}
    results = run_plan(make_plan(EXAMPLES / "linear.yaml", **keys), None, 1)
    assert set(results.graphs(0)[1].arcs) == ARCS
