"""Files as tables: what each kind reads as, and what is refused."""

import gzip
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from functools import partial
from math import inf

import duckdb
import pytest

import sqlmine
from sqlmine.base.errors import SqlmineError
from tests.file_support import assert_same, read, saved, table_names, workbook
from tests.support import assert_consistent, data_file, read_data, rule_texts

PEOPLE = {"name": ["Zoë", "Köln €"], "age": [31, 45], "height": [1.7, 1.85]}
PLAIN = "name,age,height\nZoë,31,1.7\nKöln €,45,1.85\n"
PLAYS = "sky,play\n" + "sun,yes\nrain,no\n" * 9 + "sun,no\nrain,yes\n"


@pytest.fixture
def folder(tmp_path):
    return tmp_path


@pytest.fixture
def write(folder):
    return partial(saved, folder)


def one_column(cells):
    return "\ufeffx;other\n" + "".join(f"{cell};word\n" for cell in cells)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("ë", "e\u0308"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\n", 2),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "  ,  "),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("\n", "\n\n,,\n  \n"),
        "sep=:\n" + PLAIN.replace(",", ":"),
        "sep=,\n" + PLAIN,
        "Staff\n\n" + PLAIN,
        "Staff,,\n,,\n" + PLAIN,
        '"Staff\nof 2024"\n\n\nExported today\n' + PLAIN,
        'name,"age\n",height\n"Zoë", "31",1.7\n  "Köln €",   "45"  ,1.85',
    ],
)
def test_the_ways_to_save_a_table_read_alike(write, content):
    assert_same(read(write(content)), PEOPLE)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "n/a", "", "NaN", "#DIV/0!", "-2"], [1, *[None] * 6, -2]),
        (["12.0", "1e3", "+4"], [12, 1000, 4]),
        (["9007199254740993", "1"], [2**53 + 1, 1]),
        (["123456789012345678901234", "1"], [123456789012345678901234, 1]),
        (["1,234.5", ".5", "1,000", "-inf"], [1234.5, 0.5, 1000.0, -inf]),
        (["1.234,5", "1\u00a0000", "1.000", "0,125"], [1234.5, 1000.0, 1000.0, 0.125]),
        (["1,234,567", "1'000"], [1234567, 1000]),
        (["−1.5", "(1,002.5)", "3.5-"], [-1.5, -1002.5, -3.5]),
        (["1,5", "very high", "1.200", "a,b", "NA"], ["1.5", "very high", "1200", "a,b", "NA"]),
        (["2024-01-31", "NA", "2024/2/1"], [date(2024, 1, 31), None, date(2024, 2, 1)]),
        (["31/01/2024", "1/2/24"], [date(2024, 1, 31), date(2024, 2, 1)]),
        (["1/31/2024", "1/2/2024"], [date(2024, 1, 31), date(2024, 1, 2)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["31 Jan 2024", "January 31, 2024", "31-JAN-24"], [date(2024, 1, 31)] * 3),
        (["2024-01-31T13:05", "2024-01-31 13:05:00"], [datetime(2024, 1, 31, 13, 5)] * 2),
        (["1/31/2024 1:05 pm", "2024-01-31T18:35:00+05:30"], [datetime(2024, 1, 31, 13, 5)] * 2),
        (["2024-01-31T13:05:00.25Z"], [datetime(2024, 1, 31, 13, 5, 0, 250000)]),
        (["9:30", "12:00:01 AM", "-"], [time(9, 30), time(0, 0, 1), None]),
        (["$1,014.40", "-$5", "($2.50)", "$-1", "7"], [1014.4, -5.0, -2.5, -1.0, 7.0]),
        (["1.234,50 €", "12\u00a0€", "**"], [1234.5, 12.0, None]),
        (["45.000 ₫", "500 ₫"], [45000, 500]),
        (["$1.50", "$-"], [1.5, 0.0]),
        (["13.01.24", "01.02.24"], [date(2024, 1, 13), date(2024, 2, 1)]),
        (["6\t", "7"], [6, 7]),
        (["USD 12", "13 USD"], [12, 13]),
        (["32%", "7.5 %", "-1%"], [32.0, 7.5, -1.0]),
        (["12 kg", "13kg", "14 KG", "15"], [12, 13, 14, 15]),
        (["1 day", "30 days"], [1, 30]),
        (["₹1,23,456.50"], [123456.5]),
        (["1", "*", "..", "[c]", "(D)", ":"], [1, *[None] * 5]),
        (["00403", "00026", "01014", "-0012"], [403, 26, 1014, -12]),
        (["１２．５", "3"], [12.5, 3.0]),
        (["Tue, 26 Mar 2024", "26th March 2024", "Tuesday, March 26, 2024"], [date(2024, 3, 26)] * 3),
        (["2024-09", "Sep 2024", "09/2024", "1 Sept 2024"], [date(2024, 9, 1)] * 4),
        (
            ["2023/10/07 9:00:00 AM GMT+1", "2023-10-07 08:00:00 UTC", "2023-10-06T22:30-0930"],
            [datetime(2023, 10, 7, 8)] * 3,
        ),
        (["2024-01-31", "45206", "0000-00-00"], [date(2024, 1, 31), date(2023, 10, 7), None]),
        (
            ["38:00:00", "1 day, 14:00:00", "8:30"],
            [timedelta(hours=38), timedelta(hours=38), timedelta(hours=8.5)],
        ),
    ],
)
def test_a_column_gets_the_type_of_its_cells(write, cells, expected):
    assert_same(read(write(one_column(cells)))["x"], expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["yes", "no"],
        ["t", "f"],
        ["true", "False"],
        ["NULL", "None", "NA", "some"],
        ["+", "-"],
        ["?", "-"],
        ["01", "10"],
        ["+4915112345678"],
        ["1_000", "0x10"],
        ["1.5", "very high"],
        ["1.2.10", "1.3.11"],
        ["01581", "02134", "90210", "60601"],
        ["001", "002", "003", "010"] + [f"00{digit}" for digit in range(4, 10)],
        ["12A", "14A"],
        ["1st", "2nd", "3rd"],
        ["12", "12a", "14"],
        ["0.5", "50%"],
        ["a", "A", "a", "b"],
        ["mW", "MW", "AA", "Aa", "aa"],
        ["2024-01-31", "2024"],
        ["2024-01-31", "soon"],
        ["O'Brien", "a\\b", "50%", "=1+1", '5" nail'],
    ],
)
def test_labels_stay_as_written(write, cells):
    assert read(write(one_column(cells)))["x"] == cells


