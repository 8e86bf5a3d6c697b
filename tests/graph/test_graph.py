import pickle
import subprocess
import sys

import networkx as nx
import pandas as pd
import pytest

import bnlab
from bnlab import Graph, as_graph


def test_equality_is_by_names_not_order():
    first = Graph("abc", [("a", "b")], [("b", "c")])
    second = Graph("cba", [("a", "b")], [("c", "b")])
    assert first == second
    assert hash(first) == hash(second)
    assert first != Graph("abc", [("b", "a")], [("b", "c")])
    assert first != Graph("abcd", [("a", "b")], [("b", "c")])


def test_opposite_arcs_are_one_undirected_edge():
    graph = Graph("ab", [("b", "a"), ("a", "b")])
    assert (graph.arcs, graph.undirected) == ((), (("a", "b"),))


def test_a_graph_is_immutable():
    with pytest.raises(AttributeError):
        Graph("ab").arcs = [("a", "b")]


def test_isolated_nodes_survive_every_conversion():
    graph = Graph("abcd", [("a", "b")], [("b", "c")])
    frame = nx.to_pandas_adjacency(graph.to_networkx()).iloc[::-1]
    assert as_graph(graph.to_networkx()) == as_graph(frame) == graph
    assert pickle.loads(pickle.dumps(graph)) == graph
    assert as_graph(nx.Graph([("a", "b")])).undirected == (("a", "b"),)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph("aa"), "duplicate node name 'a'"),
        (lambda: Graph("ab", [("a", "a")]), "self-loop on node 'a'"),
        (lambda: Graph("ab", [("a", "z")]), "'z', which is not a node"),
        (lambda: Graph("ab", ["ab"]), "pair of nodes"),
        (lambda: Graph("ab", [("a", "b")], [("b", "a")]), "both an arc and an undirected"),
        (lambda: as_graph([("a", "b")]), "from list"),
        (lambda: as_graph(pd.DataFrame({"a": [0]})), "only in its columns: 'a'"),
        (lambda: as_graph(pd.DataFrame([[0, 0.5], [0, 0]])), "row 0, column 1 has 0.5"),
    ],
)
def test_a_bad_graph_is_refused_by_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_the_steps_load_no_heavy_library():
    code = "import bnlab, sys; bnlab.learn, bnlab.simulate, bnlab.run_study; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pgmpy", "pymc", "matplotlib", "dask", "distributed"}


def test_every_public_name_exists():
    assert all(getattr(bnlab, name) for name in bnlab.__all__)
