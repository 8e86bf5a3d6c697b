"""The answers to the bundled studies' questions, on runs whose answer is planted."""

import shutil
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import report
from bnlab.analysis.questions.knowledge import cases_to_reach
from bnlab.analysis.questions.limits import between
from bnlab.analysis.questions.prediction import choices_of
from bnlab.comparison.measure import COUNTS
from bnlab.comparison.sortability import AUDIT
from bnlab.core.files import BUNDLED
from bnlab.graph import from_matrix
from bnlab.study.plan import make_plan
from bnlab.study.results import Results, stored_runs

N_TRUE = 100


def planted(found, false=lambda runs: 0, **levels):
    """Results for all combinations of `levels`, in which so many true and false edges are found."""
    levels = {"source": ["s"], "n_cases": [100], "replicate": range(20)} | levels
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    runs = runs.assign(**dict.fromkeys(COUNTS, 0), status="ok", message="", n_variables=50)
    jitter = np.random.default_rng(0).integers(-1, 2, len(runs))
    runs["tp"], runs["fp"] = found(runs) + jitter, false(runs) + runs["replicate"] % 2
    runs["fn"], runs["tn"], runs["true_paths"] = N_TRUE - runs["tp"], 1000, N_TRUE
    if "learner" not in runs:
        runs["learner"] = runs["method"] + runs["score"]
    results = Results.__new__(Results)
    results._runs = runs.assign(cpdag_shd=runs["fp"] + runs["fn"])
    results._where = pd.DataFrame({"stream": pd.factorize(runs["source"])[0]})
    return results


def test_the_score_or_the_search_matters_more_only_where_the_gap_is_clear():
    def found(runs):
        by_score = runs["n_cases"].map({10: 30, 100: 10, 1000: 0}) * (runs["score"] == "mdl")
        by_search = runs["n_cases"].map({10: 0, 100: 10, 1000: 30}) * (runs["method"] == "exact")
        return 50 + by_score + by_search

    grid = {"method": ["hill_climb", "exact"], "score": ["bdeu", "mdl"], "n_cases": [10, 100, 1000]}
    findings, tables = report.answer(planted(found, **grid), "modern")
    assert findings[0].startswith(
        "The score matters more at 10 cases, the search matters more at 1,000 cases, and it is too "
        "close to call at 100 cases."
    )
    f1 = [2 * tp / (tp + N_TRUE + 0.5) for tp in (50, 80)]
    assert tables["spans"].at[0, "Across scores"] == pytest.approx(f1[1] - f1[0], abs=0.005)
    assert "hill climbing gets 50." in findings[1]
    assert "the exact search 20." in findings[1]


def test_one_data_set_cannot_say_which_matters_more():
    grid = {"method": ["hill_climb", "exact"], "score": ["bdeu", "mdl"], "replicate": [0]}
    results = planted(lambda runs: 50 + 30 * (runs["score"] == "mdl"), **grid)
    findings, tables = report.answer(results, "modern")
    assert findings[0].startswith("This is a rough look")
    assert tables["spans"]["Matters more"].tolist() == ["unclear"]


def test_what_hiding_does_is_said_for_each_number_of_cases():
    def false(runs):
        return 20 + runs["n_cases"].map({10: -30, 100: 0, 1000: 60}) * runs["source_hidden"]

    grid = {"source_hidden": [0, 0.5], "n_cases": [10, 100, 1000]}
    results = planted(lambda runs: 50, false, learner=["a"], method=["tabu"], **grid)
    findings, _ = report.answer(results, "hidden")
    assert findings[1] == (
        "From 0% to 50% hidden, precision falls at 1,000 cases, rises at 10 cases, and shows no "
        "clear change at 100 cases. It goes from 0.71 to 0.90 at 10, from 0.71 to 0.71 at 100 and "
        "from 0.71 to 0.50 at 1,000."
    )


def test_the_hidden_causes_of_fci_are_counted_as_its_graphs_and_the_truths_show_them():
    source = {"kind": "sem", "n_variables": 20, "hidden": [0, 0.3]}
    learners = ["tabu", {"method": "fci", "test": "fisher_z"}]
    study = {"replicates": 12, "n_cases": 2000, "sources": source, "learners": learners}
    results = bnlab.run_study(study, workers=1)
    findings, tables = report.answer(results, "hidden")

    def two_headed(graph):
        return {frozenset((a, b)) for a, mark, b in graph.marked if mark == "<->"}

    expected = np.zeros(4, dtype=int)
    rows = results.runs.query("method == 'fci' and source_hidden > 0").index
    for row, nodes, truth, _ in stored_runs(results, rows):
        hidden = list(range(truth.n_hidden))
        whole = from_matrix([*nodes, *hidden], truth.full)
        dag, real = nx.DiGraph(whole.to_networkx()), set()
        for pair in map(frozenset, combinations(nodes, 2)):
            causes = set().union(*(nx.ancestors(dag, one) for one in pair))
            if not pair & causes and not nx.is_d_separator(dag, *pair, causes - {*hidden}):
                real.add(pair)
        decidable = two_headed(whole.pag(hidden))
        claimed = two_headed(results.graphs(row)[1])
        expected += [len(real), len(decidable), len(claimed), len(claimed & real)]
    without, found = (row for _, row in tables["causes"].iterrows())
    assert expected.all()
    assert found[["n_real", "n_decidable", "n_claimed", "n_right"]].tolist() == expected.tolist()
    assert without["n_real"] == 0
    assert any(f"finds is {expected[3] / expected[0]:.3f}" in finding for finding in findings)


