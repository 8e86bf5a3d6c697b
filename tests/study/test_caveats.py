"""A study audits its data sets, and its report says when the test is unfair."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, made_up

import bnlab
from bnlab.comparison.metrics import AUDIT, audit
from bnlab.study.caveats import caveats_of, sortabilities

SORTING = json.loads((REFERENCE / "sorting.json").read_text())


def chain(n_cases, *, seed, columns="abcdefgh"):
    """Coin flips whose truth is a -> b -> ... -> h. Nodes that are not `columns` are hidden."""
    flips = np.random.default_rng(seed).random((n_cases, len(columns))) < 0.5
    truth = bnlab.Graph("abcdefgh", zip("abcdefg", "bcdefgh", strict=True))
    return pd.DataFrame(flips, columns=list(columns)), truth


def recorded(n_cases, *, seed, standard=False):
    data = pd.read_csv(REFERENCE / "sorting.csv")
    truth = bnlab.Graph(data, [arc.split(">") for arc in SORTING["truth"].split()])
    return (data - data.mean()) / data.std() if standard else data, truth


def nothing(data, *, seed, max_parents=None):
    return bnlab.Graph(data)


def run(sources, replicates=2, learners=nothing):
    study = {"replicates": replicates, "n_cases": 60, "sources": sources, "learners": learners}
    return bnlab.run_study(study, workers=1)


def planted(values, sd, **columns):
    blank = dict.fromkeys(AUDIT, np.nan) | {"message": ""}
    return made_up(a=blank | {"sortability_columns": values, "sortability_sd": sd} | columns)


@pytest.mark.slow
def test_rows_have_the_sortabilities_of_causaldisco_and_standardising_leaves_only_ties():
    raw, standard = run({"kind": recorded, "standard": [False, True]}, 1).runs.to_dict("records")
    for by, value in SORTING["sortability"].items():
        assert raw[f"sortability_{by}"] == pytest.approx(value)
        assert standard[f"sortability_{by}"] == pytest.approx(0.5 if by == "variance" else value)


@pytest.mark.slow
def test_columns_in_causal_order_or_its_reverse_are_caught_in_two_replicates():
    orders = {"forward": "abcdefgh", "back": "hgfedcba", "gappy": "abdefh", "mixed": "dgbehacf"}
    results = run([{"kind": chain, "columns": one, "label": name} for name, one in orders.items()])
    _, said = bnlab.report.caveats(results)
    assert said.startswith("Column order alone predicts the causal order.")
    assert "100% on “forward”, 0% on “back” (so in reverse) and 100% on “gappy”." in said
    assert results.runs[["sortability_variance", "sortability_r2"]].isna().all(axis=None)


@pytest.mark.slow
def test_the_usual_benchmark_is_sorted_by_variance_and_the_default_is_not():
    source = {"kind": "sem", "n_variables": 10, "degree": 4, "scale": ["none", "internal"]}
    said = bnlab.report.caveats(run(source, 5, "sort_regress"))
    assert said[1].startswith("Variance alone predicts")
    assert "on “sem(scale=none)”" in said[1]
    assert "internal" not in " ".join(said)


@pytest.mark.parametrize(
    ("values", "sd", "predicts"),
    [
        ([1.0] * 5, 0.5, False),  # one arc, which 1 shuffled study in 16 has one way throughout
        ([1.0] * 12, 0.5, True),
        ([0.55] * 1000, 0.1, False),  # sure, but slight
        ([0.0, 1.0, 1.0] * 2, 0.01, False),  # the data sets disagree
    ],
)
def test_a_warning_needs_a_figure_that_is_both_sure_and_large(values, sd, predicts):
    assert sortabilities(planted(values, sd))["predicts"].tolist() == [predicts]


def test_many_learners_on_one_data_set_are_no_more_evidence_than_one():
    runs = planted([1.0] * 3, 0.5)
    many = pd.concat([runs.assign(learner=str(i)) for i in range(30)], ignore_index=True)
    assert not sortabilities(many)["predicts"].any()


@pytest.mark.slow
@pytest.mark.parametrize(("n", "replicates"), [(3, 4), (4, 12), (8, 1), (8, 3), (20, 2)])
def test_shuffled_columns_raise_an_alarm_in_at_most_one_study_in_two_hundred(n, replicates):
    rng, alarms = np.random.default_rng(n), 0
    dag = np.eye(n, k=1, dtype=bool)
    for _ in range(200):
        orders = (rng.permutation(n) for _ in range(replicates))
        found = pd.DataFrame([audit(dag[np.ix_(order, order)], {}) for order in orders])
        runs = planted(found["sortability_columns"], found["sortability_sd"])
        alarms += sortabilities(runs)["predicts"].any()
    assert alarms <= 1


def test_learners_that_share_a_limit_on_parents_share_a_sentence():
    truths = dict.fromkeys(AUDIT, np.nan) | {"true_max_parents": [1, 2, 3, 4] * 5, "message": ""}
    limits = {"a": 3, "b": 3, "c": 1, "roomy": 4, "free": None, "odd": "auto"}
    runs = made_up(**{name: truths | {"learner_max_parents": k} for name, k in limits.items()})
    (said,) = caveats_of(runs)
    assert said.endswith(
        "The limit is 1 for c, and the truth passes that in 15 of 20 data sets (75%). It is 3 for "
        "a and b, and the truth passes that in 5 of 20 data sets (25%)."
    )
    assert not caveats_of(runs.query("learner in ['roomy', 'free', 'odd']"))


def test_rows_of_release_1_are_audited_from_their_stored_truths():
    runs = bnlab.load_results(Path(__file__).parents[1] / "released" / "1" / "store").runs
    assert runs["sortability_columns"].tolist() == [1] * 6  # a -> b -> c; two of the runs failed
    assert runs["true_max_parents"].tolist() == [1] * 6
    assert runs["sortability_variance"].isna().all()


def test_a_warning_about_the_data_is_not_blamed_on_the_posterior():
    messages = ["the 4 chains of the posterior disagree: ...", "the columns repeat", "", ""] * 5
    kinds = ["chains", "data", "", ""] * 5
    chains, data = caveats_of(made_up(a={"message": messages, "warnings": kinds}))
    assert chains.startswith("In 5 runs the posterior's chains disagreed.")
    assert data.startswith("5 of 20 runs gave a warning about their data.")
    assert data.endswith("a on s: the columns repeat.")