def test_the_last_of_many_rows_has_its_say_and_rows_keep_their_order(write):
    count = 150_000
    found = read(write("a,b,c\n" + "".join(f"{n},{n},{n}\n" for n in range(count)) + "-1,1.5,very high\n"))
    assert found["a"] == [*range(count), -1]
    assert_same([found["b"][-2:], found["c"][-2:]], [[count - 1.0, 1.5], [str(count - 1), "very high"]])


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x;y\n1,234;a\n", {"decimal": "comma"}, 1.234),
        ("x;y\n1,234;a\n", {"decimal": "point"}, 1234),
        ("x;y\n1.234;0,5\n", {}, 1234),
        ("x,y\n1.234,a\n", {}, 1.234),
        ('x,y\n"1,2",a\nnone or 1,b\n', {}, "1,2"),
        ("x,y\n01/02/2024,a\n", {"dates": "dmy"}, date(2024, 2, 1)),
        ("x,y\n01/02/2024,a\n", {"dates": "mdy"}, date(2024, 1, 2)),
        ("x,y\n01/02/2024,01/31/2024\n", {}, date(2024, 1, 2)),
    ],
)
def test_an_option_or_another_column_settles_doubt(write, content, options, expected):
    assert_same(read(write(content), **options)["x"][0], expected)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (',a,A,"b""c",c0\n0,1,2,3,4\n', ["column1", "a", "A_2", 'b"c', "c0"]),
        ("a,,b\n1,,2\n", ["a", "b"]),
        ("land,2023,2024\nPeru,1,2\n", ["land", "2023", "2024"]),
        ("0,1,label\n5,6,a\n", ["0", "1", "label"]),
        ("only\na b\nc\n", ["only"]),
        ("only\na|b\nc\nd\n", ["only"]),
        ("a,b\n", ["a", "b"]),
        ("Exported:,today\n\na,b,c,d\n1,2,3,4\n5,6,7,8\n", ["a", "b", "c", "d"]),
    ],
)
def test_columns_get_distinct_names(write, content, names):
    assert list(read(write(content))) == names


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x;y\n1,234;a\n", "x has 1,234, .* `decimal`"),
        ("a.csv", "x;y\n1.234;a\n", r"x has 1\.234, .* `decimal`"),
        ("a.csv", "x;y\n1.5;a\n2,5;b\n", r"x has both 1\.5 and 2,5"),
        ("a.csv", "x,y\n01/02/2024,a\n", "x has 01/02/2024, .* `dates`"),
        ("a.csv", "x,y\n31/01/2024,a\n01/31/2024,b\n", "x has both 31/01/2024 and 01/31/2024"),
        ("a.csv", "x,y\n2024-02-30,a\n", "x has 2024-02-30"),
        ("a.csv", 'x,y\n"two\nlines",1\n\nb,2,3\nc,4\n', "Line 5 has more cells than the header"),
        ("a.csv", "x,y\n" + "a,1\n" * 1500 + "b,2,3,4\n", "Row 1502 has too many cells"),
        ("a.txt", "x  y  z\n1  a  b\n2     b\n3  a  c\n", "Line 3 lacks a cell"),
        ("a.csv", "x,y\n1,a,b\n2,c,d\n", "Line 2 has more cells than the header"),
        ("a.csv", "x\n1,5\n2,5\n", "line 2"),
        ("a.csv", 'x,y\na,1\nb,"open\nc,3\n', "quotes in line 3"),
        ("a.csv", "5.1,3.5,setosa\n4.9,3.0,setosa\n", "header should be line 1 .* `no_header`"),
        ("a.csv", "", "empty"),
        ("a.csv", "\n\n", "empty"),
        ("a.csv", b"x,y\n\x81,\x98\x90\n", "Save it as UTF-8"),
        ("a.jsonl", '{"x": 1}\n\n{"x": \n', "line 3"),
        ("a.csv", "x,y\n1.200 €,a\n950 €,b\n", "1.200 €, .* `decimal`"),
        ("a.json", '{"rows": [{"x": 1}, {"x": 2}]}', "as an array of objects"),
        ("a.json", "[[1, 2], [3, 4]]", "must be a JSON object"),
        ("a.csv.gz", "x,y\n1,2\n", "Not a gzipped file"),
        ("a.csv.gz", gzip.compress(PLAYS.encode(), mtime=0)[:-9], "ended before"),
        ("a.parquet", "not parquet at all", r"Cannot read a\.parquet"),
        ("a.xlsx", "not a workbook", "Save it as xlsx"),
        ("a.pdf", "%PDF", r"nor a kind of file that sqlmine reads.*\.csv"),
    ],
)
def test_a_doubtful_or_broken_file_is_refused_with_the_place(write, name, content, message):
    with pytest.raises(SqlmineError, match=message) as refusal, sqlmine.connect(write(content, name)) as db:
        db.profile()
    assert name in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_json_lines(write):
    lines = (
        '{"n": 1, "a/b": "01", "on": "31/01/2024", "ratio": 1.234, "price": "1,5", "ok": true}\n'
        '{"ok": false, "n": 123456789012345678901234, "a/b": null, "": [1, 2]}\n'
    )
    expected = {
        "n": [1, 123456789012345678901234],
        "a/b": ["01", None],
        "on": [date(2024, 1, 31), None],
        "ratio": [1.234, None],
        "price": [1.5, None],
        "ok": ["true", "false"],
        "column7": [None, "[1,2]"],
    }
    assert_same(read(write(lines.encode("utf-16"), "data.jsonl")), expected)


