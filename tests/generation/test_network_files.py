import gzip
import importlib.resources
import re

import numpy as np
import pyagrum
import pytest
from pgmpy import readwrite
from pgmpy.inference import VariableElimination

import bnlab
from bnlab.generation.network_files import standard_networks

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


XMLBIF = """<BIF VERSION="0.3"><NETWORK>
<VARIABLE TYPE="nature"><NAME>A</NAME><OUTCOME>s</OUTCOME><OUTCOME>é</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.3 0.7</TABLE></DEFINITION>
</NETWORK></BIF>"""
XDSL = """<smile version="1.0" id="n"><nodes>
<cpt id="A"><state id="s"/><state id="l"/><probabilities>0.3 0.7</probabilities></cpt>
<deterministic id="B"><state id="x"/><state id="y"/><state id="z"/>
<parents>A</parents><resultingstates>z x</resultingstates></deterministic>
</nodes></smile>"""


def table(network, name):
    """A row for each configuration of the parents."""
    return network.to_pgmpy().get_cpds(name).get_values().T


def test_a_default_row_fills_the_rows_that_are_not_listed(tmp_path):
    unlisted = BIF.replace("  (2, <5) 0.8, 0.2;\n", "").replace("(1, NA) 0.0, 1.0", "default .4 .6")
    first = [1.0, 0.3, 0.4, 0.1, 0.6, 0.4]  # rain is declared first, so it changes slowest
    np.testing.assert_allclose(table(load(tmp_path, unlisted), "wet")[:, 0], first)


def test_a_whole_bif_table_has_the_childs_state_slowest(tmp_path):
    whole = BIF[: BIF.index("(2, None)")] + "table 1 .8 .6 .3 .1 0  0 .2 .4 .7 .9 1;\n}"
    assert_same_model(load(tmp_path, whole).to_pgmpy(), load(tmp_path, BIF).to_pgmpy())


def test_net_names_may_have_dots_and_rows_may_be_weights(tmp_path):
    text = NET.replace("hose", "hose.on").replace("0.25 0.75", "10 30")
    with pytest.warns(UserWarning, match="weights, for 'hose.on'$"):
        np.testing.assert_allclose(table(load(tmp_path, text, "a.net"), "hose.on"), [[0.25, 0.75]])


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "windows-1252", "UTF-16"])
def test_xmlbif_needs_no_name_and_declares_its_encoding(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n{XMLBIF}'
    (path := tmp_path / "a.bifxml").write_bytes(text.encode(encoding))
    network = bnlab.load_network(path)
    assert network.sample(1, seed=0)["A"].cat.categories.tolist() == ["s", "é"]
    np.testing.assert_allclose(table(network, "A"), [[0.3, 0.7]])


def test_a_deterministic_node_of_genie_has_a_table_of_ones(tmp_path):
    assert table(load(tmp_path, XDSL, "a.xdsl"), "B").tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize("suffix", ["bif", "net", "bifxml"])
def test_what_pyagrum_writes_has_its_probabilities(tmp_path, suffix):
    pyagrum.initRandom(1)
    written = pyagrum.fastBN("a{x|y|z}->c<-b[4];c->d[3]<-a;e")
    pyagrum.saveBN(written, path := str(tmp_path / f"a.{suffix}"))
    cpds = bnlab.load_network(path).to_pgmpy().get_cpds()
    assert {cpd.variable for cpd in cpds} == written.names()
    for cpd in cpds:
        for index in np.ndindex(cpd.values.shape):
            case = {n: cpd.state_names[n][i] for n, i in zip(cpd.variables, index, strict=True)}
            assert cpd.values[index] == pytest.approx(written.cpt(cpd.variable)[case], abs=1e-5)


def test_genies_last_parent_changes_fastest(tmp_path):
    node = """<cpt id="C"><state id="y"/><state id="n"/><parents>A B</parents>
    <probabilities>.1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4</probabilities></cpt></nodes>"""
    cpd = load(tmp_path, XDSL.replace("</nodes>", node), "a.xdsl").to_pgmpy().get_cpds("C")
    assert cpd.get_value(A="s", B="y", C="y") == pytest.approx(0.2)


def test_pyagrums_xdsl_is_refused_where_its_order_of_parents_matters(tmp_path):
    pyagrum.saveBN(pyagrum.fastBN("a->b->c"), path := str(tmp_path / "a.xdsl"))
    assert set(bnlab.load_network(path).graph.arcs) == {("a", "b"), ("b", "c")}
    pyagrum.saveBN(pyagrum.fastBN("a->c<-b"), path)
    with pytest.raises(ValueError, match=r"pyAgrum wrote it, .* 'c'"):
        bnlab.load_network(path)


@pytest.mark.parametrize("suffix", ["bif", "net", "xmlbif", "xdsl"])
def test_what_pgmpy_writes_has_its_probabilities(tmp_path, suffix):
    written = bnlab.load_network("survey").to_pgmpy()
    written.save(path := str(tmp_path / f"a.{suffix}"), suffix)
    assert_same_model(bnlab.load_network(path).to_pgmpy(), written)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["child", "insurance", "hailfinder", "hepar2", "water"])
