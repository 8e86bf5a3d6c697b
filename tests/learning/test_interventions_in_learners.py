"""Learning from rows in which variables were set."""

import itertools
import math
import warnings

import naive
import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, SCORES, dependent_data, seeds
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab.learning.scores.counter import BLOCK_WORDS

SEARCHES = ["hill_climb", "repeated_hill_climb", "tabu", "boss", "exact", "ges", "posterior"]
OTHERS = ["pc", "fci", "three_phase", "chow_liu", "naive_bayes", "sort_regress"]


def chain(seed, kind="states", n_cases=600, is_set="b"):
    """a -> b -> c, with one of them set at random in every other row. The columns are reversed."""
    rng, values, cause = np.random.default_rng(seed), {}, 0
    targets = [is_set if row % 2 else None for row in range(n_cases)]
    for name in "abc":
        own = rng.standard_normal(n_cases)
        is_free = np.array([one != name for one in targets])
        if kind == "states" or (kind == "mixed" and name == "a"):
            cause = np.where(is_free * 1.5 * cause + own > 0, 1, -1)
            values[name] = pd.Categorical(cause)
        else:
            values[name] = cause = np.where(is_free, 0.8 * cause + 0.6 * own, own)
    return pd.DataFrame(values)[["c", "b", "a"]], targets


def test_bdeu_equals_the_mbde_of_bnlearn():
    data = pd.read_csv(REFERENCE / "r_8x200.csv", dtype="category")
    targets = [
        [name for j, name in enumerate(data) if i % 16 == j or (j == 0 and i % 3 == 0)]
        for i in range(len(data))
    ]
    for row in pd.read_csv(REFERENCE / "experiment_scores.csv", keep_default_na=False).itertuples():
        options = {"equivalent_sample_size": row.equivalent_sample_size, "targets": targets}
        found = bnlab.local_score(data, row.child, row.parents.split(), score="bdeu", **options)
        assert found == pytest.approx(row.mbde, abs=1e-8)


@settings(max_examples=200)
@given(
    seeds,
    st.sampled_from([1, 7, 64, 65, 128, 129, 300]),
    st.lists(st.sampled_from([1, 2, 3, 17]), min_size=1, max_size=4),
    st.sampled_from(SCORES),
    st.sampled_from([0.1, 0.5, 0.97, 1]),
)
def test_counts_leave_out_the_rows_in_which_the_child_was_set(seed, n_cases, sizes, score, share):
    data = dependent_data(seed, n_cases, sizes)
    is_set = np.random.default_rng(seed).random(data.shape) < share
    targets = [data.columns[row].tolist() for row in is_set]
    own = data[~is_set[:, 0]]
    expected = naive.scorer(own, score)(0, range(1, len(sizes))) if len(own) else 0
    found = bnlab.local_score(data, "X0", data.columns[1:], score=score, targets=targets)
    assert found == pytest.approx(expected, rel=1e-10, abs=1e-8)


def test_long_tables_leave_them_out_of_every_block():
    data = dependent_data(0, 64 * BLOCK_WORDS + 700, [3, 2, 3])
    is_set = np.arange(len(data)) % 5 == 0
    is_set[: 64 * BLOCK_WORDS // 2] = True
    targets = np.where(is_set, "X0", None)
    found = bnlab.local_score(data, "X0", ["X1", "X2"], score="mdl", targets=targets)
    assert found == pytest.approx(naive.scorer(data[~is_set], "mdl")(0, [1, 2]), abs=1e-7)


@pytest.mark.parametrize(
    ("score", "discrete"),
    [("gaussian_bic", 0), ("gaussian_bic", 0.5), ("bge", 0), ("additive", 0)],
)
def test_moments_are_those_of_each_childs_own_rows(score, discrete):
    data, truth = bnlab.simulate("sem", 200, n_variables=6, degree=3, discrete=discrete, seed=2)
    is_set = np.random.default_rng(0).random(data.shape) < [0, 0, 0.2, 0.4, 0.6, 0.8]
    for place in np.flatnonzero(data.dtypes == "category"):  # only ever set to its first state
        is_set[:, place] |= data.iloc[:, place].cat.codes.eq(0).to_numpy()
    parents = truth.to_networkx().predecessors
    expected = sum(
        bnlab.local_score(data[~rows], name, parents(name), score=score)
        for name, rows in zip(data, is_set.T, strict=True)
    )
    targets = [data.columns[row].tolist() for row in is_set]
    assert bnlab.graph_score(data, truth, score=score, targets=targets) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["states", "measurements", "mixed"])
