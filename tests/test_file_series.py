"""Many files as one table: a folder of daily files, and a glob."""

import gzip
from datetime import date

import duckdb
import pytest

import sqlmine
from sqlmine.base.errors import SqlmineError
from sqlmine.observer import Observer
from tests.file_support import assert_same, read, read_with_remarks, saved, workbook

pytestmark = pytest.mark.thorough

HEADER = "day,shop,n\n"


def day_rows(day):
    return [(date(2024, 1, day), "ab"[at % 2], 100 * day + 7 * at) for at in range(6)]


def day_text(day):
    return HEADER + "".join(f"{when},{shop},{n}\n" for when, shop, n in day_rows(day))


def daily(folder, days=4, name="sales_{}.csv"):
    for day in range(1, days + 1):
        saved(folder, day_text(day), name.format(day))
    return folder


def expected(days=4):
    rows = [row for day in range(1, days + 1) for row in day_rows(day)]
    return dict(zip(["day", "shop", "n"], map(list, zip(*rows, strict=True)), strict=True))


def listed(path):
    with sqlmine.connect(path, read_only=True) as db:
        return {row.table: row.rows for row in db.tables().itertuples()}


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr("sqlmine.files.loading.LARGE_BYTES", 0)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("name", ["sales_{}.csv", "2024-01-{:02}.csv", "part-0000{0}-a{0}f-c000.csv"])
def test_daily_files_are_one_table_and_each_keeps_its_name(tmp_path, name):
    folder = daily(tmp_path / "exports", 11 if name[0] != "p" else 9, name)
    days = len(list(folder.iterdir()))
    found, remarks = read_with_remarks(folder)
    assert_same(found, expected(days))
    assert remarks.notes[0].startswith(f"{days} files of exports, from")
    assert listed(folder) == {"exports": 6 * days}
    assert read(folder, name.format(2).removesuffix(".csv"))["n"] == [n for *_, n in day_rows(2)]


@pytest.mark.usefixtures("either_size")
def test_more_files_take_no_more_statements(tmp_path):
    class Counting(Observer):
        count = 0

        def statement(self, sql):
            self.count += 1

    def statements(days):
        with sqlmine.connect(daily(tmp_path / str(days), days), observer=(observer := Counting())) as db:
            db.tables()
        return observer.count

    assert statements(30) == statements(3)


ODD_DAYS = {
    "a total": day_text(2) + f"Total,,{sum(n for *_, n in day_rows(2))}\n",
    "a bare total": day_text(2) + f",,{sum(n for *_, n in day_rows(2))}\n",
    "a footer": day_text(2) + "\nFigures are provisional\n",
    "a footnote": day_text(2) + "1 Counted anew since 2022.,,\n",
    "other habits": "\ufeff" + day_text(2).replace("\n", "\r\n").rstrip(),
    "quotes": day_text(2).replace("shop", '"shop"'),
}


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("text", ODD_DAYS.values(), ids=ODD_DAYS)
def test_each_file_has_its_own_layout(tmp_path, text):
    folder = daily(tmp_path / "exports")
    saved(folder, text, "sales_2.csv")
    saved(folder, day_text(3).replace(",a,", f",a{' ' * 20},"), "sales_3.csv")  # the largest is a plain one
    saved(folder, "", "sales_5.csv")
    saved(folder, HEADER, "sales_6.csv")
    assert_same(read(folder), expected())


@pytest.mark.usefixtures("either_size")
def test_every_file_has_a_say_in_the_types_and_its_own_encoding(tmp_path):
    saved(tmp_path, "day,n,town\n01/02/2024,1,Köln\n03/02/2024,2,Köln\n", "d/1.csv")
    saved(tmp_path, "day,n,town\n13/02/2024,2.5,Köln\n".encode("cp1252"), "d/2.csv")
    days = [date(2024, 2, day) for day in (1, 3, 13)]
    assert_same(read(tmp_path / "d"), {"day": days, "n": [1.0, 2.0, 2.5], "town": ["Köln"] * 3})


