import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import bnlab
from bnlab.advice.prepare import prepare
from bnlab.cli import main


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "number": range(60),
            "patient_id": rng.integers(1000, 1040, 60),
            "day": pd.date_range("2024-01-01", periods=3).repeat(20).strftime("%d/%m/%Y"),
            "remark": [f"seen {i} times" for i in range(60)],
            "same": "x",
            "key": pd.Categorical([f"k{i % 40}" for i in range(60)]),
            "share": [f"{i % 20}%" for i in range(60)],
            "weight": np.arange(60) / 2,
            "grade": [None] * 6 + ["None", "mild"] * 27,
            "dose": [0.5, 1, 2] * 20,
        }
    )


def test_columns_are_set_aside_or_binned_and_lost_rows_are_counted(table):
    prepared = prepare(table, bins=3)
    data, notes = prepared.table, prepared.notes
    assert list(data) == ["weight", "grade", "dose"]
    reasons = ["an identifier", "an identifier", "dates", "free text", "one value", "free", "0%"]
    assert all(reason in use for reason, use in zip(reasons, prepared.uses.values(), strict=False))
    sizes = data["weight"].value_counts(sort=False).to_dict()
    assert sizes == {"up to 11.5": 18, "over 11.5 to 20.5": 18, "over 20.5": 18}
    assert notes[0].startswith("6 of 60 rows were lost to missing values, in grade (6)")


def test_every_choice_has_an_option(table):
    options = {"categorical": "day", "continuous": ["number", "weight"], "drop": ["dose"]}
    data = prepare(table, **options, bins=2, incomplete="state").table
    assert data.nunique().to_dict() == {"number": 2, "day": 3, "weight": 2, "grade": 3}
    assert data["grade"].eq("missing").sum() == 6


@pytest.mark.parametrize("tied", [0, 99])
def test_a_mostly_tied_measurement_keeps_two_bins(table, tied):
    table["weight"] = table["weight"].where(table.index > 47, tied)
    assert prepare(table, bins=3).table["weight"].nunique() == 2


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (12, {"incomplete": "drop"}, r"needs 10 complete rows, not 6.*grade \(6\)"),
        (60, {"drop": ["grade", "dose"]}, "two variables, not 1.*day is set aside"),
        (60, {"drop": "wieght"}, "did you mean 'weight'"),
        (60, {"continuous": "grade"}, "'grade' is not all numbers"),
        (60, {"categorical": "remark"}, "states of 'remark' is past the limit"),
        (60, {"score": "mdl"}, "should be 'additive', 'sparse_qnml', 'bayes', 'bdeu' or 'k2'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, rows, options, message):
    with pytest.raises(ValueError, match=message):
        bnlab.advise(table[:rows], **options)


def test_measurements_stay_as_they_are_unless_bins_are_asked_for(table):
    table["grade"] = "mild"
    prepared = prepare(table)
    assert prepared.table["weight"].tolist() == table["weight"].tolist()
    assert prepared.as_states(prepared.table)["weight"].value_counts().tolist() == [20] * 3
    cut = prepare(table, bins={"weight": [10, 25]}).table["weight"].value_counts(sort=False)
    assert cut.to_dict() == {"up to 10": 21, "over 10 to 25": 30, "over 25": 9}


def test_rows_are_imputed_once_dropping_would_lose_over_a_tenth(table):
    assert len(prepare(table).table) == 54
    table.loc[6, "grade"] = None
    prepared = prepare(table)
    assert (len(prepared.table), prepared.incomplete) == (60, "impute")
    assert len(prepare(table, incomplete="drop").table) == 53


def test_a_declared_order_of_states_is_kept(table):
    order = ["low", "middle", "high"]
    table["level"] = pd.Categorical(order[::-1] * 20, order, ordered=True)
    assert prepare(table, drop="dose").table["level"].cat.categories.tolist() == order


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tier", "dose,wieght"], "did you mean 'weight'"),
        (["--required", "dose"], "takes two columns"),
        (["--required", "dose,remark"], "'remark' is not in the network"),
        (["--outcome", "same"], "set aside: one value"),
        (["--bins", "weight=3,2"], "must be finite and rise"),
        (["--bins", "many"], "--bins takes either"),
        (["--context", "dose", "--score", "bdeu"], "cannot take a context out"),
        (["--tier", "dose", "--tier", "weight", "--required", "weight,dose"], "against the"),
    ],
)
def test_the_command_refuses_bad_flags_before_it_writes(table, flags, message, tmp_path, capsys):
    table.to_csv(tmp_path / "t.csv", index=False)
    assert main(["advise", str(tmp_path / "t.csv"), "--out", str(tmp_path / "out"), *flags]) != 0
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_indicators_of_one_variable_become_that_variable():
    pet = np.random.default_rng(0).choice(["cat", "dog", "fish"], 90)
    table = pd.get_dummies(pd.DataFrame({"walks": np.sin(np.arange(90)), "pet": pet}), dtype=int)
    prepared = prepare(table)
    assert prepared.table["pet"].tolist() == pet.tolist()
    assert (prepared.variables, prepared.uses["pet_dog"]) == (["walks", "pet"], "a state of pet")
    assert prepare(table.drop(columns="pet_cat")).table["pet"].nunique() == 3
    assert len(prepare(table, categorical=["pet_cat", "pet_dog", "pet_fish"]).variables) > 2


