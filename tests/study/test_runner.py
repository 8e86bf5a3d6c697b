import hashlib
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from helpers import assert_same_rows, timeless

import bnlab
from bnlab.comparison.measure import COUNTS


def test_rows_are_the_three_steps_on_the_documented_seeds(study):
    """The recipe of docs/studies.md, which no release may change."""

    def digest(*parts):
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    results = bnlab.run_study(study, workers=1)
    for row in results.runs.itertuples():
        options = {"n_variables": row.n_variables, "max_parents": 2}
        bits = int(digest(digest(7, "random", options, row.n_cases), row.replicate), 16)
        data, truth = bnlab.simulate("random", row.n_cases, seed=bits % 2**31, **options)
        estimate = bnlab.learn(data, row.method, score=row.score, seed=(bits >> 64) % 2**31)
        assert results.graphs(row.Index) == (truth, estimate)
        counts = bnlab.compare(truth, estimate)
        assert all(getattr(row, name) == getattr(counts, name, 0) for name in COUNTS)


def test_rows_have_the_documented_columns_and_order(study):
    runs = bnlab.run_study(study, workers=1).runs
    assert " ".join(runs.columns[:11]) == (
        "source n_variables n_cases replicate learner method score status message seconds cyclic"
    )
    assert runs["replicate"].tolist() == [r for r in range(3) for _ in range(4)] * 4
    assert runs.at[3, "learner"] == "repeated_hill_climb(score=mdl)"
    assert runs.at[3, "learner_restarts"] == 10


@pytest.mark.slow
def test_workers_and_hash_seed_change_nothing(study, tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(f"import bnlab\nbnlab.run_study({study}, out={str(tmp_path)!r}, workers=3)")
    subprocess.run([sys.executable, script], check=True, env=os.environ | {"PYTHONHASHSEED": "99"})
    assert_same_rows(bnlab.load_results(tmp_path), bnlab.run_study(study, workers=1))


def test_a_group_alone_gives_its_rows_in_the_whole_study(study):
    whole = timeless(bnlab.run_study(study, workers=1).query("n_variables == 6 and n_cases == 40"))
    study |= {"n_cases": 40, "sources": {"kind": "random", "n_variables": [6], "max_parents": 2}}
    alone = timeless(bnlab.run_study(study, workers=1))
    pd.testing.assert_frame_equal(alone, whole.reset_index(drop=True))


def test_entries_that_differ_only_in_label_have_the_same_counts(study):
    study["learners"] = [{"method": "k2", "label": "a"}, {"method": "k2", "label": "b"}]
    counts = bnlab.run_study(study, workers=1).runs[COUNTS].to_numpy()
    assert len(counts) == 24
    assert (counts[::2] == counts[1::2]).all()


def test_a_label_is_no_formula_in_the_spreadsheet(study, tmp_path):
    study["learners"] = [{"method": "k2", "label": "=1+1"}]
    bnlab.run_study(study, out=tmp_path, workers=1)
    assert set(pd.read_csv(tmp_path / "summary.csv")["learner"]) == {"'=1+1"}


def test_a_summary_of_the_users_own_is_not_overwritten(study, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(ValueError, match="not bnlab's"):
        bnlab.run_study(study, out=tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_a_folder_without_results_is_named(tmp_path):
    with pytest.raises(ValueError, match="no bnlab results"):
        bnlab.load_results(tmp_path)


def test_an_order_that_fits_no_source_is_refused_before_any_work(study, tmp_path):
    study["learners"] = [{"method": "k2", "order": [["X0", "X1", "X2", "X3"]], "label": "mine"}]
    with pytest.raises(ValueError, match=r"mine.* on random\(n_variables=6\): .* 'X4' and 'X5'"):
        bnlab.run_study(study, out=tmp_path)
    assert not list(tmp_path.iterdir())
