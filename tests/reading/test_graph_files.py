import networkx as nx
import numpy as np
import pandas as pd
import pyagrum
import pytest

import bnlab
from bnlab.cli import main
from bnlab.reading.graph_files import read_graph

TRUTH = "parent,child\na,b\nb,c\nc,d\ne\n"
EXPECTED = {"tp": "1", "flip": "1", "fp": "1", "fn": "1", "tn": "6"}
MATRIX = ",a,b,c,d,e\na,0,1,0,1,0\nb,0,0,0,0,0\nc,0,1,0,0,0\nd,0,0,0,0,0\ne,0,0,0,0,0\n"
LATENT = "Graph Nodes:\nA;B;(L)\n\nGraph Edges:\n1. L --> A\n2. L --> B\n"


@pytest.fixture
def compare(tmp_path, capsys):
    """The printed figures, with the notes under `notes`; or else the error."""

    def run(truth, estimate, *flags):
        paths = [tmp_path / "truth.csv", tmp_path / "estimate.txt"]
        for path, text in zip(paths, (truth, estimate), strict=True):
            path.write_bytes(text.encode())
        status = main(["compare", *map(str, paths), *flags])
        out, err = capsys.readouterr()
        return dict(map(str.split, out.splitlines()), notes=err) if status == 0 else err

    return run


