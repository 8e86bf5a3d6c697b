"""Scores for edges and learners' own times, from a study's runs to its findings."""

import functools
import time

import numpy as np
import pytest
from helpers import made_up
from sklearn.metrics import roc_auc_score

import bnlab
from bnlab import report
from bnlab.comparison.metrics import AREAS
from bnlab.learning.methods import METHODS
from bnlab.study import storage
from bnlab.study.summary import contrast, summarise

STUDY = {"replicates": 8, "n_cases": 200, "sources": {"kind": "sem", "n_variables": 6}}


def correlations(data, *, seed):
    sizes = data.corr().abs()
    return np.triu(sizes > 0.5, 1), {"scores": sizes, "seconds": 100 + seed % 7}


def guesses(data, *, seed):
    scores = np.random.default_rng(seed).normal(size=(data.shape[1],) * 2)
    return bnlab.Graph(data), {"scores": scores, "seconds": 0}


def run(learners, out=None, **keys):
    return bnlab.run_study(STUDY | {"learners": learners} | keys, out=out, workers=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scored")


@pytest.fixture(scope="module")
def results(folder):
    return run([correlations, guesses, "naive_bayes"], folder, timeout=50)


def test_stored_scores_come_back_and_give_the_rows_areas(results):
    for row, stored in results.runs.query("learner != 'naive_bayes'").iterrows():
        found = bnlab.compare(*results.graphs(row), scores=results.edge_scores(row))
        assert [getattr(found, name) for name in AREAS] == stored[AREAS].tolist()
    assert results.edge_scores(0).equals(results.edge_scores(0).T)
    assert not results.edge_scores(1).equals(results.edge_scores(1).T)
    with pytest.raises(ValueError, match="naive_bayes gave none"):
        results.edge_scores(2)


def test_areas_are_counted_again_from_the_store(results, folder, monkeypatch):
    monkeypatch.setattr(storage, "COUNTING_REVISION", 99)
    monkeypatch.setattr("bnlab.comparison.metrics.of_pairs", lambda s: -np.fmax(s, s.T))
    again = bnlab.load_results(folder).runs
    np.testing.assert_allclose(again["auroc"], 1 - results.runs["auroc"])


def test_a_learner_without_scores_has_no_area_and_keeps_its_other_ranks(results):
    means = results.runs.groupby("learner", sort=False)[[*AREAS, "seconds"]].mean()
    np.testing.assert_allclose(results.summary()[means.columns], means)
    by_area = report.ranking(results, metric="auroc")
    assert by_area["rank"].tolist() == ["1", "2", ""]
    assert by_area["learner"].tolist() == ["correlations", "guesses", "naive_bayes"]
    assert report.ranking(results)["n_data_sets"].tolist() == [8, 8, 8]
    said = " ".join(report.findings(results))
    assert "correlations has the best AUPRC" in said
    assert f"against {means.at['correlations', 'chance_auprc']:.3f} by chance" in said
    assert "Not ranked" not in said
    assert "AUPRC by chance" in results._repr_html_()


def test_a_study_without_scores_says_nothing_of_them(results):
    plain = run("naive_bayes")
    assert not {*AREAS} & {*plain.runs, *plain.summary()}
    with pytest.raises(ValueError, match="a learner that gives scores"):
        report.ranking(plain, metric="auroc")
    for one in (plain, results.query("learner == 'naive_bayes'")):
        assert "AUPRC" not in one._repr_html_() + " ".join(report.findings(one))


@pytest.mark.usefixtures("_in_process")
def test_weights_that_are_all_zero_count_as_a_tie():
    def fitful(data, *, seed):
        return np.triu(data.corr(), 1) * (seed % 2)

    runs = run(fitful).runs
    empty = runs.query("tp + flip + fp == 0")
    assert 0 < len(empty) < runs["auroc"].count() == 8
    assert (empty["auroc"] == 0.5).all()
    np.testing.assert_allclose(empty["auprc"], empty["fn"] / 15)
    np.testing.assert_allclose(empty["directed_auprc"], empty["fn"] / 30)


@pytest.mark.usefixtures("_in_process")
def test_given_arcs_are_left_out_of_the_areas():
    def informed(data, *, seed, required=None):
        scores = data.corr().abs()
        return bnlab.Graph(data, required), {"scores": scores}

    results = run({"method": informed, "knowledge": 0.5}, replicates=1)
    (truth, estimate), scores = results.graphs(0), results.edge_scores(0)
    true, given = ({*map(frozenset, one.arcs)} for one in (truth, estimate))
    pairs = [(a, b) for a in scores for b in scores if a < b and {a, b} not in given]
    expected = roc_auc_score([{*one} in true for one in pairs], [scores.at[one] for one in pairs])
    assert given
    assert results.runs.at[0, "auroc"] == pytest.approx(expected)


@pytest.mark.usefixtures("_in_process")
def test_the_posteriors_scores_are_its_probabilities_of_edges():
    data, truth = bnlab.simulate("random", 200, n_variables=5, seed=0)
    results = run("posterior", sources={"kind": lambda n, seed: (data, truth)}, replicates=1)
    arcs = bnlab.edge_probabilities(data)
    expected = (arcs + arcs.T).mask(np.eye(5, dtype=bool))
    np.testing.assert_allclose(results.edge_scores(0).loc[arcs.index, arcs.columns], expected)
    cells, nodes = ~np.eye(5, dtype=bool), list(arcs)
    own = results.edge_scores(0, directed=True).loc[nodes, nodes].to_numpy()[cells]
    np.testing.assert_allclose(own, arcs.to_numpy()[cells])
    is_true = np.array([[(a, b) in truth.arcs for b in nodes] for a in nodes])[cells]
    assert results.runs.at[0, "directed_auroc"] == pytest.approx(roc_auc_score(is_true, own))


@pytest.mark.usefixtures("_in_process")
def test_earlier_rows_get_directed_areas_unless_they_kept_only_pairs(tmp_path, monkeypatch):
    learners = [guesses, "posterior"]
    now = run(learners, tmp_path, replicates=2, sources={"kind": "random", "n_variables": 5}).runs
    read = storage.Store.read
    monkeypatch.setattr(
        storage.Store,
        "read",
        lambda store: read(store).assign(directed_auroc=np.nan, directed_auprc=np.nan),
    )
    expected = now["directed_auprc"].where(now["learner"] == "guesses")
    assert expected.count() == 2
    assert bnlab.load_results(tmp_path).runs["directed_auprc"].equals(expected)


def test_a_mean_is_over_all_the_runs_that_could_have_a_value_or_is_not_given():
    runs = made_up(
        dags={"sid": [4, 6, 8], "auroc": [0.5, 1, np.nan], "fn": [1, 1, 0]},
        seldom={"sid": [0, np.nan, np.nan], "auroc": [1, np.nan, np.nan], "fn": [1, 1, 0]},
    )
    table = summarise(runs, np.zeros(6, dtype=int), "learner")
    np.testing.assert_array_equal(table[["sid", "auroc"]], [[6, 0.75], [np.nan, np.nan]])
    assert table[["n_with_sid", "n_with_auroc"]].to_numpy().tolist() == [[3, 2], [1, 1]]


def test_stored_posteriors_without_scores_open_and_are_not_mixed_with_new_ones(
    tmp_path, monkeypatch
):
    now = METHODS["posterior"]

    @functools.wraps(now.function)
    def unscored(*arguments, **options):
        return now.function(*arguments, **options).graph

    with monkeypatch.context() as patch:
        patch.setitem(METHODS, "posterior", now._replace(function=unscored, revision=1))
        run("posterior", tmp_path, replicates=2)
    assert "auroc" not in bnlab.load_results(tmp_path).summary()
    assert run("posterior", tmp_path, replicates=3).runs["auroc"].count() == 3


@pytest.mark.usefixtures("_in_process")
def test_a_learners_own_seconds_are_the_rows_and_the_clock_decides_a_timeout(results):
    def dawdles(data, *, seed):
        time.sleep(0.3)
        return bnlab.Graph(data), {"seconds": 0.001}

    assert results.runs.query("learner == 'correlations'")["seconds"].between(100, 106).all()
    with pytest.warns(UserWarning, match="ran past the timeout"):
        run(dawdles, timeout=0.1, replicates=1)


def test_seconds_rank_from_the_least_and_still_serve_to_group(results):
    ranked = report.ranking(results, metric="seconds")
    assert ranked["learner"].tolist() == ["guesses", "naive_bayes", "correlations"]
    assert ranked.loc[0, ["seconds_low", "seconds_high"]].tolist() == [0, 0]
    assert results.summary("seconds")["seconds"].tolist() == [*results.runs["seconds"].unique()]


def intervals(runs, metric):
    """Of learner a, and of a minus b, in each `study`."""
    streams = np.zeros(len(runs), dtype=int)
    own = summarise(runs, streams, ["learner", "study"]).query("learner == 'a'")
    paired = contrast(runs, streams, "a", "b", metric, ["study"])
    ends = own[[f"{metric}_low", f"{metric}_high"]], paired[["difference_low", "difference_high"]]
    return [one.to_numpy().T for one in ends]


def timed(a, b):
    runs = made_up(a={"seconds": a}, b={"seconds": b})
    return runs.assign(study=runs["replicate"] // 20)


def test_intervals_of_times_do_not_depend_on_the_unit():
    a, b = np.random.default_rng(0).lognormal(size=(2, 20))
    small, large = (intervals(timed(a * unit, b * unit), "seconds") for unit in (1e-5, 1e4))
    np.testing.assert_allclose(np.array(small) * 1e9, large)


@pytest.mark.parametrize(("sigma", "least"), [(0.3, 0.94), (0.6, 0.94), (1, 0.93), (1.5, 0.93)])
def test_intervals_cover_the_mean_of_lognormal_times(sigma, least):
    a, b = np.random.default_rng(0).lognormal(0, sigma, size=(2, 20 * 4000))
    mean = np.exp(sigma**2 / 2)
    found = intervals(timed(a, b / 10), "seconds")
    for (low, high), target in zip(found, (mean, 0.9 * mean), strict=True):
        assert least < np.mean((low <= target) & (target <= high)) < 0.98


@pytest.mark.slow
@pytest.mark.parametrize(("n_cases", "least"), [(40, 0.93), (1000, 0.89)])
def test_intervals_of_areas_cover_on_real_runs(n_cases, least):
    """At 1,000 cases most runs are perfect, and the manual warns that coverage falls short."""
    learners = [
        {"method": "posterior", "label": "a"},
        {"method": "posterior", "score": "k2", "label": "b"},
    ]
    source = {"kind": "random", "n_variables": 8}
    results = run(learners, sources=source, n_cases=n_cases, replicates=300)
    # These 300 data sets are the population, from which 2,000 studies of 20 are drawn.
    drawn = np.random.default_rng(0).integers(300, size=40_000)
    runs = results.runs.take((2 * drawn[:, None] + [0, 1]).ravel()).reset_index(drop=True)
    runs = runs.assign(replicate=runs.index // 2, study=runs.index // 40)
    coverage = {}
    for metric in AREAS:
        a, b = results.runs.groupby("learner")[metric].mean()
        for kind, (low, high), target in zip(
            "a-", intervals(runs, metric), (a, a - b), strict=True
        ):
            coverage[metric, kind] = np.mean((low <= target) & (target <= high))
    assert min(coverage.values()) > least, coverage
