import datetime
import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bnlab
from bnlab.advice.prepare import prepare
from bnlab.core.frames import column_type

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
        (BASE.assign(c=[np.inf, 1, 2] * 10), "'c' is infinite in 10 of 30"),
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
    expected = bnlab.local_score(plain, "b", "c", score="additive")  # a density would have units
    assert bnlab.local_score(data, "b", "c") == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"'c'.*'additive', 'gaussian_bic' and 'bge'"):
        bnlab.learn(data, score="bdeu")


def arrow(values, kind=None):
    return pd.arrays.ArrowExtensionArray(pa.array(values, kind))


TEN, ELEVEN = [3 * i for i in range(10)], [3 * i for i in range(11)]
DAYS = [datetime.date(2020, 1, 1), datetime.date(2020, 3, 1)]
TYPES = {
    "nominal": [
        ["a", "b"],
        ["1", "2"],
        [True, False],
        pd.array([True, False], dtype="boolean"),
        pd.Categorical([0.5, 1.5]),
        arrow(["a", "b"]),
        arrow([True, False]),
        pd.arrays.ArrowExtensionArray(pa.array(["a", "b"]).dictionary_encode()),
    ],
    "ordinal": [
        TEN,
        [1.0, 2.0],
        pd.array(TEN, dtype="Int8"),
        list(map(Decimal, TEN)),
        arrow(TEN),
        pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
    ],
    "continuous": [
        ELEVEN,
        [0.5, 1],
        pd.array(ELEVEN, dtype="UInt8"),
        [Decimal("0.5"), Decimal(1)],
        [Decimal("0.5"), 1],
        arrow(ELEVEN),
        arrow([0.5, 1]),
        arrow([Decimal("0.5"), Decimal(1)]),
        DAYS,
        arrow(DAYS),
        pd.to_datetime(DAYS).tz_localize("CET").array,
        arrow(pd.to_datetime(DAYS)),
        pd.PeriodIndex(DAYS, freq="M").array,
        pd.to_timedelta([1, 2], unit="D").array,
        arrow([1, 2], pa.duration("s")),
        [datetime.time(8, 30), datetime.time(9)],
    ],
}


@pytest.mark.parametrize(
    ("kind", "values"), [(kind, values) for kind, some in TYPES.items() for values in some]
)
def test_a_columns_values_alone_give_its_type_in_learn_and_advise(kind, values):
    once = pd.Series(values)
    column = once.take(np.resize(once.index, 66)).reset_index(drop=True)
    assert {column_type(one) for one in (once, column, column.reindex(range(70)))} == {kind}
    data = pd.DataFrame({"c": column, "d": np.arange(66) // 33})
    usual = "additive" if kind == "continuous" else "sparse_qnml"
    assert bnlab.local_score(data, "d", []) == bnlab.local_score(data, "d", [], score=usual)
    assert bnlab.learn(data.reindex(range(70))).nodes == ("c", "d")
    used = prepare(data).table["c"]
    assert used.dtype == float if kind == "continuous" else column_type(used) == kind


@pytest.mark.parametrize("n_cases", [60, 100, 5000])
def test_rounded_blood_pressures_keep_their_chain_at_any_length(n_cases):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 81, n_cases)
    first = 0.9 * (age - 50) / 17.6 + rng.normal(0, 0.436, n_cases)
    second = 0.9 * first + rng.normal(0, 0.436, n_cases)
    data = pd.DataFrame({"age": age, "first": 130 + 15 * first, "second": 80 + 10 * second})
    found = bnlab.learn(data.round().astype(int))
    assert {*map(frozenset, found.arcs)} == {*map(frozenset, itertools.pairwise(data))}


def test_a_sorted_income_is_a_variable_and_a_row_number_is_not():
    income = np.sort(np.random.default_rng(0).choice(90_000, 200, replace=False))
    data = pd.DataFrame({"income": income, "spent": income**0.5, "n": np.arange(200)[::-1]})
    assert prepare(data).variables == prepare(data[::-1]).variables == ["income", "spent"]


def test_an_ordered_categorical_is_scored_as_the_whole_numbers_are():
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    rating = pd.cut(x + y, 5, labels=list("edcba"))
    named, numbered = (pd.DataFrame({"x": x, "r": one}) for one in (rating, rating.codes))
    assert bnlab.local_score(named, "r", ["x"]) == bnlab.local_score(numbered, "r", ["x"])
