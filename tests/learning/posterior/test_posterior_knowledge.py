import collections
import functools
import itertools
import math

import naive
import networkx as nx
import numpy as np
import pytest
from helpers import dependent_data
from scipy.special import softmax

import bnlab
from bnlab.learning.knowledge import compile_knowledge
from bnlab.learning.posterior import chains
from bnlab.learning.posterior import edges as posterior
from bnlab.learning.posterior.families import score_families, thin
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.seam import encode, make_scorer

pytestmark = pytest.mark.filterwarnings("error")

NAMES = "abcde"
KNOWLEDGE = {
    "required": {"required": [("d", "a"), ("e", "b")]},
    "chain": {"required": [("e", "c"), ("c", "a"), ("a", "d")]},
    "forbidden": {"forbidden": [("a", "b"), ("b", "a"), ("a", "c"), ("e", "d")]},
    "tiers": {"tiers": [["d", "e"], ["a"]]},
    "order": {"tiers": [[name] for name in "ecdab"]},
    "mixed": {"required": [("c", "b")], "forbidden": [("a", "b")], "tiers": [["e"], ["a", "b"]]},
}
each_knowledge = pytest.mark.parametrize("knowledge", KNOWLEDGE.values(), ids=KNOWLEDGE)


def states(n_cases):
    return dependent_data(n_cases, n_cases, [3, 2, 4, 3, 2]).set_axis(list(NAMES), axis=1)


def measurements():
    return bnlab.simulate("sem", 40, n_variables=5, seed=0)[0].set_axis(list(NAMES), axis=1)


@functools.cache
def prior_of_dags(max_parents):
    """Every DAG as `[dag, parent, child]` and as parent sets, and its chance over all orders."""
    chances = collections.Counter()
    for order in itertools.permutations(range(len(NAMES))):
        choices = {}
        for m, child in enumerate(order):
            sizes = range(min(m, max_parents) + 1)
            choices[child] = [
                (parents, 1 / len(sizes) / math.comb(m, k))
                for k in sizes
                for parents in itertools.combinations(sorted(order[:m]), k)
            ]
        for chosen in itertools.product(*(choices[child] for child in sorted(choices))):
            dag, shares = zip(*chosen, strict=True)
            chances[dag] += math.prod(shares)
    matrices = [[[a in parents for parents in dag] for a in range(len(NAMES))] for dag in chances]
    return np.array(matrices), list(chances), np.array(list(chances.values()))


def obeys(matrices, required=(), forbidden=(), tiers=()):
    backwards = [
        arc
        for early, late in itertools.combinations(tiers, 2)
        for arc in itertools.product(late, early)
    ]
    legal = np.ones(len(matrices), dtype=bool)
    for arcs, wanted in ((required, True), (forbidden, False), (backwards, False)):
        for a, b in arcs:
            legal &= matrices[:, NAMES.index(a), NAMES.index(b)] == wanted
    return legal


def enumerated(local, max_parents, **knowledge):
    matrices, dags, prior = prior_of_dags(max_parents)
    legal, local = obeys(matrices, **knowledge), functools.cache(local)
    fits = [sum(map(local, itertools.count(), dag)) for dag in itertools.compress(dags, legal)]
    return np.tensordot(softmax(np.log(prior[legal]) + fits), matrices[legal], 1)


def assert_certain_where_known(found, max_parents, knowledge):
    matrices = prior_of_dags(max_parents)[0]
    legal = matrices[obeys(matrices, **knowledge)]
    assert (found.to_numpy()[legal.all(axis=0)] == 1).all()
    assert (found.to_numpy()[~legal.any(axis=0)] == 0).all()


@each_knowledge
@pytest.mark.parametrize(
    ("n_cases", "score", "max_parents"), [(20, "bdeu", 1), (65, "k2", None), (20_000, "bdeu", 2)]
)
def test_knowledge_conditions_the_exact_posterior(knowledge, n_cases, score, max_parents):
    data = states(n_cases)
    found = bnlab.edge_probabilities(data, score=score, max_parents=max_parents, **knowledge)
    expected = enumerated(naive.scorer(data, score), max_parents or 4, **knowledge)
    np.testing.assert_allclose(found, expected, atol=1e-7)
    assert_certain_where_known(found, max_parents or 4, knowledge)


@each_knowledge
@pytest.mark.parametrize("score", ["gaussian_bic", "bge", "additive"])
def test_knowledge_conditions_the_posterior_on_measurements(knowledge, score):
    data = measurements()

    def one_family(child, parents):
        return bnlab.local_score(data, NAMES[child], [NAMES[p] for p in parents], score=score)

    local = naive.gaussian_bic(data) if score == "gaussian_bic" else one_family
    found = bnlab.edge_probabilities(data, score=score, max_parents=2, **knowledge)
    np.testing.assert_allclose(found, enumerated(local, 2, **knowledge), atol=1e-7)


@pytest.mark.parametrize("score", ["bdeu", "gaussian_bic"])
def test_a_required_arc_at_a_constant_fills_a_place_and_bars_a_cycle(score):
    required = [("a", "c"), ("c", "b")]
    if score == "bdeu":
        data = states(65).assign(c="same").astype("category")
        scorer = naive.scorer(data, score)
    else:
        data = measurements().assign(c=1.5)
        scorer = naive.gaussian_bic(data)
    others = [arc for arc in itertools.permutations(NAMES, 2) if "c" in arc and arc not in required]

    def local(child, parents):
        return 0 if child == 2 else scorer(child, tuple(p for p in parents if p != 2))

    found = bnlab.edge_probabilities(data, score=score, max_parents=2, required=required)
    expected = enumerated(local, 2, required=required, forbidden=others)
    np.testing.assert_allclose(found, expected, atol=1e-7)
    assert found.at["b", "a"] == 0
    alone = bnlab.learn(data[["a", "c"]], "posterior", score=score, required=required[:1])
    assert alone.arcs == (("a", "c"),)


