"""What the commands that read a table share."""

import pytest

from bnlab.cli import main


@pytest.mark.parametrize("command", ["check t.csv asia", "advise t.csv"])
def test_each_flag_reaches_the_reader_and_an_interrupt_speaks_of_no_study(
    command, monkeypatch, tmp_path, capsys
):
    given = {}

    def interrupted(_, **options):
        given.update(options)
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bnlab.reading.table_files.read_table", interrupted)
    flags = "--sep ; --decimal , --header 0 --skip 2,3 --skip 9 --sheet s --encoding cp1252"
    flags += " --missing -99 --missing-in a=b=0 --text id --text zip --keep-case"
    assert main(f"{command} {flags}".split()) == 130
    assert capsys.readouterr().err == "bnlab: stopped\n"
    assert given == {
        "sep": ";",
        "decimal": ",",
        "header": 0,
        "skip": [2, 3, 9],
        "sheet": "s",
        "encoding": "cp1252",
        "missing": ["-99", {"a=b": ["0"]}],
        "text": ["id", "zip"],
        "keep_case": True,
    }


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--skip two", "the numbers of lines"), ("--missing-in 0", "a column and a code")],
)
def test_a_bad_flag_is_told_its_form(flag, message, capsys):
    assert main(f"check t.csv asia {flag}".split()) == 2
    assert message in capsys.readouterr().err
