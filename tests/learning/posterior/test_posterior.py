import itertools
import math

import naive
import numpy as np
import pytest
from helpers import dependent_data
from scipy.special import logsumexp

import bnlab
from bnlab.graph import to_matrix
from bnlab.learning.posterior import chains
from bnlab.learning.posterior import edges as posterior
from bnlab.learning.posterior.families import Families, thin


def enumerated(data, score, max_parents):
    """Every order and every parent set: the arcs' probabilities, and the orders'."""
    n = data.shape[1]
    local = naive.gaussian_bic(data) if score == "gaussian_bic" else naive.scorer(data, score)
    totals, given_order = [], []
    for order in itertools.permutations(range(n)):
        total, arcs = 0, np.zeros((n, n))
        for m, child in enumerate(order):
            sizes = range(min(m, max_parents) + 1)
            sets = [s for k in sizes for s in itertools.combinations(sorted(order[:m]), k)]
            logs = [local(child, s) - math.log(len(sizes) * math.comb(m, len(s))) for s in sets]
            total += (own := logsumexp(logs))
            for parents, value in zip(sets, logs, strict=True):
                arcs[list(parents), child] += math.exp(value - own)
        totals.append(total)
        given_order.append(arcs)
    orders = np.exp(np.array(totals) - logsumexp(totals))
    return np.tensordot(orders, given_order, 1), orders


@pytest.mark.parametrize(
    ("n_cases", "score", "max_parents"),
    [(1, "k2", 3), (20, "bdeu", 1), (65, "bayes", 2), (1000, "k2", 4), (100_000, "bdeu", 2)],
)
def test_exact_probabilities_match_enumeration(n_cases, score, max_parents):
    data = dependent_data(n_cases, n_cases, [3, 2, 4, 3, 2])
    found = bnlab.edge_probabilities(data, score=score, max_parents=max_parents)
    np.testing.assert_allclose(found, enumerated(data, score, max_parents)[0], atol=1e-7)
    assert list(found.index) == list(found.columns) == list(data)


def test_exact_probabilities_on_measurements_match_enumeration():
    data, _ = bnlab.simulate("sem", 40, n_variables=5, seed=0)
    found = bnlab.edge_probabilities(data, score="gaussian_bic")
    np.testing.assert_allclose(found, enumerated(data, "gaussian_bic", 3)[0], atol=1e-7)


@pytest.mark.parametrize(
    ("source", "n_cases", "options"),
    [
        ({"kind": "network", "name": "sachs"}, 1000, {}),
        ({"kind": "network", "name": "sachs"}, 100_000, {"score": "k2"}),
        ({"kind": "random", "n_variables": 15}, 100, {"score": "k2"}),
        ({"kind": "random", "n_variables": 14}, 5, {"score": "bayes"}),
        ({"kind": "random", "n_variables": 8}, 300, {"max_parents": None}),
        ({"kind": "random", "n_variables": 8}, 300, {"max_parents": 1}),
    ],
)
@pytest.mark.slow
def test_sampled_probabilities_match_exact_ones(monkeypatch, source, n_cases, options):
    data, _ = bnlab.simulate(n_cases=n_cases, seed=0, **source)
    exact = bnlab.edge_probabilities(data, **options)
    monkeypatch.setattr(posterior, "MOST_EXACT", 0)
    sampled = bnlab.edge_probabilities(data, seed=0, **options)
    assert 0 < (sampled - exact).abs().max(axis=None) < 0.05


def test_a_seed_repeats_the_sampler_and_no_edge_is_more_than_sure():
    data, _ = bnlab.simulate("random", 300, n_variables=18, seed=1)
    first, second = (bnlab.edge_probabilities(data, seed=4) for _ in range(2))
    assert first.equals(second)
    assert 0.999 < (first + first.T).max(axis=None) <= 1 + 1e-12


