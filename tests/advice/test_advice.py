import html

import numpy as np
import pandas as pd
import pytest
from pgmpy.readwrite import BIFReader

import bnlab
from bnlab.advice.edges import one_dag
from bnlab.advice.graphs import Graphs, members_of
from bnlab.advice.result import for_bif
from bnlab.cli import main
from bnlab.drawing.artists import Arc
from bnlab.graph import from_matrix, to_matrix

ODD = ["=cmd()", r"$\frac{$", "<script>", "table1", "a b", "A B", "Größe"]


def noisy_copy(values, rng):
    return values ^ (rng.random(len(values)) < 0.1)


@pytest.fixture(scope="module")
def advice():
    """A collider a -> c <- b, and apart from it a pair x - y with unequal margins."""
    rng = np.random.default_rng(0)
    a, b, x = rng.random((3, 600)) < [[0.5], [0.5], [0.1]]
    table = {"a": a, "b": b, "c": noisy_copy(a | b, rng), "x": x, "y": noisy_copy(x, rng)}
    return bnlab.advise(pd.DataFrame(table), seed=0, workers=1)


@pytest.mark.parametrize("seed", range(3))
def test_the_causes_of_a_collider_with_a_child_are_not_joined(seed):
    a, b, first, second = np.random.default_rng(seed).normal(size=(4, 300))
    table = pd.DataFrame({"a": a, "b": b, "c": a + b + first, "d": a + b + first + second})
    assert set(bnlab.advise(table).graph.arcs) == {("a", "c"), ("b", "c"), ("c", "d")}


def test_the_dags_of_a_chain_are_drawn_equally_often():
    chain = np.eye(5, k=1, dtype=bool)
    members = members_of(np.array([chain | chain.T] * 200), seed=0)
    assert (members.sum(axis=1) <= 1).all()
    assert (~members.any(axis=1)).mean(axis=0) == pytest.approx([1 / 5] * 5, abs=0.03)


@pytest.mark.parametrize("seed", range(20))
def test_a_drawn_dag_is_in_its_class_and_keeps_what_is_known(seed):
    truth = bnlab.simulate("sem", 1, n_variables=8, degree=4, seed=seed)[1]
    dag, is_known = to_matrix(truth), np.random.default_rng(seed).random((8, 8)) < 0.2
    for member in members_of(Graphs(dag[None], dag[None]).classes(is_known), seed):
        assert from_matrix(truth.nodes, member).cpdag() == truth.cpdag()
        assert member[dag & is_known].all()


def test_only_a_collider_gets_directions(advice):
    assert advice.graph == bnlab.Graph("abcxy", [("a", "c"), ("b", "c")], [("x", "y")])
    edges = advice.edges.set_index(["parent", "child"])
    assert edges.at[("a", "c"), "direction_probability"] > 0.8
    assert edges.loc[~edges["directed"], "direction_probability"].item() == pytest.approx(
        0.5, abs=0.1
    )
    assert edges["rests_on"].value_counts().to_dict() == {"colliders": 2, "": 1}


@pytest.mark.slow
def test_each_learner_has_a_call_that_gives_its_graph_and_a_forecast(advice, tmp_path):
    for row in advice.learners.itertuples():
        assert eval(row.call, {"bnlab": bnlab, "data": advice.table}) == advice.graphs[row.learner]
    # The three edges are strong, so the best learner should find just those.
    assert advice.learners.at[0, "undirected_f1"] > 0.95
    assert "balance" in advice.learners.at[0, "best_for"]
    assert advice.forecast["n_cases"][:4].tolist() == [600, 1200, 3000, 6000]
    advice.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "learners.csv")) == len(advice.graphs)
    advice.save(tmp_path, forecast=False)
    assert not (tmp_path / "forecast.csv").exists()


@pytest.mark.slow
def test_the_range_of_sensitivity_allows_for_the_edges_that_a_fitted_network_lacks():
    data, truth = bnlab.simulate("network", 100, name="sachs", seed=1)
    advice = bnlab.advise(data, seed=0, workers=1)
    best = advice.learners.iloc[0]
    real = bnlab.compare(truth, advice.graphs[best["learner"]]).undirected_sensitivity
    assert best["undirected_sensitivity_low"] <= real < best["undirected_sensitivity"]


