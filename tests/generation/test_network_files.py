import gzip
import importlib.resources

import numpy as np
import pytest
from pgmpy import readwrite
from pgmpy.inference import VariableElimination

import bnlab

BIF = """\
network lawn {
}
variable rain {
  type discrete [ 3 ] { None, <5, NA };
}
variable hose {
  type discrete [ 2 ] { 2, 1 };
}
variable wet {
  type discrete [ 2 ] { dry, Asy/Patch };
}
probability ( rain ) {
  table 0.33, 0.33, 0.33;
}
probability ( hose ) {
  table 0.25, 0.75;
}
probability ( wet | hose, rain ) {
  (2, None) 1.0, 0.0;
  (2, <5) 0.8, 0.2;
  (2, NA) 0.6, 0.4;
  (1, None) 0.3, 0.7;
  (1, <5) 0.1, 0.9;
  (1, NA) 0.0, 1.0;
}
"""
NET = """\
net { }
node rain { states = ("None" "<5" "NA"); }
node hose { states = ("2" "1"); }
node wet { states = ("dry" "very wet (50%)"); }
potential (rain) { data = (0.33 0.33 0.33); }
potential (hose) { data = (0.25 0.75); }
potential (wet | hose rain) {
  data = (((1 0)  % hose=2 rain=None
    (0.8 0.2) (0.6 0.4)) ((0.3 0.7) (0.1 0.9) (0 1)));
}
"""


def load(folder, text, name="lawn.bif"):
    (folder / name).write_bytes(text.encode())
    return bnlab.load_network(folder / name)


def assert_same_model(first, second):
    assert set(first.edges()) == set(second.edges())
    for cpd in first.get_cpds():
        assert cpd.to_factor().__eq__(second.get_cpds(cpd.variable).to_factor(), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "text", "wet"),
    [
        ("lawn.bif", BIF, "Asy/Patch"),
        ("lawn.BIF", "\ufeff" + BIF.replace("\n", " \r\n").strip(), "Asy/Patch"),
        ("lawn.net", NET, "very wet (50%)"),
    ],
    ids=["bif", "windows", "net"],
)
def test_a_file_is_sampled_as_written_with_its_labels(tmp_path, name, text, wet):
    data = load(tmp_path, text, name).sample(60_000, seed=0)
    assert list(data["rain"].cat.categories) == ["None", "<5", "NA"]
    np.testing.assert_allclose(data["rain"].value_counts(normalize=True), 1 / 3, atol=0.01)
    shares = (data["wet"] == wet).groupby([data["hose"], data["rain"]]).mean()
    np.testing.assert_allclose(shares, [0, 0.2, 0.4, 0.7, 0.9, 1], atol=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BIF.replace("0.8, 0.2", "0.7, 0.2"), r"of 'wet' given hose=2, rain=<5 are \[0.7, 0.2\]"),
        (BIF.replace("0.8, 0.2", "1.2, -0.2"), "of 'wet' given hose=2, rain=<5"),
        (BIF.replace("  (1, <5) 0.1, 0.9;\n", ""), "of 'wet' given hose=1, rain=<5"),
        (BIF.replace("0.25, 0.75", "0.25, 0.5, 0.25"), "table of 'hose'"),
        (BIF[:-30], "ends at line 23 inside a block"),
        (BIF[: BIF.index("probability ( wet")], "'wet' has no table"),
        (
            BIF.replace("hose ) {\n  table", "hose | wet ) {\n  table 0.75, 0.25,"),
            "cycle 'hose' -> 'wet'",
        ),
        ("", "declares no variables"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_naming_the_place(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"lawn.bif: .*{message}"):
        load(tmp_path, text)


def test_an_unknown_network_is_refused():
    with pytest.raises(ValueError, match="did you mean 'alarm'"):
        bnlab.load_network("alrm")
    with pytest.raises(ValueError, match="no network file"):
        bnlab.load_network("missing.bif")


def test_networks_go_to_and_from_pgmpy_and_xmlbif_without_loss(tmp_path):
    network = bnlab.random_network(8, n_states=2, max_states=4, seed=3)
    model = network.to_pgmpy()
    assert model.check_model()
    assert bnlab.load_network(model).sample(50, seed=0).equals(network.sample(50, seed=0))
    asia = bnlab.load_network("asia").to_pgmpy()
    text = str(readwrite.XMLBIFWriter(asia))
    assert_same_model(load(tmp_path, text, "asia.xml").to_pgmpy(), asia)
    with pytest.raises(ValueError, match=r"cannot read it as XMLBIF.*line \d+"):
        load(tmp_path, text[:-200], "asia.xml")


@pytest.mark.slow
def test_alarms_marginals_match_exact_inference():
    file = importlib.resources.files("pgmpy.utils") / "example_models" / "alarm.bif.gz"
    model = readwrite.BIFReader(string=gzip.decompress(file.read_bytes()).decode()).get_model()
    data, truth = bnlab.simulate("network", 200_000, name="alarm", seed=0)
    assert (len(truth.nodes), len(truth.arcs)) == (37, 46)
    inference = VariableElimination(model)
    for name in data:
        exact = inference.query([name], show_progress=False)
        shares = data[name].value_counts(normalize=True)[exact.state_names[name]]
        np.testing.assert_allclose(shares, exact.values, atol=0.005)


def test_columns_are_shuffled_in_each_replicate():
    orders = {tuple(bnlab.simulate("network", 1, name="asia", seed=s)[0]) for s in range(5)}
    assert len(orders) == 5


@pytest.mark.slow
def test_a_study_finds_a_file_beside_it_and_notices_an_edit(tmp_path):
    (tmp_path / "lawn.bif").write_text(BIF)
    study = {"n_cases": 500, "replicates": 2, "learners": "tabu"}
    (tmp_path / "s.yaml").write_text(
        str(study | {"sources": {"kind": "network", "name": "lawn.bif"}})
    )
    runs = bnlab.run_study(tmp_path / "s.yaml", out=tmp_path / "out", workers=2).runs
    assert (
        runs[["source_name", "n_variables", "fn"]].to_numpy().tolist() == [["lawn.bif", 3, 0]] * 2
    )
    (tmp_path / "lawn.bif").write_text(BIF.replace("0.25, 0.75", "0, 1"))
    assert (
        bnlab.run_study(tmp_path / "s.yaml", out=tmp_path / "out", workers=1).runs["fn"] == 1
    ).all()


@pytest.mark.parametrize(
    "text",
    [
        BIF.replace("}\n", "} // a note {\n"),
        BIF.replace("\n", " "),
        BIF.replace("lawn", "variable"),
    ],
    ids=["comments", "one line", "keyword"],
)
def test_the_layout_of_a_bif_file_does_not_matter(tmp_path, text):
    assert_same_model(load(tmp_path, text).to_pgmpy(), load(tmp_path, BIF).to_pgmpy())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BIF + "probability ( wet ) {\n table 0.5, 0.5;\n}\n", "duplicate table.*'wet'"),
        (BIF.replace("(1, NA)", "(1,None) 1, 0;\n(1, NA)"), "duplicate row.*'wet'.*'1, None'"),
    ],
    ids=["table", "row"],
)
def test_a_second_table_or_row_does_not_replace_the_first(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, text)
