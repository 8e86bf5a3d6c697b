import numpy as np
import pandas as pd
import pytest

import bnlab

BASE = pd.DataFrame({"a": [0, 1, 1] * 10, "b": list("xyy") * 10})


@pytest.mark.parametrize(
    "column",
    [
        [1, 2, 2] * 10,
        [2.0, 1.0, 1.0] * 10,
        [True, False, False] * 10,
        ["None", "NA", "NA"] * 10,
        pd.array([5, -1, -1] * 10, dtype="Int64"),
        pd.Categorical([0.5, 1.5, 1.5] * 10),
    ],
)
def test_labels_are_never_mistaken_for_positions(column):
    assert bnlab.local_score(BASE.assign(a=column), "a", ["b"]) == bnlab.local_score(BASE, "a", "b")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (BASE.assign(c=[None, *"xy" * 14, "x"]), "'c' has missing values in 1 of 30"),
        (BASE.assign(c=pd.Categorical([None] * 30, categories=[1])), "'c' has missing values"),
        (BASE.assign(c=[0.5, np.nan, 2] * 10), "'c' has missing values in 10 of 30"),
        (BASE.assign(c=[np.inf, 1, 2] * 10), "'c' is infinite in 10 of 30"),
        (BASE.assign(c=range(30)), "'c' looks like an identifier"),
        (BASE.assign(c=[f"p{min(i, 27)}" for i in range(30)]), "'c' looks like an identifier"),
        (BASE.assign(c=[[1]] * 30), "'c' holds values that are not states"),
        (BASE.assign(c=pd.Categorical([0] * 30, range(1001))), "1,001 states, past the limit"),
        (BASE.set_axis(["a", "a"], axis=1), "duplicate column name 'a'"),
        (BASE.iloc[:0], "no rows"),
        (BASE[[]], "no columns"),
        (pd.DataFrame(np.zeros((1, 2001))), "2,001 variables is past the limit of 2,000"),
        (BASE.to_numpy(), "must be a pandas DataFrame"),
    ],
)
def test_a_bad_table_is_refused_by_cause(data, message):
    with pytest.raises(ValueError, match=message):
        bnlab.learn(data)


STEPS = np.arange(30) ** 2


@pytest.mark.parametrize(
    "column",
    [
        STEPS,
        pd.array(STEPS, dtype="Int64"),
        pd.array(STEPS / 4, dtype="Float32"),
        pd.Series(STEPS / 4, dtype=object),
        pd.to_timedelta(STEPS, unit="D"),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(STEPS, unit="D"),
    ],
)
def test_numbers_and_times_are_measurements_which_no_count_score_takes(column):
    data, plain = BASE.assign(c=column), BASE.assign(c=STEPS + 0.5)
    assert bnlab.local_score(data, "c", "b") == bnlab.local_score(plain, "c", "b", score="additive")
    with pytest.raises(ValueError, match=r"'c'.*'additive', 'gaussian_bic' and 'bge'"):
        bnlab.learn(data, score="bdeu")
