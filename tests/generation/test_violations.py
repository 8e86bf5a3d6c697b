"""The options of `sem` that break what learners assume."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.generation import mechanisms

OPTIONS = ["heteroscedastic", "unfaithful", "autocorrelation", "selection"]
ALL = dict.fromkeys(OPTIONS, 0.7)


def sem(n_cases, n_variables, seed=0, **options):
    return bnlab.simulate("sem", n_cases, n_variables=n_variables, seed=seed, **options)


def regression(data, truth, child):
    """The weights of its parents, and what they leave."""
    parents = data[[a for a, b in truth.arcs if b == child]]
    weights = np.linalg.lstsq(parents, data[child])[0]
    return weights, data[child] - parents @ weights


@pytest.mark.parametrize("option", OPTIONS)
def test_0_changes_nothing_and_1_changes_the_data_but_not_the_graph(option):
    plain, none, strong = (sem(50, 8, degree=4, **one) for one in ({}, {option: 0}, {option: 1}))
    assert plain[0].equals(none[0])
    assert not plain[0].equals(strong[0])
    assert plain[1] == strong[1]
    with pytest.raises(ValueError, match=f"{option}: should be less than or equal to 1"):
        sem(50, 8, **{option: 1.5})


@pytest.mark.parametrize("strength", [0.5, 1])
def test_the_log_of_an_errors_spread_rises_with_the_signal(strength):
    data, truth = sem(40_000, 2, heteroscedastic=strength, scale="none")
    ((_, child),) = truth.arcs
    _, error = regression(data, truth, child)
    z = stats.zscore(data[child] - error).clip(-2, 2)
    assert stats.linregress(z, np.log(abs(error))).slope == pytest.approx(strength, abs=0.05)
    assert error.var() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_in_a_triangle_the_paths_cancel_and_the_arcs_stay(seed):
    plain, half, (data, truth) = (
        sem(20_000, 3, seed, unfaithful=share, scale="none") for share in (0, 0.5, 1)
    )
    _, _, last = sorted(data, key=lambda node: sum(b == node for _, b in truth.arcs))
    parent = data.corr()[last].abs().idxmin()
    assert abs(data.corr().at[last, parent]) < 0.05
    assert abs(regression(data, truth, last)[0]).min() > 0.05
    before, halved = (one.cov().at[last, parent] for one, _ in (plain, half))
    assert halved == pytest.approx(before / 2, abs=0.1)


def test_an_arc_with_no_other_path_is_left_alone():
    seed = next(
        s for s in range(99) if [b for _, b in sem(1, 3, s, degree=1)[1].arcs] == ["X0"] * 2
    )
    assert sem(50, 3, seed, degree=1, unfaithful=1)[0].equals(sem(50, 3, seed, degree=1)[0])


def test_autocorrelation_is_that_of_neighbouring_rows_and_leaves_each_rows_law():
    (plain, _), (data, _) = (sem(30_000, 5, autocorrelation=share) for share in (0, 0.7))
    assert [data[name].autocorr() for name in data] == pytest.approx([0.7] * 5, abs=0.02)
    assert (data.cov() - plain.cov()).abs().max(axis=None) < 0.05
    assert sem(30_000, 1, autocorrelation=1)[0]["X0"].autocorr() == pytest.approx(0.99, abs=0.005)


@pytest.mark.parametrize("strength", [0.5, 1])
def test_selection_ties_independent_variables_as_the_best_of_ten_would(strength):
    data, _ = sem(30_000, 2, degree=0, selection=strength)
    # The greatest of ten standard normals has mean 1.5388 and variance 0.3443.
    lost = strength * (1 - 0.3443)
    assert abs(data.corr().iat[0, 1]) == pytest.approx(lost / (2 - lost), abs=0.02)
    assert data.mean().abs().mean() == pytest.approx(1.5388 * (strength / 2) ** 0.5, abs=0.04)


@pytest.mark.parametrize("mechanism", ["linear", "additive", "neural"])
def test_a_longer_sample_starts_with_a_shorter_one_whatever_the_blocks(mechanism, monkeypatch):
    options = ALL | {"mechanism": mechanism, "degree": 4, "discrete": 0.3, "columns": "mixed"}
    many, _ = sem(60, 10, **options)
    monkeypatch.setattr(mechanisms, "_BLOCK_CELLS", 70)
    pd.testing.assert_frame_equal(sem(30, 10, **options)[0], many.head(30))
    assert many.notna().all(axis=None)


def test_interventions_leave_the_observed_cases_as_they_were():
    (plain, _), (data, _) = (sem(60, 6, intervened=share, **ALL) for share in (0, 0.5))
    observed = data.index.isna()
    assert np.array_equal(data[observed], plain[observed])


def test_weights_keep_to_their_range_in_a_study_too():
    source = {"kind": "sem", "n_variables": 8, "scale": "none", "weights": [[0.2, 0.3]]}
    study = {"replicates": 1, "n_cases": 20_000, "sources": source, "learners": "sort_regress"}
    results = bnlab.run_study(study, workers=1)
    data, (truth, _) = results.data(0), results.graphs(0)
    sizes = abs(np.concatenate([regression(data, truth, b)[0] for _, b in truth.arcs]))
    assert 0.18 < sizes.min() < sizes.max() < 0.32


@pytest.mark.parametrize(
    ("weights", "message"),
    [(0.5, r"\[\[0.5, 2\]\]"), ((2, 1), "least size must come first"), ((0, 1), "each size")],
)
def test_weights_that_are_no_range_are_refused(weights, message):
    with pytest.raises(ValueError, match=f"weights: .*{message}"):
        sem(5, 3, weights=weights)


@pytest.mark.parametrize("option", OPTIONS)
def test_a_sweep_has_the_same_networks_and_rows_of_its_own(option, tmp_path):
    source = {"kind": "sem", "n_variables": 6, "degree": 4, option: [0, 1]}
    study = {"replicates": 1, "n_cases": 50, "sources": source, "learners": "sort_regress"}
    bnlab.run_study(study, out=tmp_path, workers=1)
    results = bnlab.load_results(tmp_path)
    assert results.graphs(0)[0] == results.graphs(1)[0]
    assert not results.data(0).equals(results.data(1))