@pytest.mark.parametrize("method", SEARCHES)
def test_setting_the_middle_of_a_chain_directs_both_arcs(method, kind):
    data, targets = chain(0, kind)
    found = bnlab.learn(data, method, targets=targets, seed=0)
    assert found == bnlab.Graph("abc", [("a", "b"), ("b", "c")])


def test_ges_leaves_open_what_the_experiment_does():
    data, targets = chain(0, is_set="c")
    found = bnlab.learn(data, "ges", targets=targets)
    assert found == bnlab.Graph("abc", [("b", "c")], [("a", "b")])


def test_the_posterior_equals_a_sum_over_all_dags():
    data, targets = chain(1, n_cases=30)
    names, is_set = list(data), {name: np.equal(targets, name) for name in data}
    local = {name: naive.scorer(data[~is_set[name]], "k2") for name in data}
    arcs, total = np.zeros((3, 3)), 0
    for order in itertools.permutations(range(3)):
        choices = [
            [one for k in range(m + 1) for one in itertools.combinations(order[:m], k)]
            for m in range(3)
        ]
        for families in itertools.product(*choices):
            weight, dag = 1.0, np.zeros((3, 3))
            for m, (child, parents) in enumerate(zip(order, families, strict=True)):
                weight *= math.exp(local[names[child]](child, parents))
                weight /= (m + 1) * math.comb(m, len(parents))
                dag[list(parents), child] = 1
            arcs, total = arcs + weight * dag, total + weight
    found = bnlab.edge_probabilities(data, score="k2", targets=targets)
    np.testing.assert_allclose(found, arcs / total, atol=1e-9)


@pytest.mark.parametrize("kind", ["states", "measurements"])
@pytest.mark.parametrize("method", [*SEARCHES, "k2"])
def test_a_variable_that_was_always_set_gets_no_parents(method, kind):
    data, _ = chain(0, kind)
    found = bnlab.learn(data, method, targets=["b"] * len(data), seed=0)
    assert all(child != "b" for _, child in found.arcs)
    assert all("b" not in edge for edge in found.undirected)


def test_targets_come_in_many_forms_and_the_index_is_the_default():
    data, targets = chain(0)
    truth = bnlab.Graph(data, [("a", "b"), ("b", "c")])
    expected = bnlab.graph_score(data, truth, targets=targets)
    assert expected != bnlab.graph_score(data, truth)
    shuffled, column = data.sample(frac=1, random_state=0), pd.Series(targets)
    indexed = data.set_axis(pd.Index(targets, name="targets"))
    for frame, form in [
        (data, [[one] if one else [] for one in targets]),
        (data, [{one} if one else "" for one in targets]),
        (data, column.astype("category")),
        (shuffled, column),
        (indexed, None),
        (indexed.sample(frac=1, random_state=0), None),
        (indexed.iloc[::-1], targets[::-1]),
    ]:
        assert bnlab.graph_score(frame, truth, targets=form) == expected


