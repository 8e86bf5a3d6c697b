"""The repeat of Silander and others (2018): its verdicts, and the ties behind its differences."""

import itertools

import numpy as np
import pandas as pd
import pytest
from notebook_cells import analyse
from scipy import stats

import bnlab
from bnlab.core.files import BUNDLED

EXACT = {"method": "exact", "score": ["bdeu", "fnml"], "max_parents": None}
EARTHQUAKE = {"kind": "network", "name": "earthquake", "label": "quake"}


def run(**keys):
    study = {"replicates": 2, "n_cases": 10, "sources": EARTHQUAKE, "learners": EXACT}
    return bnlab.run_study(study | {"extra_metrics": ["cpdag_shd"]} | keys, workers=1)


@pytest.fixture(scope="module")
def silander():
    return analyse("silander", run(replicates=40))


def test_the_notebook_has_the_published_means(silander):
    read = pd.read_csv(BUNDLED / "data" / "silander.csv", comment="#", index_col=[0, 1, 2])
    ours = silander.published.set_index(read.index.names)["published"]
    assert ours.to_dict() == read["cpdag_shd"].to_dict()


def test_a_real_run_agrees_under_bdeu_and_differs_under_fnml(silander):
    means = silander.means.set_index("score")
    assert means["published"].to_dict() == {"bdeu": 7.85, "fnml": 7.89}
    assert means["differs"].to_dict() == {"bdeu": False, "fnml": True}
    assert silander.findings[-1].startswith("1 of our 2 means are within sampling error")


def test_one_data_set_gives_no_verdict():
    silander = analyse("silander", run(replicates=1))
    assert silander.findings[-1] == "One data set per group is too few to judge agreement."
    assert silander.means["margin"].isna().all()


@pytest.mark.parametrize(
    "keys",
    [
        {"n_cases": 20},
        {"sources": EARTHQUAKE | {"noise": 0.1}},
        {"sources": {"kind": "random", "n_variables": 4}},
        {"learners": EXACT | {"max_parents": 3}},
        {"learners": EXACT | {"method": "hill_climb"}},
        {"learners": EXACT | {"score": "aic"}},
        {"learners": EXACT | {"score": "bdeu", "equivalent_sample_size": 10}},
        {"learners": EXACT | {"knowledge": "order"}},
    ],
    ids=str,
)
def test_runs_unlike_theirs_are_not_held_to_their_means(keys):
    with pytest.raises(ValueError, match="needs exact with max_parents: null"):
        analyse("silander", run(**keys))


def test_the_margin_keeps_the_published_means_own_error(silander):
    means = {"network": "asia", "ours": 5.0, "published": 5.0, "variance": 4.0, "n": [10**9]}
    expected = stats.norm.ppf(0.975) * 2 / np.sqrt(1000) + 0.005
    assert silander.margins(pd.DataFrame(means))[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("n", [20, 500])
def test_faithful_repeats_are_seldom_said_to_differ_even_where_errors_are_rare(silander, n):
    rng, chances, alarms = np.random.default_rng(0), np.geomspace(0.002, 0.5, 32), []
    for _ in range(300):
        ours = 5 * (rng.random((n, len(chances))) < chances)
        published = (5 * rng.binomial(1000, chances) / 1000).round(2)
        means = pd.DataFrame({"ours": ours.mean(0), "variance": ours.var(0, ddof=1)})
        means = means.assign(published=published, n=n, network="earthquake")
        alarms.append((abs(means["ours"] - published) > silander.margins(means)).any())
    assert np.mean(alarms) <= 0.05


def test_fnml_cannot_tell_whether_constant_columns_are_joined():
    data = pd.DataFrame({name: pd.Categorical([0] * 10, [0, 1]) for name in "abc"})
    empty, complete = bnlab.Graph(list(data)), bnlab.Graph([*data], itertools.combinations(data, 2))
    # The likelihood is 1, and the normaliser for ten cases of two states is 4.66021568.
    for graph in (empty, complete):
        assert bnlab.graph_score(data, graph, score="fnml") == pytest.approx(
            -3 * np.log(4.66021568)
        )
    assert bnlab.learn(data, "exact", score="fnml") == empty