def test_a_broken_file_is_named(tmp_path):
    saved(daily(tmp_path / "d"), HEADER + '2024-01-02,"a,1\n', "sales_2.csv")
    with pytest.raises(SqlmineError, match=r"sales_2\.csv\. The quotes"):
        read(tmp_path / "d")


@pytest.mark.parametrize(
    "names", [["test", "train"], ["customers", "new_customers"], ["sales_v1", "sales_v2"], ["a (1)", "a (2)"]]
)
def test_different_tables_with_one_header_stay_apart(tmp_path, names):
    for name in names:
        saved(tmp_path, day_text(1), f"d/{name}.csv")
    assert listed(tmp_path / "d") == dict.fromkeys(names, 6)


def test_numbered_files_with_different_headers_stay_apart(tmp_path):
    saved(daily(tmp_path / "d", 2, "table{}.csv"), "x\n1\n", "table3.csv")
    assert listed(tmp_path / "d") == {"table1": 6, "table2": 6, "table3": 1}


def test_a_series_beside_other_tables(tmp_path):
    folder = daily(daily(tmp_path / "d"), 3, "shops{}.csv")
    saved(folder, "shop,town\na,Lyon\nb,Graz\n", "shops.csv")
    daily(folder / "returns", 2)
    assert listed(folder) == {"shops": 2, "sales": 24, "shops_all": 18, "returns": 12}


def test_a_folders_only_table_still_needs_no_name(tmp_path):
    saved(tmp_path, "x\n1\n", "d/only.csv")
    daily(tmp_path / "d" / "archive")
    assert read(tmp_path / "d") == {"x": [1]}
    assert_same(read(tmp_path / "d", "archive"), expected())


def test_partitions_of_csv_files_give_columns(tmp_path):
    for name in ("year=2023/town=New%20York/a.csv", "year=2024/town=__HIVE_DEFAULT_PARTITION__/a.csv"):
        saved(tmp_path, "x\n1\n", f"d/{name}")
    saved(tmp_path, "x\n9\n", "d/year=2024/_temporary/0/a.csv")
    assert_same(read(tmp_path / "d"), {"x": [1, 1], "year": [2023, 2024], "town": ["New York", None]})


@pytest.mark.parametrize("pattern", ["sales_*.csv", "sales_[1-4].csv", "**/sales_?.csv"])
def test_a_glob_is_one_table(tmp_path, pattern):
    folder = daily(tmp_path / "in [2024]")
    saved(folder, "x\n1\n", "shops.csv")
    assert_same(read(folder / pattern, "sales"), expected())


def test_a_glob_matches_columns_by_name_and_says_which_are_missing(tmp_path):
    saved(tmp_path, "Title\n\na,b,c\n1,2,3\n", "north.csv")
    saved(tmp_path, "B;a\n5;4\n", "south.csv")
    found, remarks = read_with_remarks(tmp_path / "*.csv")
    assert found == {"a": [1, 4], "b": [2, 5], "c": [3, None]}
    assert "c is NULL in the rows of 1 of the files, such as south.csv" in remarks.notes[-1]


@pytest.mark.parametrize("ending", ["parquet", "xlsx", "jsonl", "csv.gz"])
def test_a_glob_of_any_format(tmp_path, ending):
    for name, x in (("north", 1), ("south", 2)):
        duckdb.execute(f"COPY (SELECT {x} AS x) TO '{tmp_path / name}.parquet'")
        workbook(tmp_path / f"{name}.xlsx", Data=[["x"], [x]])
        saved(tmp_path, f'{{"x": {x}}}', f"{name}.jsonl")
        saved(tmp_path, gzip.compress(f"x\n{x}\n".encode()), f"{name}.csv.gz")
    assert read(tmp_path / f"*.{ending}") == {"x": [1, 2]}


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("*.csv", "has other columns"), ("*.tsv", "There is no file"), ("*", "both .csv and .txt")],
)
def test_a_glob_that_is_no_table_is_refused(tmp_path, pattern, message):
    saved(daily(tmp_path / "d"), "shop,town\na,Lyon\n", "shops.csv")
    saved(tmp_path / "d", "Read me", "notes.txt")
    with pytest.raises(SqlmineError, match=message):
        read(tmp_path / "d" / pattern)


