"""Random tables, saved with random habits, read as their clean twins; and what the user is told of it."""

import csv
import gzip
import io
import json
import random
from datetime import date, datetime, time, timedelta

import duckdb
import pytest
import xlsxwriter

import sqlmine
from sqlmine.base.errors import SqlmineError
from tests.file_support import assert_same, read, read_with_remarks, saved, table_names, workbook

DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%a, %d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
MONEY = ["{}", "${}", "{} €", "{} kg", "{}%"]


def random_table(draw):
    rows = draw.randrange(30, 90)
    kinds = {
        "amount": lambda: draw.randrange(-50_000, 900_000) / 100,
        "count": lambda: draw.randrange(3000),
        "day": lambda: date(2023, 1, 1) + timedelta(draw.randrange(700)),
        "city": lambda: draw.choice(["Köln", "New York", "Paris, TX", 'The "Bay"']),
        "name": lambda: f"n{draw.randrange(10**6)}x",
    }
    table = {
        name: [kinds[name]() for _ in range(rows)] for name in draw.sample(list(kinds), draw.randint(2, 5))
    }
    for name in table.keys() & {"count", "day"}:
        for at in draw.sample(range(rows), 3):
            table[name][at] = None
    return table | {"y": [draw.choice(["yes", "no"]) for _ in range(rows)]}


def spelt(draw, table, has_commas):
    """The rows as text, with one habit for each kind of cell."""
    day, money, grouped = draw.choice(DATE_FORMS), draw.choice(MONEY), draw.choice(["", ","])
    missing, marks = (
        draw.choice(["", "NA", "**", "-", "n/a"]),
        str.maketrans(".," * has_commas, ",." * has_commas),
    )
    forms = {
        "amount": lambda value: money.format(f"{value:{grouped}.2f}".translate(marks)),
        "count": draw.choice([str, "{:06}".format]),
        "day": lambda value: value.strftime(day),
    }
    cells = [
        [missing if one is None else forms.get(name, str)(one) for one in own] for name, own in table.items()
    ]
    cells[-1][5] = draw.choice([str, str.upper, str.title])(cells[-1][5])
    return [list(row) for row in zip(*cells, strict=True)], forms


def dressed(draw, table, has_commas):
    (rows, forms), header = spelt(draw, table, has_commas), list(table)
    summed = [name for name in header[1:] if name in ("amount", "count")]

    def maybe(*some):
        return list(some) if draw.random() < 0.4 else []

    def total(label, stop):
        sums = {name: forms[name](sum(one or 0 for one in table[name][:stop])) for name in summed}
        return maybe([label, *(sums.get(name, "") for name in header[1:])]) if summed else []

    return [
        *maybe(["Quarterly report"], []),
        *maybe(["# Exported: 2024-05-01"]),
        header,
        *maybe([f"What is the {name}?" for name in header]),
        *rows[:20],
        *total("Subtotal", 20),
        *maybe([]),
        *maybe(header),
        *rows[20:],
        *total("Total", None),
        *maybe([], ["Figures are provisional"]),
        *maybe(["Source: own survey"]),
    ]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.slow
def test_a_table_saved_with_random_habits_reads_as_the_clean_one(tmp_path, seed):
    draw = random.Random(seed)
    table, separator = random_table(draw), draw.choice(",;\t|")
    rows = dressed(draw, table, has_commas=separator == ";")
    if seed % 4 == 0:
        path = workbook(tmp_path / "t.xlsx", Data=rows)
    else:
        text, quoting = io.StringIO(), draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(
            text, delimiter=separator, lineterminator=draw.choice(["\n", "\r\n"]), quoting=quoting
        ).writerows(rows)
        data = text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        path = saved(tmp_path, gzip.compress(data), "t.csv.gz") if seed % 3 == 0 else saved(tmp_path, data)
    assert_same(read(path), table)


