"""The seeds, notebooks, result folders and pickled graphs of earlier releases go on working."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import check_page
from released import surface

import bnlab
from bnlab.cli import main
from bnlab.comparison.measure import COUNTS

HERE = Path(__file__).parent
RELEASE = HERE / "1"
PINNED = json.loads((HERE / "pinned.json").read_text())


# The data of `fitted` follow those of `fit`, so only its revision holds them.
@pytest.mark.parametrize("kind", [kind for kind in surface.SOURCES if kind != "fitted"])
def test_a_seed_keeps_its_data(kind):
    assert surface.source_output(kind) == PINNED[kind][0]


@pytest.mark.parametrize("method", ["k2", "hill_climb", "repeated_hill_climb"])
def test_the_papers_searches_keep_their_graphs(method):
    assert surface.learner_output(method) == PINNED[method][0]


@pytest.mark.slow
def test_a_copied_notebook_still_writes_its_report(tmp_path):
    given = ["-p", "replicates", "2", "-p", "workers", "1", "--out", str(tmp_path)]
    assert main(["render", str(RELEASE / "study.ipynb"), *given]) == 0
    assert "Best F1 first" in check_page(tmp_path)


@pytest.mark.slow
def test_a_copied_advice_notebook_still_advises_on_continuous_data(tmp_path):
    bnlab.simulate("sem", 100, n_variables=4, seed=0)[0].to_csv(tmp_path / "t.csv", index=False)
    given = ["-p", "table", str(tmp_path / "t.csv"), "--out", str(tmp_path / "out")]
    assert main(["render", str(RELEASE / "advice.ipynb"), *given]) == 0
    assert "Edges that are more likely than not" in check_page(tmp_path / "out")


def test_a_pickled_graph_opens():
    graph = pickle.loads((RELEASE / "graph.pickle").read_bytes())
    assert graph == bnlab.Graph("abcd", [("a", "b")], [("b", "c")])


def test_a_store_of_format_1_opens_whole():
    results = bnlab.load_results(RELEASE / "store")
    runs = results.runs
    assert runs["learner"].tolist() == ["fixed", "broken", "k2"] * 2
    assert runs["status"].tolist() == ["ok", "error", "ok"] * 2
    assert runs.loc[0, COUNTS].tolist() == [0, 1, 1, 0, 0, 1, 0, 0, 3, 1, 0]
    assert results.graphs(3) == (
        bnlab.Graph("abc", [("a", "b"), ("b", "c")]),
        bnlab.Graph("abc", [("b", "a")], [("b", "c")]),
    )
    assert results.summary()["n_failed"].tolist() == [0, 2, 0]


def test_a_store_of_built_ins_opens_and_a_new_study_there_loses_none_of_it(tmp_path):
    shutil.copytree(RELEASE / "built_ins", tmp_path, dirs_exist_ok=True)
    (part,) = tmp_path.glob("results/parts/*")
    stored, runs = pd.read_parquet(part), bnlab.load_results(tmp_path).runs
    for name in (*COUNTS, "sid", "cpdag_shd", "test_log_likelihood", "seconds"):
        assert sorted(runs[name].dropna()) == sorted(stored[name].dropna())
    study = {"replicates": 2, "n_cases": 30, "sources": "traffic", "learners": "chow_liu"}
    assert len(bnlab.run_study(study, out=tmp_path, workers=1).runs) == 2
    assert pd.read_parquet(part).equals(stored)


@pytest.mark.skipif(not np.__version__.startswith("2.5."), reason="the store's NumPy")
def test_a_later_stores_data_are_drawn_again():
    results = bnlab.load_results(HERE / "later")
    rows = results.runs.query("learner == 'naive_bayes'").index
    source = {"kind": "sem", "n_variables": 4, "intervened": [0, 0.3]}
    study = {"replicates": 2, "n_cases": 40, "sources": source, "learners": "naive_bayes"}
    again = bnlab.run_study(study, workers=1)
    for then, now in zip(rows, again.runs.index, strict=True):
        assert results.graphs(then) == again.graphs(now)
        pd.testing.assert_frame_equal(results.data(then), again.data(now))


def test_a_later_store_opens_with_the_rows_that_its_release_gave():
    results = bnlab.load_results(HERE / "later")
    runs, then = results.runs, pd.read_csv(HERE / "later" / "runs.csv")
    now = pd.read_csv(io.StringIO(runs[then.columns].to_csv(index=False)))
    pd.testing.assert_frame_equal(now, then)
    assert results.graphs(1)[1].marked == (("X0", "o->", "X1"),)
    assert results.edge_scores(0).shape == (4, 4)
    assert runs["warnings"].tolist() == [""] * 8 + ["targets", "", "", "targets"] * 2
