"""Gaussian networks, uncut simulators, and the recording of continuous variables."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.generation.network_files import standard_networks
from bnlab.models.network import network_digest

SIZES = {
    "ecoli70": (46, 70),
    "magic-niab": (44, 66),
    "magic-irri": (64, 102),
    "arth150": (107, 150),
}


def chain(slope=2.0, sd=0.5):
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    model = LinearGaussianBayesianNetwork([("a", "b")])
    model.add_cpds(LinearGaussianCPD("a", [1], 3), LinearGaussianCPD("b", [-1, slope], sd, ["a"]))
    return model


def own_source(**columns):
    def source(n_cases, *, seed):
        data = pd.DataFrame(columns)
        return data, bnlab.Graph(data)

    return source


@pytest.mark.parametrize("name", SIZES)
def test_a_gaussian_networks_sample_has_the_moments_of_the_closed_form(name):
    document = json.loads(standard_networks()[name].read_text())
    nodes, cpds, n_cases = document["nodes"], document["cpds"], 20_000
    terms = pd.DataFrame({node: cpds[node]["coefficients"] for node in nodes})
    terms = terms.reindex(["(Intercept)", *nodes]).map(lambda cell: np.ravel(cell)[0]).fillna(0)
    total = np.linalg.inv(np.eye(len(nodes)) - terms.to_numpy()[1:])
    mean = terms.to_numpy()[0] @ total
    covariance = total.T @ np.diag([cpds[node]["variance"][0] for node in nodes]) @ total

    data, truth = bnlab.simulate("network", n_cases, name=name, seed=0)
    assert (len(truth.nodes), len(truth.arcs)) == SIZES[name]
    assert set(truth.arcs) == set(map(tuple, document["arcs"]))
    assert list(data) != nodes
    sd = np.sqrt(np.diag(covariance))
    assert abs((data[nodes].mean() - mean) / sd).max() < 4.5 / n_cases**0.5
    assert abs((data[nodes].cov().to_numpy() - covariance) / np.outer(sd, sd)).max() < 0.04


def test_a_gaussian_network_survives_a_pickle_and_shows_its_equations():
    network = bnlab.load_network("ecoli70")
    copy = pickle.loads(pickle.dumps(network))
    assert copy.sample(5, seed=0).equals(network.sample(5, seed=0))
    assert network_digest(copy) == network_digest(network)
    assert "0.132 + 1.05 × icdA" in network._repr_html_()


@pytest.mark.slow
def test_a_gaussian_network_goes_to_pgmpy_and_back():
    network = bnlab.load_network("magic-niab")
    assert network.to_pgmpy().check_model()
    assert network_digest(bnlab.load_network(network.to_pgmpy())) == network_digest(network)


@pytest.mark.slow
def test_a_gaussian_pgmpy_model_is_sampled_keyed_and_checked():
    data, _ = bnlab.simulate("network", 20_000, name=chain(), seed=0)
    error = data["b"] - 2 * data["a"]
    found = [data["a"].mean(), data["a"].std(), error.mean(), error.std()]
    assert found == pytest.approx([1, 3, -1, 0.5], abs=0.05)
    models = chain(), chain(slope=2.001), chain(sd=0.501)
    assert len({network_digest(bnlab.load_network(model)) for model in models}) == 3
    for bad in (chain(sd=0), chain(slope=np.nan)):
        with pytest.raises(ValueError, match="'b' needs finite coefficients and a positive"):
            bnlab.load_network(bad)


@pytest.mark.parametrize(("kind", "options"), [("genes", {"n_variables": 12}), ("traffic", {})])
def test_uncut_values_are_the_very_ones_that_are_cut(kind, options):
    cut, truth = bnlab.simulate(kind, 500, seed=3, **options)
    uncut, same = bnlab.simulate(kind, 500, seed=3, continuous=True, **options)
    assert (same, list(uncut)) == (truth, list(cut))
    for name, values in uncut.items():
        assert values.nunique() == 500
        assert cut[name][values.argsort()].is_monotonic_increasing


def test_noise_adds_a_share_of_a_continuous_spread_and_misreads_a_state():
    options = {"n_variables": 6, "discrete": 0.5, "scale": "none", "seed": 0}
    clean, noisy = (bnlab.simulate("sem", 20_000, noise=n, **options)[0] for n in (0, 0.3))
    assert noisy.dtypes.equals(clean.dtypes)
    for name, values in clean.items():
        if values.dtype == float:
            error = noisy[name] - values
            assert error.std() / values.std() == pytest.approx(0.3, abs=0.01)
            assert abs(error.corr(values)) < 0.03
        else:
            assert (noisy[name] != values).mean() == pytest.approx(0.3, abs=0.01)


def test_hiding_leaves_the_other_columns_as_they_were():
    whole, part = (bnlab.simulate("sem", 9, n_variables=8, hidden=h, seed=0)[0] for h in (0, 0.25))
    assert part.shape[1] == 6
    assert part.equals(whole[part.columns])


def test_whole_numbers_are_continuous_only_beside_another_and_a_constant_stays_one():
    counts = [0, 1, 5] * 10
    alone, _ = bnlab.simulate(own_source(k=counts), 30, noise=0.5, seed=0)
    assert set(alone["k"]) == {0, 1, 5}
    source = own_source(k=counts, x=np.linspace(0, 1, 30), fixed=0.1)
    beside, _ = bnlab.simulate(source, 30, noise=0.5, seed=0)
    assert beside.nunique().tolist() == [30, 30, 1]


@pytest.mark.parametrize("other", [0.5, np.nan])
def test_a_users_infinity_is_refused_by_its_column(other):
    with pytest.raises(ValueError, match="column 'y' is infinite"):
        bnlab.simulate(own_source(x=[0.5, 0.1], y=[other, np.inf]), 2, noise=0.1)
