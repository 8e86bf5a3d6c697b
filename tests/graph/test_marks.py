import itertools
import pickle
import re
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, confounded_dag

import bnlab
from bnlab import Graph, as_graph
from bnlab.core.arrays import CIRCLE, HEAD, NONE, TAIL
from bnlab.core.plugins import plain
from bnlab.graph import from_ends, from_matrix, to_ends, to_matrix
from bnlab.graph.projection import complete

MARKED = [("a", "o->", "b"), ("b", "<->", "c"), ("d", "o-o", "e")]
EVERY_KIND = Graph("abcdefg", [("c", "d")], [("e", "f")], marked=MARKED)


def written(nodes, text):
    edges = [re.fullmatch(r"(\w+?)([-o]->|<->|o-o)(\w+)", edge).groups() for edge in text.split()]
    arcs = [(a, b) for a, mark, b in edges if mark == "-->"]
    return Graph(nodes, arcs, marked=[edge for edge in edges if edge[1] != "-->"])


def test_each_edge_is_of_one_kind():
    assert (EVERY_KIND.arcs, EVERY_KIND.undirected) == ((("c", "d"),), (("e", "f"),))
    assert EVERY_KIND.marked == tuple(MARKED)
    view = Graph("abcdefg", [("a", "b"), ("c", "d")], [("b", "c"), ("d", "e"), ("e", "f")])
    assert from_matrix(view.nodes, to_matrix(EVERY_KIND)) == view != EVERY_KIND
    assert to_ends(EVERY_KIND, "bacdefg")[:2, :2].tolist() == [[NONE, CIRCLE], [HEAD, NONE]]


def test_equality_sees_marks_but_not_their_spelling():
    mirrored = [("b", "<-o", "a"), ("c", "<->", "b"), ("e", "o-o", "d")]
    same = Graph("gfedcba", [("c", "d")], [("f", "e")], marked=mirrored)
    assert (same, hash(same)) == (EVERY_KIND, hash(EVERY_KIND))
    pairs = [Graph("ab", marked=[("a", mark, "b")]) for mark in ("o->", "<-o", "<->", "o-o")]
    pairs += [Graph("ab", [("a", "b")]), Graph("ab", (), [("a", "b")])]
    assert len(set(pairs)) == len({repr(plain(graph, "")) for graph in pairs}) == 6
    assert list(plain(pairs[-1], "")) == ["nodes", "arcs", "undirected"]  # as in stored keys


def test_marks_survive_every_conversion():
    assert pickle.loads(pickle.dumps(EVERY_KIND)) == eval(repr(EVERY_KIND)) == EVERY_KIND
    assert as_graph(EVERY_KIND.to_networkx()) == EVERY_KIND
    assert from_ends("gfedcba", to_ends(EVERY_KIND, "gfedcba")) == EVERY_KIND


def test_pgmpys_ancestral_graphs_keep_their_heads():
    from pgmpy.base import ADMG, MAG

    expected = written("abc", "b-->a b<->c")
    assert as_graph(MAG(ebunch=[("a", "b", ">", "-"), ("b", "c", ">", ">")])) == expected
    assert as_graph(ADMG(directed_ebunch=[("b", "a")], bidirected_ebunch=[("b", "c")])) == expected
    with pytest.raises(ValueError, match="both '<->' and another edge"):
        as_graph(ADMG(directed_ebunch=[("b", "a")], bidirected_ebunch=[("a", "b")]))


@pytest.mark.parametrize("nodes", ["ab", "ba", (0, 1), ("marks", "type"), ("mark", "key")])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("->", lambda a, b: {"arcs": [(a, b)]}),
        ("<-", lambda a, b: {"arcs": [(b, a)]}),
        ("--", lambda a, b: {"undirected": [(a, b)]}),
        ("-o", lambda a, b: {"undirected": [(a, b)]}),
        ("o-", lambda a, b: {"undirected": [(a, b)]}),
        ("<>", lambda a, b: {"marked": [(a, "<->", b)]}),
        ("o>", lambda a, b: {"marked": [(a, "o->", b)]}),
        ("<o", lambda a, b: {"marked": [(b, "o->", a)]}),
        ("oo", lambda a, b: {"marked": [(a, "o-o", b)]}),
    ],
)
def test_pgmpys_multigraphs_keep_their_marks(nodes, code, expected):
    from pgmpy.base._base import _CoreGraph

    graph = _CoreGraph()
    graph.add_nodes_from(sorted(nodes))  # so that networkx lists some edges from their far end
    graph.add_edge(*nodes, code)
    assert as_graph(graph) == Graph(nodes, **expected(*nodes))


def test_pgmpys_pdag_keeps_its_arcs():
    from pgmpy.base import DAG

    pdag = DAG([("a", "c"), ("b", "c"), ("d", "e")]).to_pdag()
    assert as_graph(pdag) == Graph("abcde", [("a", "c"), ("b", "c")], [("d", "e")])


