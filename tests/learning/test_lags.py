"""Time series and grouped rows, on series whose equations are written out here."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import bnlab
from bnlab import Graph, compare, learn
from bnlab.core.frames import DataWarning
from bnlab.learning.lags import RowsWarning, diagnose_rows
from bnlab.learning.methods import METHODS

NODES = ["a[t-1]", "b[t-1]", "c[t-1]", "a", "b", "c"]
OWN = [("a[t-1]", "a"), ("b[t-1]", "b"), ("c[t-1]", "c")]
TRUTH = Graph(NODES, [*OWN, ("a[t-1]", "b"), ("b", "c")])
FAST = {"score": "gaussian_bic", "penalty": 2}


def series(n=600, seed=0):
    errors = np.random.default_rng(seed).standard_normal((3, n))
    a = lfilter([1], [1, -0.7], errors[0])
    b = lfilter([1], [1, -0.5], errors[1] + 0.6 * np.append(0, a[:-1]))
    return pd.DataFrame({"a": a, "b": b, "c": lfilter([1], [1, -0.5], errors[2] + 0.6 * b)})


def subjects(seed, n_subjects=15, n_rows=30):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(n_subjects), n_rows)
    values = rng.standard_normal((n_subjects, 6))[who] + rng.standard_normal((len(who), 6))
    return pd.DataFrame(values, columns=list("uvwxyz")).assign(who=who)


@pytest.mark.parametrize("method", METHODS)
def test_every_learner_takes_lags_and_nothing_acts_on_the_past(method):
    found = learn(series(), method, lags=1, seed=1)
    assert found.nodes == tuple(NODES)
    assert not [pair for pair in found.arcs if "[" in pair[1]]
    assert not [pair for pair in found.undirected if "[" in "".join(pair)]
    if method not in ("chow_liu", "naive_bayes", "sort_regress", "k2"):
        assert compare(TRUTH, found).class_shd == 0


def test_a_users_learner_gets_the_lagged_table_and_time_directs_its_edges():
    def backward(data, *, seed):
        assert data["a[t-1]"].tolist()[1:] == data["a"].tolist()[:-1]
        return Graph(data, [("b", "a[t-1]"), ("a[t-1]", "b[t-1]")], [("c[t-1]", "c")])

    assert learn(series(), backward, lags=1) == Graph(NODES, [("a[t-1]", "b"), ("c[t-1]", "c")])


def test_a_learner_with_its_own_lags_gets_the_series():
    def own(data, *, seed, lags):
        assert (list(data), lags) == (["a", "b", "c"], 1)
        return TRUTH

    assert learn(series(), own, lags=1) == TRUTH


def test_probabilities_knowledge_and_missing_values_work_with_lags():
    arcs = bnlab.edge_probabilities(series(), lags=1, score="bge")
    assert not arcs[NODES[:3]].to_numpy().any()
    assert {*(arcs.stack()[lambda p: p > 0.9]).index} == {*TRUTH.arcs}
    told = learn(series(), lags=1, required=[("c[t-1]", "a")], **FAST)
    assert {*told.arcs} == {*TRUTH.arcs, ("c[t-1]", "a")}
    holed = series().mask(np.random.default_rng(1).random((600, 3)) < 0.05)
    assert learn(holed, lags=1, **FAST) == TRUTH


def test_an_intervention_is_on_the_present_of_its_row():
    def own(data, *, seed, targets):
        assert targets[:3] == [None, "b", None]
        return Graph(data)

    assert not learn(series(), own, lags=1, targets=[None, None, "b"] + [None] * 597).arcs


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2020-01-31", periods=9, freq="ME"),
        pd.bdate_range("2020-01-01", periods=9),
        pd.date_range("2020-03-24", periods=9, freq="B", tz="Europe/Paris"),
        pd.date_range("2020-01-01", periods=9, freq="h"),
        pd.period_range("2020Q1", periods=9, freq="Q"),
        pd.date_range("2020-01-01", periods=9).strftime("%Y-%m-%d"),
        pd.date_range("2020-01-01", periods=9).date,
        np.arange(1990, 1999),
    ],
)
@pytest.mark.parametrize("in_index", [False, True])
def test_dates_set_the_order_and_no_lag_crosses_a_hole(dates, in_index):
    data = pd.DataFrame({"x": range(9), "year": dates}).drop(4).sample(frac=1, random_state=1)
    table = bnlab.lagged(data.set_index("year") if in_index else data, 1)
    assert table.to_dict("list") == {"x[t-1]": [0, 1, 2, 5, 6, 7], "x": [1, 2, 3, 6, 7, 8]}


def test_a_panel_in_any_order_has_lags_within_its_groups():
    days = pd.date_range("2021-05-01", periods=3)
    panel = pd.DataFrame({"x": [1, 2, 3, 7, 8, 9], "firm": list("pppqqq"), "on": [*days, *days]})
    mixed = panel.sample(frac=1, random_state=2)
    for data in (mixed, mixed.set_index(["firm", "on"]), panel.iloc[[0, 3, 1, 4, 2, 5], :2]):
        table = bnlab.lagged(data, 1, context="firm")
        assert table.to_numpy().tolist() == [[1, 2, "p"], [2, 3, "p"], [7, 8, "q"], [8, 9, "q"]]
    with pytest.raises(ValueError, match=r"2021-05-0. 00:00:00 more than once.*`context`"):
        bnlab.lagged(mixed, 1)


def test_the_notes_name_the_first_break():
    data = series().assign(day=pd.date_range("2020-01-01", periods=600)).drop([9, 10, 300])
    assert "2 in all, the first after 2020-01-09" in learn(data, lags=1, **FAST).notes[1]


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (series(5), {"lags": 9}, "too few rows for lags=9"),
        (series(), {"lags": -1}, "lags: should be greater"),
        (series(), {"lags": 1, "required": [("a", "b[t-1]")]}, "runs into the past"),
        (series(), {"lags": 1, "tiers": [["a"], ["b[t-1]"]]}, "which is past"),
        (bnlab.lagged(series(), 1), {"lags": 1}, "already named as a lag"),
        (series(), {"context": "d"}, "unknown context column 'd'"),
        (series(9).assign(on=pd.to_datetime([None, *range(8)])), {"lags": 1}, "no date in 1"),
        (subjects(0) > 0, {"context": "who", "score": "bdeu"}, "cannot take a context out"),
        (subjects(0, 15, 2), {"context": "who", "lags": 1}, "another value in each of the 15 rows"),
        (
            series(9).assign(on=[*(f"2020-01-0{day}" for day in range(1, 9)), "2020-01-01T00:00"]),
            {"lags": 1},
            "more than once",
        ),
    ],
)
def test_bad_input_is_named(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        learn(data, **options)


@pytest.mark.parametrize("method", ["boss", "pc", "posterior"])
def test_a_context_takes_out_the_subjects(method):
    data = subjects(1).assign(z=lambda d: d.z + d.y)
    found = learn(data, method, context="who", seed=1)
    assert found.cpdag() == Graph("uvwxyz", undirected=[("y", "z")])


def test_a_users_learner_gets_what_the_context_leaves():
    data = subjects(1)

    def own(left, *, seed):
        assert np.allclose(left, data.drop(columns="who") - data.groupby("who").transform("mean"))
        return Graph(left)

    assert learn(data, own, context="who").nodes == tuple("uvwxyz")


def test_a_context_is_still_taken_out_where_values_are_missing():
    data = subjects(2)
    data.loc[::5, "u"] = np.nan
    for incomplete in ("drop", "impute"):
        assert not learn(data, context="who", incomplete=incomplete, **FAST).arcs


def test_fit_lags_the_series_for_a_graph_with_past_nodes():
    network = bnlab.fit(series(3000), TRUTH)
    rows = pd.DataFrame(0.0, range(2), NODES).assign(**{"a[t-1]": [0.0, 1.0]})
    rows = rows.drop(columns="c")  # which would tell of b too
    assert np.diff(network.predict(rows, "b")) == pytest.approx(0.6, abs=0.06)
    with pytest.raises(ValueError, match="'firm' is not a node"):
        bnlab.fit(series().assign(firm=1), TRUTH)


def test_learn_warns_of_a_series_or_of_groups_until_it_is_told():
    with pytest.warns(RowsWarning, match="give lags=1"):
        learn(series(), **FAST)
    with pytest.warns(RowsWarning, match="context='who'"):
        bnlab.edge_probabilities(subjects(0).sample(frac=1, random_state=0), score="bge")
    with warnings.catch_warnings(action="error"):
        learn(series(), lags=0, **FAST)
        learn(subjects(0), context="who", **FAST)


def test_random_walks_are_serial_even_beside_a_column_that_counts_the_rows():
    walks = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 3)).cumsum(axis=0))
    assert diagnose_rows(walks) == ([0, 1, 2], [])
    assert diagnose_rows(walks.assign(n=range(300))) == ([0, 1, 2], [])


@pytest.mark.parametrize(
    "options", [{"mechanism": "additive"}, {"columns": "mixed"}, {"discrete": 1}]
)
def test_independent_rows_are_quiet_however_they_are_sorted(options):
    data, _ = bnlab.simulate("sem", 1000, n_variables=8, degree=4, seed=3, **options)
    for table in [data, *(data.sort_values(name) for name in data)]:
        assert diagnose_rows(table) == ([], [])


def test_a_series_that_only_rises_is_no_copy_of_its_past():
    rng = np.random.default_rng(0)
    births = rng.normal(100, 10, 300)
    total = np.cumsum(np.roll(births, 1) + rng.normal(0, 3, 300))
    graph = bnlab.learn(pd.DataFrame({"births": births, "total": total}), lags=1)
    assert set(graph.arcs) == {("births[t-1]", "total"), ("total[t-1]", "total")}


def test_a_context_is_taken_out_of_the_rows_in_which_a_variable_was_not_set():
    rng = np.random.default_rng(0)
    site, targets = rng.integers(3, size=3_000), rng.choice(["x", "y", ""], 3_000)
    x, y = (np.where(targets == name, 0, 3 * site) + rng.standard_normal(3_000) for name in "xy")
    data = pd.DataFrame({"x": x, "y": y, "w": x + site + rng.standard_normal(3_000), "site": site})
    found = learn(data, context="site", targets=[name or None for name in targets.tolist()])
    assert found == Graph("xyw", [("x", "w")])


def test_steps_under_a_microsecond_set_the_order():
    data = series(50).assign(on=pd.date_range("2020", periods=50, freq="10ns"))
    assert bnlab.lagged(data[::-1], 1)["a[t-1]"].tolist() == data["a"].tolist()[:-1]


def test_a_panel_without_its_context_gives_a_warning_and_quarters_give_none():
    data = series(40).assign(year=np.repeat(range(2000, 2010), 4))
    with pytest.warns(DataWarning, match="give context='firm'"):
        bnlab.lagged(data.assign(firm=list("abcd") * 10), 1)
    with warnings.catch_warnings(action="error"):
        assert len(bnlab.lagged(data.assign(quarter=[1, 2, 3, 4] * 10), 1)) == 39


def test_fci_denies_that_the_past_is_a_cause_only_where_a_hidden_series_acts():
    own, other, hidden = np.random.default_rng(0).standard_normal((3, 2000))
    x = lfilter([1], [1, -0.6], own + hidden)
    found = learn(pd.DataFrame({"x": x, "y": other + np.roll(hidden, 1)}), "fci", lags=2)
    assert found.marked == (("x[t-1]", "<->", "y"),)
    n_judged = 0
    for seed in range(20):
        data, truth = bnlab.simulate("var", 2000, n_variables=6, seed=seed)
        found = learn(data, "fci", lags=1, test="fisher_z")
        if not compare(truth, found).adjacency_fn:  # an edge that cancels out looks like a collider
            n_judged += 1
            assert not [edge for edge in found.marked if edge[1] == "<->" and "[" in edge[0]]
    assert n_judged >= 5


def test_ges_directs_what_follows_from_time():
    data = series()[["a"]].assign(b=lambda d: d.a + np.random.default_rng(1).standard_normal(600))
    assert set(learn(data, "ges", lags=1, **FAST).arcs) == {("a[t-1]", "a"), ("a", "b")}