@pytest.mark.parametrize(
    ("target", "expected"),
    [(0.3, "200"), (0.4, "400"), (0.5, "3,200"), (0.1, "under 100"), (0.7, "over 6,400")],
)
def test_a_curve_is_read_on_a_log_scale_where_it_first_gets_there(target, expected):
    assert (
        cases_to_reach(target, pd.Series({100: 0.2, 400: 0.4, 1600: 0.35, 6400: 0.6})) == expected
    )


def test_knowledge_that_shifts_the_curve_by_a_doubling_is_worth_twice_the_cases():
    def found(runs):
        return 10 * np.log2(runs["n_cases"] / 25).astype(int) + 10 * (runs["learner"] == "told")

    results = planted(found, learner=["unaided", "told", "useless"], n_cases=[100, 200, 400, 800])
    results._runs["learner_knowledge"] = results.runs["learner"].map({"told": 0.5, "useless": 0.1})
    findings, tables = report.answer(results, "knowledge")
    prices = [price.split("\n")[0] for price in tables["arcs"]["told"]]
    assert [int(price) for price in prices[:2]] == pytest.approx([200, 400], rel=0.05)
    assert prices[-1] == "over 800"
    assert findings[1].startswith("With “useless”, 200 cases bring no clear gain")


@pytest.mark.parametrize(
    ("in_second", "verdict", "safest"),
    [(10, "Yes", "choice is a."), (30, "Yes", "choices are"), (-10, "Not clearly", "choice is a.")],
)
def test_the_best_learner_depends_on_the_domain_only_if_each_is_beaten(in_second, verdict, safest):
    def found(runs):
        lead = runs["source"].map({"first": 30, "second": -in_second})
        return 50 + lead * np.where(runs["learner"] == "a", 1, -1) // 2

    results = planted(found, source=["first", "second"], learner=["a", "b"])
    findings, _ = report.answer(results, "domains")
    assert findings[0].startswith(verdict)
    assert findings[1].startswith(f"The safest single {safest}")


def test_tied_predictors_count_in_equal_part():
    runs = pd.DataFrame({**dict.fromkeys(COUNTS, 0), "tp": [4, 2, 0], "fp": [0, 2, 4]})
    runs = runs.assign(source="s", n_cases=9, replicate=0, fn=runs["fp"])  # F1: 1, 0.5 and 0
    runs = runs.assign(test_log_likelihood=[-1, -1 + 1e-12, -2], test_accuracy=[0.1, 0.2, 0.3])
    choices = choices_of(runs).set_index("by")
    assert choices["lost"].to_dict() == {"log-likelihood": 0.25, "accuracy": 1, "lot": 0.5}
    assert choices["differs"].tolist() == pytest.approx([1 / 2, 1, 2 / 3])


def test_the_way_up_weighs_groups_by_their_edges():
    levels = {"chance_precision": [0, 0.4], "undirected_precision": [1, 0.4], "precision": [1, 0.8]}
    points = pd.DataFrame({"learner": "a", "n_edges": [10, 30], **levels})
    hits = {"Floor": 12, "Precision": 22, "Ceiling": 34}
    expected = {name: n / 40 for name, n in hits.items()} | {"Way up": 10 / 22}
    assert between(points, ["learner"]).iloc[0, 1:].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("paper", "the paper's claims need"),
        ("modern", "cpdag_shd was not measured"),
        ("hidden", "two or more values of hidden"),
        ("knowledge", "a learner with knowledge"),
        ("domains", "two or more sources"),
        ("prediction", "n_test"),
        ("limits", "random sources"),
        ("continuous", "the learner boss with gaussian_bic"),
        ("hiden", "did you mean 'hidden'"),
    ],
)
def test_a_study_that_cannot_answer_is_refused_with_the_cause(study, question, cause):
    study["sources"] = {"kind": "genes", "n_variables": 4}
    with pytest.raises(ValueError, match=cause):
        report.answer(bnlab.run_study(study, workers=1), question)


