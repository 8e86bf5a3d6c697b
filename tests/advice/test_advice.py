import html

import numpy as np
import pandas as pd
import pytest
from pgmpy.readwrite import BIFReader

import bnlab
from bnlab.advice.checks import choose_score
from bnlab.advice.outlook import expected_metrics, simulated
from bnlab.advice.posterior import one_dag
from bnlab.advice.result import to_bif
from bnlab.cli import main
from bnlab.graph import to_matrix
from bnlab.learning.knowledge import compile_knowledge
from bnlab.learning.posterior.edges import infer
from bnlab.learning.posterior.families import draw_graphs
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import encode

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


def test_only_a_collider_gets_directions(advice):
    assert advice.graph == bnlab.Graph("abcxy", [("a", "c"), ("b", "c")], [("x", "y")])
    edges = advice.edges.set_index(["parent", "child"])
    assert edges.at[("a", "c"), "direction_probability"] > 0.8
    assert edges.loc[~edges["directed"], "direction_probability"].item() == pytest.approx(
        0.5, abs=0.1
    )
    arcs = bnlab.edge_probabilities(advice.data, score="bayes")
    pd.testing.assert_frame_equal(advice.probabilities, arcs + arcs.T)


def test_expected_precision_is_the_mean_probability_of_a_learners_edges(advice):
    for row in advice.learners.itertuples():
        graph = advice.graphs[row.learner]
        pairs = [*graph.arcs, *graph.undirected, *((a, b) for a, _, b in graph.marked)]
        chances = [advice.probabilities.at[pair] for pair in pairs]
        assert row.undirected_precision == pytest.approx(np.mean(chances), abs=0.02)
        assert eval(row.call, {"bnlab": bnlab, "data": advice.data}) == graph
    assert advice.forecast["n_cases"].tolist() == [600, 1200, 3000, 6000] * 2


def test_each_aim_gets_its_own_learner():
    sure, doubtful = [("a", "b")], [("a", "b"), ("b", "c")]
    estimates = {"few": bnlab.Graph("abc", sure), "many": bnlab.Graph("abc", doubtful)}
    graphs = np.array([to_matrix(graph) for graph in estimates.values()])
    tried = [{"label": name, "method": "m"} for name in estimates]
    table = expected_metrics(tried, estimates, graphs, 0).set_index("learner")
    assert table["undirected_precision"].to_dict() == {"few": 1, "many": 0.75}
    assert table["undirected_sensitivity"].to_dict() == {"few": 0.75, "many": 1}
    assert "few false" in table.at["few", "best_for"]
    assert "few missed" in table.at["many", "best_for"]


def test_noise_in_many_even_states_gets_a_prior_that_finds_no_edge():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(10, size=(200, 6))).astype("category")
    assert choose_score(data, ["bayes", "bdeu"], 3, rng).score == "bdeu"
    assert not bnlab.learn(data, "posterior", score="bdeu").arcs
    assert "too few rows" in choose_score(data, ["bayes"], 3, rng).failure


def test_drawn_graphs_have_the_posteriors_arcs():
    data, rng = bnlab.simulate("random", 30, n_variables=6, seed=0)[0], np.random.default_rng(0)
    encoded = encode(Cases(data), "bayes")
    found = infer(encoded, rng, 1, 1, compile_knowledge(encoded, 3, None, None, None), 4000)
    np.testing.assert_allclose(draw_graphs(found, rng).mean(axis=0), found.arcs, atol=0.03)


def test_simulateds_keep_the_cases_and_add_more_like_them():
    data = pd.DataFrame({"a": pd.Categorical([0, 0, 0, 1])})
    graphs = np.zeros((1, 1, 1), dtype=bool)
    drawn = [simulated(data, None, graphs, 2004, seed=seed)[0][0] for seed in range(20)]
    assert all(one[:4].equals(data["a"]) for one in drawn)
    assert np.mean([one[4:].eq(1).mean() for one in drawn]) == pytest.approx(1 / 4, abs=0.01)


def test_the_saved_files_read_back(advice, tmp_path, capsys):
    advice.save(tmp_path)
    advice.save(tmp_path)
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
    text, (respelt,) = to_bif(data, chain, chain * 1.0, "bayes")
    model = BIFReader(string=text).get_model()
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
    assert main(["advise", "my table.csv", *flags, "--outcome", ODD[2], "--workers", "1"]) == 0
    out = tmp_path / "reports" / "my table"
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(html.escape(name) in page for name in ODD[:3])
    assert "set aside: as asked" in page
    assert "What appears to act directly on &lt;script&gt;: =cmd()" in page
    assert "advice.data" not in page
    assert "'=cmd()" in (out / "edges.csv").read_text()