def test_parquet_keeps_its_types_whatever_its_path(folder):
    path = folder / "year=2024" / "sales [1].parquet"
    path.parent.mkdir()
    duckdb.execute(f"COPY (SELECT '1' AS code, 2e0 AS size, true AS ok) TO '{path}'")
    assert_same(read(path, "sales [1]"), {"code": ["1"], "size": [2.0], "ok": [True]})


def test_a_sheet_keeps_its_values_exactly(folder):
    columns = {
        "whole": [1, 2],
        "fraction": [1 / 3, 1.5e-12],
        "three decimals": [1.234, 2.125],
        "code": ["01", "02"],
        "day": [date(2024, 1, 31), None],
        "moment": [datetime(2024, 1, 31, 13, 5), datetime(2024, 2, 1)],
        "clock": [time(9, 30), time(0, 0)],
    }
    rows = [[], ["Report"], [], list(columns), *zip(*columns.values(), strict=True)]
    assert_same(read(workbook(folder / "book.xlsx", Data=[[None, *row] for row in rows])), columns)


def test_numbers_typed_as_text_in_a_sheet_do_not_sway_its_real_numbers(folder):
    path = workbook(folder / "book.xlsx", Data=[["typed", "real"], ["1.200", 1.234], ["2,5", 2]])
    assert_same(read(path), {"typed": [1200.0, 2.5], "real": [1.234, 2.0]})


def test_a_late_word_in_a_sheet_makes_text(folder):
    path = workbook(folder / "book.xlsx", Data=[["x"], *([n] for n in range(1500)), ["very high"]])
    assert read(path)["x"][-2:] == ["1499", "very high"]


