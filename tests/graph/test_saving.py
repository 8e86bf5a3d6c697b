"""`Graph.save`: what it writes comes back, to us and to other libraries, or else is refused."""

import itertools

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.base import DAG

from bnlab import Graph, as_graph
from bnlab.graph.conversions import from_edges
from bnlab.reading.graph_files import read_graph

SUFFIXES = [".csv", ".dot", ".txt", ".gml", ".graphml", ".dagitty"]
# Pieces that mean something in one of the formats.
PIECES = [*"\"'\\#;,=-@%<>[](){}|:.&0 1\t\n", "-->", "o", "graph", "dag", "node", "parent", "child"]
PIECES += ["Graph Edges:", "Nodes:", "digraph {", "graph [ ", "<graphml", "&#34;", "sep=", "NA"]
NAMES = st.text() | st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
DRAWN = Graph(
    ["dose", "blood pressure", "age", "alone"], [("dose", "blood pressure"), ("age", "dose")]
)


@st.composite
def graphs(draw):
    names = draw(st.lists(NAMES, max_size=4, unique=True))
    marks = st.sampled_from([None, "-->", "<--", "---", "o->", "<-o", "<->", "o-o"][: draw(LIMITS)])
    edges = [(a, draw(marks), b) for a, b in itertools.combinations(names, 2)]
    return from_edges(names, [edge for edge in edges if edge[1]])


LIMITS = st.sampled_from([3, 4, 8])  # arcs alone, undirected edges too, or every mark


@pytest.mark.slow
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(graphs())
def test_a_graph_comes_back_as_it_was_unless_it_is_refused(tmp_path_factory, graph):
    for suffix in SUFFIXES:
        path = tmp_path_factory.getbasetemp() / f"graph{suffix}"
        try:
            graph.save(path)
        except ValueError as error:
            if "cannot hold" not in str(error):
                raise
        else:
            assert read_graph(path).graph == graph, suffix


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_usual_names_and_marks_are_not_refused(tmp_path, suffix):
    names = ["x[t-1]", "größe", "年齢", "=a+b", "PM2.5(µg/m³)", 'a"b', "7"]
    names += [] if suffix == ".txt" else ["# of visits", "height, cm; dry", "fat %"]
    marks = ["-->", "---"] + ([] if "ml" in suffix else ["o->", "<->", "o-o"])
    graph = from_edges(names, zip(names, marks, names[1:], strict=False))
    graph.save(tmp_path / f"g{suffix}")
    assert read_graph(tmp_path / f"g{suffix}").graph == graph


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".gml", nx.read_gml),  # DoWhy reads with this one and the next
        (".dot", nx.nx_agraph.read_dot),
        (".graphml", nx.read_graphml),
        (".dagitty", lambda path: DAG.from_dagitty(filename=path)),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_other_libraries_read_the_same_graph(tmp_path, suffix, read):
    DRAWN.save(tmp_path / f"g{suffix}")
    assert as_graph(read(str(tmp_path / f"g{suffix}"))) == DRAWN


def test_a_spreadsheet_gets_no_formula_and_numbers_become_text(tmp_path):
    Graph(["=1+1", 2, 3], [("=1+1", 2)]).save(tmp_path / "g.csv")
    cells = pd.read_csv(tmp_path / "g.csv", dtype=str, keep_default_na=False)
    assert cells.to_dict("list") == {"parent": ["'=1+1", "3"], "child": ["2", ""]}


@pytest.mark.parametrize(
    ("graph", "name", "message"),
    [
        (DRAWN.pag(), "g.gml", "edge 'dose' o-o 'blood pressure'; .csv, .dot and .dagitty can"),
        (DRAWN, "g.txt", "cannot hold the name 'blood pressure'"),
        (DRAWN, "g.png", "ends in .csv, .dot"),
        (Graph([1, "1"]), "g.csv", "duplicate node name '1'"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tmp_path, graph, name, message):
    with pytest.raises(ValueError, match=message):
        graph.save(tmp_path / name)
    assert not list(tmp_path.iterdir())
