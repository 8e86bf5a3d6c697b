"""The answers of the notebooks `robustness` and `real`, on runs whose answer is planted."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_results
from notebook_cells import analyse

from bnlab.comparison.measure import COUNTS


def planted(found, **columns):
    """`found` has how many of 100 edges each learner finds, by source. F1 is 2k / (k + 100)."""
    levels = {"source": list(found), "learner": ["a", "b", "c"], "replicate": range(3)}
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    runs = runs.assign(**dict.fromkeys(COUNTS, 0), status="ok", message="", n_variables=50)
    runs["tp"] = np.repeat(list(found.values()), 3) + runs["replicate"] - 1
    runs = runs.assign(fn=100 - runs["tp"], tn=1000, true_paths=100, n_cases=100)
    runs["method"] = runs["learner"]
    for name, values in columns.items():
        runs[name] = runs["source"].map(dict(zip(found, values, strict=True)))
    return as_results(runs)


def test_each_assumption_is_judged_where_it_is_most_broken():
    found = {"whole": [60] * 3, "loud": [25, 25, 60], "soft": [60] * 3, "skew": [25, 60, 96]}
    zeros = [f"source_{one}" for one in ("hidden", "unfaithful", "heteroscedastic", "selection")]
    columns = dict.fromkeys([*zeros, "source_autocorrelation"], (0,) * 4)
    columns |= {"source_noise": [0, 1, 0.5, 0], "source_errors": ["gaussian"] * 3 + ["gumbel"]}
    page = analyse("robustness", planted(found, **columns))
    assert page.strongest == {"measurement error": "loud", "non-Gaussian errors": "skew"}
    assert page.changes.loc["loud", "Change"].tolist() == pytest.approx([-0.35, -0.35, 0])
    assert "from measurement error, where the mean F1 changes by -0.23" in page.findings[-2]
    assert page.findings[-1].startswith("c has the highest F1 under 2 of the 2")


def test_a_simulation_that_reverses_the_real_ranking_disagrees_and_loses():
    found = {"sem": [60, 40, 25], "cells": [25, 40, 60], "copy": [70, 80, 90]}
    results = planted(
        found,
        source_name=[None, "cells", "cells"],
        table_rows=[None, 500, None],
        truth_learner=[None, None, "boss"],
    )
    overall = analyse("real", results).overall
    assert overall.loc["sem"].tolist() == pytest.approx([-1, 0.75 - 0.4])
    assert overall.loc["fitted copies"].tolist() == pytest.approx([1, 0])
