"""The paper's study on a fifth of its replicates, against WEKA's counts and the paper's claims."""

import numpy as np
import pandas as pd
import pytest
from helpers import REFERENCE, as_results
from notebook_cells import analyse

import bnlab
from bnlab.comparison.metrics import METRICS, weigh

pytestmark = pytest.mark.slow

REPLICATES = 20


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return bnlab.report.Page(tmp_path_factory.mktemp("paper")).results(
        "paper", replicates=REPLICATES
    )


def against_weka(results, name, condition):
    """For each learner and size, our pooled metric minus WEKA's, and its standard error."""
    by, metric = ["method", "score", "n_variables"], METRICS[name]
    weka = pd.read_csv(REFERENCE / "weka_paper_counts.csv").query(condition).assign(unoriented=0)
    theirs = weka.groupby(by).sum()
    ours = results.query(condition).summary(by).set_index(by).sort_index()
    error = (ours[f"{name}_high"] - ours[f"{name}_low"]) / (2 * 1.96)
    error *= np.sqrt(1 + REPLICATES / weka.groupby(by)["replicates"].first())
    return ours[name] - weigh(theirs, metric.top) / weigh(theirs, metric.bottom), error


@pytest.mark.parametrize(
    "metric",
    ["undirected_sensitivity", "undirected_precision", "false_positive_rate", "direction_ratio"],
)
def test_pooled_metrics_agree_with_weka(results, metric):
    # The two known differences are left out here, and checked below.
    condition = (
        "source_max_parents > 0 and not (score == 'bayes' and n_cases <= 10) "
        "and not (score == 'bdeu_2005' and method == 'repeated_hill_climb')"
    )
    difference, error = against_weka(results, metric, condition)
    assert len(difference) == 44
    assert (difference.abs() < 4 * error).all()


def test_fresh_restarts_are_at_most_a_little_more_sensitive_than_wekas_fixed_ones(results):
    condition = (
        "score == 'bdeu_2005' and method == 'repeated_hill_climb' and source_max_parents > 0"
    )
    difference, error = against_weka(results, "undirected_sensitivity", condition)
    assert difference.between(-4 * error, 0.05 + 4 * error).all()


def test_weka_has_more_false_edges_where_bayes_often_gains_exactly_nothing(results):
    difference, _ = against_weka(
        results, "false_positive_rate", "score == 'bayes' and n_cases <= 10"
    )
    assert (difference < 0).all()


def test_the_2005_bdeu_fills_the_graph(results):
    runs = results.runs.query("score == 'bdeu_2005' and method == 'k2'")
    assert (runs["tp"] + runs["flip"] + runs["fp"] == 3 * runs["n_variables"] - 6).all()


def test_the_bands_and_the_ranking_need_the_2005_bdeu(results):
    for bdeu, verdict in (("bdeu_2005", "Holds"), ("bdeu", "Fails")):
        claims = bnlab.report.paper_claims(results, bdeu=bdeu)
        chosen = claims[claims["claim"].str.contains("four bands|most edges")]
        assert chosen["verdict"].tolist() == [verdict] * 2


def test_verdicts_follow_the_results(results):
    """With BDeu and MDL swapped, and every arc turned the right way, the claims must fail."""
    altered = results.query("replicate >= 0")
    runs = altered.runs.replace({"score": {"mdl": "bdeu_2005", "bdeu_2005": "mdl"}})
    altered._runs = runs.assign(tp=runs["tp"] + runs["flip"], flip=0)
    claims = bnlab.report.paper_claims(altered)
    chosen = claims[claims["claim"].str.contains("BDeu|Direction")]
    assert chosen["verdict"].tolist() == ["Fails"] * 4


def test_the_claims_need_the_papers_learners(results):
    with pytest.raises(ValueError, match="the paper's claims need"):
        bnlab.report.paper_claims(results.query("method == 'k2'"))


def test_the_headline_follows_the_verdict_on_the_main_claim(results):
    main_claim = "The paper's main claim, that the score matters more than the search, "
    assert analyse("paper", results).findings[0].startswith(f"{main_claim}holds.")

    # With the scores and the searches in each other's place, it is the search that matters.
    scores, searches = ["bdeu_2005", "bayes", "mdl"], ["k2", "hill_climb", "repeated_hill_climb"]
    runs = results.query("score != 'bdeu'").runs
    runs["score"], runs["method"] = (
        runs["method"].map(dict(zip(searches, scores, strict=True))),
        runs["score"].map(dict(zip(scores, searches, strict=True))),
    )
    copies = runs.query("score == 'bdeu_2005'").assign(score="bdeu")
    runs = pd.concat([runs, copies.assign(learner=copies["learner"] + " again")], ignore_index=True)
    assert analyse("paper", as_results(runs)).findings[0].startswith(f"{main_claim}fails.")