@pytest.mark.parametrize(
    "estimate",
    [
        "a,b\nc,b\na,d\n",
        "\ufeffMy graph\r\n\r\nTo ; From\r\nb;a\r\nb;c\r\nd;a\r\n",
        '"","from","to"\n"1","a","b"\n"2","c","b"\n"3","a","d"\n',
        '"from" "to"\n"1" "a" "b"\n"2" "c" "b"\n"3" "a" "d"\n',
        "source\ttarget\tweight\na\tb\t0.9\nc\tb\t0.8\na\td\t0.7\n",
        "'a' 'b'\nc b\na d",
        "# by hand\na b\nc b\na d",
        "a -> b\nb <- c\na->d\n",
        "Graph Nodes:\na;b;c;d;e\n\nGraph Edges:\n"
        "1. a --> b dd nl\n\n 2. c --> b\na --> d\nMore:\n1",
        "a b {}\nc b {}\na d {}\n",
        MATRIX,
        "A title\n" + MATRIX.replace(",", ";").replace("1", "TRUE").replace("0", "FALSE"),
        MATRIX[1:].replace(",", " "),
        "e,d,c,b,a\n0,0,0,0,0\n0,0,0,0,0\n0,0,0,1.0,0\n0,0,0,0,0\n0,1,0,1,0\n",
        MATRIX.replace("1", "-0.7"),
        MATRIX.replace(",", ";").replace("0", "0,0").replace("1", "−0,7"),
        f"```csv\n{MATRIX}```\n",
        "sep=;\na;b\nc;b\na;d\n",
        'digraph g {\n"a" -> "b" [arrowtail=none, arrowhead=normal];\nc -> b; a -> d\n}',
        ",a,b,c,d,e\n0,0,1,0,1,0\n1,0,0,0,0,0\n2,0,1,0,0,0\n3,0,0,0,0,0\n4,0,0,0,0,0\n",
        "a,b,c,d,e\n0,-1,0,-1,0\n1,0,1,0,0\n0,-1,0,0,0\n1,0,0,0,0\n0,0,0,0,0\n",
        "id,from,to,lag,sign,p.value\n0,a,b,0,-,0\n1,c,b,0,+,0.01\n2,a,d,0,-,0\n",
        "ID,Variable 1,Dependency,Variable 2\n1,a,->,b\n2,b,<-,c\n3,a,->,d\n",
        '     from to \n[1,] "a"  "b"\n[2,] "c"  "b"\n[3,] "a"  "d"\n',
        "[a][c][e][b|a:c][d|a]\n",
        '[1] "[a][c][e][b|a:c][d|a]"\n',
        "// mine\ndigraph G {\n  a -> {b d}; subgraph cluster { b -> c [dir=back] } e\n}\n",
        '"","v","w","e","x","y"\n"1","a","b","->",NA,NA\n"2","c","b","->",NA,NA\n"3","a","d","->",1,2',
        'dag {\nbb="0,0,1,1"\na [exposure,pos="-1.2,0.5"]\n"b" [outcome]\ne\n'
        'a -> b [pos="0.1,0.2"]\na -> d\nc -> b\n}\n',
        "dag{d<-a->b<-c;e}",
        "dag G { graph [bb=1] a -> {d b} c -> b [beta=-.3] e }",
        'graph[directed 1 node[id "a" label "a"] node[id "B" label "b"] node[id "c" label "c"]\n'
        'node[id "d"] node[id "e"] edge[source "a" target "B"] edge[source "c" target "B"]\n'
        'edge[source "a" target "d"]]',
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
        "ID,Variable 1,Dependency,Variable 2\n1,a,-,b\n",
        "graph { a -- b; c; d; e }",
        "pdag { a -- b c d e }",
        "v,w,e\na,b,@-@\n",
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
        (TRUTH, 'a,b\n"b,c\nc,d\n', "line 2, a quote is never closed"),
        (TRUTH, '{"a": ["b"]}', "JSON cannot be read"),
        (TRUTH, "dag {\na -> b\nb => c\n}", "line 3 is not valid dagitty"),
        (TRUTH, "dag { a -> b", "not valid dagitty, or it is cut short"),
        (TRUTH, "dag " + "{" * 500, "nested too deeply"),
        (TRUTH, "dag { a -> b a <-> b }", "both '<->' and another edge"),
        (TRUTH, "graph [ node [ id 0 ] edge [ source 0 target 1 ] ]", "not valid GML"),
        (TRUTH, "<graphml><graph>", "not valid GraphML"),
        (TRUTH, "digraph {\na -> b;\n", "not valid DOT"),
        (TRUTH, "digraph { a -> b [arrowhead=tee] }", "arrowhead=tee"),
        (TRUTH, "digraph { a -> b [style=invis] }", "is invisible"),
        (TRUTH, "[a][b|a][c|", "not one edge"),
        (TRUTH, "[a][b|z]", "'z', which is not a node"),
        (TRUTH, "ID,Variable 1,Dependency,Variable 2\n1,a,?,b\n", "line 2 has Dependency ?"),
        (TRUTH, "from,to,strength,direction\na,b,1,1\nb,c,0,0\n", "line 3 has strength 0"),
        (TRUTH, "a,b,c\n0,2,0\n2,0,2\n0,2,0\n", "tools differ on their codes"),
        (TRUTH, "a,b,c\n0,0.9,0\n0.1,0,0\n0,0,0\n", "Put 1 for each arc"),
        (TRUTH, MATRIX.replace("c,0,1", "c,0,n/a"), "line 4 has 'n/a', but a matrix"),
        (TRUTH, "a,b,c\n0,0.5,nan\n0,0,0\n0,0,0\n", "line 2 has 'nan', but a matrix"),
        (TRUTH, "digraph { 0 [label=a]; 1 [label=a] }", "duplicate node"),
        (TRUTH, "a\0,\0b\0", "not UTF-8 text"),
        (TRUTH, "0,0,0,.5\n0,0,.2,0\n0,0,0,0\n0,0,0,0\n", "under a row of names"),
        (TRUTH, MATRIX + MATRIX, "not a pair of names"),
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


@pytest.mark.parametrize("n_edges", [2, 3, 4, 5])
@pytest.mark.parametrize("names", ["012345", "345678", "ABCDEF"])
def test_a_header_makes_an_edge_list_though_the_rows_look_square(compare, n_edges, names):
    edges = "source,target,weight\n"
    edges += "".join(f"{names[i]},{names[i + 1]},1\n" for i in range(n_edges))
    assert compare(edges, edges)["tp"] == str(n_edges)


def test_a_labelled_matrix_may_have_variables_named_like_a_header(compare):
    assert compare("from,to\neffect,cause\n", ",cause,effect\ncause,0,0\neffect,1,0\n")["tp"] == "1"


def test_a_matrix_may_have_variables_named_like_flags(compare):
    assert compare("T -> F", ",T,F\nT,0,1\nF,0,0\n")["tp"] == "1"


def test_the_other_file_can_show_that_a_first_line_is_an_edge(compare):
    assert compare("a,b\nc,d\n", "from,to\na,b\nc,d\n")["tp"] == "2"
    assert compare("a,b\nc,d\n", "from,to\na,c\n")["fn"] == "2"


def test_commas_in_names_do_not_outvote_the_tabs(compare):
    edges = "1,2-diol\t2,4,5-T\n1,2-diol\tx\n"
    assert compare(edges, edges).items() >= {"n_variables": "3", "tp": "2"}.items()


def test_a_sheet_may_have_a_margin_but_no_error_cell(tmp_path):
    frame = pd.DataFrame(np.eye(3, k=1), list("abc"), list("abc"), dtype=object)
    frame.to_excel(path := tmp_path / "graph.xlsx", startrow=1, startcol=1)
    assert read_graph(path).graph.arcs == (("a", "b"), ("b", "c"))
    frame.loc["b", "a"] = "#DIV/0!"
    frame.to_excel(path)
    with pytest.raises(ValueError, match="line 3 has '', but a matrix"):
        read_graph(path)


def test_a_latent_is_hidden_unless_the_estimate_has_it(compare):
    expected = {"fn": "0", "confounded": "1", "n_variables": "2"}
    assert compare(LATENT, "A -- B").items() >= expected.items()
    assert compare(LATENT, LATENT).items() >= {"tp": "2", "n_variables": "3"}.items()


def test_a_matrix_from_column_to_row_gets_a_hint_and_a_flag(compare):
    truth = "a,b\nc,b\nb,d\n"
    lingam = "a,b,c,d\n0,0,0,0\n0.8,0,-1.3,0\n0,0,0,0\n0,2.0,0,0\n"
    pcalg = "a,b,c,d\n0,0,0,0\n1,0,1,0\n0,0,0,0\n0,1,0,0\n"
    for matrix in (lingam, pcalg):
        found = compare(truth, matrix)
        assert found["flip"] == "3"
        assert "Use --transpose if" in found["notes"]
        found = compare(truth, matrix, "--transpose")
        assert found["shd"] == "0"
        assert "--transpose" not in found["notes"]
    assert "Use --transpose-truth if" in compare(pcalg, truth)["notes"]
    assert compare(pcalg, truth, "--transpose-truth")["shd"] == "0"
    assert compare(truth, "b,a\nb,c\nd,b\n")["notes"] == ""
    assert "is not a matrix" in compare(truth, truth, "--transpose")


# As causal-learn 0.1.4.8 writes one result of FCI, by `G.graph` and by `to_pydot`.
SIGNED = ",a,b,c,d,e,f\na,0,0,2,0,0,0\nb,0,0,2,0,0,0\nc,1,1,0,-1,0,0\nd,0,0,1,0,0,0\n"
SIGNED += "e,0,0,0,0,0,2\nf,0,0,0,0,2,0\n"
NUMBERED = """digraph {
0 [label=a]; 1 [label=b]; 2 [label=c]; 3 [label=d]; 4 [label=e]; 5 [label=f];
0 -> 2 [dir=both, arrowtail=odot, arrowhead=normal];
1 -> 2 [dir=both, arrowtail=odot, arrowhead=normal];
2 -> 3 [dir=both, arrowtail=none, arrowhead=normal];
4 -> 5 [dir=both, arrowtail=odot, arrowhead=odot];
}"""
BAYESYS = "ID,Variable 1,Dependency,Variable 2\n1,a,o->,c\n2,b,o->,c\n3,c,->,d\n4,e,o-o,f\n"


@pytest.mark.parametrize("text", [SIGNED, NUMBERED, BAYESYS], ids=["signed", "dot", "bayesys"])
def test_a_pag_keeps_its_marks(tmp_path, text):
    (path := tmp_path / "graph.txt").write_text(text)
    truth = bnlab.Graph("abcdef", map(tuple, ["ac", "bc", "cd", "ef"]))
    assert read_graph(path).graph == truth.pag()


def test_bnlearns_dot_changes_the_default_direction_as_it_goes(tmp_path):
    (path := tmp_path / "cpdag.dot").write_text(
        'digraph {\n  "a.1" ;\n  "b" ;\n  "c" ;\n  "d" ;\n  edge [dir=forward] "c" -> "d" ;\n'
        '  edge [dir=none] "a.1" -> "b" ;\n  edge [dir=forward] "b" -> "d" ;\n}\n'
    )
    expected = bnlab.Graph(["a.1", *"bcd"], [("c", "d"), ("b", "d")], [("a.1", "b")])
    assert read_graph(path).graph == expected


def test_what_libraries_write_is_read_back(tmp_path):
    names = ["a b", "é", "3", "x,y", "apart"]
    graph = bnlab.Graph(names, [names[:2]], [names[1:3]], marked=[("3", "<->", "x,y")])
    nx.nx_agraph.write_dot(graph.to_networkx(), path := tmp_path / "graph.dot")
    assert read_graph(path).graph == graph
    network = pyagrum.fastBN("a->c<-b;d->e")
    path.write_text(pyagrum.EssentialGraph(network).toDot())
    assert read_graph(path).graph == bnlab.Graph("abcde", [("a", "c"), ("b", "c")], [("d", "e")])
    for suffix, write in ((".csv", pd.DataFrame.to_csv), (".xlsx", pd.DataFrame.to_excel)):
        write(pd.DataFrame(np.eye(3, k=1)), path.with_suffix(suffix))
        assert read_graph(path.with_suffix(suffix)).graph.arcs == (("0", "1"), ("1", "2"))


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("digraph { edge [dir=none]; a -> b; b -> c }", "a -- b\nb -- c"),
        ("digraph { edge [dir=back]; a -> b; b -> c }", "b -> a\nc -> b"),
        ("digraph { edge [arrowtail=odot]; a -> b; b -> c }", "a o-> b\nb o-> c"),
        ("digraph { edge [arrowhead=none]; a -> b; b -> c [arrowhead=vee] }", "a -- b\nb -> c"),
        ("digraph { a -> b; edge [dir=none]; b -> c }", "a -> b\nb -- c"),
        ("digraph { subgraph { edge [dir=both]; a -> b } b -> c }", "a <-> b\nb -> c"),
        ("graph { edge [dir=forward]; a -- b; b -- c }", "a -> b\nb -> c"),
        ("graph { edge [arrowtail=none]; a -- b; b -- c }", "a -- b\nb -- c"),
    ],
)
def test_the_defaults_of_dot_hold_for_the_edges_after_them(tmp_path, text, edges):
    (drawn := tmp_path / "graph.dot").write_text(text)
    (listed := tmp_path / "graph.txt").write_text(f"a\nb\nc\n{edges}")
    assert read_graph(drawn).graph == read_graph(listed).graph


