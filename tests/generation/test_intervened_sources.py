"""`intervened`: every built-in source intervenes on a variable, and only its descendants follow."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, chisquare, ks_2samp

import bnlab
from bnlab.generation import mechanisms
from bnlab.models.conditionals import Regression
from bnlab.models.network import gaussian_network

CHAIN = gaussian_network(
    {
        "a": Regression(100, {}, 5),
        "b": Regression(0, {"a": 2}, 1),
        "c": Regression(1, {"b": -3}, 1),
    }
)
TRAFFIC = {"n_routers": 3, "n_flows": 2}
SOURCES = pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("random", {"n_variables": 6, "max_states": 4}),
        ("network", {"name": bnlab.random_network(5, concentration=0.3, seed=2)}),
        ("network", {"name": CHAIN}),
        ("sem", {"n_variables": 6, "discrete": 0.5, "mechanism": "additive"}),
        ("sem", {"n_variables": 6, "scale": "none", "errors": "exponential"}),
        ("genes", {"n_variables": 6}),
        ("genes", {"n_variables": 6, "continuous": True}),
        ("traffic", TRAFFIC),
        ("traffic", TRAFFIC | {"continuous": True}),
    ],
)


def thirds(column):
    return pd.qcut(column, 3) if column.dtype == float else column


@SOURCES
def test_only_the_target_and_its_descendants_change(kind, options):
    plain, truth = bnlab.simulate(kind, 2000, seed=1, noise=0.05, **options)
    data, same = bnlab.simulate(kind, 2000, seed=1, noise=0.05, intervened=0.6, **options)
    assert same == truth
    assert data.dtypes.equals(plain.dtypes)
    assert (data.index.name, data.index.dtype) == ("targets", object)
    assert data.index.tolist().count(None) == 800
    differs = data.reset_index(drop=True) != plain
    assert not differs[data.index.isna()].any(axis=None)
    for name in data:
        changed = set(data.columns[differs[data.index == name].any()])
        assert name in changed
        assert changed <= {name, *nx.descendants(truth.to_networkx(), name)}
    assert any(differs.loc[data.index == parent, child].any() for parent, child in truth.arcs)


@SOURCES
def test_an_imposed_value_is_uniform_or_a_usual_one_and_ignores_its_parents(kind, options):
    plain, truth = bnlab.simulate(kind, 6000, seed=1, **options)
    data, _ = bnlab.simulate(kind, 6000, seed=1, intervened=1, **options)
    assert chisquare(data.index.value_counts()).pvalue > 1e-4
    for name in data:
        rows = data[data.index == name].reset_index(drop=True)
        if data[name].dtype == float:
            assert ks_2samp(rows[name], plain[name]).pvalue > 1e-4
            assert rows[name].is_unique
        else:
            assert chisquare(rows[name].value_counts()).pvalue > 1e-4
        for parent in truth.to_networkx().predecessors(name):
            table = pd.crosstab(thirds(rows[parent]), thirds(rows[name]))
            assert chi2_contingency(table).pvalue > 1e-4


def test_a_child_follows_the_value_that_was_imposed():
    data, _ = bnlab.simulate("network", 3000, name=CHAIN, intervened=1, seed=0)
    rows = data[data.index == "b"]
    assert (rows["c"] - (1 - 3 * rows["b"])).std() == pytest.approx(1, abs=0.1)


@SOURCES
def test_a_larger_share_includes_a_smaller_one(kind, options):
    few, many = (bnlab.simulate(kind, 100, seed=0, intervened=s, **options)[0] for s in (0.2, 0.7))
    pd.testing.assert_frame_equal(few[few.index.notna()], many[few.index.notna()])


def test_blocks_keep_each_case_with_its_target(monkeypatch):
    options = {"n_variables": 4, "intervened": 0.5, "seed": 0}
    at_once, _ = bnlab.simulate("sem", 100, **options)
    monkeypatch.setattr(mechanisms, "_BLOCK_CELLS", 4 * 7)
    pd.testing.assert_frame_equal(bnlab.simulate("sem", 100, **options)[0], at_once)


def test_only_visible_variables_are_targets_and_missing_values_keep_the_index():
    options = {"n_variables": 8, "hidden": 0.5, "seed": 0}
    data, _ = bnlab.simulate("random", 200, intervened=1, missing=0.2, **options)
    plain, _ = bnlab.simulate("random", 200, intervened=0, **options)
    assert set(data.index) == set(data.columns) == set(plain.columns)
    assert plain.index.identical(pd.RangeIndex(200))
    assert np.isclose(data.isna().mean(axis=None), 0.2, atol=0.06)
