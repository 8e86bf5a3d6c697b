"""Studies whose sources have missing values or interventions."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.core.targets import TargetsWarning
from bnlab.reporting.page import group_parameters
from bnlab.study.plan import make_plan
from bnlab.study.runs import listen_to_theirs

RANDOM = {"kind": "random", "n_variables": 6}
EXTRAS = ["cpdag_shd", "compelled_direction_ratio", "parent_aid", "ancestor_aid"]


def study_of(sources, learners, **keys):
    return {"replicates": 3, "n_cases": 120, "sources": sources, "learners": learners} | keys


def first_arc(data, *, seed):
    return bnlab.Graph(data, [tuple(data.columns[:2])])


def counts_missing(data, *, seed):
    raise RuntimeError(f"{data.isna().sum().sum()} missing in {len(data)} rows")


def experiment(n_cases, *, seed):
    options = {"n_variables": 4, "missing": 0.1, "intervened": 0.3}
    return bnlab.simulate("sem", n_cases, seed=seed, **options)


def test_the_new_options_share_a_stream_and_change_a_key_only_where_they_act():
    swept = {"missing": [0, 0.1], "missing_kind": ["mcar", "mar"], "intervened": [0, 0.1]}
    groups = make_plan(study_of(RANDOM | swept, "k2")).groups
    (plain,) = make_plan(study_of(RANDOM, "k2")).groups
    assert {group.stream for group in groups} == {plain.stream}
    assert len({group.key.name for group in groups}) == 6
    assert groups[0].key == groups[2].key == plain.key
    assert [groups[-1].columns[f"source_{name}"] for name in swept] == [0.1, "mar", 0.1]


def test_a_learner_that_would_refuse_the_missing_values_is_refused_beforehand(tmp_path):
    measured = {"kind": "sem", "n_variables": 3, "missing": 0.1}
    with pytest.raises(ValueError, match="k2 on sem: incomplete='state' has no state"):
        bnlab.run_study(study_of(measured, {"method": "k2", "incomplete": "state"}), out=tmp_path)
    narrow = measured | {"n_variables": 1, "missing_kind": "mar"}
    with pytest.raises(ValueError, match="sem: missing_kind='mar' needs"):
        bnlab.run_study(study_of(narrow, {"method": first_arc}), out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_rows_are_counted_and_counted_again_as_compare_does_with_targets(tmp_path):
    study = study_of(RANDOM | {"intervened": [0, 0.02, 0.5]}, ["hill_climb", "chow_liu"])
    assert "class_shd" in bnlab.run_study(study, out=tmp_path, workers=1).runs
    results = bnlab.run_study(study | {"extra_metrics": EXTRAS}, out=tmp_path, workers=1)
    fresh = bnlab.run_study(study | {"extra_metrics": EXTRAS}, workers=1).runs
    groups = {group.columns["source"]: group for group in make_plan(study).groups}
    names, n_stricter = ["class_shd", "arrowhead_fn", "cpdag_shd", "compelled_tp", "parent_aid"], 0
    for row, run in results.runs.iterrows():
        seed, share = groups[run["source"]].seeds(run["replicate"])[0], run["source_intervened"]
        data, truth = bnlab.simulate("random", 120, n_variables=6, intervened=share, seed=seed)
        estimate = results.graphs(row)[1]
        expected = bnlab.compare(truth, estimate, targets=data.index if share else None)
        assert run[names].tolist() == [getattr(expected, name) for name in names]
        assert run[names].tolist() == fresh.loc[row, names].tolist()
        assert pd.isna(run["interventional"]) == (share == 0)
        n_stricter += expected.class_shd > bnlab.compare(truth, estimate).class_shd
    assert n_stricter


def test_every_run_that_cannot_use_targets_says_so_and_so_do_the_caveats():
    learners = ["hill_climb", "pc", "fci", {"method": first_arc}]
    results = bnlab.run_study(study_of(RANDOM | {"intervened": 0.3}, learners), workers=1)
    runs = results.runs
    assert (runs["message"].str.count("targets") == (runs["method"] != learners[0])).all()
    assert runs.loc[runs["method"] != "fci", "interventional"].all()
    assert runs["warnings"].tolist() == ["", "targets", "targets", "targets"] * 3
    caveats = " ".join(bnlab.report.caveats(results))
    assert "In 9 of 12 runs the learner did not take the targets" in caveats
    assert "They belong to pc, fci and first_arc" in caveats
    assert "classes PAGs" in caveats


def test_a_users_other_warnings_go_their_usual_way():
    heard = []
    with pytest.warns(UserWarning, match="mine") as shown, listen_to_theirs(heard):  # noqa: PT031
        warnings.warn("mine", stacklevel=1)
        warnings.warn("ours", TargetsWarning, stacklevel=1)
    assert (list(map(str, heard)), len(shown)) == (["ours"], 1)


@pytest.mark.usefixtures("_in_process")
def test_held_out_scores_and_the_audit_go_by_the_plain_data_set():
    source = {"kind": "sem", "n_variables": 5, "discrete": 0.4, "noise": 0.1}
    source |= {"missing": [0, 0.3], "missing_kind": "mnar", "intervened": [0, 0.5]}
    runs = bnlab.run_study(study_of(source, {"method": first_arc}, n_test=30), workers=1).runs
    scores = runs.groupby("replicate")[["test_log_likelihood", "sortability_r2"]]
    assert (scores.nunique() == 1).all(axis=None)
    assert (scores.count() == 4).all(axis=None)


@pytest.mark.usefixtures("_in_process")
def test_a_users_learner_gets_the_missing_values_of_the_data_set_that_simulate_gives():
    study = study_of(RANDOM | {"missing": 0.2}, {"method": counts_missing}, replicates=1)
    with pytest.warns(UserWarning, match="1 of 1 runs failed"):
        (message,) = bnlab.run_study(study, workers=1).runs["message"]
    seed = make_plan(study).groups[0].seeds(0)[0]
    data, _ = bnlab.simulate("random", 120, n_variables=6, missing=0.2, seed=seed)
    assert f"{data.isna().sum().sum()} missing in 120 rows" in message


@pytest.mark.usefixtures("_in_process")
def test_a_users_source_may_bring_its_own_missing_values_and_targets():
    learner = {"method": "hill_climb", "incomplete": ["drop", "impute"]}
    runs = bnlab.run_study(study_of({"kind": experiment}, learner, n_test=40), workers=1).runs
    assert (runs["status"] == "ok").all()
    assert runs["interventional"].all()
    assert np.isfinite(runs[["class_shd", "test_log_likelihood"]]).all(axis=None)
    assert runs["learner_incomplete"].tolist() == ["drop", "impute"] * 3


def test_the_trial_before_a_study_does_not_trip_on_missing_values_or_targets():
    source = {"kind": "sem", "n_variables": 4, "missing": 0.3, "intervened": 0.6}
    learners = {"method": ["pc", "hill_climb"], "incomplete": "impute"}
    runs = bnlab.run_study(study_of(source, learners, replicates=1), workers=1).runs
    assert (runs["status"] == "ok").all()


@pytest.mark.parametrize("option", ["missing", "intervened"])
@pytest.mark.usefixtures("_in_process")
def test_the_ceiling_and_group_pages_refuse_what_they_would_get_wrong(option):
    study = study_of(RANDOM | {option: 0.1}, {"method": first_arc}, replicates=1)
    with pytest.raises(ValueError, match="no known ceiling"):
        bnlab.report.ceiling(bnlab.run_study(study, workers=1), workers=1)
    with pytest.raises(ValueError, match="--group-pages covers"):
        group_parameters(make_plan(study), "mine")