def test_a_threshold_is_shown_and_stored_with_its_unit(cli, tmp_path):
    rows = "".join(f'"${at * 100:,}.50",{at % 7} kg,{at > 12 and at % 7 > 2}\n' for at in range(99))
    path, store = saved(tmp_path, "Prices\nprice,load,y\n" + rows), tmp_path / "models.duckdb"
    with sqlmine.connect(path, store=store) as db:
        db.tree(target="y", name="m")
        shown = db.show("m")
        assert all(part in shown for part in ("price > $1300", "load <= 2 kg", "line 1 (Prices)"))
        with pytest.raises(SqlmineError, match=r"price is in € .* learned it in \$"):
            db.predict("m", saved(tmp_path, "price,load\n€5,1 kg\n", "euros.csv"))
    scored = cli("predict", saved(tmp_path, "New\nprice,load\n$2000,5\n", "new.csv"), "m", "--store", store)
    assert ("line 1 (New)" in scored.stderr, scored.stdout.splitlines()[1].split(",")[2]) == (True, "True")


@pytest.mark.parametrize("cells", [["$5", "€6"], ["5 kg", "600 g"], ["5 m", "6 ms"]])
def test_mixed_units_stay_text_with_a_notice(tmp_path, cells):
    found, remarks = read_with_remarks(saved(tmp_path, "x,y\n" + "".join(f"{cell},a\n" for cell in cells)))
    assert (found["x"], "mixes units" in remarks.notes[0]) == (cells, True)


def test_money_among_words_is_a_mixed_column(tmp_path):
    assert read(saved(tmp_path, 'x,y\n"$1,200",a\nvery high,b\n$5,a\n'))["x"] == ["1200", "very high", "5"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "n,text,land\nNA,NA,NA\n1,some,DE\n2,more,US\n",
            {"text": [None, "some", "more"], "land": ["NA", "DE", "US"]},
        ),
        ("n,text\n1,NA\n2,some\n", {"text": ["NA", "some"]}),
        ('"n","land"\n1,"NA"\nNA,NA\n2,"DE"\n', {"land": ["NA", None, "DE"]}),
    ],
)
def test_na_in_text_is_missing_where_the_file_writes_it_so(tmp_path, content, expected):
    assert read(saved(tmp_path, content)).items() >= expected.items()


def test_letter_case_is_merged_in_a_file_and_named_in_a_database(tmp_path, duck):
    answers = ["yes", "no", "no", "yes"] * 5 + ["YES", "Yes", "NO", "yes.", "ｎｏ"]
    found, remarks = read_with_remarks(saved(tmp_path, "\n".join(["y", *answers])))
    assert (set(found["y"]), "'NO' as 'no'" in remarks.notes[0]) == ({"yes", "no"}, True)
    with duck.holding({"x": list(range(25)), "y": answers}) as db:
        model = db.tree("t", target="y", folds=0).model
    assert (len(model.objective.names), any("stay apart" in note for note in model.notes)) == (7, True)


def test_a_column_that_cannot_be_read_stops_only_those_who_use_it(tmp_path):
    rows = "".join(f"2024-02-{at + 1:02},{at % 2},{at % 2 == 0 or at < 3}\n" for at in range(31))
    with sqlmine.connect(saved(tmp_path, "day,x,y\n" + rows), store=tmp_path / "m.duckdb") as db:
        assert db.tree(target="y", exclude="day").model.row_count == 31
        for table in (None, "SELECT x, y FROM data WHERE day > '2024-02-10'"):
            with pytest.raises(SqlmineError, match="day has 2024-02-30"):
                db.tree(table, target="y")


def test_serial_dates_need_a_name_that_says_so(tmp_path):
    found = read(saved(tmp_path, "order_date,salary,Taken At\n45352,45352,45352.25\n"))
    assert_same(
        found, {"order_date": [date(2024, 3, 1)], "salary": [45352], "Taken At": [datetime(2024, 3, 1, 6)]}
    )


