"""The option `incomplete`."""

import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bnlab
from bnlab.graph import to_matrix
from bnlab.learning.methods import METHODS
from bnlab.learning.missing import treatments
from bnlab.learning.missing.treatments import vote
from bnlab.models.imputation import IMPUTATIONS

ONE_SEARCH = {"incomplete": "impute", "restarts": 0}
TREATMENTS = ["drop", "state", "impute"]


def blank(data, share, seed=0):
    return data.mask(np.random.default_rng([seed, 9]).random(data.shape) < share)


def seen_by_learner(data, **options):
    """The frames that a user's function is given."""
    frames = []

    def record(data, *, seed):
        frames.append(data)
        return bnlab.Graph(data)

    bnlab.learn(data, record, seed=0, **options)
    return frames


@pytest.fixture(scope="module")
def complete():
    return bnlab.simulate("random", 300, n_variables=5, seed=3)[0]


@pytest.fixture(scope="module")
def data(complete):
    return blank(complete, 0.1)


@pytest.mark.parametrize("method", METHODS)
def test_every_learner_takes_each_treatment_and_needs_none(method, data, complete):
    def learn(table, incomplete=None):
        return bnlab.learn(table, method, seed=1, incomplete=incomplete)

    assert learn(data, "drop") == learn(data.dropna())
    assert learn(data, "state") == learn(data.apply(lambda c: c.cat.add_categories(9).fillna(9)))
    assert learn(data, "impute") == learn(data)
    assert learn(complete, "impute") == learn(complete)


@pytest.mark.parametrize(("n_incomplete", "usual"), [(30, "drop"), (31, "impute")])
def test_up_to_a_tenth_of_the_rows_are_dropped_unasked_and_the_choice_is_recorded(
    complete, n_incomplete, usual
):
    data = complete.assign(X0=complete["X0"][n_incomplete:])
    graph, arcs = bnlab.learn(data), bnlab.edge_probabilities(data, seed=0)
    assert graph == bnlab.learn(data, incomplete=usual)
    assert arcs.equals(bnlab.edge_probabilities(data, incomplete=usual, seed=0))
    for (note,) in (graph.notes, arcs.attrs["notes"], pickle.loads(pickle.dumps(graph)).notes):
        assert f"{n_incomplete} of 300 rows" in note
        assert f"incomplete={usual!r}" in note
    assert not bnlab.learn(complete).notes
    parts = [bnlab.local_score(data, b, [a for a, to in graph.arcs if to == b]) for b in data]
    assert sum(parts) == pytest.approx(bnlab.graph_score(data, graph))


def test_a_study_records_the_treatment_of_each_run():
    sources = {"kind": "random", "n_variables": 4, "missing": [0, 0.01, 0.2]}
    study = {"replicates": 1, "n_cases": 400, "sources": sources, "learners": "k2"}
    runs = bnlab.run_study(study, workers=1).runs
    assert runs["incomplete"].fillna("").tolist() == ["", "drop", "impute"]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("exact", {}, "260 variables for the exact search"),
        ("posterior", {}, "260 variables for a posterior"),
        ("boss", {"tiers": [["no such"]]}, "'no such' is not a column"),
        ("k2", {"order": [0, 1]}, "only in the data"),
        ("tabu", {"required": [(0, 2), (1, 2)], "max_parents": 1}, "more required parents"),
        ("boss", {"penalty": 2}, "penalty applies to"),
    ],
)
def test_what_will_be_refused_is_refused_before_imputing(method, options, message, monkeypatch):
    monkeypatch.setattr(treatments, "imputations", lambda *_: pytest.fail("it began to impute"))
    data = blank(pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 260))), 0.2)
    with pytest.raises(ValueError, match=message):
        bnlab.learn(data, method, **options)


def test_an_unknown_treatment_is_refused(data):
    for call in (bnlab.learn, bnlab.edge_probabilities):
        with pytest.raises(ValueError, match=r"incomplete: .*'impute'.*not 'mean'"):
            call(data, incomplete="mean")


def test_a_users_learner_gets_the_gaps_as_they_are(data):
    (frame,) = seen_by_learner(data)
    pd.testing.assert_frame_equal(frame, data)

    def own(data, *, seed, incomplete="usual"):
        return bnlab.Graph(data)

    with pytest.raises(ValueError, match="rename that option of own"):
        bnlab.learn(data, own, incomplete="impute")