def test_chains_that_disagree_give_a_warning(monkeypatch):
    monkeypatch.setattr(chains, "_BARRIER", math.inf)  # no tempering, so they stick
    monkeypatch.setattr(chains, "_BLOCK_WORK", 1)
    monkeypatch.setattr(chains, "_MOST_BLOCKS", 4)
    data, _ = bnlab.simulate("network", 5000, name="insurance", seed=0)
    with pytest.warns(UserWarning, match="chains of the posterior disagree"):
        bnlab.edge_probabilities(data, seed=0)


def test_thinning_keeps_the_expected_weight():
    leads = np.append(np.inf, np.linspace(-9, 0, 200_000)).astype(np.float32)
    scores = np.minimum(leads, 0).astype(float)
    own = Families(
        np.zeros((len(leads), 3), np.uint8), np.zeros(len(leads), np.uint8), scores, leads
    )
    kept = thin(own, 0.3, np.random.default_rng(0))
    assert len(kept.scores) < len(leads) / 3
    assert np.exp(kept.scores).sum() == pytest.approx(np.exp(scores).sum(), rel=0.01)


def test_probabilities_are_calibrated_under_the_matching_prior():
    stated, true, upper = [], [], np.triu_indices(10, 1)
    for seed in range(200):
        data, truth = bnlab.simulate("random", 50, n_variables=10, seed=seed)
        arcs = bnlab.edge_probabilities(data, score="k2").to_numpy()
        stated += list((arcs + arcs.T)[upper])
        true += list((to_matrix(truth) | to_matrix(truth).T)[upper])
    fifth = np.digitize(stated, [0.2, 0.4, 0.6, 0.8])
    rates = [np.bincount(fifth, values) / np.bincount(fifth) for values in (stated, true)]
    np.testing.assert_allclose(*rates, atol=0.05)


def test_bdeu_cannot_direct_two_variables_and_a_constant_has_no_arcs():
    data = dependent_data(0, 200, [3, 3]).assign(X1=lambda d: d["X0"], same=1)
    expected = [[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(bnlab.edge_probabilities(data), expected, atol=1e-9)
    assert bnlab.learn(data, "posterior").arcs == (("X0", "X1"),)
    assert not bnlab.edge_probabilities(data, max_parents=0).any(axis=None)


def test_the_learner_skips_cycles_and_extra_parents_surest_first():
    arcs = np.zeros((4, 4))
    arcs[0, 1], arcs[1, 2], arcs[2, 0], arcs[3, 2], arcs[2, 3] = 0.9, 0.8, 0.7, 0.4, 0.2

    def kept(threshold, max_parents):
        return np.argwhere(posterior.likely_arcs(arcs, threshold, max_parents)).tolist()

    assert kept(0.5, 3) == [[0, 1], [1, 2], [3, 2]]
    assert kept(0.5, 1) == [[0, 1], [1, 2], [2, 3]]  # turned round, as 2 -> 0 can never be
    assert kept(0.6, 3) == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("n_variables", "options", "message"),
    [
        (3, {"score": "bic"}, "needs a Bayesian"),
        (3, {"max_parents": -1}, "max_parents"),
        (251, {"max_parents": 1}, "251 variables for a posterior"),
        (40, {"max_parents": None}, "lower max_parents"),
    ],
)
def test_bad_input_is_refused(n_variables, options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.edge_probabilities(dependent_data(0, 5, [2] * n_variables), **options)


def test_a_column_and_its_copy_share_each_edge_and_a_note_says_so():
    data = dependent_data(0, 200, [2, 3, 2]).assign(again=lambda table: table["X1"])
    found = bnlab.edge_probabilities(data, score="bdeu", max_parents=3)
    assert found.to_numpy() == pytest.approx(enumerated(data, "bdeu", 3)[0], abs=1e-9)
    assert found.loc["X1", "X2"] == pytest.approx(found.loc["again", "X2"])
    for notes in (found.attrs["notes"], bnlab.learn(data, "posterior").notes):
        assert notes[0].startswith("again repeats X1, so they share the probability")
