"""`missing`: which values go missing, and that nothing else changes."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

import bnlab

KINDS = ["mcar", "mar", "mnar"]
MIXED = {"n_variables": 8, "discrete": 0.5, "seed": 3}


def coins(n_cases, *, seed):
    """Independent columns, so that a missing value depends on a column only if that decides it."""
    values = np.random.default_rng(seed).integers(2, size=(n_cases, 8))
    return pd.DataFrame(values, columns=list("abcdefgh")), bnlab.Graph("abcdefgh")


@pytest.mark.parametrize("kind", KINDS)
def test_missing_values_have_their_share_nest_and_leave_the_other_cells_alone(kind):
    options = MIXED | {"noise": 0.1, "hidden": 0.25}
    whole, truth = bnlab.simulate("sem", 4000, **options)
    before = whole.isna()
    for share in (0.05, 0.3, 0.7):
        data, same = bnlab.simulate("sem", 4000, missing=share, missing_kind=kind, **options)
        is_missing = data.isna()
        assert same == truth
        assert is_missing.mean(axis=None) == pytest.approx(share, abs=4 * 0.5 / data.size**0.5)
        assert (is_missing >= before).all(axis=None)
        pd.testing.assert_frame_equal(data, whole.mask(is_missing))
        assert data.dtypes.equals(whole.dtypes)
        before = is_missing


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_value_depends_on_what_its_kind_says(kind):
    whole, _ = bnlab.simulate(coins, 8000, seed=0)
    is_missing = bnlab.simulate(coins, 8000, seed=0, missing=0.3, missing_kind=kind)[0].isna()
    for column in is_missing.columns[is_missing.any()]:
        tables = {other: crosstab(is_missing[column], whole[other]).count for other in whole}
        deciders = [other for other, one in tables.items() if chi2_contingency(one).pvalue < 1e-5]
        assert len(deciders) == (kind != "mcar")
        for decider in deciders:
            assert decider == column if kind == "mnar" else not is_missing[decider].any()
            (a, b), (c, d) = tables[decider]
            assert abs(np.log(a * d / (b * c))) == pytest.approx(3, abs=0.3)


def test_the_columns_that_stay_whole_are_no_likelier_to_be_causes():
    ends = np.zeros(2)
    for seed in range(150):
        options = {"n_variables": 8, "missing": 0.4, "missing_kind": "mar", "seed": seed}
        data, truth = bnlab.simulate("random", 30, **options)
        whole = set(data.dropna(axis=1))
        ends += sum(np.array([a in whole, b in whole], int) for a, b in truth.arcs)
    assert ends[0] / ends.sum() == pytest.approx(0.5, abs=0.07)


def test_a_users_states_stay_states():
    def source(n_cases, *, seed):
        steps = np.arange(n_cases)
        data = pd.DataFrame({"code": steps % 3, "flag": steps % 2 == 0, "word": "x"})
        return data, bnlab.Graph(data)

    data, _ = bnlab.simulate(source, 50, missing=0.3, seed=0)
    assert [list(data[name].cat.categories) for name in data] == [[0, 1, 2], [False, True], ["x"]]


def test_a_users_own_missing_values_and_targets_survive_noise_and_more_missing():
    index = pd.Index([None, "x"] * 20, dtype=object, name="targets")
    own = pd.DataFrame({"x": np.linspace(0, 1, 40), "s": list("abcd") * 10, "none": np.nan}, index)
    own.iloc[::5] = np.nan
    options = {"noise": 0.5, "missing": 0.2, "missing_kind": "mnar", "seed": 0}
    data, _ = bnlab.simulate(lambda n_cases, seed: (own, bnlab.Graph(own)), 40, **options)
    assert data.index.equals(index)
    assert data.index.name == "targets"
    assert (data.isna().to_numpy() >= own.isna().to_numpy()).all()
    assert 15 < data["x"].count() < own["x"].count()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": 1}, "missing: should be less than 1"),
        ({"missing": True}, "missing: must be a number"),
        ({"missing_kind": "MAR"}, "missing_kind: should be 'mcar', 'mar' or 'mnar'"),
        ({"missing": 0.1, "missing_kind": "mar", "hidden": 0.9}, "at least two visible columns"),
        ({"missing": 0.75, "missing_kind": "mar"}, "must be below 0.75"),
        ({"intervened": 2}, "intervened: should be less than or equal to 1"),
        ({"mising": 0.1}, "did you mean 'missing'"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.simulate("random", 10, n_variables=8, **options)


def test_a_function_never_gets_the_options_that_every_source_shares():
    got = []

    def takes_any(n_cases, **options):
        got.append(options)
        return coins(n_cases, seed=0)

    assert bnlab.simulate(takes_any, 50, seed=1, missing=0.5)[0].isna().any(axis=None)
    assert got == [{"seed": 1}]
    with pytest.raises(ValueError, match="applies 'missing' to every source itself"):
        bnlab.simulate(lambda n_cases, seed, missing=0.1: None, 50, missing=0)
    with pytest.raises(ValueError, match="cannot intervene inside coins"):
        bnlab.simulate(coins, 50, intervened=0.5)
