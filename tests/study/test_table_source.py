"""The `table` source, what its intervals mean, and drawing a run's data again."""

import shutil

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import report
from bnlab.study.plan import make_plan
from bnlab.study.summary import sampling_note

TRUTH = bnlab.Graph(["dose", "weight", "group"], [("dose", "weight")])


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    dose = rng.permutation(60) * 2
    groups = ["rare"] + ["x", "y"] * 29 + ["x"]
    return pd.DataFrame({"dose": dose, "weight": dose + rng.normal(size=60), "group": groups})


@pytest.fixture
def own(tmp_path, table):
    """A function from some keys to a study file, beside its table and its graph."""
    (tmp_path / "in").mkdir()
    table.to_csv(tmp_path / "in" / "cells.csv", index=False)
    (tmp_path / "in" / "graph.txt").write_text("dose -> weight\ngroup\n")

    def write(n_cases=30, learners="[hill_climb, tabu]", options=""):
        (path := tmp_path / "in" / "mine.yaml").write_text(
            f"replicates: 4\nn_cases: {n_cases}\nlearners: {learners}\n"
            f"sources: [{{kind: table, name: cells.csv, truth: graph.txt{options}}}]\n"
        )
        return path

    return write


def test_sachs_has_its_published_cells_conditions_and_arcs():
    observed, truth = bnlab.simulate("table", 853, name="sachs", seed=0)
    assert (observed.shape, len(truth.arcs), observed.index.name) == ((853, 11), 20, None)
    assert np.exp(observed["raf"]).sub(10 + 26.4).abs().min() < 0.01  # the first published cell
    data, _ = bnlab.simulate("table", 7466, name="sachs_experiments", seed=0)
    counts = {"pkc": 723 + 913, "akt": 911, "pip3": 848, "pip2": 810, "mek": 799, "pka": 707}
    assert data.index.value_counts().to_dict() == counts


def test_rows_are_drawn_without_replacement_and_read_as_the_whole_table_is(table):
    samples = [bnlab.simulate("table", 5, name=table, truth=TRUTH, seed=s)[0] for s in range(200)]
    assert all(len(one.merge(table, on="weight").drop_duplicates()) == 5 for one in samples)
    assert pd.concat(samples)["dose"].nunique() == 60
    assert len({tuple(one.columns) for one in samples}) == 6
    assert samples[0]["dose"].dtype == float
    assert samples[0]["group"].cat.categories.tolist() == ["rare", "x", "y"]


def test_a_truth_may_be_a_matrix_from_column_to_row(own):
    path = own(options=", transpose_truth: true")
    with pytest.raises(ValueError, match="is not a matrix"):
        make_plan(path)
    path.with_name("graph.txt").write_text("dose,weight,group\n0,0,0\n1,0,0\n0,0,0\n")
    assert make_plan(path).groups[0].source.options["truth"].graph.arcs == (("dose", "weight"),)


def test_a_column_of_targets_follows_its_rows(table):
    table["targets"] = [None, "dose", "dose; group"] * 20
    data, _ = bnlab.simulate("table", 60, name=table, truth=TRUTH, seed=0)
    by_dose = dict(zip(data["dose"], data.index, strict=True))
    assert [by_dose[dose] for dose in table["dose"][:3]] == [None, "dose", ("dose", "group")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_cases": 61}, "60 rows, too few for 61"),
        ({"truth": None}, "needs the option 'truth'"),
        ({"truth": bnlab.Graph(["Dose", "weight", "group"])}, "only in the table: 'dose'"),
        ({"intervened": 0.1}, "cannot intervene on a table"),
        ({"name": "cells.csv"}, "A study can name a file"),
    ],
)
def test_what_cannot_be_drawn_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.simulate("table", **{"n_cases": 10, "name": table, "truth": TRUTH} | options)


def test_intervals_say_that_they_are_of_one_table_and_the_whole_table_has_none(own):
    results = bnlab.run_study(own("[30, 60]"), workers=1)
    summary = results.summary("n_cases")
    assert summary["shd_low"].isna().tolist() == [False, True]
    paired = results.contrast("tabu", "hill_climb", metric="shd")
    assert paired["difference_low"].isna().tolist() == [False, True]
    said = [summary.attrs["note"], paired.attrs["note"], " ".join(report.caveats(results))]
    said += [report.ranking(results).attrs["note"], report.latex(results, metric="shd")]
    assert all("share up to about 50" in one and "has no interval" in one for one in said)


