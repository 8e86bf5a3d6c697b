"""Files that have types keep them."""

import datetime as dt
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import bnlab

pytestmark = pytest.mark.filterwarnings("ignore:.*stays text")
FRACTIONS = [1.234, 2.345, 3.125, 12.875]  # each could be taken for thousands
COMMAS = ["1,5", "2,5", "3,25", "4,5"]
DAYS = [dt.datetime(2024, 2, 1), dt.datetime(1900, 3, 1), dt.datetime(2024, 3, 4, 5, 6)]
COLUMNS_DECLARED = ["parquet", "sav", "dta", "xpt"]


@pytest.fixture
def read(tmp_path):
    """A function that writes columns to a kind of file, and reads them back."""

    def run(kind, columns, **options):
        path = tmp_path / f"t.{kind}"
        if kind == "xlsx":
            book = openpyxl.Workbook()
            for row in [list(columns), *zip(*columns.values(), strict=True)]:
                book.active.append(row)
            book.save(path)
        elif kind == "parquet":
            pd.DataFrame(columns).to_parquet(path)
        else:
            write = getattr(pyreadstat, "write_xport" if kind == "xpt" else f"write_{kind}")
            write(pd.DataFrame(columns), str(path))
        return bnlab.read_table(path, **options)

    return run


@pytest.fixture
def read_arff(tmp_path):
    def run(types, rows, **options):
        head = [f"@attribute {name} {kind}" for name, kind in types.items()]
        (tmp_path / "t.arff").write_text("\n".join(["@relation t", *head, "@data", *rows]))
        return bnlab.read_table(tmp_path / "t.arff", **options)

    return run


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize("kind", ["xlsx", *COLUMNS_DECLARED])
def test_a_typed_number_takes_no_decimal_mark(read, kind, decimal):
    assert read(kind, {"a": FRACTIONS, "b": COMMAS}, decimal=decimal)["a"].tolist() == FRACTIONS


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_number_of_arff_takes_no_decimal_mark(read_arff, decimal):
    rows = ["1.234,'1,5'", "0.30000000000000004,'2,5'"]
    with pytest.warns(UserWarning, match="'b' has only numbers, but the file declares it as text"):
        table = read_arff({"a": "REAL", "b": "string"}, rows, decimal=decimal)
    assert table.to_dict("list") == {"a": [1.234, 0.1 + 0.2], "b": ["1,5", "2,5"]}


def test_only_the_text_cells_of_a_workbook_are_interpreted(read):
    columns = {"a": [1.234, "2,5", 3, "1.234,5"], "b": COMMAS, "c": [1, "2", 3, 4]}
    table = read("xlsx", columns | {"d": [1e16, 2e20, 1e-7, 5]})
    assert table["a"].tolist() == [1.234, 2.5, 3, 1234.5]
    assert table["b"].tolist() == [1.5, 2.5, 3.25, 4.5]
    assert (table["c"].tolist(), table["c"].dtype) == ([1, 2, 3, 4], np.int64)
    assert table["d"].tolist() == [1e16, 2e20, 1e-7, 5]


def test_a_typed_number_does_not_settle_the_decimal_mark_of_text(read):
    columns = {"a": [1.5, 2.5], "b": ["1,5", "2,5"], "c": ["1,234", "2,345"]}
    assert read("xlsx", columns)["c"].tolist() == [1.234, 2.345]


def test_signs_and_words_among_typed_numbers_are_reported(read):
    columns = {"a": [*FRACTIONS, "-"], "b": [*FRACTIONS, "<LOD"]}
    with pytest.warns(UserWarning, match="'-' was read as missing|'<LOD' is no number"):
        table = read("xlsx", columns, decimal=",")
    np.testing.assert_array_equal(table["a"], [*FRACTIONS, np.nan])
    assert table["b"].tolist() == ["1.234", "2.345", "3.125", "12.875", "<LOD"]


def test_typed_cells_stay_in_their_rows_and_columns(read):
    columns = {"a": ["cm", 1.234, None, 2.345], None: [None] * 4, "b": ["kg", 1, None, 2]}
    assert read("xlsx", columns, skip=2).to_dict("list") == {"a": [1.234, 2.345], "b": [1, 2]}


@pytest.mark.parametrize("kind", COLUMNS_DECLARED)
def test_a_column_that_is_declared_as_text_stays_text(read, kind):
    with pytest.warns(UserWarning, match="declares it as text"):
        assert read(kind, {"a": ["1.1", "1.10", "2"]})["a"].tolist() == ["1.1", "1.10", "2"]


