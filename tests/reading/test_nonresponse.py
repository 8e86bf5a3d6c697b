"""Nonresponse is a missing value, in every kind of file."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bnlab

SCALE = {1: "none", 2: "some", 3: "full"}


@pytest.fixture(params=["dta", "sav"])
def read_labelled(request, tmp_path):
    def run(codes, labels, **options):
        path, write = tmp_path / f"t.{request.param}", getattr(pyreadstat, f"write_{request.param}")
        write(pd.DataFrame({"a": codes}), str(path), variable_value_labels={"a": labels})
        return bnlab.read_table(path, **options)["a"]

    return run


@pytest.mark.parametrize(
    "label",
    [
        "No answer",
        "REFUSED",
        "Don\u2019t know",
        "Don't know/Refused",
        "-2. Not applicable",
        "[-2] keine Angabe",
        "(DK)",
        "Missing",
        "prefer_not_to_say",
    ],
)
def test_a_code_that_is_labelled_as_nonresponse_is_missing(read_labelled, label):
    with pytest.warns(UserWarning, match="Read as missing in 'a'"):
        found = read_labelled([3, -2, 1, 2], SCALE | {-2: label})
    expected = pd.Categorical(["full", None, "none", "some"], ["none", "some", "full"])
    pd.testing.assert_series_equal(found, pd.Series(expected, name="a"))


def test_a_continuous_variable_loses_its_codes_of_nonresponse(read_labelled):
    with pytest.warns(UserWarning, match="missing in 'a': 'Refused', 'Unknown'"):
        found = read_labelled([30.5, 998, 41, 999], {998: "Refused", 999: "Unknown"})
    np.testing.assert_array_equal(found, [30.5, np.nan, 41, np.nan])


def test_any_other_label_can_be_given_as_missing(read_labelled):
    found = read_labelled([30.5, 999, 41], {999: "Sans réponse"}, missing=["sans réponse"])
    np.testing.assert_array_equal(found, [30.5, np.nan, 41])


def test_the_option_text_keeps_the_codes(read_labelled):
    assert read_labelled([1, 9, 2], SCALE | {9: "Refused"}, text="a").nunique() == 3


@pytest.mark.parametrize("kind", ["csv", "excel", "parquet"])
def test_nonresponse_in_words_is_missing(tmp_path, kind):
    path = tmp_path / f"t.{'xlsx' if kind == 'excel' else kind}"
    table = pd.DataFrame({"a": pd.Categorical(["yes", "No answer", "no", "no answer", "yes"])})
    getattr(table.assign(b=list("xyxyx")), f"to_{kind}")(path, index=False)
    with pytest.warns(UserWarning, match="missing in 'a': 'No answer', 'no answer'"):
        found = bnlab.read_table(path)["a"]
    assert found.dropna().to_dict() == {0: "yes", 2: "no", 4: "yes"}
    assert bnlab.read_table(path, text="a")["a"].count() == 5


def test_numbers_among_which_some_were_refused_are_numbers(tmp_path):
    (path := tmp_path / "t.csv").write_text("age,b\n30.5,x\n41,y\nRefused,x\n")
    with pytest.warns(UserWarning, match="missing in 'age': 'Refused'"):
        np.testing.assert_array_equal(bnlab.read_table(path)["age"], [30.5, 41, np.nan])


@pytest.mark.parametrize(
    "states",
    [
        ["Approved", "Refused", "Cancelled"],
        ["Answered", "No answer", "Busy"],
        ["Paid", "Declined"],
        ["Complete response", "Partial response", "No response"],
        ["Improved", "Same", "Declined"],
    ],
)
def test_a_refusal_that_is_the_outcome_stays_a_state(read_labelled, states):
    labels = dict(enumerate(states))
    with pytest.warns(UserWarning, match="was read as an outcome"):
        assert read_labelled(list(labels), labels).tolist() == states


def test_a_state_that_only_holds_such_words_stays_one(read_labelled):
    labels = dict(enumerate(["None", "No", "Refused treatment", "Missing teeth", "Declined a lot"]))
    assert read_labelled(list(labels), labels).tolist() == list(labels.values())


def test_an_outcome_and_nonresponse_may_share_a_column(read_labelled):
    labels = {1: "Approved", 2: "Refused", 3: "Pending", 8: "Don't know"}
    with pytest.warns(UserWarning, match="as an outcome|Read as missing"):
        found = read_labelled(list(labels), labels)
    assert found.dropna().tolist() == ["Approved", "Refused", "Pending"]
