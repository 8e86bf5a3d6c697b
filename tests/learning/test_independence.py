"""The tests of independence: their values against scipy's, and their levels by simulation."""

import numpy as np
import pandas as pd
import pytest
from helpers import dependent_data
from scipy import special, stats

import bnlab
from bnlab.learning.constraints import separations
from bnlab.learning.constraints.separations import Separations
from bnlab.learning.independence import encode_for, make_tester, strict_log_p_value
from bnlab.learning.independence.chi_squared import log_tail
from bnlab.learning.scores.cases import Cases

pytestmark = pytest.mark.filterwarnings("ignore:the columns")


def p_value(data, test):
    """Of the first two columns, given all the others."""
    n = data.shape[1]
    tests = Separations("test", separations.Testing(Cases(data), test, 0.05, n))
    place = tests.in_columns(np.tile(np.arange(n), (n, 1)))[0]
    targets, pools = np.zeros((2, n, n), dtype=bool)
    targets[place[0], place[1]] = pools[place[0], place[2:]] = True
    tests.log_p[:] = -np.inf
    tests.search(targets, pools, n - 2)
    return np.exp(tests.log_p[place[0], place[1]])


def excess(rows):
    """Of Pearson's terms over Poisson's deviance, where two rare states share up to three cases."""
    seen = pd.crosstab(rows["X0"], rows["X1"]).to_numpy()
    expected, (down, across) = (
        stats.contingency.expected_freq(seen),
        stats.contingency.margins(seen),
    )
    is_rare = (10 * np.maximum(down, across) <= len(rows)) & (expected < seen) & (seen <= 3)
    return ((seen - expected) ** 2 / expected - 2 * special.kl_div(seen, expected))[is_rare].sum()


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 50, 1001, 100_000])
def test_the_tail_is_scipys(freedom):
    for p in [1 - 1e-9, 0.9, 0.5, 0.45, 0.01, 1e-12, 1e-300]:
        found = log_tail.py_func(special.chdtri(freedom, p), freedom)
        assert found == pytest.approx(np.log(p), rel=2e-6)


@pytest.mark.parametrize(
    ("n_cases", "n_states"),
    [
        (200, [2, 2]),
        (60, [3, 4, 2, 3]),
        (3000, [4, 4, 5, 5, 5, 4]),  # too many cells for bit sets
        (500, [3, 20, 2]),  # too many states
        (20_000, [3, 3, 2, 4]),  # several blocks
        (20_000, [3, 3, 5, 4, 4]),
    ],
)
def test_chi_squared_is_pearsons_in_each_stratum(n_cases, n_states):
    data = dependent_data(1, n_cases, n_states)
    data["X0"] = data["X0"].sample(frac=1, random_state=0).array
    statistic = freedom = bias = 0
    for _, rows in data.astype(int).assign(all=0).groupby([*data.columns[2:], "all"]):
        one = stats.chi2_contingency(pd.crosstab(rows["X0"], rows["X1"]), correction=False)
        statistic, freedom = statistic + one.statistic - excess(rows), freedom + one.dof
        bias += one.dof / max(len(rows) - 1, 1)
    statistic -= max(bias - np.sqrt(2 * freedom) / 4, 0)
    assert p_value(data, "chi_squared") == pytest.approx(stats.chi2.sf(statistic, freedom))


@pytest.mark.parametrize(("n_cases", "n_given"), [(200, 3), (200, 4), (1000, 5)])
def test_many_small_strata_do_not_make_independent_columns_dependent(n_cases, n_given):
    tables = np.random.default_rng(0).integers(3, size=(100, n_cases, n_given + 2))
    rejected = [p_value(pd.DataFrame(table), "chi_squared") < 0.05 for table in tables]
    assert np.mean(rejected) < 0.05 + 3 * 0.022


def residuals(columns, given):
    x = np.column_stack([np.ones(len(columns)), given]).astype(float)
    return columns - x @ np.linalg.lstsq(x, columns)[0]