@pytest.mark.parametrize("kind", ["xlsx", *COLUMNS_DECLARED])
def test_dates_and_times_keep_their_types(read, kind):
    times = [dt.time(1, 2), dt.time(3, 4), dt.time(5, 6)]
    table = read(kind, {"day": DAYS, "time": times})
    assert table.to_dict("list") == {"day": DAYS, "time": times}
    table = read(kind, {"day": DAYS, "time": times}, missing=["1900-03-01"])
    assert (table["day"].dtype.kind, table["day"].isna().tolist()) == ("M", [False, True, False])


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_durations_and_booleans_keep_their_types(read, kind):
    spans = [dt.timedelta(hours=30), dt.timedelta(days=2), dt.timedelta(hours=25)]
    table = read(kind, {"a": spans, "b": [True, False, True], "c": [True, None, False]}, missing=1)
    assert (table["a"].tolist(), table["a"].dtype.kind) == (spans, "m")
    assert (table["b"].tolist(), table["b"].dtype) == ([True, False, True], bool)
    assert table["c"].dropna().to_dict() == {0: True, 2: False}


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.decimal128(20, 3))])
def test_decimals_keep_their_type(read, dtype):
    values = [Decimal("1.234"), Decimal("12345678901234567.891"), None, Decimal("-99.900")]
    table = read("parquet", {"a": pd.Series(values, dtype=dtype)}, decimal=",", missing=[-99.9])
    assert table["a"].dropna().tolist() == values[:2]


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("", "2024-03-04T05:06:00"),
        ('"yyyy-MM-dd HH:mm"', '"2024-03-04 05:06"'),
        ("ddMMyyyyHHmm", "040320240506"),
        ("\"d MMM yy 'at' h:mm a\"", "'4 Mar 24 at 5:06 AM'"),
    ],
)
def test_a_date_of_arff_has_its_declared_form(read_arff, form, cell):
    table = read_arff({"a": f"date {form}"}, [cell, "?"])
    assert table["a"].tolist() == [dt.datetime(2024, 3, 4, 5, 6), pd.NaT]


@pytest.mark.parametrize(("kind", "cause"), [("numeric", "number"), ("date", "date of the form")])
def test_a_value_of_arff_that_lacks_its_type_is_refused(read_arff, kind, cause):
    with pytest.raises(ValueError, match=f"line 5 has '1,5' for 'a': no {cause}"):
        read_arff({"a": kind}, ["?", "'1,5'"])


@pytest.mark.parametrize("code", [-99.9, "-99.90", "-99,9", 99_999_999])
def test_a_missing_code_is_found_in_single_precision(read, tmp_path, code):
    values = np.float32([12.1, float(str(code).replace(",", ".")), 13.25])
    expected = pd.Series([12.1, np.nan, 13.25], name="a", dtype="float32")
    pd.DataFrame({"a": values}).to_stata(tmp_path / "t.dta", write_index=False)
    stata = bnlab.read_table(tmp_path / "t.dta", missing=[code])
    for table in (stata, read("parquet", {"a": values}, missing=[code])):
        pd.testing.assert_series_equal(table["a"], expected)


@pytest.mark.parametrize("kind", COLUMNS_DECLARED)
def test_a_code_that_was_once_a_single_is_missing_but_its_neighbours_are_not(read, kind):
    values = [float(np.float32(-99.9)), -99.9, -99.90001, 100_000_000]
    table = read(kind, {"a": values}, missing=[-99.9, 99_999_999])
    assert table["a"].isna().tolist() == [True, True, False, False]


def test_a_missing_code_is_found_in_any_spelling_of_its_number(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n-99,90;x\n1,5;y\n2,5;x\n")
    table = bnlab.read_table(tmp_path / "t.csv", missing=[-99.9])
    assert table["a"].isna().tolist() == [True, False, False]


def test_a_missing_code_is_not_taken_for_its_thousands(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n9.000;x\n9;y\n2,5;x\n")
    table = bnlab.read_table(path, missing=[9])
    np.testing.assert_array_equal(table["a"], [9000, np.nan, 2.5])


def test_a_word_among_dates_is_reported_unless_it_is_missing(read):
    columns = {"day": [*DAYS, "soon"], "b": FRACTIONS}
    with pytest.warns(UserWarning, match="'day' is text, since its cells are of several types"):
        read("xlsx", columns)
    assert read("xlsx", columns, missing="soon")["day"].tolist() == [*DAYS, pd.NaT]


@pytest.mark.parametrize("ordered", [False, True])
def test_a_categorical_of_numbers_stays_one(read, ordered):
    column = pd.Series(pd.Categorical([30, 10, 20, 10], ordered=ordered), name="a")
    pd.testing.assert_series_equal(read("parquet", {"a": column})["a"], column)
