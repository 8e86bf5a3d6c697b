"""Asking a loaded or a random network, against pgmpy and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlab
from bnlab.core.frames import DataWarning
from bnlab.models.conditionals import Regression
from bnlab.models.network import Network, discrete_network, gaussian_network
from bnlab.models.variables import Continuous

ASIA = bnlab.load_network("asia")
LABELS = ["mean", "sd", "2.5%", "25%", "50%", "75%", "97.5%"]


class Opaque:
    """A regression that inference cannot recognise, and so has to sample."""

    def __init__(self, regression):
        self.log_density, self.draw = regression.log_density, regression.draw


class Square:
    """The square of the parent, plus a normal error."""

    def log_density(self, values, parents):
        return stats.norm.logpdf(values, parents[0] ** 2, 0.5)

    def draw(self, noise, parents):
        return parents[0] ** 2 + 0.5 * noise


def opaque(network):
    nodes = [node for _, node in sorted(network._nodes.items())]
    hidden = [Opaque(node.conditional) for node in nodes]
    return Network(network.graph, network._variables, hidden, [node.parents for node in nodes])


def chain(n, sd):
    links = {f"x{i}": Regression(0, {f"x{i - 1}": 1}, sd) for i in range(1, n)}
    return gaussian_network({"x0": Regression(0, {}, 1)} | links)


def summary(mean, sd):
    return [mean, sd, *stats.norm.ppf([0.025, 0.25, 0.5, 0.75, 0.975], mean, sd)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["child", "alarm"])
def test_discrete_queries_and_predictions_are_pgmpys(name):
    from pgmpy.inference import VariableElimination

    network, rng = bnlab.load_network(name), np.random.default_rng(0)
    reference, rows = VariableElimination(network.to_pgmpy()), network.sample(6, seed=0)
    for target in rng.choice(rows.columns, 3).tolist():
        some = rows.mask(rng.random(rows.shape) < 0.6)
        predicted = network.predict(some, target)
        for i, row in some.drop(columns=target).iterrows():
            given = row.dropna().to_dict()
            expected = reference.query([target], given, show_progress=False).values
            assert network.query(target, given=given).tolist() == pytest.approx(expected)
            assert predicted.loc[i].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_an_intervention_cuts_a_variable_from_its_causes():
    # Half smoke, and then lung cancer has the chance 0.1 or 0.01, and bronchitis 0.6 or 0.3.
    assert ASIA.query("bronc", do={"lung": "yes"})["yes"] == pytest.approx(0.45)
    seen = ASIA.query("bronc", given={"lung": "yes"})
    assert seen["yes"] == pytest.approx((0.1 * 0.6 + 0.01 * 0.3) / 0.11)
    assert seen.attrs["exact"]
    rows = pd.DataFrame({"lung": "yes"}, pd.Index([None, "lung"], name="targets"))
    assert ASIA.predict(rows, "bronc")["yes"].tolist() == pytest.approx([seen["yes"], 0.45])


def test_a_sample_under_an_intervention_changes_only_its_descendants():
    plain, held = (ASIA.sample(500, do=do, seed=0) for do in (None, {"lung": "yes"}))
    assert (held[["lung", "either"]] == "yes").all(axis=None)
    assert held.dtypes.equals(plain.dtypes)
    assert {name for name in held if not held[name].equals(plain[name])} == {
        *("lung", "either", "xray", "dysp")
    }


@pytest.mark.slow
@pytest.mark.parametrize("target", ["smoke", "asia", "xray"])
def test_impossible_evidence_is_named_even_where_the_target_does_not_depend_on_it(target):
    given = {"tub": "yes", "either": "no"}
    with pytest.raises(ValueError, match=r"'tub': 'yes'.* has probability zero"):
        ASIA.query(target, given=given)
    with pytest.warns(DataWarning, match="1 of 2 rows, first at position 1"):
        found = ASIA.predict(pd.DataFrame([given | {"either": "yes"}, given]), target)
    assert found.isna().all(axis=1).tolist() == [False, True]


def test_much_evidence_does_not_underflow():
    signs = [f"s{i}" for i in range(400)]
    graph = bnlab.Graph(["cause", *signs], [("cause", one) for one in signs])
    tables = [np.array([[0.3, 0.7]]), *[np.array([[0.999, 0.001], [0.001, 0.999]])] * 400]
    network = discrete_network(graph, [(0, 1)] * 401, tables)
    given = {one: i % 2 for i, one in enumerate(signs)}
    assert network.query("cause", given=given).tolist() == pytest.approx([0.3, 0.7])


@pytest.mark.slow
def test_gaussian_queries_follow_the_joint_normal_exactly_or_by_sampling():
    network = bnlab.load_network("ecoli70")
    names, model = list(network.graph.nodes), network.to_pgmpy()
    slopes, centres, sds = np.zeros((46, 46)), np.zeros(46), np.zeros(46)
    for cpd in model.get_cpds():
        i = names.index(cpd.variable)
        centres[i], slopes[i, [*map(names.index, cpd.evidence)]] = cpd.beta[0], cpd.beta[1:]
        sds[i] = cpd.std
    total, rng = np.linalg.inv(np.eye(46) - slopes), np.random.default_rng(0)
    means, covariances = total @ centres, (total * sds) @ (total * sds).T
    for n_seen in (0, 3, 20, 45):
        target, *seen = rng.permutation(46)[: n_seen + 1]
        gaps = total[seen] @ (2 * sds * rng.standard_normal(46))  # twice as far out as is usual
        given = {names[i]: means[i] + gap for i, gap in zip(seen, gaps, strict=True)}
        gains = np.linalg.solve(covariances[np.ix_(seen, seen)], covariances[seen, target])
        sd = np.sqrt(covariances[target, target] - gains @ covariances[seen, target])
        expected = summary(means[target] + gains @ gaps, sd)
        assert network.query(names[target], given=given).tolist() == pytest.approx(expected)
        sampled = opaque(network).query(names[target], given=given, seed=0)
        assert sampled.tolist() == pytest.approx(expected, abs=0.05 * sd)


@pytest.mark.parametrize("far", [0, 4, 12])
def test_sampling_reaches_sharp_evidence_far_downstream_and_in_a_tail(far):
    network = opaque(chain(6, 0.1))
    expected = summary(far / 1.05, np.sqrt(0.05 / 1.05))
    found = network.query("x0", given={"x5": far}, seed=0)
    assert found.index.tolist() == LABELS
    assert not found.attrs["exact"]
    assert found.tolist() == pytest.approx(expected, abs=0.05 * expected[1])
    predicted = network.predict(pd.DataFrame({"x5": [far, np.nan]}), "x0")
    assert predicted.tolist() == pytest.approx([far / 1.05, 0], abs=0.1 * expected[1])


def test_sampling_finds_both_modes():
    graph, grid = bnlab.Graph("xy", [("x", "y")]), np.linspace(-6, 6, 20_001)
    network = Network(graph, [Continuous()] * 2, [Regression(0.1, {}, 1), Square()])
    weights = stats.norm.pdf(grid, 0.1) * stats.norm.pdf(16, grid**2, 0.5)
    found = network.query("x", given={"y": 16}, seed=0)
    assert found["mean"] == pytest.approx(
        np.average(grid, weights=weights), abs=0.015 * found["sd"]
    )


@pytest.mark.slow
def test_evidence_that_sampling_cannot_reach_is_refused():
    with pytest.raises(ValueError, match="for sampling to give an accurate answer"):
        opaque(chain(2, 1)).query("x0", given={"x1": 1e200}, seed=0)
    with pytest.warns(DataWarning, match="too improbable to sample"):
        assert opaque(chain(2, 1)).predict(pd.DataFrame({"x1": [1e200]}), "x0").isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "lungs"}, "unknown variable 'lungs'; did you mean 'lung'"),
        ({"given": {"smoke": True}}, "'smoke' has no state True: its states are 'yes' and 'no'"),
        ({"given": {"smoke": None}}, "given needs one value for 'smoke'"),
        ({"do": {"smoke": ["yes"]}}, "do needs one value for 'smoke'"),
        ({"do": "smoke"}, "do must be a dict"),
        ({"do": {"lung": "no"}}, "'lung' can be only one of"),
        ({"do": {"tub": "no"}, "given": {"tub": "no"}}, "'tub' can be only one of"),
    ],
)
def test_a_bad_question_is_refused_by_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        ASIA.query(**{"target": "lung"} | options)


def test_a_column_that_may_be_misspelt_is_named():
    with pytest.warns(
        DataWarning, match="does not know the columns 'X1'.* lack its variables 'x1'"
    ):
        assert chain(2, 1).predict(pd.DataFrame({"X1": [4.0]}), "x0").tolist() == [0]
