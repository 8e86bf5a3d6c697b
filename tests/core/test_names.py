import pytest

import bnlab
from bnlab import plot, report
from bnlab.core.names import listed

DATA, TRUTH = bnlab.simulate("random", 20, n_variables=3, seed=0)


def test_names_are_listed_as_in_a_sentence():
    assert [listed("abcde"[:n], most=3) for n in range(6)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b and 2 others",
        "a, b and 3 others",
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda: bnlab.learn(DATA, "k2", order=[["X0", "X1", "X2"]]),
        lambda: bnlab.learn(DATA, required=[[["X0", "X1"]]]),
        lambda: bnlab.learn(DATA, required=[[["X0", "X1"], ["X1", "X2"]]]),
        lambda: bnlab.learn(DATA, forbidden=[[["X0", "X1"], ["X1", "X2"]]]),
        lambda: bnlab.learn(DATA, tiers=[[["X0"], ["X1"]]]),
        lambda: bnlab.local_score(DATA, "X0", [["X1"]]),
        lambda: bnlab.compare(TRUTH, TRUTH, hidden=[["X0"]]),
        lambda: bnlab.Graph([["a", "b"]]),
        lambda: bnlab.advise(DATA, drop=[["X0"]]),
    ],
)
def test_a_pair_of_brackets_too_many_is_named(call):
    with pytest.raises(ValueError, match="a pair of brackets too many"):
        call()


def test_a_misspelt_option_may_be_one_that_bnlab_keeps(study):
    with pytest.raises(ValueError, match=r"did you mean 'noise'.*continuous, hidden, noise"):
        bnlab.simulate("traffic", 5, nosie=0.1)
    with pytest.raises(ValueError, match="did you mean 'knowledge'"):
        bnlab.run_study(study | {"learners": {"method": "k2", "knowlege": 0.5}})


@pytest.mark.parametrize(
    "function",
    [
        *(
            getattr(report, name)
            for name in report.__all__
            if name not in ("Page", "as_numbers", "bootstrap", "verdicts", "with_intervals")
        ),
        plot.curve,
        plot.tradeoff,
    ],
)
def test_what_takes_results_refuses_anything_else(function):
    needs_metric = function in (report.latex, report.mean_ranks, report.comparable)
    required = {"metric": "shd"} if needs_metric else {}
    with pytest.raises(ValueError, match="results of run_study or load_results, not DataFrame"):
        function(DATA, **required)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bnlab.learn(DATA, "pc", max_parents=2), "'max_parents' is for hill_climb, .*boss"),
        (lambda: bnlab.learn(DATA, "hc"), "did you mean 'hill_climb'"),
        (lambda: bnlab.simulate("asia", 5), "give the kind 'network', name='asia'"),
        (lambda: bnlab.learn(DATA, "pc", max_parent=2), "'max_parents' is for hill_climb"),
        (lambda: bnlab.learn(DATA, alpha=0.1), "is for pc, fci, three_phase and mmhc. Known here"),
        (lambda: bnlab.simulate("random", 5, continuous=True), "is for genes and traffic\\. "),
        (lambda: bnlab.learn(DATA, "pc", degree=2), "'degree'; known: "),
    ],
)
def test_an_option_of_another_learner_or_source_is_traced_to_it(call, message):
    with pytest.raises(ValueError, match=message):
        call()