def test_a_formula_is_set_aside_and_a_precise_measurement_is_not():
    height, weight, error = np.random.default_rng(0).normal(size=(3, 300))
    table = pd.DataFrame({"height": (170 + 10 * height).round(), "kg": (70 + 12 * weight).round(1)})
    table["bmi"] = (table["kg"] / (table["height"] / 100) ** 2).round(1)
    table["scales"] = (table["kg"] + 0.3 * error).round(1)
    assert prepare(table).uses["bmi"] == "set aside: computed from height and kg"
    assert prepare(table).variables == ["height", "kg", "scales"]
    assert "bmi" in prepare(table, continuous="bmi").variables


def test_cholesterol_by_friedewalds_formula_is_set_aside():
    uses = prepare(load_diabetes(as_frame=True, scaled=False).frame).uses
    aside = {name: use for name, use in uses.items() if "aside" in use}
    assert aside == {"s2": "set aside: computed from s1, s3 and s5"}


def test_codes_for_a_missing_value_are_suspected_and_real_zeros_are_not():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(
        {
            "visits": rng.negative_binomial(1, 0.2, 500),
            "rain": (rng.gamma(0.7, 8, 500) * (rng.random(500) < 0.4)).round(1),
            "dose": rng.choice([0, 50, 75], 500),
            "mark": rng.normal(85, 10, 500).round().clip(max=99),
            "pressure": rng.normal(70, 10, 500).round(),
            "rating": rng.integers(1, 6, 500),
            "change": rng.normal(size=500),
        }
    )
    assert not prepare(real).notes
    codes = {"pressure": 0, "rating": 999, "change": -99}
    coded = real.assign(**{n: real[n].mask(real.index < 50, code) for n, code in codes.items()})
    (note,) = prepare(coded).notes
    assert "pressure=0 (50 rows), rating=999 (50 rows) and change=-99 (50 rows)." in note
    assert "option missing" in note


def test_a_column_and_its_logarithm_are_not_both_kept_however_wide_their_range():
    size, age, chance = np.random.default_rng(0).normal(size=(3, 300))
    income = np.exp(10 + size).round() * (chance > -1)
    table = pd.DataFrame({"age": age, "income": income, "log": np.log1p(income)})
    assert prepare(table).uses["income"] == "set aside: computed from log"


def test_bins_that_nobody_asked_for_are_among_the_findings():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    table.loc[0, "a"] = np.inf
    assert "binned, since a has infinite values" in " ".join(bnlab.advise(table, seed=0).findings)
