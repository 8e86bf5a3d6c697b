import naive
import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, SCORES, dependent_data, reference_table, seeds
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab

tables = st.builds(
    dependent_data,
    seeds,
    st.sampled_from([1, 5, 20, 63, 64, 65, 200]),
    st.lists(st.sampled_from([2, 3, 3, 4, 17]), min_size=1, max_size=6),
)
scores = st.sampled_from(SCORES)
caps = st.sampled_from([0, 1, 2, 3, None])


def cap_for(data, score, max_parents):
    """The limit for us and for the twin, whose floats and time give out on vast families."""
    wide = sum(len(data[name].cat.categories) > 4 for name in data) > 1
    if wide and max_parents not in (0, 1):
        max_parents = 1 if score in ("bdeu_2005", "qnml") else 2
    return max_parents, data.shape[1] if max_parents is None else max_parents


@pytest.mark.parametrize(
    "row",
    list(pd.read_csv(REFERENCE / "searches.csv", keep_default_na=False).itertuples()),
    ids=lambda row: f"{row.table}-{row.search}-{row.score}",
)
def test_searches_give_wekas_arcs(row):
    data = reference_table(row.table)
    if row.search == "k2":
        graph = bnlab.learn(data, "k2", score=row.score, order=data.columns, max_parents=3)
    else:
        start = row.search.removeprefix("hill_climb_")
        graph = bnlab.learn(
            data, "hill_climb", score=row.score, start=start, reversal=False, max_parents=3
        )
    assert {f"{a}>{b}" for a, b in graph.arcs} == set(row.arcs.split())
    assert bnlab.graph_score(data, graph, score=row.score) == pytest.approx(row.total, abs=1e-8)


@settings(max_examples=300)
@given(tables, scores, caps, st.booleans(), st.sampled_from(["empty", "naive_bayes"]))
def test_hill_climb_matches_its_twin(data, score, max_parents, reversal, start):
    n = data.shape[1]
    max_parents, cap = cap_for(data, score, max_parents)
    first = naive.build(n, [(n - 1, c) for c in range(n) if start == "naive_bayes"], cap)
    expected = naive.hill_climb(naive.scorer(data, score), first, cap, reversal)
    graph = bnlab.learn(
        data, "hill_climb", score=score, max_parents=max_parents, reversal=reversal, start=start
    )
    assert set(graph.arcs) == naive.arcs(expected)


@settings(max_examples=200)
@given(tables, scores, caps, seeds)
def test_k2_matches_its_twin(data, score, max_parents, seed):
    max_parents, cap = cap_for(data, score, max_parents)
    order = np.random.default_rng(seed).permutation(data.shape[1]).tolist()
    expected = naive.arcs(naive.k2(naive.scorer(data, score), order, cap))
    for how in ({"seed": seed}, {"order": data.columns[order]}):
        graph = bnlab.learn(data, "k2", score=score, max_parents=max_parents, **how)
        assert set(graph.arcs) == expected


@settings(max_examples=100)
@given(tables, scores, caps, st.booleans(), seeds)
def test_repeated_hill_climb_matches_its_twin(data, score, max_parents, reversal, seed):
    n, local, rng = data.shape[1], naive.scorer(data, score), np.random.default_rng(seed)
    max_parents, cap = cap_for(data, score, max_parents)
    tops = []
    for _ in range(3):
        attempts = [divmod(a, n) for a in rng.integers(n * n, size=rng.integers(n * n)).tolist()]
        first = naive.build(n, [(n - 1, c) for c in range(n)] + attempts, cap)
        tops.append(naive.hill_climb(local, first, cap, reversal))
    totals = [sum(local(c, parents) for c, parents in enumerate(top)) for top in tops]
    best = next(top for top, total in zip(tops, totals, strict=True) if total > max(totals) - 1e-9)
    options = {"score": score, "max_parents": max_parents, "reversal": reversal, "seed": seed}
    graph = bnlab.learn(data, "repeated_hill_climb", start="naive_bayes", restarts=3, **options)
    assert set(graph.arcs) == naive.arcs(best)


@pytest.mark.parametrize("n", [63, 64, 65])
def test_searches_match_their_twins_at_the_edge_of_a_word(n):
    data = (
        dependent_data(n, 30, [2] * n).iloc[:, ::-1].set_axis([f"X{i}" for i in range(n)], axis=1)
    )
    local = naive.scorer(data, "mdl")
    first = naive.build(n, [(n - 1, c) for c in range(n)], 2)
    climbed = bnlab.learn(data, "hill_climb", score="mdl", max_parents=2, start="naive_bayes")
    assert set(climbed.arcs) == naive.arcs(naive.hill_climb(local, first, 2, True))
    ordered = bnlab.learn(data, "k2", score="mdl", order=data.columns)
    assert set(ordered.arcs) == naive.arcs(naive.k2(local, list(range(n)), n))


def test_a_climb_starts_from_a_graph_by_name():
    data, truth = bnlab.simulate("random", 200, n_variables=7, seed=4)
    first = naive.build(7, [(int(a[1:]), int(b[1:])) for a, b in truth.arcs], 3)
    expected = naive.hill_climb(naive.scorer(data, "bdeu"), first, 3, True)
    start = bnlab.Graph(truth.nodes[::-1], truth.arcs)
    assert set(
        bnlab.learn(data, "hill_climb", score="bdeu", max_parents=3, start=start).arcs
    ) == naive.arcs(expected)


@pytest.mark.parametrize("score", SCORES)
def test_unlimited_parents_end_in_a_dag_on_many_variables(score):
    data, _ = bnlab.simulate("random", 20, n_variables=45, seed=0)
    graph = bnlab.learn(
        data, "repeated_hill_climb", score=score, max_parents=None, restarts=2, seed=0
    )
    assert np.isfinite(bnlab.graph_score(data, graph, score=score))


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("hillclimb", {}, "unknown method 'hillclimb'; did you mean 'hill_climb'"),
        ("k2", {"max_parent": 2}, "unknown k2 option 'max_parent'; did you mean 'max_parents'"),
        ("k2", {"max_parents": -1}, "max_parents: should be greater than or equal to 0, not -1"),
        ("k2", {"max_parents": True}, "max_parents: must be a number"),
        ("k2", {"order": ["X0"]}, "only in the data: 'X1' and 'X2'"),
        ("k2", {"order": "X0"}, "order: must be a list"),
        ("k2", {"score": "mdl", "equivalent_sample_size": 5}, "applies to the score 'bdeu'"),
        ("k2", {"seed": -1}, "seed: "),
        ("hill_climb", {"start": "naive"}, "did you mean 'naive_bayes'"),
        ("hill_climb", {"start": bnlab.Graph("ab")}, "only in the start graph: 'a' and 'b'"),
        ("repeated_hill_climb", {"restarts": 0}, "restarts: "),
        ("no_such_module:learner", {}, "cannot load the method 'no_such_module:learner'"),
    ],
)
def test_bad_options_are_named(method, options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.learn(dependent_data(0, 9, [2, 2, 2]), method, **options)