def test_a_standard_network_is_just_what_pgmpy_reads(name):
    text = gzip.decompress(standard_networks()[name].read_bytes()).decode()
    theirs = bnlab.load_network(readwrite.BIFReader(string=text).get_model())
    assert_same_model(bnlab.load_network(name).to_pgmpy(), theirs.to_pgmpy())
    assert bnlab.load_network(name).sample(200, seed=0).equals(theirs.sample(200, seed=0))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bif", BIF.replace("(1, NA)", "(1, N/A)"), "'wet' has an unknown state of 'rain'"),
        ("a.bif", BIF.replace("(1, NA)", "(1)"), "needs a state for each"),
        ("a.bif", BIF.replace("hose, rain", "hose, snow"), "'snow', which is not declared"),
        ("a.bif", BIF.replace("0.25, 0.75", "25, 75"), "must sum to 1"),
        ("a.net", NET.replace("0.25 0.75", "0 0"), "'hose' .* must sum to more than 0"),
        ("a.net", NET.replace("0.25 0.75", "0.25 x"), "'hose' must hold only numbers"),
        ("a.net", NET.replace("data = (0.25 0.75);", ""), "'hose' has no 'data'"),
        ("a.net", NET.replace("node hose", "decision hose"), "'hose' is of the kind 'decision'"),
        ("a.xml", XMLBIF.replace("0.3 0.7", ""), "'A' has 0 numbers, not 2"),
        ("a.xdsl", XDSL.replace("deterministic", "noisymax"), "'B' is of the kind 'noisymax'"),
        ("a.xml", "<graphml/>", "neither XMLBIF nor XDSL"),
        ("a.xdsl", XDSL.replace("z x", "z w"), "of 'B' given A=l"),
    ],
    ids=range(12),
)
def test_a_fault_in_any_format_names_its_variable(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, text, name)


@pytest.mark.filterwarnings("ignore:rows that do not sum to 1")
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.bif", BIF), ("a.net", NET), ("a.xml", XMLBIF), ("a.xdsl", XDSL)],
    ids=["bif", "net", "xmlbif", "xdsl"],
)
def test_a_file_that_lacks_any_one_word_loads_or_gets_a_message_of_ours(tmp_path, name, text):
    messages = []
    for word in re.finditer(r"\w+|\S", text):
        try:
            load(tmp_path, text[: word.start()] + text[word.end() :], name)
        except ValueError as error:
            messages.append(str(error))
    assert messages
    assert not [one for one in messages if re.search("index|shape|broadcast|unpack|axis", one)]


def test_a_default_row_cannot_ask_for_a_huge_table(tmp_path):
    names = [f"v{i}" for i in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    with pytest.raises(ValueError, match="past the limit"):
        load(tmp_path, f"{text} probability (v0 | {', '.join(names[1:])}) {{ default .5 .5; }}")


@pytest.mark.parametrize(
    "states", [["[0,1.5]", "(1.5,3]", "(3,Inf]"], ["[-1e+03,0)", "[0, 2)", "[2,5)"]]
)
def test_states_may_be_intervals_as_r_names_them(tmp_path, states):
    text = BIF.replace("None", states[0]).replace("<5", states[1]).replace("NA", states[2])
    network = load(tmp_path, text)
    assert network.sample(1, seed=0)["rain"].cat.categories.tolist() == states
    np.testing.assert_allclose(table(network, "wet")[:, 0], [1, 0.3, 0.8, 0.1, 0.6, 0])


@pytest.mark.parametrize(
    ("name", "text"), [("a.xml", XMLBIF), ("a.xdsl", XDSL)], ids=["bif", "xdsl"]
)
def test_xml_may_have_a_namespace(tmp_path, name, text):
    network = load(tmp_path, text.replace(" ", ' xmlns="urn:networks" ', 1), name)
    np.testing.assert_allclose(table(network, "A"), [[0.3, 0.7]])


def test_a_file_in_another_encoding_is_refused_with_the_line(tmp_path):
    (path := tmp_path / "a.bif").write_bytes(BIF.replace("dry", "séché").encode("cp1252"))
    with pytest.raises(ValueError, match=r"a\.bif: line 10 is not UTF-8"):
        bnlab.load_network(path)