@pytest.mark.parametrize("shuffled", [None, "index", "columns"])
@pytest.mark.usefixtures("_in_process")
def test_a_function_that_returns_one_table_gets_no_interval(table, shuffled):
    def fixed(n_cases, *, seed):
        return table.sample(frac=1, axis=shuffled, random_state=seed) if shuffled else table, TRUTH

    study = {"replicates": 20, "n_cases": 60, "sources": fixed, "learners": "naive_bayes"}
    table["weight"] = table["dose"] = table["group"]
    with pytest.warns(UserWarning, match="same data in every replicate"):
        results = bnlab.run_study(study, workers=1)
    assert results.summary()[["shd_low", "shd_high"]].isna().all(axis=None)


def test_the_note_keeps_tables_apart_and_writes_its_share_plainly():
    runs = pd.DataFrame({"source": ["a", "b"], "n_cases": 850, "table_rows": [853, 7466]})
    assert "each of “a” and “b” are samples of one table" in sampling_note(runs)
    assert "about 100% of" in sampling_note(runs)
    assert "of “b” are samples of one table, and two of them share up to about 11%" in (
        sampling_note(runs[1:])
    )


@pytest.mark.usefixtures("_in_process")
def test_other_data_than_the_learner_had_are_not_passed_off_as_its(table, tmp_path):
    def rows(n_cases, *, seed, path):
        return pd.read_csv(path).sample(n_cases, random_state=seed), TRUTH

    table.to_csv(path := tmp_path / "cells.csv", index=False)
    source = {"kind": rows, "path": str(path)}
    study = {"replicates": 2, "n_cases": 20, "sources": source, "learners": "naive_bayes"}
    results = bnlab.run_study(study, workers=1)
    assert results.data(0)["dose"].isin(table["dose"]).all()
    table.assign(dose=table["dose"] + 1).to_csv(path, index=False)
    with pytest.raises(ValueError, match="no longer gives this run's data"):
        results.data(0)


def test_an_edit_to_the_table_or_the_truth_makes_runs_stale(own, tmp_path):
    path = own()
    assert bnlab.run_study(path, out=tmp_path / "out", workers=1).runs["fn"].eq(0).all()
    path.with_name("graph.txt").write_text("dose -> group\nweight\n")
    assert (bnlab.run_study(path, out=tmp_path / "out", workers=1).runs["fp"] > 0).all()
    cells = pd.read_csv(path.with_name("cells.csv"))
    cells.assign(weight=1.5).to_csv(path.with_name("cells.csv"), index=False)
    assert (bnlab.run_study(path, out=tmp_path / "out", workers=1).runs["fp"] == 0).all()


def test_a_tables_missing_values_are_treated_and_the_rows_say_how(own, table):
    table.loc[::7, "weight"] = -99
    table.to_csv(own().with_name("cells.csv"), index=False)
    marks = ", reading: {missing: ['-99.0']}"
    study = own(learners="{method: tabu, incomplete: [null, drop]}", options=marks)
    runs = bnlab.run_study(study, workers=1).runs
    assert runs["status"].eq("ok").all()
    assert runs["incomplete"].notna().all()
    assert runs.loc[runs["learner_incomplete"] == "drop", "incomplete"].eq("drop").all()


@pytest.mark.usefixtures("_in_process")
def test_a_runs_data_are_those_that_its_learner_got(tmp_path):
    def spy(data, *, seed, targets=None):
        data.to_pickle(tmp_path / f"{len(list(tmp_path.glob('*.pickle')))}.pickle")
        return bnlab.Graph(data.columns)

    source = {"kind": "sem", "n_variables": 5, "hidden": 0.2, "missing": 0.1, "intervened": 0.3}
    study = {"replicates": 2, "n_cases": 20, "n_test": 5, "sources": source, "learners": spy}
    results = bnlab.run_study(study, out=tmp_path / "out", workers=1)
    for opened in (results, bnlab.load_results(tmp_path / "out").query("replicate == 1")):
        pd.testing.assert_frame_equal(opened.data(1), pd.read_pickle(tmp_path / "1.pickle"))


def test_a_folder_alone_gives_its_data_or_says_that_it_cannot(own, tmp_path):
    expected = bnlab.run_study(own(), out=tmp_path / "out", workers=1).data(5)
    shutil.rmtree(tmp_path / "in")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    pd.testing.assert_frame_equal(bnlab.load_results(moved).data(5), expected)
    (moved / "rerun" / "graph.txt").write_text("dose -> group\nweight\n")
    with pytest.raises(ValueError, match="cannot be drawn again"):
        bnlab.load_results(moved).data(5)