def test_pgmpys_marks_are_refused_where_they_cannot_be_read():
    from pgmpy.base import MAG
    from pgmpy.base._base import _CoreGraph

    with pytest.raises(ValueError, match="both '<->' and another edge"):
        as_graph(_CoreGraph([("a", "b", "->"), ("a", "b", "<>")]))
    for graph in (_CoreGraph([("a", "b", "->")]), MAG([("a", "b", "-", ">")])):
        for *_, data in graph.edges(data=True):
            data.get("marks", data)["b"] = "arrowhead"
        with pytest.raises(ValueError, match="cannot read the edge marks between 'a' and 'b'"):
            as_graph(graph)


def test_an_attribute_named_like_a_node_is_no_mark():
    graph = nx.MultiGraph([("weight", "height", {"weight": np.ones(2), "height": ">"})])
    assert as_graph(graph) == Graph(["weight", "height"], undirected=[("weight", "height")])


def test_causal_learns_codes_are_the_marks_at_the_row():
    codes = np.zeros((7, 7), dtype=int)  # by its documentation of `fci` and `pc`
    for i, pair in enumerate([(2, 1), (1, 1), (-1, 1), (2, 2), (-1, -1)]):
        codes[i, i + 1], codes[i + 1, i] = pair
    general = SimpleNamespace(graph=codes, get_node_names=lambda: list("abcdefg"))
    assert as_graph(general) == as_graph(SimpleNamespace(G=general)) == EVERY_KIND
    codes[0, 1], codes[1, 0] = 4, 5  # an arc and a double head
    with pytest.raises(ValueError, match="'a' and 'b' are not joined by one edge"):
        as_graph(general)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph("ab", marked=[("a", "b")]), "a marked edge is like"),
        (lambda: Graph("ab", marked=("a", "o->", "b")), "a marked edge is like"),
        (lambda: Graph("ab", marked=[("a", "-->", "b")]), "has the mark '-->'"),
        (lambda: Graph("ab", marked=[("a", "o-o", "a")]), "self-loop"),
        (lambda: Graph("ab", marked=[("a", "o-o", "z")]), "'z', which is not a node"),
        (lambda: written("ab", "a-->b a<->b"), "both '<->' and another edge"),
        (lambda: written("ab", "ao->b bo->a"), "both 'o->' and another edge"),
        (EVERY_KIND.cpdag, "marked edge 'a' o-> 'b'"),
        (EVERY_KIND.pag, "must be a DAG"),
        (lambda: Graph("ab").pag(["z"]), "hidden: 'z' is not a node"),
        (lambda: bnlab.compare(written("ab", "ao->b"), Graph("ab")), "the truth must be a DAG"),
        (
            lambda: bnlab.learn(pd.DataFrame({"a": [0], "b": 1}), required=written("ab", "ao->b")),
            "'a' o-> 'b' is marked",
        ),
    ],
)
def test_a_bad_mark_is_refused_by_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_pags_equal_those_found_by_enumeration():
    for row in pd.read_csv(REFERENCE / "pags.csv", keep_default_na=False).itertuples():
        visible, hidden = (
            [f"{c}{i}" for i in range(n)] for c, n in zip("XH", row[1:3], strict=True)
        )
        arcs = [arc.split(">") for arc in row.truth.split()]
        for nodes in (visible + hidden, (visible + hidden)[::-1]):
            assert Graph(nodes, arcs).pag(hidden) == written(visible, row.pag)


@pytest.mark.slow
def test_pags_equal_andrey_cores():
    latent = pytest.importorskip("andrey.data.latent")
    for seed in range(1000):
        dag, n = confounded_dag(seed)
        digraph = nx.from_numpy_array(dag, create_using=nx.DiGraph)
        ancestors = {node: nx.ancestors(digraph, node) & {*range(n)} for node in range(n)}
        theirs = latent._pag_projection(n, digraph, ancestors).to_numpy()
        ends = np.array([NONE, TAIL, HEAD, CIRCLE])[theirs].T
        assert as_graph(digraph).pag(range(n, len(dag))) == from_ends(range(n), ends)


@pytest.mark.parametrize(
    ("answer", "edges"), [(True, "a<->b b<->c"), (False, "bo->a b-->c"), (None, "bo->a bo->c")]
)
def test_a_discriminating_path_asks_about_its_ends(answer, edges):
    asked = set()
    ends = to_ends(written("dabc", "do->a bo->a ao-oc bo-oc"))
    found = complete(ends, lambda *nodes: asked.add(nodes) or answer)
    assert from_ends("dabc", found) == written("dabc", f"do->a a-->c {edges}")
    assert asked == {(0, 2, 3)}


def test_any_marks_are_completed_alike_in_any_order_and_only_circles_change():
    rng = np.random.default_rng(0)
    for n, density in itertools.product(range(3, 13), np.linspace(0.2, 0.7, 15)):
        joined = np.triu(rng.random((n, n)) < density, 1)
        ends = (joined | joined.T) * rng.choice(np.int8([CIRCLE] * 6 + [HEAD, HEAD, TAIL]), (n, n))
        answers, order = rng.choice([True, False, None], (n, n, n)), rng.permutation(n)
        found, shuffled = (
            complete(ends[np.ix_(at, at)], answers[np.ix_(at, at, at)].item)
            for at in (range(n), order)
        )
        assert (found[np.ix_(order, order)] == shuffled).all()
        assert (found == ends)[ends != CIRCLE].all()
        assert not ((found == CIRCLE) & (found == TAIL).T).any()