def test_fisher_z_goes_by_the_rank_of_those_given():
    data, _ = bnlab.simulate("sem", 40, n_variables=4, seed=0)
    r = np.corrcoef(residuals(data.to_numpy()[:, :2], data.iloc[:, 2:]).T)[0, 1]
    expected = 2 * stats.norm.sf(abs(np.arctanh(r)) * (40 - 2 - 3) ** 0.5)
    assert p_value(data, "fisher_z") == pytest.approx(expected)
    padded = data.assign(flat=1.5, total=data["X2"] + data["X3"])
    assert p_value(padded, "fisher_z") == pytest.approx(expected)


def test_fisher_z_on_states_is_close_to_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.standard_normal(90), "s": rng.choice(list("abcd"), 90)})
    expected = stats.f_oneway(*(rows for _, rows in data.groupby("s")["y"])).pvalue
    assert p_value(data, "fisher_z") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("test", ["chi_squared", "fisher_z", "additive"])
def test_a_variable_that_those_given_fix_or_too_few_cases_show_no_dependence(test):
    a, b = np.random.default_rng(0).integers(5, size=(2, 200))
    fixed = pd.DataFrame({"a": a, "b": a + b, "c": 2 * a})
    for data in (fixed, fixed.assign(c=[*range(2)] * 100)[:2]):
        encoded = encode_for(Cases(data), test)
        assert strict_log_p_value(make_tester(encoded, 1), encoded, 0, 1, np.array([2])) == 0


def test_additive_sees_a_curve_either_way_round():
    x, noise = np.random.default_rng(0).standard_normal((2, 300))
    data = pd.DataFrame({"x": x, "y": np.abs(x) + noise / 2})
    assert p_value(data, "additive") == pytest.approx(p_value(data[["y", "x"]], "additive"))
    assert p_value(data, "additive") < 1e-20 < 0.01 < p_value(data, "fisher_z")


def test_chi_squared_refuses_a_measurement_by_naming_the_tests_that_take_it():
    with pytest.raises(ValueError, match=r"'X0' is continuous.*'additive' and 'fisher_z'"):
        bnlab.learn(bnlab.simulate("sem", 9, n_variables=2, seed=0)[0], "pc", test="chi_squared")


def two_effects(rng, kind, n_cases):
    """Two effects of two causes, which are the last columns."""
    causes = rng.standard_normal((2, n_cases))
    if kind == "binary":
        causes = causes > 0
        effects = rng.random((2, n_cases)) < 0.3 + 0.2 * causes.sum(axis=0)
    else:
        shared = np.cos(causes[0]) * 2 + np.tanh(causes[1]) if kind == "curved" else causes.sum(0)
        shared = shared + (kind == "interacting") * causes.prod(axis=0)
        effects = shared / 2 + rng.standard_normal((2, n_cases))
    data = pd.DataFrame(np.vstack([effects, causes]).T)
    if kind == "mixed":
        data[0] = pd.qcut(data[0], 3)
    return np.exp(data) if kind == "skewed" else data


@pytest.mark.slow
@pytest.mark.parametrize("n_cases", [200, 2000])
@pytest.mark.parametrize(
    ("test", "kind"),
    [
        ("chi_squared", "binary"),
        ("fisher_z", "linear"),
        ("fisher_z", "mixed"),
        *(("additive", kind) for kind in ("linear", "skewed", "curved", "mixed", "interacting")),
    ],
)
def test_a_test_rejects_a_true_null_at_its_level(test, kind, n_cases):
    """With 1,000 tries the standard error is 0.007, and three of those are allowed."""
    rng = np.random.default_rng(0)
    rejected = [p_value(two_effects(rng, kind, n_cases), test) < 0.05 for _ in range(1000)]
    assert 0.05 - 0.021 < np.mean(rejected) < 0.05 + 0.021
