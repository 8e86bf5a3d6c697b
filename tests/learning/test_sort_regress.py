"""The sort-and-regress baseline, against its authors' package and on awkward tables."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE

import bnlab
from bnlab.core.frames import to_columns
from bnlab.learning.baselines import ranks, regressors

pytestmark = pytest.mark.filterwarnings("error")
ARCS = json.loads((REFERENCE / "sorting.json").read_text())["arcs"]
ORDERS = ["variance", "r2", "columns", "random"]


@pytest.fixture(scope="module")
def data():
    return pd.read_csv(REFERENCE / "sorting.csv")


def noise(n_cases, n_variables):
    return pd.DataFrame(np.random.default_rng(0).standard_normal((n_cases, n_variables)))


def arcs(data, by, seed=0):
    return set(bnlab.learn(data, "sort_regress", by=by, seed=seed).arcs)


@pytest.mark.parametrize("by", ARCS)
@pytest.mark.parametrize(("unit", "zero"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e7)])
def test_the_arcs_are_those_of_causaldisco_in_any_unit(data, by, unit, zero):
    assert arcs(data * unit + zero, by) == {tuple(arc.split(">")) for arc in ARCS[by].split()}


def test_standardised_columns_tie_and_so_go_in_random_order(data):
    standard = (data - data.mean()) / data.std()
    found = [arcs(standard, "variance", seed) for seed in range(2)]
    assert found == [arcs(data, "random", seed) for seed in range(2)]
    assert found[0] != found[1]


@pytest.mark.parametrize("by", ["variance", "r2", "columns"])
def test_a_constant_changes_no_arc(data, by):
    assert arcs(data.assign(same=0.1), by) == arcs(data, by)


@pytest.mark.parametrize("by", ORDERS)
def test_constants_alone_have_no_arcs(by):
    assert not arcs(pd.DataFrame({"a": [0.5] * 3, "b": "x"}), by)


def test_an_exact_sum_has_its_terms_as_parents_and_a_copy_is_not_a_second_parent():
    a, b, c, error = noise(500, 4).to_numpy().T
    data = pd.DataFrame({"a": a, "b": b, "c": c, "sum": a + b, "copy": 3 * c, "y": c + error})
    exact = {("a", "sum"), ("b", "sum"), ("c", "copy")}
    assert arcs(data, "columns") - exact in ({("c", "y")}, {("copy", "y")})
    assert arcs(data, "columns") > exact


def test_more_variables_than_cases_keep_a_strong_arc_and_stay_sparse():
    data = noise(20, 40)
    data[39] = data[0] + 0.1 * data[39]
    found = arcs(data, "columns")
    assert (0, 39) in found
    assert len(found) < 0.1 * 40 * 39 / 2
    assert not ranks(regressors(to_columns(data)), "r2").any()  # every fit is exact


def test_r2_is_that_of_least_squares_on_the_other_columns_and_their_indicators(data):
    mixed = data.assign(X0=pd.qcut(data["X0"], [0, 0.2, 0.5, 1]), X5=data["X5"] > 0)
    blocks = {name: mixed[[name]].to_numpy() for name in mixed.drop(columns="X0")}
    blocks["X0"] = pd.get_dummies(mixed["X0"]).to_numpy()[:, :2]
    expected = []
    for name in mixed:
        others = np.hstack([np.ones((60, 1)), *(blocks[n] for n in mixed if n != name)])
        own = blocks[name].astype(float)
        left = own - others @ np.linalg.lstsq(others, own)[0]
        expected.append(1 - left.var(axis=0).sum() / own.var(axis=0).sum())
    found = ranks(regressors(to_columns(mixed)), "r2")
    assert found.argsort().tolist() == np.argsort(expected).tolist()


def test_states_are_not_read_as_numbers():
    codes = np.arange(300) % 3  # no line through these finds the effect of the middle one
    data = pd.DataFrame({"s": pd.Categorical(codes), "y": 2 * (codes == 1) + noise(300, 1)[0]})
    assert arcs(data, "columns") == {("s", "y")}
    assert arcs(data[["y", "s"]], "columns") == {("y", "s")}


def test_too_many_states_are_refused():
    data = pd.DataFrame({name: pd.Categorical(range(800)) for name in "abc"})
    with pytest.raises(ValueError, match="2,397 continuous variables and indicators"):
        arcs(data, "r2")
