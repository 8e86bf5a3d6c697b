"""The source `fitted`: cases like a table's, from a graph that is known because it was learned."""

import numpy as np
import pandas as pd
import pytest

from bnlab import Graph, check, compare, load_results, run_study, simulate
from bnlab.learning.methods import METHODS
from bnlab.reporting.explorer.data_view import DataView
from bnlab.study.plan import make_plan

TABLE, TRUTH = simulate("sem", 400, n_variables=6, discrete=0.3, seed=2)


def test_new_rows_are_like_the_tables_and_obey_the_truth_that_comes_with_them():
    data, truth = simulate("fitted", 3000, name=TABLE, seed=1)
    numbers = TABLE.select_dtypes(float).columns
    assert data.dtypes.to_dict() == TABLE.dtypes.to_dict()
    assert np.allclose(data[numbers].corr(), TABLE[numbers].corr(), atol=0.15)
    assert compare(TRUTH, truth).undirected_f1 > 0.8
    assert not check(data, truth)["rejected"].any()
    assert check(data, Graph(data))["rejected"].any()


def test_seeds_differ_in_their_graphs_and_independent_columns_get_few_edges():
    assert len({simulate("fitted", 1, name=TABLE[:60], seed=i)[1].cpdag() for i in range(5)}) > 1
    noise = pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 10)))
    assert sum(len(simulate("fitted", 1, name=noise, seed=i)[1].arcs) for i in range(5)) < 5


def test_the_learner_takes_options_and_the_source_the_shared_ones():
    learner = {"method": "pc", "required": [("X0", "X5")]}
    data, truth = simulate("fitted", 50, name=TABLE, learner=learner, intervened=0.5, seed=1)
    assert ("X0", "X5") in truth.arcs
    assert not truth.undirected
    assert data.index.notna().sum() == 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "bos"}, "did you mean 'boss'"),
        ({"learner": "fci"}, "gives a PAG"),
        ({"learner": {"lags": 1}}, "takes no lags"),
        ({"truth": TRUTH}, "unknown fitted option 'truth'"),
        ({"name": TABLE.assign(X0=np.nan)}, "every value of 'X0' is missing"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate("fitted", 5, **{"name": TABLE} | options)


@pytest.fixture
def study(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False, sep=";")
    (tmp_path / "s.yaml").write_text(
        "{replicates: 2, n_cases: 500, learners: boss,"
        " sources: {kind: fitted, name: t.csv, reading: {sep: ';'}}}"
    )
    return tmp_path / "s.yaml"


def test_stored_runs_go_stale_with_the_table_or_the_learners_revision(study, monkeypatch):
    groups = make_plan(study).groups + make_plan(study).groups
    TABLE[1:].to_csv(study.with_name("t.csv"), index=False, sep=";")
    groups += make_plan(study).groups
    monkeypatch.setitem(METHODS, "boss", METHODS["boss"]._replace(revision=99))
    groups += make_plan(study).groups
    assert pd.factorize(pd.Series([group.key.name for group in groups]))[0].tolist() == [0, 0, 1, 2]


@pytest.mark.slow
def test_a_study_draws_more_rows_than_the_table_has_and_can_draw_them_again(study, tmp_path):
    results = run_study(study, out=tmp_path / "out", workers=1)
    assert results.runs["status"].tolist() == ["ok", "ok"]
    assert "were learned from a table by boss" in results.summary().attrs["note"]
    study.with_name("t.csv").unlink()
    assert load_results(tmp_path / "out").data(0).shape == (500, 6)


def test_the_explorer_offers_the_bundled_tables_as_fitted():
    controls = (view := DataView()).controls
    controls["source"].value = "sachs (fitted)"
    shown = view._draw(**{name: control.value for name, control in controls.items()})
    assert "bnlab.simulate('fitted', 80, name='sachs', seed=1)" in shown