def test_fillings_keep_the_recorded_values_and_every_type():
    rng = np.random.default_rng(0)
    complete = pd.DataFrame(
        {
            "level": pd.Categorical(rng.choice(["lo", "hi"], 60), ["lo", "mid", "hi"], True),
            "text": rng.choice(["x", "y", "None"], 60),
            "flag": pd.array(rng.random(60) < 0.5, dtype="boolean"),
            "count": pd.array(rng.integers(9, size=60), dtype="Int64"),
            "day": pd.to_datetime(rng.integers(9000, size=60), unit="D"),
            7: rng.standard_normal(60),
        }
    ).set_axis(list("ab") * 30)
    data = blank(complete, 0.2)
    frames = seen_by_learner(data, incomplete="impute")
    assert len(frames) == IMPUTATIONS
    assert not frames[0].equals(frames[1])
    for frame in frames:
        pd.testing.assert_frame_equal(frame.mask(data.isna().to_numpy()), data)
        assert all(frame[name].isin(data[name].dropna()).all() for name in data)


@pytest.mark.parametrize("kind", ["states", "measurements", "mixed"])
def test_fillings_undo_the_bias_of_gaps_that_depend_on_another_column(kind):
    rng = np.random.default_rng(0)
    cause = rng.standard_normal(3000)
    complete = pd.DataFrame({"cause": cause, "effect": cause + rng.standard_normal(3000)})
    for name in {"states": ["cause", "effect"], "mixed": ["effect"], "measurements": []}[kind]:
        complete[name] = complete[name] > 0
    is_gap = rng.random(3000) < np.where(cause > 0, 0.7, 0.05)
    data = complete.assign(effect=complete["effect"].mask(is_gap))
    frames = [one.astype(float) for one in seen_by_learner(data, incomplete="impute")]
    whole, spread = complete.astype(float), complete["effect"].std()
    assert data["effect"].astype(float).mean() < whole["effect"].mean() - 0.2 * spread
    filled = np.mean([[one["effect"].mean(), one.corr().iat[0, 1]] for one in frames], axis=0)
    assert filled[0] == pytest.approx(whole["effect"].mean(), abs=0.06 * spread)
    assert filled[1] == pytest.approx(whole.corr().iat[0, 1], abs=0.04)


def test_columns_that_are_never_recorded_together_get_no_edge():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(2, size=(200, 2)), columns=["a", "b"], dtype=float)
    data.iloc[:100, 0] = data.iloc[100:, 1] = np.nan
    for score in ("bdeu", "mdl", "gaussian_bic"):
        assert not bnlab.learn(data, score=score).arcs


@pytest.mark.parametrize("seed", range(3))
def test_one_row_in_common_makes_no_edge(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.integers(3, size=(300, 3)), columns=list("abz"), dtype=float)
    data.iloc[:149, 1] = data.iloc[150:, 2] = np.nan
    assert not bnlab.learn(data, seed=seed).arcs
    arcs = bnlab.edge_probabilities(data, seed=seed)
    assert arcs.at["b", "z"] + arcs.at["z", "b"] < 0.5


def tight_chain(seed):
    a, b, c = np.random.default_rng(seed).normal(size=(3, 2000))
    return pd.DataFrame({"a": a, "b": a + b / 2, "c": a + b / 2 + c / 2})


def test_a_mediator_that_is_often_blank_still_screens_off_its_ends():
    data = tight_chain(0)
    data.loc[:1299, "b"] = np.nan
    arcs = bnlab.edge_probabilities(data, incomplete="impute", seed=0)
    assert arcs.at["a", "c"] + arcs.at["c", "a"] < 0.1


def edge(arcs, a, b):
    return arcs.at[a, b] + arcs.at[b, a]


@pytest.mark.parametrize("is_discrete", [False, True])
def test_a_mostly_missing_mediator_leaves_no_sure_edge_but_such_an_effect_does(is_discrete):
    whole = tight_chain(1)[:1000]
    whole = whole.apply(lambda column: column > 0) if is_discrete else whole
    if is_discrete:  # cutting would leave a and c dependent given b
        flips = np.random.default_rng(0).random((2, 1000)) < 0.15
        whole = whole.assign(b=whole["a"] ^ flips[0], c=whole["a"] ^ flips[0] ^ flips[1])
    data = whole.assign(b=whole["b"][:100])
    assert edge(bnlab.edge_probabilities(data, seed=0), "a", "c") < 0.5
    assert not bnlab.learn(data).to_networkx().to_undirected().has_edge("a", "c")
    assert edge(bnlab.edge_probabilities(whole.assign(c=whole["c"][:100]), seed=0), "a", "b") > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_thinly_recorded_column_never_parts_two_that_are_plainly_related(seed):
    a, *errors = np.random.default_rng(seed).normal(size=(3, 1000))
    b = 0.7 * a + errors[0]
    for m in (a + b + errors[1], (a + b + errors[1] / 9) / 2):
        data = pd.DataFrame({"a": a, "b": b, "m": np.where(np.arange(1000) < 30, m, np.nan)})
        assert not nx.is_d_separator(bnlab.learn(data).to_networkx(), "a", "b", set())


