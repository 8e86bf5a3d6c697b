import pytest

from bnlab.cli import main

TRUTH = "parent,child\na,b\nb,c\nc,d\ne\n"
EXPECTED = {"tp": "1", "flip": "1", "fp": "1", "fn": "1", "tn": "6"}
MATRIX = ",a,b,c,d,e\na,0,1,0,1,0\nb,0,0,0,0,0\nc,0,1,0,0,0\nd,0,0,0,0,0\ne,0,0,0,0,0\n"


@pytest.fixture
def compare(tmp_path, capsys):
    def run(truth, estimate):
        for name, text in (("truth.csv", truth), ("estimate.txt", estimate)):
            (tmp_path / name).write_bytes(text.encode())
        status = main(["compare", str(tmp_path / "truth.csv"), str(tmp_path / "estimate.txt")])
        out, err = capsys.readouterr()
        return dict(map(str.split, out.splitlines())) if status == 0 else err

    return run


@pytest.mark.parametrize(
    "estimate",
    [
        "a,b\nc,b\na,d\n",
        "\ufeffMy graph\r\n\r\nTo ; From\r\nb;a\r\nb;c\r\nd;a\r\n",
        '"","from","to"\n"1","a","b"\n"2","c","b"\n"3","a","d"\n',
        '"from" "to"\n"1" "a" "b"\n"2" "c" "b"\n"3" "a" "d"\n',
        "source\ttarget\tweight\na\tb\t0.9\nc\tb\t0.8\na\td\t0.7\n",
        "# by hand\na b\nc b\na d",
        "a -> b\nb <- c\na->d\n",
        "Graph Nodes:\na;b;c;d;e\n\nGraph Edges:\n"
        "1. a --> b dd nl\n\n 2. c --> b\na --> d\nMore:\n1",
        "a b {}\nc b {}\na d {}\n",
        MATRIX,
        "A title\n" + MATRIX.replace(",", ";").replace("1", "TRUE").replace("0", "FALSE"),
        MATRIX[1:].replace(",", " "),
        "e,d,c,b,a\n0,0,0,0,0\n0,0,0,0,0\n0,0,0,1.0,0\n0,0,0,0,0\n0,1,0,1,0\n",
    ],
)
def test_every_form_gives_the_same_counts(compare, estimate):
    assert compare(TRUTH, estimate).items() >= EXPECTED.items()


@pytest.mark.parametrize(
    "estimate",
    [
        "a,b\nb,a\n",
        "a --- b\n",
        "a -- b",
        "from,to,Directed\nb,a,no\n",
        "Source,Target,Type\nb,a,Undirected\n",
    ],
)
def test_an_edge_with_no_direction_is_unoriented(compare, estimate):
    assert compare(TRUTH, estimate).items() >= {"unoriented": "1", "tp": "0", "fp": "0"}.items()


def test_tetrads_marks_are_read(compare):
    truth = "parent,child\na,b\nc,b\nb,d\ne,f\n"
    pag = "Graph Nodes:\na;b;c;d;e;f\n\nGraph Edges:\n1. a o-> b\n2. b <-o c\n3. b --> d dd nl\n"
    for last in ("e o-o f", "e <-> f", "e --o f"):
        expected = {"tp": "3", "unoriented": "1", "arrowhead_tp": "3", "sid": "nan"}
        assert compare(truth, f"{pag}4. {last}\n").items() >= expected.items()
    assert compare(truth, "a o-> b\nb <-o c\nb -> d\ne o-o f")["class_shd"] == "0"
    assert compare(truth, "a o-> b\nb <-o c\nb <-> d\ne o-o f")["class_shd"] == "1"


def test_a_matrix_supplies_the_nodes_that_a_true_edge_list_lacks(compare):
    assert compare("a,b\nb,c\nc,d\n", MATRIX).items() >= EXPECTED.items()


def test_variables_may_be_named_like_a_header(compare):
    edges = "a,source\nsource,target\ntarget,c\n"
    assert compare(edges, edges)["tp"] == "3"


def test_a_standard_network_is_a_graph(capsys):
    assert main(["compare", "asia", "asia"]) == 0
    assert dict(map(str.split, capsys.readouterr().out.splitlines()))["tp"] == "8"


@pytest.mark.parametrize(
    ("truth", "estimate", "message"),
    [
        (TRUTH, "a,b\nb,C\n", "only in the estimate: 'C'"),
        (TRUTH, ",a,b\na,0,1\nb,0,0\n", "only in the truth: 'c'"),
        ("gene,target\na,b\nb,c\n", "gene,target\na,b\n", "an edge or a header"),
        ("a,b\nb,a\n", "a,b\n", "the truth must be a DAG"),
        (TRUTH, MATRIX.replace("c,0,1", "c,0,-1"), "row 'c', column 'b' has -1"),
        (TRUTH, "0,1,0\n0,0,1\n0,0,0\n", "under a row of names"),
        (TRUTH, "from,to,present\na,b,1\nb,c,0\n", "line 3 has present 0"),
        (TRUTH, "a o-> b\na <-> b\n", "both '<->' and another edge"),
        (TRUTH, 'a,b\n"b,c\nc,d\n', "line 2 cannot be read: a quote is never closed"),
        (TRUTH, "digraph {\na -> b;\n}\n", "DOT, GML and JSON"),
        (TRUTH, "a -> b -> c\n", "not one edge"),
        (TRUTH, "\n", "it is empty"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(compare, truth, estimate, message):
    assert message in compare(truth, estimate)


def test_the_true_pag_of_a_truth_with_a_hidden_variable_is_perfect(tmp_path, capsys):
    (truth := tmp_path / "truth.csv").write_text("parent,child\na,b\nh,b\nh,c\nd,c\n")
    (estimate := tmp_path / "pag.txt").write_text("a o-> b\nb <-> c\nd o-> c\n")
    main(["compare", str(truth), str(estimate), "--hidden", "h"])
    printed = dict(line.split() for line in capsys.readouterr().out.splitlines())
    assert (printed["class_shd"], printed["n_variables"]) == ("0", "4")