def test_tables_are_named_after_files_and_sheets(folder, write):
    for name in ("a.csv", "a.tsv", "b.CSV", ".hidden.csv", "~$lock.xlsx", "notes.md"):
        write(PLAIN, name)
    workbook(folder / "one.xlsx", Sheet1=[["x"], [1]], Sheet2=[])
    two = workbook(folder / "two.xlsx", North=[["x"], [1]], South=[["x"], [2]])
    assert table_names(folder) == ["a_csv", "a_tsv", "b", "one", "two_North", "two_South"]
    assert table_names(two) == ["North", "South"]
    assert read(folder, "two_South") == {"x": [2]}


def test_numbered_parquet_files_of_different_tables_stay_apart(folder):
    for name in ("2023_sales", "2024_customers"):
        duckdb.execute(f"COPY (SELECT 1 AS x) TO '{folder / name}.parquet'")
    assert table_names(folder) == ["2023_sales", "2024_customers"]


def test_notes_and_units_belong_to_the_tables_that_a_query_reads(folder, write):
    write("Title\nprice,n\n$5,1\n", "y.csv")
    write("price,y\n5,a\n6,b\n", "z.csv")
    with sqlmine.connect(folder) as db:
        assert db.profile("SELECT * FROM Y").model.columns[0].unit == "$"
        other = db.profile("SELECT price, y FROM z").model
    assert (other.columns[0].unit, other.notes) == (None, ())


def test_a_json_row_of_nulls_is_a_row(write):
    assert read(write('[{"a": null}, {"a": 2}]', "a.json")) == {"a": [None, 2]}


def test_a_folder_without_data_is_refused(folder):
    with pytest.raises(SqlmineError, match="has no file"):
        table_names(folder)


@pytest.mark.parametrize("stem", ["sql", "order", "a b", 'a"b', "it's", "v1.2", "tuổi", "what?*"])
def test_any_file_name_is_a_table(write, stem):
    assert read(write(PLAIN, f"{stem}.csv"), stem) == PEOPLE


def test_only_the_tables_that_a_statement_reads_are_loaded(folder, write):
    write(PLAYS, "days.csv")
    write("sky,warm\nsun,1\nrain,0\n", "skies.csv")
    write("n\n7\n", "counts.csv")
    write('x,y\n"broken\n1,2\n', "sky.csv")
    write("broken", "book.xlsx")
    with sqlmine.connect(folder) as db:
        with pytest.raises(SqlmineError, match=r"sky\.csv"):
            db.profile("sky")
        with pytest.raises(SqlmineError, match="nowhere"):
            db.profile("SELECT * FROM nowhere")
        result = db.tree("SELECT sky, play FROM Days JOIN skies USING (sky)", target="play")
        assert result.model.row_count == 20
        assert db.engine.rows("SELECT n FROM counts") == [(7,)]


def test_a_loaded_table_outlasts_a_failed_command(write):
    path = write(PLAYS)
    with sqlmine.connect(path) as db:
        with pytest.raises(SqlmineError, match="no column"):
            db.tree(target="nothing")
        path.unlink()
        result = db.tree(target="play")
        assert sorted(prediction for _, prediction, _ in rule_texts(result)) == ["no", "yes"]
        assert_consistent(db, result)


def test_models_go_to_the_current_folder_and_nothing_else_is_left(cli, folder, write, monkeypatch):
    scratch = folder / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    path = write(PLAYS, "in/days.csv")
    cli("tree", path, "--target", "play", "--name", "games")
    path.write_text('"broken')
    assert "games" in cli("models", path).stdout
    left = sorted(str(one.relative_to(folder)) for one in folder.rglob("*"))
    assert left == ["in", "in/days.csv", "scratch", "sqlmine.duckdb"]


@pytest.mark.parametrize(("name", "needed"), [("days.csv", []), ("days.xlsx", ["fastexcel"])])
def test_slow_libraries_load_only_when_needed(folder, write, name, needed):
    write(PLAYS, "days.csv")
    workbook(folder / "days.xlsx", Days=[line.split(",") for line in PLAYS.splitlines()])
    script = (
        f"import sys, sqlmine; sqlmine.connect({name!r}).tree(target='play');"
        "print([name for name in ('fastexcel', 'pandas', 'pyarrow', 'sqlglot', 'deltalake', 'pyiceberg')"
        " if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == str(needed)


@pytest.mark.parametrize(
    "name", ["uci/credit_approval", "uci/mushroom", "uci/horse_colic", "northwind/products"]
)
def test_public_data_reads_as_python_reads_it(name):
    assert read(data_file(f"{name}.csv")) == read_data(f"{name}.csv")


def test_northwind_keeps_its_codes_and_dates():
    northwind = data_file("northwind")
    assert read(northwind, "territories")["territory_id"][0] == "01581"
    assert read(northwind, "customers")["postal_code"][1] == "05021"
    assert read(northwind, "orders")["order_date"][0] == date(1996, 7, 4)
