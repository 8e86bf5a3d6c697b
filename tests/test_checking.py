"""`check` and `bnlab check`: the tests that a graph implies, their rows, and their level."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bnlab import Graph, check, simulate
from bnlab.cli import main
from bnlab.core.frames import DataWarning

CHAIN = Graph("abc", [("a", "b"), ("b", "c")])


def chain(n=400, direct=0.0):
    a, b, c = np.random.default_rng(0).standard_normal((3, n))
    return pd.DataFrame({"a": a, "b": a + b, "c": a + b + c + direct * a})


def fisher(data):
    """The p-value of a and c given b, from the inverse of their covariance."""
    inverse = np.linalg.inv(data[["a", "b", "c"]].cov())
    r = inverse[0, 2] / np.sqrt(inverse[0, 0] * inverse[2, 2])
    return 2 * stats.norm.sf(abs(np.arctanh(r)) * np.sqrt(len(data) - 4))


def test_a_p_value_is_that_of_the_test():
    data = chain(direct=0.1)
    found = check(data, CHAIN, test="fisher_z")
    assert found.columns.tolist() == ["a", "b", "given", "p_value", "rejected"]
    assert found.to_numpy().tolist() == [["a", "c", ("b",), pytest.approx(fisher(data)), False]]


@pytest.mark.filterwarnings("ignore:Taken as hidden")
@pytest.mark.parametrize("hidden", [0, 0.3])
def test_each_pair_that_can_be_separated_has_one_true_claim(hidden):
    for seed in range(10):
        data, truth = simulate("sem", 30, n_variables=7, degree=3, hidden=hidden, seed=seed)
        dag, apart = truth.to_networkx(), set()
        for a, b in itertools.combinations(data, 2):
            rest = set(data) - {a, b}
            sets = (set(s) for k in range(6) for s in itertools.combinations(rest, k))
            if any(nx.is_d_separator(dag, a, b, given) for given in sets):
                apart.add(frozenset((a, b)))
        for graph in (truth, truth.cpdag()):
            claims = check(data, graph, test="fisher_z")[["a", "b", "given"]].to_numpy()
            assert len(claims) == len(apart)
            assert {frozenset(claim[:2]) for claim in claims} == apart
            assert all(nx.is_d_separator(dag, a, b, set(given)) for a, b, given in claims)


def test_rejections_are_holms():
    data, _ = simulate("sem", 60, n_variables=8, degree=3, seed=3)
    for alpha in (0.001, 0.05, 0.5):
        found = check(data, Graph(data), alpha=alpha, test="fisher_z")
        n = next(i for i, p in enumerate(sorted(found["p_value"])) if p > alpha / (28 - i))
        assert n
        assert found["rejected"].tolist() == [True] * n + [False] * (28 - n)


def test_the_order_of_columns_and_nodes_changes_nothing():
    data, truth = simulate("random", 300, n_variables=8, seed=1)
    turned = Graph(truth.nodes[::-1], truth.arcs)
    pd.testing.assert_frame_equal(check(data, truth), check(data.iloc[:, ::-1], turned))


def test_a_bidirected_edge_is_a_hidden_common_cause():
    found = check(chain(), Graph("abc", [("a", "b")], marked=[("b", "<->", "c")]))
    assert found[["given", "rejected"]].to_numpy().tolist() == [[(), True]]
    instrument = Graph("abuc", [*CHAIN.arcs, ("u", "b"), ("u", "c")])
    with pytest.warns(DataWarning, match="Taken as hidden, for lack of a column: u"):
        assert check(chain(), instrument).empty


def test_a_test_has_the_rows_in_which_its_own_variables_are_known():
    data = chain().assign(d=np.random.default_rng(1).standard_normal(400))
    data.loc[:99, "a"] = data.loc[98:, "d"] = np.nan
    with pytest.warns(DataWarning):
        found = check(data, Graph("abcd", CHAIN.arcs), test="fisher_z").set_index(["a", "b"])
    assert found.loc[("a", "c"), "p_value"] == pytest.approx(fisher(data[100:]))
    assert found["p_value"].isna().sum() == 1
    assert not found["rejected"].any()
    assert "1 of 4 pairs were not tested" in found.attrs["notes"][1]


def test_rows_of_an_intervention_count_only_where_the_claim_holds_in_them():
    data = chain().set_axis(pd.Index(["a", "b", "c", None] * 100, name="targets"))
    for graph, rows in ((CHAIN, data.index != "c"), (CHAIN.cpdag(), data.index.isna())):
        (p_value,) = check(data, graph, test="fisher_z")["p_value"]
        assert p_value == pytest.approx(fisher(data[rows]))


def test_a_time_series_is_lagged_and_two_past_nodes_are_no_pair():
    data, truth = simulate("var", 500, n_variables=4, seed=1)
    found = check(data, truth)
    assert len(found) == 6 + 16 - len(truth.arcs)
    assert not found["rejected"].any()
    forgetful = Graph(truth.nodes, set(truth.arcs) - {("X0[t-1]", "X0")})
    assert check(data, forgetful).loc[0, ["a", "b", "rejected"]].tolist() == ["X0[t-1]", "X0", True]


def test_a_spare_column_is_left_out_and_does_not_choose_the_test():
    data, truth = simulate("random", 200, n_variables=5, seed=1)
    with pytest.warns(DataWarning, match="Left out, for lack of a node: weight"):
        found = check(data.assign(weight=np.arange(200) / 7), truth)
    assert found.equals(check(data, truth, test="chi_squared"))


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (Graph("abC"), {}, "only in the data: 'c'; only in the graph: 'C'"),
        (Graph("abc", [*CHAIN.arcs, ("c", "a")]), {}, "has the cycle"),
        (CHAIN.pag(), {}, "cannot have the edge 'a' o-o 'b'"),
        (Graph("abcd", [("a", "b"), ("d", "c")], [("b", "c")]), {}, "direct some of 'b' - 'c'"),
        (CHAIN, {"alpha": 5}, "alpha: should be less than 1"),
        (CHAIN, {"test": "g2"}, "test: should be"),
        (CHAIN, {"test": "chi_squared"}, "is continuous"),
    ],
)
def test_what_cannot_be_checked_is_refused(graph, options, message):
    with pytest.raises(ValueError, match=message):
        check(chain(), graph, **options)


@pytest.mark.parametrize(
    "source", [{"kind": "random"}, {"kind": "sem"}, {"kind": "sem", "columns": "mixed"}]
)
def test_a_true_graph_is_seldom_rejected_and_one_that_lacks_an_arc_mostly(source):
    n_false = n_found = 0
    for seed in range(40):
        data, truth = simulate(n_cases=500, n_variables=8, seed=seed, **source)
        n_false += check(data, truth, alpha=0.05)["rejected"].any()
        n_found += check(data, Graph(data, truth.arcs[1:]), alpha=0.05)["rejected"].any()
    assert n_false <= stats.binom.ppf(0.999, 40, 0.05)
    assert n_found > 20


def test_the_command_prints_the_tests_and_their_count(tmp_path, capsys):
    chain(direct=1).assign(id=range(400), k=1).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "g.txt").write_text("a -> b\nb -> c\n")
    assert main(["check", str(tmp_path / "t.csv"), str(tmp_path / "g.txt"), "--drop", "id,k"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split()[:3] == ["a", "c", "b"]
    assert lines[1].endswith("yes")
    assert lines[-1].startswith("The table rejects 1 of the 1 independences")


def from_counts(table):
    cells = np.argwhere(np.ones_like(table)).repeat(np.ravel(table), axis=0)
    return pd.DataFrame(cells, columns=list("bac")[-cells.shape[1] :]).sample(
        frac=1, random_state=0
    )


def test_a_few_cases_in_a_rare_cell_prove_no_more_than_fishers_exact_test_allows():
    table = [[450, 36], [9, 5]]
    assert stats.chi2_contingency(table, correction=False).pvalue < 0.0002
    assert stats.fisher_exact(table).pvalue > 0.002
    assert not check(from_counts(table), Graph("ac"), alpha=0.002)["rejected"].any()


def test_a_far_p_value_is_that_of_the_likelihood_ratio_in_each_stratum():
    tables = np.array([[[300, 20, 9], [6, 5, 0], [0, 0, 0]], [[90, 8, 0], [4, 4, 0], [7, 1, 0]]])
    tests = [
        stats.chi2_contingency(one[one.any(1)][:, one.any(0)], False, "log-likelihood")
        for one in tables
    ]
    expected = stats.chi2.sf(sum(one.statistic for one in tests), sum(one.dof for one in tests))
    assert check(from_counts(tables), CHAIN)["p_value"].tolist() == [pytest.approx(expected)]
