"""The notebooks' answers to the bundled studies' questions, on runs whose answer is planted."""

import shutil
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import as_results
from notebook_cells import analyse

import bnlab
from bnlab.comparison.measure import COUNTS
from bnlab.core.files import BUNDLED
from bnlab.study.plan import make_plan

N_TRUE = 100


def planted(found, false=lambda runs: 0, **levels):
    """Runs for all combinations of `levels`, in which so many true and false edges are found."""
    levels = {"source": ["s"], "n_cases": [100], "replicate": range(20)} | levels
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    runs = runs.assign(**dict.fromkeys(COUNTS, 0), status="ok", message="", n_variables=50)
    jitter = np.random.default_rng(0).integers(-1, 2, len(runs))
    runs["tp"], runs["fp"] = found(runs) + jitter, false(runs) + runs["replicate"] % 2
    runs["fn"], runs["tn"], runs["true_paths"] = N_TRUE - runs["tp"], 1000, N_TRUE
    if "learner" not in runs:
        runs["learner"] = runs["method"] + runs.get("score", "")
    return runs.assign(cpdag_shd=runs["fp"] + runs["fn"], class_shd=runs["fp"] + runs["fn"])


def f1(found):
    """That of planted runs, which have half a false edge on average."""
    return 2 * found / (found + N_TRUE + 0.5)


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr("bnlab.study.meaning.uncertainty._RESAMPLES", 100)


def test_the_score_or_the_search_matters_more_only_where_the_difference_is_clear():
    def found(runs):
        by_score = runs["n_cases"].map({10: 30, 100: 10, 1000: 0}) * (runs["score"] == "mdl")
        by_search = runs["n_cases"].map({10: 0, 100: 10, 1000: 30}) * (runs["method"] == "exact")
        return 50 + by_score + by_search

    grid = {"method": ["hill_climb", "exact"], "score": ["bdeu", "mdl"], "n_cases": [10, 100, 1000]}
    modern = analyse("modern", as_results(planted(found, **grid)))
    assert modern.findings == [
        "With 10 cases the score matters more, and with 1,000 the search matters more."
    ]
    assert modern.spans.at[100, "Verdict"] == "it is unclear which matters more"
    assert modern.spans.at[10, "Across scores"] == pytest.approx(f1(80) - f1(50), abs=0.005)


def test_one_data_set_cannot_say_which_matters_more():
    grid = {"method": ["hill_climb", "exact"], "score": ["bdeu", "mdl"], "replicate": [0]}
    runs = planted(lambda runs: 50 + 30 * (runs["score"] == "mdl"), **grid)
    modern = analyse("modern", as_results(runs))
    assert modern.findings[0].startswith("This is a rough look")
    assert modern.spans["Verdict"].tolist() == ["it is unclear which matters more"]


def hidden_with(lead_of_fci):
    def found(runs):
        return 80 - 60 * runs["source_hidden"] + lead_of_fci * (runs["method"] == "fci")

    runs = planted(found, method=["tabu", "fci"], source_hidden=[0, 0.5])
    return analyse("hidden", as_results(runs.assign(source=runs["source_hidden"].astype(str))))


@pytest.mark.parametrize(
    ("lead", "verdict"), [(10, "Yes: "), (-10, "No: "), (0, "No, not on this evidence: ")]
)
def test_hiding_has_its_cost_and_fci_gets_a_yes_or_a_no(lead, verdict):
    cost, is_worth_it = hidden_with(lead).findings
    assert "from 0% to 50% of the variables hidden changes sensitivity by -0.30 (" in cost
    assert is_worth_it.startswith(verdict)


def test_the_hidden_causes_of_fci_are_counted_as_d_separation_shows_them():
    def two_headed(graph):
        return {frozenset((a, b)) for a, mark, b in graph.marked if mark == "<->"}

    count, total = hidden_with(0).hidden_causes, np.zeros(4, dtype=int)
    for seed in range(6):
        data, truth = bnlab.simulate("random", 10_000, n_variables=20, hidden=0.3, seed=seed)
        dag, hidden, real = truth.to_networkx(), {*truth.nodes} - {*data}, set()
        for pair in map(frozenset, combinations(data, 2)):
            causes = set().union(*(nx.ancestors(dag, one) for one in pair))
            if not pair & causes and not nx.is_d_separator(dag, *pair, causes - hidden):
                real.add(pair)
        decidable, claimed = two_headed(truth.pag(hidden)), two_headed(bnlab.learn(data, "fci"))
        expected = [len(real), len(decidable), len(claimed), len(claimed & real)]
        assert list(count(data, truth).values()) == expected
        total += expected
    assert total.all()


