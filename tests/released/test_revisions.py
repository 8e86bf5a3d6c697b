"""Stored runs are keyed on revision numbers, so an output must not change without its number."""

import functools
import json
from pathlib import Path

import pytest
from released import surface

from bnlab.comparison.measure import COUNTING_REVISION
from bnlab.learning.methods import METHODS
from bnlab.learning.missing.imputation import IMPUTING_REVISION
from bnlab.simulation import SOURCES
from bnlab.study.plan import RUNNING_REVISION

PINNED = json.loads((Path(__file__).parent / "pinned.json").read_text())
PARTS = {
    "running": (RUNNING_REVISION, surface.running_output),
    "counting": (COUNTING_REVISION, surface.counting_output),
    "counting:classes": (COUNTING_REVISION, surface.class_counting_output),
    "counting:areas": (COUNTING_REVISION, surface.area_output),
    "posterior:scores": (METHODS["posterior"].revision, surface.scoring_output),
    "imputing": (IMPUTING_REVISION, surface.imputing_output),
    "hill_climb:targets": (
        METHODS["hill_climb"].revision,
        functools.partial(surface.targeted_output, "hill_climb"),
    ),
    **{
        name: (builtin.revision, functools.partial(output, name))
        for table, output in ((SOURCES, surface.source_output), (METHODS, surface.learner_output))
        for name, builtin in table.items()
    },
    **{
        name: (
            SOURCES[name.partition(":")[0]].revision,
            functools.partial(surface.source_output, name),
        )
        for name in surface.SOURCES
        if ":" in name
    },
    **{
        f"hill_climb:{score}": (
            METHODS["hill_climb"].revision,
            functools.partial(surface.measured_output, score),
        )
        for score in ("gaussian_bic", "bge", "additive")
    },
}


@pytest.mark.parametrize("name", PARTS)
@pytest.mark.slow
def test_an_output_is_that_of_its_revision(name):
    revision, output = PARTS[name]
    assert PINNED[name][revision - 1 :] == [output()], "raise the revision, and add to pinned.json"
