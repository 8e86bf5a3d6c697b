"""Fitted networks, against models that were planted."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bnlab
from bnlab.core.frames import Column, DataWarning
from bnlab.models.network import network_digest
from bnlab.models.regressions import fit_regression, fit_with_hurdle

N = 4_000


def fit(data, *arcs, **options):
    return bnlab.fit(data, bnlab.Graph(data, arcs), **options)


def confounded(n=N):
    """z causes both x and y, and a unit of x adds 2 to y."""
    z, own, error = np.random.default_rng(0).standard_normal((3, n))
    return pd.DataFrame({"z": z, "x": z + own, "y": 50 + 2 * (z + own) + 3 * z + error})


CONFOUNDED = [("z", "x"), ("z", "y"), ("x", "y")]


def test_seeing_differs_from_doing_as_in_the_planted_model():
    network = fit(confounded(), *CONFOUNDED)
    done, seen = (network.query("y", seed=0, **{how: {"x": 1}}) for how in ("do", "given"))
    assert done[["mean", "sd"]].tolist() == pytest.approx([52, 10**0.5], abs=0.15)
    assert seen[["mean", "sd"]].tolist() == pytest.approx([53.5, 5.5**0.5], abs=0.15)
    drawn = network.sample(N, do={"x": 1}, seed=0)
    assert (drawn["x"] == 1).all()
    assert drawn["y"].mean() == pytest.approx(done["mean"], abs=0.15)


def test_a_prediction_uses_whatever_each_row_has():
    rows = pd.DataFrame({"x": [1, np.nan, 1, np.nan], "y": [55, 55, np.nan, np.nan]}, list("abcd"))
    found = fit(confounded(), *CONFOUNDED).predict(rows, "z")
    assert found.to_dict() == pytest.approx(
        {"a": 10 / 11, "b": 25 / 30, "c": 0.5, "d": 0}, abs=0.05
    )


def test_nonlinear_effects_interactions_and_skewed_errors_are_found():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, N))
    data = pd.DataFrame({"a": a, "b": b, "y": 2 * np.sin(2 * a) + a * b + rng.exponential(size=N)})
    network = fit(data, ("a", "y"), ("b", "y"))
    found = network.query("y", given={"a": 0.8, "b": -1}, seed=0)
    law = stats.expon(2 * np.sin(1.6) - 0.8)
    expected = [law.mean(), 1, *law.ppf([0.25, 0.5, 0.75])]
    assert found[["mean", "sd", "25%", "50%", "75%"]].tolist() == pytest.approx(expected, abs=0.15)
    words = re.sub("<.*?>", "", network._repr_html_())
    assert re.search(r"non-normal errors, on a \(nonlinear\).* and a × b", words)


def test_a_part_is_predicted_from_its_exact_total():
    data = confounded(300)[["z", "x"]].assign(total=lambda d: d["z"] + d["x"])
    found = fit(data, ("z", "x"), ("z", "total"), ("x", "total")).predict(data.head(), "z")
    assert found.tolist() == pytest.approx(data["z"].head().tolist(), abs=1e-4)


def test_a_lognormal_child_keeps_its_quantiles():
    x, error = np.random.default_rng(0).standard_normal((2, N))
    network = fit(pd.DataFrame({"x": x, "y": np.exp(x + error)}), ("x", "y"))
    found = network.query("y", given={"x": 1}, seed=0)[["mean", "2.5%", "50%", "97.5%"]]
    assert found.tolist() == pytest.approx(np.exp([1.5, -0.96, 1, 2.96]), rel=0.12)


def test_a_tie_at_the_end_of_a_range_is_not_drawn_as_a_long_tail():
    rng = np.random.default_rng(0)
    pressure = rng.normal(70, 12, N).round() * (rng.random(N) > 0.05)
    drawn = fit(pd.DataFrame({"pressure": pressure})).sample(N, seed=0)["pressure"]
    assert drawn.min() > -5
    assert (drawn < 20).mean() == pytest.approx(0.05, abs=0.02)


def test_discrete_and_tied_children_have_their_planted_chances():
    rng = np.random.default_rng(0)
    x, *errors = rng.standard_normal((4, N))
    logits = np.outer(x, [0, 1, -1]) + rng.gumbel(size=(N, 3))
    columns = {
        "x": x,
        "yes": x + errors[0] > 0,
        "rating": 10 * np.searchsorted([-1, 0, 2], x + errors[1]),
        "spent": np.maximum(x + errors[2] - 1, 0),
        "kind": np.array(["a", "b", "c"])[logits.argmax(axis=1)],
    }
    network = fit(pd.DataFrame(columns), *[("x", child) for child in list(columns)[1:]])
    expected = {
        "yes": {False: stats.norm.cdf(-1), True: stats.norm.cdf(1)},
        "rating": dict(enumerate(np.diff(stats.norm.cdf([-9, -1, 0, 2, 9], 1)))),
        "kind": dict(zip("abc", special.softmax([0, 1, -1]), strict=True)),
    }
    expected["rating"] = {10 * level: chance for level, chance in expected["rating"].items()}
    for child, chances in expected.items():
        found = network.query(child, given={"x": 1})
        assert found.attrs["exact"]
        assert found.to_dict() == pytest.approx(chances, abs=0.03)
    spent = network.sample(N, do={"x": 1}, seed=0)["spent"]
    assert [(spent == 0).mean(), spent.mean()] == pytest.approx([0.5, stats.norm.pdf(0)], abs=0.04)
    # The mean of x where x + error > 0 is 1 / sqrt(pi).
    found = network.query("x", given={"yes": True}, seed=0)
    assert found["mean"] == pytest.approx(np.pi**-0.5, abs=0.05)


@pytest.mark.parametrize(("on_zero", "on_size"), [(0, 0.5), (0.7, 0), (-0.5, 0.5)])
@pytest.mark.parametrize("kind", ["cost", "visits"])
def test_parents_can_act_apart_on_whether_a_value_is_zero_and_on_its_size(kind, on_zero, on_size):
    n, rng = 20_000, np.random.default_rng(0)
    x, *errors = rng.standard_normal((3, n))
    latent = on_size * x + errors[0] / 2
    sizes = np.exp(latent) if kind == "cost" else 1 + np.searchsorted([-0.5, 0, 0.5, 1], latent)
    data = pd.DataFrame({"x": x, "y": sizes * (on_zero * x + errors[1] > 0.7)})
    network = fit(data, ("x", "y"))
    for at in (-1, 1):
        law, chance = stats.norm(on_size * at, 0.5), stats.norm.sf(0.7, on_zero * at)
        size = np.exp(law.mean() + 1 / 8) if kind == "cost" else 1 + law.sf([-0.5, 0, 0.5, 1]).sum()
        drawn = network.sample(n, do={"x": at}, seed=0)["y"]
        found = network.query("y", do={"x": at}, seed=0)
        mean = found["mean"] if kind == "cost" else found @ found.index
        assert [mean, drawn.mean()] == pytest.approx([chance * size] * 2, rel=0.12)
        assert (drawn > 0).mean() == pytest.approx(chance, abs=0.02)
        assert drawn.isin(data["y"]).all()
    # Bayes's rule, from the planted chance of a zero
    weights = stats.norm.pdf(grid := np.linspace(-6, 6, 601)) * stats.norm.cdf(0.7, on_zero * grid)
    found = network.query("x", given={"y": 0}, seed=0)["mean"]
    assert found == pytest.approx(np.average(grid, weights=weights), abs=0.04)


def test_the_chances_of_a_hurdle_add_up_to_one_and_are_those_of_its_draws():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    y = (1 + np.searchsorted([-0.5, 0.5], x)) * (rng.random(200) < 0.4)
    own = fit_with_hurdle(Column(y, 5), [Column(x, 0)], {0: np.arange(5.0)}, 1)
    assert own.describe(["x"]).startswith("Hurdle")
    chances = np.exp(own.log_density(np.arange(5), [np.array([1.0])]))
    drawn = own.draw(stats.norm.ppf((np.arange(N) + 0.5) / N), [np.array([1.0])])
    assert np.bincount(drawn, minlength=5) / N == pytest.approx(chances, abs=1e-3)


@pytest.mark.parametrize("form", ["normal", "skewed", "lognormal"])
@pytest.mark.parametrize("n", [12, 500])
def test_draws_follow_the_density(form, n):
    rng = np.random.default_rng(0)
    x, error = rng.standard_normal((2, n))
    y = {"normal": x + error, "skewed": 3 * x + error**2, "lognormal": np.exp(x + error)}[form]
    conditional, given = fit_regression(Column(y, 0), [Column(x, 0)]), [np.array([0.5])]
    noise = np.linspace(-5, 5, 20_001)
    values = conditional.draw(noise, given)
    below = integrate.cumulative_trapezoid(np.exp(conditional.log_density(values, given)), values)
    assert below == pytest.approx(stats.norm.cdf(noise[1:]), abs=1e-3)


def test_a_table_has_half_a_case_added_to_every_count_so_unseen_ones_are_valid():
    a = pd.Categorical(["u", "u", "u", "v"], ["v", "u", "never"])
    network = fit(pd.DataFrame({"a": a, "b": [7, 7, 3, 3]}), ("a", "b"))
    found = network.predict(pd.DataFrame({"a": ["u", "never"]}), "b")
    assert found.to_dict("list") == {3: [pytest.approx(3 / 8), 0.5], 7: [pytest.approx(5 / 8), 0.5]}
    assert network.to_pgmpy().get_cpds("a").values == pytest.approx(np.array([1.5, 3.5, 0.5]) / 5.5)


def typed(n=200):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(n)
    days = pd.to_timedelta((100 * x + 10 * rng.standard_normal(n)).round(), "D")
    columns = {
        "x": x.astype(np.float32),
        "when": pd.Timestamp("2020-01-01") + days,
        "zoned": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + days * 1.001,
        "lasted": days,
        "age": pd.array((40 + 10 * x + rng.standard_normal(n)).round(), "Int64"),
        "flag": x + rng.standard_normal(n) > 0,
        "<b>": pd.array(rng.choice(["p", "<i>"], n), "string"),
        "size": pd.Categorical(rng.choice(["S", "L"], n), ["S", "M", "L"], ordered=True),
        7: rng.integers(3, size=n),
        "fixed": 0.1,
    }
    data = pd.DataFrame(columns)
    return data, fit(data, *[("x", name) for name in list(data)[1:]], ("size", "age"))


def test_samples_and_answers_have_the_tables_own_types():
    data, network = typed()
    drawn = network.sample(50, seed=0)
    pd.testing.assert_series_equal(drawn.dtypes, data.dtypes)
    assert (drawn["when"] == drawn["when"].dt.normalize()).all()
    found = network.query("when", given={"x": 1}, seed=0)
    assert abs(found["mean"] - pd.Timestamp("2020-04-10")) < pd.Timedelta(days=3)
    assert pd.Timedelta(days=8) < found["sd"] < pd.Timedelta(days=12)
    ages = network.predict(pd.DataFrame({"when": [pd.Timestamp("2020-04-10")], "size": "M"}), "age")
    assert ages[0] == pytest.approx(50, abs=0.5)
    assert 0 < network.query("size", seed=0)["M"] < 0.02
    assert network.sample(1, do={"age": 40.5})["age"][0] == 40.5
    assert "<i>" not in network._repr_html_()
    with pytest.raises(ValueError, match="'when' takes dates, not 3"):
        network.query("x", given={"when": 3})
    with pytest.warns(DataWarning, match="'x' = 9 is outside the values that were fitted"):
        network.query("flag", do={"x": 9})


@pytest.mark.slow
@pytest.mark.parametrize(("name", "by"), [("z", "x"), ("x", "z"), ("y", "x")])
def test_values_that_are_missing_at_random_leave_no_bias(name, by):
    data = confounded(1_500)
    lost = np.random.default_rng(1).random(len(data)) < special.expit(2 * data[by])
    network = fit(data.assign(**{name: data[name].mask(lost)}), *CONFOUNDED)
    mean, sd = data[name].mean(), data[name].std()
    assert data[name][~lost].mean() < mean - 0.3 * sd
    assert network.query(name, seed=0)["mean"] == pytest.approx(mean, abs=0.06 * sd)
    assert network.query("y", do={"x": 1}, seed=0)["mean"] == pytest.approx(52, abs=0.3)
    assert "imputed" in network.notes[0]


def test_a_table_with_missing_values_nears_the_planted_chances():
    rng = np.random.default_rng(0)
    cause = rng.random(N) < 0.3
    effect = cause ^ (rng.random(N) < 0.2)
    recorded = pd.Series(cause, dtype="boolean").mask(effect & (rng.random(N) < 0.6))
    network = fit(pd.DataFrame({"cause": recorded, "effect": effect}), ("cause", "effect"))
    assert recorded.mean() < 0.24
    assert network.query("cause")[True] == pytest.approx(0.3, abs=0.025)
    assert network.query("effect", do={"cause": True})[True] == pytest.approx(0.8, abs=0.04)


def test_a_variable_is_not_fitted_to_the_rows_in_which_it_was_set():
    data = confounded()[["z", "x"]]
    data.loc[::2, "x"] = 5.0
    data.index = pd.Index(["x", None] * (N // 2), name="targets")
    found = fit(data, ("z", "x")).query("x", given={"z": 1}, seed=0)
    assert found[["mean", "sd"]].tolist() == pytest.approx([1, 1], abs=0.08)
    with pytest.raises(ValueError, match="'x' was set in every row"):
        fit(data.iloc[::2], ("z", "x"))


def test_a_cpdag_is_extended_and_an_effect_that_rests_on_the_choice_says_so():
    data = confounded(100)
    network = bnlab.fit(data, bnlab.Graph(data, undirected=[("z", "x"), ("x", "y")]))
    assert set(network.chosen_arcs) == set(network.graph.arcs) != {("z", "x"), ("y", "x")}
    assert len(network.chosen_arcs) == 2
    assert "left these directions open" in network._repr_html_()
    with pytest.warns(DataWarning, match="rests on the direction of"):
        network.sample(1, do={"x": 0})


@pytest.mark.parametrize(
    ("change", "edges", "message"),
    [
        ({}, {"arcs": [("z", "x"), ("x", "y"), ("y", "z")]}, "has the cycle"),
        ({}, {"marked": [("z", "<->", "x")]}, "has the marked edge"),
        ({"w": 1}, {}, "only in the data: 'w'"),
        ({"z": np.nan}, {}, "every value of 'z' is missing"),
        ({"z": list("abcdefghijklmnopqrst")}, {}, "'z' looks like an identifier"),
        ({"z": np.inf}, {}, "'z' takes finite numbers"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_its_cause(change, edges, message):
    with pytest.raises(ValueError, match=message):
        bnlab.fit(confounded(20).assign(**change), bnlab.Graph("zxy", **edges))


def test_a_fitted_network_is_a_source():
    data, network = typed()
    options = {"noise": 0.1, "missing": 0.1, "intervened": 0.5}
    drawn, truth = bnlab.simulate("network", 30, name=network, seed=0, **options)
    assert (set(drawn), truth) == (set(data), network.graph)
    digests = [network_digest(one) for one in (network, typed()[1], typed(201)[1])]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.slow
def test_a_study_sends_a_fitted_network_to_its_workers():
    source = {"kind": "network", "name": fit(confounded(), ("z", "x"), ("x", "y"))}
    study = {"replicates": 2, "n_cases": 500, "n_test": 20, "sources": source, "learners": "pc"}
    assert bnlab.run_study(study, workers=2).summary()["undirected_f1"].tolist() == [1]


def test_the_chances_of_a_rating_with_few_cases_in_each_state_add_up_to_one():
    data = pd.DataFrame({"x": np.arange(8) + 0.5, "rating": [1, 1, 2, 1, 3, 2, 3, 3]})
    network = fit(data, ("x", "rating"))
    low, high = (network.query("rating", do={"x": x}) for x in (0.5, 7.5))
    assert (low.idxmax(), high.idxmax()) == (1, 3)
    drawn = network.sample(N, do={"x": 7.5}, seed=0)["rating"].value_counts(normalize=True)
    assert np.allclose(drawn.sort_index(), high, atol=0.03)


def test_a_variable_can_have_more_parents_than_a_search_has_room_for():
    rng = np.random.default_rng(0)
    causes = pd.DataFrame(rng.standard_normal((500, 60))).add_prefix("x")
    total = causes.sum(axis=1)
    data = causes.assign(y=total + rng.standard_normal(500))
    network = fit(data, *((name, "y") for name in causes))
    assert network.predict(causes[:50], "y").corr(total) > 0.99
    with pytest.raises(ValueError, match="or for 'additive', which has room for 40"):
        bnlab.local_score(data, "y", list(causes))


def test_a_value_that_is_set_is_kept_even_if_the_columns_type_cannot_hold_it():
    network = fit(pd.DataFrame({"dose": np.arange(50, dtype=np.uint8)}))
    with pytest.warns(DataWarning, match="extrapolation"):
        assert network.sample(2, do={"dose": 300})["dose"].tolist() == [300, 300]
    assert network.sample(2, do={"dose": 7})["dose"].dtype == np.uint8


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_the_commonest_value_is_known_in_single_precision(dtype):
    x, z, noise, size = np.random.default_rng(0).standard_normal((4, 2000))
    data = pd.DataFrame({"x": x, "z": z, "fee": 0.1 + (x > noise) * np.exp(z + size / 3)})
    network = bnlab.fit(
        data.astype({"fee": dtype}), bnlab.Graph(data, [("x", "fee"), ("z", "fee")])
    )
    # The mean of a standard normal that is below another is -1 / sqrt(pi).
    found = network.query("x", given={"fee": 0.1}, seed=0)["mean"]
    assert found == pytest.approx(-(np.pi**-0.5), abs=0.1)
