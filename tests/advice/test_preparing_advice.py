import numpy as np
import pandas as pd
import pytest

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
    options = {"categorical": "day", "continuous": ["number"], "drop": ["dose"], "bins": 2}
    data = prepare(table, **options, incomplete="state").table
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
        (60, {"score": "mdl"}, "should be 'additive', 'bayes', 'bdeu' or 'k2'"),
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
    assert prepare(table).table["level"].cat.categories.tolist() == order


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