@pytest.mark.parametrize("dtype", ["double[pyarrow]", "Float64"])
def test_nan_in_a_nullable_column_is_missing(dtype):
    data = tight_chain(0)[:100]
    values = data["b"].mask(data.index < 5).to_numpy()
    holding_nan = {
        "double[pyarrow]": pd.arrays.ArrowExtensionArray(pa.array(values)),
        "Float64": pd.arrays.FloatingArray(values, np.zeros(100, dtype=bool)),
    }
    assert bnlab.learn(data.assign(b=holding_nan[dtype])) == bnlab.learn(data[5:])


@pytest.mark.slow
def test_two_mostly_missing_mediators_leave_no_sure_edge():
    a, *errors = np.random.default_rng(0).normal(size=(4, 1000))
    data = pd.DataFrame({"a": a, "m": a + errors[0], "n": a + errors[1]})
    data["b"] = data["m"] + data["n"] + errors[2] / 2
    data.loc[100:, ["m", "n"]] = np.nan
    assert edge(bnlab.edge_probabilities(data, seed=0), "a", "b") < 0.5


def test_three_columns_that_are_never_recorded_together_have_no_sure_edge():
    in_turn = tight_chain(0)[:90].mask(np.arange(90)[:, None] % 3 == np.arange(3))
    assert edge(bnlab.edge_probabilities(in_turn, seed=0), "a", "c") <= 0.5 + 1e-9


@pytest.mark.parametrize("incomplete", TREATMENTS)
def test_codes_that_blanks_made_floats_stay_states(incomplete):
    a = np.arange(300) % 3
    data = blank(pd.DataFrame({"a": a, "b": (a == 1) * 1}), 0.1)
    assert (data.dtypes == "float64").all()
    arcs = bnlab.edge_probabilities(data, incomplete=incomplete, seed=0)
    same = bnlab.edge_probabilities(data, incomplete=incomplete, seed=0, score="bdeu")
    pd.testing.assert_frame_equal(arcs, same)
    assert arcs.sum(axis=None) > 0.99


@pytest.mark.parametrize("incomplete", TREATMENTS)
def test_a_blank_row_changes_nothing_and_a_blank_column_is_isolated(data, incomplete):
    data = data.dropna(how="all")
    options = {"incomplete": incomplete, "score": "k2", "seed": 0}
    padded = data.reindex([-2, *data.index, -1])
    assert bnlab.learn(padded, **options) == bnlab.learn(data, **options)
    with pytest.warns(UserWarning, match="every value of 'blank' is missing"):
        graph = bnlab.learn(data.assign(blank=None), **options)
    assert graph.arcs
    assert graph.to_networkx().degree("blank") == 0
    with pytest.raises(ValueError, match="every cell is missing"):
        bnlab.learn(data.mask(np.ones(data.shape, dtype=bool)), **options)


def test_what_a_treatment_cannot_do_is_refused():
    data = pd.DataFrame({"a": [0.5, None, 1.5, None], "b": [None, "x", None, "y"]})
    with pytest.raises(ValueError, match="all 4 rows have a missing value"):
        bnlab.learn(data, incomplete="drop")
    with pytest.raises(ValueError, match="'a' is continuous, so"):
        bnlab.learn(data, incomplete="state")
    with pytest.raises(ValueError, match="'a' is continuous"):
        bnlab.learn(data, incomplete="impute", score="bdeu")


def test_the_state_of_a_gap_is_never_one_that_the_column_has():
    (frame,) = seen_by_learner(
        pd.DataFrame({"a": ["(missing)", None, "x"], "b": 0}), incomplete="state"
    )
    assert frame["a"].nunique() == 3


@pytest.mark.parametrize("method", ["boss", "ges", "pc", "posterior"])
def test_imputing_keeps_to_knowledge(method, data):
    strongest = bnlab.learn(data, "exact", incomplete="drop").arcs[0]
    rest = [name for name in data if name not in strongest]
    knowledge = {"required": [rest[:2]], "forbidden": [strongest, strongest[::-1]]}
    graph = bnlab.learn(data, method, incomplete="impute", seed=0, **knowledge)
    assert tuple(rest[:2]) in graph.arcs
    assert not graph.to_networkx().to_undirected().has_edge(*strongest)


