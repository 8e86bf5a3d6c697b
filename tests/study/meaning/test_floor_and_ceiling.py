import itertools

import numpy as np
import pytest

import bnlab
from bnlab import Graph, report
from bnlab.study.plan import make_plan


def test_chance_and_p_value_match_all_graphs_with_as_many_edges():
    truth = Graph("abcde", [("a", "b"), ("b", "c"), ("a", "d"), ("d", "e")])
    found = bnlab.compare(truth, Graph("abcde", [("b", "a"), ("c", "e")], [("b", "c")]))
    graphs = itertools.combinations(itertools.combinations("abcde", 2), 3)
    hits = np.array([len(set(edges) & set(truth.arcs)) for edges in graphs])
    assert found.chance_precision == pytest.approx(hits.mean() / 3)
    assert found.chance_sensitivity == pytest.approx(hits.mean() / 4)
    assert found.p_value == pytest.approx((hits >= 2).mean())


@pytest.mark.parametrize("truth", [Graph("a"), Graph("ab", [("a", "b")])])
def test_an_empty_estimate_is_no_better_than_chance(truth):
    found = bnlab.compare(truth, Graph(truth.nodes))
    assert found.p_value == 1
    assert np.isnan(found.chance_precision)


def test_a_summary_sums_expected_hits_run_by_run(study):
    results = bnlab.run_study(study, workers=1)
    graphs = [results.graphs(row) for row in results.runs.index]
    true, learned, n = np.array([(len(t.arcs), len(e.arcs), len(t.nodes)) for t, e in graphs]).T
    hits = (true * learned / (n * (n - 1) / 2)).sum()
    pooled = results.summary([]).iloc[0]
    assert pooled["chance_precision"] == pytest.approx(hits / learned.sum())
    assert pooled["chance_sensitivity"] == pytest.approx(hits / true.sum())


def test_the_ceiling_is_the_matching_posterior_on_the_studys_own_data(study):
    study |= {"n_test": 7, "learners": ["k2"]}
    pairs = report.ceiling(bnlab.run_study(study, workers=1), workers=1)
    seed = make_plan(study).groups[-1].seeds(2)[0]
    data, truth = bnlab.simulate("random", 47, n_variables=6, max_parents=2, seed=seed)
    arcs = bnlab.edge_probabilities(data[:40], score="k2", max_parents=2)
    group = pairs.tail(3 * 15)
    true = group.query("replicate == 2 and true")["probability"]
    expected = [arcs.at[a, b] + arcs.at[b, a] for a, b in truth.arcs]
    np.testing.assert_allclose(true, sorted(expected, reverse=True))
    assert group.iloc[9]["precision"] == group.nlargest(10, "probability")["true"].mean()
    assert group.iloc[-1][["n_edges", "sensitivity"]].tolist() == [45, 1]


@pytest.mark.parametrize("other", [{"noise": 0.1}, {"shape": "scale_free"}, {"kind": "genes"}])
def test_a_source_with_another_prior_has_no_ceiling(study, other):
    study["sources"] = [{"kind": "random", "n_variables": 4} | other]
    with pytest.raises(ValueError, match="no known ceiling"):
        report.ceiling(bnlab.run_study(study, workers=1))