def test_an_edge_that_is_invisible_by_default_is_refused(compare):
    assert "is invisible" in compare(TRUTH, "digraph { edge [style=invis]; a -> b }")


@pytest.mark.parametrize(
    "nodes",
    [
        'U [observed="no"]',
        "U [observed=False]",
        "U [latent=true]",
        'U [label="Unobserved Confounders"]',
        "A; B; node [observed=no]; U",
        "node [observed=no]; A [observed=yes]; B [observed=yes]",
    ],
)
def test_an_unobserved_node_of_dot_is_hidden(compare, nodes):
    truth = f"digraph {{ {nodes}; U -> A; U -> B }}"
    expected = {"fn": "0", "confounded": "1", "n_variables": "2"}
    assert compare(truth, "A -- B").items() >= expected.items()
    assert compare(truth, "A -- B", "--hidden", "U").items() >= expected.items()
    assert compare(truth, truth).items() >= {"tp": "2", "n_variables": "3"}.items()


@pytest.mark.parametrize(
    "text",
    [
        "/knowledge\naddtemporal\n\nforbiddirect\nc a\n\nrequiredirect\na b\n",
        "/knowledge\r\naddtemporal\r\n1* a b\r\n2 c d e\r\n",
        "// mine\nFORBIDDIRECT\nc\ta\n",
    ],
)
def test_tetrads_knowledge_is_no_graph(compare, text):
    assert "truth.csv: it is a Tetrad knowledge file" in compare(text, TRUTH)
    assert "estimate.txt: it is a Tetrad knowledge file" in compare(TRUTH, text)


