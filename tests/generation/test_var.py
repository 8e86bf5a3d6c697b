"""The source `var`, held against regressions on its own data."""

import numpy as np
import pytest

import bnlab
from bnlab import simulate


def test_least_squares_finds_the_true_arcs_and_no_others():
    data, truth = simulate("var", 6000, n_variables=6, lags=2, autocorrelation=0.6, seed=2)
    table = bnlab.lagged(data, 2)
    assert truth.nodes == tuple(table)
    assert {"[t-2]" in parent for parent, _ in truth.arcs} == {True, False}
    for child in data:
        parents = {a for a, b in truth.arcs if b == child}
        causes = [name for name in table if name in parents or "[" in name]
        slopes, squares, *_ = np.linalg.lstsq(table[causes], table[child], rcond=None)
        found = dict(zip(causes, slopes, strict=True))
        assert {name for name in causes if abs(found[name]) > 0.07} == parents
        assert found[f"{child}[t-1]"] == pytest.approx(0.6, abs=0.04)
        assert squares[0] / len(table) == pytest.approx(1 - 0.6**2, rel=0.06)


@pytest.mark.parametrize("mechanism", ["linear", "additive", "neural"])
def test_dense_feedback_is_stable_and_a_longer_series_starts_with_a_shorter(mechanism):
    options = {"degree": 5, "autocorrelation": 0.9, "mechanism": mechanism, "discrete": 0.2}
    data, truth = simulate("var", 1500, n_variables=6, seed=0, **options)
    assert truth.summary().undirected
    numbers = data.select_dtypes(float)
    assert numbers.shape[1] == 5
    assert (numbers.tail(750).std() / numbers.head(750).std()).between(0.4, 2.5).all()
    assert simulate("var", 20, n_variables=6, seed=0, **options)[0].equals(data.head(20))


def test_the_degree_and_the_share_with_no_lag_are_as_asked():
    _, truth = simulate("var", 1, n_variables=400, degree=3, autocorrelation=0, seed=0)
    assert len(truth.arcs) == pytest.approx(600, abs=75)  # three standard deviations
    assert np.mean(["[" not in a for a, _ in truth.arcs]) == pytest.approx(0.3, abs=0.06)


def test_a_binary_series_keeps_its_state_as_often_as_its_equation_says():
    from scipy.stats import norm

    data, _ = simulate("var", 4000, n_variables=8, degree=0, discrete=1, seed=0)
    binary = data.loc[:, data.nunique() == 2].to_numpy()
    expected = norm.cdf(0.5 * (2 / np.pi) ** 0.5 / 0.75**0.5)
    assert (binary[1:] == binary[:-1]).mean() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("option", ["hidden", "intervened"])
def test_what_a_series_cannot_have_is_refused(option):
    with pytest.raises(ValueError, match=option):
        simulate("var", 10, n_variables=4, **{option: 0.5})