def test_what_a_glob_matches_is_read_or_named(tmp_path):
    names = ["a_1.csv", "_a_2.csv", "_temporary/a_3.csv", "~$a_4.csv", "a_5.dat"]
    for number, name in enumerate(names, 1):
        saved(tmp_path, f"x\n{number}\n", name)
    assert read(tmp_path / "*.csv") == {"x": [2, 1]}
    found, remarks = read_with_remarks(tmp_path / "**" / "*a_*")
    assert found == {"x": [2, 1]}
    assert "also matches _temporary/a_3.csv, a_5.dat, ~$a_4.csv: not read" in remarks.notes[1]
    assert read(tmp_path / "**" / "_temporary" / "*.csv") == {"x": [3]}
    with pytest.raises(SqlmineError, match=r"matches only .* _temporary/a_3\.csv"):
        read(tmp_path / "*" / "*.csv")


def two_files(folder, first, second):
    saved(folder, first, "s_1.csv")
    saved(folder, second, "s_2.csv")
    return folder / "s_*.csv"


UNLIKE = {
    "separators": ("k;x\na;1,5\nb;2,25\n", "k,x\na,1.500\nb,2.250\n"),
    "thousands": ("k,x\na,1.5\nb,2.25\n", "k;x\na;1.500\nb;2.250\n"),
    "one separator": ('k,x\na,"1,5"\nb,"0,25"\nc,1.200\n', "k,x\na,1.500\nb,2.250\n"),
    "another column": ("z;x\n0.5;1.5\n0.7;2.25\n", "z;x\n0,5;1.500\n0,7;2.250\n"),
    "only another column": ("z;x\n0,5;1\n0,7;2\n", "z,x\n1,1.500\n2,2.250\n"),
    "among words": ("k;x;z\na;1,5;0,5\nb;high;0,7\nc;2;1\n", "k,x,z\na,1.500,1\nb,2.250,2\n"),
    "dates": ("k,x\na,01/13/2024\n", "k;x\na;01/02/2024\n"),
    "dotted dates": ("k,x\na,01/13/2024\n", "k,x\na,01.02.2024\n"),
    "other dates": ("z,x\n01/14/2024,01/13/2024\n", "z,x\n14/01/2024,01/02/2024\n"),
}


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("texts", UNLIKE.values(), ids=UNLIKE)
def test_no_file_changes_the_meaning_of_anothers_cells(tmp_path, texts):
    doubt = read_with_remarks(two_files(tmp_path, *texts))[1].doubts["x"]
    assert "in s_2.csv" in doubt
    assert "the files are not written alike" in doubt


@pytest.mark.parametrize(
    ("texts", "options", "numbers"),
    [
        (UNLIKE["separators"], {"decimal": "comma"}, [1.5, 2.25, 1500, 2250]),
        (UNLIKE["thousands"], {"decimal": "point"}, [1.5, 2.25, 1.5, 2.25]),
        (("k;x\na;0,5\n", "k;x\na;1.500\n"), {}, [0.5, 1500]),
        (("k;x\na;7\n", "k,x\na,1.500\n"), {}, [7, 1.5]),
        (("k;x\na;0.5\nb;1.125\n", "k,x\na,1.500\n"), {}, [0.5, 1.125, 1.5]),
    ],
)
def test_files_that_agree_or_are_said_to_are_read(tmp_path, texts, options, numbers):
    assert read(two_files(tmp_path, *texts), **options)["x"] == numbers