def test_a_forbidden_arc_in_an_edge_list_is_refused(compare):
    knowledge = "from,to,type\na,b,required\nc,a,Forbidden\n"
    assert "line 3 has type forbidden" in compare(knowledge, TRUTH)


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml])
def test_what_networkx_writes_keeps_its_marks_and_hidden_nodes(tmp_path, write):
    graph = bnlab.Graph(["a b", "é", "7", "U"], [("U", "7")], marked=[("a b", "o->", "é")])
    written = graph.to_networkx()
    written.nodes["U"]["observed"] = "no"  # as DoWhy has it
    write(written, tmp_path / "graph.out")
    read = read_graph(tmp_path / "graph.out")
    assert (read.graph, read.latent) == (graph, ("U",))


def test_numbered_nodes_are_named_by_their_attributes(tmp_path):
    numbered = nx.DiGraph([("n0", "n1")])  # as igraph has them
    nx.set_node_attributes(numbered, {"n0": "smoke", "n1": "lung"}, "name")
    nx.write_graphml(numbered, tmp_path / "a.graphml")
    (tmp_path / "c.dot").write_text('digraph { 0 [label="(0) smoke"] 1 [label="(1) lung"] 0 -> 1 }')
    for name in ("a.graphml", "c.dot"):
        assert read_graph(tmp_path / name).graph.arcs == (("smoke", "lung"),)


