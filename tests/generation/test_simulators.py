import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.generation import mechanisms

SYSTEMS = {
    "genes": lambda rng: mechanisms.regulatory_network(25, rng),
    "traffic": lambda rng: mechanisms.computer_network(mechanisms.draw_routes(7, 8, rng), rng),
}
OPTIONS = {"genes": {"n_variables": 12}, "traffic": {}}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", SYSTEMS)
def test_with_all_else_fixed_a_variable_responds_to_exactly_its_parents(kind, seed):
    rng = np.random.default_rng(seed)
    system, values, noise = SYSTEMS[kind](rng), {}, {}
    for name, equation in system.equations.items():
        noise[name] = rng.standard_normal(20)
        values[name] = equation(values, noise[name])
    responses = {
        (cause, effect)
        for cause in values
        for effect, equation in system.equations.items()
        if not np.array_equal(
            equation(values | {cause: values[cause] / 2}, noise[effect]), values[effect]
        )
    }
    assert responses == set(system.truth.arcs)
    assert nx.is_directed_acyclic_graph(system.truth.to_networkx())


@pytest.mark.parametrize("kind", SYSTEMS)
def test_cut_points_are_thirds_that_ignore_the_sample(kind):
    (few, first), (many, second) = (
        bnlab.simulate(kind, n, seed=1, **OPTIONS[kind]) for n in (2, 6000)
    )
    assert first == second
    pd.testing.assert_frame_equal(few, many[:2])
    for name in many:
        shares = many[name].value_counts(normalize=True)[["low", "normal", "high"]]
        np.testing.assert_allclose(shares, 1 / 3, atol=0.05)


def test_hill_kinetics_give_half_activity_at_the_threshold():
    levels = {"u": np.array([0, 2, 6, 1e9])}
    for activates, expected in ((True, [0, 0.5, 0.9, 1]), (False, [1, 0.5, 0.1, 0])):
        level = mechanisms.steady_level(
            [mechanisms.Site("u", activates, 2, 2)], levels, np.zeros(4)
        )
        np.testing.assert_allclose(level, 0.05 + 0.95 * np.array(expected))


def test_a_link_obeys_the_textbook_queue_and_littles_law():
    system = mechanisms.computer_network({"F": ["L"]}, np.random.default_rng(0))
    zero, rho = np.zeros(2), np.array([0.5, 1.5])
    capacity = 1 / (system.equations["utilisation_L"]({"load_F": np.ones(2)}, zero) - 0.2)
    loss = (1 - rho) * rho**10 / (1 - rho**11)
    held = rho / (1 - rho) - 11 * rho**11 / (1 - rho**11)
    np.testing.assert_allclose(system.equations["loss_L"]({"utilisation_L": rho}, zero), loss)
    delay = system.equations["delay_F"]({"utilisation_L": rho}, zero)
    np.testing.assert_allclose(delay, 1 + 1000 * held / (rho * capacity * (1 - loss)))


@pytest.mark.parametrize("options", [{"kind": "genes"}, {"kind": "random", "shape": "scale_free"}])
def test_hubs_have_far_more_children_than_chance_gives(options):
    def most_children(**options):
        truth = bnlab.simulate(n_cases=1, n_variables=500, seed=0, **options)[1]
        return max(degree for _, degree in truth.to_networkx().out_degree)

    assert most_children(**options) > 2 * most_children(kind="random")


def test_erdos_renyi_joins_each_pair_with_one_probability():
    rng = np.random.default_rng(0)
    networks = (
        bnlab.random_network(5, max_parents=4, shape="erdos_renyi", seed=rng) for _ in range(1500)
    )
    sizes = np.array([len(network.graph.arcs) for network in networks])
    np.testing.assert_allclose([sizes.mean(), sizes.var()], [5, 2.5], rtol=0.1)  # Binomial(10, 1/2)


def test_max_states_spreads_the_numbers_of_states():
    data, _ = bnlab.simulate("random", 1, n_variables=60, n_states=2, max_states=4, seed=0)
    assert {len(data[name].cat.categories) for name in data} == {2, 3, 4}
    with pytest.raises(ValueError, match="max_states=2 is below n_states=3"):
        bnlab.random_network(5, max_states=2)


def test_noise_makes_that_share_of_the_same_data_set_wrong():
    clean, some, more = (
        bnlab.simulate("genes", 5000, n_variables=6, seed=0, noise=share)[0]
        for share in (0, 0.1, 0.3)
    )
    assert (clean != some).mean(axis=None) == pytest.approx(0.1, abs=0.01)
    assert (clean != more).mean(axis=None) == pytest.approx(0.3, abs=0.01)
    assert ((clean == some) | (some == more)).all(axis=None)
    wrong = more[(clean == "low") & (more != "low")].melt()["value"].dropna()
    assert (wrong == "high").mean() == pytest.approx(0.5, abs=0.04)