def test_on_measurements_each_source_gets_the_verdicts_that_were_planted():
    columns = ["method", "score", "learner_by", "straight", "bent"]  # the last two are edges found
    learners = pd.DataFrame(
        [
            ["boss", "gaussian_bic", None, 90, 50],
            ["boss", "additive", None, 90, 90],
            ["tabu", "gaussian_bic", None, 70, 45],
            ["tabu", "additive", None, 70, 85],
            ["binned", None, None, 20, 20],
            ["binned", None, None, 60, 60],
            ["sort_regress", None, "variance", 95, 30],
            ["sort_regress", None, "random", 40, 30],
        ],
        ["lines", "curves", "tabu lines", "tabu curves", "coarse", "fine", "sorted", "lot"],
        columns,
    )

    def found(runs):
        own = learners.loc[runs["learner"]]
        return np.where(runs["source"] == "bent", own["bent"], own["straight"])

    sizes = {"source": ["straight", "bent"], "n_cases": [100, 1000]}
    results = planted(found, learner=learners.index, **sizes)
    runs = results._runs.join(learners[columns[:3]], on="learner")
    results._runs = runs.assign(**dict.fromkeys(AUDIT, 0.5))
    (matters, bins, lines, sorting), tables = report.answer(results, "continuous")
    assert matters.startswith(
        "On “straight” the search matters more; on “bent” the score matters more"
    )
    assert bins.startswith("On “straight” and “bent” binning lowers F1.")
    cost = 2 * 60 / (60 + N_TRUE + 0.5) - 2 * 90 / (90 + N_TRUE + 0.5)  # that of the better bins
    assert float(bins.split("changes F1 by ")[1].split()[0]) == pytest.approx(cost, abs=0.005)
    assert "on “bent” it lowers F1." in lines
    f1 = [2 * tp / (tp + N_TRUE + 0.5) for tp in (50, 90)]
    expected = [0, 0, f1[0] - f1[1], f1[0] - f1[1]]
    assert tables["lines"]["difference"].tolist() == pytest.approx(expected, abs=0.005)
    assert "variance beats BOSS; on “bent” it loses to BOSS" in sorting
    assert "95%, 40% and 90% on “straight”" in sorting


@pytest.mark.slow
def test_a_copy_of_the_continuous_study_finds_the_learner_that_bins(tmp_path):
    plan = make_plan(shutil.copy(BUNDLED / "data" / "continuous.yaml", tmp_path))
    binned = next(one.method for one in plan.learners if one.method.name == "binned")
    x = np.arange(100) / 7
    halves = pd.DataFrame({"x": x, "copy": x**2, "within": x % x[50], "same": 0.5})
    (arc,) = binned(halves, 0).arcs  # two bins miss what goes on within each half
    assert set(arc) == {"x", "copy"}


def test_an_experiment_is_worth_the_observed_cases_that_it_stands_for():
    def found(runs):  # ten more arcs for each doubling, and an experiment counts as five cases
        cases = runs["n_cases"] * (1 + 4 * runs["source_intervened"])
        return (10 * np.log2(cases / 25)).round().astype(int)

    grid = {"learner": ["a"], "source_intervened": [0, 0.25], "n_cases": [100, 200, 400, 800]}
    results = planted(found, **grid)
    results._runs["source"] = results._runs["source_intervened"].astype(str)
    findings, tables = report.answer(results, "experiments")
    worth = tables["worth"].set_index("n_cases")
    assert worth.loc[[100, 200], "worth"].tolist() == pytest.approx([5, 5], abs=0.3)
    assert worth.at[200, "worth_low"] < 5 < worth.at[200, "worth_high"]
    assert worth.at[800, "worth_low"] == np.inf
    assert findings[-1].startswith("Even 800 observed cases fall short of 800 with 25% experiments")


def test_gaps_are_held_against_the_same_data_without_them():
    def found(runs):
        return 80 - (runs["source"] != "whole") * runs["learner"].map({"state": 30, "impute": 5})

    def false(runs):
        return 20 * ((runs["source"] == "mar") & (runs["learner"] == "state"))

    results = planted(found, false, source=["whole", "mcar", "mar"], learner=["state", "impute"])
    runs = results._runs
    runs["source_missing"] = 0.2 * (runs["source"] != "whole")
    runs["source_missing_kind"] = runs["source"].replace("whole", "mcar")
    runs["learner_incomplete"], results._where["stream"] = runs["learner"], 0
    findings, tables = report.answer(results, "gaps")
    assert tables["best"][["Best", "Not clearly worse"]].to_numpy().tolist() == [["impute", ""]] * 2
    costs = tables["costs"].set_index(["learner", "source_missing_kind"])["difference"]
    assert costs["state", "mcar"] == pytest.approx(100 / 150.5 - 160 / 180.5, abs=0.005)
    assert findings[-2] == "Under mcar, a gap as a state does not clearly add false edges."
    assert findings[-1].endswith("a network has 20.50 in place of 0.50.")
    runs["source_noise"] = runs["source_missing"]
    with pytest.raises(ValueError, match="also without it and otherwise the same"):
        report.answer(results, "gaps")
