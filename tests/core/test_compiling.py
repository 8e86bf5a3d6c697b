import os
import shutil
import signal
import subprocess
import sys
import textwrap
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest

import bnlab
from bnlab.core import compiling


def test_numba_still_lets_us_skip_reference_counting():
    allocating = compiling.inner(lambda: len(np.empty(3)))
    with pytest.raises(Exception, match="NRT required but not enabled"):
        numba.njit(lambda: allocating())()


def test_numba_tells_apart_records_that_differ_only_in_their_class():
    kinds = [namedtuple(name, ["a_field_with_a_long_name" * 3]) for name in ("One", "Two")]
    same = numba.njit(lambda record: record)
    for kind in kinds * 3:
        assert type(same(kind(1))) is kind


def test_a_folder_without_source_has_no_hash():
    with pytest.raises(FileNotFoundError, match="no Python source"):
        compiling.source_digest("core", "nothing")


@pytest.mark.slow
def test_learning_works_where_nothing_can_be_written(tmp_path):
    """A file in the way stops even root from making each of numba's folders."""
    package = shutil.copytree(
        Path(bnlab.__file__).parent,
        tmp_path / "bnlab",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    env = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    code = """
        import bnlab, pandas
        print(len(bnlab.learn(pandas.DataFrame({"a": [0, 1] * 9, "b": [0, 1] * 9})).arcs))
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=tmp_path,
        env=env | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "1\n"
    assert done.stderr.count("set NUMBA_CACHE_DIR") == done.stderr.count("is compiling") == 1


def test_nothing_is_said_once_all_is_compiled(study, capsys):
    for _ in range(2):
        capsys.readouterr()
        bnlab.run_study(study, workers=1)
    assert "compil" not in capsys.readouterr().err


class StopError(Exception):
    pass


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_a_signals_exception_ends_a_kernel_midway():
    @numba.njit
    def count(done, most):
        while done[0] < most:
            compiling.allow_interrupt()
            done[0] += 1

    def stop(*_):
        raise StopError

    count(done := np.zeros(1, dtype=np.int64), 1)
    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(StopError):
            count(done, 10**10)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert 1 < done[0] < 10**10