@pytest.mark.slow
def test_the_learners_use_what_is_known():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(90, 2)).cumsum(axis=1), None, [*"ab"]
    )
    table = table.assign(site=np.arange(90) // 30, remark=[[row] for row in range(90)])
    found = bnlab.advise(table, tiers=[["b"], ["a"]], context="site", seed=0, workers=1)
    best = found.learners.at[0, "learner"]
    assert found.graphs[best] == bnlab.Graph("ab", [("b", "a")])
    assert found.forecast.at[0, "learner"] == best


@pytest.mark.parametrize("score", [None, "bayes"])
def test_noise_in_many_even_states_has_no_firm_edge(score):
    data = pd.DataFrame(np.random.default_rng(0).integers(10, size=(200, 6))).astype("category")
    assert not bnlab.advise(data, score=score, seed=0).edges["firm"].any()


def test_a_graph_of_ones_own_is_tested_and_its_rejections_drawn(advice):
    assert advice.checked is None
    own = bnlab.Graph("abcxy", [("a", "c"), ("b", "c")])
    tested = bnlab.advise(advice.table, graph=own, seed=0)
    (rejected,) = tested.checked.query("rejected").itertuples()
    assert {rejected.a, rejected.b} == {"x", "y"}
    assert tested.findings[0].startswith("The table rejects 1 of the 8 independences")
    assert len(bnlab.plot.checked(own, tested.checked).findobj(Arc)) == 3


def test_the_saved_files_read_back(advice, tmp_path, capsys):
    advice.save(tmp_path, forecast=False)
    advice.save(tmp_path, forecast=False)
    model = BIFReader(tmp_path / "network.bif").get_model()
    assert model.check_model()
    assert bnlab.as_graph(model).cpdag() == advice.graph
    both = advice.data.query("a == True and b == True")["c"].eq(True)
    stated = model.get_cpds("c").get_value(a="True", b="True", c="True")
    assert stated == pytest.approx((both.sum() + 0.5) / (len(both) + 1))
    assert main(["compare", str(tmp_path / "network.bif"), str(tmp_path / "edges.csv")]) == 0
    assert capsys.readouterr().out.split()[2:8] == ["tp", "2", "flip", "0", "unoriented", "1"]
    (tmp_path / "network.bif").write_text("mine")
    with pytest.raises(ValueError, match="would be overwritten"):
        advice.save(tmp_path)


def test_any_name_or_state_gives_a_bif_that_pgmpy_reads():
    states = ["None", "NA", "<5", "Asy/Patch", "a, b", "a_ b", "{x};", "(1)", "//", "table 1", '"']
    data = pd.DataFrame({name: pd.Categorical(states, states) for name in ODD})
    chain = np.eye(len(ODD), k=1, dtype=bool)
    bif, (respelt,) = for_bif(data, chain, chain * 1.0)
    model = BIFReader(string=bif.text()).get_model()
    assert model.check_model()
    assert (len(model.nodes()), len(model.edges())) == (7, 6)
    assert model.states["Größe"][:6] == ["None", "NA", "<5", "Asy/Patch", "a_ b_", "a_ b"]
    assert "table1 as table_1" in respelt


def test_a_class_that_no_dag_extends_still_gives_a_file():
    square = to_matrix(bnlab.Graph("abcd", undirected=list(zip("abcd", "bcda", strict=True))))
    dag = one_dag(square, square / 2, square)
    assert ((dag | dag.T) == square).all()
    assert not np.linalg.matrix_power(dag, 4).any()


@pytest.mark.slow
def test_the_command_writes_a_report_in_which_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    first = rng.random(80) < 0.5
    table = pd.DataFrame({name: np.where(noisy_copy(first, rng), "=1", "<b>") for name in ODD[:3]})
    table.assign(site=range(80)).to_csv("my table.csv", sep=";", index=False)
    flags = ["--drop", "site", "--tier", "=cmd()", "--tier", ",".join(ODD[1:3])]
    bnlab.Graph(ODD[:3], [(ODD[0], ODD[2])]).save("own.graphml")
    flags += ["--graph", "own.graphml"]
    assert main(["advise", "my table.csv", *flags, "--outcome", ODD[2], "--workers", "1"]) == 0
    out = tmp_path / "reports" / "my table"
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(html.escape(name) in page for name in ODD[:3])
    assert "set aside: as asked" in page
    assert "directly on &lt;script&gt;. </strong>What may act on it: =cmd()" in page
    assert "advice.data" not in page
    assert "'=cmd()" in (out / "edges.csv").read_text()
    assert "'=cmd()" in (out / "effects.csv").read_text()
    assert "The table rejects 2 of the 2 independences" in page
    assert not (out / "learners.csv").exists()


def test_the_dot_of_tied_rows_has_an_area_for_each():
    table = pd.DataFrame(
        [(0.5, 0.5)] * 20 + [(0.5, 1.5)] * 5 + [(1.5, 1.5)] * 10, columns=["a", "b"]
    )
    advice = bnlab.advise(table, continuous=["a", "b"], seed=0)
    areas = bnlab.plot.edge(advice, "a", "b").collections[0].get_sizes()
    assert areas / areas.min() == pytest.approx([4, 1, 2])
