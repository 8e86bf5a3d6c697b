from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import bnlab

pytestmark = pytest.mark.filterwarnings("ignore:.*(left out|header is line|read as)")
CLEAN = "dose,grade,size,note\n1.5,None,1,Größe\n2.25,<5,2,a b\n,None,1,\n1234.5,=1+1,3,a b\n"
EXPECTED = pd.DataFrame(
    {
        "dose": [1.5, 2.25, np.nan, 1234.5],
        "grade": ["None", "<5", "None", "=1+1"],
        "size": [1, 2, 1, 3],
        "note": ["Größe", "a b", None, "a b"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ARFF = """\
% a comment
@RELATION t
@attribute\tdose integer [1,2000] % WEKA does not round
@attribute grade {None, '<5', '=1+1', unseen}
@attribute 'size' integer
@attribute note string
@data
1.5,None,1,Größe
2.25,'<5',2,'a b'
?,None,1,?
1234.5,'=1+1',3,'a b'
"""


@pytest.fixture
def read(tmp_path):
    def run(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return bnlab.read_table(tmp_path / name, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").strip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n,", "\n?,").replace(",1,G", ",1.0,G"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        "Trial of 2024\n\n" + CLEAN,
        "Trial,,,\nDate:,2024-01-01,,\n" + CLEAN + ",,,\nSource: us,,,\n",
        "Doses, grades\n" + CLEAN,
        CLEAN + "\nTotal,,7,\nSD,,0.9,\n",
        EUROPEAN,
        "sep=;\n" + EUROPEAN.replace("1234", "1.234"),
        EUROPEAN.replace(";", "\t"),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_xlsx_parquet_and_arff_equal_the_clean_file(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        EXPECTED.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "A title"
        book.sheets["data"]["C7"].data_type = "s"  # text, and no formula
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    for name in ("t.xlsx", "t.parquet"):
        pd.testing.assert_frame_equal(bnlab.read_table(tmp_path / name), EXPECTED)
    weka = read(ARFF, "t.arff")
    assert list(weka["grade"].cat.categories) == ["None", "<5", "=1+1", "unseen"]
    pd.testing.assert_frame_equal(weka.astype({"grade": "str"}), EXPECTED)


def test_spellings_are_merged_and_reported_unless_case_is_kept(read):
    text = "a,b\nYes,1\nyes,1.0\nYes,None\n"
    with pytest.warns(UserWarning, match="'yes' as 'Yes'"):
        table = read(text)
    assert table.to_dict("list") == {"a": ["Yes"] * 3, "b": ["1", "1", "None"]}
    assert "'yes' as 'Yes'" in table.attrs["notes"][0]
    assert read(text, keep_case=True)["a"].nunique() == 2


def test_na_is_missing_unless_it_is_quoted_or_its_column_is_text(read):
    content = 'sex,region,n,code\nf,"NA",1,007\nNA,"EU",NA,7\n'
    with pytest.warns(UserWarning, match="'NA' were read as missing in 'sex', 'n'"):
        table = read(content)
    assert table.isna().sum().tolist() == [1, 0, 1, 0]
    assert table.iloc[0].tolist() == ["f", "NA", 1, "007"]
    assert read(content, text="sex")["sex"].tolist() == ["f", "NA"]
    assert read(content, missing="NA").isna().sum().tolist() == [1, 1, 1, 0]


def test_marks_of_a_missing_value_can_go_by_column(read):
    content = "Insulin,Births,age\n0,0,-99\n94,2,30\n"
    assert read(content, missing={"Insulin": ["0"]}).isna().sum().tolist() == [1, 0, 0]
    assert read(content, missing=[-99, {"Insulin": 0}]).isna().sum().tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match=r"'insulin'.*Insulin"):
        read(content, missing={"insulin": [0]})


def test_codes_and_genotypes_can_be_kept_apart(read):
    content = "item,gene\n1.1,AA\n1.10,Aa\n1.2,aa\n"
    with pytest.warns(UserWarning, match="1.1 and 1.10 were read as one. The option text"):
        assert read(content).nunique().tolist() == [2, 3]
    assert read(content, text=["item"])["item"].tolist() == ["1.1", "1.10", "1.2"]


def test_codes_that_spell_one_number_are_reported(read):
    with pytest.warns(UserWarning, match="1E2 and 10E1 were read as one"):
        read("well,b\n1E1,1\n1E2,2\n10E1,4\n")


def test_a_cell_merged_down_a_column_counts_in_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "site", "x"], [None, "a", 1], [None, None, 2], [None, "b", 3]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    assert bnlab.read_table(tmp_path / "t.xlsx")["site"].tolist() == ["a", "a", "b"]


def test_a_star_among_numbers_is_missing_and_any_other_word_is_reported(read):
    content = "a,b\n" + "".join(f"{i}.5,{i}.5\n" for i in range(8)) + "*,<LOD\n"
    with pytest.warns(UserWarning, match="'b' is text, since '<LOD' is no number"):
        table = read(content)
    np.testing.assert_array_equal(table["a"], [*np.arange(8) + 0.5, np.nan])


def test_a_name_that_comes_again_is_numbered(read):
    with pytest.warns(UserWarning, match="'b' comes again: column 3 is 'b.1'"):
        assert list(read("a,b,b\n1,2,3\n4,5,6\n")) == ["a", "b", "b.1"]


@pytest.mark.parametrize(
    "content",
    [
        "dose   sleep  drug\n 1.5      2     x\n12.5      3     y\n",
        '"dose" "sleep" "drug"\n"1" 1.5 2 "x"\n"2" 12.5 3 "y"\n',
        'dose,sleep,drug\nDose?,Sleep?,Drug?\n"{""ImportId"":""QID1""}",x,y\n1.5,2,x\n12.5,3,y\n',
    ],
)
def test_aligned_columns_and_the_exports_of_r_and_qualtrics(read, content):
    expected = {"dose": [1.5, 12.5], "sleep": [2, 3], "drug": ["x", "y"]}
    assert read(content).iloc[:, -3:].to_dict("list") == expected


@pytest.mark.parametrize("header", ['"","a","b"', '"a","b"'])
def test_row_names_do_not_shift_the_columns(read, header):
    table = read(header + '\n"1","x",5\n"2","y",5\n"3","x",6\n')
    assert table.to_dict("list") == {"column 1": [1, 2, 3], "a": list("xyx"), "b": [5, 5, 6]}


@pytest.mark.parametrize(
    ("content", "message", "option", "first_row"),
    [
        (
            "a;b\n1,234;x\n2,500;y\n",
            "fraction or thousands.*decimal",
            {"decimal": ","},
            [1.234, "x"],
        ),
        ("a;b\n1.234;x\n987;y\n", "fraction or thousands.*decimal", {"decimal": ","}, [1234, "x"]),
        ("a, m;b\n1,5;x\n2,5;y\n", "both ';' and ','.*sep", {"sep": ";"}, [1.5, "x"]),
        ("1,x\n2,x\n3,y\n", "line 1 .* looks like data.*header", {"header": 0}, [1, "x"]),
        ("2019,2020\n1,2\n3,4\n", "looks like data", {"header": 1}, [1, 2]),
        ("By:,Jo\na,b\n" + "1,2\n" * 4, "line 2 .* names or units", {"header": 2}, [1, 2]),
        ("h,w\ncm,kg\n170,60\n180,75\n160,55\n", "line 2 .* skip", {"skip": 2}, [170, 60]),
        ("a,b\n2,2\n" + "0,1\n1,0\n" * 5, "count each column's states", {"skip": [2]}, [0, 1]),
        ("a\tb\n1.200\tx\n950\ty\n", "fraction or thousands", {"decimal": ","}, [1200, "x"]),
        ("a,b\né,1\n".encode("cp1252"), "not UTF-8.*encoding", {"encoding": "cp1252"}, ["é", 1]),
        ("a\tb\né\t1\n".encode("utf-16"), "not UTF-8.*encoding", {"encoding": "utf-16"}, ["é", 1]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    read, content, message, option, first_row
):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **option).iloc[0].tolist() == first_row


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("site,,ph\nA,foo,1.2\nB,bar,1.3\n", ["site", "column 2", "ph"], 2),
        ("Survey, Kew\n\na,b\n" + "x,y\nu,v\n" * 5, ["a", "b"], 10),
        ("# by us, v1\n# x\na,b\n" + "x,y\nu,v\n" * 5, ["a", "b"], 10),
        (",0,1\n0,5,6\n1,6,5\n", ["column 1", "0", "1"], 2),
        ("a,b\n" + "red oak,x\nelm,y\n" * 3 + "red oak,\nelm,\n", ["a", "b"], 8),
        ("name,age\nAda,31\nBo,45\nMax,28\n", ["name", "age"], 3),
        ("colour,size\nred,1\nblue,2\nred,2\nlight red,\n", ["colour", "size"], 4),
        ("id,age,sex,\na1,,f,x\na2,4,m,x\na3,5,f,x\n", ["id", "age", "sex", "column 4"], 3),
        ("id,a\nx,1\ny,2\n" + "".join(f"case {i},\n" for i in range(2000)), ["id", "a"], 2002),
    ],
)
def test_the_header_and_every_row_are_found(read, text, names, n_rows):
    table = read(text)
    assert (list(table), len(table)) == (names, n_rows)


def test_a_missing_mark_counts_in_any_spelling(read):
    table = read("a,b\n-99.0,Unknown\n1.5,x\n", missing=[-99, "unknown"])
    assert table.isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_value_labels_become_states_in_the_order_of_their_codes(tmp_path, name):
    is_spss = name == "t.sav"
    refused = 9 if is_spss else "a"  # Stata's .a
    table = pd.DataFrame({"pain": [3, 1, refused, 2], "age": [30.5, 41, 52, np.nan]})
    labels = {"pain": {1: "none", 2: "mild", 3: "bad", refused: "refused"}}
    write = pyreadstat.write_sav if is_spss else pyreadstat.write_dta
    declared = {"missing_ranges" if is_spss else "missing_user_values": {"pain": [refused]}}
    write(table, str(tmp_path / name), variable_value_labels=labels, **declared)
    found = bnlab.read_table(tmp_path / name)
    expected = pd.Categorical(["bad", "none", None, "mild"], ["none", "mild", "bad"])
    pd.testing.assert_series_equal(found["pain"], pd.Series(expected, name="pain"))
    np.testing.assert_array_equal(found["age"], table["age"])


def test_a_scale_with_only_its_ends_labelled_keeps_its_codes(tmp_path):
    table, labels = pd.DataFrame({"mood": [1, 2, 3]}), {"mood": {1: "low", 3: "high"}}
    pyreadstat.write_sav(table, str(tmp_path / "t.sav"), variable_value_labels=labels)
    with pytest.warns(UserWarning, match="'mood' keeps its codes"):
        assert bnlab.read_table(tmp_path / "t.sav")["mood"].tolist() == [1, 2, 3]


def test_a_sas_transport_file_equals_the_clean_one(tmp_path):
    pyreadstat.write_xport(EXPECTED, str(tmp_path / "t.xpt"))
    found = bnlab.read_table(tmp_path / "t.xpt")
    pd.testing.assert_frame_equal(found, EXPECTED, check_dtype=False)


@pytest.mark.parametrize("name", ["clean.xls", "clean.ods"])
def test_other_workbooks_equal_the_clean_file(name):
    pd.testing.assert_frame_equal(bnlab.read_table(Path(__file__).with_name(name)), EXPECTED)


def test_arff_may_be_sparse_and_escape_its_quotes(read):
    head = "@relation t\n@attribute a {x,y}\n@attribute 'it\\'s' numeric\n@data\n"
    assert read(head + "{1 5}\n{0 y}\n", "t.arff").to_dict("list") == {
        "a": ["x", "y"],
        "it's": [5, 0],
    }


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in ("one", "two"):
            pd.DataFrame({"a": [name], "b": [1]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ValueError, match="option sheet"):
        bnlab.read_table(tmp_path / "t.xlsx")
    assert bnlab.read_table(tmp_path / "t.xlsx", sheet="two").at[0, "a"] == "two"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "it is empty"),
        ("a,b\n", "t.csv", "no rows"),
        ("a,b\n", "t.sav", "damaged"),
        ("a,b\n", "t.dta", "damaged"),
        ("a,b,c\nx,y,z\nx,y\nx,y,z\n", "t.csv", "line 3 has 2 cells"),
        ("a,b\nx,y\nx,y,z\nx,y\n", "t.csv", "line 3 has 3 cells"),
        ('a,b\nx,"y\nx,y\n', "t.csv", "quote is never closed"),
        ("a,b\n", "t.xlsx", "not an xlsx"),
        ("a,b\n", "t.parquet", "not a whole Parquet"),
        (ARFF + "1,other,1,x\n", "t.arff", "line 12 has 'other', which is no state"),
        ("a," * 2_500 + "\n", "t.csv", "columns is past the limit"),
        ("a\n" * 1_100_000, "t.csv", "lines is past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_name_and_cause(read, content, name, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read(content, name)


@pytest.mark.parametrize(
    ("counts", "rows"),
    [
        ("2,2", ["0,0"] * 300 + ["0,1", "1,0", "1,1"]),
        ("2,2", ["no,no"] * 300 + ["yes,yes"]),
        ("2,2", ["0,NA", "1,0", ",1", "?,1"] * 3),
        ("2.0,2.0", ["0.0,1.0", "1.0,0.0"] * 4),
        ("2,4", ["0,0", "1,2"] * 4),
    ],
    ids=["sorted", "words", "missing values", "floats", "unseen states"],
)
def test_a_row_that_counts_the_states_is_never_a_case(read, counts, rows):
    content = "\n".join(["a,b", counts, *rows])
    with pytest.raises(ValueError, match=r"line 2 .* count each column's states.* skip"):
        read(content)
    assert len(read(content, skip=2)) == len(rows)
    assert len(read(content, header=1)) == len(rows) + 1


def test_a_first_row_whose_values_come_again_far_below_is_a_case(read):
    assert len(read("a,b\n2,2\n" + "0,1\n1,0\n" * 150 + "2,2\n")) == 302


@pytest.mark.parametrize("sep", [" ", ",", "\t", ", "])
@pytest.mark.parametrize("above", ["", "A run of 2024, by us\n"])
def test_the_header_that_numpy_writes_as_a_comment_has_the_names(tmp_path, sep, above):
    rows = [[1.5, np.nan, -3], [0.25, 5, 6e-9], [7, 8, 9]]
    np.savetxt(tmp_path / "t.txt", rows, delimiter=sep, header=above + sep.join("abc"))
    found = bnlab.read_table(tmp_path / "t.txt")
    pd.testing.assert_frame_equal(found, pd.DataFrame(rows, columns=list("abc")))


def test_a_name_or_a_comment_that_starts_like_numpys_header_is_not_cut(read):
    assert list(read("# of visits,age\n1,30\n2,41\n", header=1)) == ["# of visits", "age"]
    assert list(read("#,age\n1,30\n2,41\n")) == ["#", "age"]
    assert list(read("# my data\na b c\n1 2 3\n4 5 6\n")) == ["a", "b", "c"]
    assert list(read("# my data\n,0,1\n0,5,6\n1,6,5\n")) == ["column 1", "0", "1"]
    assert len(read("# my data\n1,2\n4,5\n", header=0)) == 2
    assert len(read("# data\n1 2\n4 5\n", header=0)) == 2


def test_flags_that_repeat_a_name_are_said_to_be_possible_interventions(read):
    with pytest.warns(
        UserWarning, match="'b.1'. .* may mark interventions.*'targets' that has 'b'"
    ):
        read("a,b,b\n0.5,1.5,0\n2.5,3.5,1\n")
    with pytest.warns(UserWarning, match="column 3 is 'b.1'.$"):
        read("a,b,b\n0.5,1.5,0\n2.5,3.5,2\n")


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "L1", "windows-1252"])
def test_a_file_of_spss_takes_an_encoding_by_any_of_pythons_names(read, tmp_path, encoding):
    pyreadstat.write_sav(pd.DataFrame({"a": ["caf#s", "teas"]}), str(tmp_path / "t.sav"))
    content = (tmp_path / "t.sav").read_bytes().replace(b"caf#s", b"caf\xe9s")
    assert read(content, "t.sav", encoding=encoding)["a"].tolist() == ["cafés", "teas"]
    with pytest.raises(ValueError, match="unknown encoding: latin-99"):
        read(content, "t.sav", encoding="latin-99")


def test_a_byte_that_is_not_text_is_located(read):
    with pytest.raises(ValueError, match="byte 0xe9 in position 12004"):
        read(b"a,b\n" + b"x,y\n" * 3000 + b"\xe9,y\n")
