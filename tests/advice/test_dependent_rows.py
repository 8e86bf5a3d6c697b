"""Time series, subjects and sorted tables, in which the true edges are known."""

import numpy as np
import pandas as pd
import pytest

import bnlab

SUBJECT = np.arange(300) // 20


def errors(n_columns=3):
    values = np.random.default_rng(0).normal(size=(300, n_columns))
    return pd.DataFrame(values, columns=list("abcdef")[:n_columns])


def firm(advice):
    return {frozenset(pair) for pair in advice.edges.query("firm")[["parent", "child"]].to_numpy()}


@pytest.mark.parametrize(
    "table",
    [errors().cumsum(), (errors() + 2).cumsum(), errors().add(np.arange(300) / 30, axis=0)],
    ids=["walks", "drifting walks", "trends"],
)
def test_unrelated_series_have_no_firm_edge_and_the_findings_ask_for_lags(table):
    advice = bnlab.advise(table, seed=0)
    assert "the rows are not independent" in set(advice.edges["doubt"])
    assert not firm(advice)
    assert "advise(data, lags=1)" in advice.findings[1]


def test_a_real_edge_between_random_walks_is_firm():
    table = errors().cumsum().assign(b=lambda walks: walks["a"] + walks["b"])
    assert firm(bnlab.advise(table, seed=0)) == {frozenset("ab")}


def test_subjects_in_any_order_have_no_firm_edge_and_the_findings_name_the_context():
    levels = 2 * np.random.default_rng(1).normal(size=(15, 4))[SUBJECT]
    table = (errors(4) + levels).assign(who=SUBJECT).sample(frac=1, random_state=0)
    advice = bnlab.advise(table, seed=0)
    assert len(advice.edges)
    assert not firm(advice)
    assert "advise(data, context='who')" in advice.findings[1]


@pytest.mark.parametrize("key", "abc")
def test_sorted_rows_keep_their_edges(key):
    advice = bnlab.advise(errors().cumsum(axis=1).sort_values(key), seed=0)
    assert firm(advice) == {frozenset("ab"), frozenset("bc")}
    assert "passed its checks" in advice.findings[1]


def test_lags_go_by_the_dates_and_give_a_lagged_effect():
    table = errors(2).assign(day=pd.date_range("2020-01-01", periods=300))
    table["b"] += 0.8 * table["a"].shift(fill_value=0)
    advice = bnlab.advise(table.sample(frac=1, random_state=0), lags=1, seed=0)
    (edge,) = advice.edges.query("firm").itertuples()
    assert (edge.parent, edge.child, edge.rests_on) == ("a[t-1]", "b", "time")
    (found,) = advice.effect("a[t-1]", "b").itertuples()
    assert found.effect_low < 0.8 < found.effect_high < found.effect_low + 0.3
    assert advice.columns.set_index("column").at["day", "use"] == "tells the time"
    assert len(bnlab.advise(errors(2).assign(who=SUBJECT), lags=1, context="who").table) == 285


def test_a_cause_that_alternates_down_the_rows_does_not_widen_its_effect():
    n = 300
    treated = np.arange(n) % 2 == 1
    data = pd.DataFrame({"a": treated, "y": 3 * treated + np.random.default_rng(0).normal(size=n)})
    found = bnlab.advise(data, tiers=[["a"], ["y"]], seed=0).effect("a", "y").iloc[0]
    width = 2 * 1.96 * (4 / n) ** 0.5  # for a difference of two means
    assert found["effect_high"] - found["effect_low"] == pytest.approx(width, rel=0.25)


@pytest.mark.parametrize("arrange", [np.sort, np.array])
def test_an_effect_on_clusters_has_about_the_interval_of_their_means(arrange):
    widths, cluster = [], np.arange(800) // 8
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, shared = arrange(rng.normal(size=100))[cluster], rng.normal(size=100)[cluster]
        table = pd.DataFrame({"x": x, "y": 0.5 * x + 0.7 * shared + rng.normal(size=800)})
        found = bnlab.advise(table, tiers=[["x"], ["y"]]).effect("x", "y").iloc[0]
        widths.append(found["effect_high"] - found["effect_low"])
    assert np.mean(widths) == pytest.approx(2 * 1.96 * ((0.7**2 + 1 / 8) / 100) ** 0.5, rel=0.2)


def test_the_order_of_the_columns_does_not_change_an_undirected_edge():
    table = errors(2).assign(b=lambda own: np.tanh(2 * own["a"]) + own["b"])
    first, second = (bnlab.advise(table[list(order)]).edges for order in ("ab", "ba"))
    assert not first["directed"].item()
    assert first["strength"].item() == pytest.approx(second["strength"].item())


def test_a_season_is_not_firmly_joined_to_the_year():
    """Given anything that grows with time, a later quarter means an earlier year."""
    time = np.arange(300)
    table = pd.DataFrame({"year": time // 4, "quarter": time % 4})
    advice = bnlab.advise(table.assign(size=time + 0.5 * errors()["a"]), seed=0)
    assert advice.probabilities.at["quarter", "year"] > 0.9
    assert not any("quarter" in pair for pair in firm(advice))


def test_a_sorted_experiment_keeps_its_edges_once_its_rows_are_said_to_be_independent():
    table = pd.DataFrame({"a": np.arange(300) // 20 * 0.1, "b": np.arange(300) % 20 * 0.1})
    table["c"] = table["a"] + table["b"] + 0.5 * errors()["c"]
    assert "set lags to 0" in " ".join(bnlab.advise(table, seed=0).findings)
    advice = bnlab.advise(table, lags=0, seed=0)
    assert firm(advice) == {frozenset("ac"), frozenset("bc")}
    assert "passed its checks" in advice.findings[1]


def test_the_methods_say_what_failed_and_give_no_instructions():
    advice = bnlab.advise(errors(2).cumsum(), seed=0)
    assert "We found that neighbouring rows are alike." in advice.methods
    assert "--lags" in " ".join(advice.findings)
    assert "--lags" not in advice.methods


def test_an_interval_that_the_order_of_the_rows_widens_says_so():
    """The cases come before the controls."""
    table = errors(2).assign(b=lambda own: own["a"] + own["b"])
    table = table.sort_values("b", key=lambda b: b < 0, kind="stable")
    found, plain = (
        bnlab.advise(table, tiers=[["a"], ["b"]], lags=lags, seed=0).effect("a", "b").iloc[0]
        for lags in (None, 0)
    )
    widths = [one["effect_high"] - one["effect_low"] for one in (found, plain)]
    assert plain["widened"] == 1 < found["widened"]
    assert widths[0] / widths[1] == pytest.approx(found["widened"], rel=0.2)
