import functools
import os
import re
import runpy
import subprocess
import sys
import textwrap
from dataclasses import replace

import nbformat
import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.cli import main
from bnlab.comparison.measure import COUNTS
from bnlab.core.files import BUNDLED
from bnlab.study.functions import modules_in
from bnlab.study.plan import make_plan
from bnlab.study.running import run_plan

TINY = {"replicates": 2, "n_cases": 30, "sources": [{"kind": "random", "n_variables": 4}]}
MODULE = """\
import functools
import numba
import numpy as np
import bnlab
import helper

LIMITS = {"parents": 2, "names": {"a", "b", "c"}, "weights": np.ones(3)}

class Chooser:
    def score(self):
        return "mdl"

@numba.njit
def one():
    return 1

@functools.cache
def cap():
    return LIMITS["parents"] * one()

def learner(data, *, seed, spare=0):
    import late
    return bnlab.learn(data, helper.METHOD, score=Chooser().score(), max_parents=cap(), seed=seed)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "helper.py").write_text("METHOD = 'k2'")
    (tmp_path / "late.py").write_text("LATE = 1")
    learners = ["mine:learner", {"method": "k2", "score": "mdl", "max_parents": 2}]
    (tmp_path / "study.yaml").write_text(str(TINY | {"learners": learners}))
    return tmp_path


def key(folder):
    return make_plan(folder / "study.yaml").learners[0].key


def test_a_module_beside_the_study_gets_the_same_data_and_seed_as_ours(folder):
    runs = bnlab.run_study(folder / "study.yaml", workers=1).runs
    assert runs["learner"].tolist() == ["learner", "k2"] * 2
    assert runs["status"].eq("ok").all()
    np.testing.assert_array_equal(runs[COUNTS][::2], runs[COUNTS][1::2])
    assert "mine" not in sys.modules


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine.py", "seed=seed", "seed=seed + 1"),
        ("mine.py", "spare=0", "spare=1"),
        ("mine.py", '"parents": 2', '"parents": 3'),
        ("mine.py", "np.ones", "np.zeros"),
        ("mine.py", '"mdl"', '"aic"'),
        ("mine.py", "return 1", "return 2"),
        ("helper.py", "k2", "hill_climb"),
    ],
)
def test_an_edit_to_anything_a_learner_uses_makes_its_rows_stale(folder, file, old, new):
    before = key(folder)
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    assert key(folder) != before


def test_comments_other_functions_and_other_processes_leave_its_rows_fresh(folder):
    before = key(folder)
    (folder / "mine.py").write_text(f"# A comment\nimport json\ndef other(): pass\n{MODULE}")
    code = "import bnlab.study.plan as p; print(p.make_plan('study.yaml').learners[0].key)"
    env = os.environ | {"PYTHONHASHSEED": "5"}
    after = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env, text=True)
    assert after.strip() == str(before)


def test_closures_and_callable_objects_count_by_their_values():
    class Learner:
        def __init__(self, table):
            self.table = table

        def __call__(self, data, *, seed):
            return self.table

    def closure(value):
        return lambda data, *, seed: value

    for make in (Learner, closure):
        methods = [make(pd.DataFrame({"a": [text]})) for text in "xxy"]
        first, same, other = (make_plan(TINY | {"learners": [m]}).learners[0].key for m in methods)
        assert first == same != other


def test_a_wrappers_own_state_and_an_options_type_tell_learners_apart():
    def learner(data, *, seed, keep=1.0):
        return keep

    wrapped = [
        functools.update_wrapper(functools.partial(learner, keep=n), learner) for n in (2, 3)
    ]
    entries = [{"method": method, "label": i} for i, method in enumerate(wrapped)]
    plan = make_plan(TINY | {"learners": [*entries, {"method": learner, "keep": [1, 1.0]}]})
    assert len({entry.key.name for entry in plan.learners}) == 4


def test_seeding_reaches_imported_generators_and_their_state_is_no_edit():
    from random import sample
    from random import seed as reseed

    from scipy.stats import bernoulli

    def source(n_cases, *, seed):
        np.random.seed(seed)  # noqa: NPY002
        reseed(seed)
        data = pd.DataFrame(
            {"a": bernoulli.rvs(0.5, size=n_cases), "b": sample([0, 1] * 50, n_cases)}
        )
        return data, bnlab.Graph("ab")

    study = TINY | {"sources": source, "learners": "k2"}
    group = make_plan(study).groups[0]
    assert group.source(30, 5)[0].equals(source(30, seed=5)[0])
    assert make_plan(study).groups[0].key == group.key


def test_workers_run_the_code_that_was_hashed_though_its_files_are_gone(folder):
    (folder / "pack").mkdir()
    (folder / "pack" / "__init__.py").touch()
    (folder / "pack" / "core.py").write_text("N = 1")
    (folder / "mine.py").write_text(MODULE.replace("import late", "from pack.core import N"))
    plan = replace(make_plan(folder / "study.yaml"), modules=modules_in(folder))  # as on a cluster
    for file in folder.rglob("*.py"):
        file.unlink()
    with pytest.warns(UserWarning, match="pack/core.py changed while the study ran"):
        assert run_plan(plan, None, 1).runs["message"].tolist() == [""] * 4


@pytest.mark.slow
def test_a_learner_from_a_notebook_cell_runs_on_several_workers(tmp_path):
    code = f"""
        import bnlab
        FIRST = ("X0", "X1")
        def mine(data, *, seed):
            return bnlab.Graph(data, [FIRST])
        results = bnlab.run_study({TINY} | {{"learners": [mine]}}, workers=2)
        print([results.graphs(row)[1].arcs for row in results.runs.index])
    """
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(textwrap.dedent(code))])
    nbformat.write(notebook, tmp_path / "cell.ipynb")
    assert main(["render", str(tmp_path / "cell.ipynb"), "--out", str(tmp_path)]) == 0
    executed = nbformat.read(tmp_path / "cell.executed.ipynb", 4)
    assert str([(("X0", "X1"),)] * 2) in "".join(
        o.get("text", "") for o in executed.cells[-1].outputs
    )


@pytest.mark.usefixtures("_in_process")
def test_a_learner_cannot_alter_what_the_next_one_sees():
    def vandal(data, *, seed):
        names = list(data)
        data.iloc[:, :] = 0
        data.columns = list("wxyz")
        return bnlab.Graph(names)

    def wrapped(data, *, seed):
        return bnlab.learn(data, "hill_climb", score="bayes")

    learners = [vandal, wrapped, {"method": "hill_climb", "score": "bayes"}]
    counts = bnlab.run_study(TINY | {"learners": learners}, workers=1).runs[COUNTS]
    np.testing.assert_array_equal(counts[1::3], counts[2::3])
    assert counts[["tp", "flip"]][1::3].to_numpy().sum() > 0


@pytest.mark.slow
@pytest.mark.usefixtures("_in_process")
def test_a_source_that_ignores_its_seed_is_reported(tmp_path):
    def careless(n_cases, *, seed):
        return bnlab.simulate("random", n_cases, n_variables=4)

    study = TINY | {"sources": [careless], "learners": ["k2"]}
    assert bnlab.run_study(study, out=tmp_path, workers=1).runs["n_variables"].tolist() == [4, 4]
    with pytest.warns(UserWarning, match="careless gave different data for one seed"):
        bnlab.run_study(study | {"learners": ["k2", "hill_climb"]}, out=tmp_path, workers=1)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (lambda data: None, "must take a keyword argument 'seed'"),
        ({"method": lambda data, *, seed, alpha=1: None, "alpah": 2}, "did you mean 'alpha'"),
        ({"method": lambda data, **_: None, "x": object()}, "x: a study's options are numbers"),
        ("json:nothing", "cannot load the method 'json:nothing'"),
    ],
)
def test_a_learner_that_cannot_work_is_refused_before_any_run(entry, message):
    with pytest.raises(ValueError, match=message):
        make_plan(TINY | {"learners": [entry]})


def examples(page):
    return re.findall(r"```python\n(.*?)```", (BUNDLED / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "code", examples("docs/own-code.md"), ids=lambda c: re.findall(r"def (\w+)", c)[0]
)
@pytest.mark.slow
def test_the_documented_examples_recover_edges(code, tmp_path):
    (tmp_path / "example.py").write_text(code)
    summary = runpy.run_path(tmp_path / "example.py", run_name="__main__")["results"].summary()
    assert (summary["n_failed"] == 0).all()
    assert (summary["undirected_f1"] > 0.4).all()