def test_columns_that_are_numbered_can_be_targets():
    data, targets = chain(0)
    numbered = pd.Series([1 if one else None for one in targets])  # which pandas makes floats
    found = bnlab.learn(data.set_axis([2, 1, 0], axis=1), "exact", targets=numbered)
    assert set(found.arcs) == {(0, 1), (1, 2)}


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ("b", "an entry for each row.*not one str"),
        (["b"], "1 for 600 rows"),
        (["z"] * 600, "'z' is not a column"),
        ({"b": [1, 2]}, "not one dict"),
    ],
)
def test_bad_targets_are_refused(targets, message):
    with pytest.raises(ValueError, match=message):
        bnlab.learn(chain(0)[0], targets=targets)


def test_targets_are_not_matched_to_rows_that_were_numbered_anew():
    data, targets = chain(0)
    with pytest.raises(ValueError, match="600 for 500 rows"):
        bnlab.learn(data[100:].reset_index(drop=True), targets=pd.Series(targets))


def test_the_index_of_plain_data_says_that_nothing_was_set():
    data, truth = bnlab.simulate("random", 50, n_variables=4, seed=0)
    assert bnlab.compare(truth, truth.cpdag(), targets=data.index).class_shd == 0


def test_targets_that_would_be_overlooked_are_refused_with_the_remedy():
    data, targets = chain(0)
    marked = data.set_axis(pd.Index(targets, name="targets"))
    several = pd.Index([one and (one, "c") for one in targets], tupleize_cols=False)
    for lost in (pd.concat([data, marked]), marked.rename_axis(None), data.set_axis(several)):
        for call in (bnlab.learn, bnlab.edge_probabilities, bnlab.advise):
            with pytest.raises(ValueError, match=r"the index names columns.*rename_axis"):
                call(lost)
    with pytest.raises(ValueError, match=r"the column 'targets' names other columns.*set_index"):
        bnlab.learn(marked.reset_index())
    with pytest.raises(ValueError, match="the column 'index' names other columns"):
        bnlab.learn(marked.rename_axis(None).reset_index())
    assert bnlab.learn(pd.concat({"first": marked})) == bnlab.learn(marked)
    assert bnlab.learn(marked.reset_index().set_index("targets")) == bnlab.learn(marked)
    assert bnlab.learn(marked.rename_axis(None), targets=targets) == bnlab.learn(marked)


def test_an_index_that_names_no_column_gets_a_warning():
    data, targets = chain(0)
    renamed = data.set_axis(pd.Index(targets, name="targets")).rename(columns=str.upper)
    with pytest.warns(UserWarning, match="names 'b', which is not a column"):
        bnlab.learn(renamed)


@pytest.mark.parametrize("method", OTHERS)
def test_other_learners_say_that_they_have_only_the_observed_rows(method):
    data, targets = chain(0)
    with pytest.warns(UserWarning, match="cannot use targets.*300 of 600 rows"):
        found = bnlab.learn(data, method, targets=targets, seed=0)
    assert found == bnlab.learn(data.iloc[::2], method, seed=0)
    with pytest.raises(ValueError, match=r"cannot use targets.*set in every row"):
        bnlab.learn(data, method, targets=["a"] * len(data))


def test_mmhc_tests_the_observed_rows_and_scores_them_all():
    data, targets = chain(0)
    with pytest.warns(UserWarning, match="a test of independence cannot use targets"):
        assert set(bnlab.learn(data, "mmhc", targets=targets).arcs) == {("a", "b"), ("b", "c")}


def test_a_users_learner_gets_the_targets_or_a_warning():
    data, targets = chain(0, n_cases=4)
    indexed, got = data.set_axis(pd.Index(targets, name="targets")), []

    def takes(data, *, seed, targets):
        got.append(targets)
        return bnlab.Graph(data)

    def lacks(data, *, seed):
        got.append(len(data))
        return bnlab.Graph(data)

    with warnings.catch_warnings(action="error"):
        bnlab.learn(indexed, takes)
        bnlab.learn(data, takes)
        bnlab.learn(data, takes, targets=np.array(targets))
    with pytest.warns(UserWarning, match="lacks has no option 'targets'"):
        bnlab.learn(indexed, lacks)
    assert got == [targets, None, targets, 4]