@pytest.fixture
def knowledge():
    """Knowledge that shifts the learning curve by a doubling, and some that does nothing."""

    def found(runs):
        return 10 * np.log2(runs["n_cases"] / 25).astype(int) + 10 * (runs["learner"] == "told")

    runs = planted(found, learner=["unaided", "told", "useless"], n_cases=[100, 200, 400, 800])
    runs["learner_knowledge"] = runs["learner"].map({"told": 0.5, "useless": 0.1})
    return analyse("knowledge", as_results(runs))


def test_a_curve_is_read_on_a_log_scale_between_its_highest_points_so_far(knowledge):
    curve = pd.Series({100: 0.2, 400: 0.4, 1600: 0.35, 6400: 0.6})
    cases = knowledge.cases_to_reach(np.array([0.3, 0.5, 0.1, 0.7]), curve)
    assert cases.tolist() == pytest.approx([200, 3200, -np.inf, np.inf])


def test_knowledge_that_shifts_the_curve_by_a_doubling_is_worth_twice_the_cases(knowledge):
    prices = [price.split()[0] for price in knowledge.arcs["told"]]
    assert [int(price) for price in prices[:2]] == pytest.approx([200, 400], rel=0.05)
    assert prices[-1] == "∞"
    assert f"“told” makes 200 cases worth {prices[1]} (" in knowledge.findings[0]
    assert int(knowledge.arcs.at[200, "useless"].split()[0]) == pytest.approx(200, rel=0.05)


@pytest.mark.parametrize(("in_second", "verdict"), [(10, "Yes"), (-10, "Not clearly")])
def test_the_best_learner_depends_on_the_domain_only_if_each_is_beaten(in_second, verdict):
    def found(runs):
        lead = runs["source"].map({"first": 30, "second": -in_second})
        return 50 + lead * np.where(runs["learner"] == "a", 1, -1) // 2

    runs = planted(found, source=["first", "second"], learner=["a", "b"], source_noise=[0])
    domains = analyse("domains", as_results(runs))
    assert domains.findings[0].startswith(verdict)
    behind = max(f1(50 + in_second / 2) - f1(50 - in_second / 2), 0) / 2
    assert domains.safest.at["a", "F1 behind the best"] == pytest.approx(behind, abs=0.005)


def test_tied_predictors_count_in_equal_part():
    runs = planted(lambda runs: 0, learner=["a", "b", "c"], replicate=[0])
    runs = runs.assign(tp=[4, 2, 0], fp=[0, 2, 4], fn=[0, 2, 4])  # F1: 1, 0.5 and 0
    runs = runs.assign(test_log_likelihood=[-1, -1 + 1e-12, -2], test_accuracy=[0.1, 0.2, 0.3])
    prediction = analyse("prediction", as_results(runs))
    choices = pd.DataFrame({way: rows.iloc[0] for way, rows in prediction.choices.items()}).T
    assert choices["lost"].to_dict() == {"log-likelihood": 0.25, "accuracy": 1, "lot": 0.5}
    assert choices["differs"].tolist() == pytest.approx([1 / 2, 1, 2 / 3])
    assert prediction.findings[-1].startswith("Not always")


def test_the_way_up_weighs_groups_by_their_edges(study):
    between = analyse("limits", bnlab.run_study(study | {"replicates": 1}, workers=1)).between
    levels = {"chance_precision": [0, 0.4], "undirected_precision": [1, 0.4], "precision": [1, 0.8]}
    points = pd.DataFrame({"learner": "a", "n_edges": [10, 30], **levels})
    hits = {"Floor": 12, "Precision": 22, "Ceiling": 34}
    expected = {name: n / 40 for name, n in hits.items()} | {"Way up": 10 / 22}
    assert between(points, ["learner"]).loc["a"].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("paper", "the paper's claims need"),
        ("modern", "hill_climb and exact"),
        ("hidden", "two or more values of hidden"),
        ("knowledge", "a learner with knowledge"),
        ("domains", "two or more sources"),
        ("prediction", "n_test"),
        ("limits", "random sources"),
        ("continuous", "boss, binned and sort_regress"),
        ("gaps", "with missing values and without"),
        ("experiments", "with intervened and without"),
        ("silander", "cpdag_shd"),
        ("robustness", "one intact sem"),
        ("real", "each table once with its fitted copy"),
        ("time_series", "same_time=1 and without"),
    ],
)
def test_a_study_that_cannot_answer_is_refused_with_the_cause(study, question, cause):
    study["sources"] = {"kind": "genes", "n_variables": 4}
    with pytest.raises(ValueError, match=cause):
        analyse(question, bnlab.run_study(study, workers=1))


