"""Planted models, on which what the advice should say is known."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import bnlab
from bnlab.advice.effects import effect
from bnlab.advice.network import find_network
from bnlab.advice.question import ask
from bnlab.core.files import BUNDLED


def network(table, **options):
    return find_network(ask(pd.DataFrame(table), **options))


def pairs(edges):
    return {"".join(sorted(pair)) for pair in zip(edges["parent"], edges["child"], strict=True)}


def normal(n_columns, n_cases):
    return np.random.default_rng(0).normal(size=(n_columns, n_cases))


@pytest.fixture(scope="module")
def simpson():
    """The sicker get more of a drug that helps, so that it seems to harm."""
    sickness, a, b = normal(3, 400)
    drug = sickness + 0.7 * a
    return pd.DataFrame({"sickness": sickness, "drug": drug, "health": drug - 3 * sickness + b})


@pytest.fixture(scope="module")
def advice(simpson):
    tiers = [[name] for name in simpson]
    return bnlab.advise(simpson, tiers=tiers, outcome="health", seed=0, workers=1)


def test_two_effects_of_one_measurement_are_not_joined():
    age, g, p = normal(3, 5000)
    table = {"a": age, "g": age + 0.5 * g, "p": age + 0.5 * p}
    found = network(table)
    assert pairs(found.edges[found.edges["firm"]]) == pairs(found.edges) == {"ag", "ap"}
    assert not found.failures
    assert "gp" in pairs(network(table, bins=3).edges)


def test_an_edge_from_an_error_of_measurement_is_sure_but_not_firm():
    age, error, g, p = normal(4, 5000)
    edges = network({"a": age + 0.5 * error, "g": age + g, "p": age + p}).edges
    assert pairs(edges[edges["probability"] >= 0.9]) == {"ag", "ap", "gp"}
    assert pairs(edges[edges["doubt"] == "weak"]) == {"gp"}
    assert pairs(edges[edges["firm"]]) == {"ag", "ap"}


def test_sign_and_strength_are_those_of_the_partial_correlation(advice, simpson):
    precision = np.linalg.inv(simpson.corr())
    edges = advice.edges.set_index(["parent", "child"])
    for i, name in enumerate(["sickness", "drug"]):
        partial = -precision[i, 2] / np.sqrt(precision[i, i] * precision[2, 2])
        found = edges.loc[(name, "health")]
        assert found["sign"] * found["strength"] == pytest.approx(partial, abs=0.02)


def test_memory_does_not_grow_with_the_square_of_the_rows():
    x, error = normal(2, 5000)
    table = {"x": x, "y": x + error}
    network(table)  # which compiles and imports
    tracemalloc.start()
    network(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2


def test_an_edge_that_falls_and_rises_has_no_sign():
    x, error = normal(2, 500)
    (edge,) = network({"x": x, "y": x**2 + 0.5 * error}).edges.itertuples()
    assert (edge.sign, edge.firm) == (0, True)


def test_an_effect_is_adjusted_for_the_confounder_that_reverses_it(advice, simpson):
    assert simpson["drug"].corr(simpson["health"]) < -0.4
    for cause, wanted in {"drug": 1, "sickness": -2}.items():
        (found,) = advice.effect(cause, "health").itertuples()
        assert found.effect_low < wanted < found.effect_high < found.effect_low + 0.4
    back = advice.effect("health", "drug").iloc[0]
    assert back[["effect", "effect_low", "effect_high", "probability"]].tolist() == [0] * 4


def test_an_effect_between_states_is_the_back_door_formula():
    z, x, y = np.random.default_rng(0).random((3, 4000))
    z = z < 0.5
    x = x < 0.2 + 0.6 * z
    y = y < 0.6 + 0.2 * x - 0.5 * z
    found = effect(network({"z": z, "x": x, "y": y}, tiers=[["z"], ["x"], ["y"]]).drawn, 1, 2)
    wanted = sum(
        (z == k).mean() * (y[x & (z == k)].mean() - y[~x & (z == k)].mean()) for k in (0, 1)
    )
    assert found["effect"].tolist() == pytest.approx([-wanted, wanted], abs=0.005)


def test_a_weak_effect_in_a_trial_has_the_interval_of_a_t_test():
    x = np.arange(200) % 2
    y = 0.1 * x + normal(1, 200)[0]
    found = network({"x": x, "y": y}, tiers=[["x"], ["y"]])
    assert found.edges.empty
    ends = effect(found.drawn, 0, 1).loc[0, ["effect_low", "effect_high"]].tolist()
    assert ends == pytest.approx(ttest_ind(y[1::2], y[::2]).confidence_interval(), abs=0.02)


def test_an_outcome_that_is_missing_wherever_its_cause_is_high_keeps_its_effect():
    x, error, chance = normal(3, 1000)
    tiers, y = [["x"], ["y"]], 2 * x + error
    found = network({"x": x, "y": np.where(x > 1, np.nan, y)}, tiers=tiers)
    assert "y is nearly always missing at some values of x" in str(found.failures[0])
    assert effect(found.drawn, 0, 1).at[0, "effect"] == pytest.approx(2, abs=0.1)
    assert not network({"x": x, "y": np.where(chance > 0, np.nan, y)}, tiers=tiers).failures


def test_confounders_that_interact_make_no_firm_edge_and_no_effect():
    a, b, x, y = normal(4, 1000)
    table = {"a": a, "b": b, "x": a + b + a * b + x, "y": a + b + a * b + y}
    found = network(table, tiers=[["a", "b"], ["x"], ["y"]])
    assert effect(found.drawn, 2, 3).at[0, "effect"] == pytest.approx(0, abs=0.1)
    assert pairs(found.edges[found.edges["firm"]]) == {"ax", "ay", "bx", "by"}


def test_a_sum_of_columns_is_set_aside_or_else_fails_a_check():
    a, b, error = normal(3, 500)
    table = {"a": a, "b": b, "t": a + b, "y": a + error}
    assert pairs(network(table).edges) == {"ay"}
    assert "add up" in " ".join(map(str, network(table, continuous="t").failures))


def test_states_are_compared_with_the_commonest_and_a_lack_of_overlap_is_named():
    z, error, chance = normal(3, 600)
    x = np.where(z > 1, "a", np.where(chance > 0.3, "b", "c"))
    table = pd.DataFrame({"z": np.digitize(z, [0, 1]), "x": x})
    table["y"] = table["z"] + (x == "b") + error
    found = effect(network(table, tiers=[["z"], ["x"], ["y"]]).drawn, 1, 2).set_index("cause_to")
    assert set(found["cause_from"]) == {"c"}
    assert found.at["b", "adjusted_for"] == ["z"]
    assert found.at["b", "effect_low"] < 1 < found.at["b", "effect_high"] < 1.4
    assert found.at["a", "overlap"] == "none"
    assert np.isnan(found.at["a", "effect"])


def test_no_path_is_rarer_than_its_arc():
    advice = bnlab.advise(bnlab.simulate("sem", 60, n_variables=6, degree=3, seed=0)[0], seed=0)
    assert advice.edges["probability"].min() < 0.9
    for edge in advice.edges.itertuples():
        paths = [advice.effect(*pair).at[0, "probability"] for pair in (edge[1:3], edge[2:0:-1])]
        assert paths[0] >= edge.direction_probability
        assert sum(paths) >= edge.probability - 1e-9


def test_skewed_errors_suggest_a_direction_and_do_not_decide_it():
    x, error = np.random.default_rng(0).exponential(size=(2, 500))
    (edge,) = network({"y": x + error, "x": x}).edges.itertuples()
    assert (edge.parent, edge.directed, edge.rests_on) == ("x", False, "shape")


def test_a_sign_that_depends_on_an_undecided_direction_is_undecided(simpson):
    edges = network(simpson).edges
    assert not edges["directed"].any()
    signs = {frozenset(edge[1:3]): edge.sign for edge in edges.itertuples()}
    assert signs[frozenset(["drug", "health"])] == 0
    assert signs[frozenset(["sickness", "health"])] == -1


def test_a_treatment_given_by_site_is_not_said_to_have_no_effect():
    site, (x, error) = np.arange(200) // 10, normal(2, 200)
    table = pd.DataFrame({"site": site, "treated": site % 2, "x": x, "y": site % 2 + x + error})
    with pytest.raises(ValueError, match="never varies within one site"):
        bnlab.advise(table, context="site", seed=0, workers=1).effect("treated", "y")


def test_the_sign_of_two_words_says_which_way_is_up():
    dose = np.array(["high", "low"] * 100)
    table = pd.DataFrame({"dose": dose, "y": 2 * (dose == "high") + normal(1, 200)[0]})
    advice = bnlab.advise(table, tiers=[["dose"], ["y"]], outcome="y", seed=0, workers=1)
    assert "dose from high to low (negative)" in advice.findings[0]


def test_an_undecided_edge_gives_no_sure_effect_either_way():
    """Here the score prefers one direction, as it often does between states and measurements."""
    group, error = normal(2, 2000)
    found = network({"group": group > 0, "size": 3 * (group > 0) + error})
    assert not found.edges["directed"].any()
    for cause, outcome in [(0, 1), (1, 0)]:
        row = effect(found.drawn, cause, outcome).iloc[-1]
        assert row["probability"] == pytest.approx(0.5, abs=0.06)
        assert row["effect_low"] == 0


def test_the_findings_lead_with_the_outcome_and_mark_what_was_stated(advice):
    assert advice.findings[0].startswith("What appears to act directly on health: sickness (neg")
    assert set(advice.edges["directed_by"]) == {"knowledge"}
    assert "tiers: sickness; drug; health" in advice.methods
    assert all(sentence.split(".")[0] in advice._repr_html_() for sentence in advice.findings)


def test_the_file_agrees_with_the_edges(advice, tmp_path):
    advice.save(tmp_path, forecast=False)
    assert bnlab.load_network(tmp_path / "network.bif").graph == advice.graph
    assert all(isinstance(kind, pd.CategoricalDtype) for kind in advice.data.dtypes)


def test_knowledge_that_the_data_contradict_gets_a_warning():
    a, b, error = normal(3, 1000)
    table = {"a": a, "b": b, "c": a + b + error}
    assert not any("go against" in note for note in network(table, tiers=[["a"], ["c"]]).notes)
    assert "They point from a to c" in network(table, tiers=[["c"], ["a"]]).notes[-1]
    assumed = network(table, required=[("a", "b")])
    assert "show no edge from a to b" in assumed.notes[-1]
    assert pairs(assumed.edges[~assumed.edges["firm"]]) == {"ab"}
    assert "one tier alone" in network(table, tiers=[["a", "b"]]).notes[-1]


def test_experiments_direct_an_edge():
    a, error, dose = normal(3, 600)
    is_set = np.arange(600) >= 300
    table = {"a": a, "b": np.where(is_set, dose, a + 0.5 * error), "set": np.where(is_set, "b", "")}
    (edge,) = network(table, targets="set").edges.itertuples()
    assert (edge.parent, edge.child, edge.directed_by) == ("a", "b", "data")


def test_a_batch_is_suggested_and_can_be_taken_out():
    a, b = normal(2, 300)
    batch = np.arange(300) // 10
    shift = np.random.default_rng(1).normal(size=30)[batch]
    table = pd.DataFrame({"a": a + shift, "b": b + shift, "batch": batch})
    assert "See batch (by its name)" in bnlab.advise(table, seed=0, workers=1).findings[-1]
    assert pairs(network(table, drop="batch").edges) == {"ab"}
    assert network(table, context="batch").edges.empty


def test_parents_have_no_cap_and_one_that_binds_fails_a_check():
    *causes, error = normal(6, 500)
    table = dict(zip("abcde", causes, strict=True)) | {"y": sum(causes) + error}
    assert pairs(network(table).edges) == {f"{one}y" for one in "abcde"}
    advice = bnlab.advise(pd.DataFrame(table), max_parents=2, seed=0, workers=1)
    assert advice.findings[1].startswith("The model failed a check")
    assert "more direct causes than the 2 allowed" in advice.findings[1]
    assert "9 in 10" not in " ".join(advice.findings)
    with pytest.warns(UserWarning, match="failed a check"):
        advice.effect("a", "y")


def test_few_rows_get_no_share_of_real_edges(simpson):
    findings = bnlab.advise(simpson[:65], seed=0, workers=1).findings
    assert findings[1].startswith("With only 65 rows, even a firm edge may be false")


@pytest.mark.slow
def test_sachs_with_its_conditions_taken_out_agrees_with_the_reference():
    truth = bnlab.simulate("table", 853, name="sachs", seed=0)[1]
    cells = pd.read_csv(BUNDLED / "data" / "sachs" / "cells.csv")
    edges = network(cells, context="condition").edges
    known = {"".join(sorted(arc)) for arc in truth.arcs}
    assert len(edges) >= 8
    assert len(pairs(edges) & known) >= 0.8 * len(edges)
    assert network(cells, drop="condition").failures


@pytest.mark.parametrize("slope", [-1, 1])
def test_one_graph_in_forty_decides_neither_end_of_an_interval(slope):
    x, error = normal(2, 200)
    drawn = network({"x": x, "y": slope * x + error}).drawn
    forward = np.array([[False, True], [False, False]])
    for n_reversed, is_clear in ((1, True), (2, False)):
        members = np.array([forward.T] * n_reversed + [forward] * (40 - n_reversed))
        found = effect(drawn._replace(members=members, reaches=members), 0, 1).iloc[0]
        assert (found["effect_low"] * found["effect_high"] > 0) == is_clear


def test_the_methods_name_what_was_set_aside_and_how_effects_were_found(advice, simpson):
    assert "total effects on health" in advice.methods
    methods = bnlab.advise(simpson.assign(same=1), seed=0).methods
    assert "We set aside same (one value)." in methods
    assert "total effects" not in methods