@pytest.mark.parametrize("is_1904", [False, True])
def test_times_spans_and_serials_in_either_calendar(tmp_path, is_1904):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx", {"date_1904": is_1904}) as book:
        sheet, days = book.add_worksheet(), 45352 - 1462 * is_1904
        sheet.write_row(0, 0, ["clock", "span", "hired"])
        for at, (form, *values) in enumerate(
            [("hh:mm", 0.375, 0.5), ("[h]:mm", 0.5, 70.25), ("yyyy-mm-dd", days)]
        ):
            sheet.write_column(1, at, values, book.add_format({"num_format": form}))
        sheet.write(2, 2, days + 1)
    spans, hired = [timedelta(0.5), timedelta(70.25)], [date(2024, 3, 1), date(2024, 3, 2)]
    assert_same(read(path), {"clock": [time(9), time(12)], "span": spans, "hired": hired})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", json.dumps([{"a b": 1, "c": "x y"}, {"a b": 2, "c": "z"}], indent=1)),
        ("t.jsonl.gz", gzip.compress(b'{"a b": 1, "c": "x y"}\n{"a b": 2, "c": "z"}\n', mtime=0)),
        ("t.txt", '"a b" c\n1 "x y"\n2 z\n'),
        ("t.txt", "  a b   c\n    1   x y\n    2   z\n"),
    ],
)
def test_other_containers(tmp_path, name, content):
    assert_same(read(saved(tmp_path, content, name), "t"), {"a b": [1, 2], "c": ["x y", "z"]})


def test_long_cells_short_rows_and_empty_lines_in_a_cell(tmp_path):
    found = read(saved(tmp_path, f'a,b,c\n1,{"x" * 140_000}\n2,"one\n\ntwo",5\n3\n'))
    assert found == {"a": [1, 2, 3], "b": ["x" * 140_000, "one\n\ntwo", None], "c": [None, 5, None]}


@pytest.mark.parametrize("how", ["PARTITION_BY (year)", "PER_THREAD_OUTPUT"])
def test_a_folder_of_parquet_parts_is_one_table(tmp_path, how):
    rows = "SELECT r AS x, 2023 + r % 2 AS year FROM range(4) AS t(r)"
    duckdb.execute(f"COPY ({rows}) TO '{tmp_path / 'sales'}' (FORMAT parquet, {how})")
    saved(tmp_path, "", "sales/_SUCCESS")
    saved(tmp_path, "a\n1\n", "other.csv")
    found = read(tmp_path / "sales")
    assert sorted(zip(found["x"], found["year"], strict=True)) == [(0, 2023), (1, 2024), (2, 2023), (3, 2024)]
    assert table_names(tmp_path) == ["other", "sales"]


def test_zoned_nanoseconds_in_parquet_are_learned_from(tmp_path):
    moments = "CAST(concat('2024-01-', 1 + r % 28, ' 10:00:00.', 123456789 + r, '+00') AS TIMESTAMPTZ_NS)"
    duckdb.execute(
        f"COPY (SELECT {moments} AS seen, r % 28 > 9 AS y FROM range(200) AS t(r)) TO '{tmp_path}/t.parquet'"
    )
    with sqlmine.connect(tmp_path / "t.parquet", store=tmp_path / "m.duckdb") as db:
        result = db.tree(target="y")
        assert (list(result.model.tested_columns), result.evaluate().accuracy) == (["seen"], 1)


LATE_ROWS = [
    "",
    "7,2.5,2024-01-01,a\n",
    "7.5,very high,2024-01-01 10:00,b\n",
    "Total,11212.5,,\n",
    ",11212.5,,\n",
    "n,x,day,kind\n",
    "007,1,soon,ä\n",
    "8\n",
    ",,,\n",
    "8,nan,,NA\n",
    "8,007,,a\n",
    "8,NA,,\n",
]


@pytest.mark.parametrize("late", LATE_ROWS)
@pytest.mark.slow
def test_a_large_file_reads_as_a_small_one_whatever_comes_late(tmp_path, monkeypatch, late):
    rows = "".join(f"{at},{at / 4},2024-01-{at % 28 + 1:02}, {'ab'[at % 2]}\n" for at in range(300))
    path = saved(tmp_path, f"n,x,day,kind\n{rows}{late}".encode("cp1252"))
    small = read(path)
    monkeypatch.setattr("sqlmine.files.loading.LARGE_BYTES", 0)
    monkeypatch.setattr("sqlmine.files.decoding.BLOCK", 1000)
    assert_same(read(path), small)
    assert len(small["n"]) == 300 + (late[:1] in ("7", "0", "8"))
