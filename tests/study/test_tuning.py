"""`tune` chooses for each group, on other data sets, and leaves one learner."""

import pytest
from helpers import assert_same_rows

import bnlab
from bnlab import plot, report
from bnlab.study.plan import make_plan
from bnlab.study.running import trial_of

SOURCES = [
    {"kind": "random", "n_variables": 6, "max_parents": 0, "label": "empty"},
    {"kind": "random", "n_variables": 6, "label": "full"},
]
SWEPT = {"method": "pc", "alpha": [0.5, 0.05, 1e-12]}
TUNED = SWEPT | {"tune": "class_shd"}
STUDY = {"replicates": 6, "n_cases": 200, "sources": SOURCES, "learners": [TUNED, SWEPT]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tuned")


@pytest.fixture(scope="module")
def results(folder):
    return bnlab.run_study(STUDY, out=folder, workers=1)


def test_each_group_gets_the_option_that_did_best_on_the_extra_data_sets(results, folder):
    trial = bnlab.load_results(folder / "results/tuning").runs
    means = trial.groupby(["source", "learner_alpha"])["class_shd"].mean().unstack()
    tuned = results.runs.query("learner == 'pc'")
    assert len(tuned) == 12
    assert tuned["learner_alpha"].tolist() == means.idxmin(axis=1)[tuned["source"]].tolist()
    assert tuned["learner_tuned"].unique().tolist() == ["alpha=1e-12", "alpha=0.05"]
    keys = ["source", "replicate", "learner_alpha", "class_shd", "fp"]
    assert len(tuned.merge(results.runs.query("learner != 'pc'"), on=keys)) == 12


def test_no_data_set_for_tuning_is_ever_reported():
    plan = make_plan(STUDY)
    reported, extra = (
        {group.seeds(i)[0] for group in one.groups for i in range(100)}
        for one in (plan, trial_of(plan))
    )
    assert len(reported | extra) == 400


def test_only_the_choice_is_run_and_nothing_is_run_twice(results, tmp_path):
    alone = STUDY | {"learners": TUNED}
    first = bnlab.run_study(alone, out=tmp_path, workers=1)
    assert first.runs["fp"].tolist() == results.runs.query("learner == 'pc'")["fp"].tolist()
    assert len(first._store.read()) == 12
    parts = set(tmp_path.rglob("*.parquet"))
    assert_same_rows(bnlab.run_study(alone, out=tmp_path, workers=1), first)
    assert_same_rows(bnlab.load_results(tmp_path), first)
    assert set(tmp_path.rglob("*.parquet")) == parts


def test_reports_say_what_was_tuned_and_draw_it_as_one_point(results):
    assert "pc (by Class SHD)" in " ".join(report.caveats(results))
    assert "Tuned for each group" in report.latex(results, metric="shd")
    ax = plot.tradeoff(results, along="learner_alpha")
    assert [len(line.get_xdata()) for line in ax.lines] == [1, 3]


def test_tuning_on_one_table_is_said_to_flatter():
    study = {"replicates": 2, "n_cases": 50, "sources": {"kind": "table", "name": "sachs"}}
    learner = {"method": "sort_regress", "by": ["variance", "r2"], "tune": "sid_worst"}
    results = bnlab.run_study(study | {"learners": learner}, workers=1)
    assert "flatters tuning" in " ".join(report.caveats(results))


def test_a_metric_with_no_value_keeps_the_first_options_and_warns():
    learner = SWEPT | {"tune": "directed_sensitivity"}
    with pytest.warns(UserWarning, match="pc keeps its first options on empty"):
        runs = bnlab.run_study(STUDY | {"sources": SOURCES[0], "learners": learner}, workers=1).runs
    assert set(runs["learner_alpha"]) == {0.5}


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        (SWEPT | {"tune": True}, "must name one metric"),
        (SWEPT | {"tune": "recall"}, "directed_sensitivity"),
        (SWEPT | {"tune": "chance_precision"}, "no value of"),
        (SWEPT | {"tune": "test_accuracy"}, "needs n_test"),
        (SWEPT | {"tune": "auroc"}, "cannot tune pc: auroc was not measured"),
        ({"method": "pc", "tune": "shd"}, "nothing to choose from"),
        (["pc", TUNED], "two learners are named 'pc'"),
        ([TUNED, TUNED | {"alpha": [0.1, 0.2]}], "two learners are named 'pc'"),
    ],
)
def test_what_cannot_be_tuned_is_refused(learners, message):
    with pytest.raises(ValueError, match=message):
        bnlab.run_study(STUDY | {"learners": learners, "replicates": 1}, workers=1)
