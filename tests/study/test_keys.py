"""A stored run is never another learner's, and is not thrown away for nothing."""

import functools
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import pytest

import bnlab
from bnlab.study.plan import make_plan

TINY = {"replicates": 1, "n_cases": 30, "sources": {"kind": "random", "n_variables": 4}}
LEARNER = """
def learner(data, *, seed):
    return bnlab.Graph(data, [("X0", "X1")] if THING else [])
"""
# Each defines THING, and has one value or another in place of the @.
THINGS = {
    "pattern": ("import re; THING = re.compile('@')", "X[01]", "X[12]"),
    "flags": ("import re; THING = re.compile('x', @)", "0", "re.I"),
    "method": ("import re; THING = re.compile('@').match", "a", "b"),
    "ufunc": ("from scipy.special import @ as THING", "gammaln", "digamma"),
    "library": ("from @ import sqrt as THING", "math", "cmath"),
    "masked": (
        "import numpy as np; THING = np.ma.array([1, 2], mask=[0, @], fill_value=2)",
        "0",
        "1",
    ),
    "index": ("import pandas as pd; THING = pd.DataFrame([1]).rename_axis('@')", "a", "b"),
    "law": ("from scipy.stats import norm; THING = norm(@)", "0", "1"),
    "enum": ("import enum; THING = enum.Enum('E', {'A': @}).A", "1", "2"),
    "set": ("THING = {'a', 'b', 'c', ('d', frozenset('e@'))}", "f", "g"),
    "order": ("THING = dict.fromkeys('@')", "ab", "ba"),
    "cycle": ("a = [0]; THING = [a]; a.append(@)", "a", "THING"),
    "dataclass": (
        "import dataclasses\n@dataclasses.dataclass\nclass C:\n    n: int = ?\nTHING = C",
        "1",
        "2",
    ),
    "jit": ("import numba; THING = numba.njit(lambda: 1, fastmath=@)", "True", "False"),
    "typevar": ("import typing; THING = typing.TypeVar('T', bound=@)", "int", "str"),
    "getter": ("import operator; THING = operator.itemgetter(@)", "0", "1"),
}


def study_in(folder, code, module="mine"):
    (folder / f"{module}.py").write_text(f"import bnlab\n{textwrap.dedent(code)}")
    (folder / "study.yaml").write_text(json.dumps(TINY | {"learners": f"{module}:learner"}))
    return folder / "study.yaml"


def key(study):
    return make_plan(study).learners[0].key.name


def thing(name, which):
    code, *values = THINGS[name]
    return code.replace("?" if "?" in code else "@", values[which]) + LEARNER


@pytest.mark.parametrize("name", THINGS)
def test_a_key_follows_whatever_a_learner_names(tmp_path, name):
    first, other, same = (key(study_in(tmp_path, thing(name, which))) for which in (0, 1, 0))
    assert first == same != other


@pytest.mark.slow
def test_a_key_is_the_same_in_another_process_and_folder(tmp_path):
    keys = []
    for name in THINGS:
        (tmp_path / "here" / name).mkdir(parents=True)
        keys.append(key(study_in(tmp_path / "here" / name, thing(name, 0))))
    moved = (tmp_path / "here").rename(tmp_path / "there")
    code = f"""
        from bnlab.study.plan import make_plan
        for name in {list(THINGS)}:
            print(make_plan(name + "/study.yaml").learners[0].key.name)
    """
    command, env = (
        [sys.executable, "-c", textwrap.dedent(code)],
        os.environ | {"PYTHONHASHSEED": "5"},
    )
    assert subprocess.check_output(command, cwd=moved, env=env, text=True).split() == keys


@pytest.mark.usefixtures("_in_process")
def test_partials_that_differ_in_a_pattern_each_give_their_own_graph():
    def keeping(data, *, seed, keep):
        return bnlab.Graph(data, [tuple(filter(keep.match, data))])

    learners = [
        {"method": functools.partial(keeping, keep=re.compile(text)), "label": text}
        for text in ("X[01]", "X[23]")
    ]
    results = bnlab.run_study(TINY | {"learners": learners}, workers=1)
    assert [results.graphs(row)[1].arcs for row in (0, 1)] == [(("X0", "X1"),), (("X2", "X3"),)]


def test_options_that_are_equal_only_as_json_tell_learners_apart():
    values = [{1: 0}, {"1": 0}, {"a": (1, 2)}, {"a": [1, 2]}, {"a": np.array([1, 2])}]
    method = lambda data, *, seed, value: None  # noqa: E731
    assert len({key(TINY | {"learners": {"method": method, "value": v}}) for v in values}) == 5


def test_what_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to a worker process"):
        make_plan(TINY | {"learners": lambda data, *, seed: lock})


def test_a_function_that_holds_a_lock_is_sent_by_its_modules_name(tmp_path, monkeypatch):
    study_in(tmp_path, "import threading; THING = threading.Lock()" + LEARNER, "locking")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    learner = importlib.import_module("locking").learner
    try:
        assert key(TINY | {"learners": learner}) == key(tmp_path / "study.yaml")
    finally:
        del sys.modules["locking"]


def test_a_module_named_like_one_of_pythons_is_still_the_users(tmp_path):
    first, other = (key(study_in(tmp_path, thing("pattern", i), "wave")) for i in (0, 1))
    assert first != other


@pytest.mark.slow
def test_a_package_from_elsewhere_counts_by_the_files_that_were_imported(tmp_path, monkeypatch):
    home = tmp_path / "library"
    (home / "pack").mkdir(parents=True)
    (home / "pack" / "__init__.py").write_text("from pack.core import CHILD")
    monkeypatch.syspath_prepend(home)
    code = "import pack\nlearner = lambda data, *, seed: bnlab.Graph(data, [('X0', pack.CHILD)])"
    for child in ("X1", "X2"):
        (home / "pack" / "core.py").write_text(f"CHILD = {child!r}")
        results = bnlab.run_study(study_in(tmp_path, code), out=tmp_path / "out", workers=1)
        assert results.graphs(0)[1].arcs == (("X0", child),)


@pytest.mark.slow
def test_a_comment_in_bnlab_keeps_the_keys_but_not_the_compiled_code(tmp_path):
    package = tmp_path / "copy" / "bnlab"
    shutil.copytree(
        Path(bnlab.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    study = study_in(tmp_path, "def learner(data, *, seed): return bnlab.learn(data)")
    code = f"""
        from bnlab.core import compiling
        from bnlab.study.plan import make_plan
        for _ in range(2):
            plan = make_plan({str(study)!r})
            print([plan.groups[0].key, plan.learners[0].key], plan.code, sep="|", end="|")
            print(compiling.source_digest("core", "learning"))
            for name in ("drawing/theme.py", "learning/scores/counts.py"):
                with open("bnlab/" + name, "a") as file:
                    file.write("# A comment")
            compiling.source_digest.cache_clear()
    """
    command = [sys.executable, "-c", textwrap.dedent(code)]
    lines = subprocess.check_output(command, cwd=package.parent, text=True).splitlines()
    before, after = (line.split("|") for line in lines)
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, False]