def test_dagittys_braces_marks_and_flags_are_read(tmp_path):
    text = 'pag { U [latent] s [selected] U -> {a @-> "b \\"c\\""} a <-> s }'
    (tmp_path / "g.txt").write_text(text)
    read = read_graph(tmp_path / "g.txt")
    assert read.graph.arcs == (("U", "a"), ("U", 'b "c"'))
    assert read.graph.marked == (("a", "o->", 'b "c"'), ("s", "<->", "a"))
    assert read.latent == ("U",)
    assert read.notes == ("The selection on s is not taken into account.",)


def test_tetrads_names_may_have_spaces(tmp_path):
    (tmp_path / "g.txt").write_text(
        "Graph Nodes:\nblood;blood pressure;a - b;(life style)\n\nGraph Edges:\n"
        "1. a - b --> blood pressure dd nl\n2. life style --> blood dd nl\n"
    )
    read = read_graph(tmp_path / "g.txt")
    assert read.graph.arcs == (("a - b", "blood pressure"), ("life style", "blood"))
    assert read.latent == ("life style",)


@pytest.mark.parametrize("sep", [" ", ","])
@pytest.mark.parametrize("weights", [[1, 1], [0.5, -2]])
def test_a_matrix_of_numpy_needs_a_row_of_names(tmp_path, sep, weights):
    np.savetxt(path := tmp_path / "g.txt", np.diag(weights, 1), delimiter=sep)
    with pytest.raises(ValueError, match="under a row of names"):
        read_graph(path)
    np.savetxt(path, np.diag(weights, 1), delimiter=sep, header=sep.join("abc"))
    assert read_graph(path).graph.arcs == (("a", "b"), ("b", "c"))


def test_a_comment_above_numbered_edges_stays_a_comment(tmp_path):
    (path := tmp_path / "g.txt").write_text("# FromNodeId ToNodeId\n3 4\n4 5\n")
    assert read_graph(path).graph.arcs == (("3", "4"), ("4", "5"))


@pytest.mark.parametrize("other", ["Été", "e\u0301te\u0301"])
def test_two_spellings_of_a_name_are_reported(tmp_path, other):
    (path := tmp_path / "g.csv").write_text(f"parent,child\na,été\n{other},b\n", "utf-8")
    with pytest.warns(UserWarning, match=f"g.csv: .* spelt alike: 'été' and '{other}'"):
        assert len(bnlab.load_graph(path).nodes) == 4
