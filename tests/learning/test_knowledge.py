import naive
import networkx as nx
import pytest
from helpers import SCORES, seeds
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab

SEARCHES = ["hill_climb", "repeated_hill_climb", "k2", "tabu", "boss", "exact"]
DATA = bnlab.simulate("random", 50, n_variables=4, seed=0)[0].set_axis(list("abcd"), axis=1)


@pytest.mark.parametrize("method", SEARCHES)
@settings(max_examples=25)
@given(seeds, st.sampled_from(SCORES))
def test_every_search_honours_knowledge_that_the_data_oppose(method, seed, score):
    data, truth = bnlab.simulate("random", 200, n_variables=7, seed=seed)
    other = bnlab.random_network(7, max_parents=2, seed=seed + 1).graph
    order = list(nx.topological_sort(other.to_networkx()))
    forbidden = set(truth.arcs) - set(other.arcs)
    tiers = [order[:2], order[4:]]
    knowledge = {"required": other.arcs, "forbidden": forbidden, "tiers": tiers}
    graph = bnlab.learn(data, method, score=score, max_parents=2, seed=seed, **knowledge)
    digraph = graph.to_networkx()
    assert set(other.arcs) <= set(graph.arcs)
    assert not forbidden & set(graph.arcs)
    assert not any(a in tiers[1] and b in tiers[0] for a, b in graph.arcs)
    assert nx.is_directed_acyclic_graph(digraph)
    assert max(degree for _, degree in digraph.in_degree) <= 2


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (
            "tabu",
            {"required": [("a", "b")], "forbidden": [("a", "b")]},
            "'a' -> 'b' is also forbidden",
        ),
        (
            "boss",
            {"required": [("a", "b")], "tiers": [["b"], ["a"]]},
            "'a' -> 'b' goes against the tiers",
        ),
        ("exact", {"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle 'a' -> 'b' -> 'c'"),
        ("k2", {"required": [("a", "b"), ("b", "a")]}, "required arcs.* 'a' - 'b'"),
        (
            "k2",
            {"required": [("a", "b")], "order": list("dcba")},
            "'a' -> 'b' goes against the order",
        ),
        ("tabu", {"required": [("a", "b")], "max_parents": 0}, "'b' has more required parents"),
        ("tabu", {"forbidden": [("a", "z")]}, "forbidden: .* 'z'"),
        ("tabu", {"tiers": [["a"], ["a"]]}, "duplicate tier member name 'a'"),
        ("tabu", {"tiers": [["z"]]}, "tiers: 'z' is not a column"),
        ("tabu", {"required": ["a", "b"]}, "required: must be a list of lists"),
        (
            "tabu",
            {"start": bnlab.Graph("abcd", [("a", "b")]), "tiers": [["b"], ["a"]]},
            "forbidden arc",
        ),
        ("posterior", {"required": [("a", "b")], "max_parents": 0}, "'b' has more required"),
        ("chow_liu", {"tiers": [["a"], ["b"]]}, "chow_liu option 'tiers'; .* is for hill_climb"),
    ],
)
def test_a_conflict_is_refused_by_name(method, options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.learn(DATA, method, **options)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"method": "chow_liu", "knowledge": "order"}, "chow_liu cannot honour knowledge"),
        ({"method": lambda data, **_: None, "knowledge": 0.5}, "no option 'required'"),
        ({"method": "k2", "knowledge": "ordr"}, "did you mean 'order'"),
        ({"method": "k2", "knowledge": 25}, "knowledge: should be less than or equal to 1"),
    ],
)
def test_a_study_refuses_knowledge_that_cannot_be_used(study, entry, message):
    with pytest.raises(ValueError, match=message):
        bnlab.run_study(study | {"learners": entry})


def test_a_true_order_leaves_no_flip(study):
    study["learners"] = {"method": SEARCHES, "score": "bdeu_2005", "knowledge": "order"}
    runs = bnlab.run_study(study, workers=1).runs
    assert runs["tp"].sum() > 0
    assert runs[["flip", "given"]].sum().tolist() == [0, 0]


def test_given_pairs_count_as_given_and_in_nothing_else(study):
    def only_what_it_is_told(data, *, seed, required=()):
        return bnlab.Graph(data, required)

    def deaf(data, *, seed, required=()):
        return bnlab.Graph(data)

    learners = [
        {"method": only_what_it_is_told, "knowledge": 0.5},
        {"method": deaf, "knowledge": 1},
    ]
    with pytest.warns(UserWarning, match="goes against the knowledge"):
        results = bnlab.run_study(study | {"learners": learners}, workers=1)
    for row in results.runs[::2].itertuples():
        truth, estimate = results.graphs(row.Index)
        whole = naive.counts(truth, estimate)
        assert row.given == len(estimate.arcs) == round(len(truth.arcs) / 2)
        assert (row.tp, row.fp, row.fn, row.tn) == (0, 0, whole["fn"], whole["tn"])
        assert row.true_paths == whole["true_paths"] - row.given


def test_a_learner_is_given_no_more_parents_than_it_allows(study):
    study |= {"sources": {"kind": "network", "name": "asia"}}
    study |= {"learners": {"method": "tabu", "max_parents": 1, "knowledge": 1}}
    # Of asia's eight arcs, two are second parents.
    assert bnlab.run_study(study, workers=1).runs["given"].eq(6).all()


@pytest.mark.parametrize("arcs", [bnlab.Graph("ab", undirected=[("a", "b")]), [{"a", "b"}]])
def test_knowledge_without_a_direction_is_refused(arcs):
    data = bnlab.simulate("random", 5, n_variables=2)[0].set_axis(["a", "b"], axis=1)
    with pytest.raises(ValueError, match=r"forbidden: .*(no direction|a set)"):
        bnlab.learn(data, forbidden=arcs)
