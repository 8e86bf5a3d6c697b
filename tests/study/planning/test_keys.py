"""A stored run is never another learner's, and is not thrown away for nothing."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bnlab
from bnlab.learning.methods import METHODS
from bnlab.study.planning.plan import make_plan
from bnlab.study.running.run_study import run_plan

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
        from bnlab.study.planning.plan import make_plan
        for name in {list(THINGS)}:
            print(make_plan(name + "/study.yaml").learners[0].key.name)
    """
    command, env = (
        [sys.executable, "-c", textwrap.dedent(code)],
        os.environ | {"PYTHONHASHSEED": "5"},
    )
    assert subprocess.check_output(command, cwd=moved, env=env, text=True).split() == keys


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


def test_what_cannot_be_hashed_is_run_again_and_the_reason_given(tmp_path, capsys):
    study = study_in(tmp_path, "import threading; THING = threading.Lock()" + LEARNER)
    for _ in range(2):
        results = bnlab.run_study(study, out=tmp_path / "out", workers=1)
        assert results.graphs(0)[1].arcs == (("X0", "X1"),)
    assert "learner, it holds an object that cannot be pickled" in capsys.readouterr().err


def test_what_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to a worker process"):
        make_plan(TINY | {"learners": lambda data, *, seed: lock})


def test_a_module_named_like_one_of_pythons_is_still_the_users(tmp_path):
    first, other = (key(study_in(tmp_path, thing("pattern", i), "wave")) for i in (0, 1))
    assert first != other


@pytest.mark.parametrize("place", ["beside", "elsewhere"])
@pytest.mark.parametrize(
    "use",
    [
        "import pack\ndef learner(data, *, seed): return pack",
        "def learner(data, *, seed): import pack",
        "import importlib\ndef learner(data, *, seed): importlib.import_module('pack')",
    ],
)
def test_an_edit_deep_in_a_package_or_in_what_that_imports_counts(
    tmp_path, monkeypatch, place, use
):
    home = tmp_path if place == "beside" else tmp_path / "library"
    (home / "pack" / "deep").mkdir(parents=True)
    (home / "pack" / "__init__.py").touch()
    (home / "pack" / "deep" / "core.py").write_text("import far_helper")
    (home / "far_helper.py").write_text("N = 1")
    monkeypatch.syspath_prepend(home)
    study = study_in(tmp_path, use)
    try:
        keys = [key(study), key(study)]
        for file in ("pack/deep/core.py", "far_helper.py"):
            (home / file).write_text((home / file).read_text() + "\nM = 2")
            keys.append(key(study))
    finally:
        sys.modules.pop("pack", None)
    assert len(set(keys)) == 3


def test_a_revision_reaches_only_the_learners_that_call_ours(monkeypatch, tmp_path):
    methods = [
        "learner = lambda data, *, seed: bnlab.Graph(data)",
        "learner = lambda data, *, seed: bnlab.learn(data, 'k2')",
        "import functools; learner = functools.partial(bnlab.learn, method='k2')",
    ]
    before = [key(study_in(tmp_path, method)) for method in methods]
    monkeypatch.setitem(METHODS, "new", METHODS["k2"])
    assert [key(study_in(tmp_path, method)) for method in methods] == before
    monkeypatch.setitem(METHODS, "k2", METHODS["k2"]._replace(revision=2))
    after = [key(study_in(tmp_path, method)) for method in methods]
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, False]


@pytest.mark.slow
def test_a_comment_in_bnlab_keeps_the_keys_but_not_the_compiled_code(tmp_path):
    package = tmp_path / "copy" / "bnlab"
    shutil.copytree(
        Path(bnlab.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    study = study_in(tmp_path, "def learner(data, *, seed): return bnlab.learn(data)")
    code = f"""
        from bnlab.core import compiling
        from bnlab.study.planning.plan import make_plan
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


@pytest.mark.parametrize("where", ["code", "option"])
def test_a_function_that_a_learner_calls_by_name_counts(tmp_path, where):
    default = "'base:inner'" if where == "code" else None
    study = study_in(
        tmp_path, f"def learner(data, *, seed, base={default}): bnlab.learn(data, base)"
    )
    options = {"base": "base:inner"} if where == "option" else {}
    study.write_text(json.dumps(TINY | {"learners": {"method": "mine:learner", **options}}))
    keys = set()
    for value in (1, 2):
        (tmp_path / "base.py").write_text(f"def inner(data, *, seed): return {value}")
        keys.add(key(study))
    assert len(keys) == 2


def test_a_package_in_a_zip_file_counts(tmp_path, monkeypatch):
    study, keys = study_in(tmp_path, "def learner(data, *, seed): import zipped"), set()
    monkeypatch.syspath_prepend(tmp_path / "code.zip")
    for value in (1, 2):
        with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
            archive.writestr("zipped/__init__.py", f"N = {value}")
        keys.add(key(study))
    assert len(keys) == 2


def test_an_edit_after_planning_does_not_reach_a_relative_import(tmp_path):
    (pack := tmp_path / "pack").mkdir()
    (pack / "__init__.py").write_text("from . import core")
    (pack / "core.py").write_text("ARC = 'X0', 'X1'")
    code = "def learner(data, *, seed):\n from .core import ARC\n return bnlab.Graph(data, [ARC])"
    (pack / "inner.py").write_text(f"import bnlab\n{code}")
    plan = make_plan(study_in(tmp_path, "from pack.inner import learner"))
    (pack / "core.py").write_text("ARC = 'X0', 'X3'")
    assert run_plan(plan, None, 1).graphs(0)[1].arcs == (("X0", "X1"),)