@pytest.mark.parametrize("incomplete", ["drop", "impute"])
def test_targets_follow_their_rows_through_a_treatment(incomplete):
    rng = np.random.default_rng(0)
    is_set, a = rng.random(600) < 0.5, rng.random(600) < 0.5
    b = np.where(is_set, rng.random(600) < 0.5, a ^ (rng.random(600) < 0.1))
    data = blank(pd.DataFrame({"b": b, "a": a}), 0.2)
    options = {"incomplete": incomplete, "targets": np.where(is_set, "b", None), "seed": 0}
    assert bnlab.edge_probabilities(data, **options).at["a", "b"] > 0.99

    def own(data, *, seed, targets):
        return bnlab.learn(data, "exact", targets=targets)

    assert bnlab.learn(data, own, **options).arcs == (("a", "b"),)


def test_a_warning_about_the_data_comes_once():
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((50, 2)), columns=["a", "b"])
    data = data.assign(copy=data["a"], b=blank(data["b"], 0.2))
    with warnings.catch_warnings(record=True, action="always") as said:
        bnlab.learn(data, "hill_climb", incomplete="impute", seed=0)
    assert len(said) == 1


def test_a_vote_keeps_the_edges_of_the_majority_and_makes_no_cycle():
    ab, bc, ca, ad = ("a", "b"), ("b", "c"), ("c", "a"), ("a", "d")
    graphs = [bnlab.Graph("abcd", arcs) for arcs in ([ab, bc, ad], [bc, ca], [ca, ab])]
    assert len(vote(graphs).arcs) == 2
    assert {*vote(graphs).arcs} < {ab, bc, ca}
    marked = bnlab.Graph("ab", marked=[("a", "<->", "b")])
    assert vote([marked, bnlab.Graph("ba", [ab]), marked]) == marked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "n_sets"), [({"kind": "random"}, 60), ({"kind": "sem", "discrete": 0.5}, 15)]
)
def test_with_a_tenth_missing_f1_is_near_that_of_the_complete_data(source, n_sets):
    counts = np.zeros((2, 2))
    for seed in range(n_sets):
        complete, truth = bnlab.simulate(n_cases=800, n_variables=14, seed=seed, **source)
        for own, table in zip(counts, (complete, blank(complete, 0.1, seed)), strict=True):
            found = bnlab.compare(truth, bnlab.learn(table, **ONE_SEARCH, seed=seed))
            own += 2 * found.adjacency_tp, found.fp + found.fn
    whole, imputed = counts[:, 0] / counts.sum(axis=1)
    assert imputed > whole - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("method", ["boss", "pc"])
@pytest.mark.parametrize(
    "noise", [{"kind": "random", "max_parents": 0}, {"kind": "sem", "degree": 0, "discrete": 0.3}]
)
def test_noise_with_gaps_gives_no_more_edges_than_complete_noise(method, noise):
    edges = np.zeros(2)
    for seed in range(120 if method == "boss" else 30):  # which finds about one in ten tables
        complete, _ = bnlab.simulate(n_cases=150, n_variables=12, seed=seed, **noise)
        for i, table in enumerate((complete, blank(complete, 0.3, seed))):
            options = ONE_SEARCH if method == "boss" else {"incomplete": "impute"}
            graph = bnlab.learn(table, method, **options, seed=seed)
            edges[i] += len(graph.arcs + graph.undirected)
    assert edges[1] <= edges[0]


@pytest.mark.slow
def test_edge_probabilities_stay_calibrated():
    stated, true = [], []
    for seed in range(120):
        complete, truth = bnlab.simulate("random", 100, n_variables=7, seed=seed)
        data, upper = blank(complete, 0.2, seed), np.triu_indices(7, 1)
        arcs = bnlab.edge_probabilities(data, score="k2", incomplete="impute", seed=seed).to_numpy()
        stated += (arcs + arcs.T)[upper].tolist()
        true += (to_matrix(truth) | to_matrix(truth).T)[upper].tolist()
    pairs = pd.DataFrame({"stated": stated, "true": true})
    means = pairs.groupby(np.digitize(stated, [0.2, 0.8])).mean()
    np.testing.assert_allclose(means["stated"], means["true"], atol=0.05)


def test_a_learners_own_cycle_survives_the_vote():
    cycle = bnlab.Graph("abc", [("a", "b"), ("b", "c"), ("c", "a")])
    assert vote([cycle] * 3) == cycle