def test_on_continuous_data_each_source_gets_the_verdicts_that_were_planted():
    learners = pd.DataFrame(
        [
            ["boss", "gaussian_bic", 90, 50],
            ["boss", "additive", 90, 90],
            ["tabu", "gaussian_bic", 70, 45],
            ["tabu", "additive", 70, 85],
            ["binned", None, 60, 60],
            ["sort_regress", None, 95, 30],
        ],
        ["gaussian", "additive", "tabu gaussian", "tabu additive", "bins", "sorted"],
        ["method", "score", "linear", "curved"],  # the last two are edges found
    )

    def found(runs):
        own = learners.loc[runs["learner"]]
        return np.where(runs["source"] == "curved", own["curved"], own["linear"])

    runs = planted(found, learner=learners.index, source=["linear", "curved"], n_cases=[100, 1000])
    runs = runs.join(learners[["method", "score"]], on="learner")
    continuous = analyse("continuous", as_results(runs))
    assert continuous.findings == [
        "At 1,000 cases: on “linear” the search matters more; on “curved” the score matters more."
    ]
    for cells, expected in (
        (continuous.binning["bins"], [f1(60) - f1(90)] * 4),
        (continuous.linear["gaussian"], [0, 0, f1(50) - f1(90), f1(50) - f1(90)]),
    ):
        assert [float(cell.split()[0]) for cell in cells] == pytest.approx(np.round(expected, 2))


@pytest.mark.slow
def test_a_copy_of_the_continuous_study_finds_the_learner_that_bins(tmp_path):
    shutil.copy(BUNDLED / "data" / "binning.py", tmp_path)
    plan = make_plan(shutil.copy(BUNDLED / "data" / "continuous.yaml", tmp_path))
    binned = next(one.method for one in plan.learners if one.method.name == "binned")
    x = np.arange(100) / 7
    halves = pd.DataFrame({"x": x, "copy": x**2, "within": x % x[50], "same": 0.5})
    (arc,) = binned(halves, 0).arcs  # two bins miss what goes on within each half
    assert set(arc) == {"x", "copy"}


def test_an_intervention_is_worth_the_observational_cases_that_it_stands_for():
    def found(runs):  # ten more arcs for each doubling, and an intervention counts as five cases
        cases = runs["n_cases"] * (1 + 4 * runs["source_intervened"])
        return (10 * np.log2(cases / 25)).round().astype(int)

    runs = planted(found, learner=["a"], source_intervened=[0, 0.25], n_cases=[100, 200, 400, 800])
    experiments = analyse("experiments", as_results(runs))
    worth = experiments.worth.loc[0.25]
    assert worth.loc[[100, 200], "worth"].tolist() == pytest.approx([5, 5], abs=0.3)
    assert worth.at[200, "worth_low"] < 5 < worth.at[200, "worth_high"]
    assert worth.at[800, "worth_low"] == np.inf
    assert f"each is worth {worth.at[200, 'worth']:.1f} (" in experiments.findings[0]


def test_missing_values_are_held_against_the_same_data_without_them():
    def found(runs):
        return 80 - (runs["source"] != "complete") * runs["learner"].map({"state": 30, "impute": 5})

    def false(runs):
        return 20 * ((runs["source"] == "mar") & (runs["learner"] == "state"))

    runs = planted(found, false, source=["complete", "mcar", "mar"], learner=["state", "impute"])
    runs["source_missing"] = 0.2 * (runs["source"] != "complete")
    runs["source_missing_kind"] = runs["source"].replace("complete", "mcar")
    gaps = analyse("gaps", as_results(runs))
    assert gaps.findings[0].startswith(
        "“impute” had the best F1, or tied for it, in 2 of 2 settings, and was clearly ahead in 2."
    )
    assert gaps.costs.at[(0.2, "mcar", 100), "state"] == pytest.approx(f1(50) - f1(80), abs=0.005)
    assert gaps.false["state"].tolist() == [0.5, 20.5, 0.5]
    with pytest.raises(ValueError, match="one source, with missing values and without"):
        analyse("gaps", as_results(runs.assign(source_noise=runs["source_missing"])))