def test_with_no_parents_the_knowledge_is_still_checked():
    data = states(20)
    assert not bnlab.edge_probabilities(data, max_parents=0, **KNOWLEDGE["order"]).any(axis=None)
    with pytest.raises(ValueError, match="tiers: 'z' is not a column"):
        bnlab.edge_probabilities(data, max_parents=0, tiers=[["z"]])


def test_only_legal_families_are_scored_and_thinning_keeps_the_required_one():
    encoded = encode(Cases(states(20_000)), "bdeu")
    known = compile_knowledge(encoded, 3, [("e", "b"), ("b", "d")], [("c", "b")], None)
    scorer = make_scorer(encoded, 1, 1, 3)
    own = list(score_families(scorer, np.arange(5), 3, known.required, known.allowed))[1]
    assert [set(row) - {5} for row in own.members.tolist()] == [{4}, {0, 4}]
    assert thin(own, 1e300, np.random.default_rng(0)).members[0].tolist() == [4, 5, 5]


def hard_knowledge(kind, truth):
    order, arcs = list(nx.topological_sort(truth.to_networkx())), list(truth.arcs)
    shuffled = np.random.default_rng(0).permutation(order).tolist()
    return {
        "chains": {
            "required": [*itertools.pairwise(shuffled[:5]), *itertools.pairwise(shuffled[5:])]
        },
        "order": {"tiers": [[name] for name in order]},
        "wrong order": {"tiers": [[name] for name in reversed(order)]},
        "half": {"required": arcs[::2]},
        "opposed": {"required": [(b, a) for a, b in arcs[::4]], "forbidden": arcs[1::2]},
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["chains", "order", "wrong order", "half", "opposed"])
@pytest.mark.parametrize(("n_cases", "max_parents"), [(100, 3), (20_000, 3)])
def test_the_sampler_finds_the_exact_posterior_under_knowledge(
    monkeypatch, kind, n_cases, max_parents
):
    data, truth = bnlab.simulate("network", n_cases, name="sachs", seed=0)
    options = hard_knowledge(kind, truth) | {"max_parents": max_parents}
    exact = bnlab.edge_probabilities(data, **options)
    monkeypatch.setattr(posterior, "MOST_EXACT", 0)
    sampled = bnlab.edge_probabilities(data, seed=0, **options)
    np.testing.assert_allclose(sampled, exact, atol=0.03)


def test_thinning_allows_for_a_child_that_knowledge_holds_early():
    # With six required descendants, X1 is third at the latest. There the prior gives the pair of
    # predecessors twice the chance of a given one of them, where the last place gives it 2 / 7.
    data = bnlab.simulate("random", 30, n_variables=9, seed=0)[0]
    encoded, required = (
        encode(Cases(data), "k2"),
        [("X0", "X1"), *(("X1", f"X{i}") for i in range(3, 9))],
    )
    known = compile_knowledge(encoded, None, required, None, None)
    scorer, local = make_scorer(encoded, 1, 1, None), naive.scorer(data, "k2")
    own = list(score_families(scorer, np.arange(9), 8, known.required, known.allowed))[1]
    assert own.leads[1] == pytest.approx(local(1, (0, 2)) - local(1, (0,)) + math.log(2), abs=1e-4)


@pytest.mark.parametrize("max_parents", [1, None])
def test_the_sampler_is_certain_of_what_it_is_told(monkeypatch, max_parents):
    monkeypatch.setattr(posterior, "MOST_EXACT", 0)
    monkeypatch.setattr(chains, "_MOST_BLOCKS", 4)
    data, knowledge = states(65), KNOWLEDGE["chain"] | {"forbidden": [("b", "e")]}
    found = bnlab.edge_probabilities(data, max_parents=max_parents, seed=0, **knowledge)
    expected = enumerated(naive.scorer(data, "bdeu"), max_parents or 4, **knowledge)
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert_certain_where_known(found, max_parents or 4, knowledge)


@each_knowledge
@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_the_learner_honours_knowledge_at_any_threshold(knowledge, threshold):
    graph = bnlab.learn(states(65), "posterior", max_parents=2, threshold=threshold, **knowledge)
    digraph = graph.to_networkx()
    assert obeys(nx.to_numpy_array(digraph, list(NAMES))[None], **knowledge).all()
    assert nx.is_directed_acyclic_graph(digraph)
    assert max(degree for _, degree in digraph.in_degree) <= 2


def test_a_required_arc_goes_before_an_edge_that_is_as_sure():
    arcs = np.zeros((3, 3))
    arcs[0, 1], arcs[1, 0], arcs[2, 1] = 0.5, 0.5, 1
    assert posterior.likely_arcs(arcs, 0.5, 1, required=[(2, 1)])[2, 1]


def test_a_study_hands_the_posterior_an_order_or_a_share_of_the_arcs(study):
    study["learners"] = {"method": "posterior", "knowledge": ["order", 0.25]}
    runs = bnlab.run_study(study, workers=1).runs
    ordered = runs["learner_knowledge"] == "order"
    assert runs["status"].eq("ok").all()
    assert runs.loc[ordered, "tp"].sum() > runs.loc[ordered, "flip"].sum() == 0
    assert runs.loc[~ordered, "given"].sum() > 0
